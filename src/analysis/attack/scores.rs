//! What decides a network's class: the first largest of its scores.

use crate::formula::{Formula, Function, Node, Relation, Term};
use crate::numbers::Number;

/// Terms in the order of the outputs. A final sigmoid or softmax is left off, since it flattens
/// the differences that guide a search. A single output means class 1 above one half, else class 0.
pub fn scores(formula: &mut Formula, outputs: &[Term]) -> Vec<Term> {
    let logits = arguments(formula, outputs, Function::Sigmoid).or_else(|| softmax_logits(formula, outputs));
    match (outputs, logits) {
        ([_], Some(logit)) => vec![formula.constant(Number::ZERO), logit[0]],
        (&[output], _) => vec![formula.constant(Number::from_f64(0.5).expect("it is finite")), output],
        (_, logits) => logits.unwrap_or_else(|| outputs.into()),
    }
}

/// Says that the class is not `label`.
pub fn escapes(formula: &mut Formula, scores: &[Term], label: usize) -> Term {
    let overtakes = |rival: usize| {
        let relation = if rival < label { Relation::LessEqual } else { Relation::Less };
        formula.compare(relation, scores[label], scores[rival])
    };
    let ways: Vec<Term> = (0..scores.len()).filter(|&rival| rival != label).map(overtakes).collect();
    formula.or(ways)
}

fn arguments(formula: &Formula, terms: &[Term], function: Function) -> Option<Vec<Term>> {
    let argument = |&term: &Term| match *formula.node(term) {
        Node::Apply(applied, argument) if applied == function => Some(argument),
        _ => None,
    };
    terms.iter().map(argument).collect()
}

/// The outputs must be exponentials divided by their own plain sum, which is positive.
fn softmax_logits(formula: &Formula, outputs: &[Term]) -> Option<Vec<Term>> {
    let (&Node::Quotient([_, total]), 2..) = (formula.node(outputs[0]), outputs.len()) else { return None };
    let Node::Sum(sum) = formula.node(total) else { return None };
    let shares = sum.operands.iter().map(|&growth| Node::Quotient([growth, total]));
    let is_softmax = shares.eq(outputs.iter().map(|&output| formula.node(output).clone()))
        && sum.constant.is_zero()
        && sum.weights.iter().all(|weight| weight == Number::ONE);
    is_softmax.then(|| arguments(formula, &sum.operands, Function::Exp))?
}
