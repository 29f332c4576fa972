//! The parser's state: the token ahead, its line, and the program so far.

use super::{Instruction, Operation, Program};
use crate::syntax::limit::{Excess, MAX_PROGRAM_NESTING};
use crate::syntax::source::{Source, SyntaxError, line_ends};
use crate::syntax::token::{self, Token};

pub type Parsed<T> = Result<T, Box<SyntaxError>>;

pub struct Parser<'a> {
    pub program: Program<'a>,
    pub token: Token<'a>,
    /// The line of the token ahead.
    pub line: usize,
    rest: &'a str,
    /// The text after the last token taken.
    unread: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a Source) -> Self {
        let (code, names, networks, warnings) = Default::default();
        let program = Program { source, code, names, networks, warnings };
        let rest = source.content();
        let mut parser = Self { program, token: next(rest).0, line: 1, rest, unread: rest, depth: 0 };
        parser.advance();
        parser
    }

    /// Takes the token ahead.
    pub fn advance(&mut self) -> Token<'a> {
        let taken = self.token;
        self.unread = self.rest;
        (self.token, self.rest) = next(self.rest);
        let passed = &self.unread[..self.unread.len() - self.rest.len()];
        self.line += line_ends(passed);
        taken
    }

    /// The token after the one ahead.
    pub fn second(&self) -> Token<'a> {
        next(self.rest).0
    }

    pub fn accept(&mut self, text: &str) -> bool {
        (self.token.text == text).then(|| self.advance()).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.accept(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// Reads a construct that can nest, and keeps the nesting within its limit.
    pub fn nested(&mut self, read: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if self.depth == MAX_PROGRAM_NESTING {
            return Err(self.error(self.token.text, Excess::Nesting(MAX_PROGRAM_NESTING).to_string()));
        }
        self.depth += 1;
        read(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Where the token ahead stands.
    pub fn place(&self) -> Place<'a> {
        Place { text: self.token.text, line: self.line }
    }

    /// Adds an instruction for all that was taken from `start` on, and gives its address.
    pub fn emit(&mut self, operation: Operation, start: Place<'a>) -> usize {
        let (source, code) = (self.program.source, &mut self.program.code);
        let text = &source.content()[source.span(start.text).start..source.span(self.unread).start];
        code.push(Instruction { operation, text, line: start.line });
        code.len() - 1
    }

    pub fn error(&self, offending: &str, message: impl Into<String>) -> Box<SyntaxError> {
        Box::new(self.program.source.error(offending, message))
    }

    /// An error about the token ahead.
    pub fn expected(&self, wanted: &str) -> Box<SyntaxError> {
        let hint = match self.token.text {
            "/*" => return self.error(self.token.text, "this comment is never closed"),
            "=" => "; only a name can be assigned to, and equality is `==`",
            "&" | "|" | "~" | "and" | "or" => "; the connectives are `&&`, `||` and `!`",
            "^" | "**" => "; write a power as a product",
            _ => "",
        };
        self.error(self.token.text, format!("expected {wanted}, found {}{hint}", self.token))
    }

    /// Each warning is given once.
    pub fn warn(&mut self, offending: &str, message: &str) {
        if self.program.warnings.iter().all(|warning| warning.message != message) {
            self.program.warnings.push(*self.error(offending, message));
        }
    }
}

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub text: &'a str,
    line: usize,
}

/// The first token of `input`, and what follows it.
fn next(input: &str) -> (Token<'_>, &str) {
    let mut start = input.trim_start();
    while let Some(rest) = after_comment(start) {
        start = rest.trim_start();
    }
    token::at(start, input)
}

fn after_comment(text: &str) -> Option<&str> {
    if text.starts_with("//") || text.starts_with('#') {
        return Some(text.trim_start_matches(|character| character != '\n' && character != '\r'));
    }
    Some(text.strip_prefix("/*")?.split_once("*/")?.1)
}
