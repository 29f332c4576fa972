//! Linear least squares, which gives both Levenberg-Marquardt and the witness's Gauss-Newton their steps.

use crate::numbers::kernel::dot;

/// A pivot is the squared distance of a unit row from the span of the earlier ones. Below this it is mostly
/// rounding.
const DEPENDENT: f64 = 1e-13;

/// After a step `s`, it has the value `slopes · s + distance`.
pub struct Residual {
    /// At most of unit length.
    pub slopes: Vec<f64>,
    pub distance: f64,
}

/// The residuals `J s + r`. With damping λ, the best step is -(JᵀJ + λI)⁻¹ Jᵀr, and equally -Jᵀ(JJᵀ + λI)⁻¹
/// r.
pub struct Linearised {
    rows: Vec<Residual>,
    columns: usize,
}

impl Linearised {
    pub fn new(rows: Vec<Residual>, columns: usize) -> Self {
        Self { rows, columns }
    }

    /// The step that minimises the squares of the residuals plus `damping` times its own squared length.
    /// Without damping it is the shortest step that zeroes the residuals, where a row that depends on
    /// earlier ones is ignored.
    pub fn step(&self, damping: f64) -> Vec<f64> {
        let Self { rows, columns } = self;
        let mut step = vec![0.0; *columns];
        // The first form needs damping, and it skips zero slopes. The second is cheaper for few rows.
        if damping > 0.0 && 2 * rows.len() > *columns {
            let mut gram: Vec<Vec<f64>> = (1..=*columns).map(|length| vec![0.0; length]).collect();
            for Residual { slopes, distance } in rows {
                add_multiple(&mut step, -distance, slopes);
                gram.iter_mut().zip(slopes).for_each(|(line, &slope)| add_multiple(line, slope, slopes));
            }
            return cholesky_solve(gram, damping, step);
        }
        let line = |i: usize| rows[..=i].iter().map(|other| dot(&rows[i].slopes, &other.slopes)).collect();
        let distances = rows.iter().map(|row| -row.distance).collect();
        let multipliers = cholesky_solve((0..rows.len()).map(line).collect(), damping, distances);
        rows.iter().zip(multipliers).for_each(|(row, factor)| add_multiple(&mut step, factor, &row.slopes));
        step
    }
}

/// Solves `(matrix + damping * I) x = vector`, given the lower triangle. A dependent row gets an infinite
/// pivot, which makes its entry of `x` zero and leaves it out of all later rows.
fn cholesky_solve(mut matrix: Vec<Vec<f64>>, damping: f64, mut vector: Vec<f64>) -> Vec<f64> {
    for i in 0..vector.len() {
        let (above, [row, ..]) = matrix.split_at_mut(i) else {
            unreachable!("there is a row for each entry")
        };
        for (j, other) in above.iter().enumerate() {
            row[j] = (row[j] - dot(&row[..j], other)) / other[j];
        }
        let pivot = (row[i] + damping - dot(&row[..i], row)).max(damping);
        row[i] = if pivot > DEPENDENT { pivot.sqrt() } else { f64::INFINITY };
        vector[i] = (vector[i] - dot(&row[..i], &vector)) / row[i];
    }
    for (i, row) in matrix.iter().enumerate().rev() {
        let solved = vector[i] / row[i];
        vector[i] = solved;
        add_multiple(&mut vector[..i], -solved, row);
    }
    vector
}

pub fn add_multiple(total: &mut [f64], factor: f64, other: &[f64]) {
    if factor != 0.0 {
        total.iter_mut().zip(other).for_each(|(total, other)| *total += factor * other);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_step(rows: &[([f64; 2], f64)], damping: f64, expected: [f64; 2]) {
        let rows = rows.iter().map(|&(slopes, distance)| Residual { slopes: slopes.into(), distance });
        let step = Linearised::new(rows.collect(), 2).step(damping);
        assert!(
            step.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-9),
            "{step:?}"
        );
    }

    #[test]
    fn an_undamped_step_is_the_shortest_and_ignores_dependent_rows() {
        assert_step(&[([0.6, 0.8], -5.0)], 0.0, [3.0, 4.0]);
        assert_step(&[([0.6, 0.8], -5.0), ([-0.6, -0.8], 1.0), ([1.0, 0.0], 1.0)], 0.0, [-1.0, 7.0]);
    }

    #[test]
    fn a_damped_step_is_a_compromise() {
        assert_step(&[([0.6, 0.8], -10.0)], 1.0, [3.0, 4.0]);
        assert_step(&[([1.0, 0.0], -1.0), ([1.0, 0.0], -5.0), ([0.0, 1.0], 4.0)], 1.0, [2.0, -2.0]);
    }
}
