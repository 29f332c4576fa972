//! The offset that puts a line of a given slope above a function.
//!
//! It is the least such offset, up to rounding. So it is never worse than the solver's, however the
//! solver proved its own.

use crate::formula::composite::Polygon;
use crate::formula::{Function, Rules, Shape};
use crate::numbers::Interval;

/// The most halvings in the guess at where a line touches.
const HALVINGS: usize = 200;

/// The most splits in the search for one offset. Halving a range of 1e100 down to 1 takes 333.
const MAX_SPLITS: usize = 500;

/// An offset is tight enough within this share of its magnitudes. The solver leaves at least
/// 256 epsilons there.
const TOLERANCE: f64 = 32.0 * f64::EPSILON;

pub enum Graph {
    Function(Function),
    /// Around a composite function, on a range that holds every later one.
    Polygon(Polygon),
}

/// Bounds `sign * function(x) - slope * x` from above, for `x` in a bounded range.
pub fn offset(graph: &Graph, x: Interval, sign: f64, slope: f64) -> f64 {
    let x = Interval::closed(x.lo, x.hi);
    let function = match *graph {
        Graph::Polygon(ref polygon) => return polygon.over(x).offset(sign, slope),
        Graph::Function(function) if function.is_defined_on(x) => function,
        Graph::Function(_) => return f64::INFINITY,
    };
    function.with(|rules| {
        let gap = Gap { function, rules, sign, slope };
        if slope == 0.0 { gap.on(x) } else { gap.maximum(x) }
    })
}

/// The offset of a V-shaped bound. It bounds `sign * function(x) - slope * x - gamma * |x - corner|` from above.
pub fn v_offset(graph: &Graph, x: Interval, sign: f64, slope: f64, gamma: f64, corner: f64) -> f64 {
    let half = |piece: Interval, gamma: f64| {
        let (piece, own) = (piece.intersect(x), slope + gamma);
        // The slope of this half was rounded, and the difference goes into the offset.
        let lost = Interval::point(own) - Interval::point(slope) - Interval::point(gamma);
        let rest = lost * piece + Interval::point(gamma) * Interval::point(corner);
        match piece.is_empty() {
            true => f64::NEG_INFINITY,
            false if !own.is_finite() || !corner.is_finite() => f64::INFINITY,
            false => (Interval::closed(f64::NEG_INFINITY, offset(graph, piece, sign, own)) + rest).hi,
        }
    };
    let right = half(Interval::closed(corner, f64::INFINITY), gamma);
    right.max(half(Interval::closed(f64::NEG_INFINITY, corner), -gamma))
}

/// The function `sign * function(x) - slope * x`, whose maximum is the tightest offset.
struct Gap<'a> {
    function: Function,
    rules: &'a dyn Rules,
    sign: f64,
    slope: f64,
}

/// What is known of the gap's maximum on a range.
#[derive(Clone, Copy)]
struct Estimate {
    /// A proved upper bound.
    bound: f64,
    /// The gap's value at some point, up to rounding. It only tells when to stop refining.
    attained: f64,
}

impl Estimate {
    fn exact(value: f64) -> Self {
        Self { bound: value, attained: value }
    }

    fn max(self, other: Self) -> Self {
        Self { bound: self.bound.max(other.bound), attained: self.attained.max(other.attained) }
    }
}

impl Gap<'_> {
    /// Moore and Skelboe's branch and bound: it halves the piece with the highest bound until that
    /// bound is nearly attained. One estimate usually does. More are needed where the function
    /// changes its curvature, and on vast ranges, which magnify the rounding of a tangent's slope.
    fn maximum(&self, x: Interval) -> f64 {
        let Estimate { mut bound, mut attained } = self.estimate(x);
        let (mut piece, mut others) = (x, Vec::new());
        for _ in 0..MAX_SPLITS {
            let tolerance = TOLERANCE * (self.slope.abs() * x.magnitude() + attained.abs());
            let middle = piece.lo.midpoint(piece.hi);
            if bound <= attained + tolerance || middle <= piece.lo || middle >= piece.hi {
                break;
            }
            for half in [Interval::closed(piece.lo, middle), Interval::closed(middle, piece.hi)] {
                let estimate = self.estimate(half);
                attained = attained.max(estimate.attained);
                others.push((estimate.bound.min(self.on(half)).min(bound), half));
            }
            let highest = (0..others.len()).max_by(|&a, &b| others[a].0.total_cmp(&others[b].0));
            (bound, piece) = others.swap_remove(highest.expect("two pieces were just added"));
        }
        bound
    }

    fn estimate(&self, x: Interval) -> Estimate {
        let (left, right) = (x.intersect(-Interval::NONNEGATIVE), x.intersect(Interval::NONNEGATIVE));
        let on = |piece: Interval, is_convex: bool| match (piece.is_empty(), is_convex == (self.sign > 0.0)) {
            (true, _) => Estimate::exact(f64::NEG_INFINITY),
            (_, true) => self.at_ends(piece),
            (_, false) => self.below_tangent(piece),
        };
        match self.rules.shape(x) {
            Shape::Convex => on(x, true),
            Shape::Concave => on(x, false),
            Shape::ConvexConcave => on(left, true).max(on(right, false)),
            Shape::ConcaveConvex => on(left, false).max(on(right, true)),
            Shape::Kink => self.at_ends(x).max(self.at(0f64.clamp(x.lo, x.hi))),
            Shape::Wavy => self.mean_value_form(x.centre(), x, x),
            // Halving does not get rid of a jump, so this bound stands.
            Shape::Discontinuous if self.slope == self.sign => {
                Estimate::exact(self.on(x).min(self.signed(self.rules.deviation()).hi))
            }
            Shape::Discontinuous => Estimate::exact(self.on(x)),
        }
    }

    fn signed(&self, values: Interval) -> Interval {
        if self.sign > 0.0 { values } else { -values }
    }

    /// An upper bound by plain interval arithmetic.
    fn on(&self, x: Interval) -> f64 {
        (self.signed(self.rules.image(x)) - x.scaled(self.slope)).hi
    }

    fn at(&self, point: f64) -> Estimate {
        Estimate::exact(self.on(Interval::point(point)))
    }

    /// Where the gap is convex, its maximum is at an end.
    fn at_ends(&self, x: Interval) -> Estimate {
        self.at(x.lo).max(self.at(x.hi))
    }

    /// Where the gap is concave, it lies below each of its tangents.
    fn below_tangent(&self, x: Interval) -> Estimate {
        let point = self.guess_peak(x).max(x.lo).min(x.hi);
        self.mean_value_form(point, Interval::point(point), x)
    }

    /// For a range `x` on which the gap rises from `point` no faster than its derivatives on `around` allow.
    fn mean_value_form(&self, point: f64, around: Interval, x: Interval) -> Estimate {
        let (at, value) = (Interval::point(point), self.rules.image(Interval::point(point)));
        let values = if around == at { value } else { self.rules.image(around) };
        let rates = self.signed(self.rules.derivative(around, values)) - Interval::point(self.slope);
        let height = self.signed(value) - at.scaled(self.slope);
        let heights = height + rates * (x - at);
        Estimate { bound: if heights.is_empty() { f64::INFINITY } else { heights.hi }, attained: height.hi }
    }

    /// Any point is sound, and the one where the derivative is zero is the best.
    fn guess_peak(&self, x: Interval) -> f64 {
        // Where the sigmoid has the slope `k`, on the side of 0 on which the gap is concave.
        let logistic = |k: f64| {
            self.sign * ((1.0 + (1.0 - 4.0 * k).max(0.0).sqrt()).powi(2) / (4.0 * k.clamp(0.0, 0.25))).ln()
        };
        match self.function {
            Function::Sigmoid => logistic(self.sign * self.slope),
            Function::Tanh => 0.5 * logistic(0.25 * self.sign * self.slope),
            _ => {
                let rises = |x: f64| self.sign * self.rules.slope(x, self.rules.value(x)) > self.slope;
                let halve = |(lo, hi): (f64, f64), _| match lo.midpoint(hi) {
                    middle if middle == lo || middle == hi => Err(middle),
                    middle => Ok(if rises(middle) { (middle, hi) } else { (lo, middle) }),
                };
                (0..HALVINGS)
                    .try_fold((x.lo, x.hi), halve)
                    .map_or_else(|middle| middle, |(lo, hi)| lo.midpoint(hi))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_is_the_least_one_up_to_rounding() {
        // The peaks are where cos(x) = 0.1, on the first wave, and where 1 - tanh(x)^2 = 1e-14.
        let (crest, knee) = (0.1f64.acos() - 4.0 * std::f64::consts::PI, (2e7f64).ln());
        for (function, x, slope, least) in [
            (Function::Sin, Interval::closed(-12.0, 30.0), 0.1, crest.sin() - 0.1 * crest),
            (Function::Tanh, Interval::closed(0.0, 1e12), 1e-14, knee.tanh() - 1e-14 * knee),
        ] {
            let found = offset(&Graph::Function(function), x, 1.0, slope);
            assert!(least - 1e-15 <= found && found <= least + 1e-13, "{function:?}: {found} for {least}");
        }
    }
}
