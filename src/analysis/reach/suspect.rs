//! Refinement guided by a counterexample: which neurons to split in a star that may be unsafe.

use super::layers::Layers;
use super::star::{Cut, Star};
use super::tactic::Tactic;
use super::{Mode, Settings};

/// A neuron that is off at the suspect input has no relevance, but its area should still break ties.
const MIN_RELEVANCE: f64 = 1e-9;

/// A star that meets the unsafe region, but only perhaps because of what was relaxed.
pub struct Suspect {
    pub region: usize,
    pub cuts: Vec<Cut>,
    pub areas: Vec<(usize, f64)>,
    /// An input that the star takes to be unsafe.
    pub input: Vec<f64>,
}

impl Suspect {
    pub fn new(star: Star, input: Vec<f64>) -> Self {
        Self { region: star.region, cuts: star.cuts, areas: star.areas, input }
    }

    /// For another pass over its inputs.
    pub fn tactic(&self, layers: &Layers, settings: &Settings) -> Tactic {
        let per_layer = settings.splits.unwrap_or(1);
        if settings.mode == Mode::Complete {
            return Tactic { every_kink: true, per_layer, ..Tactic::default() };
        }
        let relevances = relevances(layers, &self.input);
        if settings.mode == Mode::CegarMr {
            return Tactic { per_layer, weights: Some(relevances), ..Tactic::default() };
        }
        let mut ranked: Vec<_> =
            self.areas.iter().map(|&(neuron, area)| (neuron, area * relevances[neuron])).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut weights = vec![0.0; relevances.len()];
        ranked.iter().take(settings.splits.unwrap_or(6)).for_each(|&(neuron, _)| weights[neuron] = 1.0);
        Tactic { per_layer: usize::MAX, weights: Some(weights), ..Tactic::default() }
    }
}

/// How much each neuron contributes to the outputs at this input, by layer-wise relevance propagation:
/// a neuron shares its relevance out among its operands as they share in its sum.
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
