//! Dense linear programs over the cube [-1, 1]ⁿ, in floating point.
//!
//! One [`Tableau`] serves two methods. The `primal` simplex maximises one objective after another over
//! a polytope, and the `dual` simplex finds the point that meets some inequalities with most room.
//! Nothing here is trusted: a point or a multiplier counts only once its caller has checked it.

mod dual;
mod primal;
mod tableau;

pub use dual::{Deepest, Plane, deepest_point};
pub use primal::Cutoff;
pub use tableau::{Entry, Tableau, Unknown};
