//! The top of a run: what the outline says about the constraints and the undecided atoms.

use super::bounds::Empty;
use super::cuts::{self, Cut};
use super::outline::Dependence;
use super::pass::{Choice, Seed};
use super::sweep::{LANES, Target};
use super::{Effort, Relaxation, lp, split};
use crate::interval::round;
use crate::solver::cdcl::{Conflict, Trail};
use crate::solver::literal::{Side, Var};

/// The most entries in the table of cuts, and the most cuts that end a pass.
const MAX_ENTRIES: usize = 200_000;
const MAX_CLIPS: usize = 12;

impl Relaxation<'_> {
    /// Gives the variables of constraints that cannot hold together, or leaves advice.
    pub(super) fn test_constraints(&mut self, effort: Effort) -> Result<(), Vec<Var>> {
        let cuts = self.draw_cuts();
        if cuts.is_empty() {
            return Ok(());
        }
        let lp::Solution { multipliers, point } = lp::deepest_point(&cuts, &self.outline);
        let mix = cuts.iter().zip(&multipliers).filter(|(_, multiplier)| **multiplier > 0.0);
        let mix: Vec<(Side, f64)> = mix.map(|(cut, &multiplier)| (cut.source, multiplier)).collect();
        let roots = || mix.iter().map(|(side, _)| side.var()).collect();
        if cuts::refute(&cuts, &multipliers, &self.outline) || self.refute_jointly(&mix, effort.goal) {
            return Err(roots());
        }
        if self.has_few_axes() {
            self.keep(&cuts).map_err(|Empty(var)| vec![var])?;
        }
        let bounds = &self.outline.bounds;
        let place = |(&axis, share): (&Var, f64)| {
            bounds
                .is_tame(axis)
                .then(|| (axis, bounds.range(axis).centre() + 0.5 * share * bounds.range(axis).width()))
        };
        self.advice.point = self.outline.axes.iter().zip(point).filter_map(place).collect();
        if self.has_few_axes() {
            self.run_mix(&mix, Choice::Shared);
        }
        self.advice.split = split::choose(&mut self.passes[0], 0, &self.outline, &cuts);
        Ok(())
    }

    /// A cut for each constraint that excludes some of the box, the latest steps first.
    fn draw_cuts(&mut self) -> Vec<Cut> {
        let (outline, pass) = (&self.outline, &mut self.passes[0]);
        let sides =
            outline.program.steps.iter().rev().flat_map(|step| step.outputs()).flat_map(|var| var.sides());
        let binding = sides.filter(|&side| outline.bounds.is_binding(side) && outline.is_open(side.var()));
        let sources: Vec<Side> =
            binding.take((MAX_ENTRIES / (outline.axes.len() + 1)).clamp(1, 200)).collect();
        let mut cuts = Vec::new();
        for chunk in sources.chunks(LANES) {
            let seed = |(lane, &side): (usize, &Side)| Seed { lane, side: !side, weight: 1.0 };
            pass.run(
                outline,
                &chunk.iter().enumerate().map(seed).collect::<Vec<_>>(),
                chunk.len(),
                Choice::Shared,
            );
            cuts.extend(
                chunk.iter().enumerate().filter_map(|(lane, &side)| Cut::read(pass, lane, outline, side)),
            );
        }
        cuts
    }

    fn run_mix(&mut self, mix: &[(Side, f64)], choice: Choice) {
        let seeds: Vec<Seed> =
            mix.iter().map(|&(side, weight)| Seed { lane: 0, side: !side, weight }).collect();
        self.passes[0].run(&self.outline, &seeds, 1, choice);
    }

    /// Passes the mix of constraints back as one objective, so that its parts cancel before any
    /// line is chosen, and tunes the lines for it.
    fn refute_jointly(&mut self, mix: &[(Side, f64)], rounds: usize) -> bool {
        let summands = mix.iter().map(|&(side, weight)| weight * self.outline.bounds.limit(side));
        let (room, magnitude) =
            summands.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
        let room = round::above(room, magnitude, mix.len());
        for round in 0..=rounds {
            let choice = match (rounds, round) {
                (0, _) => Choice::Shared,
                (_, 0) => Choice::Fresh,
                _ => Choice::Tuned,
            };
            self.run_mix(mix, choice);
            if self.passes[0].maxima(&self.outline, &[]).next().is_some_and(|maximum| maximum < -room) {
                return true;
            }
            if round < rounds {
                self.passes[0].retune(&self.outline, 2.0 / (round + 4) as f64);
            }
        }
        false
    }

    /// Keeps the cuts that bite for the passes to come, and narrows the box and the constrained
    /// linear terms by them.
    fn keep(&mut self, cuts: &[Cut]) -> Result<(), Empty> {
        self.cuts =
            cuts.iter().rev().filter(|cut| cut.bites(&self.outline)).take(MAX_CLIPS).cloned().collect();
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
                let limit = self.outline.bounds.limit(side);
                if trail.bound(side).value - limit > 0.1 * trail.range(side.var()).width() {
                    self.deduce(side.at_most(limit), trail)?;
                }
            }
        }
        Ok(())
    }
}
