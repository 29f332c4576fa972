//! Long fixed-point numbers as centres.

use dashu_base::{BitTest, DivRem, Signed, UnsignedAbs};
use dashu_int::IBig;

use super::ball::{Centre, Rounded};
use crate::formula::Function;
use crate::numbers::{Interval, Number};

/// A tensor has at most 2^24 elements, and so many products of two digits fit an `i128`.
const DIGIT_BITS: usize = 51;

/// A multiple of 2^-BITS. `BITS` is from 100 to 1000.
#[derive(Clone, PartialEq, PartialOrd)]
pub struct Fixed<const BITS: usize>(IBig);

/// For each binary place that is used, the signed digits of all numbers. A float32 weight has only a few.
pub struct Digits(Vec<(usize, Vec<i64>)>);

impl<const BITS: usize> Fixed<BITS> {
    const UNIT: f64 = power_of_half(BITS);

    fn one() -> IBig {
        IBig::ONE << BITS
    }

    /// `exp(-|x|)`, by a series for a small fraction of `x` and then repeated squaring.
    fn decay(x: &IBig) -> (IBig, f64) {
        let (magnitude, smallness) = (IBig::from(x.unsigned_abs()), BITS.isqrt());
        if magnitude > IBig::from(BITS) << BITS {
            return (IBig::ZERO, Self::UNIT);
        }
        let halvings = (magnitude.bit_len() + smallness).saturating_sub(BITS);
        let (small, one) = (magnitude >> halvings, Self::one());
        let term = |rest: IBig, degree: usize| &one - ((&small * rest) >> BITS) / degree;
        let series = (1..=BITS.div_ceil(smallness)).rev().fold(one.clone(), term);
        // The series is within 5 units, and squaring a number of at most 1 doubles its error and adds a unit.
        let decay = (0..halvings).fold(series, |value, _| (&value * &value) >> BITS);
        (decay, 8.0 * Self::UNIT / power_of_half(halvings))
    }

    fn sigmoid(x: &IBig) -> (IBig, f64) {
        let (decay, error) = Self::decay(x);
        let upper = (IBig::ONE << (2 * BITS)) / (Self::one() + decay);
        (if x.is_negative() { Self::one() - upper } else { upper }, error + Self::UNIT)
    }
}

impl<const BITS: usize> Centre for Fixed<BITS> {
    type List = Digits;

    fn of(number: &Number) -> Rounded<Self> {
        let (numerator, denominator) = number.to_ratio().into_parts();
        let (units, rest) = (numerator << BITS).div_rem(IBig::from(denominator));
        (Self(units), if rest.is_zero() { 0.0 } else { Self::UNIT })
    }

    fn enclosure(&self) -> Interval {
        const KEPT: usize = 100;
        let leading = (&self.0 >> (BITS - KEPT)).to_f64().value();
        let ends = [leading.next_down() - 2.0, leading.next_up() + 2.0].map(|end| end * power_of_half(KEPT));
        Interval::closed(ends[0], ends[1])
    }

    fn list(centres: Vec<Self>) -> Digits {
        let length = centres.iter().map(|centre| (&centre.0).unsigned_abs().bit_len()).max().unwrap_or(0);
        let digits =
            |place: usize| -> Vec<i64> { centres.iter().map(|centre| digit(&centre.0, place)).collect() };
        let places = (0..length).step_by(DIGIT_BITS).map(|place| (place, digits(place)));
        Digits(places.filter(|(_, digits)| digits.iter().any(|&digit| digit != 0)).collect())
    }

    fn dot(a: &Digits, b: &Digits, bias: &Self) -> Rounded<Self> {
        let mut total = IBig::ZERO;
        for (a_place, a_digits) in &a.0 {
            for (b_place, b_digits) in &b.0 {
                let part: i128 =
                    a_digits.iter().zip(b_digits).map(|(&a, &b)| i128::from(a) * i128::from(b)).sum();
                total += IBig::from(part) << (a_place + b_place);
            }
        }
        (Self((total >> BITS) + &bias.0), Self::UNIT)
    }

    fn times(&self, other: &Self) -> Rounded<Self> {
        (Self((&self.0 * &other.0) >> BITS), Self::UNIT)
    }

    fn over(&self, divisor: &Self) -> Rounded<Self> {
        (Self((&self.0 << BITS) / &divisor.0), Self::UNIT)
    }

    fn apply(&self, function: Function) -> Option<Rounded<Self>> {
        let (value, error) = match function {
            Function::Abs => ((&self.0).unsigned_abs().into(), 0.0),
            Function::Exp if self.0 <= IBig::ZERO => Self::decay(&self.0),
            Function::Sigmoid => Self::sigmoid(&self.0),
            Function::Tanh => {
                let (half, error) = Self::sigmoid(&(&self.0 << 1));
                ((half << 1) - Self::one(), 2.0 * error)
            }
            _ => return None,
        };
        Some((Self(value), error))
    }
}

/// The digit of a number's magnitude that starts at this bit, with the number's sign.
fn digit(number: &IBig, place: usize) -> i64 {
    const WORD: usize = dashu_int::Word::BITS as usize;
    let words = number.as_sign_words().1.iter().skip(place / WORD).take(128 / WORD);
    let window = words.rev().fold(0, |window, &word| window << WORD | u128::from(word));
    let digit = (window >> (place % WORD)) as i64 & ((1 << DIGIT_BITS) - 1);
    if number.is_negative() { -digit } else { digit }
}

const fn power_of_half(exponent: usize) -> f64 {
    f64::from_bits((1023 - exponent as u64) << 52)
}

#[cfg(test)]
mod tests {
    use astro_float::{BigFloat, Consts, Radix, RoundingMode::ToEven};
    use dashu_ratio::RBig;

    use super::*;

    const PRECISION: usize = 2048;

    fn check_functions<const BITS: usize>() {
        let (mut constants, one) = (Consts::new().unwrap(), BigFloat::from_f64(1.0, PRECISION));
        let (unit, mut random) =
            (BigFloat::from_f64(Fixed::<BITS>::UNIT, PRECISION), fastrand::Rng::with_seed(3));
        let spread = (-12..12).map(|exponent| (random.f64() - 0.5) * 2f64.powi(exponent));
        for x in spread.chain([0.0, 1e-20, -127.9, 128.1]) {
            let (centre, _) = Fixed::<BITS>::of(&Number::from_f64(x).unwrap());
            let long = BigFloat::from_f64(x, PRECISION);
            let growth = long.exp(PRECISION, ToEven, &mut constants);
            let sigmoid = growth.div(&growth.add(&one, PRECISION, ToEven), PRECISION, ToEven);
            let tanh = long.tanh(PRECISION, ToEven, &mut constants);
            let cases = [(Function::Sigmoid, sigmoid), (Function::Tanh, tanh), (Function::Exp, growth)];
            for (function, expected) in &cases[..if x > 0.0 { 2 } else { 3 }] {
                let (value, error) = centre.apply(*function).unwrap();
                let units =
                    BigFloat::parse(&value.0.to_string(), Radix::Dec, PRECISION, ToEven, &mut constants);
                let miss = units.mul(&unit, PRECISION, ToEven).sub(expected, PRECISION, ToEven).abs();
                assert!(miss <= BigFloat::from_f64(error, PRECISION), "{function:?} at {x}, {BITS} bits");
                assert!(error < power_of_half(BITS - 48));
            }
        }
    }

    #[test]
    fn functions_are_within_their_errors() {
        check_functions::<128>();
        check_functions::<944>();
    }

    #[test]
    fn a_dot_product_is_rounded_once() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut number = || IBig::from(random.i128(..)).pow(random.usize(..4)) << random.usize(..70);
        let [a, b]: [Vec<IBig>; 2] = [(); 2].map(|()| (0..40).map(|_| number()).collect());
        let exact: IBig = a.iter().zip(&b).map(|(a, b)| a * b).sum();
        let [a, b] = [a, b].map(|units| Fixed::<128>::list(units.into_iter().map(Fixed).collect()));
        let (total, _) = Fixed::<128>::dot(&a, &b, &Fixed(5.into()));
        assert_eq!(total.0, (exact >> 128) + 5);
        let value = Number::from(RBig::from(total.0.clone()) / RBig::from(Fixed::<128>::one()));
        assert!(value.enclosure().is_subset(total.enclosure()));
    }
}
