//! Several threads on one query. A busy worker gives an idle one the other half of its first
//! decision, and from then on takes its own half for granted.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard};

use super::{Ending, Search};
use crate::proof::literal::Literal;
use crate::solver::cdcl::Reason;
use crate::solver::outcome::Statistics;

/// A part of the search: where these literals hold.
type Cube = Vec<Literal>;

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
struct Seat<'a>(&'a Pool, &'a crate::solver::limit::Limit);

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.1.settle();
        self.0.work().is_over = true;
        self.0.changed.notify_all();
    }
}

impl Pool {
    pub(super) fn share(first: &mut Search) -> Ending {
        let threads = first.query.options.threads;
        let work = Mutex::new(Work { cubes: Vec::new(), busy: threads, is_over: false });
        let pool = &Self { work, changed: Condvar::new(), hungry: AtomicUsize::new(0) };
        first.relaxation.iter_mut().for_each(|relaxation| relaxation.keep_to_one_thread());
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
        let _seat = Seat(self, &search.round.limit);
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
        let trail = &search.state.trail;
        let claim =
            || self.hungry.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_sub(1));
        if trail.level() > search.base && claim().is_ok() {
            let levels = 1..=search.base;
            let assumed = trail.entries().iter().filter(|entry| levels.contains(&(entry.level as usize)));
            let given = assumed.filter(|entry| matches!(entry.reason, Reason::Given | Reason::Clause(_)));
            search.base += 1;
            self.work()
                .cubes
                .push(given.map(|entry| entry.literal).chain([!trail.decision(search.base)]).collect());
            self.changed.notify_one();
        }
        false
    }
}

impl Search<'_> {
    /// Leaves the last cube for a new one, and says whether anything is left to search there.
    fn enter(&mut self, cube: &[Literal]) -> bool {
        self.backtrack(1);
        self.base = 2;
        let (trail, clauses) = (&mut self.state.trail, &mut self.state.clauses);
        trail.open_level();
        clauses.drop_temporary(trail).is_ok()
            && cube.iter().all(|&literal| trail.assign(literal, Reason::Given).is_ok())
    }
}
