//! Several threads on a search that learns among Booleans. All search the whole space, and each passes its clauses to the
//! others, as in ManySAT (Hamadi, Jabbour and Sais, 2009). If they divided it, each part would learn most clauses again.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::scheduler::Task;
use super::share::Alarm;
use super::{Ending, Search};
use crate::pool;
use crate::solver::cdcl::{Conflict, Learned};
use crate::solver::tunables;

/// One worker's end of the exchange of clauses.
#[derive(Clone)]
pub struct Exchange {
    worker: usize,
    /// For each worker, the clauses that it has not yet taken.
    inboxes: Arc<[Mutex<VecDeque<Learned>>]>,
}

impl Exchange {
    fn inbox(&self, worker: usize) -> MutexGuard<'_, VecDeque<Learned>> {
        self.inboxes[worker].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn send(&self, learned: &Learned) {
        if learned.literals.len() <= tunables::MAX_EXCHANGED_LENGTH {
            let others = (0..self.inboxes.len()).filter(|&worker| worker != self.worker);
            others.for_each(|worker| self.inbox(worker).push_back(learned.clone()));
        }
    }

    fn receive(&self) -> Option<Learned> {
        self.inbox(self.worker).pop_front()
    }
}

impl Search<'_> {
    /// Goes on with several threads, until one has the answer or `is_over` holds for this one.
    pub(super) fn run_portfolio(&mut self, is_over: impl Fn(&Self) -> bool + Sync) -> Ending {
        let (all_threads, threads) = (self.threads, self.threads.min(tunables::MAX_PORTFOLIO));
        let mut helpers = self.start_helpers(threads);
        for helper in &mut helpers {
            helper.tracker = None;
            helper.scheduler.become_frugal();
            helper.backtrack(helper.base);
            helper.state.activities.shuffle_phases(&mut helper.falsifier.rng);
        }
        let inboxes: Arc<[_]> = (0..threads).map(|_| Mutex::default()).collect();
        let mut workers: Vec<&mut Self> = [&mut *self].into_iter().chain(&mut helpers).collect();
        for (worker, search) in workers.iter_mut().enumerate() {
            search.exchange = Some(Exchange { worker, inboxes: inboxes.clone() });
        }
        // A theory's turn can be long, so the first worker goes on until every other one has paused.
        let (requests, helping) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let endings = pool::map(0..threads, &mut workers, |search, job| {
            let mut alarm = Alarm(Some(&search.round.limit));
            helping.fetch_add(1, Relaxed);
            let ending = search.explore(|search| {
                let is_asked = requests.fetch_add(usize::from(job == 0 && is_over(search)), Relaxed) > 0;
                is_asked && (job > 0 || helping.load(Relaxed) == 1)
            });
            helping.fetch_sub(1, Relaxed);
            alarm.0.take_if(|_| matches!(ending, Ending::Paused));
            Some(ending)
        });
        (self.threads, self.exchange) = (all_threads, None);
        self.take_in(helpers);
        let rank = |ending: &Ending| match ending {
            Ending::Witness(_) => 0,
            Ending::Exhausted => 1,
            Ending::Interrupted => 2,
            Ending::Paused => 3,
        };
        endings.into_iter().min_by_key(rank).expect("the first worker has run")
    }

    /// Takes in the other workers' clauses, and says whether the trail has changed.
    pub(super) fn import_clauses(&mut self) -> Result<bool, Conflict> {
        let mut has_changed = false;
        while let Some(mut learned) = self.exchange.as_ref().and_then(Exchange::receive) {
            if learned.literals.len() == 1 {
                self.backtrack(self.base);
                has_changed = true;
            }
            // The watches go to literals that are not false, or else to those that became so last.
            let (trail, clauses) = (&mut self.state.trail, &mut self.state.clauses);
            learned.literals.sort_by_cached_key(|&literal| {
                Reverse(if trail.holds(!literal) { trail.origin(!literal) } else { Some(usize::MAX) })
            });
            let before = trail.entries().len();
            clauses.learn(learned, None, trail).inspect_err(|_| self.last_deducer = Some(Task::Clauses))?;
            has_changed |= trail.entries().len() > before;
        }
        Ok(has_changed)
    }
}
