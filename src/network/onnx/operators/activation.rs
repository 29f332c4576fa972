//! Functions applied to each element.

use super::Operator;
use super::integers::truncated;
use crate::formula::Function;
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, unsupported_mode};
use crate::network::tensor::Tensor;
use crate::numbers::Number;

pub fn plain(call: &Call, circuit: &mut Circuit, function: Function) -> Result<Tensor, Fault> {
    Ok(call.input(0)?.map(|x| circuit.apply(function, x)))
}

pub fn sigmoid(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    plain(call, circuit, Function::Sigmoid)
}

pub fn each(
    call: &Call,
    circuit: &mut Circuit,
    function: fn(&mut Circuit, Element) -> Element,
) -> Result<Tensor, Fault> {
    Ok(call.input(0)?.map(|x| function(circuit, x)))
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
    Tensor::zip([x, slopes], |[x, slope]| match slope {
        Element::Known(slope) => leaky_relu_of(circuit, slope, x),
        slope => {
            let above = circuit.apply(Function::Relu, x.clone());
            let below = circuit.binary(Binary::Min, x, Element::ZERO);
            let scaled = circuit.multiply(slope, below);
            circuit.total([above, scaled])
        }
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
    // A runtime does not let the exponential overflow.
    if circuit.is_rounding() {
        return circuit.apply(Function::Softplus, x);
    }
    plain_softplus(circuit, x)
}

/// The same by its formula, as onnxruntime's recurrent layers compute it.
pub fn plain_softplus(circuit: &mut Circuit, x: Element) -> Element {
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

/// `gamma * elu(x)`
pub fn selu(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let (alpha, gamma) = (call.number("alpha", 1.673_263_2)?, call.number("gamma", 1.050_701)?);
    Ok(call.input(0)?.map(|x| {
        let unscaled = elu_of(circuit, alpha.clone(), x);
        circuit.sum([(gamma.clone(), unscaled)])
    }))
}

/// `max(0, x) + min(0, alpha * (exp(x / alpha) - 1))`
pub fn celu(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let alpha = call.number("alpha", 1.0)?;
    Ok(call.input(0)?.map(|x| {
        let above = circuit.apply(Function::Relu, x.clone());
        let below = circuit.binary(Binary::Min, x, Element::ZERO);
        let scaled = circuit.divide(below, Element::Known(alpha.clone()));
        let decay = circuit.apply(Function::Exp, scaled);
        circuit.sum([(Number::ONE, above), (-&alpha, Element::ONE), (alpha.clone(), decay)])
    }))
}

/// `x * hard_sigmoid(x)`, with the slope 1/6.
pub fn hard_swish(circuit: &mut Circuit, x: Element) -> Element {
    let [slope, shift] =
        [6, 2].map(|divisor| Number::ONE.checked_div(&divisor.into()).expect("it is not zero"));
    let gate = hard_sigmoid_of(circuit, slope, shift, x.clone());
    circuit.multiply(x, gate)
}

/// `x * tanh(softplus(x))`
pub fn mish(circuit: &mut Circuit, x: Element) -> Element {
    let smooth = softplus(circuit, x.clone());
    let gate = circuit.apply(Function::Tanh, smooth);
    circuit.multiply(x, gate)
}

pub fn thresholded_relu(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let threshold = call.number("alpha", 1.0)?;
    Ok(call.input(0)?.map(|x| beyond(circuit, x, &threshold, &Number::ZERO)))
}

pub fn shrink(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let (threshold, bias) = (call.number("lambd", 0.5)?, call.number("bias", 0.0)?);
    if threshold.is_negative() {
        return Err(Fault::Invalid("a negative `lambd`".into()));
    }
    let shrunk = call.input(0)?.map(|x| {
        let [above, below] = [x.clone(), circuit.negate(x)].map(|x| beyond(circuit, x, &threshold, &bias));
        circuit.subtract(above, below)
    });
    Ok(truncated(circuit, shrunk))
}

/// `x - bias` above the threshold, and otherwise 0: a ReLU and a step.
fn beyond(circuit: &mut Circuit, x: Element, threshold: &Number, bias: &Number) -> Element {
    let excess = circuit.affine(Number::ONE, x, -threshold);
    let (ramp, step) =
        (circuit.apply(Function::Relu, excess.clone()), circuit.exceeds(excess, Element::ZERO));
    circuit.sum([(Number::ONE, ramp), (threshold - bias, step)])
}

/// The second input times the `activation` of the first.
pub fn gated(call: &Call, circuit: &mut Circuit, activation: Operator) -> Result<Tensor, Fault> {
    let gates = activation(call, circuit)?;
    Tensor::zip([&gates, call.input(1)?], |[gate, x]| circuit.multiply(gate, x))
}
