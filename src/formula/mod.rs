//! The hash-consed term graph in which all inputs meet, as read.
//!
//! A term's operands are older than the term, and equal nodes are one term. Constructors fold
//! constants and nothing deeper; rewriting is the solver's job. No pass recurses over terms.

mod build;
pub mod composite;
mod copy;
mod derivative;
mod encoding;
pub mod evaluate;
pub mod flow;
mod function;
mod quantifier;
mod rounded;
mod sum;
mod table;
pub mod tensor;

use std::sync::Arc;

use rustc_hash::FxHashSet;

pub use build::MAX_CONSTANT_BITS;
pub use derivative::Jump;
pub use encoding::Encoding;
pub use evaluate::{Assignment, Effort, Evaluation, Pivot, Plan, Value};
#[cfg(test)]
pub use function::tests::{FUNCTIONS, reference};
pub use function::{Function, Rules, Shape};
pub use rounded::{OperandSizes, Rounded, Tolerance};
pub use sum::{Linear, Sum, Weights, hash_long};
use table::NodeTable;
pub use table::{TermMap, TermSet};

use crate::numbers::Number;

/// A term of one [`Formula`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

impl Term {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The values that a term can take. A term is `Int` when its form shows that it is whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Sort {
    Bool,
    Int,
    Real,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Less,
    LessEqual,
    Equal,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Truth(bool),
    Constant(Number),
    /// The name is for people: each declaration is a new variable.
    Variable(Arc<str>),
    Sum(Box<Sum>),
    Product([Term; 2]),
    /// Unspecified where the divisor is zero, but equal for equal dividends.
    Quotient([Term; 2]),
    Apply(Function, Term),
    Min([Term; 2]),
    Max([Term; 2]),
    /// A condition and two numbers.
    Ite([Term; 3]),
    /// Any value of the term's sort, equal for an equal symbol and equal arguments.
    Unspecified(Box<(Arc<str>, Arc<[Term]>)>),
    Compare(Relation, [Term; 2]),
    Not(Term),
    And(Arc<[Term]>),
    Or(Arc<[Term]>),
    Iff([Term; 2]),
    /// The bound variables, and last the body. No quantifier in the body binds one of them again.
    Forall(Arc<[Term]>),
    Rounded(Box<Rounded>),
    Flow(Box<flow::Flow>),
}

impl Node {
    /// The sum that this is, exactly or up to rounding.
    pub fn nominal_sum(&self) -> Option<&Sum> {
        match self {
            Self::Sum(sum) => Some(sum),
            Self::Rounded(rounded) => Some(&rounded.sum),
            _ => None,
        }
    }

    /// Whether it turns a number into a neighbouring integer.
    pub fn is_cast(&self) -> bool {
        matches!(self, Self::Apply(Function::Floor | Function::Round, _))
    }

    pub fn operands(&self) -> &[Term] {
        match self {
            Self::Truth(_) | Self::Constant(_) | Self::Variable(_) => &[],
            Self::Sum(sum) => &sum.operands,
            Self::Rounded(rounded) => &rounded.sum.operands,
            Self::Flow(flow) => &flow.operands,
            Self::Apply(_, operand) | Self::Not(operand) => std::slice::from_ref(operand),
            Self::Product(pair) | Self::Quotient(pair) | Self::Min(pair) | Self::Max(pair) => pair,
            Self::Compare(_, pair) | Self::Iff(pair) => pair,
            Self::Ite(triple) => triple,
            Self::Unspecified(call) => &call.1,
            Self::And(list) | Self::Or(list) | Self::Forall(list) => list,
        }
    }
}

/// A growing store of terms. It asserts nothing by itself.
#[derive(Clone, Debug)]
pub struct Formula {
    nodes: Vec<Node>,
    sorts: Vec<Sort>,
    /// Each term under the hash of its node or, after a collision, under the next free key. Keeping hashes
    /// as keys means that a long row is not hashed again when the table grows.
    known: NodeTable,
    /// The rows of a layer share one list, so that passes can treat it once.
    operand_lists: FxHashSet<Arc<[Term]>>,
    has_quantifiers: bool,
    has_casts: bool,
    library_error: Option<f64>,
}

impl Default for Formula {
    fn default() -> Self {
        Self {
            nodes: vec![Node::Truth(false), Node::Truth(true)],
            sorts: vec![Sort::Bool; 2],
            known: NodeTable::default(),
            operand_lists: FxHashSet::default(),
            has_quantifiers: false,
            has_casts: false,
            library_error: None,
        }
    }
}

impl Formula {
    pub fn node(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.sorts[term.index()]
    }

    /// One more than the largest [`Term::index`].
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// All terms, the oldest first.
    pub fn terms(&self) -> impl Iterator<Item = Term> {
        (0..self.nodes.len() as u32).map(Term)
    }

    pub fn as_constant(&self, term: Term) -> Option<&Number> {
        match self.node(term) {
            Node::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// Whether any term [is a cast](Node::is_cast).
    pub fn has_casts(&self) -> bool {
        self.has_casts
    }

    pub fn is_variable(&self, term: Term) -> bool {
        matches!(self.node(term), Node::Variable(_))
    }

    /// The terms below `roots`, each once and after its operands. `inputs` gives a term's
    /// operands, which lets a caller stop at a term or follow a variable's definition.
    pub fn postorder<'a>(roots: &[Term], inputs: impl Fn(Term) -> &'a [Term]) -> Vec<Term> {
        let (mut order, mut seen, mut lists_done) = (Vec::new(), TermSet::default(), FxHashSet::default());
        let mut stack = vec![(None, roots, 0)];
        while let Some((parent, list, next)) = stack.last_mut() {
            if let Some(&term) = list.get(*next) {
                *next += 1;
                if seen.insert(term) {
                    let list = inputs(term);
                    let done = list.len() > 8 && lists_done.contains(&(list.as_ptr(), list.len()));
                    stack.push((Some(term), if done { &[] } else { list }, 0));
                }
                continue;
            }
            if list.len() > 8 {
                lists_done.insert((list.as_ptr(), list.len()));
            }
            order.extend(*parent);
            stack.pop();
        }
        order
    }

    /// The terms below `roots`, each once and after its operands.
    pub fn below(&self, roots: &[Term]) -> Vec<Term> {
        Self::postorder(roots, |term| self.node(term).operands())
    }

    fn push(&mut self, node: Node, sort: Sort) -> Term {
        let term = Term(u32::try_from(self.nodes.len()).expect("memory runs out before the term numbers do"));
        self.has_quantifiers |= matches!(node, Node::Forall(_));
        self.has_casts |= node.is_cast();
        self.nodes.push(node);
        self.sorts.push(sort);
        term
    }

    /// The term of this node, or else the free key under which it would be stored.
    fn find(&self, node: &Node) -> Result<Term, u32> {
        let mut key = table::key(node);
        while let Some(&term) = self.known.get(&key) {
            if self.node(term) == node {
                return Ok(term);
            }
            // A long stride leaves a run of taken keys at once.
            key = key.wrapping_add(0x9e37_79b9);
        }
        Err(key)
    }

    fn intern(&mut self, node: Node, sort: Sort) -> Term {
        self.find(&node).unwrap_or_else(|key| {
            let term = self.push(node, sort);
            self.known.insert(key, term);
            term
        })
    }

    /// `Int` if all these terms are integers, and otherwise `Real`.
    fn common_sort(&self, terms: &[Term]) -> Sort {
        if terms.iter().all(|&term| self.sort(term) == Sort::Int) { Sort::Int } else { Sort::Real }
    }
}
