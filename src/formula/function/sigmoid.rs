//! The logistic function `1 / (1 + exp(-x))`, strictly increasing onto the open interval (0, 1).

use super::{Rules, Shape};
use crate::numbers::Interval;
use crate::numbers::ball::Ball;

pub struct Sigmoid;

impl Rules for Sigmoid {
    fn value(&self, x: f64) -> f64 {
        1.0 / (1.0 + (-x).exp())
    }

    fn slope(&self, _: f64, y: f64) -> f64 {
        y * (1.0 - y)
    }

    fn image(&self, x: Interval) -> Interval {
        x.sigmoid()
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        x.sigmoid()
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        y.logit().intersect(x)
    }

    fn derivative(&self, _: Interval, y: Interval) -> Interval {
        // The derivative is y(1 - y) = 1/4 - (y - 1/2)^2. In intervals the first form is tight in the tails,
        // and the second one near y = 1/2.
        let square = (y - Interval::point(0.5)).power(2);
        (y * (Interval::ONE - y)).intersect(Interval::point(0.25) - square).intersect(Interval::POSITIVE)
    }

    fn higher_derivatives(&self, _: Interval, y: Interval, slope: Interval) -> Option<[Interval; 2]> {
        Some([slope * (Interval::ONE - y.scaled(2.0)), slope * (Interval::ONE - slope.scaled(6.0))])
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::ConvexConcave
    }

    fn is_increasing(&self) -> bool {
        true
    }

    fn tangent_reach(&self, distance: f64) -> f64 {
        (0.535 * distance).asinh().min(0.5 * distance)
    }
}
