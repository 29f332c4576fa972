//! Functions of affine forms.

use super::{Function, Rules, Shape};
use crate::numbers::{Affine, Interval};

/// The halvings in the guess at where a chord's parallel touches. Its miss costs only in the second order.
const HALVINGS: usize = 7;

/// Where a function bends both ways, so many pieces get the mean value form.
const WAVY_PIECES: usize = 8;

impl Function {
    /// Encloses the function of `x`, which lies in `range`. Also gives the range of the result.
    pub fn of_affine(self, x: &Affine, range: Interval) -> (Affine, Interval) {
        let (image, range) = (self.enclose(range), Interval::closed(range.lo, range.hi));
        if x.slopes().is_empty() || image.is_point() || !image.is_bounded() || !self.is_defined_on(range) {
            return (image.into(), image);
        }
        let (slope, offset) = self.with(|rules| chord(rules, range));
        let form = Affine::sum([(slope, x)], offset);
        (if form.error() < image.width() { form } else { image.into() }, image)
    }
}

/// A slope, and an enclosure of what the function adds to the line through zero with that slope.
fn chord(rules: &dyn Rules, x: Interval) -> (f64, Interval) {
    let (centre, shape) = (x.centre(), rules.shape(x));
    let is_narrow = x.width() <= 1e-6 * (1.0 + centre.abs());
    let slope = match shape {
        Shape::Discontinuous => return (1.0, rules.deviation()),
        _ if is_narrow && shape != Shape::Kink => rules.slope(centre, rules.value(centre)),
        _ => (rules.value(x.hi) - rules.value(x.lo)) / x.width(),
    };
    let slope = if slope.is_finite() { slope } else { 0.0 };
    let at = |point: f64| rules.image(Interval::point(point)) - Interval::point(point).scaled(slope);
    // By the mean value theorem, where the derivatives on `around` hold for all of `piece`.
    let from = |point: f64, around: Interval, piece: Interval| {
        let rates = rules.derivative(around, rules.image(around)) - Interval::point(slope);
        if rates.is_empty() { Interval::ENTIRE } else { at(point) + rates * (piece - Interval::point(point)) }
    };
    // A convex piece lies below its ends and above each tangent, and a concave one the other way round.
    let bent = |piece: Interval, is_convex: bool| {
        let halve = |(lo, hi): (f64, f64), _| {
            let middle = lo.midpoint(hi);
            if (rules.slope(middle, rules.value(middle)) < slope) == is_convex {
                (middle, hi)
            } else {
                (lo, middle)
            }
        };
        let (lo, hi) = (0..HALVINGS).fold((piece.lo, piece.hi), halve);
        let (ends, tangent) =
            (at(piece.lo).hull(at(piece.hi)), from(lo.midpoint(hi), Interval::point(lo.midpoint(hi)), piece));
        if is_convex { Interval::closed(tangent.lo, ends.hi) } else { Interval::closed(ends.lo, tangent.hi) }
    };
    let halves = |is_convex_below: bool| {
        let below = (x.lo < 0.0).then(|| bent(Interval::closed(x.lo, x.hi.min(0.0)), is_convex_below));
        let above = (x.hi > 0.0).then(|| bent(Interval::closed(x.lo.max(0.0), x.hi), !is_convex_below));
        below.into_iter().chain(above).fold(Interval::EMPTY, Interval::hull)
    };
    let offset = match shape {
        Shape::Kink => at(x.lo).hull(at(x.hi)).hull(at(0f64.clamp(x.lo, x.hi))),
        _ if is_narrow => from(centre, x, x),
        Shape::Convex | Shape::Concave => bent(x, shape == Shape::Convex),
        Shape::ConvexConcave | Shape::ConcaveConvex => halves(shape == Shape::ConvexConcave),
        Shape::Wavy | Shape::Discontinuous => {
            let inner = (1..WAVY_PIECES)
                .map(|index| (x.lo + x.width() * index as f64 / WAVY_PIECES as f64).min(x.hi));
            let ends: Vec<f64> = [x.lo].into_iter().chain(inner).chain([x.hi]).collect();
            let pieces = ends.windows(2).map(|pair| Interval::closed(pair[0], pair[1]));
            pieces.map(|piece| from(piece.centre(), piece, piece)).fold(Interval::EMPTY, Interval::hull)
        }
    };
    (slope, offset)
}
