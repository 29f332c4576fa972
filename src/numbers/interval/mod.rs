//! Intervals with open and closed ends. Every operation returns a superset of the true image, and
//! an exact result stays exact.

mod arithmetic;
mod elementary;
mod trigonometry;

use std::fmt;

use super::round;

/// A set of reals between two doubles. An infinite end is always open; no end is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub lo: f64,
    pub hi: f64,
    pub lo_open: bool,
    pub hi_open: bool,
}

impl Interval {
    pub const ENTIRE: Self = Self::open(f64::NEG_INFINITY, f64::INFINITY);
    pub const EMPTY: Self = Self::open(f64::INFINITY, f64::NEG_INFINITY);
    pub const POSITIVE: Self = Self::open(0.0, f64::INFINITY);
    pub const NONNEGATIVE: Self = Self::closed(0.0, f64::INFINITY);
    pub const ZERO: Self = Self::point(0.0);
    pub const ONE: Self = Self::point(1.0);

    /// A NaN end says nothing, so it becomes infinite.
    pub const fn new(lo: f64, lo_open: bool, hi: f64, hi_open: bool) -> Self {
        let lo = if lo.is_nan() { f64::NEG_INFINITY } else { lo };
        let hi = if hi.is_nan() { f64::INFINITY } else { hi };
        Self { lo, hi, lo_open: lo_open || lo.is_infinite(), hi_open: hi_open || hi.is_infinite() }
    }

    pub const fn closed(lo: f64, hi: f64) -> Self {
        Self::new(lo, false, hi, false)
    }

    pub const fn open(lo: f64, hi: f64) -> Self {
        Self::new(lo, true, hi, true)
    }

    pub const fn point(value: f64) -> Self {
        Self::closed(value, value)
    }

    /// One real number, given its roundings down and up: it equals both or lies strictly between.
    pub const fn between((down, up): (f64, f64)) -> Self {
        Self::new(down, down != up, up, down != up)
    }

    pub fn is_empty(self) -> bool {
        self.lo > self.hi || (self.lo == self.hi && (self.lo_open || self.hi_open))
    }

    pub fn is_point(self) -> bool {
        self.lo == self.hi && !self.is_empty()
    }

    pub fn is_bounded(self) -> bool {
        self.lo.is_finite() && self.hi.is_finite()
    }

    pub fn contains(self, value: f64) -> bool {
        (self.lo < value || (self.lo == value && !self.lo_open))
            && (value < self.hi || (value == self.hi && !self.hi_open))
    }

    pub fn is_subset(self, other: Self) -> bool {
        self.is_empty() || self.intersect(other) == self
    }

    pub fn intersect(self, other: Self) -> Self {
        let low = if self.lo > other.lo || (self.lo == other.lo && self.lo_open) { self } else { other };
        let high = if self.hi < other.hi || (self.hi == other.hi && self.hi_open) { self } else { other };
        Self::spanning(low, high)
    }

    pub fn hull(self, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self };
        }
        let low = if self.lo < other.lo || (self.lo == other.lo && other.lo_open) { self } else { other };
        let high = if self.hi > other.hi || (self.hi == other.hi && other.hi_open) { self } else { other };
        Self::spanning(low, high)
    }

    /// From the lower end of `low` to the upper end of `high`.
    pub const fn spanning(low: Self, high: Self) -> Self {
        Self { lo: low.lo, lo_open: low.lo_open, hi: high.hi, hi_open: high.hi_open }
    }

    /// Everything up to the upper end.
    pub const fn and_below(self) -> Self {
        Self::spanning(Self::ENTIRE, self)
    }

    /// Everything from the lower end on.
    pub const fn and_above(self) -> Self {
        Self::spanning(self, Self::ENTIRE)
    }

    /// The tightest interval around the integers in this one.
    pub fn integers(self) -> Self {
        let (lo, lo_open) = round::integer_below(-self.lo, self.lo_open);
        let (hi, hi_open) = round::integer_below(self.hi, self.hi_open);
        Self::new(-lo, lo_open, hi, hi_open)
    }

    /// Not rounded: for heuristics only.
    pub fn width(self) -> f64 {
        self.hi - self.lo
    }

    pub fn magnitude(self) -> f64 {
        self.lo.abs().max(self.hi.abs())
    }

    /// A finite point between the ends: the midpoint, or a modest step from the only finite end.
    pub fn centre(self) -> f64 {
        let beyond = |end: f64| if end < 0.0 { 0.0 } else { (2.0 * end + 1.0).min(f64::MAX) };
        match (self.lo.is_finite(), self.hi.is_finite()) {
            (true, true) => self.lo.midpoint(self.hi),
            (true, false) => beyond(self.lo),
            (false, true) => -beyond(-self.hi),
            (false, false) => 0.0,
        }
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let left = if self.lo_open { '(' } else { '[' };
        let right = if self.hi_open { ')' } else { ']' };
        write!(out, "{left}{:?}, {:?}{right}", self.lo + 0.0, self.hi + 0.0)
    }
}
