//! The linear relaxation of one neuron, made from the solver's proved lines.
//!
//! For any slope, `y - slope * x` lies between two offsets, so the graph lies between two parallel
//! lines. The pair along the chord gives the neuron its new variable, as in a zonotope. Pairs with
//! other slopes become constraints of the predicate. For a ReLU they form the usual triangle.

use crate::formula::Function;
use crate::numbers::Interval;
use crate::solver::{Curve, Graph, Line};

/// A further slope is left out if it differs from one that is taken by less than this share of the
/// whole range of slopes.
const DISTINCT: f64 = 0.1;

pub struct NeuronRelaxation {
    function: Function,
    x: Interval,
    /// Lines above the function and above its negation, by falling slope.
    envelopes: [Vec<Line>; 2],
    /// The slope between the ends of the graph.
    pub chord: f64,
}

impl NeuronRelaxation {
    /// `x` is bounded.
    pub fn new(function: Function, x: Interval) -> Self {
        let curve = Curve::new(function, x);
        let envelopes = [1.0, -1.0].map(|sign| {
            let flipped = |line: Line| Line { slope: sign * line.slope, offset: sign * line.offset };
            let mut lines = curve.tangents(sign).lines.map(flipped).to_vec();
            lines.sort_by(|a, b| b.slope.total_cmp(&a.slope));
            lines.dedup();
            lines
        });
        let chord = curve.image.width() / x.width();
        Self { function, x, envelopes, chord: if (1e-30..=1.0).contains(&chord) { chord } else { 0.0 } }
    }

    /// Encloses `function(x) - slope * x`.
    pub fn offsets(&self, slope: f64) -> Interval {
        Interval::closed(-self.highest(&self.envelopes[1], -slope), self.highest(&self.envelopes[0], slope))
    }

    /// An upper bound on the least of the lines minus `slope * x`. Each line is used between its crossings
    /// with its neighbours. It holds on the whole range, so the crossings need not be exact.
    fn highest(&self, envelope: &[Line], slope: f64) -> f64 {
        let (mut top, mut from) = (f64::NEG_INFINITY, self.x.lo);
        for (index, line) in envelope.iter().enumerate() {
            let crossing = |next: &Line| ((next.offset - line.offset) / (line.slope - next.slope)).max(from);
            let to = envelope.get(index + 1).map_or(self.x.hi, crossing).min(self.x.hi);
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

    /// The slopes whose lines cut most from the region between the chord's.
    pub fn further_slopes(&self) -> Vec<f64> {
        if self.function == Function::Relu {
            return vec![0.0, 1.0];
        }
        let [above, below] = &self.envelopes;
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

    /// Half the area between the chord's two lines. For a ReLU, that is the area of the triangle.
    pub fn area(&self) -> f64 {
        0.5 * self.x.width() * self.offsets(self.chord).width()
    }

    /// Where a split gains most: at zero, where the curvature changes, or else farthest from the chord.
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
