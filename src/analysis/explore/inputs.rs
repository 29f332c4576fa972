//! A program's inputs, and which terms share them.

use rustc_hash::FxHashMap;

use super::WeightTable;
use super::machine::Machine;
use crate::formula::{Assignment, Formula, Sort, Term, TermMap, Value};
use crate::numbers::Number;
use crate::syntax::gym::Program;

/// What the caller says about an input.
#[derive(Clone)]
pub enum Binding {
    Random(WeightTable),
    Fixed(Number),
}

pub struct Input<'a> {
    pub name: &'a str,
    /// A variable, or the constant of a fixed input.
    pub term: Term,
    pub distribution: Option<WeightTable>,
    /// Its value until a condition asks for another.
    first: Number,
}

pub struct Inputs<'a> {
    pub list: Vec<Input<'a>>,
    positions: TermMap<usize>,
    /// The inputs below each term that has been indexed.
    mentions: TermMap<Vec<usize>>,
}

impl<'a> Inputs<'a> {
    /// Puts the inputs into the machine's memory.
    pub fn new(program: &Program<'a>, machine: &mut Machine, bindings: Vec<(usize, Binding)>) -> Self {
        let mut bindings: FxHashMap<usize, Binding> = bindings.into_iter().collect();
        let sort = if machine.terms.notation.integers { Sort::Int } else { Sort::Real };
        let declare = |variable: usize| {
            let (name, formula) = (program.names[variable], &mut machine.terms.formula);
            let (term, first, distribution) = match bindings.remove(&variable) {
                Some(Binding::Fixed(value)) => (formula.constant(value.clone()), value, None),
                Some(Binding::Random(distribution)) => (
                    formula.variable(name, Sort::Int),
                    distribution.support().ends()[0].clone(),
                    Some(distribution),
                ),
                None => (formula.variable(name, sort), Number::ZERO, None),
            };
            machine.initialise(variable, term);
            Input { name, term, distribution, first }
        };
        let list: Vec<Input> = program.inputs().into_iter().map(declare).collect();
        let positions = list.iter().map(|input| input.term).zip(0..);
        let positions = positions.filter(|&(term, _)| machine.terms.formula.is_variable(term)).collect();
        Self { list, positions, mentions: TermMap::default() }
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.list.iter().map(|input| input.name)
    }

    pub fn has_random(&self) -> bool {
        self.list.iter().any(|input| input.distribution.is_some())
    }

    pub fn is_random(&self, input: usize) -> bool {
        self.list[input].distribution.is_some()
    }

    pub fn first_model(&self) -> Vec<Value> {
        self.list.iter().map(|input| Value::Exact(input.first.clone())).collect()
    }

    /// Finds the inputs below a term. The methods that follow take only terms that were indexed.
    pub fn index(&mut self, formula: &Formula, term: Term) {
        let position = |term: Term| self.positions.get(&term).copied();
        self.mentions
            .entry(term)
            .or_insert_with(|| formula.below(&[term]).into_iter().filter_map(position).collect());
    }

    /// The inputs below these terms, in order.
    pub fn below(&self, terms: &[Term]) -> Vec<usize> {
        let mut inputs: Vec<usize> = terms.iter().flat_map(|term| &self.mentions[term]).copied().collect();
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    /// The model's values for the inputs below these terms.
    pub fn assignment(&self, terms: &[Term], model: &[Value]) -> Assignment {
        let values = self.below(terms).into_iter().map(|input| (self.list[input].term, model[input].clone()));
        Assignment { values: values.collect(), ..Assignment::default() }
    }

    /// Divides the terms into the smallest groups that share no input for which `connects` holds.
    /// Each keeps their order, and the groups come in the order of their last terms.
    pub fn groups(&self, terms: &[Term], connects: impl Fn(usize) -> bool) -> Vec<Vec<Term>> {
        // A union-find forest in which each group's root is its last term.
        let mut parents: Vec<usize> = (0..terms.len()).collect();
        let mut last_users = FxHashMap::default();
        for (position, term) in terms.iter().enumerate() {
            for &input in self.mentions[term].iter().filter(|&&input| connects(input)) {
                let mut member = last_users.insert(input, position).unwrap_or(position);
                while member != position {
                    let parent = std::mem::replace(&mut parents[member], position);
                    member = if parent == member { position } else { parent };
                }
            }
        }
        for position in (0..terms.len()).rev() {
            parents[position] = parents[parents[position]];
        }
        let mut groups = vec![Vec::new(); terms.len()];
        terms.iter().zip(parents).for_each(|(&term, root)| groups[root].push(term));
        groups.retain(|group| !group.is_empty());
        groups
    }
}
