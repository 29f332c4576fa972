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
