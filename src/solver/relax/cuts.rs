//! Cuts: what the constraints say about the axes, linearly. They end a pass with multipliers.

use pulp::Simd;

use super::outline::Outline;
use super::pass::Pass;
use crate::interval::round;
use crate::solver::kernel::vectorised;
use crate::solver::literal::Side;

/// Up to this many axes, boxes are split and cuts tighten every bound.
pub const FEW_AXES: usize = 16;

/// Every solution has `slopes · axes + offset >= 0`. The offset has room for the rounding of any
/// sum that the cut is added to.
#[derive(Clone, Debug)]
pub struct Cut {
    pub slopes: Vec<f64>,
    pub offset: f64,
    /// The bound that it comes from.
    pub source: Side,
}

impl Cut {
    /// Reads the cut for the bound on `source` off a lane whose objective was the opposite side.
    pub fn read(pass: &Pass, lane: usize, outline: &Outline, source: Side) -> Option<Self> {
        let slopes: Vec<f64> = outline.axes.iter().map(|&axis| pass.coefficient(axis, lane)).collect();
        let (start, limit) = (pass.offsets.row(0)[lane], outline.bounds.limit(source));
        let (mut offset, mut magnitude) = (start + limit, start.abs() + limit.abs());
        for &leaf in &pass.leaves {
            let (slope, range) = (pass.coefficient(leaf, lane), outline.bounds.range(leaf));
            magnitude += slope.abs() * range.magnitude();
            if !outline.is_axis[leaf.index()] {
                offset += (slope * range.lo).max(slope * range.hi);
            }
        }
        let offset = offset + 2.0 * outline.error * magnitude + round::UNDERFLOW;
        (magnitude <= round::HUGE).then_some(Self { slopes, offset, source })
    }

    /// About its value at the centre of the box, and how far it can move from there.
    pub fn reach(&self, outline: &Outline) -> (f64, f64) {
        let terms = self.slopes.iter().zip(&outline.axes).filter(|(slope, _)| **slope != 0.0);
        terms.fold((self.offset, 0.0), |(centre, radius), (slope, &axis)| {
            let range = outline.bounds.range(axis);
            (centre + slope * range.centre(), radius + 0.5 * slope.abs() * range.width())
        })
    }

    /// Whether it excludes any of the box.
    pub fn bites(&self, outline: &Outline) -> bool {
        let (centre, radius) = self.reach(outline);
        centre < radius
    }
}

/// Whether this mix of cuts is proved negative on the whole box.
pub fn refute(cuts: &[Cut], multipliers: &[f64], outline: &Outline) -> bool {
    let used = || cuts.iter().zip(multipliers).filter(|(_, multiplier)| **multiplier > 0.0);
    let mut slopes = vec![0.0; outline.axes.len()];
    let mut total = round::UNDERFLOW;
    for (cut, multiplier) in used() {
        slopes.iter_mut().zip(&cut.slopes).for_each(|(sum, slope)| *sum += multiplier * slope);
        total += multiplier * cut.offset;
    }
    for (slope, &axis) in slopes.into_iter().zip(&outline.axes).filter(|(slope, _)| *slope != 0.0) {
        let range = outline.bounds.range(axis);
        total += slope * if slope > 0.0 { range.hi } else { range.lo };
    }
    total < 0.0 && total.is_finite()
}

impl Pass {
    /// Ends a pass: the largest value of each lane on the box, less what `cuts` exclude.
    pub fn maxima(&mut self, outline: &Outline, cuts: &[Cut]) -> impl Iterator<Item = f64> {
        finish(self, outline, cuts);
        self.offsets
            .row(0)
            .iter()
            .map(|&total| if total.is_finite() { total + round::UNDERFLOW } else { f64::INFINITY })
    }

    /// Adds the best multiple of each cut to each lane, one cut after another. The bound is
    /// piecewise linear in the multiplier, so the best one cancels some axis.
    #[inline(always)]
    fn clip<S: Simd>(&mut self, simd: S, outline: &Outline, cuts: &[Cut]) {
        let zero = simd.splat_f64s(0.0);
        let count = outline.axes.len();
        let (mut radii, mut slopes) = ([0.0; FEW_AXES], [zero; FEW_AXES]);
        for (radius, &axis) in
            radii.iter_mut().zip(&outline.axes).filter(|(_, axis)| outline.bounds.is_tame(**axis))
        {
            self.touch(outline, axis);
            *radius = 0.5 * outline.bounds.range(axis).width();
        }
        let centres: Vec<f64> = cuts.iter().map(|cut| cut.reach(outline).0).collect();
        for vector in 0..self.offsets.vectors::<S>(0).len() {
            for (slope, &axis) in
                slopes.iter_mut().zip(&outline.axes).filter(|(_, axis)| self.is_live(**axis))
            {
                *slope = self.coefficients.vectors::<S>(axis.index())[vector];
            }
            let mut offset = self.offsets.vectors::<S>(0)[vector];
            let mut least = zero;
            for (&slope, &radius) in slopes[..count].iter().zip(&radii) {
                least = simd.mul_add_e_f64s(simd.abs_f64s(slope), simd.splat_f64s(radius), least);
            }
            for (cut, &centre) in cuts.iter().zip(&centres) {
                let mut best = zero;
                for (&own, &pivot) in slopes.iter().zip(&cut.slopes).filter(|(_, pivot)| **pivot != 0.0) {
                    let multiplier = simd.mul_f64s(own, simd.splat_f64s(-1.0 / pivot));
                    let mut value = simd.mul_f64s(multiplier, simd.splat_f64s(centre));
                    for ((&slope, &added), &radius) in slopes.iter().zip(&cut.slopes).zip(&radii) {
                        let sum = simd.mul_add_e_f64s(multiplier, simd.splat_f64s(added), slope);
                        value = simd.mul_add_e_f64s(simd.abs_f64s(sum), simd.splat_f64s(radius), value);
                    }
                    let better = simd.and_m64s(
                        simd.greater_than_f64s(multiplier, zero),
                        simd.less_than_f64s(value, least),
                    );
                    (best, least) =
                        (simd.select_f64s(better, multiplier, best), simd.select_f64s(better, value, least));
                }
                for (slope, &added) in slopes.iter_mut().zip(&cut.slopes) {
                    *slope = simd.mul_add_e_f64s(best, simd.splat_f64s(added), *slope);
                }
                offset = simd.mul_add_e_f64s(best, simd.splat_f64s(cut.offset), offset);
                least = simd.mul_add_e_f64s(best, simd.splat_f64s(-centre), least);
            }
            self.offsets.vectors_mut::<S>(0)[vector] = offset;
            for (&slope, &axis) in slopes.iter().zip(&outline.axes) {
                self.coefficients.vectors_mut::<S>(axis.index())[vector] = slope;
            }
        }
    }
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
