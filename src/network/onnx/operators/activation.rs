//! Functions applied to each element.

use crate::formula::Function;
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, unsupported_mode};
use crate::network::tensor::Tensor;
use crate::numbers::Number;

pub fn plain(call: &Call, circuit: &mut Circuit, function: Function) -> Result<Tensor, Fault> {
    Ok(call.input(0)?.map(|x| circuit.apply(function, x)))
}

pub fn leaky_relu(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let slope = call.number("alpha", 0.01)?;
    Ok(call.input(0)?.map(|x| leaky_relu_of(circuit, slope.clone(), x)))
}

pub fn parametric_relu(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let (x, slopes) = (call.input(0)?, call.input(1)?);
    // Before opset 7, exporters meant a list of slopes to run along the channels.
    if call.opset < 7 && slopes.size() > 1 && x.rank() > 2 {
        return Err(Fault::Unsupported("slope for each channel before opset 7".into()));
    }
    if !slopes.is_known() {
        return Err(Fault::NotConstant("the slope".into()));
    }
    Tensor::zip([x, slopes], |[x, slope]| {
        leaky_relu_of(circuit, slope.known().expect("checked above").clone(), x)
    })
}

/// `slope * x + (1 - slope) * relu(x)`, which has one nonlinear operator.
pub fn leaky_relu_of(circuit: &mut Circuit, slope: Number, x: Element) -> Element {
    let rectified = circuit.apply(Function::Relu, x.clone());
    let rest = &Number::ONE - &slope;
    circuit.sum([(slope, x), (rest, rectified)])
}

pub fn elu(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let alpha = call.number("alpha", 1.0)?;
    Ok(call.input(0)?.map(|x| elu_of(circuit, alpha.clone(), x)))
}

/// `relu(x) + alpha * (exp(min(x, 0)) - 1)`
pub fn elu_of(circuit: &mut Circuit, alpha: Number, x: Element) -> Element {
    let above = circuit.apply(Function::Relu, x.clone());
    let below = circuit.binary(Binary::Min, x, Element::ZERO);
    let decay = circuit.apply(Function::Exp, below);
    circuit.sum([(Number::ONE, above), (-&alpha, Element::ONE), (alpha, decay)])
}

pub fn hard_sigmoid(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let (slope, shift) = (call.number("alpha", 0.2)?, call.number("beta", 0.5)?);
    Ok(call.input(0)?.map(|x| hard_sigmoid_of(circuit, slope.clone(), shift.clone(), x)))
}

/// `slope * x + shift`, cut off at 0 and 1.
pub fn hard_sigmoid_of(circuit: &mut Circuit, slope: Number, shift: Number, x: Element) -> Element {
    let line = circuit.affine(slope, x, shift);
    let rectified = circuit.apply(Function::Relu, line);
    circuit.binary(Binary::Min, rectified, Element::ONE)
}

pub fn clip(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let limits = [(Binary::Max, call.scalar("min", 1)?), (Binary::Min, call.scalar("max", 2)?)];
    let limit = |circuit: &mut Circuit, x, (operation, limit): &(Binary, Option<Element>)| match limit {
        Some(limit) => circuit.binary(*operation, x, limit.clone()),
        None => x,
    };
    Ok(call.input(0)?.map(|x| limits.iter().fold(x, |x, side| limit(circuit, x, side))))
}

/// `log(1 + exp(x))`
pub fn softplus(circuit: &mut Circuit, x: Element) -> Element {
    let exponential = circuit.apply(Function::Exp, x);
    let shifted = circuit.total([exponential, Element::ONE]);
    circuit.apply(Function::Log, shifted)
}

/// `x / (1 + |x|)`
pub fn softsign(circuit: &mut Circuit, x: Element) -> Element {
    let magnitude = circuit.apply(Function::Abs, x.clone());
    let shifted = circuit.total([magnitude, Element::ONE]);
    circuit.divide(x, shifted)
}

/// `x * sigmoid(alpha * x)`, which is SiLU by default.
pub fn swish(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let alpha = call.number("alpha", 1.0)?;
    Ok(call.input(0)?.map(|x| {
        let scaled = circuit.sum([(alpha.clone(), x.clone())]);
        let gate = circuit.apply(Function::Sigmoid, scaled);
        circuit.multiply(x, gate)
    }))
}

/// `x * (1 + erf(x / sqrt(2))) / 2`, or `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))) / 2`.
pub fn gelu(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let decimal = |text| Number::from_decimal(text).expect("a valid numeral");
    let half = decimal("0.5");
    let (function, cubic, scale_squared) = match call.text("approximate", "none") {
        "none" => (Function::Erf, Number::ZERO, Element::Known(half.clone())),
        "tanh" => {
            let quarter_pi = circuit.apply(Function::Atan, Element::ONE);
            (Function::Tanh, decimal("0.044715"), circuit.divide(Element::Known(half.clone()), quarter_pi))
        }
        other => return Err(unsupported_mode("approximation", other)),
    };
    let scale = circuit.apply(Function::Root(2), scale_squared);
    Ok(call.input(0)?.map(|x| {
        let cube = circuit.apply(Function::Power(3), x.clone());
        let inner = circuit.sum([(Number::ONE, x.clone()), (cubic.clone(), cube)]);
        let scaled = circuit.multiply(scale.clone(), inner);
        let curve = circuit.apply(function, scaled);
        let gate = circuit.affine(half.clone(), curve, half.clone());
        circuit.multiply(x, gate)
    }))
}
