//! Input text, and errors that point into it.

use std::fmt;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::string::FromUtf8Error;

use crate::input;

/// A text, and the name by which errors call it.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    /// The line and the column of its first character.
    origin: (usize, usize),
}

/// CR LF is one line end.
pub const LINE_ENDS: [char; 2] = ['\n', '\r'];

pub fn line_ends(text: &str) -> usize {
    text.matches(LINE_ENDS).count() - text.matches("\r\n").count()
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), origin: (1, 1) }
    }

    /// A comment may be in any encoding, so bytes that are not UTF-8 are a fault only elsewhere.
    pub fn from_bytes(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        let lossy = |error: FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into_owned();
        Self::new(name, String::from_utf8(bytes).unwrap_or_else(lossy))
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        Ok(Self::from_bytes(Self::name_of(path), input::read(path)?))
    }

    pub fn name_of(path: &Path) -> String {
        if path == Path::new("-") { "<stdin>".into() } else { path.display().to_string() }
    }

    /// Drops the first `length` bytes of the content. Errors still count them.
    pub fn forget(&mut self, length: usize) {
        self.origin = self.place_after(&self.content()[..length]);
        self.text = self.content()[length..].into();
    }

    /// The line and the column that follow `before`, a prefix of the content.
    fn place_after(&self, before: &str) -> (usize, usize) {
        match before.rsplit_once(LINE_ENDS) {
            Some((_, line)) => (self.origin.0 + line_ends(before), 1 + line.chars().count()),
            None => (self.origin.0, self.origin.1 + before.chars().count()),
        }
    }

    /// The text without its byte-order mark.
    pub fn content(&self) -> &str {
        self.text.trim_start_matches('\u{feff}')
    }

    /// Where `part`, a slice of this text, lies in it.
    pub fn span(&self, part: &str) -> Range<usize> {
        let start = (part.as_ptr() as usize).wrapping_sub(self.content().as_ptr() as usize);
        start..start.saturating_add(part.len())
    }

    pub fn error_at(&self, span: &Range<usize>, message: impl Into<String>) -> SyntaxError {
        self.error(self.content().get(span.clone()).unwrap_or(""), message)
    }

    /// An error about `offending`, a slice of this text.
    pub fn error(&self, offending: &str, message: impl Into<String>) -> SyntaxError {
        let text = self.content();
        let (before, after) = text.split_at_checked(self.span(offending).start).unwrap_or((text, ""));
        let (line, column) = self.place_after(before);
        let in_line = |character: &char| !LINE_ENDS.contains(character);
        let lead: Vec<char> = before.chars().rev().take_while(in_line).take(CONTEXT).collect();
        let rest: String = after.chars().take_while(in_line).take(CONTEXT).collect();
        let is_garbled = rest.chars().take(offending.len()).any(|c| c == char::REPLACEMENT_CHARACTER);
        let marked = offending.chars().take(rest.chars().count()).count().max(1);
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        SyntaxError {
            file: self.name.clone(),
            line,
            column,
            message: message.into() + if is_garbled { "; save the file as UTF-8 text" } else { "" },
            excerpt: lead.iter().rev().copied().chain(rest.chars()).map(printable).collect(),
            marker: " ".repeat(lead.len()) + &"^".repeat(marked),
        }
    }
}

/// How many characters an excerpt shows on each side; a row of a network is far longer.
const CONTEXT: usize = 60;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct SyntaxError {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub message: String,
    excerpt: String,
    marker: String,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, column, message, excerpt, marker } = self;
        write!(out, "{file}:{line}:{column}: {message}\n  | {excerpt}\n  | {marker}")
    }
}
