//! A few floats that are computed together, one in each lane. Everything here is inlined into plain
//! loops, which the compiler turns into the vector instructions of the calling kernel.

use std::f64::consts::{LN_2, LOG2_E};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// `f32` or `f64`.
pub trait Float:
    Copy
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const ZERO: Self;
    const ONE: Self;
    const MAX: Self;
    const MIN_POSITIVE: Self;
    /// Adding this rounds to a whole number, and leaves that number in the low bits.
    const SHIFT: Self;
    /// For the sigmoid: the degree of its series, and the exponent at which it saturates.
    const DEGREE: u8;
    const SATURATION: Self;

    fn narrow(value: f64) -> Self;

    fn magnitude(self) -> Self;

    /// Two to the power of a whole number to which `SHIFT` has been added.
    fn power_of_two(shifted: Self) -> Self;
}

impl Float for f64 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
    const MAX: Self = Self::MAX;
    const MIN_POSITIVE: Self = Self::MIN_POSITIVE;
    const SHIFT: Self = (3u64 << 51) as f64;
    const DEGREE: u8 = 11;
    const SATURATION: Self = 600.0;

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn power_of_two(shifted: Self) -> Self {
        Self::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
    }
}

impl Float for f32 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
    const MAX: Self = Self::MAX;
    const MIN_POSITIVE: Self = Self::MIN_POSITIVE;
    const SHIFT: Self = (3 << 22) as f32;
    const DEGREE: u8 = 6;
    const SATURATION: Self = 60.0;

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn power_of_two(shifted: Self) -> Self {
        Self::from_bits(shifted.to_bits().wrapping_add(127) << 23)
    }
}

/// It starts a cache line, so that a vector load never spans two.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Packet<T, const N: usize>(pub [T; N]);

impl<T: Float, const N: usize> Packet<T, N> {
    pub const ZERO: Self = Self::splat(T::ZERO);

    #[inline(always)]
    pub const fn splat(value: T) -> Self {
        Self([value; N])
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> T) -> Self {
        let mut packet = Self::ZERO;
        for lane in 0..N {
            packet.0[lane] = value(lane);
        }
        packet
    }

    #[inline(always)]
    pub fn map(self, function: impl Fn(T) -> T) -> Self {
        Self::from_fn(|lane| function(self.0[lane]))
    }

    #[inline(always)]
    pub fn zip(self, other: Self, function: impl Fn(T, T) -> T) -> Self {
        Self::from_fn(|lane| function(self.0[lane], other.0[lane]))
    }

    /// Without a library call: exp(-x) is 2^k * exp(rest) for a whole k, and a short series gives the
    /// second factor.
    #[inline(always)]
    pub fn sigmoid(self) -> Self {
        let (constant, one, shift) =
            (|value: f64| Self::splat(T::narrow(value)), Self::splat(T::ONE), Self::splat(T::SHIFT));
        let exponent =
            (self * constant(-LOG2_E)).max(Self::splat(-T::SATURATION)).min(Self::splat(T::SATURATION));
        let shifted = exponent + shift;
        let rest = (exponent - (shifted - shift)) * constant(LN_2);
        let mut series = one;
        for degree in (1..T::DEGREE + 1).rev() {
            series = one + series * (rest * constant(1.0 / f64::from(degree)));
        }
        one / (one + series * shifted.map(T::power_of_two))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.zip(other, |a, b| if a < b { b } else { a })
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        self.zip(other, |a, b| if b < a { b } else { a })
    }

    /// A lane that is NaN becomes `low`.
    #[inline(always)]
    pub fn clamp(self, low: T, high: T) -> Self {
        Self::splat(low).max(self).min(Self::splat(high))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.map(T::magnitude)
    }

    /// `then` in the lanes that are positive, and `otherwise` in the rest.
    #[inline(always)]
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        Self::from_fn(|lane| if self.0[lane] > T::ZERO { then.0[lane] } else { otherwise.0[lane] })
    }

    /// 1 in the lanes that are positive, and 0 in the rest.
    #[inline(always)]
    pub fn indicator(self) -> Self {
        self.select(Self::splat(T::ONE), Self::ZERO)
    }
}

macro_rules! lane_by_lane {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Float, const N: usize> $operator for Packet<T, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, T::$method)
            }
        }
    )*};
}

lane_by_lane!(Add add, Sub sub, Mul mul, Div div);

impl<T: Float, const N: usize> Mul<T> for Packet<T, N> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: T) -> Self {
        self * Self::splat(factor)
    }
}

impl<T: Float, const N: usize> Neg for Packet<T, N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.map(T::neg)
    }
}
