//! Quantised tensors, in which an integer q stands for `scale * (q - zero)`.
//!
//! A model either quantises and dequantises around ordinary operators, or has operators that take and
//! give quantised tensors. Each of those is the ordinary one between the same two steps.

use super::{Operator, integers, reduction};
use crate::formula::Function;
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, extents};
use crate::network::onnx::stored::ElementType;
use crate::network::tensor::{Integers, Tensor};
use crate::numbers::Number;

const BYTE: Integers = Integers::new(8, false);
const INT32: Integers = Integers::new(32, true);

/// The scales and the zero points, shaped to broadcast over a tensor.
struct Grid {
    scale: Tensor,
    zero: Tensor,
}

impl Grid {
    /// From the inputs at `index` and after it. `spread` shapes them, unless they are single numbers.
    fn new(
        call: &Call,
        index: usize,
        spread: impl Fn(&Tensor) -> Result<Tensor, Fault>,
    ) -> Result<Self, Fault> {
        Ok(Self { scale: shaped(call.input(index)?, &spread)?, zero: zero_point(call, index + 1, &spread)? })
    }

    /// That of QuantizeLinear and DequantizeLinear: for the whole tensor, along an axis, or in blocks along one.
    fn of_first_input(call: &Call) -> Result<Self, Fault> {
        let input = call.input(0)?;
        let (axis, block) = (call.axis(1, input.rank()), call.integer("block_size").unwrap_or(0));
        let (axis, block) = (axis.ok(), extents("block_size", &[block])?[0]);
        Self::new(call, 1, |values| match axis {
            Some(axis) if block == 0 => values.along(axis, input.rank()),
            Some(axis) if values.shape.get(axis) == Some(&input.shape[axis].div_ceil(block)) => {
                values.pick(axis, (0..input.shape[axis]).map(|index| index / block))
            }
            _ => Err(Fault::Mismatch(input.shape.clone(), values.shape.clone())),
        })
    }

    fn quantise(&self, circuit: &mut Circuit, input: &Tensor, target: Integers) -> Result<Tensor, Fault> {
        let steps = Tensor::zip([input, &self.scale], |[x, scale]| steps(circuit, x, scale))?;
        let levels = Tensor::zip([&steps, &self.zero], |[steps, zero]| level(circuit, steps, zero, target))?;
        Ok(levels.typed(Some(target)))
    }

    fn dequantise(&self, circuit: &mut Circuit, input: &Tensor) -> Result<Tensor, Fault> {
        let steps = centred(circuit, input, &self.zero)?;
        Ok(Tensor::zip([&steps, &self.scale], |[steps, scale]| circuit.multiply(scale, steps))?.typed(None))
    }
}

fn shaped(values: &Tensor, spread: impl Fn(&Tensor) -> Result<Tensor, Fault>) -> Result<Tensor, Fault> {
    if values.size() == 1 { values.reshape(Vec::new()) } else { spread(values) }
}

fn zero_point(
    call: &Call,
    index: usize,
    spread: impl Fn(&Tensor) -> Result<Tensor, Fault>,
) -> Result<Tensor, Fault> {
    call.optional(index).map_or(Ok(Tensor::scalar(Number::ZERO)), |zero| shaped(zero, spread))
}

fn centred(circuit: &mut Circuit, input: &Tensor, zero: &Tensor) -> Result<Tensor, Fault> {
    Ok(Tensor::zip([input, zero], |[level, zero]| circuit.subtract(level, zero))?.typed(input.integers))
}

/// `x / scale`. A scale that is computed from the tensor's own range puts common values exactly on a tie, such as
/// half of the maximum. Which level they get is then decided by the float32 roundings of the scale and of this
/// quotient, so those two are kept even over the real numbers.
fn steps(circuit: &mut Circuit, x: Element, scale: Element) -> Element {
    if circuit.is_rounding() || scale.known().is_some() {
        return circuit.divide(x, scale);
    }
    let single = |circuit: &mut Circuit, x: Element| {
        let residual = circuit.apply(Function::Residual, x.clone());
        circuit.total([x, residual])
    };
    let scale = single(circuit, scale);
    let quotient = circuit.divide(x, scale);
    single(circuit, quotient)
}

/// `round(steps) + zero`, saturated. The limits are whole, so they can come first, where they narrow what is rounded.
fn level(circuit: &mut Circuit, steps: Element, zero: Element, target: Integers) -> Element {
    // A runtime may add the zero point before it rounds.
    let error = circuit.noise(zero.clone(), 4.0);
    let steps = if error == Element::ZERO { steps } else { circuit.total([steps, error]) };
    let steps = circuit.settled(steps);
    circuit.exactly(|circuit| exact_level(circuit, steps, zero, target))
}

fn exact_level(circuit: &mut Circuit, steps: Element, zero: Element, target: Integers) -> Element {
    let [least, end] = integers::range(target);
    let most = &end - &Number::ONE;
    let [low, high] =
        [&least, &most].map(|limit| circuit.subtract(Element::Known(limit.clone()), zero.clone()));
    let raised = circuit.binary(Binary::Max, steps, low);
    let saturated = circuit.binary(Binary::Min, raised, high);
    let rounded = circuit.apply(Function::Round, saturated);
    let level = circuit.total([rounded, zero]);
    circuit.within(level, least.nearest(), most.nearest())
}

pub fn quantise(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let grid = Grid::of_first_input(call)?;
    let stated = call.integer("output_dtype").filter(|&code| code != 0).map(ElementType::new).transpose()?;
    let target =
        stated.map_or(call.optional(2).map_or(Some(BYTE), |zero| zero.integers), ElementType::integers);
    let target = target.ok_or_else(|| Fault::Unsupported("quantising to a floating-point type".into()))?;
    grid.quantise(circuit, call.input(0)?, target)
}

pub fn dequantise(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    Grid::of_first_input(call)?.dequantise(circuit, call.input(0)?)
}

/// The levels, and the scale and the zero point that fit the input's range and 0 into a byte.
pub fn quantise_dynamically(call: &Call, circuit: &mut Circuit) -> Result<Vec<Tensor>, Fault> {
    let input = call.input(0)?;
    let values: Vec<Element> = input.elements().chain([Element::ZERO]).collect();
    let [least, most] =
        [reduction::min, reduction::max].map(|end| end(circuit, &values).expect("0 is among them"));
    let width = circuit.subtract(most, least.clone());
    let step = circuit.divide(width.clone(), Element::whole(255));
    let scale = circuit.choose(width, step, Element::ONE);
    let depth = circuit.negate(least);
    let steps = steps(circuit, depth, scale.clone());
    let zero = level(circuit, steps, Element::ZERO, BYTE);
    let grid = Grid {
        scale: Tensor::new(Vec::new(), [scale]),
        zero: Tensor::new(Vec::new(), [zero]).typed(Some(BYTE)),
    };
    Ok(vec![grid.quantise(circuit, input, BYTE)?, grid.scale, grid.zero])
}

/// How an operator's first two inputs take a list of scales or zero points.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// One for each row of the first, and for each column of the second.
    Matrices,
    /// One for each filter of the second.
    Filters,
}

impl Layout {
    fn spread(self, call: &Call, operand: &Tensor, is_first: bool, values: &Tensor) -> Result<Tensor, Fault> {
        match self {
            _ if values.rank() > 1 => Ok(values.clone()),
            Self::Matrices if !is_first && !call.flag("transB", false) => Ok(values.clone()),
            Self::Matrices => values.along(0, 2),
            Self::Filters => values.along(0, operand.rank()),
        }
    }
}

/// MatMulInteger or ConvInteger.
pub fn on_levels(
    call: &Call,
    circuit: &mut Circuit,
    operator: Operator,
    layout: Layout,
) -> Result<Tensor, Fault> {
    let mut operand = |index: usize| {
        let input = call.input(index)?;
        let zero = zero_point(call, index + 2, |zero| layout.spread(call, input, index == 0, zero))?;
        centred(circuit, input, &zero)
    };
    let operands = [operand(0)?, operand(1)?];
    let is_bytes = operands.iter().all(|operand| operand.integers.is_some_and(|integers| integers.bits <= 8));
    let [first, second] = operands.each_ref().map(|operand| &operand.shape);
    let length =
        if layout == Layout::Filters { second.iter().skip(1).product() } else { *first.last().unwrap_or(&1) };
    let sums = operator(&call.with_inputs(operands.map(Some)), circuit)?.typed(Some(INT32));
    // So few products of bytes cannot overflow.
    Ok(if is_bytes && length < 1 << 15 { sums } else { integers::wrapped(circuit, sums) })
}

/// Where an operator on quantised tensors has its inputs. Each operand comes with its scale and its zero point.
pub struct Signature {
    pub operands: usize,
    /// The position of the result's scale, which its zero point follows.
    pub result: usize,
    /// The position of a bias, whose scale is the product of the operands' scales.
    pub bias: Option<usize>,
    pub layout: Layout,
}

pub const UNARY: Signature = Signature { operands: 1, result: 3, bias: None, layout: Layout::Matrices };
pub const BINARY: Signature = Signature { operands: 2, result: 6, ..UNARY };
pub const CONVOLUTION: Signature = Signature { bias: Some(8), layout: Layout::Filters, ..BINARY };
pub const GEMM: Signature = Signature { result: 7, bias: Some(6), ..BINARY };

pub fn on_values(
    call: &Call,
    circuit: &mut Circuit,
    operator: Operator,
    signature: Signature,
) -> Result<Tensor, Fault> {
    if call.flag("channels_last", false) {
        return Err(Fault::Unsupported("layout with the channels last".into()));
    }
    let mut inputs = Vec::new();
    for index in (0..signature.operands).map(|operand| 3 * operand) {
        let input = call.input(index)?;
        let grid =
            Grid::new(call, index + 1, |values| signature.layout.spread(call, input, index == 0, values))?;
        inputs.push(Some(grid.dequantise(circuit, input)?));
    }
    if let Some(bias) = signature.bias.and_then(|index| call.optional(index)) {
        // The bias joins the sum of products before that is scaled by `alpha`.
        let alpha = call.number("alpha", 1.0)?;
        inputs.push(Some(Tensor::zip([bias, call.input(1)?, call.input(4)?], |[bias, first, second]| {
            let scale = circuit.multiply(first, second);
            let value = circuit.multiply(scale, bias);
            circuit.sum([(alpha.clone(), value)])
        })?));
    }
    // QLinearSoftmax names the opset that it follows.
    let mut inner = call.with_inputs(inputs);
    inner.opset = call.integer("opset").unwrap_or(call.opset);
    let values = operator(&inner, circuit)?;
    requantise(call, circuit, values, signature.result, 0)
}

/// QLinearConcat has the result's scale and zero point first.
pub fn concatenate(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let mut part = |index: usize| {
        Grid::new(call, index + 1, |values| Ok(values.clone()))?
            .dequantise(circuit, call.input(index)?)
            .map(Some)
    };
    let parts = (2..call.input_count()).step_by(3).map(&mut part).collect::<Result<Vec<_>, _>>()?;
    let values = super::indexing::concat(&call.with_inputs(parts), circuit)?;
    requantise(call, circuit, values, 0, 2)
}

/// Without a scale at `index`, the values stay as they are. Without a zero point, they get the type of the input at `like`.
fn requantise(
    call: &Call,
    circuit: &mut Circuit,
    values: Tensor,
    index: usize,
    like: usize,
) -> Result<Tensor, Fault> {
    if call.optional(index).is_none() {
        return Ok(values);
    }
    let grid = Grid::new(call, index, |values| Ok(values.clone()))?;
    grid.quantise(circuit, &values, grid.zero.integers.or(call.input(like)?.integers).unwrap_or(BYTE))
}
