//! The solver: conflict-driven clause learning over interval bounds.

mod options;
mod outcome;
mod witness;

use std::time::Instant;

pub use options::{Engine, Options, Sums};
pub use outcome::{Outcome, Statistics};

use crate::formula::{Formula, Term};

/// Takes assertions and answers queries in any order.
pub struct Solver {
    formula: Formula,
    assertions: Vec<Term>,
    options: Options,
    statistics: Statistics,
}

impl Solver {
    pub fn new(formula: Formula, options: Options) -> Self {
        Self { formula, assertions: Vec::new(), options, statistics: Statistics::default() }
    }

    pub fn formula(&self) -> &Formula {
        &self.formula
    }

    /// For building further terms between queries.
    pub fn formula_mut(&mut self) -> &mut Formula {
        &mut self.formula
    }

    /// Adds constraints for good. Only these can define variables.
    pub fn assert(&mut self, constraints: &[Term]) {
        self.assertions.extend(constraints);
    }

    /// Decides the assertions together with `assumptions`, which hold for this query only.
    pub fn solve(&mut self, _assumptions: &[Term], _deadline: Option<Instant>) -> Outcome {
        Outcome::Unknown
    }

    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }
}
