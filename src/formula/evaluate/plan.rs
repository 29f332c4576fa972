//! The order of an evaluation, worked out once for many points.

use std::sync::Arc;

use crate::formula::{Formula, Node, Term, TermMap};

/// Rows longer than this are enclosed first, since exact sums over a whole network are slow.
pub(super) const SHORT_ROW: usize = 16;

/// The terms below some roots, through definitions, each after its inputs.
pub struct Plan<'a> {
    pub formula: &'a Formula,
    pub definitions: Arc<TermMap<Term>>,
    pub order: Vec<Term>,
    /// For each term up to the last in the order, its position there.
    slots: Vec<u32>,
}

impl<'a> Plan<'a> {
    /// Given the partial operations below `roots`, if any, `chosen` names those that have a value
    /// in the assignment. They come first, so that their precedence does not depend on the roots.
    pub fn new(
        formula: &'a Formula,
        definitions: Arc<TermMap<Term>>,
        roots: &[Term],
        chosen: impl FnOnce(&[Term]) -> Vec<Term>,
    ) -> Self {
        let mut plan = Self { formula, definitions, order: Vec::new(), slots: Vec::new() };
        plan.order = Formula::postorder(roots, |term| plan.inputs(term));
        let partial: Vec<Term> =
            plan.order.iter().copied().filter(|&term| formula.is_partial(term)).collect();
        if !partial.is_empty() {
            let mut all_roots = chosen(&partial);
            all_roots.sort_unstable();
            all_roots.extend(roots);
            plan.order = Formula::postorder(&all_roots, |term| plan.inputs(term));
        }
        plan.slots = vec![0; plan.order.iter().max().map_or(0, |last| last.index() + 1)];
        plan.order.iter().zip(0..).for_each(|(term, slot)| plan.slots[term.index()] = slot);
        plan
    }

    /// The position of `term` in the order.
    pub fn slot(&self, term: Term) -> usize {
        let slot = self.slots[term.index()] as usize;
        assert_eq!(self.order[slot], term, "the term is in the plan");
        slot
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
