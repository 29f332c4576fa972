//! What a certificate needs in order to repeat one lane of a pass.

use super::{Choice, Pass};
use crate::proof::literal::Var;
use crate::proof::{Lane, Tuned};
use crate::solver::program;
use crate::solver::theories::relaxation::outline::{Outline, Trace};

impl Pass {
    /// The choices that the last pass made in one lane, given that it ended with so many cuts.
    pub fn choices(&self, outline: &Outline, lane: usize, choice: Choice, cuts: usize) -> Lane {
        let kept = outline.trace.as_ref().map_or(0, Trace::first_kept_cut);
        let multipliers = (0..cuts).map(|cut| (kept + cut as u32, self.clips.row(cut)[lane]));
        let line = |&step: &u32| {
            let program::Step::Single(var) = outline.program.steps[step as usize] else { return None };
            let factor = self.coefficient(var, lane);
            (outline.fans[var.index()].is_some() && factor != 0.0).then(|| {
                let pull = outline.shadow_of[var.index()].map_or(0.0, |_| self.bends.pull(var, lane));
                Tuned {
                    var,
                    slope: self.slopes.row(var.index())[lane],
                    bend: (pull > 0.0).then(|| pull / factor.abs()),
                }
            })
        };
        let tuned: Vec<Tuned> =
            self.visited.iter().take_while(|_| choice != Choice::Shared).filter_map(line).collect();
        let axes: &[Var] = if tuned.iter().any(|line| line.bend.is_some()) { &outline.axes } else { &[] };
        Lane {
            cuts: multipliers.filter(|&(_, multiplier)| multiplier > 0.0).collect(),
            anchors: axes.iter().filter_map(|&axis| Some((axis, self.bends.anchor(axis, lane)?))).collect(),
            tuned,
            ..Lane::default()
        }
    }
}
