//! Comparisons, choices and casts. A Boolean is the number 0 or 1.

use super::integers::converted;
use crate::formula::Relation;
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

/// Over the reals, a cast to a floating-point type changes nothing.
pub fn cast(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let target = ElementType::new(call.integer("to").ok_or_else(|| Fault::Missing("`to`".into()))?)?;
    let input = call.input(0)?;
    Ok(match (target, target.integers()) {
        (ElementType::Boolean, integers) => input
            .map(|x| {
                let is_zero = circuit.binary(Binary::Compare(Relation::Equal), x, Element::ZERO);
                circuit.subtract(Element::ONE, is_zero)
            })
            .typed(integers),
        (_, Some(integers)) => converted(circuit, input, integers),
        (_, None) => input.clone().typed(None),
    })
}
