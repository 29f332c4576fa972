//! The linear relaxation: back-substitution as in DeepPoly (Singh et al., 2019) and CROWN (Zhang et
//! al., 2018), rounded outward. It reads every operator whose operands are bounded. The equations
//! and the error bound are in `docs/relaxation.md`.
//!
//! A run sweeps up the program, layer by layer. It tightens the operands of the layer's operators
//! by backward passes, and then bounds each operator by two lines. At the top it turns the constraints
//! into cuts over the inputs, and looks for a Farkas combination of those that no point of the box satisfies.

mod affine;
pub mod backward;
mod batches;
mod beta;
mod bounds;
mod cuts;
mod directions;
pub mod envelope;
pub mod focus;
mod goal;
mod hull;
pub mod lines;
mod quadratic;
mod reasons;
mod refine;
mod relaxed;
mod signs;
mod split;
mod sweep;
#[cfg(test)]
mod tests;
mod theory;
mod tuning;

use std::sync::Arc;

use rustc_hash::FxHashSet;

pub use relaxed::Trace;
pub use theory::{NAME, start};

use super::Context;
use crate::formula::Sort;
use crate::proof::literal::{Literal, Side, Var};
use crate::solver::cdcl::{Conflict, Entry, Trail};
use crate::solver::limit::Limit;
use crate::solver::program::univariate::Univariates;
use crate::solver::program::{Op, Program};
use crate::solver::tunables::{self, Share, Strength};
use batches::Batches;
use beta::BetaSearch;
use bounds::{Empty, Mark};
use cuts::Cut;
use reasons::Deduction;
use relaxed::{Place, Relaxed};
use signs::Homogeneous;
use split::Split;
use sweep::{Scope, Target};

/// What the last run suggests.
#[derive(Clone, Debug, Default)]
struct Suggestion {
    split: Option<Split>,
    /// Values for the inputs that come close to satisfying the constraints.
    point: Vec<(Var, f64)>,
    /// The least slack of any cut at that point, in units of what the lines behind that cut lose.
    /// Above 1, exact lines would probably leave the point feasible too.
    slack: f64,
    /// After tuning, what the operator that loses most adds to the bound.
    promise: f64,
}

/// The state before the first run at a level.
#[derive(Clone)]
struct Frame {
    level: usize,
    mark: Mark,
    deductions: usize,
    relied: usize,
    refined: usize,
    cuts: Arc<[Cut]>,
    seen: usize,
    place: Option<Place>,
}

/// The relaxation's state. It is valid from the decision level that it was made at, which is its root.
#[derive(Clone)]
struct Relaxation<'a> {
    relaxed: Relaxed<'a>,
    batches: Batches,
    beta: BetaSearch,
    frames: Vec<Frame>,
    deductions: Vec<Deduction>,
    /// The cuts that tighten every backward pass.
    cuts: Arc<[Cut]>,
    /// The variables of all constraints whose cuts have been in `cuts`, and the targets and inputs of each
    /// quadratic bound. Every later bound may rest on them, so every later reason starts from them too.
    relied: Vec<Var>,
    /// The imports before this have had a refinement.
    refined: usize,
    account: refine::Account,
    /// The trail entries before this have been looked at.
    seen: usize,
    guards: FxHashSet<Var>,
    homogeneous: Arc<[Homogeneous]>,
    /// The arguments of the signs that are no activations, such as those of an ArgMax.
    choices: Arc<[Var]>,
    /// A bound on one of these comes from a learned clause, and not from the formula.
    opposites: Arc<FxHashSet<Side>>,
    /// Whether many of the nonlinear operators are products.
    is_bilinear: bool,
    /// Whether a run has bounded the inner operators' operands by passes.
    has_inner_bounds: bool,
    limit: &'a Limit,
    univariates: Arc<Univariates>,
    /// The search has backtracked below the root, so this must start afresh before it runs again.
    has_left_root: bool,
    /// The next of the stages at the root.
    stage: usize,
    /// Whether it has left an earlier root, as it does for each of many boxes.
    is_later_root: bool,
    suggestion: Suggestion,
}

fn is_bilinear(program: &Program) -> bool {
    let count = |is_meant: fn(&Op) -> bool| program.ops.iter().filter(|op| is_meant(op)).count();
    let products = count(|op| matches!(op, Op::Product(_)));
    products >= tunables::MIN_TUNED_PRODUCTS.max(count(|op| matches!(op, Op::Apply(..) | Op::Max(_))) / 2)
}

impl<'a> Relaxation<'a> {
    fn new(program: &'a Program, trail: &Trail, limit: &'a Limit, univariates: Arc<Univariates>) -> Self {
        Self {
            relaxed: Relaxed::new(program, trail, &univariates),
            batches: Batches::default(),
            beta: BetaSearch::default(),
            frames: Vec::new(),
            deductions: Vec::new(),
            cuts: Arc::new([]),
            relied: Vec::new(),
            refined: 0,
            account: refine::Account::default(),
            seen: 0,
            guards: program.guards.iter().copied().collect(),
            homogeneous: Homogeneous::find(program).into(),
            choices: match program.is_binarised() {
                true => Arc::default(),
                false => program.sign_arguments(0..program.steps.len()).collect(),
            },
            opposites: goal::opposites(program).into(),
            is_bilinear: is_bilinear(program),
            has_inner_bounds: !program.ranges.is_empty(),
            limit,
            univariates,
            has_left_root: false,
            stage: 0,
            is_later_root: false,
            suggestion: Suggestion::default(),
        }
    }

    /// Whether the trail has gained anything that a run would use.
    fn has_news(&mut self, trail: &Trail) -> bool {
        let is_news = |entry: &Entry| {
            let Literal { side, value, .. } = entry.literal;
            let is_read =
                self.relaxed.program.sort(side.var()) != Sort::Bool || self.guards.contains(&side.var());
            is_read && value < self.relaxed.bounds.limit(side)
        };
        let has_news = self.frames.is_empty() || trail.entries()[self.seen..].iter().any(is_news);
        if !has_news {
            self.seen = trail.entries().len();
        }
        has_news
    }

    fn run(&mut self, context: &mut Context, strength: Strength) -> Result<(), Conflict> {
        assert!(!self.has_left_root, "a relaxation runs only above its root");
        let trail = &*context.trail;
        if self.frames.last().is_none_or(|frame| frame.level < trail.level()) {
            self.frames.push(Frame {
                level: trail.level(),
                mark: self.relaxed.bounds.mark(),
                deductions: self.deductions.len(),
                relied: self.relied.len(),
                refined: self.refined,
                cuts: self.cuts.clone(),
                seen: self.seen,
                place: self.relaxed.trace.as_ref().map(Trace::place),
            });
        }
        self.suggestion = Suggestion::default();
        self.seen = trail.entries().len();
        self.batches.set_threads(context.threads);
        let result = self.deduce_all(context, strength);
        self.relaxed.seal();
        context.ticks += self.relaxed.take_ticks() + self.batches.take_ticks() + self.beta.pass.take_ticks();
        result
    }

    fn deduce_all(&mut self, context: &mut Context, strength: Strength) -> Result<(), Conflict> {
        let trail = &*context.trail;
        if strength.focus.is_some() {
            // The goals include the constraints that the trail has gained since the last run.
            self.sweep(trail, Strength::INTERVALS, &Scope::default())
                .map_err(|Empty(var)| self.conflict(vec![var]))?;
        }
        let Some(scope) = self.scope(trail, strength) else { return Ok(()) };
        let swept = self.sweep(trail, strength, &scope).map_err(|Empty(var)| self.conflict(vec![var]))?;
        if swept {
            self.deduce_signs(context)?;
            self.test_constraints(strength).map_err(|roots| self.conflict(roots))?;
            if strength.is_quadratic {
                let targets = self.open_targets(context.trail);
                context.ticks += self
                    .tighten_quadratically(targets, context.threads)
                    .map_err(|Empty(var)| self.conflict(vec![var]))?;
            }
            self.export(context, strength)?;
            if self.stage != usize::MAX {
                let excess = |&(side, enough): &Target| self.relaxed.bounds.limit(side) - enough;
                log::debug!(
                    "{strength:?} leaves bounds too high by {:.3?}",
                    self.open_targets(context.trail).iter().map(excess).take(10).collect::<Vec<_>>()
                );
            }
        }
        Ok(())
    }

    /// Gives `None` for a stage that would gain nothing.
    fn scope(&mut self, trail: &Trail, strength: Strength) -> Option<Scope> {
        let first_step = if strength.is_refinement { self.prepare_refinement(strength.is_fresh)? } else { 0 };
        let share = strength.focus.filter(|_| !self.limit.is_reached());
        match (share, share.and_then(|share| self.focus(trail, share))) {
            // A later stage bounds all operands anyway.
            (Some(Share::ByNeed { .. }), None) => None,
            (_, focus) => Some(Scope { first_step, focus }),
        }
    }

    /// Undoes the runs above the trail's level.
    fn pop_frames(&mut self, trail: &Trail) {
        self.has_left_root |= trail.level() < self.relaxed.root;
        while let Some(frame) = self.frames.pop_if(|frame| frame.level > trail.level()) {
            self.relaxed.restore(frame.mark, frame.place);
            self.deductions.truncate(frame.deductions);
            self.relied.truncate(frame.relied);
            (self.cuts, self.seen, self.refined) = (frame.cuts, frame.seen, frame.refined);
        }
        self.seen = self.seen.min(trail.entries().len());
    }
}
