//! Lines above and below a function. A slope is only a guess; its offset is proved from the
//! function's [`Shape`].

use crate::formula::{Function, Rules, Shape};
use crate::numbers::{Interval, round};
use crate::solver::tunables::TANGENT_GAPS;

/// Smaller slopes gain nothing, and their products would be slow subnormals.
const MIN_SLOPE: f64 = 1e-30;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Line {
    pub slope: f64,
    pub offset: f64,
}

/// A table of lines on one side of a function, which touch it at even steps. A convex combination of two
/// is a bound too, so each lane of a pass can have its own line without evaluating the function.
#[derive(Clone, Copy, Debug)]
pub struct Tangents {
    /// Line `i` is the best one where `(x - start) * density` is `i`.
    pub start: f64,
    pub density: f64,
    pub lines: [Line; TANGENT_GAPS + 1],
}

impl Line {
    pub fn level(offset: f64) -> Self {
        Self { slope: 0.0, offset }
    }

    pub fn at(self, x: f64) -> f64 {
        self.slope * x + self.offset
    }

    pub fn times(self, sign: f64) -> Self {
        Self { slope: sign * self.slope, offset: sign * self.offset }
    }
}

/// The graph of a function on a bounded range, as far as the relaxation needs to know it.
pub trait Graph {
    fn domain(&self) -> Interval;

    /// The same graph over a part of its domain.
    fn piece(&self, x: Interval) -> Self;

    /// The line above, for a positive `sign`, or below that is best at the centre.
    fn line(&self, sign: f64) -> Line;

    fn tangents(&self, sign: f64) -> Tangents;

    /// Whether it is straight on each side of 0, and convex.
    fn is_kink(&self) -> bool {
        false
    }
}

/// A function on a bounded interval inside its domain.
pub struct Curve {
    pub function: Function,
    pub x: Interval,
    shape: Shape,
    ends: [Interval; 2],
    pub image: Interval,
}

/// `sign` times a curve, to be bounded from above.
struct SignedCurve<'a> {
    curve: &'a Curve,
    rules: &'a dyn Rules,
    sign: f64,
    /// Where it is concave. On the rest it is convex, so a line that clears the ends of that part clears
    /// all of it.
    concave: Interval,
    /// Roughly, the points of the concave part whose tangents clear the convex part too.
    touches: Interval,
}

impl Curve {
    #[inline]
    pub fn new(function: Function, x: Interval) -> Self {
        function.with(|rules| {
            let ends = [x.lo, x.hi].map(|end| rules.image(Interval::point(end)));
            let image =
                if rules.is_increasing() { Interval::spanning(ends[0], ends[1]) } else { rules.image(x) };
            Self { function, x, shape: rules.shape(x), ends, image }
        })
    }
}

impl Graph for Curve {
    fn domain(&self) -> Interval {
        self.x
    }

    fn piece(&self, x: Interval) -> Self {
        Self::new(self.function, x)
    }

    fn is_kink(&self) -> bool {
        self.shape == Shape::Kink
    }

    #[inline]
    fn line(&self, sign: f64) -> Line {
        self.function.with(|rules| SignedCurve::new(self, rules, sign).line(self.x.centre()).times(sign))
    }

    fn tangents(&self, sign: f64) -> Tangents {
        self.function.with(|rules| {
            let signed = SignedCurve::new(self, rules, sign);
            if self.is_kink() && sign < 0.0 {
                let (left, reach) = (rules.slope(-1.0, 0.0), 0.25 * self.x.width());
                let line = |index: usize| Line { slope: left + (1.0 - left) * share(index), offset: 0.0 };
                return Tangents {
                    start: -reach,
                    density: TANGENT_GAPS as f64 / (2.0 * reach),
                    lines: std::array::from_fn(line),
                };
            }
            let Interval { lo, hi, .. } = signed.touches;
            if lo >= hi {
                return Tangents {
                    start: 0.0,
                    density: 0.0,
                    lines: [signed.line(self.x.centre()).times(sign); TANGENT_GAPS + 1],
                };
            }
            let line = |index: usize| signed.line(lo + (hi - lo) * share(index)).times(sign);
            Tangents { start: lo, density: TANGENT_GAPS as f64 / (hi - lo), lines: std::array::from_fn(line) }
        })
    }
}

fn share(index: usize) -> f64 {
    index as f64 / TANGENT_GAPS as f64
}

impl<'a> SignedCurve<'a> {
    #[inline(always)]
    fn new(curve: &'a Curve, rules: &'a dyn Rules, sign: f64) -> Self {
        let x = curve.x;
        let (concave, touches) = match (curve.shape, sign > 0.0) {
            (Shape::Concave, true) | (Shape::Convex, false) => (x, x),
            (Shape::ConvexConcave, true) | (Shape::ConcaveConvex, false) => Self::concave_on_right(rules, x),
            (Shape::ConcaveConvex, true) | (Shape::ConvexConcave, false) => {
                let (concave, touches) = Self::concave_on_right(rules, -x);
                (-concave, -touches)
            }
            _ => (Interval::EMPTY, Interval::EMPTY),
        };
        Self { curve, rules, sign, concave, touches }
    }

    #[inline(always)]
    fn concave_on_right(rules: &dyn Rules, x: Interval) -> (Interval, Interval) {
        match (x.lo >= 0.0, x.hi > 0.0) {
            (true, _) => (x, x),
            (_, true) => (Interval::closed(0.0, x.hi), Interval::closed(rules.tangent_reach(-x.lo), x.hi)),
            _ => (Interval::EMPTY, Interval::EMPTY),
        }
    }

    /// The largest value in `values` times the sign.
    #[inline(always)]
    fn top(&self, values: Interval) -> f64 {
        if self.sign > 0.0 { values.hi } else { -values.lo }
    }

    /// A line above the signed curve that is as low as it can be at `alpha`.
    #[inline(always)]
    fn line(&self, alpha: f64) -> Line {
        let Curve { x, shape, image, .. } = *self.curve;
        let level = Line::level(self.top(image));
        let line = match shape {
            Shape::Kink if x.lo >= 0.0 || x.hi <= 0.0 || self.sign < 0.0 => {
                let is_rising = x.lo >= 0.0 || x.hi > -x.lo;
                return Line {
                    slope: self.sign * if is_rising { 1.0 } else { self.rules.slope(-1.0, 0.0) },
                    offset: 0.0,
                };
            }
            _ if image.width() < 1e-14 => return level,
            Shape::Discontinuous => {
                let line = Line { slope: self.sign, offset: self.top(self.rules.deviation()) };
                return if line.at(alpha) < level.offset { line } else { level };
            }
            Shape::Wavy => {
                let line = self.through(x.centre(), x, x, None);
                return if line.at(alpha) < level.offset { line } else { level };
            }
            _ if self.touches.is_empty() => self.chord(),
            _ => {
                let point = alpha.clamp(self.touches.lo, self.touches.hi);
                self.over_ends(self.through(point, Interval::point(point), self.concave, None))
            }
        };
        if line.slope.abs().max(line.offset.abs()) <= round::HUGE { line } else { level }
    }

    #[inline(always)]
    fn chord(&self) -> Line {
        let Curve { x, ends, .. } = *self.curve;
        let slope = flushed((self.top(ends[1]) - self.top(ends[0])) / x.width());
        if self.concave.is_empty() {
            return self.over_ends(Line { slope, offset: f64::NEG_INFINITY });
        }
        let outer = if self.concave.lo == 0.0 { x.hi } else { x.lo };
        self.over_ends(self.through(outer, Interval::point(outer), self.concave, Some(slope)))
    }

    /// A line above the signed curve on `piece`, by the mean value theorem: from `point`, the curve
    /// rises no faster than its derivatives on `around` allow. Where it is concave, the derivative at
    /// `point` alone is enough. Without a `slope`, the line is parallel to the tangent.
    #[inline(always)]
    fn through(&self, point: f64, around: Interval, piece: Interval, slope: Option<f64>) -> Line {
        let value = self.rules.image(Interval::point(point));
        let values = if around.lo == around.hi { value } else { self.curve.image };
        let slopes = self.rules.derivative(around, values);
        let (steepest, flattest) = (self.top(slopes), -self.top(-slopes));
        let slope = slope.unwrap_or_else(|| flushed(0.5 * (steepest + flattest)));
        let rises = [(steepest - slope) * (piece.hi - point), (slope - flattest) * (point - piece.lo)];
        let rise = if rises.iter().any(|rise| rise.is_nan()) {
            f64::INFINITY
        } else {
            rises[0].max(rises[1]).max(0.0)
        };
        let (height, run) = (self.top(value), slope * point);
        // No term goes through more than four roundings: `rise` has two differences, a product and the sum.
        Line { slope, offset: round::above(height - run + rise, height.abs() + run.abs() + rise, 4) }
    }

    /// Lifts a line until it clears both ends.
    #[inline(always)]
    fn over_ends(&self, line: Line) -> Line {
        let needed = |x: f64, value: Interval| {
            let (height, run) = (self.top(value), line.slope * x);
            round::above(height - run, height.abs() + run.abs(), 2)
        };
        let Curve { x, ends, .. } = *self.curve;
        Line { offset: line.offset.max(needed(x.lo, ends[0])).max(needed(x.hi, ends[1])), ..line }
    }
}

pub fn flushed(slope: f64) -> f64 {
    if slope.is_finite() && slope.abs() >= MIN_SLOPE { slope } else { 0.0 }
}
