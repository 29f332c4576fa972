//! Softmax and batch normalisation.
//!
//! Softmax is written without subtracting the largest logit, which would add a kink to every bound.
//! Where its exponentials leave the range of doubles, evaluation at a point turns to wider numbers.

use crate::formula::Function;
use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::tensor::Tensor;

/// `exp(z_i) / sum(exp(z_j))`
pub fn softmax(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    by_group(call, circuit, |circuit, _, exponentials, total| {
        exponentials.into_iter().map(|exponential| circuit.divide(exponential, total.clone())).collect()
    })
}

/// `z_i - log(sum(exp(z_j)))`
pub fn log_softmax(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    by_group(call, circuit, |circuit, logits, _, total| {
        let offset = circuit.apply(Function::Log, total);
        logits.into_iter().map(|logit| circuit.subtract(logit, offset.clone())).collect()
    })
}

/// `finish` gets the logits of one group, their exponentials, and the sum of those.
fn by_group(
    call: &Call,
    circuit: &mut Circuit,
    finish: fn(&mut Circuit, Vec<Element>, Vec<Element>, Element) -> Vec<Element>,
) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    // Before opset 13, the axis and all later ones count as one.
    let flattens = call.opset < 13;
    let first = call.axis(if flattens { 1 } else { -1 }, input.rank())?;
    let mut output = vec![Element::ZERO; input.size()];
    for group in input.groups(|axis| axis == first || (flattens && axis > first)) {
        let logits: Vec<Element> = group.iter().map(|&offset| input.get(offset)).collect();
        let exponentials: Vec<Element> =
            logits.iter().map(|z| circuit.apply(Function::Exp, z.clone())).collect();
        let total = circuit.total(exponentials.iter().cloned());
        for (offset, value) in group.into_iter().zip(finish(circuit, logits, exponentials, total)) {
            output[offset] = value;
        }
    }
    Ok(input.like(input.shape.clone(), output))
}

/// `(x - mean) * scale / sqrt(variance + epsilon) + bias`. The root is seldom rational, so each
/// channel's factor is a term without variables.
pub fn batch(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let statistics_wanted = call.node.output.iter().skip(1).any(|name| !name.is_empty());
    if call.flag("training_mode", false) || statistics_wanted || !call.flag("spatial", true) {
        return Err(Fault::Unsupported("training or non-spatial mode".into()));
    }
    let input = call.input(0)?;
    let channel_shape: Vec<usize> =
        (1..input.rank()).map(|axis| if axis == 1 { input.shape[1] } else { 1 }).collect();
    let parameter = |index: usize| call.input(index)?.reshape(channel_shape.clone());
    let (scale, bias, mean, variance) = (parameter(1)?, parameter(2)?, parameter(3)?, parameter(4)?);
    let epsilon = Element::Known(call.number("epsilon", 1e-5)?);
    let factor = Tensor::zip([&scale, &variance], |[scale, variance]| {
        let padded = circuit.total([variance, epsilon.clone()]);
        let deviation = circuit.apply(Function::Root(2), padded);
        circuit.divide(scale, deviation)
    })?;
    Tensor::zip([input, &mean, &factor, &bias], |[x, mean, factor, bias]| {
        let centred = circuit.subtract(x, mean);
        let scaled = circuit.multiply(factor, centred);
        circuit.total([scaled, bias])
    })
}
