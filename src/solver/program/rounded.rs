//! Rows that a runtime rounds. They form blocks of their own, and are no identities: only their ranges
//! and their lines, both widened by the error, may be reasoned with.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Block, Op, Program, Row};
use crate::formula::{OperandSizes, Term, Tolerance};
use crate::numbers::{Interval, round};
use crate::proof::literal::Var;

/// Covers the rounding of a magnitude of up to 10^8 summands, and leaves the checker room for its own.
const SLACK: f64 = 1.0 + 1e-6;

#[derive(Clone, Debug)]
pub struct RoundedRow {
    pub row: Arc<Row>,
    pub tolerance: Tolerance,
    /// The rounded sum that it stands for.
    pub term: Term,
}

impl PartialEq for RoundedRow {
    fn eq(&self, other: &Self) -> bool {
        self.term == other.term
    }
}

impl Eq for RoundedRow {}

impl Hash for RoundedRow {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.term.hash(state);
    }
}

impl Op {
    /// The row that this is, exactly or up to rounding.
    pub fn nominal_row(&self) -> Option<&Arc<Row>> {
        match self {
            Self::Row(row) => Some(row),
            Self::Rounded(rounded) => Some(&rounded.row),
            _ => None,
        }
    }
}

impl Program {
    #[inline]
    pub fn is_rounded(&self, block: &Block) -> bool {
        matches!(self.op(block.outputs[0]), Op::Rounded(_))
    }

    #[inline]
    pub fn rounding_errors(&self, block: &Block, range: impl Fn(Var) -> Interval) -> RoundingErrors<'_> {
        let sizes = self.is_rounded(block).then(|| {
            let OperandSizes { total, largest } = OperandSizes::of(block.operands.iter().copied().map(range));
            OperandSizes { total: total * SLACK, largest }
        });
        RoundingErrors { program: self, sizes }
    }
}

/// The errors of one block's results on a box.
pub struct RoundingErrors<'a> {
    program: &'a Program,
    /// An exact block has none.
    sizes: Option<OperandSizes>,
}

impl RoundingErrors<'_> {
    /// The largest error of `y`, given the sum of its summands' magnitudes.
    #[inline]
    pub fn radius(&self, y: Var, magnitude: f64) -> f64 {
        match self.sizes.map(|sizes| (sizes, self.program.op(y))) {
            Some((sizes, Op::Rounded(rounded))) => {
                rounded.tolerance.radius((magnitude + round::UNDERFLOW) * SLACK, sizes)
            }
            _ => 0.0,
        }
    }
}
