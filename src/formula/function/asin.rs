//! The inverse sine.

use super::{Rules, Shape};
use crate::numbers::Interval;
use crate::numbers::ball::Ball;

pub struct Asin;

impl Rules for Asin {
    fn value(&self, x: f64) -> f64 {
        x.asin()
    }

    fn slope(&self, x: f64, _: f64) -> f64 {
        (1.0 - x * x).sqrt().recip()
    }

    fn image(&self, x: Interval) -> Interval {
        x.asin()
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        x.asin()
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        y.intersect(x.asin()).sin().intersect(x)
    }

    fn derivative(&self, x: Interval, _: Interval) -> Interval {
        let divisor = (Interval::ONE - x.power(2)).root(2);
        if divisor == Interval::ZERO { Interval::NONNEGATIVE } else { Interval::ONE / divisor }
    }

    fn higher_derivatives(&self, x: Interval, _: Interval, slope: Interval) -> Option<[Interval; 2]> {
        let cube = slope.power(3);
        (x.magnitude() < 1.0).then(|| [x * cube, cube * (slope.power(2).scaled(3.0) - Interval::point(2.0))])
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::ConcaveConvex
    }

    fn domain(&self) -> &'static [Interval] {
        &[Interval::UNIT_RANGE]
    }

    fn is_increasing(&self) -> bool {
        true
    }
}
