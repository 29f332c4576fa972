//! Bounds a batch of targets, one in each lane, by rounds of backward passes.

use super::backward::{BackwardPass, Choice, Summand, learning_rate};
use super::beta;
use super::cuts::Cut;
use super::relaxed::Relaxed;
use super::sweep::Target;
use crate::proof::Lane;
use crate::proof::literal::Side;
use crate::solver::limit::Limit;
use crate::solver::tunables::{self, BATCH_LANES};

pub struct Tuning<'a> {
    pub relaxed: &'a Relaxed<'a>,
    pub cuts: &'a [Cut],
    /// The constraints for which each lane tunes a multiplier.
    pub splits: &'a [Side],
    pub rounds: usize,
    pub limit: &'a Limit,
}

impl Tuning<'_> {
    /// Gives the best bounds, and for a trace, the choices behind those that gain something.
    pub fn bound(
        &self,
        pass: &mut BackwardPass,
        targets: &[Target],
    ) -> ([f64; BATCH_LANES], Vec<Option<Lane>>) {
        let &Self { relaxed, cuts, splits, rounds, limit } = self;
        // For each lane its target, and then its multiples of the slacks.
        let summands = |(lane, &(side, _)): (usize, &Target)| {
            let slacks = splits.iter().map(move |&split| Summand { lane, side: !split, weight: 0.0 });
            [Summand { lane, side, weight: 1.0 }].into_iter().chain(slacks)
        };
        let mut objective: Vec<Summand> = targets.iter().enumerate().flat_map(summands).collect();
        let [mut best, mut earlier] = [[f64::INFINITY; BATCH_LANES]; 2];
        let mut choices = vec![None; if relaxed.trace.is_some() { targets.len() } else { 0 }];
        for round in 0..=rounds {
            let (choice, before) = (Choice::of(round, rounds), best);
            pass.run_for_bounds(relaxed, &objective, targets.len(), choice);
            let lanes = objective.chunks(1 + splits.len());
            for ((best, maximum), own) in best.iter_mut().zip(pass.maxima(relaxed, cuts)).zip(lanes.clone()) {
                let slacks = own[1..].iter().map(|slack| (!slack.side, slack.weight));
                *best = best.min(relaxed.bounds.with_constants(maximum, slacks));
            }
            for (lane, (kept, own)) in choices.iter_mut().zip(lanes).enumerate() {
                if best[lane] < before[lane].min(relaxed.bounds.limit(own[0].side)) {
                    let used = own[1..].iter().filter(|slack| slack.weight > 0.0);
                    *kept = Some(Lane {
                        goal: Some(own[0].side),
                        claim: Some(best[lane]),
                        constraints: used.map(|slack| (!slack.side, slack.weight)).collect(),
                        ..pass.choices(relaxed, lane, choice, cuts.len())
                    });
                }
            }
            if round == rounds
                || !self.has_hope(pass, targets, round, [&best, &earlier])
                || limit.is_reached()
            {
                break;
            }
            earlier = if round.is_power_of_two() { best } else { earlier };
            pass.update_alphas(relaxed, round);
            for own in objective.chunks_mut(1 + splits.len()) {
                let (target, lane) = (own[0].side, own[0].lane);
                for Summand { side, weight, .. } in &mut own[1..] {
                    *weight =
                        beta::moved(*weight, learning_rate(2 * round), [target, !*side], pass, lane, relaxed);
                }
            }
        }
        (best, choices)
    }

    /// Whether more rounds may bring an open target below its value. `earlier` are the bounds after half as many rounds.
    fn has_hope(
        &self,
        pass: &BackwardPass,
        targets: &[Target],
        round: usize,
        [best, earlier]: [&[f64]; 2],
    ) -> bool {
        if targets[0].1 == f64::NEG_INFINITY {
            return true;
        }
        let prospects: Vec<f64> = if round == 0 && self.relaxed.enclosures.groups.is_empty() {
            pass.losses(self.relaxed).iter().map(|loss| tunables::MAX_NEED_FOR_TUNING * loss).collect()
        } else if round.is_power_of_two() && round >= tunables::MIN_GOAL_ROUNDS {
            earlier
                .iter()
                .zip(best)
                .map(|(earlier, best)| tunables::GOAL_OPTIMISM * (earlier - best))
                .collect()
        } else {
            vec![f64::INFINITY; targets.len()]
        };
        let mut lanes = targets.iter().zip(best).zip(prospects);
        lanes.any(|((&(_, enough), best), prospect)| (0.0..=prospect).contains(&(best - enough)))
    }
}
