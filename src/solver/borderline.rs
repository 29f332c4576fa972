//! Queries whose answer depends on how a runtime rounds.
//!
//! No split refutes a point at which the rounding errors decide, so the search ends there. A second search
//! then ignores the errors, and looks for a point so far inside that it is a witness in every runtime.

use std::time::Instant;

use super::falsify::Guess;
use super::options::Runtimes;
use super::witness::{self, Requirements};
use super::{Options, Outcome, Solver, tunables};
use crate::formula::{Assignment, Formula, Term, Value};

pub struct Borderline<'a> {
    pub requirements: &'a Requirements<'a>,
    pub options: &'a Options,
    pub deadline: Option<Instant>,
    pub started: Instant,
}

impl Borderline<'_> {
    fn applies(&self) -> bool {
        self.options.runtimes == Runtimes::All && self.requirements.formula.has_rounding()
    }

    /// A point at the guess that neither evaluation nor the theories can decide.
    pub fn point_at(&self, guess: &Guess) -> Option<Assignment> {
        let point = self.applies().then(|| self.requirements.undecided_at(guess))??;
        // The theories are tighter than evaluation, so they get the point too, but nothing is split.
        let options =
            Options { falsify: false, min_width: Some(f64::MAX), threads: 1, ..self.options.clone() };
        let mut solver = self.solver(Options { runtimes: Runtimes::AllAlike, ..options });
        let formula = solver.formula_mut();
        let mut values: Vec<(&Term, &Value)> = point.values.iter().collect();
        values.sort_unstable_by_key(|&(&term, _)| term);
        let fix = |(&variable, value): (&Term, &Value)| {
            let constant = match value {
                _ if !formula.is_variable(variable) => return None,
                Value::Truth(truth) => Formula::truth(*truth),
                value => formula.constant(value.exact()?.clone()),
            };
            Some(formula.equal(variable, constant))
        };
        let fixed: Vec<Term> = values.into_iter().filter_map(fix).collect();
        let outcome = solver.solve(&fixed, self.deadline);
        let work = solver.statistics.ticks + tunables::TICKS_TO_LOWER_A_TERM * solver.formula().size() as u64;
        self.requirements.charge(work);
        let is_open = matches!(outcome, Outcome::Candidate(_) | Outcome::Unknown);
        (is_open && !self.options.stop.is_requested()).then_some(point)
    }

    /// The first search gives a point from `point_at` as if it were a witness. This tells them apart.
    pub fn settle(&self, outcome: Outcome) -> Outcome {
        let Requirements { formula, assertions, .. } = self.requirements;
        match outcome {
            Outcome::Sat(point) if self.applies() => {
                let witness = witness::checked(formula, assertions, point.clone(), &Default::default());
                witness.or_else(|| self.deep_witness()).map_or(Outcome::Borderline(point), Outcome::Sat)
            }
            _ => outcome,
        }
    }

    fn deep_witness(&self) -> Option<Assignment> {
        let patience =
            tunables::LEAST_TIME_PAST_BORDERLINE.max(tunables::TIME_PAST_BORDERLINE * self.started.elapsed());
        // The point that has been found is an answer, so it must be out before the deadline.
        let left =
            self.deadline.map_or(patience, |end| end.saturating_duration_since(Instant::now()).mul_f64(0.8));
        let mut solver = self.solver(Options { runtimes: Runtimes::Exact, ..self.options.clone() });
        let Outcome::Sat(found) = solver.solve(&[], Some(Instant::now() + patience.min(left))) else {
            return None;
        };
        // The other solver has terms and definitions of its own, so only its values are taken over.
        let variables = self.requirements.unknowns();
        let values = solver.formula().evaluate_nominally(variables, &found);
        self.requirements.confirm(&Vec::from_iter(variables.iter().copied().zip(values)), true)
    }

    fn solver(&self, options: Options) -> Solver {
        let mut solver =
            Solver::new(self.requirements.formula.clone(), Options { certify: false, ..options });
        solver.assert(&self.requirements.assertions);
        solver
    }
}
