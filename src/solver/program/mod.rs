//! The lowered formula: immutable during a query, and shared by all workers.
//!
//! It only ever grows. Each variable is free or the result of one operator, and the steps list
//! the operators that some constraint depends on, operands first.

mod components;
mod difference;
mod flow;
mod rounded;
mod signs;
pub mod univariate;

use std::ops::Range;
use std::sync::Arc;

use bitvec::vec::BitVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use components::Components;
pub use difference::Difference;
pub use flow::FlowCall;
pub use rounded::RoundedRow;

use crate::formula::{Function, Sort, Term, Weights, hash_long};
use crate::numbers::{Interval, Number};
use crate::proof::literal::{Literal, Side, Var};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Free,
    /// Free for the reasoning, though only the sigmoid of this variable can make a witness.
    Approximated(Var),
    Row(Arc<Row>),
    Rounded(Arc<RoundedRow>),
    Flow(Arc<FlowCall>),
    Apply(Function, Var),
    Product([Var; 2]),
    /// The larger of the first two; the third is the first minus the second.
    Max([Var; 3]),
    /// A Boolean, the value if it is true, and the value if it is false.
    Ite([Var; 3]),
    Atom(Box<Atom>),
    /// A conjunction of Booleans, each as the side that its literal bounds.
    All(Box<[Side]>),
}

/// `weights · operands + constant`, over distinct operands.
#[derive(Clone, Debug)]
pub struct Row {
    pub operands: Arc<[Var]>,
    pub exact: Weights,
    /// At most one rounding from `exact`, and never underflowed.
    pub weights: Arc<[f64]>,
    pub constant: Number,
}

/// The Boolean for `var <= limit`, or `var < limit` if strict.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Atom {
    pub var: Var,
    pub limit: Number,
    pub strict: bool,
}

/// A literal that every solution satisfies. It matters only where both subjects do.
#[derive(Clone, Copy, Debug)]
pub struct Lemma {
    pub literal: Literal,
    pub subjects: [Var; 2],
}

/// Rows over one list of operands: a matrix.
#[derive(Clone, Debug)]
pub struct Block {
    pub operands: Arc<[Var]>,
    pub outputs: Vec<Var>,
    pub rows: Vec<Arc<Row>>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Block(Box<Block>),
    Single(Var),
}

#[derive(Debug, Default)]
pub struct Program {
    pub ops: Vec<Op>,
    pub sorts: Vec<Sort>,
    pub steps: Vec<Step>,
    /// Runs of steps that do not depend on each other.
    pub layers: Vec<Range<usize>>,
    /// For each variable, the steps that read or write it; the one that writes it comes first.
    pub touching: Vec<SmallVec<[u32; 4]>>,
    pub clauses: Vec<Box<[Literal]>>,
    /// The sides of Booleans whose meaning the clauses enforce. Any other side is free to take.
    pub enforced: BitVec,
    /// The asserted constraints.
    pub facts: Vec<Literal>,
    pub lemmas: Vec<Lemma>,
    /// Ranges that follow from the facts. The relaxation starts from them, and no certificate can.
    pub ranges: Vec<(Var, Interval)>,
    /// Each of these rows is a block of its own.
    pub differences: FxHashMap<Var, Difference>,
    /// The free numbers, the Booleans, and the conditions of `Ite`s that some constraint needs.
    pub free: Vec<Var>,
    pub booleans: Vec<Var>,
    pub guards: Vec<Var>,
    /// The terms whose values a witness takes from free variables.
    pub inputs: Vec<(Term, Var)>,
    /// The number of weights in all blocks.
    pub weights: usize,
    /// The number of rows in dense blocks.
    pub dense_rows: usize,
    pub is_nonlinear: bool,
    pub has_rounding: bool,
    /// The number of operators that are flows.
    pub flows: usize,
    #[cfg(test)]
    pub audit: Option<super::tests::Audit>,
}

impl Program {
    pub fn size(&self) -> usize {
        self.ops.len()
    }

    pub fn op(&self, var: Var) -> &Op {
        &self.ops[var.index()]
    }

    pub fn sort(&self, var: Var) -> Sort {
        self.sorts[var.index()]
    }

    pub fn is_free(&self, var: Var) -> bool {
        matches!(self.op(var), Op::Free | Op::Approximated(_))
    }

    /// The number of steps up to and including the one that computes `var`.
    pub fn steps_through(&self, var: Var) -> usize {
        if matches!(self.op(var), Op::Free) { 0 } else { self.touching[var.index()][0] as usize + 1 }
    }

    pub fn add(&mut self, op: Op, sort: Sort) -> Var {
        let var = Var(self.ops.len() as u32);
        self.ops.push(op);
        self.sorts.push(sort);
        self.touching.push(SmallVec::new());
        self.enforced.extend([false; 2]);
        var
    }

    /// Appends steps that depend only on earlier layers.
    pub fn add_layer(&mut self, steps: impl Iterator<Item = Step>) {
        let start = self.steps.len();
        for step in steps {
            let read = match &step {
                Step::Block(block) => {
                    self.has_rounding |= self.is_rounded(block);
                    self.weights += block.rows.len() * block.operands.len();
                    self.dense_rows += if block.is_dense() { block.rows.len() } else { 0 };
                    &block.operands
                }
                Step::Single(var) => {
                    let op = &self.ops[var.index()];
                    self.flows += usize::from(matches!(op, Op::Flow(_)));
                    self.is_nonlinear |=
                        !matches!(op, Op::Approximated(_) | Op::Ite(_) | Op::Atom(_) | Op::All(_));
                    op.operands()
                }
            };
            for var in step.outputs().iter().chain(read) {
                self.touching[var.index()].push(self.steps.len() as u32);
            }
            self.steps.push(step);
        }
        self.layers.extend(Some(start..self.steps.len()).filter(|layer| !layer.is_empty()));
    }

    /// The numbers that a step reads, and the guard of an `Ite`.
    pub fn operands<'a>(&'a self, step: &'a Step) -> &'a [Var] {
        match step {
            Step::Block(block) => &block.operands,
            Step::Single(var) => self.op(*var).operands(),
        }
    }

    /// Marks, in one sweep, everything that the marked variables are computed from.
    pub fn mark_operands<'a>(&'a self, marks: &mut [bool], operands: impl Fn(&'a Step) -> &'a [Var]) {
        for step in self.steps.iter().rev() {
            if step.outputs().iter().any(|output| marks[output.index()]) {
                operands(step).iter().for_each(|operand| marks[operand.index()] = true);
            }
        }
    }

    /// Marks everything that a bound on the marked variables can rest on: operands, differences' changes,
    /// and composites' arguments. An argument may be a row that only a guard reads.
    pub fn mark_support(&self, marks: &mut [bool], argument: impl Fn(Var) -> Option<Var>) {
        for step in self.steps.iter().rev() {
            if step.outputs().iter().any(|output| marks[output.index()]) {
                let y = step.outputs()[0];
                let others = self.difference(y).map(Difference::change).into_iter().chain(argument(y));
                self.operands(step)
                    .iter()
                    .copied()
                    .chain(others)
                    .for_each(|operand| marks[operand.index()] = true);
            }
        }
    }
}

impl Op {
    /// Everything that must be evaluated first, Booleans included.
    pub fn dependencies(&self) -> impl DoubleEndedIterator<Item = Var> {
        let (atom, sides) = match self {
            Self::Atom(atom) => (Some(atom.var), &[][..]),
            Self::All(sides) => (None, &sides[..]),
            _ => (None, &[][..]),
        };
        self.operands().iter().copied().chain(atom).chain(sides.iter().map(|side| side.var()))
    }

    /// What an arithmetic operator reads. Booleans are tied to their operands by clauses.
    pub fn operands(&self) -> &[Var] {
        match self {
            Self::Free | Self::Atom(_) | Self::All(_) => &[],
            Self::Row(row) => &row.operands,
            Self::Rounded(rounded) => &rounded.row.operands,
            Self::Flow(call) => &call.operands,
            Self::Apply(_, operand) | Self::Approximated(operand) => std::slice::from_ref(operand),
            Self::Product(pair) => pair,
            Self::Max(triple) | Self::Ite(triple) => triple,
        }
    }
}

impl Step {
    pub fn outputs(&self) -> &[Var] {
        match self {
            Self::Block(block) => &block.outputs,
            Self::Single(var) => std::slice::from_ref(var),
        }
    }
}

impl Block {
    /// Whether many rows share many operands, as in a layer of a network. Intervals are loose and dear there.
    pub fn is_dense(&self) -> bool {
        self.rows.len() >= 4 && self.rows.len() * self.operands.len() >= 32
    }
}

impl Row {
    pub fn new(operands: Arc<[Var]>, exact: Weights, constant: Number) -> Self {
        Self { operands, weights: exact.nearest(), exact, constant }
    }

    pub fn summands(&self) -> impl Iterator<Item = (Var, Number)> {
        self.operands.iter().copied().zip(self.exact.iter())
    }

    /// Encloses weight `index` times `range`.
    #[inline]
    pub fn weighted(&self, index: usize, range: Interval) -> Interval {
        match &self.exact {
            Weights::Exact(weights) if weights[index].as_f64().is_none() => {
                weights[index].enclosure() * range
            }
            _ if self.weights[index] == 1.0 => range,
            _ => range.scaled(self.weights[index]),
        }
    }
}

/// Operand lists are interned, so their addresses tell them apart.
impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.operands, &other.operands)
            && self.constant == other.constant
            && self.exact == other.exact
    }
}

impl Eq for Row {}

impl std::hash::Hash for Row {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.operands.len(), &self.constant, &self.exact).hash(state);
        hash_long(&self.operands, |var| var.0.into(), state);
    }
}

impl Atom {
    /// The bound that follows when the atom has this truth value, rounded outward.
    pub fn consequence(&self, truth: bool) -> Literal {
        let [below, above] = self.var.within(self.limit.enclosure());
        let exact = !below.strict;
        if truth {
            Literal { strict: self.strict || !exact, ..below }
        } else {
            Literal { strict: !self.strict || !exact, ..above }
        }
    }
}
