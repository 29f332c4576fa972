//! Reads values off a witness or a candidate.

use crate::formula::{Assignment, Formula, Term, Value};

/// The values of `terms`, where all that the assignment leaves out is zero or false.
pub fn values(formula: &Formula, terms: &[Term], assignment: &Assignment) -> Vec<Value> {
    formula.evaluate(terms, &Assignment { total: true, ..assignment.clone() })
}

/// The nearest double, or one inside an enclosure.
pub fn double(value: &Value) -> f64 {
    if let Value::Exact(number) = value { number.nearest() } else { value.enclosure().centre() }
}

pub fn doubles(values: &[Value]) -> Vec<f64> {
    values.iter().map(double).collect()
}
