//! Refutes by algebra what no splitting can, as when `x > y`, `z > 0` and `x*z < y*z`.
//!
//! The constraints are multiplied out, and multiplied with each other. The exact simplex then
//! looks for a contradiction, with each monomial as a variable of its own.

mod expand;
mod fact;
mod group;
mod polynomial;
mod prover;
mod system;
#[cfg(test)]
mod tests;
pub mod theory;
mod univariate;

pub use expand::{is_pinned, stated};
pub use fact::{Fact, Sign, joined};
pub use group::Group;
pub use polynomial::{Polynomial, quotient};

use crate::solver::cdcl::{Conflict, Trail};
use crate::solver::limit::Deadline;
use crate::solver::program::Program;
use crate::solver::theories::simplex::fragment::Fragment;
use expand::{Reading, Scope};
use fact::Contradiction;
use prover::Prover;

/// Looks for a conflict among the first `length` entries of the trail, for about `budget` ticks. Also
/// gives the ticks that it took. Where [`Fragment::is_nonlinear`] is false, it has nothing to do.
pub fn refute(
    program: &Program,
    trail: &Trail,
    length: usize,
    budget: u64,
    deadline: &Deadline,
) -> (Option<Conflict>, u64) {
    let (fragment, sorting) = (Fragment::new(program), program.size() as u64 / 4);
    let reading = match fragment.is_nonlinear {
        true => Reading::new(program, &fragment, trail, Scope::Prefix(length), (budget, deadline)),
        false => Err(0),
    };
    let Reading { facts, hints, implications, work, .. } = match reading {
        Ok(reading) => reading,
        Err(work) => return (None, sorting + work),
    };
    let (mut contradiction, mut spent) = (univariate::refute(&facts, deadline), 0);
    let mut groups = Group { facts, hints, implications }.split().into_iter();
    while contradiction.is_none()
        && spent < budget
        && let Some(group) = groups.next()
    {
        // The smallest group comes first, and each leaves half of the budget to those after it.
        let share = (budget - spent) / if groups.len() > 0 { 2 } else { 1 };
        let (found, cost) = Prover::refute(group, share, deadline);
        (contradiction, spent) = (found, spent + cost);
    }
    let conflict = |(literals, derivation): Contradiction| Conflict { literals, cause: derivation.into() };
    (contradiction.map(conflict), sorting + work + spent)
}
