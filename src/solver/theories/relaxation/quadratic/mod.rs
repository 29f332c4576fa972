//! Quadratic bounds, which couple all neurons. `docs/relaxation.md` has the derivation.
//!
//! Lines allow every neuron to be at its worst at once, though no input puts them all there. A bound on
//! a spectral norm says so: a weighted sum of the operands' squared deviations is at most one of the
//! inputs' and the residuals'. With that inequality added to the objective, the maximum again splits
//! into one small problem for each input and neuron. This is a dual of a semidefinite relaxation, in the
//! spirit of Raghunathan et al. (2018) and Fazlyab et al. (2019), for any function of one variable.

mod prove;
mod system;
mod tune;

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Relaxation;
use super::bounds::Empty;
use super::sweep::Target;
use crate::pool;
use crate::proof::{QuadraticBound, Step};
use crate::solver::limit::Limit;
use crate::solver::tunables;
use system::{Objective, System};
use tune::Tuner;

impl Relaxation<'_> {
    /// Tries to bring each target below its value, the hardest first. Gives the ticks that this took.
    pub(super) fn tighten_quadratically(
        &mut self,
        mut targets: Vec<Target>,
        threads: usize,
    ) -> Result<u64, Empty> {
        let excess = |&(side, enough): &Target| self.relaxed.bounds.limit(side) - enough;
        targets.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
        let excesses: Vec<f64> = targets.iter().map(excess).collect();
        let Some((system, objectives)) = self.system(&targets) else { return Ok(0) };
        let (limit, rounds) = (self.limit, AtomicUsize::new(0));
        // Threads share the targets, or else each product.
        let is_shared = objectives.len() < 2 * threads && system.entries() >= tunables::MIN_SHARED_ENTRIES;
        let (workers, threads) = if is_shared { (1, threads) } else { (threads, 1) };
        let found =
            pool::map(objectives.iter().zip(excesses), &mut vec![(); workers], |(), (objective, excess)| {
                match search(&system, objective, excess, (limit, threads), &rounds) {
                    Ok(found) => Some(Some(found)),
                    // While one target is far out of reach, closing the others would settle nothing.
                    Err(left) => (left < tunables::HOPELESS_SHARE * excess).then_some(None),
                }
            });
        // Each bound rests on all sources, also on those that lie only below another target.
        if found.iter().any(Option::is_some) {
            self.relied
                .extend(targets.iter().map(|(side, _)| side.var()).chain(system.inputs.iter().copied()));
        }
        for (bound, value) in found.into_iter().flatten() {
            let side = bound.goal;
            self.relaxed.record(|| Step::Quadratic(Box::new(bound)));
            self.relaxed.bounds.tighten(side, value)?;
        }
        Ok((4 * rounds.into_inner() * system.entries()) as u64 / tunables::WEIGHTS_PER_TICK)
    }
}

/// Tunes until a bound is proved that is low enough. If none is in sight, gives the excess that is left.
fn search(
    system: &System,
    objective: &Objective,
    excess_of_lines: f64,
    (limit, threads): (&Limit, usize),
    rounds: &AtomicUsize,
) -> Result<(QuadraticBound, f64), f64> {
    let mut tuner = Tuner::new(system, objective, threads);
    let (mut best, mut earlier_best, mut next_attempt) = (f64::INFINITY, f64::INFINITY, 0);
    for round in (1..=tunables::MAX_QUADRATIC_ROUNDS).take_while(|_| !limit.is_reached()) {
        rounds.fetch_add(1, Ordering::Relaxed);
        let (estimate, spread) = tuner.step(round);
        let (excess, caution) =
            (estimate - objective.enough, system.neurons.len() as f64 / tunables::NEURONS_PER_CAUTION);
        if excess + spread * caution / (round as f64) < 0.0 && round >= next_attempt {
            if let Some(found) = prove::prove(system, objective, &tuner.multipliers(), limit, threads) {
                return Ok(found);
            }
            next_attempt = round + round / 4 + 4;
        }
        best = best.min(excess);
        if round.is_power_of_two() {
            log::debug!("a quadratic bound is {best:.4} too high after {round} rounds");
            let gain = std::mem::replace(&mut earlier_best, best) - best;
            if round >= tunables::MIN_QUADRATIC_ROUNDS
                && best
                    > (tunables::MAX_LAG_BEHIND_LINES * excess_of_lines)
                        .min(tunables::QUADRATIC_OPTIMISM * gain)
            {
                break;
            }
        }
    }
    Err(best)
}
