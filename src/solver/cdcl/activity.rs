//! Which Boolean to decide next: the one most involved in recent conflicts (VSIDS), with its last
//! value (phase saving), as in MiniSat.

use super::Trail;
use crate::proof::literal::{Literal, Var};
use crate::solver::tunables::STALE_ACTIVITY;

#[derive(Clone, Debug)]
pub struct Activities {
    activity: Vec<f64>,
    increment: f64,
    /// For the Booleans that can be decided: the value to try.
    phases: Vec<Option<bool>>,
    /// A binary heap with the most active on top, and each variable's place in it.
    heap: Vec<Var>,
    places: Vec<Option<u32>>,
}

impl Default for Activities {
    fn default() -> Self {
        Self {
            activity: Vec::new(),
            increment: 1.0,
            phases: Vec::new(),
            heap: Vec::new(),
            places: Vec::new(),
        }
    }
}

impl Activities {
    pub fn grow(&mut self, variables: usize) {
        self.activity.resize(variables, 0.0);
        self.phases.resize(variables, None);
        self.places.resize(variables, None);
    }

    /// Makes a Boolean available for decisions, with this value first.
    #[inline]
    pub fn offer(&mut self, var: Var, phase: bool) {
        self.phases[var.index()] = Some(phase);
        if self.places[var.index()].is_none() {
            self.heap.push(var);
            self.raise(var, self.heap.len() - 1);
        }
    }

    #[inline]
    pub fn unassigned(&mut self, literal: Literal) {
        if self.phases[literal.var().index()].is_some() {
            self.offer(literal.var(), !literal.side.is_upper());
        }
    }

    pub fn shuffle_phases(&mut self, rng: &mut fastrand::Rng) {
        self.phases.iter_mut().flatten().for_each(|phase| *phase = rng.bool());
    }

    /// The activity of `var`, as a share of what one bump adds now.
    pub fn recent(&self, var: Var) -> f64 {
        self.activity[var.index()] / self.increment
    }

    pub fn bump(&mut self, var: Var) {
        self.activity[var.index()] += self.increment;
        if let Some(place) = self.places[var.index()] {
            self.raise(var, place as usize);
        }
    }

    pub fn decay(&mut self, factor: f64) {
        self.increment /= factor;
        if self.increment > 1e100 {
            self.activity.iter_mut().for_each(|activity| *activity /= self.increment);
            self.increment = 1.0;
        }
    }

    /// The literal for the saved value of a Boolean.
    pub fn preferred(&self, var: Var) -> Literal {
        if self.phases[var.index()] == Some(true) { var.is_true() } else { !var.is_true() }
    }

    /// The most active Boolean that has no value, unless that one is stale.
    pub fn most_active(&mut self, trail: &Trail) -> Option<Var> {
        while let Some(&var) = self.heap.first() {
            if trail.truth(var).is_none() {
                return (self.recent(var) > STALE_ACTIVITY).then_some(var);
            }
            self.places[self.heap.swap_remove(0).index()] = None;
            self.lower_top();
        }
        None
    }

    /// Of two that are equally active, the older one goes first.
    #[inline]
    fn precedes(&self, a: Var, b: Var) -> bool {
        (self.activity[a.index()], b) > (self.activity[b.index()], a)
    }

    #[inline]
    fn put(&mut self, var: Var, place: usize) {
        (self.heap[place], self.places[var.index()]) = (var, Some(place as u32));
    }

    fn raise(&mut self, var: Var, mut place: usize) {
        while place > 0 && self.precedes(var, self.heap[(place - 1) / 2]) {
            self.put(self.heap[(place - 1) / 2], place);
            place = (place - 1) / 2;
        }
        self.put(var, place);
    }

    fn lower_top(&mut self) {
        let (Some(&var), mut place) = (self.heap.first(), 0) else { return };
        while let Some(&left) = self.heap.get(2 * place + 1) {
            let is_right = self.heap.get(2 * place + 2).is_some_and(|&right| self.precedes(right, left));
            let child = 2 * place + 1 + usize::from(is_right);
            if !self.precedes(self.heap[child], var) {
                break;
            }
            self.put(self.heap[child], place);
            place = child;
        }
        self.put(var, place);
    }
}
