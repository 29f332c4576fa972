//! The sweep up the program that tightens the bounds and draws the lines.

use super::bounds::Empty;
use super::crew::LANES;
use super::cuts::Cut;
use super::outline::{Dependence, Outline};
use super::pass::{Choice, Pass, Seed};
use super::{Effort, Relaxation};
use crate::proof::literal::{Side, Var};
use crate::proof::{self, Lane};
use crate::solver::cdcl::Trail;
use crate::solver::limit::Limit;
use crate::solver::program::{Op, Step};

/// Passes with more multiplications than this look at the clock.
const LONG_WORK: usize = 1_000_000;

/// A side to bound, and a value below which no more effort is needed.
pub type Target = (Side, f64);

impl Relaxation<'_> {
    /// Gives `false` if time ran out before the outline was complete.
    pub(super) fn sweep(&mut self, trail: &Trail, effort: Effort) -> Result<bool, Empty> {
        let program = self.outline.program;
        for &var in program.free.iter().chain(&program.guards) {
            self.outline.bounds.import(var, true, trail)?;
        }
        self.shrink_box()?;
        let with_fans = effort.goal > 0 || effort.inner > Some(0);
        if effort.shadows {
            self.outline.drop_shadows();
        }
        for layer in &program.layers {
            if let Some(rounds) = effort.inner {
                self.tighten(&self.loose_operands(&program.steps[layer.clone()]), rounds)?;
            }
            if effort.shadows {
                self.cast_shadows(&program.steps[layer.clone()]);
            }
            layer.clone().try_for_each(|step| self.outline.update(step, trail, with_fans))?;
            if layer.len() > 8 && self.limit.is_reached() {
                return Ok(false);
            }
        }
        self.outline.bounds.moved.fill(false);
        Ok(true)
    }

    /// Narrows the axes to what the cuts leave of them.
    pub(super) fn shrink_box(&mut self) -> Result<(), Empty> {
        if self.cuts.is_empty() {
            return Ok(());
        }
        let tame = self.outline.axes.iter().filter(|&&axis| self.outline.bounds.is_tame(axis));
        self.tighten(
            &tame.flat_map(|axis| axis.sides()).map(|side| (side, f64::NEG_INFINITY)).collect::<Vec<_>>(),
            0,
        )
    }

    fn loose_operands(&self, steps: &[Step]) -> Vec<Target> {
        let outline = &self.outline;
        let exact = if self.cuts.is_empty() { Dependence::Row } else { Dependence::Single };
        let mut targets = Vec::new();
        for step in steps {
            let &Step::Single(y) = step else { continue };
            let operands: &[Var] = match outline.program.op(y) {
                _ if !outline.is_loose(y) => &[],
                Op::Max([_, _, excess]) => std::slice::from_ref(excess),
                op => op.operands(),
            };
            let gains = |x: &&Var| outline.dependence[x.index()] > exact && outline.is_open(**x);
            targets.extend(
                operands.iter().filter(gains).flat_map(|x| x.sides()).map(|side| (side, f64::NEG_INFINITY)),
            );
        }
        targets
    }

    /// Bounds each target by a backward pass.
    pub(super) fn tighten(&mut self, targets: &[Target], rounds: usize) -> Result<(), Empty> {
        let (outline, cuts, limit) = (&self.outline, &self.cuts[..], self.limit);
        let cost = outline.program.weights * (rounds + 1);
        let is_long = targets.len().saturating_mul(cost) > LONG_WORK;
        let mut found = self.crew.map(targets, cost, |pass, chunk| {
            (!is_long || !limit.is_reached())
                .then(|| (chunk.to_vec(), bound(pass, outline, cuts, chunk, rounds, limit)))
        });
        let lanes: Vec<Lane> =
            found.iter_mut().flat_map(|(_, (_, lanes))| lanes.drain(..).flatten()).collect();
        // All of a wide layer would pass the checker's limit on one step.
        for group in lanes.chunks(32) {
            self.outline.record(|| proof::Step::Bound(group.to_vec()));
        }
        let mut found = found.into_iter().flat_map(|(chunk, (values, _))| chunk.into_iter().zip(values));
        found.try_for_each(|((side, _), value)| self.outline.bounds.tighten(side, value))
    }
}

/// Gives the best bounds, and for a trace, the choices behind those that gain something.
fn bound(
    pass: &mut Pass,
    outline: &Outline,
    cuts: &[Cut],
    targets: &[Target],
    rounds: usize,
    limit: &Limit,
) -> ([f64; LANES], Vec<Option<Lane>>) {
    let seeds: Vec<Seed> =
        targets.iter().enumerate().map(|(lane, &(side, _))| Seed { lane, side, weight: 1.0 }).collect();
    let mut best = [f64::INFINITY; LANES];
    let mut choices = vec![None; if outline.trace.is_some() { targets.len() } else { 0 }];
    for round in 0..=rounds {
        let choice = Choice::of(round, rounds);
        pass.run(outline, &seeds, targets.len(), choice);
        let before = best;
        best.iter_mut().zip(pass.maxima(outline, cuts)).for_each(|(best, value)| *best = best.min(value));
        for (lane, (kept, &(side, _))) in choices.iter_mut().zip(targets).enumerate() {
            if best[lane] < before[lane].min(outline.bounds.limit(side)) {
                *kept = Some(Lane { goal: Some(side), ..pass.choices(outline, lane, choice, cuts.len()) });
            }
        }
        let is_enough = || targets.iter().zip(best).all(|(&(_, enough), best)| best < enough);
        if round == rounds || is_enough() || limit.is_reached() {
            break;
        }
        pass.retune(outline, round);
    }
    (best, choices)
}
