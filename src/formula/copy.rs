//! Copies terms from one formula to another.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Formula, Node, Sum, Term, TermMap};

impl Formula {
    /// Gives the copies of `roots`, which are terms of `source`. `copies` holds those made so far.
    ///
    /// No constructor folds or reorders anything, so a copy has just the structure of its original, and
    /// a certificate about the one is about the other. The new terms keep their order of age.
    pub fn copy_from(&mut self, source: &Self, roots: &[Term], copies: &mut TermMap<Term>) -> Vec<Term> {
        let operands = |term| if copies.contains_key(&term) { &[] } else { source.node(term).operands() };
        let mut new = Self::postorder(roots, operands);
        new.retain(|term| !copies.contains_key(term));
        new.sort_unstable();
        // The rows of a layer share one list of operands, which is known here by its address.
        let mut lists: FxHashMap<*const Term, Arc<[Term]>> = FxHashMap::default();
        for term in new {
            let copy = |operand: Term| copies[&operand];
            let all = |list: &[Term]| list.iter().map(|&operand| copy(operand)).collect::<Arc<[Term]>>();
            let node = match source.node(term) {
                leaf @ (Node::Truth(_) | Node::Constant(_) | Node::Variable(_)) => leaf.clone(),
                Node::Sum(sum) => {
                    let share = || self.operand_list(&all(&sum.operands));
                    let operands = lists.entry(sum.operands.as_ptr()).or_insert_with(share).clone();
                    Node::Sum(Box::new(Sum { operands, ..Sum::clone(sum) }))
                }
                Node::Rounded(rounded) => {
                    self.library_error = source.library_error;
                    let share = || self.operand_list(&all(&rounded.sum.operands));
                    rounded.over(lists.entry(rounded.sum.operands.as_ptr()).or_insert_with(share).clone())
                }
                Node::Flow(flow) => flow.over(self.operand_list(&all(&flow.operands))),
                Node::Product(pair) => Node::Product(pair.map(copy)),
                Node::Quotient(pair) => Node::Quotient(pair.map(copy)),
                Node::Apply(function, argument) => Node::Apply(*function, copy(*argument)),
                Node::Min(pair) => Node::Min(pair.map(copy)),
                Node::Max(pair) => Node::Max(pair.map(copy)),
                Node::Ite(triple) => Node::Ite(triple.map(copy)),
                Node::Unspecified(call) => Node::Unspecified(Box::new((call.0.clone(), all(&call.1)))),
                Node::Compare(relation, pair) => Node::Compare(*relation, pair.map(copy)),
                Node::Not(operand) => Node::Not(copy(*operand)),
                Node::And(list) => Node::And(all(list)),
                Node::Or(list) => Node::Or(all(list)),
                Node::Iff(pair) => Node::Iff(pair.map(copy)),
                Node::Forall(parts) => Node::Forall(all(parts)),
            };
            let copied = match node {
                Node::Truth(_) => term,
                Node::Variable(_) => self.push(node, source.sort(term)),
                _ => self.intern(node, source.sort(term)),
            };
            copies.insert(term, copied);
        }
        roots.iter().map(|root| copies[root]).collect()
    }
}
