//! Reads values off a witness or a candidate.

use crate::formula::{Assignment, Formula, Term, TermSet, Value};

/// The values of `terms`, where each variable that the assignment leaves out is zero or false.
pub fn values(formula: &Formula, terms: &[Term], assignment: &Assignment) -> Vec<Value> {
    // A witness is total already, and copying a large one would take much memory.
    if assignment.total {
        return formula.evaluate(terms, assignment);
    }
    formula.evaluate(terms, &Assignment { total: true, ..assignment.clone() })
}

/// For each variable, whether it has a definition and feeds another's, as a neuron does.
pub fn intermediate(formula: &Formula, variables: &[Term], assignment: &Assignment) -> Vec<bool> {
    let definitions = &assignment.definitions;
    let feeding = formula.below(&definitions.values().copied().collect::<Vec<_>>());
    let feeding: TermSet = feeding.into_iter().filter(|term| definitions.contains_key(term)).collect();
    variables.iter().map(|variable| feeding.contains(variable)).collect()
}

/// The double that may be shown for a value. A loose enclosure has none, and has to be shown as a range.
pub fn point(value: &Value) -> Option<f64> {
    let range = value.enclosure();
    (range.is_bounded() && value.is_tight())
        .then(|| value.exact().map_or(range.centre(), |exact| exact.nearest()))
}
