//! The relaxation as a theory: where it takes its root, how hard each turn tries, and what it advises.

use super::backward::{Choice, Summand};
use super::split::Split;
use super::{Relaxation, Suggestion};
use crate::numbers::Interval;
use crate::proof::Step;
use crate::proof::literal::{Literal, Side, Var};
use crate::solver::cdcl::{Conflict, Trail};
use crate::solver::program::{Op, Program};
use crate::solver::theories::{Advice, Context, Explanation, Finding, Role, Setup, Theory};
use crate::solver::tunables::{self, Policy, Stage};

pub const NAME: &str = "relaxation";

/// A linear program has nothing to relax, and the simplex decides it exactly.
pub fn start<'a>(setup: &mut Setup<'a, '_>) -> Option<Box<dyn Theory + 'a>> {
    setup.program.is_nonlinear.then(|| {
        Box::new(Relaxation::new(setup.program, setup.trail, setup.limit, setup.univariates.clone())) as _
    })
}

impl Theory for Relaxation<'_> {
    fn name(&self) -> &'static str {
        NAME
    }

    fn propagate(&mut self, context: &mut Context) -> Result<Finding, Conflict> {
        let is_leading = context.role == Role::Leading;
        if self.has_left_root || (is_leading && self.stage == 0) {
            if let Some(gate) = open_box(context.program, context.trail).filter(|_| is_leading) {
                return Ok(Finding::Branch(gate.is_true()));
            }
            self.take_root(context);
        }
        let may_stage = is_leading && context.trail.level() == self.relaxed.root;
        let stage = self.stages().get(self.stage).filter(|_| may_stage);
        self.stage = if stage.is_some() { self.stage + 1 } else { usize::MAX };
        let strength = match stage {
            // Among many boxes, the scheduler rations the descents.
            Some(Stage::Descend { .. }) if self.is_later_root => {
                return Ok(Finding::Promising { lanes: 2, steps: 0 });
            }
            Some(&Stage::Descend { lanes, steps }) => return Ok(Finding::Promising { lanes, steps }),
            Some(&Stage::Bound(strength)) => strength,
            None if is_leading && !self.relaxed.splits_inputs => tunables::AFTER_OPERAND_SPLIT,
            None if is_leading && self.is_bilinear => tunables::AFTER_SPLIT_OF_FACTORS,
            None => tunables::AFTER_INPUT_SPLIT,
        };
        if self.frames.is_empty() {
            let Program { dense_rows, ops, .. } = context.program;
            let is_filed = is_leading && ops.len() <= tunables::MAX_SIZE_PER_DENSE_ROW * dense_rows;
            self.relaxed.trace = context.record(|logger, graph| logger.start_trace(graph, is_filed));
        }
        self.run(context, strength)?;
        if strength == tunables::AFTER_OPERAND_SPLIT && !context.has_open_booleans {
            self.refine_if_due(context)?;
        }
        context.advice = Some(self.advice());
        Ok(match stage {
            Some(_) => Finding::Unfinished,
            None if is_leading => Finding::Promising { lanes: 2, steps: 0 },
            None => Finding::Nothing,
        })
    }

    fn explain(&self, explanation: Explanation) {
        self.add_reasons(&self.deductions[explanation.deduction() as usize], explanation.reasons);
    }

    fn has_certificates(&self) -> bool {
        true
    }

    fn proof_steps(&self, deduction: u32) -> Vec<Step> {
        self.steps_of(&self.deductions[deduction as usize])
    }

    fn backtrack(&mut self, trail: &Trail) {
        self.pop_frames(trail);
    }

    fn is_ready(&mut self, trail: &Trail) -> bool {
        self.has_left_root || self.stage < self.stages().len() || self.has_news(trail)
    }

    /// Intervals forget that the rows of a dense block share their operands, so each such row is a
    /// reason to expect that only the relaxation will find conflicts.
    fn policy(&self) -> Policy {
        let rows = self.relaxed.program.dense_rows as u32;
        Policy { head_start: Some(rows.min(tunables::MAX_HEAD_START)), ..tunables::RELAXATION }
    }

    fn range(&self, var: Var) -> Interval {
        self.relaxed.bounds.range(var)
    }

    fn supremum(&mut self, side: Side) -> f64 {
        if self.has_left_root || self.frames.is_empty() || !self.relaxed.is_substitutable(side.var()) {
            return f64::INFINITY;
        }
        let pass = self.batches.own();
        pass.run(&self.relaxed, &[Summand { lane: 0, side, weight: 1.0 }], 1, Choice::Shared);
        let maximum = pass.maxima(&self.relaxed, &self.cuts).next().unwrap_or(f64::INFINITY);
        // Whether anybody watches must not change the scheduler's accounts.
        self.batches.take_ticks();
        maximum.min(self.relaxed.bounds.limit(side))
    }
}

impl Relaxation<'_> {
    fn stages(&self) -> &'static [Stage] {
        if self.relaxed.splits_inputs {
            tunables::BEFORE_INPUT_SPLITS
        } else if !self.relaxed.program.ranges.is_empty() {
            tunables::AFTER_TENSORS
        } else {
            tunables::BEFORE_OPERAND_SPLITS
        }
    }

    /// Starts afresh with the current level as the root. None of its deductions is on the trail.
    fn take_root(&mut self, context: &mut Context) {
        if self.has_left_root || context.trail.level() != self.relaxed.root {
            let (program, is_later_root) =
                (self.relaxed.program, self.is_later_root || !self.frames.is_empty() || self.stage > 0);
            *self = Self {
                is_later_root,
                ..Self::new(program, context.trail, self.limit, self.univariates.clone())
            };
            context.ticks += context.program.size() as u64;
        }
    }

    /// The advised half is the one that holds the advised point.
    fn advice(&mut self) -> Advice {
        let Suggestion { split, point: best, .. } = std::mem::take(&mut self.suggestion);
        let is_wide = |&Split { var, point }: &Split| {
            self.relaxed.bounds.range(var).width() > tunables::MIN_ADVISED_WIDTH * (1.0 + point.abs())
        };
        let half = |Split { var, point }: Split| -> Literal {
            let is_above = best.iter().any(|&(input, value)| input == var && value > point);
            if is_above { !var.upper().at_most(point) } else { var.upper().at_most(point) }
        };
        Advice { split: split.filter(is_wide).map(half), point: best }
    }
}

/// Where the inputs lie in one of several boxes, and are unbounded until one is chosen: an open
/// Boolean that stands for such a box.
fn open_box(program: &Program, trail: &Trail) -> Option<Var> {
    let bounds_input =
        |side: &&Side| matches!(program.op(side.var()), Op::Atom(atom) if program.is_free(atom.var));
    let is_box = |&gate: &Var| {
        let is_wanted = trail.truth(gate).is_none() && program.enforced[gate.is_true().side.index()];
        is_wanted
            && matches!(program.op(gate), Op::All(sides) if sides.iter().filter(bounds_input).count() >= 2)
    };
    let is_unbounded = program.free.iter().any(|&var| !trail.range(var).is_bounded());
    is_unbounded.then(|| program.booleans.iter().copied().find(is_box))?
}
