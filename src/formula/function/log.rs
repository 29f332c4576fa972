//! The natural logarithm.

use super::{Rules, Shape};
use crate::numbers::Interval;
use crate::numbers::ball::Ball;

pub struct Log;

impl Rules for Log {
    fn value(&self, x: f64) -> f64 {
        x.ln()
    }

    fn slope(&self, x: f64, _: f64) -> f64 {
        x.recip()
    }

    fn image(&self, x: Interval) -> Interval {
        x.ln()
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        x.ln()
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        y.exp().intersect(x)
    }

    fn derivative(&self, x: Interval, _: Interval) -> Interval {
        Interval::ONE / x
    }

    fn higher_derivatives(&self, _: Interval, _: Interval, slope: Interval) -> Option<[Interval; 2]> {
        Some([-slope.power(2), slope.power(3).scaled(2.0)])
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::Concave
    }

    fn domain(&self) -> &'static [Interval] {
        &[Interval::POSITIVE]
    }

    fn is_increasing(&self) -> bool {
        true
    }
}
