//! Neural networks as terms.

pub mod images;
