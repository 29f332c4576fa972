//! The runs of a transition system, as constraints on a copy of its state for each step.

use super::{TransitionSystem, Variable};
use crate::formula::{Formula, Term, TermMap};

pub struct Unrolling {
    system: TransitionSystem,
    /// For each step so far, its copy of each state variable.
    steps: Vec<TermMap<Term>>,
    /// The ranges, `INIT` and the copies of `TRANS` so far.
    pub run: Vec<Term>,
}

impl Unrolling {
    pub fn new(system: TransitionSystem) -> Self {
        let first = system.state.iter().map(|(variable, _)| (variable.term, variable.term)).collect();
        Self { run: [&system.ranges[..], &system.init].concat(), steps: vec![first], system }
    }

    /// The step of k-induction (Sheeran, Singh and Stålmarck, 2000): `run` says that so many states outside the
    /// target, from any start, lead into it.
    pub fn induction_step(formula: &mut Formula, system: &TransitionSystem, steps: usize) -> Self {
        let mut unrolling = Self::new(TransitionSystem { init: Vec::new(), ..system.clone() });
        for step in 0..steps {
            // A run that misses a `during` at every moment misses it at the step's end.
            for target in [&system.target, &system.target_at_rest] {
                let copy = unrolling.at(formula, target, step);
                let is_met = formula.and(copy);
                unrolling.run.push(formula.not(is_met));
            }
            unrolling.add_step(formula);
        }
        unrolling.run.extend(unrolling.target_at(formula, steps));
        unrolling
    }

    pub fn system(&self) -> &TransitionSystem {
        &self.system
    }

    /// The number of transitions so far.
    pub fn depth(&self) -> usize {
        self.steps.len() - 1
    }

    /// Gives the new constraints: the transition, with the new variables' ranges.
    pub fn add_step(&mut self, formula: &mut Formula) -> &[Term] {
        let step = self.steps.len();
        let (mut replacements, mut copies) = (self.steps[step - 1].clone(), TermMap::default());
        for (Variable { name, term }, primed) in &self.system.state {
            let copy = formula.variable(&format!("{name}@{step}"), formula.sort(*term));
            copies.insert(*term, copy);
            replacements.insert(*primed, copy);
        }
        let start = self.run.len();
        self.run.extend(formula.substitute(&self.system.trans, replacements));
        self.steps.push(copies);
        &self.run[start..]
    }

    /// The copies of terms over the declared variables at a step that has been reached.
    pub fn at(&self, formula: &mut Formula, terms: &[Term], step: usize) -> Vec<Term> {
        formula.substitute(terms, self.steps[step].clone())
    }

    pub fn target_at(&self, formula: &mut Formula, step: usize) -> Vec<Term> {
        self.at(formula, &self.system.target, step)
    }

    /// Says that a state, reachable or not, is in the target.
    pub fn any_target(&self) -> Vec<Term> {
        [&self.system.ranges[..], &self.system.target].concat()
    }
}
