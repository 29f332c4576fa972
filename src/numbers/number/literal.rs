//! The exact values of numerals.

use dashu_int::UBig;
use dashu_ratio::RBig;

use super::Number;

/// The most digits in a numeral, and the largest size of its exponent.
const LIMIT: usize = 100_000;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LiteralError {
    #[error("this is not a number")]
    Malformed,
    #[error("a number may have at most {LIMIT} digits, and an exponent of at most {LIMIT}")]
    TooLarge,
}

impl Number {
    /// Reads `[+-] digits [. digits] [e [+-] digits]`; one side of the point may be empty.
    pub fn from_decimal(text: &str) -> Result<Self, LiteralError> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let magnitude = Self::from_digits(10, whole, fraction, exponent)?;
        Ok(if text.starts_with('-') { -&magnitude } else { magnitude })
    }

    /// The value of `whole.fraction` in `radix` (2, 8, 10 or 16), scaled by a signed decimal
    /// `exponent`: of ten for a decimal numeral, and of two otherwise.
    pub fn from_digits(
        radix: u32,
        whole: &str,
        fraction: &str,
        exponent: &str,
    ) -> Result<Self, LiteralError> {
        let digits = || whole.bytes().chain(fraction.bytes()).map(|byte| char::from(byte).to_digit(radix));
        if whole.len() + fraction.len() == 0 || digits().any(|digit| digit.is_none()) {
            return Err(LiteralError::Malformed);
        }
        let exponent = parse_exponent(exponent)?;
        if whole.len() + fraction.len() > LIMIT {
            return Err(LiteralError::TooLarge);
        }
        let places = fraction.len() as i32;
        let (twos, fives) = match radix {
            10 => (exponent - places, exponent - places),
            _ => (exponent - places * radix.ilog2() as i32, 0),
        };
        let small = digits()
            .flatten()
            .try_fold(0u128, |value, digit| value.checked_mul(radix.into())?.checked_add(digit.into()));
        if let Some(double) = small.and_then(|value| as_double(value, twos, fives)) {
            return Ok(double);
        }
        let value =
            UBig::from_str_radix(&[whole, fraction].concat(), radix).map_err(|_| LiteralError::Malformed)?;
        let scale =
            |sign: i32| UBig::from(5u8).pow((sign * fives).max(0) as usize) << (sign * twos).max(0) as usize;
        Ok(RBig::from_parts((value * scale(1)).into(), scale(-1)).into())
    }
}

fn parse_exponent(text: &str) -> Result<i32, LiteralError> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(LiteralError::Malformed);
    }
    text.parse::<i32>()
        .ok()
        .filter(|value| value.unsigned_abs() as usize <= LIMIT)
        .ok_or(LiteralError::TooLarge)
}

/// `value * 2^twos * 5^fives`, if 128-bit arithmetic shows that it is a double, as every exported weight is.
fn as_double(value: u128, twos: i32, fives: i32) -> Option<Number> {
    let power = 5u128.checked_pow(fives.unsigned_abs())?;
    let whole = if fives >= 0 { value.checked_mul(power)? } else { value / power };
    let fits = whole.leading_zeros() + whole.trailing_zeros() >= 128 - 53 && twos.abs() <= 800;
    if !fits || (fives < 0 && whole * power != value) {
        return None;
    }
    Number::from_f64(whole as f64 * f64::from_bits(((1023 + twos) as u64) << 52))
}
