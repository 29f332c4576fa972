//! Which neurons a pass splits. It relaxes all others.

use super::{Mode, Parameters};

#[derive(Clone, Debug, Default)]
pub struct SplitPolicy {
    /// Whether a relaxed neuron gets just two parallel lines, as in a zonotope, which needs no LP.
    pub is_zonotope: bool,
    /// Whether to split each unstable ReLU, whose argument takes both signs.
    pub splits_every_relu: bool,
    /// Beyond those, how many neurons of a layer to split: those with the largest area times weight.
    pub per_layer: usize,
    /// For each neuron, or else 1 for all. A weight of 0 rules a neuron out.
    pub weights: Option<Vec<f64>>,
}

impl SplitPolicy {
    pub fn zonotope() -> Self {
        Self { is_zonotope: true, ..Self::default() }
    }

    /// For the mode's pass over the whole input set.
    pub fn first_pass(parameters: &Parameters) -> Self {
        match parameters.mode {
            Mode::Mixed => Self { per_layer: parameters.splits.unwrap_or(1), ..Self::default() },
            Mode::Complete => Self { splits_every_relu: true, ..Self::default() },
            Mode::None | Mode::CegarPs | Mode::CegarMr => Self::default(),
        }
    }

    pub fn weight(&self, neuron: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[neuron])
    }
}
