//! Arithmetic element by element, with broadcasting.

use super::integers::{truncate, truncated};
use crate::formula::{Function, Relation};
use crate::network::budget::ELEMENT;
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, unsupported_mode};
use crate::network::tensor::{Tensor, broadcast, broadcast_strides, count};
use crate::numbers::Number;

pub fn sum(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    if circuit.is_rounding() && call.input_count() > 2 {
        return sum_in_any_order(call, circuit);
    }
    let is_whole = call.input(0)?.integers.is_some();
    combine(call, circuit, |circuit, pair| {
        let total = circuit.total(pair.clone());
        if let (true, [x, Element::Known(shift)] | [Element::Known(shift), x]) = (is_whole, &pair) {
            circuit.note_shift(&total, x, shift);
        }
        total
    })
}

/// The errors of a sum from left to right would not cover a runtime that starts elsewhere.
fn sum_in_any_order(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let inputs: Vec<&Tensor> = [call.input(0)?].into_iter().chain(call.further_inputs()).collect();
    let shape = inputs.iter().try_fold(Vec::new(), |shape, input| broadcast(&shape, &input.shape))?;
    let size = count(&shape)?;
    circuit.budget.afford(count(&[size, inputs.len()])? * ELEMENT)?;
    let spread = |input: &&Tensor| input.view(shape.clone(), &broadcast_strides(&input.shape, shape.len()));
    let summands: Vec<Tensor> = inputs.iter().map(spread).collect();
    let total = |offset| circuit.total(summands.iter().map(|summand| summand.get(offset)));
    Ok(Tensor::new(shape, (0..size).map(total)))
}

pub fn product(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    fold(call, circuit, Binary::Product)
}

pub fn fold(call: &Call, circuit: &mut Circuit, operation: Binary) -> Result<Tensor, Fault> {
    combine(call, circuit, |circuit, [a, b]| circuit.binary(operation, a, b))
}

/// Combines all the inputs from left to right.
fn combine(
    call: &Call,
    circuit: &mut Circuit,
    operation: impl Fn(&mut Circuit, [Element; 2]) -> Element,
) -> Result<Tensor, Fault> {
    call.further_inputs().try_fold(call.input(0)?.clone(), |result, next| {
        circuit.budget.afford(result.cost())?;
        Tensor::zip([&result, next], |pair| operation(circuit, pair))
    })
}

pub fn subtract(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let is_whole = call.input(0)?.integers.is_some();
    Tensor::zip([call.input(0)?, call.input(1)?], |[a, b]| {
        let difference = circuit.subtract(a.clone(), b.clone());
        b.known()
            .filter(|_| is_whole)
            .into_iter()
            .for_each(|shift| circuit.note_shift(&difference, &a, &-shift));
        difference
    })
}

pub fn negate(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    Ok(call.input(0)?.map(|x| circuit.negate(x)))
}

pub fn divide(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let quotient = Tensor::zip([call.input(0)?, call.input(1)?], |[a, b]| circuit.divide(a, b))?;
    Ok(truncated(circuit, quotient))
}

pub fn mean(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let divisor = Element::whole(1 + call.further_inputs().count() as i64);
    Ok(sum(call, circuit)?.map(|total| circuit.divide(total, divisor.clone())))
}

/// The remainder has the sign of the divisor or, with `fmod`, that of the dividend.
pub fn modulo(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let truncates = call.flag("fmod", false);
    Tensor::zip([call.input(0)?, call.input(1)?], |[a, b]| {
        let ratio = circuit.divide(a.clone(), b.clone());
        let turns = if truncates { truncate(circuit, ratio) } else { circuit.apply(Function::Floor, ratio) };
        let whole = circuit.multiply(turns, b);
        circuit.subtract(a, whole)
    })
}

pub fn bit_shift(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let (input, distances) = (call.input(0)?, call.input(1)?);
    let sign = match call.text("direction", "") {
        "LEFT" => 1.0,
        "RIGHT" => -1.0,
        other => return Err(unsupported_mode("direction", other)),
    };
    // A distance that is negative or too long shifts all bits out.
    let bits = input.integers.map_or(64.0, |integers| integers.bits.into());
    let factor = |by: f64| 2f64.powi((sign * if (0.0..bits).contains(&by) { by } else { bits }) as i32);
    let factors = call.constants("Y", 1)?.into_iter().flatten().map(factor);
    let shifted =
        Tensor::zip([input, &Tensor::from_floats(distances.shape.clone(), factors)?], |[x, factor]| {
            let scaled = circuit.multiply(factor, x);
            circuit.apply(Function::Floor, scaled)
        })?;
    Ok(shifted.typed(input.integers))
}

pub fn power(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let base = call.input(0)?;
    let result = Tensor::zip([base, call.input(1)?], |[base, exponent]| raise(circuit, base, exponent))?;
    Ok(truncated(circuit, result.typed(base.integers)))
}

/// Whole and half exponents give powers and roots.
pub fn raise(circuit: &mut Circuit, base: Element, exponent: Element) -> Element {
    let halves = exponent.known().and_then(Number::as_f64).map(|exponent| 2.0 * exponent);
    let Some(halves) = halves.filter(|halves| halves.fract() == 0.0 && halves.abs() <= u32::MAX.into())
    else {
        return general_power(circuit, base, exponent);
    };
    let (base, degree) = match halves.abs() as u32 {
        even if even % 2 == 0 => (base, even / 2),
        odd => (circuit.apply(Function::Root(2), base), odd),
    };
    let power = match degree {
        0 => Element::ONE,
        1 => base,
        _ => circuit.apply(Function::Power(degree), base),
    };
    if halves < 0.0 { circuit.divide(Element::ONE, power) } else { power }
}

/// Where a runtime gives NaN or an infinity, this divides by zero. Elsewhere no function leaves its
/// domain, not even in a case that is not taken, since that would spoil the gradients.
fn general_power(circuit: &mut Circuit, base: Element, exponent: Element) -> Element {
    let (negated, halved) =
        (circuit.negate(base.clone()), circuit.divide(exponent.clone(), Element::Known(2.into())));
    let [is_whole, is_even] = [exponent.clone(), halved].map(|x| {
        let floor = circuit.apply(Function::Floor, x.clone());
        circuit.binary(Binary::Compare(Relation::Equal), floor, x)
    });
    let mut sign_test =
        |relation, x: &Element| circuit.binary(Binary::Compare(relation), Element::ZERO, x.clone());
    let [is_positive, is_negative] = [&base, &negated].map(|x| sign_test(Relation::Less, x));
    let [of_zero, has_no_pole] =
        [Relation::Equal, Relation::LessEqual].map(|relation| sign_test(relation, &exponent));
    let by_sign = |circuit: &mut Circuit, [positive, negative, zero]: [Element; 3]| {
        let rest = circuit.choose(is_negative.clone(), negative, zero);
        circuit.choose(is_positive.clone(), positive, rest)
    };

    let size = by_sign(circuit, [base, negated, Element::ONE]);
    let logarithm = circuit.apply(Function::Log, size);
    let scaled = circuit.multiply(exponent, logarithm);
    let magnitude = circuit.apply(Function::Exp, scaled);
    let opposite = circuit.negate(magnitude.clone());
    let of_negative = circuit.choose(is_even, magnitude.clone(), opposite);
    let value = by_sign(circuit, [magnitude, of_negative, of_zero]);
    let is_defined = by_sign(circuit, [Element::ONE, is_whole, has_no_pole]);
    circuit.divide(value, is_defined)
}
