//! Comparisons become bounds on shared, normalised linear terms.

use super::{Form, Lowering};
use crate::formula::Sort;
use crate::numbers::{Interval, Number};
use crate::proof::literal::{Literal, Var};
use crate::solver::program::{Atom, Op};

/// What a comparison comes down to.
pub enum Test {
    Settled(bool),
    /// An atom, and the truth value that the comparison asks of it.
    Bound(Atom, bool),
}

impl Lowering {
    /// The Boolean for `form <= 0`, or for `form < 0` if strict.
    pub(super) fn sign_test(&mut self, form: &Form, strict: bool) -> Literal {
        let test = self.normalise(form, strict);
        self.boolean_for(test)
    }

    pub(super) fn boolean_for(&mut self, test: Test) -> Literal {
        let (literal, truth) = match test {
            Test::Settled(truth) => (Literal::TRUE, truth),
            Test::Bound(atom, truth) => (self.intern(Op::Atom(Box::new(atom)), Sort::Bool).is_true(), truth),
        };
        if truth { literal } else { !literal }
    }

    /// The Boolean for `form = 0`.
    pub(super) fn equality(&mut self, form: &Form) -> Literal {
        let halves = vec![self.sign_test(form, false), !self.sign_test(form, true)];
        self.all(halves)
    }

    pub(super) fn normalise(&mut self, form: &Form, strict: bool) -> Test {
        let mut form = form.clone();
        while let Some((p, q)) = form.as_difference().and_then(|(p, q)| self.same_order(p, q)) {
            form = Form::from(p).minus(&q.into());
        }
        let form = self.merge_rows(form);
        if let Some(value) = form.as_constant() {
            return Test::Settled(value.is_negative() || (value.is_zero() && !strict));
        }
        let factor = form.normalising_factor();
        let mut scaled = form.scaled(&factor);
        let limit = -&std::mem::replace(&mut scaled.constant, Number::ZERO);
        let var = self.variable(&scaled);
        self.hints.subject.get_or_insert(var);
        // A negative factor makes `var >= limit`, the negation of `var < limit`.
        let truth = !factor.is_negative();
        let strict = strict == truth;
        if self.program.sort(var) == Sort::Int {
            let limit = if strict && limit.is_integer() { &limit - &Number::ONE } else { limit.floor() };
            return Test::Bound(Atom { var, limit, strict: false }, truth);
        }
        Test::Bound(Atom { var, limit, strict }, truth)
    }

    /// Two simpler variables that compare as `p` and `q` do: the arguments of one increasing
    /// function, or the other factors of two products with a common positive factor.
    fn same_order(&self, p: Var, q: Var) -> Option<(Var, Var)> {
        let is_positive = |var: Var| self.evident_range(&var.into(), 4).is_subset(Interval::POSITIVE);
        match (self.program.op(p), self.program.op(q)) {
            _ if !self.rewrite => None,
            (&Op::Apply(f, x), &Op::Apply(g, y)) => {
                (f == g && f.is_defined_on(Interval::ENTIRE) && f.with(|f| f.is_increasing()))
                    .then_some((x, y))
            }
            (Op::Product(left), Op::Product(right)) => [(0, 0), (0, 1), (1, 0), (1, 1)]
                .into_iter()
                .find(|&(i, j)| left[i] == right[j] && is_positive(left[i]))
                .map(|(i, j)| (left[1 - i], right[1 - j])),
            _ => None,
        }
    }

    /// Combines two rows over mostly the same operands, such as two outputs of a network, into one row.
    /// Intervals bound that more tightly, because weights of opposite signs cancel.
    fn merge_rows(&self, form: Form) -> Form {
        let [(p, a), (q, b)] = &form.summands[..] else { return form };
        let (left, right) = (self.expand(*p), self.expand(*q));
        let merged = Form::combine([(a.clone(), &left), (b.clone(), &right)], form.constant.clone());
        let overlaps = 4 * merged.summands.len() <= 3 * (left.summands.len() + right.summands.len());
        if overlaps { merged } else { form }
    }
}
