//! From the scores back to the inputs, by DeepSHAP's rules (Lundberg and Lee, 2017).
//!
//! Between two runs, each operation's change is a weighted sum of its operands' changes. Chaining
//! those weights gives each input a multiplier. Between a run and itself, that is the gradient.

use super::{BAND, Layer, Op, Slot, Tape};
use crate::analysis::attack::lanes::Lanes;

/// A quotient of smaller differences would be mostly rounding error.
const LEAST_RUN: f32 = 1e-5;

impl Tape {
    /// `multipliers` comes with a weight for each score, and zero elsewhere.
    pub fn backward(&self, [here, there]: [&[Lanes]; 2], multipliers: &mut [Lanes]) {
        pulp::Arch::new().dispatch(Backward { tape: self, runs: Runs { here, there }, multipliers });
    }
}

struct Backward<'a> {
    tape: &'a Tape,
    runs: Runs<'a>,
    multipliers: &'a mut [Lanes],
}

impl pulp::WithSimd for Backward<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let Self { tape, runs, multipliers } = self;
        let Runs { here, there } = runs;
        // A softmax after the scores may overflow, which would spoil every multiplier.
        let last_score = tape.scores.iter().copied().max();
        for &(result, ref op) in tape.steps.iter().rev().skip_while(|step| Some(step.0) > last_score) {
            let (earlier, own) = multipliers.split_at_mut(result);
            let mut pass =
                |operand: Slot, weight: Lanes| earlier[operand] = earlier[operand] + own[0] * weight;
            match *op {
                Op::Constant(_) => {}
                Op::Layer(ref layer) => spread(layer, own, earlier),
                Op::Apply(function, x) => {
                    pass(
                        x,
                        secant(runs.change(result), runs.change(x), here[x].slope(function, here[result])),
                    );
                }
                Op::Product([a, b]) => {
                    pass(a, runs.mean(b));
                    pass(b, runs.mean(a));
                }
                Op::Quotient([a, b]) => {
                    let [near, far] = [here[b].map(f32::recip), there[b].map(f32::recip)];
                    pass(a, near.mean(far));
                    pass(b, runs.mean(a) * near * far * -1.0);
                }
                Op::Min([a, b]) | Op::Max([a, b]) => {
                    // The whole change goes to the winner of the run whose result is more extreme.
                    let outward = runs.change(result) * if matches!(op, Op::Max(_)) { 1.0 } else { -1.0 };
                    let wins_here = here[a].zip(here[result], |a, best| f32::from(a == best));
                    let wins_there = there[a].zip(there[result], |a, best| f32::from(a == best));
                    let first =
                        wins_there + outward.map(|gain| f32::from(gain >= 0.0)) * (wins_here - wins_there);
                    let whole = Lanes::splat(1.0);
                    pass(a, first * secant(runs.change(result), runs.change(a), whole));
                    pass(b, (whole - first) * secant(runs.change(result), runs.change(b), whole));
                }
                Op::Compare(_, [a, b]) => {
                    let weight = secant(runs.change(result), runs.change(a) - runs.change(b), Lanes::ZERO);
                    pass(a, weight);
                    pass(b, weight * -1.0);
                }
                Op::Ite([condition, a, b]) => {
                    pass(condition, runs.mean(a) - runs.mean(b));
                    pass(a, runs.mean(condition));
                    pass(b, Lanes::splat(1.0) - runs.mean(condition));
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Runs<'a> {
    here: &'a [Lanes],
    there: &'a [Lanes],
}

impl Runs<'_> {
    #[inline(always)]
    fn change(self, slot: Slot) -> Lanes {
        self.here[slot] - self.there[slot]
    }

    #[inline(always)]
    fn mean(self, slot: Slot) -> Lanes {
        self.here[slot].mean(self.there[slot])
    }
}

#[inline(always)]
fn secant(rise: Lanes, run: Lanes, tangent: Lanes) -> Lanes {
    let quotient = rise.zip(run, |rise, run| rise / run);
    Lanes::from_fn(|lane| if run.0[lane].abs() > LEAST_RUN { quotient.0[lane] } else { tangent.0[lane] })
}

#[inline(always)]
fn spread(layer: &Layer, own: &[Lanes], earlier: &mut [Lanes]) {
    for (band, own) in layer.bands.chunks(layer.operands.len()).zip(own[..layer.biases.len()].chunks(BAND)) {
        let mut rows = [Lanes::ZERO; BAND];
        for (row, padded) in rows.iter_mut().enumerate() {
            *padded = own.get(row).copied().unwrap_or(Lanes::ZERO);
        }
        for (weights, &operand) in band.iter().zip(&layer.operands) {
            let mut total = earlier[operand];
            for row in 0..BAND {
                total = total + rows[row] * weights[row];
            }
            earlier[operand] = total;
        }
    }
}
