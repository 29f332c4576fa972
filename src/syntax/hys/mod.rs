//! The `.hys` language of HySAT and iSAT. `grammar/hys.ebnf` gives its syntax.

mod call;
mod declaration;
mod expression;
mod flows;
mod lexer;
mod network;
mod operand;
mod operator;
mod parser;
mod print;
mod scope;
mod section;
#[cfg(test)]
mod tests;
mod unroll;
mod write;

use std::sync::Arc;

use parser::Parser;
pub use print::HexFloat;
use scope::{Scope, Symbol};
pub use unroll::Unrolling;
pub use write::write;

use super::source::{Source, SyntaxError};
use crate::formula::flow::Field;
use crate::formula::{Formula, Term};
use crate::network::Runtime;

/// How to read the four forms in which iSAT3 departs from ordinary mathematics:
/// `-x^2`, `y^4/2`, `010` and `1 < x < 2`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// The ordinary way, with a warning.
    #[default]
    Ordinary,
    /// As iSAT3 does.
    Isat,
}

/// A file as read.
pub struct Model {
    pub formula: Formula,
    /// In the order of declaration.
    pub variables: Vec<Variable>,
    pub problem: Problem,
    pub warnings: Vec<SyntaxError>,
    scope: Scope,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Arc<str>,
    pub term: Term,
}

pub enum Problem {
    /// The declared ranges and the constraints of `EXPR`.
    Constraints(Vec<Term>),
    System(TransitionSystem),
}

/// The question whether a run leads from `init` to `target`. Each list is a conjunction.
#[derive(Clone, Debug)]
pub struct TransitionSystem {
    /// Each variable that is not static, and its primed copy.
    pub state: Vec<(Variable, Term)>,
    /// The declared ranges, which hold at step 0 like `init`.
    pub ranges: Vec<Term>,
    pub init: Vec<Term>,
    /// With the ranges of the primed copies.
    pub trans: Vec<Term>,
    pub target: Vec<Term>,
    /// The hidden variables that stand for each `during` there, and the target with their conditions in their places.
    pub flags: Vec<Term>,
    pub target_at_rest: Vec<Term>,
    /// Its differential equations, if it was written with any.
    pub field: Option<Arc<Field>>,
}

impl Model {
    /// The paths of networks are relative to the folder in the source's name.
    pub fn read(source: &Source, dialect: Dialect) -> Result<Self, SyntaxError> {
        Self::read_for(source, dialect, None)
    }

    /// With a `runtime`, the networks compute in floating point.
    pub fn read_for(
        source: &Source,
        dialect: Dialect,
        runtime: Option<Runtime>,
    ) -> Result<Self, SyntaxError> {
        let (mut formula, mut scope) = (Formula::default(), Scope { runtime, ..Scope::new(dialect) });
        let mut parser = Parser::new(source, &mut formula, &mut scope);
        let (variables, problem) =
            parser.file().map_err(|error| section::other_language(source).unwrap_or(*error))?;
        let warnings = parser.into_warnings();
        Ok(Self { formula, variables, problem, warnings, scope })
    }

    /// Reads one numeric term over the file's names.
    pub fn read_term(&mut self, source: &Source) -> Result<Term, SyntaxError> {
        let mut parser = Parser::new(source, &mut self.formula, &mut self.scope);
        let term = parser.lone_term().map_err(|error| *error)?;
        self.warnings.extend(parser.into_warnings());
        Ok(term)
    }
}

/// Reads one numeric term over names that come from another language.
pub fn read_term<'a>(
    source: &Source,
    formula: &mut Formula,
    names: impl IntoIterator<Item = (&'a str, Term)>,
) -> Result<Term, SyntaxError> {
    let mut scope = Scope::new(Dialect::Ordinary);
    scope.names.extend(names.into_iter().map(|(name, term)| (name.into(), Symbol::Variable(term))));
    Parser::new(source, formula, &mut scope).lone_term().map_err(|error| *error)
}
