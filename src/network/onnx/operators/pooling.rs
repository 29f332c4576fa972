//! The largest or the mean value under a sliding window.

use super::reduction;
use super::window::{Field, Window, image_axes};
use crate::formula::Relation;
use crate::network::budget::ELEMENT;
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::tensor::{Integers, Tensor, count, strided, strides};

/// The maxima and, if the graph uses them, their indices.
pub fn max(call: &Call, circuit: &mut Circuit) -> Result<Vec<Tensor>, Fault> {
    let maxima = pool(call, circuit, |circuit, values, _, _| reduction::max(circuit, &values))?;
    let indices = (call.needed_results > 1).then(|| indices_of_maxima(call, circuit)).transpose()?;
    Ok([maxima].into_iter().chain(indices).collect())
}

/// An index counts through the whole input, and the first of several equal maxima wins.
fn indices_of_maxima(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let spatial = image_axes(&call.input(0)?.shape)?.2;
    count(spatial)?;
    let reversed = |list: &[usize]| list.iter().rev().copied().collect::<Vec<_>>();
    let is_column_major = call.flag("storage_order", false);
    let steps = if is_column_major { reversed(&strides(&reversed(spatial))) } else { strides(spatial) };
    let places = strided(spatial, &steps);
    let indices = pool(call, circuit, |circuit, values, field, start| {
        let indices = field.taps.iter().map(|tap| i32::try_from(start + places[tap.input]).ok());
        let indices = indices.map(|index| Some(Element::Known(index?.into()))).collect::<Option<Vec<_>>>()?;
        let best = values.into_iter().zip(indices).reduce(|(best, best_index), (value, index)| {
            let wins = circuit.binary(Binary::Compare(Relation::Less), best.clone(), value.clone());
            (circuit.binary(Binary::Max, best, value), circuit.choose(wins, index, best_index))
        });
        best.map(|(_, index)| index)
    })?;
    Ok(indices.typed(Some(Integers::INT64)))
}

/// Where `ceil_mode` lets a window overhang the padding, the overhang never counts, as in onnxruntime.
pub fn average(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let counts_padding = call.flag("count_include_pad", false);
    pool(call, circuit, |circuit, mut values, field, _| {
        if counts_padding {
            values.resize(field.padded, Element::ZERO);
        }
        reduction::mean(circuit, &values)
    })
}

pub fn norm(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let norm = reduction::stated_norm(call)?;
    pool(call, circuit, |circuit, values, _, _| norm(circuit, &values))
}

/// `reduce` gets the values under a window, its field, and the offset at which their channel starts.
fn pool(
    call: &Call,
    circuit: &mut Circuit,
    reduce: impl Fn(&mut Circuit, Vec<Element>, &Field, usize) -> Option<Element>,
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
                reduce(circuit, values, field, channel * plane)
                    .ok_or_else(|| Fault::Invalid("a window over padding alone".into()))?,
            );
        }
    }
    Ok(input.like(shape, output))
}
