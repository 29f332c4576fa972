//! The activation functions that a cell's attributes name.

use crate::formula::{Function, Relation};
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, unsupported_mode};
use crate::network::onnx::operators::activation::{
    elu_of, hard_sigmoid_of, leaky_relu_of, plain_softplus, softsign,
};
use crate::network::tensor::finite;
use crate::numbers::Number;

#[derive(Clone)]
pub enum Activation {
    Plain(Function),
    Affine(Number, Number),
    LeakyRelu(Number),
    ThresholdedRelu(Number),
    ScaledTanh(Number, Number),
    HardSigmoid(Number, Number),
    Elu(Number),
    Softsign,
    Softplus,
}

impl Activation {
    /// As many functions as `usual` has for each direction, one direction after another.
    pub fn read(call: &Call, usual: &[Function], directions: usize) -> Result<Vec<Self>, Fault> {
        let (mut alpha, mut beta) =
            (parameters(call, "activation_alpha"), parameters(call, "activation_beta"));
        let Some(attribute) = call.attribute("activations") else {
            return Ok(usual.repeat(directions).into_iter().map(Self::Plain).collect());
        };
        // The specification's own default for an RNN names two functions, whatever the direction.
        let (names, needed) = (&attribute.strings, usual.len() * directions);
        if names.len() != needed && (needed, names.len()) != (1, 2) {
            return Err(Fault::Invalid(format!("activations = {names:?}, where {needed} are needed,")));
        }
        let named = |name: &String| {
            Ok(match name.to_lowercase().as_str() {
                "relu" => Self::Plain(Function::Relu),
                "tanh" => Self::Plain(Function::Tanh),
                "sigmoid" => Self::Plain(Function::Sigmoid),
                "affine" => Self::Affine(alpha(None)?, beta(None)?),
                "leakyrelu" => Self::LeakyRelu(alpha(Some(0.01))?),
                "thresholdedrelu" => Self::ThresholdedRelu(alpha(Some(1.0))?),
                "scaledtanh" => Self::ScaledTanh(alpha(None)?, beta(None)?),
                "hardsigmoid" => Self::HardSigmoid(alpha(Some(0.2))?, beta(Some(0.5))?),
                "elu" => Self::Elu(alpha(Some(1.0))?),
                "softsign" => Self::Softsign,
                "softplus" => Self::Softplus,
                _ => return Err(unsupported_mode("activation", name)),
            })
        };
        names[..needed].iter().map(named).collect()
    }

    pub fn apply(&self, circuit: &mut Circuit, x: Element) -> Element {
        match self.clone() {
            Self::Plain(function) => circuit.apply(function, x),
            Self::Affine(factor, shift) => circuit.affine(factor, x, shift),
            Self::LeakyRelu(slope) => leaky_relu_of(circuit, slope, x),
            Self::ThresholdedRelu(threshold) => {
                let passes = circuit.binary(
                    Binary::Compare(Relation::LessEqual),
                    Element::Known(threshold),
                    x.clone(),
                );
                circuit.choose(passes, x, Element::ZERO)
            }
            Self::ScaledTanh(height, steepness) => {
                let scaled = circuit.sum([(steepness, x)]);
                let curve = circuit.apply(Function::Tanh, scaled);
                circuit.sum([(height, curve)])
            }
            Self::HardSigmoid(slope, shift) => hard_sigmoid_of(circuit, slope, shift, x),
            Self::Elu(alpha) => elu_of(circuit, alpha, x),
            Self::Softsign => softsign(circuit, x),
            Self::Softplus => plain_softplus(circuit, x),
        }
    }
}

/// Hands out the values of a list in turn, and then the default of the function that asks.
fn parameters<'a>(
    call: &Call<'a>,
    name: &'a str,
) -> impl FnMut(Option<f32>) -> Result<Number, Fault> + use<'a> {
    let mut values = call.attribute(name).into_iter().flat_map(|attribute| &attribute.floats).copied();
    move |default| {
        let value =
            values.next().or(default).ok_or_else(|| Fault::Missing(format!("a value of `{name}`")))?;
        finite(value.into())
    }
}
