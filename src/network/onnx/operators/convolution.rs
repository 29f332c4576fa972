//! Convolutions, which stay sparse: each output is one row over its receptive field. The filters
//! at one position share their operands, and the positions of one filter share its weights.

use rustc_hash::FxHashMap;

use super::window::{Tap, Window, image_axes};
use crate::formula::Weights;
use crate::network::budget::WEIGHT;
use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, extents};
use crate::network::tensor::{Tensor, count};
use crate::numbers::Number;

/// How the channels and filters divide into groups that do not mix.
struct Groups {
    count: usize,
    /// In each group.
    channels: usize,
    filters: usize,
    /// How many kernels lie between those of neighbouring filters, and of neighbouring channels.
    filter_step: usize,
    channel_step: usize,
}

pub fn forward(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let (count, (filters, channels, kernel)) = kernels(call)?;
    let groups = Groups { count, channels, filters: filters / count, filter_step: channels, channel_step: 1 };
    let window = Window::forward(call, image_axes(&call.input(0)?.shape)?.2, kernel)?;
    convolve(call, circuit, &window, &groups)
}

pub fn transposed(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let (count, (channels, filters, kernel)) = kernels(call)?;
    let groups = Groups { count, channels: channels / count, filters, filter_step: 1, channel_step: filters };
    let window = Window::transposed(call, image_axes(&call.input(0)?.shape)?.2, kernel)?;
    convolve(call, circuit, &window, &groups)
}

/// Two extents, and the spatial ones.
type Axes<'a> = (usize, usize, &'a [usize]);

/// The number of groups, which divides the weights' first axis, and the weights' axes.
fn kernels<'a>(call: &'a Call) -> Result<(usize, Axes<'a>), Fault> {
    let weights = call.input(1)?;
    let groups = extents("group", &[call.integer("group").unwrap_or(1)])?[0];
    let axes = image_axes(&weights.shape)?;
    if weights.size() == 0 || !axes.0.is_multiple_of(groups) {
        Err(Fault::Invalid(format!("group = {groups}, for the shape {:?},", weights.shape)))
    } else {
        Ok((groups, axes))
    }
}

fn convolve(call: &Call, circuit: &mut Circuit, window: &Window, groups: &Groups) -> Result<Tensor, Fault> {
    let (input, weights) = (call.input(0)?, call.input(1)?);
    let (images, channels, spatial) = image_axes(&input.shape)?;
    if channels != groups.count * groups.channels {
        return Err(Fault::Mismatch(input.shape.clone(), weights.shape.clone()));
    }
    let filters = groups.count * groups.filters;
    let biases = call.optional(2).map(|biases| biases.reshape(vec![filters])).transpose()?;
    let (shape, fields) = (window.output_shape(images, filters)?, window.fields(&mut circuit.budget)?);
    let (plane, kernel_size) = (count(spatial)?, count(&weights.shape[2..])?);
    let mut output = vec![Element::ZERO; count(&shape)?];
    // Near the border some taps fall off the input. Each pattern of taps has its own weights.
    let mut rows: FxHashMap<(usize, Vec<usize>), Vec<Weights>> = FxHashMap::default();
    let is_constant = weights.is_known();
    for slab in 0..images * groups.count {
        let group = slab % groups.count;
        for (position, field) in fields.iter().enumerate() {
            let taps =
                || (0..groups.channels).flat_map(|channel| field.taps.iter().map(move |tap| (channel, tap)));
            let operand = |(channel, tap): (usize, &Tap)| {
                input.get((slab * groups.channels + channel) * plane + tap.input)
            };
            let operands = circuit.list(taps().map(operand));
            let offsets = |filter: usize| {
                let first = group * groups.filters * groups.channels + filter * groups.filter_step;
                taps().map(move |(channel, tap)| {
                    (first + channel * groups.channel_step) * kernel_size + tap.kernel
                })
            };
            let row = |filter: usize| weights.weights(offsets(filter));
            let pattern = (group, field.taps.iter().map(|tap| tap.kernel).collect());
            if !rows.contains_key(&pattern) {
                circuit.budget.spend(groups.filters * WEIGHT * (groups.channels * field.taps.len() + 6));
            }
            circuit.budget.check()?;
            let rows = is_constant
                .then(|| &*rows.entry(pattern).or_insert_with(|| (0..groups.filters).map(row).collect()));
            for filter in 0..groups.filters {
                let bias = biases
                    .as_ref()
                    .map_or(Element::ZERO, |biases| biases.get(group * groups.filters + filter));
                output[(slab * groups.filters + filter) * fields.len() + position] = match (rows, bias) {
                    (Some(rows), Element::Known(bias)) if circuit.rounding.precision.is_none() => {
                        circuit.row(operands, rows[filter].clone(), bias)
                    }
                    (rows, bias) => {
                        let response = match rows {
                            Some(rows) => circuit.row(operands, rows[filter].clone(), Number::ZERO),
                            None => {
                                circuit.budget.check()?;
                                circuit.dot(
                                    offsets(filter)
                                        .map(|offset| weights.get(offset))
                                        .zip(taps().map(operand)),
                                )
                            }
                        };
                        circuit.total(biases.is_some().then_some(bias).into_iter().chain([response]))
                    }
                };
            }
        }
    }
    Ok(input.like(shape, output))
}
