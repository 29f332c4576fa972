//! How a network's numbers are read: exactly, or as a runtime computes them.

use crate::numbers::{Interval, Number, round};

/// What a network computes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arithmetic {
    /// The real numbers, with no rounding.
    Real,
    /// The model's own element types. A verdict then holds for all orders of summation, fused or not.
    Float,
}

impl Arithmetic {
    /// Each choice under its name on the command line.
    pub const NAMES: &[(&str, Self)] = &[("real", Self::Real), ("float", Self::Float)];

    /// As the command line and JSON spell it.
    pub fn name(self) -> &'static str {
        if self == Self::Real { "real" } else { "float" }
    }
}

/// What is assumed of a floating-point runtime.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Runtime {
    /// The largest error of a library function, in units in the last place.
    pub library_error: f64,
}

/// What a user has asked for. Without an arithmetic, the input decides.
#[derive(Clone, Copy, Debug)]
pub struct Numerics {
    pub arithmetic: Option<Arithmetic>,
    pub library_error: f64,
}

impl Numerics {
    /// The runtime to reckon with, if the arithmetic is floating point.
    pub fn runtime(self) -> Option<Runtime> {
        (self.arithmetic == Some(Arithmetic::Float)).then_some(Runtime { library_error: self.library_error })
    }
}

impl Default for Numerics {
    fn default() -> Self {
        Self { arithmetic: None, library_error: Runtime::LIBRARY_ERROR }
    }
}

impl Runtime {
    /// onnxruntime stays below 2.5, as `scripts/check_float.py` measures.
    pub const LIBRARY_ERROR: f64 = 4.0;
}

/// A binary floating-point type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    /// The bits of a significand.
    digits: u32,
    /// The least normal number. A runtime may flush anything smaller to zero.
    pub tiny: f64,
    pub max: f64,
}

impl Format {
    pub const FLOAT16: Self = Self { digits: 11, tiny: 1.0 / 16384.0, max: 65504.0 };
    pub const BFLOAT16: Self = Self { digits: 8, max: f32::from_bits(0x7f7f_0000) as f64, ..Self::FLOAT32 };
    pub const FLOAT32: Self = Self { digits: 24, tiny: f32::MIN_POSITIVE as f64, max: f32::MAX as f64 };
    /// The solver's own sums cannot tell smaller numbers apart.
    pub const FLOAT64: Self = Self { digits: 53, tiny: round::UNDERFLOW, max: f64::MAX };

    /// A type that is in no way better than either.
    pub fn coarser(self, other: Self) -> Self {
        Self {
            digits: self.digits.min(other.digits),
            tiny: self.tiny.max(other.tiny),
            max: self.max.min(other.max),
        }
    }

    /// Every integer up to this one is a number of the type.
    pub fn max_integer(self) -> f64 {
        (1u64 << self.digits) as f64
    }

    /// Whether the number neither overflows nor underflows.
    pub fn spans(self, number: &Number) -> bool {
        number.is_zero() || (self.tiny..=self.max).contains(&number.enclosure().magnitude())
    }

    /// Whether the number is zero or a normal number of the type.
    pub fn holds(self, number: &Number) -> bool {
        self.spans(number)
            && number.as_f64().is_some_and(|x| x.to_bits().trailing_zeros() >= 53 - self.digits)
    }

    /// The share by which so many roundings change a number at most. It is `(1 + u)^n - 1`, which unlike
    /// Higham's γ_n stays finite for the long sums of a 16-bit type.
    pub fn error(self, roundings: f64) -> f64 {
        let x = Interval::point(roundings) / Interval::point(self.max_integer());
        (if x.hi <= 1.0 { x + x * x } else { x.exp() }).hi
    }
}
