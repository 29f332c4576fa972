//! An SMT solver for nonlinear arithmetic and sigmoid neural networks.
//!
#![doc = include_str!("../docs/library.md")]

mod analysis;
mod api;
mod bench;
mod check;
#[doc(hidden)]
pub mod cli;
mod draft;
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

pub use api::{
    Answer, Error, ErrorKind, Halfspace, Images, Input, Network, Onnx, Problem, Robustness, Settings, Status,
    Stop, Term, Value, Verdict, Verification, campaign, robust, solve, verify, verify_box,
};
