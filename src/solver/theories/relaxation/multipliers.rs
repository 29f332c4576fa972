//! Tunes one bound on the main constraint, with a multiplier for each of the others.
//!
//! A register has room for several lanes, so each takes steps of another size and the best wins.
//! The lines and the multipliers start where the last box left them.

use rustc_hash::FxHashMap;

use super::outline::Outline;
use super::pass::{Choice, Pass, Seed, pace};
use crate::numbers::round;
use crate::proof::literal::{Side, Var};
use crate::solver::limit::Limit;

const LANES: usize = 8;

/// For the first lane, as a share of the main constraint's width. Each further lane doubles it.
const SMALLEST_STEP: f64 = 0.01;

/// Tuning that resumes goes on as from this round.
const RESUMED_ROUND: usize = 4;

#[derive(Clone, Default)]
pub struct Tuner {
    pub pass: Pass,
    /// The best bound on the room that the constraints leave, and its lane.
    pub best: f64,
    pub lane: usize,
    main: Option<Side>,
    multipliers: FxHashMap<Side, f64>,
}

impl Tuner {
    /// Gives constraints that are proved to conflict and their multipliers, if it finds any. The first
    /// constraint is the main one, and each comes with a guess at its multiplier.
    pub fn refute(
        &mut self,
        outline: &Outline,
        mix: &[(Side, f64)],
        rounds: usize,
        may_resume: bool,
        limit: &Limit,
    ) -> Option<Vec<(Side, f64)>> {
        let resumes =
            self.main.replace(mix[0].0) == Some(mix[0].0) && may_resume && self.pass.wanted.width() > 0;
        let start = |&(side, guess): &(Side, f64)| {
            let last = self.multipliers.get(&side).copied().filter(|_| resumes).unwrap_or(guess);
            std::array::from_fn(|lane| if lane % 2 == 1 && guess > 0.0 { guess } else { last })
        };
        let mut weights: Vec<[f64; LANES]> =
            [[1.0; LANES]].into_iter().chain(mix[1..].iter().map(start)).collect();
        let sides: Vec<Side> = mix.iter().map(|&(side, _)| side).collect();
        let first = if resumes { RESUMED_ROUND } else { 0 };
        self.best = f64::INFINITY;
        for round in (first..=first + rounds).take_while(|&round| round == first || !limit.is_reached()) {
            if round > first {
                self.pass.retune(outline, round - 1);
                self.adjust(outline, &sides, &mut weights, pace(round - 1));
            }
            for (lane, bound) in self.bound(outline, &sides, &weights, round).into_iter().enumerate() {
                if bound < self.best {
                    (self.best, self.lane) = (bound, lane);
                    self.multipliers
                        .extend(sides.iter().zip(&weights).map(|(&side, weights)| (side, weights[lane])));
                }
            }
            if self.best < 0.0 {
                let mix = sides.into_iter().map(|side| (side, self.multipliers[&side]));
                return Some(mix.filter(|&(_, multiplier)| multiplier > 0.0).collect());
            }
        }
        None
    }

    /// About where the best bound is reached.
    pub fn point(&self, outline: &Outline) -> Vec<(Var, f64)> {
        let end = |axis: Var| {
            let side = axis.side_for(self.pass.coefficient(axis, self.lane));
            (
                axis,
                self.pass.bends.anchor(axis, self.lane).unwrap_or(side.sign() * outline.bounds.limit(side)),
            )
        };
        outline.axes.iter().copied().filter(|&axis| self.pass.is_live(axis)).map(end).collect()
    }

    /// For each lane, a bound on the weighted room that the constraints have.
    fn bound(
        &mut self,
        outline: &Outline,
        constraints: &[Side],
        weights: &[[f64; LANES]],
        round: usize,
    ) -> [f64; LANES] {
        let (mut seeds, mut sums) = (Vec::new(), [(0.0, 0.0); LANES]);
        for (&side, weights) in constraints.iter().zip(weights) {
            for (lane, &weight) in weights.iter().enumerate() {
                seeds.push(Seed { lane, side: !side, weight });
                let room = weight * outline.bounds.limit(side);
                sums[lane] = (sums[lane].0 + room, sums[lane].1 + room.abs());
            }
        }
        self.pass.run(outline, &seeds, LANES, Choice::Tuned(round));
        let mut maxima = self.pass.maxima(outline, &[]);
        sums.map(|(room, size)| {
            let maximum = maxima.next().unwrap_or(f64::INFINITY);
            round::above(room + maximum, size + maximum.abs(), constraints.len())
        })
    }

    /// Raises the multiplier of a constraint that the maximiser breaks, and lowers the others.
    fn adjust(&self, outline: &Outline, constraints: &[Side], weights: &mut [[f64; LANES]], pace: f64) {
        let width = |side: Side| outline.bounds.range(side.var()).width() + 1e-100;
        for (&side, weights) in constraints.iter().zip(weights).skip(1) {
            let mut step = pace * SMALLEST_STEP * width(constraints[0]) / width(side);
            for (weight, value) in weights.iter_mut().zip(self.pass.values.row(side.var().index())) {
                let excess = (side.sign() * value - outline.bounds.limit(side)) / width(side);
                let moved = *weight + step * excess.clamp(-1.0, 1.0);
                *weight = if moved.is_nan() { 0.0 } else { moved.clamp(0.0, round::HUGE) };
                step *= 2.0;
            }
        }
    }
}
