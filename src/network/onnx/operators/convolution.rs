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
pub struct Groups {
    pub count: usize,
    /// In each group.
    pub channels: usize,
    pub filters: usize,
    /// How many kernels lie between those of neighbouring filters, and of neighbouring channels.
    filter_step: usize,
    channel_step: usize,
}

impl Groups {
    /// Which of the stored kernels joins a channel of a group to one of its filters.
    #[inline]
    pub fn kernel(&self, group: usize, channel: usize, filter: usize) -> usize {
        group * self.filters * self.channels + filter * self.filter_step + channel * self.channel_step
    }
}

pub struct Geometry {
    pub groups: Groups,
    pub window: Window,
}

impl Geometry {
    /// For an input with these spatial extents.
    pub fn of(call: &Call, spatial: &[usize], is_transposed: bool) -> Result<Self, Fault> {
        let (count, (outer, inner, kernel)) = kernels(call)?;
        Ok(if is_transposed {
            let groups = Groups {
                count,
                channels: outer / count,
                filters: inner,
                filter_step: 1,
                channel_step: inner,
            };
            Self { groups, window: Window::transposed(call, spatial, kernel)? }
        } else {
            let groups = Groups {
                count,
                channels: inner,
                filters: outer / count,
                filter_step: inner,
                channel_step: 1,
            };
            Self { groups, window: Window::forward(call, spatial, kernel)? }
        })
    }
}

pub fn forward(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    convolve(call, circuit, false)
}

pub fn transposed(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    convolve(call, circuit, true)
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

fn convolve(call: &Call, circuit: &mut Circuit, is_transposed: bool) -> Result<Tensor, Fault> {
    let (input, weights) = (call.input(0)?, call.input(1)?);
    let (images, channels, spatial) = image_axes(&input.shape)?;
    let Geometry { groups, window } = &Geometry::of(call, spatial, is_transposed)?;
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
                taps().map(move |(channel, tap)| {
                    groups.kernel(group, channel, filter) * kernel_size + tap.kernel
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
