//! `log(1 + exp(x))` as one function, so that no exponential overflows.

use super::{Rules, Shape};
use crate::numbers::Interval;
use crate::numbers::ball::Ball;

pub struct Softplus;

impl Rules for Softplus {
    fn value(&self, x: f64) -> f64 {
        x.max(0.0) + (-x.abs()).exp().ln_1p()
    }

    fn slope(&self, x: f64, _: f64) -> f64 {
        1.0 / (1.0 + (-x).exp())
    }

    fn image(&self, x: Interval) -> Interval {
        x.softplus()
    }

    fn precise_image(&self, _: &Ball) -> Option<Ball> {
        None
    }

    /// The value exceeds the argument.
    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        y.and_below().intersect(x)
    }

    fn derivative(&self, x: Interval, _: Interval) -> Interval {
        x.sigmoid()
    }

    fn higher_derivatives(&self, _: Interval, _: Interval, slope: Interval) -> Option<[Interval; 2]> {
        let second = slope * (Interval::ONE - slope);
        Some([second, second * (Interval::ONE - slope.scaled(2.0))])
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::Convex
    }

    fn is_increasing(&self) -> bool {
        true
    }
}
