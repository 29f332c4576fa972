//! How hard a rigorous evaluation tries. Callers climb from cheap to dear until they know enough.

use super::graph::Op;
use super::rigorous::SHORT_ROW;
use super::{Assignment, Plan, Value};
use crate::formula::{Formula, Node, Term};

/// The precisions of the balls. With the first, most numbers fit two words and need no allocation. The last
/// exceeds the 1,074 binary places of the smallest double.
pub const PRECISIONS: [usize; 3] = [96, 512, 1280];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Intervals of doubles alone.
    Intervals,
    /// Rationals where the operands are exact, except in long sums.
    ShortRows,
    /// Rationals in long sums too.
    AllRows,
    /// Like `ShortRows`, and beside that balls of this precision.
    Bits(usize),
    /// Like `ShortRows`, for a runtime that makes no rounding errors. No verdict rests on this alone.
    Nominal,
}

impl Plan<'_> {
    /// The efforts that can pay under this assignment, from cheap to dear.
    pub fn efforts<'a>(&'a self, assignment: &'a Assignment) -> impl Iterator<Item = Effort> + 'a {
        // The first two usually suffice, so the others are worked out only on demand.
        let further = std::iter::once_with(move || {
            // Nor can more effort make up for a runtime's rounding.
            if self.has_rounding() {
                return Vec::new();
            }
            // More bits cannot make up for the width of a box. The tiny box around a root gets one pass in
            // balls, for the sake of overflows.
            let is_point =
                assignment.values.values().all(|value| value.exact().is_some() || value.truth().is_some())
                    && (assignment.total
                        || self.free_variables().all(|x| assignment.values.contains_key(&x)));
            let count = if is_point { PRECISIONS.len() } else { usize::from(!assignment.pivots.is_empty()) };
            let mut efforts: Vec<Effort> = PRECISIONS[..count].iter().copied().map(Effort::Bits).collect();
            if self.blocks().any(|block| block.operands.len() > SHORT_ROW) {
                // Exact sums settle all that is rational. Through the layers of a network they are slow,
                // and only a tie needs them.
                let has_function = self.graph.steps.iter().any(|step| matches!(step.op, Op::Apply(..)));
                efforts.insert(if has_function { count } else { 0 }, Effort::AllRows);
            }
            efforts
        });
        [Effort::Intervals, Effort::ShortRows].into_iter().chain(further.flatten())
    }

    fn has_rounding(&self) -> bool {
        let is_rounded = |&term: &Term| matches!(self.formula.node(term), Node::Rounded(_));
        self.formula.has_rounding() && self.order.iter().any(is_rounded)
    }

    fn free_variables(&self) -> impl Iterator<Item = Term> {
        self.order.iter().copied().filter(|&term| self.is_free_variable(term))
    }
}

impl Formula {
    /// The values of `roots` in a runtime that makes no rounding errors.
    pub fn evaluate_nominally(&self, roots: &[Term], assignment: &Assignment) -> Vec<Value> {
        let plan = Plan::new(self, assignment.definitions.clone(), roots, |_| assignment.partial_keys(self));
        let evaluation = plan.evaluate(assignment, Effort::Nominal);
        roots.iter().map(|&root| evaluation.value(root).clone()).collect()
    }

    /// The values of `roots`, with as much effort as it takes to make them [tight](Value::is_tight).
    pub fn evaluate(&self, roots: &[Term], assignment: &Assignment) -> Vec<Value> {
        let plan = Plan::new(self, assignment.definitions.clone(), roots, |_| assignment.partial_keys(self));
        let mut values: Vec<Value> = Vec::new();
        // Intervals alone would leave rational values inexact.
        for effort in plan.efforts(assignment).skip(1) {
            let evaluation = plan.evaluate(assignment, effort);
            let found = roots.iter().map(|&root| evaluation.centred_value(root));
            values = found
                .enumerate()
                .map(|(i, new)| values.get(i).map_or_else(|| new.clone(), |old| old.meet(&new)))
                .collect();
            if values.iter().all(Value::is_tight) {
                break;
            }
        }
        values
    }
}
