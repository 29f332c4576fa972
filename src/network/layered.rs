//! A network whose tensors have stayed whole, and its way to terms.

use std::sync::Arc;

use super::circuit::{Circuit, Wire};
use super::{Model, NetworkError, Port};
use crate::formula::tensor::{Application, Layers};
use crate::formula::{Formula, Sort, Term, TermMap};

#[derive(Clone, Debug)]
pub struct Layered {
    pub layers: Arc<Layers>,
    pub input: Port,
    pub outputs: Vec<Port>,
    pub warnings: Vec<String>,
    /// The tensors that activations read: each one's name in the model, and its layer.
    pub(super) operands: Vec<(String, usize)>,
    pub(super) head: Arc<Head>,
    pub(super) model: Model,
}

/// The way from the last layer to the model's outputs.
#[derive(Debug)]
pub(super) struct Head {
    /// The names of the tensors in that layer, whose elements are the inputs of the circuit.
    pub exits: Vec<String>,
    pub circuit: Circuit,
    pub results: Vec<Wire>,
}

/// Such a network on some variables of a formula.
#[derive(Debug)]
pub struct Applied {
    pub application: Arc<Application>,
    network: Layered,
    /// In ONNX's order.
    inputs: Vec<Term>,
    /// Terms over the variables of the last layer.
    pub outputs: Vec<Term>,
}

/// The terms of an [`Applied`] network.
pub struct SpelledOut {
    /// Those of the last layer, under the variables that have stood for them.
    pub outputs: TermMap<Term>,
    /// For each layer that an activation reads, its neurons.
    pub operands: Vec<(usize, Vec<Term>)>,
}

impl Layered {
    /// There is a variable for each input. The neurons of the last layer get new ones.
    pub fn apply(&self, formula: &mut Formula, inputs: &[Term]) -> Applied {
        let variable = |index| formula.variable(&format!("Z_{index}"), Sort::Real);
        let last: Vec<Term> = (0..self.layers.output().size()).map(variable).collect();
        let application = Application::new(self.layers.clone(), inputs, &last).into();
        let outputs = self.head.circuit.write(formula, &last, &self.head.results);
        Applied { application, network: self.clone(), inputs: inputs.into(), outputs }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }
}

impl Applied {
    pub fn spell_out(&self, formula: &mut Formula) -> Result<SpelledOut, NetworkError> {
        let Layered { layers, operands, head, model, .. } = &self.network;
        let shown = head.exits.iter().chain(operands.iter().map(|(name, _)| name));
        let terms = model.showing(shown.cloned().collect()).network()?.apply(formula, &self.inputs)?;
        let mut rest = &terms[self.outputs.len()..];
        let mut next = |layer: usize| {
            let layout = layers[layer].layout;
            let own = rest.split_off(..layout.size()).expect("both readings have the same shapes");
            Vec::from_iter((0..layout.size()).map(|neuron| own[layout.offset(neuron)]))
        };
        let outputs = self.application.outputs.iter().copied().zip(next(layers.output_layer())).collect();
        Ok(SpelledOut {
            outputs,
            operands: operands.iter().map(|&(_, layer)| (layer, next(layer))).collect(),
        })
    }
}
