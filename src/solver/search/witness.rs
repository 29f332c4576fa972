//! The searches for a witness. They only propose points, and `Query::confirm` checks each.

use super::grid::Grid;
use super::scheduler::Task;
use super::{Move, Search};
use crate::numbers::Interval;
use crate::numbers::kernel::{GROUP, Lanes};
use crate::proof::literal::Var;
use crate::solver::falsify::{Attempt, Guess};
use crate::solver::least_squares::LeastSquares;
use crate::solver::options::Engine;
use crate::solver::tunables;

impl Search<'_> {
    /// Many queries end here, before any reasoning. A leader asks for its own descents instead.
    pub(super) fn try_first_points(&mut self) -> Option<Move> {
        if std::mem::replace(&mut self.has_begun, true) {
            return None;
        }
        if self.scheduler.leader().is_some() {
            return self.query.program.is_binarised().then(|| self.descend_while_it_pays())?;
        }
        if self.query.options.engine == Engine::Icp {
            return self.test_first_halves();
        }
        let (lanes, steps) = tunables::FIRST_DESCENT;
        let is_mostly_boolean = self.query.program.booleans.len() > tunables::MAX_BOOLEANS_FOR_DESCENT;
        let steps = if is_mostly_boolean { 0 } else { steps };
        if self.query.program.size() <= tunables::MAX_SIZE_FOR_FIRST_LANES {
            return self.follow_hint(lanes, steps);
        }
        // The check of a huge formula needs the memory that the falsifier's values take.
        let guess = self.descend_from_hint(1, steps);
        self.falsifier.sample.values = Lanes::default();
        self.check_if_due(&guess?)
    }

    /// Lines say little about a sign that may flip, so on a binarised network the descents go before the leader.
    fn descend_while_it_pays(&mut self) -> Option<Move> {
        let (lanes, steps) = tunables::FIRST_DESCENT;
        for attempt in 0.. {
            if let Some(guess) = self.descend_from_hint(lanes, steps) {
                return self.check_if_due(&guess);
            } else if attempt > 0 && !self.falsifier.has_progressed {
                break;
            }
        }
        None
    }

    /// Gives a turn to each search that is due. Only the descents can cope with open Booleans.
    pub(super) fn search_for_witness(&mut self, has_open_booleans: bool) -> Option<Move> {
        let (program, options) = (self.query.program, self.query.options);
        if options.engine == Engine::Icp || !options.falsify {
            return None;
        }
        let mut found = None;
        let budget = tunables::FREE_DESCENT.max(self.scheduler.total() / tunables::SEARCH_PER_DESCENT);
        let is_due = |task, size| self.scheduler.is_due(task) && self.descent_ticks(size) <= budget;
        if is_due(Task::LocalDescent, tunables::LOCAL_DESCENT_SIZE) {
            found = self.descend(Task::LocalDescent, &self.region(), tunables::LOCAL_DESCENT_SIZE);
        } else if is_due(Task::GlobalDescent, tunables::GLOBAL_DESCENT_SIZE) {
            found =
                self.descend(Task::GlobalDescent, &self.first_region.clone(), tunables::GLOBAL_DESCENT_SIZE);
        }
        if has_open_booleans || !program.is_nonlinear {
            return found;
        }
        found
            .or_else(|| self.scheduler.is_due(Task::LeastSquares).then(|| self.fit())?)
            .or_else(|| self.search_grid_if_due())
    }

    /// Descends from the advised point. This is not rationed, since whoever asks for it is. But on a large
    /// program it shrinks to a share of the effort so far.
    pub(super) fn follow_hint(&mut self, mut lanes: usize, mut steps: usize) -> Option<Move> {
        let budget = tunables::FREE_DESCENT.max(self.scheduler.total() / tunables::ROOT_PER_DESCENT);
        while self.descent_ticks((lanes, steps)) > budget && steps > tunables::MIN_DESCENT_STEPS {
            (lanes, steps) = if lanes > GROUP { (lanes / 2, steps) } else { (lanes, steps - 1) };
        }
        let guess = self.descend_from_hint(lanes, steps)?;
        self.check_if_due(&guess)
    }

    fn descend_from_hint(&mut self, lanes: usize, steps: usize) -> Option<Guess> {
        let region = self.region();
        if steps > 0 {
            if *self.first_region != *region {
                self.first_region = region.as_slice().into();
            }
            if !self.query.options.falsify {
                return None;
            }
        }
        let (guess, ticks) = self.sample(&region, lanes, steps);
        self.scheduler.charge(Task::LocalDescent, ticks);
        guess
    }

    fn descend(&mut self, task: Task, region: &[Interval], (lanes, steps): (usize, usize)) -> Option<Move> {
        let (guess, ticks) = self.sample(region, lanes, steps);
        self.scheduler.end_turn(task, ticks, self.falsifier.has_progressed);
        // Rounding errors may make a solution of a point that just misses.
        let guess = guess.or_else(|| self.query.program.has_rounding.then(|| self.falsifier.closest())?);
        self.check_if_due(&guess?)
    }

    /// Runs the falsifier, and gives its best point and the ticks that it took.
    fn sample(&mut self, region: &[Interval], lanes: usize, steps: usize) -> (Option<Guess>, u64) {
        let attempt = Attempt { region, hint: &self.advice.point, lanes, steps };
        let guess = self.falsifier.search(&attempt, &self.state.trail, &self.round.limit);
        self.track_points();
        (guess, self.descent_ticks((lanes, steps)))
    }

    fn descent_ticks(&self, (lanes, steps): (usize, usize)) -> u64 {
        self.evaluation_ticks(lanes) * (2 * steps as u64 + 1)
    }

    /// About what it costs to evaluate the program at so many points. A gradient costs as much again.
    pub(super) fn evaluation_ticks(&self, lanes: usize) -> u64 {
        let program = self.query.program;
        (program.flows * lanes) as u64 * tunables::TICKS_PER_FLOW / 2
            + (program.size() * (lanes + 2)) as u64 / tunables::EVALUATIONS_PER_TICK
            + (program.weights * lanes.div_ceil(GROUP)) as u64 / tunables::WEIGHTS_PER_TICK
    }

    /// Least squares, from the centre of the box or from a random point of the first one.
    fn fit(&mut self) -> Option<Move> {
        let (first, limit) = (&*self.first_region, &self.round.limit);
        let is_local = self.scheduler.turns(Task::LeastSquares) % 4 == 1;
        let (region, lanes) = if is_local { (&self.region()[..], 1) } else { (first, 3) };
        self.falsifier.search(&Attempt { region, hint: &[], lanes, steps: 0 }, &self.state.trail, limit);
        let (program, assumptions) = (self.query.program, &self.query.assumptions);
        let mut fit = LeastSquares::new(program, assumptions, first, &self.falsifier.sample, lanes - 1);
        let (found, checking) = fit.run(limit).map_or((None, 0), |guess| self.confirm(&guess, true));
        let ticks = fit.work + checking + self.evaluation_ticks(lanes) + tunables::LEAST_SQUARES_OVERHEAD;
        self.scheduler.end_turn(Task::LeastSquares, ticks, false);
        found
    }

    pub(super) fn search_grid_if_due(&mut self) -> Option<Move> {
        self.scheduler.is_due(Task::Grid).then_some(())?;
        if self.grids.is_none() {
            self.grids = Some(Grid::all(self));
        }
        let grids = self.grids.as_mut()?;
        let mut grid = grids.pop_front()?;
        let (witness, ticks) = grid.advance(self.scheduler.budget(Task::Grid));
        self.scheduler.end_turn(Task::Grid, ticks, false);
        grids.extend(Some(grid).filter(|grid| !grid.is_exhausted()));
        witness.map(Move::Stop)
    }

    /// Checks a guess, and if a repair is due, also looks for a witness near it.
    pub(super) fn repair_or_check(&mut self, guess: &Guess) -> Option<Move> {
        if self.scheduler.is_due(Task::Repair) {
            return self.repair(guess);
        }
        // A follower's point ignores the leader's part, so it is hardly ever a solution as it stands.
        self.scheduler.leader().is_none().then(|| self.check(guess, false))?
    }

    pub(super) fn repair(&mut self, guess: &Guess) -> Option<Move> {
        let (found, ticks) = self.confirm(guess, true);
        self.scheduler.end_turn(Task::Repair, ticks, false);
        found
    }

    /// Near a border, point after point may seem to be a solution and fail, so checks are rationed.
    pub(super) fn check_if_due(&mut self, guess: &Guess) -> Option<Move> {
        let (found, ticks) = self.scheduler.is_due(Task::Check).then(|| self.confirm(guess, false))?;
        self.scheduler.end_turn(Task::Check, ticks, false);
        found
    }

    pub(super) fn check(&mut self, guess: &Guess, may_repair: bool) -> Option<Move> {
        let (found, ticks) = self.confirm(guess, may_repair);
        self.scheduler.charge(Task::Check, ticks);
        found
    }

    fn confirm(&mut self, guess: &Guess, may_repair: bool) -> (Option<Move>, u64) {
        self.statistics.witness_checks += 1;
        let before = (self.query.witness_ticks)();
        let found = (self.query.confirm)(guess, may_repair).map(Move::Stop);
        (found, (self.query.witness_ticks)() - before + self.query.program.size() as u64)
    }

    /// The narrowest known ranges of the free numbers.
    pub(super) fn region(&self) -> Vec<Interval> {
        let range = |&var: &Var| {
            let known = self.state.trail.range(var);
            let ranges = self.theories.iter().flatten().map(|theory| theory.range(var));
            let narrower = ranges.fold(known, Interval::intersect);
            if narrower.is_empty() { known } else { narrower }
        };
        self.query.program.free.iter().map(range).collect()
    }
}
