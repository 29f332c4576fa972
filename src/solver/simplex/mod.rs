//! An exact simplex for bounds on linear terms, after Dutertre and de Moura, "A Fast
//! Linear-Arithmetic Solver for DPLL(T)" (2006). The basis stays from one check to the next.

mod infinitesimal;
mod tableau;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::time::Instant;

use dashu_base::Sign;
use dashu_ratio::RBig;

use crate::interval::Number;
use infinitesimal::Perturbed;
use tableau::Tableau;

/// A check gives up on a pivot that would update more entries than this.
const MAX_PIVOT_ENTRIES: usize = 200_000;

/// A check gives up once a pivot leaves a coefficient with more bits than this.
const MAX_BITS: usize = 1 << 13;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Feasibility {
    Feasible,
    /// The tags of some bounds that contradict each other.
    Infeasible(Vec<u32>),
    GaveUp,
}

#[derive(Clone, Debug)]
struct Bound {
    value: Perturbed,
    tag: u32,
}

#[derive(Clone, Debug, Default)]
struct Column {
    value: Perturbed,
    /// The lower bound, then the upper one.
    bounds: [Option<Bound>; 2],
}

impl Column {
    fn bound(&self, upper: bool) -> Option<&Bound> {
        self.bounds[usize::from(upper)].as_ref()
    }

    /// The bound that the value breaks, and whether that is the upper one.
    fn violation(&self) -> Option<(&Bound, bool)> {
        let below = self.bound(false).filter(|bound| self.value < bound.value).map(|bound| (bound, false));
        below.or_else(|| self.bound(true).filter(|bound| self.value > bound.value).map(|bound| (bound, true)))
    }

    /// The bound that keeps the value from moving up, or down.
    fn blocker(&self, up: bool) -> Option<&Bound> {
        self.bound(up).filter(|bound| bound.value == self.value)
    }
}

/// The values always satisfy the rows, whose constants therefore need no place in the tableau.
#[derive(Clone, Debug, Default)]
pub struct Simplex {
    columns: Vec<Column>,
    tableau: Tableau,
    /// Every column that breaks a bound is in here.
    suspects: BTreeSet<usize>,
    crossed: Option<[u32; 2]>,
}

impl Simplex {
    pub fn add_column(&mut self) -> usize {
        self.columns.push(Column::default());
        self.tableau.add_column()
    }

    /// A new column that equals this sum of earlier ones.
    pub fn add_row(&mut self, summands: &[(usize, Number)], constant: &Number) -> usize {
        let summands: Vec<_> = summands.iter().map(|(column, weight)| (*column, weight.to_ratio())).collect();
        let mut value = Perturbed::new(constant.to_ratio(), 0);
        for (column, weight) in &summands {
            value.add_multiple(weight, &self.columns[*column].value);
        }
        self.columns.push(Column { value, bounds: [None, None] });
        self.tableau.add_row(summands)
    }

    pub fn clear_bounds(&mut self) {
        for column in &mut self.columns {
            column.bounds = [None, None];
        }
        self.suspects.clear();
        self.crossed = None;
    }

    /// Of two bounds on one side, the tighter stays.
    pub fn bound(&mut self, column: usize, upper: bool, value: &Number, strict: bool, tag: u32) {
        let inward = if upper { -1 } else { 1 };
        let value = Perturbed::new(value.to_ratio(), if strict { inward } else { 0 });
        let is_inside = |other: &Bound| if upper { value < other.value } else { value > other.value };
        let target = &mut self.columns[column];
        if target.bound(upper).is_none_or(is_inside) {
            if let Some(opposite) = target.bound(!upper).filter(|opposite| is_inside(opposite)) {
                self.crossed.get_or_insert([opposite.tag, tag]);
            }
            target.bounds[usize::from(upper)] = Some(Bound { value, tag });
            self.suspects.insert(column);
        }
    }

    pub fn check(&mut self, max_pivots: usize, deadline: Option<Instant>) -> Feasibility {
        if let Some(tags) = self.crossed {
            return infeasible(tags.into());
        }
        let nonbasic: Vec<usize> = self.suspects.extract_if(.., |&c| !self.tableau.is_basic(c)).collect();
        for column in nonbasic {
            if let Some((bound, _)) = self.columns[column].violation() {
                self.shift(column, &bound.value.minus(&self.columns[column].value));
            }
        }
        let mut pivots = 0;
        while let Some(&leaving) = self.suspects.first() {
            let Some((broken, too_high)) = self.columns[leaving].violation() else {
                self.suspects.pop_first();
                continue;
            };
            let row = self.tableau.row(leaving);
            let blocker = |(column, weight): &(usize, RBig)| {
                self.columns[*column].blocker((weight.sign() == Sign::Positive) != too_high)
            };
            // Sparse columns keep the tableau sparse. Bland's rule, the lowest index, cannot cycle.
            let is_bland = pivots > self.columns.len();
            let cost = |column: usize| if is_bland { 0 } else { self.tableau.users(column).len() };
            let movable = row.iter().filter(|entry| blocker(entry).is_none());
            let Some((entering, weight)) = movable.min_by_key(|(column, _)| cost(*column)) else {
                return infeasible(row.iter().filter_map(blocker).chain([broken]).map(|b| b.tag).collect());
            };
            let (entering, entries) = (*entering, row.len() * self.tableau.users(*entering).len());
            let is_late = deadline.is_some_and(|deadline| Instant::now() >= deadline);
            if pivots >= max_pivots || entries > MAX_PIVOT_ENTRIES || is_late {
                return Feasibility::GaveUp;
            }
            self.shift(entering, &broken.value.minus(&self.columns[leaving].value).over(weight));
            self.suspects.insert(entering);
            pivots += 1;
            if self.tableau.pivot(leaving, entering) > MAX_BITS {
                return Feasibility::GaveUp;
            }
        }
        Feasibility::Feasible
    }

    /// After a feasible check, a value for each column.
    pub fn values(&self) -> Vec<Number> {
        let mut epsilon = RBig::ONE;
        for column in &self.columns {
            for bound in column.bounds.iter().flatten() {
                column.value.keep_order(&bound.value, &mut epsilon);
            }
        }
        self.columns.iter().map(|column| column.value.at(&epsilon).into()).collect()
    }

    /// Moves a nonbasic column, and the basic ones with it.
    fn shift(&mut self, column: usize, step: &Perturbed) {
        self.columns[column].value.add_multiple(&RBig::ONE, step);
        for &user in self.tableau.users(column) {
            self.columns[user].value.add_multiple(self.tableau.weight(user, column), step);
            self.suspects.insert(user);
        }
    }
}

fn infeasible(mut tags: Vec<u32>) -> Feasibility {
    tags.sort_unstable();
    tags.dedup();
    Feasibility::Infeasible(tags)
}
