//! The relaxation's own bounds. A network has thousands of them in every box, and no clause ever
//! needs one, so they stay off the trail. All follow from the trail's bounds in `imports`.

use crate::numbers::{Interval, round};
use crate::proof::literal::{Literal, Side, Var};
use crate::solver::cdcl::{Reason, Trail};
use crate::solver::tunables;

/// This variable has no value left.
pub struct Empty(pub Var);

#[derive(Clone, Copy, Debug)]
struct Limit {
    value: f64,
    /// Whether it bounds a computed variable and comes from a constraint, a decision or a clause. It then
    /// says more than the operands do, and gets a multiplier.
    binding: bool,
}

#[derive(Clone, Debug)]
pub struct Bounds {
    limits: Vec<Limit>,
    undo: Vec<(Side, Limit)>,
    pub imports: Vec<Literal>,
    /// The variables whose bounds have moved since the last sweep.
    pub moved: Vec<bool>,
}

/// A state to return to.
#[derive(Clone, Copy, Debug)]
pub struct Mark(usize, usize);

impl Bounds {
    /// A pass leaves out the constant of each constraint's slack. This adds those, with their multipliers, and rounds up.
    pub fn with_constants(
        &self,
        maximum: f64,
        constraints: impl ExactSizeIterator<Item = (Side, f64)>,
    ) -> f64 {
        let (count, constants) =
            (constraints.len(), constraints.map(|(side, weight)| weight * self.limit(side)));
        let (total, size) =
            constants.fold((maximum, maximum.abs()), |(total, size), own| (total + own, size + own.abs()));
        if count == 0 { maximum } else { round::above(total, size, count) }
    }

    /// The `known` ranges need no reasons.
    pub fn new(variables: usize, known: &[(Var, Interval)]) -> Self {
        let mut limits = vec![Limit { value: f64::INFINITY, binding: false }; 2 * variables];
        for &(var, range) in known {
            (limits[var.upper().index()].value, limits[var.lower().index()].value) = (range.hi, -range.lo);
        }
        Self { limits, undo: Vec::new(), imports: Vec::new(), moved: vec![true; variables] }
    }

    #[inline(always)]
    pub fn limit(&self, side: Side) -> f64 {
        self.limits[side.index()].value
    }

    #[inline(always)]
    pub fn range(&self, var: Var) -> Interval {
        Interval::closed(-self.limit(var.lower()), self.limit(var.upper()))
    }

    /// Whether the variable is bounded by [`round::HUGE`], which the error bounds assume.
    #[inline(always)]
    pub fn is_bounded(&self, var: Var) -> bool {
        self.range(var).magnitude() <= round::HUGE
    }

    /// Whether the variable is a constant, up to rounding.
    pub fn is_fixed(&self, var: Var) -> bool {
        self.is_bounded(var)
            && self.range(var).width() <= tunables::MAX_FIXED_WIDTH * self.range(var).magnitude()
    }

    pub fn is_binding(&self, side: Side) -> bool {
        self.limits[side.index()].binding
    }

    #[inline]
    pub fn tighten(&mut self, side: Side, value: f64) -> Result<(), Empty> {
        if value < self.limit(side) { self.set(side, Limit { value, binding: false }) } else { Ok(()) }
    }

    #[inline]
    pub fn narrow(&mut self, var: Var, range: Interval) -> Result<(), Empty> {
        self.tighten(var.upper(), range.hi)?;
        self.tighten(var.lower(), -range.lo)
    }

    /// Takes over the trail's bounds on a variable. Each import lengthens the reasons, so for a computed
    /// variable it has to gain a share of the width.
    #[inline]
    pub fn import(&mut self, var: Var, is_free: bool, trail: &Trail) -> Result<(), Empty> {
        for side in var.sides() {
            let literal = trail.bound(side);
            let gain = self.limit(side) - literal.value;
            if gain > 0.0 {
                let is_given = |reason: Reason| matches!(reason, Reason::Given | Reason::Clause(_));
                let binding = !is_free && trail.history(side).any(|(_, entry)| is_given(entry.reason));
                let share = match (binding, is_free || self.is_binding(side)) {
                    (_, true) => 0.0,
                    (true, _) => tunables::MIN_IMPORTED_CONSTRAINT_GAIN,
                    (false, _) => tunables::MIN_IMPORTED_GAIN,
                };
                if !self.is_bounded(var) || gain > share * self.range(var).width() {
                    self.imports.push(literal);
                    self.set(side, Limit { value: literal.value, binding })?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn set(&mut self, side: Side, limit: Limit) -> Result<(), Empty> {
        self.undo.push((side, std::mem::replace(&mut self.limits[side.index()], limit)));
        self.moved[side.var().index()] = true;
        if limit.value < -self.limit(!side) { Err(Empty(side.var())) } else { Ok(()) }
    }

    pub fn mark(&self) -> Mark {
        Mark(self.undo.len(), self.imports.len())
    }

    /// Returns to `mark`, and shows each variable that widens to `widened`.
    pub fn restore(&mut self, Mark(changes, imports): Mark, mut widened: impl FnMut(Var)) {
        for (side, limit) in self.undo.drain(changes..).rev() {
            self.limits[side.index()] = limit;
            self.moved[side.var().index()] = true;
            widened(side.var());
        }
        self.imports.truncate(imports);
    }
}
