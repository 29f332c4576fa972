//! An objective over a script's names, in either notation.

use super::Symbols;
use crate::formula::{Formula, Sort, Term};
use crate::syntax::source::{Source, SyntaxError};
use crate::syntax::{hys, sexpr};

/// Reads a number over `symbols`, written as an s-expression or in the infix notation of `.hys`.
pub fn read_objective(
    source: &Source,
    formula: &mut Formula,
    symbols: &mut Symbols,
) -> Result<Term, SyntaxError> {
    symbols.lone_term(formula, source, Some(Sort::Real)).or_else(|as_prefix| {
        let as_infix = hys::read_term(source, formula, symbols.constants());
        as_infix.map_err(|as_infix| if is_one_list(source.content()) { as_prefix } else { as_infix })
    })
}

fn is_one_list(mut text: &str) -> bool {
    matches!(sexpr::read(&mut text), Ok(Some(tree)) if tree.root().items().is_some())
        && text.trim().is_empty()
}
