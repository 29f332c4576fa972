//! The forward and backward rules of the nonlinear operators.

use super::Narrowing;
use crate::formula::Function;
use crate::numbers::Interval;
use crate::proof::literal::Var;
use crate::solver::cdcl::{Cause, Conflict, Entry, Reason};
use crate::solver::program::Op;

/// Whether each end of the function's result depends on the same end of its argument alone.
pub fn is_monotone(function: Function) -> bool {
    function.with(|rules| rules.is_increasing() && rules.domain() == [Interval::ENTIRE])
}

impl Narrowing<'_> {
    pub(super) fn operator(&mut self, y: Var, op: &Op) -> Result<(), Conflict> {
        // Each rule reads the bounds anew, so it sees what the rules before it did.
        macro_rules! of {
            ($var:expr) => {
                self.trail.range($var)
            };
        }
        match *op {
            Op::Apply(function, x) if function.is_defined_on(of!(x)) => {
                let image = function.with(|rules| rules.image(of!(x)));
                self.restrict(y, image, y, op)?;
                if !image.is_subset(of!(y)) && self.cuts(y, image) {
                    let within = if is_monotone(function) { Interval::ENTIRE } else { of!(x) };
                    self.restrict(x, function.with(|rules| rules.preimage(of!(y), within)), y, op)?;
                }
            }
            Op::Flow(ref call) => self.restrict(y, call.image(|x| of!(x)), y, op)?,
            Op::Product([a, b]) => {
                let image = of!(a) * of!(b);
                self.restrict(y, image, y, op)?;
                if !image.is_subset(of!(y)) {
                    self.restrict(a, of!(y).cofactor(of!(b), of!(a)), y, op)?;
                    self.restrict(b, of!(y).cofactor(of!(a), of!(b)), y, op)?;
                }
            }
            Op::Max([a, b, excess]) => {
                self.restrict(y, of!(a).max(of!(b)), y, op)?;
                for (one, other, lead) in [(a, b, of!(excess)), (b, a, -of!(excess))] {
                    if lead.lo >= 0.0 || of!(other).and_below().intersect(of!(y)).is_empty() {
                        self.equate(y, one, op)?;
                    } else {
                        self.restrict(one, of!(y).and_below(), y, op)?;
                    }
                }
            }
            Op::Ite([guard, a, b]) => {
                for (branch, excluded) in [(a, !guard.is_true()), (b, guard.is_true())] {
                    if of!(branch).intersect(of!(y)).is_empty() {
                        self.trail.assign(excluded, Reason::Operator(y))?;
                    }
                }
                match self.trail.truth(guard) {
                    Some(first) => self.equate(y, if first { a } else { b }, op)?,
                    None => self.restrict(y, of!(a).hull(of!(b)), y, op)?,
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether the bounds on `y` cut more off `image` than rounding could have.
    fn cuts(&self, y: Var, image: Interval) -> bool {
        let own = |(_, entry): (usize, &Entry)| entry.reason == Reason::Operator(y);
        y.within(image).into_iter().any(|literal| {
            !literal.implies(self.trail.bound(literal.side))
                && !self.trail.history(literal.side).next().is_some_and(own)
        })
    }

    fn equate(&mut self, y: Var, x: Var, op: &Op) -> Result<(), Conflict> {
        self.restrict(y, self.trail.range(x), y, op)?;
        self.restrict(x, self.trail.range(y), y, op)
    }

    /// Like `narrow`, for a range that may be empty.
    #[inline]
    fn restrict(&mut self, var: Var, range: Interval, y: Var, op: &Op) -> Result<(), Conflict> {
        if range.is_empty() {
            let sides = op.operands().iter().chain([&y]).flat_map(|var| var.sides());
            let literals = sides.map(|side| self.trail.bound(side)).collect();
            return Err(Conflict { literals, cause: Cause::Operator(y) });
        }
        self.narrow(var, range, y)
    }
}
