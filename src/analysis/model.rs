//! Reads values off a witness or a candidate.

use crate::formula::{Assignment, Formula, Term, Value};

/// The values of `terms`, where all that the assignment leaves out is zero or false.
pub fn values(formula: &Formula, terms: &[Term], assignment: &Assignment) -> Vec<Value> {
    formula.evaluate(terms, &Assignment { total: true, ..assignment.clone() })
}
