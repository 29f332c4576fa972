//! What every job of the library does alike: it keeps the time, tells the observer, gathers warnings,
//! and writes a certificate.

use std::cell::Cell;
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::{Direction, Error, ErrorKind, Event, Progress, Settings, Statistics, Verdict};
use crate::analysis::certificate::Certificate;
use crate::analysis::optimise::{Optimum, optimise};
use crate::formula::{Assignment, Term};
use crate::network::{Applied, Arithmetic, Numerics};
use crate::numbers::Interval;
use crate::pool;
use crate::solver::{self, Options, Outcome, Solver};
use crate::syntax::objective::{Goal, Objective};
use crate::syntax::source::Source;

/// One call of the library.
pub(super) struct Job<'a> {
    pub settings: &'a Settings,
    pub options: Options,
    /// As the settings have it, unless a check has taken it from its certificate.
    numerics: Mutex<Numerics>,
    pub deadline: Option<Instant>,
    started: Instant,
    read_seconds: OnceLock<f64>,
    warnings: Mutex<Vec<String>>,
}

/// How one query ended.
pub(super) struct Decision {
    pub outcome: Outcome,
    /// Bounds on the objective, if there is one and the query is not refuted.
    pub optimum: Option<(f64, f64)>,
    /// Whether those bounds are as close as the tolerance asks.
    pub converged: bool,
    /// For each objective in turn, as far as the search came.
    pub optima: Vec<Optimum>,
}

impl From<Outcome> for Decision {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, optimum: None, converged: false, optima: Vec::new() }
    }
}

impl Settings {
    /// Runs a job under these settings, on a stack that is large enough for the parsers.
    pub(super) fn run<T: Send, E: From<Error> + Send>(
        &self,
        work: impl FnOnce(&Job) -> Result<T, E> + Send,
    ) -> Result<T, E> {
        let started = Instant::now();
        let job = Job {
            settings: self,
            options: self.options()?,
            numerics: self.numerics().into(),
            deadline: self.timeout.and_then(|timeout| started.checked_add(timeout)),
            started,
            read_seconds: OnceLock::new(),
            warnings: Mutex::default(),
        };
        on_large_stack(|| work(&job))?
    }
}

/// Moves to a thread with a large stack, unless this is one, as when a callback calls the library.
fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    thread_local!(static IS_LARGE: Cell<bool> = const { Cell::new(false) });
    if IS_LARGE.get() {
        return Ok(work());
    }
    let moved = pool::on_large_stack(|| {
        IS_LARGE.set(true);
        work()
    });
    moved.map_err(ErrorKind::System.because())
}

impl Job<'_> {
    pub fn notify(&self, event: Event) {
        self.settings.observer.notify(event);
    }

    /// Tells the observer at once, and keeps the warning for the result.
    pub fn warn(&self, warning: impl Display) {
        let warning = warning.to_string();
        self.notify(Event::Warning(&warning));
        self.kept_warnings().push(warning);
    }

    pub fn warnings(&self) -> Vec<String> {
        self.kept_warnings().clone()
    }

    fn kept_warnings(&self) -> MutexGuard<'_, Vec<String>> {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn numerics(&self) -> Numerics {
        *self.numerics.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sets the arithmetic, unless it has been chosen.
    pub fn default_to(&self, arithmetic: Arithmetic) {
        self.numerics.lock().unwrap_or_else(PoisonError::into_inner).arithmetic.get_or_insert(arithmetic);
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Gives the time that reading took. Only the first call counts.
    pub fn end_reading(&self) -> f64 {
        *self.read_seconds.get_or_init(|| {
            self.notify(Event::Read);
            self.elapsed().as_secs_f64()
        })
    }

    /// The job's times so far, with a solver's counts.
    pub fn statistics(&self, counts: &solver::Statistics) -> Statistics {
        let read_seconds = self.end_reading();
        Statistics::new(read_seconds, self.elapsed().as_secs_f64() - read_seconds, counts)
    }

    /// The objective of the settings, as a text that is yet to be read.
    pub fn goal(&self) -> Option<Goal> {
        let (direction, text) = self.settings.objective.as_ref()?;
        let name = if *direction == Direction::Minimise { "--minimize" } else { "--maximize" };
        Some((*direction, Source::new(name, text)))
    }

    /// The certificate that the settings ask for. If its file cannot be written, the job goes on, and
    /// the user hears of it now so as to be able to stop a long run.
    pub fn certificate(&self) -> Result<Certificate, Error> {
        let certificate = Certificate::create(self.settings.proof.as_deref());
        let certificate = certificate.map_err(ErrorKind::Write.because())?;
        if let Some(failure) = certificate.failure() {
            self.warn(format_args!("{failure}; the answer will have none"));
        }
        Ok(certificate)
    }

    /// Puts the certificate in its place, and gives the reason if that fails.
    pub fn finish(&self, certificate: Certificate) -> Option<Error> {
        self.kept_warnings().extend_from_slice(certificate.warnings());
        certificate.finish().err().map(ErrorKind::Write.because())
    }

    /// Answers one query, and optimises it if there are objectives.
    pub fn decide(
        &self,
        solver: &mut Solver,
        assumptions: &[Term],
        objectives: &[Objective],
        deadline: Option<Instant>,
    ) -> Decision {
        // Adding zero turns -0 into 0.
        let ends = |bounds: Interval| (bounds.lo + 0.0, bounds.hi + 0.0);
        solver.listener = objectives.is_empty().then(|| self.settings.observer.listener());
        let decision = match objectives.first() {
            None => solver.solve(assumptions, deadline).into(),
            Some(objective) => {
                let progress = |bounds| {
                    let (low, high) = ends(bounds);
                    self.notify(Event::Optimum(objective.direction, low, high));
                };
                let (outcome, optima) = optimise(solver, assumptions, objectives, deadline, progress);
                let optimum = (!matches!(outcome, Outcome::Unsat)).then(|| ends(optima[0].bounds));
                Decision { outcome, optimum, converged: optima.iter().all(|own| own.converged), optima }
            }
        };
        self.notify(Event::Decided(self.verdict(&decision.outcome)));
        decision
    }

    pub fn decide_with_network(&self, solver: &mut Solver, network: &Applied) -> Decision {
        solver.listener = Some(self.settings.observer.listener());
        let outcome = solver.solve_with_network(network, self.deadline);
        self.notify(Event::Decided(self.verdict(&outcome)));
        outcome.into()
    }

    pub fn verdict(&self, outcome: &Outcome) -> Verdict {
        let verdict = Verdict::of(outcome);
        if self.settings.candidates { verdict } else { verdict.without_candidate() }
    }

    /// The witness, a point where rounding decides, or the candidate's box if the settings ask for it.
    pub fn assignment<'a>(&self, outcome: &'a Outcome) -> Option<&'a Assignment> {
        match outcome {
            Outcome::Sat(point) | Outcome::Borderline(point) => Some(point),
            Outcome::Candidate(region) if self.settings.candidates => Some(region),
            _ => None,
        }
    }

    /// How far the solver has come, if the decision is no verdict and no optimum.
    pub fn progress(
        &self,
        decision: &Decision,
        solver: &Solver,
        named: impl IntoIterator<Item = (String, Term)>,
    ) -> Option<Progress> {
        let is_open = matches!(decision.outcome, Outcome::Timeout | Outcome::Unknown);
        (is_open && solver.listener.is_some()).then(|| Progress::of(solver, named))
    }

    /// Frees a large structure, or leaves that to the end of the process.
    pub fn discard<T>(&self, structure: T) {
        if self.settings.leak_memory {
            std::mem::forget(structure);
        }
    }
}
