//! A real root of degree 2 or more. An even one is nonnegative, and needs a nonnegative argument.

use super::{Rules, Shape};
use crate::numbers::ball::Ball;
use crate::numbers::{Interval, Number};

pub struct Root(pub u32);

impl Rules for Root {
    fn value(&self, x: f64) -> f64 {
        x.abs().powf(f64::from(self.0).recip()).copysign(x)
    }

    fn slope(&self, x: f64, y: f64) -> f64 {
        y / (x * f64::from(self.0))
    }

    fn image(&self, x: Interval) -> Interval {
        x.root(self.0)
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        x.root(self.0)
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        y.intersect(self.domain()[0]).power(self.0).intersect(x)
    }

    fn derivative(&self, _: Interval, y: Interval) -> Interval {
        let divisor = y.power(self.0 - 1).scaled(self.0.into());
        if divisor == Interval::ZERO { Interval::NONNEGATIVE } else { Interval::ONE / divisor }
    }

    fn higher_derivatives(&self, x: Interval, _: Interval, slope: Interval) -> Option<[Interval; 2]> {
        if x.lo <= 0.0 && x.hi >= 0.0 {
            return None;
        }
        // Each derivative is the one before, times (1/n - k) / x.
        let (degree, share) = (f64::from(self.0), Interval::ONE / x.scaled(self.0.into()));
        let second = (slope * share).scaled(1.0 - degree);
        Some([second, (second * share).scaled(1.0 - 2.0 * degree)])
    }

    fn shape(&self, _: Interval) -> Shape {
        Shape::ConvexConcave
    }

    fn domain(&self) -> &'static [Interval] {
        if self.0.is_multiple_of(2) { &[Interval::NONNEGATIVE] } else { &[Interval::ENTIRE] }
    }

    fn is_increasing(&self) -> bool {
        true
    }

    fn exact(&self, x: &Number) -> Option<Number> {
        x.exact_root(self.0)
    }
}
