//! Differential equations as terms. `docs/flows.md` describes the method.
//!
//! A [`Field`] is the right side of an equation, scaled so that a step lasts from 0 to 1. A [`Flow`] is one fact
//! about the solution from some start, as a function of that start and of what is held during the step.
//! Where there are several solutions, it is the value of any one, and where there is none, any value.

mod field;
mod integrate;
mod piece;
mod series;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub use field::{Equations, Field};
pub use integrate::Step;
pub use piece::{Auditor, Piece};

use super::{Formula, Node, Sort, Term};
use crate::numbers::{Affine, Interval};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// The last value of this moving variable.
    State(usize),
    /// 1 if a solution exists for the whole step, and otherwise 0.
    Exists,
    /// The least value of this watched term during the step, but at most 1. It is 1 if an end has the least value.
    Dip(usize),
    /// A number from 0 to 1 about which nothing more is ever known.
    Open,
}

#[derive(Clone, Debug)]
pub struct Flow {
    pub field: Arc<Field>,
    pub output: Output,
    /// The moving variables' first values, and then the held ones.
    pub operands: Arc<[Term]>,
}

impl PartialEq for Flow {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.field, &other.field)
            && (self.output, &self.operands) == (other.output, &other.operands)
    }
}

impl Eq for Flow {}

impl Hash for Flow {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.output, &self.operands).hash(state);
    }
}

impl Flow {
    /// Encloses the output on a box of its operands.
    pub fn enclose(&self, operands: impl Iterator<Item = Interval>) -> Interval {
        self.field.on_box(operands.collect()).output(self.output).range()
    }

    /// An approximate value and its slopes in the operands, for the searches.
    pub fn estimate(&self, point: impl Iterator<Item = f64>) -> (f64, Vec<f64>) {
        let near = |x: f64| {
            if x.is_finite() { Interval::point(x).widened(1e-6 * (1.0 + x.abs())) } else { Interval::ENTIRE }
        };
        let ranges: Vec<Interval> = point.map(near).collect();
        let form: Affine = self.field.on_box(ranges.clone()).output(self.output);
        let slopes = form.slopes().iter().zip(ranges).map(|(slope, range)| 2.0 * slope / range.width());
        (if form.is_bounded() { form.centre() } else { f64::NAN }, slopes.collect())
    }

    pub(super) fn over(&self, operands: Arc<[Term]>) -> Node {
        Node::Flow(Box::new(Self { operands, ..self.clone() }))
    }
}

impl Formula {
    pub fn flow(&mut self, field: &Arc<Field>, output: Output, operands: &[Term]) -> Term {
        let flow = Flow { field: field.clone(), output, operands: self.operand_list(operands) };
        self.intern(Node::Flow(flow.into()), Sort::Real)
    }
}
