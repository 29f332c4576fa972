//! What can be wrong with a command or a term.

use crate::numbers::LiteralError;
use crate::syntax::limit::Excess;
use crate::syntax::sexpr::{Items, Located, Sexpr};

pub type Fault<'a> = Located<'a, Cause>;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Cause {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("`{0}` is not declared")]
    Undeclared(String),
    #[error("`{0}` is already declared")]
    Redeclared(String),
    #[error("unknown function `{0}`; only Boolean, integer and real arithmetic is supported")]
    UnknownFunction(String),
    #[error("unknown command `{0}`")]
    UnknownCommand(String),
    #[error("only the sorts Bool, Int and Real are supported")]
    UnknownSort,
    #[error("`{0}` cannot be used, since only the sorts Bool, Int and Real are supported")]
    Foreign(String),
    #[error("{0} are not supported")]
    Unsupported(&'static str),
    #[error("`{name}` takes {}, but has {given}", count(*.least, *.most))]
    ArgumentCount { name: String, least: usize, most: usize, given: usize },
    #[error("there are only {0} levels to pop")]
    PopTooDeep(u64),
    #[error(transparent)]
    Excess(#[from] Excess),
    #[error(transparent)]
    Literal(#[from] LiteralError),
}

fn count(least: usize, most: usize) -> String {
    format!(
        "{}{least} argument{}",
        if least < most { "at least " } else { "" },
        if least == 1 { "" } else { "s" }
    )
}

/// The name that opens a list, and the members after it.
pub fn head<'a>(list: Sexpr<'a>, expected: &'static str) -> Result<(&'a str, Items<'a>), Fault<'a>> {
    let split = list.items().and_then(|mut items| Some((items.next()?.symbol()?, items)));
    split.ok_or_else(|| list.fault(Cause::Expected(expected)))
}

/// The `N` members after the first, in a list of this `form`.
pub fn arguments<'a, const N: usize>(
    list: Sexpr<'a>,
    form: &'static str,
) -> Result<[Sexpr<'a>; N], Fault<'a>> {
    head(list, form)?.1.exactly().ok_or_else(|| list.fault(Cause::Expected(form)))
}
