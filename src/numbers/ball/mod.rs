//! Ball arithmetic as in Arb (Johansson, 2017): a long midpoint, a short radius and an exponent of any size.
//!
//! It serves where intervals of doubles fail: on overflow, as in a softmax of large logits, after a
//! cancellation, and in a long recurrence, where each step widens an enclosure by a constant factor.
//! Every operation returns a ball that holds all true results. Radii are integers, so they round
//! only in [`Ball::rescaled`].

mod dot;
mod elementary;
#[cfg(test)]
mod tests;

use std::ops::{Add, Mul, Neg, Sub};

use dashu_base::{BitTest, Signed, UnsignedAbs};
use dashu_int::{IBig, UBig};

pub use dot::{Rows, Vector};

use super::{Interval, Number, round};

/// A midpoint keeps this many bits below the leading bit of its radius. So numbers get shorter and
/// cheaper as their error grows, and one rounding enlarges a radius by a share of only 2^-30.
const RADIUS_BITS: usize = 32;

/// The reals within `radius * 2^exponent` of `midpoint * 2^exponent`.
#[derive(Clone, Debug)]
pub struct Ball {
    midpoint: IBig,
    radius: UBig,
    exponent: IBig,
    /// The number of bits to which results are rounded.
    precision: usize,
}

impl Ball {
    pub fn new(number: &Number, precision: usize) -> Self {
        if let Some(value) = number.as_f64() {
            return Self::of_double(value, precision);
        }
        let (numerator, denominator) = number.to_ratio().into_parts();
        let [numerator, denominator] = [numerator, denominator.into()].map(|x| Self::exact(x, 0, precision));
        numerator.over(&denominator).expect("a denominator is not zero")
    }

    /// `None` for an unbounded interval.
    pub fn enclosing(range: Interval, precision: usize) -> Option<Self> {
        let centre = Some(range.centre()).filter(|_| range.is_bounded())?;
        let reach = Some((range - Interval::point(centre)).magnitude()).filter(|reach| reach.is_finite())?;
        Some(Self::of_double(centre, precision).widened(&Self::of_double(reach, precision)))
    }

    /// The ends in doubles. It excludes zero if the ball does, even where the ends underflow.
    pub fn enclosure(&self) -> Interval {
        let radius = IBig::from(self.radius.clone());
        let low = -double_above(&radius - &self.midpoint, &self.exponent);
        let range = Interval::closed(low, double_above(radius + &self.midpoint, &self.exponent));
        match (self.excludes_zero(), self.midpoint.is_negative()) {
            (false, _) => range,
            (true, false) => range.intersect(Interval::POSITIVE),
            (true, true) => range.intersect(-Interval::POSITIVE),
        }
    }

    /// Whether the radius is below 2^-8, or below that share of the midpoint. Intervals of doubles
    /// do as well as a wider ball, at less cost.
    pub fn is_narrow(&self) -> bool {
        let limit = self.radius.bit_len() + 8;
        self.radius.is_zero() || limit < bits(&self.midpoint) || &self.exponent + limit <= IBig::ZERO
    }

    /// `None` if the divisor may be zero.
    pub fn over(&self, divisor: &Self) -> Option<Self> {
        divisor.excludes_zero().then_some(())?;
        let shift = (self.precision + bits(&divisor.midpoint)).saturating_sub(bits(&self.midpoint));
        let midpoint = (&self.midpoint << shift) / &divisor.midpoint;
        // For true values a + s and b + t, the quotient differs from a / b by (s - t a / b) / (b + t).
        // Each of the two integer divisions loses less than one unit.
        let spread = (&self.radius << shift) + &divisor.radius * ((&midpoint).unsigned_abs() + 1u8);
        let radius = spread / ((&divisor.midpoint).unsigned_abs() - &divisor.radius) + 2u8;
        Some(self.rounded(midpoint, radius, &self.exponent - &divisor.exponent - shift))
    }

    pub fn abs(&self) -> Self {
        if self.midpoint.is_negative() { -self } else { self.clone() }
    }

    pub fn max(&self, other: &Self) -> Self {
        let lead = self - other;
        match (lead.excludes_zero(), lead.midpoint.is_negative()) {
            (true, false) => self.clone(),
            (true, true) => other.clone(),
            (false, _) => (&(self + other) + &lead.abs()).times_power_of_two(-1),
        }
    }

    pub fn min(&self, other: &Self) -> Self {
        -&(-self).max(&-other)
    }

    /// `None` unless all of the ball has one floor.
    pub fn floor(&self) -> Option<Self> {
        let Ok(shift) = usize::try_from(-&self.exponent) else {
            return (self.radius.is_zero() && self.exponent > IBig::ZERO).then(|| self.clone());
        };
        let radius = IBig::from(self.radius.clone());
        let (low, high) = ((&self.midpoint - &radius) >> shift, (&self.midpoint + &radius) >> shift);
        (low == high).then(|| Self::exact(low, 0, self.precision))
    }

    pub fn power(&self, exponent: u32) -> Self {
        (0..u32::BITS - exponent.leading_zeros()).rev().fold(self.integer(1), |power, bit| {
            let square = &power * &power;
            if exponent >> bit & 1 == 1 { &square * self } else { square }
        })
    }

    /// An exact integer, with this ball's precision.
    pub fn integer(&self, value: usize) -> Self {
        Self::exact(value.into(), 0, self.precision)
    }

    fn exact(midpoint: IBig, exponent: isize, precision: usize) -> Self {
        Self { midpoint, radius: UBig::ZERO, exponent: exponent.into(), precision }
    }

    fn of_double(value: f64, precision: usize) -> Self {
        let (mantissa, exponent) = decode(value);
        Self::exact(mantissa.into(), exponent as isize, precision)
    }

    pub fn is_zero(&self) -> bool {
        self.midpoint.is_zero() && self.radius.is_zero()
    }

    fn excludes_zero(&self) -> bool {
        (&self.midpoint).unsigned_abs() > self.radius
    }

    /// An exponent such that every member's magnitude is below that power of two.
    fn top(&self) -> IBig {
        &self.exponent + bits(&self.midpoint).max(self.radius.bit_len()) + 1u8
    }

    fn times_power_of_two(&self, exponent: isize) -> Self {
        Self { exponent: &self.exponent + exponent, ..self.clone() }
    }

    /// Adds the magnitude of `error` to the radius.
    fn widened(&self, error: &Self) -> Self {
        let radius = (&error.midpoint).unsigned_abs() + &error.radius;
        self + &self.rounded(IBig::ZERO, radius, error.exponent.clone())
    }

    /// A ball of this one's precision around the given one.
    fn rounded(&self, midpoint: IBig, radius: UBig, exponent: IBig) -> Self {
        let excess =
            bits(&midpoint).saturating_sub(self.precision).max(radius.bit_len().saturating_sub(RADIUS_BITS));
        let ball = Self { midpoint, radius, exponent, precision: self.precision };
        if excess == 0 {
            return ball;
        }
        let exponent = &ball.exponent + excess;
        let (midpoint, radius) = ball.rescaled(&exponent);
        Self { midpoint, radius, exponent, ..ball }
    }

    /// The midpoint and the radius in units of 2^`exponent`, which must not be vastly below the ball's own.
    fn rescaled(&self, exponent: &IBig) -> (IBig, UBig) {
        let rise = exponent - &self.exponent;
        let shift = usize::try_from((&rise).unsigned_abs()).unwrap_or(usize::MAX);
        if self.is_zero() {
            (IBig::ZERO, UBig::ZERO)
        } else if rise <= IBig::ZERO {
            (&self.midpoint << shift, &self.radius << shift)
        } else {
            // The midpoint and the radius each lose less than one unit, if they lose anything.
            let shift = shift.min(bits(&self.midpoint).max(self.radius.bit_len()) + 1);
            let loses = |zeros: Option<usize>| u8::from(zeros.is_some_and(|zeros| zeros < shift));
            let lost = loses(self.midpoint.trailing_zeros()) + loses(self.radius.trailing_zeros());
            (&self.midpoint >> shift, (&self.radius >> shift) + lost)
        }
    }
}

impl Neg for &Ball {
    type Output = Ball;

    fn neg(self) -> Ball {
        Ball { midpoint: -&self.midpoint, ..self.clone() }
    }
}

impl Add for &Ball {
    type Output = Ball;

    fn add(self, other: Self) -> Ball {
        if self.is_zero() || other.is_zero() {
            return if self.is_zero() { other } else { self }.clone();
        }
        let finest = (&self.exponent).min(&other.exponent).clone();
        let exponent = finest.max(self.top().max(other.top()) - (self.precision + RADIUS_BITS));
        let ((a, a_radius), (b, b_radius)) = (self.rescaled(&exponent), other.rescaled(&exponent));
        self.rounded(a + b, a_radius + b_radius, exponent)
    }
}

impl Sub for &Ball {
    type Output = Ball;

    fn sub(self, other: Self) -> Ball {
        self + &-other
    }
}

impl Mul for &Ball {
    type Output = Ball;

    /// For true values a + s and b + t, the product differs from a b by a t + s (b + t).
    fn mul(self, other: Self) -> Ball {
        let radius = (&self.midpoint).unsigned_abs() * &other.radius
            + &self.radius * ((&other.midpoint).unsigned_abs() + &other.radius);
        self.rounded(&self.midpoint * &other.midpoint, radius, &self.exponent + &other.exponent)
    }
}

/// The number of bits of the magnitude.
fn bits(value: &IBig) -> usize {
    let words = value.as_sign_words().1;
    words.last().map_or(0, |last| size_of_val(words) * 8 - last.leading_zeros() as usize)
}

/// A finite double as `mantissa * 2^exponent`, with a mantissa of at most 53 bits.
fn decode(value: f64) -> (i64, i32) {
    let (field, fraction) =
        ((value.to_bits() >> 52 & 0x7ff) as i32, value.to_bits() as i64 & ((1 << 52) - 1));
    let mantissa = if field == 0 { fraction } else { fraction | 1 << 52 };
    (if value < 0.0 { -mantissa } else { mantissa }, field.max(1) - 1075)
}

/// A double that is at least `value * 2^exponent`.
fn double_above(value: IBig, exponent: &IBig) -> f64 {
    let shift = bits(&value).saturating_sub(53);
    let leading = -(-value >> shift).to_f64().value();
    // Beyond these exponents the product below overflows or underflows anyway.
    let exponent = (exponent + shift).clamp((-2044).into(), 2046.into());
    let exponent = i64::try_from(exponent).expect("it is clamped");
    let power = |exponent: i64| f64::from_bits(((1023 + exponent) as u64) << 52);
    round::product(round::product(leading, power(exponent / 2)).1, power(exponent - exponent / 2)).1
}
