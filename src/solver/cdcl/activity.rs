//! Which Boolean to decide next: the one most involved in recent conflicts (VSIDS), with its last
//! value (phase saving), as in MiniSat.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Trail;
use crate::proof::literal::{Literal, Var};
use crate::solver::tunables::{ACTIVITY_DECAY, STALE_ACTIVITY};

#[derive(Clone, Debug)]
pub struct Activities {
    activity: Vec<f64>,
    increment: f64,
    /// For the Booleans that can be decided: the value to try, and whether the heap holds them.
    phases: Vec<Option<(bool, bool)>>,
    /// Nonnegative doubles order like their bits. An entry with an outdated activity is skipped.
    heap: BinaryHeap<(u64, Reverse<Var>)>,
}

impl Default for Activities {
    fn default() -> Self {
        Self { activity: Vec::new(), increment: 1.0, phases: Vec::new(), heap: BinaryHeap::new() }
    }
}

impl Activities {
    pub fn grow(&mut self, variables: usize) {
        self.activity.resize(variables, 0.0);
        self.phases.resize(variables, None);
    }

    /// Makes a Boolean available for decisions, with this value first.
    pub fn offer(&mut self, var: Var, phase: bool) {
        if !self.phases[var.index()].replace((phase, true)).is_some_and(|(_, queued)| queued) {
            self.heap.push(self.key(var));
        }
    }

    pub fn unassigned(&mut self, literal: Literal) {
        if self.phases[literal.var().index()].is_some() {
            self.offer(literal.var(), !literal.side.is_upper());
        }
    }

    /// The activity of `var`, as a share of what one bump adds now.
    pub fn recent(&self, var: Var) -> f64 {
        self.activity[var.index()] / self.increment
    }

    pub fn bump(&mut self, var: Var) {
        self.activity[var.index()] += self.increment;
        if matches!(self.phases[var.index()], Some((_, true))) {
            self.heap.push(self.key(var));
        }
    }

    pub fn decay(&mut self) {
        self.increment /= ACTIVITY_DECAY;
        if self.increment > 1e100 || self.heap.len() > 4 * self.phases.len() + 1000 {
            self.activity.iter_mut().for_each(|activity| *activity /= self.increment);
            self.increment = 1.0;
            let queued = (0..).zip(&self.phases).filter(|(_, phase)| matches!(phase, Some((_, true))));
            self.heap = queued.map(|(index, _)| self.key(Var(index))).collect();
        }
    }

    /// The literal for the saved value of a Boolean.
    pub fn preferred(&self, var: Var) -> Literal {
        if matches!(self.phases[var.index()], Some((true, _))) { var.is_true() } else { !var.is_true() }
    }

    /// The most active Boolean that has no value, unless that one is stale.
    pub fn most_active(&mut self, trail: &Trail) -> Option<Var> {
        while let Some(&key @ (_, Reverse(var))) = self.heap.peek() {
            let current = key == self.key(var);
            if current && trail.truth(var).is_none() {
                return (self.recent(var) > STALE_ACTIVITY).then_some(var);
            }
            self.heap.pop();
            if current && let Some((_, queued)) = &mut self.phases[var.index()] {
                *queued = false;
            }
        }
        None
    }

    fn key(&self, var: Var) -> (u64, Reverse<Var>) {
        (self.activity[var.index()].to_bits(), Reverse(var))
    }
}
