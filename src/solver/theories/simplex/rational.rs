//! Rationals that stay in machine words for as long as they fit, as most of a tableau does.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};

use dashu_base::BitTest;
use dashu_ratio::RBig;

use crate::numbers::Number;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rational(Repr);

/// Each value has one form.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Repr {
    /// In lowest terms, with a positive denominator, and a numerator that can be negated.
    Small(i64, i64),
    Big(Box<RBig>),
}

use Repr::{Big, Small};

impl Rational {
    pub const ZERO: Self = Self(Small(0, 1));
    pub const ONE: Self = Self(Small(1, 1));
    pub const MINUS_ONE: Self = Self(Small(-1, 1));

    pub fn is_zero(&self) -> bool {
        matches!(self.0, Small(0, _))
    }

    pub fn is_positive(&self) -> bool {
        match &self.0 {
            Small(numerator, _) => *numerator > 0,
            Big(value) => value.sign() == dashu_base::Sign::Positive,
        }
    }

    /// The length beyond machine words, in bits.
    pub fn excess_bits(&self) -> usize {
        match &self.0 {
            Small(..) => 0,
            Big(value) => value.numerator().bit_len() + value.denominator().bit_len(),
        }
    }

    pub fn big(&self) -> Cow<'_, RBig> {
        match &self.0 {
            &Small(p, q) => Cow::Owned(RBig::from_parts(p.into(), q.unsigned_abs().into())),
            Big(value) => Cow::Borrowed(value),
        }
    }

    /// From coprime parts, the second one positive.
    fn coprime(p: i128, q: i128) -> Self {
        match (i64::try_from(p), i64::try_from(q)) {
            (Ok(p), Ok(q)) if p != i64::MIN => Self(Small(p, q)),
            _ => Self(Big(Box::new(RBig::from_parts(p.into(), q.unsigned_abs().into())))),
        }
    }
}

/// For a positive `b`.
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

impl Default for Rational {
    fn default() -> Self {
        Self::ZERO
    }
}

impl From<i32> for Rational {
    fn from(value: i32) -> Self {
        Self(Small(value.into(), 1))
    }
}

impl From<RBig> for Rational {
    fn from(value: RBig) -> Self {
        match (i64::try_from(value.numerator()), i64::try_from(value.denominator())) {
            (Ok(p), Ok(q)) if p != i64::MIN => Self(Small(p, q)),
            _ => Self(Big(Box::new(value))),
        }
    }
}

impl From<Number> for Rational {
    fn from(value: Number) -> Self {
        const GRID: i64 = 1 << 30;
        match value.as_f64().map(|value| value * GRID as f64) {
            Some(steps) if steps.abs() < 1e18 && steps as i64 as f64 == steps => {
                let twos = (steps as i64 | GRID).trailing_zeros();
                Self(Small(steps as i64 >> twos, GRID >> twos))
            }
            _ => value.to_ratio().into(),
        }
    }
}

impl From<Rational> for Number {
    fn from(value: Rational) -> Self {
        match value.0 {
            Small(whole, 1) if let Ok(whole) = i32::try_from(whole) => whole.into(),
            _ => value.big().into_owned().into(),
        }
    }
}

impl Ord for Rational {
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (&Small(a, b), &Small(c, d)) => wide(a, d).cmp(&wide(c, b)),
            _ => self.big().cmp(&other.big()),
        }
    }
}

impl PartialOrd for Rational {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Neg for &Rational {
    type Output = Rational;

    fn neg(self) -> Rational {
        match &self.0 {
            &Small(p, q) => Rational(Small(-p, q)),
            Big(value) => Rational(Big(Box::new(-&**value))),
        }
    }
}

impl Add for &Rational {
    type Output = Rational;

    fn add(self, other: Self) -> Rational {
        match (&self.0, &other.0) {
            (Small(0, _), _) => other.clone(),
            (_, Small(0, _)) => self.clone(),
            (&Small(a, b), &Small(c, d)) => match gcd(b, d) {
                1 => Rational::coprime(wide(a, d) + wide(c, b), wide(b, d)),
                // Only a factor that the denominators share can cancel.
                shared => {
                    let total = wide(a, d / shared) + wide(c, b / shared);
                    let cancelled = gcd((total % i128::from(shared)) as i64, shared);
                    Rational::coprime(total / i128::from(cancelled), wide(b / shared, d / cancelled))
                }
            },
            _ => (&*self.big() + &*other.big()).into(),
        }
    }
}

impl Sub for &Rational {
    type Output = Rational;

    fn sub(self, other: Self) -> Rational {
        self + &-other
    }
}

impl Mul for &Rational {
    type Output = Rational;

    fn mul(self, other: Self) -> Rational {
        match (&self.0, &other.0) {
            (Small(0, _), _) | (_, Small(0, _)) => Rational::ZERO,
            (Small(1, 1), _) => other.clone(),
            (_, Small(1, 1)) => self.clone(),
            (&Small(a, 1), &Small(c, 1)) => Rational::coprime(wide(a, c), 1),
            (&Small(a, b), &Small(c, d)) => {
                let (first, second) = (gcd(a, d), gcd(c, b));
                Rational::coprime(wide(a / first, c / second), wide(b / second, d / first))
            }
            _ => (&*self.big() * &*other.big()).into(),
        }
    }
}

impl Div for &Rational {
    type Output = Rational;

    fn div(self, divisor: Self) -> Rational {
        match divisor.0 {
            Small(p, q) if p != 0 => self * &Rational(Small(q * p.signum(), p.abs())),
            _ => (&*self.big() / &*divisor.big()).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_agree_with_big_rationals_around_overflow() {
        let parts = [1, 2, 3, 6, 1 << 31, 3 << 40, (1 << 62) + 1, i64::MAX as u64, 1 << 63, u64::MAX];
        let signed = parts.iter().flat_map(|&p| [i128::from(p), -i128::from(p)]).chain([0]);
        let values: Vec<RBig> =
            signed.flat_map(|p| parts.map(|q| RBig::from_parts(p.into(), q.into()))).collect();
        for a in &values {
            let x = Rational::from(a.clone());
            assert_eq!(Rational::from(Number::from(a.clone())), x);
            assert_eq!(Number::from(x.clone()).to_ratio(), *a);
            for b in &values {
                let y = Rational::from(b.clone());
                assert_eq!([&x + &y, &x - &y, &x * &y], [a + b, a - b, a * b].map(Rational::from));
                assert_eq!(x.cmp(&y), a.cmp(b));
                assert!(b.is_zero() || &x / &y == (a / b).into());
            }
        }
    }
}
