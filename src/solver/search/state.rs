//! What a worker keeps from one query to the next.

use super::scheduler::Task;
use crate::solver::cdcl::{Activities, Analyzer, Clauses, Conflict, Reason, Trail};
use crate::solver::limit::Limit;
use crate::solver::program::Program;
use crate::solver::proof_log::{ImplicationGraph, Logger};
use crate::solver::theories::intervals::Intervals;
use crate::solver::theories::{Context, Finding, Kept, Theories, Theory};
use crate::solver::tunables;

#[derive(Clone, Debug, Default)]
pub struct State {
    pub trail: Trail,
    pub clauses: Clauses,
    pub intervals: Intervals,
    pub kept: Kept,
    pub analyzer: Analyzer,
    pub activities: Activities,
    /// Only for a certificate.
    pub logger: Option<Logger>,
    /// The assertions alone have no solution.
    pub is_refuted: bool,
    /// The ticks of the clauses and of the intervals that the scheduler has not yet been told of.
    pub unbooked: [u64; 2],
    /// How many of the program's clauses and facts have been taken in.
    taken: (usize, usize),
}

/// The theories that run after every decision, in their order.
pub const EAGER: [Task; 2] = [Task::Clauses, Task::Intervals];

impl State {
    /// Takes in, at level 0, what the program has gained.
    pub fn catch_up(&mut self, program: &Program, limit: &Limit) {
        self.trail.grow(&program.sorts);
        self.activities.grow(program.size());
        self.intervals.grow(program);
        self.intervals.skips_dense_blocks = false;
        for &var in &program.booleans {
            // The value that no clause enforces costs nothing.
            self.activities
                .offer(var, !program.enforced[var.is_true().side.index()] && !program.is_free(var));
        }
        let (clauses, facts) =
            std::mem::replace(&mut self.taken, (program.clauses.len(), program.facts.len()));
        let take = |state: &mut Self| {
            program.facts[facts..].iter().try_for_each(|&fact| state.trail.assign(fact, Reason::Given))?;
            let mut new = program.clauses.iter().enumerate().skip(clauses);
            new.try_for_each(|(index, clause)| state.clauses.add(index, clause, &mut state.trail))?;
            state.propagate(program, limit).map_err(|(conflict, _)| conflict)
        };
        if !self.is_refuted
            && let Err(conflict) = take(self)
        {
            self.is_refuted = true;
            self.record(program, &[], 0, |logger, graph| logger.refute(conflict, graph));
        }
    }

    /// Lets the logger write, if there is one.
    pub fn record<T>(
        &mut self,
        program: &Program,
        scheduled: &[Option<Box<dyn Theory + '_>>],
        base: usize,
        write: impl FnOnce(&mut Logger, ImplicationGraph) -> T,
    ) -> Option<T> {
        let theories = Theories { clauses: &self.clauses, intervals: &self.intervals, scheduled };
        let graph = ImplicationGraph { program, trail: &self.trail, theories, base };
        self.logger.as_mut().map(|logger| write(logger, graph))
    }

    /// Runs clauses and intervals until both are at rest. A conflict comes with the one that found it.
    pub fn propagate(&mut self, program: &Program, limit: &Limit) -> Result<(), (Conflict, Task)> {
        let mut context = Context::new(program, &mut self.trail, limit);
        let mut is_unfinished = true;
        while std::mem::take(&mut is_unfinished) {
            let theories: [&mut dyn Theory; 2] = [&mut self.clauses, &mut self.intervals];
            for ((theory, ticks), task) in theories.into_iter().zip(&mut self.unbooked).zip(EAGER) {
                let before = context.trail.assigned;
                let result = theory.propagate(&mut context);
                *ticks += std::mem::take(&mut context.ticks)
                    + tunables::TICKS_PER_BOUND * (context.trail.assigned - before);
                is_unfinished |= matches!(result.map_err(|conflict| (conflict, task))?, Finding::Unfinished);
            }
        }
        Ok(())
    }

    pub fn backtrack(&mut self, level: usize) {
        self.trail.backtrack(level, |literal| self.activities.unassigned(literal));
        self.clauses.backtrack(&self.trail);
        self.intervals.backtrack(&self.trail);
    }

    /// Forgets all that rests on a query's assumptions.
    pub fn end_query(&mut self, program: &Program) {
        self.backtrack(0);
        self.intervals.floors.clear();
        self.logger.iter_mut().for_each(|logger| logger.enter(None, self.trail.entries().len()));
        if let Err(conflict) = self.clauses.drop_temporary(&mut self.trail) {
            self.is_refuted = true;
            self.record(program, &[], 0, |logger, graph| logger.refute(conflict, graph));
        }
    }
}
