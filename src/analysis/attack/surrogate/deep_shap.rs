//! DeepSHAP (Lundberg and Lee, 2017) as the slopes of the reverse pass.
//!
//! Between a run and a reference run, each operation's change is a weighted sum of its operands' changes.
//! Chaining those weights gives each input a multiplier. Between a run and itself, that is the gradient.

use super::{BAND, Singles, Surrogate};
use crate::formula::Function;
use crate::formula::evaluate::{Adjoints, Extreme, Slopes, Slot, Step, derivative, reverse};

/// A quotient of smaller differences would be mostly rounding error.
const LEAST_CHANGE: f32 = 1e-5;

impl Surrogate<'_> {
    /// `multipliers` comes with a weight for each score, and zero elsewhere.
    pub fn deep_shap(&self, [run, reference]: [&[Singles]; 2], multipliers: &mut [Singles]) {
        pulp::Arch::new().dispatch(Secants { surrogate: self, run, reference, multipliers });
    }
}

struct Secants<'a> {
    surrogate: &'a Surrogate<'a>,
    run: &'a [Singles],
    reference: &'a [Singles],
    multipliers: &'a mut [Singles],
}

impl pulp::WithSimd for Secants<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(mut self, _: S) {
        // A softmax after the scores may overflow, which would spoil every multiplier.
        let (steps, last_score) = (&self.surrogate.plan.graph.steps, self.surrogate.scores.iter().max());
        reverse(&steps[..steps.partition_point(|step| Some(&step.result) <= last_score)], &mut self);
    }
}

impl Secants<'_> {
    #[inline(always)]
    fn both(&self, slot: Slot) -> [Singles; 2] {
        [self.run[slot.index()], self.reference[slot.index()]]
    }

    /// A Boolean as 0 or 1, in both runs.
    #[inline(always)]
    fn truths(&self, slot: Slot) -> [Singles; 2] {
        let [here, there] = self.both(slot);
        [here.indicator(), there.indicator()]
    }
}

impl Slopes for Secants<'_> {
    type Slope = Singles;

    #[inline(always)]
    fn one(&self) -> Singles {
        Singles::splat(1.0)
    }

    #[inline(always)]
    fn factor(&self, x: Slot) -> Singles {
        mean(self.both(x))
    }

    #[inline(always)]
    fn reciprocal(&self, x: Slot) -> [Singles; 2] {
        let [here, there] = self.both(x);
        let [here, there] = [self.one() / here, self.one() / there];
        [mean([here, there]), -here * there]
    }

    #[inline(always)]
    fn function(&self, function: Function, x: Slot, y: Slot) -> Singles {
        let (x, y) = (self.both(x), self.both(y));
        // A root's tangent at zero is vertical, and would spoil every multiplier below it.
        let tangent =
            derivative(function, x[0], y[0]).map(|slope: f32| if slope.is_finite() { slope } else { 0.0 });
        secant(change(y), change(x), tangent)
    }

    /// The whole change goes to the winner of the run whose result is more extreme.
    #[inline(always)]
    fn extreme(&self, extreme: Extreme, [a, b]: [Slot; 2], y: Slot) -> [Singles; 2] {
        let (a, b, y) = (self.both(a), self.both(b), self.both(y));
        let inward = if extreme == Extreme::Max { -change(y) } else { change(y) };
        let is_winner = |a: f32, best: f32| f32::from(a == best);
        let first = inward.select(a[1].zip(y[1], is_winner), a[0].zip(y[0], is_winner));
        let second = self.one() - first;
        [first * secant(change(y), change(a), self.one()), second * secant(change(y), change(b), self.one())]
    }

    #[inline(always)]
    fn branches(&self, [condition, ..]: [Slot; 3]) -> [Singles; 2] {
        let first = mean(self.truths(condition));
        [first, self.one() - first]
    }

    #[inline(always)]
    fn jump(&self, [_, a, b]: [Slot; 3]) -> Option<Singles> {
        Some(self.factor(a) - self.factor(b))
    }

    #[inline(always)]
    fn switch(&self, [a, b]: [Slot; 2], y: Slot) -> Option<Singles> {
        Some(secant(change(self.truths(y)), change(self.both(a)) - change(self.both(b)), Singles::ZERO))
    }
}

impl Adjoints for Secants<'_> {
    #[inline(always)]
    fn adjoint(&mut self, step: Step) -> Option<Singles> {
        Some(self.multipliers[step.result.index()])
    }

    #[inline(always)]
    fn accumulate(&mut self, x: Slot, adjoint: Singles, slope: Singles) {
        self.multipliers[x.index()] = self.multipliers[x.index()] + adjoint * slope;
    }

    #[inline(always)]
    fn transposed_block(&mut self, number: usize) {
        let (block, matrix) = (self.surrogate.plan.block(number), &self.surrogate.matrices[number]);
        let (earlier, own) = self.multipliers.split_at_mut(block.first.index());
        for (band, own) in
            matrix.bands.chunks(block.operands.len()).zip(own[..block.terms.len()].chunks(BAND))
        {
            let mut rows = [Singles::ZERO; BAND];
            for (row, padded) in rows.iter_mut().enumerate() {
                *padded = own.get(row).copied().unwrap_or(Singles::ZERO);
            }
            for (weights, operand) in band.iter().zip(block.operands) {
                let mut total = earlier[operand.index()];
                for row in 0..BAND {
                    total = total + rows[row] * weights[row];
                }
                earlier[operand.index()] = total;
            }
        }
    }
}

#[inline(always)]
fn change([here, there]: [Singles; 2]) -> Singles {
    here - there
}

#[inline(always)]
fn mean([here, there]: [Singles; 2]) -> Singles {
    (here + there) * 0.5
}

/// `rise / step`, or the tangent where the step is too short.
#[inline(always)]
fn secant(rise: Singles, step: Singles, tangent: Singles) -> Singles {
    (step.max(-step) - Singles::splat(LEAST_CHANGE)).select(rise / step, tangent)
}
