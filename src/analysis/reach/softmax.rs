//! A final softmax as layers that stars can pass.
//!
//! A probability is `sigmoid(z - rest)`, where `rest` is the logarithm of the sum of the other logits'
//! exponentials. Two such logarithms a and b join as `b + softplus(a - b)`. No value grows beyond the
//! logits, and both functions have slopes of at most 1.

use crate::formula::{Formula, Function, Linear, Term};
use crate::numbers::Number;

pub fn probabilities(formula: &mut Formula, logits: &[Term]) -> Vec<Term> {
    let mut results = Vec::new();
    add_probabilities(formula, logits, None, &mut results);
    results
}

/// `outside` stands for all logits but these.
fn add_probabilities(formula: &mut Formula, logits: &[Term], outside: Option<Term>, results: &mut Vec<Term>) {
    if let (&[logit], Some(rest)) = (logits, outside) {
        let lead = formula.subtract(logit, rest);
        return results.push(formula.apply(Function::Sigmoid, lead));
    }
    let (left, right) = logits.split_at(logits.len() / 2);
    for (own, other) in [(left, right), (right, left)] {
        let other = log_sum_exp(formula, other);
        let rest = outside.map_or(other, |outside| join(formula, outside, other));
        add_probabilities(formula, own, Some(rest), results);
    }
}

fn log_sum_exp(formula: &mut Formula, logits: &[Term]) -> Term {
    if let [logit] = *logits {
        return logit;
    }
    let (left, right) = logits.split_at(logits.len() / 2);
    let [left, right] = [left, right].map(|half| log_sum_exp(formula, half));
    join(formula, left, right)
}

fn join(formula: &mut Formula, a: Term, b: Term) -> Term {
    let lead = formula.subtract(a, b);
    let rise = formula.apply(Function::Softplus, lead);
    formula.sum(Linear { summands: vec![(Number::ONE, b), (Number::ONE, rise)], constant: Number::ZERO })
}
