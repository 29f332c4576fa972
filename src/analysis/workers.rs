//! The threads that jobs run on.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

/// More threads than this are a slip of the finger, and would exhaust the process table.
pub const MAX_THREADS: u16 = 1024;

/// Room for the parsers, which recurse once for each level of nesting. Untouched pages cost nothing.
const STACK_BYTES: usize = 512 << 20;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Runs `job` on a thread whose stack holds the deepest nesting that the parsers accept.
pub fn on_large_stack<T: Send>(job: impl FnOnce() -> T + Send) -> Result<T, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, job);
        let thread = thread.map_err(|error| format!("cannot start a thread: {error}"))?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Runs the jobs `0..count` in order on up to `threads` workers, each made by `worker` on its own
/// thread. `receive` gets the results as they come, and its first error ends the work.
pub fn distribute<T: Send, E, W: FnMut(usize) -> T>(
    count: usize,
    threads: usize,
    worker: impl Fn() -> W + Sync,
    mut receive: impl FnMut(usize, T) -> Result<(), E>,
) -> Result<(), E> {
    let (next, worker) = (&AtomicUsize::new(0), &worker);
    std::thread::scope(|scope| {
        let (sender, results) = mpsc::sync_channel(threads);
        for _ in 0..threads.min(count) {
            let sender = sender.clone();
            scope.spawn(move || {
                let mut work = worker();
                loop {
                    let job = next.fetch_add(1, Ordering::Relaxed);
                    if job >= count || sender.send((job, work(job))).is_err() {
                        break;
                    }
                }
            });
        }
        drop(sender);
        results.into_iter().try_for_each(|(job, result)| receive(job, result))
    })
}
