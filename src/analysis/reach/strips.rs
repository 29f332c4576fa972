//! Encloses an activation's graph in strips `y - slope * x ∈ band`, made from the solver's proved lines.
//!
//! The strip along the chord gives a relaxed neuron its variable, and the others become constraints.
//! For a ReLU they meet in the usual triangle.

use crate::formula::Function;
use crate::numbers::Interval;
use crate::solver::{Curve, Line};

/// A curve's strip is left out if its slope is within this share of their spread from another's.
const DISTINCT: f64 = 0.1;

pub struct Strips {
    function: Function,
    x: Interval,
    /// Lines above the function and above its negation, by falling slope.
    roofs: [Vec<Line>; 2],
    pub chord: f64,
}

impl Strips {
    /// `x` is bounded.
    pub fn new(function: Function, x: Interval) -> Self {
        let curve = Curve::new(function, x);
        let roofs = [1.0, -1.0].map(|sign| {
            let flipped = |line: Line| Line { slope: sign * line.slope, offset: sign * line.offset };
            let mut lines = curve.tangents(sign).lines.map(flipped).to_vec();
            lines.sort_by(|a, b| b.slope.total_cmp(&a.slope));
            lines.dedup();
            lines
        });
        let chord = curve.image.width() / x.width();
        Self { function, x, roofs, chord: if (1e-30..=1.0).contains(&chord) { chord } else { 0.0 } }
    }

    /// Encloses `function(x) - slope * x`.
    pub fn band(&self, slope: f64) -> Interval {
        Interval::closed(-self.highest(&self.roofs[1], -slope), self.highest(&self.roofs[0], slope))
    }

    /// Each line holds everywhere, so it does not matter how well the points where they take turns are found.
    fn highest(&self, roof: &[Line], slope: f64) -> f64 {
        let (mut top, mut from) = (f64::NEG_INFINITY, self.x.lo);
        for (index, line) in roof.iter().enumerate() {
            let crossing = |next: &Line| ((next.offset - line.offset) / (line.slope - next.slope)).max(from);
            let to = roof.get(index + 1).map_or(self.x.hi, crossing).min(self.x.hi);
            if from < to || self.x.lo == self.x.hi {
                let tilt = Interval::point(line.slope) - Interval::point(slope);
                top = top.max(
                    (tilt * Interval::closed(from, to) + Interval::closed(f64::NEG_INFINITY, line.offset)).hi,
                );
            }
            from = to;
        }
        top
    }

    /// The slopes of the strips that add most to the chord's.
    pub fn further_slopes(&self) -> Vec<f64> {
        if self.function == Function::Relu {
            return vec![0.0, 1.0];
        }
        let [above, below] = &self.roofs;
        let steepest = [above[0].slope, -below[below.len() - 1].slope];
        let flattest = above[above.len() - 1].slope.min(-below[0].slope);
        let near = DISTINCT * (steepest[0].max(steepest[1]) - flattest);
        let mut slopes = vec![self.chord];
        for slope in [flattest, steepest[0], steepest[1]] {
            if slopes.iter().all(|known| (known - slope).abs() > near) {
                slopes.push(slope);
            }
        }
        slopes.split_off(1)
    }

    /// Half that of the chord's strip, which for a ReLU is the triangle's.
    pub fn area(&self) -> f64 {
        0.5 * self.x.width() * self.band(self.chord).width()
    }

    /// Where a split gains most: at the bend, or else farthest from the chord.
    pub fn split_point(&self) -> f64 {
        if self.x.lo < 0.0 && 0.0 < self.x.hi {
            return 0.0;
        }
        let value = |x: f64| self.function.with(|rules| rules.value(x));
        let gap = |x: &f64| (value(*x) - value(self.x.lo) - self.chord * (x - self.x.lo)).abs();
        let points = (1..10).map(|tenth| self.x.lo + 0.1 * f64::from(tenth) * self.x.width());
        points.max_by(|a, b| gap(a).total_cmp(&gap(b))).expect("there are nine")
    }
}
