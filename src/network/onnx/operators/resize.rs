//! Resizing by the nearest neighbour. Which neighbour wins a tie depends on rounding, so the
//! coordinates are computed in float32, as onnxruntime does.

use crate::network::circuit::Circuit;
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, extents, unsupported_mode};
use crate::network::tensor::{Tensor, count};

/// How one axis changes.
#[derive(Clone, Copy)]
struct Stretch {
    from: f32,
    to: f32,
    scale: f32,
}

/// Maps an index of the output to a coordinate of the input.
type Transform = fn(f32, Stretch) -> f32;

const ASYMMETRIC: Transform = |index, axis| index / axis.scale;
const HALF_PIXEL: Transform = |index, axis| (index + 0.5) / axis.scale - 0.5;

/// `Upsample`, and `Resize` at opset 10.
pub fn upsample(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let stated =
        call.attribute("scales").map(|scales| scales.floats.iter().map(|&scale| scale.into()).collect());
    let scales = stated.or(call.constants("scales", 1)?).ok_or_else(|| Fault::Missing("`scales`".into()))?;
    if scales.iter().any(|&scale| scale < 1.0) {
        return Err(Fault::Unsupported("scale below 1 before opset 11".into()));
    }
    resample(call, circuit, &scales, &[], ASYMMETRIC, f32::floor)
}

pub fn resize(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    if call.opset < 11 {
        return upsample(call, circuit);
    }
    let transform: Transform = match call.text("coordinate_transformation_mode", "half_pixel") {
        "asymmetric" => ASYMMETRIC,
        "half_pixel" => HALF_PIXEL,
        "pytorch_half_pixel" => |index, axis| if axis.to > 1.0 { HALF_PIXEL(index, axis) } else { 0.0 },
        "tf_half_pixel_for_nn" => |index, axis| (index + 0.5) / axis.scale,
        "align_corners" => |index, axis| index * (axis.from - 1.0) / (axis.to - 1.0).max(1.0),
        other => return Err(unsupported_mode("coordinate_transformation_mode", other)),
    };
    let round: fn(f32) -> f32 = match call.text("nearest_mode", "round_prefer_floor") {
        "round_prefer_floor" => |x| if x.fract() == 0.5 { x.floor() } else { x.round() },
        "round_prefer_ceil" => f32::round,
        "floor" => f32::floor,
        "ceil" => f32::ceil,
        other => return Err(unsupported_mode("nearest_mode", other)),
    };
    match call.text("keep_aspect_ratio_policy", "stretch") {
        "stretch" => {}
        other => return Err(unsupported_mode("keep_aspect_ratio_policy", other)),
    }
    let scales = call.constants("scales", 2)?.unwrap_or_default();
    let sizes = extents("sizes", &call.integers("sizes", 3)?.unwrap_or_default())?;
    resample(call, circuit, &scales, &sizes, transform, round)
}

/// One of `scales` and `sizes` is empty.
fn resample(
    call: &Call,
    circuit: &mut Circuit,
    scales: &[f64],
    sizes: &[usize],
    transform: Transform,
    round: fn(f32) -> f32,
) -> Result<Tensor, Fault> {
    let mut result = call.input(0)?.clone();
    match call.text("mode", "nearest") {
        "nearest" => {}
        other => return Err(unsupported_mode("mode", other)),
    }
    // The axes are an attribute only.
    let axes = call.axes(usize::MAX, result.rank())?.unwrap_or_else(|| (0..result.rank()).collect());
    let lengths = (scales.len().min(sizes.len()), scales.len().max(sizes.len()));
    if lengths != (0, axes.len()) || result.size() == 0 || !scales.iter().all(|&scale| scale > 0.0) {
        return Err(Fault::Invalid(format!("resizing {:?} by {scales:?} or to {sizes:?}", result.shape)));
    }
    for (index, axis) in axes.into_iter().enumerate() {
        let last = result.shape[axis].saturating_sub(1);
        let from = result.shape[axis] as f32;
        let stretch = match scales.get(index).map(|&scale| scale as f32) {
            Some(scale) => Stretch { from, to: (from * scale).floor(), scale },
            None => Stretch { from, to: sizes[index] as f32, scale: sizes[index] as f32 / from },
        };
        if stretch.scale != 1.0 {
            let nearest = |index: usize| (round(transform(index as f32, stretch)) as usize).min(last);
            result = result.pick(axis, (0..count(&[stretch.to as usize])?).map(nearest))?;
            circuit.budget.afford(result.cost())?;
        }
    }
    Ok(result)
}
