//! The offset that puts a line of a given slope above a function.

use crate::formula::{Function, Rules, Shape};
use crate::numbers::Interval;

/// The most halvings in the guess at where a line touches.
const HALVINGS: usize = 200;

/// Bounds `sign * function(x) - slope * x` from above, for `x` in a bounded range.
pub fn offset(function: Function, x: Interval, sign: f64, slope: f64) -> f64 {
    let x = Interval::closed(x.lo, x.hi);
    if !function.is_defined_on(x) {
        return f64::INFINITY;
    }
    function.with(|rules| {
        let gap = Gap { function, rules, sign, slope };
        let (left, right) = (x.intersect(-Interval::NONNEGATIVE), x.intersect(Interval::NONNEGATIVE));
        let on = |piece: Interval, is_convex: bool| match (piece.is_empty(), is_convex == (sign > 0.0)) {
            (true, _) => f64::NEG_INFINITY,
            (_, true) => gap.at_ends(piece),
            (_, false) => gap.below_tangent(piece),
        };
        match rules.shape(x) {
            _ if slope == 0.0 => gap.on(x),
            Shape::Convex => on(x, true),
            Shape::Concave => on(x, false),
            Shape::ConvexConcave => on(left, true).max(on(right, false)),
            Shape::ConcaveConvex => on(left, false).max(on(right, true)),
            Shape::Kink => gap.at_ends(x).max(gap.on(Interval::point(0f64.clamp(x.lo, x.hi)))),
            Shape::Wavy => gap.rising_from(x.centre(), x, x),
            Shape::Discontinuous => gap.on(x),
        }
    })
}

/// Bounds `sign * function(x) - slope * x - bend * |x - corner|` from above.
pub fn bent_offset(function: Function, x: Interval, sign: f64, slope: f64, bend: f64, corner: f64) -> f64 {
    let half = |piece: Interval, bend: f64| {
        let (piece, own) = (piece.intersect(x), slope + bend);
        // What rounding took off that slope.
        let lost = Interval::point(own) - Interval::point(slope) - Interval::point(bend);
        let rest = lost * piece + Interval::point(bend) * Interval::point(corner);
        match piece.is_empty() {
            true => f64::NEG_INFINITY,
            false if !own.is_finite() || !corner.is_finite() => f64::INFINITY,
            false => (Interval::closed(f64::NEG_INFINITY, offset(function, piece, sign, own)) + rest).hi,
        }
    };
    let right = half(Interval::closed(corner, f64::INFINITY), bend);
    right.max(half(Interval::closed(f64::NEG_INFINITY, corner), -bend))
}

/// `sign * function(x) - slope * x`. Each method bounds it from above.
struct Gap<'a> {
    function: Function,
    rules: &'a dyn Rules,
    sign: f64,
    slope: f64,
}

impl Gap<'_> {
    fn signed(&self, values: Interval) -> Interval {
        if self.sign > 0.0 { values } else { -values }
    }

    fn on(&self, x: Interval) -> f64 {
        (self.signed(self.rules.image(x)) - x.scaled(self.slope)).hi
    }

    /// Where it is convex.
    fn at_ends(&self, x: Interval) -> f64 {
        self.on(Interval::point(x.lo)).max(self.on(Interval::point(x.hi)))
    }

    /// Where it is concave.
    fn below_tangent(&self, x: Interval) -> f64 {
        let point = self.guess_peak(x).max(x.lo).min(x.hi);
        self.rising_from(point, Interval::point(point), x)
    }

    /// On `x`, where it rises from `point` no faster than its derivatives on `around` allow.
    fn rising_from(&self, point: f64, around: Interval, x: Interval) -> f64 {
        let (at, value) = (Interval::point(point), self.rules.image(Interval::point(point)));
        let values = if around == at { value } else { self.rules.image(around) };
        let rates = self.signed(self.rules.derivative(around, values)) - Interval::point(self.slope);
        let heights = self.signed(value) - at.scaled(self.slope) + rates * (x - at);
        if heights.is_empty() { f64::INFINITY } else { heights.hi }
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
