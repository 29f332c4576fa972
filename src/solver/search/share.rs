//! Several threads on one query. A busy worker gives an idle one the other half of its first
//! decision, and from then on takes its own half for granted.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard};

use super::{Ending, Search};
use crate::proof::literal::Literal;
use crate::solver::cdcl::Reason;
use crate::solver::limit::Limit;
use crate::solver::outcome::Statistics;
use crate::solver::proof_log::Id;

/// A part of the search: where these literals hold.
struct Cube {
    literals: Vec<Literal>,
    /// In the store, if there is one.
    scope: Option<Id>,
}

pub struct Pool {
    work: Mutex<Work>,
    changed: Condvar,
    /// The idle workers for whom there is no cube yet.
    hungry: AtomicUsize,
}

struct Work {
    cubes: Vec<Cube>,
    busy: usize,
    is_over: bool,
}

/// Ends the search for all when its worker ends, even by a panic.
struct Seat<'a> {
    pool: &'a Pool,
    limit: &'a Limit,
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.limit.settle();
        self.pool.work().is_over = true;
        self.pool.changed.notify_all();
    }
}

impl Pool {
    pub(super) fn share(first: &mut Search) -> Ending {
        let threads = first.query.options.threads;
        let work = Mutex::new(Work { cubes: Vec::new(), busy: threads, is_over: false });
        let pool = &Self { work, changed: Condvar::new(), hungry: AtomicUsize::new(0) };
        first.relaxation.iter_mut().for_each(|relaxation| relaxation.keep_to_one_thread());
        // A helper deletes the clauses behind these.
        let given = first.given();
        first.record(|logger, sources| logger.derive(given, sources));
        std::thread::scope(|scope| {
            let helpers: Vec<_> = (1..threads)
                .map(|_| {
                    let mut helper = Search { statistics: Statistics::default(), ..first.clone() };
                    (helper.falsifier.rng, helper.state.trail.assigned) = (first.falsifier.rng.fork(), 0);
                    scope.spawn(move || (pool.serve(&mut helper, false), helper))
                })
                .collect();
            let mut ending = pool.serve(first, true);
            for helper in helpers {
                let (theirs, helper) = helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                first.statistics += &helper.statistics;
                first.statistics.propagations += helper.state.trail.assigned;
                first.candidate = first.candidate.take().or(helper.candidate);
                ending = match (ending, theirs) {
                    (found @ Ending::Witness(_), _) | (_, found @ Ending::Witness(_)) => found,
                    (Ending::Exhausted, Ending::Exhausted) => Ending::Exhausted,
                    _ => Ending::Interrupted,
                };
            }
            ending
        })
    }

    fn work(&self) -> MutexGuard<'_, Work> {
        self.work.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Gives `Exhausted` only once no worker has anything left.
    fn serve(&self, search: &mut Search, mut has_work: bool) -> Ending {
        let _seat = Seat { pool: self, limit: &search.round.limit };
        loop {
            if has_work {
                match search.explore(|search| self.donate(search)) {
                    Ending::Exhausted => {}
                    ending => return ending,
                }
            }
            let mut work = self.work();
            work.busy -= 1;
            self.hungry.fetch_add(1, Ordering::Relaxed);
            let is_waiting = |work: &mut Work| work.cubes.is_empty() && work.busy > 0 && !work.is_over;
            work =
                self.changed.wait_while(work, is_waiting).unwrap_or_else(std::sync::PoisonError::into_inner);
            let Some(cube) = work.cubes.pop() else {
                return if work.busy == 0 { Ending::Exhausted } else { Ending::Interrupted };
            };
            work.busy += 1;
            drop(work);
            has_work = search.enter(&cube);
        }
    }

    /// Never asks for a pause.
    fn donate(&self, search: &mut Search) -> bool {
        let claim =
            || self.hungry.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_sub(1));
        if search.state.trail.level() > search.base && claim().is_ok() {
            let (given, trail) = (search.given(), &search.state.trail);
            let decision = trail.decision(search.base + 1);
            let literals = given.iter().map(|&at| trail.entries()[at].literal).chain([!decision]).collect();
            let scope = search.record(|logger, sources| logger.split(decision, given, sources));
            search.base += 1;
            self.work().cubes.push(Cube { literals, scope });
            self.changed.notify_one();
        }
        false
    }
}

impl Search<'_> {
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
        self.record(|logger, sources| logger.enter(cube.scope, sources.trail.entries().len()));
        let (trail, clauses) = (&mut self.state.trail, &mut self.state.clauses);
        trail.open_level();
        let entered = clauses.drop_temporary(trail).and_then(|()| {
            cube.literals.iter().try_for_each(|&literal| trail.assign(literal, Reason::Given))
        });
        entered.map_err(|conflict| self.record(|logger, sources| logger.refute(conflict, sources))).is_ok()
    }
}
