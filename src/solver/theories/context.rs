//! What a theory sees and may change during its turn.

use super::Theories;
use crate::proof::literal::{Literal, Var};
use crate::solver::cdcl::{Conflict, Reason, TheoryId, Trail};
use crate::solver::limit::Limit;
use crate::solver::program::Program;
use crate::solver::proof_log::{ImplicationGraph, Logger};

pub struct Context<'a> {
    pub program: &'a Program,
    pub trail: &'a mut Trail,
    /// A long turn looks at this now and then, and ends early once it is reached.
    pub limit: &'a Limit,
    /// The work of this turn so far. A tick is about a tenth of a microsecond.
    pub ticks: u64,
    /// The ticks after which an open-ended method should give up for this turn.
    pub budget: u64,
    pub role: Role,
    /// The threads that this turn may use.
    pub threads: usize,
    /// The search never undoes the levels up to this one.
    pub base: usize,
    /// Whether the constraints still depend on a Boolean that has no value.
    pub has_open_booleans: bool,
    /// A theory clears this if its conflict is worth less than the turn cost.
    pub has_paid: bool,
    /// A theory sets this to replace the advice that the search has.
    pub advice: Option<Advice>,
    /// Only if a certificate is being written.
    pub log: Option<Log<'a>>,
    /// The theory whose turn this is.
    pub theory: TheoryId,
}

/// A theory leads while it finds most of the conflicts. It then runs on every box and chooses the splits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Leading,
    /// Another theory leads.
    Following,
    /// No theory leads.
    Equal,
}

/// Where to look next. It holds until the search backtracks, and no verdict rests on it.
#[derive(Clone, Debug, Default)]
pub struct Advice {
    pub split: Option<Literal>,
    /// Values of free variables that come close to satisfying the constraints.
    pub point: Vec<(Var, f64)>,
}

/// For a theory that files parts of the certificate by itself.
pub struct Log<'a> {
    pub logger: &'a mut Logger,
    pub theories: Theories<'a>,
}

impl<'a> Context<'a> {
    /// For a turn with no budget, no certificate and no leader.
    pub fn new(program: &'a Program, trail: &'a mut Trail, limit: &'a Limit) -> Self {
        Self {
            program,
            trail,
            limit,
            ticks: 0,
            budget: u64::MAX,
            role: Role::Equal,
            threads: 1,
            base: 0,
            has_open_booleans: false,
            has_paid: true,
            advice: None,
            log: None,
            theory: TheoryId(0),
        }
    }

    /// Puts a literal on the trail. The theory gets `deduction` back when it is asked for the reasons.
    pub fn deduce(&mut self, literal: Literal, deduction: u32) -> Result<(), Conflict> {
        self.trail.assign(literal, Reason::Theory(self.theory, deduction))
    }

    /// Lets the logger write, if there is one.
    pub fn record<T>(&mut self, write: impl FnOnce(&mut Logger, ImplicationGraph) -> T) -> Option<T> {
        let Log { logger, theories } = self.log.as_mut()?;
        let (program, trail, base) = (self.program, &*self.trail, self.base);
        Some(write(logger, ImplicationGraph { program, trail, theories: *theories, base }))
    }
}
