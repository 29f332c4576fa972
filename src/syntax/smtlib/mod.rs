//! SMT-LIB 2.6: commands, and the terms that VNN-LIB shares.

mod fault;
mod operator;
mod partial;
mod symbols;
mod term;

pub use fault::{Cause, Fault, arguments, head};
pub use symbols::{Symbols, sort};
