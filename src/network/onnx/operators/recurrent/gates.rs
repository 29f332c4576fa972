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
    biases: [Number; 2],
}

impl Gates {
    /// Takes these rows of constant matrices, counted across the directions.
    pub fn new(matrices: &[&Tensor], rows: Range<usize>, biases: impl Fn(usize) -> [Number; 2]) -> Self {
        let row = |row: usize| {
            let part = |matrix: &&Tensor| matrix.weights(row * matrix.shape[2]..(row + 1) * matrix.shape[2]);
            let parts: Vec<Weights> = matrices.iter().map(part).collect();
            Row { joined: parts.iter().flat_map(Weights::iter).collect(), parts, biases: biases(row) }
        };
        Self { rows: rows.map(row).collect() }
    }

    /// A constant vector, such as the first state, goes into the biases.
    pub fn apply(&self, circuit: &mut Circuit, vectors: &[&[Element]]) -> Vec<Element> {
        let is_rounding = circuit.is_rounding();
        let folds = |element: &Element| element.known().is_some_and(|value| !is_rounding || value.is_zero());
        let is_known = |part: &usize| vectors[*part].iter().all(folds);
        let (known, varying): (Vec<usize>, Vec<usize>) = (0..vectors.len()).partition(is_known);
        let operands = circuit.list(varying.iter().flat_map(|&part| vectors[part]).cloned());
        let sum = |row: &Row| {
            let weights = if let [part] = varying[..] { &row.parts[part] } else { &row.joined };
            let biases = row.biases.clone().map(Element::Known);
            if is_rounding {
                let products = circuit.row(operands, weights.clone(), Number::ZERO);
                return circuit.total(biases.into_iter().chain([products]));
            }
            let summands = known.iter().flat_map(|&part| row.parts[part].iter().zip(vectors[part]));
            let summands = summands.map(|(weight, element)| (weight, element.clone()));
            let constant = circuit.sum(summands.chain(biases.map(|bias| (Number::ONE, bias))));
            let constant = constant.known().expect("all summands are known").clone();
            circuit.row(operands, weights.clone(), constant)
        };
        self.rows.iter().map(sum).collect()
    }
}
