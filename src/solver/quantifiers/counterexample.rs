//! Asks whether a universal claim holds in a model.

use crate::formula::{Assignment, Formula, Sort, Term, TermMap, TermSet, Value};
use crate::numbers::Number;
use crate::solver::{Deadline, Options, Outcome, Solver};

pub enum Verdict {
    Holds,
    /// A value for each bound variable. It is only near the counterexample if that is irrational.
    FailsAt(Vec<Value>),
    Open,
}

/// A solver for the negated body, and its copies of the bound variables.
///
/// What the model gives exactly is a constant there. A value that it only encloses may be anywhere in its
/// enclosure, and a function may be any that agrees with the model. So a refutation holds for the model.
pub fn solver(
    formula: &mut Formula,
    claim: Term,
    model: &Assignment,
    options: Options,
) -> (Solver, Vec<Term>) {
    let (variables, body) = formula.as_forall(claim).expect("a claim is a quantifier");
    let variables = variables.to_vec();
    let mut calls = model.partial_keys(formula);
    calls.sort_unstable();
    let order = Formula::postorder(&[&calls[..], &[body]].concat(), |term| {
        model.definitions.get(&term).map_or(formula.node(term).operands(), std::slice::from_ref)
    });
    let mut varying: TermSet = formula.bound_variables(&[claim]).into_iter().collect();
    for &term in &order {
        if formula.node(term).operands().iter().any(|operand| varying.contains(operand)) {
            varying.insert(term);
        }
    }
    let ground: Vec<Term> = order.iter().copied().filter(|term| !varying.contains(term)).collect();
    let values: TermMap<Value> = ground.iter().copied().zip(formula.evaluate(&ground, model)).collect();

    let (mut copies, mut constraints) = (TermMap::<Term>::default(), Vec::new());
    for term in order {
        let operands: Vec<Term> = formula.node(term).operands().iter().map(|old| copies[old]).collect();
        let copy = match (values.get(&term), model.definitions.get(&term)) {
            (Some(value), _) if let Some(known) = constant(formula, value) => {
                if !formula.is_specified(term, |operand| values[&operand].enclosure()) {
                    let call = formula.rebuild(term, &operands);
                    constraints.push(formula.equal(call, known));
                }
                known
            }
            (_, Some(definition)) => copies[definition],
            (Some(Value::Within(range)), _) if formula.is_variable(term) => {
                let [low, high] =
                    [range.lo, range.hi].map(|end| Some(formula.constant(Number::from_f64(end)?)));
                constraints.extend(low.map(|low| formula.less_equal(low, term)));
                constraints.extend(high.map(|high| formula.less_equal(term, high)));
                term
            }
            _ => formula.rebuild(term, &operands),
        };
        copies.insert(term, copy);
    }
    constraints.push(formula.not(copies[&body]));

    let (mut own, mut originals) = (Formula::default(), TermMap::default());
    let constraints = own.copy_from(formula, &constraints, &mut originals);
    let variables = own.copy_from(formula, &variables, &mut originals);
    let mut solver = Solver::new(own, options);
    solver.assert(&constraints);
    (solver, variables)
}

pub fn search(solver: &mut Solver, variables: &[Term], deadline: &Deadline) -> Verdict {
    let point = match solver.solve(&[], deadline.at) {
        Outcome::Unsat => return Verdict::Holds,
        // Any instance follows from the claim, so a candidate will do as well.
        Outcome::Sat(point) | Outcome::Candidate(point) => point,
        Outcome::Borderline(_) | Outcome::Unknown | Outcome::Timeout => return Verdict::Open,
    };
    let formula = solver.formula();
    let settle = |(value, &variable): (Value, &Term)| match (value, formula.sort(variable)) {
        (Value::Undecided, _) => Value::Truth(false),
        (Value::Within(range), sort) => {
            let centre = Number::from_f64(range.centre()).unwrap_or_default();
            Value::Exact(if sort == Sort::Int { centre.floor() } else { centre })
        }
        (value, _) => value,
    };
    Verdict::FailsAt(formula.evaluate(variables, &point).into_iter().zip(variables).map(settle).collect())
}

/// The term for a value that is known exactly.
pub fn constant(formula: &mut Formula, value: &Value) -> Option<Term> {
    value.truth().map(Formula::truth).or_else(|| Some(formula.constant(value.exact()?.clone())))
}
