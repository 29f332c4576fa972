//! Which neurons a pass splits. It relaxes all others.

use super::{Mode, Settings};

#[derive(Clone, Debug, Default)]
pub struct Tactic {
    /// Whether a relaxed neuron gets just its chord's strip, which needs no LP.
    pub is_hasty: bool,
    /// Whether to split each ReLU that has both signs.
    pub every_kink: bool,
    /// Beyond those, how many neurons of a layer to split: those with the largest area times weight.
    pub per_layer: usize,
    /// For each neuron, or else 1 for all. A weight of 0 rules a neuron out.
    pub weights: Option<Vec<f64>>,
}

impl Tactic {
    pub fn hasty() -> Self {
        Self { is_hasty: true, ..Self::default() }
    }

    /// For the mode's pass over the whole input set.
    pub fn opening(settings: &Settings) -> Self {
        match settings.mode {
            Mode::Mixed => Self { per_layer: settings.splits.unwrap_or(1), ..Self::default() },
            Mode::Complete => Self { every_kink: true, ..Self::default() },
            Mode::None | Mode::CegarPs | Mode::CegarMr => Self::default(),
        }
    }

    pub fn weight(&self, neuron: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[neuron])
    }
}
