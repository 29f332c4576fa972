//! Affine enclosures of the operands that are nearly linear in the inputs. V-shaped bounds need them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Relaxation;
use super::backward::{Choice, Summand};
use super::cuts::Cut;
use crate::numbers::{Interval, round};
use crate::proof;
use crate::proof::literal::{Side, Var};
use crate::solver::tunables::{MAX_ENCLOSURE_ENTRIES, MAX_ENCLOSURE_ERROR, MIN_LOOSE_WIDTH};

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
    /// The operand that is enclosed. A composite's lines may lead to another one later.
    pub argument: Var,
    /// Around the operand of `y`.
    pub operand: Affine,
    /// The absolute values of its slopes.
    pub sizes: Vec<f64>,
}

/// The affine enclosures of a relaxation.
#[derive(Clone, Debug, Default)]
pub struct Enclosures {
    /// Each list of inputs, with the enclosures over it. In a convolution that is a receptive field.
    pub groups: Vec<(Vec<Var>, Vec<AffineEnclosure>)>,
    /// By variable: its group and its place there. The table is empty if there are no enclosures.
    places: Vec<Option<[u32; 2]>>,
    entries: usize,
    /// How often they have been dropped.
    pub generation: usize,
}

impl Enclosures {
    #[inline]
    pub fn of(&self, y: Var) -> Option<&AffineEnclosure> {
        let [group, place] = self.place(y)?;
        Some(&self.groups[group as usize].1[place as usize])
    }

    #[inline]
    pub fn place(&self, y: Var) -> Option<[u32; 2]> {
        *self.places.get(y.index())?
    }

    pub fn clear(&mut self) {
        *self = Self { generation: self.generation + 1, ..Self::default() };
    }

    fn add(&mut self, inputs: Vec<Var>, enclosures: Vec<AffineEnclosure>, variables: usize) {
        self.places.resize(variables, None);
        self.entries += inputs.len() * enclosures.len();
        if self.groups.last().is_none_or(|(last, _)| *last != inputs) {
            self.groups.push((inputs, Vec::new()));
        }
        let group = self.groups.len() - 1;
        for enclosure in enclosures {
            self.places[enclosure.y.index()] = Some([group as u32, self.groups[group].1.len() as u32]);
            self.groups[group].1.push(enclosure);
        }
    }
}

impl Relaxation<'_> {
    /// Encloses the operand of each function among the operators, by a backward pass for each of its sides. An
    /// enclosure that is too vague is dropped.
    pub(super) fn enclose_operands(&mut self, operators: &[Var]) {
        let (relaxed, limit) = (&self.relaxed, self.limit);
        if !relaxed.inputs.iter().all(|&input| relaxed.bounds.is_bounded(input)) {
            return;
        }
        let operand = |&y: &Var| {
            Some(relaxed.argument(y).filter(|&x| relaxed.is_substitutable(x))?.sides().map(|side| (side, y)))
        };
        let mut sides: Vec<(Side, Var)> = operators.iter().filter_map(operand).flatten().collect();
        relaxed.sort_by_place(&mut sides);
        let entries = AtomicUsize::new(relaxed.enclosures.entries);
        let found = self.batches.map(&sides, relaxed.program.weights, |pass, sides| {
            let summand = |(lane, &(side, _))| Summand { lane, side, weight: 1.0 };
            let objective: Vec<Summand> = sides.iter().enumerate().map(summand).collect();
            pass.run_for_bounds(relaxed, &objective, objective.len(), Choice::Shared);
            // The checker gives a slope to an operator without lines, such as an undecided `ite`. That would move
            // the corners of its V-shaped bounds away from the solver's.
            let lacks_lines = |&step: &u32| {
                let y = relaxed.program.steps[step as usize].outputs()[0];
                !relaxed.is_substitutable(y) && relaxed.bounds.range(y).width() > MIN_LOOSE_WIDTH
            };
            if relaxed.trace.is_some() && pass.visited.iter().any(lacks_lines) {
                return Some((Vec::new(), Vec::new()));
            }
            let mut inputs: Vec<Var> =
                pass.leaves.iter().copied().filter(|leaf| relaxed.is_input[leaf.index()]).collect();
            inputs.sort_unstable();
            let ranges: Vec<Interval> = inputs.iter().map(|&input| relaxed.bounds.range(input)).collect();
            let read = |lane: usize| pass.cut_over(&inputs, lane, relaxed, !sides[lane].0, 0.0);
            let enclosure = |lane: usize| {
                let (side, y) = sides[lane];
                let operand = Affine::between(&read(lane)?, &read(lane + 1)?, &ranges, relaxed.error);
                let sizes = operand.slopes.iter().map(|slope| slope.abs()).collect();
                (operand.error < MAX_ENCLOSURE_ERROR * relaxed.bounds.range(side.var()).width())
                    .then_some(AffineEnclosure { y, argument: side.var(), operand, sizes })
            };
            let found: Vec<AffineEnclosure> = (0..sides.len()).step_by(2).filter_map(enclosure).collect();
            let has_room =
                entries.fetch_add(found.len() * inputs.len(), Ordering::Relaxed) <= MAX_ENCLOSURE_ENTRIES;
            (has_room && !limit.is_reached()).then_some((inputs, found))
        });
        for (inputs, found) in
            found.into_iter().filter(|(inputs, found)| !inputs.is_empty() && !found.is_empty())
        {
            let relaxed = &mut self.relaxed;
            let operands = found.iter().filter_map(|enclosure| relaxed.argument(enclosure.y)).collect();
            relaxed.record(|| proof::Step::Affine(operands));
            found.iter().for_each(|own| {
                drop(relaxed.tunable[own.y.index()].take_if(|tunable| tunable.envelope.is_none()))
            });
            Arc::make_mut(&mut relaxed.enclosures).add(inputs, found, relaxed.program.size());
        }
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
        Self {
            slopes,
            middle,
            error: 0.5 * (hi + negated_lo) + 4.0 * error * (magnitude + hi.abs() + negated_lo.abs()),
        }
    }
}
