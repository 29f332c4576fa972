//! Exact rationals: the constants of formulas, and the entries of the exact simplex.
//!
//! A number takes the cheapest of three forms. A network's weight is a double, a short decimal or a
//! typical entry of a tableau is a fraction of two machine words, and only the rest is on the heap.

mod arithmetic;
mod fraction;
mod literal;
mod rounding;
mod stored;

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use dashu_base::{Abs, BitTest, Gcd, Sign};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

pub use literal::LiteralError;

use super::Interval;
use fraction::Fraction;
use rounding::Roundings;
use stored::Stored;

/// An exact rational number.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Number(Repr);

/// Each value has just one form, the first that can hold it. So equal numbers have equal forms.
#[derive(Clone, Debug, PartialEq)]
enum Repr {
    /// It is finite, and never -0.
    Double(f64),
    Fraction(Fraction),
    Big(Arc<Big>),
}

#[derive(Debug)]
struct Big {
    value: RBig,
    /// Intervals ask for these again and again, and the simplex never does.
    roundings: OnceLock<Roundings>,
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
        if let Repr::Double(value) = self.0 { Some(value) } else { None }
    }

    pub fn to_ratio(&self) -> RBig {
        self.ratio().into_owned()
    }

    fn ratio(&self) -> Cow<'_, RBig> {
        match &self.0 {
            Repr::Double(value) => Cow::Owned(RBig::try_from(*value).expect("a finite double is a rational")),
            Repr::Fraction(fraction) => Cow::Owned(fraction.to_ratio()),
            Repr::Big(big) => Cow::Borrowed(&big.value),
        }
    }

    #[inline]
    fn roundings(&self) -> Roundings {
        match &self.0 {
            &Repr::Double(value) => Roundings { down: value, up: value, nearest: value },
            Repr::Fraction(fraction) => Roundings::of_fraction(*fraction),
            Repr::Big(big) => *big.roundings.get_or_init(|| Roundings::of_ratio(&big.value)),
        }
    }

    /// The point itself, or the open gap between the two neighbouring doubles.
    #[inline]
    pub fn enclosure(&self) -> Interval {
        let Roundings { down, up, .. } = self.roundings();
        Interval::between((down, up))
    }

    /// The nearest finite double.
    #[inline]
    pub fn nearest(&self) -> f64 {
        self.roundings().nearest
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.as_f64() == Some(0.0)
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Repr::Double(value) => *value < 0.0,
            Repr::Fraction(fraction) => fraction.numerator < 0,
            Repr::Big(big) => big.value.sign() == Sign::Negative,
        }
    }

    #[inline]
    pub fn is_positive(&self) -> bool {
        !self.is_negative() && !self.is_zero()
    }

    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Repr::Double(value) => value.fract() == 0.0,
            Repr::Fraction(fraction) => fraction.denominator == 1,
            Repr::Big(big) => big.value.is_int(),
        }
    }

    pub fn abs(&self) -> Self {
        if self.is_negative() { -self } else { self.clone() }
    }

    pub fn floor(&self) -> Self {
        match self.0 {
            Repr::Double(value) => Self(Repr::Double(value.floor() + 0.0)),
            _ => RBig::from(self.ratio().floor()).into(),
        }
    }

    /// The positive factor that makes these numbers coprime integers. They are not all zero.
    pub fn coprime_factor<'a>(numbers: impl IntoIterator<Item = &'a Self>) -> Self {
        let (mut divisor, mut multiple) = (UBig::ZERO, UBig::ONE);
        for number in numbers.into_iter().filter(|number| !number.is_zero()) {
            let (numerator, denominator) = number.to_ratio().into_parts();
            divisor = divisor.gcd(numerator.into_parts().1);
            multiple = &multiple / (&multiple).gcd(&denominator) * denominator;
        }
        RBig::from_parts(multiple.into(), divisor).into()
    }

    pub fn ceil(&self) -> Self {
        -&(-self).floor()
    }

    /// The fraction with the least denominator from `low` to `high`, both included.
    pub fn simplest_between(low: &Self, high: &Self) -> Self {
        let inside = RBig::simplest_in(low.to_ratio(), high.to_ratio());
        let all = [inside, low.to_ratio(), high.to_ratio()].into_iter();
        all.min_by_key(|own| (own.denominator().clone(), own.numerator().abs()))
            .expect("there are three")
            .into()
    }

    /// `None` for a zero divisor.
    pub fn checked_div(&self, divisor: &Self) -> Option<Self> {
        (!divisor.is_zero()).then(|| self / divisor)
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
        if let Repr::Fraction(Fraction { numerator, denominator }) = self.0 {
            return numerator.unsigned_abs().bit_len() + denominator.unsigned_abs().bit_len();
        }
        let ratio = self.ratio();
        ratio.numerator().bit_len() + ratio.denominator().bit_len()
    }

    /// Like [`Self::bits`], but 0 for a double, however large its exponent is.
    #[inline]
    pub fn ratio_bits(&self) -> usize {
        if self.as_f64().is_some() { 0 } else { self.bits() }
    }

    /// Like [`Self::bits`], but 0 for a number that needs no heap. This measures the cost of arithmetic.
    #[inline]
    pub fn heap_bits(&self) -> usize {
        if matches!(self.0, Repr::Big(_)) { self.bits() } else { 0 }
    }

    /// For a value that neither of the other forms can hold.
    fn big(value: RBig) -> Self {
        Self(Repr::Big(Arc::new(Big { value, roundings: OnceLock::new() })))
    }
}

impl From<RBig> for Number {
    fn from(value: RBig) -> Self {
        if let Some(fraction) = Fraction::from_ratio(&value) {
            return fraction.into();
        }
        // Only a power of two can be the denominator of a double.
        let may_be_double = value.denominator().trailing_zeros() == Some(value.denominator().bit_len() - 1);
        match may_be_double.then(|| Roundings::of_ratio(&value)) {
            Some(Roundings { down, up, .. }) if down == up => Self(Repr::Double(down)),
            _ => Self::big(value),
        }
    }
}

impl From<Fraction> for Number {
    #[inline]
    fn from(fraction: Fraction) -> Self {
        Self(fraction.as_f64().map_or(Repr::Fraction(fraction), Repr::Double))
    }
}

impl From<i32> for Number {
    fn from(value: i32) -> Self {
        Self(Repr::Double(value.into()))
    }
}

impl Default for Number {
    fn default() -> Self {
        Self::ZERO
    }
}

impl PartialEq for Big {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            // Doubles differ in their high bits, and hash tables read the low ones.
            Repr::Double(value) => value.to_bits().swap_bytes().hash(state),
            Repr::Fraction(fraction) => fraction.hash(state),
            Repr::Big(big) => big.value.hash(state),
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
