//! Bends: bounds with a corner, for networks with many inputs.
//!
//! Where a function curves the wrong way, the best line is a chord, which allows for an operand
//! that jumps between the ends of its range. But a bound is reached near one vertex of the box,
//! and there no operand can. So each lane names an anchor `a` in the box, and bounds `f(z)` by
//! `slope * z + offset + bend * |z - z(a)|`, which is exact at the anchor. With `z` about
//! `g · x`, the last factor is at most `|g| · |x - a|`, and `|x - a|` is below its own chord.
//! That is linear again, and it costs nothing on an axis along which the objective falls faster.

use pulp::Simd;

use super::Pass;
use crate::numbers::kernel::{Lanes, Multiplier};
use crate::proof::literal::Var;
use crate::solver::theories::relaxation::outline::Outline;
use crate::solver::theories::relaxation::shadow::{Profile, Shadow};

/// Each table has rows for the axes and rows for the operators with shadows.
#[derive(Clone, Default)]
pub struct Bends {
    /// The anchor; an operand's shadow there.
    anchors: Lanes,
    /// What a unit of distance from the anchor adds to the objective.
    pulls: Lanes,
    /// The distances from the anchor that the tuning expects.
    distances: Lanes,
    /// For operators only: how much of the bend is mixed into the line.
    shares: Lanes,
    /// How many of the shadows the pass may meet.
    pub count: usize,
}

/// A bound on `sign * f`, in each lane.
struct Bend<S: Simd> {
    slope: S::f64s,
    offset: S::f64s,
    bend: S::f64s,
}

impl Bends {
    /// Starts with no bends, and the anchors at the centre.
    pub fn reset(&mut self, outline: &Outline, lanes: usize) {
        for table in [&mut self.anchors, &mut self.pulls, &mut self.distances, &mut self.shares] {
            table.reshape(outline.program.size(), lanes);
        }
        for &axis in &outline.axes {
            self.anchors.row_mut(axis.index()).fill(outline.bounds.range(axis).centre());
        }
        for shadow in &outline.shadows {
            self.shares.row_mut(shadow.y.index()).fill(0.0);
            self.distances.row_mut(shadow.y.index()).fill(f64::MAX.sqrt());
        }
    }

    /// About what the bend of `y` added to a lane's bound.
    pub fn loss(&self, y: Var, lane: usize) -> f64 {
        if self.count == 0 { 0.0 } else { self.pull(y, lane) * self.distances.row(y.index())[lane] }
    }

    /// The bend of `y`, times the size of its coefficient.
    pub fn pull(&self, y: Var, lane: usize) -> f64 {
        if self.count == 0 { 0.0 } else { self.pulls.row(y.index())[lane] }
    }

    pub fn anchor(&self, axis: Var, lane: usize) -> Option<f64> {
        (self.count > 0).then(|| self.anchors.row(axis.index())[lane])
    }

    pub fn fits(&self, lanes: &Lanes) -> bool {
        self.anchors.width() == lanes.width()
    }

    /// Puts the anchors in the box, and casts the shadows from there.
    pub fn prepare(&mut self, outline: &Outline, multiplier: &mut Multiplier) {
        for &axis in &outline.axes {
            let range = outline.bounds.range(axis);
            self.anchors
                .row_mut(axis.index())
                .iter_mut()
                .for_each(|anchor| *anchor = anchor.max(range.lo).min(range.hi));
            self.pulls.row_mut(axis.index()).fill(0.0);
        }
        for shadow in &outline.shadows[..self.count] {
            self.anchors.row_mut(shadow.y.index()).fill(shadow.middle);
            self.pulls.row_mut(shadow.y.index()).fill(0.0);
        }
        let (rows, outputs) = self.rows(outline, |shadow| &shadow.slopes);
        multiplier.apply(&rows, &outline.axes, &outputs, &mut self.anchors);
    }

    fn rows<'a>(&self, outline: &'a Outline, row: fn(&Shadow) -> &Vec<f64>) -> (Vec<&'a [f64]>, Vec<Var>) {
        outline.shadows[..self.count].iter().map(|shadow| (&row(shadow)[..], shadow.y)).unzip()
    }
}

impl Pass {
    /// Mixes bends into the lines that have just been chosen for `y`. The share first moves by
    /// `pace` toward whichever of the two is lower where the tuning expects the operand.
    #[inline(always)]
    pub fn bend_lines<S: Simd>(&mut self, simd: S, shadow: &Shadow, profile: &Profile, pace: f64) {
        let (y, bends, pace) = (shadow.y.index(), &mut self.bends, hurried(pace));
        let (zero, one) = (simd.splat_f64s(0.0), simd.splat_f64s(1.0));
        for (index, &factor) in self.coefficients.vectors::<S>(y).iter().enumerate() {
            let is_above = simd.greater_than_f64s(factor, zero);
            let sign = simd.select_f64s(is_above, one, simd.splat_f64s(-1.0));
            let Bend { slope, offset, bend } =
                bend_at(simd, profile, is_above, bends.anchors.vectors::<S>(y)[index]);
            let (line_slope, line_offset) =
                (&mut self.slopes.vectors_mut::<S>(y)[index], &mut self.values.vectors_mut::<S>(y)[index]);
            let steeper = simd.sub_f64s(slope, simd.mul_f64s(sign, *line_slope));
            let higher = simd.sub_f64s(offset, simd.mul_f64s(sign, *line_offset));
            let excess = simd.mul_add_e_f64s(steeper, self.wanted.vectors::<S>(y)[index], higher);
            let excess = simd.mul_add_e_f64s(bend, bends.distances.vectors::<S>(y)[index], excess);
            let share = &mut bends.shares.vectors_mut::<S>(y)[index];
            let better = simd.select_f64s(simd.less_than_f64s(excess, zero), one, zero);
            *share = simd.mul_add_e_f64s(simd.splat_f64s(pace), simd.sub_f64s(better, *share), *share);
            *share = simd.min_f64s(simd.max_f64s(*share, zero), one);
            let signed = simd.mul_f64s(sign, *share);
            *line_slope = simd.mul_add_e_f64s(signed, steeper, *line_slope);
            *line_offset = simd.mul_add_e_f64s(signed, higher, *line_offset);
            let pull = simd.mul_f64s(simd.mul_f64s(simd.abs_f64s(factor), *share), bend);
            bends.pulls.vectors_mut::<S>(y)[index] = pull;
            let total = &mut self.offsets.vectors_mut::<S>(0)[index];
            *total = simd.mul_add_e_f64s(pull, simd.splat_f64s(shadow.error), *total);
            *total = simd.mul_add_e_f64s(simd.abs_f64s(factor), simd.splat_f64s(profile.slack), *total);
        }
    }

    /// Ends a pass with bends: adds the chord of each axis's distance from its anchor.
    #[inline(always)]
    pub fn add_pulls<S: Simd>(&mut self, simd: S, outline: &Outline) {
        let (rows, outputs) = self.bends.rows(outline, |shadow| &shadow.sizes);
        self.multiplier.apply_transposed(&rows, &outline.axes, &outputs, &mut self.bends.pulls);
        for &axis in &outline.axes {
            self.touch(outline, axis);
            let range = outline.bounds.range(axis);
            let (lo, hi) = (simd.splat_f64s(range.lo), simd.splat_f64s(range.hi));
            let scale = simd.splat_f64s(1.0 / (range.width() + 1e-9 * range.magnitude() + 1e-100));
            let slack = simd.splat_f64s(8.0 * outline.error * range.magnitude());
            let lanes = self
                .bends
                .anchors
                .vectors::<S>(axis.index())
                .iter()
                .zip(self.bends.pulls.vectors::<S>(axis.index()));
            let sums = self
                .coefficients
                .vectors_mut::<S>(axis.index())
                .iter_mut()
                .zip(self.offsets.vectors_mut::<S>(0));
            for ((&anchor, &pull), (coefficient, total)) in lanes.zip(sums) {
                let (down, up) = (simd.sub_f64s(anchor, lo), simd.sub_f64s(hi, anchor));
                let slope = simd.mul_f64s(simd.sub_f64s(up, down), scale);
                let offset = simd.max_f64s(
                    simd.sub_f64s(down, simd.mul_f64s(slope, lo)),
                    simd.sub_f64s(up, simd.mul_f64s(slope, hi)),
                );
                *coefficient = simd.mul_add_e_f64s(pull, slope, *coefficient);
                *total = simd.mul_add_e_f64s(pull, simd.add_f64s(offset, slack), *total);
            }
        }
    }

    /// Sets each axis's value to the anchor that would cancel its coefficient, or to the end
    /// nearest to that, and moves the anchor there by the share `pace`.
    #[inline(always)]
    pub fn move_anchors<S: Simd>(&mut self, simd: S, outline: &Outline, pace: f64) {
        let (bends, pace) = (&mut self.bends, hurried(pace));
        for &axis in &outline.axes {
            let (row, range) = (axis.index(), outline.bounds.range(axis));
            let (lo, hi, radius) =
                (simd.splat_f64s(range.lo), simd.splat_f64s(range.hi), simd.splat_f64s(0.5 * range.width()));
            for (index, &coefficient) in self.coefficients.vectors::<S>(row).iter().enumerate() {
                let pull = simd.add_f64s(bends.pulls.vectors::<S>(row)[index], simd.splat_f64s(1e-100));
                let anchor = &mut bends.anchors.vectors_mut::<S>(row)[index];
                let best = simd.mul_add_e_f64s(simd.div_f64s(coefficient, pull), radius, *anchor);
                let best = simd.min_f64s(simd.max_f64s(best, lo), hi);
                self.values.vectors_mut::<S>(row)[index] = best;
                *anchor = simd.mul_add_e_f64s(simd.splat_f64s(pace), simd.sub_f64s(best, *anchor), *anchor);
                let spread = simd.mul_f64s(simd.sub_f64s(*anchor, lo), simd.sub_f64s(hi, *anchor));
                bends.distances.vectors_mut::<S>(row)[index] =
                    simd.mul_f64s(spread, simd.splat_f64s(2.0 / (range.width() + 1e-100)));
            }
        }
        outline.shadows[..bends.count]
            .iter()
            .for_each(|shadow| bends.distances.row_mut(shadow.y.index()).fill(shadow.error));
        let (rows, outputs) = bends.rows(outline, |shadow| &shadow.sizes);
        self.multiplier.apply(&rows, &outline.axes, &outputs, &mut bends.distances);
    }
}

/// Anchors and shares settle sooner than tangent points do.
fn hurried(pace: f64) -> f64 {
    (1.5 * pace).min(1.0)
}

/// Guesses the two slopes from the secants at `corner`, and proves the offset on the polygon.
#[inline(always)]
fn bend_at<S: Simd>(simd: S, profile: &Profile, is_above: S::m64s, corner: S::f64s) -> Bend<S> {
    macro_rules! height {
        ($corner:expr) => {
            simd.select_f64s(is_above, simd.splat_f64s($corner.above), simd.splat_f64s(-$corner.below))
        };
    }
    let (zero, one, half) = (simd.splat_f64s(0.0), simd.splat_f64s(1.0), simd.splat_f64s(0.5));
    let (first, last) = (profile.corners[0], profile.corners[profile.corners.len() - 1]);
    let at = simd.min_f64s(simd.max_f64s(corner, simd.splat_f64s(first.x)), simd.splat_f64s(last.x));
    let mut top = height!(first);
    for pair in profile.corners.windows(2) {
        let share = simd.mul_f64s(
            simd.sub_f64s(at, simd.splat_f64s(pair[0].x)),
            simd.splat_f64s(1.0 / (pair[1].x - pair[0].x)),
        );
        let rise = simd.sub_f64s(height!(pair[1]), height!(pair[0]));
        top = simd.mul_add_e_f64s(simd.min_f64s(simd.max_f64s(share, zero), one), rise, top);
    }
    top = simd.add_f64s(top, simd.splat_f64s(profile.slack));
    let (least, most) = (simd.splat_f64s(-profile.steepest), simd.splat_f64s(profile.steepest));
    let (mut left, mut right) = (most, least);
    for corner in &profile.corners {
        let run = simd.sub_f64s(simd.splat_f64s(corner.x), at);
        let secant = simd.div_f64s(simd.sub_f64s(height!(corner), top), run);
        right = simd.select_f64s(simd.greater_than_f64s(run, zero), simd.max_f64s(right, secant), right);
        left = simd.select_f64s(simd.less_than_f64s(run, zero), simd.min_f64s(left, secant), left);
    }
    let (left, right) = (simd.max_f64s(left, least), simd.min_f64s(right, most));
    let slope = simd.mul_f64s(half, simd.add_f64s(left, right));
    let bend = simd.max_f64s(simd.mul_f64s(half, simd.sub_f64s(right, left)), zero);
    let mut offset = simd.sub_f64s(top, simd.mul_f64s(slope, at));
    for corner in &profile.corners {
        let x = simd.splat_f64s(corner.x);
        let rest = simd.mul_add_e_f64s(bend, simd.abs_f64s(simd.sub_f64s(x, at)), simd.mul_f64s(slope, x));
        offset = simd.max_f64s(offset, simd.sub_f64s(height!(corner), rest));
    }
    Bend { slope, offset, bend }
}
