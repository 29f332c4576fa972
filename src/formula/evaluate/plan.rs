//! The order of an evaluation, worked out once for many points.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::formula::{Formula, Node, Term};

/// Rows longer than this are enclosed first, since exact sums over a whole network are slow.
pub(super) const SHORT_ROW: usize = 16;

/// The terms below some roots, through definitions, each after its inputs.
pub struct Plan<'a> {
    pub formula: &'a Formula,
    pub definitions: Arc<FxHashMap<Term, Term>>,
    pub order: Vec<Term>,
    slots: FxHashMap<Term, u32>,
}

impl<'a> Plan<'a> {
    /// Given the partial operations below `roots`, if any, `chosen` names those that have a value
    /// in the assignment. They come first, so that their precedence does not depend on the roots.
    pub fn new(
        formula: &'a Formula,
        definitions: Arc<FxHashMap<Term, Term>>,
        roots: &[Term],
        chosen: impl FnOnce(&[Term]) -> Vec<Term>,
    ) -> Self {
        let mut plan = Self { formula, definitions, order: Vec::new(), slots: FxHashMap::default() };
        plan.order = Formula::postorder(roots, |term| plan.inputs(term));
        let partial: Vec<Term> =
            plan.order.iter().copied().filter(|&term| formula.is_partial(term)).collect();
        if !partial.is_empty() {
            let mut all_roots = chosen(&partial);
            all_roots.sort_unstable();
            all_roots.extend(roots);
            plan.order = Formula::postorder(&all_roots, |term| plan.inputs(term));
        }
        plan.slots = plan.order.iter().copied().zip(0..).collect();
        plan
    }

    /// The position of `term` in the order.
    pub fn slot(&self, term: Term) -> usize {
        self.slots[&term] as usize
    }

    /// A term's operands, or a variable's definition.
    pub fn inputs(&self, term: Term) -> &[Term] {
        match self.formula.node(term).operands() {
            [] => self.definitions.get(&term).map_or(&[], std::slice::from_ref),
            operands => operands,
        }
    }

    pub fn is_free_variable(&self, term: Term) -> bool {
        self.formula.is_variable(term) && !self.definitions.contains_key(&term)
    }

    pub fn has_long_row(&self) -> bool {
        let is_long =
            |term| matches!(self.formula.node(term), Node::Sum(sum) if sum.operands.len() > SHORT_ROW);
        self.order.iter().copied().any(is_long)
    }
}
