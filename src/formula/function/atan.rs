//! The inverse tangent.

use super::{Rules, Shape};
use crate::numbers::Interval;
use crate::numbers::ball::Ball;

pub struct Atan;

impl Rules for Atan {
    fn value(&self, x: f64) -> f64 {
        x.atan()
    }

    fn slope(&self, x: f64, _: f64) -> f64 {
        (1.0 + x * x).recip()
    }

    fn image(&self, x: Interval) -> Interval {
        x.atan()
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        x.atan()
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        let limit = Interval::PI.scaled(0.5).lo;
        let tangent = |end: f64| {
            if end.abs() < limit {
                Interval::point(end).sin() / Interval::point(end).cos()
            } else {
                Interval::ENTIRE
            }
        };
        Interval::spanning(tangent(y.lo), tangent(y.hi)).intersect(x)
    }

    fn derivative(&self, x: Interval, _: Interval) -> Interval {
        Interval::ONE / (Interval::ONE + x.power(2))
    }

    fn higher_derivatives(&self, x: Interval, _: Interval, slope: Interval) -> Option<[Interval; 2]> {
        let square = slope * slope;
        Some([(x * square).scaled(-2.0), square * (Interval::point(6.0) - slope.scaled(8.0))])
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::ConvexConcave
    }

    fn is_increasing(&self) -> bool {
        true
    }
}
