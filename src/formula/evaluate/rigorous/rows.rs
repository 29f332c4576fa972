//! The rigorous values of a block's sums.

use super::Evaluation;
use crate::formula::evaluate::{Block, Effort, Slot, Value};
use crate::formula::{Node, Sum, Term, Weights};
use crate::numbers::{Interval, Number};

/// Longer rows are summed exactly only at [`Effort::AllRows`], since that is slow for a whole network.
pub const SHORT_ROW: usize = 16;

impl Evaluation<'_> {
    pub(super) fn sum_rows(&mut self, block: Block) {
        self.ranges.clear();
        self.ranges.extend(block.operands.iter().map(|&x| self.values[x].enclosure()));
        let is_long = block.operands.len() > SHORT_ROW;
        let tries_exactly = (!is_long || self.effort == Effort::AllRows) && !self.value_budget.is_spent();
        // Rounding each operation outward is slow, but keeps exact results exact and open ends open.
        // Whole numbers need that, since they are often compared with their neighbours.
        let is_rough = is_long
            || (self.effort == Effort::Intervals
                && !self.ranges.iter().all(|range| range.integers() == *range)
                && (block.terms.len() > 1 || self.ranges.iter().any(|range| !range.is_point())));
        if is_rough {
            self.ends.set(&self.ranges);
        }
        let (vector, exact_below) =
            (self.ball_vector(block), is_long.then(|| exact_below(&self.ranges)).flatten());
        for (slot, sum) in block.rows() {
            let exact = tries_exactly.then(|| self.exact_sum(block.operands, sum)).flatten();
            let exact = exact.or_else(|| whole_sum(sum, &self.ranges, exact_below?));
            let value = exact.map_or_else(|| self.enclosed_sum(sum, is_rough), Value::Exact);
            let radius = self.rounding_radius(slot);
            let value = if radius > 0.0 { Value::Within(value.enclosure().widened(radius)) } else { value };
            match self.effort {
                Effort::Bits(precision) => {
                    let ball = self.ball_of_sum(block.operands, vector.as_ref(), sum, precision);
                    self.push_narrowed(value, ball.filter(|_| radius == 0.0), precision);
                }
                _ => self.values.push(value),
            }
        }
    }

    /// How far a runtime may be from the sum in this slot of the present block.
    fn rounding_radius(&mut self, slot: Slot) -> f64 {
        match self.plan.formula.node(self.plan.order[slot]) {
            Node::Rounded(rounded) if self.effort != Effort::Nominal => {
                let (Sum { weights, constant, .. }, ranges) = (&rounded.sum, self.ranges.iter().copied());
                let radius = rounded.tolerance.radius_on(&weights.nearest(), constant.enclosure(), ranges);
                // Outside a domain a runtime has NaN or an infinity, and not the value that an assignment gives.
                let is_specified =
                    |&x: &Term| self.plan.formula.is_specified(x, |operand| self.range(operand));
                let is_number = self.applications.is_empty() || rounded.sum.operands.iter().all(is_specified);
                let radius = if is_number { radius } else { f64::INFINITY };
                self.errors.radii.insert(slot.index(), radius);
                radius
            }
            _ => 0.0,
        }
    }

    fn exact_sum(&self, operands: &[Slot], sum: &Sum) -> Option<Number> {
        operands.iter().all(|&x| self.exact(x).is_some()).then_some(())?;
        let add = |total: Number, (weight, &x): (Number, &Slot)| {
            self.value_budget.charge(&total + &(&weight * self.exact(x)?))
        };
        sum.weights.iter().zip(operands).try_fold(sum.constant.clone(), add)
    }

    #[inline]
    fn enclosed_sum(&self, sum: &Sum, is_rough: bool) -> Value {
        if let (Weights::Doubles(weights), true) = (&sum.weights, is_rough)
            && let total = self.ends.dot(weights, sum.constant.enclosure())
            && total.is_bounded()
        {
            return Value::Within(total);
        }
        let scaled = |(weight, &range): (Number, &Interval)| match weight.as_f64() {
            Some(weight) => range.scaled(weight),
            None => weight.enclosure() * range,
        };
        let summands = sum.weights.iter().zip(&self.ranges).map(scaled);
        Value::enclosed(summands.fold(sum.constant.enclosure(), |a, b| a + b))
    }
}

/// If all ranges are points: the magnitude below which sums of their whole multiples are doubles.
fn exact_below(ranges: &[Interval]) -> Option<f64> {
    // A power of two has no bit stored. Any other number falls by its last bit's value when that is cleared.
    let last_bit = |x: f64| match x.to_bits() {
        bits if bits << 12 == 0 => x,
        bits => x - f64::from_bits(bits & (bits - 1)),
    };
    ranges.iter().try_fold(f64::MAX, |least, range| match range.lo.abs() {
        _ if !range.is_point() => None,
        0.0 => Some(least),
        size => Some(least.min(last_bit(size) * (2.0 / f64::EPSILON))),
    })
}

/// The exact value of a row with whole weights at a point. In binarised and quantised layers such sums often lie
/// just on a step, which no enclosure could decide.
fn whole_sum(sum: &Sum, points: &[Interval], exact_below: f64) -> Option<Number> {
    let Weights::Doubles(weights) = &sum.weights else { return None };
    let (mut total, mut magnitude) = (0.0, 0.0);
    for (&weight, point) in weights.iter().zip(points) {
        (f64::from(weight as i32) == weight).then_some(())?;
        (total, magnitude) = (total + weight * point.lo, magnitude + (weight * point.lo).abs());
    }
    (magnitude < exact_below).then(|| Some(&Number::from_f64(total)? + &sum.constant))?
}
