//! Affine enclosures of the operands that are nearly linear in the inputs. V-shaped bounds need them.

use super::Relaxation;
use super::backward::{Choice, Summand};
use super::cuts::Cut;
use crate::numbers::{Interval, round};
use crate::proof;
use crate::proof::literal::{Side, Var};
use crate::solver::program::Step;
use crate::solver::tunables::{MAX_ENCLOSURE_ENTRIES, MAX_ENCLOSURE_ERROR};

/// A variable is within `error` of `slopes · inputs + middle`, also when a pass computes that in doubles.
#[derive(Clone, Debug)]
pub struct Affine {
    pub slopes: Vec<f64>,
    pub middle: f64,
    pub error: f64,
}

#[derive(Clone, Debug)]
pub struct AffineEnclosure {
    pub y: Var,
    /// Around the operand of `y`.
    pub operand: Affine,
    /// The absolute values of its slopes.
    pub sizes: Vec<f64>,
}

impl Relaxation<'_> {
    /// Encloses the operand of each function among `steps`, by a backward pass for each of its sides. An
    /// enclosure that is too vague is dropped.
    pub(super) fn enclose_operands(&mut self, steps: &[Step]) {
        let relaxed = &self.relaxed;
        let operand = |step: &Step| {
            let y = relaxed.operator(step).filter(|&y| relaxed.is_loose(y))?;
            Some((y, relaxed.argument(y).filter(|&x| relaxed.is_substitutable(x))?))
        };
        let functions: Vec<(Var, Var)> = steps.iter().filter_map(operand).collect();
        let is_affordable =
            (relaxed.enclosures.len() + functions.len()) * relaxed.inputs.len() <= MAX_ENCLOSURE_ENTRIES;
        if !is_affordable || !relaxed.inputs.iter().all(|&input| relaxed.bounds.is_bounded(input)) {
            return;
        }
        let sides: Vec<(Var, Side)> =
            functions.iter().flat_map(|&(y, x)| x.sides().map(|side| (y, side))).collect();
        let ranges: Vec<Interval> = relaxed.inputs.iter().map(|&input| relaxed.bounds.range(input)).collect();
        let found = self.batches.map(&sides, relaxed.program.weights, |pass, sides| {
            let summand = |(lane, &(_, side))| Summand { lane, side, weight: 1.0 };
            let objective: Vec<Summand> = sides.iter().enumerate().map(summand).collect();
            pass.run(relaxed, &objective, objective.len(), Choice::Shared);
            let read = |lane: usize| pass.cut(lane, relaxed, !sides[lane].1, 0.0);
            let enclosure = |lane: usize| {
                let (y, side) = sides[lane];
                let operand = Affine::between(&read(lane)?, &read(lane + 1)?, &ranges, relaxed.error);
                let sizes = operand.slopes.iter().map(|slope| slope.abs()).collect();
                (operand.error < MAX_ENCLOSURE_ERROR * relaxed.bounds.range(side.var()).width())
                    .then_some(AffineEnclosure { y, operand, sizes })
            };
            Some((0..sides.len()).step_by(2).filter_map(enclosure).collect::<Vec<_>>())
        });
        let found: Vec<AffineEnclosure> = found.into_iter().flatten().collect();
        let operands = found.iter().filter_map(|enclosure| relaxed.argument(enclosure.y)).collect();
        self.relaxed.record(|| proof::Step::Affine(operands));
        found.into_iter().for_each(|enclosure| self.relaxed.add_enclosure(enclosure));
    }
}

impl Affine {
    /// Takes the mean of the slopes of an upper bound on a variable and of a lower one, which comes as an
    /// upper bound on its negation. What each bound has beyond that mean is maximised over the ranges.
    /// `error` is the relative error of a sum in a pass.
    pub fn between(upper: &Cut, negated: &Cut, ranges: &[Interval], error: f64) -> Self {
        let slopes: Vec<f64> = upper.slopes.iter().zip(&negated.slopes).map(|(a, b)| 0.5 * (a - b)).collect();
        let sizes = upper.slopes.iter().zip(&negated.slopes).map(|(a, b)| a.abs().max(b.abs()));
        let magnitude: f64 = sizes.zip(ranges).map(|(size, range)| size * range.magnitude()).sum();
        let [hi, negated_lo] = [(upper, -1.0), (negated, 1.0)].map(|(bound, sign)| {
            let rests = bound.slopes.iter().zip(&slopes).map(|(own, mean)| own + sign * mean);
            let largest = rests.zip(ranges).map(|(rest, range)| (rest * range.lo).max(rest * range.hi));
            round::above(bound.offset + largest.sum::<f64>(), magnitude, slopes.len())
        });
        let middle = 0.5 * (hi - negated_lo);
        // Four things round, each by at most `error` times these magnitudes: the differences of the
        // slopes, `middle`, the half-width, and a pass's evaluation of `slopes · anchor + middle`.
        Self { slopes, middle, error: 0.5 * (hi + negated_lo) + 4.0 * error * (magnitude + hi.abs() + negated_lo.abs()) }
    }
}
