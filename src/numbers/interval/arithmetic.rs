//! The algebraic operations. An empty operand gives an empty result.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Interval, round};

impl Neg for Interval {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { lo: -self.hi, lo_open: self.hi_open, hi: -self.lo, hi_open: self.lo_open }
    }
}

impl Add for Interval {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return Self::EMPTY;
        }
        let low = corner(round::sum(self.lo, other.lo), self.lo_open || other.lo_open);
        let high = corner(round::sum(self.hi, other.hi), self.hi_open || other.hi_open);
        Self::spanning(low, high)
    }
}

impl Sub for Interval {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Interval {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return Self::EMPTY;
        }
        let (a, b) = if self.lo >= 0.0 || self.hi <= 0.0 { (self, other) } else { (other, self) };
        let (a, b) = if a.hi <= 0.0 { (-a, -b) } else { (a, b) };
        if a.lo >= 0.0 {
            return b.times_nonnegative(a);
        }
        let half = |a: Self, b: Self| b.times_nonnegative(Self::spanning(Self::ZERO, a));
        half(a, b).hull(half(-a, -b))
    }
}

/// The quotients by the divisor's nonzero values.
impl Div for Interval {
    type Output = Self;

    fn div(self, divisor: Self) -> Self {
        let by_positive = self.over_positive(divisor.intersect(Self::POSITIVE));
        by_positive.hull(-self.over_positive((-divisor).intersect(Self::POSITIVE)))
    }
}

/// Encloses an operation's value at one corner of its operands' box, which is `open` if the box lacks
/// that corner. Callers take only one end of the result, so it does not matter that it may be empty.
#[inline]
fn corner((down, up): (f64, f64), open: bool) -> Interval {
    Interval::new(down, open || down != up, up, open || down != up)
}

impl Interval {
    /// All numbers that are at most `radius` away from it.
    #[inline]
    pub fn widened(self, radius: f64) -> Self {
        if radius == 0.0 { self } else { self + Self::closed(-radius, radius) }
    }

    fn ends(self) -> [(f64, bool); 2] {
        [(self.lo, self.lo_open), (self.hi, self.hi_open)]
    }

    #[inline]
    fn times_nonnegative(self, factor: Self) -> Self {
        let [small, large] = factor.ends();
        let largest = |other: Self| {
            let (by, by_open) = if other.hi > 0.0 { large } else { small };
            let closed_zero = (other.hi == 0.0 && !other.hi_open) || (by == 0.0 && !by_open);
            corner(round::product(other.hi, by), (other.hi_open || by_open) && !closed_zero)
        };
        Self::spanning(-largest(-self), largest(self))
    }

    fn over_positive(self, divisor: Self) -> Self {
        if self.is_empty() || divisor.is_empty() {
            return Self::EMPTY;
        }
        let [small, large] = divisor.ends();
        let largest = |dividend: Self| {
            let (by, by_open) = if dividend.hi > 0.0 { small } else { large };
            match (dividend.hi == 0.0, by == 0.0) {
                (true, _) => dividend,
                (false, true) => Self::ENTIRE,
                (false, false) => corner(round::quotient(dividend.hi, by), dividend.hi_open || by_open),
            }
        };
        Self::spanning(-largest(-self), largest(self))
    }

    /// The product with one finite double.
    #[inline]
    pub fn scaled(self, factor: f64) -> Self {
        if self.is_empty() || factor == 0.0 {
            return if self.is_empty() { Self::EMPTY } else { Self::ZERO };
        }
        let low = corner(round::product(self.lo, factor.abs()), self.lo_open);
        let high = corner(round::product(self.hi, factor.abs()), self.hi_open);
        if factor > 0.0 { Self::spanning(low, high) } else { -Self::spanning(low, high) }
    }

    /// The members `x` of `within` for which `x * y` is in `self` for some `y` in `factor`.
    pub fn cofactor(self, factor: Self, within: Self) -> Self {
        if self.contains(0.0) && factor.contains(0.0) {
            return within;
        }
        let part = |sign: Self| (self / factor.intersect(sign)).intersect(within);
        part(Self::POSITIVE).hull(part(-Self::POSITIVE))
    }

    /// The centre, and at least the distance from there to both ends. That is infinite for an empty interval.
    #[inline]
    pub fn ball(self) -> (f64, f64) {
        let centre = self.centre();
        let radius = round::sum(self.hi, -centre).1.max(round::sum(centre, -self.lo).1);
        (centre, if self.is_empty() { f64::INFINITY } else { radius })
    }

    pub fn abs(self) -> Self {
        self.intersect(Self::NONNEGATIVE).hull((-self).intersect(Self::NONNEGATIVE))
    }

    pub fn max(self, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return Self::EMPTY;
        }
        Self::spanning(self.intersect(other), self.hull(other))
    }

    pub fn min(self, other: Self) -> Self {
        -(-self).max(-other)
    }

    pub fn floor(self) -> Self {
        if self.is_empty() { self } else { Self::spanning(Self::point(self.lo.floor()), self.integers()) }
    }

    /// The image under a strictly increasing function, given a bracket of its value at a point.
    /// Unequal brackets must not touch the true value.
    #[inline]
    pub(super) fn increasing(self, bracket: impl Fn(f64) -> (f64, f64)) -> Self {
        if self.is_empty() {
            return Self::EMPTY;
        }
        let low = corner(bracket(self.lo), self.lo_open);
        if self.lo == self.hi { low } else { Self::spanning(low, corner(bracket(self.hi), self.hi_open)) }
    }

    /// `x^0` is 1 for every `x`.
    pub fn power(self, exponent: u32) -> Self {
        match exponent {
            0 if !self.is_empty() => Self::ONE,
            _ if exponent.is_multiple_of(2) => self.abs().increasing(|x| power_of(x, exponent)),
            _ => self.increasing(|x| odd(x, |x| power_of(x, exponent))),
        }
    }

    /// The real root of degree `degree >= 1`; for an even degree, of the nonnegative part.
    pub fn root(self, degree: u32) -> Self {
        let domain = if degree.is_multiple_of(2) { Self::NONNEGATIVE } else { Self::ENTIRE };
        self.intersect(domain).increasing(|x| odd(x, |x| root_of(x, degree)))
    }
}

/// Extends a bracket on the nonnegative numbers to an odd function.
pub(super) fn odd(x: f64, bracket: impl Fn(f64) -> (f64, f64)) -> (f64, f64) {
    let (down, up) = bracket(x.abs());
    if x < 0.0 { (-up, -down) } else { (down, up) }
}

fn power_of(base: f64, exponent: u32) -> (f64, f64) {
    let times = |a: (f64, f64), b: (f64, f64)| (round::product(a.0, b.0).0, round::product(a.1, b.1).1);
    (0..u32::BITS - exponent.leading_zeros()).rev().fold((1.0, 1.0), |result, bit| {
        let square = times(result, result);
        if exponent >> bit & 1 == 1 { times(square, (base, base)) } else { square }
    })
}

/// Guesses the root, then steps outward until raising it to the power proves each side.
fn root_of(x: f64, degree: u32) -> (f64, f64) {
    if degree == 2 {
        return round::square_root(x);
    }
    if degree == 1 || x == 0.0 || x.is_infinite() {
        return (x, x);
    }
    let guess = x.powf(1.0 / f64::from(degree));
    if let Some(exact) = [guess, guess.round()].into_iter().find(|&root| power_of(root, degree) == (x, x)) {
        return (exact, exact);
    }
    let steps = || std::iter::successors(Some(f64::EPSILON), |step| Some(step * 2.0)).take(52);
    let down = steps().map(|step| guess * (1.0 - step)).find(|&root| power_of(root, degree).1 < x);
    let up = steps().map(|step| guess * (1.0 + step)).find(|&root| power_of(root, degree).0 > x);
    (down.unwrap_or(0.0), up.unwrap_or(f64::INFINITY))
}
