//! The monotone transcendental functions. Each is applied to the part of its argument that lies
//! in its domain. At a double, their values are irrational but for the cases that the code names, such
//! as exp(0) = 1, so all other ends are open.

use super::{Interval, arithmetic::odd, round};

/// Brackets `call(x)` for an odd function that is positive on the positive numbers.
pub(super) fn odd_call(x: f64, call: fn(f64) -> f64) -> (f64, f64) {
    odd(x, |x| {
        let (down, up) = round::library_call(call(x));
        if x == 0.0 { (0.0, 0.0) } else { (down.max(0.0), up) }
    })
}

/// Brackets the sigmoid, as `d / (1 + d)` for negative `x` and `1 / (1 + d)` otherwise, with `d = exp(-|x|)`.
///
/// With ε = 2^-52, the library's `d` has a relative error of at most 2 ε. That reaches the numerator
/// in full and, as `d <= 1`, the denominator at most by half, which makes 3 ε. The sum, the quotient
/// and the two steps of the widening each round by at most ε / 2. The total is 5 ε, and 8 ε also covers
/// the products of errors. Where `d` is subnormal its error is absolute, and below the least normal double.
#[inline]
fn sigmoid_of(x: f64) -> (f64, f64) {
    const ERROR: f64 = 8.0 * f64::EPSILON;
    let decay = pxfm::f_exp(-x.abs());
    let value = if x < 0.0 { decay } else { 1.0 } / (1.0 + decay);
    let down = value * (1.0 - ERROR) - f64::MIN_POSITIVE;
    let up = value * (1.0 + ERROR) + f64::MIN_POSITIVE;
    if x == 0.0 {
        (0.5, 0.5)
    } else if x < 0.0 {
        (down.max(0.0), up.min(0.5))
    } else {
        (down.max(0.5), up.min(1.0))
    }
}

impl Interval {
    const SIGNED_UNIT: Self = Self::open(-1.0, 1.0);

    pub fn exp(self) -> Self {
        let bracket = |x: f64| {
            let (down, up) = round::library_call(pxfm::f_exp(x));
            if x == 0.0 {
                (1.0, 1.0)
            } else if x < 0.0 {
                (down, up.min(1.0))
            } else {
                (down.max(1.0), up)
            }
        };
        self.increasing(bracket).intersect(Self::POSITIVE)
    }

    pub fn ln(self) -> Self {
        let bracket = |x: f64| if x == 1.0 { (0.0, 0.0) } else { round::library_call(pxfm::f_log(x)) };
        self.intersect(Self::POSITIVE).increasing(bracket)
    }

    #[inline]
    pub fn sigmoid(self) -> Self {
        self.increasing(sigmoid_of)
    }

    /// The inverse of the sigmoid, `ln(y / (1 - y))`, in intervals since it cancels near one half.
    pub fn logit(self) -> Self {
        let odds = |y: f64| {
            let odds = Self::point(y) / (Self::ONE - Self::point(y));
            if y == 1.0 { (f64::MAX, f64::INFINITY) } else { (odds.lo, odds.hi) }
        };
        self.intersect(Self::open(0.0, 1.0)).increasing(odds).ln()
    }

    /// `max(x, 0) + log(1 + exp(-|x|))`
    pub fn softplus(self) -> Self {
        let bracket = |x: f64| {
            let (down, up) = round::library_call(pxfm::f_exp(-x.abs()));
            let [down, up] = [down.max(0.0), up].map(|decay| round::library_call(pxfm::f_log1p(decay)));
            (round::sum(x.max(0.0), down.0).0, round::sum(x.max(0.0), up.1).1)
        };
        self.increasing(bracket).intersect(Self::POSITIVE)
    }

    pub fn tanh(self) -> Self {
        self.increasing(|x| odd_call(x, pxfm::f_tanh)).intersect(Self::SIGNED_UNIT)
    }

    pub fn atanh(self) -> Self {
        self.intersect(Self::SIGNED_UNIT).increasing(|x| odd_call(x, pxfm::f_atanh))
    }

    pub fn erf(self) -> Self {
        self.increasing(|x| odd_call(x, pxfm::f_erf)).intersect(Self::SIGNED_UNIT)
    }
}
