//! Exact facts about angles, which no enclosure could show.

use super::Evaluation;
use crate::formula::{Function, Node, Term};
use crate::numbers::Number;

impl Evaluation<'_> {
    /// The value of `term` in twelfths of pi, if it is an inverse function at a point where that is whole.
    pub(super) fn twelfths(&self, term: Term) -> Option<Number> {
        let Node::Apply(function, x) = *self.plan.formula.node(term) else { return None };
        let x = self.value(x).exact()?.as_f64()?;
        let size = match (function, x.abs()) {
            (Function::Asin, 0.5) => 2,
            (Function::Atan, 1.0) => 3,
            (Function::Asin, 1.0) => 6,
            _ => return None,
        };
        Some(if x < 0.0 { -size } else { size }.into())
    }

    /// Whether `term` has this value because `other` has that one, and they are the sine and the cosine of one angle.
    pub(super) fn follows_on_circle(
        &self,
        (term, value): (Term, &Number),
        (other, known): (Term, &Number),
    ) -> bool {
        let is_pair = match (self.plan.formula.node(term), self.plan.formula.node(other)) {
            (Node::Apply(f, x), Node::Apply(g, y)) => {
                x == y && matches!((f, g), (Function::Sin, Function::Cos) | (Function::Cos, Function::Sin))
            }
            _ => false,
        };
        is_pair
            && &(value * value) + &(known * known) == Number::ONE
            && (value.is_zero() || self.range(term).intersect(-value.enclosure()).is_empty())
    }
}
