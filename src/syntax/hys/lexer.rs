//! Comments, headings, and the values of numerals.

use crate::numbers::{LiteralError, Number};
use crate::syntax::token::{self, Token};

/// The first token of `input`, and what follows it.
pub fn next(input: &str) -> (Token<'_>, &str) {
    token::at(skip_blanks(input), input)
}

fn skip_blanks(mut input: &str) -> &str {
    loop {
        input = input.trim_ascii_start();
        let Some(comment) = input.strip_prefix("--") else { return input };
        input = comment.trim_start_matches(|character| character != '\n' && character != '\r');
    }
}

/// The exact value of a decimal, hexadecimal or binary numeral.
pub fn numeral(text: &str) -> Result<Number, LiteralError> {
    let (radix, body, mark) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..], b'p'),
        [b'0', b'b' | b'B', digits @ ..] if digits.iter().all(u8::is_ascii_digit) => (2, &text[2..], b'p'),
        _ => (10, text, b'e'),
    };
    let (mantissa, exponent) = body
        .bytes()
        .position(|byte| byte.to_ascii_lowercase() == mark)
        .map_or((body, "0"), |at| (&body[..at], &body[at + 1..]));
    match mantissa.split_once('.') {
        Some(("", _) | (_, "")) => Err(LiteralError::Malformed),
        Some((whole, fraction)) => Number::from_digits(radix, whole, fraction, exponent),
        None => Number::from_digits(radix, mantissa, "", exponent),
    }
}

/// Whether iSAT3 reads this numeral as octal, and so as another number or as none.
pub fn looks_octal(text: &str) -> bool {
    text.starts_with('0')
        && text.bytes().all(|byte| byte.is_ascii_digit())
        && !matches!(text.trim_start_matches('0').as_bytes(), [] | [b'1'..=b'7'])
}

pub fn is_heading(word: &str) -> bool {
    matches!(word, "DECL" | "EXPR" | "INIT" | "TRANS" | "TARGET")
}
