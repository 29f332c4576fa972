//! A network whose tensors have stayed whole, and its way to terms.

use std::sync::Arc;

use super::{Model, NetworkError, Port};
use crate::formula::tensor::{Application, Layers};
use crate::formula::{Formula, Sort, Term, TermMap};

#[derive(Clone, Debug)]
pub struct Layered {
    pub layers: Arc<Layers>,
    pub input: Port,
    pub output: Port,
    pub warnings: Vec<String>,
    /// The tensors that activations read: each one's name in the model, and its layer.
    pub(super) operands: Vec<(String, usize)>,
    pub(super) model: Model,
}

/// Such a network on some variables of a formula.
#[derive(Debug)]
pub struct Applied {
    pub application: Arc<Application>,
    network: Layered,
    /// In ONNX's order.
    inputs: Vec<Term>,
    pub outputs: Vec<Term>,
}

/// The terms of an [`Applied`] network.
pub struct SpelledOut {
    /// Under the variables that have stood for them.
    pub outputs: TermMap<Term>,
    /// For each layer that an activation reads, its neurons.
    pub operands: Vec<(usize, Vec<Term>)>,
}

impl Layered {
    /// There is a variable for each input. The outputs get new ones.
    pub fn apply(&self, formula: &mut Formula, inputs: &[Term]) -> Applied {
        let output = |index| formula.variable(&format!("Y_{index}"), Sort::Real);
        let outputs: Vec<Term> = (0..self.output.size()).map(output).collect();
        let application = Application::new(self.layers.clone(), inputs, &outputs).into();
        Applied { application, network: self.clone(), inputs: inputs.into(), outputs }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }
}

impl Applied {
    pub fn spell_out(&self, formula: &mut Formula) -> Result<SpelledOut, NetworkError> {
        let Layered { layers, operands, model, .. } = &self.network;
        let network = model.showing(operands.iter().map(|(name, _)| name.clone()).collect()).network()?;
        let mut terms = network.apply(formula, &self.inputs)?.into_iter();
        let outputs = self.outputs.iter().copied().zip(&mut terms).collect();
        let by_neuron = |&(_, layer): &(String, usize)| {
            let layout = layers[layer].layout;
            let own: Vec<Term> = terms.by_ref().take(layout.size()).collect();
            (layer, (0..layout.size()).map(|neuron| own[layout.offset(neuron)]).collect())
        };
        Ok(SpelledOut { outputs, operands: operands.iter().map(by_neuron).collect() })
    }
}
