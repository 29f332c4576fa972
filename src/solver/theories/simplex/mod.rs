//! An exact simplex for bounds on linear terms, after Dutertre and de Moura, "A Fast
//! Linear-Arithmetic Solver for DPLL(T)" (2006). The basis stays from one check to the next.

pub mod fragment;
mod infinitesimal;
pub mod linear_part;
mod tableau;
#[cfg(test)]
mod tests;
pub mod theory;

use bitvec::vec::BitVec;

use crate::numbers::Number;
use crate::solver::limit::Deadline;
use crate::solver::tunables::{MAX_COEFFICIENT_BITS, MAX_PATCHED_ENTRIES, MAX_PIVOT_ENTRIES};
use infinitesimal::DeltaRational;
use tableau::Tableau;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Feasibility {
    Feasible,
    /// The tags of some bounds that contradict each other.
    Infeasible(Vec<u32>),
    GaveUp,
}

/// A summand of a Farkas combination: a positive multiple of `upper bound - column`, or of
/// `column - lower bound`.
#[derive(Clone, Debug)]
pub struct FarkasTerm {
    pub column: usize,
    pub upper: bool,
    pub tag: u32,
    pub multiple: Number,
}

#[derive(Clone, Debug)]
struct Bound {
    value: DeltaRational,
    tag: u32,
}

#[derive(Clone, Debug, Default)]
struct Column {
    value: DeltaRational,
    /// The lower bound, then the upper one.
    bounds: [Option<Bound>; 2],
}

impl Column {
    fn bound(&self, upper: bool) -> Option<&Bound> {
        self.bounds[usize::from(upper)].as_ref()
    }

    /// The bound that the value violates, and whether that is the upper one.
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
    /// A superset of the columns that violate a bound.
    maybe_violated: BitVec,
    /// The bounds that others replaced, each with its column and whether it is the upper one.
    replaced: Vec<(usize, bool, Option<Bound>)>,
    /// The first lower and upper bound of one column that contradict each other, and the mark before that.
    crossed: Option<([FarkasTerm; 2], usize)>,
    /// The column whose row the last check could not repair.
    conflict_row: usize,
    /// The pivots of the checks that have run out of budget since the last answer.
    carried_pivots: usize,
    /// Whether a deadline has ended a pivot halfway, which leaves the tableau useless.
    is_torn: bool,
    /// The ticks that all pivots so far have taken. A tick is about one update of a small entry.
    pub work: u64,
}

impl Simplex {
    pub fn add_column(&mut self) -> usize {
        self.columns.push(Column::default());
        self.maybe_violated.push(false);
        self.tableau.add_column()
    }

    /// A new column that equals this sum of earlier ones.
    pub fn add_row(&mut self, summands: &[(usize, Number)], constant: &Number) -> usize {
        let mut value = DeltaRational::new(constant.clone(), 0);
        for (column, weight) in summands {
            value.add_multiple(weight, &self.columns[*column].value);
        }
        self.columns.push(Column { value, bounds: [None, None] });
        self.maybe_violated.push(false);
        self.tableau.add_row(summands)
    }

    /// Names the present bounds, for `retract`.
    pub fn mark(&self) -> usize {
        self.replaced.len()
    }

    /// Takes back the bounds that came after `mark`. The values stay.
    pub fn retract(&mut self, mark: usize) {
        for (column, upper, old) in self.replaced.drain(mark..).rev() {
            self.columns[column].bounds[usize::from(upper)] = old;
        }
        self.crossed.take_if(|&mut (_, since)| since >= mark);
    }

    /// Asserts a bound, unless the column has a tighter one. A conflict names it by its `tag`.
    pub fn bound(&mut self, column: usize, upper: bool, value: &Number, strict: bool, tag: u32) {
        let inward = if upper { -1 } else { 1 };
        let value = DeltaRational::new(value.clone(), if strict { inward } else { 0 });
        let is_inside = |other: &Bound| if upper { value < other.value } else { value > other.value };
        let target = &mut self.columns[column];
        if target.bound(upper).is_none_or(is_inside) {
            if let Some(opposite) = target.bound(!upper).filter(|opposite| is_inside(opposite)) {
                let term = |upper: bool, tag: u32| FarkasTerm { column, upper, tag, multiple: Number::ONE };
                self.crossed
                    .get_or_insert(([term(!upper, opposite.tag), term(upper, tag)], self.replaced.len()));
            }
            let old = target.bounds[usize::from(upper)].replace(Bound { value, tag });
            self.replaced.push((column, upper, old));
            self.maybe_violated.set(column, true);
        }
    }

    /// Looks for values within the bounds, and gives up after `max_pivots` pivots. The next check goes
    /// on from there, unless the deadline ended this one.
    pub fn check(&mut self, max_pivots: usize, deadline: &Deadline) -> Feasibility {
        self.check_within(max_pivots, u64::MAX, deadline)
    }

    /// Like [`Self::check`], but also gives up after `budget` ticks.
    pub fn check_within(&mut self, max_pivots: usize, budget: u64, deadline: &Deadline) -> Feasibility {
        if self.is_torn {
            return Feasibility::GaveUp;
        }
        let max_work = self.work.saturating_add(budget);
        if let Some((terms, _)) = &self.crossed {
            return infeasible(terms.iter().map(|term| term.tag).collect());
        }
        let nonbasic: Vec<usize> =
            self.maybe_violated.iter_ones().filter(|&c| !self.tableau.is_basic(c)).collect();
        for column in nonbasic {
            if let Some((bound, _)) = self.columns[column].violation() {
                if deadline.is_past() {
                    return Feasibility::GaveUp;
                }
                self.shift(column, &bound.value.minus(&self.columns[column].value));
            }
        }
        // Counting on from the last check lets a series of short ones reach Bland's rule too.
        let mut pivots = std::mem::take(&mut self.carried_pivots);
        while let Some(leaving) = self.next_leaving(pivots > self.columns.len()) {
            if pivots <= self.columns.len()
                && let Some((column, step)) = self.harmless_repair(leaving)
            {
                self.shift(column, &step);
                continue;
            }
            let (violated, too_high) = self.columns[leaving].violation().expect("it violates a bound");
            let row = self.tableau.row(leaving);
            let blocker = |(column, weight): &(usize, Number)| {
                self.columns[*column].blocker(weight.is_positive() != too_high)
            };
            // Sparse columns keep the tableau sparse. Bland's rule, the lowest index, cannot cycle.
            let is_bland = pivots > self.columns.len();
            let cost = |column: usize| if is_bland { 0 } else { self.tableau.users(column).len() };
            let movable = row.iter().filter(|entry| blocker(entry).is_none());
            let Some((entering, weight)) = movable.min_by_key(|(column, _)| cost(*column)) else {
                self.conflict_row = leaving;
                return infeasible(row.iter().filter_map(blocker).chain([violated]).map(|b| b.tag).collect());
            };
            let (entering, entries) = (*entering, row.len() * self.tableau.users(*entering).len());
            if pivots >= max_pivots || entries > MAX_PIVOT_ENTRIES || deadline.is_past() {
                return Feasibility::GaveUp;
            }
            if self.work >= max_work {
                self.carried_pivots = pivots;
                return Feasibility::GaveUp;
            }
            self.shift(entering, &violated.value.minus(&self.columns[leaving].value).over(weight));
            self.maybe_violated.set(entering, true);
            pivots += 1;
            let Some(bits) = self.tableau.pivot(leaving, entering, deadline) else {
                self.is_torn = true;
                return Feasibility::GaveUp;
            };
            self.work += ((entries + 10) * (1 + bits / 16)) as u64;
            if bits > MAX_COEFFICIENT_BITS {
                return Feasibility::GaveUp;
            }
        }
        Feasibility::Feasible
    }

    /// A step of a nonbasic column that brings a row to its bound, and takes no other column out of its bounds.
    /// It needs no pivot, so a long chain of inequalities does not fill the tableau. Each such step leaves
    /// fewer violations, so they come to an end.
    fn harmless_repair(&self, violator: usize) -> Option<(usize, DeltaRational)> {
        let row = Some(self.tableau.row(violator)).filter(|row| row.len() <= MAX_PATCHED_ENTRIES)?;
        let gap = self.columns[violator].violation()?.0.value.minus(&self.columns[violator].value);
        let mut sparse =
            row.iter().rev().filter(|(column, _)| self.tableau.users(*column).len() <= MAX_PATCHED_ENTRIES);
        sparse.find_map(|(column, weight)| {
            let step = gap.clone().over(weight);
            let is_harmless = |own: usize, rate: &Number| {
                let mut moved = self.columns[own].clone();
                moved.value.add_multiple(rate, &step);
                moved.violation().is_none() || self.columns[own].violation().is_some()
            };
            let mut users = self.tableau.users(*column).iter();
            let fits = is_harmless(*column, &Number::ONE)
                && users.all(|&user| is_harmless(user, self.tableau.weight(user, *column)));
            fits.then_some((*column, step))
        })
    }

    /// After a feasible check, moves a column as far up or down as the bounds allow, by the primal simplex with
    /// Bland's rule. Gives where it ends, unless there is no end or `budget` ticks do not reach it.
    pub fn extreme(
        &mut self,
        target: usize,
        is_up: bool,
        budget: u64,
        deadline: &Deadline,
    ) -> Option<Number> {
        let (max_work, itself) = (self.work.saturating_add(budget), [(target, Number::ONE)]);
        while self.work < max_work && !self.is_torn {
            let row = if self.tableau.is_basic(target) { self.tableau.row(target) } else { &itself };
            let mut moves = row.iter().map(|(column, weight)| (*column, weight.is_positive() == is_up));
            let Some((entering, up)) = moves.find(|&(column, up)| self.columns[column].blocker(up).is_none())
            else {
                return Some(self.columns[target].value.at(&Number::ZERO));
            };
            let direction = if up { Number::ONE } else { Number::MINUS_ONE };
            let users = self
                .tableau
                .users(entering)
                .iter()
                .map(|&user| (user, self.tableau.weight(user, entering) * &direction));
            let rooms = users.chain([(entering, direction.clone())]).filter_map(|(own, rate)| {
                let column = &self.columns[own];
                Some((column.bound(rate.is_positive())?.value.minus(&column.value).over(&rate), own))
            });
            let (room, leaving) = rooms.min()?;
            self.shift(entering, &room.over(&direction));
            let entries = self.tableau.row(leaving).len() * self.tableau.users(entering).len();
            let bits =
                if leaving == entering { Some(0) } else { self.tableau.pivot(leaving, entering, deadline) };
            self.is_torn = bits.is_none();
            self.work += ((entries + 10) * (1 + bits? / 16)) as u64;
        }
        None
    }

    /// The Farkas combination behind a check that has just failed. Each term is nonnegative within its
    /// bound, yet they add up to a negative constant, or to zero where a bound is strict.
    pub fn contradiction(&self) -> Vec<FarkasTerm> {
        if let Some((terms, _)) = &self.crossed {
            return terms.to_vec();
        }
        let (_, too_high) = self.columns[self.conflict_row].violation().expect("it violates a bound");
        let term = |(column, weight): &(usize, Number)| {
            let upper = weight.is_positive() != too_high;
            let tag = self.columns[*column].bound(upper).expect("the bound blocks it").tag;
            FarkasTerm { column: *column, upper, tag, multiple: weight.abs() }
        };
        self.tableau
            .row(self.conflict_row)
            .iter()
            .chain([&(self.conflict_row, Number::MINUS_ONE)])
            .map(term)
            .collect()
    }

    /// A column that violates a bound: the first one under Bland's rule, and otherwise the one with the
    /// shortest row. So a conflict among short rows is found before any work goes into long ones.
    fn next_leaving(&mut self, takes_first: bool) -> Option<usize> {
        let (mut best, mut next) = (None::<usize>, 0);
        while let Some(column) = self.maybe_violated[next..].first_one().map(|offset| next + offset) {
            next = column + 1;
            if best.is_some_and(|best| self.tableau.row(best).len() <= self.tableau.row(column).len()) {
                continue;
            }
            match self.columns[column].violation() {
                None => self.maybe_violated.set(column, false),
                Some(_) if takes_first => return Some(column),
                Some(_) => best = Some(column),
            }
        }
        best
    }

    /// After a feasible check, a value for each column.
    pub fn values(&self) -> Vec<Number> {
        let mut epsilon = Number::ONE;
        for column in &self.columns {
            for bound in column.bounds.iter().flatten() {
                column.value.keep_order(&bound.value, &mut epsilon);
            }
        }
        self.columns.iter().map(|column| column.value.at(&epsilon)).collect()
    }

    /// Moves a nonbasic column, and the basic ones with it.
    fn shift(&mut self, column: usize, step: &DeltaRational) {
        self.columns[column].value.add_multiple(&Number::ONE, step);
        for &user in self.tableau.users(column) {
            self.work += 1;
            self.columns[user].value.add_multiple(self.tableau.weight(user, column), step);
            self.maybe_violated.set(user, true);
        }
    }
}

fn infeasible(mut tags: Vec<u32>) -> Feasibility {
    tags.sort_unstable();
    tags.dedup();
    Feasibility::Infeasible(tags)
}
