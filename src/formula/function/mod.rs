//! The functions of one argument. Each file holds all that is known about one of them.

mod abs;
mod affine;
mod asin;
mod atan;
mod erf;
mod exp;
mod floor;
mod log;
mod power;
mod reciprocal;
mod relu;
pub mod residual;
mod root;
mod round;
mod sigmoid;
mod sign;
mod softplus;
mod tanh;
mod taylor;
#[cfg(test)]
pub mod tests;
mod wave;

use crate::numbers::ball::Ball;
use crate::numbers::{Interval, Number};

/// Certificates store these by their position, so a new one goes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Function {
    Sigmoid,
    Tanh,
    Relu,
    Abs,
    Exp,
    Log,
    Reciprocal,
    /// An exponent of at least 2.
    Power(u32),
    /// A degree of at least 2.
    Root(u32),
    Sin,
    Cos,
    Atan,
    Asin,
    Erf,
    Floor,
    Round,
    Sign,
    Softplus,
    Residual,
}

/// The curvature of a function on an interval inside its domain. The proofs of its linear bounds rest on this.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Convex,
    Concave,
    /// Convex up to 0, concave from there on.
    ConvexConcave,
    /// Concave up to 0, convex from there on.
    ConcaveConvex,
    /// Straight on each side of 0, and convex.
    Kink,
    /// Continuous, and nothing more is known.
    Wavy,
    Discontinuous,
}

/// What the solver knows about a function. Interval arguments lie inside the domain.
pub trait Rules {
    /// An approximate value, for heuristics.
    fn value(&self, x: f64) -> f64;

    /// An approximate derivative at `x`, where the value is `y`, for heuristics.
    fn slope(&self, x: f64, y: f64) -> f64;

    /// HC4's forward rule: encloses the values on `x`.
    fn image(&self, x: Interval) -> Interval;

    /// The same in high precision. `None` leaves it to [`Self::image`].
    fn precise_image(&self, x: &Ball) -> Option<Ball>;

    /// HC4's backward rule: encloses the members of `x` whose value is in `y`.
    fn preimage(&self, y: Interval, x: Interval) -> Interval;

    /// Encloses the one-sided derivatives on `x`, given that `y` encloses the values there.
    fn derivative(&self, x: Interval, y: Interval) -> Interval;

    /// Encloses the second and third derivatives on `x`, given enclosures of the values and the first
    /// derivative there. `None` if they may not exist.
    fn higher_derivatives(&self, _x: Interval, _y: Interval, _slope: Interval) -> Option<[Interval; 2]> {
        None
    }

    fn shape(&self, x: Interval) -> Shape;

    /// The disjoint intervals on which the function is defined. Elsewhere its value is
    /// unspecified, but equal for equal arguments.
    fn domain(&self) -> &'static [Interval] {
        &[Interval::ENTIRE]
    }

    /// Whether it is strictly increasing on its domain.
    fn is_increasing(&self) -> bool {
        false
    }

    /// Encloses `f(x) - x` everywhere. For a staircase, that gives linear bounds of slope 1.
    fn deviation(&self) -> Interval {
        Interval::ENTIRE
    }

    /// The value at `x` in the domain, if that is a rational of moderate size.
    fn exact(&self, x: &Number) -> Option<Number> {
        let image = self.image(x.enclosure());
        image.is_point().then(|| Number::from_f64(image.lo))?
    }

    /// For a function with an inflection at 0: take the tangent that also passes through the graph at
    /// `-distance`. This estimates the point beyond 0 at which it touches. It is only a first guess.
    fn tangent_reach(&self, distance: f64) -> f64 {
        distance / 2.0
    }
}

/// The largest rational, in bits, that exact evaluation builds from a power.
pub const MAX_EXACT_BITS: usize = 1 << 16;

impl Function {
    /// Calls `action` with this function's rules; inlining makes the call static.
    #[inline(always)]
    pub fn with<T>(self, action: impl FnOnce(&dyn Rules) -> T) -> T {
        match self {
            Self::Sigmoid => action(&sigmoid::Sigmoid),
            Self::Tanh => action(&tanh::Tanh),
            Self::Relu => action(&relu::Relu),
            Self::Abs => action(&abs::Abs),
            Self::Exp => action(&exp::Exp),
            Self::Log => action(&log::Log),
            Self::Reciprocal => action(&reciprocal::Reciprocal),
            Self::Power(exponent) => action(&power::Power(exponent)),
            Self::Root(degree) => action(&root::Root(degree)),
            Self::Sin => action(&wave::Wave::Sin),
            Self::Cos => action(&wave::Wave::Cos),
            Self::Atan => action(&atan::Atan),
            Self::Asin => action(&asin::Asin),
            Self::Erf => action(&erf::Erf),
            Self::Floor => action(&floor::Floor),
            Self::Round => action(&round::Round),
            Self::Sign => action(&sign::Sign),
            Self::Softplus => action(&softplus::Softplus),
            Self::Residual => action(&residual::Residual),
        }
    }

    /// Whether its values are integers, which makes it constant between its jumps.
    pub fn is_step(self) -> bool {
        matches!(self, Self::Floor | Self::Round | Self::Sign)
    }

    /// Whether no polynomial equation describes its graph, even piece by piece.
    pub fn is_transcendental(self) -> bool {
        use Function::{Abs, Power, Reciprocal, Relu, Root};
        !self.is_step() && !matches!(self, Abs | Power(_) | Reciprocal | Relu | Root(_))
    }

    pub fn domain(self) -> &'static [Interval] {
        self.with(|rules| rules.domain())
    }

    pub fn is_defined_on(self, x: Interval) -> bool {
        self.domain().iter().any(|&piece| x.is_subset(piece))
    }

    /// Encloses the values on `x`: everything, while `x` may lie outside the domain.
    pub fn enclose(self, x: Interval) -> Interval {
        if self.is_defined_on(x) { self.with(|rules| rules.image(x)) } else { Interval::ENTIRE }
    }

    /// Encloses the difference quotients between any two points of `x`: everything, at a hole or a jump.
    pub fn slopes(self, x: Interval) -> Interval {
        let is_continuous =
            self.is_defined_on(x) && self.with(|rules| rules.shape(x)) != Shape::Discontinuous;
        let slopes = is_continuous.then(|| self.with(|rules| rules.derivative(x, rules.image(x))));
        slopes.filter(|slopes| !slopes.is_empty()).unwrap_or(Interval::ENTIRE)
    }

    /// The value at `x`, if that is specified, rational and of moderate size.
    pub fn exact(self, x: &Number) -> Option<Number> {
        self.is_defined_on(x.enclosure()).then(|| self.with(|rules| rules.exact(x)))?
    }
}

/// The members of `x` whose absolute value is in `magnitudes`.
fn either_sign(magnitudes: Interval, x: Interval) -> Interval {
    let magnitudes = magnitudes.intersect(Interval::NONNEGATIVE);
    x.intersect(magnitudes).hull(x.intersect(-magnitudes))
}

/// The one-sided derivatives on `x` of a function with slope `left` below 0 and slope 1 above.
fn kink_slopes(left: f64, x: Interval) -> Interval {
    Interval::closed(if x.lo > 0.0 { 1.0 } else { left }, if x.hi < 0.0 { left } else { 1.0 })
}
