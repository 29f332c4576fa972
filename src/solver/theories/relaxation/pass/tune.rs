//! Tunes each lane's lines without derivatives: pushes the maximising input forward through the
//! chosen lines, and moves each tangent point toward the value seen there.

use pulp::Simd;

use super::{Pass, by_sign, pace};
use crate::numbers::kernel::vectorised;
use crate::proof::literal::Var;
use crate::solver::program::Step;
use crate::solver::theories::relaxation::outline::{Link, Outline};

impl Pass {
    /// After a pass with fans, fills in `values` and moves `wanted` toward them.
    pub fn retune(&mut self, outline: &Outline, round: usize) {
        forward(self, outline, pace(round));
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
    fn follow_link<S: Simd>(&mut self, simd: S, outline: &Outline, y: Var, pace: f64) {
        let Link { operand, second, above, below } = outline.links[y.index()];
        if let (Some(fans), Some(x)) = (&outline.fans[y.index()], operand) {
            let (keep, reach) = if fans.is_kink { (1.0, -fans.below.start) } else { (1.0 - pace, f64::MAX) };
            let (source, target) = self.values.vector_pair::<S>(x.index(), y.index());
            let lanes =
                self.wanted.vectors_mut::<S>(y.index()).iter_mut().zip(self.slopes.vectors::<S>(y.index()));
            for ((value, &seen), (wanted, &slope)) in target.iter_mut().zip(source).zip(lanes) {
                *value = simd.mul_add_e_f64s(slope, seen, *value);
                let moved = simd.mul_add_e_f64s(
                    simd.splat_f64s(pace),
                    seen,
                    simd.mul_f64s(simd.splat_f64s(keep), *wanted),
                );
                *wanted =
                    simd.min_f64s(simd.max_f64s(moved, simd.splat_f64s(-reach)), simd.splat_f64s(reach));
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
    fn forward<'a>(simd, pass: &'a mut Pass, outline: &'a Outline<'a>, pace: f64) -> () {
        for index in 0..pass.leaves.len() {
            let range = outline.bounds.range(pass.leaves[index]);
            pass.take_end(simd, pass.leaves[index], range.hi, range.lo);
        }
        if pass.bends.count > 0 {
            pass.move_anchors(simd, outline, pace);
        }
        let (mut weights, mut outputs) = (Vec::new(), Vec::new());
        for position in (0..pass.visited.len()).rev() {
            let index = pass.visited[position] as usize;
            let (block, matrix) = match (&outline.program.steps[index], &outline.matrices[index]) {
                (Step::Block(block), Some(matrix)) => (block, matrix),
                (step, _) => {
                    pass.follow_link(simd, outline, step.outputs()[0], pace);
                    continue;
                }
            };
            weights.clear();
            outputs.clear();
            for (&y, row) in block.outputs.iter().zip(&matrix.weights) {
                if pass.is_live(y) && matrix.is_open {
                    pass.values.vectors_mut::<S>(y.index()).fill(simd.splat_f64s(outline.links[y.index()].above.offset));
                    weights.push(&row[..]);
                    outputs.push(y);
                } else if pass.is_live(y) {
                    pass.take_end(simd, y, outline.bounds.range(y).hi, outline.bounds.range(y).lo);
                }
            }
            if let ([y], [row], ..=4) = (&outputs[..], &weights[..], matrix.operands.len()) {
                for (&x, &weight) in matrix.operands.iter().zip(*row) {
                    pass.add_multiple(simd, *y, x, weight, weight);
                }
            } else if matrix.is_open {
                pass.multiplier.apply(&weights, &matrix.operands, &outputs, &mut pass.values);
            }
        }
    }
}
