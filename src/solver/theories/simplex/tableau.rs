//! A sparse tableau: how each basic column moves with the nonbasic ones.

use std::collections::BTreeMap;
use std::mem::take;

use rustc_hash::FxHashSet;

use crate::numbers::Number;
use crate::solver::limit::Deadline;
use crate::solver::tunables::ENTRIES_PER_CLOCK_CHECK;

/// Nonzero weights, sorted by column.
type Row = Vec<(usize, Number)>;

#[derive(Clone, Debug, Default)]
pub struct Tableau {
    /// For each column, its row if it is basic.
    rows: Vec<Option<Row>>,
    /// For each column, the basic ones whose rows hold it.
    users: Vec<FxHashSet<usize>>,
}

impl Tableau {
    pub fn add_column(&mut self) -> usize {
        self.rows.push(None);
        self.users.push(FxHashSet::default());
        self.rows.len() - 1
    }

    pub fn add_row(&mut self, summands: &[(usize, Number)]) -> usize {
        let mut weights = BTreeMap::<usize, Number>::new();
        let mut add = |column: usize, part: Number| {
            let total = weights.entry(column).or_default();
            *total = &*total + &part;
        };
        for (column, weight) in summands {
            match &self.rows[*column] {
                Some(row) => row.iter().for_each(|(c, w)| add(*c, w * weight)),
                None => add(*column, weight.clone()),
            }
        }
        let basic = self.add_column();
        self.install(basic, weights.into_iter().filter(|(_, weight)| !weight.is_zero()).collect());
        basic
    }

    pub fn is_basic(&self, column: usize) -> bool {
        self.rows[column].is_some()
    }

    pub fn row(&self, basic: usize) -> &[(usize, Number)] {
        self.rows[basic].as_deref().unwrap_or_default()
    }

    pub fn users(&self, column: usize) -> &FxHashSet<usize> {
        &self.users[column]
    }

    /// The weight of `column` in the row of one of its users.
    pub fn weight(&self, user: usize, column: usize) -> &Number {
        let row = self.row(user);
        &row[position(row, column)].1
    }

    /// Swaps a basic column with one in its row. Returns the heap bits of the longest new weight,
    /// or `None` if the deadline has come first and left the tableau half changed.
    pub fn pivot(&mut self, leaving: usize, entering: usize, deadline: &Deadline) -> Option<usize> {
        let mut solved = self.rows[leaving].take().unwrap_or_default();
        for (column, _) in &solved {
            self.users[*column].remove(&leaving);
        }
        let (_, divisor) = solved.remove(position(&solved, entering));
        solved.insert(position(&solved, leaving), (leaving, Number::MINUS_ONE));
        let factor = &Number::MINUS_ONE / &divisor;
        for (_, weight) in &mut solved {
            *weight = &*weight * &factor;
        }
        let rows_per_check = ENTRIES_PER_CLOCK_CHECK.div_ceil(solved.len());
        for (user, count) in take(&mut self.users[entering]).into_iter().zip(1usize..) {
            if count.is_multiple_of(rows_per_check) && deadline.is_past() {
                return None;
            }
            self.substitute(user, entering, &solved);
        }
        let bits = solved.iter().map(|(_, w)| w.heap_bits()).max();
        self.install(entering, solved);
        Some(bits.unwrap_or(0))
    }

    fn install(&mut self, basic: usize, row: Row) {
        for (column, _) in &row {
            self.users[*column].insert(basic);
        }
        self.rows[basic] = Some(row);
    }

    /// Puts `replacement` for `column` in the row of `user`.
    fn substitute(&mut self, user: usize, column: usize, replacement: &Row) {
        let mut old = self.rows[user].take().unwrap_or_default();
        let (_, factor) = old.remove(position(&old, column));
        let mut merged = Vec::with_capacity(old.len() + replacement.len());
        let mut old = old.into_iter().peekable();
        for (column, weight) in replacement {
            merged.extend(std::iter::from_fn(|| old.next_if(|(other, _)| other < column)));
            let mut total = weight * &factor;
            if let Some((_, present)) = old.next_if(|(other, _)| other == column) {
                total = &total + &present;
            } else {
                self.users[*column].insert(user);
            }
            if total.is_zero() {
                self.users[*column].remove(&user);
            } else {
                merged.push((*column, total));
            }
        }
        merged.extend(old);
        self.rows[user] = Some(merged);
    }
}

fn position(row: &[(usize, Number)], column: usize) -> usize {
    row.partition_point(|(other, _)| *other < column)
}
