//! What a certificate needs in order to repeat one lane of a pass.

use super::{BackwardPass, Choice};
use crate::proof::literal::Var;
use crate::proof::{Lane, Tuned};
use crate::solver::theories::relaxation::relaxed::{Relaxed, Trace};

impl BackwardPass {
    /// The slopes, multipliers and anchors that the last pass chose in one lane. It ended with `cuts`
    /// cuts.
    pub fn choices(&self, relaxed: &Relaxed, lane: usize, choice: Choice, cuts: usize) -> Lane {
        let kept = relaxed.trace.as_ref().map_or(0, Trace::first_kept_cut);
        let multipliers = (0..cuts).map(|cut| (kept + cut as u32, self.cut_multipliers.row(cut)[lane]));
        let steps = self.visited.iter().take_while(|_| choice != Choice::Shared);
        let mut tuned = Vec::new();
        for var in steps.filter_map(|&step| relaxed.operator(&relaxed.program.steps[step as usize])) {
            let factor = self.coefficient(var, lane);
            match (&relaxed.corners[var.index()], &relaxed.tunable[var.index()]) {
                _ if factor == 0.0 => {}
                (Some(corners), _) => {
                    tuned.extend(self.product_slopes(var, corners, lane).map(|slope| Tuned {
                        var,
                        slope,
                        gamma: None,
                    }))
                }
                (_, Some(_)) => {
                    let (penalty, slope) =
                        (self.v_bounds.penalty(var, lane), self.slopes.row(var.index())[lane]);
                    tuned.push(Tuned { var, slope, gamma: (penalty > 0.0).then(|| penalty / factor.abs()) });
                }
                _ => {}
            }
        }
        let inputs: &[Var] =
            if tuned.iter().any(|line| line.gamma.is_some()) { &self.v_bounds.inputs } else { &[] };
        // The checker clamps anchors too, so an end of the box can be given as a single beyond it.
        let anchor = |&input: &Var| {
            let (anchor, range) = (self.v_bounds.anchor(input, lane)?, relaxed.bounds.range(input));
            let mut singles = [anchor as f32, f32::MIN, f32::MAX].map(f64::from).into_iter();
            let same =
                singles.find(|single| single.is_finite() && single.max(range.lo).min(range.hi) == anchor);
            Some((input, same.unwrap_or(anchor)))
        };
        Lane {
            cuts: multipliers.filter(|&(_, multiplier)| multiplier > 0.0).collect(),
            anchors: inputs.iter().filter_map(anchor).collect(),
            tuned,
            ball: relaxed.ball.as_ref().map(|ball| (ball.sum, self.ball_multipliers[lane])),
            ..Lane::default()
        }
    }
}
