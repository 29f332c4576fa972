//! The value of a term in the making.

use std::mem;

use super::Cause;
use crate::formula::{Formula, Linear, Sort, Term};

/// A sum stays open while it is an operand of `+`, `-` or a scaling, so that it becomes one row.
pub enum Operand {
    Term(Term),
    Linear(Linear),
}

impl Operand {
    pub fn term(&mut self, formula: &mut Formula) -> Term {
        let term = match mem::replace(self, Self::Term(Term::FALSE)) {
            Self::Term(term) => term,
            Self::Linear(linear) => formula.sum(linear),
        };
        *self = Self::Term(term);
        term
    }

    /// Makes sure that the value has the `wanted` sort. An integer will do for a real.
    pub fn check(&mut self, formula: &mut Formula, wanted: Sort) -> Result<(), Cause> {
        match wanted {
            Sort::Bool if !self.is_boolean(formula) => Err(Cause::Expected("a Boolean, not a number")),
            Sort::Int | Sort::Real if self.is_boolean(formula) => {
                Err(Cause::Expected("a number, not a Boolean"))
            }
            Sort::Int => {
                let term = self.term(formula);
                (formula.sort(term) == Sort::Int)
                    .then_some(())
                    .ok_or(Cause::Expected("an integer, not a real"))
            }
            _ => Ok(()),
        }
    }

    pub fn is_boolean(&self, formula: &Formula) -> bool {
        matches!(self, Self::Term(term) if formula.sort(*term) == Sort::Bool)
    }

    pub fn take_linear(&mut self, formula: &Formula) -> Linear {
        match mem::replace(self, Self::Term(Term::FALSE)) {
            Self::Term(term) => {
                formula.as_constant(term).map_or_else(|| term.into(), |value| value.clone().into())
            }
            Self::Linear(linear) => linear,
        }
    }
}
