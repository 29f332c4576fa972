//! The exponential function.

use super::{Rules, Shape};
use crate::numbers::Interval;
use crate::numbers::ball::Ball;

pub struct Exp;

impl Rules for Exp {
    fn value(&self, x: f64) -> f64 {
        x.exp()
    }

    fn slope(&self, _: f64, y: f64) -> f64 {
        y
    }

    fn image(&self, x: Interval) -> Interval {
        x.exp()
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        x.exp()
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        y.ln().intersect(x)
    }

    fn derivative(&self, _: Interval, y: Interval) -> Interval {
        y
    }

    fn higher_derivatives(&self, _: Interval, y: Interval, _: Interval) -> Option<[Interval; 2]> {
        Some([y, y])
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::Convex
    }

    fn is_increasing(&self) -> bool {
        true
    }
}
