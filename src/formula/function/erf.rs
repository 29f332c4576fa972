//! The error function, from which GELU is built.

use super::{Rules, Shape};
use crate::numbers::Interval;
use crate::numbers::ball::Ball;

pub struct Erf;

impl Rules for Erf {
    fn value(&self, x: f64) -> f64 {
        pxfm::f_erf(x)
    }

    fn slope(&self, x: f64, _: f64) -> f64 {
        std::f64::consts::FRAC_2_SQRT_PI * (-x * x).exp()
    }

    fn image(&self, x: Interval) -> Interval {
        x.erf()
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        x.erf()
    }

    /// Only the sign is inverted; splitting does the rest.
    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        (y * Interval::POSITIVE).intersect(x)
    }

    fn derivative(&self, x: Interval, _: Interval) -> Interval {
        (-x.power(2)).exp().scaled(2.0) / Interval::PI.root(2)
    }

    fn higher_derivatives(&self, x: Interval, _: Interval, slope: Interval) -> Option<[Interval; 2]> {
        Some([(x * slope).scaled(-2.0), (x.power(2).scaled(4.0) - Interval::point(2.0)) * slope])
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::ConvexConcave
    }

    fn is_increasing(&self) -> bool {
        true
    }

    fn tangent_reach(&self, distance: f64) -> f64 {
        super::tanh::Tanh.tangent_reach(distance)
    }
}
