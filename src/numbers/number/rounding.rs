//! The doubles next to a rational.

use dashu_base::{BitTest, DivRem, Sign, UnsignedAbs};
use dashu_ratio::RBig;

use super::Fraction;
use crate::numbers::round;

/// The bits of a double's significand, and one more that tells which neighbour is nearer.
const BITS: isize = 54;

/// The least double is 2^-1074, so no rounding depends on a place beyond this one but to break a tie.
const MAX_PLACES: isize = 1075;

#[derive(Clone, Copy, Debug)]
pub struct Roundings {
    pub down: f64,
    pub up: f64,
    /// It is finite, and a tie goes to the even significand.
    pub nearest: f64,
}

impl Roundings {
    /// The fraction is not zero.
    pub fn of_fraction(Fraction { numerator, denominator }: Fraction) -> Self {
        let (above, below) = (numerator.unsigned_abs(), denominator.unsigned_abs());
        if above.max(below) <= 1 << f64::MANTISSA_DIGITS {
            let (numerator, denominator) = (numerator as f64, denominator as f64);
            let (down, up) = round::quotient(numerator, denominator);
            return Self { down, up, nearest: numerator / denominator };
        }
        let places = places(above.bit_len(), below.bit_len());
        let (above, below) = (u128::from(above) << places.max(0), u128::from(below) << (-places).max(0));
        Self::of_scaled((above / below) as u64, !above.is_multiple_of(below), places).signed(numerator < 0)
    }

    /// The value is not zero.
    pub fn of_ratio(value: &RBig) -> Self {
        let (above, below) = (value.numerator().unsigned_abs(), value.denominator());
        let places = places(above.bit_len(), below.bit_len());
        let (quotient, remainder) = match usize::try_from(places) {
            Ok(places) => (above << places).div_rem(below),
            Err(_) => above.div_rem(below << places.unsigned_abs()),
        };
        let quotient = u64::try_from(quotient).expect("the quotient has at most 55 bits");
        Self::of_scaled(quotient, !remainder.is_zero(), places).signed(value.sign() == Sign::Negative)
    }

    /// For a positive value. Times 2^places, it has the whole part `halves`, and a fraction if `has_rest`.
    fn of_scaled(mut halves: u64, mut has_rest: bool, mut places: isize) -> Self {
        if halves >> BITS != 0 {
            (has_rest, halves, places) = (has_rest || halves % 2 == 1, halves / 2, places - 1);
        }
        // The significand's leading bit carries into the exponent field.
        let bits = ((MAX_PLACES - places).min(2047) as u64) * (1 << 52) + halves / 2;
        if bits > f64::MAX.to_bits() {
            return Self { down: f64::MAX, up: f64::INFINITY, nearest: f64::MAX };
        }
        let (down, has_half) = (f64::from_bits(bits), halves % 2 == 1);
        let up = if has_half || has_rest { down.next_up() } else { down };
        Self {
            down,
            up,
            nearest: if has_half && (has_rest || bits % 2 == 1) { up.min(f64::MAX) } else { down },
        }
    }

    fn signed(self, is_negative: bool) -> Self {
        if is_negative { Self { down: -self.up, up: -self.down, nearest: -self.nearest } } else { self }
    }
}

/// The power of two that gives a quotient of numbers with these lengths 54 or 55 bits before the
/// point, or fewer if it is subnormal.
fn places(numerator_bits: usize, denominator_bits: usize) -> isize {
    (BITS + denominator_bits as isize - numerator_bits as isize).min(MAX_PLACES)
}
