//! A block of rows is linear already, so its relaxation is the block itself, with room for rounding.

use std::sync::Arc;

use super::Relaxed;
use crate::numbers::kernel::Spread;
use crate::numbers::{Interval, round};
use crate::proof::literal::Var;
use crate::solver::program::Block;
use crate::solver::theories::relaxation::bounds::{Bounds, Empty};

/// A block without its fixed operands, which have moved into the constants.
#[derive(Clone, Debug, Default)]
pub struct Matrix {
    pub operands: Arc<[Var]>,
    pub weights: Vec<Arc<[f64]>>,
    constants: Vec<Interval>,
    /// For each row, the sum of the magnitudes of what has moved into its constant.
    folded: Vec<f64>,
    /// Whether all operands are bounded. If not, a pass replaces the outputs by their ranges.
    pub is_substitutable: bool,
}

impl Matrix {
    pub(super) fn new(block: &Block) -> Self {
        Self {
            operands: block.operands.clone(),
            weights: block.rows.iter().map(|row| row.weights.clone()).collect(),
            constants: block.rows.iter().map(|row| row.constant.enclosure()).collect(),
            folded: vec![0.0; block.rows.len()],
            is_substitutable: false,
        }
    }

    /// Drops the fixed operands, if they are many enough to pay for a copy of the rest.
    fn fold(&mut self, bounds: &Bounds, spread: &mut Spread) {
        let kept: Vec<usize> =
            (0..self.operands.len()).filter(|&column| !bounds.is_fixed(self.operands[column])).collect();
        if 3 * kept.len() > 2 * self.operands.len() {
            return;
        }
        spread.set(
            self.operands.iter().map(|&x| if bounds.is_fixed(x) { bounds.range(x) } else { Interval::ZERO }),
        );
        for ((weights, constant), folded) in
            self.weights.iter_mut().zip(&mut self.constants).zip(&mut self.folded)
        {
            let reach = spread.reach(weights, *constant);
            (*constant, *folded) = (reach.range, *folded + reach.magnitude);
            *weights = if kept.is_empty() {
                Arc::default()
            } else {
                kept.iter().map(|&column| weights[column]).collect()
            };
        }
        self.operands = kept.iter().map(|&column| self.operands[column]).collect();
    }
}

impl Relaxed<'_> {
    pub(super) fn update_block(&mut self, index: usize, block: &Block, for_good: bool) -> Result<(), Empty> {
        let matrix = self.matrices[index].get_or_insert_with(|| Box::new(Matrix::new(block)));
        if for_good && block.is_dense() {
            matrix.fold(&self.bounds, &mut self.spread);
        }
        matrix.is_substitutable = matrix.operands.iter().all(|&operand| self.bounds.is_bounded(operand));
        self.spread.set(matrix.operands.iter().map(|&operand| self.bounds.range(operand)));
        let errors = self.program.rounding_errors(block, |operand| self.bounds.range(operand));
        for (index, (&y, weights)) in block.outputs.iter().zip(&matrix.weights).enumerate() {
            let reach = self.spread.reach(weights, matrix.constants[index]);
            let radius = errors.radius(y, reach.magnitude + matrix.folded[index]);
            matrix.is_substitutable &= radius <= round::HUGE;
            self.bounds.narrow(y, reach.range.widened(radius))?;
            let constant = matrix.constants[index].widened(radius);
            let slack = self.error * (reach.magnitude + radius + round::UNDERFLOW);
            let linear = &mut self.lines[y.index()];
            (linear.above.offset, linear.below.offset) = (constant.hi + slack, constant.lo - slack);
        }
        Ok(())
    }
}
