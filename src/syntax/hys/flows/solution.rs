//! The solution of a step's equations as terms: polynomials in time where those do, and otherwise flows.

use std::sync::Arc;

use crate::formula::flow::{Field, Output};
use crate::formula::{Formula, Function, Linear, Node, Term, TermMap};
use crate::numbers::Number;

/// A solution that is a polynomial in time of at most this degree is written out, and so needs no integrator.
const MAX_DEGREE: i32 = 6;

pub struct Solution {
    pub variables: Vec<Term>,
    /// Each variable in terms of `length`, if the solution is a polynomial.
    pub polynomials: Option<Vec<Term>>,
    pub field: Arc<Field>,
    pub operands: Vec<Term>,
    /// For each variable, what is added to its flow. One that no rate reads flows from zero, and so stays linear in its start.
    pub offsets: Vec<Term>,
    /// It stands for the time that has passed.
    pub length: Term,
}

impl Solution {
    pub fn output(&self, formula: &mut Formula, output: Output, passed: Term) -> Term {
        let operands = formula.substitute(&self.operands, TermMap::from_iter([(self.length, passed)]));
        formula.flow(&self.field, output, &operands)
    }

    /// Each moving variable after so much time.
    pub fn after(&self, formula: &mut Formula, passed: Term) -> Vec<Term> {
        match &self.polynomials {
            Some(terms) => formula.substitute(terms, TermMap::from_iter([(self.length, passed)])),
            None => (0..self.variables.len())
                .map(|index| {
                    let flow = self.output(formula, Output::State(index), passed);
                    let mut total = Linear::from(flow);
                    total.summands.push((Number::ONE, self.offsets[index]));
                    formula.sum(total)
                })
                .collect(),
        }
    }
}

/// The solutions as polynomials in `length`, if the rates are polynomials whose Lie series end.
pub fn polynomials(
    formula: &mut Formula,
    variables: &[Term],
    rates: &[Term],
    length: Term,
) -> Option<Vec<Term>> {
    let mut moving = variables.to_vec();
    for term in formula.below(rates) {
        let node = formula.node(term);
        if node.operands().iter().any(|x| moving.contains(x)) {
            matches!(
                node,
                Node::Sum(_) | Node::Product(_) | Node::Ite(_) | Node::Apply(Function::Power(_), _)
            )
            .then_some(())?;
            moving.push(term);
        }
    }
    // A cycle among the variables makes the series endless, and its terms grow fast.
    let needs: Vec<Vec<Term>> = rates.iter().map(|&rate| formula.below(&[rate])).collect();
    let mut open: Vec<usize> = (0..variables.len()).collect();
    while let Some(at) =
        open.iter().position(|&own| open.iter().all(|&other| !needs[own].contains(&variables[other])))
    {
        open.remove(at);
    }
    open.is_empty().then_some(())?;
    let (rates, zero) =
        (variables.iter().copied().zip(rates.iter().copied()).collect(), formula.constant(Number::ZERO));
    let series = |&variable: &Term| {
        let (mut total, mut derivative, mut factor) = (Linear::from(variable), variable, Number::ONE);
        for degree in 1..=MAX_DEGREE + 1 {
            derivative = formula.rate(derivative, &rates, true).ok()?;
            if derivative == zero {
                return Some(formula.sum(total));
            }
            let power = formula.apply(Function::Power(degree as u32), length);
            factor = factor.checked_div(&degree.into())?;
            total.summands.push((factor.clone(), formula.multiply(derivative, power)));
        }
        None
    };
    variables.iter().map(series).collect()
}
