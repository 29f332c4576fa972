//! The field operations and the order. Each tries doubles first, then machine words, then the heap.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};

use dashu_ratio::RBig;

use super::{Fraction, Number, Repr};
use crate::numbers::round;

impl Number {
    #[inline]
    fn as_fraction(&self) -> Option<Fraction> {
        match self.0 {
            Repr::Double(value) => Fraction::from_f64(value),
            Repr::Fraction(fraction) => Some(fraction),
            Repr::Big(_) => None,
        }
    }

    /// Applies one operation, which is given for each of the three forms.
    #[inline(always)]
    fn combine(
        &self,
        other: &Self,
        doubles: impl FnOnce(f64, f64) -> (f64, f64),
        fractions: impl FnOnce(Fraction, Fraction) -> Self,
        ratios: impl FnOnce(&RBig, &RBig) -> RBig,
    ) -> Self {
        if let (Repr::Double(a), Repr::Double(b)) = (&self.0, &other.0) {
            let (down, up) = doubles(*a, *b);
            if down == up {
                return Self(Repr::Double(down + 0.0));
            }
        }
        match (self.as_fraction(), other.as_fraction()) {
            (Some(a), Some(b)) => fractions(a, b),
            _ => ratios(&self.ratio(), &other.ratio()).into(),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Repr::Double(a), Repr::Double(b)) = (&self.0, &other.0) {
            return a.total_cmp(b);
        }
        match (self.as_fraction(), other.as_fraction()) {
            (Some(a), Some(b)) => a.compare(b),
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
        match &self.0 {
            Repr::Double(value) => Number(Repr::Double(0.0 - value)),
            Repr::Fraction(fraction) => Number(Repr::Fraction(fraction.negated())),
            Repr::Big(big) => Number::big(-&big.value),
        }
    }
}

impl Add for &Number {
    type Output = Number;

    fn add(self, other: Self) -> Number {
        match (self.is_zero(), other.is_zero()) {
            (true, _) => other.clone(),
            (_, true) => self.clone(),
            _ => self.combine(other, round::sum, Fraction::plus, |a, b| a + b),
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
            (Some(0.0), _) | (_, Some(0.0)) => Number::ZERO,
            (Some(1.0), _) => other.clone(),
            (_, Some(1.0)) => self.clone(),
            (Some(-1.0), _) => -other,
            (_, Some(-1.0)) => -self,
            _ => self.combine(other, round::product, Fraction::times, |a, b| a * b),
        }
    }
}

/// It panics on a zero divisor. For a divisor that a user gave, there is [`Number::checked_div`].
impl Div for &Number {
    type Output = Number;

    fn div(self, divisor: Self) -> Number {
        assert!(!divisor.is_zero(), "a division by zero");
        self.combine(divisor, round::quotient, |a, b| a.times(b.reciprocal()), |a, b| a / b)
    }
}
