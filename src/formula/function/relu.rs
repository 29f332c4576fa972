//! The rectifier `max(x, 0)`.

use super::{Rules, Shape, kink_slopes};
use crate::numbers::ball::Ball;
use crate::numbers::{Interval, Number};

pub struct Relu;

impl Rules for Relu {
    fn value(&self, x: f64) -> f64 {
        x.max(0.0)
    }

    fn slope(&self, x: f64, _: f64) -> f64 {
        if x > 0.0 { 1.0 } else { 0.0 }
    }

    fn image(&self, x: Interval) -> Interval {
        x.max(Interval::ZERO)
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        Some(x.max(&x.integer(0)))
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        x.intersect(if y.contains(0.0) { y.and_below() } else { y.intersect(Interval::POSITIVE) })
    }

    fn derivative(&self, x: Interval, _: Interval) -> Interval {
        kink_slopes(0.0, x)
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::Kink
    }

    fn exact(&self, x: &Number) -> Option<Number> {
        Some(x.max(&Number::ZERO).clone())
    }
}
