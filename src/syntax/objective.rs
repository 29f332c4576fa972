//! The term that `--minimize` and `--maximize` take.

use super::source::{Source, SyntaxError};
use crate::formula::Term;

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
