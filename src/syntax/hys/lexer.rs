//! Tokens, and the values of numerals.

use nom::branch::alt;
use nom::bytes::complete::{tag, tag_no_case, take_till, take_while, take_while1};
use nom::character::complete::{anychar, char, digit1, hex_digit1, multispace0, one_of};
use nom::combinator::{all_consuming, opt, recognize};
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

type Lexed<'a, T = &'a str> = IResult<&'a str, T, ()>;

/// The first token of `input`, and what follows it. Any text splits into tokens.
pub fn next(input: &str) -> (Token<'_>, &str) {
    let start = skip_blanks(input);
    let (kind, lexed) = match start.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Numeral, numeral_text(start)),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Kind::Word, take_while1(is_word_character)(start)),
        [b'"', ..] => (Kind::Quoted, quoted(start)),
        _ => (Kind::Symbol, symbol(start)),
    };
    match lexed {
        Ok((rest, text)) => (Token { kind, text }, rest),
        Err(_) => (Token { kind: Kind::End, text: &input[..0] }, start),
    }
}

pub fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn skip_blanks(mut input: &str) -> &str {
    loop {
        input = multispace0::<_, ()>(input).map_or(input, |(rest, _)| rest);
        match preceded(tag::<_, _, ()>("--"), take_till(|c| c == '\n' || c == '\r')).parse(input) {
            Ok((rest, _)) => input = rest,
            Err(_) => return input,
        }
    }
}

/// Takes letters and points too, so that `2x` and `1.e1` are each one malformed number.
fn numeral_text(input: &str) -> Lexed<'_> {
    let (rest, body) = take_while1(|c| is_word_character(c) || c == '.')(input)?;
    let is_hex = body.starts_with("0x") || body.starts_with("0X");
    if !body.ends_with(if is_hex { ['p', 'P'] } else { ['e', 'E'] }) {
        return Ok((rest, body));
    }
    let (rest, _) = opt((one_of("+-"), take_while1(is_word_character))).parse(rest)?;
    Ok((rest, &input[..input.len() - rest.len()]))
}

fn quoted(input: &str) -> Lexed<'_> {
    recognize((char('"'), take_while(|c| c != '"' && c != '\n'), opt(char('"')))).parse(input)
}

fn symbol(input: &str) -> Lexed<'_> {
    // Other languages' operators are whole tokens too, so that an error can show them.
    let foreign = alt((tag("<=>"), tag("=="), tag("=>"), tag("<>"), tag("**"), tag("//"), tag("/*")));
    let long = alt((tag("<->"), tag("->"), tag("<="), tag(">="), tag("!="), tag("&&"), tag("||")));
    alt((foreign, long, recognize(anychar))).parse(input)
}

/// The exact value of a decimal, hexadecimal or binary numeral.
pub fn numeral(text: &str) -> Result<Number, LiteralError> {
    let fraction = |digits: fn(&str) -> Lexed<'_>| opt(preceded(char('.'), digits));
    let exponent = |marks| opt(preceded(one_of(marks), recognize((opt(one_of("+-")), digit1))));
    let hex = (hex_digit1, fraction(|text| hex_digit1(text)), exponent("pP"));
    let decimal = (digit1, fraction(|text| digit1(text)), exponent("eE"));
    let forms = alt((
        preceded(alt((tag("0x"), tag("0X"))), hex).map(|parts| (16, parts)),
        preceded(tag_no_case("0b"), digit1).map(|digits| (2, (digits, None, None))),
        decimal.map(|parts| (10, parts)),
    ));
    let (_, (radix, (whole, fraction, exponent))) =
        all_consuming(forms).parse(text).map_err(|_| LiteralError::Malformed)?;
    Number::from_digits(radix, whole, fraction.unwrap_or(""), exponent.unwrap_or("0"))
}

/// Whether iSAT3 reads this numeral as octal, and so as another number or as none.
pub fn looks_octal(text: &str) -> bool {
    text.starts_with('0')
        && text.bytes().all(|byte| byte.is_ascii_digit())
        && !matches!(text.trim_start_matches('0').as_bytes(), [] | [b'1'..=b'7'])
}
