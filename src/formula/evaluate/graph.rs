//! The computational graph that every evaluation runs: a list of steps over numbered slots.
//!
//! A graph says only what is computed from what. The numbers in the slots, and the weights of the
//! blocks, belong to whoever runs it.

use std::ops::{Index, IndexMut};

use crate::formula::{Function, Relation};
use crate::numbers::Number;

/// The place of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u32);

impl Slot {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl<T> Index<Slot> for Vec<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &T {
        &self[slot.index()]
    }
}

impl<T> IndexMut<Slot> for Vec<T> {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut T {
        &mut self[slot.index()]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connective {
    And,
    Or,
}

/// A Boolean's slot, and whether it is read as it is rather than negated.
pub type Signed = (Slot, bool);

#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// A value from outside: a free variable, or an unspecified value.
    Input,
    /// An index into the graph's constants.
    Constant(u32),
    Copy(Slot),
    /// A step with many results, such as all rows of a layer. Whoever built the graph knows it by this
    /// number.
    Block(u32),
    Apply(Function, Slot),
    Product([Slot; 2]),
    Quotient([Slot; 2]),
    Extreme(Extreme, [Slot; 2]),
    /// A condition and two numbers.
    Ite([Slot; 3]),
    Compare(Relation, [Slot; 2]),
    /// The start and the end of its operands among the graph's signed Booleans.
    Connect(Connective, [u32; 2]),
    Iff([Slot; 2]),
    /// An output of a differential equation's step. Whoever built the graph knows it by its result.
    Flow,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// For a block, its first result.
    pub result: Slot,
    pub op: Op,
}

/// Each step reads only the results of earlier ones, and slots that its user has filled.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub steps: Vec<Step>,
    constants: Vec<Number>,
    booleans: Vec<Signed>,
}

impl Graph {
    pub fn push(&mut self, result: Slot, op: Op) {
        self.steps.push(Step { result, op });
    }

    pub fn constant(&mut self, value: &Number) -> Op {
        self.constants.push(value.clone());
        Op::Constant(self.constants.len() as u32 - 1)
    }

    pub fn connect(&mut self, connective: Connective, operands: impl IntoIterator<Item = Signed>) -> Op {
        let start = self.booleans.len() as u32;
        self.booleans.extend(operands);
        Op::Connect(connective, [start, self.booleans.len() as u32])
    }

    #[inline(always)]
    pub(super) fn number(&self, index: u32) -> &Number {
        &self.constants[index as usize]
    }

    #[inline(always)]
    pub(super) fn operands(&self, [start, end]: [u32; 2]) -> &[Signed] {
        &self.booleans[start as usize..end as usize]
    }
}
