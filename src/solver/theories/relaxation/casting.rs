//! Casts shadows: finds the operands that are nearly linear in the axes, by a pass for each side.

use super::Relaxation;
use super::cuts::Cut;
use super::outline::Outline;
use super::pass::{Choice, Seed};
use super::shadow::Shadow;
use crate::numbers::round;
use crate::proof;
use crate::proof::literal::{Side, Var};
use crate::solver::program::{Op, Step};

/// The most slopes in all shadows.
const MAX_SHADOW_ENTRIES: usize = 4_000_000;

/// As a share of the operand's width. A vaguer shadow makes no bend better than the chord.
const MAX_SHADOW_ERROR: f64 = 0.3;

impl Relaxation<'_> {
    /// Gives a shadow to each function among `steps` whose operand is nearly linear in the axes.
    pub(super) fn cast_shadows(&mut self, steps: &[Step]) {
        let outline = &self.outline;
        let operand = |step: &Step| match (step, outline.program.op(step.outputs()[0])) {
            (&Step::Single(y), &Op::Apply(_, x)) if outline.is_loose(y) && outline.is_open(x) => Some((y, x)),
            _ => None,
        };
        let functions: Vec<(Var, Var)> = steps.iter().filter_map(operand).collect();
        let is_affordable =
            (outline.shadows.len() + functions.len()) * outline.axes.len() <= MAX_SHADOW_ENTRIES;
        if !is_affordable || !outline.axes.iter().all(|&axis| outline.bounds.is_tame(axis)) {
            return;
        }
        let sides: Vec<(Var, Side)> =
            functions.iter().flat_map(|&(y, x)| x.sides().map(|side| (y, side))).collect();
        let cast = self.crew.map(&sides, outline.program.weights, |pass, sides| {
            let seed = |(lane, &(_, side))| Seed { lane, side, weight: 1.0 };
            let seeds: Vec<Seed> = sides.iter().enumerate().map(seed).collect();
            pass.run(outline, &seeds, seeds.len(), Choice::Shared);
            let read = |lane: usize| pass.cut(lane, outline, !sides[lane].1, 0.0);
            let shadow = |lane: usize| {
                let (y, side) = sides[lane];
                let shadow = shadow_between(y, &read(lane)?, &read(lane + 1)?, outline);
                (shadow.error < MAX_SHADOW_ERROR * outline.bounds.range(side.var()).width()).then_some(shadow)
            };
            Some((0..sides.len()).step_by(2).filter_map(shadow).collect::<Vec<_>>())
        });
        let (cast, program) = (cast.into_iter().flatten().collect::<Vec<_>>(), outline.program);
        self.outline.record(|| {
            proof::Step::Shadow(cast.iter().map(|shadow| program.op(shadow.y).operands()[0]).collect())
        });
        cast.into_iter().for_each(|shadow| self.outline.add_shadow(shadow));
    }
}

/// From an upper bound on the operand and one on its negation.
fn shadow_between(y: Var, upper: &Cut, negated: &Cut, outline: &Outline) -> Shadow {
    let slopes: Vec<f64> = upper.slopes.iter().zip(&negated.slopes).map(|(a, b)| 0.5 * (a - b)).collect();
    let ranges = || outline.axes.iter().map(|&axis| outline.bounds.range(axis));
    let magnitude: f64 =
        slopes.iter().zip(ranges()).map(|(slope, range)| slope.abs() * range.magnitude()).sum();
    let [hi, negated_lo] = [(upper, -1.0), (negated, 1.0)].map(|(bound, sign)| {
        let rests = bound.slopes.iter().zip(&slopes).map(|(own, mean)| own + sign * mean);
        let largest = rests.zip(ranges()).map(|(rest, range)| (rest * range.lo).max(rest * range.hi));
        round::above(bound.offset + largest.sum::<f64>(), magnitude, slopes.len())
    });
    let middle = 0.5 * (hi - negated_lo);
    let error = 0.5 * (hi + negated_lo) + 4.0 * outline.error * (magnitude + hi.abs() + negated_lo.abs());
    Shadow { y, sizes: slopes.iter().map(|slope| slope.abs()).collect(), slopes, middle, error }
}
