//! Partial functions. Outside its domain an application equals a free variable, and two such
//! variables are equal when their arguments are. An uninterpreted function has an empty domain.
//!
//! This is Ackermann's reduction. Leaving some of its lemmas out loses only refutations, since a witness
//! is checked on the formula itself.

use super::{Form, Lowering};
use crate::formula::{Formula, Function, Term};
use crate::numbers::{Interval, Number};
use crate::proof::literal::{Literal, Var};
use crate::proof::{Axiom, Symbol};
use crate::solver::program::Op;
use crate::solver::tunables::{MAX_FUNCTION_TIES, MAX_TIED_WITH_ONE_DOMAIN, MAX_TIES};

#[derive(Clone, Debug)]
pub struct Application {
    pub symbol: Symbol,
    pub arguments: Vec<Form>,
    /// True where the function has a value of its own.
    defined: Literal,
    pub value: Var,
}

impl Lowering {
    pub(super) fn total(&mut self, term: Term, function: Function, x: &Form) -> Form {
        let inside = self.apply(function, x);
        self.totalise(term, function, x, inside, x)
    }

    pub(super) fn quotient(&mut self, term: Term, dividend: &Form, divisor: &Form) -> Form {
        if let Some(x) = self.sigmoid_argument(divisor) {
            let sigmoid = self.apply(Function::Sigmoid, &x);
            self.hints.reciprocal = sigmoid.as_multiple().map(|(var, _)| var);
            return self.product(dividend, &sigmoid);
        }
        if let Some(share) = self.softmax(dividend, divisor) {
            return share;
        }
        let reciprocal = self.apply(Function::Reciprocal, divisor);
        self.hints.reciprocal = reciprocal.as_multiple().map(|(var, _)| var);
        let inside = self.product(dividend, &reciprocal);
        self.totalise(term, Function::Reciprocal, divisor, inside, dividend)
    }

    pub(super) fn uninterpreted(&mut self, term: Term, symbol: &str, arguments: Vec<Form>) -> Form {
        self.unspecified_value(term, Symbol::Named(symbol.into()), arguments, !Literal::TRUE).into()
    }

    /// `inside` where `x` is in the function's domain, and elsewhere a value that depends on `key`.
    fn totalise(&mut self, term: Term, function: Function, x: &Form, inside: Form, key: &Form) -> Form {
        if function.is_defined_on(Interval::ENTIRE) || function.is_defined_on(self.evident_range(x, 3)) {
            return inside;
        }
        let (pieces, ends): (Vec<Literal>, Vec<_>) =
            function.domain().iter().map(|&piece| self.absence(x, piece)).unzip();
        // A test of the domain bounds a normalised multiple of the argument, which is another variable.
        // These clauses carry the bound over to the argument itself.
        let argument = self.variable(x);
        for ((&outside, tests), &piece) in pieces.iter().zip(ends).zip(function.domain()) {
            for (bound, test) in argument.within(piece).into_iter().zip(tests) {
                let Some(test) = test else { continue };
                self.note_axiom(Some(Axiom::Opposites(!bound, self.comparison(test))));
                self.add_clause(vec![outside, bound]);
            }
        }
        pieces.iter().for_each(|&outside| self.enforce(outside));
        self.needed.push(argument);
        let defined = !self.all(pieces);
        let symbol =
            if function == Function::Reciprocal { Symbol::OverZero } else { Symbol::Function(function) };
        let outside = self.unspecified_value(term, symbol, vec![key.clone()], defined);
        self.ite(defined, &inside, &outside.into())
    }

    /// The Boolean for `x` lying outside `range`, and those for its being within the upper and the lower end.
    fn absence(&mut self, x: &Form, range: Interval) -> (Literal, [Option<Literal>; 2]) {
        let lo = Number::from_f64(range.lo).map(|lo| self.sign_test(&Form::from(lo).minus(x), range.lo_open));
        let hi = Number::from_f64(range.hi).map(|hi| self.sign_test(&x.minus(&hi.into()), range.hi_open));
        (!self.all(lo.into_iter().chain(hi).collect()), [hi, lo])
    }

    fn unspecified_value(
        &mut self,
        term: Term,
        symbol: Symbol,
        arguments: Vec<Form>,
        defined: Literal,
    ) -> Var {
        let is_uninterpreted = matches!(&symbol, Symbol::Named(name) if Formula::is_uninterpreted(name));
        let room = MAX_FUNCTION_TIES.saturating_sub(self.program.lemmas.len());
        let most = if is_uninterpreted { room.max(MAX_TIES) } else { MAX_TIES };
        let alike = self.unspecified.iter().rev().take(16 * most);
        let alike = alike.filter(|other| other.symbol == symbol && other.arguments.len() == arguments.len());
        if let Some(same) = alike.clone().find(|other| other.arguments == arguments) {
            self.program.inputs.push((term, same.value));
            return same.value;
        }
        let sharers =
            alike.clone().filter(|other| other.defined == defined && defined != !Literal::TRUE).count();
        let ties = if sharers < MAX_TIED_WITH_ONE_DOMAIN { most } else { 0 };
        let may_agree = |other: &&Application| {
            let mut pairs = arguments.iter().zip(&other.arguments);
            pairs.all(|(a, b)| a.summands != b.summands || a.constant == b.constant)
        };
        let earlier: Vec<Application> = alike.filter(may_agree).take(ties).cloned().collect();
        let value = self.program.add(Op::Free, self.formula.sort(term));
        self.program.inputs.push((term, value));
        for other in earlier {
            let (values, different) =
                ([value, other.value], !self.equality(&Form::from(value).minus(&other.value.into())));
            let equal: Vec<Literal> =
                arguments.iter().zip(&other.arguments).map(|(a, b)| self.equality(&a.minus(b))).collect();
            let tie = !self.all([&[!defined, !other.defined, different], &equal[..]].concat());
            let equal = equal.into_iter().map(|literal| self.comparison(literal)).collect();
            self.add_lemma(
                tie,
                values,
                Some(Axiom::Congruence { values, equal, different: self.comparison(different) }),
            );
        }
        self.unspecified.push(Application { symbol, arguments, defined, value });
        value
    }
}
