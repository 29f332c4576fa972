//! How far a query has come: what the workers of its search have closed, and how near they are to a solution.
//!
//! The search is read as a binary tree. A decision splits a node, and so does the literal that a learned
//! clause asserts, whose other side is closed by that clause. A worker reports the path to its present
//! node. Only what is reported as closed counts as closed, so a lost report loses work and nothing else.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::falsify::Guess;
use super::program::Program;
use super::tunables;
use crate::formula::Formula;
use crate::proof::literal::Literal;

/// Hears of a query's progress a few times a second, on the threads of the search.
pub type Listener = Arc<dyn Fn(&Formula, &Ledger) + Send + Sync>;

/// One edge of the tree.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub literal: Literal,
    /// The decision level at which it was taken.
    pub level: usize,
    /// The share of its node that lies on this side.
    pub share: f64,
    /// How many conflicts it took to close the other side, or zero if this worker has not closed it.
    pub conflicts: u64,
}

/// A subtree that one worker searches.
#[derive(Clone, Debug)]
pub struct Job {
    pub path: Vec<Edge>,
    /// Whether the node at the end of the path is closed too.
    pub is_done: bool,
    /// No solution in the subtree has a greater margin.
    pub greatest_margin: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub jobs: Vec<Job>,
    /// A box was set aside without a conflict, so nothing is known to be closed.
    pub has_gap: bool,
    /// The best point so far, with its margin.
    pub closest: Option<(f64, Guess)>,
}

impl Ledger {
    /// The share of the tree that is closed. It is below 1, or the query would be decided.
    pub fn proved(&self) -> f64 {
        let closed = |job: &Job| {
            let (closed, rest) = job.path.iter().fold((0.0, 1.0), |(closed, rest), edge| {
                (closed + if edge.conflicts > 0 { rest * (1.0 - edge.share) } else { 0.0 }, rest * edge.share)
            });
            closed + if job.is_done { rest } else { 0.0 }
        };
        self.jobs.iter().filter(|_| !self.has_gap).map(closed).fold(0.0, |a, b| a + b).min(1f64.next_down())
    }

    /// Encloses the greatest margin by which any point meets the constraints.
    pub fn margin(&self) -> (f64, f64) {
        let open = self.jobs.iter().filter(|job| self.has_gap || !job.is_done);
        let high = open.map(|job| job.greatest_margin).reduce(f64::max).unwrap_or(f64::INFINITY);
        let low = self.closest.as_ref().map_or(f64::NEG_INFINITY, |(margin, _)| *margin);
        // The bounds are about solutions only, and any other point has a margin of at most zero.
        (low, high.max(low).max(0.0))
    }
}

/// The ledger while the workers share it.
pub struct Monitor<'a> {
    /// The whole query's program, as opposed to a component's.
    pub program: &'a Program,
    formula: &'a Formula,
    listener: &'a Listener,
    /// With the time of the last report.
    ledger: Mutex<(Ledger, Instant)>,
}

impl<'a> Monitor<'a> {
    pub fn new(program: &'a Program, formula: &'a Formula, listener: &'a Listener) -> Self {
        Self { program, formula, listener, ledger: Mutex::new((Ledger::default(), Instant::now())) }
    }

    /// Changes the ledger, and tells the listener if that is due.
    pub fn update<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> T {
        let (ledger, reported) = &mut *self.lock();
        let result = change(ledger);
        if reported.elapsed() >= tunables::REPORT_PERIOD {
            (self.listener)(self.formula, ledger);
            *reported = Instant::now();
        }
        result
    }

    pub fn finish(self) -> Ledger {
        std::mem::take(&mut self.lock().0)
    }

    fn lock(&self) -> MutexGuard<'_, (Ledger, Instant)> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
