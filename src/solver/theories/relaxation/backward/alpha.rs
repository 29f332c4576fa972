//! Tunes each lane's tangent points, the α of α-CROWN (Xu et al., 2021), without automatic
//! differentiation.
//!
//! A forward pass pushes the maximising input through the chosen lines. The bound is lowest if each line
//! touches its function at the operand's value there, so α moves toward that value.

use pulp::Simd;

use super::{BackwardPass, add_scaled, by_sign, learning_rate};
use crate::numbers::kernel::vectorised;
use crate::proof::literal::Var;
use crate::solver::program::Step;
use crate::solver::theories::relaxation::relaxed::{LinearBounds, Relaxed};

impl BackwardPass {
    /// After a tuned pass, fills in `values` and moves `alpha` toward them.
    pub fn update_alphas(&mut self, relaxed: &Relaxed, round: usize) {
        forward(self, relaxed, learning_rate(round));
    }

    /// Sets a variable to the end of a range that its coefficients favour.
    #[inline(always)]
    fn take_end<S: Simd>(&mut self, simd: S, var: Var, above: f64, below: f64) {
        let factors = self.coefficients.vectors::<S>(var.index());
        for (value, &factor) in self.values.vectors_mut::<S>(var.index()).iter_mut().zip(factors) {
            *value = by_sign(simd, factor, above, below);
        }
    }

    #[inline(always)]
    fn add_multiple<S: Simd>(&mut self, simd: S, y: Var, x: Var, above: f64, below: f64) {
        let (source, target) = self.values.vector_pair::<S>(x.index(), y.index());
        for ((sum, &value), &factor) in
            target.iter_mut().zip(source).zip(self.coefficients.vectors::<S>(y.index()))
        {
            *sum = simd.mul_add_e_f64s(by_sign(simd, factor, above, below), value, *sum);
        }
    }

    #[inline(always)]
    fn follow_operator<S: Simd>(&mut self, simd: S, relaxed: &Relaxed, y: Var, learning_rate: f64) {
        if let Some(corners) = &relaxed.corners[y.index()] {
            return self.follow_product(simd, y, corners, learning_rate);
        }
        let LinearBounds { operand, second, above, below } = relaxed.lines[y.index()];
        if let (Some(tunable), Some(x)) = (&relaxed.tunable[y.index()], operand) {
            let (keep, reach) =
                if tunable.is_kink { (1.0, -tunable.below.start) } else { (1.0 - learning_rate, f64::MAX) };
            let (source, target) = self.values.vector_pair::<S>(x.index(), y.index());
            let lanes =
                self.alpha.vectors_mut::<S>(y.index()).iter_mut().zip(self.slopes.vectors::<S>(y.index()));
            for ((value, &seen), (alpha, &slope)) in target.iter_mut().zip(source).zip(lanes) {
                *value = simd.mul_add_e_f64s(slope, seen, *value);
                let moved = simd.mul_add_e_f64s(
                    simd.splat_f64s(learning_rate),
                    seen,
                    simd.mul_f64s(simd.splat_f64s(keep), *alpha),
                );
                *alpha = simd.min_f64s(simd.max_f64s(moved, simd.splat_f64s(-reach)), simd.splat_f64s(reach));
            }
        } else {
            self.take_end(simd, y, above.offset, below.offset);
            if let Some(x) = operand {
                self.add_multiple(simd, y, x, above.slope, below.slope);
            }
        }
        if let Some((x, [above, below])) = second {
            self.add_multiple(simd, y, x, above, below);
        }
    }
}

vectorised! {
    fn forward<'a>(simd, pass: &'a mut BackwardPass, relaxed: &'a Relaxed<'a>, learning_rate: f64) -> () {
        for index in 0..pass.leaves.len() {
            let range = relaxed.bounds.range(pass.leaves[index]);
            pass.take_end(simd, pass.leaves[index], range.hi, range.lo);
        }
        for own in relaxed.ball.iter().flat_map(|ball| &ball.coordinates) {
            pass.values.row_mut(own.input.index()).copy_from_slice(pass.ball_points.row(own.input.index()));
        }
        if pass.v_bounds.entries > 0 {
            pass.move_anchors(simd, relaxed, learning_rate);
        }
        let (mut weights, mut outputs) = (Vec::new(), Vec::new());
        for position in (0..pass.visited.len()).rev() {
            let index = pass.visited[position] as usize;
            let (block, matrix) = match (&relaxed.program.steps[index], &relaxed.matrices[index]) {
                (Step::Block(block), Some(matrix)) => (block, matrix),
                (step, _) => {
                    pass.follow_operator(simd, relaxed, step.outputs()[0], learning_rate);
                    continue;
                }
            };
            weights.clear();
            outputs.clear();
            for (&y, row) in block.outputs.iter().zip(&matrix.weights) {
                if pass.is_live(y) && matrix.is_substitutable {
                    pass.values.vectors_mut::<S>(y.index()).fill(simd.splat_f64s(relaxed.lines[y.index()].above.offset));
                    weights.push(&row[..]);
                    outputs.push(y);
                } else if pass.is_live(y) {
                    pass.take_end(simd, y, relaxed.bounds.range(y).hi, relaxed.bounds.range(y).lo);
                }
            }
            if let ([y], [row]) = (&outputs[..], &weights[..]) {
                for own in &matrix.columns {
                    let (source, target) = pass.values.vector_pair::<S>(own.operand.index(), y.index());
                    add_scaled(simd, target, source, row[own.column as usize]);
                }
            } else if matrix.is_substitutable {
                pass.multiplier.apply(&weights, &matrix.columns, &outputs, &mut pass.values);
            }
        }
    }
}
