//! The algebra as a theory. It reads the constraints that can be multiplied out.

use crate::solver::cdcl::Conflict;
use crate::solver::theories::{Context, Finding, Setup, Theory};
use crate::solver::tunables::{self, Policy};

#[derive(Clone)]
struct Algebra {
    /// Whether the next turn leaves out the splits of reals, so that its conflict covers all boxes.
    covers_all_boxes: bool,
}

pub fn start<'a>(setup: &mut Setup<'a, '_>) -> Option<Box<dyn Theory + 'a>> {
    setup.program.is_nonlinear.then(|| Box::new(Algebra { covers_all_boxes: true }) as _)
}

impl Theory for Algebra {
    fn name(&self) -> &'static str {
        "algebra"
    }

    fn propagate(&mut self, context: &mut Context) -> Result<Finding, Conflict> {
        let trail = &*context.trail;
        let first_split =
            (context.base + 1..=trail.level()).find(|&level| !trail.is_whole(trail.decision(level).var()));
        let length = match first_split.filter(|_| self.covers_all_boxes) {
            Some(level) => trail.entries().partition_point(|entry| (entry.level as usize) < level),
            None => trail.entries().len(),
        };
        let (conflict, ticks) =
            super::refute(context.program, trail, length, context.budget, context.limit.deadline());
        context.ticks += ticks;
        // Refuting a single box is no better than what the search does for less.
        context.has_paid = first_split.is_none() || self.covers_all_boxes;
        self.covers_all_boxes ^= conflict.is_none() || !context.has_paid;
        conflict.map_or(Ok(Finding::Nothing), Err)
    }

    fn has_certificates(&self) -> bool {
        true
    }

    fn policy(&self) -> Policy {
        tunables::ALGEBRA
    }
}
