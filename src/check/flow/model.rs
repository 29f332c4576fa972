//! Taylor models of the first order, with intervals for coefficients. Each operation rounds outward by itself, so
//! there is no error term to get wrong.

use crate::check::relaxation::lines::{self, Graph};
use crate::formula::{Function, Shape};
use crate::numbers::Interval;

/// On a range that is this share of its size, the mean value form loses next to nothing.
const NARROW: f64 = 1e-6;

/// A number in `constant + slopes · e`, where `e` in [-1, 1]ⁿ is the point of the box. Missing slopes are zero.
#[derive(Clone)]
pub struct Model {
    constant: Interval,
    slopes: Vec<Interval>,
}

impl From<Interval> for Model {
    fn from(range: Interval) -> Self {
        Self { constant: if range.is_empty() { Interval::ENTIRE } else { range }, slopes: Vec::new() }
    }
}

/// At least the sum of the magnitudes.
fn total(parts: impl Iterator<Item = Interval>) -> f64 {
    parts.fold(Interval::ZERO, |sum, part| sum + Interval::closed(0.0, part.magnitude())).hi
}

impl Model {
    /// The coordinates of a box, from their centres and radii.
    pub fn of_box(sides: &[[f64; 2]]) -> Vec<Self> {
        let coordinate = |(index, &[centre, radius]): (usize, &[f64; 2])| {
            let slopes =
                std::iter::repeat_n(Interval::ZERO, index).chain([Interval::point(radius)]).collect();
            let own = Self { constant: Interval::point(centre), slopes };
            if radius.is_finite() { own } else { Interval::ENTIRE.into() }
        };
        sides.iter().enumerate().map(coordinate).collect()
    }

    fn spread(&self) -> f64 {
        total(self.slopes.iter().copied())
    }

    pub fn range(&self) -> Interval {
        self.constant.widened(self.spread())
    }

    /// Adds `factor * other`.
    pub fn add(&mut self, factor: Interval, other: &Self) {
        self.constant = self.constant + factor * other.constant;
        self.add_slopes(factor, other);
    }

    fn add_slopes(&mut self, factor: Interval, other: &Self) {
        self.slopes.resize(self.slopes.len().max(other.slopes.len()), Interval::ZERO);
        for (own, &slope) in
            self.slopes.iter_mut().zip(&other.slopes).filter(|(_, slope)| **slope != Interval::ZERO)
        {
            *own = *own + factor * slope;
        }
    }

    /// Adds `factor * a * b`. Zero times an unbounded number is unbounded, since that may not exist.
    pub fn add_product(&mut self, factor: Interval, a: &Self, b: &Self) {
        if !a.constant.is_bounded() || !b.constant.is_bounded() {
            return *self = Interval::ENTIRE.into();
        }
        self.add_slopes(factor * a.constant, b);
        self.add_slopes(factor * b.constant, a);
        let mut rest = a.constant * b.constant;
        let spread = Interval::closed(0.0, b.spread());
        for (index, &slope) in a.slopes.iter().enumerate().filter(|(_, slope)| **slope != Interval::ZERO) {
            // A coordinate's square lies in [0, 1], and its product with another in [-1, 1].
            let same = b.slopes.get(index).copied().unwrap_or(Interval::ZERO);
            let others = (spread - Interval::point(same.magnitude())).hi;
            rest = rest + (slope * same).hull(Interval::ZERO) + slope * Interval::closed(-others, others);
        }
        self.constant = self.constant + factor * rest;
    }

    /// Unbounded unless the function is defined on the whole range, and that is bounded.
    pub fn apply(&self, function: Function) -> Self {
        let x = self.range();
        let image = if x.is_bounded() { function.enclose(x) } else { Interval::ENTIRE };
        if self.slopes.is_empty() || image.is_point() || !image.is_bounded() {
            return image.into();
        }
        let (centre, mut line) = (Interval::point(x.centre()), Self::from(Interval::ZERO));
        let is_smooth = function.with(|rules| rules.shape(x)) != Shape::Kink;
        if is_smooth && x.width() <= NARROW * (1.0 + centre.lo.abs()) {
            line.add(function.slopes(x), &Self { constant: self.constant - centre, ..self.clone() });
            line.constant = line.constant + function.enclose(centre);
        } else {
            let slope = function.with(|rules| rules.value(x.hi) - rules.value(x.lo)) / x.width();
            let slope = if slope.is_finite() { slope } else { 0.0 };
            let [above, below] =
                [1.0, -1.0].map(|sign| lines::offset(&Graph::Function(function), x, sign, sign * slope));
            line.constant = Interval::closed(-below, above);
            line.add(Interval::point(slope), self);
        }
        let is_useful = line.range().is_bounded() && line.constant.width() < 2.0 * image.width();
        if is_useful { line } else { image.into() }
    }

    /// How far the number can be from `centre + slopes · e`.
    pub fn distance(&self, centre: f64, slopes: &[f64]) -> f64 {
        let gap = |index: usize| {
            let own = self.slopes.get(index).copied().unwrap_or(Interval::ZERO);
            own - Interval::point(slopes.get(index).copied().unwrap_or(0.0))
        };
        total(
            (0..self.slopes.len().max(slopes.len()))
                .map(gap)
                .chain([self.constant - Interval::point(centre)]),
        )
    }
}
