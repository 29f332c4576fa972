//! Sums, means and extremes along whole axes.

use super::arithmetic::raise;
use super::integers::truncated;
use crate::formula::Function;
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, position};
use crate::network::tensor::Tensor;
use crate::numbers::Number;

/// Gives nothing where the result for no elements is not a number.
pub trait Reducer: Fn(&mut Circuit, &[Element]) -> Option<Element> {}

impl<F: Fn(&mut Circuit, &[Element]) -> Option<Element>> Reducer for F {}

pub fn sum(circuit: &mut Circuit, elements: &[Element]) -> Option<Element> {
    Some(circuit.total(elements.iter().cloned()))
}

pub fn mean(circuit: &mut Circuit, elements: &[Element]) -> Option<Element> {
    let share = Number::ONE.checked_div(&i32::try_from(elements.len()).ok()?.into())?;
    // A runtime adds first, and that sum can overflow.
    if circuit.is_rounding() {
        let total = circuit.total(elements.iter().cloned());
        return Some(circuit.sum([(share, total)]));
    }
    Some(circuit.sum(elements.iter().map(|element| (share.clone(), element.clone()))))
}

pub fn min(circuit: &mut Circuit, elements: &[Element]) -> Option<Element> {
    circuit.tree(Binary::Min, elements)
}

pub fn max(circuit: &mut Circuit, elements: &[Element]) -> Option<Element> {
    circuit.tree(Binary::Max, elements)
}

pub fn product(circuit: &mut Circuit, elements: &[Element]) -> Option<Element> {
    circuit.tree(Binary::Product, elements).or(Some(Element::ONE))
}

pub fn sum_of_squares(circuit: &mut Circuit, elements: &[Element]) -> Option<Element> {
    let squares: Vec<Element> = elements.iter().map(|x| circuit.square(x.clone())).collect();
    sum(circuit, &squares)
}

/// `sum(|x|^degree)^(1 / degree)`
pub fn norm(degree: u32) -> impl Reducer {
    move |circuit: &mut Circuit, elements: &[Element]| {
        let mut power = |x: &Element| {
            let base =
                if degree.is_multiple_of(2) { x.clone() } else { circuit.apply(Function::Abs, x.clone()) };
            raise(circuit, base, Element::whole(degree.into()))
        };
        let powers: Vec<Element> = elements.iter().map(&mut power).collect();
        let total = circuit.total(powers);
        let root = if degree == 1 { total } else { circuit.apply(Function::Root(degree), total) };
        // A runtime rounds the exponent 1 / degree, and the root's logarithm multiplies that error.
        Some(if degree.is_power_of_two() {
            root
        } else {
            circuit.blur(root, f64::MAX.ln() / f64::from(degree), 0.0)
        })
    }
}

/// The norm whose degree is the attribute `p`.
pub fn stated_norm(call: &Call) -> Result<impl Reducer + use<>, Fault> {
    Ok(norm(if call.attribute("p").is_some() { call.extent("p")? as u32 } else { 2 }))
}

pub fn log_sum(circuit: &mut Circuit, elements: &[Element]) -> Option<Element> {
    let total = sum(circuit, elements).filter(|_| !elements.is_empty())?;
    Some(circuit.apply(Function::Log, total))
}

pub fn log_sum_exp(circuit: &mut Circuit, elements: &[Element]) -> Option<Element> {
    let exact = circuit.exactly(|circuit| {
        let exponentials: Vec<Element> =
            elements.iter().map(|z| circuit.apply(Function::Exp, z.clone())).collect();
        log_sum(circuit, &exponentials)
    });
    // A runtime subtracts the largest element first, as for a softmax.
    let roundings = super::softmax::roundings(circuit, elements.len());
    Some(circuit.blur(exact?, roundings, roundings))
}

/// Reduces each element together with all before it along an axis.
pub fn cumulative(call: &Call, circuit: &mut Circuit, reducer: impl Reducer) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let axis = call.constant_integer("axis", 1)?.ok_or_else(|| Fault::Missing("`axis`".into()))?;
    let axis = position("axis", axis, input.rank())?;
    let (own, is_reversed) = (usize::from(!call.flag("exclusive", false)), call.flag("reverse", false));
    circuit.budget.afford(input.cost().saturating_mul(input.shape[axis]))?;
    Ok(input.map_groups(
        |other| other == axis,
        |line| {
            let part =
                |index: usize| if is_reversed { &line[index + 1 - own..] } else { &line[..index + own] };
            (0..line.len())
                .map(|index| reducer(circuit, part(index)).expect("an empty sum or product is a number"))
                .collect()
        },
    ))
}

pub fn along_axes(call: &Call, circuit: &mut Circuit, reducer: impl Reducer) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let axes = call.axes(1, input.rank())?.unwrap_or_default();
    let all = !call.flag("noop_with_empty_axes", false) && axes.is_empty();
    let result =
        reduce(circuit, input, |axis| all || axes.contains(&axis), call.flag("keepdims", true), reducer)?;
    Ok(truncated(circuit, result))
}

/// Reduces each channel of each image to one number.
pub fn global(call: &Call, circuit: &mut Circuit, reducer: impl Reducer) -> Result<Tensor, Fault> {
    reduce(circuit, call.input(0)?, |axis| axis >= 2, true, reducer)
}

pub fn global_mean(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    global(call, circuit, mean)
}

pub fn reduce(
    circuit: &mut Circuit,
    input: &Tensor,
    is_reduced: impl Fn(usize) -> bool,
    keep_axes: bool,
    reducer: impl Reducer,
) -> Result<Tensor, Fault> {
    let extent = |axis| if is_reduced(axis) { keep_axes.then_some(1) } else { Some(input.shape[axis]) };
    let shape = (0..input.rank()).filter_map(extent).collect();
    let value = |group: Vec<usize>| reducer(circuit, &input.at(&group));
    let elements = input.groups(&is_reduced).map(value).collect::<Option<Vec<_>>>();
    Ok(input.like(shape, elements.ok_or_else(|| Fault::Invalid("a reduction over no elements".into()))?))
}
