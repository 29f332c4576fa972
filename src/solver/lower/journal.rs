//! What lowering notes as it goes, so that a certificate can justify each rewrite.

use super::Lowering;
use super::definitions::Source;
use crate::formula::{Term, TermMap};
use crate::proof::literal::Literal;
use crate::proof::{Axiom, Comparison, Hints};
use crate::solver::program::Op;

#[derive(Default)]
pub struct Journal {
    /// The terms in the order of their lowering.
    pub terms: Vec<(Term, Hints)>,
    /// The inequalities among the constraints.
    pub bounds: Vec<(Term, Comparison)>,
    /// The clauses that no single gate implies, by their position.
    pub axioms: Vec<(usize, Axiom)>,
    /// For each variable with a definition, the constraints that it comes from.
    pub sources: TermMap<Source>,
    /// For each guarded constraint that was taken out of a disjunction, that disjunction.
    pub disjunctions: TermMap<Term>,
}

impl Lowering {
    /// The literal of a sign test or an equality, with the variable that it bounds.
    pub(super) fn comparison(&self, literal: Literal) -> Comparison {
        let subject = match self.program.op(literal.var()) {
            Op::Atom(atom) => atom.var,
            Op::All(sides) => self.comparison(sides[0].boolean()).subject,
            _ => literal.var(),
        };
        Comparison { literal, subject }
    }

    /// Notes why the next clause holds.
    pub(super) fn note_axiom(&mut self, axiom: Option<Axiom>) {
        if let Some((journal, axiom)) = self.journal.as_mut().zip(axiom) {
            journal.axioms.push((self.program.clauses.len(), axiom));
        }
    }
}
