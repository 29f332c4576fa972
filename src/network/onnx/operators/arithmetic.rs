//! Arithmetic element by element, with broadcasting.

use super::logic::truncate;
use crate::formula::Function;
use crate::interval::Number;
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::tensor::Tensor;

pub fn sum(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    combine(call, circuit, |circuit, pair| circuit.total(pair))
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
    Tensor::zip([call.input(0)?, call.input(1)?], |[a, b]| circuit.subtract(a, b))
}

pub fn negate(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    Ok(call.input(0)?.map(|x| circuit.negate(x)))
}

pub fn divide(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let quotient = Tensor::zip([call.input(0)?, call.input(1)?], |[a, b]| circuit.divide(a, b))?;
    Ok(fit_type(circuit, quotient))
}

pub fn power(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let base = call.input(0)?;
    let result = Tensor::zip([base, call.input(1)?], |[base, exponent]| raise(circuit, base, exponent))?;
    Ok(fit_type(circuit, result.typed(base.whole)))
}

/// Drops the fractions of a result whose type is an integer one.
pub fn fit_type(circuit: &mut Circuit, result: Tensor) -> Tensor {
    if result.whole { result.map(|x| truncate(circuit, x)) } else { result }
}

/// Whole and half exponents give powers and roots. Any other is defined for a positive base only.
fn raise(circuit: &mut Circuit, base: Element, exponent: Element) -> Element {
    let halves = exponent.known().and_then(Number::as_f64).map(|exponent| 2.0 * exponent);
    let Some(halves) = halves.filter(|halves| halves.fract() == 0.0 && halves.abs() <= u32::MAX.into())
    else {
        let logarithm = circuit.apply(Function::Log, base);
        let scaled = circuit.multiply(exponent, logarithm);
        return circuit.apply(Function::Exp, scaled);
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
