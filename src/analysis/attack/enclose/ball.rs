//! How each operation passes its operands' radii on, whatever the type of the centres.

use std::cmp::Ordering;

use crate::formula::{Function, Shape, Weights};
use crate::numbers::{Interval, Number, round};

/// No class is decided beyond this radius.
const MAX_RADIUS: f64 = 1e9;

/// Covers whatever underflows in one operation.
const UNDERFLOW: f64 = 1e-300;

/// A result, and a bound on its distance from the true one.
pub type Rounded<C> = (C, f64);

pub trait Centre: Clone + PartialOrd {
    /// Numbers in the form that suits a dot product.
    type List;

    fn of(number: &Number) -> Rounded<Self>;
    fn enclosure(&self) -> Interval;
    fn list(centres: Vec<Self>) -> Self::List;
    /// `a · b + bias`
    fn dot(a: &Self::List, b: &Self::List, bias: &Self) -> Rounded<Self>;
    fn times(&self, other: &Self) -> Rounded<Self>;
    /// The divisor is not zero.
    fn over(&self, divisor: &Self) -> Rounded<Self>;

    /// The function's value, if this type has a more precise one than doubles give.
    fn apply(&self, _: Function) -> Option<Rounded<Self>> {
        None
    }
}

/// The true value is within `radius` of `centre`, and inside `range`.
#[derive(Clone)]
pub struct Ball<C> {
    pub centre: C,
    radius: f64,
    pub range: Interval,
}

impl<C: Centre> Ball<C> {
    /// `radius` is a sum of products of numbers that are not negative, computed in round-to-nearest.
    #[inline]
    fn new(centre: C, radius: f64, roundings: usize) -> Option<Self> {
        Self::within(centre, radius * (1.0 + round::relative_error(roundings)) + UNDERFLOW)
    }

    #[inline]
    fn within(centre: C, radius: f64) -> Option<Self> {
        let (near, radius) = (centre.enclosure(), Some(radius).filter(|&radius| radius < MAX_RADIUS)?);
        let range = Interval::closed((near.lo - radius).next_down(), (near.hi + radius).next_up());
        (range.magnitude() < round::HUGE).then_some(Self { centre, radius, range })
    }

    pub fn of(number: &Number) -> Option<Self> {
        let (centre, error) = C::of(number);
        Self::within(centre, error)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let (centre, error) = self.centre.times(&other.centre);
        let spread = self.radius * other.range.magnitude() + other.radius * self.range.magnitude();
        Self::new(centre, spread + error, 3)
    }

    pub fn over(&self, divisor: &Self) -> Option<Self> {
        let least = divisor.range.lo.max(-divisor.range.hi);
        if least < 1.0 / round::HUGE {
            return None;
        }
        let (centre, error) = self.centre.over(&divisor.centre);
        let spread = self.radius / least + divisor.radius * (self.range.magnitude() / (least * least));
        Self::new(centre, spread + error, 5)
    }

    /// How the true values compare, if the balls are apart or are points.
    pub fn order(&self, other: &Self) -> Option<Ordering> {
        let are_apart = self.range.hi < other.range.lo || other.range.hi < self.range.lo;
        self.centre.partial_cmp(&other.centre).filter(|_| are_apart || self.radius + other.radius == 0.0)
    }

    /// The minimum or the maximum.
    pub fn extreme(&self, other: &Self, side: Ordering) -> Option<Self> {
        let winner = if self.centre.partial_cmp(&other.centre) == Some(side) { self } else { other };
        match self.order(other) {
            Some(_) => Some(winner.clone()),
            None => Self::within(winner.centre.clone(), self.radius.max(other.radius)),
        }
    }

    pub fn apply(&self, function: Function) -> Option<Self> {
        if function == Function::Relu {
            return self.extreme(&Self::of(&Number::ZERO)?, Ordering::Greater);
        }
        if !function.is_defined_on(self.range) {
            return None;
        }
        let image = function.enclose(self.range);
        if function.with(|rules| rules.shape(self.range)) == Shape::Discontinuous {
            return Self::around(image).and_then(|(centre, error)| Self::new(centre, error, 2));
        }
        let in_doubles = || Self::around(function.enclose(self.centre.enclosure()));
        let (centre, error) = self.centre.apply(function).or_else(in_doubles)?;
        let steepest = function.with(|rules| rules.derivative(self.range, image)).magnitude();
        Self::new(centre, steepest * self.radius + error, 4)
    }

    fn around(range: Interval) -> Option<Rounded<C>> {
        let middle = range.centre();
        let (centre, error) = C::of(&Number::from_f64(middle)?);
        Some((centre, (middle - range.lo).max(range.hi - middle) + error))
    }
}

/// The operands of a layer.
pub struct Vector<C: Centre> {
    centres: C::List,
    radii: Vec<f64>,
    magnitude: f64,
}

impl<C: Centre> Vector<C> {
    pub fn new<'a>(balls: impl Iterator<Item = &'a Ball<C>> + Clone) -> Self
    where
        C: 'a,
    {
        Self {
            centres: C::list(balls.clone().map(|ball| ball.centre.clone()).collect()),
            radii: balls.clone().map(|ball| ball.radius).collect(),
            magnitude: balls.map(|ball| ball.range.magnitude()).fold(0.0, f64::max),
        }
    }
}

/// The weights of one sum.
pub struct Row<C: Centre> {
    centres: C::List,
    magnitudes: Vec<f64>,
    /// The errors of all the centres together.
    error: f64,
}

impl<C: Centre> Row<C> {
    pub fn new(weights: &Weights) -> Self {
        let (centres, errors): (Vec<C>, Vec<f64>) = weights.iter().map(|weight| C::of(&weight)).unzip();
        let magnitudes = weights.iter().map(|weight| weight.enclosure().magnitude()).collect();
        Self { centres: C::list(centres), magnitudes, error: errors.iter().sum() }
    }

    pub fn apply(&self, operands: &Vector<C>, bias: &Number) -> Option<Ball<C>> {
        let (bias, bias_error) = C::of(bias);
        let (centre, error) = C::dot(&self.centres, &operands.centres, &bias);
        let spread: f64 =
            self.magnitudes.iter().zip(&operands.radii).map(|(weight, radius)| weight * radius).sum();
        let radius = spread + self.error * operands.magnitude + bias_error + error;
        Ball::new(centre, radius, self.magnitudes.len() + 4)
    }
}
