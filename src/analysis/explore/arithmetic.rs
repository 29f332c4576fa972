//! The language's operators, on terms over the inputs.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::formula::{Formula, Function, Linear, Node, Relation, Sort, Term};
use crate::numbers::Number;
use crate::syntax::gym::{Binary, Notation, Spelling};

/// A longer sum stays one summand of the next, or a running total would take quadratic time.
const MAX_OPENED: usize = 64;

/// A value in the making. A sum becomes a term only when it is complete.
pub enum Partial {
    Number(Linear),
    Truth(Term),
}

/// The formula that all paths share, and what it takes to print its terms.
pub struct Terms<'a> {
    pub formula: Formula,
    pub notation: Notation<'a>,
}

impl<'a> Terms<'a> {
    pub fn expression(&self, term: Term) -> String {
        self.notation.expression(&self.formula, term)
    }

    pub fn conjunction(&self, conditions: &[Term]) -> String {
        self.notation.conjunction(&self.formula, conditions)
    }

    pub fn form(&self, term: Term) -> Partial {
        if self.formula.sort(term) == Sort::Bool {
            Partial::Truth(term)
        } else {
            Partial::Number(self.open(term))
        }
    }

    /// A number as a sum.
    pub fn open(&self, term: Term) -> Linear {
        match self.formula.node(term) {
            Node::Constant(value) => value.clone().into(),
            Node::Sum(sum)
                if sum.operands.len() <= MAX_OPENED && !self.notation.spellings.contains_key(&term) =>
            {
                Linear { summands: sum.summands().collect(), constant: sum.constant.clone() }
            }
            _ => term.into(),
        }
    }

    pub fn term(&mut self, form: Partial) -> Term {
        match form {
            Partial::Number(linear) => self.formula.sum(gathered(linear)),
            Partial::Truth(term) => term,
        }
    }

    /// A truth counts as 0 or 1.
    fn linear(&mut self, form: Partial) -> Linear {
        match form {
            Partial::Number(linear) => linear,
            Partial::Truth(term) => {
                let indicator = self.formula.indicator(term);
                self.open(indicator)
            }
        }
    }

    pub fn number(&mut self, form: Partial) -> Term {
        let linear = self.linear(form);
        self.term(Partial::Number(linear))
    }

    /// A number is true unless it is zero.
    pub fn truth(&mut self, form: Partial) -> Term {
        match form {
            Partial::Truth(term) => term,
            number => self.compare(Relation::Equal, false, number, Partial::Number(Number::ZERO.into())),
        }
    }

    pub fn negate(&mut self, form: Partial) -> Partial {
        let mut linear = self.linear(form);
        linear.scale(&Number::MINUS_ONE);
        Partial::Number(linear)
    }

    /// A quotient is exact here, and unspecified where the divisor is zero.
    pub fn combine(&mut self, operator: Binary, left: Partial, right: Partial) -> Partial {
        match operator {
            Binary::And | Binary::Or => {
                let parts = [self.truth(left), self.truth(right)];
                Partial::Truth(if operator == Binary::And {
                    self.formula.and(parts)
                } else {
                    self.formula.or(parts)
                })
            }
            Binary::Compare(relation, holds) => Partial::Truth(self.compare(relation, holds, left, right)),
            Binary::Plus | Binary::Minus => {
                let mut sum = self.linear(left);
                sum.add(
                    &if operator == Binary::Plus { Number::ONE } else { Number::MINUS_ONE },
                    self.linear(right),
                );
                Partial::Number(sum)
            }
            Binary::Times => Partial::Number(self.multiply(left, right)),
            Binary::Divide => {
                let (dividend, divisor) = (self.number(left), self.number(right));
                if let Some(factor) =
                    self.formula.as_constant(divisor).and_then(|value| Number::ONE.checked_div(value))
                {
                    return Partial::Number(
                        self.multiply(self.form(dividend), Partial::Number(factor.into())),
                    );
                }
                Partial::Number(self.formula.divide(dividend, divisor).into())
            }
        }
    }

    /// The quotient of two integers, rounded toward zero.
    pub fn truncated_quotient(&mut self, dividend: Term, divisor: Term) -> Partial {
        let exact = self.combine(Binary::Divide, self.form(dividend), self.form(divisor));
        let (exact, formula) = (self.term(exact), &mut self.formula);
        if formula.sort(exact) == Sort::Int {
            return self.form(exact);
        }
        let (zero, negated) = (formula.constant(Number::ZERO), formula.negate(exact));
        let [floor, negated_ceiling] = [exact, negated].map(|term| formula.apply(Function::Floor, term));
        let (is_negative, ceiling) = (formula.less(exact, zero), formula.negate(negated_ceiling));
        let quotient = formula.ite(is_negative, ceiling, floor);
        self.spell(quotient, Spelling::IntegerQuotient([dividend, divisor]));
        self.form(quotient)
    }

    /// Keeps how the program wrote a term, unless that came to a constant or to a part of itself.
    pub fn spell(&mut self, term: Term, spelling: Spelling<'a>) {
        if self.formula.as_constant(term).is_none()
            && spelling.operands().iter().all(|&operand| operand < term)
        {
            self.notation.spellings.entry(term).or_insert(spelling);
        }
    }

    fn compare(&mut self, relation: Relation, holds: bool, left: Partial, right: Partial) -> Term {
        let (left, right) = (self.number(left), self.number(right));
        let comparison = self.formula.compare(relation, left, right);
        if holds { comparison } else { self.formula.not(comparison) }
    }

    fn multiply(&mut self, left: Partial, right: Partial) -> Linear {
        let [mut product, mut other] = [left, right].map(|factor| gathered(self.linear(factor)));
        if product.summands.is_empty() {
            std::mem::swap(&mut product, &mut other);
        }
        if !other.summands.is_empty() {
            // Constant factors move to the front, so that `2*x*y` and `3*x*y` share `x*y`.
            let [(a, x), (b, y)] = [product, other].map(|factor| self.factored(factor));
            (product, other) = (self.formula.multiply(x, y).into(), (&a * &b).into());
        }
        product.scale(&other.constant);
        product
    }

    fn factored(&mut self, linear: Linear) -> (Number, Term) {
        if linear.summands.len() == 1 && linear.constant.is_zero() {
            return linear.summands[0].clone();
        }
        (Number::ONE, self.formula.sum(linear))
    }
}

/// The same sum with each term once, and none that cancels.
fn gathered(Linear { mut summands, constant }: Linear) -> Linear {
    if summands.len() > 1 {
        let mut weights = IndexMap::<Term, Number, FxBuildHasher>::default();
        for (weight, term) in summands {
            weights.entry(term).and_modify(|total| *total = &*total + &weight).or_insert(weight);
        }
        summands = weights.into_iter().map(|(term, weight)| (weight, term)).collect();
    }
    summands.retain(|(weight, _)| !weight.is_zero());
    Linear { summands, constant }
}
