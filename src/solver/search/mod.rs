//! The search: CDCL over interval bounds, as in iSAT (Fränzle et al., 2007).
//!
//! It propagates, gives the theories their turns, and then learns from a conflict or decides. Level 0
//! holds the assertions, and level 1 a query's assumptions. A worker never backtracks below its base
//! level, which rises above 1 when it shares the search with others.

#[cfg(test)]
mod audit;
mod bisect;
mod branch;
mod grid;
mod justify;
mod learn;
mod polarity;
mod portfolio;
mod scheduler;
mod share;
mod state;
mod tracker;
mod turns;
mod witness;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

pub use state::State;

use super::cdcl::{Conflict, Reason};
use super::falsify::{Falsifier, Guess};
use super::limit::{Deadline, Limit};
use super::options::{Engine, Options, Runtimes};
use super::outcome::Outcome;
use super::program::Program;
use super::progress::Monitor;
use super::proof_log::{ImplicationGraph, Logger, Store};
use super::statistics::Statistics;
use super::theories::{self, Advice, Setup, Theory};
use super::tunables;
use crate::formula::{Assignment, Term, TermMap};
use crate::numbers::Interval;
use crate::proof::literal::Literal;
use bisect::Bisector;
use grid::Grid;
use justify::Justifier;
use portfolio::Exchange;
use scheduler::{Scheduler, Task};
use tracker::Tracker;

/// What all workers share.
pub struct Query<'a> {
    pub program: &'a Program,
    pub options: &'a Options,
    pub assumptions: Vec<Literal>,
    pub store: Option<&'a Arc<Store>>,
    pub definitions: &'a Arc<TermMap<Term>>,
    /// Gives a checked witness at a guess. If its flag allows a repair, the witness may also lie near the guess.
    pub confirm: &'a (dyn Fn(&Guess, bool) -> Option<Assignment> + Sync),
    /// The ticks of all calls to `confirm` so far.
    pub witness_ticks: &'a (dyn Fn() -> u64 + Sync),
    pub deadline: &'a Deadline,
    pub monitor: Option<&'a Monitor<'a>>,
}

/// The ticks on one thread after which a search gives up.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    pub ticks: u64,
    /// Whether giving up is of any use. That may be dear to find out, so it is asked only once the ticks are spent.
    pub binds: &'a (dyn Fn() -> bool + Sync),
}

impl Budget<'_> {
    pub fn of(ticks: u64) -> Self {
        Self { ticks, binds: &|| true }
    }

    fn is_spent(self, ticks: u64) -> bool {
        ticks >= self.ticks && (self.binds)()
    }
}

/// One pass through the whole search space. It sets a box aside once that is narrower than
/// `resolution`, and ends after `patience` such boxes.
struct Round<'a> {
    resolution: f64,
    patience: usize,
    budget: Budget<'a>,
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
    /// The time, the budget or the patience with boxes set aside ran out, or another worker has the answer.
    Interrupted,
    Paused,
}

/// One worker's part of a round.
#[derive(Clone)]
struct Search<'a> {
    query: &'a Query<'a>,
    round: &'a Round<'a>,
    state: State,
    base: usize,
    /// The threads that a theory may use, which is one once the search itself is shared.
    threads: usize,
    /// The theories that take turns. A place is empty during that theory's own turn.
    theories: Vec<Option<Box<dyn Theory + 'a>>>,
    scheduler: Scheduler,
    advice: Advice,
    /// Who gets the credit for the next conflict.
    last_deducer: Option<Task>,
    falsifier: Falsifier<'a>,
    /// Once they have started, they take turns.
    grids: Option<VecDeque<Grid<'a>>>,
    justifier: Justifier,
    bisector: Option<Bisector>,
    /// The free numbers' ranges under the assumptions, and where the last descent before any split ran.
    assumed_region: Arc<[Interval]>,
    first_region: Arc<[Interval]>,
    candidate: Option<Assignment>,
    has_begun: bool,
    /// Whether the last decision was on a Boolean.
    is_deciding_booleans: bool,
    conflicts_since_restart: u64,
    decisions_since_conflict: u64,
    /// The latest conflicts in a row that a leader had its lead at.
    led_conflicts: u64,
    statistics: Statistics,
    tracker: Option<Tracker<'a>>,
    /// Only in a portfolio.
    exchange: Option<Exchange>,
    /// The grid's search skips solutions on purpose, so the audit leaves its clauses alone.
    #[cfg(test)]
    is_grid: bool,
}

/// Gives `None` if it has no outcome within the budget.
pub fn solve(
    query: &Query,
    budget: Budget,
    state: &mut State,
    statistics: &mut Statistics,
) -> Option<Outcome> {
    let first_tick = statistics.ticks;
    let rounds = if query.options.min_width.is_some() { &[(0.0, 1)] } else { &tunables::ROUNDS[..] };
    let mut outcome = Outcome::Unknown;
    for &(resolution, patience) in rounds {
        if let Some(store) = query.store {
            state.logger.get_or_insert_default().begin_round(store, &query.assumptions);
        }
        let left = Budget { ticks: budget.ticks.saturating_sub(statistics.ticks - first_tick), ..budget };
        let round = Round {
            resolution,
            patience,
            budget: left,
            set_aside: 0.into(),
            limit: Limit::new(query.deadline),
        };
        state.catch_up(query.program, &round.limit);
        let (ending, candidate) = if state.is_refuted {
            (Ending::Exhausted, None)
        } else if let Err(conflict) = assume(query, state, &round.limit) {
            state.record(query.program, &[], 1, |logger, graph| logger.refute(conflict, graph));
            (Ending::Exhausted, None)
        } else {
            let mut search = Search::new(query, &round, std::mem::take(state));
            let ending = search.run();
            search.scheduler.report(statistics);
            *statistics += &search.statistics;
            search.theories.into_iter().flatten().for_each(|theory| theory.finish(&mut search.state.kept));
            *state = search.state;
            (ending, search.candidate)
        };
        statistics.propagations += std::mem::take(&mut state.trail.assigned);
        state.end_query(query.program);
        let set_aside = round.set_aside.load(Ordering::Relaxed);
        match ending {
            Ending::Witness(witness) => return Some(Outcome::Sat(witness)),
            Ending::Exhausted if set_aside == 0 => return Some(Outcome::Unsat),
            Ending::Interrupted if query.deadline.stop.is_requested() => return Some(Outcome::Unknown),
            Ending::Interrupted if budget.is_spent(statistics.ticks - first_tick) => return None,
            Ending::Interrupted if set_aside < patience => return Some(Outcome::Timeout),
            _ => outcome = candidate.map_or(outcome, Outcome::Candidate),
        }
    }
    Some(outcome)
}

fn assume(query: &Query, state: &mut State, limit: &Limit) -> Result<(), Conflict> {
    state.intervals.min_progress = query.options.min_progress;
    state.trail.open_level();
    query.assumptions.iter().try_for_each(|&literal| state.trail.assign(literal, Reason::Given))?;
    state.propagate(query.program, limit).map_err(|(conflict, _)| conflict)
}

impl<'a> Search<'a> {
    fn new(query: &'a Query<'a>, round: &'a Round<'a>, mut state: State) -> Self {
        let State { trail, kept, .. } = &mut state;
        let theories = match query.options.engine {
            Engine::Full => theories::start_all(&mut Setup {
                program: query.program,
                limit: &round.limit,
                univariates: theories::composites::find(query.program, query.options, trail).into(),
                trail,
                kept,
                certifies: query.store.is_some(),
            }),
            Engine::Icp => Vec::new(),
        };
        Self::with_theories(query, round, state, theories)
    }

    fn with_theories(
        query: &'a Query<'a>,
        round: &'a Round<'a>,
        state: State,
        theories: Vec<Option<Box<dyn Theory + 'a>>>,
    ) -> Self {
        let Query { program, options, .. } = *query;
        let region: Arc<[Interval]> = program.free.iter().map(|&var| state.trail.range(var)).collect();
        let mut falsifier =
            Falsifier::new(program, &query.assumptions, options.seed ^ round.resolution.to_bits());
        falsifier.goes_deep = options.runtimes == Runtimes::Exact;
        Self {
            query,
            round,
            state,
            base: 1,
            threads: options.threads,
            scheduler: Scheduler::new(&theories, program, query.store.is_some()),
            theories,
            advice: Advice::default(),
            last_deducer: None,
            falsifier,
            grids: None,
            justifier: Justifier::default(),
            bisector: None,
            first_region: region.clone(),
            assumed_region: region,
            candidate: None,
            has_begun: false,
            is_deciding_booleans: false,
            conflicts_since_restart: 0,
            decisions_since_conflict: 0,
            led_conflicts: 0,
            statistics: Statistics::default(),
            tracker: None,
            exchange: None,
            #[cfg(test)]
            is_grid: false,
        }
    }

    fn run(&mut self) -> Ending {
        let start = Instant::now();
        let is_worth_sharing = |search: &Self| {
            let solo = if search.is_learning() {
                tunables::TIME_BEFORE_DIVIDING_BOOLEANS
            } else {
                tunables::SOLO_TIME
            };
            search.state.trail.level() > 1 && start.elapsed() > solo
        };
        // A certificate keeps each worker's lemmas apart.
        let is_worth_a_portfolio = |search: &Self| {
            search.query.store.is_none()
                && search.query.options.learning
                && search.is_learning()
                && search.statistics.conflicts >= tunables::CONFLICTS_BEFORE_PORTFOLIO
                && start.elapsed() > tunables::SOLO_TIME
        };
        self.start_tracking();
        let mut ending = self.explore(|search| {
            search.threads > 1 && (is_worth_sharing(search) || is_worth_a_portfolio(search))
        });
        if matches!(ending, Ending::Paused) && !is_worth_sharing(self) {
            ending = self.run_portfolio(is_worth_sharing);
        }
        self.track_ending(&ending);
        if matches!(ending, Ending::Paused) { self.share() } else { ending }
    }

    /// Whether clauses do the work, and not the relaxation.
    fn is_learning(&self) -> bool {
        self.is_deciding_booleans && 2 * self.statistics.relaxation_conflicts <= self.statistics.conflicts
    }

    /// Searches all that lies above the base level. `pause` is asked before each decision.
    fn explore(&mut self, mut pause: impl FnMut(&mut Self) -> bool) -> Ending {
        while !self.round.budget.is_spent(self.scheduler.total()) && !self.round.limit.is_reached() {
            let step = self.propagate().and_then(|()| self.next_move());
            #[cfg(test)]
            let step = self.audit_step(step);
            let (conflict, is_genuine) = match step {
                Ok(Move::Propagate) => continue,
                Ok(Move::Decide(literal)) => {
                    let is_paused = pause(self);
                    self.decide(literal);
                    if is_paused {
                        return Ending::Paused;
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
                Err(conflict) => (conflict, true),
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

    fn propagate(&mut self) -> Result<(), Conflict> {
        // A leader bounds the dense blocks on every box, and never less tightly than intervals do.
        self.state.intervals.skips_dense_blocks = self.scheduler.leader().is_some();
        let result = self.state.propagate(self.query.program, &self.round.limit);
        for (task, ticks) in state::EAGER.into_iter().zip(std::mem::take(&mut self.state.unbooked)) {
            self.scheduler.charge(task, ticks);
        }
        result.map_err(|(conflict, task)| {
            self.last_deducer.get_or_insert(task);
            conflict
        })
    }

    fn decide(&mut self, literal: Literal) {
        self.scheduler.charge(Task::Search, tunables::TICKS_PER_DECISION);
        self.decisions_since_conflict += 1;
        self.last_deducer = None;
        assert!(self.state.trail.is_open(literal), "a decision is neither true nor false");
        self.statistics.decisions += 1;
        self.track_decision(literal);
        let (State { intervals, trail, .. }, Query { program, options, .. }) = (&mut self.state, self.query);
        if intervals.floors.is_empty() && options.engine == Engine::Full {
            intervals.set_floors(
                trail,
                program.size(),
                tunables::FLOOR_OF_RESOLUTION * self.round.resolution,
            );
        }
        self.state.trail.open_level();
        self.state.trail.assign(literal, Reason::Given).expect("an open literal has no conflict");
    }

    fn record<T>(&mut self, write: impl FnOnce(&mut Logger, ImplicationGraph) -> T) -> Option<T> {
        self.state.record(self.query.program, &self.theories, self.base, write)
    }

    fn backtrack(&mut self, level: usize) {
        self.state.backtrack(level);
        self.justifier.backtrack(level);
        self.tracker.iter_mut().for_each(|tracker| tracker.backtrack(level));
        self.theories.iter_mut().flatten().for_each(|theory| theory.backtrack(&self.state.trail));
        (self.advice, self.last_deducer) = (Advice::default(), None);
    }
}
