//! Values and strings in SMT-LIB's notation.

use crate::formula::{Sort, Value};
use crate::numbers::Number;

pub fn string(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

/// SMT-LIB has no notation for an enclosure. A value inside it stands in, and a comment says so.
pub fn value(value: &Value, sort: Sort) -> String {
    match value {
        Value::Truth(value) => value.to_string(),
        Value::Undecided => "false ; not determined: it may be true\n".into(),
        Value::Exact(value) => number(value, sort),
        Value::Within(range) => {
            let centre = if sort == Sort::Int { range.integers().centre().floor() } else { range.centre() };
            let short = Number::from_decimal(&format!("{centre:e}")).unwrap_or(Number::ZERO);
            format!("{} ; approximate: the value lies in {range}\n", number(&short, sort))
        }
    }
}

pub fn number(value: &Number, sort: Sort) -> String {
    let digits = value.abs().to_string();
    let magnitude = match digits.split_once('/') {
        Some((numerator, denominator)) => format!("(/ {numerator}.0 {denominator}.0)"),
        None if sort == Sort::Real && value.is_integer() => digits + ".0",
        None => digits,
    };
    if value.is_negative() { format!("(- {magnitude})") } else { magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numbers::Interval;

    #[test]
    fn numbers_are_exact_and_enclosures_are_marked() {
        let third = Number::MINUS_ONE.checked_div(&3.into()).unwrap();
        assert_eq!(value(&Value::Exact(third), Sort::Real), "(- (/ 1.0 3.0))");
        assert_eq!(value(&Value::Exact(2.into()), Sort::Real), "2.0");
        assert_eq!(value(&Value::Exact((-2).into()), Sort::Int), "(- 2)");
        let enclosed = value(&Value::Within(Interval::closed(1.25, 1.75)), Sort::Real);
        assert_eq!(enclosed, "1.5 ; approximate: the value lies in [1.25, 1.75]\n");
    }
}
