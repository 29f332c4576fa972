//! Rigorous evaluation: exact where the terms are rational, in intervals otherwise.

mod gradient;
mod partial;
mod pass;
mod plan;
mod root;
mod sign;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use gradient::{Region, gradient};
pub use pass::{Effort, Evaluation};
pub use plan::Plan;
pub use root::Pivot;

use super::{Formula, Term};
use crate::formula::TermMap;
use crate::numbers::{Interval, Number};

/// What is known for certain about the value of a term.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Truth(bool),
    /// A Boolean that the evaluation could not settle.
    Undecided,
    Exact(Number),
    Within(Interval),
}

impl Value {
    /// For a Boolean, its range as the number 0 or 1.
    pub fn enclosure(&self) -> Interval {
        match self {
            Self::Truth(value) => Interval::point(f64::from(*value)),
            Self::Undecided => Interval::closed(0.0, 1.0),
            Self::Exact(value) => value.enclosure(),
            Self::Within(range) => *range,
        }
    }

    pub fn exact(&self) -> Option<&Number> {
        if let Self::Exact(value) = self { Some(value) } else { None }
    }

    pub fn truth(&self) -> Option<bool> {
        if let Self::Truth(value) = self { Some(*value) } else { None }
    }

    fn enclosed(range: Interval) -> Self {
        let exact = Number::from_f64(range.lo).filter(|_| range.is_point());
        exact.map_or(Self::Within(range), Self::Exact)
    }

    fn hull(&self, other: &Self) -> Self {
        if self == other { self.clone() } else { Self::enclosed(self.enclosure().hull(other.enclosure())) }
    }
}

/// Values for variables, and for partial operations outside their domains.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    /// A key is a variable, or a partial operation with the value that it takes outside its
    /// domain. Where several of those have equal arguments, one value stands for them all.
    pub values: TermMap<Value>,
    /// Variables that equal a term. These form no cycle.
    pub definitions: Arc<TermMap<Term>>,
    /// Whether all that has neither a value nor a definition is zero or false. Otherwise it may
    /// be anything.
    pub total: bool,
    /// Where variables have ranges: the equations whose common root in those is the solution.
    pub pivots: Vec<Pivot>,
}

impl Formula {
    /// The values of `roots`. Long rows are summed exactly only if a Boolean root needs that.
    pub fn evaluate(&self, roots: &[Term], assignment: &Assignment) -> Vec<Value> {
        let chosen =
            |_: &[Term]| assignment.values.keys().copied().filter(|&term| self.is_partial(term)).collect();
        let plan = Plan::new(self, assignment.definitions.clone(), roots, chosen);
        let run = |effort| {
            let evaluation = plan.evaluate(assignment, effort);
            roots.iter().map(|&root| evaluation.value(root).clone()).collect::<Vec<_>>()
        };
        let values = run(Effort::ShortRows);
        if values.contains(&Value::Undecided) && plan.has_long_row() { run(Effort::AllRows) } else { values }
    }
}
