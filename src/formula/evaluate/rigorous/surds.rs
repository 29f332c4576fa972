//! Exact values that are sums of square roots. They settle the ties that no enclosure could.

use super::Evaluation;
use crate::formula::evaluate::graph::Slot;
use crate::formula::{Function, Node, Term, TermMap, Value};
use crate::numbers::{Number, Surd};

/// A higher power of an irrational number is not multiplied out.
const MAX_EXPONENT: u32 = 64;

/// The irrational values that are known exactly, among the first so many slots.
#[derive(Default)]
pub struct Surds {
    slots: u32,
    values: TermMap<Surd>,
}

impl Evaluation<'_> {
    /// `a - b`, if both are such sums and it is rational. Few evaluations need this, so it is worked out on demand.
    pub(super) fn rational_difference(&self, a: Term, b: Term) -> Option<Number> {
        let mut known = (!self.surd_budget.is_spent()).then(|| self.surds.borrow_mut())?;
        while known.slots <= self.plan.slot(a).max(self.plan.slot(b)).0 {
            let term = self.plan.order[Slot(known.slots)];
            let surd = self.irrational(term, &known.values);
            known.values.extend(surd.map(|surd| (term, surd)));
            known.slots += 1;
        }
        self.surd(a, &known.values)?.plus(&Number::MINUS_ONE, &self.surd(b, &known.values)?)?.rational()
    }

    fn surd(&self, term: Term, known: &TermMap<Surd>) -> Option<Surd> {
        known.get(&term).cloned().or_else(|| Some(self.value(term).exact()?.clone().into()))
    }

    /// The value of a term that is only enclosed, given those of all earlier ones.
    fn irrational(&self, term: Term, known: &TermMap<Surd>) -> Option<Surd> {
        let (node, of) = (self.plan.formula.node(term), |operand: Term| self.surd(operand, known));
        // What is only enclosed though its operands are rational was too long to be worth the work.
        let may_be_irrational = matches!(node, Node::Variable(_) | Node::Apply(Function::Root(2), _))
            || (!known.is_empty() && self.plan.inputs(term).iter().any(|x| known.contains_key(x)));
        if !matches!(self.value(term), Value::Within(_)) || !may_be_irrational {
            return None;
        }
        let paid = |surd: Surd| {
            let is_paid = surd.terms().all(|(_, weight)| self.surd_budget.charge(weight.clone()).is_some());
            is_paid.then_some(surd)
        };
        paid(match *node {
            Node::Variable(_) => match self.plan.definitions.get(&term) {
                Some(&value) => of(value)?,
                None => self.assignment.surd(term)?.clone(),
            },
            Node::Sum(ref sum) => {
                sum.summands().try_fold(sum.constant.clone().into(), |total: Surd, (weight, x)| {
                    paid(total.plus(&weight, &of(x)?)?)
                })?
            }
            Node::Product([a, b]) => of(a)?.times(&of(b)?)?,
            Node::Quotient([a, b]) => of(a)?.times(&of(b)?.reciprocal()?)?,
            Node::Apply(Function::Reciprocal, x) => of(x)?.reciprocal()?,
            Node::Apply(Function::Root(2), x) => Surd::root(&of(x)?.rational()?)?,
            Node::Apply(Function::Power(exponent @ ..=MAX_EXPONENT), x) => {
                let base = of(x)?;
                (0..exponent).try_fold(Number::ONE.into(), |power: Surd, _| paid(power.times(&base)?))?
            }
            _ => self.as_multiple(term).and_then(|(weight, x)| Surd::default().plus(&weight, &of(x)?))?,
        })
    }
}
