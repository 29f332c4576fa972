//! Input text, and errors that point into it.

use std::fmt;
use std::io;
use std::ops::Range;
use std::path::Path;

use crate::input;

/// A text, and the name by which errors call it.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        let text = String::from_utf8(input::read(path)?).map_err(io::Error::other)?;
        Ok(Self::new(path.display().to_string(), text))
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
        let line_start = before.rsplit('\n').next().unwrap_or("");
        let column = line_start.chars().count() + 1;
        let lead: String = line_start.chars().skip((column - 1).saturating_sub(CONTEXT)).collect();
        let rest: String = after.lines().next().unwrap_or("").chars().take(CONTEXT).collect();
        let marked = offending.chars().take(rest.chars().count()).count().max(1);
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        SyntaxError {
            file: self.name.clone(),
            line: before.matches('\n').count() + 1,
            column,
            message: message.into(),
            excerpt: lead.chars().chain(rest.chars()).map(printable).collect(),
            marker: " ".repeat(lead.chars().count()) + &"^".repeat(marked),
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
