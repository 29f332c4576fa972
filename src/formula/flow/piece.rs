//! Encloses all solutions from a box for a short time (Moore, 1966).
//!
//! A piece counts only once a box is proved to hold every solution for its whole length. The Taylor polynomial
//! is then taken in affine arithmetic on the start, and Lagrange's remainder on that box.

use std::fmt::Debug;

use super::Field;
use super::series::Series;
use crate::numbers::{Affine, Interval};

/// A remainder may be this share of its variable's radius over a whole step, or this share of its size.
const TOLERANCES: [f64; 2] = [1e-3, 1e-14];

/// Shorter pieces are not tried for accuracy's sake, or not at all.
const SHORTEST_PIECES: [f64; 2] = [1.0 / 1024.0, 1.0 / 65536.0];

/// A piece's error is larger by this share than it has to be, so that an auditor seldom needs more.
const SLACK: f64 = 1e-4;

/// What the integrator claims about all solutions from a box, in which each operand has the symbol of its position.
pub struct Piece {
    /// A share of the step.
    pub length: f64,
    /// For each moving variable, a range whose ends it does not reach.
    pub region: Vec<Interval>,
    /// The power of time that the remainder has.
    pub order: usize,
    /// Each moving variable's last value.
    pub ends: Vec<Affine>,
    /// For each watched term, no local minimum lies below this.
    pub floors: Vec<f64>,
    /// Whether a longer piece might have been as accurate.
    pub has_room: bool,
}

/// A second opinion on the integrator's claims. A box is given as each operand's centre and radius.
pub trait Auditor: Debug + Send + Sync {
    /// Weakens the piece's ends and floors to what it can prove itself. `None` rejects the piece.
    fn audit(&self, start: &[[f64; 2]], piece: Piece) -> Option<Piece>;

    /// Encloses the watched terms on a box.
    fn watched(&self, start: &[[f64; 2]]) -> Vec<Interval>;
}

/// A box from which a piece starts, and the Taylor coefficients there.
pub(super) struct Start<'a> {
    field: &'a Field,
    /// Each operand's centre and radius, and the same as a form.
    pub sides: Vec<[f64; 2]>,
    forms: Vec<Affine>,
    series: Series<'a>,
    order: usize,
}

impl<'a> Start<'a> {
    /// The box around a zonotope.
    pub fn new(field: &'a Field, state: &[Affine], order: usize) -> Self {
        let sides: Vec<[f64; 2]> = state.iter().map(|x| [x.centre(), x.radius()]).collect();
        let form = |(symbol, &[centre, radius]): (usize, &[f64; 2])| {
            Affine::new(centre, Vec::new(), radius).named(symbol)
        };
        let forms: Vec<Affine> = sides.iter().enumerate().map(form).collect();
        Self { field, series: Series::new(field, &forms, order - 1), sides, forms, order }
    }

    pub fn watched(&self) -> Vec<Interval> {
        let own = self.field.watched.iter().map(|&term| self.series.of(term, 0).range());
        match self.field.auditor.get().filter(|_| own.len() > 0) {
            Some(auditor) => own.zip(auditor.watched(&self.sides)).map(|(a, b)| a.hull(b)).collect(),
            None => own.collect(),
        }
    }

    /// The longest valid and accurate piece among `length` and its halves.
    pub fn piece(&self, length: f64) -> Option<Piece> {
        let is_bounded = |x: usize| self.forms[x].is_bounded() && self.series.rate(x, 1).is_bounded();
        (0..self.field.rates.len()).all(is_bounded).then_some(())?;
        let lengths = std::iter::successors(Some(length), |length| Some(length / 2.0));
        let piece =
            lengths.take_while(|&length| length >= SHORTEST_PIECES[1]).find_map(|own| self.attempt(own))?;
        match self.field.auditor.get() {
            Some(auditor) => auditor.audit(&self.sides, piece),
            None => Some(piece),
        }
    }

    fn attempt(&self, length: f64) -> Option<Piece> {
        let ([region, reached], variables) = (self.region(length)?, 0..self.field.rates.len());
        let whole = self.series_on(&reached, self.order);
        // Across a kink or at a root's zero, only the lowest derivatives exist.
        let exists = |&power: &usize| variables.clone().all(|x| whole.rate(x, power).is_bounded());
        let order = (1..=self.order).take_while(exists).last()?;
        let weight = |power: usize| length.powi(power as i32) / power as f64;
        let last_weight = weight(order);
        #[cfg(test)]
        let last_weight = last_weight * self.field.remainder_share.get().unwrap_or(&1.0);
        let end = |x: usize| {
            let terms = (1..order).map(|power| (weight(power), self.series.rate(x, power)));
            Affine::sum(
                terms.chain([(1.0, &self.forms[x]), (last_weight, whole.rate(x, order))]),
                Interval::ZERO,
            )
        };
        let ends: Vec<Affine> = variables.clone().map(|x| end(x).loosened(SLACK)).collect();
        let excess = |(x, end): (usize, &Affine)| {
            let allowed = TOLERANCES[0] * length * end.radius() + TOLERANCES[1] * (1.0 + end.centre().abs());
            last_weight * whole.rate(x, order).radius() / allowed
        };
        let excess = ends.iter().enumerate().map(excess).fold(0.0, f64::max);
        let floor = |&term: &usize| {
            // A minimum needs a slope of zero, and no downward bend.
            let [value, slope, bend] = [0, 1, 2].map(|power| whole.of(term, power).range());
            if slope.contains(0.0) && bend.hi >= 0.0 { value.lo } else { f64::INFINITY }
        };
        let floors = self.field.watched.iter().map(floor).collect();
        let piece = Piece { length, region, order, ends, floors, has_room: excess < 0.05 };
        (excess <= 1.0 || length <= SHORTEST_PIECES[0]).then_some(piece)
    }

    /// A box that no solution leaves within this time, and its image. The Picard operator maps it into its own interior,
    /// so a solution cannot reach its border, even where there are several. By Peano's theorem there is at least one.
    fn region(&self, length: f64) -> Option<[Vec<Interval>; 2]> {
        let reach = |series: &Series| {
            let own =
                |x: usize| self.forms[x].range() + Interval::closed(0.0, length) * series.rate(x, 1).range();
            Vec::from_iter((0..self.field.rates.len()).map(own))
        };
        let widened = |(range, [_, radius]): (&Interval, &[f64; 2])| {
            range.widened(0.2 * (range.width() - 2.0 * radius).max(0.0) + 1e-12 * (1.0 + range.magnitude()))
        };
        let mut reached = reach(&self.series);
        for _ in 0..4 {
            let region: Vec<Interval> = reached.iter().zip(&self.sides).map(widened).collect();
            reached = reach(&self.series_on(&region, 1));
            if region.iter().zip(&reached).all(|(outer, inner)| outer.lo < inner.lo && inner.hi < outer.hi) {
                return Some([region, reached]);
            }
        }
        None
    }

    /// With the moving variables anywhere in these ranges.
    fn series_on(&self, ranges: &[Interval], order: usize) -> Series<'a> {
        let held = self.forms[ranges.len()..].iter().map(Affine::range);
        Series::new(self.field, &Vec::from_iter(ranges.iter().copied().chain(held).map(Affine::from)), order)
    }
}
