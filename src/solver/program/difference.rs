//! A second way to see a row that subtracts two nearly equal things.

use super::Program;
use crate::formula::Function;
use crate::proof::literal::Var;

/// What is known about a row besides its summands. Each `change` is computed before that row.
#[derive(Clone, Copy, Debug)]
pub enum Difference {
    /// The row is `f(a) - f(b)`, and `change` is `a - b`. By the mean value theorem, the row is `change`
    /// times a slope of `f` between `a` and `b`.
    Values { function: Function, arguments: [Var; 2], change: Var },
    /// The row equals `change`, which is written in the differences of its operands. For a difference
    /// of two products or two maxima, `via` holds the new operators that this takes.
    Equal { change: Var, via: Option<[Var; 2]> },
    /// The row is a copy of `x - y`, for two free variables that a constraint ties together.
    Inputs(Var),
}

impl Difference {
    pub fn change(self) -> Var {
        match self {
            Self::Values { change, .. } | Self::Equal { change, .. } | Self::Inputs(change) => change,
        }
    }
}

impl Program {
    #[inline]
    pub fn difference(&self, var: Var) -> Option<Difference> {
        if self.differences.is_empty() { None } else { self.differences.get(&var).copied() }
    }
}
