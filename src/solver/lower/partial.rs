//! Partial functions. Outside its domain an application equals a free variable, and two such
//! variables are equal when their arguments are.

use super::{Form, Lowering};
use crate::formula::{Function, Term};
use crate::interval::{Interval, Number};
use crate::proof::literal::{Literal, Var};
use crate::solver::program::Op;

/// An application is tied to at most this many earlier ones. Leaving ties out loses only
/// refutations, since a witness is checked on the formula itself.
const MAX_TIES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Symbol {
    Function(Function),
    Named(&'static str),
}

#[derive(Clone, Debug)]
pub struct Application {
    symbol: Symbol,
    arguments: Vec<Form>,
    /// True where the function has a value of its own.
    defined: Literal,
    value: Var,
}

impl Lowering {
    pub(super) fn total(&mut self, term: Term, function: Function, x: &Form) -> Form {
        let inside = self.apply(function, x);
        self.totalise(term, function, x, inside, x)
    }

    pub(super) fn quotient(&mut self, term: Term, dividend: &Form, divisor: &Form) -> Form {
        if let Some(x) = self.sigmoid_argument(divisor) {
            let sigmoid = self.apply(Function::Sigmoid, &x);
            return self.product(dividend, &sigmoid);
        }
        let reciprocal = self.apply(Function::Reciprocal, divisor);
        let inside = self.product(dividend, &reciprocal);
        self.totalise(term, Function::Reciprocal, divisor, inside, dividend)
    }

    pub(super) fn uninterpreted(&mut self, term: Term, symbol: &'static str, arguments: Vec<Form>) -> Form {
        self.unspecified_value(term, Symbol::Named(symbol), arguments, !Literal::TRUE).into()
    }

    /// `inside` where `x` is in the function's domain, and elsewhere a value that depends on `key`.
    fn totalise(&mut self, term: Term, function: Function, x: &Form, inside: Form, key: &Form) -> Form {
        if function.is_defined_on(Interval::ENTIRE) || function.is_defined_on(self.evident_range(x, 3)) {
            return inside;
        }
        let pieces: Vec<Literal> =
            function.domain().iter().map(|&piece| !self.membership(x, piece)).collect();
        // A test bounds a normalised term, which intervals do not tie to the argument itself.
        let argument = self.variable(x);
        for (&outside, &piece) in pieces.iter().zip(function.domain()) {
            let bounds = argument.within(piece).into_iter().filter(|bound| bound.value.is_finite());
            bounds.for_each(|bound| self.add_clause(vec![outside, bound]));
        }
        pieces.iter().for_each(|&outside| self.enforce(outside));
        self.needed.push(argument);
        let defined = !self.all(pieces);
        let outside = self.unspecified_value(term, Symbol::Function(function), vec![key.clone()], defined);
        self.ite(defined, &inside, &outside.into())
    }

    fn membership(&mut self, x: &Form, range: Interval) -> Literal {
        let lo = Number::from_f64(range.lo).map(|lo| self.sign_test(&Form::from(lo).minus(x), range.lo_open));
        let hi = Number::from_f64(range.hi).map(|hi| self.sign_test(&x.minus(&hi.into()), range.hi_open));
        self.all(lo.into_iter().chain(hi).collect())
    }

    fn unspecified_value(
        &mut self,
        term: Term,
        symbol: Symbol,
        arguments: Vec<Form>,
        defined: Literal,
    ) -> Var {
        let alike = self.unspecified.iter().rev().take(16 * MAX_TIES);
        let alike = alike.filter(|other| other.symbol == symbol && other.arguments.len() == arguments.len());
        if let Some(same) = alike.clone().find(|other| other.arguments == arguments) {
            self.program.inputs.push((term, same.value));
            return same.value;
        }
        let earlier: Vec<Application> = alike.take(MAX_TIES).cloned().collect();
        let value = self.program.add(Op::Free, self.formula.sort(term));
        self.program.inputs.push((term, value));
        for other in earlier {
            let mut tie =
                vec![defined, other.defined, self.equality(&Form::from(value).minus(&other.value.into()))];
            tie.extend(arguments.iter().zip(&other.arguments).map(|(a, b)| !self.equality(&a.minus(b))));
            let tie = !self.all(tie.into_iter().map(|part| !part).collect());
            self.add_lemma(tie, [value, other.value]);
        }
        self.unspecified.push(Application { symbol, arguments, defined, value });
        value
    }
}
