//! The sweep up the program that tightens the bounds and draws the lines.

use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Relaxation;
use super::bounds::Empty;
use super::focus::Focus;
use super::relaxed::Dependence;
use super::tuning::Tuning;
use crate::proof::literal::{Side, Var};
use crate::proof::{self, Lane};
use crate::solver::cdcl::Trail;
use crate::solver::program::{Difference, Op, Step};
use crate::solver::tunables::{self, BATCH_LANES, Strength};

/// A side to bound, and a value below which no more strength is needed.
pub type Target = (Side, f64);

/// The operators whose operands get passes. By default those are all.
#[derive(Default)]
pub struct Scope {
    pub first_step: usize,
    pub focus: Option<Focus>,
}

impl Relaxation<'_> {
    /// Gives `false` if time ran out before the sweep was complete.
    pub(super) fn sweep(
        &mut self,
        trail: &Trail,
        strength: Strength,
        Scope { first_step, focus }: &Scope,
    ) -> Result<bool, Empty> {
        let program = self.relaxed.program;
        for &var in program.free.iter().chain(&program.guards) {
            self.relaxed.bounds.import(var, true, trail)?;
        }
        if let Some(sum) = self.relaxed.ball.as_ref().map(|ball| ball.sum) {
            self.relaxed.bounds.import(sum, false, trail)?;
        }
        if self.relaxed.splits_inputs {
            self.relaxed.choose_directions();
        }
        self.shrink_box()?;
        let with_tangents = strength.goal > 0 || strength.inner > Some(0);
        if strength.v_bounds {
            Arc::make_mut(&mut self.relaxed.enclosures).clear();
        }
        for (index, layer) in program.layers.iter().enumerate() {
            if let Some(rounds) = strength.inner.filter(|_| layer.start >= *first_step) {
                let splits =
                    if strength.is_refinement { self.splits_before(layer.start) } else { Vec::new() };
                let mut operators = self.loose_operators(&program.steps[layer.clone()]);
                focus.iter().for_each(|focus| focus.narrow(&mut operators, focus.share));
                self.tighten_operands(operators, &splits, rounds)?;
            }
            // V-shaped bounds are exact at a vertex of the box, which a ball cuts off.
            if strength.v_bounds && self.relaxed.ball.is_none() {
                let mut operators = self.loose_operators(&program.steps[layer.clone()]);
                focus.iter().for_each(|focus| focus.narrow(&mut operators, tunables::ENCLOSED_SHARE));
                self.enclose_operands(&operators);
            }
            layer.clone().try_for_each(|step| self.relaxed.update(step, trail, with_tangents))?;
            // Reading the clock costs more than a thin layer does.
            if (layer.len() > 8 || index % 64 == 63) && self.limit.is_reached() {
                return Ok(false);
            }
        }
        self.relaxed.bounds.moved.fill(false);
        Ok(true)
    }

    /// Narrows the inputs to what the cuts leave of them.
    pub(super) fn shrink_box(&mut self) -> Result<(), Empty> {
        if self.cuts.is_empty() {
            return Ok(());
        }
        let bounded = self.relaxed.direction_vars().filter(|&input| self.relaxed.bounds.is_bounded(input));
        self.tighten(
            &bounded
                .flat_map(|input| input.sides())
                .map(|side| (side, f64::NEG_INFINITY))
                .collect::<Vec<_>>(),
            0,
        )
    }

    fn loose_operators(&self, steps: &[Step]) -> Vec<Var> {
        steps.iter().map(|step| step.outputs()[0]).filter(|&y| self.relaxed.is_loose(y)).collect()
    }

    /// In a wide layer the end that is nearer to zero goes first. It settles most ReLUs, which then need
    /// no other.
    fn tighten_operands(
        &mut self,
        mut operators: Vec<Var>,
        splits: &[Side],
        rounds: usize,
    ) -> Result<(), Empty> {
        let mut targets = self.operands_of(&operators);
        if targets.len() > 2 * BATCH_LANES && operators.iter().any(|&y| self.relaxed.kink(y).is_some()) {
            let is_upper_first = |x: Var| self.relaxed.bounds.range(x).centre() < 0.0;
            targets.retain(|(side, _)| side.is_upper() == is_upper_first(side.var()));
            self.tighten_under(splits, &targets, rounds)?;
            let done: FxHashSet<Side> = targets.iter().map(|&(side, _)| side).collect();
            operators.retain(|&y| self.relaxed.is_loose(y));
            targets = self.operands_of(&operators);
            targets.retain(|(side, _)| !done.contains(side));
        }
        self.tighten_under(splits, &targets, rounds)
    }

    /// Both sides of each operand that a pass may bound more tightly than intervals do.
    fn operands_of(&self, operators: &[Var]) -> Vec<Target> {
        let relaxed = &self.relaxed;
        let exact =
            if self.cuts.is_empty() && relaxed.ball.is_none() { Dependence::Row } else { Dependence::Single };
        let mut targets = Vec::new();
        for &y in operators {
            let argument = relaxed.argument(y).or(relaxed.program.difference(y).map(Difference::change));
            let operands: &[Var] = match relaxed.program.op(y) {
                _ if argument.is_some() => argument.as_slice(),
                Op::Max([_, _, excess]) => std::slice::from_ref(excess),
                op => op.operands(),
            };
            let gains = |x: &&Var| relaxed.dependence[x.index()] > exact && relaxed.is_substitutable(**x);
            targets.extend(
                operands.iter().filter(gains).flat_map(|x| x.sides()).map(|side| (side, f64::NEG_INFINITY)),
            );
        }
        // An operand may have many readers, as one of a matrix product has.
        let mut seen = FxHashSet::with_capacity_and_hasher(targets.len(), FxBuildHasher);
        targets.retain(|&(side, _)| seen.insert(side));
        relaxed.sort_by_place(&mut targets);
        targets
    }

    /// Bounds each target by a backward pass.
    pub(super) fn tighten(&mut self, targets: &[Target], rounds: usize) -> Result<(), Empty> {
        self.tighten_under(&[], targets, rounds)
    }

    /// The same, where each lane also tunes a multiplier for each of these constraints.
    fn tighten_under(&mut self, splits: &[Side], targets: &[Target], rounds: usize) -> Result<(), Empty> {
        let (relaxed, cuts, limit) = (&self.relaxed, &self.cuts[..], self.limit);
        let cost = relaxed.program.weights * (rounds + 1);
        let is_long = targets.len().saturating_mul(cost) > tunables::WORK_PER_CLOCK_CHECK;
        let mut found = self.batches.map(targets, cost, |pass, chunk| {
            (!is_long || !limit.is_reached())
                .then(|| (chunk.to_vec(), Tuning { relaxed, cuts, splits, rounds, limit }.bound(pass, chunk)))
        });
        let lanes: Vec<Lane> =
            found.iter_mut().flat_map(|(_, (_, lanes))| lanes.drain(..).flatten()).collect();
        // All of a wide layer would pass the checker's limit on one step.
        for group in lanes.chunks(32) {
            self.relaxed.record(|| proof::Step::Bound(group.to_vec()));
        }
        let mut found = found.into_iter().flat_map(|(chunk, (values, _))| chunk.into_iter().zip(values));
        found.try_for_each(|((side, _), value)| self.relaxed.bounds.tighten(side, value))
    }
}
