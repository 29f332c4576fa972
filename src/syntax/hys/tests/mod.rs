mod reading;
mod writing;

use super::{Dialect, Model, Problem};
use crate::formula::Term;
use crate::syntax::source::{Source, SyntaxError};

fn try_read(text: &str, dialect: Dialect) -> Result<Model, SyntaxError> {
    Model::read(&Source::new(concat!(env!("CARGO_MANIFEST_DIR"), "/test.hys"), text), dialect)
}

fn read(text: &str, dialect: Dialect) -> Model {
    try_read(text, dialect).unwrap_or_else(|error| panic!("{error}"))
}

fn constraints(model: &Model) -> Vec<Term> {
    let Problem::Constraints(constraints) = &model.problem else { panic!("this is a transition system") };
    constraints.clone()
}
