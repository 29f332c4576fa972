//! The exact simplex as a theory. It reads the rows, and the operators that are linear in pieces.

use super::linear_part::LinearPart;
use crate::solver::cdcl::{Conflict, Trail};
use crate::solver::theories::{Context, Finding, Kept, Role, Setup, Theory};
use crate::solver::tunables::{self, Policy};

#[derive(Clone)]
struct LinearArithmetic {
    part: LinearPart,
    policy: Policy,
}

pub fn start<'a>(setup: &mut Setup<'a, '_>) -> Option<Box<dyn Theory + 'a>> {
    let mut part = std::mem::take(&mut setup.kept.simplex);
    part.grow(setup.program);
    let policy = if setup.program.is_nonlinear { tunables::SIMPLEX } else { tunables::SIMPLEX_ALONE };
    let policy =
        Policy { runs_early: !setup.program.free.is_empty() || !setup.program.guards.is_empty(), ..policy };
    Some(Box::new(LinearArithmetic { part, policy }))
}

impl Theory for LinearArithmetic {
    fn name(&self) -> &'static str {
        "simplex"
    }

    fn propagate(&mut self, context: &mut Context) -> Result<Finding, Conflict> {
        let (program, trail, before) = (context.program, &*context.trail, self.part.work());
        // Without a leader, a check that is cut short would only leave the work to later ones.
        let budget = if context.role == Role::Following { context.budget } else { u64::MAX };
        let is_feasible =
            self.part.check(program, trail, budget, context.limit.deadline(), context.log.is_some());
        context.ticks += self.part.work() - before + self.part.operator_count() as u64;
        if !is_feasible? || context.has_open_booleans {
            return Ok(Finding::Nothing);
        }
        context.ticks += program.size() as u64;
        Ok(match self.part.inspect(program, trail) {
            // The leader knows better which kink to split, but it knows nothing of integers.
            Finding::Branch(literal) if context.role == Role::Following && !trail.is_whole(literal.var()) => {
                Finding::Nothing
            }
            finding => finding,
        })
    }

    fn has_certificates(&self) -> bool {
        true
    }

    fn backtrack(&mut self, trail: &Trail) {
        self.part.backtrack(trail.entries().len());
    }

    fn policy(&self) -> Policy {
        self.policy
    }

    fn finish(self: Box<Self>, kept: &mut Kept) {
        kept.simplex = self.part;
    }
}
