//! An SMT solver for nonlinear arithmetic and sigmoid neural networks.
//!
#![doc = include_str!("../docs/library.md")]

mod analysis;
mod api;
mod atomic_file;
mod bench;
mod check;
mod formula;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzz;
mod input;
mod network;
mod numbers;
mod pool;
mod proof;
mod solver;
mod svg;
mod syntax;

pub use api::*;
