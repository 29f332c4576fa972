//! The totals over all paths.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::count::{ZERO, add, multiply};
use super::{Ending, ExploredPath, Status};
use crate::formula::Value;
use crate::numbers::{Interval, Number};

#[derive(Default)]
pub struct Totals<'a> {
    pub feasible_paths: usize,
    pub undecided_paths: usize,
    /// Both sides of each `if` that a path reaches, which is how Gymbo counts.
    pub branches: usize,
    pub feasible_branches: usize,
    pub dead_branches: usize,
    /// False if the time ran out with branches left.
    pub is_complete: bool,
    expectation: Option<ReturnTotals<'a>>,
}

/// The totals mean nothing if they depend on `ordinary_inputs`.
pub struct ReturnTotals<'a> {
    pub ordinary_inputs: IndexSet<&'a str>,
    /// The probability of each returned value, as long as every path returns a constant.
    pub outcomes: Option<BTreeMap<Number, Value>>,
    /// The probability that no value is returned.
    pub failure: Value,
    /// The sum of the paths' contributions.
    pub total: Value,
}

impl<'a> Totals<'a> {
    pub(super) fn new(has_random_inputs: bool) -> Self {
        let expectation = has_random_inputs.then(|| ReturnTotals {
            ordinary_inputs: IndexSet::new(),
            outcomes: Some(BTreeMap::new()),
            failure: ZERO,
            total: ZERO,
        });
        Self { expectation, ..Self::default() }
    }

    /// Needs random inputs, and all paths.
    pub fn expectation(&self) -> Option<&ReturnTotals<'a>> {
        self.expectation.as_ref().filter(|_| self.is_complete)
    }

    pub(super) fn add_branch(&mut self, status: Status) {
        self.branches += 1;
        self.feasible_branches += usize::from(status == Status::Feasible);
        self.dead_branches += usize::from(status == Status::Dead);
    }

    pub(super) fn add(&mut self, path: &ExploredPath<'a>) {
        self.feasible_paths += usize::from(path.status == Status::Feasible);
        self.undecided_paths += usize::from(matches!(path.status, Status::Unknown | Status::TimedOut));
        let (Some(totals), Some(counted)) = (&mut self.expectation, &path.probability) else { return };
        totals.ordinary_inputs.extend(counted.given.iter().chain(&counted.returned_inputs));
        let Some(probability) = counted.value.as_ref().filter(|_| totals.ordinary_inputs.is_empty()) else {
            return;
        };
        if !matches!(path.ending, Ending::Return { .. }) {
            totals.failure = add(&totals.failure, probability);
            return;
        }
        totals.total = add(&totals.total, counted.contribution.as_ref().unwrap_or(&ZERO));
        match (&mut totals.outcomes, &path.returns) {
            (Some(outcomes), Some(Value::Exact(value))) if counted.returns_constant => {
                let outcome = outcomes.entry(value.clone()).or_insert(ZERO);
                *outcome = add(outcome, probability);
            }
            _ => totals.outcomes = None,
        }
    }
}

impl ReturnTotals<'_> {
    /// The mean over the runs that return a value, if any can.
    pub fn mean(&self) -> Option<Value> {
        if self.outcomes.as_ref().is_some_and(BTreeMap::is_empty) {
            return None;
        }
        let factor = match &self.failure {
            Value::Exact(failure) => Value::Exact(Number::ONE.checked_div(&(&Number::ONE - failure))?),
            failure => {
                let success = Interval::ONE - failure.enclosure();
                Value::Within(if success.lo > 0.0 { Interval::ONE / success } else { Interval::POSITIVE })
            }
        };
        Some(multiply(&self.total, &factor))
    }
}
