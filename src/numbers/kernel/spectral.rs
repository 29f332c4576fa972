//! Proves that a matrix has a spectral norm of at most 1.

use std::iter::repeat;

use super::{Column, Lanes, Multiplier, dot, nonzero_columns};
use crate::numbers::round;
use crate::pool;

/// The columns of the factor that are computed together, one in each lane.
const BLOCK: usize = 32;

/// Fewer rows of the factor are not worth a thread.
const MIN_ROWS_PER_JOB: usize = 256;

/// The rows come in the order of their lengths, and are zero beyond their ends. Each entry may be a few
/// roundings off. `gives_up` is asked now and then.
///
/// The norm is at most 1 if I - B·Bᵀ is positive semidefinite. A Cholesky factorisation that succeeds in
/// floating point proves that, once the diagonal is lowered by all that rounding can lose (Rump,
/// "Verification of positive definiteness", 2006). If it succeeds, no row of B or of the factor is longer
/// than 1. So each entry of B·Bᵀ + L·Lᵀ errs by at most γ of the longest sum, and the norm by as much for each row.
pub fn is_contraction(rows: &[Vec<f64>], threads: usize, gives_up: impl Fn() -> bool + Sync) -> bool {
    let (count, length) = (rows.len(), rows.last().map_or(0, Vec::len));
    // The factor of 8 is slack for a checker whose entries differ in their last bits.
    let diagonal = 1.0 - 8.0 * count as f64 * round::relative_error(count + length) - 1e-9;
    let (starts, mut scratch) = ((0..count).step_by(BLOCK), vec![<(Lanes, Multiplier)>::default(); threads]);
    let gram = pool::map(starts.clone(), &mut scratch, |scratch, start| {
        (!gives_up()).then_some(())?;
        let mut sums = vec![[0.0; BLOCK]; count - start];
        add_products(&rows[start..], &rows[start..count.min(start + BLOCK)], &mut sums, scratch);
        Some(sums)
    });
    if gram.len() < starts.len() {
        return false;
    }
    let mut factor = vec![Vec::new(); count];
    for (start, mut sums) in starts.zip(gram) {
        let (block, below) = factor[start..].split_at_mut(BLOCK.min(count - start));
        let (sums, sums_below) = sums.split_at_mut(block.len());
        add_products(block, block, sums, &mut scratch[0]);
        for (row, sums) in sums.iter().enumerate() {
            let (earlier, later) = block.split_at_mut(row);
            let own = &mut later[0];
            extend_row(own, earlier, sums);
            let square = diagonal - sums[row] - dot(&own[start..], &own[start..]);
            if square.is_nan() || square < 1e-30 {
                return false;
            }
            own.push(square.sqrt());
        }
        let size = below.len().div_ceil(threads).max(MIN_ROWS_PER_JOB);
        pool::map(
            below.chunks_mut(size).zip(sums_below.chunks_mut(size)),
            &mut scratch,
            |scratch, (rows, sums)| {
                add_products(rows, block, sums, scratch);
                rows.iter_mut().zip(sums).for_each(|(own, sums)| extend_row(own, block, sums));
                Some(())
            },
        );
        if gives_up() {
            return false;
        }
    }
    true
}

/// Gives a row of the factor its entry below each of these finished rows. `sums` has all that earlier blocks contribute.
fn extend_row(own: &mut Vec<f64>, pivots: &[Vec<f64>], sums: &[f64; BLOCK]) {
    let start = own.len();
    for ((pivot, sum), column) in pivots.iter().zip(sums).zip(start..) {
        own.push((-sum - dot(&own[start..], &pivot[start..column])) / pivot[column]);
    }
}

/// To the sums of each row, adds its products with the rows of a block.
fn add_products(
    rows: &[Vec<f64>],
    block: &[Vec<f64>],
    sums: &mut [[f64; BLOCK]],
    (lanes, multiplier): &mut (Lanes, Multiplier),
) {
    // In a convolution, the block's receptive fields leave most columns zero.
    let columns = nonzero_columns(block.iter().map(Vec::as_slice), |column| sums.len() + column);
    lanes.reshape(sums.len() + block[block.len() - 1].len(), BLOCK);
    sums.iter().enumerate().for_each(|(row, sums)| lanes.row_mut(row).copy_from_slice(sums));
    for &Column { operand, column } in &columns {
        let entries =
            block.iter().map(|row| row.get(column as usize).copied().unwrap_or(0.0)).chain(repeat(0.0));
        lanes.row_mut(operand).iter_mut().zip(entries).for_each(|(lane, entry)| *lane = entry);
    }
    // Each run of one length is multiplied by itself, since the kernel reads all rows to one end.
    let mut first = 0;
    for run in rows.chunk_by(|a, b| a.len() == b.len()) {
        let (weights, targets) =
            (Vec::from_iter(run.iter().map(Vec::as_slice)), Vec::from_iter(first..first + run.len()));
        let read = columns.partition_point(|own| (own.column as usize) < run[0].len());
        multiplier.apply(&weights, &columns[..read], &targets, lanes);
        first += run.len();
    }
    sums.iter_mut().enumerate().for_each(|(row, sums)| sums.copy_from_slice(lanes.row(row)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_changes_at_the_largest_singular_value() {
        let mut rng = fastrand::Rng::with_seed(1);
        let lengths = [vec![20; 45], vec![70; MIN_ROWS_PER_JOB + 30], vec![90; 3]].concat();
        let rows: Vec<Vec<f64>> =
            lengths.iter().map(|&length| (0..length).map(|_| rng.f64() - 0.5).collect()).collect();
        let (mut vector, mut square) = (vec![1.0; 90], 0.0);
        for _ in 0..1000 {
            let image: Vec<f64> = rows.iter().map(|row| dot(row, &vector)).collect();
            square = dot(&image, &image) / dot(&vector, &vector);
            let entry = |column: usize| {
                rows.iter().zip(&image).map(|(row, y)| row.get(column).unwrap_or(&0.0) * y / square).sum()
            };
            vector = (0..90).map(entry).collect();
        }
        for (norm, expected) in [(0.9999, true), (1.0001, false)] {
            let scaled = |row: &Vec<f64>| row.iter().map(|entry| entry * norm / square.sqrt()).collect();
            assert_eq!(is_contraction(&rows.iter().map(scaled).collect::<Vec<_>>(), 2, || false), expected);
        }
    }
}
