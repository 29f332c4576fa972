//! Rigorous interval dot products with a running error bound (Higham, "Accuracy and Stability of Numerical
//! Algorithms", section 3.3). At a point that is about ten times tighter than the a-priori bound of a
//! [`Spread`](super::Spread).

use pulp::Simd;

use super::vectorised;
use crate::numbers::{Interval, round};

/// Rows up to this long are done before vectors would be set up.
const MAX_SCALAR: usize = 16;

/// The ranges of a block's operands, ready for its rows.
#[derive(Default)]
pub struct Ends {
    lows: Vec<f64>,
    highs: Vec<f64>,
}

impl Ends {
    pub fn set(&mut self, ranges: &[Interval]) {
        self.lows.clear();
        self.highs.clear();
        self.lows.extend(ranges.iter().map(|range| range.lo));
        self.highs.extend(ranges.iter().map(|range| range.hi));
    }

    /// Encloses `weights · operands + constant`.
    ///
    /// Each product and each partial sum errs by at most 2^-53 times its computed magnitude, apart from
    /// underflow. The factor 1.001 covers the rounding of the magnitudes' own sum, for up to 10^12 terms.
    #[inline]
    pub fn dot(&self, weights: &[f64], constant: Interval) -> Interval {
        let [low, high, magnitudes] = if weights.len() <= MAX_SCALAR {
            let summands = weights.iter().zip(&self.lows).zip(&self.highs);
            summands.fold([constant.lo, constant.hi, 0.0], |sums, ((&w, &lo), &hi)| {
                add(pulp::Scalar, sums, w, lo, hi)
            })
        } else {
            let [low, high, magnitudes] = running_sums(weights, &self.lows, &self.highs);
            add(pulp::Scalar, [constant.lo, constant.hi, magnitudes], 1.0, low, high)
        };
        if !(low.is_finite() && high.is_finite() && magnitudes.is_finite()) {
            return Interval::ENTIRE;
        }
        let error = magnitudes * (1.001 * f64::EPSILON / 2.0) + round::UNDERFLOW;
        Interval::closed((low - error).next_down(), (high + error).next_up())
    }
}

/// Takes one more summand, or a vector of them, into the two ends and the sum of the magnitudes. A product that
/// is infinite or NaN makes one of the ends so.
#[inline(always)]
fn add<S: Simd>(
    simd: S,
    [low, high, magnitudes]: [S::f64s; 3],
    w: S::f64s,
    lo: S::f64s,
    hi: S::f64s,
) -> [S::f64s; 3] {
    let (a, b) = (simd.mul_f64s(w, lo), simd.mul_f64s(w, hi));
    let is_rising = simd.less_than_f64s(a, b);
    let (least, most) = (simd.select_f64s(is_rising, a, b), simd.select_f64s(is_rising, b, a));
    let (low, high) = (simd.add_f64s(low, least), simd.add_f64s(high, most));
    [
        low,
        high,
        simd.add_f64s(magnitudes, simd.add_f64s(magnitude(simd, least, most), magnitude(simd, low, high))),
    ]
}

#[inline(always)]
fn magnitude<S: Simd>(simd: S, low: S::f64s, high: S::f64s) -> S::f64s {
    simd.max_f64s(simd.neg_f64s(low), high)
}

vectorised! {
    fn running_sums<'a>(simd, weights: &'a [f64], lows: &'a [f64], highs: &'a [f64]) -> [f64; 3] {
        let ((w, w_rest), (lo, lo_rest), (hi, hi_rest)) =
            (S::as_simd_f64s(weights), S::as_simd_f64s(lows), S::as_simd_f64s(highs));
        let mut sums = [simd.splat_f64s(0.0); 3];
        for ((&w, &lo), &hi) in w.iter().zip(lo).zip(hi) {
            sums = add(simd, sums, w, lo, hi);
        }
        let [low, high, magnitudes] =
            add(simd, sums, simd.partial_load_f64s(w_rest), simd.partial_load_f64s(lo_rest), simd.partial_load_f64s(hi_rest));
        // A sum across the lanes has fewer partial sums than lanes, and none exceeds the sum of their magnitudes.
        let across = S::F64_LANES as f64 * simd.reduce_sum_f64s(magnitude(simd, low, high));
        [simd.reduce_sum_f64s(low), simd.reduce_sum_f64s(high), simd.reduce_sum_f64s(magnitudes) + across]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numbers::tests::exact;

    #[test]
    fn a_sum_that_cancels_is_enclosed_tightly() {
        let (mut rng, mut ends) = (fastrand::Rng::with_seed(1), Ends::default());
        for length in (0..70).cycle().take(700) {
            let mut draw =
                || (0..length).map(|_| (rng.f64() - 0.5) * 2f64.powi(rng.i32(-9..9))).collect::<Vec<_>>();
            let (weights, values) = (draw(), draw());
            let constant = -crate::numbers::kernel::dot(&weights, &values);
            let products = weights.iter().zip(&values).map(|(&w, &x)| &exact(w) * &exact(x));
            let sum = products.fold(exact(constant), |sum, product| &sum + &product);
            ends.set(&values.iter().copied().map(Interval::point).collect::<Vec<_>>());
            let range = ends.dot(&weights, Interval::point(constant));
            assert!(sum.enclosure().is_subset(range) && range.width() < 1e-9, "{range} for {length} terms");
        }
    }

    #[test]
    fn an_unbounded_operand_gives_no_bound() {
        for (length, weight) in [(3, 0.0), (3, -1.0), (21, 0.0), (21, 1.0)] {
            let (mut ranges, mut ends) = (vec![Interval::ZERO; length], Ends::default());
            ranges[length - 1] = Interval::NONNEGATIVE;
            ends.set(&ranges);
            assert_eq!(ends.dot(&vec![weight; length], Interval::ZERO), Interval::ENTIRE);
        }
    }
}
