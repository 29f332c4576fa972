//! The reciprocal `1 / x`, from which the solver builds division.

use super::{Rules, Shape};
use crate::numbers::ball::Ball;
use crate::numbers::{Interval, Number};

pub struct Reciprocal;

impl Rules for Reciprocal {
    fn value(&self, x: f64) -> f64 {
        x.recip()
    }

    fn slope(&self, _: f64, y: f64) -> f64 {
        -y * y
    }

    fn image(&self, x: Interval) -> Interval {
        Interval::ONE / x
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        x.integer(1).over(x)
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        Interval::ONE.cofactor(y, x)
    }

    fn derivative(&self, _: Interval, y: Interval) -> Interval {
        -y.power(2)
    }

    fn higher_derivatives(&self, _: Interval, y: Interval, slope: Interval) -> Option<[Interval; 2]> {
        Some([(y * slope).scaled(-2.0), slope.power(2).scaled(-6.0)])
    }

    fn shape(&self, x: Interval) -> Shape {
        if x.lo >= 0.0 { Shape::Convex } else { Shape::Concave }
    }

    fn domain(&self) -> &'static [Interval] {
        const { &[Interval::open(f64::NEG_INFINITY, 0.0), Interval::POSITIVE] }
    }

    fn exact(&self, x: &Number) -> Option<Number> {
        Number::ONE.checked_div(x)
    }
}
