//! The solver: conflict-driven clause learning over interval bounds.
//!
//! `lower` turns terms into a `program`, and `search` decides it. The search learns with `cdcl`,
//! deduces with `propagate`, `relax`, `exact` and `algebra`, and has `witness` check what
//! `falsify` and `least_squares` propose. `record` keeps what a certificate needs.

mod cdcl;
mod falsify;
mod influence;
mod least_squares;
mod limit;
mod lower;
mod options;
mod outcome;
pub mod program;
mod proof_log;
mod search;
mod statistics;
#[cfg(test)]
mod tests;
mod theories;
mod tunables;
mod witness;

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Instant;

pub use falsify::{Restarts, StandaloneFalsifier};
pub use limit::{Deadline, Stop};
pub use lower::lower_terms;
pub use options::{Engine, Options, Sums};
pub use outcome::Outcome;
pub use statistics::Statistics;
pub use theories::relaxation::lines::{Curve, Line};

use crate::formula::{Formula, Term, TermMap};
use crate::proof::{self, Claim, TermNumber};
use falsify::Guess;
use lower::Lowering;
use proof_log::Store;
use search::{Query, State};
use witness::Requirements;

/// Takes assertions and answers queries in any order.
pub struct Solver {
    lowering: Lowering,
    /// All assertions as they were read, against which a witness is checked.
    assertions: Vec<Term>,
    /// Assertions wait for the next query, so that they can define each other's variables.
    pending: Vec<Term>,
    state: State,
    options: Options,
    statistics: Statistics,
    /// Only if the options ask for certificates.
    evidence: Option<Evidence>,
}

/// What the certificate of the last query is made from.
struct Evidence {
    asserted: Vec<Term>,
    numbers: TermMap<TermNumber>,
    store: Result<Arc<Store>, &'static str>,
}

impl Solver {
    pub fn new(formula: Formula, options: Options) -> Self {
        let lowering = Lowering::new(formula, &options);
        Self {
            lowering,
            assertions: Vec::new(),
            pending: Vec::new(),
            state: State::default(),
            evidence: options.certify.then(|| Evidence {
                asserted: Vec::new(),
                numbers: TermMap::default(),
                store: Err("nothing was asked"),
            }),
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
        self.assertions.extend(constraints);
        self.pending.extend(constraints);
        self.evidence.iter_mut().for_each(|evidence| evidence.asserted.extend(constraints));
    }

    /// Decides the assertions together with `assumptions`, which hold for this query only.
    pub fn solve(&mut self, assumptions: &[Term], deadline: Option<Instant>) -> Outcome {
        let start = Instant::now();
        self.lowering.assert(&std::mem::take(&mut self.pending));
        let lowered = self.lowering.assume_before(assumptions, &Deadline::new(deadline, &self.options.stop));
        let Some((assumed, literals)) = lowered else {
            self.statistics.lower_seconds += start.elapsed().as_secs_f64();
            return if self.options.stop.is_requested() { Outcome::Unknown } else { Outcome::Timeout };
        };
        if let Some(Evidence { asserted, numbers, store }) = &mut self.evidence {
            *numbers = proof_log::number_terms(&self.lowering.formula, &[asserted, assumptions].concat());
            *store = self.lowering.open_store(numbers).map(Arc::new);
        }
        let Lowering { formula, program, definitions, constraints, .. } = &self.lowering;
        self.statistics.lower_seconds += start.elapsed().as_secs_f64();
        (self.statistics.variables, self.statistics.free_variables) =
            (program.size() as u64, program.free.len() as u64);
        let requirements = Requirements::new(
            formula,
            [&self.assertions, assumptions].concat(),
            [&constraints[..], &assumed].concat(),
            definitions.clone(),
            Deadline::new(deadline, &self.options.stop),
        );
        let confirm = &|guess: &Guess, thorough| requirements.confirm(guess, thorough);
        let witness_ticks = &|| requirements.work();
        let query = Query {
            program,
            options: &self.options,
            assumptions: literals,
            store: self.evidence.as_ref().and_then(|evidence| evidence.store.as_ref().ok()),
            definitions,
            confirm,
            witness_ticks,
            deadline: &Deadline::new(deadline, &self.options.stop),
        };
        search::solve(&query, &mut self.state, &mut self.statistics)
    }

    /// Writes the claim for the last query, whose outcome this is, and what backs it. Its terms are
    /// those of all assertions and then the assumptions. Gives the reason if it claims nothing.
    pub fn certify(&self, outcome: &Outcome, out: &mut dyn Write) -> io::Result<Option<String>> {
        let Evidence { numbers, store, .. } =
            self.evidence.as_ref().expect("the options ask for certificates");
        let claim = match (outcome, store) {
            (Outcome::Sat(point), _) => proof_log::describe(self.formula(), numbers.clone(), point)
                .map_or_else(|| Claim::Nothing("the format cannot state this witness".into()), Claim::Sat),
            (Outcome::Unsat, Ok(store)) => store.gap().map_or(Claim::Unsat, Claim::Nothing),
            (Outcome::Unsat, Err(reason)) => Claim::Nothing((*reason).into()),
            _ => Claim::Nothing("the query is undecided".into()),
        };
        out.write_all(&proof::encode(&claim))?;
        match (claim, store) {
            (Claim::Nothing(reason), _) => Ok(Some(reason)),
            (Claim::Unsat, Ok(store)) => store.copy_refutation(out).map(|()| None),
            _ => Ok(None),
        }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }
}
