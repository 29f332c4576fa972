//! The three ways to state a sigmoid.

use super::{Formula, Function, Sort, Term};
use crate::numbers::{Interval, Number};

/// How a sigmoid is stated to the solver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// One operator with its own propagator.
    Dedicated,
    /// `1 / (1 + exp(-x))` from the general operators.
    Compositional,
    /// A staircase of boxes around the graph. It admits more than the sigmoid does.
    Approximate,
}

/// The staircase has this many steps of one half on each side of zero.
const STEPS: i32 = 16;

impl Formula {
    /// A term for the sigmoid of `x`, and the constraints that must be asserted with it.
    /// Under [`Encoding::Approximate`] the term is a new variable.
    pub fn encode_sigmoid(&mut self, encoding: Encoding, x: Term) -> (Term, Vec<Term>) {
        match encoding {
            Encoding::Dedicated => (self.apply(Function::Sigmoid, x), Vec::new()),
            Encoding::Compositional => {
                let negated = self.negate(x);
                let decay = self.apply(Function::Exp, negated);
                let divisor = self.affine(Number::ONE, decay, Number::ONE);
                (self.apply(Function::Reciprocal, divisor), Vec::new())
            }
            Encoding::Approximate => {
                let y = self.variable("sigmoid", Sort::Real);
                (y, self.staircase(x, y))
            }
        }
    }

    fn staircase(&mut self, x: Term, y: Term) -> Vec<Term> {
        let edge = |step: i32| {
            if step.abs() > STEPS { f64::from(step) * f64::INFINITY } else { f64::from(step) / 2.0 }
        };
        let mut constraints = vec![self.within(y, Interval::closed(0.0, 1.0))];
        for step in -STEPS - 1..=STEPS {
            let arguments = Interval::new(edge(step), false, edge(step + 1), true);
            let values = arguments.sigmoid();
            let on_step = self.within(x, arguments);
            let in_box = self.within(y, Interval::new(values.lo, false, values.hi, step < STEPS));
            constraints.push(self.implies(on_step, in_box));
        }
        constraints
    }

    /// Says that `term` lies in the nonempty `range`.
    pub fn within(&mut self, term: Term, range: Interval) -> Term {
        let mut ends = Vec::new();
        if let Some(lo) = Number::from_f64(range.lo).map(|lo| self.constant(lo)) {
            ends.push(if range.lo_open { self.less(lo, term) } else { self.less_equal(lo, term) });
        }
        if let Some(hi) = Number::from_f64(range.hi).map(|hi| self.constant(hi)) {
            ends.push(if range.hi_open { self.less(term, hi) } else { self.less_equal(term, hi) });
        }
        self.and(ends)
    }
}
