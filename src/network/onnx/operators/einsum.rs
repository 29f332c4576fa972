//! Einstein summation, as a chain of matrix products, so that constant weights still make a layer.

use std::collections::BTreeMap;

use super::{dense, reduction};
use crate::network::circuit::Circuit;
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::tensor::{Tensor, broadcast, check_rank, count, strides};

/// The name of an axis. Those under an ellipsis count back from its end, and sort before the letters.
type Label = i32;

/// A tensor, and the distinct labels of its axes.
struct Factor(Tensor, Vec<Label>);

pub fn einsum(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let equation = call.text("equation", "").replace(' ', "");
    let invalid = || Fault::Invalid(format!("the equation {equation:?}, for these inputs,"));
    let (left, right) =
        equation.split_once("->").map_or((&equation[..], None), |(left, right)| (left, Some(right)));
    let inputs: Vec<&Tensor> = [call.input(0)?].into_iter().chain(call.further_inputs()).collect();
    if left.split(',').count() != inputs.len() {
        return Err(invalid());
    }
    check_rank(inputs.len())?;
    let (mut axes, mut subscripts) = (BTreeMap::<Label, (usize, usize)>::new(), Vec::new());
    for (text, input) in left.split(',').zip(&inputs) {
        let unnamed = input.rank().saturating_sub(text.replace("...", "").len());
        let labels =
            labels(text, unnamed).filter(|labels| labels.len() == input.rank()).ok_or_else(invalid)?;
        for (&label, &own) in labels.iter().zip(&input.shape) {
            let (extent, uses) = axes.entry(label).or_insert((1, 0));
            (*extent, *uses) = (broadcast(&[*extent], &[own])?[0], *uses + 1);
        }
        subscripts.push(labels);
    }
    let implied =
        || axes.iter().filter(|&(&label, &(_, uses))| label < 0 || uses == 1).map(|(&label, _)| label);
    let output = right.map_or(Some(implied().collect()), |text| labels(text, axes.range(..0).count()));
    let is_valid = |output: &Vec<Label>| {
        (0..output.len())
            .all(|index| axes.contains_key(&output[index]) && !output[..index].contains(&output[index]))
    };
    let output = output.filter(is_valid).ok_or_else(invalid)?;

    let mut factors =
        inputs.iter().zip(&subscripts).map(|(input, labels)| diagonal(input, labels, |label| axes[&label].0));
    let mut result = factors.next().expect("there is a first input")?;
    for (index, factor) in factors.enumerate() {
        let later = [&subscripts[index + 2..].concat()[..], &output].concat();
        result = contract(circuit, result, factor?, &later)?;
        circuit.budget.afford(result.0.cost())?;
    }
    Ok(result.keep(circuit, &output)?.arrange(&output))
}

fn labels(text: &str, unnamed: usize) -> Option<Vec<Label>> {
    let letters = |text: &str| -> Option<Vec<Label>> {
        text.bytes().map(|letter| letter.is_ascii_alphabetic().then_some(letter.into())).collect()
    };
    let Some((before, after)) = text.split_once("...") else { return letters(text) };
    Some([letters(before)?, (-(unnamed as Label)..0).collect(), letters(after)?].concat())
}

/// Joins the axes that share a label, and broadcasts each to its label's extent.
fn diagonal(input: &Tensor, labels: &[Label], extent: impl Fn(Label) -> usize) -> Result<Factor, Fault> {
    let mut steps = BTreeMap::new();
    for ((&label, &own), stride) in labels.iter().zip(&input.shape).zip(strides(&input.shape)) {
        *steps.entry(label).or_insert(0) += if own == 1 { 0 } else { stride };
    }
    let (labels, steps): (Vec<Label>, Vec<usize>) = steps.into_iter().unzip();
    let shape: Vec<usize> = labels.iter().copied().map(extent).collect();
    count(&shape)?;
    Ok(Factor(input.view(shape, &steps), labels))
}

/// The product of two factors, summed over the axes that are not needed `later`.
fn contract(circuit: &mut Circuit, a: Factor, b: Factor, later: &[Label]) -> Result<Factor, Fault> {
    let a = a.keep(circuit, &[later, &b.1].concat())?;
    let b = b.keep(circuit, &[later, &a.1].concat())?;
    let (shared, rows): (Vec<Label>, Vec<Label>) = a.1.iter().partition(|label| b.1.contains(label));
    let (stack, inner): (Vec<Label>, Vec<Label>) = shared.iter().partition(|label| later.contains(label));
    let columns: Vec<Label> = b.1.iter().copied().filter(|label| !shared.contains(label)).collect();
    let matrices = |factor: &Factor, parts: [&[Label]; 3]| {
        factor
            .arrange(&parts.concat())
            .reshape(parts.map(|part| factor.extents(part).iter().product()).into())
    };
    let product = dense::product(
        circuit,
        &matrices(&a, [&stack, &rows, &inner])?,
        &matrices(&b, [&stack, &inner, &columns])?,
    )?;
    let shape = [a.extents(&stack), a.extents(&rows), b.extents(&columns)].concat();
    Ok(Factor(product.reshape(shape)?, [stack, rows, columns].concat()))
}

impl Factor {
    fn axes(&self, labels: &[Label]) -> Vec<usize> {
        labels.iter().filter_map(|label| self.1.iter().position(|own| own == label)).collect()
    }

    fn extents(&self, labels: &[Label]) -> Vec<usize> {
        self.axes(labels).into_iter().map(|axis| self.0.shape[axis]).collect()
    }

    /// The tensor with its axes in this order.
    fn arrange(&self, labels: &[Label]) -> Tensor {
        self.0.permute(&self.axes(labels))
    }

    /// Sums over all axes but those with these labels.
    fn keep(self, circuit: &mut Circuit, labels: &[Label]) -> Result<Self, Fault> {
        let sums = reduction::reduce(
            circuit,
            &self.0,
            |axis| !labels.contains(&self.1[axis]),
            false,
            reduction::sum,
        )?;
        Ok(Self(sums, self.1.into_iter().filter(|label| labels.contains(label)).collect()))
    }
}
