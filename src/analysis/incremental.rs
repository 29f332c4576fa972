//! A solver for a long series of queries whose assumptions come and go, as with `push` and `pop`.
//!
//! A solver never forgets a term, and each query costs time for all that it has seen. So this one
//! works on copies of the caller's terms, and starts afresh once most of its copies are no longer in
//! use. Starting afresh costs time in proportion to the terms in use, and at least as many have been
//! dropped since the last start. Hence a series takes linear time, and keeps its learned clauses meanwhile.

use crate::formula::{Formula, Term, TermMap};
use crate::solver::{Options, Solver, Statistics};

/// So many unused terms slow a query too little to be worth the learned clauses.
const TOLERATED_TERMS: usize = 128;

pub struct Incremental {
    pub solver: Solver,
    /// The solver's term for each of the caller's.
    copies: TermMap<Term>,
    /// How many of the assertions the solver has.
    asserted: usize,
    /// The counts of the solvers before this one.
    earlier: Statistics,
}

impl Incremental {
    pub fn new(options: Options) -> Self {
        let (copies, asserted, earlier) = Default::default();
        Self { solver: Solver::new(Formula::default(), options), copies, asserted, earlier }
    }

    /// Forgets every term and all that was learned, but not the statistics.
    pub fn restart(&mut self, options: Options) {
        *self = Self { earlier: self.statistics(), ..Self::new(options) };
    }

    /// The counts over all queries so far.
    pub fn statistics(&self) -> Statistics {
        let mut total = self.solver.statistics().clone();
        total += &self.earlier;
        total.lower_seconds += self.earlier.lower_seconds;
        total
    }

    /// Readies the solver for a query, and gives its copies of `temporary`, the terms of this query
    /// alone. `assertions` must begin with those of every query since the last restart.
    pub fn prepare(&mut self, formula: &Formula, assertions: &[Term], temporary: &[Term]) -> Vec<Term> {
        let in_use = || formula.below(&[assertions, temporary].concat()).len();
        if self.copies.len() > TOLERATED_TERMS && self.copies.len() > 2 * in_use() + TOLERATED_TERMS {
            self.restart(self.solver.options().clone());
        }
        let new = &assertions[std::mem::replace(&mut self.asserted, assertions.len())..];
        let mut copies = self.copy(formula, &[new, temporary].concat());
        let temporary = copies.split_off(new.len());
        self.solver.assert(&copies);
        temporary
    }

    /// The solver's terms for these of the caller's.
    pub fn copy(&mut self, formula: &Formula, terms: &[Term]) -> Vec<Term> {
        self.solver.formula_mut().copy_from(formula, terms, &mut self.copies)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::Sort;
    use crate::solver::Outcome;

    #[test]
    fn the_solver_stays_small_however_many_assumptions_have_come_and_gone() {
        let (mut formula, mut incremental) = (Formula::default(), Incremental::new(Options::default()));
        let [x, y] = ["x", "y"].map(|name| formula.variable(name, Sort::Real));
        let base = [formula.less(x, y)];
        for round in 0..1000 {
            let [low, high] = [round, round + round % 2].map(|end| formula.constant(end.into()));
            let pushed = [formula.less(low, x), formula.less(y, high)];
            let assumptions = incremental.prepare(&formula, &base, &pushed);
            let outcome = incremental.solver.solve(&assumptions, None);
            assert!(if round % 2 == 0 {
                matches!(outcome, Outcome::Unsat)
            } else {
                matches!(outcome, Outcome::Sat(_))
            });
            assert!(incremental.solver.formula().size() < 2 * TOLERATED_TERMS);
        }
    }
}
