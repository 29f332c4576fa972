//! The evaluator: one graph, one forward pass and one reverse pass, generic in the number type.
//!
//! A [`Plan`] turns terms into a [`Graph`] without rewriting them; the falsifier builds its graph from
//! the lowered program instead. `forward` runs a graph in any [`Arithmetic`]: `float` serves the
//! searches, which only propose points, and `rigorous` serves every verdict and every printed value.
//! `reverse` differentiates with any [`Slopes`], of which `gradient` has the intervals that `root` needs.

mod cells;
mod effort;
mod float;
mod forward;
mod gradient;
mod graph;
mod plan;
mod reverse;
mod rigorous;
mod root;
#[cfg(test)]
mod tests;
mod value;

pub use cells::Cells;
pub use effort::{Effort, PRECISIONS};
pub use float::{Floats, activate, derivative, margin};
pub use forward::{Arithmetic, Table};
pub use gradient::{Region, gradient};
pub use graph::{Connective, Extreme, Graph, Op, Signed, Slot, Step};
pub use plan::{Block, Plan};
pub use reverse::{Adjoints, Slopes, partials, reverse};
pub use rigorous::{Evaluation, SHORT_ROW};
pub use root::Pivot;
pub use value::{Assignment, Value};
