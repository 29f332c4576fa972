//! What a worker keeps from one query to the next.

use crate::solver::cdcl::{Activities, Analyzer, Clauses, Conflict, Reason, Trail};
use crate::solver::program::Program;
use crate::solver::proof_log::{Logger, Sources};
use crate::solver::theories::intervals::Propagator;
use crate::solver::theories::relaxation::Relaxation;
use crate::solver::theories::simplex::linear_part::Exact;

#[derive(Clone, Debug, Default)]
pub struct State {
    pub trail: Trail,
    pub clauses: Clauses,
    pub propagator: Propagator,
    pub analyzer: Analyzer,
    pub activities: Activities,
    pub exact: Exact,
    /// Only for a certificate, and then this state serves one round.
    pub logger: Option<Logger>,
    /// The assertions alone have no solution.
    pub is_refuted: bool,
    /// How many of the program's clauses and facts have been taken in.
    taken: (usize, usize),
}

impl State {
    /// Takes in, at level 0, what the program has gained.
    pub fn catch_up(&mut self, program: &Program) {
        self.trail.grow(&program.sorts);
        self.activities.grow(program.size());
        self.propagator.grow(program);
        self.exact.grow(program);
        self.propagator.skip_dense = false;
        for &var in &program.booleans {
            // The value that no clause enforces costs nothing.
            self.activities
                .offer(var, !program.enforced[var.is_true().side.index()] && !program.is_free(var));
        }
        let (clauses, facts) =
            std::mem::replace(&mut self.taken, (program.clauses.len(), program.facts.len()));
        let mut take = || {
            program.facts[facts..].iter().try_for_each(|&fact| self.trail.assign(fact, Reason::Given))?;
            let mut new = program.clauses.iter().enumerate().skip(clauses);
            new.try_for_each(|(index, clause)| self.clauses.add(index, clause, &mut self.trail))?;
            self.propagator.run(program, &mut self.clauses, &mut self.trail)
        };
        if !self.is_refuted
            && let Err(conflict) = take()
        {
            self.is_refuted = true;
            self.record(program, None, 0, |logger, sources| logger.refute(conflict, sources));
        }
    }

    /// Lets the logger write, if there is one.
    pub fn record<T>(
        &mut self,
        program: &Program,
        relaxation: Option<&Relaxation>,
        base: usize,
        write: impl FnOnce(&mut Logger, Sources) -> T,
    ) -> Option<T> {
        let sources = Sources { program, trail: &self.trail, clauses: &self.clauses, relaxation, base };
        self.logger.as_mut().map(|logger| write(logger, sources))
    }

    pub fn work(&self) -> u64 {
        2 * self.trail.assigned + self.exact.work()
    }

    pub fn propagate(&mut self, program: &Program) -> Result<(), Conflict> {
        self.propagator.run(program, &mut self.clauses, &mut self.trail)
    }

    pub fn backtrack(&mut self, level: usize) {
        self.trail.backtrack(level, |literal| self.activities.unassigned(literal));
        self.clauses.backtrack(&self.trail);
        self.propagator.backtrack(&self.trail);
        self.exact.backtrack(self.trail.entries().len());
    }

    /// Forgets all that rests on a query's assumptions.
    pub fn end_query(&mut self) {
        self.backtrack(0);
        self.is_refuted |= self.clauses.drop_temporary(&mut self.trail).is_err();
    }
}
