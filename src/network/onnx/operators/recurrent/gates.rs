//! The weighted sums of a cell. Each is one row over the step's input and the state together,
//! and all steps share its weights.

use std::ops::Range;

use crate::formula::Weights;
use crate::network::circuit::{Circuit, Element};
use crate::network::tensor::Tensor;
use crate::numbers::Number;

/// The rows of `W x + R h + b`, or of any such sum with one matrix for each vector.
pub struct Gates {
    rows: Vec<Row>,
}

struct Row {
    /// The weights of each vector, and of all of them one after another.
    parts: Vec<Weights>,
    joined: Weights,
    bias: Number,
}

impl Gates {
    /// Takes these rows of constant matrices, counted across the directions.
    pub fn new(matrices: &[&Tensor], rows: Range<usize>, bias: impl Fn(usize) -> Number) -> Self {
        let row = |row: usize| {
            let part = |matrix: &&Tensor| matrix.weights(row * matrix.shape[2]..(row + 1) * matrix.shape[2]);
            let parts: Vec<Weights> = matrices.iter().map(part).collect();
            Row { joined: parts.iter().flat_map(Weights::iter).collect(), parts, bias: bias(row) }
        };
        Self { rows: rows.map(row).collect() }
    }

    /// A constant vector, such as the first state, goes into the biases.
    pub fn apply(&self, circuit: &mut Circuit, vectors: &[&[Element]]) -> Vec<Element> {
        let is_known = |part: &usize| vectors[*part].iter().all(|element| element.known().is_some());
        let (known, varying): (Vec<usize>, Vec<usize>) = (0..vectors.len()).partition(is_known);
        let operands = circuit.list(varying.iter().flat_map(|&part| vectors[part]).cloned());
        let sum = |row: &Row| {
            let summands = known.iter().flat_map(|&part| row.parts[part].iter().zip(vectors[part]));
            let summands = summands.map(|(weight, element)| (weight, element.clone()));
            let constant = circuit.sum(summands.chain([(row.bias.clone(), Element::ONE)]));
            let constant = constant.known().expect("all summands are known").clone();
            let weights = if let [part] = varying[..] { &row.parts[part] } else { &row.joined };
            circuit.row(operands, weights.clone(), constant)
        };
        self.rows.iter().map(sum).collect()
    }
}
