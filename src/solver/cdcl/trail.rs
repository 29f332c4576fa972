//! The stack of bounds, each with its reason. The entries for one side are linked and get
//! strictly tighter, so the bounds of any earlier moment can be read back.

use crate::formula::Sort;
use crate::numbers::{Interval, round};
use crate::proof::Step;
use crate::proof::literal::{Literal, Side, Var};

/// Why a bound holds. Reasons are turned into literals only when a conflict needs them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// A fact, an assumption or a decision.
    Given,
    Clause(u32),
    /// The operator that defines this variable.
    Operator(Var),
    /// A theory that takes turns, and its own number for the deduction.
    Theory(TheoryId, u32),
}

/// A theory's place among those that take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TheoryId(pub u8);

impl TheoryId {
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// True literals that cannot all hold.
#[derive(Debug)]
pub struct Conflict {
    pub literals: Vec<Literal>,
    pub cause: Cause,
}

/// Why the literals of a conflict cannot all hold, for a certificate.
#[derive(Debug)]
pub enum Cause {
    /// Two of them cross. This also stands in where no certificate is being written.
    Bounds,
    /// The operator that defines this variable.
    Operator(Var),
    Steps(Vec<Step>),
}

impl Conflict {
    pub fn among(literals: Vec<Literal>) -> Self {
        Self { literals, cause: Cause::Bounds }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub literal: Literal,
    pub reason: Reason,
    pub level: u32,
    previous: u32,
}

const NONE: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub struct Trail {
    entries: Vec<Entry>,
    /// Where each level above 0 begins.
    starts: Vec<usize>,
    bounds: Vec<Literal>,
    latest: Vec<u32>,
    sorts: Vec<Sort>,
    /// By side: whether a clause waits for a tighter bound there.
    watched: Vec<bool>,
    /// How many entries have been made.
    pub assigned: u64,
}

impl Trail {
    /// Takes in the variables that `sorts` has gained.
    pub fn grow(&mut self, sorts: &[Sort]) {
        for (index, &sort) in sorts.iter().enumerate().skip(self.sorts.len()) {
            self.sorts.push(sort);
            self.latest.extend([NONE; 2]);
            self.watched.extend([false; 2]);
            self.bounds.extend(Var(index as u32).sides().map(|side| initial(side, sort)));
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    #[inline]
    pub fn is_watched(&self, side: Side) -> bool {
        self.watched[side.index()]
    }

    pub(super) fn set_watched(&mut self, side: Side, is_watched: bool) {
        self.watched[side.index()] = is_watched;
    }

    pub fn level(&self) -> usize {
        self.starts.len()
    }

    /// The first literal of `level`.
    pub fn decision(&self, level: usize) -> Literal {
        self.entries[self.starts[level - 1]].literal
    }

    #[inline]
    pub fn bound(&self, side: Side) -> Literal {
        self.bounds[side.index()]
    }

    #[inline]
    pub fn range(&self, var: Var) -> Interval {
        let (upper, lower) = (self.bound(var.upper()), self.bound(var.lower()));
        Interval { lo: -lower.value, lo_open: lower.strict, hi: upper.value, hi_open: upper.strict }
    }

    #[inline]
    pub fn holds(&self, literal: Literal) -> bool {
        self.bound(literal.side).implies(literal)
    }

    /// Whether the side with this index has been bounded. For a Boolean, that makes its literal true.
    #[inline]
    pub(super) fn has_entry(&self, side: usize) -> bool {
        self.latest[side] != NONE
    }

    /// Whether the literal says that a Boolean is true, or that it is false.
    pub(super) fn is_truth_value(&self, literal: Literal) -> bool {
        self.sorts[literal.var().index()] == Sort::Bool
            && self.rounded(literal) == self.rounded(literal.side.boolean())
    }

    /// Whether deciding `literal` either way would narrow its variable, and leave it a value.
    pub fn is_open(&self, literal: Literal) -> bool {
        [literal, !literal]
            .into_iter()
            .map(|half| self.rounded(half))
            .all(|half| !self.holds(half) && !self.holds(!half))
    }

    /// Whether the variable's bounds are rounded to integers.
    pub fn is_whole(&self, var: Var) -> bool {
        self.sorts[var.index()] != Sort::Real
    }

    #[inline]
    fn rounded(&self, mut literal: Literal) -> Literal {
        if self.sorts[literal.var().index()] == Sort::Real {
            return literal;
        }
        if literal.value == 0.0 {
            // This is how Booleans come, and it needs no call of `floor`.
            (literal.value, literal.strict) = (if literal.strict { -1.0 } else { 0.0 }, false);
        } else if literal.value.is_finite() {
            (literal.value, literal.strict) = round::integer_below(literal.value, literal.strict);
        }
        literal
    }

    /// The value of a Boolean, if it has one.
    pub fn truth(&self, var: Var) -> Option<bool> {
        if self.holds(var.is_true()) { Some(true) } else { self.holds(!var.is_true()).then_some(false) }
    }

    /// The entries for `side` with their positions, the latest first.
    pub fn history(&self, side: Side) -> impl Iterator<Item = (usize, &Entry)> {
        let at = |position: u32| self.entries.get(position as usize).map(|entry| (position as usize, entry));
        std::iter::successors(at(self.latest[side.index()]), move |(_, entry)| at(entry.previous))
    }

    /// The bound on `side` just before `position`, if there was one.
    #[inline]
    pub fn bound_before(&self, side: Side, position: usize) -> Option<Literal> {
        self.history(side).find(|&(at, _)| at < position).map(|(_, entry)| entry.literal)
    }

    /// The position at which the true `literal` became true, unless it always was.
    #[inline]
    pub fn origin(&self, literal: Literal) -> Option<usize> {
        debug_assert!(self.holds(literal), "a reason holds only true literals");
        let mut position = self.latest[literal.side.index()] as usize;
        let mut entry = self.entries.get(position)?;
        while let Some(earlier) =
            self.entries.get(entry.previous as usize).filter(|own| own.literal.implies(literal))
        {
            (position, entry) = (entry.previous as usize, earlier);
        }
        Some(position).filter(|_| !initial(literal.side, self.sorts[literal.var().index()]).implies(literal))
    }

    pub fn open_level(&mut self) {
        self.starts.push(self.entries.len());
    }

    /// Makes `literal` true. A bound that crosses the opposite one is recorded too, so that
    /// the conflict can be traced through its reason.
    #[inline]
    pub fn assign(&mut self, mut literal: Literal, reason: Reason) -> Result<(), Conflict> {
        assert!(!literal.value.is_nan(), "no bound is NaN");
        literal = self.rounded(literal);
        if self.holds(literal) {
            return Ok(());
        }
        let previous = std::mem::replace(&mut self.latest[literal.side.index()], self.entries.len() as u32);
        self.entries.push(Entry { literal, reason, level: self.starts.len() as u32, previous });
        self.bounds[literal.side.index()] = literal;
        self.assigned += 1;
        if self.holds(!literal) { Err(Conflict::among(vec![literal, !literal])) } else { Ok(()) }
    }

    /// Removes every level above `level`, and shows each literal that goes to `undone`.
    pub fn backtrack(&mut self, level: usize, mut undone: impl FnMut(Literal)) {
        let Some(&start) = self.starts.get(level) else { return };
        for position in (start..self.entries.len()).rev() {
            let Entry { literal, previous, .. } = self.entries[position];
            let earlier = self.entries.get(previous as usize).map(|entry| entry.literal);
            let side = literal.side;
            self.bounds[side.index()] =
                earlier.unwrap_or_else(|| initial(side, self.sorts[side.var().index()]));
            self.latest[side.index()] = previous;
            undone(literal);
        }
        self.entries.truncate(start);
        self.starts.truncate(level);
    }
}

fn initial(side: Side, sort: Sort) -> Literal {
    match sort {
        Sort::Bool => side.at_most(if side.is_upper() { 1.0 } else { 0.0 }),
        _ => Literal { value: f64::INFINITY, side, strict: true },
    }
}
