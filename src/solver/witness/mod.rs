//! Turns an approximate point into a checked witness.
//!
//! `repair` and the files that it calls only propose points. They work on the constraints that
//! lowering kept, which lack the equations that became definitions. The verdict comes from `check`,
//! on the assertions as they were read, so a fault in lowering cannot give a wrong `sat`.

mod bounds;
mod check;
mod existence;
mod implicant;
mod linear;
mod newton;
mod repair;
mod surds;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

pub use check::checked;

use super::Deadline;
use crate::formula::{Assignment, Formula, Term, TermMap, Value};
use check::Check;
use repair::Repairer;

/// What a witness must satisfy in one query.
pub struct Requirements<'a> {
    pub formula: &'a Formula,
    /// The assertions and assumptions, as they were read.
    pub assertions: Vec<Term>,
    /// What lowering made of them: these definitions, and the constraints that remain besides.
    definitions: Arc<TermMap<Term>>,
    pub remaining: Vec<Term>,
    deadline: Deadline,
    /// Built on first use, since many queries never see a guess.
    repairer: OnceLock<Repairer<'a>>,
}

impl<'a> Requirements<'a> {
    pub fn new(
        formula: &'a Formula,
        assertions: Vec<Term>,
        remaining: Vec<Term>,
        definitions: Arc<TermMap<Term>>,
        deadline: Deadline,
    ) -> Self {
        Self { formula, assertions, definitions, remaining, deadline, repairer: OnceLock::new() }
    }

    /// The work of all checks and repairs so far, in ticks.
    pub fn work(&self) -> u64 {
        self.repairer.get().map_or(0, Repairer::work)
    }

    pub fn charge(&self, ticks: u64) {
        self.repairer().charge(ticks as usize);
    }

    /// What a point gives values to.
    pub fn unknowns(&self) -> &[Term] {
        &self.repairer().unknowns
    }

    /// The point at `guess`, if no constraint is certain to fail there, and some are not certain to hold.
    pub fn undecided_at(&self, guess: &[(Term, Value)]) -> Option<Assignment> {
        self.repairer().undecided_at(guess)
    }

    fn repairer(&self) -> &Repairer<'a> {
        self.repairer.get_or_init(|| {
            // Without definitions, the repairs can work on the assertions themselves, and one check does for
            // both.
            let constraints = if self.definitions.is_empty() { &self.assertions } else { &self.remaining };
            Repairer::new(
                Check::new(self.formula, constraints, &self.definitions, &[]),
                self.deadline.clone(),
            )
        })
    }

    /// A checked witness at or near `guess`, which has values for free variables and for partial
    /// operations outside their domains. Only a `thorough` attempt may move the point to repair
    /// equations. Where the witness gives ranges, some point in them is a solution.
    pub fn confirm(&self, guess: &[(Term, Value)], thorough: bool) -> Option<Assignment> {
        let (is_as_read, repairer) = (self.definitions.is_empty(), self.repairer());
        let witness = repairer.witness_near(guess, thorough)?;
        if is_as_read {
            return Some(witness);
        }
        let witness = checked(self.formula, &self.assertions, witness, &self.deadline);
        if witness.is_none() {
            log::debug!(
                "a point satisfies the lowered constraints, but is not shown to satisfy the assertions"
            );
            repairer.charge(10 * (repairer.size + self.definitions.len()));
        }
        witness
    }
}
