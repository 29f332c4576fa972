//! Dutertre and de Moura's delta-rationals: rationals with an infinitesimal part,
//! which turn `x < c` into `x <= c - ε`.

use dashu_base::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use crate::numbers::Number;

/// `real + epsilons * ε`, ordered as for a small enough positive ε.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct DeltaRational {
    real: Number,
    epsilons: Number,
}

impl DeltaRational {
    pub fn new(real: Number, epsilons: i32) -> Self {
        Self { real, epsilons: epsilons.into() }
    }

    pub fn add_multiple(&mut self, factor: &Number, other: &Self) {
        for (total, part) in [(&mut self.real, &other.real), (&mut self.epsilons, &other.epsilons)] {
            if !part.is_zero() {
                *total = &*total + &(factor * part);
            }
        }
    }

    pub fn minus(&self, other: &Self) -> Self {
        Self { real: &self.real - &other.real, epsilons: &self.epsilons - &other.epsilons }
    }

    pub fn over(self, divisor: &Number) -> Self {
        Self { real: &self.real / divisor, epsilons: &self.epsilons / divisor }
    }

    pub fn at(&self, epsilon: &Number) -> Number {
        &self.real + &(&self.epsilons * epsilon)
    }

    /// Lowers `epsilon`, to a power of two, until putting it for ε leaves the two in their order.
    pub fn keep_order(&self, other: &Self, epsilon: &mut Number) {
        let real_order = self.real.cmp(&other.real);
        if real_order.is_ne() && self.epsilons.cmp(&other.epsilons) == real_order.reverse() {
            let gap = self.minus(other);
            let steps = (&gap.epsilons / &gap.real).abs().to_ratio().ceil().unsigned_abs();
            let limit = RBig::from_parts(IBig::ONE, UBig::ONE << steps.bit_len());
            *epsilon = Number::from(limit).min(epsilon.clone());
        }
    }
}
