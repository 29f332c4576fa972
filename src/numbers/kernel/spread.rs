//! Rigorous interval dot products, in midpoint and radius form.

use super::vectorised;
use crate::numbers::{Interval, round};

/// Rows up to this long are done before vectors would be set up.
const MAX_SCALAR: usize = 6;

/// The ranges of a block's operands, ready for its rows.
#[derive(Clone, Debug, Default)]
pub struct Spread {
    centres: Vec<f64>,
    radii: Vec<f64>,
}

/// What a row can reach.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    /// Unbounded if any operand is.
    pub range: Interval,
    /// The sum of the summands' absolute values, the constant included.
    pub magnitude: f64,
    /// The largest radius of one summand.
    pub widest: f64,
}

impl Spread {
    pub fn set(&mut self, ranges: impl Iterator<Item = Interval>) {
        self.centres.clear();
        self.radii.clear();
        for range in ranges {
            self.centres.push(0.5 * (range.lo + range.hi));
            self.radii.push(0.5 * range.width() + round::UNDERFLOW);
        }
    }

    /// Encloses `weights · operands + constant`, for weights at most one rounding from the truth.
    #[inline]
    pub fn reach(&self, weights: &[f64], constant: Interval) -> Reach {
        let [centre, radius, size, widest] = if weights.len() <= MAX_SCALAR {
            let summands = weights.iter().zip(&self.centres).zip(&self.radii);
            summands.fold([0.0; 4], |sums, ((&w, &c), &r)| add(pulp::Scalar, sums, w, c, r))
        } else {
            dot_products(weights, &self.centres, &self.radii)
        };
        let magnitude = size + radius + constant.magnitude();
        let above = |computed: f64| round::above(computed, magnitude, weights.len() + 4);
        let range =
            Interval::closed(-above(radius - centre - constant.lo), above(radius + centre + constant.hi));
        Reach { range, magnitude, widest }
    }
}

/// Takes one more summand, or a vector of them, into the results of [`dot_products`].
#[inline(always)]
fn add<S: pulp::Simd>(
    simd: S,
    [centre, radius, size, widest]: [S::f64s; 4],
    w: S::f64s,
    c: S::f64s,
    r: S::f64s,
) -> [S::f64s; 4] {
    let (product, spread) = (simd.mul_f64s(w, c), simd.mul_f64s(simd.abs_f64s(w), r));
    [
        simd.add_f64s(centre, product),
        simd.add_f64s(radius, spread),
        simd.add_f64s(size, simd.abs_f64s(product)),
        simd.max_f64s(widest, spread),
    ]
}

vectorised! {
    /// The sums of `w * c`, `|w| * r` and `|w * c|`, and the largest `|w| * r`.
    fn dot_products<'a>(simd, weights: &'a [f64], centres: &'a [f64], radii: &'a [f64]) -> [f64; 4] {
        let ((w, w_rest), (c, c_rest), (r, r_rest)) =
            (S::as_simd_f64s(weights), S::as_simd_f64s(centres), S::as_simd_f64s(radii));
        let mut sums = [simd.splat_f64s(0.0); 4];
        for ((&w, &c), &r) in w.iter().zip(c).zip(r) {
            sums = add(simd, sums, w, c, r);
        }
        let [centre, radius, size, widest] =
            add(simd, sums, simd.partial_load_f64s(w_rest), simd.partial_load_f64s(c_rest), simd.partial_load_f64s(r_rest));
        [simd.reduce_sum_f64s(centre), simd.reduce_sum_f64s(radius), simd.reduce_sum_f64s(size), simd.reduce_max_f64s(widest)]
    }
}
