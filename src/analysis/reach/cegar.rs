//! Counterexample-guided abstraction refinement: which neurons to split in a star that may be unsafe.

use super::layers::Layers;
use super::split_policy::SplitPolicy;
use super::star::{SplitConstraint, Star};
use super::{Mode, Parameters};

/// A neuron that is off at the counterexample's input has no relevance, but its area should break ties.
const MIN_RELEVANCE: f64 = 1e-9;

/// A star that meets the unsafe region, but only perhaps because of what was relaxed.
pub struct AbstractCounterexample {
    pub input_star: usize,
    pub splits: Vec<SplitConstraint>,
    /// The relaxed neurons, each with the area of its relaxation.
    pub areas: Vec<(usize, f64)>,
    /// An input at which the star overlaps the unsafe region, and which is no real counterexample.
    pub input: Vec<f64>,
}

impl AbstractCounterexample {
    pub fn new(star: Star, input: Vec<f64>) -> Self {
        Self { input_star: star.input_star, splits: star.splits, areas: star.areas, input }
    }

    /// The splits for another pass over the star's inputs.
    pub fn policy(&self, layers: &Layers, parameters: &Parameters) -> SplitPolicy {
        let per_layer = parameters.splits.unwrap_or(1);
        if parameters.mode == Mode::Complete {
            return SplitPolicy { splits_every_relu: true, per_layer, ..SplitPolicy::default() };
        }
        let relevances = relevances(layers, &self.input);
        if parameters.mode == Mode::CegarMr {
            return SplitPolicy { per_layer, weights: Some(relevances), ..SplitPolicy::default() };
        }
        let mut ranked: Vec<_> =
            self.areas.iter().map(|&(neuron, area)| (neuron, area * relevances[neuron])).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut weights = vec![0.0; relevances.len()];
        ranked.iter().take(parameters.splits.unwrap_or(6)).for_each(|&(neuron, _)| weights[neuron] = 1.0);
        SplitPolicy { per_layer: usize::MAX, weights: Some(weights), ..SplitPolicy::default() }
    }
}

/// How much each neuron contributes to the outputs at this input, by layer-wise relevance propagation:
/// a neuron divides its relevance among its operands in proportion to their summands.
fn relevances(layers: &Layers, input: &[f64]) -> Vec<f64> {
    let mut values = layers.values(input);
    let mut relevance = values.pop().expect("there is a layer");
    let mut all = vec![0.0; layers.neurons()];
    for (layer, operands) in layers.0.iter().zip(&values).rev() {
        for (kept, relevance) in all[layer.first..].iter_mut().zip(&relevance) {
            *kept = if relevance.is_finite() { relevance.abs().max(MIN_RELEVANCE) } else { 1.0 };
        }
        let sums = layer.affine.linear_part(operands);
        let shares: Vec<f64> =
            relevance.iter().zip(sums).map(|(relevance, sum)| relevance / (1e-9 + sum)).collect();
        relevance = vec![0.0; operands.len()];
        for (row, operand, weight) in layer.affine.weights() {
            relevance[operand] += operands[operand] * weight * shares[row];
        }
    }
    all
}
