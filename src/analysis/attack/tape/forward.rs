//! From the inputs to the scores.

use super::{BAND, Layer, Op, Tape};
use crate::analysis::attack::lanes::Lanes;
use crate::formula::Relation;

impl Tape {
    /// Fills all slots from those of the inputs.
    pub fn forward(&self, values: &mut [Lanes]) {
        pulp::Arch::new().dispatch(Forward(self, values));
    }
}

struct Forward<'a>(&'a Tape, &'a mut [Lanes]);

impl pulp::WithSimd for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let Self(tape, values) = self;
        for (first, op) in &tape.steps {
            let (known, results) = values.split_at_mut(*first);
            results[0] = match *op {
                Op::Layer(ref layer) => {
                    multiply(layer, known, results);
                    continue;
                }
                Op::Constant(ref value) => Lanes::splat(value.nearest() as f32),
                Op::Apply(function, x) => known[x].apply(function),
                Op::Product([a, b]) => known[a] * known[b],
                Op::Quotient([a, b]) => known[a].zip(known[b], |a, b| a / b),
                Op::Min([a, b]) => known[a].min(known[b]),
                Op::Max([a, b]) => known[a].max(known[b]),
                Op::Compare(relation, [a, b]) => known[a].zip(known[b], |a, b| holds(relation, a, b).into()),
                Op::Ite([condition, a, b]) => {
                    Lanes::from_fn(|lane| known[if known[condition].0[lane] > 0.0 { a } else { b }].0[lane])
                }
            };
        }
    }
}

fn holds(relation: Relation, a: f32, b: f32) -> bool {
    a.partial_cmp(&b).is_some_and(|order| relation.holds(order))
}

#[inline(always)]
fn multiply(layer: &Layer, known: &[Lanes], results: &mut [Lanes]) {
    let bands = layer.bands.chunks(layer.operands.len()).zip(layer.biases.chunks(BAND));
    for ((band, biases), results) in bands.zip(results.chunks_mut(BAND)) {
        let mut sums = [Lanes::ZERO; BAND];
        for (weights, &operand) in band.iter().zip(&layer.operands) {
            for row in 0..BAND {
                sums[row] = sums[row] + known[operand] * weights[row];
            }
        }
        for (row, &bias) in biases.iter().enumerate() {
            results[row] = sums[row] + Lanes::splat(bias);
        }
    }
}
