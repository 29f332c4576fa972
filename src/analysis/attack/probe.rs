//! Runs the tape on changed copies of one image.

use super::freedom::Freedom;
use super::lanes::{Lanes, WIDTH};
use super::tape::Tape;
use crate::numbers::Number;
use crate::solver::Deadline;

/// An attack that leads by this share of the largest score survives the rounding of a float32 runtime.
const CLEARANCE: f32 = 1e-3;

/// An input and its new value.
pub type Change = (usize, f32);

pub struct Probe<'a> {
    pub tape: &'a Tape,
    pub image: Vec<f32>,
    /// The least and the greatest value of each input that can move.
    pub ends: Vec<Option<[f32; 2]>>,
    /// The class to escape.
    pub label: usize,
    /// The lead that a search aims at.
    pub clearance: f32,
    pub deadline: Deadline,
    /// The slots after the last run.
    pub values: Vec<Lanes>,
    multipliers: Vec<Lanes>,
}

/// How the nearest rivals stand to the label at one point, with a lane for each.
pub struct Outlook<'a> {
    /// By how much each rival's score exceeds the label's.
    pub leads: Lanes,
    /// The derivatives of those by each input.
    pub gradient: &'a [Lanes],
}

impl<'a> Probe<'a> {
    pub fn new(tape: &'a Tape) -> Self {
        let (values, multipliers) = (vec![Lanes::ZERO; tape.slots], vec![Lanes::ZERO; tape.slots]);
        let (image, ends) = (Vec::new(), Vec::new());
        Self {
            tape,
            image,
            ends,
            label: 0,
            clearance: 0.0,
            deadline: Deadline::default(),
            values,
            multipliers,
        }
    }

    /// Turns to another image.
    pub fn aim(&mut self, pixels: &[Number], freedom: &Freedom, label: usize) {
        self.image = singles(pixels);
        self.ends = pixels.iter().map(|pixel| freedom.singles(pixel)).collect();
        self.label = label;
        self.run(&[], &[]);
        self.clearance = CLEARANCE * self.scores().map(f32::abs).fold(1.0, f32::max);
    }

    pub fn is_late(&self) -> bool {
        self.deadline.is_past()
    }

    pub fn movable(&self) -> Vec<usize> {
        (0..self.ends.len()).filter(|&input| self.ends[input].is_some()).collect()
    }

    /// The value of an input after `changes`.
    pub fn value(&self, changes: &[Change], input: usize) -> f32 {
        changes.iter().find(|change| change.0 == input).map_or(self.image[input], |change| change.1)
    }

    /// The changes that take the `free` inputs as near to `point` as float32 allows.
    pub fn rounded(&self, free: &[usize], point: &[Number]) -> Vec<Change> {
        let within = |(&input, value): (&usize, f32)| {
            self.ends[input].map(|[low, high]| (input, value.clamp(low, high)))
        };
        free.iter().zip(singles(point)).filter_map(within).collect()
    }

    /// The best rival's lead after `changes`.
    pub fn lead(&mut self, changes: &[Change]) -> f32 {
        self.run(changes, &[]).0[0]
    }

    /// The trial that, added to `changes`, gives the highest lead, and that lead.
    pub fn best(&mut self, changes: &[Change], trials: &[Change]) -> Option<(Change, f32)> {
        let batches = trials.chunks(WIDTH);
        let results = batches.flat_map(|batch| batch.iter().copied().zip(self.run(changes, batch).0));
        results
            .filter(|(_, lead)| !lead.is_nan())
            .reduce(|best, next| if next.1 > best.1 { next } else { best })
    }

    pub fn outlook(&mut self, changes: &[Change]) -> Outlook<'_> {
        self.run(changes, &[]);
        let scores: Vec<f32> = self.scores().collect();
        let mut rivals: Vec<usize> = (0..scores.len()).filter(|&class| class != self.label).collect();
        rivals.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let rival = |lane: usize| rivals[lane % rivals.len()];
        self.multipliers.fill(Lanes::ZERO);
        for lane in 0..WIDTH {
            self.multipliers[self.tape.scores[rival(lane)]].0[lane] += 1.0;
            self.multipliers[self.tape.scores[self.label]].0[lane] -= 1.0;
        }
        self.tape.backward([&self.values; 2], &mut self.multipliers);
        let leads = Lanes::from_fn(|lane| scores[rival(lane)] - scores[self.label]);
        Outlook { leads, gradient: &self.multipliers[..self.image.len()] }
    }

    /// The DeepSHAP value of each input. They add up to the label's score less its mean on the background.
    pub fn shap(&mut self, background: &[Vec<f32>]) -> Vec<f32> {
        self.run(&[], &[]);
        let (mut values, mut references) = (vec![0.0; self.image.len()], self.values.clone());
        for batch in background.chunks(WIDTH) {
            for (input, lanes) in references[..values.len()].iter_mut().enumerate() {
                *lanes = Lanes::from_fn(|lane| batch[lane % batch.len()][input]);
            }
            self.tape.forward(&mut references);
            self.multipliers.fill(Lanes::ZERO);
            self.multipliers[self.tape.scores[self.label]] = Lanes::splat(1.0 / background.len() as f32);
            self.tape.backward([&self.values, &references], &mut self.multipliers);
            for (input, value) in values.iter_mut().enumerate() {
                let shares = self.multipliers[input] * (self.values[input] - references[input]);
                *value += shares.0[..batch.len()].iter().sum::<f32>();
            }
        }
        values
    }

    /// The scores in the first lane of the last run.
    fn scores(&self) -> impl Iterator<Item = f32> {
        self.tape.scores.iter().map(|&slot| self.values[slot].0[0])
    }

    /// Makes `changes` in every lane and one of `trials` in each, and gives the best rival's leads.
    fn run(&mut self, changes: &[Change], trials: &[Change]) -> Lanes {
        for (input, value) in self.image.iter().copied().enumerate().chain(changes.iter().copied()) {
            self.values[input] = Lanes::splat(value);
        }
        for (lane, &(input, value)) in trials.iter().enumerate() {
            self.values[input].0[lane] = value;
        }
        self.tape.forward(&mut self.values);
        let score = |class: usize| self.values[self.tape.scores[class]];
        let rivals = (0..self.tape.scores.len()).filter(|&class| class != self.label);
        rivals.map(score).fold(Lanes::splat(f32::NEG_INFINITY), Lanes::max) - score(self.label)
    }
}

pub fn singles(numbers: &[Number]) -> Vec<f32> {
    numbers.iter().map(|number| number.nearest() as f32).collect()
}

/// `changes` without any change to this input.
pub fn without(changes: &[Change], input: usize) -> Vec<Change> {
    changes.iter().copied().filter(|change| change.0 != input).collect()
}
