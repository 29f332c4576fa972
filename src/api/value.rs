//! Exact numbers, enclosures and truth values.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::{Error, ErrorKind};
use crate::analysis::{batch, model};
use crate::formula;
use crate::numbers::Number;
use crate::syntax::hys::HexFloat;

/// What is known for certain about a term's value in a solution.
///
/// It displays as `true`, as an exact number such as `0.25` or `1/3`, or as a range such as `[1.41, 1.42]`.
/// It serializes as a Boolean, as the double nearest to an exact number, or as `[low, high]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Value(pub(super) formula::Value);

impl Value {
    /// The exact value of a double, unless it is infinite or NaN.
    pub fn from_f64(value: f64) -> Option<Self> {
        Number::from_f64(value).map(Self::of)
    }

    pub(super) fn of(number: Number) -> Self {
        Self(formula::Value::Exact(number))
    }

    /// Whether this is the value of a Boolean, even of one that is left open.
    pub fn is_boolean(&self) -> bool {
        matches!(self.0, formula::Value::Truth(_) | formula::Value::Undecided)
    }

    /// Whether this is a number that is known exactly.
    pub fn is_exact(&self) -> bool {
        self.0.exact().is_some()
    }

    /// The value of a Boolean, unless the enclosures of the solution's numbers leave it open.
    pub fn as_bool(&self) -> Option<bool> {
        self.0.truth()
    }

    /// Two doubles between which the value lies; they are equal if it is a double. A Boolean counts
    /// as 0 or 1.
    pub fn bounds(&self) -> (f64, f64) {
        let range = self.0.enclosure();
        (range.lo, range.hi)
    }

    /// For each of the [`bounds`](Self::bounds), whether the value is known to differ from it.
    pub fn strict_bounds(&self) -> (bool, bool) {
        let range = self.0.enclosure();
        (range.lo_open, range.hi_open)
    }

    /// A number that is known exactly, as a decimal such as `-0.25` or a fraction such as `1/3`.
    pub fn exact(&self) -> Option<String> {
        self.0.exact().map(Number::to_string)
    }

    /// One double that can stand for the value: the nearest to an exact number, or the centre of
    /// bounds that agree as closely as single precision can tell. There is none for wider bounds, or
    /// beyond the largest double.
    pub fn point(&self) -> Option<f64> {
        model::point(&self.0)
    }

    /// For results that are plain arrays, NaN marks a value without a [`point`](Self::point).
    pub(super) fn doubles(values: &[formula::Value]) -> Vec<f64> {
        values.iter().map(|value| model::point(value).unwrap_or(f64::NAN)).collect()
    }
}

/// Reads a decimal or a fraction, such as `0.01` or `2/255`, exactly.
impl FromStr for Value {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refusal = || ErrorKind::Text.with("expected a number, as in 0.01 or 2/255");
        batch::number(text).map(Self::of).ok_or_else(refusal)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            formula::Value::Truth(value) => value.fmt(out),
            formula::Value::Undecided => out.write_str("undecided"),
            formula::Value::Exact(number) => number.fmt(out),
            formula::Value::Within(range) => range.fmt(out),
        }
    }
}

/// A double is written as a hexadecimal float, such as `0x1.8p1`, and any other value as it displays.
impl fmt::LowerHex for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.exact().and_then(Number::as_f64) {
            Some(double) => write!(out, "{}", HexFloat(double)),
            None => write!(out, "{self}"),
        }
    }
}

/// JSON has no infinity, so there an infinite end is `null`, as is a Boolean that is left open.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_whole = |value: &f64| value.fract() == 0.0 && value.abs() < 1e15;
        match &self.0 {
            formula::Value::Truth(value) => serializer.serialize_bool(*value),
            formula::Value::Undecided => serializer.serialize_none(),
            formula::Value::Exact(number) if number.enclosure().is_bounded() => {
                match number.as_f64().filter(is_whole) {
                    Some(whole) => serializer.serialize_i64(whole as i64),
                    None => serializer.serialize_f64(number.nearest()),
                }
            }
            _ => self.bounds().serialize(serializer),
        }
    }
}
