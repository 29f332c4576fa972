//! The reasons of the relaxation's deductions and conflicts.
//!
//! A bound from back-substitution rests on far more than the constraints that have multipliers: on
//! the ends of the box, on the range of each line, and on the magnitudes in the error term. So a
//! reason holds every bound that was imported from the trail for a variable below the conclusion,
//! below the ball, or below one of `Relaxation::relied`. `Program::mark_support` defines "below".
//!
//! Nothing records which bounds were really read. So code that reads the bounds of any other variable
//! must add that variable to `relied`, or teach `mark_support` to reach it.

use super::Relaxation;
use super::relaxed::Backing;
use crate::proof::Step;
use crate::proof::literal::{Literal, Var};
use crate::solver::cdcl::{Cause, Conflict};
use crate::solver::theories::Context;

#[derive(Clone)]
pub struct Deduction {
    /// How many bounds had been imported from the trail when it was made.
    imports: usize,
    /// It read only the bounds of these variables and of those below them.
    roots: Vec<Var>,
    backing: Option<Backing>,
}

impl Relaxation<'_> {
    fn deduction(&mut self, mut roots: Vec<Var>, literal: Option<Literal>) -> Deduction {
        roots.extend(self.relied.iter().chain(self.relaxed.ball.iter().map(|ball| &ball.sum)));
        Deduction { imports: self.relaxed.bounds.imports.len(), roots, backing: self.relaxed.back(literal) }
    }

    /// The bounds on these variables, and on those below them, have been found to contradict each other.
    pub(super) fn conflict(&mut self, roots: Vec<Var>) -> Conflict {
        let (deduction, mut literals) = (self.deduction(roots, None), Vec::new());
        self.add_reasons(&deduction, &mut literals);
        Conflict { literals, cause: Cause::Steps(self.steps_of(&deduction)) }
    }

    /// Puts a literal on the trail that the relaxation's own bounds imply.
    pub(super) fn deduce(&mut self, literal: Literal, context: &mut Context) -> Result<(), Conflict> {
        let deduction = self.deduction(vec![literal.var()], Some(literal));
        self.deductions.push(deduction);
        context.deduce(literal, self.deductions.len() as u32 - 1)
    }

    pub(super) fn steps_of(&self, deduction: &Deduction) -> Vec<Step> {
        let traced = self.relaxed.trace.as_ref().zip(deduction.backing);
        traced.map_or_else(Vec::new, |(trace, backing)| trace.steps(backing, || self.below(deduction)))
    }

    /// Marks the variables that a deduction rests on. If the certificate stores whole runs, a lemma assumes
    /// all that those runs imported, so every variable is marked.
    fn below(&self, deduction: &Deduction) -> Vec<bool> {
        let program = self.relaxed.program;
        let mut below = vec![matches!(deduction.backing, Some(Backing::Lemma(_))); program.size()];
        deduction.roots.iter().for_each(|root| below[root.index()] = true);
        program.mark_support(&mut below, |y| self.relaxed.composites.candidate(y));
        below
    }

    /// Of several imports for one side, the last implies the others, since the trail's bounds only tighten.
    pub(super) fn add_reasons(&self, deduction: &Deduction, reasons: &mut Vec<Literal>) {
        let below = self.below(deduction);
        let mut given = vec![false; 2 * below.len()];
        for &literal in self.relaxed.bounds.imports[..deduction.imports].iter().rev() {
            if below[literal.var().index()] && !std::mem::replace(&mut given[literal.side.index()], true) {
                reasons.push(literal);
            }
        }
    }
}
