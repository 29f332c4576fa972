//! The largest integer not above the argument.

use super::{Rules, Shape};
use crate::numbers::ball::Ball;
use crate::numbers::{Interval, Number};

pub struct Floor;

impl Rules for Floor {
    fn value(&self, x: f64) -> f64 {
        x.floor()
    }

    /// The overall trend guides a descent better than the true slope of 0.
    fn slope(&self, _: f64, _: f64) -> f64 {
        1.0
    }

    fn image(&self, x: Interval) -> Interval {
        x.floor()
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        x.floor()
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        (y.integers() + Interval::new(0.0, false, 1.0, true)).intersect(x)
    }

    fn derivative(&self, _: Interval, _: Interval) -> Interval {
        Interval::ENTIRE
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::Discontinuous
    }

    fn exact(&self, x: &Number) -> Option<Number> {
        Some(x.floor())
    }
}
