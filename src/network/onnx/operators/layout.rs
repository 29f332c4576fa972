//! Operators that change a tensor's shape or order, and keep all its elements.

use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, distinct_axes, extents};
use crate::network::tensor::{
    Integers, Tensor, broadcast, broadcast_strides, check_rank, checked_size, count, strides,
};

/// In inference nothing is dropped, so the mask is true everywhere.
pub fn dropout(call: &Call, _: &mut Circuit) -> Result<Vec<Tensor>, Fault> {
    if call.constants("training_mode", 2)?.is_some_and(|mode| mode != [0.0]) {
        return Err(Fault::Unsupported("training mode".into()));
    }
    let input = call.input(0)?;
    let mask = (call.needed_results > 1).then(|| input.map(|_| Element::ONE).typed(Some(Integers::BOOLEAN)));
    Ok([input.clone()].into_iter().chain(mask).collect())
}

pub fn flatten(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let at_end = call.integer("axis").unwrap_or(1) == input.rank() as i64;
    let (outer, inner) =
        input.shape.split_at(if at_end { input.rank() } else { call.axis(1, input.rank())? });
    input.reshape(vec![outer.iter().product(), inner.iter().product()])
}

pub fn reshape(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let (input, wanted) = (call.input(0)?, call.required_integers("shape", 1)?);
    let invalid = || Fault::Invalid(format!("the new shape {wanted:?} for {:?}", input.shape));
    check_rank(wanted.len())?;
    let zero_copies = !call.flag("allowzero", false);
    let free = wanted.iter().position(|&extent| extent == -1);
    let extent = |axis: usize| match wanted[axis] {
        0 if zero_copies => input.shape.get(axis).copied(),
        _ if free == Some(axis) => Some(1),
        extent => usize::try_from(extent).ok(),
    };
    let mut shape = (0..wanted.len()).map(extent).collect::<Option<Vec<_>>>().ok_or_else(invalid)?;
    if let Some(axis) = free {
        shape[axis] = input.size().checked_div(checked_size(&shape)?).ok_or_else(invalid)?;
    }
    input.reshape(shape).map_err(|_| invalid())
}

pub fn squeeze(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let axes = call.axes(1, input.rank())?.filter(|axes| !axes.is_empty());
    let stays = |axis: &usize| axes.as_ref().map_or(input.shape[*axis] != 1, |axes| !axes.contains(axis));
    input.reshape((0..input.rank()).filter(stays).map(|axis| input.shape[axis]).collect())
}

pub fn unsqueeze(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let (input, given) = (call.input(0)?, call.required_integers("axes", 1)?);
    let mut axes = distinct_axes(&given, input.rank() + given.len())?;
    axes.sort_unstable();
    let mut shape = input.shape.clone();
    for axis in axes {
        shape.insert(axis, 1);
    }
    input.reshape(shape)
}

pub fn transpose(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let order = match call.attribute("perm") {
        Some(order) if order.ints.len() == input.rank() => distinct_axes(&order.ints, input.rank())?,
        Some(order) => return Err(Fault::Invalid(format!("perm = {:?}", order.ints))),
        None => (0..input.rank()).rev().collect(),
    };
    let permute = |values: &[usize]| order.iter().map(|&axis| values[axis]).collect::<Vec<_>>();
    Ok(input.view(permute(&input.shape), &permute(&strides(&input.shape))))
}

pub fn expand(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let shape = broadcast(&input.shape, &extents("shape", &call.required_integers("shape", 1)?)?)?;
    count(&shape)?;
    let strides = broadcast_strides(&input.shape, shape.len());
    Ok(input.view(shape, &strides))
}
