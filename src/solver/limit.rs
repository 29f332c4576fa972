//! When a query has to stop.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

#[derive(Debug, Default)]
pub struct Limit {
    pub deadline: Option<Instant>,
    /// Some thread has the answer.
    is_settled: AtomicBool,
}

impl Limit {
    pub fn new(deadline: Option<Instant>) -> Self {
        Self { deadline, is_settled: AtomicBool::new(false) }
    }

    pub fn settle(&self) {
        self.is_settled.store(true, Ordering::Relaxed);
    }

    pub fn is_reached(&self) -> bool {
        self.is_settled.load(Ordering::Relaxed)
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}
