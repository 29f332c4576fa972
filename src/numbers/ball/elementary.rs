//! The transcendental functions of balls. Each reduces its argument, sums a series, and adds a bound
//! on the series' remainder to the radius. `None` means that the ball is too wide or too large for
//! the method, or that it leaves the domain.

use std::sync::LazyLock;

use dashu_base::{BitTest, Signed, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{Ball, RADIUS_BITS, bits};

/// The exponential, the sine and the cosine take one step for each bit of their argument's integer
/// part. This admits every double.
const MAX_ARGUMENT_BITS: isize = 1100;

/// 2 / sqrt(π) = 1 / sqrt(atan 1), with more bits than any evaluation asks for.
static ERF_FACTOR: LazyLock<Option<Ball>> = LazyLock::new(|| {
    let one = Ball::exact(IBig::ONE, 0, 2048);
    one.over(&one.atan()?.root(2)?)
});

impl Ball {
    /// Uses exp(x) = exp(x / 2^h)^(2^h) at the midpoint, in plain integers, since the activations of
    /// a network spend their time here.
    pub fn exp(&self) -> Option<Self> {
        // The binary places of an inexact argument. Its radius must be below 2^-8.
        let places = match usize::try_from(-&self.exponent) {
            _ if self.radius.is_zero() => None,
            Ok(places) if places >= self.radius.bit_len() + 8 => Some(places),
            _ => return None,
        };
        // Bits far below the argument's radius would be lost again.
        let useful = places.map_or(usize::MAX, |places| places - self.radius.bit_len() + 16);
        let precision = self.precision.min(useful);
        let smallness = precision.isqrt();
        let halvings = self.halvings(smallness)?;
        let width = precision + halvings + 8;
        let (small, _) = self.centre().rescaled(&(IBig::from(halvings) - width));
        // In units of 2^-width, `small` errs by 1, which changes the exponential by less than 2. Each
        // step of Horner's scheme loses 2 and at least halves the earlier errors, which makes 4. The
        // remainder of the series is below 1. The value exceeds 1/2, so its logarithm errs by less than 15.
        let one = IBig::ONE << width;
        let horner = |rest: IBig, degree: usize| &one + ((&small * rest) >> width) / degree;
        let mut midpoint = (1..=width.div_ceil(smallness)).rev().fold(one.clone(), horner);
        let mut exponent = -IBig::from(width);
        // Squaring doubles the error of the logarithm, and cutting the square to `width + 1` bits adds
        // less than 2 units. That leaves below 17 * 2^h units, on a midpoint below 2^(width + 1).
        for _ in 0..halvings {
            let square = IBig::from(midpoint.sqr());
            let excess = bits(&square) - (width + 1);
            (midpoint, exponent) = (square >> excess, (exponent << 1) + excess);
        }
        let error = UBig::from(40u8) << halvings;
        // For |t| <= r < 2^-8, exp(t) is within r (1 + 2^-8) of 1. Each of the two shifts loses less than 2
        // units.
        let spread = (((&midpoint).unsigned_abs() + &error) * &self.radius) >> places.unwrap_or(0);
        let radius = error + (&spread >> 8) + spread + 4u8;
        Some(self.rounded(midpoint, radius, exponent))
    }

    pub fn sigmoid(&self) -> Option<Self> {
        self.integer(1).over(&(&self.integer(1) + &(-self).exp()?))
    }

    pub fn tanh(&self) -> Option<Self> {
        Some(&self.times_power_of_two(1).sigmoid()?.times_power_of_two(1) - &self.integer(1))
    }

    /// For any y, ln x = y + 2 atanh((x - e^y) / (x + e^y)).
    pub fn ln(&self) -> Option<Self> {
        (self.excludes_zero() && !self.midpoint.is_negative()).then_some(())?;
        // With x = m * 2^k and m near 1, the estimate is ln m + k ln 2. A large k needs all bits of ln 2.
        let octaves = &self.exponent + bits(&self.midpoint);
        let mantissa = Self { exponent: &self.exponent - &octaves, ..self.centre() };
        let ln_2 =
            if bits(&octaves) <= 20 { self.double(std::f64::consts::LN_2) } else { self.integer(2).ln()? };
        let scale = &Self::exact(octaves, 0, self.precision) * &ln_2;
        let estimate = (&scale + &self.double(mantissa.enclosure().centre().ln())).centre();
        let power = estimate.exp()?;
        Some(&estimate + &(self - &power).over(&(self + &power))?.odd_series(false)?.times_power_of_two(1))
    }

    /// The real root. An even one needs a positive ball.
    pub fn root(&self, degree: u32) -> Option<Self> {
        let is_negative = self.midpoint.is_negative();
        (!is_negative || degree % 2 == 1).then_some(())?;
        let magnitude = self.abs().ln()?.over(&self.integer(degree as usize))?.exp()?;
        Some(if is_negative { -&magnitude } else { magnitude })
    }

    /// The sine and the cosine, as the two parts of exp(i x / 2^h)^(2^h).
    pub fn sin_cos(&self) -> Option<(Self, Self)> {
        let halvings = self.halvings(self.precision.isqrt())?;
        // A doubling multiplies the radii by up to 3.
        let precision = self.precision + 2 * halvings;
        let small = Self { precision, ..self.centre() }.times_power_of_two(-(halvings as isize));
        let (mut sine, mut cosine, mut term) = (small.clone(), small.integer(1), small.clone());
        for degree in 2..=precision / self.precision.isqrt() + 2 {
            term = (&term * &small).over(&small.integer(degree))?;
            let total = if degree % 2 == 0 { &mut cosine } else { &mut sine };
            *total = if degree % 4 < 2 { &*total + &term } else { &*total - &term };
        }
        // Each later term is less than half of the one before it.
        (sine, cosine) = (sine.widened(&term), cosine.widened(&term));
        for _ in 0..halvings {
            (sine, cosine) =
                ((&sine * &cosine).times_power_of_two(1), &(&cosine * &cosine) - &(&sine * &sine));
        }
        // Neither function is steeper than 1.
        let radius = Self { midpoint: IBig::ZERO, ..self.clone() };
        let finish = |ball: Self| Self { precision: self.precision, ..ball }.widened(&radius);
        Some((finish(sine), finish(cosine)))
    }

    /// For any y, tan(atan x - y) = (x cos y - sin y) / (cos y + x sin y). The difference of the angles
    /// is below 3π/2 in magnitude, and where the divisor is positive, it is below π/2.
    pub fn atan(&self) -> Option<Self> {
        let estimate = self.double(self.enclosure().centre().atan());
        let (sine, cosine) = estimate.sin_cos()?;
        let divisor = Some(&cosine + &(self * &sine)).filter(|divisor| !divisor.midpoint.is_negative())?;
        Some(&estimate + &(&(self * &cosine) - &sine).over(&divisor)?.odd_series(true)?)
    }

    /// asin x = atan(x / sqrt(1 - x^2)), for |x| < 1.
    pub fn asin(&self) -> Option<Self> {
        let one = self.integer(1);
        self.over(&(&(&one - self) * &(&one + self)).root(2)?)?.atan()
    }

    /// erf x = 2 / sqrt(π) * exp(-x^2) * the sum over n of x (2 x^2)^n / (1 * 3 * ... * (2n + 1)).
    pub fn erf(&self) -> Option<Self> {
        // Bits far below the argument's radius would be lost again.
        let known = bits(&self.midpoint).saturating_sub(self.radius.bit_len()) + 2 * RADIUS_BITS;
        let precision = if self.radius.is_zero() { self.precision } else { self.precision.min(known) };
        let x = Self { precision, ..self.centre() };
        let square = &x * &x;
        let (decay, size) = ((-&square).exp()?, square.enclosure().hi);
        let at_midpoint = if size > precision as f64 {
            // 1 - erf |x| <= exp(-x^2).
            self.double(x.enclosure().centre().signum()).widened(&decay)
        } else {
            &(&(&x * &square.erf_series(size)) * &decay) * ERF_FACTOR.as_ref()?
        };
        // The slope is at most 2 / sqrt(π), which is less than 2.
        let at_midpoint = Self { precision: self.precision, ..at_midpoint };
        Some(at_midpoint.widened(&Self { midpoint: IBig::ZERO, ..self.times_power_of_two(1) }))
    }

    /// The sum over n of (2 s)^n / (1 * 3 * ... * (2n + 1)), for a square s of at most `size`. All terms are positive,
    /// so plain integers that round down and up enclose it.
    fn erf_series(&self, size: f64) -> Self {
        let width = self.precision + 16;
        let (ratio, radius) = self.rescaled(&-IBig::from(width + 1));
        let ratios = [(&ratio - &radius).max(IBig::ZERO), ratio + radius];
        let mut terms = [(); 2].map(|()| IBig::ONE << width);
        let (mut totals, mut n) = (terms.clone(), 0usize);
        // From n = 2 s on, each term is less than half of the one before it, so all later ones are below the last.
        while (n as f64) < 2.0 * size || bits(&terms[1]) > 4 {
            n += 1;
            for (((term, total), ratio), up) in terms.iter_mut().zip(&mut totals).zip(&ratios).zip([0u8, 2]) {
                *term = ((&*term * ratio) >> width) / (2 * n + 1) + up;
                *total += &*term;
            }
        }
        let [low, high] = totals;
        let radius = (high + &terms[1] - &low).unsigned_abs();
        self.rounded(low, radius, -IBig::from(width))
    }

    /// x + x^3 / 3 + x^5 / 5 + ..., which is atanh x, or with alternating signs atan x, for |x| < 1/4.
    fn odd_series(&self, alternates: bool) -> Option<Self> {
        if self.is_zero() {
            return Some(self.clone());
        }
        let smallness = -self.top();
        let smallness = (smallness >= 2.into()).then(|| usize::try_from(smallness).unwrap_or(usize::MAX))?;
        let factor = if alternates { -&(self * self) } else { self * self };
        let (mut total, mut power) = (self.clone(), self.clone());
        for n in 1..=self.precision / smallness / 2 + 1 {
            power = &power * &factor;
            total = &total + &power.over(&self.integer(2 * n + 1))?;
        }
        // The remaining terms are below a geometric series whose sum is less than the last power.
        Some(total.widened(&power))
    }

    /// How many halvings bring the magnitude below 2^-`smallness`.
    fn halvings(&self, smallness: usize) -> Option<usize> {
        let top = if self.is_zero() { IBig::ZERO } else { self.top() };
        (top <= MAX_ARGUMENT_BITS.into()).then(|| usize::try_from(top + smallness).unwrap_or(0))
    }

    /// The midpoint alone.
    fn centre(&self) -> Self {
        Self { radius: UBig::ZERO, ..self.clone() }
    }

    fn double(&self, value: f64) -> Self {
        Self::of_double(value, self.precision)
    }
}
