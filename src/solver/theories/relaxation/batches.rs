//! Runs many backward passes in batches, on several threads while the search has no use for them.

use super::backward::BackwardPass;
use crate::numbers::kernel::GROUP;
use crate::pool;
use crate::solver::tunables::{BATCH_LANES, MIN_SHARED_WORK};

/// The scratch space of each thread.
#[derive(Clone)]
pub struct Batches(Vec<BackwardPass>);

impl Default for Batches {
    fn default() -> Self {
        Self(vec![BackwardPass::default()])
    }
}

impl Batches {
    pub fn set_threads(&mut self, threads: usize) {
        self.0.resize_with(threads.max(1), BackwardPass::default);
    }

    /// The calling thread's pass.
    pub fn own(&mut self) -> &mut BackwardPass {
        &mut self.0[0]
    }

    pub fn take_ticks(&mut self) -> u64 {
        self.0.iter_mut().map(BackwardPass::take_ticks).sum()
    }

    /// Calls `work` on batches of `lanes`, where one lane costs about `cost` multiplications. The
    /// results keep their order, and the first `None` ends the work. On several threads, a later batch
    /// may have finished by then, so the results need not be those of the first batches.
    pub fn map<T: Sync, R: Send>(
        &mut self,
        lanes: &[T],
        cost: usize,
        work: impl Fn(&mut BackwardPass, &[T]) -> Option<R> + Sync,
    ) -> Vec<R> {
        let threads = if lanes.len().saturating_mul(cost) < MIN_SHARED_WORK { 1 } else { self.0.len() };
        let width = lanes.len().div_ceil(threads).next_multiple_of(GROUP).clamp(GROUP, BATCH_LANES);
        pool::map(lanes.chunks(width), &mut self.0[..threads], work)
    }
}
