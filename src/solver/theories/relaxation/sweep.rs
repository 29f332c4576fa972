//! The sweep up the program that tightens the bounds and draws the lines.

use std::sync::Arc;

use super::Relaxation;
use super::backward::{BackwardPass, Choice, Summand};
use super::bounds::Empty;
use super::cuts::Cut;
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
    pub(super) fn sweep(&mut self, trail: &Trail, strength: Strength) -> Result<bool, Empty> {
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
                self.tighten_operands(&program.steps[layer.clone()], rounds)?;
            }
            // V-shaped bounds are exact at a vertex of the box, which a ball cuts off.
            if strength.v_bounds && self.relaxed.ball.is_none() {
                self.enclose_operands(&program.steps[layer.clone()]);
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

    /// In a wide layer the upper bounds go first. Most ReLUs turn out to be off, and need no lower one.
    fn tighten_operands(&mut self, steps: &[Step], rounds: usize) -> Result<(), Empty> {
        let mut targets = self.loose_operands(steps);
        let has_kinks = steps.iter().any(|step| self.relaxed.kink(step.outputs()[0]).is_some());
        if has_kinks && targets.len() > 2 * BATCH_LANES {
            targets.retain(|(side, _)| side.is_upper());
            self.tighten(&targets, rounds)?;
            targets = self.loose_operands(steps);
            targets.retain(|(side, _)| !side.is_upper());
        }
        self.tighten(&targets, rounds)
    }

    fn loose_operands(&self, steps: &[Step]) -> Vec<Target> {
        let relaxed = &self.relaxed;
        let exact =
            if self.cuts.is_empty() && relaxed.ball.is_none() { Dependence::Row } else { Dependence::Single };
        let mut targets = Vec::new();
        for step in steps {
            let y = step.outputs()[0];
            if !relaxed.is_loose(y) {
                continue;
            }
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
    let mut best = [f64::INFINITY; BATCH_LANES];
    let mut choices = vec![None; if relaxed.trace.is_some() { targets.len() } else { 0 }];
    for round in 0..=rounds {
        let choice = Choice::of(round, rounds);
        pass.run(relaxed, &objective, targets.len(), choice);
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
        pass.update_alphas(relaxed, round);
    }
    (best, choices)
}
