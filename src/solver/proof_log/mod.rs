//! Writes down why a query has its answer, in the format of `proof`.
//!
//! `lower` opens the `store` with the variables and the rewrites. The search adds an
//! entry for each conflict, and the relaxation adds its own. Only the entries that the last
//! conflict rests on reach the certificate.

mod logger;
mod store;
mod why;
mod witness;

pub use logger::{Logger, Sources};
pub use store::{Draft, Id, Kind, PASSING, Store};
pub use why::Why;
pub use witness::describe;

use crate::formula::{Formula, Term, TermMap};
use crate::proof::{TermNumber, Terms};

/// The numbers by which a certificate knows the terms of these constraints.
pub fn number_terms(formula: &Formula, constraints: &[Term]) -> TermMap<TermNumber> {
    Terms::of(formula, constraints).0.into_iter().zip(0..).collect()
}
