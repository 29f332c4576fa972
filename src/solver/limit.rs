//! When a query has to end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// Lets another thread, or a signal, end the work early. Clones share one request.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<AtomicBool>, Option<Arc<Stop>>);

impl Stop {
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed) || self.1.as_ref().is_some_and(|superior| superior.is_requested())
    }

    /// One that follows this stop, and can also be requested by itself.
    pub(crate) fn subordinate(&self) -> Self {
        Self(Arc::default(), Some(Arc::new(self.clone())))
    }
}

/// A moment, which a stop brings forward. The default never comes.
#[derive(Clone, Debug, Default)]
pub struct Deadline {
    pub at: Option<Instant>,
    pub stop: Stop,
}

impl Deadline {
    pub fn new(at: Option<Instant>, stop: &Stop) -> Self {
        Self { at, stop: stop.clone() }
    }

    pub fn is_past(&self) -> bool {
        self.stop.is_requested() || self.at.is_some_and(|at| Instant::now() >= at)
    }
}

/// What the threads of one search watch.
#[derive(Debug, Default)]
pub struct Limit {
    deadline: Deadline,
    /// Some thread has the answer.
    is_settled: AtomicBool,
}

impl Limit {
    pub fn new(deadline: &Deadline) -> Self {
        Self { deadline: deadline.clone(), is_settled: AtomicBool::new(false) }
    }

    pub fn deadline(&self) -> &Deadline {
        &self.deadline
    }

    pub fn settle(&self) {
        self.is_settled.store(true, Ordering::Relaxed);
    }

    pub fn is_reached(&self) -> bool {
        self.is_settled.load(Ordering::Relaxed) || self.deadline.is_past()
    }
}
