//! Operators that take parts of tensors, or put parts together.

use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, extents, unsupported_mode};
use crate::network::tensor::{Tensor, count};

pub fn concat(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let first = call.input(0)?;
    join(first, &Vec::from_iter(call.further_inputs()), call.axis(1, first.rank())?)
}

pub fn join(first: &Tensor, rest: &[&Tensor], axis: usize) -> Result<Tensor, Fault> {
    let mut shape = first.shape.clone();
    for next in rest {
        if next.rank() != first.rank()
            || (0..first.rank()).any(|other| other != axis && next.shape[other] != shape[other])
        {
            return Err(Fault::Mismatch(first.shape.clone(), next.shape.clone()));
        }
        shape[axis] += next.shape[axis];
    }
    let mut elements = Vec::with_capacity(count(&shape)?);
    for outer in 0..shape[..axis].iter().product() {
        for part in [&first].into_iter().chain(rest) {
            let run: usize = part.shape[axis..].iter().product();
            elements.extend((0..run).map(|inner| part.get(outer * run + inner)));
        }
    }
    Ok(first.like(shape, elements))
}

pub fn split(call: &Call) -> Result<Vec<Tensor>, Fault> {
    let input = call.input(0)?;
    let axis = call.axis(0, input.rank())?;
    let (extent, parts) = (input.shape[axis], call.node.output.len());
    let lengths = match call.integers("split", 1)?.filter(|lengths| !lengths.is_empty()) {
        Some(lengths) => extents("split", &lengths)?,
        None => {
            let share = extent.div_ceil(parts.max(1));
            (0..parts).map(|part| share.min(extent.saturating_sub(part * share))).collect()
        }
    };
    let stated_parts = call.integer("num_outputs").unwrap_or(parts as i64);
    if lengths.len() != parts || stated_parts != parts as i64 || lengths.iter().sum::<usize>() != extent {
        return Err(Fault::Invalid(format!("a split of {extent} into {lengths:?}")));
    }
    let mut indices = 0..extent;
    lengths.into_iter().map(|length| input.pick(axis, indices.by_ref().take(length))).collect()
}

pub fn slice(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let mut result = call.input(0)?.clone();
    let (starts, ends) = (call.required_integers("starts", 1)?, call.required_integers("ends", 2)?);
    let axes = call.axes(3, result.rank())?.unwrap_or_else(|| (0..starts.len().min(result.rank())).collect());
    let steps = call.integers("steps", 4)?.unwrap_or(vec![1; starts.len()]);
    if [ends.len(), axes.len(), steps.len()] != [starts.len(); 3] || steps.contains(&0) {
        return Err(Fault::Invalid(format!("the slice from {starts:?} to {ends:?} in steps of {steps:?}")));
    }
    for (index, axis) in axes.into_iter().enumerate() {
        let extent = result.shape[axis] as i64;
        let [start, end] = [starts[index], ends[index]].map(|at| if at < 0 { at + extent } else { at });
        let step = usize::try_from(steps[index].unsigned_abs()).unwrap_or(usize::MAX);
        let clamp = |at: i64| at.clamp(0, extent) as usize;
        result = if steps[index] > 0 {
            result.pick(axis, (clamp(start)..clamp(end)).step_by(step))?
        } else {
            let after = |at: i64| clamp(at.saturating_add(1));
            result.pick(axis, (after(end)..after(start.max(0))).rev().step_by(step))?
        };
        circuit.budget.afford(result.cost())?;
    }
    Ok(result)
}

pub fn pad(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let mut result = call.input(0)?.clone();
    let (pads, fill) =
        (call.required_integers("pads", 1)?, call.scalar("value", 2)?.unwrap_or(Element::ZERO));
    let axes = call.axes(3, result.rank())?.unwrap_or_else(|| (0..result.rank()).collect());
    let invalid = || Fault::Invalid(format!("pads = {pads:?}"));
    if pads.len() != 2 * axes.len() {
        return Err(invalid());
    }
    extents("pads", &pads.iter().map(|pad| pad.saturating_abs()).collect::<Vec<_>>())?;
    // Where an index outside `0..extent` takes its value from.
    let mode = call.text("mode", "constant");
    let source: fn(i64, i64) -> Option<i64> = match mode {
        "constant" => |_, _| None,
        "edge" => |index, extent| Some(index.clamp(0, extent - 1)),
        "wrap" => |index, extent| Some(index.rem_euclid(extent)),
        "reflect" => |index, extent| {
            Some(extent - 1 - (index.rem_euclid((2 * extent - 2).max(1)) - (extent - 1)).abs())
        },
        other => return Err(unsupported_mode("mode", other)),
    };
    for (index, &axis) in axes.iter().enumerate() {
        // A negative pad crops, and does so first.
        let (before, after) = (pads[index], pads[axes.len() + index]);
        let kept = result.shape[axis] as i64 + before.min(0) + after.min(0);
        let length = before.max(0) + kept + after.max(0);
        // A crop may reach into the padding at the other end. Only a constant can fill what is left then.
        if length < 0 || (kept <= 0 && length > 0 && mode != "constant") {
            return Err(invalid());
        }
        count(&[length as usize])?;
        let locate = |at: i64| if (0..kept).contains(&at) { Some(at) } else { source(at, kept) };
        let indices = (-before.max(0)..kept + after.max(0))
            .map(|at| locate(at).map(|at| (at - before.min(0)) as usize));
        result = result.pick_or(axis, &indices.collect::<Vec<_>>(), &fill)?;
        circuit.budget.afford(result.cost())?;
    }
    Ok(result)
}

/// Keeps the upper or the lower triangle of each matrix.
pub fn triangle(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let [.., rows, columns] = input.shape[..] else {
        return Err(Fault::Invalid(format!("the shape {:?}", input.shape)));
    };
    let (border, is_upper) = (call.constant_integer("k", 1)?.unwrap_or(0), call.flag("upper", true));
    let entry = |offset: usize| {
        let diagonal = (offset % columns) as i64 - (offset / columns % rows) as i64;
        if diagonal == border || (diagonal > border) == is_upper { input.get(offset) } else { Element::ZERO }
    };
    Ok(input.like(input.shape.clone(), (0..input.size()).map(entry)))
}

pub fn compress(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let input =
        if call.attribute("axis").is_some() { input.clone() } else { input.reshape(vec![input.size()])? };
    let axis = call.axis(0, input.rank())?;
    let marks = call.constants("condition", 1)?.ok_or_else(|| Fault::Missing("`condition`".into()))?;
    input.pick(axis, (0..marks.len().min(input.shape[axis])).filter(|&index| marks[index] != 0.0))
}
