//! The binary operators: their spellings, ranks and meanings.

use super::operand::{Form, Operand};
use super::parser::{Parsed, Parser};
use crate::formula::{Function, Linear, Relation, Sort, Term};
use crate::numbers::Number;

#[derive(Clone, Copy, PartialEq)]
pub enum Binary {
    Power,
    Times,
    Divide,
    Plus,
    Minus,
    Compare(Comparison),
    And,
    Nand,
    Xor,
    Nxor,
    Or,
    Nor,
    Implies,
    Iff,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    Unequal,
}

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Rank {
    Implication,
    Disjunction,
    Parity,
    Conjunction,
    Comparison,
    Sum,
    Product,
    /// A leading minus in ordinary mathematics. In iSAT3 it is a `Prefix` like the others.
    Negation,
    Power,
    Prefix,
}

impl Binary {
    pub fn spelled(text: &str) -> Option<Self> {
        Some(match text {
            "*" => Self::Times,
            "+" => Self::Plus,
            "-" => Self::Minus,
            "/" => Self::Divide,
            "^" => Self::Power,
            "<" => Self::Compare(Comparison::Less),
            "<=" => Self::Compare(Comparison::LessEqual),
            ">" => Self::Compare(Comparison::Greater),
            ">=" => Self::Compare(Comparison::GreaterEqual),
            "=" => Self::Compare(Comparison::Equal),
            "!=" => Self::Compare(Comparison::Unequal),
            "and" | "&&" => Self::And,
            "nand" => Self::Nand,
            "xor" => Self::Xor,
            "nxor" | "xnor" => Self::Nxor,
            "or" | "||" => Self::Or,
            "nor" => Self::Nor,
            "->" | "impl" | "implies" => Self::Implies,
            "<->" | "iff" => Self::Iff,
            _ => return None,
        })
    }

    pub fn rank(self) -> Rank {
        match self {
            Self::Power => Rank::Power,
            Self::Times | Self::Divide => Rank::Product,
            Self::Plus | Self::Minus => Rank::Sum,
            Self::Compare(_) => Rank::Comparison,
            Self::And | Self::Nand => Rank::Conjunction,
            Self::Xor | Self::Nxor => Rank::Parity,
            Self::Or | Self::Nor => Rank::Disjunction,
            Self::Implies | Self::Iff => Rank::Implication,
        }
    }
}

impl Parser<'_> {
    pub fn combine(&mut self, operator: Binary, left: Operand, right: Operand) -> Parsed<Form> {
        let at = right.text;
        let term = match operator {
            Binary::Plus | Binary::Minus => {
                let sign = if operator == Binary::Plus { Number::ONE } else { Number::MINUS_ONE };
                let (mut sum, other) = (self.linear(left), self.linear(right));
                self.compute(at, |budget| budget.add(&mut sum, &sign, other))?;
                return Ok(Form::Number(sum));
            }
            Binary::Times => {
                let (left, right) = (self.linear(left), self.linear(right));
                return self.product(left, right, at).map(Form::Number);
            }
            Binary::Divide => {
                if let Some(factor) = right.constant().and_then(|divisor| Number::ONE.checked_div(divisor)) {
                    return self.scaled(left, &factor);
                }
                let (dividend, divisor) = (self.number(left), self.number(right));
                self.formula.divide(dividend, divisor)
            }
            Binary::Power => {
                let exponent = self.whole_constant(&right, 0, "an exponent")?;
                let base = self.number(left);
                self.formula.apply(Function::Power(exponent), base)
            }
            Binary::Compare(comparison) => {
                let (left, right) = (self.term(left), self.term(right));
                self.compare(comparison, left, right)
            }
            Binary::And | Binary::Or => return self.extend_run(operator, left, right),
            Binary::Nand => self.connect(left, right, false, |this, a, b| this.formula.and([a, b]))?,
            Binary::Nor => self.connect(left, right, false, |this, a, b| this.formula.or([a, b]))?,
            Binary::Implies => self.connect(left, right, true, |this, a, b| this.formula.implies(a, b))?,
            Binary::Xor | Binary::Nxor | Binary::Iff => {
                self.connect(left, right, operator != Binary::Xor, |this, a, b| this.formula.equal(a, b))?
            }
        };
        self.result(term, at)
    }

    pub fn compare(&mut self, comparison: Comparison, left: Term, right: Term) -> Term {
        let is_boolean = [left, right].map(|term| self.formula.sort(term) == Sort::Bool);
        if is_boolean == [true, false] && self.formula.as_constant(right).is_some() {
            // `p = 1` is just `p`.
            let [then, otherwise] = [Number::ONE, Number::ZERO].map(|value| {
                let value = self.formula.constant(value);
                self.compare(comparison, value, right)
            });
            return self.formula.ite(left, then, otherwise);
        }
        let [left, right] = match (comparison, is_boolean) {
            (Comparison::Equal | Comparison::Unequal, [true, true]) => [left, right],
            _ => [left, right].map(|term| self.as_number(term)),
        };
        match comparison {
            Comparison::Less => self.formula.compare(Relation::Less, left, right),
            Comparison::LessEqual => self.formula.compare(Relation::LessEqual, left, right),
            Comparison::Greater => self.formula.compare(Relation::Less, right, left),
            Comparison::GreaterEqual => self.formula.compare(Relation::LessEqual, right, left),
            Comparison::Equal => self.formula.equal(left, right),
            Comparison::Unequal => {
                let equal = self.formula.equal(left, right);
                self.formula.not(equal)
            }
        }
    }

    /// Constant factors move to the front, so that `2*x*y` and `3*x*y` share `x*y`.
    fn product(&mut self, left: Linear, right: Linear, at: &str) -> Parsed<Linear> {
        if left.summands.is_empty() {
            return self.compute(at, |budget| budget.scaled(right, &left.constant));
        }
        if right.summands.is_empty() {
            return self.compute(at, |budget| budget.scaled(left, &right.constant));
        }
        let [(a, x), (b, y)] = [left, right].map(|factor| match &factor.summands[..] {
            [only] if factor.constant.is_zero() => only.clone(),
            _ => (Number::ONE, self.formula.sum(factor)),
        });
        let product = self.formula.multiply(x, y);
        self.compute(at, |budget| budget.scaled(product.into(), &(&a * &b)))
    }

    fn extend_run(&mut self, operator: Binary, left: Operand, right: Operand) -> Parsed<Form> {
        let mut terms = match (operator, left.form) {
            (Binary::And, Form::All(terms)) | (Binary::Or, Form::Any(terms)) => terms,
            (_, form) => vec![self.boolean(Operand { form, text: left.text })?],
        };
        terms.push(self.boolean(right)?);
        Ok(if operator == Binary::And { Form::All(terms) } else { Form::Any(terms) })
    }

    /// Joins two formulas, and negates the result unless it is to be `positive`.
    fn connect(
        &mut self,
        left: Operand,
        right: Operand,
        positive: bool,
        join: fn(&mut Self, Term, Term) -> Term,
    ) -> Parsed<Term> {
        let (left, right) = (self.boolean(left)?, self.boolean(right)?);
        let joined = join(self, left, right);
        Ok(if positive { joined } else { self.formula.not(joined) })
    }
}
