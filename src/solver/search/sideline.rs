//! Methods that settle what splitting boxes cannot, each with a share of the search's work.
//!
//! Work is counted, not timed, so runs repeat exactly. A unit is about a tenth of a microsecond.

use super::examine::Step;
use super::grid::Grid;
use super::{Move, Search};
use crate::solver::falsify::{Attempt, Guess};
use crate::solver::least_squares::LeastSquares;
use crate::solver::theories::algebra;

/// The work after which each method has its first turn.
const FIRST_FIT: u64 = 1_500;
const FIRST_ALGEBRA: u64 = 3_000;
const FIRST_GRID: u64 = 10_000;

/// The least that a turn of the algebra or of the grid may take.
const LEAST_BUDGET: u64 = 15_000;

/// Larger programs are not multiplied out.
const MAX_ALGEBRA_SIZE: usize = 20_000;

#[derive(Clone, Default)]
pub struct Sidelines<'a> {
    repair: Share,
    fit: Share,
    algebra: Share,
    grid_share: Share,
    grid: Option<Box<Grid<'a>>>,
}

#[derive(Clone, Copy, Default)]
struct Share {
    /// The search's own work at which the next turn is due.
    next: u64,
    turns: u64,
}

impl Share {
    /// A method that keeps failing falls from as much work as the search to a sixth of that.
    fn failed(&mut self, now: u64, cost: u64) {
        self.turns += 1;
        self.next = now + cost * (1 + self.turns / 8).min(6);
    }
}

impl Search<'_> {
    fn hunts_on_the_side(&self) -> bool {
        self.query.options.falsify && self.query.program.is_nonlinear
    }

    pub(super) fn is_repair_due(&self) -> bool {
        self.work() >= self.sidelines.repair.next
    }

    /// Looks for a witness near the guess.
    pub(super) fn repair(&mut self, guess: &Guess) -> Option<Move> {
        let before = (self.query.witness_work)();
        let found = self.confirm(guess, true);
        self.sidelines.repair.failed(self.work(), 2 * ((self.query.witness_work)() - before));
        found
    }

    /// Least squares, from the centre of the box or from a random point of the first one.
    pub(super) fn fit(&mut self) -> Step {
        let Share { next, turns } = self.sidelines.fit;
        if self.work() < next.max(FIRST_FIT) || !self.hunts_on_the_side() {
            return Ok(None);
        }
        let (first, limit) = (&self.schedule.first_region, &self.round.limit);
        let (region, lanes) = if turns % 4 == 1 { (&self.region(), 1) } else { (first, 3) };
        self.falsifier.search(&Attempt { region, hint: &[], lanes, steps: 0 }, &self.state.trail, limit);
        let mut fit = LeastSquares::new(
            self.query.program,
            &self.query.assumptions,
            first,
            &self.falsifier.sample,
            lanes - 1,
        );
        let before = (self.query.witness_work)();
        let found = fit.run(limit).and_then(|guess| self.confirm(&guess, true));
        self.sidelines
            .fit
            .failed(self.work(), fit.work + (self.query.witness_work)() - before + FIRST_FIT / 10);
        Ok(found)
    }

    pub(super) fn refute_by_algebra(&mut self) -> Step {
        if self.work() < self.sidelines.algebra.next.max(FIRST_ALGEBRA) {
            return Ok(None);
        }
        self.try_algebra()
    }

    /// Before a box is set aside, the algebra has its first turns early.
    pub(super) fn last_resort(&mut self) -> Step {
        if self.sidelines.algebra.turns < 2 { self.try_algebra() } else { self.refute_by_algebra() }
    }

    /// Every other turn leaves the splits of reals out, so that its conflict covers all boxes.
    fn try_algebra(&mut self) -> Step {
        let (program, trail, now) = (self.query.program, &self.state.trail, self.work());
        if !program.is_nonlinear || program.size() + program.weights / 4 > MAX_ALGEBRA_SIZE {
            return Ok(None);
        }
        let share = &mut self.sidelines.algebra;
        let first_split =
            (self.base + 1..=trail.level()).find(|&level| !trail.is_whole(trail.decision(level).var()));
        let length = match first_split.filter(|_| share.turns.is_multiple_of(2)) {
            Some(level) => trail.entries().partition_point(|entry| (entry.level as usize) < level),
            None => trail.entries().len(),
        };
        let (conflict, cost) =
            algebra::refute(program, trail, length, LEAST_BUDGET + now / 8, self.query.deadline);
        log::debug!("algebra at work {now} costs {cost}, and refutes: {}", conflict.is_some());
        // Refuting a single box is no better than what the search does for less.
        match conflict {
            Some(_) if first_split.is_none() || length < trail.entries().len() => {
                // Among several workers, each has to refute its part before it hands half of that on.
                share.next = if self.base > 1 { now } else { now + cost / 8 }
            }
            _ => share.failed(now, cost),
        }
        conflict.map_or(Ok(None), Err)
    }

    pub(super) fn search_grid(&mut self) -> Step {
        let now = self.work();
        if now < self.sidelines.grid_share.next.max(FIRST_GRID) || !self.hunts_on_the_side() {
            return Ok(None);
        }
        let mut grid = self.sidelines.grid.take().unwrap_or_else(|| Box::new(Grid::new(self)));
        let before = grid.work();
        let witness = grid.advance(LEAST_BUDGET + now / 2);
        self.sidelines.grid_share.failed(now, (grid.work() - before).max(LEAST_BUDGET));
        self.sidelines.grid = Some(grid);
        Ok(witness.map(Move::Stop))
    }
}
