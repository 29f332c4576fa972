//! One number for each of sixteen points. Everything here is inlined into plain loops, which the
//! compiler turns into the vector instructions of the calling kernel.

use std::ops::{Add, Mul, Sub};

use crate::formula::Function;

pub const WIDTH: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub struct Lanes(pub [f32; WIDTH]);

impl Lanes {
    pub const ZERO: Self = Self::splat(0.0);

    #[inline(always)]
    pub const fn splat(value: f32) -> Self {
        Self([value; WIDTH])
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> f32) -> Self {
        let mut lanes = Self::ZERO;
        for lane in 0..WIDTH {
            lanes.0[lane] = value(lane);
        }
        lanes
    }

    #[inline(always)]
    pub fn map(self, function: impl Fn(f32) -> f32) -> Self {
        Self::from_fn(|lane| function(self.0[lane]))
    }

    #[inline(always)]
    pub fn zip(self, other: Self, function: impl Fn(f32, f32) -> f32) -> Self {
        Self::from_fn(|lane| function(self.0[lane], other.0[lane]))
    }

    #[inline(always)]
    pub fn mean(self, other: Self) -> Self {
        (self + other) * 0.5
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.zip(other, |a, b| if a < b { b } else { a })
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        self.zip(other, |a, b| if b < a { b } else { a })
    }

    #[inline(always)]
    pub fn apply(self, function: Function) -> Self {
        match function {
            Function::Relu => self.max(Self::ZERO),
            Function::Sigmoid => self.sigmoid(),
            Function::Tanh => (self * 2.0).sigmoid() * 2.0 - Self::splat(1.0),
            _ => self.map(|x| function.with(|rules| rules.value(x.into())) as f32),
        }
    }

    /// The function's derivative here, where it has these values.
    #[inline(always)]
    pub fn slope(self, function: Function, values: Self) -> Self {
        match function {
            Function::Relu => self.map(|x| f32::from(x > 0.0)),
            Function::Sigmoid => values - values * values,
            Function::Tanh => Self::splat(1.0) - values * values,
            _ => self.zip(values, |x, y| function.with(|rules| rules.slope(x.into(), y.into())) as f32),
        }
    }

    #[inline(always)]
    fn sigmoid(self) -> Self {
        // Adding this rounds to a whole number, and leaves that number in the low bits.
        const SHIFT: Lanes = Lanes::splat((3 << 22) as f32);
        let exponent = (self * -std::f32::consts::LOG2_E).max(Self::splat(-60.0)).min(Self::splat(60.0));
        let shifted = exponent + SHIFT;
        let rest = (exponent - (shifted - SHIFT)) * std::f32::consts::LN_2;
        let mut series = Self::splat(1.0);
        for degree in [6.0, 5.0, 4.0, 3.0, 2.0, 1.0] {
            series = Self::splat(1.0) + series * (rest * (1.0 / degree));
        }
        let power = shifted.map(|whole| f32::from_bits(whole.to_bits().wrapping_add(127) << 23));
        (series * power).map(|decay| 1.0 / (1.0 + decay))
    }
}

impl Add for Lanes {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }
}

impl Sub for Lanes {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a - b)
    }
}

impl Mul for Lanes {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.zip(other, |a, b| a * b)
    }
}

impl Mul<f32> for Lanes {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f32) -> Self {
        self * Self::splat(factor)
    }
}
