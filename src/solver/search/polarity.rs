//! Which half of a box `--engine icp` enters first. It has no gradient descent, so it compares centres.

use super::bisect::halve;
use super::scheduler::Task;
use super::{Move, Search};
use crate::numbers::Interval;
use crate::proof::literal::Literal;
use crate::solver::falsify::Attempt;
use crate::solver::influence::influences;
use crate::solver::program::Op;
use crate::solver::tunables;

impl Search<'_> {
    /// Tests a few centres before any Boolean is decided, since the approximate encoding of a network
    /// has thousands of those.
    pub(super) fn test_first_halves(&mut self) -> Option<Move> {
        let (program, trail) = (self.query.program, &self.state.trail);
        let influences = influences(program);
        let smear =
            |split: &Literal| influences[split.var().index()].weight * trail.range(split.var()).width();
        let inputs = program.free.iter().filter(|&&var| *program.op(var) == Op::Free);
        let mut splits: Vec<Literal> =
            inputs.filter_map(|&var| halve(var, trail.range(var), trail)).collect();
        splits.sort_by(|a, b| smear(b).total_cmp(&smear(a)));
        let mut moves =
            splits.into_iter().take(tunables::FIRST_HALVES).map(|split| self.enter_better_half(split));
        moves.find(|next| matches!(next, Move::Stop(_)))
    }

    /// Tests the centres of both halves, and decides for the one that comes closer to a witness.
    /// Where intervals are loose, a half without one takes long to leave.
    pub(super) fn enter_better_half(&mut self, split: Literal) -> Move {
        let (var, mut region) = (split.var(), self.region());
        let place = self.query.program.free.iter().position(|&free| free == var);
        let Some(place) = place else { return Move::Decide(split) };
        let [first, second] = [split, !split].map(|half| {
            let below = Interval::closed(f64::NEG_INFINITY, half.value);
            region[place].intersect(below.scaled(half.side.sign()))
        });
        region[place] = second;
        self.scheduler.charge(Task::Search, self.evaluation_ticks(2));
        let centres = Attempt { region: &region, hint: &[(var, first.centre())], lanes: 2, steps: 0 };
        if let Some(guess) = self.falsifier.search(&centres, &self.state.trail, &self.round.limit)
            && let Some(found) = self.check_if_due(&guess)
        {
            return found;
        }
        // How many goals hold before the first that does not, and that one's margin.
        let merit = |lane: usize| {
            let margins = self.falsifier.goals.iter().map(|&goal| self.falsifier.sample.margin(goal, lane));
            margins.enumerate().find(|&(_, margin)| margin < 0.0).unwrap_or((usize::MAX, 0.0))
        };
        Move::Decide(if merit(1) > merit(0) { !split } else { split })
    }
}
