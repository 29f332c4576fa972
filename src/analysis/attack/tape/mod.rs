//! A network as a list of steps. Here it runs in single precision, on sixteen points at once.
//!
//! Each value has a slot. The inputs come first, and each step fills the next slots.

mod backward;
mod forward;

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::formula::{Formula, Function, Node, Relation, Sum, Term, Weights};
use crate::numbers::Number;

/// The kernels take this many rows together, so that they load each operand once for all of them.
const BAND: usize = 4;

pub type Slot = usize;

pub struct Tape {
    /// Each operation with its first slot.
    pub steps: Vec<(Slot, Op)>,
    pub scores: Vec<Slot>,
    pub outputs: Vec<Slot>,
    pub slots: usize,
    /// The multiplications and other operations of one run.
    pub cost: usize,
}

pub enum Op {
    Constant(Number),
    Layer(Box<Layer>),
    Apply(Function, Slot),
    Product([Slot; 2]),
    Quotient([Slot; 2]),
    Min([Slot; 2]),
    Max([Slot; 2]),
    /// Gives 0 or 1.
    Compare(Relation, [Slot; 2]),
    Ite([Slot; 3]),
}

/// All rows over one list of operands.
pub struct Layer {
    pub operands: Box<[Slot]>,
    /// The exact weights and bias of each.
    pub rows: Box<[(Weights, Number)]>,
    biases: Box<[f32]>,
    /// For each band of rows, the weights of each operand. Layers with the same rows share them.
    bands: Arc<[[f32; BAND]]>,
}

impl Layer {
    /// Equal for layers with the same weights.
    pub fn matrix(&self) -> usize {
        self.bands.as_ptr().addr()
    }

    pub fn weight(&self, row: usize, operand: usize) -> f32 {
        self.bands[row / BAND * self.operands.len() + operand][row % BAND]
    }
}

impl Tape {
    pub fn new(formula: &Formula, inputs: &[Term], scores: &[Term], outputs: &[Term]) -> Self {
        let mut terms = formula.below(&[scores, outputs].concat());
        terms.sort_unstable();
        let mut layers: IndexMap<*const Term, Vec<(Term, &Sum)>> = IndexMap::new();
        for &term in &terms {
            if let Node::Sum(sum) = formula.node(term) {
                layers.entry(sum.operands.as_ptr()).or_default().push((term, sum));
            }
        }
        let mut slots = vec![None; formula.size()];
        inputs.iter().enumerate().for_each(|(slot, input)| slots[input.index()] = Some(slot));
        let mut tape = Self {
            steps: Vec::new(),
            scores: Vec::new(),
            outputs: Vec::new(),
            slots: inputs.len(),
            cost: terms.len(),
        };
        let mut matrices = FxHashMap::default();
        for term in terms {
            if slots[term.index()].is_some() {
                continue;
            }
            let slot = |term: Term| slots[term.index()].expect("operands are older than their terms");
            let mut results = vec![term];
            let op = match formula.node(term) {
                Node::Sum(sum) => {
                    let rows: Vec<&Sum>;
                    (results, rows) = layers[&sum.operands.as_ptr()].iter().copied().unzip();
                    tape.cost += rows.len() * sum.operands.len();
                    let addresses: Vec<usize> = rows.iter().map(|row| address(&row.weights)).collect();
                    Op::Layer(Box::new(Layer {
                        operands: sum.operands.iter().copied().map(slot).collect(),
                        rows: rows.iter().map(|row| (row.weights.clone(), row.constant.clone())).collect(),
                        biases: rows.iter().map(|row| row.constant.nearest() as f32).collect(),
                        bands: Arc::clone(matrices.entry(addresses).or_insert_with(|| bands(&rows))),
                    }))
                }
                Node::Constant(value) => Op::Constant(value.clone()),
                &Node::Apply(function, x) => Op::Apply(function, slot(x)),
                Node::Product(pair) => Op::Product(pair.map(slot)),
                Node::Quotient(pair) => Op::Quotient(pair.map(slot)),
                Node::Min(pair) => Op::Min(pair.map(slot)),
                Node::Max(pair) => Op::Max(pair.map(slot)),
                &Node::Compare(relation, pair) => Op::Compare(relation, pair.map(slot)),
                Node::Ite(triple) => Op::Ite(triple.map(slot)),
                other => unreachable!("a network writes no {other:?}"),
            };
            tape.steps.push((tape.slots, op));
            for result in results {
                slots[result.index()] = Some(tape.slots);
                tape.slots += 1;
            }
        }
        [tape.scores, tape.outputs] =
            [scores, outputs].map(|terms| terms.iter().flat_map(|term| slots[term.index()]).collect());
        tape
    }
}

fn address(weights: &Weights) -> usize {
    match weights {
        Weights::Doubles(values) => values.as_ptr().addr(),
        Weights::Exact(values) => values.as_ptr().addr(),
    }
}

/// The last band is filled up with rows of zeros.
fn bands(rows: &[&Sum]) -> Arc<[[f32; BAND]]> {
    let band = |rows: &[&Sum]| {
        let weights: Vec<Arc<[f64]>> = rows.iter().map(|row| row.weights.nearest()).collect();
        (0..weights[0].len()).map(move |operand| {
            std::array::from_fn(|row| weights.get(row).map_or(0.0, |row| row[operand] as f32))
        })
    };
    rows.chunks(BAND).flat_map(band).collect()
}
