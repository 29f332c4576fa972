//! A flow as an operator: it has a range on each box, and a value and slopes at each point.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::formula::Term;
use crate::formula::flow::Flow;
use crate::numbers::Interval;
use crate::proof::literal::Var;

#[derive(Clone, Debug)]
pub struct FlowCall {
    pub flow: Flow,
    pub operands: Arc<[Var]>,
    /// The term that it stands for.
    pub term: Term,
}

impl FlowCall {
    /// An integrator chooses its pieces anew on each box, so a smaller box need not give a smaller range.
    /// This leaves the checker room for that.
    pub fn image(&self, range: impl Fn(Var) -> Interval) -> Interval {
        let image = self.flow.enclose(self.operands.iter().copied().map(range));
        image.widened(0.02 * image.width() + 1e-11 * (1.0 + image.magnitude()))
    }
}

impl PartialEq for FlowCall {
    fn eq(&self, other: &Self) -> bool {
        self.term == other.term
    }
}

impl Eq for FlowCall {}

impl Hash for FlowCall {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.term.hash(state);
    }
}
