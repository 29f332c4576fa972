//! Independent jobs on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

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
