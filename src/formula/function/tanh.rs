//! The hyperbolic tangent, strictly increasing onto the open interval (-1, 1).

use super::{Rules, Shape};
use crate::numbers::Interval;
use crate::numbers::ball::Ball;

pub struct Tanh;

impl Rules for Tanh {
    fn value(&self, x: f64) -> f64 {
        x.tanh()
    }

    fn slope(&self, _: f64, y: f64) -> f64 {
        1.0 - y * y
    }

    fn image(&self, x: Interval) -> Interval {
        x.tanh()
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        x.tanh()
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        y.atanh().intersect(x)
    }

    fn derivative(&self, _: Interval, y: Interval) -> Interval {
        Interval::ONE - y.power(2)
    }

    fn higher_derivatives(&self, _: Interval, y: Interval, slope: Interval) -> Option<[Interval; 2]> {
        Some([(y * slope).scaled(-2.0), slope * (Interval::point(4.0) - slope.scaled(6.0))])
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::ConvexConcave
    }

    fn is_increasing(&self) -> bool {
        true
    }

    /// It is a sigmoid of twice the argument, scaled and shifted.
    fn tangent_reach(&self, distance: f64) -> f64 {
        super::sigmoid::Sigmoid.tangent_reach(2.0 * distance) / 2.0
    }
}
