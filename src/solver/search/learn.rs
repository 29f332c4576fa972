//! What a conflict teaches, and when the search starts afresh.

use super::Search;
use super::scheduler::Task;
use super::state::State;
use crate::proof::literal::Literal;
use crate::solver::cdcl::{Conflict, Learned, Reason};
use crate::solver::theories::{Explainer, Theories};
use crate::solver::tunables;

impl Search<'_> {
    /// Learns a clause and jumps back. Gives `false` if the conflict reaches down to the base.
    pub(super) fn learn(&mut self, mut conflict: Conflict, mut is_genuine: bool) -> bool {
        self.scheduler.credit(self.last_deducer.unwrap_or(Task::Search));
        self.decisions_since_conflict = 0;
        loop {
            self.statistics.conflicts += 1;
            self.scheduler.charge(Task::Search, tunables::TICKS_PER_CONFLICT);
            let Conflict { literals, cause } = conflict;
            let Some(mut learned) = self.analyze(literals) else {
                self.record(|logger, graph| logger.conclude(cause, graph));
                return false;
            };
            learned.temporary |= !is_genuine;
            let lemma = self.record(|logger, graph| logger.learn(&mut learned, cause, graph));
            #[cfg(test)]
            self.audit_clause(&learned);
            self.statistics.learned_clauses += 1;
            self.exchange.iter().for_each(|exchange| exchange.send(&learned));
            self.backtrack(learned.backjump);
            self.track_flip(learned.literals[0]);
            match self.state.clauses.learn(learned, lemma, &mut self.state.trail) {
                Ok(()) => break,
                Err(next) => {
                    self.scheduler.credit(Task::Clauses);
                    (conflict, is_genuine) = (next, true);
                }
            }
        }
        let is_led = self.scheduler.leader().is_some();
        self.led_conflicts = if is_led { self.led_conflicts + 1 } else { 0 };
        if !self.query.options.learning {
            self.state.clauses.forget(0, &mut self.state.trail);
        } else if self.led_conflicts == tunables::CONFLICTS_REMEMBERED_BY_LEADER {
            self.led_conflicts = 0;
            self.state.clauses.forget(tunables::KEPT_LENGTH, &mut self.state.trail);
        }
        self.state.clauses.reduce(&mut self.state.trail);
        self.conflicts_since_restart += u64::from(self.is_deciding_booleans && !is_led);
        true
    }

    fn analyze(&mut self, conflict: Vec<Literal>) -> Option<Learned> {
        let decay = if self.is_early() { tunables::ACTIVITY_DECAY } else { tunables::LATE_ACTIVITY_DECAY };
        let State { trail, clauses, intervals, analyzer, activities, logger, .. } = &mut self.state;
        let mut note = |position: Option<usize>, literals: &[Literal]| {
            logger.iter_mut().for_each(|logger| logger.note(position, literals, trail, self.base));
        };
        note(None, &conflict);
        let theories = Theories { clauses, intervals, scheduled: &self.theories };
        let (mut explainer, mut used) = (Explainer::new(self.query.program, trail, theories), Vec::new());
        let learned = analyzer.analyze(conflict, trail, clauses, self.base, |position, reasons| {
            let entry = trail.entries()[position];
            assert!(entry.reason != Reason::Given, "a decision is the last of its level to be resolved");
            activities.bump(entry.literal.var());
            explainer.explain(position, reasons);
            note(Some(position), reasons);
            let Reason::Clause(id) = entry.reason else { return false };
            used.push(id);
            clauses.is_temporary(id)
        });
        if let Some(logger) = logger {
            analyzer.implied.sort_unstable_by(|a, b| b.cmp(a));
            for &position in &analyzer.implied {
                let mut reasons = Vec::new();
                explainer.explain(position, &mut reasons);
                logger.note(Some(position), &reasons, trail, self.base);
            }
        }
        if learned.is_some() {
            analyzer.involved(trail).for_each(|var| activities.bump(var));
            activities.decay(decay);
        }
        used.into_iter().for_each(|id| clauses.note_use(id));
        learned
    }

    fn is_early(&self) -> bool {
        self.statistics.restarts < tunables::EARLY_RESTARTS
    }

    /// Restarts after the Luby sequence. Only conflicts among Booleans count, and none beside a leader:
    /// a search through boxes would lose more by a restart than its clauses keep.
    pub(super) fn restart_if_due(&mut self) -> bool {
        let mut index = self.statistics.restarts + 1;
        while !(index + 1).is_power_of_two() {
            index -= (1 << index.ilog2()) - 1;
        }
        let unit =
            if self.is_early() { tunables::RESTART_CONFLICTS } else { tunables::LATE_RESTART_CONFLICTS };
        let is_due = self.conflicts_since_restart >= unit * index.div_ceil(2);
        if is_due {
            (self.conflicts_since_restart, self.statistics.restarts) = (0, self.statistics.restarts + 1);
            self.backtrack(self.base);
        }
        is_due
    }
}
