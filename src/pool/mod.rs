//! The pool of workers behind all parallel work.
//!
//! A worker is a value of the caller's, such as scratch space or a whole search, which one thread
//! uses for the length of a call. Most queries last a few milliseconds, so a thread starts only when
//! there is a job for it, and a call with one worker starts none. If the system refuses a thread,
//! the other workers take over its jobs.

#[cfg(test)]
mod tests;
mod tree;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread::{self, Builder};

pub use tree::{Donor, drain};

/// More threads than this are a slip of the finger, and would exhaust the process table.
pub const MAX_THREADS: u16 = 1024;

/// Room for the parser of programs, which recurses once for each level of nesting, and at its limit
/// takes under 10 MB in an optimised build. The whole stack counts toward `ulimit -d` and `ulimit -v`.
const STACK_BYTES: usize = 48 << 20;

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Runs `job` on a thread whose stack holds the deepest nesting that the parsers accept. The
/// workers' threads parse nothing, so they have ordinary stacks.
pub fn on_large_stack<T: Send>(job: impl FnOnce() -> T + Send) -> Result<T, String> {
    thread::scope(|scope| {
        let thread = Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, job);
        let thread = thread.map_err(|error| format!("cannot start a thread: {error}"))?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Calls `work` on each item with whichever worker is free, and gives the results in the order of
/// the items. The first `None` ends the work, so the results are then those of only some items.
pub fn map<W: Send, T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    workers: &mut [W],
    work: impl Fn(&mut W, T) -> Option<R> + Sync,
) -> Vec<R> {
    if let [only] = workers {
        return items.into_iter().map_while(|item| work(only, item)).collect();
    }
    let mut workers: Vec<_> = workers.iter_mut().map(|worker| (worker, Vec::new())).collect();
    let _ = drain(items.into_iter().enumerate(), &mut workers, |(worker, results), (index, item), _| {
        work(worker, item).map(|result| results.push((index, result))).ok_or(())
    });
    let mut results: Vec<(usize, R)> = workers.into_iter().flat_map(|(_, results)| results).collect();
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Starts the jobs `0..count` in order on up to `threads` workers, each of which `worker` makes on
/// the thread that uses it. `receive` gets the results on the calling thread as they come, and its
/// first error ends the work.
pub fn distribute<T: Send, E, W: FnMut(usize) -> T>(
    count: usize,
    threads: usize,
    worker: impl Fn() -> W + Sync,
    mut receive: impl FnMut(usize, T) -> Result<(), E>,
) -> Result<(), E> {
    let next = AtomicUsize::new(0);
    let serve = || {
        let (mut work, next) = (worker(), &next);
        let jobs = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        jobs.take_while(move |&job| job < count).map(move |job| (job, work(job)))
    };
    thread::scope(|scope| {
        let (sender, results) = mpsc::sync_channel(threads);
        let start = |_: &usize| {
            let (sender, serve) = (sender.clone(), &serve);
            let send_all = move || serve().try_for_each(|result| sender.send(result).ok());
            Builder::new().spawn_scoped(scope, send_all).is_ok()
        };
        let wanted = threads.min(count);
        if wanted == 1 || (wanted > 1 && (0..wanted).take_while(start).count() == 0) {
            return serve().try_for_each(|(job, result)| receive(job, result));
        }
        drop(sender);
        results.into_iter().try_for_each(|(job, result)| receive(job, result))
    })
}
