//! Lattice reduction after Lenstra, Lenstra and Lovász, with Schnorr and Euchner's floating-point projections.
//! The columns themselves stay exact.

use indexmap::IndexSet;

use super::basis::Column;
use crate::numbers::Number;
use crate::solver::least_squares::add_multiple;
use crate::solver::theories::complete::work::{Costly, Spent, Work};
use crate::solver::tunables::{LOVASZ_FACTOR, WEIGHT_OF_AN_UNBOUNDED_ROW};

/// Makes the integers' columns short and nearly orthogonal, where each row is measured by its width. A step in a
/// later one then tends to cross the solutions sooner. Columns of different freedom keep their order.
pub fn reduce(columns: &mut [Column], widths: &[Option<Number>], work: &Work) -> Costly<()> {
    let rows: IndexSet<usize> =
        columns.iter().flat_map(|column| &column.entries).map(|&(row, _)| row).collect();
    let approximate = |column: &Column| {
        let mut vector = vec![0.0; rows.len()];
        for (row, value) in &column.entries {
            let width = widths.get(*row).and_then(Option::as_ref).filter(|width| !width.is_zero());
            let scaled = width.map_or_else(
                || value.nearest() * WEIGHT_OF_AN_UNBOUNDED_ROW,
                |width| (value / width).nearest(),
            );
            vector[rows.get_index_of(row).expect("sums of columns have no other rows")] = scaled;
        }
        vector
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(x, y)| x * y).sum::<f64>();
    // For each column so far, its part that is orthogonal to the earlier ones, and the square of that.
    let mut orthogonal: Vec<(Vec<f64>, f64)> = Vec::new();
    while orthogonal.len() < columns.len() {
        let next = orthogonal.len();
        work.spend(4 + 2 * columns[next].entries.len() + (next + 1) * rows.len() / 40)?;
        let (mut vector, mut last_share, mut has_changed) = (approximate(&columns[next]), 0.0, false);
        let (earlier, [own, ..]) = columns.split_at_mut(next) else { unreachable!("there is a next column") };
        for (other, (direction, square)) in earlier.iter().zip(&orthogonal).rev() {
            let share = dot(&vector, direction) / square;
            if share.abs() > 0.51 {
                own.subtract(&Number::from_f64(share.round()).ok_or(Spent)?, other, work)?;
                (vector, has_changed) = (approximate(own), true);
            }
        }
        if has_changed {
            continue;
        }
        for (direction, square) in &orthogonal {
            last_share = dot(&vector, direction) / square;
            add_multiple(&mut vector, -last_share, direction);
        }
        let square = dot(&vector, &vector);
        let is_shorter = orthogonal
            .last()
            .is_some_and(|(_, last)| square < (LOVASZ_FACTOR - last_share * last_share) * last);
        if is_shorter && columns[next - 1].freedom == columns[next].freedom {
            columns.swap(next - 1, next);
            orthogonal.pop();
        } else {
            orthogonal.push((vector, square));
        }
    }
    Ok(())
}
