//! `--minimize` and `--maximize`, for every command that has them.

use std::time::Instant;

use super::Failure;
use super::answer::{self, Answer};
use super::objective::{self, Goal};
use super::options::Options;
use super::query::QueryOptions;
use super::signals;
use super::watchdog::{self, Watchdog};
use crate::analysis::certificate::Certificate;
use crate::analysis::optimise::{Optimum, optimise};
use crate::formula::Term;
use crate::numbers::Interval;
use crate::solver::{Outcome, Solver};
use crate::syntax::objective::Objective;
use crate::syntax::source::{Source, SyntaxError};
pub use objective::Bounds;

impl QueryOptions {
    pub fn certificate(&self) -> Result<Certificate, Failure> {
        Ok(Certificate::create(self.settings().proof.as_deref())?)
    }

    pub fn solver(&self) -> crate::solver::Options {
        self.settings().options().expect("clap has checked the options")
    }
}

impl Goal {
    pub fn read(
        &self,
        read_term: impl FnOnce(&Source) -> Result<Term, SyntaxError>,
    ) -> Result<Option<Objective>, SyntaxError> {
        let goal = self.objective().map(|(direction, text)| {
            (
                direction,
                Source::new(
                    if direction == icpsolve::Direction::Minimise { "--minimize" } else { "--maximize" },
                    text,
                ),
            )
        });
        Objective::read(goal.as_ref(), read_term)
    }
}

impl Bounds {
    pub fn add_to(self, mut answer: Answer) -> Answer {
        answer.is_interrupted |= signals::is_interrupted() && self.are_wide();
        answer.extra.extend(self.fields());
        answer
    }
}

pub fn solve(
    solver: &mut Solver,
    assumptions: &[Term],
    objective: Option<Objective>,
    options: &Options,
    deadline: Option<Instant>,
    text: impl FnOnce(&Outcome, Bounds) -> String + Send + 'static,
) -> (Outcome, Bounds) {
    let _watchdog = Watchdog::over_query(options, |_, bounds| text(&answer::outcome(), bounds));
    let Some(objective) = objective else {
        return (solver.solve(assumptions, deadline), Bounds::default());
    };
    let note = |bounds: Interval| {
        watchdog::observe(icpsolve::Event::Optimum(objective.direction, bounds.lo, bounds.hi))
    };
    let Optimum { outcome, bounds, converged } = optimise(solver, assumptions, objective, deadline, note);
    let bounds = (!matches!(outcome, Outcome::Unsat)).then_some((bounds.lo + 0.0, bounds.hi + 0.0));
    (outcome, Bounds::new(Some(objective.direction), bounds, converged))
}
