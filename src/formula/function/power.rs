//! A power with a whole exponent of at least 2.

use super::{MAX_EXACT_BITS, Rules, Shape, either_sign};
use crate::numbers::ball::Ball;
use crate::numbers::{Interval, Number};

pub struct Power(pub u32);

impl Rules for Power {
    fn value(&self, x: f64) -> f64 {
        i32::try_from(self.0).map_or_else(|_| x.powf(self.0.into()), |exponent| x.powi(exponent))
    }

    fn slope(&self, x: f64, _: f64) -> f64 {
        f64::from(self.0) * Self(self.0 - 1).value(x)
    }

    fn image(&self, x: Interval) -> Interval {
        x.power(self.0)
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        Some(x.power(self.0))
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        if self.is_increasing() { y.root(self.0).intersect(x) } else { either_sign(y.root(self.0), x) }
    }

    fn derivative(&self, x: Interval, _: Interval) -> Interval {
        x.power(self.0 - 1).scaled(self.0.into())
    }

    fn higher_derivatives(&self, x: Interval, _: Interval, _: Interval) -> Option<[Interval; 2]> {
        let term = |order: u32| {
            let power = if self.0 > order { x.power(self.0 - order) } else { Interval::ONE };
            (0..order).fold(power, |product, k| product.scaled((self.0 - k).into()))
        };
        Some([term(2), term(3)])
    }

    fn shape(&self, _: Interval) -> Shape {
        if self.is_increasing() { Shape::ConcaveConvex } else { Shape::Convex }
    }

    fn is_increasing(&self) -> bool {
        self.0 % 2 == 1
    }

    fn exact(&self, x: &Number) -> Option<Number> {
        x.checked_power(self.0, MAX_EXACT_BITS)
    }
}
