//! The theories.

pub mod algebra;
pub mod intervals;
pub mod relaxation;
pub mod simplex;
