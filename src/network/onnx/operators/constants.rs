//! Operators whose results are known when the model is read.

use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, extents};
use crate::network::onnx::stored::ElementType;
use crate::network::tensor::{Tensor, count, unravel};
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

pub fn size(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    Ok(Tensor::from_integers(Vec::new(), [call.input(0)?.size() as i64]))
}

pub fn range(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let scalar = |name: &str, index| match call.scalar(name, index)? {
        Some(Element::Known(value)) => Ok(value),
        _ => Err(Fault::NotConstant(format!("the input `{name}`"))),
    };
    let (start, limit, delta) = (scalar("start", 0)?, scalar("limit", 1)?, scalar("delta", 2)?);
    let steps = (&start - &limit).checked_div(&delta).ok_or_else(|| Fault::Invalid("delta = 0".into()))?;
    let length = count(&[-steps.floor().nearest() as usize])?;
    // A runtime may add `delta` again and again, which is exact only on small integers.
    let is_exact =
        [&start, &limit, &delta].iter().all(|x| x.is_integer() && x.nearest().abs() <= f64::from(1 << 23));
    if circuit.is_rounding() && !is_exact {
        return Err(Fault::Unsupported(
            "range in floating point of other numbers than small integers".into(),
        ));
    }
    let value = |index: usize| circuit.affine(delta.clone(), Element::whole(index as i64), start.clone());
    Ok(call.input(0)?.like(vec![length], (0..length).map(value)))
}

pub fn eye_like(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let (input, diagonal) = (call.input(0)?, call.integer("k").unwrap_or(0));
    let [_, columns] = input.shape[..] else {
        return Err(Fault::Invalid(format!("the shape {:?}", input.shape)));
    };
    let entry = |offset: usize| i64::from((offset % columns) as i64 - (offset / columns) as i64 == diagonal);
    let eye = Tensor::from_integers(input.shape.clone(), (0..input.size()).map(entry));
    let kind = call.integer("dtype").map(ElementType::new).transpose()?;
    Ok(eye.typed(kind.map_or(input.integers, ElementType::integers)))
}

pub fn non_zero(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let (input, values) = (call.input(0)?, call.constants("X", 0)?.unwrap_or_default());
    let offsets: Vec<usize> = (0..values.len()).filter(|&offset| values[offset] != 0.0).collect();
    let shape = vec![offsets.len(), input.rank()];
    count(&shape)?;
    let indices = offsets.into_iter().flat_map(|offset| unravel(offset, &input.shape));
    Ok(Tensor::from_integers(shape, indices.map(|index| index as i64)).permute(&[1, 0]))
}
