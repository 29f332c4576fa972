//! An SMT solver for nonlinear arithmetic and sigmoid neural networks.

mod analysis;
mod bench;
#[doc(hidden)]
pub mod cli;
mod formula;
mod interval;
mod network;
mod solver;
mod syntax;
