//! Cuts: linear inequalities over the inputs that every solution satisfies. Back-substitution makes one
//! from each constraint.

use super::relaxed::Relaxed;
use crate::numbers::lp::{self, Deepest, Plane};
use crate::numbers::round;
use crate::proof::literal::{Side, Var};

/// Every solution has `slopes · inputs + offset >= 0`. The offset has room for the rounding of any
/// sum that the cut is added to.
#[derive(Clone, Debug)]
pub struct Cut {
    pub slopes: Vec<f64>,
    pub offset: f64,
    /// An estimate of how much looser it is than its constraint, from the gaps between the lines behind
    /// it.
    pub loss: f64,
    /// The constraint that it comes from.
    pub source: Side,
}

impl Cut {
    /// Its value at the centre of the box, and how far it can move from there, both rounded to nearest.
    pub fn reach(&self, relaxed: &Relaxed) -> (f64, f64) {
        let terms = self.slopes.iter().zip(&relaxed.inputs).filter(|(slope, _)| **slope != 0.0);
        terms.fold((self.offset, 0.0), |(centre, radius), (slope, &input)| {
            let range = relaxed.bounds.range(input);
            (centre + slope * range.centre(), radius + 0.5 * slope.abs() * range.width())
        })
    }

    /// Whether it excludes any of the box.
    pub fn cuts_box(&self, relaxed: &Relaxed) -> bool {
        let (centre, radius) = self.reach(relaxed);
        centre < radius
    }
}

/// The point of the box at which the least slack of any cut is largest, with the LP's multipliers. Each
/// slack is measured in units of its cut's loss, which makes this the likeliest solution. There is at
/// least one cut.
pub fn deepest_point(cuts: &[Cut], relaxed: &Relaxed) -> Deepest {
    let radius = |&input: &Var| 0.5 * relaxed.bounds.range(input).width().min(f64::MAX);
    let scaled = |cut: &Cut| {
        let (centre, reach) = cut.reach(relaxed);
        let scale = 1.0 / (cut.loss + 1e-6 * reach + 1e-9 * centre.abs() + 1e-90);
        let slopes =
            cut.slopes.iter().zip(&relaxed.inputs).map(|(slope, input)| slope * radius(input) * scale);
        (Plane { slopes: slopes.collect(), offset: centre * scale }, scale)
    };
    let (planes, scales): (Vec<_>, Vec<_>) = cuts.iter().map(scaled).unzip();
    let mut deepest = lp::deepest_point(&planes);
    deepest.multipliers.iter_mut().zip(scales).for_each(|(multiplier, scale)| *multiplier *= scale);
    deepest
}

/// Whether this Farkas combination of the cuts is negative on the whole box. The sums round to nearest,
/// and the cuts' offsets have room for that.
pub fn refute(cuts: &[Cut], multipliers: &[f64], relaxed: &Relaxed) -> bool {
    let used = || cuts.iter().zip(multipliers).filter(|(_, multiplier)| **multiplier > 0.0);
    let mut slopes = vec![0.0; relaxed.inputs.len()];
    let mut total = round::UNDERFLOW;
    for (cut, multiplier) in used() {
        slopes.iter_mut().zip(&cut.slopes).for_each(|(sum, slope)| *sum += multiplier * slope);
        total += multiplier * cut.offset;
    }
    for (slope, &input) in slopes.into_iter().zip(&relaxed.inputs).filter(|(slope, _)| *slope != 0.0) {
        let range = relaxed.bounds.range(input);
        total += slope * if slope > 0.0 { range.hi } else { range.lo };
    }
    total < 0.0 && total.is_finite()
}
