//! Runs the surrogate on changed copies of one image.
//!
//! As for Carlini and Wagner (2017), the margin is by how much the best rival's score exceeds the label's.

use super::surrogate::{Singles, Surrogate, WIDTH};
use super::threat_model::ThreatModel;
use crate::numbers::Number;
use crate::solver::Deadline;

/// An attack whose margin is this share of the largest score survives the rounding of a float32 runtime.
const CONFIDENCE: f32 = 1e-3;

/// An input and its new value.
pub type Change = (usize, f32);

pub struct Probe<'a> {
    pub surrogate: &'a Surrogate<'a>,
    pub image: Vec<f32>,
    /// The least and the greatest value of each input that can move.
    pub ends: Vec<Option<[f32; 2]>>,
    /// The image's own class.
    pub label: usize,
    /// The margin that a search aims at, which Carlini and Wagner call κ.
    pub confidence: f32,
    pub deadline: Deadline,
    /// The slots after the last run.
    pub values: Vec<Singles>,
    multipliers: Vec<Singles>,
}

/// The margins of the best rivals at one point and their gradients, with a lane for each rival.
pub struct Gradients<'a> {
    /// By how much each rival's score exceeds the label's.
    pub margins: Singles,
    /// The derivatives of those by each input.
    pub of_inputs: &'a [Singles],
}

impl<'a> Probe<'a> {
    pub fn new(surrogate: &'a Surrogate<'a>) -> Self {
        let (values, multipliers) = (
            vec![Singles::ZERO; surrogate.plan.order.len()],
            vec![Singles::ZERO; surrogate.plan.order.len()],
        );
        let (image, ends) = (Vec::new(), Vec::new());
        Self {
            surrogate,
            image,
            ends,
            label: 0,
            confidence: 0.0,
            deadline: Deadline::default(),
            values,
            multipliers,
        }
    }

    /// Starts on another image.
    pub fn load(&mut self, pixels: &[Number], threat_model: &ThreatModel, label: usize) {
        self.image = singles(pixels);
        self.ends = pixels.iter().map(|pixel| threat_model.singles(pixel)).collect();
        self.label = label;
        self.run(&[], &[]);
        self.confidence = CONFIDENCE * self.scores().map(f32::abs).fold(1.0, f32::max);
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

    /// The margin after `changes`.
    pub fn margin(&mut self, changes: &[Change]) -> f32 {
        self.run(changes, &[]).0[0]
    }

    /// The trial that, added to `changes`, gives the highest margin, and that margin.
    pub fn best(&mut self, changes: &[Change], trials: &[Change]) -> Option<(Change, f32)> {
        let batches = trials.chunks(WIDTH);
        let results = batches.flat_map(|batch| batch.iter().copied().zip(self.run(changes, batch).0));
        results
            .filter(|(_, margin)| !margin.is_nan())
            .reduce(|best, next| if next.1 > best.1 { next } else { best })
    }

    pub fn gradients(&mut self, changes: &[Change]) -> Gradients<'_> {
        self.run(changes, &[]);
        let scores: Vec<f32> = self.scores().collect();
        let mut rivals: Vec<usize> = (0..scores.len()).filter(|&class| class != self.label).collect();
        rivals.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let rival = |lane: usize| rivals[lane % rivals.len()];
        self.multipliers.fill(Singles::ZERO);
        for lane in 0..WIDTH {
            self.multipliers[self.surrogate.scores[rival(lane)]].0[lane] += 1.0;
            self.multipliers[self.surrogate.scores[self.label]].0[lane] -= 1.0;
        }
        self.surrogate.deep_shap([&self.values; 2], &mut self.multipliers);
        let margins = Singles::from_fn(|lane| scores[rival(lane)] - scores[self.label]);
        Gradients { margins, of_inputs: &self.multipliers[..self.image.len()] }
    }

    /// The DeepSHAP value of each input. They add up to the label's score less its mean on the
    /// background. `None` if the deadline passes.
    pub fn shap(&mut self, background: &[Vec<f32>]) -> Option<Vec<f32>> {
        self.run(&[], &[]);
        let (mut values, mut references) = (vec![0.0; self.image.len()], self.values.clone());
        for batch in background.chunks(WIDTH) {
            (!self.is_late()).then_some(())?;
            for (input, lanes) in references[..values.len()].iter_mut().enumerate() {
                *lanes = Singles::from_fn(|lane| batch[lane % batch.len()][input]);
            }
            self.surrogate.forward(&mut references);
            self.multipliers.fill(Singles::ZERO);
            self.multipliers[self.surrogate.scores[self.label]] =
                Singles::splat(1.0 / background.len() as f32);
            self.surrogate.deep_shap([&self.values, &references], &mut self.multipliers);
            for (input, value) in values.iter_mut().enumerate() {
                let shares = self.multipliers[input] * (self.values[input] - references[input]);
                *value += shares.0[..batch.len()].iter().sum::<f32>();
            }
        }
        Some(values)
    }

    /// The scores in the first lane of the last run.
    fn scores(&self) -> impl Iterator<Item = f32> {
        self.surrogate.scores.iter().map(|&slot| self.values[slot].0[0])
    }

    /// Makes `changes` in every lane and one of `trials` in each, and gives the margins.
    fn run(&mut self, changes: &[Change], trials: &[Change]) -> Singles {
        for (input, value) in self.image.iter().copied().enumerate().chain(changes.iter().copied()) {
            self.values[input] = Singles::splat(value);
        }
        for (lane, &(input, value)) in trials.iter().enumerate() {
            self.values[input].0[lane] = value;
        }
        self.surrogate.forward(&mut self.values);
        let score = |class: usize| self.values[self.surrogate.scores[class]];
        let rivals = (0..self.surrogate.scores.len()).filter(|&class| class != self.label);
        rivals.map(score).fold(Singles::splat(f32::NEG_INFINITY), Singles::max) - score(self.label)
    }
}

pub fn singles(numbers: &[Number]) -> Vec<f32> {
    numbers.iter().map(|number| number.nearest() as f32).collect()
}

/// `changes` without any change to this input.
pub fn without(changes: &[Change], input: usize) -> Vec<Change> {
    changes.iter().copied().filter(|change| change.0 != input).collect()
}
