//! How a certificate stores a number.

use dashu_base::Sign;
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;
use serde::{Deserialize, Serialize};

use super::Number;

/// The longest numerator or denominator. Reducing a fraction takes quadratic time.
const MAX_BYTES: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
pub enum Stored {
    Double(f64),
    /// The bytes are little-endian.
    Ratio {
        is_negative: bool,
        numerator: Vec<u8>,
        denominator: Vec<u8>,
    },
}

impl From<Number> for Stored {
    fn from(number: Number) -> Self {
        number.as_f64().map(Self::Double).unwrap_or_else(|| {
            let (numerator, denominator) = number.to_ratio().into_parts();
            let [numerator, denominator] =
                [numerator.into_parts().1, denominator].map(|part| part.to_le_bytes().into());
            Self::Ratio { is_negative: number.is_negative(), numerator, denominator }
        })
    }
}

impl TryFrom<Stored> for Number {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let number = match stored {
            Stored::Double(value) => Self::from_f64(value),
            Stored::Ratio { numerator, denominator, .. }
                if numerator.len().max(denominator.len()) > MAX_BYTES =>
            {
                return Err("the number is too long");
            }
            Stored::Ratio { is_negative, numerator, denominator } => {
                let numerator = IBig::from_parts(Sign::from(is_negative), UBig::from_le_bytes(&numerator));
                let denominator = Some(UBig::from_le_bytes(&denominator)).filter(|part| !part.is_zero());
                denominator.map(|denominator| RBig::from_parts(numerator, denominator).into())
            }
        };
        number.ok_or("not a rational number")
    }
}
