//! The rows of a layer times one vector of balls, on machine words.
//!
//! The operands are brought to one exponent and cut into digits once. A row's weights are cut
//! likewise, exactly, so that its dot product is a few integer dot products and one rounding.

use dashu_base::{BitTest, Signed, UnsignedAbs};
use dashu_int::{IBig, UBig, Word};

use super::{Ball, RADIUS_BITS, bits, decode};

/// `MAX_LENGTH` products of two digits fit an `i128`: 51 + 51 + 24 < 127.
const DIGIT_BITS: usize = 51;
const DIGIT_MASK: u64 = (1 << DIGIT_BITS) - 1;
const MAX_LENGTH: usize = 1 << 24;

/// Balls in units of one power of two.
pub struct Vector {
    /// Where the balls other than zero stand. After a ReLU, most are zero.
    positions: Vec<usize>,
    /// For each place from the lowest, the signed digits of all midpoints.
    digits: Vec<Vec<i64>>,
    radii: Vec<i64>,
    /// Has the common exponent, and the precision.
    unit: Ball,
    /// Every member's magnitude is below this power of two.
    top: IBig,
}

impl Vector {
    /// `None` if one exponent would cost some ball half of its precision, and the balls are too far
    /// from 1 for the absolute error to be harmless.
    pub fn new(balls: &[&Ball]) -> Option<Self> {
        let precision = balls.first().filter(|_| balls.len() <= MAX_LENGTH)?.precision;
        let positions: Vec<usize> = (0..balls.len()).filter(|&position| !balls[position].is_zero()).collect();
        let nonzero = || positions.iter().map(|&position| balls[position]);
        let top = nonzero().map(|ball| ball.top()).max()?;
        let is_moderate = (&top).unsigned_abs() < RADIUS_BITS.into();
        (is_moderate || nonzero().all(|ball| ball.top() + precision / 2 >= top)).then_some(())?;
        let inexact = nonzero().filter(|ball| !ball.radius.is_zero());
        let coarsest = inexact.map(|ball| &ball.exponent + ball.radius.bit_len() - RADIUS_BITS);
        let exponent = coarsest.fold(&top - precision, IBig::max);
        let scaled: Vec<(IBig, UBig)> = nonzero().map(|ball| ball.rescaled(&exponent)).collect();
        let length = scaled.iter().map(|(midpoint, _)| bits(midpoint)).max()?;
        let digits = |place| scaled.iter().map(|(midpoint, _)| digit(midpoint, place)).collect();
        Some(Self {
            digits: (0..length).step_by(DIGIT_BITS).map(digits).collect(),
            radii: scaled.iter().map(|(_, radius)| i64::try_from(radius).ok()).collect::<Option<_>>()?,
            unit: Ball { exponent, ..Ball::exact(IBig::ONE, 0, precision) },
            positions,
            top,
        })
    }

    /// The weights are finite, and there is one for each ball.
    pub fn dot(&self, weights: &[f64]) -> Ball {
        self.dot_digits(&Digits::new(self.positions.iter().map(|&position| weights[position])), |at| at)
    }

    /// The same for rows that many vectors share.
    pub fn dot_each(&self, rows: &Rows) -> impl Iterator<Item = Ball> {
        rows.0.iter().map(|row| self.dot_digits(row, |at| self.positions[at]))
    }

    /// As the weights for other vectors of this length. `None` if its exponent is vast.
    pub fn into_row(self, length: usize) -> Option<InexactRow> {
        let spread_out = |digits: Vec<i64>| {
            let mut all = vec![0; length];
            self.positions.iter().zip(digits).for_each(|(&position, digit)| all[position] = digit);
            all
        };
        let (lowest, places) =
            (i32::try_from(&self.unit.exponent).ok()?, self.digits.into_iter().map(spread_out));
        let radii = self.radii.iter().map(|radius| u128::from(radius.unsigned_abs())).sum();
        Some(InexactRow { midpoints: Digits { lowest, places: places.collect() }, radii })
    }

    pub fn dot_inexact(&self, InexactRow { midpoints, radii }: &InexactRow) -> Ball {
        let error = self.unit.rounded(IBig::ZERO, (*radii).into(), &self.top + midpoints.lowest);
        &self.dot_digits(midpoints, |at| self.positions[at]) + &error
    }

    /// `column` tells where the weight of each ball other than zero stands.
    fn dot_digits(&self, weights: &Digits, column: impl Fn(usize) -> usize) -> Ball {
        let (mut midpoint, mut radius) = (IBig::ZERO, IBig::ZERO);
        let mut row = Vec::with_capacity(self.positions.len());
        for digits in weights.places.iter().rev() {
            row.clear();
            row.extend((0..self.positions.len()).map(|at| digits[column(at)]));
            let by_digit = |total: IBig, digits: &Vec<i64>| (total << DIGIT_BITS) + dot(&row, digits);
            midpoint = (midpoint << DIGIT_BITS) + self.digits.iter().rev().fold(IBig::ZERO, by_digit);
            row.iter_mut().for_each(|digit| *digit = digit.abs());
            radius = (radius << DIGIT_BITS) + dot(&row, &self.radii);
        }
        self.unit.rounded(midpoint, radius.into_parts().1, &self.unit.exponent + weights.lowest)
    }
}

/// The signed digits of a row's weights, for each place from the lowest, which has the value 2^`lowest`.
struct Digits {
    lowest: i32,
    places: Vec<Vec<i64>>,
}

impl Digits {
    fn new(weights: impl Iterator<Item = f64>) -> Self {
        let weights: Vec<f64> = weights.collect();
        let (mut lowest, mut highest) = (i32::MAX, i32::MIN);
        for (mantissa, exponent) in weights.iter().filter(|&&weight| weight != 0.0).copied().map(decode) {
            lowest = lowest.min(exponent + mantissa.trailing_zeros() as i32);
            highest = highest.max(exponent + 53);
        }
        let digits = |place| weights.iter().map(|&weight| digit_of_double(weight, place)).collect();
        Self { lowest, places: (lowest..highest).step_by(DIGIT_BITS).map(digits).collect() }
    }
}

/// Weights that are balls themselves.
pub struct InexactRow {
    midpoints: Digits,
    /// Their sum, in units of the lowest place.
    radii: u128,
}

/// The rows of a matrix, cut into digits.
pub struct Rows(Vec<Digits>);

impl Rows {
    /// `weight` takes a row and a column, and is finite.
    pub fn new(count: usize, length: usize, weight: impl Fn(usize, usize) -> f64) -> Self {
        Self((0..count).map(|row| Digits::new((0..length).map(|column| weight(row, column)))).collect())
    }
}

fn dot(a: &[i64], b: &[i64]) -> i128 {
    a.iter().zip(b).map(|(&a, &b)| i128::from(a) * i128::from(b)).sum()
}

/// The digit of a number's magnitude that starts at bit `place`, with the number's sign.
fn digit(number: &IBig, place: usize) -> i64 {
    const WORD: usize = Word::BITS as usize;
    let words = number.as_sign_words().1.iter().skip(place / WORD).take(128 / WORD);
    let window = words.rev().fold(0, |window, &word| window << WORD | u128::from(word));
    let digit = ((window >> (place % WORD)) as u64 & DIGIT_MASK) as i64;
    if number.is_negative() { -digit } else { digit }
}

/// The same for a double, whose bit `place` has the value 2^`place`.
fn digit_of_double(value: f64, place: i32) -> i64 {
    let (mantissa, exponent) = decode(value);
    let (magnitude, shift) = (mantissa.unsigned_abs(), exponent.abs_diff(place));
    let window =
        if exponent >= place { magnitude.unbounded_shl(shift) } else { magnitude.unbounded_shr(shift) };
    (window & DIGIT_MASK) as i64 * mantissa.signum()
}
