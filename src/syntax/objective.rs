//! The term that `--minimize` and `--maximize` take.

use super::smtlib::Symbols;
use super::source::{Source, SyntaxError};
use super::{hys, sexpr};
use crate::formula::{Formula, Sort, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Minimise,
    Maximise,
}

#[derive(Clone, Copy, Debug)]
pub struct Objective {
    pub direction: Direction,
    pub term: Term,
}

/// What to optimise, with the text of the term.
pub type Goal = (Direction, Source);

impl Objective {
    /// The objective of a goal, with its term as `read_term` understands it.
    pub fn read(
        goal: Option<&Goal>,
        read_term: impl FnOnce(&Source) -> Result<Term, SyntaxError>,
    ) -> Result<Option<Self>, SyntaxError> {
        goal.map(|(direction, text)| Ok(Self { direction: *direction, term: read_term(text)? })).transpose()
    }
}

/// Reads a number over `symbols`, written as an s-expression or in the infix notation of `.hys`.
pub fn read(source: &Source, formula: &mut Formula, symbols: &mut Symbols) -> Result<Term, SyntaxError> {
    symbols.lone_term(formula, source, Some(Sort::Real)).or_else(|as_prefix| {
        let as_infix = hys::read_term(source, formula, symbols.constants());
        as_infix.map_err(|as_infix| if is_one_list(source.content()) { as_prefix } else { as_infix })
    })
}

fn is_one_list(mut text: &str) -> bool {
    matches!(sexpr::read(&mut text), Ok(Some(tree)) if tree.root().items().is_some())
        && text.trim().is_empty()
}
