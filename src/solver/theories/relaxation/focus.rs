//! Chooses the operators whose operands are worth a backward pass each. The lines of a few operators
//! often lose more than those of all others together.

use super::Relaxation;
use super::backward::{Choice, Summand};
use crate::proof::literal::Var;
use crate::solver::cdcl::Trail;
use crate::solver::tunables::{self, BATCH_LANES, Share};

pub struct Focus {
    /// For each operator, its part in what the lines lose on the way to the open goals.
    losses: Vec<f32>,
    /// The share of each layer's loss that gets passes.
    pub share: f64,
}

impl Relaxation<'_> {
    /// Weighs the operators by one pass for the goals that are furthest from their targets. An operator's
    /// loss is the gap between its lines times its coefficient, as in the choice of a split.
    pub(super) fn focus(&mut self, trail: &Trail, share: Share) -> Option<Focus> {
        // A few of very many goals would not stand for the others.
        let mut targets =
            Some(self.open_targets(trail)).filter(|all| all.len() <= tunables::MAX_GOALS_ON_INTERVALS)?;
        let (relaxed, pass) = (&self.relaxed, self.batches.own());
        targets.iter_mut().for_each(|(side, enough)| *enough = relaxed.bounds.limit(*side) - *enough);
        targets.sort_by(|a, b| b.1.total_cmp(&a.1));
        targets.truncate(BATCH_LANES);
        let summand = |(lane, &(side, _))| Summand { lane, side, weight: 1.0 };
        let objective: Vec<Summand> = targets.iter().enumerate().map(summand).collect();
        objective.first()?;
        pass.run(relaxed, &objective, objective.len(), Choice::Shared);
        let totals = pass.losses(relaxed);
        // The share of its loss that each goal has to shed.
        let needs = targets.iter().zip(&totals).map(|(&(_, excess), total)| (excess / total).min(1.0));
        let need = needs.clone().fold(0.0, f64::max);
        let share = match share {
            _ if need >= tunables::MAX_NEED_FOR_FOCUS => return None,
            Share::Fixed(share) => share,
            Share::ByNeed { least, factor } => least + factor * need,
        };
        let weights: Vec<f64> = needs.zip(&totals).map(|(need, total)| need / total.max(1e-30)).collect();
        let mut losses = vec![0.0; relaxed.program.size()];
        for y in pass.loose_operators(relaxed) {
            let factors = pass.coefficients.row(y.index()).iter().zip(&weights);
            losses[y.index()] =
                (relaxed.gap(y) * factors.map(|(factor, weight)| factor.abs() * weight).sum::<f64>()) as f32;
        }
        Some(Focus { losses, share })
    }
}

impl Focus {
    /// Keeps the fewest of a layer's operators that have this share of its loss, in their order.
    pub fn narrow(&self, operators: &mut Vec<Var>, share: f64) {
        let bar = bar_for_share(operators.iter().map(|y| self.losses[y.index()]).collect(), share);
        operators.retain(|y| self.losses[y.index()] >= bar);
    }
}

/// The least of the fewest losses that make up this share of all.
pub fn bar_for_share(mut losses: Vec<f32>, share: f64) -> f32 {
    losses.sort_unstable_by(|a, b| b.total_cmp(a));
    let mut wanted = share * losses.iter().map(|&loss| f64::from(loss)).sum::<f64>();
    let is_last = |&loss: &f32| {
        wanted -= f64::from(loss);
        wanted <= 0.0
    };
    losses.into_iter().find(is_last).unwrap_or(0.0)
}
