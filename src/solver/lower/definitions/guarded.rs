//! Guarded equations, `g1 -> v = a; g2 -> v = b`, as one definition `v = ite(g1, a, ite(g2, b, w))`.
//!
//! The new variable `w` leaves `v` free where no guard holds. Once the guards are decided, the
//! relaxation and the falsifier see straight through the definition.

use std::collections::BTreeMap;

use super::{Equation, IsNew, Source};
use crate::formula::{Formula, Node, Relation, Term, TermSet};
use crate::solver::lower::logic::conjuncts;

pub struct Case {
    pub guard: Term,
    value: Term,
    pub equation: Term,
    /// The constraint that says so.
    pub source: Term,
}

/// Takes the guarded equations out of `constraints`, for the new variables that have several
/// of them and are not in `defined`. Each implication that it makes joins `sources`, with the
/// constraint that it follows from.
pub fn extract(
    formula: &mut Formula,
    constraints: &mut Vec<Term>,
    is_new: IsNew,
    defined: &TermSet,
    sources: &mut Vec<(Term, Term)>,
) -> Vec<Equation> {
    let target = |formula: &Formula, term: Term| match *formula.node(term) {
        Node::Compare(Relation::Equal, [left, right]) if formula.is_variable(left) => {
            (is_new(left) && !defined.contains(&left)).then_some((left, right))
        }
        _ => None,
    };
    let mut cases: BTreeMap<Term, Vec<Case>> = BTreeMap::new();
    for constraint in std::mem::take(constraints) {
        let Some((excuse, parts)) = implication(formula, constraint)
            .filter(|(_, parts)| parts.iter().any(|&part| target(formula, part).is_some()))
        else {
            constraints.push(constraint);
            continue;
        };
        let guard = formula.not(excuse);
        for equation in parts {
            match target(formula, equation) {
                Some((variable, value)) => cases.entry(variable).or_default().push(Case {
                    guard,
                    value,
                    equation,
                    source: constraint,
                }),
                None => {
                    let implication = formula.implies(guard, equation);
                    constraints.push(implication);
                    sources.push((implication, constraint));
                }
            }
        }
    }
    let mut equations = Vec::new();
    for (variable, cases) in cases {
        let unused: Vec<Term> = cases.iter().map(|case| formula.implies(case.guard, case.equation)).collect();
        let origins: Vec<Term> = cases.iter().map(|case| case.source).collect();
        sources.extend(unused.iter().copied().zip(origins.clone()));
        if cases.len() > 1 {
            let equation = join(formula, variable, cases.into(), unused);
            sources.extend(equation.used.iter().copied().zip(origins));
            equations.push(equation);
        } else {
            constraints.extend(unused);
        }
    }
    equations
}

/// A disjunction as: all but its last part, and the conjuncts of the last. A disjunction of
/// equations, `x = 1 or x = 2`, is a choice and has no guard.
fn implication(formula: &mut Formula, constraint: Term) -> Option<(Term, Vec<Term>)> {
    let Node::Or(parts) = formula.node(constraint).clone() else { return None };
    let (&last, rest) = parts.split_last()?;
    let is_choice =
        |&part: &Term| matches!(formula.node(part), Node::Compare(Relation::Equal, _) | Node::And(_));
    if rest.iter().any(is_choice) {
        return None;
    }
    Some((formula.or(rest.iter().copied()), conjuncts(formula, &[last])))
}

fn join(formula: &mut Formula, variable: Term, cases: Box<[Case]>, unused: Vec<Term>) -> Equation {
    let (mut used, mut otherwise) = (Vec::new(), None);
    let term = match &*cases {
        [first, second] if formula.not(first.guard) == second.guard && first.value != second.value => {
            formula.ite(first.guard, first.value, second.value)
        }
        _ => {
            // Where an earlier guard holds too, a later equation is still a constraint.
            let mut earlier = Term::FALSE;
            for case in &cases {
                let both = formula.and([earlier, case.guard]);
                used.push(formula.implies(both, case.equation));
                earlier = formula.or([earlier, case.guard]);
            }
            let unguarded = *otherwise.insert(formula.variable("unguarded", formula.sort(variable)));
            cases.iter().rev().fold(unguarded, |rest, case| formula.ite(case.guard, case.value, rest))
        }
    };
    Equation {
        sides: [variable, term],
        unused,
        used,
        left_only: true,
        source: Source::Cases { cases, otherwise },
    }
}
