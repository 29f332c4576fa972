//! The forward pass, generic in its number type.
//!
//! The number types are packets of floats (`float.rs`), exact values with intervals (`rigorous/`),
//! and balls (`rigorous/balls.rs`).

use super::graph::{Connective, Extreme, Graph, Op, Signed, Slot, Step};
use crate::formula::{Function, Relation};
use crate::numbers::Number;

/// A pass asks whether it is late once in so many steps.
const POLL_STEPS: usize = 64;

/// A number type, as its operations on the values that the slots hold so far.
pub trait Arithmetic {
    type Value;

    fn input(&self, slot: Slot) -> Self::Value;
    fn constant(&self, value: &Number) -> Self::Value;
    fn copy(&self, x: Slot) -> Self::Value;
    fn apply(&self, function: Function, x: Slot) -> Self::Value;
    fn product(&self, operands: [Slot; 2]) -> Self::Value;
    fn quotient(&self, operands: [Slot; 2]) -> Self::Value;
    fn extreme(&self, extreme: Extreme, operands: [Slot; 2]) -> Self::Value;
    fn ite(&self, operands: [Slot; 3]) -> Self::Value;
    fn compare(&self, relation: Relation, operands: [Slot; 2]) -> Self::Value;
    fn connect(&self, connective: Connective, operands: &[Signed]) -> Self::Value;
    fn iff(&self, operands: [Slot; 2]) -> Self::Value;
    fn flow(&self, y: Slot) -> Self::Value;
}

/// The values that a pass fills in.
pub trait Table<Value> {
    fn store(&mut self, step: Step, value: Value);

    /// Computes and stores all results of a block.
    fn block(&mut self, number: usize);

    /// A table with several values in each slot has the passes visit them one after another.
    #[inline(always)]
    fn columns(&self) -> usize {
        1
    }

    #[inline(always)]
    fn select_column(&mut self, _: usize) {}
}

impl Graph {
    #[inline(always)]
    pub fn forward<A: Arithmetic + Table<A::Value>>(&self, table: &mut A) {
        self.run(&self.steps, table);
    }

    /// Gives whether the pass was completed.
    pub fn forward_until<A: Arithmetic + Table<A::Value>>(
        &self,
        table: &mut A,
        is_late: &dyn Fn() -> bool,
    ) -> bool {
        for (count, steps) in self.steps.chunks(POLL_STEPS).enumerate() {
            if count > 0 && is_late() {
                return false;
            }
            self.run(steps, table);
        }
        true
    }

    #[inline(always)]
    pub(super) fn run<A: Arithmetic + Table<A::Value>>(&self, steps: &[Step], table: &mut A) {
        for &step in steps {
            if let Op::Block(number) = step.op {
                table.block(number as usize);
                continue;
            }
            for column in 0..table.columns() {
                table.select_column(column);
                table.store(step, self.compute(step, table));
            }
        }
    }

    /// The value of a step with one result.
    #[inline(always)]
    pub(super) fn compute<A: Arithmetic>(&self, step: Step, arithmetic: &A) -> A::Value {
        match step.op {
            Op::Input => arithmetic.input(step.result),
            Op::Constant(index) => arithmetic.constant(self.number(index)),
            Op::Copy(x) => arithmetic.copy(x),
            Op::Apply(function, x) => arithmetic.apply(function, x),
            Op::Product(pair) => arithmetic.product(pair),
            Op::Quotient(pair) => arithmetic.quotient(pair),
            Op::Extreme(extreme, pair) => arithmetic.extreme(extreme, pair),
            Op::Ite(triple) => arithmetic.ite(triple),
            Op::Compare(relation, pair) => arithmetic.compare(relation, pair),
            Op::Connect(connective, list) => arithmetic.connect(connective, self.operands(list)),
            Op::Iff(pair) => arithmetic.iff(pair),
            Op::Flow => arithmetic.flow(step.result),
            Op::Block(_) => unreachable!("a block has many results"),
        }
    }
}
