//! Unit propagation as a theory. It reads the program's clauses and the learned ones.

use super::{Context, Explanation, Finding, Theory};
use crate::solver::cdcl::{Clauses, Conflict, Trail};

impl Theory for Clauses {
    fn name(&self) -> &'static str {
        "clauses"
    }

    fn propagate(&mut self, context: &mut Context) -> Result<Finding, Conflict> {
        self.propagate_units(context.trail).map(|()| Finding::Nothing)
    }

    fn explain(&self, explanation: Explanation) {
        let asserted = explanation.entry().literal.side;
        let others = self.literals(explanation.deduction()).filter(|literal| literal.side != asserted);
        others.for_each(|literal| explanation.reasons.push(!literal));
    }

    fn has_certificates(&self) -> bool {
        true
    }

    fn backtrack(&mut self, trail: &Trail) {
        self.rewind(trail);
    }
}
