//! First instances for a claim about an uninterpreted function: at the arguments with which the rest of the
//! formula calls it. A counterexample could lie anywhere else, and would then say nothing about those.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::formula::{Formula, Node, Sort, Term, TermMap};
use crate::solver::tunables::MAX_MATCHED_INSTANCES;

/// The arguments for each symbol and position.
pub struct Calls(FxHashMap<(Arc<str>, usize), Vec<Term>>);

impl Calls {
    /// `constraints` have no quantifiers.
    pub fn new(formula: &Formula, constraints: &[Term]) -> Self {
        let mut calls = Self(FxHashMap::default());
        for (place, argument) in arguments(formula, constraints) {
            calls.0.entry(place).or_default().push(argument);
        }
        calls
    }

    pub fn instances(&self, formula: &mut Formula, claim: Term) -> Vec<Term> {
        let (variables, body) = formula.as_forall(claim).expect("a claim is a quantifier");
        let (uses, mut points) = (arguments(formula, &[body]), vec![TermMap::default()]);
        for &variable in variables {
            let places = uses.iter().filter(|&&(_, argument)| argument == variable);
            let fits = |term: &Term| formula.sort(variable) == Sort::Real || formula.sort(*term) == Sort::Int;
            let terms: IndexSet<Term> =
                places.filter_map(|(place, _)| self.0.get(place)).flatten().copied().filter(fits).collect();
            let extended = points.iter().flat_map(|point| {
                terms.iter().map(|&term| point.clone().into_iter().chain([(variable, term)]).collect())
            });
            points = extended.take(MAX_MATCHED_INSTANCES).collect();
        }
        points.into_iter().map(|point| formula.substitute(&[body], point)[0]).collect()
    }
}

fn arguments(formula: &Formula, roots: &[Term]) -> Vec<((Arc<str>, usize), Term)> {
    let mut found = Vec::new();
    for term in formula.below(roots) {
        if let Node::Unspecified(call) = formula.node(term)
            && Formula::is_uninterpreted(&call.0)
        {
            found.extend(call.1.iter().enumerate().map(|(place, &x)| ((call.0.clone(), place), x)));
        }
    }
    found
}
