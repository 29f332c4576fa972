//! Chooses the next decision: a Boolean, the split that the leading theory advises, or a bisection.
//!
//! Booleans come first. Each one that the constraints depend on has to be decided anyway, whereas a
//! split that turns out to be needless doubles all the work below it.

use super::bisect::{Bisector, Floor, suspects};
use super::scheduler::Task;
use super::{Move, Query, Search, State};
use crate::formula::{Assignment, Sort, Value};
use crate::proof::literal::{Literal, Var};
use crate::solver::cdcl::Conflict;
use crate::solver::falsify::Attempt;
use crate::solver::options::Engine;
use crate::solver::tunables;

impl Search<'_> {
    /// The most active Boolean, or else one that a constraint depends on, or else a theory's choice. Asking twice gives the same one.
    pub(super) fn next_boolean(&mut self) -> Option<Literal> {
        let (Query { program, assumptions, .. }, State { trail, activities, .. }) =
            (self.query, &mut self.state);
        // A leader sees nothing that lies behind the open guard of an `ite`, so the earliest goes first.
        let guards = if self.scheduler.leader().is_some() { &program.guards[..] } else { &[] };
        let guard = guards.iter().copied().find(|&guard| trail.truth(guard).is_none());
        let chosen = guard.or_else(|| activities.most_active(trail)).map(|var| activities.preferred(var));
        let chosen = chosen.or_else(|| self.justifier.next(program, assumptions, trail, activities));
        chosen.or_else(|| self.theories.iter().flatten().find_map(|theory| theory.choice(trail, activities)))
    }

    pub(super) fn split(&mut self) -> Result<Move, Conflict> {
        let advised = self.advice.split.filter(|&literal| self.state.trail.is_open(literal));
        match advised.filter(|_| self.scheduler.leader().is_some()) {
            Some(literal) if !self.is_beside_the_point(literal.var()) => Ok(Move::Decide(literal)),
            _ => self.bisect(),
        }
    }

    /// Whether the leader's best point fails only in constraints that do not depend on `var`. Then
    /// the trouble lies in a part that the leader does not read. Only a long dive is worth this test.
    fn is_beside_the_point(&mut self, var: Var) -> bool {
        if self.decisions_since_conflict < tunables::LONG_DIVE {
            return false;
        }
        let (program, trail, region) = (self.query.program, &self.state.trail, self.region());
        let best = Attempt { region: &region, hint: &self.advice.point, lanes: 1, steps: 0 };
        self.falsifier.search(&best, trail, &self.round.limit);
        self.scheduler.charge(Task::Search, self.scan_ticks());
        suspects(program, trail, &self.falsifier.sample).is_some_and(|suspects| !suspects[var.index()])
    }

    /// Tests the centre of the box, and then halves the box or sets it aside.
    fn bisect(&mut self) -> Result<Move, Conflict> {
        self.scheduler.charge(Task::Search, self.scan_ticks());
        let (program, options, region) = (self.query.program, self.query.options, self.region());
        let (trail, is_full) = (&self.state.trail, options.engine == Engine::Full);
        let centre = Attempt { region: &region, hint: &[], lanes: 1, steps: 0 };
        let seems_fit = self.falsifier.search(&centre, trail, &self.round.limit).is_some();
        let floor = options.min_width.map_or(Floor::Relative(self.round.resolution), Floor::Absolute);
        let bisector = self.bisector.get_or_insert_with(|| Bisector::new(program, &self.assumed_region));
        let advised = self.advice.split.map(Literal::var);
        let split = bisector.choose(program, &self.state, &region, &self.falsifier.sample, floor, advised);
        self.track_points();
        let centre = |search: &Self| search.falsifier.sample.guess(0);
        let Some(split) = split else {
            let found = self.check(&centre(self), is_full);
            let next = if found.is_some() { found } else { self.last_resort()? };
            return Ok(next.unwrap_or_else(|| self.set_aside()));
        };
        let found = if is_full && self.scheduler.is_due(Task::Repair) {
            self.repair(&centre(self))
        } else {
            seems_fit.then(|| self.check_if_due(&centre(self))).flatten()
        };
        Ok(found.unwrap_or_else(|| if is_full { Move::Decide(split) } else { self.enter_better_half(split) }))
    }

    /// About what it costs to evaluate one point and to compare all its values with the trail.
    fn scan_ticks(&self) -> u64 {
        self.evaluation_ticks(1) + self.query.program.size() as u64 / 3
    }

    fn set_aside(&mut self) -> Move {
        let (program, trail) = (self.query.program, &self.state.trail);
        let value = |var: Var| match program.sort(var) {
            Sort::Bool => Value::Truth(trail.truth(var) == Some(true)),
            _ => Value::Within(trail.range(var)),
        };
        self.candidate.get_or_insert_with(|| Assignment {
            values: program.inputs.iter().map(|&(term, var)| (term, value(var))).collect(),
            definitions: self.query.definitions.clone(),
            total: true,
            ..Assignment::default()
        });
        Move::SetAside
    }
}
