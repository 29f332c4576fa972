//! Sine and cosine.

use super::{Rules, Shape};
use crate::numbers::Interval;
use crate::numbers::ball::Ball;

pub enum Wave {
    Sin,
    Cos,
}

impl Wave {
    /// Encloses the least member of `x` whose value is in `y`, as a lower bound.
    ///
    /// On branch `k` the wave is `(-1)^k * sin(x - (k + shift) * π)`, for `x` within π/2 of that
    /// centre. Two whole branches take every value, so the first few settle the matter.
    fn first_hit(shift: f64, y: Interval, x: Interval) -> Interval {
        if x.lo.abs() > 1e9 {
            return x;
        }
        let first = (x.lo / std::f64::consts::PI - shift).floor() - 1.0;
        let branch = |k: f64| {
            let angles = if k % 2.0 == 0.0 { y.asin() } else { -y.asin() };
            (Interval::PI.scaled(k + shift) + angles).intersect(x)
        };
        (0..6).map(|step| branch(first + f64::from(step))).fold(Interval::EMPTY, Interval::hull)
    }
}

impl Rules for Wave {
    fn value(&self, x: f64) -> f64 {
        match self {
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
        }
    }

    fn slope(&self, x: f64, _: f64) -> f64 {
        match self {
            Self::Sin => x.cos(),
            Self::Cos => -x.sin(),
        }
    }

    fn image(&self, x: Interval) -> Interval {
        match self {
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
        }
    }

    fn precise_image(&self, x: &Ball) -> Option<Ball> {
        x.sin_cos().map(|(sine, cosine)| if matches!(self, Self::Sin) { sine } else { cosine })
    }

    fn preimage(&self, y: Interval, x: Interval) -> Interval {
        let (shift, mirrored) = match self {
            Self::Sin => (0.0, -y),
            Self::Cos => (-0.5, y),
        };
        Interval::spanning(Self::first_hit(shift, y, x), -Self::first_hit(shift, mirrored, -x))
    }

    fn derivative(&self, x: Interval, _: Interval) -> Interval {
        match self {
            Self::Sin => x.cos(),
            Self::Cos => -x.sin(),
        }
    }

    fn higher_derivatives(&self, _: Interval, y: Interval, slope: Interval) -> Option<[Interval; 2]> {
        Some([-y, -slope])
    }

    /// The second derivative is minus the value.
    fn shape(&self, x: Interval) -> Shape {
        match self.image(x) {
            y if y.lo >= 0.0 => Shape::Concave,
            y if y.hi <= 0.0 => Shape::Convex,
            _ if matches!(self, Self::Sin) && x.magnitude() <= 3.0 => Shape::ConvexConcave,
            _ => Shape::Wavy,
        }
    }
}
