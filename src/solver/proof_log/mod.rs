//! Writes down why a query has its answer, in the format of `proof`.
//!
//! Lowering files the variables and the rewrites in the `store`. The `logger` adds a lemma for each
//! conflict, and the relaxation adds its own. The store's `entries` free what nothing can need any
//! more, and only the entries that the last conflict rests on reach the certificate.

mod derivation;
mod entries;
mod implications;
mod logger;
mod spool;
mod store;
mod witness;

pub use derivation::Derivation;
pub use entries::{Id, Kind};
pub use implications::ImplicationGraph;
pub use logger::Logger;
pub use store::{Handle, SCRATCH_CLAUSE, StepBuffer, Store};
pub use witness::describe;
