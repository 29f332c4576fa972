//! Proves a cost unbounded, by a ray from a solution on which all constraints hold and the cost falls.
//!
//! Along the ray each term changes at a constant rate, every kink and `ite` keeps its branch, and what is
//! not linear stays as it is. The rates are unknowns of a linear problem. They are rational, so some multiple
//! of them moves each integer, and each argument of a `floor`, by a whole number.

use std::time::Instant;

use crate::formula::{
    Assignment, Formula, Function, Linear, Node, Relation, Sort, Term, TermMap, TermSet, Value,
};
use crate::numbers::Number;
use crate::solver::{Options, Outcome, Solver};

pub fn exists(
    solver: &Solver,
    constraints: &[Term],
    cost: Term,
    start: &Assignment,
    deadline: Option<Instant>,
) -> bool {
    let Some((rates, conditions)) = conditions(solver.formula(), constraints, cost, start) else {
        return false;
    };
    let mut linear = Solver::new(rates, Options { certify: false, ..solver.options().clone() });
    linear.assert(&conditions);
    matches!(linear.solve(&[], deadline), Outcome::Sat(_))
}

/// A formula over the rates, and its constraints. There is none if `start` leaves a branch undecided.
fn conditions(
    formula: &Formula,
    constraints: &[Term],
    cost: Term,
    start: &Assignment,
) -> Option<(Formula, Vec<Term>)> {
    let order = formula.outside_quantifiers(&[constraints, &[cost]].concat());
    let values: TermMap<Value> = order.iter().copied().zip(formula.evaluate(&order, start)).collect();
    let is_at_most = |a: &Value, b: &Value| match a.exact().zip(b.exact()) {
        Some((a, b)) => Some(a <= b),
        None if a.enclosure().hi <= b.enclosure().lo => Some(true),
        None => (b.enclosure().hi < a.enclosure().lo).then_some(false),
    };
    // These terms have to keep their truth, or their rates.
    let mut needed: TermSet = constraints.iter().copied().chain([cost]).collect();
    for &term in order.iter().rev() {
        match formula.node(term) {
            _ if !needed.contains(&term) => {}
            Node::Forall(_) => return None,
            node @ (Node::And(parts) | Node::Or(parts)) => {
                let decisive = Value::Truth(matches!(node, Node::Or(_)));
                let reason = parts.iter().find(|part| values[part] == decisive);
                needed.extend(reason.map_or(&parts[..], std::slice::from_ref));
            }
            &Node::Ite([guard, a, b]) => needed.extend([guard, if values[&guard].truth()? { a } else { b }]),
            node => needed.extend(node.operands()),
        }
    }

    let (mut own, mut rates, mut conditions) = (Formula::default(), TermMap::<Term>::default(), Vec::new());
    let zero = own.constant(Number::ZERO);
    for term in order.into_iter().filter(|term| needed.contains(term)) {
        let mut keep_order = |low: Term, high: Term| conditions.push(own.less_equal(low, high));
        let rate = match *formula.node(term) {
            Node::Compare(relation, [a, b]) => {
                let holds = values[&term].truth()?;
                let (stays_below, stays_above) = match relation {
                    Relation::Equal if holds => (true, true),
                    Relation::Equal => is_at_most(&values[&a], &values[&b]).map(|below| (below, !below))?,
                    _ => (holds, !holds),
                };
                stays_below.then(|| keep_order(rates[&a], rates[&b]));
                stays_above.then(|| keep_order(rates[&b], rates[&a]));
                continue;
            }
            _ if formula.sort(term) == Sort::Bool => continue,
            Node::Variable(_) => own.variable("rate", Sort::Real),
            Node::Sum(ref sum) => {
                let summands = sum.summands().map(|(weight, x)| (weight, rates[&x])).collect();
                own.sum(Linear { summands, constant: Number::ZERO })
            }
            Node::Ite([guard, a, b]) => rates[&if values[&guard].truth()? { a } else { b }],
            Node::Apply(Function::Floor, x) => rates[&x],
            Node::Apply(function @ (Function::Abs | Function::Relu), x) => {
                if is_at_most(&Value::Exact(Number::ZERO), &values[&x])? {
                    keep_order(zero, rates[&x]);
                    rates[&x]
                } else {
                    keep_order(rates[&x], zero);
                    if function == Function::Abs { own.negate(rates[&x]) } else { zero }
                }
            }
            ref node @ (Node::Min([a, b]) | Node::Max([a, b])) => {
                let (low, high) = if is_at_most(&values[&a], &values[&b])? { (a, b) } else { (b, a) };
                keep_order(rates[&low], rates[&high]);
                rates[&if matches!(node, Node::Min(_)) { low } else { high }]
            }
            ref node => {
                conditions.extend(node.operands().iter().map(|x| own.equal(rates[x], zero)));
                zero
            }
        };
        rates.insert(term, rate);
    }
    conditions.push(own.less(rates[&cost], zero));
    Some((own, conditions))
}
