//! Branch and bound on the exact simplex, with backjumping, and Bromberger and Weidenbach's cube test for
//! the unbounded variables.

use std::collections::BTreeSet;

use super::basis::{Column, Freedom, nearest_integer};
use crate::numbers::Number;
use crate::solver::theories::complete::ranges::Ends;
use crate::solver::theories::complete::work::{Costly, Spent, Work};
use crate::solver::theories::simplex::{Feasibility, Simplex};

pub enum Answer {
    /// The ends that are needed. Row `r` has the tags `2r` and `2r + 1`, and the splits have the later ones.
    Refuted(BTreeSet<usize>),
    Solution(Vec<Number>),
}

pub struct Tree<'a> {
    /// The variables are its first columns, and the rows follow.
    simplex: Simplex,
    columns: &'a [Column],
    ends: &'a [&'a Ends],
    work: &'a Work<'a>,
}

/// A variable is at most `floor`, or else above it.
struct Split {
    column: usize,
    floor: Number,
    is_below: bool,
    mark: usize,
    /// Once the first half is refuted, what that needed.
    first_half: Option<BTreeSet<usize>>,
}

impl<'a> Tree<'a> {
    pub fn new(columns: &'a [Column], ends: &'a [&'a Ends], work: &'a Work<'a>) -> Costly<Self> {
        let (mut simplex, mut rows) = (Simplex::default(), vec![Vec::new(); ends.len()]);
        for column in columns {
            work.spend(4 + 3 * column.entries.len())?;
            let own = simplex.add_column();
            for (row, weight) in column.entries.iter().filter(|(row, _)| *row < ends.len()) {
                rows[*row].push((own, weight.clone()));
            }
        }
        rows.iter().for_each(|row| _ = simplex.add_row(row, &Number::ZERO));
        let mut tree = Self { simplex, columns, ends, work };
        tree.bound_rows(&vec![Number::ZERO; ends.len()]);
        Ok(tree)
    }

    /// Keeps each row this far inside its ends.
    fn bound_rows(&mut self, margins: &[Number]) {
        for (tag, end) in self.ends.iter().copied().flatten().enumerate() {
            let (Some(end), row, upper) = (end, tag / 2, tag % 2 == 1) else { continue };
            let value = if upper { &end.value - &margins[row] } else { &end.value + &margins[row] };
            self.simplex.bound(self.columns.len() + row, upper, &value, end.strict, tag as u32);
        }
    }

    /// Gives the tags of a conflict, if there is one.
    fn check(&mut self) -> Costly<Option<BTreeSet<usize>>> {
        let feasibility = self.simplex.check_within(usize::MAX, self.work.left(), self.work.deadline());
        self.work
            .spend(std::mem::take(&mut self.simplex.work) as usize + self.columns.len() + self.ends.len())?;
        match feasibility {
            Feasibility::Feasible => Ok(None),
            Feasibility::Infeasible(tags) => Ok(Some(tags.into_iter().map(|tag| tag as usize).collect())),
            Feasibility::GaveUp => Err(Spent),
        }
    }

    /// Fills in the widths of the rows that have one end, and another that the constraints imply.
    pub fn measure(&mut self, widths: &mut [Option<Number>]) -> Costly<()> {
        if self.check()?.is_some() {
            return Ok(());
        }
        for (row, width) in widths.iter_mut().enumerate().filter(|(_, width)| width.is_none()) {
            let (end, is_up) = match self.ends[row] {
                [Some(end), _] => (end, true),
                [_, Some(end)] => (end, false),
                _ => continue,
            };
            let furthest =
                self.simplex.extreme(self.columns.len() + row, is_up, self.work.left(), self.work.deadline());
            self.work.spend(std::mem::take(&mut self.simplex.work) as usize + 1)?;
            *width = furthest.map(|furthest| (&furthest - &end.value).abs());
        }
        Ok(())
    }

    pub fn search(&mut self) -> Costly<Answer> {
        let (mut splits, mut unbounded_splits) = (Vec::<Split>::new(), 0usize);
        loop {
            if let Some(mut tags) = self.check()? {
                loop {
                    let Some(split) = splits.pop() else { return Ok(Answer::Refuted(tags)) };
                    self.simplex.retract(split.mark);
                    if !tags.remove(&(2 * self.ends.len() + splits.len())) {
                        continue;
                    }
                    let Some(first) = split.first_half else {
                        self.enter(
                            Split { is_below: !split.is_below, first_half: Some(tags), ..split },
                            &mut splits,
                        );
                        break;
                    };
                    tags.extend(first);
                }
                continue;
            }
            let values = self.values();
            let is_fraction = |&own: &usize| self.columns[own].is_whole && !values[own].is_integer();
            let Some(column) = (0..values.len()).find(is_fraction) else {
                return Ok(Answer::Solution(values));
            };
            if self.columns[column].freedom == Some(Freedom::Unbounded) {
                unbounded_splits += 1;
                if unbounded_splits.is_power_of_two()
                    && let Some(rounded) = self.round_in_cube(&values)?
                {
                    return Ok(Answer::Solution(rounded));
                }
            }
            let floor = values[column].floor();
            let is_below = nearest_integer(&values[column]) == floor;
            self.enter(
                Split { column, floor, is_below, mark: self.simplex.mark(), first_half: None },
                &mut splits,
            );
        }
    }

    fn values(&self) -> Vec<Number> {
        let mut values = self.simplex.values();
        values.truncate(self.columns.len());
        values
    }

    fn enter(&mut self, split: Split, splits: &mut Vec<Split>) {
        let limit = if split.is_below { split.floor.clone() } else { &split.floor + &Number::ONE };
        self.simplex.bound(
            split.column,
            split.is_below,
            &limit,
            false,
            (2 * self.ends.len() + splits.len()) as u32,
        );
        splits.push(split);
    }

    /// Looks for a point from which rounding the unbounded integers cannot cross a constraint. The others keep
    /// their values, which are whole.
    fn round_in_cube(&mut self, values: &[Number]) -> Costly<Option<Vec<Number>>> {
        let (mark, mut margins) = (self.simplex.mark(), vec![Number::ZERO; self.ends.len()]);
        for (own, column) in self.columns.iter().enumerate().filter(|(_, column)| column.is_whole) {
            if column.freedom != Some(Freedom::Unbounded) {
                [false, true]
                    .into_iter()
                    .for_each(|upper| self.simplex.bound(own, upper, &values[own], false, 0));
                continue;
            }
            for (row, weight) in column.entries.iter().filter(|(row, _)| *row < self.ends.len()) {
                margins[*row] = &margins[*row] + &(&weight.abs() / &2.into());
            }
        }
        self.bound_rows(&margins);
        let centre = self.check()?.is_none().then(|| self.values());
        self.simplex.retract(mark);
        let round = |(value, column): (Number, &Column)| {
            if column.is_whole { nearest_integer(&value) } else { value }
        };
        Ok(centre.map(|centre| centre.into_iter().zip(self.columns).map(round).collect()))
    }
}
