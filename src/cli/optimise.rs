//! `--minimize` and `--maximize`, for every command that has them.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value as Json;

use super::answer::{self, Answer};
use super::options::Options;
use super::signals;
use super::watchdog::Watchdog;
use crate::analysis::optimise::{Optimum, optimise};
use crate::formula::{Term, Value};
use crate::numbers::Interval;
use crate::solver::{Outcome, Solver};
use crate::syntax::objective::{self, Direction, Objective};
use crate::syntax::source::{Source, SyntaxError};

/// What the command line asks to optimise, if anything.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(multiple = false)]
pub struct Goal {
    /// Enclose the least value of TERM over all solutions
    #[arg(long, value_name = "TERM", allow_hyphen_values = true)]
    minimize: Option<String>,
    /// Enclose the greatest value of TERM over all solutions
    #[arg(long, value_name = "TERM", allow_hyphen_values = true)]
    maximize: Option<String>,
}

impl Goal {
    /// The objective, with its term as `read_term` understands it.
    pub fn read(
        &self,
        read_term: impl FnOnce(&Source) -> Result<Term, SyntaxError>,
    ) -> Result<Option<Objective>, SyntaxError> {
        Objective::read(self.stated().as_ref(), read_term)
    }

    pub fn stated(&self) -> Option<objective::Goal> {
        match (&self.minimize, &self.maximize) {
            (Some(text), _) => Some((Direction::Minimise, Source::new("--minimize", text))),
            (_, Some(text)) => Some((Direction::Maximise, Source::new("--maximize", text))),
            _ => None,
        }
    }
}

/// The bounds on an optimum, as they are printed. A plain query has none, and prints nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds(Option<(Direction, Interval, bool)>);

impl Bounds {
    /// Adds `bounds` and `converged` to the JSON object.
    pub fn add_to(self, mut answer: Answer) -> Answer {
        answer.is_interrupted |= signals::is_interrupted() && matches!(self.0, Some((.., false)));
        self.fields().into_iter().flatten().fold(answer, |answer, (name, value)| answer.with(name, value))
    }

    /// A line for people, which starts with `prefix`.
    pub fn line(self, prefix: &str) -> String {
        self.0.map_or_else(String::new, |(direction, bounds, converged)| {
            let name = if direction == Direction::Minimise { "minimum" } else { "maximum" };
            let note = match (converged, bounds.is_bounded()) {
                (true, _) => "",
                (false, true) => " (not narrowed to the tolerance)",
                (false, false) => " (no finite bound was proved)",
            };
            format!("{prefix}{name} in {bounds}{note}\n")
        })
    }

    fn bare_json(self, outcome: &Outcome) -> String {
        let mut object = answer::bare_json(outcome);
        for (name, value) in self.fields().into_iter().flatten() {
            object[name] = value;
        }
        format!("{object}\n")
    }

    fn fields(self) -> Option<[(&'static str, Json); 2]> {
        let (_, bounds, converged) = self.0?;
        let bounds = Interval::closed(bounds.lo + 0.0, bounds.hi + 0.0);
        Some([("bounds", answer::json_value(&Value::Within(bounds))), ("converged", converged.into())])
    }
}

/// Answers one query, and optimises it if there is an objective. This takes over from the caller's
/// watchdog, which must be dropped first: should the solver overrun, the last words are `text`
/// or the JSON object, with the bounds so far.
pub fn solve(
    solver: &mut Solver,
    assumptions: &[Term],
    objective: Option<Objective>,
    options: &Options,
    deadline: Option<Instant>,
    text: impl FnOnce(&Outcome, Bounds) -> String + Send + 'static,
) -> (Outcome, Bounds) {
    let latest = Arc::new(Mutex::new(Bounds::default()));
    let (seen, as_json) = (latest.clone(), options.json);
    let _watchdog = Watchdog::until(options.deadline(), options, move |outcome| {
        let bounds = seen.lock().map(|bounds| *bounds).unwrap_or_default();
        if as_json { bounds.bare_json(outcome) } else { text(outcome, bounds) }
    });
    let Some(objective) = objective else {
        return (solver.solve(assumptions, deadline), Bounds::default());
    };
    let note = |bounds| {
        if let Ok(mut latest) = latest.lock() {
            *latest = Bounds(Some((objective.direction, bounds, false)));
        }
    };
    let Optimum { outcome, bounds, converged } = optimise(solver, assumptions, objective, deadline, note);
    let bounds = (!matches!(outcome, Outcome::Unsat)).then_some((objective.direction, bounds, converged));
    (outcome, Bounds(bounds))
}
