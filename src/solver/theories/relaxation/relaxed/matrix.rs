//! A block of rows is linear already, so its relaxation is the block itself, with room for rounding.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Relaxed;
use crate::numbers::kernel::{Column, Spread};
use crate::numbers::{Interval, round};
use crate::proof::literal::Var;
use crate::solver::program::{Block, Op, Program};
use crate::solver::theories::relaxation::bounds::{Bounds, Empty};
use crate::solver::tunables;

/// A block without its fixed operands, which have moved into the constants.
#[derive(Clone, Debug, Default)]
pub struct Matrix {
    operands: Arc<[Var]>,
    /// The operands that a pass goes on to. Those that are just 0, as a ReLU that is off, are left out.
    pub columns: SmallVec<[Column<Var>; 2]>,
    pub weights: Vec<Arc<[f64]>>,
    constants: Vec<Interval>,
    /// For each row, the sum of the magnitudes of what has moved into its constant.
    folded: Vec<f64>,
    /// Whether all operands are bounded. If not, a pass replaces the outputs by their ranges.
    pub is_substitutable: bool,
    /// Whether it is one sum of operators that nothing else reads, as an inner product or a pool is.
    pub owns_operands: bool,
}

/// A copy of a block that is one substitutable row of one or two operands, such as a normalisation or a skip
/// connection. A pass reads it without following any pointer.
#[derive(Clone, Copy, Debug)]
pub struct ShortRow {
    pub y: Var,
    pub operands: [Option<Var>; 2],
    pub weights: [f64; 2],
}

impl Matrix {
    pub(super) fn new(block: &Block, program: &Program) -> Self {
        let is_owned = |&x: &Var| {
            matches!(program.op(x), Op::Product(_) | Op::Apply(..)) && program.touching[x.index()].len() == 2
        };
        Self {
            owns_operands: block.rows.len() == 1 && block.operands.iter().all(is_owned),
            operands: block.operands.clone(),
            columns: SmallVec::new(),
            weights: block.rows.iter().map(|row| row.weights.clone()).collect(),
            constants: block.rows.iter().map(|row| row.constant.enclosure()).collect(),
            folded: vec![0.0; block.rows.len()],
            is_substitutable: false,
        }
    }

    /// Drops the fixed operands, if no more than this share of the operands is left.
    fn fold(&mut self, share: f64, bounds: &Bounds, spread: &mut Spread) {
        let kept = (0..self.operands.len()).filter(|&column| !bounds.is_fixed(self.operands[column]));
        if kept.clone().count() as f64 > share * self.operands.len() as f64 {
            return;
        }
        let kept: Vec<usize> = kept.collect();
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
        let taken = self.matrices[index].take();
        self.short_rows[index] = None;
        let mut matrix = taken.unwrap_or_else(|| Box::new(Matrix::new(block, self.program)));
        if for_good && block.is_dense() {
            let is_large = self.program.weights > tunables::MAX_WEIGHTS_TO_COPY;
            matrix.fold(
                tunables::SHARE_LEFT_BY_FOLDING[usize::from(is_large)],
                &self.bounds,
                &mut self.spread,
            );
        }
        // The checker goes on through a variable that has lines, so the pass must too.
        let is_zero = |x: Var| self.bounds.range(x).magnitude() == 0.0 && !self.is_substitutable(x);
        let columns = matrix.operands.iter().zip(0..).map(|(&operand, column)| Column { operand, column });
        matrix.columns.clear();
        matrix.columns.extend(columns.filter(|own| !is_zero(own.operand)));
        let matrix = self.matrices[index].insert(matrix);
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
        if let (&[y], ..=2, true) = (&block.outputs[..], matrix.columns.len(), matrix.is_substitutable) {
            let columns = [matrix.columns.first(), matrix.columns.get(1)];
            let weights = columns.map(|own| own.map_or(0.0, |own| matrix.weights[0][own.column as usize]));
            self.short_rows[index] =
                Some(ShortRow { y, operands: columns.map(|own| Some(own?.operand)), weights });
        }
        Ok(())
    }

    /// From now on the step is relaxed by lines.
    pub(super) fn drop_matrix(&mut self, index: usize) {
        (self.matrices[index], self.short_rows[index]) = (None, None);
    }
}
