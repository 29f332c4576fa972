//! Seeded property tests, and the awkward samples that they draw.

mod interval;
mod lp;
mod number;
pub mod taylor;

use fastrand::Rng;

use super::{Interval, Number};

pub fn exact(finite: f64) -> Number {
    Number::from_f64(finite).unwrap()
}

/// A finite double: a special one, a short one, one of moderate size, or any at all.
pub fn double(rng: &mut Rng) -> f64 {
    use std::f64::consts::{FRAC_PI_2, PI};
    let special =
        [0.0, 0.0, 1.0, 0.5, 5e-324, f64::MIN_POSITIVE, f64::MAX, 2f64.powi(53), PI, FRAC_PI_2, 709.9, 745.2];
    let magnitude = match rng.u8(..8) {
        0 => rng.choice(special).unwrap(),
        1 => rng.choice(special).map(|x| if rng.bool() { x.next_down() } else { x.next_up() }).unwrap(),
        2 | 3 => f64::from(rng.u8(..40)) / 4.0,
        4..7 => rng.f64() * 2f64.powi(rng.i32(-3..7)),
        _ => f64::from_bits(rng.u64(..f64::MAX.to_bits())),
    };
    magnitude.min(f64::MAX) * if rng.bool() { 1.0 } else { -1.0 }
}

/// An interval that holds `inner`, and often shares an end with it.
pub fn around(rng: &mut Rng, inner: Interval) -> Interval {
    let mut widened = inner;
    for _ in 0..rng.u8(..3) {
        let end = if rng.u8(..8) == 0 { f64::INFINITY.copysign(double(rng)) } else { double(rng) };
        let (lo, hi) = (end.min(inner.lo), end.max(inner.hi));
        widened = widened.hull(Interval::new(lo, rng.bool(), hi, rng.bool()));
    }
    widened
}

/// A rational that is a double, or lies just beside one, or is beyond them all.
pub fn rational(rng: &mut Rng) -> Number {
    let x = exact(double(rng));
    match rng.u8(..6) {
        0 => x.checked_div(&rng.i32(1..100).into()).unwrap(),
        1 => &x * &exact(double(rng)),
        2 => &x + &(&exact(5e-324) * &exact(rng.f64() - 0.5)),
        _ => x,
    }
}

/// A rational, and an interval that holds it.
pub fn member(rng: &mut Rng) -> (Number, Interval) {
    let x = rational(rng);
    let range = around(rng, x.enclosure());
    (x, range)
}

#[track_caller]
pub fn assert_holds(range: Interval, value: &Number, case: std::fmt::Arguments) {
    assert!(value.enclosure().is_subset(range), "{case}: {range} lacks {}", value.enclosure());
    assert!((range.lo.is_finite() || range.lo_open) && (range.hi.is_finite() || range.hi_open), "{case}");
}
