//! What happens once clauses and intervals have come to rest, from cheap to dear: the relaxation,
//! the exact simplex, the hunt for a witness, the sidelines, and at last a decision.

use super::backoff::Backoff;
use super::split::{Floor, Splitter};
use super::{Move, Query, Search, State};
use crate::formula::{Assignment, Sort, Value};
use crate::numbers::Interval;
use crate::proof::literal::{Literal, Var};
use crate::solver::cdcl::Conflict;
use crate::solver::falsify::{Attempt, Guess};
use crate::solver::options::Engine;
use crate::solver::theories::relaxation::Effort;
use crate::solver::theories::simplex::linear_part::Finding;

/// Programs with more weights than this are too large for exact arithmetic.
const MAX_EXACT_WEIGHTS: usize = 30_000;

#[derive(Clone)]
pub struct Schedule {
    pub is_deciding_booleans: bool,
    has_begun: bool,
    /// The free numbers' ranges before the first decision.
    pub first_region: Vec<Interval>,
    relaxation: Backoff,
    early_simplex: Backoff,
    simplex: Backoff,
    descent: Backoff,
    global_descent: Backoff,
    check: Backoff,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            is_deciding_booleans: false,
            has_begun: false,
            first_region: Vec::new(),
            relaxation: Backoff::up_to(16),
            early_simplex: Backoff::up_to(16),
            simplex: Backoff::up_to(200),
            descent: Backoff::up_to(40),
            global_descent: Backoff::up_to(400),
            check: Backoff::up_to(50),
        }
    }
}

/// A step that may end the examination.
pub(super) type Step = Result<Option<Move>, Conflict>;

impl Search<'_> {
    pub(super) fn examine(&mut self) -> Result<Move, Conflict> {
        let is_full = self.query.options.engine == Engine::Full;
        let steps: &[fn(&mut Self) -> Step] = match (is_full, self.query.program.is_network()) {
            (true, true) => &Self::NETWORK_STEPS,
            (true, false) => &[
                Self::descend_at_root,
                Self::check_early,
                Self::decide_boolean,
                Self::check_exactly,
                Self::bound_box,
                Self::descend,
                Self::fit,
                Self::refute_by_algebra,
                Self::search_grid,
            ],
            (false, _) => &[Self::test_first_halves, Self::decide_boolean],
        };
        for step in steps {
            if let Some(next) = step(self)? {
                return Ok(next);
            }
        }
        self.split_box()
    }

    /// Without a network, intervals often do as well for less.
    fn bound_box(&mut self) -> Step {
        let has_news =
            self.relaxation.as_mut().is_some_and(|relaxation| relaxation.has_news(&self.state.trail));
        if !has_news || !self.schedule.relaxation.is_due() {
            return Ok(None);
        }
        let before = self.state.trail.entries().len();
        self.toil += 4 * self.query.program.size() as u64;
        self.relax(Effort { inner: Some(0), goal: 0, shadows: false, is_fresh: false })
            .inspect_err(|_| self.schedule.relaxation.succeeded())?;
        Ok((self.state.trail.entries().len() > before).then_some(Move::Propagate))
    }

    pub(super) fn relax(&mut self, effort: Effort) -> Result<(), Conflict> {
        let is_unused = self.relaxation.as_ref().is_some_and(|relaxation| relaxation.is_unused());
        let trace = is_unused.then(|| self.record(|logger, sources| logger.start_trace(sources))).flatten();
        let Some(relaxation) = &mut self.relaxation else { return Ok(()) };
        trace.into_iter().for_each(|trace| relaxation.start_trace(trace));
        self.statistics.relaxations += 1;
        relaxation
            .run(&mut self.state.trail, effort)
            .inspect_err(|_| self.statistics.relaxation_conflicts += 1)
    }

    pub(super) fn decide_boolean(&mut self) -> Step {
        if self.restart_if_due() {
            return Ok(Some(Move::Propagate));
        }
        let (Query { program, assumptions, .. }, State { trail, activities, .. }) =
            (self.query, &mut self.state);
        let active = activities.most_active(trail).map(|var| activities.preferred(var));
        let decision = active.or_else(|| self.justifier.next(program, assumptions, trail, activities));
        self.schedule.is_deciding_booleans = decision.is_some() && !program.is_network();
        Ok(decision.map(Move::Decide))
    }

    fn is_linear_part_feasible(&mut self) -> Result<bool, Conflict> {
        let (&Query { program, deadline, .. }, records) = (self.query, self.state.logger.is_some());
        Ok(program.weights <= MAX_EXACT_WEIGHTS
            && self.state.exact.check(program, &self.state.trail, u64::MAX, deadline, records)?)
    }

    pub(super) fn solve_linear_part(&mut self) -> Result<Finding, Conflict> {
        self.toil += self.query.program.size() as u64;
        let is_feasible = self.is_linear_part_feasible()?;
        Ok(if is_feasible {
            self.state.exact.inspect(self.query.program, &self.state.trail)
        } else {
            Finding::Nothing
        })
    }

    /// Finds a linear conflict before all Booleans have values.
    pub(super) fn check_early(&mut self) -> Step {
        if self.schedule.is_deciding_booleans && self.schedule.early_simplex.is_due() {
            self.is_linear_part_feasible().inspect_err(|_| self.schedule.early_simplex.succeeded())?;
        }
        Ok(None)
    }

    fn check_exactly(&mut self) -> Step {
        let is_linear = !self.query.program.is_nonlinear;
        if !is_linear && !self.schedule.is_deciding_booleans && !self.schedule.simplex.is_due() {
            return Ok(None);
        }
        Ok(match self.solve_linear_part().inspect_err(|_| self.schedule.simplex.succeeded())? {
            Finding::Branch(literal) => {
                self.schedule.simplex.succeeded();
                Some(Move::Decide(literal))
            }
            Finding::Point(guess) => {
                if self.is_repair_due() {
                    self.repair(&guess)
                } else {
                    self.confirm(&guess, false)
                }
            }
            Finding::Nothing => None,
        })
    }

    fn descend_at_root(&mut self) -> Step {
        if std::mem::replace(&mut self.schedule.has_begun, true) {
            return Ok(None);
        }
        let region = self.region();
        let found = self.falsify(&region, 8, if self.query.program.booleans.len() > 200 { 0 } else { 20 });
        self.schedule.first_region = region;
        Ok(found)
    }

    /// Now and then, takes gradient steps in the current box or in the first one.
    fn descend(&mut self) -> Step {
        Ok(if self.schedule.descent.is_due() {
            self.falsify(&self.region(), 8, 8)
        } else if self.schedule.global_descent.is_due() {
            self.falsify(&self.schedule.first_region.clone(), 32, 20)
        } else {
            None
        })
    }

    pub(super) fn falsify(&mut self, region: &[Interval], lanes: usize, steps: usize) -> Option<Move> {
        if steps > 0 && !self.query.options.falsify {
            return None;
        }
        self.toil += (self.query.program.size() * (steps + 1) * lanes / 8) as u64;
        let hint = self.relaxation.as_ref().map_or(&[][..], |relaxation| &relaxation.advice.point);
        let guess = self.falsifier.search(
            &Attempt { region, hint, lanes, steps },
            &self.state.trail,
            &self.round.limit,
        )?;
        self.confirm_if_due(&guess)
    }

    pub(super) fn confirm_if_due(&mut self, guess: &Guess) -> Option<Move> {
        self.schedule.check.is_due().then(|| self.confirm(guess, false))?
    }

    pub(super) fn confirm(&mut self, guess: &Guess, thorough: bool) -> Option<Move> {
        self.toil += self.query.program.size() as u64 * 5;
        self.statistics.witness_checks += 1;
        (self.query.confirm)(guess, thorough).map(Move::Stop)
    }

    /// The ranges of the free numbers.
    pub(super) fn region(&self) -> Vec<Interval> {
        let range = |&var: &Var| {
            let known = self.state.trail.range(var);
            let narrower =
                self.relaxation.as_ref().map_or(known, |relaxation| relaxation.range(var).intersect(known));
            if narrower.is_empty() { known } else { narrower }
        };
        self.query.program.free.iter().map(range).collect()
    }

    /// Tests the centre of the box, and then splits the box or sets it aside.
    fn split_box(&mut self) -> Result<Move, Conflict> {
        self.toil += self.query.program.size() as u64 / 2;
        let (program, options, region) = (self.query.program, self.query.options, self.region());
        let centre = Attempt { region: &region, hint: &[], lanes: 1, steps: 0 };
        let seems_fit = self.falsifier.search(&centre, &self.state.trail, &self.round.limit).is_some();
        let floor = options.min_width.map_or(Floor::Relative(self.round.resolution), Floor::Absolute);
        let split: Option<Literal> = Splitter::choose(
            &self.splitter,
            program,
            &self.state.trail,
            &region,
            &self.falsifier.sample,
            floor,
            self.relaxation.as_ref().and_then(|relaxation| relaxation.advice.split).map(|split| split.var),
        );
        let repairs = options.engine == Engine::Full && !program.is_network();
        if repairs
            && split.is_some()
            && self.is_repair_due()
            && let Some(found) = self.repair(&self.falsifier.sample.guess(0))
        {
            return Ok(found);
        }
        let thorough = split.is_none();
        if (thorough || (seems_fit && self.schedule.check.is_due()))
            && let Some(found) =
                self.confirm(&self.falsifier.sample.guess(0), thorough && options.engine == Engine::Full)
        {
            return Ok(found);
        }
        if split.is_none() && repairs {
            self.last_resort()?;
        }
        Ok(match split {
            Some(split) => self.enter_better_half(split),
            None => self.set_aside(),
        })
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
            pivots: Vec::new(),
        });
        Move::SetAside
    }
}
