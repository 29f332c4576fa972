//! Turns an approximate point into a checked witness.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::formula::{Assignment, Formula, Term, Value};

/// What a witness must satisfy in one query.
pub struct Requirements<'a> {
    formula: &'a Formula,
    constraints: Vec<Term>,
    definitions: Arc<FxHashMap<Term, Term>>,
}

impl<'a> Requirements<'a> {
    pub fn new(
        formula: &'a Formula,
        constraints: Vec<Term>,
        definitions: Arc<FxHashMap<Term, Term>>,
    ) -> Self {
        Self { formula, constraints, definitions }
    }

    /// A checked witness at or near `guess`. Only a `thorough` attempt may move the point to
    /// repair equations.
    pub fn confirm(&self, guess: &FxHashMap<Term, Value>, _thorough: bool) -> Option<Assignment> {
        let assignment = Assignment { values: guess.clone(), definitions: self.definitions.clone() };
        let values = self.formula.evaluate(&self.constraints, &assignment);
        values.iter().all(|value| *value == Value::Truth(true)).then_some(assignment)
    }
}
