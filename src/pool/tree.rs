//! A tree of jobs, in which a busy worker donates a part of its job to an idle one.
//!
//! Donation takes the place of work stealing because a search can be divided only by its own worker,
//! and because dividing it has a price, which should be paid only when somebody is waiting.

use std::collections::VecDeque;
use std::slice::IterMut;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Builder, Scope};

/// Does the `jobs` and all that `work` donates, and gives `Ok` only if every one of them did.
///
/// The first worker does the first job, on the calling thread. After the first error or panic no
/// further job starts, and those that are running can see it in [`Donor::has_failed`].
pub fn drain<J: Send, W: Send, E: Send>(
    jobs: impl IntoIterator<Item = J>,
    workers: &mut [W],
    work: impl Fn(&mut W, J, &Donor<J>) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let mut jobs: VecDeque<J> = jobs.into_iter().collect();
    let (count, demand) = (jobs.len(), workers.len() as isize - jobs.len() as isize);
    let Some(job) = jobs.pop_front() else { return Ok(()) };
    let (first, others) = workers.split_first_mut().expect("there is a worker");
    let helpers = others.len().min(count - 1);
    let queue = Queue {
        state: Mutex::new(State { jobs, unfinished: count, waiting: 0 }),
        changed: Condvar::new(),
        demand: AtomicIsize::new(demand),
        has_failed: AtomicBool::new(false),
    };
    let team = Team { queue, unstarted: Mutex::new(others.iter_mut()), error: Mutex::new(None), work };
    thread::scope(|scope| {
        (0..helpers).for_each(|_| team.start_thread(scope));
        team.serve(scope, first, Some(job));
    });
    lock(&team.error).take().map_or(Ok(()), Err)
}

/// A running job's link to the other workers.
pub struct Donor<'a, J> {
    queue: &'a Queue<J>,
    start_thread: &'a dyn Fn(),
}

impl<J> Donor<'_, J> {
    /// If a worker has nothing to do, calls `divide` and hands that worker the job. Otherwise it
    /// costs one atomic load, so a search can call it at every decision.
    pub fn donate(&self, divide: impl FnOnce() -> J) {
        let claim = |demand: isize| (demand > 0).then_some(demand - 1);
        if self.queue.demand.fetch_update(Relaxed, Relaxed, claim).is_ok() && !self.queue.push(divide()) {
            (self.start_thread)();
        }
    }

    /// Whether another job has given an error or panicked, which makes this one needless.
    pub fn has_failed(&self) -> bool {
        self.queue.has_failed.load(Relaxed)
    }
}

struct Team<'a, J, W, E, F> {
    queue: Queue<J>,
    /// The workers that have no thread yet.
    unstarted: Mutex<IterMut<'a, W>>,
    error: Mutex<Option<E>>,
    work: F,
}

impl<J: Send, W: Send, E: Send, F: Fn(&mut W, J, &Donor<J>) -> Result<(), E> + Sync> Team<'_, J, W, E, F> {
    /// If the system refuses, the job that was meant for this thread waits for another worker.
    fn start_thread<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let worker = lock(&self.unstarted).next();
        if let Some(worker) = worker {
            let _ = Builder::new().spawn_scoped(scope, move || self.serve(scope, worker, None));
        }
    }

    fn serve<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, worker: &mut W, mut first: Option<J>) {
        let donor = Donor { queue: &self.queue, start_thread: &|| self.start_thread(scope) };
        while let Some(job) = first.take().or_else(|| self.queue.take()) {
            let mut running = Running { queue: &self.queue, has_succeeded: false };
            match (self.work)(worker, job, &donor) {
                Ok(()) => running.has_succeeded = true,
                Err(error) => _ = lock(&self.error).get_or_insert(error),
            }
        }
    }
}

struct Queue<J> {
    state: Mutex<State<J>>,
    changed: Condvar,
    /// The number of workers minus the number of unfinished jobs. A donor reads it without the lock.
    demand: AtomicIsize,
    /// It changes only under the lock, so that no waiting worker misses it.
    has_failed: AtomicBool,
}

struct State<J> {
    jobs: VecDeque<J>,
    /// The number of jobs that are queued or running.
    unfinished: usize,
    /// The number of threads that wait for a job.
    waiting: usize,
}

impl<J> Queue<J> {
    /// Says whether a thread is waiting that can take the job.
    fn push(&self, job: J) -> bool {
        let mut state = lock(&self.state);
        state.jobs.push_back(job);
        state.unfinished += 1;
        self.changed.notify_one();
        state.jobs.len() <= state.waiting
    }

    /// Waits for a job, unless none can come any more.
    fn take(&self) -> Option<J> {
        let is_over = |state: &State<J>| state.unfinished == 0 || self.has_failed.load(Relaxed);
        let mut state = lock(&self.state);
        state.waiting += 1;
        let woken = self.changed.wait_while(state, |state| state.jobs.is_empty() && !is_over(state));
        let mut state = woken.unwrap_or_else(PoisonError::into_inner);
        state.waiting -= 1;
        if is_over(&state) { None } else { state.jobs.pop_front() }
    }
}

/// Reports the end of a job when it is dropped, so that the others do not wait for ever after a panic.
struct Running<'a, J> {
    queue: &'a Queue<J>,
    has_succeeded: bool,
}

impl<J> Drop for Running<'_, J> {
    fn drop(&mut self) {
        let mut state = lock(&self.queue.state);
        state.unfinished -= 1;
        self.queue.demand.fetch_add(1, Relaxed);
        self.queue.has_failed.fetch_or(!self.has_succeeded, Relaxed);
        if state.unfinished == 0 || !self.has_succeeded {
            self.queue.changed.notify_all();
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
