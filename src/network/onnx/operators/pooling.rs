//! The largest or the mean value under a sliding window.

use super::reduction;
use super::window::{Field, Window, image_axes};
use crate::network::budget::ELEMENT;
use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::tensor::{Tensor, count};

pub fn max(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    pool(call, circuit, |circuit, values, _| reduction::max(circuit, &values))
}

pub fn average(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let counts_padding = call.flag("count_include_pad", false);
    pool(call, circuit, |circuit, mut values, field| {
        if counts_padding {
            values.resize(field.padded, Element::ZERO);
        }
        reduction::mean(circuit, &values)
    })
}

fn pool(
    call: &Call,
    circuit: &mut Circuit,
    reduce: impl Fn(&mut Circuit, Vec<Element>, &Field) -> Option<Element>,
) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let (images, channels, spatial) = image_axes(&input.shape)?;
    let kernel = call.extents("kernel_shape", spatial.len(), 1)?;
    let kernel = kernel.ok_or_else(|| Fault::Missing("`kernel_shape`".into()))?;
    let window = Window::forward(call, spatial, &kernel)?;
    let (shape, fields, plane) =
        (window.output_shape(images, channels)?, window.fields(&mut circuit.budget)?, count(spatial)?);
    circuit.budget.afford(count(&shape)? * count(&kernel)? * ELEMENT)?;
    let mut output = Vec::new();
    for channel in 0..images * channels {
        for field in &fields {
            let values = field.taps.iter().map(|tap| input.get(channel * plane + tap.input)).collect();
            output.push(
                reduce(circuit, values, field)
                    .ok_or_else(|| Fault::Invalid("a window over padding alone".into()))?,
            );
        }
    }
    Ok(input.like(shape, output))
}
