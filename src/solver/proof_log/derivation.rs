//! How a fact about a polynomial was derived.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::proof::{Fact, Law, Monomials, Step};
use crate::solver::cdcl::Cause;

/// A tree of facts whose subtrees may be shared. The default is empty, for what needs no derivation.
#[derive(Clone, Default)]
pub struct Derivation(Option<Rc<Node>>);

/// Where the fact refers to other facts, it gives their positions in `parts`.
#[derive(Clone)]
struct Node {
    fact: Fact,
    parts: Vec<Derivation>,
}

impl Derivation {
    /// Parts that the fact does not name only have to come before it.
    pub fn new(fact: Fact, parts: &[&Self]) -> Self {
        Self(Some(Rc::new(Node { fact, parts: parts.iter().map(|&part| part.clone()).collect() })))
    }

    pub fn law(law: Law, results: &[Var], parts: &[&Self]) -> Self {
        Self::new(Fact::Law(law, results.into(), Vec::new()), parts)
    }

    /// The same law, with a premise.
    pub fn given(&self, premise: Self) -> Self {
        let mut node = self.0.as_deref().expect("a law has a derivation").clone();
        if let Fact::Law(_, _, premises) = &mut node.fact {
            premises.push(node.parts.len() as u32);
        }
        node.parts.push(premise);
        Self(Some(Rc::new(node)))
    }

    pub fn sum(parts: impl IntoIterator<Item = (Self, Monomials)>) -> Self {
        let (parts, multipliers): (Vec<Self>, Vec<Monomials>) = parts.into_iter().unzip();
        Self(Some(Rc::new(Node { fact: Fact::Sum((0..).zip(multipliers).collect()), parts })))
    }

    pub fn combination(parts: impl IntoIterator<Item = (Self, Number)>) -> Self {
        Self::sum(parts.into_iter().map(|(part, weight)| (part, vec![(Vec::new(), weight)])))
    }

    /// The whole derivation, each fact after its parts.
    fn facts(&self) -> Vec<Fact> {
        let (mut facts, mut places) = (Vec::new(), FxHashMap::<*const Node, u32>::default());
        let mut open: Vec<(&Node, bool)> = self.0.iter().map(|node| (&**node, false)).collect();
        while let Some((node, has_parts)) = open.pop() {
            if places.contains_key(&std::ptr::from_ref(node)) {
                continue;
            }
            if !has_parts {
                open.push((node, true));
                open.extend(node.parts.iter().filter_map(|part| Some((part.0.as_deref()?, false))));
                continue;
            }
            let place = |index: &mut u32| {
                *index = places
                    [&Rc::as_ptr(node.parts[*index as usize].0.as_ref().expect("a named part is derived"))];
            };
            let mut fact = node.fact.clone();
            match &mut fact {
                Fact::Product(pair) | Fact::Squeeze(pair) => pair.iter_mut().for_each(place),
                Fact::Sum(parts) => parts.iter_mut().for_each(|(index, _)| place(index)),
                Fact::Expand(_, index) => place(index),
                Fact::Law(_, _, premises) => premises.iter_mut().for_each(place),
                Fact::Sturm { fact, lower, upper } => {
                    lower.iter_mut().chain(upper).chain([fact]).for_each(place)
                }
                Fact::One | Fact::Bound(_) | Fact::Atom(_) | Fact::Square(_) | Fact::Piece { .. } => {}
            }
            places.insert(node, facts.len() as u32);
            facts.push(fact);
        }
        facts
    }
}

/// For a derivation that ends in a constant with the wrong sign.
impl From<Derivation> for Cause {
    fn from(derivation: Derivation) -> Self {
        Self::Steps(vec![Step::Algebra(derivation.facts())])
    }
}

/// A derivation is as deep as the formula, so dropping it may not recurse.
impl Drop for Node {
    fn drop(&mut self) {
        while let Some(Derivation(part)) = self.parts.pop() {
            if let Some(mut last) = part.and_then(Rc::into_inner) {
                self.parts.append(&mut last.parts);
            }
        }
    }
}
