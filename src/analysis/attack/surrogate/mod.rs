//! The classifier in single precision, on sixteen points at once. The searches run this surrogate.

mod deep_shap;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::analysis::classifier::Predictor;
use crate::formula::evaluate::{Block, Floats, Slot, Step, Table};
use crate::formula::{Plan, Weights};
use crate::numbers::packet::Packet;

pub const WIDTH: usize = 16;

/// One number for each of the points.
pub type Singles = Packet<f32, WIDTH>;

/// The kernels take this many rows together, so that they load each operand once for all of them.
const BAND: usize = 4;

pub struct Surrogate<'a> {
    pub plan: &'a Plan<'a>,
    /// For each of the plan's blocks.
    pub matrices: Vec<Matrix>,
    pub scores: Vec<Slot>,
    /// The multiplications and other operations of one run.
    pub cost: usize,
}

/// A block's weights and biases, rounded to single precision.
pub struct Matrix {
    /// For each band of rows, the weights of each operand. The last band is filled up with rows of zeros.
    bands: Arc<[[f32; BAND]]>,
    biases: Box<[f32]>,
}

impl Matrix {
    pub fn weight(&self, row: usize, operand: usize) -> f32 {
        let columns = self.bands.len() / self.biases.len().div_ceil(BAND);
        self.bands[row / BAND * columns + operand][row % BAND]
    }
}

impl<'a> Surrogate<'a> {
    pub fn new(Predictor { classifier, plan }: &'a Predictor) -> Self {
        // The positions of a convolution and the steps of a recurrence share their weights, and so their
        // bands.
        let mut shared = FxHashMap::default();
        let matrix = |block: Block| {
            let addresses: Vec<usize> = block.rows().map(|(_, sum)| address(&sum.weights)).collect();
            Matrix {
                bands: Arc::clone(shared.entry(addresses).or_insert_with(|| bands(block))),
                biases: block.rows().map(|(_, sum)| sum.constant.nearest() as f32).collect(),
            }
        };
        let scores = classifier.scores.iter().map(|&score| plan.slot(score)).collect();
        Self { plan, matrices: plan.blocks().map(matrix).collect(), scores, cost: plan.cost() }
    }

    /// Fills all slots from those of the inputs.
    pub fn forward(&self, values: &mut [Singles]) {
        pulp::Arch::new().dispatch(Run { surrogate: self, values });
    }
}

fn address(weights: &Weights) -> usize {
    match weights {
        Weights::Doubles(values) => values.as_ptr().addr(),
        Weights::Exact(values) => values.as_ptr().addr(),
    }
}

fn bands(block: Block) -> Arc<[[f32; BAND]]> {
    let rows: Vec<Arc<[f64]>> = block.rows().map(|(_, sum)| sum.weights.nearest()).collect();
    let column = |band: &[Arc<[f64]>], operand: usize| {
        std::array::from_fn(|row| band.get(row).map_or(0.0, |row| row[operand] as f32))
    };
    rows.chunks(BAND)
        .flat_map(|band| (0..block.operands.len()).map(move |operand| column(band, operand)))
        .collect()
}

/// The evaluator's table for one forward pass. All of the pass is inlined into one function for each
/// instruction set.
struct Run<'a> {
    surrogate: &'a Surrogate<'a>,
    values: &'a mut [Singles],
}

impl pulp::WithSimd for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(mut self, _: S) {
        self.surrogate.plan.graph.forward(&mut self);
    }
}

impl Floats for Run<'_> {
    type Packet = Singles;

    #[inline(always)]
    fn load(&self, slot: Slot) -> Singles {
        self.values[slot.index()]
    }
}

impl Table<Singles> for Run<'_> {
    #[inline(always)]
    fn store(&mut self, step: Step, value: Singles) {
        self.values[step.result.index()] = value;
    }

    #[inline(always)]
    fn block(&mut self, number: usize) {
        let (block, matrix) = (self.surrogate.plan.block(number), &self.surrogate.matrices[number]);
        let (known, results) = self.values.split_at_mut(block.first.index());
        let bands = matrix.bands.chunks(block.operands.len()).zip(matrix.biases.chunks(BAND));
        for ((band, biases), results) in bands.zip(results.chunks_mut(BAND)) {
            let mut sums = [Singles::ZERO; BAND];
            for (weights, operand) in band.iter().zip(block.operands) {
                for row in 0..BAND {
                    sums[row] = sums[row] + known[operand.index()] * weights[row];
                }
            }
            for (row, &bias) in biases.iter().enumerate() {
                results[row] = sums[row] + Singles::splat(bias);
            }
        }
    }
}
