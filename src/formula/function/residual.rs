//! What rounding to float32 adds to a number in that type's normal range, and 0 for any other.
//!
//! The rounded number is `x + residual(x)`. In that form linear bounds see `x` itself, and a tiny error beside it.

use super::{Rules, Shape};
use crate::numbers::ball::Ball;
use crate::numbers::{Interval, Number};

pub const NORMAL: Interval = Interval::closed(f32::MIN_POSITIVE as f64, f32::MAX as f64);

pub struct Residual;

/// The float32 that all these numbers round to, if there is one.
fn single(x: Interval) -> Option<f64> {
    (x.abs().is_subset(NORMAL) && x.lo as f32 == x.hi as f32).then_some((x.lo as f32).into())
}

impl Rules for Residual {
    fn value(&self, x: f64) -> f64 {
        single(Interval::point(x)).map_or(0.0, |single| single - x)
    }

    /// The overall trend guides a descent better than the true slope of -1.
    fn slope(&self, _: f64, _: f64) -> f64 {
        0.0
    }

    fn image(&self, x: Interval) -> Interval {
        let sizes = x.abs().intersect(NORMAL);
        match single(x) {
            _ if x.is_empty() => x,
            _ if sizes.is_empty() => Interval::ZERO,
            Some(single) => Interval::point(single) - x,
            None => Interval::closed(-sizes.hi, sizes.hi).scaled(f64::from(f32::EPSILON) / 2.0),
        }
    }

    fn precise_image(&self, _: &Ball) -> Option<Ball> {
        None
    }

    fn preimage(&self, _: Interval, x: Interval) -> Interval {
        x
    }

    fn derivative(&self, _: Interval, _: Interval) -> Interval {
        Interval::ENTIRE
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::Discontinuous
    }

    fn exact(&self, x: &Number) -> Option<Number> {
        match single(x.enclosure()) {
            Some(single) => Some(&Number::from_f64(single)? - x),
            None => (self.image(x.enclosure()) == Interval::ZERO).then_some(Number::ZERO),
        }
    }
}
