//! Tunes the planes of a product, as GenBaB does (Shi et al., 2025). On each side there are two planes
//! (McCormick, 1976), and a lane's α is the share of the second in their convex combination.

use pulp::Simd;

use super::{BackwardPass, Choice, by_sign};
use crate::proof::literal::Var;
use crate::solver::theories::relaxation::relaxed::{Corners, Relaxed};
use crate::solver::tunables;

/// The slope in the first factor, the slope in the second, and the offset.
#[inline(always)]
fn plane<S: Simd>(simd: S, corners: &Corners, factor: S::f64s, alpha: S::f64s) -> [S::f64s; 3] {
    let ([above, below], mut plane) = (&corners.planes, [alpha; 3]);
    for (part, value) in plane.iter_mut().enumerate() {
        let step = by_sign(simd, factor, above[1][part] - above[0][part], below[1][part] - below[0][part]);
        *value = simd.mul_add_e_f64s(alpha, step, by_sign(simd, factor, above[0][part], below[0][part]));
    }
    plane
}

impl BackwardPass {
    #[inline(always)]
    pub(super) fn through_product<S: Simd>(
        &mut self,
        simd: S,
        relaxed: &Relaxed,
        y: Var,
        corners: &Corners,
        choice: Choice,
    ) {
        corners.factors.into_iter().for_each(|x| self.touch(relaxed, x));
        for vector in 0..self.offsets.vectors::<S>(0).len() {
            let factor = self.coefficients.vectors::<S>(y.index())[vector];
            let alpha = &mut self.alpha.vectors_mut::<S>(y.index())[vector];
            if choice == Choice::Tuned(0) {
                *alpha = by_sign(simd, factor, corners.start[0], corners.start[1]);
            }
            // A tuning that resumes may find any value here, and only a convex combination is valid.
            *alpha = simd.select_f64s(
                simd.greater_than_f64s(*alpha, simd.splat_f64s(0.0)),
                *alpha,
                simd.splat_f64s(0.0),
            );
            *alpha = simd.min_f64s(*alpha, simd.splat_f64s(1.0));
            let [first, second, offset] = plane(simd, corners, factor, *alpha);
            for (x, slope) in [(corners.factors[0], first), (corners.factors[1], second)] {
                let sum = &mut self.coefficients.vectors_mut::<S>(x.index())[vector];
                *sum = simd.mul_add_e_f64s(factor, slope, *sum);
            }
            let total = &mut self.offsets.vectors_mut::<S>(0)[vector];
            *total = simd.mul_add_e_f64s(factor, offset, *total);
        }
    }

    /// Gives the product the value of its plane, and moves α toward the corner whose plane is closer there.
    #[inline(always)]
    pub(super) fn follow_product<S: Simd>(&mut self, simd: S, y: Var, corners: &Corners, learning_rate: f64) {
        let rate = tunables::PRODUCT_LEARNING_RATE * learning_rate / corners.area;
        for vector in 0..self.offsets.vectors::<S>(0).len() {
            let factor = self.coefficients.vectors::<S>(y.index())[vector];
            let (a, b) = (
                self.values.vectors::<S>(corners.factors[0].index())[vector],
                self.values.vectors::<S>(corners.factors[1].index())[vector],
            );
            let alpha = &mut self.alpha.vectors_mut::<S>(y.index())[vector];
            let mut heights = [*alpha, simd.splat_f64s(0.0), simd.splat_f64s(1.0)];
            for height in &mut heights {
                let [first, second, offset] = plane(simd, corners, factor, *height);
                *height = simd.mul_add_e_f64s(first, a, simd.mul_add_e_f64s(second, b, offset));
            }
            *alpha = simd.mul_add_e_f64s(
                by_sign(simd, factor, rate, -rate),
                simd.sub_f64s(heights[1], heights[2]),
                *alpha,
            );
            self.values.vectors_mut::<S>(y.index())[vector] = heights[0];
        }
    }

    /// The two slopes that a lane chose in the last pass.
    pub(super) fn product_slopes(&self, y: Var, corners: &Corners, lane: usize) -> [f64; 2] {
        let [first, second, _] =
            plane(pulp::Scalar, corners, self.coefficient(y, lane), self.alpha.row(y.index())[lane]);
        [first, second]
    }
}
