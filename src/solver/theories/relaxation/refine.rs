//! Refinement: bounds the inner operands anew, in the part of the box that the constraints leave.
//!
//! The neurons of a deep layer move together, so a split on one narrows the others too, once their passes
//! have a multiplier for it (Wang et al., 2021). And a goal that is nearly refuted can hold only near
//! one vertex of the box, where every operand has a narrower range (Kotha et al., 2023).

use super::Relaxation;
use super::backward::{Choice, Summand};
use super::cuts::Cut;
use crate::proof::Lane;
use crate::proof::literal::Side;
use crate::solver::cdcl::Conflict;
use crate::solver::theories::Context;
use crate::solver::tunables;

/// Whether refinement has paid lately.
#[derive(Clone, Default)]
pub struct Account {
    failures: u32,
    /// What the last one cost, and the ticks of the plain turns since.
    cost: u64,
    waited: u64,
}

impl Relaxation<'_> {
    /// Follows a plain turn that has left the box open. A refinement costs as much as ten or more of those, so it
    /// pays only where many splits are still to come, and only if it gains more than one of them would.
    pub(super) fn refine_if_due(&mut self, context: &mut Context) -> Result<(), Conflict> {
        let (slack, promise, start) = (self.beta.best, self.suggestion.promise, context.ticks);
        let Account { failures, cost, waited } = &mut self.account;
        *waited += context.ticks;
        let is_due =
            *failures < tunables::MAX_FAILED_REFINEMENTS || *waited > *cost * tunables::GAP_OF_REFINEMENT;
        let is_far = promise > 0.0 && slack > tunables::MIN_SPLITS_FOR_REFINEMENT * promise;
        if !is_due || !is_far || self.limit.is_reached() {
            return Ok(());
        }
        let result = self.run(context, tunables::REFINEMENT);
        let gain = if result.is_err() { slack } else { slack - self.beta.best };
        let Account { failures, cost, waited } = &mut self.account;
        *failures = if gain > tunables::PAYING_REFINEMENT * promise { 0 } else { *failures + 1 };
        (*cost, *waited) = (context.ticks - start, 0);
        result
    }

    /// Gives the first step whose operands may gain: all with a new cut, and else those after the new splits.
    /// The root has no splits.
    pub(super) fn prepare_refinement(&mut self, is_root: bool) -> Option<usize> {
        let seen = std::mem::replace(&mut self.refined, self.relaxed.bounds.imports.len());
        if self.keep_goal_cut().is_some() {
            return Some(0);
        }
        (!is_root).then(|| self.splits_among(seen).map(|(_, step)| step + 1).min().unwrap_or(usize::MAX))
    }

    /// The latest constraints on what the steps before this one compute. Every later bound may rest on them.
    pub(super) fn splits_before(&mut self, step: usize) -> Vec<Side> {
        let earlier = self
            .splits_among(0)
            .filter(|&(side, own)| own < step && self.relaxed.is_substitutable(side.var()));
        let mut splits = Vec::new();
        for (side, _) in earlier {
            if splits.len() < tunables::MAX_REFINING_SPLITS && !splits.contains(&side) {
                splits.push(side);
            }
        }
        self.relied.extend(splits.iter().map(|side| side.var()));
        splits
    }

    /// The constraints among the imports from this one on, the latest first, each with the step of its variable.
    fn splits_among(&self, first: usize) -> impl Iterator<Item = (Side, usize)> {
        let relaxed = &self.relaxed;
        let sides = relaxed.bounds.imports[first..].iter().rev().map(|literal| literal.side);
        let binding = sides.filter(|&side| relaxed.bounds.is_binding(side));
        binding.filter_map(|side| Some((side, relaxed.steps[side.var().index()]? as usize)))
    }

    /// Keeps the cut of the best combination of constraints for all passes to come, if it excludes much of the box.
    fn keep_goal_cut(&mut self) -> Option<()> {
        let combination = Some(self.beta.combination(&self.constraints())).filter(|own| !own.is_empty());
        let combination = combination.filter(|_| self.relaxed.ball.is_none() && !self.limit.is_reached())?;
        let (cut, lane) = self.tuned_cut(&combination)?;
        let (centre, reach) = cut.reach(&self.relaxed);
        (centre < tunables::MAX_CENTRE_OF_CUT * reach).then(|| {
            self.relaxed.record_kept_cuts([lane]);
            self.cuts = [cut].into();
            self.relied.extend(combination.iter().map(|(side, _)| side.var()));
        })
    }

    /// V-shaped bounds would lower the cut at its vertex, but flatten it.
    fn tuned_cut(&mut self, combination: &[(Side, f64)]) -> Option<(Cut, Lane)> {
        let (relaxed, pass) = (&self.relaxed, self.batches.own());
        let objective: Vec<Summand> =
            combination.iter().map(|&(side, weight)| Summand { lane: 0, side: !side, weight }).collect();
        pass.shuns_v_bounds = true;
        for round in 0..tunables::GOAL_CUT_ROUNDS {
            pass.run(relaxed, &objective, 1, Choice::Tuned(round));
            pass.update_alphas(relaxed, round);
        }
        let choice = Choice::Tuned(tunables::GOAL_CUT_ROUNDS);
        pass.run(relaxed, &objective, 1, choice);
        pass.shuns_v_bounds = false;
        let room = relaxed.bounds.with_constants(0.0, combination.iter().copied());
        let cut = pass.cut(0, relaxed, combination[0].0, room)?;
        let choices = relaxed.trace.as_ref().map(|_| pass.choices(relaxed, 0, choice, 0)).unwrap_or_default();
        Some((cut, Lane { constraints: combination.into(), ..choices }))
    }
}
