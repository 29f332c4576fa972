//! Operators that divide by a deviation or a norm.

use super::arithmetic::raise;
use super::reduction::{self, Reducer};
use super::window::image_axes;
use crate::formula::Function;
use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, distinct_axes};
use crate::network::tensor::Tensor;
use crate::numbers::Number;

/// One rounding of the largest float16. The room that each sum leaves below an overflow covers it.
const HARMLESS_SHIFT: f64 = 32.0;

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
        if let (true, Some(scale), Some(variance)) = (circuit.is_rounding(), scale.known(), variance.known())
            && !variance.is_negative()
            && let Some(epsilon) = epsilon.known().filter(|epsilon| !epsilon.is_negative())
            && let Some(factor) = Number::from_f64(scale.nearest() / (variance + epsilon).nearest().sqrt())
            && circuit.spans(&(variance + epsilon))
            && circuit.spans(&factor)
        {
            // The spare roundings of the gates below cover those of this factor, and it is a weight to them.
            return Element::Known(factor);
        }
        let padded = circuit.total([variance, epsilon.clone()]);
        let deviation = circuit.apply(Function::Root(2), padded);
        circuit.divide(scale, deviation)
    })?;
    Tensor::zip([input, &mean, &factor, &bias], |[x, mean, factor, bias]| {
        // A runtime may scale the input and the mean apart, and either product can overflow.
        let shift = factor.known().zip(mean.known()).map(|(factor, mean)| factor.nearest() * mean.nearest());
        if circuit.is_rounding() && shift.is_none_or(|shift| shift.abs() > HARMLESS_SHIFT) {
            let products = circuit.dot([x.clone(), mean.clone()].map(|own| (factor.clone(), own)));
            circuit.watch(products, f64::MAX);
        }
        let centred = circuit.subtract(x, mean);
        let scaled = circuit.multiply(factor, centred);
        circuit.total([scaled, bias])
    })
}

/// The normalised tensor, the means, and the reciprocals of the deviations.
pub fn layer(call: &Call, circuit: &mut Circuit) -> Result<Vec<Tensor>, Fault> {
    let input = call.input(0)?;
    let first = call.axis(-1, input.rank())?;
    let [standard, means, factors] = standardise(circuit, input, |axis| axis >= first, epsilon(call)?)?;
    Ok(vec![rescale(circuit, &standard, call.input(1)?, call.optional(2))?, means, factors])
}

pub fn instance(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let [standard, ..] = standardise(circuit, input, |axis| axis >= 2, epsilon(call)?)?;
    let [scale, bias] = [1, 2].map(|index| call.input(index)?.along(1, input.rank()));
    rescale(circuit, &standard, &scale?, Some(&bias?))
}

pub fn group(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let (input, groups) = (call.input(0)?, call.extent("num_groups")?);
    let [images, channels, ref spatial @ ..] = input.shape[..] else {
        return Err(Fault::Invalid(format!("the shape {:?}, which has no channels,", input.shape)));
    };
    let grouped = input.reshape(vec![images, groups, channels / groups, spatial.iter().product()])?;
    let [standard, ..] = standardise(circuit, &grouped, |axis| axis >= 2, epsilon(call)?)?;
    // Before opset 21, the channels of a group share their scale and their bias.
    let shape = vec![groups, if call.opset < 21 { 1 } else { channels / groups }, 1];
    let [scale, bias] = [1, 2].map(|index| call.input(index)?.reshape(shape.clone()));
    rescale(circuit, &standard, &scale?, Some(&bias?))?.reshape(input.shape.clone())
}

/// `(x - mean) / (deviation + epsilon)`
pub fn mean_variance(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let axes = distinct_axes(call.attribute("axes").map_or(&[0, 2, 3], |axes| &axes.ints), input.rank())?;
    let [centred, _, variances] = moments(circuit, input, |axis| axes.contains(&axis))?;
    let epsilon = call.number("epsilon", 1e-9)?;
    // onnxruntime leaves it out.
    let padding = circuit.widened(Element::Known(epsilon.clone()), epsilon.enclosure().magnitude());
    let divisors = variances.map(|variance| {
        let deviation = circuit.apply(Function::Root(2), variance);
        circuit.total([deviation, padding.clone()])
    });
    Tensor::zip([&centred, &divisors], |[x, divisor]| circuit.divide(x, divisor))
}

/// `x * scale / sqrt(mean(x^2) + epsilon)`
pub fn root_mean_square(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let first = call.axis(-1, input.rank())?;
    let squares = input.map(|x| circuit.square(x));
    let means = reduction::reduce(circuit, &squares, |axis| axis >= first, true, reduction::mean)?;
    let [standard, _] = divide_by_roots(circuit, input, &means, epsilon(call)?)?;
    rescale(circuit, &standard, call.input(1)?, None)
}

pub fn by_norm(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    divide_by(circuit, input, call.axis(-1, input.rank())?, reduction::stated_norm(call)?)
}

/// Divides each line along an axis by its `size`. Where that is zero, the line stays as it is.
pub fn divide_by(
    circuit: &mut Circuit,
    input: &Tensor,
    axis: usize,
    size: impl Reducer,
) -> Result<Tensor, Fault> {
    let divisors = reduction::reduce(circuit, input, |other| other == axis, true, size)?.map(|size| {
        let magnitude = circuit.apply(Function::Abs, size.clone());
        circuit.choose(magnitude, size, Element::ONE)
    });
    Tensor::zip([input, &divisors], |[x, divisor]| circuit.divide(x, divisor))
}

/// `x / (bias + alpha * mean(x^2))^beta`, with the mean over neighbouring channels.
pub fn local_response(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let (input, size) = (call.input(0)?, call.extent("size")?);
    let (channels, reach) =
        (image_axes(&input.shape)?.1, if circuit.is_rounding() { usize::MAX } else { size });
    circuit.budget.afford(input.cost().saturating_mul(reach.min(channels)))?;
    let (bias, beta) = (call.number("bias", 1.0)?, call.number("beta", 0.75)?);
    let share = call.number("alpha", 1e-4)?.checked_div(&(size as i32).into()).expect("the size is positive");
    Ok(input.map_groups(
        |axis| axis == 1,
        |channels| {
            let squares: Vec<Element> = channels.iter().map(|x| circuit.square(x.clone())).collect();
            let normalise = |(index, x): (usize, Element)| {
                let near =
                    &squares[index.saturating_sub((size - 1) / 2)..squares.len().min(index + size / 2 + 1)];
                let total = circuit.total(near.iter().cloned());
                let mut base = circuit.affine(share.clone(), total, bias.clone());
                // onnxruntime slides one sum along the channels, which keeps the errors of all earlier squares.
                if circuit.is_rounding() {
                    let passed =
                        circuit.total(squares[..squares.len().min(index + size / 2 + 1)].iter().cloned());
                    let largest = circuit.affine(share.abs(), passed, bias.abs());
                    let error = circuit.noise(largest, 4.0 * (index + size) as f64);
                    base = circuit.total([base, error]);
                }
                let factor = raise(circuit, base, Element::Known(-&beta));
                circuit.multiply(x, factor)
            };
            channels.into_iter().enumerate().map(normalise).collect()
        },
    ))
}

fn epsilon(call: &Call) -> Result<Number, Fault> {
    call.number("epsilon", 1e-5)
}

/// The input less the means over the `inner` axes, those means, and the variances.
fn moments(
    circuit: &mut Circuit,
    input: &Tensor,
    inner: impl Fn(usize) -> bool,
) -> Result<[Tensor; 3], Fault> {
    let means = reduction::reduce(circuit, input, &inner, true, reduction::mean)?;
    let centred = Tensor::zip([input, &means], |[x, mean]| circuit.subtract(x, mean))?;
    let squares = centred.map(|x| circuit.square(x));
    let variances = reduction::reduce(circuit, &squares, &inner, true, reduction::mean)?;
    if !circuit.is_rounding() {
        return Ok([centred, means, variances]);
    }
    // A runtime may take the mean of the squares less the square of the mean, which cancels.
    let roundings = 3.0 * (input.size() / means.size().max(1) + 2) as f64;
    let variances = Tensor::zip([&variances, &means], |[variance, mean]| {
        let square = circuit.square(mean);
        let errors = [variance.clone(), square].map(|x| circuit.noise(x, roundings));
        circuit.total(errors.into_iter().chain([variance]))
    })?;
    Ok([centred, means, variances])
}

/// `(x - mean) / sqrt(variance + epsilon)`, the means, and the reciprocals of the divisors.
fn standardise(
    circuit: &mut Circuit,
    input: &Tensor,
    inner: impl Fn(usize) -> bool,
    epsilon: Number,
) -> Result<[Tensor; 3], Fault> {
    let [centred, means, variances] = moments(circuit, input, inner)?;
    let [standard, factors] = divide_by_roots(circuit, &centred, &variances, epsilon)?;
    Ok([standard, means, factors])
}

/// `x / sqrt(square + epsilon)`, and the reciprocals of the divisors.
fn divide_by_roots(
    circuit: &mut Circuit,
    input: &Tensor,
    squares: &Tensor,
    epsilon: Number,
) -> Result<[Tensor; 2], Fault> {
    let roots = squares.map(|square| {
        let padded = circuit.affine(Number::ONE, square, epsilon.clone());
        circuit.apply(Function::Root(2), padded)
    });
    let factors = roots.map(|root| circuit.divide(Element::ONE, root));
    let quotients = if epsilon.is_positive() || circuit.is_rounding() {
        Tensor::zip([input, &factors], |[x, factor]| circuit.multiply(x, factor))
    } else {
        // 0/0 is unspecified, whereas 0 times 1/0 would be 0.
        Tensor::zip([input, &roots], |[x, root]| circuit.divide(x, root))
    };
    Ok([quotients?, factors])
}

fn rescale(
    circuit: &mut Circuit,
    input: &Tensor,
    scale: &Tensor,
    bias: Option<&Tensor>,
) -> Result<Tensor, Fault> {
    Tensor::zip([input, scale, bias.unwrap_or(&Tensor::scalar(Number::ZERO))], |[x, scale, bias]| {
        let scaled = circuit.multiply(scale, x);
        circuit.total([scaled, bias])
    })
}
