//! Variables and bounds. Every literal is a bound: a Boolean is an integer in [0, 1].

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::numbers::Interval;
use crate::numbers::kernel::RowIndex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Var(pub u32);

/// A variable or its negation. Bounding only these from above halves the cases everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Side(u32);

/// `side <= value`, or `side < value` if strict.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Literal {
    pub value: f64,
    pub side: Side,
    pub strict: bool,
}

impl RowIndex for Var {
    #[inline(always)]
    fn index(self) -> usize {
        Var::index(self)
    }
}

impl Var {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn upper(self) -> Side {
        Side(2 * self.0)
    }

    pub const fn lower(self) -> Side {
        Side(2 * self.0 + 1)
    }

    pub fn sides(self) -> [Side; 2] {
        [self.upper(), self.lower()]
    }

    /// The side that bounds `weight * self` from above.
    pub fn side_for(self, weight: f64) -> Side {
        if weight < 0.0 { self.lower() } else { self.upper() }
    }

    /// The literal that makes a Boolean variable true.
    pub const fn is_true(self) -> Literal {
        Literal { value: 0.0, side: self.lower(), strict: true }
    }

    /// The two literals that put this variable in `range`.
    pub fn within(self, range: Interval) -> [Literal; 2] {
        [
            Literal { value: range.hi, side: self.upper(), strict: range.hi_open },
            Literal { value: -range.lo, side: self.lower(), strict: range.lo_open },
        ]
    }
}

impl Side {
    /// The side with this [`index`](Self::index).
    #[inline]
    pub fn at(index: u32) -> Self {
        Self(index)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn var(self) -> Var {
        Var(self.0 / 2)
    }

    pub fn is_upper(self) -> bool {
        self.0.is_multiple_of(2)
    }

    /// The side is this times its variable.
    pub fn sign(self) -> f64 {
        if self.is_upper() { 1.0 } else { -1.0 }
    }

    pub fn at_most(self, value: f64) -> Literal {
        Literal { value, side: self, strict: false }
    }

    /// The literal of a Boolean that bounds this side.
    #[inline]
    pub fn boolean(self) -> Literal {
        let truth = self.var().is_true();
        if self == truth.side { truth } else { !truth }
    }
}

impl Not for Side {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl Literal {
    /// The first variable of every program is a Boolean that is true.
    pub const TRUE: Self = Var(0).is_true();

    pub fn var(self) -> Var {
        self.side.var()
    }

    /// For two literals on one side.
    #[inline]
    pub fn implies(self, other: Self) -> bool {
        self.value < other.value || (self.value == other.value && (self.strict || !other.strict))
    }

    /// A literal that this one implies, with at most `bits` significant bits after the first.
    pub fn shortened(self, bits: u32) -> Self {
        let (raw, dropped) = (self.value.to_bits(), (1u64 << (52 - bits)) - 1);
        let value = f64::from_bits(if self.value < 0.0 { raw } else { raw + dropped } & !dropped);
        if value == self.value { self } else { Self { value, strict: true, ..self } }
    }

    /// The slack of this bound when its variable has this value.
    pub fn margin(self, value: f64) -> f64 {
        self.value - self.side.sign() * value
    }
}

impl Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        Self { value: -self.value, side: !self.side, strict: !self.strict }
    }
}
