//! Resizing, one axis after another. Which neighbour is nearest at a tie depends on rounding, so the
//! coordinates are computed in float32, as onnxruntime does.

use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, extents, unsupported_mode};
use crate::network::tensor::{Tensor, count, finite};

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

/// The weights of the neighbours of a place between two elements.
#[derive(Clone, Copy)]
struct Kernel {
    /// The coefficient of Keys's cubic convolution. Without one, the weights are linear.
    cubic: Option<f64>,
    /// Whether neighbours outside the tensor are left out, rather than copied from its edge.
    excludes_outside: bool,
}

impl Kernel {
    /// None for the nearest neighbour.
    fn new(call: &Call) -> Result<Option<Self>, Fault> {
        let (coefficient, antialiases) =
            (call.number("cubic_coeff_a", -0.75)?, call.flag("antialias", false));
        let excludes_outside = call.flag("exclude_outside", false);
        match call.text("mode", "nearest") {
            "nearest" => Ok(None),
            _ if antialiases => Err(Fault::Unsupported("antialiasing".into())),
            "linear" | "bilinear" => Ok(Some(Self { cubic: None, excludes_outside })),
            "cubic" => Ok(Some(Self { cubic: Some(coefficient.nearest()), excludes_outside })),
            other => Err(unsupported_mode("mode", other)),
        }
    }

    fn weight(self, distance: f64) -> f64 {
        match self.cubic {
            None => (1.0 - distance).max(0.0),
            Some(a) if distance <= 1.0 => ((a + 2.0) * distance - (a + 3.0)) * distance * distance + 1.0,
            Some(a) => a * (distance - 1.0) * (distance - 2.0) * (distance - 2.0),
        }
    }

    fn interpolate(
        self,
        circuit: &mut Circuit,
        input: &Tensor,
        axis: usize,
        places: impl Iterator<Item = f32>,
    ) -> Result<Tensor, Fault> {
        let (last, mut taps) = ((input.shape[axis] - 1) as f64, [const { Vec::new() }; 4]);
        for place in places.map(f64::from) {
            let neighbours = [-1.0, 0.0, 1.0, 2.0].map(|step| place.floor() + step);
            let counts = |at: f64| !self.excludes_outside || (0.0..=last).contains(&at);
            let weights = neighbours.map(|at| if counts(at) { self.weight((at - place).abs()) } else { 0.0 });
            let total: f64 = if self.excludes_outside { weights.iter().sum() } else { 1.0 };
            for ((tap, at), weight) in taps.iter_mut().zip(neighbours).zip(weights) {
                tap.push((at.clamp(0.0, last) as usize, Element::Known(finite(weight / total)?)));
            }
        }
        let [a, b, c, d] = taps.map(|tap| {
            let (indices, weights): (Vec<usize>, Vec<Element>) = tap.into_iter().unzip();
            let values = input.pick(axis, indices.into_iter())?;
            circuit.budget.afford(values.cost())?;
            let weights = Tensor::new(vec![weights.len()], weights).along(axis, input.rank())?;
            Tensor::zip([&weights, &values], |[weight, x]| {
                // A runtime works out the place in floating point, which moves each weight.
                let error = circuit.noise(x.clone(), 16.0 * (last + 4.0));
                let product = circuit.multiply(weight, x);
                if error == Element::ZERO { product } else { circuit.total([product, error]) }
            })
        });
        Tensor::zip([&a?, &b?, &c?, &d?], |summands| circuit.total(summands))
    }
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
    let kernel = Kernel::new(call)?;
    if kernel.is_some() && result.integers.is_some() {
        return Err(Fault::Unsupported("interpolation of integers".into()));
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
        if let Some(kernel) = kernel.filter(|_| stretch.scale != 1.0) {
            // The specification takes the length before it is rounded down here, and onnxruntime the one after.
            let unrounded = Stretch { to: from * stretch.scale, ..stretch };
            if !scales.is_empty() && transform(1.0, stretch) != transform(1.0, unrounded) {
                return Err(Fault::Unsupported(
                    "scale that gives no whole length, with aligned corners".into(),
                ));
            }
            let places = (0..count(&[stretch.to as usize])?).map(|index| transform(index as f32, stretch));
            result = kernel.interpolate(circuit, &result, axis, places)?;
        } else if stretch.scale != 1.0 {
            let nearest = |index: usize| (round(transform(index as f32, stretch)) as usize).min(last);
            result = result.pick(axis, (0..count(&[stretch.to as usize])?).map(nearest))?;
            circuit.budget.afford(result.cost())?;
        }
    }
    Ok(result)
}
