//! Proves that a matrix B has a spectral norm of at most 1, by a Cholesky factorisation of I - B·Bᵀ.
//!
//! In floating point, the factor L satisfies L·Lᵀ + B·Bᵀ = d·I + E. Each entry of E is at most γ times the
//! product of the lengths of two rows of (L, B), and those lengths are about √d. So the norm of E is at
//! most γ for each row, and B·Bᵀ is below I if the diagonal d leaves that much room (Rump, 2006).

use std::array::from_fn;

use crate::numbers::round;

/// So many rows are computed together, so that each earlier row is read once for all of them.
const ROWS: usize = 16;

/// Rows are zero beyond their ends, and each entry may be a few roundings off.
pub fn is_contraction(rows: Vec<Vec<f64>>) -> bool {
    let length = rows.iter().map(Vec::len).max().unwrap_or(0);
    // The 1e-12 covers underflow.
    let diagonal = 1.0 - 2.0 * rows.len() as f64 * round::relative_error(rows.len() + length) - 1e-12;
    let mut factor: Vec<Vec<f64>> = Vec::new();
    for group in rows.chunks(ROWS) {
        let entry = |row: usize, column: usize| {
            group.get(row).and_then(|own| own.get(column)).copied().unwrap_or(0.0)
        };
        let columns: Vec<[f64; ROWS]> = (0..length).map(|column| from_fn(|row| entry(row, column))).collect();
        let (start, mut own) = (factor.len(), Vec::<[f64; ROWS]>::new());
        for column in 0..start + group.len() {
            if column >= start {
                factor.push(own.iter().map(|entries| entries[column - start]).collect());
            }
            let (first, second) = (products(&rows[column], &columns), products(&factor[column], &own));
            if column >= start {
                let square = diagonal - first[column - start] - second[column - start];
                if square.is_nan() || square < 1e-30 {
                    return false;
                }
                factor[column].push(square.sqrt());
            }
            own.push(from_fn(|row| -(first[row] + second[row]) / factor[column][column]));
        }
    }
    true
}

fn products(row: &[f64], columns: &[[f64; ROWS]]) -> [f64; ROWS] {
    let mut sums = [0.0; ROWS];
    for (weight, column) in row.iter().zip(columns) {
        sums.iter_mut().zip(column).for_each(|(sum, entry)| *sum += weight * entry);
    }
    sums
}
