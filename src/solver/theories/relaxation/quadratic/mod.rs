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
    /// Tries to bring each target below its value. Gives the ticks that this took.
    pub(super) fn tighten_quadratically(&mut self, targets: &[Target], threads: usize) -> Result<u64, Empty> {
        let Some((system, objectives)) = self.system(targets) else { return Ok(0) };
        let limit = self.limit;
        let found = pool::map(objectives.iter(), &mut vec![(); threads], |(), objective| {
            Some(search(&system, objective, limit))
        });
        let rounds: usize = found.iter().map(|(_, rounds)| rounds).sum();
        for (bound, value) in found.into_iter().filter_map(|(found, _)| found) {
            let side = bound.goal;
            self.relaxed.record(|| Step::Quadratic(Box::new(bound)));
            self.relaxed.bounds.tighten(side, value)?;
        }
        Ok((4 * rounds * system.entries()) as u64 / tunables::WEIGHTS_PER_TICK)
    }
}

/// Tunes until a bound is proved that is low enough, or until none is in sight. Also gives the rounds.
fn search(system: &System, objective: &Objective, limit: &Limit) -> (Option<(QuadraticBound, f64)>, usize) {
    let mut tuner = Tuner::new(system, objective);
    let (mut best, mut earlier_best, mut next_attempt) = (f64::INFINITY, f64::INFINITY, 0);
    for round in 1usize.. {
        let excess = tuner.step() - objective.enough;
        if excess < 0.0 && round >= next_attempt {
            if let Some(found) = prove::prove(system, objective, &tuner.multipliers(), limit) {
                return (Some(found), round);
            }
            next_attempt = round + round / 4 + 4;
        }
        best = best.min(excess);
        if round.is_power_of_two() {
            log::debug!("a quadratic bound is {best:.4} too high after {round} rounds");
            let gain = std::mem::replace(&mut earlier_best, best) - best;
            let is_in_sight = best < tunables::QUADRATIC_OPTIMISM * gain;
            if round >= tunables::MIN_QUADRATIC_ROUNDS && !is_in_sight || round >= tunables::MAX_QUADRATIC_ROUNDS {
                return (None, round);
            }
        }
        if limit.is_reached() {
            return (None, round);
        }
    }
    unreachable!("the rounds are limited")
}
