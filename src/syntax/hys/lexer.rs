//! Tokens, and the values of numerals.

use nom::branch::alt;
use nom::bytes::complete::{tag, take, take_till, take_while1};
use nom::character::complete::{char, one_of, satisfy};
use nom::combinator::{opt, peek, recognize};
use nom::sequence::preceded;
use nom::{IResult, Parser};

use crate::interval::{LiteralError, Number};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or a keyword.
    Word,
    /// Starts like a number. [`numeral`] tells whether it is one.
    Numeral,
    /// Text in double quotes, with them.
    Quoted,
    /// An operator, a bracket or any other character.
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
}

/// Tokens end at ASCII characters, so the scanners work on bytes, which is quicker.
type Scanned<'a> = IResult<&'a [u8], &'a [u8], ()>;

/// The first token of `input`, and what follows it. Any text splits into tokens.
pub fn next(input: &str) -> (Token<'_>, &str) {
    let start = skip_blanks(input);
    let bytes = start.as_bytes();
    let (kind, scanned) = match bytes {
        [] => return (Token { kind: Kind::End, text: &input[..0] }, start),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Numeral, numeral_text(bytes)),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Kind::Word, take_while1(is_word_byte)(bytes)),
        [b'"', ..] => (Kind::Quoted, quoted(bytes)),
        _ => (Kind::Symbol, long_symbol(bytes)),
    };
    let (text, rest) =
        start.split_at(scanned.map_or_else(|_| start.ceil_char_boundary(1), |(_, text)| text.len()));
    (Token { kind, text }, rest)
}

pub fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn is_word_byte(byte: u8) -> bool {
    is_word_character(byte.into())
}

fn skip_blanks(mut input: &str) -> &str {
    loop {
        input = input.trim_ascii_start();
        let Some(comment) = input.strip_prefix("--") else { return input };
        input = comment.trim_start_matches(|character| character != '\n' && character != '\r');
    }
}

/// Takes letters and points too, so that `2x` and `1.e1` are each one malformed number.
fn numeral_text(input: &[u8]) -> Scanned<'_> {
    let (rest, body) = take_while1(|byte| is_word_byte(byte) || byte == b'.')(input)?;
    let is_hex = matches!(body, [b'0', b'x' | b'X', ..]);
    if !matches!((is_hex, body), (true, [.., b'p' | b'P']) | (false, [.., b'e' | b'E'])) {
        return Ok((rest, body));
    }
    let (rest, _) = opt((one_of("+-"), take_while1(is_word_byte))).parse(rest)?;
    Ok((rest, &input[..input.len() - rest.len()]))
}

fn quoted(input: &[u8]) -> Scanned<'_> {
    recognize((char('"'), take_till(|byte| byte == b'"' || byte == b'\n'), opt(char('"')))).parse(input)
}

fn long_symbol(input: &[u8]) -> Scanned<'_> {
    // Other languages' operators are whole tokens too, so that an error can show them.
    let foreign = alt((tag("<=>"), tag("=="), tag("=>"), tag("<>"), tag("**"), tag("//"), tag("/*")));
    let own = alt((tag("<->"), tag("->"), tag("<="), tag(">="), tag("!="), tag("&&"), tag("||")));
    let has_second_mark = peek((take(1u8), satisfy(|second| second.is_ascii_punctuation())));
    preceded(has_second_mark, alt((foreign, own))).parse(input)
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
