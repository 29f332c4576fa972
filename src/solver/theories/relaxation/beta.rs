//! Tunes the Lagrange multipliers of the constraints and splits, the β of β-CROWN (Wang et al., 2021),
//! together with the lines. The main constraint keeps the multiplier 1.
//!
//! This is projected subgradient descent on the dual bound. One vector of lanes costs no more than one
//! lane, so each lane takes steps of another size and the best wins. The lines and the multipliers start
//! where the last box left them.

use rustc_hash::FxHashMap;

use super::backward::{BackwardPass, Choice, Summand, learning_rate};
use super::relaxed::Relaxed;
use crate::numbers::kernel::GROUP;
use crate::numbers::round;
use crate::proof::literal::{Side, Var};
use crate::solver::limit::Limit;
use crate::solver::tunables::{
    MAX_NEED_FOR_TUNING, RESUMED_ROUND, RESUMED_SHARES, ROUNDS_FOR_NEW_GOAL, SMALLEST_BETA_STEP,
};

#[derive(Clone, Default)]
pub struct BetaSearch {
    pub pass: BackwardPass,
    /// The least upper bound so far on the weighted sum of the constraints' slacks, and its lane. A
    /// negative one refutes them.
    pub best: f64,
    pub lane: usize,
    /// The constraint that the lines are tuned for.
    main: Option<Side>,
    /// For each constraint so far, its multiplier in the last best bound.
    multipliers: FxHashMap<Side, f64>,
}

impl BetaSearch {
    /// Gives constraints that are proved to conflict and their multipliers, if it finds any. The first
    /// constraint is the main one, and each comes with a guess at its multiplier.
    pub fn refute(
        &mut self,
        relaxed: &Relaxed,
        combination: &[(Side, f64)],
        rounds: usize,
        may_resume: bool,
        limit: &Limit,
    ) -> Option<Vec<(Side, f64)>> {
        let resumes = self.main.replace(combination[0].0) == Some(combination[0].0)
            && may_resume
            && self.pass.alpha.width() > 0;
        let start = |&(side, guess): &(Side, f64)| {
            let last = self.multipliers.get(&side).copied().filter(|_| resumes).unwrap_or(guess);
            std::array::from_fn(|lane| {
                if lane % 2 == 1 && guess > 0.0 { guess } else { RESUMED_SHARES[lane] * last }
            })
        };
        let mut weights: Vec<[f64; GROUP]> =
            [[1.0; GROUP]].into_iter().chain(combination[1..].iter().map(start)).collect();
        let sides: Vec<Side> = combination.iter().map(|&(side, _)| side).collect();
        let first = if resumes { RESUMED_ROUND } else { 0 };
        let is_new_goal = may_resume && !resumes && !relaxed.splits_inputs;
        let rounds = if is_new_goal { rounds.max(ROUNDS_FOR_NEW_GOAL) } else { rounds };
        self.best = f64::INFINITY;
        // Tuning only the lines cannot gain more than those lose. V-shaped bounds and multipliers can.
        let has_only_lines = !may_resume && sides.len() == 1 && relaxed.enclosures.groups.is_empty();
        for round in (first..=first + rounds).take_while(|&round| round == first || !limit.is_reached()) {
            if round > first {
                self.pass.update_alphas(relaxed, round - 1);
                self.adjust(relaxed, &sides, &mut weights, learning_rate(round - 1));
            }
            for (lane, bound) in self.bound(relaxed, &sides, &weights, round).into_iter().enumerate() {
                if bound < self.best {
                    (self.best, self.lane) = (bound, lane);
                    self.multipliers
                        .extend(sides.iter().zip(&weights).map(|(&side, weights)| (side, weights[lane])));
                }
            }
            if self.best < 0.0 {
                let combination = sides.into_iter().map(|side| (side, self.multipliers[&side]));
                return Some(combination.filter(|&(_, multiplier)| multiplier > 0.0).collect());
            }
            if round == 0
                && has_only_lines
                && self.best > MAX_NEED_FOR_TUNING * self.pass.losses(relaxed)[self.lane]
            {
                break;
            }
        }
        None
    }

    /// The last multipliers of these constraints, where they are positive. A new main constraint stands alone.
    pub fn combination(&self, constraints: &[Side]) -> Vec<(Side, f64)> {
        if self.main.is_none_or(|main| !constraints.contains(&main)) {
            return constraints.iter().take(1).map(|&side| (side, 1.0)).collect();
        }
        let known = constraints.iter().filter_map(|side| Some((*side, *self.multipliers.get(side)?)));
        known.filter(|&(_, multiplier)| multiplier > 0.0).collect()
    }

    /// The point of the box at which the best bound is reached, or nearly so.
    pub fn point(&self, relaxed: &Relaxed) -> Vec<(Var, f64)> {
        let end = |input: Var| {
            let side = input.side_for(self.pass.coefficient(input, self.lane));
            (
                input,
                self.pass
                    .v_bounds
                    .anchor(input, self.lane)
                    .unwrap_or(side.sign() * relaxed.bounds.limit(side)),
            )
        };
        let ends = relaxed.inputs.iter().copied().filter(|&input| self.pass.is_live(input)).map(end);
        let coordinates = relaxed.ball.iter().flat_map(|ball| &ball.coordinates);
        let on_ball: FxHashMap<Var, f64> = coordinates
            .map(|own| (own.input, self.pass.ball_points.row(own.input.index())[self.lane]))
            .collect();
        ends.map(|(input, end)| (input, on_ball.get(&input).copied().unwrap_or(end))).collect()
    }

    /// For each lane, an upper bound on the weighted sum of the constraints' slacks.
    fn bound(
        &mut self,
        relaxed: &Relaxed,
        constraints: &[Side],
        weights: &[[f64; GROUP]],
        round: usize,
    ) -> [f64; GROUP] {
        let in_lane =
            |lane: usize| constraints.iter().zip(weights).map(move |(&side, own)| (side, own[lane]));
        let summands =
            |lane: usize| in_lane(lane).map(move |(side, weight)| Summand { lane, side: !side, weight });
        self.pass.run(relaxed, &Vec::from_iter((0..GROUP).flat_map(summands)), GROUP, Choice::Tuned(round));
        let mut maxima = self.pass.maxima(relaxed, &[]);
        std::array::from_fn(|lane| {
            relaxed.bounds.with_constants(maxima.next().unwrap_or(f64::INFINITY), in_lane(lane))
        })
    }

    fn adjust(
        &self,
        relaxed: &Relaxed,
        constraints: &[Side],
        weights: &mut [[f64; GROUP]],
        learning_rate: f64,
    ) {
        for (&side, weights) in constraints.iter().zip(weights).skip(1) {
            for (lane, weight) in weights.iter_mut().enumerate() {
                let rate = learning_rate * SMALLEST_BETA_STEP * f64::from(1 << lane);
                *weight = moved(*weight, rate, [constraints[0], side], &self.pass, lane, relaxed);
            }
        }
    }
}

/// The multiplier of a constraint after one step, which is up if the lane's maximiser breaks it and else down.
/// Each of the two sides is measured by its width.
pub fn moved(
    weight: f64,
    rate: f64,
    [main, constraint]: [Side; 2],
    pass: &BackwardPass,
    lane: usize,
    relaxed: &Relaxed,
) -> f64 {
    let width = |side: Side| relaxed.bounds.range(side.var()).width() + 1e-100;
    let value = constraint.sign() * pass.values.row(constraint.var().index())[lane];
    let excess = (value - relaxed.bounds.limit(constraint)) / width(constraint);
    let moved = weight + rate * width(main) / width(constraint) * excess.clamp(-1.0, 1.0);
    if moved.is_nan() { 0.0 } else { moved.clamp(0.0, round::HUGE) }
}
