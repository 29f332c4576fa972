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
pub fn axes(call: &Call, rank: usize) -> Result<impl Fn(usize) -> bool + use<>, Fault> {
    // Before opset 13, the axis and all later ones count as one.
    let flattens = call.opset < 13;
    let first = call.axis(if flattens { 1 } else { -1 }, rank)?;
    Ok(move |axis| axis == first || (flattens && axis > first))
}

pub fn softmax(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    Ok(call.input(0)?.map_groups(axes(call, call.input(0)?.rank())?, |logits| probabilities(circuit, logits)))
}

pub fn log_softmax(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    Ok(call
        .input(0)?
        .map_groups(axes(call, call.input(0)?.rank())?, |logits| log_probabilities(circuit, logits)))
}

/// `exp(z_i) / sum(exp(z_j))`
pub fn probabilities(circuit: &mut Circuit, logits: Vec<Element>) -> Vec<Element> {
    // Subtracting the largest logit errs by a share of |z - max|·p, which is below one rounding of 1.
    as_one_function(circuit, logits, Some(1.0), |circuit, logits| {
        let (exponentials, total) = exponentials(circuit, logits);
        exponentials.into_iter().map(|share| circuit.divide(share, total.clone())).collect()
    })
}

/// `z_i - log(sum(exp(z_j)))`
fn log_probabilities(circuit: &mut Circuit, logits: Vec<Element>) -> Vec<Element> {
    as_one_function(circuit, logits, None, |circuit, logits| {
        let (_, total) = exponentials(circuit, logits);
        let offset = circuit.apply(Function::Log, total);
        logits.iter().map(|z| circuit.subtract(z.clone(), offset.clone())).collect()
    })
}

/// A runtime subtracts the largest logit, so its errors are not those of the gates here. They are so
/// many roundings of the result, and as many of the number 1 unless `of_one` says otherwise.
fn as_one_function(
    circuit: &mut Circuit,
    logits: Vec<Element>,
    of_one: Option<f64>,
    function: impl FnOnce(&mut Circuit, &[Element]) -> Vec<Element>,
) -> Vec<Element> {
    let (count, roundings) = (logits.len() as f64, roundings(circuit, logits.len()));
    let scaled: Vec<Element> = logits.iter().map(|z| circuit.blur(z.clone(), 2.0, 0.0)).collect();
    let exact = circuit.exactly(|circuit| function(circuit, &scaled));
    let blur = |result: Element| match result == Element::ZERO {
        true => result,
        false => circuit.blur(result, roundings, of_one.unwrap_or(roundings)),
    };
    let results: Vec<Element> = exact.into_iter().map(blur).collect();
    // The leader has a probability of at least 1/n, so the errors can only let a logit this close to its own win.
    let lead = 2.0
        * (roundings + count)
        * if of_one.is_some() { 1.0 } else { 2.0 + f64::from(logits.len().max(1).ilog2()) };
    let logits: Vec<Element> = logits.into_iter().map(|z| circuit.blur(z, 2.0, lead)).collect();
    circuit.note_logits(&results, &logits);
    results
}

/// The error of a sum of so many exponentials, with a division by it or with its logarithm.
pub fn roundings(circuit: &Circuit, count: usize) -> f64 {
    2.0 * count as f64 + 2.0 + circuit.library_roundings() * f64::from(3 + count.max(1).ilog2())
}

/// The exponentials, and their sum.
fn exponentials(circuit: &mut Circuit, logits: &[Element]) -> (Vec<Element>, Element) {
    let exponentials: Vec<Element> = logits.iter().map(|z| circuit.apply(Function::Exp, z.clone())).collect();
    let total = circuit.total(exponentials.iter().cloned());
    (exponentials, total)
}
