//! Operators that change a tensor's shape or order, and keep all its elements.

use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, distinct_axes, extents, unsupported_mode};
use crate::network::tensor::{
    Integers, Tensor, broadcast, broadcast_strides, check_rank, checked_size, count,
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
    Ok(input.permute(&order))
}

pub fn expand(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let shape = broadcast(&input.shape, &extents("shape", &call.required_integers("shape", 1)?)?)?;
    count(&shape)?;
    let strides = broadcast_strides(&input.shape, shape.len());
    Ok(input.view(shape, &strides))
}

pub fn tile(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let (input, repeats) = (call.input(0)?, extents("repeats", &call.required_integers("repeats", 1)?)?);
    if repeats.len() != input.rank() {
        return Err(Fault::Mismatch(input.shape.clone(), repeats));
    }
    repeats.into_iter().enumerate().try_fold(input.clone(), |result, (axis, times)| {
        circuit.budget.afford(result.cost())?;
        let extent = result.shape[axis];
        result.pick(axis, (0..count(&[extent, times])?).map(|index| index % extent))
    })
}

/// PyTorch's pixel shuffle.
pub fn depth_to_space(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let (input, [images, channels, height, width], block, is_blocks_first) = blocks(call)?;
    let depth = channels / (block * block);
    let moved = match is_blocks_first {
        true => input.reshape(vec![images, block, block, depth, height, width])?.permute(&[0, 3, 4, 1, 5, 2]),
        false => {
            input.reshape(vec![images, depth, block, block, height, width])?.permute(&[0, 1, 4, 2, 5, 3])
        }
    };
    moved.reshape(vec![images, depth, height * block, width * block])
}

pub fn space_to_depth(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let (input, [images, channels, height, width], block, is_blocks_first) = blocks(call)?;
    let (height, width) = (height / block, width / block);
    let order = if is_blocks_first { [0, 3, 5, 1, 2, 4] } else { [0, 1, 3, 5, 2, 4] };
    let moved = input.reshape(vec![images, channels, height, block, width, block])?.permute(&order);
    moved.reshape(vec![images, channels * block * block, height, width])
}

/// The input and its extents, the size of a block, and whether the place in a block comes before the channel.
fn blocks<'a>(call: &'a Call) -> Result<(&'a Tensor, [usize; 4], usize, bool), Fault> {
    let input = call.input(0)?;
    let shape =
        input.shape[..].try_into().map_err(|_| Fault::Invalid(format!("the shape {:?}", input.shape)))?;
    match call.text("mode", "DCR") {
        mode @ ("DCR" | "CRD") => Ok((input, shape, call.extent("blocksize")?, mode == "DCR")),
        other => Err(unsupported_mode("mode", other)),
    }
}
