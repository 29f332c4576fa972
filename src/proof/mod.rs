//! What the solver and the checker have in common.

pub mod literal;
