//! An L1 or L2 ball that a formula states, and the maximum of a linear form on it.
//!
//! The constraint is `Σ w φ(k x + d) + c <= R`, where φ is the absolute value or the square. With one
//! Lagrange multiplier λ for it, the maximum of `a · x` on the ball within a box falls apart into one
//! problem for each coordinate. Where the box does not interfere, the result is the dual norm.

use std::array::from_fn;

use rustc_hash::FxHashSet;

use super::cdcl::Trail;
use super::program::{Op, Program, Row, Step};
use super::tunables;
use crate::formula::Function;
use crate::numbers::Interval;
use crate::numbers::kernel::GROUP;
use crate::proof::literal::Var;

/// One number for each lane of a group.
pub type Group = [f64; GROUP];

/// Each number is at most one rounding from its exact value.
#[derive(Clone, Debug)]
pub struct NormBall {
    /// The variable for the left side of the constraint.
    pub sum: Var,
    pub is_squared: bool,
    pub constant: f64,
    pub coordinates: Vec<Coordinate>,
}

/// The summand `weight * φ(scale * input + shift)`. The argument of φ is the input's deviation.
#[derive(Clone, Copy, Debug)]
pub struct Coordinate {
    pub input: Var,
    pub weight: f64,
    pub scale: f64,
    pub shift: f64,
}

impl Coordinate {
    /// The least and the greatest deviation on a range of the input, rounded to nearest.
    pub fn deviations(&self, range: Interval) -> (f64, f64) {
        let [a, b] = [range.lo, range.hi].map(|x| self.scale * x + self.shift);
        (a.min(b), a.max(b))
    }
}

impl NormBall {
    /// The ball with the most coordinates, among those whose bounds on the trail cut into the box.
    pub fn find(program: &Program, trail: &Trail) -> Option<Self> {
        let blocks = program
            .steps
            .iter()
            .filter_map(|step| if let Step::Block(block) = step { Some(block) } else { None });
        let rows = blocks
            .filter(|block| !program.is_rounded(block))
            .flat_map(|block| block.outputs.iter().zip(&block.rows));
        let balls = rows.filter_map(|(&sum, row)| Self::read(program, sum, row));
        let cuts_box = |ball: &Self| {
            let corners = ball.coordinates.iter().map(|own| {
                let (lo, hi) = own.deviations(trail.range(own.input));
                own.weight * ball.phi(lo).max(ball.phi(hi))
            });
            let corner: f64 = corners.sum();
            corner.is_finite() && ball.room(trail.range(ball.sum).hi) < tunables::MAX_BALL_SHARE * corner
        };
        balls.filter(cuts_box).max_by_key(|ball| ball.coordinates.len())
    }

    fn read(program: &Program, sum: Var, row: &Row) -> Option<Self> {
        let first = row.operands.first().filter(|_| row.operands.len() >= tunables::MIN_BALL_DIMENSION)?;
        let &Op::Apply(function @ (Function::Abs | Function::Power(2)), _) = program.op(*first) else {
            return None;
        };
        let mut seen = FxHashSet::default();
        let coordinate = |(&summand, &weight): (&Var, &f64)| {
            let &Op::Apply(own, deviation) = program.op(summand) else { return None };
            let (input, scale, shift) = match program.op(deviation) {
                Op::Row(line) if line.operands.len() == 1 => {
                    (line.operands[0], line.weights[0], line.constant.nearest())
                }
                _ => (deviation, 1.0, 0.0),
            };
            // Within these magnitudes, no product of a few of them overflows or underflows.
            let is_moderate =
                [weight, scale.abs(), 1.0 + shift.abs()].iter().all(|size| (1e-30..1e30).contains(size));
            (own == function && is_moderate && *program.op(input) == Op::Free && seen.insert(input))
                .then_some(Coordinate { input, weight, scale, shift })
        };
        let coordinates =
            row.operands.iter().zip(row.weights.iter()).map(coordinate).collect::<Option<_>>()?;
        Some(Self {
            sum,
            is_squared: function != Function::Abs,
            constant: row.constant.nearest(),
            coordinates,
        })
    }

    #[inline(always)]
    pub fn phi(&self, deviation: f64) -> f64 {
        if self.is_squared { deviation * deviation } else { deviation.abs() }
    }

    /// What the summands may add up to, if the sum is at most `limit`.
    pub fn room(&self, limit: f64) -> f64 {
        (limit - self.constant).max(f64::MIN_POSITIVE)
    }

    /// Nearly the best λ for each lane, by bisection on its logarithm. `table` holds each coordinate's
    /// coefficient `a`, and gets a point of the ball in the box at which `a · x` is nearly largest.
    /// Nothing here is rounded outward, since any λ gives a sound bound.
    #[inline(always)]
    pub fn maximise(&self, room: f64, range: impl Fn(Var) -> Interval, table: &mut [Group]) -> Group {
        let limits: Vec<(f64, f64)> =
            self.coordinates.iter().map(|own| own.deviations(range(own.input))).collect();
        // From here on, the table holds the gain for each unit of deviation and of weight.
        let mut high = [0.0; GROUP];
        for (gains, own) in table.iter_mut().zip(&self.coordinates) {
            *gains = gains.map(|coefficient| coefficient / (own.weight * own.scale));
            high = from_fn(|i| {
                if self.is_squared {
                    high[i] + own.weight * gains[i] * gains[i]
                } else {
                    gains[i].abs().max(high[i])
                }
            });
        }
        // With this λ the maximiser lies in the ball, even without the box.
        high = high.map(|size| {
            within(if self.is_squared { 0.5 * (size / room).sqrt() } else { size }, 1e-100, 1e100)
        });
        let mut low = high.map(|high| high * tunables::BALL_MULTIPLIER_RANGE);
        for _ in 0..tunables::BALL_BISECTIONS {
            let middle: Group = from_fn(|i| (low[i] * high[i]).sqrt());
            let used = self.used(&limits, table, middle);
            (0..GROUP).for_each(|i| *(if used[i] > room { &mut low[i] } else { &mut high[i] }) = middle[i]);
        }
        // The maximisers for the two ends lie on either side of the sphere. The ball is convex, so this mean lies in it.
        let (over, under) = (self.used(&limits, table, low), self.used(&limits, table, high));
        let shares: Group = from_fn(|i| within((room - under[i]) / (over[i] - under[i]), 0.0, 1.0));
        for ((gains, own), &limits) in table.iter_mut().zip(&self.coordinates).zip(&limits) {
            let (far, near) = (self.best(*gains, limits, low), self.best(*gains, limits, high));
            *gains = from_fn(|i| (near[i] + shares[i] * (far[i] - near[i]) - own.shift) / own.scale);
        }
        high
    }

    /// The deviation between `lo` and `hi` that maximises `gain * deviation - λ φ(deviation)`.
    #[inline(always)]
    fn best(&self, gains: Group, (lo, hi): (f64, f64), multipliers: Group) -> Group {
        let free: Group = if self.is_squared {
            from_fn(|i| 0.5 * gains[i] / multipliers[i])
        } else {
            from_fn(|i| if gains[i].abs() > multipliers[i] { f64::MAX.copysign(gains[i]) } else { 0.0 })
        };
        free.map(|deviation| if deviation > lo { deviation } else { lo })
            .map(|deviation| if deviation < hi { deviation } else { hi })
    }

    /// How much of the room the maximiser for these multipliers takes.
    #[inline(always)]
    fn used(&self, limits: &[(f64, f64)], gains: &[Group], multipliers: Group) -> Group {
        let mut total = [0.0; GROUP];
        for ((&gains, &limits), own) in gains.iter().zip(limits).zip(&self.coordinates) {
            let deviations = self.best(gains, limits, multipliers);
            total = from_fn(|i| total[i] + own.weight * self.phi(deviations[i]));
        }
        total
    }
}

/// Like `clamp`, but NaN gives `low`.
fn within(value: f64, low: f64, high: f64) -> f64 {
    value.max(low).min(high)
}
