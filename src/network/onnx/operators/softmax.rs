//! Softmax and its logarithm.
//!
//! It is written without subtracting the largest logit, which would add a kink to every bound.
//! Where its exponentials leave the range of doubles, evaluation at a point turns to wider numbers.

use crate::formula::Function;
use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::tensor::Tensor;

/// Tells the axes along which one group of logits lies.
pub fn axes(call: &Call) -> Result<impl Fn(usize) -> bool + use<>, Fault> {
    // Before opset 13, the axis and all later ones count as one.
    let flattens = call.opset < 13;
    let first = call.axis(if flattens { 1 } else { -1 }, call.input(0)?.rank())?;
    Ok(move |axis| axis == first || (flattens && axis > first))
}

pub fn softmax(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    Ok(call.input(0)?.map_groups(axes(call)?, |logits| probabilities(circuit, logits)))
}

pub fn log_softmax(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    Ok(call.input(0)?.map_groups(axes(call)?, |logits| log_probabilities(circuit, logits)))
}

/// `exp(z_i) / sum(exp(z_j))`
pub fn probabilities(circuit: &mut Circuit, logits: Vec<Element>) -> Vec<Element> {
    let (exponentials, total) = exponentials(circuit, &logits);
    let results: Vec<Element> =
        exponentials.into_iter().map(|share| circuit.divide(share, total.clone())).collect();
    circuit.note_logits(&results, &logits);
    results
}

/// `z_i - log(sum(exp(z_j)))`
fn log_probabilities(circuit: &mut Circuit, logits: Vec<Element>) -> Vec<Element> {
    let (_, total) = exponentials(circuit, &logits);
    let offset = circuit.apply(Function::Log, total);
    let results: Vec<Element> = logits.iter().map(|z| circuit.subtract(z.clone(), offset.clone())).collect();
    circuit.note_logits(&results, &logits);
    results
}

/// The exponentials, and their sum.
fn exponentials(circuit: &mut Circuit, logits: &[Element]) -> (Vec<Element>, Element) {
    let exponentials: Vec<Element> = logits.iter().map(|z| circuit.apply(Function::Exp, z.clone())).collect();
    let total = circuit.total(exponentials.iter().cloned());
    (exponentials, total)
}
