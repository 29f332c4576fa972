//! What asserted equations, plain or guarded, say that a variable is.

use super::{Known, conjuncts};
use crate::check::polynomial::Polynomial;
use crate::check::{Checked, require};
use crate::formula::{Node, Relation, Term};
use crate::numbers::Number;
use crate::proof::literal::Literal;
use crate::proof::{Case, TermNumber};

impl<'a> Known<'a> {
    fn asserted(self, term: Term) -> Checked<&'a Node> {
        require(self.meanings.asserted.contains(&(term, true)), "the term is not asserted")?;
        Ok(self.node(term))
    }

    pub(super) fn other_side(self, variable: Term, equation: Term) -> Checked<Literal> {
        match *self.asserted(equation)? {
            Node::Iff([own, other]) | Node::Iff([other, own]) if own == variable => self.literal(other),
            _ => Err("the variable is no side of an equivalence"),
        }
    }

    pub(super) fn solves(self, variable: Term, equation: Term, form: &Polynomial) -> Checked {
        let &Node::Compare(Relation::Equal, [a, b]) = self.asserted(equation)? else {
            return Err("the term is no equation");
        };
        let (rest, multiple) = self.expand([(Number::ONE, a), (Number::MINUS_ONE, b)], Some(variable))?;
        let is_solution = !multiple.is_zero() && self.variables.same(&form.scaled(&-&multiple), &rest);
        require(is_solution, "the form does not solve the equation")
    }

    /// For an asserted disjunction: the literals that deny all its parts but the last, and that one.
    pub(super) fn implication(self, disjunction: TermNumber) -> Checked<(Vec<Literal>, Term)> {
        let Node::Or(parts) = self.asserted(self.variables.term(disjunction)?)? else {
            return Err("the term is no disjunction");
        };
        let (&last, rest) = parts.split_last().ok_or("the disjunction is empty")?;
        Ok((rest.iter().map(|&part| Ok(!self.literal(part)?)).collect::<Checked<_>>()?, last))
    }

    /// The variable's value where the guard holds.
    pub(super) fn case(self, variable: Term, guard: Literal, case: Case) -> Checked<Polynomial> {
        let ((premises, last), equation) =
            (self.implication(case.disjunction)?, self.variables.term(case.equation)?);
        require(self.is_all(guard, premises), "the guard is not that of the disjunction")?;
        require(
            conjuncts(self.formula, &[last]).contains(&(equation, true)),
            "the guard lacks the equation",
        )?;
        match *self.node(equation) {
            Node::Compare(Relation::Equal, [own, value]) if own == variable => self.value(value),
            _ => Err("the variable is not the left side of an equation"),
        }
    }
}
