//! The implication graph, as the logger reads it.

use crate::proof::literal::Literal;
use crate::solver::cdcl::{Origin, Reason, Trail};
use crate::solver::program::Program;
use crate::solver::theories::{Explainer, Theories};

/// The trail, and all that can explain its entries.
#[derive(Clone, Copy)]
pub struct ImplicationGraph<'a> {
    pub program: &'a Program,
    pub trail: &'a Trail,
    pub theories: Theories<'a>,
    /// The level below which the worker never backtracks.
    pub base: usize,
}

impl<'a> ImplicationGraph<'a> {
    pub(super) fn explainer(self) -> Explainer<'a> {
        Explainer::new(self.program, self.trail, self.theories)
    }

    /// Adds the true literals that imply the entry at this position.
    pub(super) fn explain(self, position: usize, explainer: &mut Explainer, reasons: &mut Vec<Literal>) {
        match self.trail.entries()[position].reason {
            Reason::Clause(_) => self.explain_by_clause(position, reasons),
            _ => explainer.explain(position, reasons),
        }
    }

    /// The same, if the entry's reason is a clause. A clause of the program counts in full.
    pub(super) fn explain_by_clause(self, position: usize, reasons: &mut Vec<Literal>) {
        let entry = self.trail.entries()[position];
        let Reason::Clause(id) = entry.reason else { return };
        let others = |literal: Literal| (literal.side != entry.literal.side).then_some(!literal);
        match self.theories.clauses.origin(id) {
            Origin::Program(index) => {
                reasons.extend(self.program.clauses[index].iter().copied().filter_map(others))
            }
            Origin::Learned(_) => reasons.extend(self.theories.clauses.literals(id).filter_map(others)),
        }
    }
}
