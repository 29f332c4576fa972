//! Subexpressions in the making. A sum or a run of `and` becomes a node only when it is complete,
//! so a long one takes linear time.

use super::parser::{Parsed, Parser};
use crate::formula::{Linear, Sort, Term};
use crate::numbers::Number;

pub struct Operand<'a> {
    pub form: Form,
    /// Where it stands in the source.
    pub text: &'a str,
}

pub enum Form {
    Number(Linear),
    Boolean(Term),
    All(Vec<Term>),
    Any(Vec<Term>),
}

impl Operand<'_> {
    pub fn constant(&self) -> Option<&Number> {
        match &self.form {
            Form::Number(linear) if linear.summands.is_empty() => Some(&linear.constant),
            _ => None,
        }
    }

    pub fn is_boolean(&self) -> bool {
        !matches!(self.form, Form::Number(_))
    }
}

impl Parser<'_> {
    pub fn form_of(&self, term: Term) -> Form {
        match self.formula.as_constant(term) {
            Some(value) => Form::Number(value.clone().into()),
            None if self.formula.sort(term) == Sort::Bool => Form::Boolean(term),
            None => Form::Number(term.into()),
        }
    }

    /// Makes `term` the result of a function. A constant beyond the limits is an error at the text `at`.
    pub fn result(&mut self, term: Term, at: &str) -> Parsed<Form> {
        let form = self.form_of(term);
        if let Form::Number(linear) = &form {
            self.compute(at, |budget| budget.admit(&linear.constant))?;
        }
        Ok(form)
    }

    pub fn scaled(&mut self, operand: Operand, factor: &Number) -> Parsed<Form> {
        let (at, linear) = (operand.text, self.linear(operand));
        self.compute(at, |budget| budget.scaled(linear, factor)).map(Form::Number)
    }

    /// The operand as a term of its own sort.
    pub fn term(&mut self, operand: Operand) -> Term {
        match operand.form {
            Form::Number(linear) => self.formula.sum(linear),
            Form::Boolean(term) => term,
            Form::All(terms) => self.formula.and(terms),
            Form::Any(terms) => self.formula.or(terms),
        }
    }

    pub fn boolean(&mut self, operand: Operand) -> Parsed<Term> {
        if !operand.is_boolean() {
            return Err(self.error(operand.text, "expected a formula, found a number"));
        }
        Ok(self.term(operand))
    }

    /// A Boolean counts as 0 or 1.
    pub fn number(&mut self, operand: Operand) -> Term {
        let term = self.term(operand);
        self.as_number(term)
    }

    pub fn as_number(&mut self, term: Term) -> Term {
        if self.formula.sort(term) == Sort::Bool { self.formula.indicator(term) } else { term }
    }

    /// A Boolean counts as 0 or 1.
    pub fn linear(&mut self, operand: Operand) -> Linear {
        if let Form::Number(linear) = operand.form {
            return linear;
        }
        let term = self.number(operand);
        self.formula.as_constant(term).map_or_else(|| term.into(), |value| value.clone().into())
    }

    /// An exponent or a degree.
    pub fn whole_constant(&self, operand: &Operand, least: u32, role: &str) -> Parsed<u32> {
        let allowed = f64::from(least)..=f64::from(i32::MAX);
        match operand.constant().and_then(Number::as_f64) {
            Some(value) if value.fract() == 0.0 && allowed.contains(&value) => Ok(value as u32),
            _ => {
                Err(self
                    .error(operand.text, format!("{role} must be a whole constant from {least} to 2^31 - 1")))
            }
        }
    }
}
