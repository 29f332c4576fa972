//! What a pass comes to: each lane as a cut, or its largest value on the box.

use pulp::Simd;

use super::Pass;
use crate::numbers::kernel::vectorised;
use crate::numbers::round;
use crate::proof::literal::{Side, Var};
use crate::solver::program::Step;
use crate::solver::theories::relaxation::cuts::{Cut, MAX_CLIPS};
use crate::solver::theories::relaxation::outline::{FEW_AXES, Outline};

/// The most cuts that one lane takes.
const CLIP_STEPS: usize = 3;

impl Pass {
    /// Reads the cut for the bound on `source` off a lane whose objective was the opposite side.
    /// With a `limit` of zero, this is just the lane's bound on that objective.
    pub fn cut(&self, lane: usize, outline: &Outline, source: Side, limit: f64) -> Option<Cut> {
        let slopes: Vec<f64> = outline.axes.iter().map(|&axis| self.coefficient(axis, lane)).collect();
        let start = self.offsets.row(0)[lane];
        let (mut offset, mut magnitude) = (start + limit, start.abs() + limit.abs());
        for &leaf in &self.leaves {
            let (slope, range) = (self.coefficient(leaf, lane), outline.bounds.range(leaf));
            magnitude += slope.abs() * range.magnitude();
            if !outline.is_axis[leaf.index()] {
                offset += (slope * range.lo).max(slope * range.hi);
            }
        }
        let offset = offset + 2.0 * outline.error * magnitude + round::UNDERFLOW;
        (magnitude <= round::HUGE).then_some(Cut { slopes, offset, loss: 0.0, source })
    }

    /// The operators that the pass went through and whose lines lie apart.
    pub fn loose_operators(&self, outline: &Outline) -> impl Iterator<Item = Var> {
        self.visited.iter().filter_map(|&step| match outline.program.steps[step as usize] {
            Step::Single(y) if outline.is_loose(y) => Some(y),
            _ => None,
        })
    }

    /// For each lane, about how much its lines lose.
    pub fn losses(&self, outline: &Outline) -> Vec<f64> {
        let mut losses = vec![0.0; self.offsets.width()];
        for y in self.loose_operators(outline) {
            let gap = outline.gap(y);
            losses
                .iter_mut()
                .zip(self.coefficients.row(y.index()))
                .for_each(|(loss, factor)| *loss += factor.abs() * gap);
        }
        losses
    }

    /// Ends a pass: the largest value of each lane on the box, less what `cuts` exclude.
    pub fn maxima(&mut self, outline: &Outline, cuts: &[Cut]) -> impl Iterator<Item = f64> {
        finish(self, outline, cuts);
        self.offsets
            .row(0)
            .iter()
            .map(|&total| if total.is_finite() { total + round::UNDERFLOW } else { f64::INFINITY })
    }

    /// Adds to each lane the multiple of a cut that lowers it most, a few times over. The bound
    /// is piecewise linear in the multiplier, so the best one cancels some axis.
    #[inline(always)]
    fn clip<S: Simd>(&mut self, simd: S, outline: &Outline, cuts: &[Cut]) {
        let zero = simd.splat_f64s(0.0);
        let (mut radii, mut slopes, mut centres) = ([0.0; FEW_AXES], [zero; FEW_AXES], [0.0; MAX_CLIPS]);
        for (radius, &axis) in
            radii.iter_mut().zip(&outline.axes).filter(|(_, axis)| outline.bounds.is_tame(**axis))
        {
            self.touch(outline, axis);
            *radius = 0.5 * outline.bounds.range(axis).width();
        }
        centres.iter_mut().zip(cuts).for_each(|(centre, cut)| *centre = cut.reach(outline).0);
        let slopes = &mut slopes[..outline.axes.len()];
        self.clips.reshape(cuts.len(), self.offsets.width());
        self.clips.clear(cuts.len());
        for vector in 0..self.offsets.vectors::<S>(0).len() {
            for (slope, &axis) in
                slopes.iter_mut().zip(&outline.axes).filter(|(_, axis)| self.is_live(**axis))
            {
                *slope = self.coefficients.vectors::<S>(axis.index())[vector];
            }
            let mut offset = self.offsets.vectors::<S>(0)[vector];
            for _ in 0..cuts.len().min(CLIP_STEPS) {
                let (mut best, mut chosen, mut least) =
                    (zero, zero, rise(simd, slopes, &cuts[0], zero, &radii));
                for (number, (cut, &centre)) in cuts.iter().zip(&centres).enumerate() {
                    for (&own, &pivot) in slopes.iter().zip(&cut.slopes).filter(|(_, pivot)| **pivot != 0.0) {
                        let multiplier = simd.mul_f64s(own, simd.splat_f64s(-1.0 / pivot));
                        let value = simd.mul_add_e_f64s(
                            multiplier,
                            simd.splat_f64s(centre),
                            rise(simd, slopes, cut, multiplier, &radii),
                        );
                        let better = simd.and_m64s(
                            simd.greater_than_f64s(multiplier, zero),
                            simd.less_than_f64s(value, least),
                        );
                        best = simd.select_f64s(better, multiplier, best);
                        chosen = simd.select_f64s(better, simd.splat_f64s(number as f64), chosen);
                        least = simd.select_f64s(better, value, least);
                    }
                }
                for (number, cut) in cuts.iter().enumerate() {
                    let multiplier =
                        simd.select_f64s(simd.equal_f64s(chosen, simd.splat_f64s(number as f64)), best, zero);
                    for (slope, &added) in slopes.iter_mut().zip(&cut.slopes) {
                        *slope = simd.mul_add_e_f64s(multiplier, simd.splat_f64s(added), *slope);
                    }
                    offset = simd.mul_add_e_f64s(multiplier, simd.splat_f64s(cut.offset), offset);
                    let total = &mut self.clips.vectors_mut::<S>(number)[vector];
                    *total = simd.add_f64s(*total, multiplier);
                }
            }
            self.offsets.vectors_mut::<S>(0)[vector] = offset;
            for (&slope, &axis) in slopes.iter().zip(&outline.axes) {
                self.coefficients.vectors_mut::<S>(axis.index())[vector] = slope;
            }
        }
    }
}

/// How far `slopes` plus a multiple of a cut can rise from the centre of the box.
#[inline(always)]
fn rise<S: Simd>(simd: S, slopes: &[S::f64s], cut: &Cut, multiplier: S::f64s, radii: &[f64]) -> S::f64s {
    let mut total = simd.splat_f64s(0.0);
    for ((&slope, &added), &radius) in slopes.iter().zip(&cut.slopes).zip(radii) {
        let sum = simd.mul_add_e_f64s(multiplier, simd.splat_f64s(added), slope);
        total = simd.mul_add_e_f64s(simd.abs_f64s(sum), simd.splat_f64s(radius), total);
    }
    total
}

vectorised! {
    fn finish<'a>(simd, pass: &'a mut Pass, outline: &'a Outline<'a>, cuts: &'a [Cut]) -> () {
        if !cuts.is_empty() {
            pass.clip(simd, outline, cuts);
        }
        for index in 0..pass.leaves.len() {
            pass.absorb(simd, pass.leaves[index], outline.padded(pass.leaves[index]));
        }
    }
}
