//! Decides the connected components of a query one by one.
//!
//! In one search, a witness needs every component to be solved at the same moment, and each split in
//! one component repeats the search of the others. But that search is incremental, and it ends most
//! queries at once. So it goes first, for a small budget. After that the components take turns with
//! growing budgets, so that a hard one cannot hide an easy refutation of another.

use std::sync::{Arc, LazyLock};

use super::falsify::Guess;
use super::outcome::Outcome;
use super::program::{Components, Program};
use super::search::{self, Budget, Query, State};
use super::statistics::Statistics;
use super::witness::{self, Requirements};
use super::{Engine, tunables};
use crate::formula::{Assignment, Formula, Term, TermMap};
use crate::proof::literal::Literal;

struct Component {
    program: Program,
    assumptions: Vec<Literal>,
    constraints: Vec<Term>,
    definitions: Arc<TermMap<Term>>,
    state: State,
}

pub fn solve(query: &Query, whole: &Requirements, state: &mut State, statistics: &mut Statistics) -> Outcome {
    // Whether rounding decides is a question about a whole point.
    let may_divide = query.options.engine == Engine::Full && !query.program.has_rounding;
    #[cfg(test)]
    let may_divide = may_divide && query.program.audit.is_none();
    // Finding them reads the whole program, which a short query of an incremental solver does not.
    let components = LazyLock::new(|| may_divide.then(|| Components::of(query.program)).flatten());
    let ticks = tunables::JOINT_BUDGET + tunables::JOINT_BUDGET_PER_VARIABLE * query.program.size() as u64;
    let joint = search::solve(query, Budget { ticks, binds: &|| components.is_some() }, state, statistics);
    match joint {
        None | Some(Outcome::Unknown | Outcome::Candidate(_)) if let Some(components) = &*components => {
            solve_apart(query, whole, components, ticks, statistics)
                .or_else(|| search::solve(query, Budget::of(u64::MAX), state, statistics))
        }
        _ => joint,
    }
    .expect("the last budget is never spent")
}

/// Gives `None` if a component stays undecided, or if the witnesses do not fit together.
fn solve_apart(
    query: &Query,
    whole: &Requirements,
    components: &Components,
    mut budget: u64,
    statistics: &mut Statistics,
) -> Option<Outcome> {
    let mut open: Vec<Component> =
        (0..components.count).map(|group| Component::new(query, whole, components, group)).collect();
    let mut joined =
        Some(Assignment { definitions: query.definitions.clone(), total: true, ..Assignment::default() });
    while !open.is_empty() {
        budget = budget.saturating_mul(tunables::BUDGET_GROWTH);
        let mut left = open.len();
        for mut component in std::mem::take(&mut open) {
            match component.solve(query, whole.formula, if left == 1 { u64::MAX } else { budget }, statistics)
            {
                None => {
                    open.push(component);
                    continue;
                }
                Some(Outcome::Sat(witness)) => {
                    joined.iter_mut().for_each(|joined| component.add_witness(&witness, joined))
                }
                Some(outcome @ (Outcome::Unsat | Outcome::Timeout)) => return Some(outcome),
                Some(Outcome::Unknown | Outcome::Candidate(_) | Outcome::Borderline(_)) => joined = None,
            }
            left -= 1;
        }
    }
    witness::checked(whole.formula, &whole.assertions, joined?, query.deadline).map(Outcome::Sat)
}

impl Component {
    fn new(
        query: &Query,
        Requirements { formula, remaining, .. }: &Requirements,
        components: &Components,
        group: usize,
    ) -> Self {
        let is_own = |literal: &Literal| components.contains(group, literal.var());
        // Lowering made one literal of each constraint that remained, in their order.
        let literals = query.program.facts.iter().chain(&query.assumptions);
        let constraints: Vec<Term> = remaining
            .iter()
            .zip(literals)
            .filter(|(_, literal)| is_own(literal))
            .map(|(&term, _)| term)
            .collect();
        let below = Formula::postorder(&constraints, |term| {
            query.definitions.get(&term).map_or(formula.node(term).operands(), std::slice::from_ref)
        });
        let definitions = below.into_iter().filter_map(|term| Some((term, *query.definitions.get(&term)?)));
        Self {
            program: components.restrict(query.program, group),
            assumptions: query.assumptions.iter().copied().filter(is_own).collect(),
            constraints,
            definitions: Arc::new(definitions.collect()),
            state: State::default(),
        }
    }

    fn solve(
        &mut self,
        whole: &Query,
        formula: &Formula,
        budget: u64,
        statistics: &mut Statistics,
    ) -> Option<Outcome> {
        let Self { program, assumptions, constraints, definitions, state } = self;
        let requirements = Requirements::new(
            formula,
            constraints.clone(),
            constraints.clone(),
            definitions.clone(),
            whole.deadline.clone(),
        );
        let query = Query {
            program,
            assumptions: assumptions.clone(),
            definitions,
            confirm: &|guess: &Guess, may_repair| requirements.confirm(guess, may_repair),
            witness_ticks: &|| requirements.work(),
            ..*whole
        };
        search::solve(&query, Budget::of(budget), state, statistics)
    }

    /// A constraint may mention a variable of another component that cancels out of it. The value of
    /// such a variable means nothing, so it must not replace the other component's.
    fn add_witness(&self, witness: &Assignment, joined: &mut Assignment) {
        for (&term, value) in &witness.values {
            joined.values.entry(term).or_insert_with(|| value.clone());
        }
        let own = self
            .program
            .inputs
            .iter()
            .filter_map(|&(term, _)| Some((term, witness.values.get(&term)?.clone())));
        joined.values.extend(own);
        joined.pivots.extend(&witness.pivots);
        joined.surds.extend(witness.surds.clone());
    }
}
