//! Proves that a matrix has a spectral norm of at most 1.

use super::{Lanes, Multiplier, dot};
use crate::numbers::round;

/// The columns of the factor that are computed together, one in each lane.
const BLOCK: usize = 32;

/// The rows come in the order of their lengths, and are zero beyond their ends. Each entry may be a few
/// roundings off. `gives_up` is asked now and then.
///
/// The norm is at most 1 if I - B·Bᵀ is positive semidefinite. A Cholesky factorisation that succeeds in
/// floating point proves that, once the diagonal is lowered by all that rounding can lose (Rump,
/// "Verification of positive definiteness", 2006). If it succeeds, no row of B or of the factor is longer
/// than 1. So each entry of B·Bᵀ + L·Lᵀ errs by at most γ of the longest sum, and the norm by as much for each row.
pub fn is_contraction(rows: &[Vec<f64>], gives_up: impl Fn() -> bool) -> bool {
    let (count, length) = (rows.len(), rows.last().map_or(0, Vec::len));
    // The factor of 8 is slack for a checker whose entries differ in their last bits.
    let diagonal = 1.0 - 8.0 * count as f64 * round::relative_error(count + length) - 1e-9;
    let slots: Vec<usize> = (0..length.max(count) + count).collect();
    let (operands, outputs) = slots.split_at(length.max(count));
    let (mut factor, mut lanes, mut multiplier) =
        (vec![Vec::new(); count], Lanes::default(), Multiplier::default());
    lanes.reshape(slots.len(), BLOCK);
    for start in (0..count).step_by(BLOCK) {
        let end = count.min(start + BLOCK);
        outputs[start..].iter().for_each(|&slot| lanes.row_mut(slot).fill(0.0));
        // Each run of one length is multiplied by itself, since the kernel reads all rows to one end.
        for matrix in [rows, &factor] {
            let used = matrix[end - 1].len();
            for column in 0..used {
                let entries = matrix[start..end].iter().map(|row| row.get(column).copied().unwrap_or(0.0));
                lanes.row_mut(column).iter_mut().zip(entries).for_each(|(lane, entry)| *lane = entry);
            }
            let mut first = start;
            for run in matrix[start..].chunk_by(|a, b| a.len().min(used) == b.len().min(used)) {
                let weights: Vec<&[f64]> = run.iter().map(Vec::as_slice).collect();
                let targets = &outputs[first..first + run.len()];
                multiplier.apply(&weights, &operands[..run[0].len().min(used)], targets, &mut lanes);
                first += run.len();
            }
        }
        for row in start..count {
            let (earlier, own) = factor.split_at_mut(row);
            let (own, sums): (&mut Vec<f64>, _) = (&mut own[0], lanes.row(outputs[row]));
            for column in start..end.min(row) {
                let pivot = &earlier[column];
                own.push((-sums[column - start] - dot(&own[start..], &pivot[start..column])) / pivot[column]);
            }
            if row < end {
                let square = diagonal - sums[row - start] - dot(&own[start..], &own[start..]);
                if square.is_nan() || square < 1e-30 {
                    return false;
                }
                own.push(square.sqrt());
            }
        }
        if gives_up() {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_changes_at_the_largest_singular_value() {
        let mut rng = fastrand::Rng::with_seed(1);
        let lengths = [vec![20; 45], vec![70; 30], vec![90; 3]].concat();
        let rows: Vec<Vec<f64>> =
            lengths.iter().map(|&length| (0..length).map(|_| rng.f64() - 0.5).collect()).collect();
        let (mut vector, mut square) = (vec![1.0; 90], 0.0);
        for _ in 0..2000 {
            let image: Vec<f64> = rows.iter().map(|row| dot(row, &vector)).collect();
            square = dot(&image, &image) / dot(&vector, &vector);
            let entry = |column: usize| {
                rows.iter().zip(&image).map(|(row, y)| row.get(column).unwrap_or(&0.0) * y / square).sum()
            };
            vector = (0..90).map(entry).collect();
        }
        for (norm, expected) in [(0.9999, true), (1.0001, false)] {
            let scaled = |row: &Vec<f64>| row.iter().map(|entry| entry * norm / square.sqrt()).collect();
            assert_eq!(is_contraction(&rows.iter().map(scaled).collect::<Vec<_>>(), || false), expected);
        }
    }
}
