//! Affine maps of stars. The products round to nearest, and the radii take in all that this can lose.

use rustc_hash::FxHashMap;

use super::form::{AffineForm, AffineForms};
use super::{Halt, Unsupported, check_time};
use crate::numbers::kernel::{Lanes, Multiplier};
use crate::numbers::{Interval, round};
use crate::proof::literal::Var;
use crate::solver::Deadline;

/// A constant whose enclosure is wider than this share of its size is refused.
const MAX_UNCERTAINTY: f64 = 1e-6;

/// Rows over one list of operands.
#[derive(Debug, Default)]
struct Block {
    operands: Vec<usize>,
    rows: Vec<Var>,
    /// For each operand, its weight in each row.
    columns: Vec<Vec<f64>>,
    /// The relative error of its weights and constants, beyond one rounding. Only irrational ones have any.
    uncertainty: f64,
}

/// A sparse affine map, as dense blocks.
#[derive(Debug, Default)]
pub struct Affine {
    blocks: Vec<Block>,
    by_operands: FxHashMap<Vec<usize>, usize>,
    constants: Vec<f64>,
}

#[derive(Default)]
pub struct Scratch<'a> {
    multiplier: Multiplier,
    lanes: Lanes,
    sources: Vec<Var>,
    targets: Vec<Var>,
    columns: Vec<&'a [f64]>,
    radii: Vec<f64>,
}

impl Affine {
    /// Each number is at most one rounding from the true one.
    pub fn push_row(
        &mut self,
        operands: &[usize],
        weights: &[f64],
        constant: f64,
    ) -> Result<(), Unsupported> {
        if weights.iter().chain([&constant]).any(|number| number.abs() > round::HUGE) {
            return Err(Unsupported::Huge);
        }
        if !self.by_operands.contains_key(operands) {
            self.by_operands.insert(operands.into(), self.blocks.len());
            let columns = vec![Vec::new(); operands.len()];
            self.blocks.push(Block { operands: operands.into(), columns, ..Block::default() });
        }
        let block = &mut self.blocks[self.by_operands[operands]];
        block.rows.push(Var(self.constants.len() as u32));
        block.columns.iter_mut().zip(weights).for_each(|(column, &weight)| column.push(weight));
        self.constants.push(constant);
        Ok(())
    }

    /// Adds the row `factor * operand`, or just `factor`, for a number that only an enclosure gives.
    pub fn push_multiple(&mut self, factor: Interval, operand: Option<usize>) -> Result<(), Unsupported> {
        let uncertainty = (Interval::point(factor.hi) - Interval::point(factor.lo)) / factor.abs();
        let uncertainty = if factor.is_point() { 0.0 } else { uncertainty.hi };
        if !(0.0..=MAX_UNCERTAINTY).contains(&uncertainty) {
            return Err(Unsupported::Operator("a constant without a definite value".into()));
        }
        match operand {
            Some(operand) => self.push_row(&[operand], &[factor.lo], 0.0),
            None => self.push_row(&[], &[], factor.lo),
        }?;
        let block = &mut self.blocks[self.by_operands[operand.as_slice()]];
        block.uncertainty = block.uncertainty.max(uncertainty);
        Ok(())
    }

    /// The image of the forms that `operand` gives, which have at most this many variables.
    ///
    /// A row is `b + Σ w·x`, where x is within r of a form whose coefficients have the absolute sum m.
    /// Each coefficient of the image is a sum of n + 1 products, so it errs by at most a share γ of
    /// their absolute values. As no variable exceeds 1, these errors add up to `γ·(|b| + Σ |w|·m)`. The
    /// radii contribute `Σ |w|·r`, and a share γ of that because w itself may be rounded.
    pub fn apply<'a, 'f>(
        &'a self,
        operand: impl Fn(usize) -> AffineForm<'f>,
        variables: usize,
        scratch: &mut Scratch<'a>,
        deadline: &Deadline,
    ) -> Result<AffineForms, Halt> {
        let Scratch { multiplier, lanes, sources, targets, columns, radii } = scratch;
        let mut image = AffineForms::zeros(self.constants.len(), variables);
        for block in &self.blocks {
            check_time(deadline)?;
            let (height, share) =
                (block.rows.len(), round::relative_error(block.operands.len() + 1) + block.uncertainty);
            lanes.reshape(height + block.operands.len(), variables + 1);
            lanes.clear(height + block.operands.len());
            radii.clear();
            for (index, row) in block.rows.iter().enumerate() {
                lanes.row_mut(index)[0] = self.constants[row.index()];
                radii.push(share * self.constants[row.index()].abs());
            }
            columns.clear();
            for (&index, column) in block.operands.iter().zip(&block.columns) {
                let form = operand(index);
                let magnitude = form.magnitude();
                if magnitude != 0.0 || form.radius != 0.0 {
                    let source = lanes.row_mut(height + columns.len());
                    source[0] = form.centre;
                    source[1..][..form.basis.len()].copy_from_slice(form.basis);
                    columns.push(column);
                    let error = form.radius + share * (magnitude + form.radius);
                    radii.iter_mut().zip(column).for_each(|(radius, weight)| *radius += error * weight.abs());
                }
            }
            for (list, places) in
                [(&mut *targets, 0..height), (&mut *sources, height..height + columns.len())]
            {
                list.clear();
                list.extend(places.map(|place| Var(place as u32)));
            }
            multiplier.apply_transposed(columns, targets, sources, lanes);
            for (index, (row, &radius)) in block.rows.iter().zip(&*radii).enumerate() {
                // The radius has one summand for each operand, and each summand took three roundings.
                let (cells, radius) = (lanes.row(index), round::above(radius, radius, columns.len() + 3));
                let form = AffineForm { centre: cells[0], basis: &cells[1..=variables], radius };
                let size = form.magnitude() + radius;
                if size > round::HUGE || size.is_nan() {
                    return Err(Halt::Overflow);
                }
                image.set(row.index(), form);
            }
        }
        Ok(image)
    }

    /// Each weight, with its row and its operand.
    pub fn weights(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.blocks.iter().flat_map(|block| {
            block.operands.iter().zip(&block.columns).flat_map(|(&operand, column)| {
                block.rows.iter().zip(column).map(move |(row, &weight)| (row.index(), operand, weight))
            })
        })
    }

    /// The image of a point without the constants, in floating point.
    pub fn linear_part(&self, point: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.constants.len()];
        self.weights().for_each(|(row, operand, weight)| sums[row] += weight * point[operand]);
        sums
    }

    pub fn constants(&self) -> &[f64] {
        &self.constants
    }
}
