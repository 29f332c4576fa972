//! Scaled dot-product attention, as one operator.

use super::{dense, indexing, softmax};
use crate::formula::Function;
use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::tensor::{Tensor, count};

const MASKED: Element = Element::Infinite { is_negative: true };

/// The result, the keys and the values with their past, and the scores at the stage that the node asks for.
pub fn attention(call: &Call, circuit: &mut Circuit) -> Result<Vec<Tensor>, Fault> {
    let queries = by_head(call, 0, "q_num_heads")?;
    let [keys, values] =
        [1, 2].map(|index| match (by_head(call, index, "kv_num_heads")?, call.optional(index + 3)) {
            (present, Some(past)) if past.rank() == 4 => indexing::join(past, &[&present], 2),
            (present, Some(past)) => Err(Fault::Mismatch(past.shape.clone(), present.shape)),
            (present, None) => Ok(present),
        });
    let (keys, values, heads) = (keys?, values?, queries.shape[1]);
    // Several heads of the queries may share one of the keys and values.
    let shared = |tensor: &Tensor| match heads.checked_div(tensor.shape[1]) {
        Some(share @ 1..) if share * tensor.shape[1] == heads => {
            tensor.pick(1, (0..heads).map(|head| head / share))
        }
        _ => Err(Fault::Mismatch(queries.shape.clone(), tensor.shape.clone())),
    };
    let scale = match call.attribute("scale") {
        Some(_) => Element::Known(call.number("scale", 1.0)?),
        None => {
            let root = circuit.apply(Function::Root(2), Element::whole(queries.shape[3] as i64));
            circuit.divide(Element::ONE, root)
        }
    };
    let products = dense::product(circuit, &queries, &shared(&keys)?.permute(&[0, 1, 3, 2]))?;
    let scaled = products.map(|product| circuit.multiply(scale.clone(), product));
    let cap = call.number("softcap", 0.0)?;
    let capped = scaled.map(|score| {
        if !cap.is_positive() {
            return score;
        }
        let ratio = circuit.divide(score, Element::Known(cap.clone()));
        let bent = circuit.apply(Function::Tanh, ratio);
        circuit.sum([(cap.clone(), bent)])
    });
    let (mask, window) = (mask(call, keys.shape[2])?, window(call, &capped.shape)?);
    let biased = Tensor::zip([&capped, &mask, &window], |summands| circuit.total(summands))?;
    let weights = biased.map_groups(
        |axis| axis == 3,
        |scores| match scores.iter().all(|score| *score == MASKED) {
            true => vec![Element::ZERO; scores.len()],
            false => softmax::probabilities(circuit, scores),
        },
    );
    let mut result = dense::product(circuit, &weights, &shared(&values)?)?;
    if let (3, &[images, heads, length, width]) = (call.input(0)?.rank(), &result.shape[..]) {
        result = result.permute(&[0, 2, 1, 3]).reshape(vec![images, length, heads * width])?;
    }
    let stage = call.integer("qk_matmul_output_mode").unwrap_or(0);
    let scores = (0..).zip([scaled, capped, biased, weights]).find(|&(number, _)| number == stage);
    let (_, scores) = scores.ok_or_else(|| Fault::Invalid(format!("qk_matmul_output_mode = {stage}")))?;
    Ok(vec![result, keys, values, scores])
}

/// An input with the axes: batch, head, position and feature.
fn by_head(call: &Call, index: usize, heads: &str) -> Result<Tensor, Fault> {
    let input = call.input(index)?;
    match input.shape[..] {
        [_, own, _, _] if call.integer(heads).is_none_or(|stated| stated == own as i64) => Ok(input.clone()),
        [images, length, width] => {
            let heads = call.extent(heads)?;
            Ok(input.reshape(vec![images, length, heads, width / heads])?.permute(&[0, 2, 1, 3]))
        }
        _ => Err(Fault::Invalid(format!("the shape {:?}", input.shape))),
    }
}

/// What the mask adds to the scores. Keys beyond its end are masked.
fn mask(call: &Call, keys: usize) -> Result<Tensor, Fault> {
    let Some(mask) = call.optional(3) else { return Ok(Tensor::new(Vec::new(), [Element::ZERO])) };
    let mask = match mask.integers {
        Some(integers) if integers.bits == 1 && !mask.is_known() => {
            return Err(Fault::NotConstant("a Boolean mask".into()));
        }
        Some(integers) if integers.bits == 1 => {
            mask.map(|keeps| if keeps == Element::ZERO { MASKED } else { Element::ZERO })
        }
        _ => mask.clone(),
    };
    let Some((&given, outer)) = mask.shape.split_last() else { return Ok(mask) };
    let indices: Vec<Option<usize>> = (0..keys).map(|key| (key < given).then_some(key)).collect();
    mask.pick_or(outer.len(), &indices, &MASKED)
}

/// Masks the keys that lie in the future, outside the sliding window, or in the padding.
fn window(call: &Call, shape: &[usize]) -> Result<Tensor, Fault> {
    let (images, queries, keys) = (shape[0], shape[2] as i64, shape[3] as i64);
    let reach = |name| call.integer(name).filter(|&size| size >= 0).unwrap_or(i64::MAX);
    let (back, ahead) = (reach("left_window_size"), reach("right_window_size"));
    let ahead = if call.flag("is_causal", false) { 0 } else { ahead };
    let (lengths, past) =
        (call.integers("nonpad_kv_seqlen", 6)?, call.optional(4).map(|past| past.shape[2] as i64));
    if lengths.as_ref().is_some_and(|lengths| {
        lengths.len() != images || past.is_some() || lengths.iter().any(|length| !(0..=keys).contains(length))
    }) {
        return Err(Fault::Invalid("`nonpad_kv_seqlen`".into()));
    }
    let shape = vec![images, 1, shape[2], shape[3]];
    let mut bias = Vec::with_capacity(count(&shape)?);
    for image in 0..images {
        let length = lengths.as_ref().map(|lengths| lengths[image]);
        let first = length.map(|length| length - queries).or(past).unwrap_or(0);
        for query in first..first + queries {
            let is_seen =
                |key: i64| query - key <= back && key - query <= ahead && key < length.unwrap_or(keys);
            bias.extend((0..keys).map(|key| if is_seen(key) { Element::ZERO } else { MASKED }));
        }
    }
    Ok(Tensor::new(shape, bias))
}
