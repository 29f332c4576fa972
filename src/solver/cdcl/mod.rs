//! Conflict-driven clause learning over bounds: the trail, the clauses, analysis and activities.

mod activity;
mod analyze;
mod arena;
mod clauses;
mod minimise;
mod trail;

pub use activity::Activities;
pub use analyze::{Analyzer, Learned};
pub use clauses::{Clauses, Origin};
pub use trail::{Cause, Conflict, Entry, Reason, TheoryId, Trail};
