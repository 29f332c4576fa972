//! Asks the theory that made a trail entry for its reasons.

use super::Theory;
use super::intervals::{CoveredBlock, Intervals};
use crate::proof::literal::Literal;
use crate::solver::cdcl::{Clauses, Entry, Reason, Trail};
use crate::solver::program::Program;

/// All theories of one worker.
#[derive(Clone, Copy)]
pub struct Theories<'a> {
    pub clauses: &'a Clauses,
    pub intervals: &'a Intervals,
    /// Those that take turns. A place is empty during that theory's own turn.
    pub scheduled: &'a [Option<Box<dyn Theory + 'a>>],
}

impl<'a> Theories<'a> {
    /// The theory behind a reason. A fact, an assumption or a decision has none.
    pub fn author(self, reason: Reason) -> Option<&'a dyn Theory> {
        match reason {
            Reason::Given => None,
            Reason::Clause(_) => Some(self.clauses),
            Reason::Operator(_) => Some(self.intervals),
            Reason::Theory(id, _) => {
                Some(self.scheduled[id.index()].as_deref().expect("no theory asks for its own reasons"))
            }
        }
    }
}

/// A request for the reasons of the trail entry at `position`.
pub struct Explanation<'a> {
    pub program: &'a Program,
    /// Its present bounds may be too late. [`Trail::bound_before`] gives those of the entry's moment.
    pub trail: &'a Trail,
    pub position: usize,
    pub reasons: &'a mut Vec<Literal>,
    pub(super) covered: &'a mut CoveredBlock,
}

impl Explanation<'_> {
    pub fn entry(&self) -> Entry {
        self.trail.entries()[self.position]
    }

    /// The number that the theory gave to [`Context::deduce`](super::Context::deduce).
    pub fn deduction(&self) -> u32 {
        match self.entry().reason {
            Reason::Theory(_, number) | Reason::Clause(number) => number,
            Reason::Operator(y) => y.0,
            Reason::Given => unreachable!("a given literal has no reasons"),
        }
    }
}

/// Serves one conflict, whose entries come in falling order. It may leave out a reason that it gave before.
pub struct Explainer<'a> {
    program: &'a Program,
    trail: &'a Trail,
    theories: Theories<'a>,
    covered: CoveredBlock,
}

impl<'a> Explainer<'a> {
    pub fn new(program: &'a Program, trail: &'a Trail, theories: Theories<'a>) -> Self {
        Self { program, trail, theories, covered: CoveredBlock::default() }
    }

    /// Adds the literals that imply the entry at `position`.
    pub fn explain(&mut self, position: usize, reasons: &mut Vec<Literal>) {
        let Self { program, trail, theories, ref mut covered } = *self;
        if let Some(author) = theories.author(trail.entries()[position].reason) {
            author.explain(Explanation { program, trail, position, reasons, covered });
        }
    }
}
