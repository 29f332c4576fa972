//! Tunes one bound on the main constraint, with a multiplier for each of the others.
//!
//! A register has room for several lanes, so each takes steps of another size and the best wins.
//! The lines and the multipliers start where the last box left them.

use rustc_hash::FxHashMap;

use super::outline::Outline;
use super::pass::{Choice, Pass, Seed, pace};
use crate::interval::round;
use crate::solver::literal::{Side, Var};

const LANES: usize = 8;

/// A warm start goes on as from this round.
const WARM_ROUND: usize = 4;

#[derive(Clone, Default)]
pub struct Tuner {
    pub pass: Pass,
    /// The lane with the best bound.
    pub lane: usize,
    main: Option<Side>,
    multipliers: FxHashMap<Side, f64>,
}

impl Tuner {
    /// Gives the constraints that are proved to conflict, if it finds any. The first constraint
    /// is the main one. Each comes with a second opinion on its multiplier.
    pub fn refute(
        &mut self,
        outline: &Outline,
        constraints: &[(Side, f64)],
        rounds: usize,
        is_warm: bool,
    ) -> Option<Vec<Side>> {
        let main = constraints[0].0;
        let is_warm = self.main.replace(main) == Some(main) && is_warm && self.pass.wanted.width() > 0;
        let start = |&(side, opinion): &(Side, f64)| {
            let last = self.multipliers.get(&side).copied().filter(|_| is_warm);
            std::array::from_fn(|lane| {
                if side == main {
                    1.0
                } else {
                    last.filter(|_| lane % 2 == 0 || opinion.is_nan()).unwrap_or(opinion.max(0.0))
                }
            })
        };
        let mut weights: Vec<[f64; LANES]> = constraints.iter().map(start).collect();
        let first = if is_warm { crate::solver::knob("WR", WARM_ROUND as f64) as usize } else { 0 };
        let (mut best, mut opening) = (f64::INFINITY, f64::INFINITY);
        for round in first..=first + rounds {
            let bounds = self.bound(outline, constraints, &weights, round);
            let lane = (0..LANES).min_by(|&a, &b| bounds[a].total_cmp(&bounds[b])).expect("there are lanes");
            if bounds[lane] < best {
                (best, self.lane) = (bounds[lane], lane);
                self.multipliers.extend(
                    constraints.iter().zip(&weights).map(|(&(side, _), weights)| (side, weights[lane])),
                );
            }
            if best < 0.0 {
                return Some(
                    constraints
                        .iter()
                        .zip(&weights)
                        .filter(|(_, weights)| weights[lane] > 0.0)
                        .map(|(pair, _)| pair.0)
                        .collect(),
                );
            }
            opening = if round == first { best } else { opening };
            if round < first + rounds {
                self.pass.retune(outline, round);
                self.adjust(outline, constraints, &mut weights, pace(round));
            }
        }
        log::debug!("joint {best} from {opening} lane {}", self.lane); // DEBUG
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
        constraints: &[(Side, f64)],
        weights: &[[f64; LANES]],
        round: usize,
    ) -> [f64; LANES] {
        let (mut seeds, mut sums) = (Vec::new(), [(0.0, 0.0); LANES]);
        for (&(side, _), weights) in constraints.iter().zip(weights) {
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
    fn adjust(
        &self,
        outline: &Outline,
        constraints: &[(Side, f64)],
        weights: &mut [[f64; LANES]],
        pace: f64,
    ) {
        let width = |side: Side| outline.bounds.range(side.var()).width() + 1e-100;
        let (base, ratio) = (crate::solver::knob("B0", 0.01), crate::solver::knob("BR", 2.0));
        for (&(side, _), weights) in constraints.iter().zip(weights).skip(1) {
            let mut step = pace * base * width(constraints[0].0) / width(side);
            for (weight, value) in weights.iter_mut().zip(self.pass.values.row(side.var().index())) {
                let excess = (side.sign() * value - outline.bounds.limit(side)) / width(side);
                *weight = (*weight + step * excess.clamp(-1.0, 1.0)).max(0.0).min(round::HUGE);
                step *= ratio;
            }
        }
    }
}
