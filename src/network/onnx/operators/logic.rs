//! Comparisons, choices and casts. A Boolean is the number 0 or 1.

use crate::formula::{Function, Relation};
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::onnx::stored::ElementType;
use crate::network::tensor::Tensor;

/// Whether the relation holds between the inputs at `left` and `right`.
pub fn compare(
    call: &Call,
    circuit: &mut Circuit,
    relation: Relation,
    [left, right]: [usize; 2],
) -> Result<Tensor, Fault> {
    let sides = [call.input(left)?, call.input(right)?];
    Ok(Tensor::zip(sides, |[a, b]| circuit.binary(Binary::Compare(relation), a, b))?.typed(true))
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
    let result = match target {
        ElementType::Boolean => input.map(|x| {
            let is_zero = circuit.binary(Binary::Compare(Relation::Equal), x, Element::ZERO);
            circuit.subtract(Element::ONE, is_zero)
        }),
        ElementType::Integer { .. } if !input.whole => input.map(|x| truncate(circuit, x)),
        _ => input.clone(),
    };
    Ok(result.typed(target.is_whole()))
}

/// Rounds toward zero: `floor(relu(x)) - floor(relu(-x))`.
pub fn truncate(circuit: &mut Circuit, x: Element) -> Element {
    let [above, below] = [x.clone(), circuit.negate(x)].map(|x| {
        let part = circuit.apply(Function::Relu, x);
        circuit.apply(Function::Floor, part)
    });
    circuit.subtract(above, below)
}
