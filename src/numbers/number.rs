//! Exact rational constants. Doubles, such as a network's weights, cost no allocation.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

use dashu_base::{Abs, BitTest, DivRem, Sign, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use super::stored::Stored;
use super::{Interval, round};

/// An exact rational number.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Number(Repr);

/// Each value has one form: a double is finite and never -0, and a ratio is no double.
#[derive(Clone, Debug, PartialEq)]
enum Repr {
    Double(f64),
    Ratio(Arc<Ratio>),
}

#[derive(Debug, PartialEq)]
struct Ratio {
    value: RBig,
    /// The doubles next below and above the value.
    neighbours: (f64, f64),
    nearest: f64,
}

impl Number {
    pub const ZERO: Self = Self(Repr::Double(0.0));
    pub const ONE: Self = Self(Repr::Double(1.0));
    pub const MINUS_ONE: Self = Self(Repr::Double(-1.0));

    /// The exact value of a double, unless it is infinite or NaN.
    pub fn from_f64(value: f64) -> Option<Self> {
        value.is_finite().then_some(Self(Repr::Double(value + 0.0)))
    }

    /// The value, if it is exactly a double.
    pub fn as_f64(&self) -> Option<f64> {
        match self.0 {
            Repr::Double(value) => Some(value),
            Repr::Ratio(_) => None,
        }
    }

    pub fn to_ratio(&self) -> RBig {
        self.ratio().into_owned()
    }

    fn ratio(&self) -> Cow<'_, RBig> {
        match &self.0 {
            Repr::Double(value) => Cow::Owned(RBig::try_from(*value).expect("a finite double is a rational")),
            Repr::Ratio(ratio) => Cow::Borrowed(&ratio.value),
        }
    }

    /// The point itself, or the open gap between the two neighbouring doubles.
    pub fn enclosure(&self) -> Interval {
        match &self.0 {
            Repr::Double(value) => Interval::point(*value),
            Repr::Ratio(ratio) => Interval::between(ratio.neighbours),
        }
    }

    /// The nearest finite double.
    pub fn nearest(&self) -> f64 {
        match &self.0 {
            Repr::Double(value) => *value,
            Repr::Ratio(ratio) => ratio.nearest,
        }
    }

    pub fn is_zero(&self) -> bool {
        *self == Self::ZERO
    }

    pub fn is_negative(&self) -> bool {
        self.enclosure().lo < 0.0
    }

    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Repr::Double(value) => value.fract() == 0.0,
            Repr::Ratio(ratio) => ratio.value.is_int(),
        }
    }

    pub fn abs(&self) -> Self {
        if self.is_negative() { -self } else { self.clone() }
    }

    pub fn floor(&self) -> Self {
        match &self.0 {
            Repr::Double(value) => Self(Repr::Double(value.floor() + 0.0)),
            Repr::Ratio(ratio) => RBig::from(ratio.value.floor()).into(),
        }
    }

    /// `None` for a zero divisor.
    pub fn checked_div(&self, divisor: &Self) -> Option<Self> {
        (!divisor.is_zero()).then(|| self.combine(divisor, round::quotient, |a, b| a / b))
    }

    /// `None` if the result would take more than `max_bits` bits.
    pub fn checked_power(&self, exponent: u32, max_bits: usize) -> Option<Self> {
        let enclosure = self.enclosure().power(exponent);
        if enclosure.is_point() {
            return Self::from_f64(enclosure.lo);
        }
        let fits = self.bits().saturating_mul(exponent as usize) <= max_bits;
        fits.then(|| self.ratio().pow(exponent as isize).into())
    }

    /// The real root of this degree, if it is rational.
    pub fn exact_root(&self, degree: u32) -> Option<Self> {
        let (numerator, denominator) = self.abs().to_ratio().into_parts();
        let root = |value: UBig| {
            let degree = degree as usize;
            if value.bit_len() <= degree {
                return (value <= UBig::ONE).then_some(value);
            }
            Some(value.nth_root(degree)).filter(|root| root.pow(degree) == value)
        };
        let magnitude =
            Self::from(RBig::from_parts(root(numerator.into_parts().1)?.into(), root(denominator)?));
        if self.is_negative() { (degree % 2 == 1).then(|| -&magnitude) } else { Some(magnitude) }
    }

    /// The size of the numerator and the denominator together.
    pub fn bits(&self) -> usize {
        let ratio = self.ratio();
        ratio.numerator().bit_len() + ratio.denominator().bit_len()
    }

    /// Like [`Self::bits`], but 0 for a double, which takes no storage of its own.
    #[inline]
    pub fn ratio_bits(&self) -> usize {
        if self.as_f64().is_some() { 0 } else { self.bits() }
    }

    #[inline]
    fn combine(
        &self,
        other: &Self,
        fast: fn(f64, f64) -> (f64, f64),
        slow: fn(&RBig, &RBig) -> RBig,
    ) -> Self {
        if let (Repr::Double(a), Repr::Double(b)) = (&self.0, &other.0) {
            let (down, up) = fast(*a, *b);
            if down == up {
                return Self(Repr::Double(down + 0.0));
            }
        }
        slow(&self.ratio(), &other.ratio()).into()
    }
}

/// The doubles next below and above a positive fraction, and the nearest finite one.
fn roundings(numerator: UBig, denominator: &UBig) -> [f64; 3] {
    // Scaled by 2^shift, the fraction has 54 or 55 bits before the point, unless it is subnormal.
    let mut shift = (54 + denominator.bit_len() as isize - numerator.bit_len() as isize).min(1075);
    let (quotient, remainder) = match usize::try_from(shift) {
        Ok(shift) => (numerator << shift).div_rem(denominator),
        Err(_) => numerator.div_rem(denominator << shift.unsigned_abs()),
    };
    let mut halves = u64::try_from(quotient).expect("the quotient has at most 55 bits");
    let mut has_rest = !remainder.is_zero();
    if halves >> 54 != 0 {
        (has_rest, halves, shift) = (has_rest || halves % 2 == 1, halves / 2, shift - 1);
    }
    // The significand's leading bit carries into the exponent field.
    let bits = ((1075 - shift).min(2047) as u64) * (1 << 52) + halves / 2;
    if bits > f64::MAX.to_bits() {
        return [f64::MAX, f64::INFINITY, f64::MAX];
    }
    let (down, has_half) = (f64::from_bits(bits), halves % 2 == 1);
    let up = if has_half || has_rest { down.next_up() } else { down };
    [down, up, if has_half && (has_rest || bits % 2 == 1) { up.min(f64::MAX) } else { down }]
}

impl From<RBig> for Number {
    fn from(value: RBig) -> Self {
        if value.is_zero() {
            return Self::ZERO;
        }
        let [down, up, nearest] = roundings(value.numerator().unsigned_abs(), value.denominator());
        let (neighbours, nearest) = match value.sign() {
            Sign::Positive => ((down, up), nearest),
            Sign::Negative => ((-up, -down), -nearest),
        };
        Self(if down == up {
            Repr::Double(nearest)
        } else {
            Repr::Ratio(Arc::new(Ratio { value, neighbours, nearest }))
        })
    }
}

impl From<i32> for Number {
    fn from(value: i32) -> Self {
        Self(Repr::Double(value.into()))
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            // Doubles differ in their high bits, and hash tables read the low ones.
            Repr::Double(value) => value.to_bits().swap_bytes().hash(state),
            Repr::Ratio(ratio) => ratio.value.hash(state),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        let (a, b) = (self.enclosure(), other.enclosure());
        match (a.lo, a.hi).partial_cmp(&(b.lo, b.hi)) {
            Some(order) if order.is_ne() || a.is_point() => order,
            _ => self.ratio().cmp(&other.ratio()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Neg for &Number {
    type Output = Number;

    fn neg(self) -> Number {
        Number(match &self.0 {
            Repr::Double(value) => Repr::Double(0.0 - value),
            Repr::Ratio(ratio) => Repr::Ratio(Arc::new(Ratio {
                value: -&ratio.value,
                neighbours: (-ratio.neighbours.1, -ratio.neighbours.0),
                nearest: -ratio.nearest,
            })),
        })
    }
}

impl Add for &Number {
    type Output = Number;

    fn add(self, other: Self) -> Number {
        match (self.is_zero(), other.is_zero()) {
            (true, _) => other.clone(),
            (_, true) => self.clone(),
            _ => self.combine(other, round::sum, |a, b| a + b),
        }
    }
}

impl Sub for &Number {
    type Output = Number;

    fn sub(self, other: Self) -> Number {
        self + &-other
    }
}

impl Mul for &Number {
    type Output = Number;

    fn mul(self, other: Self) -> Number {
        match (self.as_f64(), other.as_f64()) {
            (Some(1.0), _) => other.clone(),
            (_, Some(1.0)) => self.clone(),
            (Some(-1.0), _) => -other,
            (_, Some(-1.0)) => -self,
            _ => self.combine(other, round::product, |a, b| a * b),
        }
    }
}

/// The exact decimal expansion if it ends, and `numerator/denominator` otherwise.
impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (numerator, denominator) = self.to_ratio().into_parts();
        let twos = denominator.trailing_zeros().unwrap_or(0);
        let mut rest = &denominator >> twos;
        let fives = rest.remove(&UBig::from(5u8)).unwrap_or(0);
        if !rest.is_one() {
            return write!(out, "{numerator}/{denominator}");
        }
        let places = twos.max(fives);
        let digits = (numerator.abs() * IBig::from(10u8).pow(places) / denominator).to_string();
        let digits = "0".repeat((places + 1).saturating_sub(digits.len())) + &digits;
        let (whole, fraction) = digits.split_at(digits.len() - places);
        let sign = if self.is_negative() { "-" } else { "" };
        write!(out, "{sign}{whole}{}{fraction}", if places > 0 { "." } else { "" })
    }
}
