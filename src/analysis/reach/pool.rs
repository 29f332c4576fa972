//! A tree of jobs on several threads. Each worker goes depth first, and gives its oldest job, which
//! is likely its largest, to one that has run out.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

struct Pool<J, E> {
    state: Mutex<State<J, E>>,
    changed: Condvar,
    /// Whether a worker waits for a job, or has failed. It saves the others from locking.
    wants_attention: AtomicBool,
}

struct State<J, E> {
    jobs: Vec<J>,
    busy: usize,
    failure: Option<E>,
}

/// Counts a worker as busy. A panic drops this too, so the others do not wait for ever.
struct Shift<'a, J, E>(&'a Pool<J, E>);

/// Does the jobs and all that `work` adds. The first error ends the work.
pub fn drain<J: Send, W: Send, E: Send>(
    jobs: Vec<J>,
    workers: &mut [W],
    work: impl Fn(&mut W, J, &mut VecDeque<J>) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let state = Mutex::new(State { jobs, busy: 0, failure: None });
    let pool = Pool { state, changed: Condvar::new(), wants_attention: AtomicBool::new(false) };
    let serve = |worker: &mut W| {
        while let Some((job, _shift)) = pool.take() {
            let mut own = VecDeque::from([job]);
            while let Some(job) = own.pop_back() {
                let failure = work(worker, job, &mut own).err();
                if failure.is_some() || pool.wants_attention.load(Ordering::Relaxed) {
                    pool.attend(&mut own, failure);
                }
            }
        }
    };
    std::thread::scope(|scope| {
        let (first, others) = workers.split_first_mut().expect("there is a worker");
        others.iter_mut().for_each(|worker| drop(scope.spawn(|| serve(worker))));
        serve(first);
    });
    pool.lock().failure.take().map_or(Ok(()), Err)
}

impl<J, E> Pool<J, E> {
    fn lock(&self) -> MutexGuard<'_, State<J, E>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a job, until there can be none.
    fn take(&self) -> Option<(J, Shift<'_, J, E>)> {
        let mut state = self.lock();
        while state.failure.is_none() {
            if let Some(job) = state.jobs.pop() {
                state.busy += 1;
                return Some((job, Shift(self)));
            }
            if state.busy == 0 {
                break;
            }
            self.wants_attention.store(true, Ordering::Relaxed);
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    fn attend(&self, own: &mut VecDeque<J>, failure: Option<E>) {
        let mut state = self.lock();
        state.failure = state.failure.take().or(failure);
        match state.failure {
            Some(_) => own.clear(),
            None if own.len() > 1 => state.jobs.extend(own.pop_front()),
            None => return,
        }
        self.wants_attention.store(state.failure.is_some(), Ordering::Relaxed);
        self.changed.notify_all();
    }
}

impl<J, E> Drop for Shift<'_, J, E> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.busy -= 1;
        if state.busy == 0 {
            self.0.changed.notify_all();
        }
    }
}
