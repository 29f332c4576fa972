//! The numbers that all other layers compute with.
//!
//! | Part | Holds | Its results are |
//! |---|---|---|
//! | `round` | directed rounding of one operation, and the error bound for a sum of products | proved |
//! | `interval` | intervals of doubles | proved |
//! | `affine` | affine forms, which keep the dependence on earlier numbers | proved |
//! | `taylor` | Taylor models, which keep that dependence up to the second order | proved |
//! | `ball` | long floats with a radius, where doubles lack range or precision | proved |
//! | `number` | rationals | exact |
//! | `surd` | sums of square roots | exact |
//! | `kernel` | SIMD matrix products | rounded to nearest; the caller adds the error bound |
//! | `packet` | a few floats in SIMD lanes, for the searches | guesses, which the caller checks |
//! | `lp` | linear programs in floating point | guesses, which the caller checks |

mod affine;
pub mod ball;
mod interval;
pub mod kernel;
pub mod lp;
mod number;
pub mod packet;
pub mod round;
mod surd;
mod taylor;
#[cfg(test)]
pub mod tests;

pub use affine::Affine;
pub use interval::Interval;
pub use number::{LiteralError, Number};
pub use surd::Surd;
pub use taylor::Taylor;
