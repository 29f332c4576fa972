//! The tokens of the infix languages, `.hys` and `.gym`.

use std::fmt;

use nom::branch::alt;
use nom::bytes::complete::{tag, take, take_till, take_while1};
use nom::character::complete::{char, one_of, satisfy};
use nom::combinator::{opt, peek, recognize};
use nom::sequence::preceded;
use nom::{IResult, Parser};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or a keyword.
    Word,
    /// Starts like a number. Each language tells whether it is one.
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

/// The token as an error message quotes it.
impl fmt::Display for Token<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::End => out.write_str("the end of the input"),
            _ => out.write_str(&quote(self.text)),
        }
    }
}

/// Tokens end at ASCII characters, so the scanners work on bytes, which is quicker.
type Scanned<'a> = IResult<&'a [u8], &'a [u8], ()>;

/// The token at `start`, which is `input` less its leading blanks and comments, and what follows
/// it. Any text splits into tokens.
#[inline]
pub fn at<'a>(start: &'a str, input: &'a str) -> (Token<'a>, &'a str) {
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
    recognize((char('"'), take_till(|byte| matches!(byte, b'"' | b'\n' | b'\r')), opt(char('"'))))
        .parse(input)
}

fn long_symbol(input: &[u8]) -> Scanned<'_> {
    // An operator that a language lacks is a whole token too, so that an error can show it.
    let other = alt((tag("<=>"), tag("=="), tag("=>"), tag("<>"), tag("**"), tag("//"), tag("/*")));
    let hys = alt((tag("<->"), tag("->"), tag("<="), tag(">="), tag("!="), tag("&&"), tag("||")));
    let has_second_mark = peek((take(1u8), satisfy(|second| second.is_ascii_punctuation())));
    preceded(has_second_mark, alt((other, hys))).parse(input)
}

/// A token for a message: short, and with invisible characters spelled out.
pub fn quote(text: &str) -> String {
    let spell = |c: char| if c.is_ascii_graphic() { c.to_string() } else { c.escape_debug().to_string() };
    format!("`{}`", text.chars().take(60).map(spell).collect::<String>())
}
