//! Spreads independent passes over the threads, while the search itself has no use for them.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::pass::Pass;

/// The lanes of one pass: few enough that a layer's coefficients stay in the cache.
pub const LANES: usize = 32;

/// Fewer lanes than fill a register are no quicker.
const LEAST_LANES: usize = 8;

/// Starting a thread pays from about this many multiplications.
const LEAST_SHARED_WORK: usize = 4_000_000;

/// The scratch space of each thread.
#[derive(Clone)]
pub struct Crew(Vec<Pass>);

impl Crew {
    pub fn new(threads: usize) -> Self {
        Self(vec![Pass::default(); threads.max(1)])
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn own(&mut self) -> &mut Pass {
        &mut self.0[0]
    }

    pub fn dismiss_others(&mut self) {
        self.0.truncate(1);
    }

    /// Calls `work` on chunks of `lanes`, each of which costs about `cost` multiplications. The
    /// results keep their order. A thread stops at the first `None`.
    pub fn map<T: Sync, R: Send>(
        &mut self,
        lanes: &[T],
        cost: usize,
        work: impl Fn(&mut Pass, &[T]) -> Option<R> + Sync,
    ) -> Vec<R> {
        let threads = if lanes.len().saturating_mul(cost) < LEAST_SHARED_WORK { 1 } else { self.size() };
        let width = lanes.len().div_ceil(threads).next_multiple_of(LEAST_LANES).clamp(LEAST_LANES, LANES);
        let next = AtomicUsize::new(0);
        let serve = |pass: &mut Pass| -> Vec<(usize, R)> {
            std::iter::from_fn(|| {
                let index = next.fetch_add(1, Ordering::Relaxed);
                Some((index, work(pass, lanes.chunks(width).nth(index)?)?))
            })
            .collect()
        };
        let mut results = match &mut self.0[..threads.min(lanes.len().div_ceil(width))] {
            [] => Vec::new(),
            [own] => serve(own),
            [own, others @ ..] => std::thread::scope(|scope| {
                let others: Vec<_> = others.iter_mut().map(|pass| scope.spawn(|| serve(pass))).collect();
                let mut results = serve(own);
                results.extend(others.into_iter().flat_map(|other| other.join().expect("no pass panics")));
                results
            }),
        };
        results.sort_unstable_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
