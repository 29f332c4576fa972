//! A change of variables that maps the mixed-integer points onto themselves.
//!
//! It adds multiples of one column to another: any multiple of a real variable's column, and whole multiples of
//! an integer's to another integer's. So whatever the heuristics choose, no solution is lost or gained.

use super::reduce;
use crate::numbers::Number;
use crate::solver::theories::complete::work::{Costly, Work};

/// How far the constraints confine a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freedom {
    Fixed,
    Bounded,
    Unbounded,
}

#[derive(Clone, Debug, Default)]
pub struct Column {
    /// By row, and none is zero. After the constraints comes a row for each original variable.
    pub entries: Vec<(usize, Number)>,
    pub is_whole: bool,
    pub freedom: Option<Freedom>,
}

pub struct Basis {
    /// The most confined come first.
    pub columns: Vec<Column>,
    constraints: usize,
}

impl Column {
    pub fn new(is_whole: bool) -> Self {
        Self { is_whole, ..Self::default() }
    }

    fn entry(&self, row: usize) -> Option<&Number> {
        self.entries.binary_search_by_key(&row, |&(own, _)| own).ok().map(|place| &self.entries[place].1)
    }

    pub fn subtract(&mut self, factor: &Number, other: &Self, work: &Work) -> Costly<()> {
        work.spend(
            2 + self.entries.len() / 4
                + other.entries.iter().map(|(_, own)| 1 + own.heap_bits() / 16).sum::<usize>(),
        )?;
        self.entries.extend(other.entries.iter().map(|(row, own)| (*row, -&(factor * own))));
        self.entries.sort_by_key(|&(row, _)| row);
        self.entries.dedup_by(|(row, value), (kept, total)| {
            if row == kept {
                *total = &*total + value;
            }
            row == kept
        });
        self.entries.retain(|(_, value)| !value.is_zero());
        Ok(())
    }
}

pub fn nearest_integer(value: &Number) -> Number {
    (value + &Number::from_f64(0.5).expect("it is finite")).floor()
}

impl Basis {
    /// A constraint's width, if it has one, is how far its row can vary. It only guides the choice.
    pub fn new(columns: &[Column], widths: &[Option<Number>], work: &Work) -> Costly<Self> {
        let (mut columns, mut done) = (columns.to_vec(), 0);
        columns
            .iter_mut()
            .zip(widths.len()..)
            .for_each(|(column, row)| column.entries.push((row, Number::ONE)));
        let mut narrowest =
            Vec::from_iter(widths.iter().enumerate().filter_map(|(row, width)| Some((width.as_ref()?, row))));
        narrowest.sort_unstable();
        for (width, row) in narrowest {
            if let Some(pivot) = eliminate(&mut columns, done, row, work)? {
                columns[pivot].freedom =
                    Some(if width.is_zero() { Freedom::Fixed } else { Freedom::Bounded });
                columns.swap(done, pivot);
                done += 1;
            }
        }
        columns[done..].iter_mut().for_each(|column| column.freedom = Some(Freedom::Unbounded));
        let mut movable: Vec<Column> =
            columns.extract_if(.., |own| own.is_whole && own.freedom != Some(Freedom::Fixed)).collect();
        movable.reverse();
        // A basis that is only partly reduced is a basis all the same.
        _ = work.with_share(0.5, |part| reduce::reduce(&mut movable, widths, part));
        columns.extend(movable.into_iter().rev());
        Ok(Self { columns, constraints: widths.len() })
    }

    /// The values of the original variables.
    pub fn original(&self, values: &[Number]) -> Vec<Number> {
        let mut original = vec![Number::ZERO; values.len()];
        for (column, value) in self.columns.iter().zip(values) {
            for (row, weight) in column.entries.iter().filter(|(row, _)| *row >= self.constraints) {
                let total = &mut original[row - self.constraints];
                *total = &*total + &(weight * value);
            }
        }
        original
    }
}

/// Leaves at most one of the columns from `done` on with an entry in the row, and gives that one. Among integers,
/// this is Euclid's algorithm.
fn eliminate(columns: &mut [Column], done: usize, row: usize, work: &Work) -> Costly<Option<usize>> {
    work.spend(columns.len() / 4)?;
    let mut active: Vec<usize> =
        (0..columns.len()).filter(|&own| columns[own].entry(row).is_some()).collect();
    loop {
        let cost = |&&own: &&usize| {
            let column = &columns[own];
            (column.is_whole.then(|| column.entry(row).map(Number::abs)), column.entries.len())
        };
        let Some(&place) = active.iter().filter(|&&own| own >= done).min_by_key(cost) else {
            return Ok(None);
        };
        let pivot = columns[place].clone();
        for &other in active.iter().filter(|&&other| other != place) {
            let ratio =
                columns[other].entry(row).zip(pivot.entry(row)).map(|(a, b)| a / b).expect("both are active");
            match (pivot.is_whole, other >= done) {
                (false, _) => columns[other].subtract(&ratio, &pivot, work)?,
                (true, true) => columns[other].subtract(&nearest_integer(&ratio), &pivot, work)?,
                (true, false) => {}
            }
        }
        active.retain(|&own| own >= done && columns[own].entry(row).is_some());
        if active.len() == 1 {
            return Ok(Some(place));
        }
    }
}
