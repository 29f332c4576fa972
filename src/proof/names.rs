//! How a certificate refers to the terms of its input.
//!
//! A term's name is a hash of what the term says: its operator, its numbers and the names of its
//! operands, as in a Merkle tree. The order of summands, factors and other commuting operands does
//! not count, and neither does the order in which a reader built the terms.
//!
//! Nothing here has to be trusted. A name only selects a term, and each step is checked against the
//! term that was selected.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{TermNumber, encode};
use crate::formula::flow::Output;
use crate::formula::{Formula, Node, Relation, Sum, Term, TermMap};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Name(#[serde(with = "postcard::fixint::le")] u64);

/// The names of all terms below the constraints so far. No two terms share one.
#[derive(Default)]
pub struct Names {
    names: TermMap<Name>,
    terms: FxHashMap<Name, Term>,
    /// How many further terms have had this hash, as `y + x` has that of `x + y`.
    repeats: FxHashMap<u64, u64>,
}

/// The terms that steps refer to by their position.
#[derive(Default)]
pub struct Terms(pub Vec<Term>);

impl Terms {
    pub fn get(&self, number: TermNumber) -> Option<Term> {
        self.0.get(number as usize).copied()
    }
}

impl Names {
    /// Names the terms below these constraints. Gives those that had no name yet, operands first.
    pub fn extend(&mut self, formula: &Formula, constraints: &[Term]) -> Vec<Term> {
        let operands = |term| if self.contains(term) { &[] } else { formula.node(term).operands() };
        let mut new = Formula::postorder(constraints, operands);
        new.retain(|&term| !self.contains(term));
        self.names.reserve(new.len());
        self.terms.reserve(new.len());
        // The rows of a layer share one list of operands, whose names are looked up only once.
        let (mut list, mut listed): (&[Term], Vec<u64>) = (&[], Vec::new());
        for &term in &new {
            let node = formula.node(term);
            let operands = node.operands().iter().map(|operand| self.names[operand].0);
            let hash = match node.nominal_sum() {
                Some(sum) => {
                    if !std::ptr::eq(list, node.operands()) {
                        (list, listed) = (node.operands(), operands.collect());
                    }
                    let hash = hash_sum(sum, &listed);
                    if let Node::Rounded(_) = node { chain([18, hash]) } else { hash }
                }
                _ => hash_node(node, operands),
            };
            let mut name = Name(hash);
            while self.terms.contains_key(&name) {
                let count = self.repeats.entry(hash).or_default();
                *count += 1;
                name = Name(chain([hash, *count]));
            }
            self.names.insert(term, name);
            self.terms.insert(name, term);
        }
        new
    }

    /// The names of the terms below these constraints.
    pub fn of(formula: &Formula, constraints: &[Term]) -> Self {
        let mut names = Self::default();
        names.extend(formula, constraints);
        names
    }

    /// One name for a list of named terms.
    pub fn join(&self, terms: &[Term]) -> Name {
        Name(chain(terms.iter().map(|term| self.names[term].0)))
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    pub fn contains(&self, term: Term) -> bool {
        self.names.contains_key(&term)
    }

    pub fn name(&self, term: Term) -> Name {
        self.names[&term]
    }

    pub fn term(&self, name: Name) -> Option<Term> {
        self.terms.get(&name).copied()
    }

    /// The positions in a list of terms, in the order of the terms' names. `None` if one has no name.
    pub fn order(&self, terms: &[Term]) -> Option<Vec<usize>> {
        let named = terms.iter().zip(0..).map(|(term, position)| Some((self.names.get(term)?.0, position)));
        let mut named: Vec<(u64, usize)> = named.collect::<Option<_>>()?;
        named.sort_unstable();
        Some(named.into_iter().map(|(_, position)| position).collect())
    }
}

/// Hashes a list of words with the step function of Steele, Lea and Flood's SplitMix64.
fn chain(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(0, |hash, word| {
        let z = (hash ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    })
}

/// Both zeros give the same word.
fn bits(value: f64) -> u64 {
    (value + 0.0).to_bits()
}

fn hash_sum(sum: &Sum, operands: &[u64]) -> u64 {
    // Doubles differ in their high bits, and a product carries only upward. Adding 1 keeps an
    // operand with the weight zero in the hash.
    let factor = |weight: f64| (bits(weight) ^ bits(weight) >> 32).wrapping_add(1);
    let weights = sum.weights.nearest();
    let summands =
        operands.iter().zip(weights.iter()).map(|(name, &weight)| name.wrapping_mul(factor(weight)));
    chain([3, summands.fold(0, u64::wrapping_add), bits(sum.constant.nearest())])
}

/// The first word of each hash is part of the format, so a new kind of node takes a new one.
fn hash_node(node: &Node, operands: impl Iterator<Item = u64> + Clone) -> u64 {
    let ordered = |kind: u64, label: &[u8]| {
        chain([kind].into_iter().chain(label.iter().map(|&byte| byte.into())).chain(operands.clone()))
    };
    let unordered = |kind: u64| chain([kind, operands.clone().fold(0, u64::wrapping_add)]);
    match node {
        Node::Truth(truth) => chain([0, u64::from(*truth)]),
        Node::Constant(value) => chain([1, bits(value.nearest())]),
        Node::Variable(name) => ordered(2, name.as_bytes()),
        Node::Sum(_) | Node::Rounded(_) => unreachable!("sums are hashed by their lists"),
        Node::Product(_) => unordered(4),
        Node::Quotient(_) => ordered(5, &[]),
        Node::Apply(function, _) => ordered(6, &encode(function)),
        Node::Min(_) => unordered(7),
        Node::Max(_) => unordered(8),
        Node::Ite(_) => ordered(9, &[]),
        Node::Unspecified(call) => ordered(10, call.0.as_bytes()),
        Node::Compare(Relation::Less, _) => ordered(11, &[]),
        Node::Compare(Relation::LessEqual, _) => ordered(12, &[]),
        Node::Compare(Relation::Equal, _) => unordered(13),
        Node::Not(_) => ordered(14, &[]),
        Node::And(_) => unordered(15),
        Node::Or(_) => unordered(16),
        Node::Iff(_) => unordered(17),
        Node::Flow(flow) => match flow.output {
            Output::State(index) => chain([19, index as u64, ordered(0, &[])]),
            Output::Dip(index) => chain([20, index as u64, ordered(0, &[])]),
            Output::Exists => ordered(21, &[]),
            Output::Open => ordered(22, &[]),
        },
        Node::Forall(_) => ordered(32, &[]),
    }
}
