//! Expressions, by precedence climbing. Operands come before their operator in the code.

use super::parser::{Parsed, Parser};
use super::{Binary, FUNCTIONS, MAX_NUMBER_BITS, OPERATORS, Operation, Rank};
use crate::numbers::{LiteralError, Number};
use crate::syntax::limit::Excess;
use crate::syntax::token::{Kind, quote};

impl<'a> Parser<'a> {
    pub fn expression(&mut self) -> Parsed<()> {
        if self.token.kind != Kind::Word || self.second().text != "=" {
            return self.binary(Rank::Logic);
        }
        let start = self.place();
        let variable = self.variable()?;
        self.advance();
        self.nested(Self::expression)?;
        self.emit(Operation::Store(variable), start);
        Ok(())
    }

    /// Reads operands that are joined by operators of at least this rank.
    fn binary(&mut self, least: Rank) -> Parsed<()> {
        let (start, mut previous) = (self.place(), None);
        self.prefixed()?;
        while let Some(&(_, operator, rank)) =
            OPERATORS.iter().find(|(text, _, rank)| *text == self.token.text && *rank >= least)
        {
            let text = self.advance().text;
            match (previous.replace((operator, rank)), operator, rank) {
                (Some((Binary::Or, _)), Binary::And, _) => {
                    self.warn(text, "as in Gymbo, a || b && c is (a || b) && c; C reads a || (b && c)");
                }
                (Some((_, Rank::Order)), _, Rank::Order) => {
                    self.warn(text, "a < b < c compares c with 0 or 1; for a range, write a < b && b < c");
                }
                _ => {}
            }
            self.binary(rank.tighter())?;
            self.emit(Operation::Binary(operator), start);
        }
        Ok(())
    }

    fn prefixed(&mut self) -> Parsed<()> {
        let start = self.place();
        let operation = match (self.token.kind, start.text) {
            (_, "(") => {
                self.advance();
                self.nested(Self::expression)?;
                return self.expect(")");
            }
            (_, "+" | "-" | "!") => {
                self.advance();
                self.nested(Self::prefixed)?;
                match start.text {
                    "-" => Operation::Negate,
                    "!" => Operation::Not,
                    _ => return Ok(()),
                }
            }
            (_, "true" | "false") => Operation::Truth(self.advance().text == "true"),
            (Kind::Numeral, _) => self.number()?,
            (Kind::Word, word) if !is_keyword(word) && self.second().text == "(" => self.call()?,
            (Kind::Word, word) if !is_keyword(word) => Operation::Load(self.variable()?),
            _ => return Err(self.expected("an expression")),
        };
        self.emit(operation, start);
        Ok(())
    }

    pub fn name(&mut self) -> Parsed<&'a str> {
        if is_keyword(self.token.text) { Err(self.expected("a name")) } else { Ok(self.advance().text) }
    }

    fn variable(&mut self) -> Parsed<usize> {
        let name = self.name()?;
        if self.program.networks.contains_key(name) {
            return Err(self.error(name, format!("{} is a network, and can only be called", quote(name))));
        }
        Ok(self.program.names.insert_full(name).0)
    }

    /// The forms that C's `strtod` takes, so `010` is ten.
    fn number(&mut self) -> Parsed<Operation> {
        let text = self.advance().text;
        let (radix, body, marks) = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => (16, &text[2..], ['p', 'P']),
            _ => (10, text, ['e', 'E']),
        };
        let (mantissa, exponent) = body.split_once(marks).unwrap_or((body, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        match Number::from_digits(radix, whole, fraction, exponent) {
            Ok(value) if value.ratio_bits() <= MAX_NUMBER_BITS => {
                Ok(Operation::Number { value, is_integer: whole == body })
            }
            Err(LiteralError::Malformed) => {
                Err(self.error(text, format!("{} is not a number like 12, .5 or 1e-3", quote(text))))
            }
            _ => Err(self.error(text, Excess::Bits(MAX_NUMBER_BITS).to_string())),
        }
    }

    fn call(&mut self) -> Parsed<Operation> {
        let name = self.advance().text;
        if let Some((network, _, declared)) = self.program.networks.get_full(name) {
            let (inputs, outputs) = (declared.input_size(), declared.output_size());
            self.arguments(name, inputs)?;
            return Ok(Operation::Call { network, output: self.output_index(name, outputs)? });
        }
        let Some(&(_, function)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
            let hint = match name {
                "while" | "for" => "the language has no loops".into(),
                _ => format!("the functions are {}", FUNCTIONS.map(|(known, _)| known).join(", ")),
            };
            return Err(self.error(name, format!("{} is no function or network; {hint}", quote(name))));
        };
        self.arguments(name, 1)?;
        Ok(Operation::Apply(function))
    }

    fn arguments(&mut self, callee: &str, wanted: usize) -> Parsed<()> {
        let mut found = 0;
        while self.accept(if found == 0 { "(" } else { "," }) {
            self.nested(Self::expression)?;
            found += 1;
        }
        self.expect(")")?;
        let noun = if wanted == 1 { "argument" } else { "arguments" };
        let message = || format!("{} takes {wanted} {noun}, not {found}", quote(callee));
        if found == wanted { Ok(()) } else { Err(self.error(callee, message())) }
    }

    /// A network with one output needs no index.
    fn output_index(&mut self, network: &str, count: usize) -> Parsed<usize> {
        if !self.accept("[") {
            return (count == 1).then_some(0).ok_or_else(|| self.expected("an output's index, as in `[0]`"));
        }
        let index = self.token.text.parse().ok().filter(|&index| index < count);
        let wanted = || format!("an index below {count}, the number of outputs of {}", quote(network));
        let index = index.ok_or_else(|| self.expected(&wanted()))?;
        self.advance();
        self.expect("]")?;
        Ok(index)
    }
}

fn is_keyword(word: &str) -> bool {
    matches!(word, "if" | "else" | "return" | "true" | "false")
}
