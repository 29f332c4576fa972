//! The parser's state: the token ahead, the names in scope, and the warnings so far.

use super::flows::Dynamics;
use super::lexer;
use super::scope::{Scope, Symbol};
use crate::formula::{Formula, Sort, Term, TermMap};
use crate::numbers::Number;
use crate::syntax::limit::{Budget, Excess};
use crate::syntax::source::{Source, SyntaxError};
use crate::syntax::token::Token;

pub type Parsed<T> = Result<T, Box<SyntaxError>>;

/// A form that the two dialects read differently.
#[derive(Clone, Copy, PartialEq)]
pub enum Ambiguity {
    NegatedPower,
    Fraction,
    LeadingZero,
    Chain,
}

pub struct Parser<'a> {
    pub source: &'a Source,
    pub formula: &'a mut Formula,
    pub scope: &'a mut Scope,
    /// The primed copy of each variable that has one, while inside `TRANS`.
    pub primed: Option<TermMap<Term>>,
    pub dynamics: Dynamics<'a>,
    pub token: Token<'a>,
    budget: Budget,
    rest: &'a str,
    /// The text after the last token taken.
    unread: &'a str,
    /// Each has its ambiguity, if it is about one, so that no ambiguity is reported twice.
    pub warnings: Vec<(Option<Ambiguity>, SyntaxError)>,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a Source, formula: &'a mut Formula, scope: &'a mut Scope) -> Self {
        let unread = source.content();
        let (token, rest) = lexer::next(unread);
        let mut budget = Budget::default();
        budget.allow_for(unread);
        Self {
            source,
            formula,
            scope,
            primed: None,
            dynamics: Dynamics::default(),
            token,
            budget,
            rest,
            unread,
            warnings: Vec::new(),
        }
    }

    /// Takes the token ahead.
    pub fn advance(&mut self) -> Token<'a> {
        let taken = self.token;
        self.unread = self.rest;
        (self.token, self.rest) = lexer::next(self.rest);
        taken
    }

    /// The token after the one ahead.
    pub fn second(&self) -> Token<'a> {
        lexer::next(self.rest).0
    }

    pub fn third(&self) -> Token<'a> {
        lexer::next(lexer::next(self.rest).1).0
    }

    /// Takes `+ 0.5*x` or `- 0.5*x` if that is a whole summand. A network has a million of these,
    /// and the operator stack would give the same at four times the cost.
    pub fn plain_summand(&mut self) -> Option<(Number, Term)> {
        let is_minus = self.token.text == "-";
        if !is_minus && self.token.text != "+" {
            return None;
        }
        let (numeral, rest) = lexer::next(self.rest);
        let (name, unread) = lexer::next(rest.trim_ascii_start().strip_prefix('*')?);
        let (follower, rest) = lexer::next(unread);
        let &Symbol::Variable(term) = self.scope.names.get(name.text)? else { return None };
        let is_number = self.formula.is_variable(term) && self.formula.sort(term) != Sort::Bool;
        if !is_number || !matches!(follower.text, "+" | "-" | ";") || lexer::looks_octal(numeral.text) {
            return None;
        }
        let weight = lexer::numeral(numeral.text).ok()?;
        self.budget.admit(&weight).ok()?;
        (self.token, self.rest, self.unread) = (follower, rest, unread);
        Some((if is_minus { -&weight } else { weight }, term))
    }

    pub fn accept(&mut self, text: &str) -> bool {
        let found = self.token.text == text;
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.accept(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// The text from the start of `first`, a token already taken, to the end of the last one taken.
    pub fn since(&self, first: &'a str) -> &'a str {
        let text = &self.source.text;
        &text[first.as_ptr().addr() - text.as_ptr().addr()..text.len() - self.unread.len()]
    }

    pub fn error(&self, offending: &str, message: impl Into<String>) -> Box<SyntaxError> {
        Box::new(self.source.error(offending, message))
    }

    /// Does arithmetic within the limits. Passing one is an error at the text `at`.
    pub fn compute<T>(&mut self, at: &str, work: impl FnOnce(&mut Budget) -> Result<T, Excess>) -> Parsed<T> {
        work(&mut self.budget).map_err(|excess| self.error(at, excess.to_string()))
    }

    /// An error about the token ahead.
    pub fn expected(&self, wanted: &str) -> Box<SyntaxError> {
        let hint = match self.token.text {
            "==" => "; equality is `=`",
            "<>" => "; inequality is `!=`",
            "=>" => "; implication is `->`",
            "<=>" => "; equivalence is `<->`",
            "**" => "; a power is `^`",
            "&" | "|" | "~" => "; the connectives are `and`, `or` and `!`",
            "//" | "/*" | "#" => "; a comment starts with `--`",
            "'" => "; only a variable takes a prime, and only one",
            _ => "",
        };
        self.error(self.token.text, format!("expected {wanted}, found {}{hint}", self.token))
    }

    /// Warns of the first use of each ambiguous form.
    pub fn warn(&mut self, ambiguity: Ambiguity, offending: &str) {
        if self.warnings.iter().any(|(known, _)| *known == Some(ambiguity)) {
            return;
        }
        let (form, ordinary, isat) = match ambiguity {
            Ambiguity::NegatedPower => ("-x^2", "-(x^2)", "(-x)^2"),
            Ambiguity::Fraction => ("y^4/2", "(y^4)/2", "y^(4/2), since it takes 4/2 for one number"),
            Ambiguity::LeadingZero => ("010", "10", "the octal number 8"),
            Ambiguity::Chain => ("1 < x < 2", "1 < x and x < 2", "(1 < x) < 2"),
        };
        let message = format!("a form like {form} is read as {ordinary}; iSAT3 (and -I) reads it as {isat}");
        self.warnings.push((Some(ambiguity), self.source.error(offending, message)));
    }

    pub fn into_warnings(self) -> Vec<SyntaxError> {
        self.warnings.into_iter().map(|(_, warning)| warning).collect()
    }
}
