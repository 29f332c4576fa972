//! The linear relaxation, as a propagator: it puts bounds or a conflict on the trail.
//!
//! A run sweeps up the program, layer by layer. It tightens the operands of the layer's operators
//! by backward passes, and then draws their lines. At the top it turns the constraints into cuts,
//! and looks for a mix of those that no point of the box satisfies.

mod bounds;
mod casting;
mod crew;
mod cuts;
mod goal;
pub mod lines;
mod multipliers;
mod outline;
mod pass;
mod shadow;
mod split;
mod sweep;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use rustc_hash::FxHashSet;

pub use outline::Trace;
pub use split::Split;

use crate::formula::Sort;
use crate::numbers::Interval;
use crate::proof::Step;
use crate::proof::literal::{Literal, Var};
use crate::solver::cdcl::{Cause, Conflict, Entry, Reason, Trail};
use crate::solver::limit::Limit;
use crate::solver::program::{Op, Program};
use bounds::{Empty, Mark};
use crew::Crew;
use cuts::Cut;
use multipliers::Tuner;
use outline::{Backing, FEW_AXES, Outline, Place};

/// How hard a run tries. The numbers are rounds of tuning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effort {
    /// For the operands of inner operators. `None` leaves those to intervals.
    pub inner: Option<usize>,
    pub goal: usize,
    /// Whether to cast the shadows anew, which lets all later tuning use bends. At the root only.
    pub shadows: bool,
    /// Whether tuning starts from scratch.
    pub is_fresh: bool,
}

/// What the last run suggests.
#[derive(Clone, Debug, Default)]
pub struct Advice {
    pub split: Option<Split>,
    /// Values for the axes that come close to satisfying the constraints.
    pub point: Vec<(Var, f64)>,
    /// How many times what the lines lose the constraints have to spare at that point.
    depth: f64,
}

/// The state before the first run at a level.
#[derive(Clone)]
struct Frame {
    level: usize,
    mark: Mark,
    deductions: usize,
    relied: usize,
    cuts: Arc<[Cut]>,
    seen: usize,
    place: Option<Place>,
}

/// It follows from the first `imports` imports, and of those only from the ones below `roots`.
#[derive(Clone)]
struct Deduction {
    imports: usize,
    roots: Vec<Var>,
    backing: Option<Backing>,
}

/// Serves the search at and above the level that it was made at, which is its root.
#[derive(Clone)]
pub struct Relaxation<'a> {
    outline: Outline<'a>,
    crew: Crew,
    tuner: Tuner,
    frames: Vec<Frame>,
    deductions: Vec<Deduction>,
    /// The cuts that end each pass, and the variables of all constraints that have served so.
    cuts: Arc<[Cut]>,
    relied: Vec<Var>,
    /// The trail entries before this have been looked at.
    seen: usize,
    guards: FxHashSet<Var>,
    limit: &'a Limit,
    /// The search has left the root, so it must not run again.
    pub is_uprooted: bool,
    pub advice: Advice,
}

impl<'a> Relaxation<'a> {
    pub fn new(program: &'a Program, trail: &Trail, limit: &'a Limit, threads: usize) -> Self {
        Self {
            outline: Outline::new(program, trail),
            crew: Crew::new(threads),
            tuner: Tuner::default(),
            frames: Vec::new(),
            deductions: Vec::new(),
            cuts: Arc::new([]),
            relied: Vec::new(),
            seen: 0,
            guards: program.guards.iter().copied().collect(),
            limit,
            is_uprooted: false,
            advice: Advice::default(),
        }
    }

    /// Starts over with the current level as the root. No deduction may be on the trail.
    pub fn take_root(&mut self, trail: &Trail) {
        if self.is_uprooted || trail.level() != self.outline.root {
            *self = Self::new(self.outline.program, trail, self.limit, self.crew.size());
        }
    }

    /// Whether no bound of an earlier run is left.
    pub fn is_unused(&self) -> bool {
        self.frames.is_empty()
    }

    /// While it is unused.
    pub fn start_trace(&mut self, trace: Trace) {
        self.outline.trace = Some(trace);
    }

    /// From now on other threads have work of their own.
    pub fn keep_to_one_thread(&mut self) {
        self.crew.dismiss_others();
    }

    pub fn has_few_axes(&self) -> bool {
        self.outline.axes.len() <= FEW_AXES
    }

    /// Encloses a variable in the last run's box, or in one around it.
    pub fn range(&self, var: Var) -> Interval {
        self.outline.bounds.range(var)
    }

    /// Whether the trail has gained anything that a run would use.
    pub fn has_news(&mut self, trail: &Trail) -> bool {
        let is_news = |entry: &Entry| {
            let Literal { side, value, .. } = entry.literal;
            let is_read =
                self.outline.program.sort(side.var()) != Sort::Bool || self.guards.contains(&side.var());
            is_read && value < self.outline.bounds.limit(side)
        };
        let has_news = self.frames.is_empty() || trail.entries()[self.seen..].iter().any(is_news);
        if !has_news {
            self.seen = trail.entries().len();
        }
        has_news
    }

    pub fn run(&mut self, trail: &mut Trail, effort: Effort) -> Result<(), Conflict> {
        assert!(!self.is_uprooted, "a relaxation runs only above its root");
        if self.frames.last().is_none_or(|frame| frame.level < trail.level()) {
            self.frames.push(Frame {
                level: trail.level(),
                mark: self.outline.bounds.mark(),
                deductions: self.deductions.len(),
                relied: self.relied.len(),
                cuts: self.cuts.clone(),
                seen: self.seen,
                place: self.outline.trace.as_ref().map(Trace::place),
            });
        }
        self.advice = Advice::default();
        self.seen = trail.entries().len();
        let result = self.deduce_all(trail, effort);
        self.outline.seal();
        result
    }

    fn deduce_all(&mut self, trail: &mut Trail, effort: Effort) -> Result<(), Conflict> {
        let swept = self.sweep(trail, effort).map_err(|Empty(var)| self.conflict(vec![var]))?;
        if swept {
            self.test_constraints(effort).map_err(|roots| self.conflict(roots))?;
            self.export(trail, effort)?;
        }
        Ok(())
    }

    pub fn backtrack(&mut self, trail: &Trail) {
        self.is_uprooted |= trail.level() < self.outline.root;
        while let Some(frame) = self.frames.pop_if(|frame| frame.level > trail.level()) {
            self.outline.restore(frame.mark, frame.place);
            self.deductions.truncate(frame.deductions);
            self.relied.truncate(frame.relied);
            (self.cuts, self.seen) = (frame.cuts, frame.seen);
        }
        self.seen = self.seen.min(trail.entries().len());
        self.advice = Advice::default();
    }

    fn deduction(&mut self, mut roots: Vec<Var>, literal: Option<Literal>) -> Deduction {
        roots.extend(&self.relied);
        Deduction { imports: self.outline.bounds.imports.len(), roots, backing: self.outline.back(literal) }
    }

    fn conflict(&mut self, roots: Vec<Var>) -> Conflict {
        let (deduction, mut literals) = (self.deduction(roots, None), Vec::new());
        self.support(&deduction, &mut literals);
        Conflict { literals, cause: Cause::Steps(self.steps_of(&deduction)) }
    }

    /// Puts a literal that the bounds imply on the trail.
    fn deduce(&mut self, literal: Literal, trail: &mut Trail) -> Result<(), Conflict> {
        let deduction = self.deduction(vec![literal.var()], Some(literal));
        self.deductions.push(deduction);
        trail.assign(literal, Reason::Relaxation(self.deductions.len() as u32 - 1))
    }

    pub fn explain(&self, deduction: u32, reasons: &mut Vec<Literal>) {
        self.support(&self.deductions[deduction as usize], reasons);
    }

    /// For a certificate.
    pub fn steps(&self, deduction: u32) -> Vec<Step> {
        self.steps_of(&self.deductions[deduction as usize])
    }

    fn steps_of(&self, deduction: &Deduction) -> Vec<Step> {
        let traced = self.outline.trace.as_ref().zip(deduction.backing);
        traced.map_or_else(Vec::new, |(trace, backing)| trace.steps(backing, || self.below(deduction)))
    }

    /// Marks the variables that a deduction rests on. A lemma assumes all imports.
    fn below(&self, deduction: &Deduction) -> Vec<bool> {
        let program = self.outline.program;
        let mut below = vec![matches!(deduction.backing, Some(Backing::Lemma(_))); program.size()];
        deduction.roots.iter().for_each(|root| below[root.index()] = true);
        program.mark_operands(&mut below, |step| program.operands(step));
        below
    }

    /// Adds every bound that a deduction may have read: for the box, a line or a magnitude.
    fn support(&self, deduction: &Deduction, reasons: &mut Vec<Literal>) {
        let below = self.below(deduction);
        let mut given = vec![false; 2 * below.len()];
        for &literal in self.outline.bounds.imports[..deduction.imports].iter().rev() {
            if below[literal.var().index()] && !std::mem::replace(&mut given[literal.side.index()], true) {
                reasons.push(literal);
            }
        }
    }

    /// The bounds that undecided atoms would impose, where those could make a clause true.
    fn open_atoms(&self, trail: &Trail) -> Vec<Literal> {
        let program = self.outline.program;
        let mut bounds = Vec::new();
        for &var in program.booleans.iter().filter(|&&var| trail.truth(var).is_none()) {
            if let Op::Atom(atom) = program.op(var) {
                let enforced = [true, false].into_iter().filter(|&truth| {
                    program.enforced[if truth { var.is_true() } else { !var.is_true() }.side.index()]
                });
                bounds.extend(
                    enforced.map(|truth| atom.consequence(truth)).filter(|&bound| !trail.holds(bound)),
                );
            }
        }
        bounds
    }
}
