//! Fractions of machine words. The sum and the product follow Knuth, The Art of Computer Programming,
//! section 4.5.1: they cancel before they multiply, so the result is in lowest terms at once.

use std::cmp::Ordering;

use dashu_ratio::RBig;

use super::Number;

/// In lowest terms, with a positive denominator, and a numerator that can be negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fraction {
    pub numerator: i64,
    pub denominator: i64,
}

impl Fraction {
    #[inline]
    fn new(numerator: impl TryInto<i64>, denominator: impl TryInto<i64>) -> Option<Self> {
        let numerator = numerator.try_into().ok().filter(|&numerator| numerator != i64::MIN)?;
        Some(Self { numerator, denominator: denominator.try_into().ok()? })
    }

    pub fn from_ratio(value: &RBig) -> Option<Self> {
        Self::new(value.numerator(), value.denominator())
    }

    pub fn to_ratio(self) -> RBig {
        RBig::from_parts(self.numerator.into(), self.denominator.unsigned_abs().into())
    }

    /// The value of a finite double, if its numerator and denominator fit.
    #[inline]
    pub fn from_f64(value: f64) -> Option<Self> {
        let whole = value as i64;
        if whole as f64 == value {
            return (value.abs() < i64::MAX as f64).then_some(Self { numerator: whole, denominator: 1 });
        }
        // A normal double is `significand / 2^(1075 - exponent)`. A subnormal one has too many places.
        let (exponent, significand) =
            (value.to_bits() >> 52 & 0x7ff, value.to_bits() % (1 << 52) + (1 << 52));
        let zeros = significand.trailing_zeros();
        let places = (1075 - u64::from(zeros)).checked_sub(exponent).filter(|&places| places < 63)?;
        let odd = (significand >> zeros).cast_signed();
        Some(Self { numerator: if value < 0.0 { -odd } else { odd }, denominator: 1 << places })
    }

    /// The value, if it is exactly a double.
    #[inline]
    pub fn as_f64(self) -> Option<f64> {
        let size = self.numerator.unsigned_abs();
        let is_double = self.denominator.unsigned_abs().is_power_of_two()
            && size.leading_zeros() + size.trailing_zeros() >= u64::BITS - f64::MANTISSA_DIGITS;
        is_double.then(|| self.numerator as f64 / self.denominator as f64)
    }

    pub fn negated(self) -> Self {
        Self { numerator: -self.numerator, ..self }
    }

    /// It is not zero.
    pub fn reciprocal(self) -> Self {
        Self { numerator: self.denominator * self.numerator.signum(), denominator: self.numerator.abs() }
    }

    #[inline]
    pub fn plus(self, Self { numerator: c, denominator: d }: Self) -> Number {
        let Self { numerator: a, denominator: b } = self;
        match gcd(b, d) {
            1 => from_coprime(wide(a, d) + wide(c, b), wide(b, d)),
            // Only a factor that the denominators share can cancel.
            shared => {
                let total = wide(a, d / shared) + wide(c, b / shared);
                let cancelled = gcd((total % i128::from(shared)) as i64, shared);
                from_coprime(total / i128::from(cancelled), wide(b / shared, d / cancelled))
            }
        }
    }

    #[inline]
    pub fn times(self, other: Self) -> Number {
        let cancel = |above: i64, below: i64| match gcd(above, below) {
            1 => (above, below),
            shared => (above / shared, below / shared),
        };
        let (a, d) = cancel(self.numerator, other.denominator);
        let (c, b) = cancel(other.numerator, self.denominator);
        from_coprime(wide(a, c), wide(b, d))
    }

    pub fn compare(self, other: Self) -> Ordering {
        wide(self.numerator, other.denominator).cmp(&wide(other.numerator, self.denominator))
    }
}

/// The denominator is positive.
#[inline]
fn from_coprime(numerator: i128, denominator: i128) -> Number {
    match Fraction::new(numerator, denominator) {
        Some(fraction) => fraction.into(),
        None => RBig::from_parts(numerator.into(), denominator.unsigned_abs().into()).into(),
    }
}

/// Stein's binary algorithm, for a positive `b`.
#[inline]
fn gcd(a: i64, b: i64) -> i64 {
    if b == 1 || a == 0 {
        return b;
    }
    let (mut a, mut b) = (a.abs(), b);
    let twos = (a | b).trailing_zeros();
    a >>= a.trailing_zeros();
    while b != 0 && a != 1 {
        b >>= b.trailing_zeros();
        (a, b) = (a.min(b), (a - b).abs());
    }
    a << twos
}

fn wide(a: i64, b: i64) -> i128 {
    i128::from(a) * i128::from(b)
}
