//! What a conflict teaches, and when the search starts afresh.

use super::Search;
use super::state::State;
use crate::proof::literal::Literal;
use crate::solver::cdcl::{Conflict, Learned, Reason};
use crate::solver::theories::intervals::Explainer;

const RESTART_CONFLICTS: u64 = 100;

impl Search<'_> {
    /// Learns a clause and jumps back. Gives `false` if the conflict reaches down to the base.
    pub(super) fn learn(&mut self, mut conflict: Conflict, mut is_genuine: bool) -> bool {
        loop {
            self.statistics.conflicts += 1;
            self.toil += 30;
            let Conflict { literals, cause } = conflict;
            let Some(mut learned) = self.analyze(literals) else {
                self.record(|logger, sources| logger.conclude(cause, sources));
                return false;
            };
            let lemma = self.record(|logger, sources| logger.learn(&learned.literals, cause, sources));
            // A lemma holds only in the scope that it was filed in.
            learned.temporary |= !is_genuine || lemma.is_some();
            let activities = &mut self.state.activities;
            learned.literals.iter().for_each(|literal| activities.bump(literal.var()));
            activities.decay();
            #[cfg(test)]
            self.audit_clause(&learned);
            self.statistics.learned_clauses += 1;
            self.backtrack(learned.backjump);
            match self.state.clauses.learn(learned, lemma, &mut self.state.trail) {
                Ok(()) => break,
                Err(next) => (conflict, is_genuine) = (next, true),
            }
        }
        self.state.clauses.reduce(&self.state.trail);
        self.unrest += u64::from(self.schedule.is_deciding_booleans);
        true
    }

    fn analyze(&mut self, conflict: Vec<Literal>) -> Option<Learned> {
        let State { trail, clauses, analyzer, activities, logger, .. } = &mut self.state;
        let mut note = |position: Option<usize>, literals: &[Literal]| {
            logger.iter_mut().for_each(|logger| logger.note(position, literals, trail, self.base));
        };
        note(None, &conflict);
        let mut explainer = Explainer::default();
        analyzer.analyze(conflict, trail, self.base, |position, reasons| {
            let (entry, mut is_temporary) = (trail.entries()[position], false);
            activities.bump(entry.literal.var());
            match (entry.reason, &self.relaxation) {
                (Reason::Clause(id), _) => is_temporary = clauses.explain(id, entry.literal.side, reasons),
                (Reason::Operator(y), _) => {
                    explainer.explain(self.query.program, trail, position, y, reasons)
                }
                (Reason::Relaxation(id), Some(relaxation)) => relaxation.explain(id, reasons),
                _ => unreachable!("a decision is the last of its level to be resolved"),
            }
            note(Some(position), reasons);
            is_temporary
        })
    }

    /// Restarts after the Luby sequence. Boxes are searched to the end, since little would be kept.
    pub(super) fn restart_if_due(&mut self) -> bool {
        let mut index = self.statistics.restarts + 1;
        while !(index + 1).is_power_of_two() {
            index -= (1 << index.ilog2()) - 1;
        }
        let is_due = self.unrest >= RESTART_CONFLICTS * index.div_ceil(2);
        if is_due {
            (self.unrest, self.statistics.restarts) = (0, self.statistics.restarts + 1);
            self.backtrack(self.base);
        }
        is_due
    }
}
