//! Operations outside their domains.
//!
//! An assignment fixes one total function for each partial one: outside the domain it has the
//! value given for the first application, in the plan's order, that has those arguments. Where
//! it is uncertain which application that is, the result covers all that it may be.

use super::Evaluation;
use crate::formula::{Formula, Function, Node, Term, Value};
use crate::numbers::Interval;

/// Each application is compared with all earlier ones, so their number is limited.
const MAX_APPLICATIONS: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
enum Symbol<'a> {
    OverZero,
    Function(Function),
    Named(&'a str),
}

pub(super) struct Application<'a> {
    symbol: Symbol<'a>,
    arguments: &'a [Term],
    given: Value,
    /// Whether it is certain to lie outside the domain.
    is_outside: bool,
}

impl Formula {
    /// Whether the value of this operation is unspecified for some arguments.
    pub fn is_partial(&self, term: Term) -> bool {
        match self.node(term) {
            Node::Quotient(_) | Node::Unspecified(..) => true,
            Node::Apply(function, _) => function.domain() != [Interval::ENTIRE],
            _ => false,
        }
    }

    /// Whether the value of `term` is specified for all of its operands' ranges.
    pub fn is_specified(&self, term: Term, range: impl Fn(Term) -> Interval) -> bool {
        match self.node(term) {
            Node::Quotient([_, divisor]) => !range(*divisor).contains(0.0),
            Node::Apply(function, x) => function.is_defined_on(range(*x)),
            node => !matches!(node, Node::Unspecified(..)),
        }
    }
}

impl Evaluation<'_> {
    /// The value of `term`, if it is an operation that may lie outside its domain.
    pub(super) fn outside_domain(&mut self, term: Term) -> Option<Value> {
        let formula = self.plan.formula;
        if !formula.is_partial(term) || formula.is_specified(term, |operand| self.range(operand)) {
            return None;
        }
        let (symbol, arguments, is_outside) = match formula.node(term) {
            Node::Quotient(pair) => (Symbol::OverZero, &pair[..1], self.range(pair[1]) == Interval::ZERO),
            Node::Apply(function, x) => {
                let misses = |piece: &Interval| piece.intersect(self.range(*x)).is_empty();
                (Symbol::Function(*function), std::slice::from_ref(x), function.domain().iter().all(misses))
            }
            Node::Unspecified(call) => (Symbol::Named(&call.0), &call.1[..], true),
            _ => return None,
        };
        let anything = Value::Within(Interval::ENTIRE);
        if self.applications.len() >= MAX_APPLICATIONS {
            return Some(anything);
        }
        let application = Application { symbol, arguments, given: self.given(term), is_outside };
        let value = if is_outside { self.first_given(&application) } else { anything };
        self.applications.push(application);
        Some(value)
    }

    /// The value of the first application with the same arguments, widened by those that may have them.
    fn first_given(&self, new: &Application) -> Value {
        let mut candidates = Vec::new();
        let mut first = &new.given;
        let alike =
            |old: &&Application| old.symbol == new.symbol && old.arguments.len() == new.arguments.len();
        for old in self.applications.iter().filter(alike) {
            let signs = old.arguments.iter().zip(new.arguments).map(|(&a, &b)| self.sign(a, b));
            if old.is_outside && signs.clone().all(|sign| sign == Interval::ZERO) {
                first = &old.given;
                break;
            }
            if signs.clone().all(|sign| sign.contains(0.0)) {
                candidates.push(&old.given);
            }
        }
        candidates.into_iter().fold(first.clone(), |value, other| value.hull(other))
    }
}
