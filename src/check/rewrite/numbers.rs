//! Whether a form equals a numeric term, given the forms of the term's operands.

use std::collections::BTreeMap;

use super::Known;
use crate::check::Checked;
use crate::check::polynomial::Polynomial;
use crate::formula::{Function, Node, Relation, Sort, Term};
use crate::numbers::Number;
use crate::proof::literal::{Literal, Var};
use crate::proof::{Comparison, Hints, Operator, Symbol};

/// Matching the summands of a softmax takes the square of their number.
const MAX_LOGITS: usize = 64;

impl<'a> Known<'a> {
    pub(super) fn equals(self, term: Term, form: &Polynomial, hints: Hints) -> Checked<bool> {
        let value = |operand: Term| self.value(operand);
        Ok(match *self.node(term) {
            _ if self.is_input(form.as_variable(), term) => true,
            _ if self.meanings.forms.contains_key(&term) => self.same(form, &value(term)?),
            Node::Constant(_) | Node::Sum(_) => self.same(form, &value(term)?),
            Node::Product([a, b]) => self.is_product(form, &value(a)?, &value(b)?, hints),
            Node::Quotient([a, b]) => self.is_quotient(form, &value(a)?, &value(b)?, hints),
            Node::Apply(function, x) => self.is_application(form, function, &value(x)?),
            Node::Max([a, b]) => self.is_maximum(form, &value(a)?, &value(b)?),
            Node::Min([a, b]) => self.is_maximum(&form.negated(), &value(a)?.negated(), &value(b)?.negated()),
            Node::Ite([condition, a, b]) => {
                self.is_choice(form, self.literal(condition)?, &value(a)?, &value(b)?)
            }
            Node::Flow(ref flow) => match self.operator(form) {
                Some(Operator::Flow(own, operands)) if self.variables.term(*own) == Ok(term) => {
                    let is_equal =
                        |(&x, &var): (&Term, &Var)| value(x).is_ok_and(|x| self.same(&x, &var.into()));
                    flow.operands.iter().zip(operands).all(is_equal)
                }
                _ => false,
            },
            Node::Unspecified(ref call) => {
                let arguments = call.1.iter().map(|&x| value(x)).collect::<Checked<Vec<_>>>()?;
                self.is_outside(form, Symbol::Named(call.0[..].into()), &arguments, self.formula.sort(term))
            }
            _ => false,
        })
    }

    pub(super) fn is_input(self, var: Option<Var>, term: Term) -> bool {
        let operator = var.map(|var| self.variables.operator(var));
        matches!(operator, Some(&Operator::Input(own)) if self.variables.term(own) == Ok(term))
    }

    fn same(self, a: &Polynomial, b: &Polynomial) -> bool {
        self.variables.same(a, b)
    }

    fn operator(self, form: &Polynomial) -> Option<&'a Operator> {
        form.as_variable().map(|var| self.variables.operator(var))
    }

    fn is_outside(self, form: &Polynomial, symbol: Symbol, arguments: &[Polynomial], sort: Sort) -> bool {
        let Some(Operator::Outside(own_symbol, own, own_sort)) = self.operator(form) else { return false };
        (own_symbol, own.len(), *own_sort) == (&symbol, arguments.len(), sort)
            && own.iter().zip(arguments).all(|(a, b)| self.same(&a.into(), b))
    }

    /// An `Outside` variable for a function is that function's value, wherever its argument lies.
    fn is_application(self, form: &Polynomial, function: Function, x: &Polynomial) -> bool {
        let is_value = |form: &Polynomial| match self.operator(form) {
            Some(&Operator::Apply(own, operand)) if own == function => self.same(&operand.into(), x),
            Some(&Operator::Apply(Function::Reciprocal, divisor)) => {
                function == Function::Sigmoid && self.is_logistic_divisor(&divisor.into(), x)
            }
            _ => self.is_outside(form, Symbol::Function(function), std::slice::from_ref(x), Sort::Real),
        };
        match (form.as_constant(), self.operator(form)) {
            (Some(value), _) => x.as_constant().and_then(|x| function.exact(&x)) == Some(value),
            (_, Some(&Operator::Ite([_, a, b]))) => is_value(&a.into()) && is_value(&b.into()),
            _ => is_value(form),
        }
    }

    /// Whether the divisor is `1 + exp(-x)`.
    fn is_logistic_divisor(self, divisor: &Polynomial, x: &Polynomial) -> bool {
        let decay = self.variables.reduced(divisor.minus(&Number::ONE.into()));
        matches!(self.operator(&decay), Some(&Operator::Apply(Function::Exp, e)) if self.same(&e.into(), &x.negated()))
    }

    fn is_product(self, form: &Polynomial, a: &Polynomial, b: &Polynomial, hints: Hints) -> bool {
        if a.as_constant().or(b.as_constant()).is_some() {
            return self.same(form, &a.times(b));
        }
        let Some([x, y, product]) = hints.factors else { return false };
        let weight = |factor: &Polynomial, var: Var| match factor.newest() {
            _ if self.same(factor, &var.into()) => Some(Number::ONE),
            Some((_, weight)) => (*factor == Polynomial::from(var).scaled(&weight)).then_some(weight),
            None => None,
        };
        let weights = weight(a, x).zip(weight(b, y)).or_else(|| weight(b, x).zip(weight(a, y)));
        let Some((p, q)) = weights else { return false };
        self.same(form, &Polynomial::from(product).scaled(&(&p * &q))) && self.has_factors(product, [x, y])
    }

    /// Cancels the two sides' factors, the newest first.
    fn has_factors(self, product: Var, [x, y]: [Var; 2]) -> bool {
        let add = |exponents: &mut BTreeMap<Var, Number>, var: Var, exponent: Number| {
            exponents.entry(var).and_modify(|total| *total = &*total + &exponent).or_insert(exponent);
        };
        let mut exponents = BTreeMap::from([(product, Number::MINUS_ONE)]);
        [x, y].into_iter().for_each(|factor| add(&mut exponents, factor, Number::ONE));
        while let Some((var, exponent)) = exponents.pop_last() {
            match *self.variables.operator(var) {
                _ if exponent.is_zero() => {}
                Operator::Product(pair) => {
                    pair.into_iter().for_each(|x| add(&mut exponents, x, exponent.clone()))
                }
                Operator::Apply(Function::Power(degree), x) if let Ok(degree) = i32::try_from(degree) => {
                    add(&mut exponents, x, &exponent * &degree.into())
                }
                _ => return false,
            }
        }
        true
    }

    fn is_quotient(self, form: &Polynomial, a: &Polynomial, b: &Polynomial, hints: Hints) -> bool {
        let Some(reciprocal) = hints.reciprocal else {
            return match b.as_constant() {
                Some(b) => !b.is_zero() && self.same(&form.scaled(&b), a),
                None => self.is_softmax(form, a, b).is_some(),
            };
        };
        let is_zero_test = |literal: Literal| {
            let subject = hints.subject.unwrap_or(Literal::TRUE.var());
            self.compares(Comparison { literal, subject }, b, Relation::Equal)
        };
        let is_inside = |form: &Polynomial| self.is_product(form, a, &reciprocal.into(), hints);
        let is_outside =
            |form: &Polynomial| self.is_outside(form, Symbol::OverZero, std::slice::from_ref(a), Sort::Real);
        match (self.variables.operator(reciprocal), self.operator(form)) {
            (&Operator::Apply(Function::Sigmoid, x), _) => {
                self.is_logistic_divisor(b, &x.into()) && is_inside(form)
            }
            (&Operator::Apply(Function::Reciprocal, divisor), _) if !self.same(&divisor.into(), b) => false,
            (&Operator::Apply(Function::Reciprocal, _), Some(&Operator::Ite([guard, x, y]))) => {
                [(guard.is_true(), x, y), (!guard.is_true(), y, x)]
                    .into_iter()
                    .any(|(zero, x, y)| is_outside(&x.into()) && is_inside(&y.into()) && is_zero_test(zero))
            }
            (&Operator::Apply(Function::Reciprocal, divisor), _) if is_inside(form) => {
                !self.bounds.range(divisor).contains(0.0) || is_zero_test(!Literal::TRUE)
            }
            _ => is_outside(form) && is_zero_test(Literal::TRUE),
        }
    }

    /// `Some` if `a / b` is `exp(x) / (exp(x) + Σ exp(y))`, and the form is `1 / (1 + Σ exp(y - x))`.
    fn is_softmax(self, form: &Polynomial, a: &Polynomial, b: &Polynomial) -> Option<()> {
        let exponents = |mut sum: Polynomial| {
            let mut exponents = Vec::new();
            loop {
                sum = self.variables.reduced(sum);
                let Some((var, weight)) = sum.newest() else {
                    return sum.as_constant()?.is_zero().then_some(exponents);
                };
                let &Operator::Apply(Function::Exp, x) = self.variables.operator(var) else { return None };
                exponents.push((weight == Number::ONE && exponents.len() < MAX_LOGITS).then_some(x)?);
                sum = sum.minus(&var.into());
            }
        };
        let (&Operator::Apply(Function::Reciprocal, total), &Operator::Apply(Function::Exp, x)) =
            (self.operator(form)?, self.operator(a)?)
        else {
            return None;
        };
        let mut others = exponents(b.minus(a))?;
        for difference in exponents(Polynomial::from(total).minus(&Number::ONE.into()))? {
            let logit = Polynomial::from(difference).and(&x.into());
            others.swap_remove(others.iter().position(|&y| self.same(&logit, &y.into()))?);
        }
        others.is_empty().then_some(())
    }

    fn is_maximum(self, form: &Polynomial, a: &Polynomial, b: &Polynomial) -> bool {
        if let Some(excess) = a.minus(b).as_constant() {
            return self.same(form, if excess.is_negative() { b } else { a });
        }
        let Some((var, _)) = form.newest() else { return false };
        let Some((pieces, _)) = self.variables.pieces(var) else { return false };
        let [x, y] = pieces.map(|piece| piece.and(form).minus(&var.into()));
        (self.same(&x, a) && self.same(&y, b)) || (self.same(&x, b) && self.same(&y, a))
    }

    /// Whether the form is `a` where the condition holds, and `b` elsewhere.
    pub(super) fn is_choice(
        self,
        form: &Polynomial,
        condition: Literal,
        a: &Polynomial,
        b: &Polynomial,
    ) -> bool {
        let chooses = |guard: Literal, x: &Polynomial, y: &Polynomial| {
            self.is_equivalent(guard, condition) && self.same(x, a) && self.same(y, b)
        };
        match self.operator(form) {
            _ if chooses(Literal::TRUE, form, b) || chooses(!Literal::TRUE, a, form) => true,
            _ if chooses(condition, form, form) => true,
            Some(&Operator::Ite([guard, x, y])) => {
                chooses(guard.is_true(), &x.into(), &y.into())
                    || chooses(!guard.is_true(), &y.into(), &x.into())
            }
            _ => false,
        }
    }
}
