//! Counts the work of a turn, and ends it. A single resultant can take longer than any budget.

use std::cell::Cell;

use crate::solver::limit::{Deadline, Limit};
use crate::solver::tunables::TICKS_PER_CLOCK_CHECK;

/// The budget or the time has run out.
#[derive(Debug)]
pub struct Spent;

pub type Costly<T> = Result<T, Spent>;

pub struct Work<'a> {
    done: Cell<u64>,
    budget: u64,
    limit: &'a Limit,
}

impl<'a> Work<'a> {
    pub fn new(budget: u64, limit: &'a Limit) -> Self {
        Self { done: Cell::new(0), budget, limit }
    }

    pub fn done(&self) -> u64 {
        self.done.get().min(self.budget)
    }

    pub fn left(&self) -> u64 {
        self.budget - self.done()
    }

    pub fn deadline(&self) -> &Deadline {
        self.limit.deadline()
    }

    /// Runs a job that may take this share of what is left.
    pub fn with_share<T>(&self, share: f64, job: impl FnOnce(&Work) -> Costly<T>) -> Costly<T> {
        let part = Work::new((self.left() as f64 * share) as u64, self.limit);
        let result = job(&part);
        self.done.set(self.done() + part.done());
        result
    }

    /// Pays for work that is yet to be done.
    #[inline]
    pub fn spend(&self, ticks: usize) -> Costly<()> {
        let before = self.done.replace(self.done.get().saturating_add(ticks as u64));
        let looks = before / TICKS_PER_CLOCK_CHECK != self.done.get() / TICKS_PER_CLOCK_CHECK;
        if self.done.get() > self.budget || (looks && self.limit.is_reached()) { Err(Spent) } else { Ok(()) }
    }
}
