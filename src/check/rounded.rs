//! A row in doubles, which is summed in round-to-nearest with an error bound.

use std::sync::Arc;

use crate::numbers::{Interval, round};
use crate::proof::literal::Var;

#[derive(Clone)]
pub struct Rounded {
    pub operands: Arc<[Var]>,
    /// Each is at most one rounding from the exact weight.
    pub weights: Arc<[f64]>,
    pub constant: Interval,
}

impl Rounded {
    /// Encloses the row. Also gives the sum of its summands' magnitudes, with room for their
    /// underflow, since a pass multiplies that sum by anything.
    pub fn sum(&self, range: impl Fn(Var) -> Interval) -> (Interval, f64) {
        let (mut low, mut high) = (self.constant.lo, self.constant.hi);
        let mut size = self.constant.magnitude() + round::UNDERFLOW;
        for (&x, weight) in self.operands.iter().zip(self.weights.iter()) {
            let (a, b) = (weight * range(x).lo, weight * range(x).hi);
            let (least, most) = if a < b { (a, b) } else { (b, a) };
            (low, high, size) = (low + least, high + most, size + if most > -least { most } else { -least });
        }
        // A NaN from zero times infinity has reached one of the ends.
        let size = if low.is_finite() && high.is_finite() { size } else { f64::INFINITY };
        // A summand goes through one product, and at most one addition for each weight.
        let above = |computed: f64| round::above(computed, size, self.weights.len() + 1);
        (Interval::closed(-above(-low), above(high)), size)
    }

    /// The row with its fixed operands moved into the constant, if they are many enough to pay for that.
    pub fn folded(&self, range: impl Fn(Var) -> Interval, is_fixed: impl Fn(Var) -> bool) -> Self {
        if 3 * self.operands.iter().filter(|&&x| is_fixed(x)).count() <= 2 * self.operands.len() {
            return self.clone();
        }
        let summands = self.operands.iter().copied().zip(self.weights.iter().copied());
        let (operands, weights): (Vec<Var>, Vec<f64>) = summands.filter(|&(x, _)| !is_fixed(x)).unzip();
        let (constant, _) = self.sum(|x| if is_fixed(x) { range(x) } else { Interval::ZERO });
        Self { operands: operands.into(), weights: weights.into(), constant }
    }
}
