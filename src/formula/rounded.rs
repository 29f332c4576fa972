//! Sums as a floating-point runtime computes them. `docs/floating-point.md` derives the tolerances.

use std::hash::{Hash, Hasher};

use super::{Formula, Node, Sort, Sum, Term};
use crate::numbers::{Interval, round};

/// A number that the runtime chooses, within a tolerance of a sum. So a refutation covers every choice, and
/// a witness has to hold for every choice.
#[derive(Clone, Debug, PartialEq)]
pub struct Rounded {
    pub sum: Sum,
    pub tolerance: Tolerance,
    /// Equal sums in two places may be added up in different orders, so each place has a number.
    site: u32,
}

/// A sum `w · x + c` errs by at most `relative * (|w| · |x| + |c|) + per_operand * Σ|x| + absolute`.
/// If it may overflow, it can be any number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    pub relative: f64,
    pub per_operand: f64,
    pub absolute: f64,
    /// Beyond these, the summands' magnitudes together and a single operand overflow.
    pub max_sum: f64,
    pub max_operand: f64,
}

/// Upper bounds on the sum of some operands' magnitudes, and on the largest of them.
#[derive(Clone, Copy, Debug)]
pub struct OperandSizes {
    pub total: f64,
    pub largest: f64,
}

impl OperandSizes {
    pub fn of(ranges: impl ExactSizeIterator<Item = Interval>) -> Self {
        let (count, magnitudes) = (ranges.len(), ranges.map(Interval::magnitude));
        let (total, largest) = magnitudes.fold((0.0, 0.0), |(total, largest), x| (total + x, x.max(largest)));
        Self { total: round::above(total, total, count), largest }
    }
}

impl Tolerance {
    /// No error, as long as all operands are finite.
    pub const EXACT: Self = Self {
        relative: 0.0,
        per_operand: 0.0,
        absolute: 0.0,
        max_sum: f64::INFINITY,
        max_operand: f64::MAX,
    };

    /// The largest error, given an upper bound on `|w| · |x| + |c|`. It never falls as the sizes grow.
    #[inline]
    pub fn radius(&self, magnitude: f64, operands: OperandSizes) -> f64 {
        // No term goes through more than four roundings, and `absolute` has room for their underflow.
        let up = 1.0 + 4.0 * f64::EPSILON;
        let radius = (self.relative * magnitude + self.per_operand * operands.total + self.absolute) * up;
        let operand = operands.largest * (1.0 + self.relative) * up;
        let fits = (magnitude + radius) * up <= self.max_sum && operand <= self.max_operand;
        if fits { radius } else { f64::INFINITY }
    }

    /// The same for a row on a box. Its weights are at most one rounding off.
    pub fn radius_on(
        &self,
        weights: &[f64],
        constant: Interval,
        ranges: impl ExactSizeIterator<Item = Interval> + Clone,
    ) -> f64 {
        let summands = weights.iter().zip(ranges.clone()).map(|(weight, x)| weight.abs() * x.magnitude());
        let magnitude = summands.sum::<f64>() + constant.magnitude();
        self.radius(round::above(magnitude, magnitude, weights.len() + 1), OperandSizes::of(ranges))
    }
}

impl Rounded {
    /// The same place, with other operands.
    pub(super) fn over(&self, operands: std::sync::Arc<[Term]>) -> Node {
        Node::Rounded(Box::new(Self { sum: Sum { operands, ..self.sum.clone() }, ..*self }))
    }
}

/// A tolerance is never NaN.
impl Eq for Rounded {}

/// The site stands for the weights.
impl Hash for Rounded {
    fn hash<H: Hasher>(&self, state: &mut H) {
        super::sum::hash_long(&self.sum.operands, |term| term.0.into(), state);
        self.site.hash(state);
    }
}

impl Formula {
    /// A sum in a new place. `library_error` is what its network assumes of library functions.
    pub fn rounded(&mut self, sum: Sum, tolerance: Tolerance, library_error: f64) -> Term {
        self.library_error = Some(library_error);
        let site = self.size() as u32;
        self.intern(Node::Rounded(Box::new(Rounded { sum, tolerance, site })), Sort::Real)
    }

    /// If some network in it computes in floating point: the error that its library functions may have.
    pub fn library_error(&self) -> Option<f64> {
        self.library_error
    }

    pub fn has_rounding(&self) -> bool {
        self.library_error.is_some()
    }
}
