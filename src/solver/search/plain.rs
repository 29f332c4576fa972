//! The plain engine on a network: which half of a box comes first, and what a conflict teaches.

use super::examine::Step;
use super::split::{first_layer_weights, halve};
use super::{Move, Search};
use crate::formula::Sort;
use crate::numbers::Interval;
use crate::proof::literal::Literal;
use crate::solver::cdcl::Conflict;
use crate::solver::falsify::Attempt;
use crate::solver::options::{Engine, Options};
use crate::solver::program::{Op, Program};

/// With this many weights for each input, every output depends on nearly every input.
const WEIGHTS_PER_INPUT: usize = 32;

/// Before the first decision, the halves along this many inputs have their centres tested.
const FIRST_TESTS: usize = 4;

#[derive(Clone, Copy)]
pub struct Plain {
    has_begun: bool,
}

impl Plain {
    /// For a network under the plain engine, whatever its encoding and the shape of its sums.
    pub fn new(program: &Program, options: &Options) -> Option<Self> {
        let inputs = program.free.iter().filter(|&&var| *program.op(var) == Op::Free).count();
        let has_activations = program.is_nonlinear || inputs < program.free.len();
        (options.engine == Engine::Icp && has_activations && program.weights >= WEIGHTS_PER_INPUT * inputs)
            .then_some(Self { has_begun: false })
    }
}

impl Search<'_> {
    /// Tests a few centres before any Boolean is decided, since a staircase has thousands of those.
    pub(super) fn test_first_halves(&mut self) -> Step {
        if self.plain.as_mut().is_none_or(|plain| std::mem::replace(&mut plain.has_begun, true)) {
            return Ok(None);
        }
        let (program, trail) = (self.query.program, &self.state.trail);
        let weights = first_layer_weights(program);
        let influence = |split: &Literal| weights[split.var().index()] * trail.range(split.var()).width();
        let inputs = program.free.iter().filter(|&&var| *program.op(var) == Op::Free);
        let mut splits: Vec<Literal> =
            inputs.filter_map(|&var| halve(var, trail.range(var), trail)).collect();
        splits.sort_by(|a, b| influence(b).total_cmp(&influence(a)));
        let mut moves = splits.into_iter().take(FIRST_TESTS).map(|split| self.enter_better_half(split));
        Ok(moves.find(|next| matches!(next, Move::Stop(_))))
    }

    /// Tests the centres of both halves, and decides for the one that comes closer to a witness.
    /// Intervals are so loose on a network that a half without one takes long to leave.
    pub(super) fn enter_better_half(&mut self, split: Literal) -> Move {
        let (var, mut region) = (split.var(), self.region());
        let axis = self.plain.and_then(|_| self.query.program.free.iter().position(|&free| free == var));
        let Some(axis) = axis else { return Move::Decide(split) };
        let [first, second] = [split, !split].map(|half| {
            let below = Interval::closed(f64::NEG_INFINITY, half.value);
            region[axis].intersect(below.scaled(half.side.sign()))
        });
        region[axis] = second;
        let centres = Attempt { region: &region, hint: &[(var, first.centre())], lanes: 2, steps: 0 };
        if let Some(guess) = self.falsifier.search(&centres, &self.state.trail, &self.round.limit)
            && let Some(found) = self.confirm_if_due(&guess)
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

    /// The decisions, if they are all splits of a network's inputs. Tracing a conflict through the
    /// layers would lead to the same box, at the cost of another propagation. Only a certificate needs that.
    pub(super) fn refuted_splits(&self) -> Option<Conflict> {
        self.plain.filter(|_| self.state.logger.is_none())?;
        let (program, trail) = (self.query.program, &self.state.trail);
        let is_split = |decision: &Literal| {
            *program.op(decision.var()) == Op::Free && program.sort(decision.var()) != Sort::Bool
        };
        let decisions =
            (self.base + 1..=trail.level()).map(|level| Some(trail.decision(level)).filter(is_split));
        decisions.collect::<Option<_>>().map(Conflict::among)
    }
}
