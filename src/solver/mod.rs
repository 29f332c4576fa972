//! The solver: conflict-driven clause learning over interval bounds.
//!
//! `lower` turns terms into a `program`, and `search` decides that, one of its `components` at a time if
//! need be. The search learns with `cdcl`, deduces with the `theories`, and has `witness` check what
//! `falsify` and `least_squares` propose. `proof_log` keeps what a certificate needs. A convolutional network
//! first goes to `tensors`.

mod borderline;
mod cases;
mod cdcl;
mod components;
mod enumeration;
mod evidence;
mod falsify;
mod influence;
mod least_squares;
mod limit;
mod lower;
mod norm_ball;
mod options;
mod outcome;
pub mod program;
mod progress;
mod proof_log;
mod quantifiers;
mod remainder;
mod search;
mod statistics;
mod tensors;
#[cfg(test)]
mod tests;
mod theories;
mod tunables;
mod witness;

use std::io::{self, Write};
use std::time::Instant;

pub use falsify::{Restarts, StandaloneFalsifier};
pub use limit::{Deadline, Stop};
pub use lower::lower_terms;
pub use options::{Engine, Options, Sums};
pub use outcome::Outcome;
pub use progress::{Ledger, Listener};
pub use statistics::Statistics;
pub use tensors::{is_heavy, is_large};
pub use theories::relaxation::lines::{Curve, Graph, Line};

use crate::formula::{Assignment, Formula, Term};
use crate::proof::{self, Claim, Cube, Names};
use borderline::Borderline;
use cases::Cases;
use enumeration::{Enumeration, Refutation};
use evidence::Evidence;
use falsify::Guess;
use lower::Lowering;
use progress::Monitor;
use quantifiers::Quantifiers;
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
    /// Only with a listener is the progress of a query followed.
    pub listener: Option<Listener>,
    /// How far the last query came.
    pub ledger: Ledger,
    /// Whether an assertion is a disjunction of many boxes, and the batches of the last query if it had any.
    has_boxes: bool,
    cases: Option<Cases>,
    /// If an enumeration has refuted the last query.
    refutation: Option<Refutation>,
    quantifiers: Quantifiers,
    /// Why the last query's answer has no certificate, if that is known without the evidence.
    uncertified: Option<&'static str>,
    /// Whether it has ended on a network's tensors, so that the outputs are mere variables.
    is_on_tensors: bool,
}

impl Solver {
    pub fn new(formula: Formula, options: Options) -> Self {
        let lowering = Lowering::new(formula, &options);
        Self {
            lowering,
            assertions: Vec::new(),
            pending: Vec::new(),
            state: State::default(),
            evidence: options.certify.then(Evidence::default),
            has_boxes: false,
            cases: None,
            refutation: None,
            quantifiers: Quantifiers::default(),
            uncertified: None,
            is_on_tensors: false,
            options,
            statistics: Statistics::default(),
            listener: None,
            ledger: Ledger::default(),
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
        self.has_boxes |= Cases::find(self.formula(), constraints).is_some();
    }

    /// Decides the assertions together with `assumptions`, which hold for this query only.
    pub fn solve(&mut self, assumptions: &[Term], deadline: Option<Instant>) -> Outcome {
        let start = Instant::now();
        (self.ledger, self.refutation) = (Ledger::default(), None);
        if let Some(evidence) = &mut self.evidence
            && !evidence.begin_query(&self.lowering.formula, &self.assertions, assumptions)
        {
            self.state = State::default();
        }
        if let Some(outcome) = self.solve_quantified(assumptions, deadline) {
            return outcome;
        }
        if let Some(outcome) = self.solve_in_batches(assumptions, deadline) {
            return outcome;
        }
        if let Some(outcome) = self.solve_by_enumeration(assumptions, deadline) {
            return outcome;
        }
        self.lowering.assert(&std::mem::take(&mut self.pending));
        let lowered = self.lowering.assume_before(assumptions, &Deadline::new(deadline, &self.options.stop));
        let Some((assumed, literals)) = lowered else {
            self.statistics.lower_seconds += start.elapsed().as_secs_f64();
            return if self.options.stop.is_requested() { Outcome::Unknown } else { Outcome::Timeout };
        };
        let store = self.evidence.as_mut().and_then(|evidence| evidence.describe(&self.lowering));
        let Lowering { formula, program, definitions, constraints, .. } = &self.lowering;
        self.statistics.lower_seconds += start.elapsed().as_secs_f64();
        (self.statistics.variables, self.statistics.free_variables) =
            (program.size() as u64, program.free.len() as u64);
        let (end, deadline) = (deadline, &Deadline::new(deadline, &self.options.stop));
        let (as_read, lowered) =
            ([&self.assertions, assumptions].concat(), [&constraints[..], &assumed].concat());
        let requirements =
            Requirements::new(formula, as_read, lowered, definitions.clone(), deadline.clone());
        let borderline =
            Borderline { requirements: &requirements, options: &self.options, deadline: end, started: start };
        let confirm = &|guess: &Guess, thorough| {
            requirements.confirm(guess, thorough).or_else(|| borderline.point_at(guess))
        };
        let witness_ticks = &|| requirements.work();
        let monitor = self.listener.as_ref().map(|listener| Monitor::new(program, formula, listener));
        let query = Query {
            program,
            options: &self.options,
            assumptions: literals,
            store,
            definitions,
            confirm,
            witness_ticks,
            deadline,
            monitor: monitor.as_ref(),
        };
        let outcome = components::solve(&query, &requirements, &mut self.state, &mut self.statistics);
        self.ledger = monitor.map(Monitor::finish).unwrap_or_default();
        borderline.settle(outcome)
    }

    /// Gives `None` unless a constraint has a quantifier.
    fn solve_quantified(&mut self, assumptions: &[Term], deadline: Option<Instant>) -> Option<Outcome> {
        let Self { lowering: Lowering { formula, .. }, assertions, options, statistics, .. } = self;
        let is_quantified = formula.is_quantified(assertions) || formula.is_quantified(assumptions);
        self.uncertified = is_quantified.then_some("the query has quantifiers");
        is_quantified.then(|| {
            let (constraints, deadline) =
                ([assertions, assumptions].concat(), Deadline::new(deadline, &options.stop));
            self.quantifiers.solve(formula, &constraints, options, &deadline, statistics)
        })
    }

    /// Gives `None` unless a constraint is a disjunction of many boxes.
    fn solve_in_batches(&mut self, assumptions: &[Term], deadline: Option<Instant>) -> Option<Outcome> {
        self.cases = None;
        if self.options.engine == Engine::Icp
            || !self.has_boxes && Cases::find(self.formula(), assumptions).is_none()
        {
            return None;
        }
        let (constraints, deadline) =
            ([&self.assertions, assumptions].concat(), Deadline::new(deadline, &self.options.stop));
        let cases =
            self.cases.insert(Cases::new(&self.lowering.formula, &constraints, self.options.threads)?);
        Some(cases.solve(
            &mut self.lowering.formula,
            &constraints,
            &self.options,
            &deadline,
            &mut self.statistics,
        ))
    }

    /// Gives `None` unless a few casts are all that varies, and trying their values decides.
    fn solve_by_enumeration(&mut self, assumptions: &[Term], deadline: Option<Instant>) -> Option<Outcome> {
        let Self { lowering: Lowering { formula, .. }, assertions, options, statistics, .. } = self;
        (options.engine == Engine::Full && formula.has_casts()).then_some(())?;
        let (constraints, deadline) =
            ([assertions, assumptions].concat(), Deadline::new(deadline, &options.stop));
        let (outcome, refutation) =
            Enumeration::find(formula, &constraints)?.solve(options, &deadline, statistics)?;
        self.refutation = refutation;
        Some(outcome)
    }

    /// Writes the claim for the last query, whose outcome this is, and what backs it. Its terms are
    /// those of all assertions and then the assumptions. Gives the reason if it claims nothing.
    /// A section may build on the earlier ones, so all of a solver's sections must go to one file.
    pub fn certify(&self, outcome: &Outcome, out: &mut dyn Write) -> io::Result<Option<String>> {
        if let Some(reason) = self.uncertified {
            return out
                .write_all(&proof::encode(&Claim::Nothing(reason.into())))
                .map(|()| Some(reason.into()));
        }
        match (self.evidence.as_ref().expect("the options ask for certificates"), &self.cases, outcome) {
            (_, Some(cases), Outcome::Unsat) => cases.certify(out),
            (evidence, _, Outcome::Unsat) if let Some(refutation) = &self.refutation => {
                out.write_all(&proof::encode(&refutation.claim(evidence.names()))).map(|()| None)
            }
            (evidence, ..) => evidence.write(self.formula(), outcome, out),
        }
    }

    /// The point of the last query that came closest to a solution.
    pub fn closest(&self) -> Option<Assignment> {
        let (values, definitions) =
            (self.ledger.closest.as_ref()?.1.iter().cloned().collect(), self.lowering.definitions.clone());
        Some(Assignment { values, definitions, total: true, ..Assignment::default() })
    }

    /// Whether the terms' values at that point are soon found.
    pub fn is_quick_to_evaluate(&self) -> bool {
        !self.is_on_tensors
            && self.lowering.program.size() + self.lowering.program.weights / 32
                <= tunables::MAX_SIZE_OF_CLOSEST
    }

    /// Cubes that cover the last query, each with whether its search has refuted it. `names` are those of
    /// the query's terms.
    pub fn remainder(&self, names: &Names) -> Vec<(Cube, bool)> {
        remainder::cubes(&self.ledger, |literal| self.lowering.test_for(literal, names))
    }

    pub fn assertions(&self) -> &[Term] {
        &self.assertions
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }
}
