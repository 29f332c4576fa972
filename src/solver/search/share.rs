//! Several threads on one query. A busy worker gives an idle one the other half of its first
//! decision, and from then on takes its own half for granted.

use super::{Ending, Search};
use crate::pool::{self, Donor};
use crate::proof::literal::Literal;
use crate::solver::cdcl::Reason;
use crate::solver::limit::Limit;
use crate::solver::proof_log::Id;
use crate::solver::statistics::Statistics;

/// A part of the search: where these literals hold.
struct Cube {
    literals: Vec<Literal>,
    /// Its scope in the certificate, if there is one.
    scope: Option<Id>,
    /// Its job in the ledger of progress, if there is one.
    job: Option<usize>,
}

/// Ends the search for all workers unless it is disarmed, and so even after a panic.
pub struct Alarm<'a>(pub Option<&'a Limit>);

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        self.0.into_iter().for_each(Limit::settle);
    }
}

impl Search<'_> {
    /// Goes on with all threads. Gives `Exhausted` only once every part is.
    pub(super) fn share(&mut self) -> Ending {
        // A helper deletes the clauses behind these.
        let given = self.given();
        self.record(|logger, graph| logger.derive(given, graph));
        let mut helpers = self.start_helpers(self.threads);
        let mut workers: Vec<_> =
            [&mut *self].into_iter().chain(&mut helpers).map(|search| (search, None)).collect();
        let drained = pool::drain([None], &mut workers, |(search, witness), cube, donor| {
            let mut alarm = Alarm(Some(&search.round.limit));
            let has_work = cube.is_none_or(|cube| search.enter(&cube));
            let ending =
                if has_work { search.explore(|search| search.donate(donor)) } else { Ending::Exhausted };
            search.track_ending(&ending);
            match ending {
                Ending::Exhausted => alarm.0 = None,
                Ending::Witness(found) => *witness = Some(found),
                _ => {}
            }
            alarm.0.map_or(Ok(()), |_| Err(()))
        });
        let witness = workers.into_iter().find_map(|(_, witness)| witness);
        self.take_in(helpers);
        witness.map_or(drained.map_or(Ending::Interrupted, |()| Ending::Exhausted), Ending::Witness)
    }

    /// Copies of this search, one for each further thread.
    pub(super) fn start_helpers(&mut self, threads: usize) -> Vec<Self> {
        self.threads = 1;
        self.scheduler.report(&mut self.statistics);
        let new_helper = |_| {
            let mut helper = Search { statistics: Statistics::default(), ..self.clone() };
            (helper.falsifier.rng, helper.state.trail.assigned) = (self.falsifier.rng.fork(), 0);
            helper
        };
        (1..threads).map(new_helper).collect()
    }

    pub(super) fn take_in(&mut self, helpers: Vec<Self>) {
        for mut helper in helpers {
            helper.scheduler.report(&mut self.statistics);
            self.statistics += &helper.statistics;
            self.statistics.propagations += helper.state.trail.assigned;
            self.candidate = self.candidate.take().or(helper.candidate);
        }
    }

    /// Never asks for a pause.
    fn donate(&mut self, donor: &Donor<Option<Cube>>) -> bool {
        if self.state.trail.level() > self.base {
            donor.donate(|| {
                let (given, trail) = (self.given(), &self.state.trail);
                let decision = trail.decision(self.base + 1);
                let literals =
                    given.iter().map(|&at| trail.entries()[at].literal).chain([!decision]).collect();
                let scope = self.record(|logger, graph| logger.split(decision, given, graph));
                self.base += 1;
                Some(Cube { literals, scope, job: self.tracker.as_mut().map(|own| own.donate(self.base)) })
            });
        }
        false
    }

    /// The positions of the entries from level 1 to the base that propagation would not find again.
    fn given(&self) -> Vec<usize> {
        let entries = self.state.trail.entries().iter().enumerate();
        let assumed = entries.filter(|(_, entry)| (1..=self.base).contains(&(entry.level as usize)));
        assumed
            .filter(|(_, entry)| matches!(entry.reason, Reason::Given | Reason::Clause(_)))
            .map(|(at, _)| at)
            .collect()
    }

    /// Leaves the last cube for a new one, and says whether anything is left to search there.
    fn enter(&mut self, cube: &Cube) -> bool {
        self.backtrack(1);
        self.base = 2;
        self.tracker.iter_mut().zip(cube.job).for_each(|(tracker, job)| tracker.enter(job));
        self.record(|logger, graph| logger.enter(cube.scope, graph.trail.entries().len()));
        let (trail, clauses) = (&mut self.state.trail, &mut self.state.clauses);
        trail.open_level();
        let entered = clauses.drop_temporary(trail).and_then(|()| {
            cube.literals.iter().try_for_each(|&literal| trail.assign(literal, Reason::Given))
        });
        entered.map_err(|conflict| self.record(|logger, graph| logger.refute(conflict, graph))).is_ok()
    }
}
