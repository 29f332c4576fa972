//! The top of a run: what the outline says about the constraints and the undecided atoms.

use super::bounds::Empty;
use super::crew::LANES;
use super::cuts::{self, Cut, MAX_CLIPS};
use super::multipliers::Tuner;
use super::outline::{Dependence, kink};
use super::pass::{Choice, Seed};
use super::sweep::Target;
use super::{Effort, Relaxation, split};
use crate::numbers::lp::Deepest;
use crate::numbers::round;
use crate::proof::literal::{Side, Var};
use crate::proof::{Lane, Step};
use crate::solver::cdcl::{Conflict, Trail};

/// The most entries in the table of cuts, and the most rows.
const MAX_ENTRIES: usize = 200_000;
const MAX_SOURCES: usize = 200;

/// With more axes, the multipliers of a split come from tuning alone.
const MAX_AXES_FOR_LP: usize = 100;

impl Relaxation<'_> {
    /// Gives the variables of constraints that cannot hold together, or leaves advice.
    pub(super) fn test_constraints(&mut self, effort: Effort) -> Result<(), Vec<Var>> {
        let sources = self.constraints();
        let skips_lp = effort.goal > 0 && !effort.is_fresh && self.outline.axes.len() > MAX_AXES_FOR_LP;
        let mut mix = if skips_lp {
            sources.into_iter().map(|side| (side, 0.0)).collect()
        } else {
            self.test_cuts(&sources, effort)?
        };
        // Then the point is a solution, or a constraint is missing. No split would help.
        let is_too_easy = self.advice.split.is_none() || self.advice.depth > 2.0;
        if effort.goal == 0 && is_too_easy && !self.relied.is_empty() {
            let forgotten = self.forgotten_constraints();
            if !forgotten.is_empty() {
                self.test_cuts(&[self.constraints(), forgotten].concat(), effort)?;
            }
        }
        if mix.is_empty() || effort.goal == 0 {
            return Ok(());
        }
        // The main constraint is the deepest one, or at the start the deepest that counts.
        let main = mix.iter().position(|&(_, weight)| weight > 0.0).filter(|_| effort.is_fresh).unwrap_or(0);
        mix.swap(0, main);
        let scale = if mix[0].1 > 0.0 { 1.0 / mix[0].1 } else { 0.0 };
        mix.iter_mut().for_each(|(_, weight)| *weight = (*weight * scale).min(1e9));
        if let Some(constraints) =
            self.tuner.refute(&self.outline, &mix, effort.goal, !effort.is_fresh, self.limit)
        {
            let Tuner { pass, lane, .. } = &self.tuner;
            let choices =
                self.outline.trace.is_some().then(|| pass.choices(&self.outline, *lane, Choice::Tuned(0), 0));
            return Err(self.refuted(
                &constraints,
                Lane { constraints: constraints.clone(), ..choices.unwrap_or_default() },
            ));
        }
        self.advice.point = self.tuner.point(&self.outline);
        self.advice.split = split::after_tuning(&self.tuner.pass, self.tuner.lane, &self.outline);
        Ok(())
    }

    /// Tests the cuts of these constraints, and gives each one's multiplier in the tightest mix.
    fn test_cuts(&mut self, sources: &[Side], effort: Effort) -> Result<Vec<(Side, f64)>, Vec<Var>> {
        let cuts = self.draw_cuts(sources);
        if cuts.is_empty() {
            return Ok(Vec::new());
        }
        let multipliers = self.solve_cuts(&cuts);
        let mix: Vec<(Side, f64)> =
            cuts.iter().map(|cut| cut.source).zip(multipliers.iter().copied()).collect();
        let used: Vec<(Side, f64)> = mix.iter().copied().filter(|&(_, weight)| weight > 0.0).collect();
        if cuts::refute(&cuts, &multipliers, &self.outline) {
            let first = self.outline.record_cuts(used.iter().map(|&(side, _)| side)).unwrap_or(0);
            let cuts = (first..).zip(used.iter().map(|&(_, weight)| weight)).collect();
            return Err(self.refuted(&used, Lane { cuts, ..Lane::default() }));
        }
        if used.len() > 1 && self.refute_jointly(&used) {
            return Err(self.refuted(&used, Lane { constraints: used.clone(), ..Lane::default() }));
        }
        if self.has_few_axes() {
            self.keep(&cuts).map_err(|Empty(var)| vec![var])?;
        }
        if effort.goal == 0 {
            self.run_mix(&used);
            self.advice.split = split::after_plain_pass(self.crew.own(), &self.outline, &cuts);
        }
        Ok(mix)
    }

    /// Records the lane that refutes this mix of constraints, and gives their variables.
    fn refuted(&mut self, mix: &[(Side, f64)], lane: Lane) -> Vec<Var> {
        self.outline.record(|| Step::Bound(vec![lane]));
        mix.iter().map(|(side, _)| side.var()).collect()
    }

    /// The bounds that say more than their operands do, the latest steps first.
    fn constraints(&self) -> Vec<Side> {
        let outline = &self.outline;
        let sides =
            outline.program.steps.iter().rev().flat_map(|step| step.outputs()).flat_map(|var| var.sides());
        let binding = sides.filter(|&side| outline.bounds.is_binding(side) && outline.is_open(side.var()));
        binding.take((MAX_ENTRIES / (outline.axes.len() + 1)).clamp(1, MAX_SOURCES)).collect()
    }

    /// The bounds that keep an operand to one side of its kink, but fail in a part of the box.
    /// They came from cuts that newer ones have replaced, and the lines are wrong where they fail.
    fn forgotten_constraints(&mut self) -> Vec<Side> {
        let outline = &self.outline;
        let operators = outline.program.steps.iter().flat_map(|step| step.outputs());
        let operands = operators.filter_map(|&y| kink(outline.program.op(y))).filter(|&x| outline.is_open(x));
        let is_stabilising =
            |&side: &Side| outline.bounds.limit(side) <= 0.0 && !outline.bounds.is_binding(side);
        let sides: Vec<Side> = operands.flat_map(Var::sides).filter(is_stabilising).collect();
        let cuts = self.draw_cuts(&sides);
        cuts.iter().filter(|cut| cut.bites(&self.outline)).map(|cut| cut.source).take(MAX_SOURCES).collect()
    }

    fn draw_cuts(&mut self, sources: &[Side]) -> Vec<Cut> {
        let (outline, pass) = (&self.outline, self.crew.own());
        let mut cuts = Vec::new();
        for chunk in sources.chunks(LANES) {
            let seed = |(lane, &side): (usize, &Side)| Seed { lane, side: !side, weight: 1.0 };
            let seeds: Vec<Seed> = chunk.iter().enumerate().map(seed).collect();
            pass.run(outline, &seeds, chunk.len(), Choice::Shared);
            let read = |((lane, &side), loss)| {
                Some(Cut { loss, ..pass.cut(lane, outline, side, outline.bounds.limit(side))? })
            };
            cuts.extend(chunk.iter().enumerate().zip(pass.losses(outline)).filter_map(read));
        }
        cuts
    }

    /// Gives the cuts' multipliers, and advises the point that they leave most room at.
    fn solve_cuts(&mut self, cuts: &[Cut]) -> Vec<f64> {
        let Deepest { multipliers, point, depth } = cuts::deepest_point(cuts, &self.outline);
        self.advice.depth = depth;
        let bounds = &self.outline.bounds;
        let place = |(&axis, share): (&Var, f64)| {
            bounds
                .is_tame(axis)
                .then(|| (axis, bounds.range(axis).centre() + 0.5 * share * bounds.range(axis).width()))
        };
        self.advice.point = self.outline.axes.iter().zip(point).filter_map(place).collect();
        multipliers
    }

    fn run_mix(&mut self, mix: &[(Side, f64)]) {
        let seeds: Vec<Seed> =
            mix.iter().map(|&(side, weight)| Seed { lane: 0, side: !side, weight }).collect();
        self.crew.own().run(&self.outline, &seeds, 1, Choice::Shared);
    }

    /// Passes a mix of constraints back as one objective, so that its parts cancel before any
    /// line is chosen.
    fn refute_jointly(&mut self, mix: &[(Side, f64)]) -> bool {
        let summands = mix.iter().map(|&(side, weight)| weight * self.outline.bounds.limit(side));
        let (room, magnitude) =
            summands.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
        self.run_mix(mix);
        self.crew
            .own()
            .maxima(&self.outline, &[])
            .next()
            .is_some_and(|maximum| maximum < -round::above(room, magnitude, mix.len()))
    }

    /// Keeps the cuts that bite for the passes to come, and narrows the box and the constrained
    /// linear terms by them.
    fn keep(&mut self, cuts: &[Cut]) -> Result<(), Empty> {
        self.cuts =
            cuts.iter().rev().filter(|cut| cut.bites(&self.outline)).take(MAX_CLIPS).cloned().collect();
        self.outline.record_kept_cuts(self.cuts.iter().map(|cut| cut.source));
        for cut in self.cuts.iter() {
            if !self.relied.contains(&cut.source.var()) {
                self.relied.push(cut.source.var());
            }
        }
        self.shrink_box()?;
        let is_linear =
            |cut: &&Cut| self.outline.dependence[cut.source.var().index()] < Dependence::Nonlinear;
        let targets: Vec<Target> =
            cuts.iter().filter(is_linear).map(|cut| (!cut.source, f64::NEG_INFINITY)).collect();
        self.tighten(&targets, 0)
    }

    /// Rules out the atoms that it can. Without a network, intervals profit from the box too.
    pub(super) fn export(&mut self, trail: &mut Trail, effort: Effort) -> Result<(), Conflict> {
        let atoms = self.open_atoms(trail);
        let outline = &self.outline;
        let targets = atoms.iter().map(|&bound| ((!bound).side, (!bound).value));
        let is_worthwhile =
            |&(side, enough): &Target| outline.bounds.limit(side) >= enough && outline.is_open(side.var());
        let targets: Vec<Target> = targets.filter(is_worthwhile).collect();
        self.tighten(&targets, effort.goal).map_err(|Empty(var)| self.conflict(vec![var]))?;
        for bound in atoms {
            if (!bound).side.at_most(self.outline.bounds.limit(!bound.side)).implies(!bound)
                && !trail.holds(!bound)
            {
                self.deduce(!bound, trail)?;
            }
        }
        if !self.outline.program.is_network() && self.has_few_axes() {
            for side in self.outline.axes.clone().into_iter().flat_map(Var::sides) {
                let (limit, width) = (self.outline.bounds.limit(side), trail.range(side.var()).width());
                if trail.bound(side).value - limit > 0.1 * width {
                    // A checker rounds in its own way, and so needs a little room.
                    let room = if self.outline.trace.is_some() { 1e-9 * width } else { 0.0 };
                    self.deduce(side.at_most(limit + room), trail)?;
                }
            }
        }
        Ok(())
    }
}
