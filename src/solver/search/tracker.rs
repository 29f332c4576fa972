//! A worker's reports on its [progress](crate::solver::progress). None of this steers the search.

use std::time::Instant;

use super::{Ending, Search};
use crate::formula::Sort;
use crate::proof::literal::Literal;
use crate::solver::program::Op;
use crate::solver::progress::{Edge, Job, Monitor};
use crate::solver::tunables;

#[derive(Clone)]
pub struct Tracker<'a> {
    monitor: &'a Monitor<'a>,
    /// The position of the worker's job in the ledger.
    job: usize,
    path: Vec<Edge>,
    /// The conflicts in the edges that were undone since the last flip, and the share of the deepest decision among those.
    undone: (u64, f64),
    /// The operands of the widest disjunction among the constraints, in the order of their variables.
    alternatives: Vec<Literal>,
    best_margin: f64,
    next_bound_tick: u64,
    reported: Instant,
}

impl Tracker<'_> {
    pub fn backtrack(&mut self, level: usize) {
        let kept = self.path.partition_point(|edge| edge.level <= level);
        let decision = self.path[kept..].iter().rfind(|edge| edge.conflicts == 0);
        self.undone.1 = decision.map_or(0.5, |edge| edge.share);
        self.undone.0 += self.path.drain(kept..).map(|edge| edge.conflicts).sum::<u64>();
    }

    /// Opens a job for the other side of the decision at this level.
    pub fn donate(&mut self, level: usize) -> usize {
        let last = self.path.partition_point(|edge| edge.level < level);
        let mut path: Vec<Edge> =
            self.path[..=last].iter().map(|&edge| Edge { level: 0, conflicts: 0, ..edge }).collect();
        path[last] = Edge { literal: !path[last].literal, share: 1.0 - path[last].share, ..path[last] };
        self.monitor.update(|ledger| {
            let greatest_margin = ledger.jobs[self.job].greatest_margin;
            ledger.jobs.push(Job { path, is_done: false, greatest_margin });
            ledger.jobs.len() - 1
        })
    }

    pub fn enter(&mut self, job: usize) {
        (self.job, self.undone.0, self.next_bound_tick) = (job, 0, 0);
        self.path = self.monitor.update(|ledger| ledger.jobs[job].path.clone());
    }
}

impl Search<'_> {
    /// Begins a new tree, if anybody follows the query.
    pub(super) fn start_tracking(&mut self) {
        let Some(monitor) = self.query.monitor else { return };
        let disjuncts = |goal: &Literal| match self.query.program.op(goal.var()) {
            Op::All(sides) if goal.side.is_upper() => &sides[..],
            _ => &[],
        };
        let widest = self.falsifier.goals.iter().map(disjuncts).max_by_key(|sides| sides.len());
        let mut alternatives: Vec<Literal> =
            widest.into_iter().flatten().map(|&side| (!side).boolean()).collect();
        alternatives.sort_by_key(|literal| literal.var());
        let root = Job { path: Vec::new(), is_done: false, greatest_margin: f64::INFINITY };
        monitor.update(|ledger| (ledger.jobs, ledger.has_gap) = (vec![root], false));
        self.tracker = Some(Tracker {
            monitor,
            job: 0,
            path: Vec::new(),
            undone: (0, 0.5),
            alternatives,
            best_margin: f64::NEG_INFINITY,
            next_bound_tick: 0,
            reported: Instant::now(),
        });
    }

    /// Comes before the decision. A split counts as halving, but one of n alternatives as an nth.
    pub(super) fn track_decision(&mut self, literal: Literal) {
        let level = self.state.trail.level();
        if level == self.base {
            self.bound_margin();
        }
        let (Some(tracker), trail) = (&mut self.tracker, &self.state.trail) else { return };
        let position = tracker.alternatives.binary_search_by_key(&literal.var(), |own| own.var());
        let share = position.map_or(0.5, |position| {
            let open = tracker.alternatives.iter().filter(|&&own| !trail.holds(!own)).count();
            let each = 1.0 / open.max(2) as f64;
            if tracker.alternatives[position] == literal { each } else { 1.0 - each }
        });
        tracker.path.push(Edge { literal, level: level + 1, share, conflicts: 0 });
        if tracker.reported.elapsed() >= tunables::REPORT_PERIOD {
            self.report(false);
        }
    }

    /// Comes after the backjump, with the literal that the learned clause asserts.
    pub(super) fn track_flip(&mut self, literal: Literal) {
        let Some(tracker) = &mut self.tracker else { return };
        let (conflicts, share) = (1 + std::mem::take(&mut tracker.undone.0), 1.0 - tracker.undone.1);
        tracker.path.push(Edge { literal, level: self.state.trail.level(), share, conflicts });
    }

    /// Comes when the worker leaves its job.
    pub(super) fn track_ending(&mut self, ending: &Ending) {
        self.report(matches!(ending, Ending::Exhausted));
    }

    fn report(&mut self, is_done: bool) {
        let has_gap = self.has_set_aside();
        let Some(tracker) = &mut self.tracker else { return };
        let mut path = tracker.path.clone();
        if is_done {
            // All below the base is closed, and its conflicts are booked on a last edge whose sides are both closed.
            let below = path.split_off(path.partition_point(|edge| edge.level <= self.base));
            let conflicts = 1 + below.iter().map(|edge| edge.conflicts).sum::<u64>();
            path.push(Edge { literal: Literal::TRUE, level: self.base, share: 1.0, conflicts });
        }
        tracker.reported = Instant::now();
        tracker.monitor.update(|ledger| {
            let job = &mut ledger.jobs[tracker.job];
            (job.path, job.is_done, ledger.has_gap) = (path, is_done, ledger.has_gap || has_gap);
        });
    }

    fn has_set_aside(&self) -> bool {
        self.round.set_aside.load(std::sync::atomic::Ordering::Relaxed) > 0
    }

    /// Keeps the best of the falsifier's last points. A component's point is not one of the whole query.
    pub(super) fn track_points(&mut self) {
        let is_whole = |tracker: &&mut Tracker| std::ptr::eq(tracker.monitor.program, self.query.program);
        let Some(tracker) = self.tracker.as_mut().filter(is_whole) else { return };
        if self.query.program.inputs.len() > tunables::MAX_INPUTS_OF_CLOSEST {
            return;
        }
        let (falsifier, sample) = (&self.falsifier, &self.falsifier.sample);
        let margins = |lane, is_measured| {
            falsifier.goals_measured(is_measured).map(move |goal| sample.margin(goal, lane))
        };
        let lanes = (0..sample.lanes).filter(|&lane| margins(lane, false).all(|margin| margin > 0.0));
        let least = lanes.filter_map(|lane| Some((margins(lane, true).reduce(f64::min)?, lane)));
        let best =
            least.filter(|&(margin, _)| margin > tracker.best_margin).max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((margin, lane)) = best else { return };
        tracker.best_margin = margin;
        tracker.monitor.update(|ledger| {
            if ledger.closest.as_ref().is_none_or(|(known, _)| margin > *known) {
                ledger.closest = Some((margin, sample.guess(lane)));
            }
        });
    }

    /// At the base, the bounds hold for all that the worker has left to search.
    fn bound_margin(&mut self) {
        let ticks = self.scheduler.total();
        let Some(tracker) = self.tracker.as_mut().filter(|tracker| ticks >= tracker.next_bound_tick) else {
            return;
        };
        tracker.next_bound_tick = (ticks as f64 * tunables::MARGIN_TICK_GROWTH) as u64;
        let (monitor, job) = (tracker.monitor, tracker.job);
        if self.has_set_aside()
            || self.round.limit.is_reached()
            || !std::ptr::eq(monitor.program, self.query.program)
        {
            return;
        }
        let (goals, mut passes) =
            (self.falsifier.goals_measured(true).collect::<Vec<_>>(), tunables::MARGIN_PASSES);
        let margins = goals.into_iter().rev().map(|goal| self.greatest_margin(goal, 0, &mut passes));
        let bound = margins.fold(f64::INFINITY, f64::min);
        monitor
            .update(|ledger| ledger.jobs[job].greatest_margin = ledger.jobs[job].greatest_margin.min(bound));
    }

    /// An upper bound on the margin by which a literal holds, as the falsifier measures that.
    fn greatest_margin(&mut self, literal: Literal, depth: usize, passes: &mut usize) -> f64 {
        let (program, truth) = (self.query.program, !literal.side.is_upper());
        match program.op(literal.var()) {
            _ if self.state.trail.holds(!literal) => 0.0,
            Op::Atom(atom) => self.greatest_margin(atom.consequence(truth), depth, passes),
            Op::All(sides) if depth < tunables::MARGIN_DEPTH => {
                let parts = sides.iter().map(|&side| if truth { side } else { !side }.boolean());
                let margins = parts.map(|part| self.greatest_margin(part, depth + 1, passes));
                if truth { margins.fold(f64::INFINITY, f64::min) } else { margins.fold(0.0, f64::max) }
            }
            _ if program.sort(literal.var()) == Sort::Bool => f64::INFINITY,
            _ => {
                let mut reach = self.state.trail.bound(!literal.side).value;
                if *passes > 0 {
                    *passes -= 1;
                    let bounds =
                        self.theories.iter_mut().flatten().map(|theory| theory.supremum(!literal.side));
                    reach = bounds.fold(reach, f64::min);
                }
                (literal.value + reach).next_up()
            }
        }
    }
}
