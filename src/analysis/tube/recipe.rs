//! Constraints as a function: some variables are defined by equations, and the others are inputs.
//!
//! Each definition follows from the constraints, and an input's range holds all its values. So the function
//! covers every solution. It may cover more, and so a run counts only if all constraints are seen to hold.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::formula::{Formula, Node, Plan, Relation, Sort, Term, TermMap, TermSet};
use crate::numbers::Number;

pub struct Recipe {
    pub definitions: Arc<TermMap<Term>>,
    pub inputs: Vec<Input>,
    pub constraints: Vec<Term>,
    /// What the next step starts from.
    pub results: Vec<Term>,
    pub target: Term,
}

pub struct Input {
    pub term: Term,
    /// Its bounds, unless it lacks one.
    pub range: Option<[Number; 2]>,
}

impl Input {
    pub fn is_wide(&self) -> bool {
        self.range.as_ref().is_some_and(|[low, high]| low < high)
    }
}

/// Where the guard holds, a variable has the value.
struct Case {
    guard: Term,
    value: Term,
}

impl Recipe {
    /// The `known` variables come from the step before.
    pub fn new(
        formula: &mut Formula,
        constraints: Vec<Term>,
        known: &[Term],
        results: Vec<Term>,
        target: Term,
    ) -> Self {
        let facts = guarded_facts(formula, &constraints);
        let mut cases = IndexMap::<Term, Vec<Case>>::new();
        for &(guard, fact) in &facts {
            let is_open = |&(variable, value): &(Term, Term)| {
                let keeps_sort = formula.sort(variable) != Sort::Int || formula.sort(value) == Sort::Int;
                formula.is_variable(variable) && !known.contains(&variable) && keeps_sort
            };
            let readings = match *formula.node(fact) {
                Node::Compare(Relation::Equal, [a, b]) | Node::Iff([a, b]) => vec![(a, b), (b, a)],
                Node::Not(operand) => vec![(operand, Term::FALSE)],
                _ => vec![(fact, Term::TRUE)],
            };
            if let Some((variable, value)) = readings.into_iter().find(is_open) {
                cases.entry(variable).or_default().push(Case { guard, value });
            }
        }
        let definitions = Arc::new(define(formula, cases));
        let mut recipe = Self { definitions, inputs: Vec::new(), constraints, results, target };
        let plan = recipe.plan(formula);
        let free =
            plan.order.iter().copied().filter(|term| plan.is_free_variable(*term) && !known.contains(term));
        recipe.inputs = free.map(|term| Input { term, range: range(formula, &facts, term) }).collect();
        recipe
    }

    pub fn plan<'a>(&self, formula: &'a Formula) -> Plan<'a> {
        let roots = [&self.results[..], &self.constraints, &[self.target]].concat();
        Plan::new(formula, self.definitions.clone(), &roots, |_| Vec::new())
    }
}

/// Guards, each with something that follows from it. A disjunction is read as an implication of its last part.
fn guarded_facts(formula: &mut Formula, constraints: &[Term]) -> Vec<(Term, Term)> {
    let (mut open, mut facts) =
        (Vec::from_iter(constraints.iter().rev().map(|&term| (Term::TRUE, term))), Vec::new());
    let mut seen = TermSet::default();
    while let Some((guard, term)) = open.pop() {
        match formula.node(term).clone() {
            // Shared parts could be reached in exponentially many ways.
            Node::And(_) | Node::Or(_) if !seen.insert(term) => {}
            Node::And(parts) => open.extend(parts.iter().rev().map(|&part| (guard, part))),
            Node::Or(ref parts) if let Some((&last, others)) = parts.split_last() => {
                let reasons: Vec<Term> = others.iter().map(|&part| formula.not(part)).collect();
                open.push((formula.and(reasons.into_iter().chain([guard])), last));
            }
            _ => facts.push((guard, term)),
        }
    }
    facts
}

/// Defines each variable after all that its cases read. Of a cycle, one variable stays an input.
fn define(formula: &mut Formula, cases: IndexMap<Term, Vec<Case>>) -> TermMap<Term> {
    let mut open: Vec<(Term, Vec<Case>, Vec<Term>)> = Vec::new();
    let variables = TermSet::from_iter(cases.keys().copied());
    for (variable, mut own) in cases {
        if let Some(at) = own.iter().position(|case| case.guard == Term::TRUE) {
            own = vec![own.swap_remove(at)];
        }
        let mut needs = formula.below(&Vec::from_iter(own.iter().flat_map(|case| [case.guard, case.value])));
        needs.retain(|term| variables.contains(term));
        open.push((variable, own, needs));
    }
    let (mut definitions, mut waiting) = (TermMap::default(), variables);
    while !open.is_empty() {
        let ready = open.iter().position(|(.., needs)| needs.iter().all(|term| !waiting.contains(term)));
        let (variable, own, _) = open.remove(ready.unwrap_or(0));
        waiting.remove(&variable);
        if ready.is_some() {
            let otherwise = formula.variable("otherwise", formula.sort(variable));
            definitions.insert(
                variable,
                own.iter().rev().fold(otherwise, |rest, case| formula.ite(case.guard, case.value, rest)),
            );
        }
    }
    definitions
}

/// The closest constants that the unguarded facts put below and above a variable.
fn range(formula: &Formula, facts: &[(Term, Term)], variable: Term) -> Option<[Number; 2]> {
    let comparisons = facts.iter().filter(|(guard, _)| *guard == Term::TRUE).filter_map(|&(_, fact)| {
        match *formula.node(fact) {
            Node::Compare(_, pair) => Some(pair),
            _ => None,
        }
    });
    let low = comparisons
        .clone()
        .filter(|pair| pair[1] == variable)
        .filter_map(|pair| formula.as_constant(pair[0]))
        .max()?;
    let high = comparisons
        .filter(|pair| pair[0] == variable)
        .filter_map(|pair| formula.as_constant(pair[1]))
        .min()?;
    Some([low.clone(), high.max(low).clone()])
}
