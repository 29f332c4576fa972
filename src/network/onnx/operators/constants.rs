//! Operators whose results are known when the model is read.

use crate::network::circuit::Circuit;
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, extents};
use crate::network::tensor::{Tensor, count};
use crate::numbers::Number;

pub fn constant(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    if let Some(attribute) = call.attribute("value_float") {
        Tensor::from_floats(Vec::new(), [attribute.f.into()])
    } else if let Some(attribute) = call.attribute("value_floats") {
        Tensor::from_floats(vec![attribute.floats.len()], attribute.floats.iter().map(|&value| value.into()))
    } else if let Some(value) = call.integer("value_int") {
        Ok(Tensor::from_integers(Vec::new(), [value]))
    } else if let Some(attribute) = call.attribute("value_ints") {
        Ok(Tensor::from_integers(vec![attribute.ints.len()], attribute.ints.iter().copied()))
    } else {
        call.tensor("value", &mut circuit.budget)?
            .ok_or_else(|| Fault::Missing("a dense numeric value".into()))
    }
}

pub fn of_shape(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let shape = extents("shape", &call.required_integers("shape", 0)?)?;
    let value = call
        .tensor("value", &mut circuit.budget)?
        .unwrap_or(Tensor::scalar(Number::ZERO))
        .reshape(Vec::new())?;
    let size = count(&shape)?;
    Ok(value.like(shape, std::iter::repeat_n(value.get(0), size)))
}

pub fn shape(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let shape = &call.input(0)?.shape;
    let rank = shape.len() as i64;
    let [start, end] = [call.integer("start").unwrap_or(0), call.integer("end").unwrap_or(rank)]
        .map(|axis| if axis < 0 { axis + rank } else { axis }.clamp(0, rank) as usize);
    let part = &shape[start..end.max(start)];
    Ok(Tensor::from_integers(vec![part.len()], part.iter().map(|&extent| extent as i64)))
}
