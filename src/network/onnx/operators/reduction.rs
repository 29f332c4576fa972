//! Sums, means and extremes along whole axes.

use super::integers::truncated;
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::tensor::Tensor;
use crate::numbers::Number;

/// Gives nothing where the result for no elements is not a number.
type Reducer = fn(&mut Circuit, &[Element]) -> Option<Element>;

pub fn sum(circuit: &mut Circuit, elements: &[Element]) -> Option<Element> {
    Some(circuit.total(elements.iter().cloned()))
}

pub fn mean(circuit: &mut Circuit, elements: &[Element]) -> Option<Element> {
    let share = Number::ONE.checked_div(&i32::try_from(elements.len()).ok()?.into())?;
    Some(circuit.sum(elements.iter().map(|element| (share.clone(), element.clone()))))
}

pub fn min(circuit: &mut Circuit, elements: &[Element]) -> Option<Element> {
    circuit.tree(Binary::Min, elements)
}

pub fn max(circuit: &mut Circuit, elements: &[Element]) -> Option<Element> {
    circuit.tree(Binary::Max, elements)
}

pub fn along_axes(call: &Call, circuit: &mut Circuit, reducer: Reducer) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let axes = call.axes(1, input.rank())?.unwrap_or_default();
    let all = !call.flag("noop_with_empty_axes", false) && axes.is_empty();
    let result =
        reduce(circuit, input, |axis| all || axes.contains(&axis), call.flag("keepdims", true), reducer)?;
    Ok(truncated(circuit, result))
}

/// Reduces each channel of each image to one number.
pub fn global(call: &Call, circuit: &mut Circuit, reducer: Reducer) -> Result<Tensor, Fault> {
    reduce(circuit, call.input(0)?, |axis| axis >= 2, true, reducer)
}

fn reduce(
    circuit: &mut Circuit,
    input: &Tensor,
    is_reduced: impl Fn(usize) -> bool,
    keep_axes: bool,
    reducer: Reducer,
) -> Result<Tensor, Fault> {
    let extent = |axis| if is_reduced(axis) { keep_axes.then_some(1) } else { Some(input.shape[axis]) };
    let shape = (0..input.rank()).filter_map(extent).collect();
    let value =
        |group: Vec<usize>| reducer(circuit, &group.into_iter().map(|at| input.get(at)).collect::<Vec<_>>());
    let elements = input.groups(&is_reduced).map(value).collect::<Option<Vec<_>>>();
    Ok(input.like(shape, elements.ok_or_else(|| Fault::Invalid("a reduction over no elements".into()))?))
}
