//! Balls as a number type. They run beside the values of an [`Evaluation`], which settle their
//! conditions and domains, and which they narrow in turn.

use super::Evaluation;
use crate::formula::evaluate::{Arithmetic, Block, Connective, Extreme, Signed, Slot, Step, Value};
use crate::formula::{Function, Relation, Sum, Weights};
use crate::numbers::ball::{Ball, Vector};
use crate::numbers::{Interval, Number};

struct Balls<'a> {
    evaluation: &'a Evaluation<'a>,
    precision: usize,
}

impl Balls<'_> {
    fn of(&self, slot: Slot) -> Option<&Ball> {
        self.evaluation.ball(slot)
    }
}

impl Arithmetic for Balls<'_> {
    type Value = Option<Ball>;

    fn input(&self, _: Slot) -> Option<Ball> {
        None
    }

    fn flow(&self, _: Slot) -> Option<Ball> {
        None
    }

    fn constant(&self, value: &Number) -> Option<Ball> {
        Some(Ball::new(value, self.precision))
    }

    fn copy(&self, x: Slot) -> Option<Ball> {
        self.of(x).cloned()
    }

    fn apply(&self, function: Function, x: Slot) -> Option<Ball> {
        function.with(|rules| rules.precise_image(self.of(x)?))
    }

    fn product(&self, [a, b]: [Slot; 2]) -> Option<Ball> {
        Some(self.of(a)? * self.of(b)?)
    }

    fn quotient(&self, [a, b]: [Slot; 2]) -> Option<Ball> {
        self.of(a)?.over(self.of(b)?)
    }

    fn extreme(&self, extreme: Extreme, [a, b]: [Slot; 2]) -> Option<Ball> {
        let (a, b) = (self.of(a)?, self.of(b)?);
        Some(if extreme == Extreme::Max { a.max(b) } else { a.min(b) })
    }

    fn ite(&self, [condition, a, b]: [Slot; 3]) -> Option<Ball> {
        self.copy(if self.evaluation.at(condition).truth()? { a } else { b })
    }

    fn compare(&self, _: Relation, _: [Slot; 2]) -> Option<Ball> {
        None
    }

    fn connect(&self, _: Connective, _: &[Signed]) -> Option<Ball> {
        None
    }

    fn iff(&self, _: [Slot; 2]) -> Option<Ball> {
        None
    }
}

impl Evaluation<'_> {
    fn ball(&self, slot: Slot) -> Option<&Ball> {
        self.balls.get(slot.index())?.as_ref()
    }

    /// The step must lie inside its domain.
    pub(super) fn ball_of_step(&self, step: Step, precision: usize) -> Option<Ball> {
        self.plan.graph.compute(step, &Balls { evaluation: self, precision })
    }

    /// The operands of a block, prepared for its rows if there are enough of those to repay it.
    pub(super) fn ball_vector(&self, block: Block) -> Option<Vector> {
        (!self.balls.is_empty() && block.terms.len() * block.operands.len() >= 8).then_some(())?;
        Vector::new(&block.operands.iter().map(|&x| self.ball(x)).collect::<Option<Vec<_>>>()?)
    }

    pub(super) fn ball_of_sum(
        &self,
        operands: &[Slot],
        vector: Option<&Vector>,
        sum: &Sum,
        precision: usize,
    ) -> Option<Ball> {
        let constant = Ball::new(&sum.constant, precision);
        if let (Some(vector), Weights::Doubles(weights)) = (vector, &sum.weights) {
            return Some(&vector.dot(weights) + &constant);
        }
        operands.iter().all(|&x| self.ball(x).is_some()).then_some(())?;
        let add = |total: Ball, (weight, &x): (Number, &Slot)| {
            Some(&total + &(&Ball::new(&weight, precision) * self.ball(x)?))
        };
        sum.weights.iter().zip(operands).try_fold(constant, add)
    }

    /// Fills the next slot. The ball narrows the value; where there is no useful ball, the value gives one.
    pub(super) fn push_narrowed(&mut self, value: Value, ball: Option<Ball>, precision: usize) {
        let (value, ball) = match (value, ball) {
            (Value::Exact(number), _) => (Value::Exact(number.clone()), Some(Ball::new(&number, precision))),
            (Value::Within(range), Some(ball)) if ball.is_narrow() => {
                (Value::enclosed(range.intersect(ball.enclosure())), Some(ball))
            }
            (Value::Within(range), _) => {
                (Value::Within(range), Ball::enclosing(range, precision).filter(Ball::is_narrow))
            }
            (boolean, _) => (boolean, None),
        };
        self.values.push(value);
        self.balls.push(ball);
    }

    /// Encloses `a - b`, if both have balls.
    pub(super) fn ball_difference(&self, a: Slot, b: Slot) -> Option<Interval> {
        Some((self.ball(a)? - self.ball(b)?).enclosure())
    }
}
