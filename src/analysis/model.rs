//! Reads values off a witness.

use crate::formula::{Assignment, Formula, Sort, Term, Value};
use crate::interval::Number;

/// The values of `terms`. A witness holds whatever the variables that it leaves out may be, so
/// those are zero or false.
pub fn values(formula: &Formula, terms: &[Term], witness: &Assignment) -> Vec<Value> {
    let below = Formula::postorder(terms, |term| match witness.definitions.get(&term) {
        Some(definition) => std::slice::from_ref(definition),
        None => formula.node(term).operands(),
    });
    let mut complete = witness.clone();
    for term in below {
        if formula.is_variable(term) && !witness.definitions.contains_key(&term) {
            let is_boolean = formula.sort(term) == Sort::Bool;
            let default = if is_boolean { Value::Truth(false) } else { Value::Exact(Number::ZERO) };
            complete.values.entry(term).or_insert(default);
        }
    }
    formula.evaluate(terms, &complete)
}
