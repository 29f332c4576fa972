//! The term that `--minimize` and `--maximize` take.

use super::sexpr;
use super::smtlib::{Cause, Symbols};
use super::source::{Source, SyntaxError};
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

/// Reads a number over `symbols`, written as an s-expression or in the infix notation of `.hys`.
pub fn read(source: &Source, formula: &mut Formula, symbols: &mut Symbols) -> Result<Term, SyntaxError> {
    read_prefix(source, formula, symbols)
}

fn read_prefix(source: &Source, formula: &mut Formula, symbols: &mut Symbols) -> Result<Term, SyntaxError> {
    let mut rest = source.content();
    let tree = sexpr::read(&mut rest).map_err(|fault| fault.in_source(source))?;
    let tree = tree.filter(|_| rest.trim().is_empty());
    let tree = tree.ok_or_else(|| source.error(rest, Cause::Expected("one term").to_string()))?;
    symbols.term(formula, tree.root(), Some(Sort::Real)).map_err(|fault| fault.in_source(source))
}
