//! Affine maps of stars. The products round to nearest, and the radii take in all that this can lose.

use rustc_hash::FxHashMap;

use super::form::{Form, Forms};
use super::{Halt, Unfit};
use crate::numbers::kernel::{Lanes, Multiplier};
use crate::numbers::{Interval, round};
use crate::proof::literal::Var;

const MAX_DOUBT: f64 = 1e-6;

/// Rows over one list of operands.
#[derive(Debug, Default)]
struct Block {
    operands: Vec<usize>,
    rows: Vec<Var>,
    /// For each operand, its weight in each row.
    columns: Vec<Vec<f64>>,
    /// The share by which its numbers may be off, beyond one rounding.
    doubt: f64,
}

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
    pub fn push_row(&mut self, operands: &[usize], weights: &[f64], constant: f64) -> Result<(), Unfit> {
        if weights.iter().chain([&constant]).any(|number| number.abs() > round::HUGE) {
            return Err(Unfit::Huge);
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
    pub fn push_multiple(&mut self, factor: Interval, operand: Option<usize>) -> Result<(), Unfit> {
        let doubt = (Interval::point(factor.hi) - Interval::point(factor.lo)) / factor.abs();
        let doubt = if factor.is_point() { 0.0 } else { doubt.hi };
        if !(0.0..=MAX_DOUBT).contains(&doubt) {
            return Err(Unfit::Operator("a constant without a definite value".into()));
        }
        match operand {
            Some(operand) => self.push_row(&[operand], &[factor.lo], 0.0),
            None => self.push_row(&[], &[], factor.lo),
        }?;
        let block = &mut self.blocks[self.by_operands[operand.as_slice()]];
        block.doubt = block.doubt.max(doubt);
        Ok(())
    }

    /// The image of the forms that `operand` gives, which have at most this many variables.
    pub fn apply<'a, 'f>(
        &'a self,
        operand: impl Fn(usize) -> Form<'f>,
        variables: usize,
        scratch: &mut Scratch<'a>,
    ) -> Result<Forms, Halt> {
        let Scratch { multiplier, lanes, sources, targets, columns, radii } = scratch;
        let mut image = Forms::zeros(self.constants.len(), variables);
        for block in &self.blocks {
            let (height, share) =
                (block.rows.len(), round::relative_error(block.operands.len() + 1) + block.doubt);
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
                    let doubt = form.radius + share * (magnitude + form.radius);
                    radii.iter_mut().zip(column).for_each(|(radius, weight)| *radius += doubt * weight.abs());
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
                let (cells, radius) = (lanes.row(index), round::above(radius, radius, columns.len() + 3));
                let form = Form { centre: cells[0], basis: &cells[1..=variables], radius };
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

    /// The image of a point without the constants, unrounded.
    pub fn linear_part(&self, point: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.constants.len()];
        self.weights().for_each(|(row, operand, weight)| sums[row] += weight * point[operand]);
        sums
    }

    pub fn constants(&self) -> &[f64] {
        &self.constants
    }
}
