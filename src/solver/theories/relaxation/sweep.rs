//! The sweep up the program that tightens the bounds and draws the lines.

use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Relaxation;
use super::backward::{BackwardPass, Choice, Summand};
use super::bounds::Empty;
use super::cuts::Cut;
use super::focus::Focus;
use super::relaxed::{Dependence, Relaxed};
use crate::proof::literal::{Side, Var};
use crate::proof::{self, Lane};
use crate::solver::cdcl::Trail;
use crate::solver::limit::Limit;
use crate::solver::program::{Difference, Op, Step};
use crate::solver::tunables::{self, BATCH_LANES, Strength};

/// A side to bound, and a value below which no more strength is needed.
pub type Target = (Side, f64);

impl Relaxation<'_> {
    /// Gives `false` if time ran out before the sweep was complete.
    pub(super) fn sweep(
        &mut self,
        trail: &Trail,
        strength: Strength,
        focus: Option<&Focus>,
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
            if let Some(rounds) = strength.inner {
                let mut operators = self.loose_operators(&program.steps[layer.clone()]);
                focus.iter().for_each(|focus| focus.narrow(&mut operators, focus.share));
                self.tighten_operands(operators, rounds)?;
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
    fn tighten_operands(&mut self, mut operators: Vec<Var>, rounds: usize) -> Result<(), Empty> {
        let mut targets = self.operands_of(&operators);
        if targets.len() > 2 * BATCH_LANES && operators.iter().any(|&y| self.relaxed.kink(y).is_some()) {
            let is_upper_first = |x: Var| self.relaxed.bounds.range(x).centre() < 0.0;
            targets.retain(|(side, _)| side.is_upper() == is_upper_first(side.var()));
            self.tighten(&targets, rounds)?;
            let done: FxHashSet<Side> = targets.iter().map(|&(side, _)| side).collect();
            operators.retain(|&y| self.relaxed.is_loose(y));
            targets = self.operands_of(&operators);
            targets.retain(|(side, _)| !done.contains(side));
        }
        self.tighten(&targets, rounds)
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
        let (relaxed, cuts, limit) = (&self.relaxed, &self.cuts[..], self.limit);
        let cost = relaxed.program.weights * (rounds + 1);
        let is_long = targets.len().saturating_mul(cost) > tunables::WORK_PER_CLOCK_CHECK;
        let mut found = self.batches.map(targets, cost, |pass, chunk| {
            (!is_long || !limit.is_reached())
                .then(|| (chunk.to_vec(), bound(pass, relaxed, cuts, chunk, rounds, limit)))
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

/// Gives the best bounds, and for a trace, the choices behind those that gain something.
fn bound(
    pass: &mut BackwardPass,
    relaxed: &Relaxed,
    cuts: &[Cut],
    targets: &[Target],
    rounds: usize,
    limit: &Limit,
) -> ([f64; BATCH_LANES], Vec<Option<Lane>>) {
    let objective: Vec<Summand> =
        targets.iter().enumerate().map(|(lane, &(side, _))| Summand { lane, side, weight: 1.0 }).collect();
    let [mut best, mut earlier_best] = [[f64::INFINITY; BATCH_LANES]; 2];
    let mut choices = vec![None; if relaxed.trace.is_some() { targets.len() } else { 0 }];
    for round in 0..=rounds {
        let choice = Choice::of(round, rounds);
        pass.run_for_bounds(relaxed, &objective, targets.len(), choice);
        let before = best;
        best.iter_mut().zip(pass.maxima(relaxed, cuts)).for_each(|(best, value)| *best = best.min(value));
        for (lane, (kept, &(side, _))) in choices.iter_mut().zip(targets).enumerate() {
            if best[lane] < before[lane].min(relaxed.bounds.limit(side)) {
                let choices = pass.choices(relaxed, lane, choice, cuts.len());
                *kept = Some(Lane { goal: Some(side), claim: Some(best[lane]), ..choices });
            }
        }
        let is_enough = || targets.iter().zip(best).all(|(&(_, enough), best)| best < enough);
        if round == rounds || is_enough() || limit.is_reached() {
            break;
        }
        if round == 0 && targets[0].1.is_finite() {
            let mut lanes = targets.iter().zip(best).zip(pass.losses(relaxed));
            if lanes.all(|((&(_, enough), best), loss)| best - enough > tunables::MAX_NEED_FOR_TUNING * loss)
            {
                break;
            }
        }
        if round.is_power_of_two() {
            let lanes = targets.iter().zip(best).zip(std::mem::replace(&mut earlier_best, best));
            let mut open = lanes.filter(|&((&(_, enough), best), _)| best >= enough);
            let is_far = |((&(_, enough), best), earlier): ((&Target, f64), f64)| {
                enough.is_finite() && best - enough > tunables::GOAL_OPTIMISM * (earlier - best)
            };
            if round >= tunables::MIN_GOAL_ROUNDS && open.all(is_far) {
                break;
            }
        }
        pass.update_alphas(relaxed, round);
    }
    (best, choices)
}
