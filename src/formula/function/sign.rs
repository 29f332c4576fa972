//! -1, 0 or 1, as the argument is negative, zero or positive.

use super::{Rules, Shape};
use crate::numbers::ball::Ball;
use crate::numbers::{Interval, Number};

pub struct Sign;

/// Each value, and the arguments that have it.
fn steps() -> [(f64, Interval); 3] {
    [(-1.0, -Interval::POSITIVE), (0.0, Interval::ZERO), (1.0, Interval::POSITIVE)]
}

impl Rules for Sign {
    fn value(&self, x: f64) -> f64 {
        if x == 0.0 { 0.0 } else { x.signum() }
    }

    /// The true slope of 0 would stop a descent. This stand-in favours the steps that are about to
    /// switch, and falls slowly, since nothing tells the argument's scale.
    fn slope(&self, x: f64, _: f64) -> f64 {
        1.0 / (1.0 + x.abs())
    }

    fn image(&self, x: Interval) -> Interval {
        let met = steps().into_iter().filter(|(_, arguments)| !arguments.intersect(x).is_empty());
        met.map(|(value, _)| Interval::point(value)).fold(Interval::EMPTY, Interval::hull)
    }

    fn precise_image(&self, _: &Ball) -> Option<Ball> {
        None
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        let met = steps().into_iter().filter(|&(value, _)| y.contains(value));
        met.map(|(_, arguments)| arguments.intersect(x)).fold(Interval::EMPTY, Interval::hull)
    }

    fn derivative(&self, _: Interval, _: Interval) -> Interval {
        Interval::ENTIRE
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::Discontinuous
    }

    fn exact(&self, x: &Number) -> Option<Number> {
        Some((i32::from(x.is_positive()) - i32::from(x.is_negative())).into())
    }
}
