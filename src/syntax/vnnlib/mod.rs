//! VNN-LIB properties. Their assertions together describe a violation.
//!
//! Version 1.0 has one network, whose inputs and outputs are numbered: see [`read`]. Version 2.0
//! declares networks and tensors: see [`Specification`].

mod flat;
mod specification;
#[cfg(test)]
mod tests;

pub use flat::{read, read_objective};
pub use specification::{Declaration, Specification, Tensor, Twin};
