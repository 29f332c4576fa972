//! Comparisons, choices and casts. A Boolean is the number 0 or 1.

use super::integers::converted;
use crate::formula::{Function, Relation};
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::onnx::stored::ElementType;
use crate::network::tensor::{Integers, Tensor};

/// Whether the relation holds between the inputs at `left` and `right`.
pub fn compare(
    call: &Call,
    circuit: &mut Circuit,
    relation: Relation,
    [left, right]: [usize; 2],
) -> Result<Tensor, Fault> {
    let sides = [call.input(left)?, call.input(right)?];
    let truths = Tensor::zip(sides, |[a, b]| circuit.binary(Binary::Compare(relation), a, b))?;
    Ok(truths.typed(Some(Integers::BOOLEAN)))
}

pub fn not(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    Ok(call.input(0)?.map(|x| circuit.subtract(Element::ONE, x)))
}

pub fn choose(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let inputs = [call.input(0)?, call.input(1)?, call.input(2)?];
    Tensor::zip(inputs, |[condition, then, otherwise]| circuit.choose(condition, then, otherwise))
}

pub fn exclusive_or(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    Tensor::zip([call.input(0)?, call.input(1)?], |[a, b]| {
        let difference = circuit.subtract(a, b);
        circuit.apply(Function::Abs, difference)
    })
}

/// No real number is NaN.
pub fn is_nan(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    test_for_special(call, circuit, |_| false)
}

/// Only a constant can be infinite.
pub fn is_infinite(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let detects = ["detect_positive", "detect_negative"].map(|name| call.flag(name, true));
    test_for_special(call, circuit, |infinity| detects[usize::from(infinity < 0.0)])
}

fn test_for_special(
    call: &Call,
    circuit: &mut Circuit,
    detects: impl Fn(f64) -> bool,
) -> Result<Tensor, Fault> {
    let test = |x: Element| {
        circuit.assume_finite(&x);
        Element::whole(x.as_infinity().is_some_and(&detects).into())
    };
    Ok(call.input(0)?.map(test).typed(Some(Integers::BOOLEAN)))
}

pub fn cast(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let target = ElementType::new(call.integer("to").ok_or_else(|| Fault::Missing("`to`".into()))?)?;
    cast_to(circuit, call.input(0)?, target.integers())
}

pub fn cast_like(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    cast_to(circuit, call.input(0)?, call.input(1)?.integers)
}

/// Over the reals, a cast to a floating-point type changes nothing.
fn cast_to(circuit: &mut Circuit, input: &Tensor, target: Option<Integers>) -> Result<Tensor, Fault> {
    if input.is_text() != target.is_some_and(|integers| integers.is_text) {
        return Err(Fault::Unsupported("cast between text and numbers".into()));
    }
    Ok(match target {
        Some(Integers { bits: 1, .. }) => input
            .map(|x| {
                let is_zero = circuit.binary(Binary::Compare(Relation::Equal), x, Element::ZERO);
                circuit.subtract(Element::ONE, is_zero)
            })
            .typed(target),
        Some(Integers { bits: 4, .. }) => return Err(Fault::Unsupported("cast to four bits".into())),
        Some(integers) => converted(circuit, input, integers),
        None => input.clone().typed(None),
    })
}
