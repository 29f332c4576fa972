//! The operators of the domain `ai.onnx.ml` that stand around scikit-learn's linear models and MLPs.

use super::{dense, gathering, indexing, normalisation, reduction, softmax};
use crate::formula::{Function, Relation};
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, unsupported_mode};
use crate::network::tensor::{Integers, Tensor};
use crate::numbers::Number;

/// A tensor as a matrix with a row for each sample.
fn samples(input: &Tensor) -> Result<Tensor, Fault> {
    match input.shape[..] {
        [rows, _, ..] => input.reshape(vec![rows, input.shape[1..].iter().product()]),
        _ => input.reshape(vec![1, input.size()]),
    }
    .map(|matrix| matrix.typed(None))
}

/// `(x - offset) * scale`
pub fn scaler(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let offset = call.numbers("offset")?.unwrap_or(Tensor::scalar(Number::ZERO));
    let scale = call.numbers("scale")?.unwrap_or(Tensor::scalar(Number::ONE));
    Tensor::zip([call.input(0)?, &offset, &scale], |[x, offset, scale]| {
        let centred = circuit.subtract(x, offset);
        circuit.multiply(scale, centred)
    })
    .map(|scaled| scaled.typed(None))
}

pub fn normaliser(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let rows = samples(input)?;
    let result = match call.text("norm", "MAX") {
        "MAX" => normalisation::divide_by(circuit, &rows, 1, reduction::max),
        "L1" => normalisation::divide_by(circuit, &rows, 1, reduction::norm(1)),
        "L2" => {
            // onnxruntime takes the root of x² / Σ x², so an underflow of the square or of that ratio costs this much.
            let lost = 2.0 * f64::from(f32::MIN_POSITIVE).sqrt();
            let rows = rows.map(|x| circuit.widened(x, lost));
            let shares = normalisation::divide_by(circuit, &rows, 1, reduction::norm(2))?;
            Ok(shares.map(|share| circuit.widened(share, lost)))
        }
        other => Err(unsupported_mode("norm", other)),
    };
    result?.reshape(input.shape.clone())
}

pub fn binariser(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let threshold = Element::Known(call.number("threshold", 0.0)?);
    Ok(call.input(0)?.map(|x| circuit.exceeds(x, threshold.clone())))
}

/// No real number is NaN, so that as the mark of a missing value changes nothing.
pub fn imputer(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let fills = call
        .numbers("imputed_value_floats")?
        .ok_or_else(|| Fault::Missing("`imputed_value_floats`".into()))?;
    let mark = call.attribute("replaced_value_float").map_or(0.0, |attribute| attribute.f);
    let Some(mark) = Number::from_f64(mark.into()) else { return Ok(input.clone()) };
    Tensor::zip([input, &fills], |[x, fill]| {
        let is_missing =
            circuit.binary(Binary::Compare(Relation::Equal), x.clone(), Element::Known(mark.clone()));
        circuit.choose(is_missing, fill, x)
    })
}

pub fn extract_features(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let (input, indices) = (call.input(0)?, call.input(1)?);
    let input = if input.rank() > 1 { input.clone() } else { input.reshape(vec![1, input.size()])? };
    gathering::take(circuit, &input, &indices.reshape(vec![indices.size()])?, input.rank() - 1)
}

pub fn join_features(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let parts = (0..call.input_count().max(1)).map(|index| samples(call.input(index)?));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    let widths: Vec<usize> = parts.iter().map(|part| part.shape[1]).collect();
    match call.extents("inputdimensions", parts.len(), 0)? {
        Some(stated) if stated != widths => Err(Fault::Mismatch(stated, widths)),
        _ => indexing::join(&parts[0], &Vec::from_iter(&parts[1..]), 1),
    }
}

/// A runtime pairs each score with its label. Here the scores stay a tensor, in the order of the labels.
pub fn zip_map(call: &Call, _: &mut Circuit) -> Result<Tensor, Fault> {
    let (input, count) = (call.input(0)?, labels(call, "classlabels_int64s")?.size());
    if input.shape.last() == Some(&count) {
        Ok(input.clone())
    } else {
        Err(Fault::Mismatch(input.shape.clone(), vec![count]))
    }
}

pub fn linear_regressor(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let targets = if call.attribute("targets").is_some() { call.extent("targets")? } else { 1 };
    match call.text("post_transform", "NONE") {
        "NONE" => linear(call, circuit, targets),
        other => Err(unsupported_mode("post_transform", other)),
    }
}

/// The labels and the scores. A third result, which no graph can name, is the scores before their transformation.
pub fn linear_classifier(call: &Call, circuit: &mut Circuit) -> Result<Vec<Tensor>, Fault> {
    // It only says how the model was trained.
    call.attribute("multi_class");
    let labels = labels(call, "classlabels_ints")?;
    let raw = linear(call, circuit, labels.size())?;
    let label = |circuit: &mut Circuit, scores: &[Element]| {
        let leader = circuit.exactly(|circuit| circuit.leader(scores));
        Some(circuit.exactly(|circuit| circuit.select(&leader, &Vec::from_iter(labels.elements()))))
    };
    let chosen = reduction::reduce(circuit, &raw, |axis| axis == 1, false, label)?.typed(labels.integers);
    let scores = match call.text("post_transform", "NONE") {
        "NONE" => raw.clone(),
        "LOGISTIC" => raw.map(|z| circuit.apply(Function::Sigmoid, z)),
        "SOFTMAX" => raw.map_groups(|axis| axis == 1, |logits| softmax::probabilities(circuit, logits)),
        other => return Err(unsupported_mode("post_transform", other)),
    };
    Ok(vec![chosen, scores, raw])
}

/// The classes' labels: the texts, or else the integers in this attribute.
fn labels(call: &Call, name: &str) -> Result<Tensor, Fault> {
    let texts = call.attribute("classlabels_strings").map_or(0, |attribute| attribute.strings.len());
    match (call.attribute(name).map_or(&[][..], |attribute| &attribute.ints), texts) {
        ([], 0) => Err(Fault::Missing("the list of labels".into())),
        (values, 0) => Ok(Tensor::from_integers(vec![values.len()], values.iter().copied())),
        _ => Ok(Tensor::from_integers(vec![texts], 0..texts as i64).typed(Some(Integers::TEXT))),
    }
}

fn linear(call: &Call, circuit: &mut Circuit, outputs: usize) -> Result<Tensor, Fault> {
    let input = samples(call.input(0)?)?;
    let weights = call.numbers("coefficients")?.ok_or_else(|| Fault::Missing("`coefficients`".into()))?;
    let sums =
        dense::product(circuit, &input, &weights.reshape(vec![outputs, input.shape[1]])?.permute(&[1, 0]))?;
    let Some(intercepts) = call.numbers("intercepts")? else { return Ok(sums) };
    Tensor::zip([&sums, &intercepts.reshape(vec![outputs])?], |pair| circuit.total(pair))
}
