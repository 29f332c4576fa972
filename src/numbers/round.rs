//! Directed rounding without touching the processor's rounding mode.
//!
//! A basic operation returns `(down, up)`. Error-free transformations tell on which side of the
//! nearest double the true result lies, so the two are equal exactly when the result is exact.

/// The error of a product or quotient is a multiple of about 2^-106 times its size, so it is a double
/// only above 2^(-1074 + 106), or 4e-292. Below this limit, both neighbours are taken.
const TINY: f64 = 1e-280;

/// The largest magnitude for which [`UNDERFLOW`] holds.
pub const HUGE: f64 = 1e100;

/// Covers all underflow in up to 10^15 products, each later scaled by at most [`HUGE`]. One product
/// loses less than 2^-1074, or 5e-324, and 10^15 · 10^100 · 5e-324 is 5e-209.
pub const UNDERFLOW: f64 = 1e-200;

/// The doubles next to `nearest + error`. A NaN error widens both sides.
///
/// Unless the error is zero, `nearest` is not, so its neighbours have the adjacent bit patterns. The
/// processor cannot predict the error's sign, so there is no branch on it.
#[inline]
fn bracket(nearest: f64, error: f64) -> (f64, f64) {
    let upward = nearest.to_bits().cast_signed() >> 63 | 1;
    let step = |steps: i64| f64::from_bits(nearest.to_bits().wrapping_add_signed(steps * upward));
    (step(i64::from(error >= 0.0) - 1), step(1 - i64::from(error <= 0.0)))
}

/// Brackets a nonzero result near underflow without crossing zero.
fn bracket_tiny(nearest: f64) -> (f64, f64) {
    let (down, up) = (nearest.next_down(), nearest.next_up());
    if nearest.is_sign_positive() { (down.max(0.0), up) } else { (down, up.min(0.0)) }
}

/// `a + b`, by Knuth's TwoSum; the operands are not opposite infinities.
#[inline]
pub fn sum(a: f64, b: f64) -> (f64, f64) {
    let nearest = a + b;
    if nearest.is_infinite() {
        return bracket(nearest, if a.is_finite() && b.is_finite() { -nearest } else { 0.0 });
    }
    let b_part = nearest - a;
    bracket(nearest, (a - (nearest - b_part)) + (b - b_part))
}

/// `a * b`, where zero times infinity is zero. A fused multiply-add gives the error exactly.
#[inline]
pub fn product(a: f64, b: f64) -> (f64, f64) {
    let nearest = a * b;
    if a == 0.0 || b == 0.0 {
        (0.0, 0.0)
    } else if nearest.is_infinite() {
        bracket(nearest, if a.is_finite() && b.is_finite() { -nearest } else { 0.0 })
    } else if nearest.abs() < TINY {
        bracket_tiny(nearest)
    } else {
        bracket(nearest, a.mul_add(b, -nearest))
    }
}

/// `a / b`, where `b` is not zero and a division by infinity gives zero.
#[inline]
pub fn quotient(a: f64, b: f64) -> (f64, f64) {
    let nearest = a / b;
    if a == 0.0 || b.is_infinite() {
        (0.0, 0.0)
    } else if nearest.is_infinite() {
        bracket(nearest, if a.is_finite() { -nearest } else { 0.0 })
    } else if nearest.abs() < TINY || a.abs() < TINY {
        bracket_tiny(nearest)
    } else {
        bracket(nearest, (-nearest).mul_add(b, a) * b.signum())
    }
}

/// The square root of `a >= 0`.
pub fn square_root(a: f64) -> (f64, f64) {
    let nearest = a.sqrt();
    if a == 0.0 || a.is_infinite() {
        (nearest, nearest)
    } else if a < TINY {
        bracket_tiny(nearest)
    } else {
        bracket(nearest, (-nearest).mul_add(nearest, a))
    }
}

/// Brackets the true value of one call of pxfm, whose functions err by less than one unit in the last
/// place. That takes two steps, because the doubles just below a power of two are half a unit apart.
#[inline]
pub fn library_call(value: f64) -> (f64, f64) {
    (value.next_down().next_down(), value.next_up().next_up())
}

/// The bound `x <= value` (`x < value` if `strict`), tightened for an integer `x`.
pub fn integer_below(value: f64, strict: bool) -> (f64, bool) {
    let floor = value.floor();
    if floor != value || !strict {
        (floor, false)
    } else if value.abs() < 2f64.powi(53) {
        (value - 1.0, false)
    } else {
        (value, true)
    }
}

/// Bounds the error of a sum of products in round-to-nearest, in any order, as a share of the
/// sum of their absolute values; `length` bounds the roundings that any one term goes through.
///
/// With u = 2^-53, n roundings change a term by a share of at most n·u / (1 - n·u), which is Higham's
/// γ_n. This gives 2·(n + 8)·u. For any n below 2^50, the second n·u covers the denominator and the
/// rounding of the absolute sum itself, which are of second order. The 16·u cover coefficients that
/// are one rounding off, and the three roundings in [`above`].
pub fn relative_error(length: usize) -> f64 {
    (length as f64 + 8.0) * f64::EPSILON
}

/// An upper bound on the true value of `computed`, a sum of products as in [`relative_error`]
/// whose absolute values add up to `magnitude`. Infinite if anything overflowed or was NaN.
#[inline]
pub fn above(computed: f64, magnitude: f64, length: usize) -> f64 {
    let bound = computed + (magnitude * relative_error(length) + UNDERFLOW);
    if bound.is_finite() { bound } else { f64::INFINITY }
}
