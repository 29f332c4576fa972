//! The variables' ranges under the assumptions in force, and the clauses learned so far.

use rustc_hash::FxHashMap;

use super::scoped::Scoped;
use super::{Checked, require};
use crate::formula::Sort;
use crate::numbers::{Interval, round};
use crate::proof::literal::{Literal, Side, Var};

pub struct Bounds {
    ranges: Scoped<Interval>,
    is_whole: Vec<bool>,
    is_refuted: bool,
    /// Every assumption so far, with those in force when it was made. Clauses share them.
    history: Vec<(Literal, Assumptions)>,
    assumptions: Assumptions,
    /// For each open scope, `is_refuted` and the assumptions before it.
    scopes: Vec<(bool, Assumptions)>,
    /// Each clause as literals that cannot all hold.
    clauses: FxHashMap<u32, Assumptions>,
}

/// A linked list of assumptions, given by the place of the newest one in the history.
type Assumptions = Option<usize>;

impl Default for Bounds {
    /// Only variable 0 exists, and it is true.
    fn default() -> Self {
        let (ranges, is_whole, history, scopes, clauses) = Default::default();
        let mut bounds =
            Self { ranges, is_whole, is_refuted: false, history, assumptions: None, scopes, clauses };
        bounds.add_variable(Sort::Bool);
        bounds.assert(Literal::TRUE);
        bounds
    }
}

impl Bounds {
    pub fn add_variable(&mut self, sort: Sort) {
        self.ranges.push(if sort == Sort::Bool { Interval::closed(0.0, 1.0) } else { Interval::ENTIRE });
        self.is_whole.push(sort != Sort::Real);
    }

    /// The range is never empty. A contradiction is noted apart.
    #[inline]
    pub fn range(&self, var: Var) -> Interval {
        self.ranges[var.index()]
    }

    pub fn limit(&self, side: Side) -> f64 {
        if side.is_upper() { self.range(side.var()).hi } else { -self.range(side.var()).lo }
    }

    /// The variable's size, if that is small enough for the error bounds of a pass.
    pub fn magnitude(&self, var: Var) -> Checked<f64> {
        Some(self.range(var).magnitude()).filter(|&size| size <= round::HUGE).ok_or("a variable is unbounded")
    }

    /// The values of its variable at which the literal holds.
    pub fn where_holds(&self, literal: Literal) -> Interval {
        let below = Interval::new(f64::NEG_INFINITY, true, literal.value, literal.strict);
        self.within(literal.var(), if literal.side.is_upper() { below } else { -below })
    }

    fn within(&self, var: Var, range: Interval) -> Interval {
        let range = self.range(var).intersect(range);
        if self.is_whole[var.index()] && !range.is_empty() { range.integers() } else { range }
    }

    pub fn holds(&self, literal: Literal) -> bool {
        self.where_holds(!literal).is_empty()
    }

    pub fn narrow(&mut self, var: Var, range: Interval) {
        match self.within(var, range) {
            range if range.is_empty() => self.refute(),
            range if range == self.range(var) => {}
            range => self.ranges.set(var.index(), range),
        }
    }

    pub fn assert(&mut self, literal: Literal) {
        self.narrow(literal.var(), self.where_holds(literal));
    }

    pub fn refute(&mut self) {
        self.is_refuted = true;
    }

    pub fn is_refuted(&self) -> bool {
        self.is_refuted
    }

    pub fn is_outermost(&self) -> bool {
        self.scopes.is_empty()
    }

    pub fn depth(&self) -> usize {
        self.scopes.len()
    }

    pub fn open(&mut self) {
        self.scopes.push((self.is_refuted, self.assumptions));
        self.ranges.open();
    }

    pub fn close(&mut self) -> Checked {
        let (was_refuted, assumptions) = self.scopes.pop().ok_or("no scope is open")?;
        self.is_refuted = was_refuted;
        self.assumptions = assumptions;
        self.ranges.close();
        Ok(())
    }

    /// A literal that holds already follows from the other assumptions, so clauses leave it out.
    pub fn assume(&mut self, literal: Literal) -> Checked {
        require(!self.is_outermost(), "no scope is open")?;
        if !self.holds(literal) {
            self.history.push((literal, self.assumptions));
            self.assumptions = Some(self.history.len() - 1);
            self.assert(literal);
        }
        Ok(())
    }

    pub fn learn(&mut self, name: u32) -> Checked {
        require(self.is_refuted, "the assumptions have not led to a contradiction")?;
        self.clauses.insert(name, self.assumptions);
        Ok(())
    }

    /// Unit propagation on the clause with this name.
    pub fn propagate(&mut self, name: u32) -> Checked {
        let clause = self.clauses.get(&name).ok_or("no such clause has been learned")?;
        let entry = |place: Assumptions| place.map(|place| self.history[place]);
        let entries = std::iter::successors(entry(*clause), |&(_, earlier)| entry(earlier));
        let mut open = entries.map(|(literal, _)| literal).filter(|&literal| !self.holds(literal));
        match (open.next(), open.next()) {
            (None, _) => self.refute(),
            (Some(last), None) => self.assert(!last),
            _ => return Err("two literals of the clause may be true"),
        }
        Ok(())
    }
}
