//! Interval constraint propagation: each operator narrows its result and its operands.
//!
//! Woken steps run in sweeps, up the program and down again, so a layer runs once after all of
//! its inputs have changed. A bound that gains too little is dropped.

mod agenda;
mod explain;
mod operators;
mod rows;

pub use explain::Explainer;

use crate::formula::Sort;
use crate::numbers::Interval;
use crate::numbers::kernel::Spread;
use crate::proof::literal::Var;
use crate::solver::cdcl::{Clauses, Conflict, Reason, Trail};
use crate::solver::program::{Program, Step};
use agenda::Agenda;

/// A cycle such as `x < y < x` could go on narrowing for ever.
const MAX_SWEEPS: usize = 40;

/// The least gain, as a share of the interval's width.
const MIN_SHARE: f64 = 0.02;

#[derive(Clone, Debug, Default)]
pub struct Propagator {
    woken: Agenda,
    /// The trail entries before this have woken their steps.
    head: usize,
    scratch: rows::Scratch,
    pub min_progress: Option<f64>,
    /// Leaves a network's layers to the relaxation.
    pub skip_dense: bool,
}

/// What an operator needs in order to narrow a variable.
struct Narrowing<'a> {
    trail: &'a mut Trail,
    clauses: &'a Clauses,
    min_progress: Option<f64>,
}

impl Propagator {
    /// Wakes the steps that the program has gained.
    pub fn grow(&mut self, program: &Program) {
        self.woken.grow(program.steps.len());
    }

    pub fn backtrack(&mut self, trail: &Trail) {
        self.head = self.head.min(trail.entries().len());
        self.woken.clear();
    }

    /// Runs clauses and operators until neither has a worthwhile bound to add.
    pub fn run(
        &mut self,
        program: &Program,
        clauses: &mut Clauses,
        trail: &mut Trail,
    ) -> Result<(), Conflict> {
        clauses.propagate(trail)?;
        self.wake(program, trail, None);
        for sweep in 0..MAX_SWEEPS {
            let upward = sweep % 2 == 0;
            let mut start = if upward { 0 } else { program.steps.len() };
            while let Some(index) = self.woken.take(start, upward) {
                let mut narrowing = Narrowing { trail, clauses, min_progress: self.min_progress };
                match &program.steps[index] {
                    Step::Block(block) if self.skip_dense && block.is_dense() => {}
                    Step::Block(block) => narrowing.block(block, &mut self.scratch)?,
                    Step::Single(var) => narrowing.operator(*var, program.op(*var))?,
                }
                if self.head < trail.entries().len() {
                    self.wake(program, trail, Some(index));
                    clauses.propagate(trail)?;
                    self.wake(program, trail, None);
                }
                // A step that wakes itself waits for the next sweep, so that the sweeps bound the work.
                let Some(next) = index.checked_add_signed(if upward { 1 } else { -1 }) else { break };
                start = next;
            }
            if self.woken.is_empty() {
                break;
            }
        }
        Ok(())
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
        let width = self.trail.range(var).intersect(range).width();
        for literal in var.within(range) {
            let old = self.trail.bound(literal.side);
            if old.implies(literal) {
                continue;
            }
            let scale = if width.is_finite() { width } else { literal.value.abs() };
            let gains = old.value - literal.value > self.min_progress.unwrap_or(MIN_SHARE * scale);
            // Any gain may settle a sign, a domain or a literal.
            let matters = || {
                let crosses_zero = literal.value <= 0.0 && old.value >= 0.0;
                crosses_zero || literal.value == old.value || self.clauses.is_watched(literal.side)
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
