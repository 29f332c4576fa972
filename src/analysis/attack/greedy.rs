//! Greedy coordinate ascent on the margin, which changes one input at a time.
//!
//! The gradient only shortlists the moves, since a move across an input's whole range is far from linear.
//! Running the network on the shortlist picks one. The deficit is what the margin lacks of its target.

use super::probe::{Change, Probe, without};
use super::surrogate::{Singles, WIDTH};

/// How far towards an end of its range a move takes an input.
const STRIDES: [f32; 3] = [1.0, 0.5, 0.125];

/// A step first tries this many moves, and more only while the best of them gains too little.
const SHORTLIST: usize = 2 * WIDTH;

/// The network's operations that a step may spend on those further moves.
const STEP_BUDGET: usize = 1 << 24;

/// A step that changes no further input must close this share of the deficit, or the ascent is stuck.
const LEAST_PROGRESS: f32 = 0.01;

struct Ascent<'a, 'b> {
    probe: &'a mut Probe<'b>,
    free: &'a [usize],
    budget: usize,
    changes: Vec<Change>,
    margin: f32,
}

/// Carries on from `changes`, with at most `budget` of the `free` inputs changed, until the margin
/// is safe or no move helps. Gives the changes unless the margin is negative.
pub fn climb(probe: &mut Probe, changes: Vec<Change>, free: &[usize], budget: usize) -> Option<Vec<Change>> {
    let mut ascent = Ascent { margin: probe.margin(&changes), probe, free, budget, changes };
    while ascent.margin < ascent.probe.confidence && !ascent.probe.is_late() && ascent.step() {}
    (ascent.margin >= 0.0).then_some(ascent.changes)
}

impl Ascent<'_, '_> {
    /// Gives whether it made progress.
    fn step(&mut self) -> bool {
        let changes = self.changes.clone();
        if changes.len() < self.budget {
            return self.extend(&changes, self.free);
        }
        let changed: Vec<usize> = changes.iter().map(|change| change.0).collect();
        self.extend(&changes, &changed)
            || weakest(self.probe, &changes)
                .is_some_and(|(input, _)| self.extend(&without(&changes, input), self.free))
    }

    /// Tries adding a move of one of `inputs` to `base`, and keeps the best result if its margin is higher.
    /// Gives whether that counts as progress.
    fn extend(&mut self, base: &[Change], inputs: &[usize]) -> bool {
        let (deficit, changed) = (self.probe.confidence - self.margin, self.changes.len());
        // If each input that may still change gained this much, the deficit would just be closed.
        let pace = deficit / (self.budget - base.len()).max(1) as f32;
        let (before, mut moves) = (self.margin, moves(self.probe, base, inputs));
        let rounds = (STEP_BUDGET / (self.probe.surrogate.cost + 1) * WIDTH / SHORTLIST).max(1);
        for _ in 0..rounds {
            let trials = take_best(&mut moves, SHORTLIST);
            let best = self.probe.best(base, &trials);
            if let Some((change, margin)) = best.filter(|&(_, margin)| margin > self.margin) {
                (self.changes, self.margin) = ([without(base, change.0), vec![change]].concat(), margin);
            }
            if self.margin >= before + pace || moves.is_empty() || self.probe.is_late() {
                break;
            }
        }
        self.changes.len() > changed || self.margin - before > LEAST_PROGRESS * deficit
    }
}

/// The moves of `inputs` from `base`, each with a score. The gradient predicts which share of each
/// rival's deficit a move closes, and the score is the largest of those shares.
pub fn moves(probe: &mut Probe, base: &[Change], inputs: &[usize]) -> Vec<(f32, Change)> {
    let ways = inputs.iter().filter_map(|&input| Some((input, probe.value(base, input), probe.ends[input]?)));
    let (ways, confidence): (Vec<_>, _) = (ways.collect(), probe.confidence);
    let gradients = probe.gradients(base);
    let urgency: Singles = gradients.margins.map(|margin| 1.0 / (confidence - margin).max(confidence));
    let mut moves = Vec::new();
    for (input, value, [low, high]) in ways {
        let rates = (gradients.of_inputs[input] * urgency).0;
        let steepest =
            [rates.into_iter().fold(f32::MAX, f32::min), rates.into_iter().fold(f32::MIN, f32::max)];
        for (end, rate) in [low, high].into_iter().zip(steepest).filter(|&(end, _)| end != value) {
            let targets = STRIDES.map(|stride| (end * stride + value * (1.0 - stride)).clamp(low, high));
            moves.extend(targets.map(|target| (rate * (target - value), (input, target))));
        }
    }
    moves
}

/// Removes the `count` most promising moves.
pub fn take_best(moves: &mut Vec<(f32, Change)>, count: usize) -> Vec<Change> {
    let rest = moves.len().saturating_sub(count);
    if rest > 0 {
        moves.select_nth_unstable_by(rest, |a, b| a.0.total_cmp(&b.0));
    }
    moves.drain(rest..).map(|(_, change)| change).collect()
}

/// The changed input whose return to its old value costs least, and the margin that is then left.
fn weakest(probe: &mut Probe, changes: &[Change]) -> Option<(usize, f32)> {
    let returns: Vec<Change> = changes.iter().map(|&(input, _)| (input, probe.image[input])).collect();
    probe.best(changes, &returns).map(|((input, _), margin)| (input, margin))
}

/// Undoes changes for as long as the margin stays safe.
pub fn shrink(probe: &mut Probe, mut changes: Vec<Change>) -> Vec<Change> {
    let needed = probe.confidence.min(probe.margin(&changes));
    while changes.len() > 1
        && !probe.is_late()
        && let Some((input, _)) = weakest(probe, &changes).filter(|&(_, margin)| margin >= needed)
    {
        changes = without(&changes, input);
    }
    changes
}
