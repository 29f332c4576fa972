//! Doubles as centres. A ball adds the errors of underflow itself.

use super::ball::{Centre, Rounded};
use crate::numbers::{Interval, Number, round};

impl Centre for f64 {
    type List = Vec<f64>;

    fn of(number: &Number) -> Rounded<Self> {
        let range = number.enclosure();
        (number.nearest(), range.hi - range.lo)
    }

    fn enclosure(&self) -> Interval {
        Interval::point(*self)
    }

    fn list(centres: Vec<Self>) -> Self::List {
        centres
    }

    fn dot(a: &Self::List, b: &Self::List, bias: &Self) -> Rounded<Self> {
        let products = a.iter().zip(b).map(|(a, b)| a * b);
        let (total, magnitude) = products.fold((*bias, bias.abs()), |(total, magnitude), product| {
            (total + product, magnitude + product.abs())
        });
        (total, magnitude * round::relative_error(a.len() + 1))
    }

    fn times(&self, other: &Self) -> Rounded<Self> {
        rounded_once(self * other)
    }

    fn over(&self, divisor: &Self) -> Rounded<Self> {
        rounded_once(self / divisor)
    }
}

fn rounded_once(result: f64) -> Rounded<f64> {
    (result, result.abs() * f64::EPSILON)
}
