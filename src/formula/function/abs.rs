//! The absolute value.

use super::{Rules, Shape, either_sign, kink_slopes};
use crate::numbers::ball::Ball;
use crate::numbers::{Interval, Number};

pub struct Abs;

impl Rules for Abs {
    fn value(&self, x: f64) -> f64 {
        x.abs()
    }

    fn slope(&self, x: f64, _: f64) -> f64 {
        x.signum()
    }

    fn image(&self, x: Interval) -> Interval {
        x.abs()
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        Some(x.abs())
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        either_sign(y, x)
    }

    fn derivative(&self, x: Interval, _: Interval) -> Interval {
        kink_slopes(-1.0, x)
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::Kink
    }

    fn exact(&self, x: &Number) -> Option<Number> {
        Some(x.abs())
    }
}
