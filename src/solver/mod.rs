//! The solver: conflict-driven clause learning over interval bounds.
//!
//! `lower` turns terms into a `program`, and `search` decides it. The search learns with `cdcl`,
//! deduces with `propagate`, `relax`, `exact` and `algebra`, and has `witness` check what
//! `falsify` and `least_squares` propose.

mod algebra;
mod cdcl;
mod exact;
mod falsify;
mod kernel;
mod least_squares;
mod limit;
mod lower;
mod options;
mod outcome;
mod program;
mod propagate;
mod relax;
mod search;
mod simplex;
#[cfg(test)]
mod tests;
mod witness;

use std::time::Instant;

pub use options::{Engine, Options, Sums};
pub use outcome::{Outcome, Statistics};

use crate::formula::{Formula, Term};
use falsify::Guess;
use lower::Lowering;
use search::{Query, State};
use witness::Requirements;

/// Takes assertions and answers queries in any order.
pub struct Solver {
    lowering: Lowering,
    /// Assertions wait for the next query, so that they can define each other's variables.
    pending: Vec<Term>,
    state: State,
    options: Options,
    statistics: Statistics,
}

impl Solver {
    pub fn new(formula: Formula, options: Options) -> Self {
        let lowering = Lowering::new(formula, &options);
        Self {
            lowering,
            pending: Vec::new(),
            state: State::default(),
            options,
            statistics: Statistics::default(),
        }
    }

    pub fn formula(&self) -> &Formula {
        &self.lowering.formula
    }

    /// For building further terms between queries.
    pub fn formula_mut(&mut self) -> &mut Formula {
        &mut self.lowering.formula
    }

    /// Adds constraints for good. Only these can define variables.
    pub fn assert(&mut self, constraints: &[Term]) {
        self.pending.extend(constraints);
    }

    /// Decides the assertions together with `assumptions`, which hold for this query only.
    pub fn solve(&mut self, assumptions: &[Term], deadline: Option<Instant>) -> Outcome {
        let start = Instant::now();
        self.lowering.assert(&std::mem::take(&mut self.pending));
        let (assumed, assumptions) = self.lowering.assume(assumptions);
        let Lowering { formula, program, definitions, constraints, .. } = &self.lowering;
        self.statistics.lower_seconds += start.elapsed().as_secs_f64();
        (self.statistics.variables, self.statistics.free_variables) =
            (program.size() as u64, program.free.len() as u64);
        let requirements =
            Requirements::new(formula, [&constraints[..], &assumed].concat(), definitions.clone());
        let confirm = &|guess: &Guess, thorough| requirements.confirm(guess, thorough);
        let witness_work = &|| requirements.work();
        let query = Query {
            program,
            options: &self.options,
            assumptions,
            definitions,
            confirm,
            witness_work,
            deadline,
        };
        search::solve(&query, &mut self.state, &mut self.statistics)
    }

    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }
}
