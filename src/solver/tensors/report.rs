//! How far the work on tensors has come, in the terms of a search's progress and statistics.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::is_large;
use crate::formula::tensor::Application;
use crate::formula::{Assignment, Formula};
use crate::proof::literal::Literal;
use crate::solver::falsify::Guess;
use crate::solver::progress::{Edge, Job};
use crate::solver::statistics::Effort;
use crate::solver::{Ledger, Listener, Statistics, tunables};

pub struct Report<'a> {
    application: &'a Application,
    formula: &'a Formula,
    listener: Option<&'a Listener>,
    state: Mutex<State>,
}

struct State {
    counts: Statistics,
    /// The share of the box that is refuted.
    closed: f64,
    greatest_margin: f64,
    closest: Option<(f64, Guess)>,
    reported: Instant,
}

impl State {
    fn ledger(&self) -> Ledger {
        let rest = Edge {
            literal: Literal::TRUE,
            level: 0,
            share: 1.0 - self.closed,
            conflicts: self.counts.conflicts,
        };
        let job = Job { path: vec![rest], is_done: false, greatest_margin: self.greatest_margin };
        Ledger { jobs: vec![job], has_gap: false, closest: self.closest.clone() }
    }
}

impl<'a> Report<'a> {
    pub fn new(application: &'a Application, formula: &'a Formula, listener: Option<&'a Listener>) -> Self {
        let (counts, reported) = (Statistics::default(), Instant::now());
        let state = State { counts, closed: 0.0, greatest_margin: f64::INFINITY, closest: None, reported };
        Self { application, formula, listener, state: state.into() }
    }

    /// After a sweep of the whole box, there is a bound on the margin.
    pub fn sweep(&self, greatest_margin: Option<f64>) {
        self.update(|state| {
            state.counts.relaxations += 1;
            state.greatest_margin = greatest_margin.unwrap_or(state.greatest_margin);
        });
    }

    /// Gives the splits so far, and the share of the box that is refuted.
    pub fn split(&self) -> (u64, f64) {
        self.update(|state| state.counts.decisions += 1);
        let state = self.lock();
        (state.counts.decisions, state.closed)
    }

    /// A box of this depth is refuted.
    pub fn close(&self, depth: usize) {
        self.update(|state| {
            state.closed += 0.5f64.powi(depth as i32);
            state.counts.conflicts += 1;
        });
    }

    pub fn descent(&self, margin: f64, point: impl FnOnce() -> Guess) {
        self.update(|state| {
            if self.listener.is_some() && state.closest.as_ref().is_none_or(|(best, _)| margin > *best) {
                state.closest = Some((margin, point()));
            }
        });
    }

    pub fn witness_check(&self) {
        self.update(|state| state.counts.witness_checks += 1);
    }

    /// Adds to the statistics. If the query `is_open`, the closest point gets its outputs, unless that takes long.
    pub fn finish(self, statistics: &mut Statistics, is_open: bool) -> Ledger {
        let (state, layers) = (self.lock(), &self.application.layers);
        let (mut ledger, mut counts) = (state.ledger(), state.counts.clone());
        counts.relaxation_conflicts = counts.conflicts;
        let ticks = (1 + counts.relaxations) * layers.multiplications() as u64 / tunables::WEIGHTS_PER_TICK;
        counts.add_effort(Effort { name: "tensors", ticks, conflicts: counts.conflicts });
        *statistics += &counts;
        statistics.free_variables = layers.input().size() as u64;
        statistics.variables = layers.iter().map(|layer| layer.layout.size() as u64).sum();
        if let Some((_, guess)) = ledger.closest.as_mut().filter(|_| is_open && !is_large(layers)) {
            let mut point = Assignment { values: guess.iter().cloned().collect(), ..Assignment::default() };
            self.application.complete(&mut point, 1, &|| false);
            guess.extend(self.application.outputs.iter().filter_map(|y| point.values.remove_entry(y)));
        }
        ledger
    }

    /// Changes the state, and tells the listener if that is due.
    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.lock();
        change(&mut state);
        if let Some(listener) = self.listener.filter(|_| state.reported.elapsed() >= tunables::REPORT_PERIOD)
        {
            listener(self.formula, &state.ledger());
            state.reported = Instant::now();
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
