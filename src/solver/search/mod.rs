//! The search: propagate, then learn from a conflict or decide.
//!
//! Level 0 holds the assertions, and level 1 a query's assumptions. A worker never backtracks
//! below its base level, which rises above 1 when it shares the search with others.

#[cfg(test)]
mod audit;
mod backoff;
mod examine;
mod grid;
mod justify;
mod learn;
mod network;
mod plain;
mod share;
mod sideline;
mod split;
mod state;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

pub use state::State;

use super::cdcl::{Conflict, Reason};
use super::falsify::{Falsifier, Guess};
use super::limit::{Deadline, Limit};
use super::options::{Engine, Options};
use super::outcome::{Outcome, Statistics};
use super::program::Program;
use super::proof_log::Store;
use super::proof_log::{Logger, Sources};
use super::theories::relaxation::Relaxation;
use crate::formula::{Assignment, Term, TermMap};
use crate::proof::literal::Literal;
use examine::Schedule;
use justify::Justifier;
use network::Progress;
use plain::Plain;
use share::Pool;
use sideline::Sidelines;
use split::Splitter;

/// A round sets boxes aside once they are this narrow, as a share of the first box, and ends
/// after so many. Finer rounds follow, since a box that is set aside rules out `unsat`.
const ROUNDS: [(f64, usize); 4] = [(1e-6, 30), (1e-10, 100), (1e-14, 300), (0.0, 3000)];

/// Shorter searches are not worth a thread.
const SOLO_TIME: Duration = Duration::from_millis(4);

/// What all workers share.
pub struct Query<'a> {
    pub program: &'a Program,
    pub options: &'a Options,
    pub assumptions: Vec<Literal>,
    pub store: Option<&'a Arc<Store>>,
    pub definitions: &'a Arc<TermMap<Term>>,
    /// Gives a checked witness at a guess, or if asked to be thorough, near it.
    pub confirm: &'a (dyn Fn(&Guess, bool) -> Option<Assignment> + Sync),
    /// The work of all calls to `confirm` so far.
    pub witness_work: &'a (dyn Fn() -> u64 + Sync),
    pub deadline: &'a Deadline,
}

struct Round {
    resolution: f64,
    patience: usize,
    set_aside: AtomicUsize,
    limit: Limit,
}

/// What to do once propagation has come to rest.
enum Move {
    Propagate,
    Decide(Literal),
    SetAside,
    Stop(Assignment),
}

/// Why a worker stopped.
enum Ending {
    Exhausted,
    Witness(Assignment),
    /// Time, or patience with boxes set aside, ran out; or another worker has the answer.
    Interrupted,
    WorthSharing,
}

#[derive(Clone)]
struct Search<'a> {
    query: &'a Query<'a>,
    round: &'a Round,
    state: State,
    base: usize,
    relaxation: Option<Relaxation<'a>>,
    falsifier: Falsifier<'a>,
    justifier: Justifier,
    splitter: Splitter,
    schedule: Schedule,
    progress: Progress,
    sidelines: Sidelines<'a>,
    /// The work that neither the trail nor the simplex counts.
    toil: u64,
    /// What those two had counted before this search.
    earlier_work: u64,
    plain: Option<Plain>,
    candidate: Option<Assignment>,
    /// The conflicts since the last restart that arose while Booleans were being decided.
    unrest: u64,
    statistics: Statistics,
    /// The grid's search skips solutions on purpose, so the audit leaves its clauses alone.
    #[cfg(test)]
    is_grid: bool,
}

pub fn solve(query: &Query, state: &mut State, statistics: &mut Statistics) -> Outcome {
    let rounds = if query.options.min_width.is_some() { &[(0.0, 1)] } else { &ROUNDS[..] };
    let mut outcome = Outcome::Unknown;
    for &(resolution, patience) in rounds {
        if let Some(store) = query.store {
            *state = State::default();
            state.logger = Some(Logger::new(store.clone()));
        }
        state.catch_up(query.program);
        let round = Round { resolution, patience, set_aside: 0.into(), limit: Limit::new(query.deadline) };
        let (ending, candidate) = if state.is_refuted {
            (Ending::Exhausted, None)
        } else if let Err(conflict) = assume(query, state) {
            state.record(query.program, None, 1, |logger, sources| logger.refute(conflict, sources));
            (Ending::Exhausted, None)
        } else {
            let mut search = Search::new(query, &round, std::mem::take(state));
            let ending = search.run();
            *statistics += &search.statistics;
            *state = search.state;
            (ending, search.candidate)
        };
        statistics.propagations += std::mem::take(&mut state.trail.assigned);
        state.end_query();
        let set_aside = round.set_aside.load(Ordering::Relaxed);
        match ending {
            Ending::Witness(witness) => return Outcome::Sat(witness),
            Ending::Exhausted if set_aside == 0 => return Outcome::Unsat,
            Ending::Interrupted if query.deadline.stop.is_requested() => return Outcome::Unknown,
            Ending::Interrupted if set_aside < patience => return Outcome::Timeout,
            _ => outcome = candidate.map_or(outcome, Outcome::Candidate),
        }
    }
    outcome
}

fn assume(query: &Query, state: &mut State) -> Result<(), Conflict> {
    state.propagator.min_progress = query.options.min_progress;
    state.trail.open_level();
    query.assumptions.iter().try_for_each(|&literal| state.trail.assign(literal, Reason::Given))?;
    state.propagate(query.program)
}

impl<'a> Search<'a> {
    fn new(query: &'a Query<'a>, round: &'a Round, mut state: State) -> Self {
        let Query { program, options, .. } = *query;
        let relaxes = options.engine == Engine::Full && program.is_nonlinear;
        state.propagator.skip_dense = relaxes && program.is_network();
        let relaxation =
            relaxes.then(|| Relaxation::new(program, &state.trail, &round.limit, options.threads));
        Self { relaxation, ..Self::without_relaxation(query, round, state) }
    }

    fn without_relaxation(query: &'a Query<'a>, round: &'a Round, state: State) -> Self {
        let Query { program, options, .. } = *query;
        let plain = Plain::new(program, options);
        Self {
            query,
            round,
            base: 1,
            relaxation: None,
            falsifier: Falsifier::new(program, &query.assumptions, options.seed ^ round.resolution.to_bits()),
            splitter: Splitter::new(program, &state.trail, program.is_network() || plain.is_some()),
            plain,
            schedule: Schedule::default(),
            progress: Progress::default(),
            justifier: Justifier::default(),
            sidelines: Sidelines::default(),
            toil: 0,
            earlier_work: state.work(),
            candidate: None,
            unrest: 0,
            statistics: Statistics::default(),
            state,
            #[cfg(test)]
            is_grid: false,
        }
    }

    fn run(&mut self) -> Ending {
        let start = Instant::now();
        let is_worth_sharing = |search: &mut Self| {
            search.query.options.threads > 1 && search.state.trail.level() > 1 && start.elapsed() > SOLO_TIME
        };
        match self.explore(is_worth_sharing) {
            Ending::WorthSharing => Pool::share(self),
            ending => ending,
        }
    }

    /// Searches all that lies above the base level. `pause` is asked before each decision.
    fn explore(&mut self, mut pause: impl FnMut(&mut Self) -> bool) -> Ending {
        while !self.round.limit.is_reached() {
            let step = self.state.propagate(self.query.program).and_then(|()| self.examine());
            #[cfg(test)]
            let step = self.audit_step(step);
            let (conflict, is_genuine) = match step {
                Ok(Move::Propagate) => continue,
                Ok(Move::Decide(literal)) => {
                    let is_paused = pause(self);
                    self.decide(literal);
                    if is_paused {
                        return Ending::WorthSharing;
                    }
                    continue;
                }
                Ok(Move::Stop(witness)) => return Ending::Witness(witness),
                Ok(Move::SetAside) => {
                    if self.round.set_aside.fetch_add(1, Ordering::Relaxed) + 1 >= self.round.patience {
                        break;
                    }
                    (self.decisions(), false)
                }
                // Splits are refuted only under the assumptions, so that clause ends with the query.
                Err(conflict) => self.refuted_splits().map_or((conflict, true), |splits| (splits, false)),
            };
            if !self.learn(conflict, is_genuine) {
                return Ending::Exhausted;
            }
        }
        Ending::Interrupted
    }

    /// The decisions above the base, which lead to the present box.
    fn decisions(&self) -> Conflict {
        let trail = &self.state.trail;
        Conflict::among((self.base + 1..=trail.level()).map(|level| trail.decision(level)).collect())
    }

    /// The work so far, without that of the sidelines.
    fn work(&self) -> u64 {
        (self.toil + self.state.work()).saturating_sub(self.earlier_work)
    }

    fn decide(&mut self, literal: Literal) {
        self.toil += 5;
        assert!(self.state.trail.is_open(literal), "a decision is neither true nor false");
        self.statistics.decisions += 1;
        self.state.trail.open_level();
        self.state.trail.assign(literal, Reason::Given).expect("an open literal has no conflict");
    }

    fn record<T>(&mut self, write: impl FnOnce(&mut Logger, Sources) -> T) -> Option<T> {
        self.state.record(self.query.program, self.relaxation.as_ref(), self.base, write)
    }

    fn backtrack(&mut self, level: usize) {
        self.state.backtrack(level);
        self.justifier.backtrack(level);
        if let Some(relaxation) = &mut self.relaxation {
            relaxation.backtrack(&self.state.trail);
        }
    }
}
