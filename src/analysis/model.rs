//! Reads values off a witness or a candidate.

use crate::formula::{Assignment, Formula, Node, Term, TermSet, Value};

/// The values of `terms`, where each variable that the assignment leaves out is zero or false.
pub fn values(formula: &Formula, terms: &[Term], assignment: &Assignment) -> Vec<Value> {
    // A witness is total already, and copying a large one would take much memory.
    if assignment.total {
        return formula.evaluate(terms, assignment);
    }
    formula.evaluate(terms, &Assignment { total: true, ..assignment.clone() })
}

/// The values of the `wanted` terms, or if there are none, of all variables in the constraints.
pub fn named(
    formula: &Formula,
    constraints: &[Term],
    wanted: &[(String, Term)],
    assignment: &Assignment,
) -> Vec<(String, Value)> {
    let mut wanted = wanted.to_vec();
    if wanted.is_empty() {
        wanted.extend(formula.below(constraints).into_iter().filter_map(|term| match formula.node(term) {
            Node::Variable(name) => Some((name.to_string(), term)),
            _ => None,
        }));
        wanted.sort_by_key(|&(_, term)| term);
    }
    let (names, terms): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
    names.into_iter().zip(values(formula, &terms, assignment)).collect()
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
