//! Interval constraint propagation as in HC4 (Benhamou et al., 1999): each operator narrows its
//! result and its operands. It reads every arithmetic operator.
//!
//! Woken steps run in sweeps, up the program and down again, so a layer runs once after all of
//! its inputs have changed. A bound that gains too little is dropped.

mod agenda;
mod explain;
mod operators;
mod rows;

pub use explain::CoveredBlock;

use super::{Context, Explanation, Finding, Theory};
use crate::formula::Sort;
use crate::numbers::Interval;
use crate::numbers::kernel::Spread;
use crate::proof::literal::Var;
use crate::solver::cdcl::{Conflict, Reason, Trail};
use crate::solver::program::{Op, Program, Step};
use crate::solver::tunables;
use agenda::Agenda;

#[derive(Clone, Debug, Default)]
pub struct Intervals {
    woken: Agenda,
    /// The trail entries before this have woken their steps.
    head: usize,
    /// Where the last turn paused for the clauses: in which sweep, and at which step.
    paused: Option<(usize, Option<usize>)>,
    /// The operands read since the last look at the clock.
    unclocked: usize,
    scratch: rows::Scratch,
    /// The least gain of a bound, if not a share of the variable's width.
    pub min_progress: Option<f64>,
    pub skips_dense_blocks: bool,
    /// For each variable, a width at which only the first sweep narrows it further, or none at all. A cycle
    /// that converges on a point would otherwise wake all readers of that variable with each digit.
    pub floors: Vec<f32>,
}

/// What an operator needs in order to narrow a variable.
struct Narrowing<'a> {
    trail: &'a mut Trail,
    min_progress: Option<f64>,
    floors: &'a [f32],
}

impl Theory for Intervals {
    fn name(&self) -> &'static str {
        "intervals"
    }

    /// Runs until no operator has a worthwhile bound to add, but pauses whenever a clause may have one.
    fn propagate(&mut self, context: &mut Context) -> Result<Finding, Conflict> {
        let program = context.program;
        self.wake(program, context.trail, None);
        let (first, mut start) = self.paused.take().unwrap_or((0, Some(0)));
        for sweep in first..tunables::MAX_SWEEPS {
            let upward = sweep % 2 == 0;
            while let Some(index) = start.and_then(|start| self.woken.take(start, upward)) {
                self.revise(&program.steps[index], sweep, context)?;
                // A step that wakes itself waits for the next sweep, so that the sweeps bound the work.
                start = index.checked_add_signed(if upward { 1 } else { -1 });
                let trail = &*context.trail;
                let is_watched =
                    trail.entries()[self.head..].iter().any(|entry| trail.is_watched(entry.literal.side));
                self.wake(program, trail, Some(index));
                if is_watched {
                    self.paused = Some((sweep, start));
                    return Ok(Finding::Unfinished);
                }
                if self.unclocked > tunables::OPERANDS_PER_CLOCK_CHECK {
                    self.unclocked = 0;
                    if context.limit.is_reached() {
                        return Ok(Finding::Nothing);
                    }
                }
            }
            if self.woken.is_empty() {
                break;
            }
            start = Some(if upward { program.steps.len() } else { 0 });
        }
        Ok(Finding::Nothing)
    }

    fn explain(&self, explanation: Explanation) {
        explain::explain(explanation);
    }

    fn has_certificates(&self) -> bool {
        true
    }

    fn backtrack(&mut self, trail: &Trail) {
        self.head = self.head.min(trail.entries().len());
        self.paused = None;
        self.woken.clear();
    }
}

impl Intervals {
    /// Wakes the steps that the program has gained.
    pub fn grow(&mut self, program: &Program) {
        self.woken.grow(program.steps.len());
    }

    /// Sets the floors to this share of the present widths.
    pub fn set_floors(&mut self, trail: &Trail, variables: usize, share: f64) {
        let floor = |var| (share * trail.range(Var(var)).width().min(tunables::MAX_FIRST_WIDTH)) as f32;
        self.floors = (0..variables as u32).map(floor).collect();
    }

    fn revise(&mut self, step: &Step, sweep: usize, context: &mut Context) -> Result<(), Conflict> {
        let floors = if sweep == 0 { &[] } else { &self.floors[..] };
        let mut narrowing = Narrowing { trail: context.trail, min_progress: self.min_progress, floors };
        match step {
            Step::Block(block) if self.skips_dense_blocks && block.is_dense() => Ok(()),
            Step::Block(block) => {
                let weights = block.rows.len() * block.operands.len();
                context.ticks += weights as u64 / tunables::WEIGHTS_PER_TICK;
                self.unclocked += weights;
                narrowing.block(context.program, block, &mut self.scratch)
            }
            Step::Single(var) => {
                self.unclocked += 2;
                if let Op::Flow(_) = context.program.op(*var) {
                    context.ticks += tunables::TICKS_PER_FLOW;
                    self.unclocked += tunables::OPERANDS_PER_CLOCK_CHECK;
                }
                narrowing.operator(*var, context.program.op(*var))
            }
        }
    }

    /// Wakes the steps around each new bound, except the one that made them and those that are
    /// already at rest: a result that its own operator narrowed tells that operator nothing.
    fn wake(&mut self, program: &Program, trail: &Trail, author: Option<usize>) {
        for entry in &trail.entries()[self.head..] {
            // Rounding may have taken an integer's bound further than its author knows.
            let is_whole = program.sort(entry.literal.var()) == Sort::Int;
            for &step in &program.touching[entry.literal.var().index()] {
                if is_whole || author != Some(step as usize) {
                    self.woken.wake(step as usize);
                }
            }
        }
        self.head = trail.entries().len();
    }
}

impl Narrowing<'_> {
    /// Puts `var` in the nonempty `range`, as the operator that defines `by` demands.
    #[inline]
    fn narrow(&mut self, var: Var, range: Interval, by: Var) -> Result<(), Conflict> {
        // Measured on what is left, or a small gain at one end is lost to a large one at the other.
        let (before, after) = (self.trail.range(var), self.trail.range(var).intersect(range));
        let width = after.width();
        if self.floors.get(var.index()).is_some_and(|&floor| before.width() < floor.into())
            && !after.is_empty()
        {
            return Ok(());
        }
        for literal in var.within(range) {
            let old = self.trail.bound(literal.side);
            if old.implies(literal) {
                continue;
            }
            let scale = if width.is_finite() { width } else { literal.value.abs() };
            let gains = old.value - literal.value > self.min_progress.unwrap_or(tunables::MIN_GAIN * scale);
            // Any gain may settle a sign, a domain or a literal.
            let matters = || {
                let crosses_zero = literal.value <= 0.0 && old.value >= 0.0;
                crosses_zero || literal.value == old.value || self.trail.is_watched(literal.side)
            };
            if gains || self.trail.holds(!literal) || (self.min_progress.is_none() && matters()) {
                self.trail.assign(literal, Reason::Operator(by))?;
            }
        }
        Ok(())
    }

    fn spread(&self, vars: &[Var], spread: &mut Spread) {
        spread.set(vars.iter().map(|&var| self.trail.range(var)));
    }
}
