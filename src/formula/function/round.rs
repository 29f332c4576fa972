//! The integer nearest to the argument. A tie goes to the even one, as in IEEE 754.

use super::{Rules, Shape};
use crate::numbers::ball::Ball;
use crate::numbers::{Interval, Number};

const HALF_STEP: Interval = Interval::closed(-0.5, 0.5);

pub struct Round;

impl Rules for Round {
    fn value(&self, x: f64) -> f64 {
        x.round_ties_even()
    }

    /// The straight-through estimator of Bengio et al. (2013).
    fn slope(&self, _: f64, _: f64) -> f64 {
        1.0
    }

    fn image(&self, x: Interval) -> Interval {
        if x.is_empty() {
            return x;
        }
        // An open end that lies on a tie belongs to the integer on its inner side.
        let end = |at: f64, is_open: bool, inward: f64| {
            if is_open && at.fract().abs() == 0.5 { at + inward } else { at.round_ties_even() }
        };
        Interval::closed(end(x.lo, x.lo_open, 0.5) + 0.0, end(x.hi, x.hi_open, -0.5) + 0.0)
    }

    fn precise_image(&self, _: &Ball) -> Option<Ball> {
        None
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        let y = y.integers();
        if y.is_empty() {
            return y;
        }
        let (wide, is_odd) = (y + HALF_STEP, |end: f64| end.abs() % 2.0 == 1.0);
        let [lo_open, hi_open] = [wide.lo_open || is_odd(y.lo), wide.hi_open || is_odd(y.hi)];
        Interval::new(wide.lo, lo_open, wide.hi, hi_open).intersect(x)
    }

    fn derivative(&self, _: Interval, _: Interval) -> Interval {
        Interval::ENTIRE
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::Discontinuous
    }

    fn deviation(&self) -> Interval {
        HALF_STEP
    }

    fn exact(&self, x: &Number) -> Option<Number> {
        let half = Number::from_f64(0.5)?;
        let shifted = x + &half;
        let above = shifted.floor();
        let is_tie_to_odd = above == shifted && !(&above * &half).is_integer();
        Some(if is_tie_to_odd { &above - &Number::ONE } else { above })
    }
}
