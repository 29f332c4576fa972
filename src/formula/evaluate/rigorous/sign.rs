//! The sign of a difference. Where enclosures overlap, the terms' structure may still settle it.
//!
//! A sign is an interval that holds some positive multiple of the difference.

use std::cell::Cell;
use std::collections::BTreeMap;

use super::Evaluation;
use crate::formula::evaluate::Slot;
use crate::formula::{Function, Node, Term};
use crate::numbers::{Interval, Number};

/// How many operations deep two terms are compared.
const DEPTH: usize = 6;

/// How many pairs of terms one question may expand.
const MAX_COMPARISONS: usize = 60;

/// How many summands one difference may be expanded into, beyond what the plan's longest sum needs.
pub(super) const MAX_SUMMANDS: usize = 5000;

/// A rational with more bits than this counts as long.
const LONG_BITS: usize = 1024;

/// Up to this many summands are searched pairwise for equal values.
const FEW_SUMMANDS: usize = 6;

/// A difference, with sums multiplied out and all that is exact moved into the constant.
struct Form {
    summands: Vec<(Number, Term)>,
    constant: Number,
}

impl Form {
    /// Its one term, and the value at which that makes it zero.
    fn solved(&self) -> Option<(Term, Number)> {
        let [(weight, term)] = &self.summands[..] else { return None };
        Some((*term, (-&self.constant).checked_div(weight)?))
    }

    fn is_multiple_of(&self, other: &Self) -> bool {
        let (Some((a, _)), Some((b, _))) = (self.summands.first(), other.summands.first()) else {
            return false;
        };
        self.summands.len() == other.summands.len()
            && self.summands.iter().zip(&other.summands).all(|((x, s), (y, t))| s == t && x * b == y * a)
            && &self.constant * b == &other.constant * a
    }
}

/// Two terms that are taken to be equal.
pub(super) struct Equation {
    pair: [Term; 2],
    form: Option<Form>,
}

fn sign_of(range: Interval) -> Interval {
    let end = |end: f64, outward: f64| if end * outward > 0.0 { outward } else { 0.0 };
    let (lo, hi) = (end(range.lo, f64::NEG_INFINITY), end(range.hi, f64::INFINITY));
    Interval::new(lo, !range.contains(0.0), hi, !range.contains(0.0))
}

fn is_settled(sign: Interval) -> bool {
    sign == Interval::ZERO || !sign.contains(0.0)
}

impl Evaluation<'_> {
    /// The sign of `a - b`.
    pub fn sign(&self, a: Term, b: Term) -> Interval {
        self.comparisons.set(MAX_COMPARISONS);
        self.sign_within(DEPTH, a, b)
    }

    /// The same for two slots. Their enclosures are usually apart, which needs no look at the terms.
    #[inline]
    pub(super) fn sign_at(&self, a: Slot, b: Slot) -> Interval {
        let (x, y) = (self.at(a).enclosure(), self.at(b).enclosure());
        if x.hi < y.lo {
            -Interval::POSITIVE
        } else if y.hi < x.lo {
            Interval::POSITIVE
        } else {
            self.sign(self.plan.order[a], self.plan.order[b])
        }
    }

    pub(super) fn equation(&self, pair: [Term; 2]) -> Equation {
        self.comparisons.set(MAX_COMPARISONS);
        Equation { pair, form: self.difference(DEPTH, pair[0], pair[1]) }
    }

    fn sign_within(&self, depth: usize, a: Term, b: Term) -> Interval {
        let (x, y) = (self.value(a), self.value(b));
        if let Some((x, y)) = x.exact().zip(y.exact()) {
            return sign_of(Interval::point(f64::from(x.cmp(y) as i8)));
        }
        let precise = self.ball_difference(self.plan.slot(a), self.plan.slot(b));
        let rough = sign_of((x.enclosure() - y.enclosure()).intersect(precise.unwrap_or(Interval::ENTIRE)));
        if is_settled(rough) {
            return rough;
        }
        if a == b
            || self.is_definition(a, b)
            || self.equations.iter().any(|known| known.pair == [a, b] || known.pair == [b, a])
        {
            return Interval::ZERO;
        }
        if let Some(difference) = (depth == DEPTH).then(|| self.rational_difference(a, b)).flatten() {
            return sign_of(Interval::point(f64::from(difference.cmp(&Number::ZERO) as i8)));
        }
        let has_budget = self.comparisons.replace(self.comparisons.get().saturating_sub(1)) > 0;
        let form = depth.checked_sub(1).filter(|_| has_budget).and_then(|depth| self.difference(depth, a, b));
        form.map_or(rough, |form| rough.intersect(self.sign_of_form(depth - 1, &form)))
    }

    /// `a - b` as a form. If exact values turn out too long to compute with, it tries again without
    /// them, since the terms may cancel all the same.
    fn difference(&self, depth: usize, a: Term, b: Term) -> Option<Form> {
        let meets_long_value = Cell::new(false);
        let any = |value: &Number| {
            meets_long_value.set(meets_long_value.get() || value.ratio_bits() > LONG_BITS);
            true
        };
        self.expand(depth, [a, b], &any).or_else(|| {
            meets_long_value
                .get()
                .then(|| self.expand(depth, [a, b], &|value| value.ratio_bits() <= LONG_BITS))?
        })
    }

    /// Expands the latest term first, so that what the two sides share cancels unexpanded. The exact
    /// values that `folds` accepts join the constant.
    fn expand(&self, depth: usize, [a, b]: [Term; 2], folds: &dyn Fn(&Number) -> bool) -> Option<Form> {
        let mut form = Form { summands: Vec::new(), constant: self.sign_budget.charge(Number::ZERO)? };
        let mut pending = BTreeMap::new();
        let mut added = 0;
        let mut add = |pending: &mut BTreeMap<Slot, Number>, weight: &Number, term: Term| {
            let total = pending.entry(self.plan.slot(term)).or_insert(Number::ZERO);
            *total = self.sign_budget.charge(&*total + weight)?;
            added += 1;
            (added <= self.max_summands).then_some(())
        };
        add(&mut pending, &Number::ONE, a)?;
        add(&mut pending, &Number::MINUS_ONE, b)?;
        while let Some((slot, weight)) = pending.pop_last() {
            let term = self.plan.order[slot];
            if weight.is_zero() {
                continue;
            }
            if let Some(value) = self.value(term).exact().filter(|value| folds(value)) {
                form.constant = self.sign_budget.charge(&form.constant + &(&weight * value))?;
            } else if let Node::Sum(sum) = self.plan.formula.node(term) {
                form.constant = self.sign_budget.charge(&form.constant + &(&weight * &sum.constant))?;
                sum.summands().try_for_each(|(factor, x)| add(&mut pending, &(&weight * &factor), x))?;
            } else if let Some((factor, inner)) = self.as_multiple(term) {
                add(&mut pending, &(&weight * &factor), inner)?;
            } else if let Some(size) = self.twelfths(term)
                && let Some((total, unit)) =
                    form.summands.iter_mut().find_map(|(total, x)| Some((total, self.twelfths(*x)?)))
            {
                *total = &*total + &(&(&weight * &size) / &unit);
            } else {
                form.summands.push((weight, term));
            }
        }
        if form.summands.len() <= FEW_SUMMANDS {
            self.merge_equals(depth, &mut form.summands);
        }
        Some(form)
    }

    /// `term` as an exact multiple of one of its inputs.
    pub(super) fn as_multiple(&self, term: Term) -> Option<(Number, Term)> {
        let exact = |term: Term| self.value(term).exact().cloned();
        match *self.plan.formula.node(term) {
            Node::Variable(_) => Some((Number::ONE, *self.plan.definitions.get(&term)?)),
            Node::Ite([condition, a, b]) => {
                Some((Number::ONE, if self.value(condition).truth()? { a } else { b }))
            }
            Node::Product([a, b]) => exact(a).map(|a| (a, b)).or_else(|| Some((exact(b)?, a))),
            Node::Quotient([a, b]) => Some((Number::ONE.checked_div(&exact(b)?)?, a)),
            Node::Apply(Function::Abs | Function::Relu, x) if self.range(x).lo >= 0.0 => {
                Some((Number::ONE, x))
            }
            Node::Apply(Function::Abs, x) if self.range(x).hi <= 0.0 => Some((Number::MINUS_ONE, x)),
            Node::Min([a, b]) | Node::Max([a, b]) => {
                let (x, y) = (self.range(a), self.range(b));
                let is_min = matches!(self.plan.formula.node(term), Node::Min(_));
                (x.hi <= y.lo || y.hi <= x.lo)
                    .then_some((Number::ONE, if (x.hi <= y.lo) == is_min { a } else { b }))
            }
            _ => None,
        }
    }

    fn merge_equals(&self, depth: usize, summands: &mut Vec<(Number, Term)>) {
        for index in 0..summands.len() {
            let (weight, term) = summands[index].clone();
            let equals = |other: Term| {
                !self.range(term).intersect(self.range(other)).is_empty()
                    && self.sign_by_operands(depth, term, other) == Some(Interval::ZERO)
            };
            if let Some((total, _)) = summands[index + 1..].iter_mut().find(|(_, other)| equals(*other)) {
                *total = &*total + &weight;
                summands[index].0 = Number::ZERO;
            }
        }
        summands.retain(|(weight, _)| !weight.is_zero());
    }

    fn sign_of_form(&self, depth: usize, form: &Form) -> Interval {
        let on_circle = |known: &Form| {
            form.solved()
                .zip(known.solved())
                .is_some_and(|((x, a), (y, b))| self.follows_on_circle((x, &a), (y, &b)))
        };
        if self
            .equations
            .iter()
            .flat_map(|known| &known.form)
            .any(|known| form.is_multiple_of(known) || on_circle(known))
        {
            return Interval::ZERO;
        }
        let scaled = form.summands.iter().map(|(weight, term)| weight.enclosure() * self.range(*term));
        let sign = sign_of(scaled.fold(form.constant.enclosure(), |a, b| a + b));
        let closer = match &form.summands[..] {
            _ if is_settled(sign) => None,
            [(c, a), (d, b)] if form.constant.is_zero() && *c == -d => {
                self.sign_by_operands(depth, *a, *b).map(|sign| sign * c.enclosure())
            }
            _ => None,
        };
        let sign = closer.map_or(sign, |closer| sign.intersect(sign_of(closer)));
        if is_settled(sign) { sign } else { self.sign_by_logarithms(form).unwrap_or(sign) }
    }

    /// The sign of `a - b`, for two applications of one operation.
    fn sign_by_operands(&self, depth: usize, a: Term, b: Term) -> Option<Interval> {
        let formula = self.plan.formula;
        let sign = |x: Term, y: Term| self.sign_within(depth, x, y);
        let specified = [a, b].iter().all(|&term| formula.is_specified(term, |x| self.range(x)));
        let difference = match (formula.node(a), formula.node(b)) {
            (&Node::Apply(f, x), &Node::Apply(g, y)) if f == g => {
                let increasing = specified && f.with(|rules| rules.is_increasing());
                Some(sign(x, y)).filter(|&sign| increasing || sign == Interval::ZERO)
            }
            (&Node::Product([p, q]), &Node::Product([r, s])) => {
                [[p, q, r, s], [p, q, s, r], [q, p, r, s], [q, p, s, r]]
                    .into_iter()
                    .find(|&[shared, _, same, _]| sign(shared, same) == Interval::ZERO)
                    .map(|[shared, x, _, y]| self.range(shared) * sign(x, y))
            }
            (&Node::Quotient([p, q]), &Node::Quotient([r, s])) if specified => {
                let (dividends, divisors) = (sign(p, r), sign(s, q));
                if divisors == Interval::ZERO {
                    Some(dividends * self.range(q))
                } else {
                    (dividends == Interval::ZERO)
                        .then(|| divisors * self.range(p) * self.range(q) * self.range(s))
                }
            }
            _ => None,
        };
        difference.map(sign_of)
    }

    /// Compares two parts of opposite sign whose magnitudes lie beyond the range of doubles.
    fn sign_by_logarithms(&self, form: &Form) -> Option<Interval> {
        let part = |(weight, term): &(Number, Term)| {
            let sign = sign_of(weight.enclosure() * self.range(*term));
            (sign, weight.enclosure().abs().ln() + self.log_magnitude(DEPTH, *term))
        };
        let constant = form.constant.enclosure();
        let ((first_sign, first), (second_sign, second)) = match &form.summands[..] {
            [a, b] if form.constant.is_zero() => (part(a), part(b)),
            [a] => (part(a), (sign_of(constant), constant.abs().ln())),
            _ => return None,
        };
        let opposed = !first_sign.contains(0.0) && first_sign == -second_sign;
        let sign = sign_of((first - second) * first_sign);
        (opposed && !sign.contains(0.0)).then_some(sign)
    }

    /// Encloses `ln |term|` where the term is not zero.
    fn log_magnitude(&self, depth: usize, term: Term) -> Interval {
        let direct = self.range(term).abs().ln();
        if depth == 0 || self.range(term).contains(0.0) {
            return direct;
        }
        let of = |operand: Term| self.log_magnitude(depth - 1, operand);
        direct.intersect(match self.plan.formula.node(term) {
            Node::Variable(_) => self.plan.definitions.get(&term).map_or(direct, |&inner| of(inner)),
            Node::Apply(Function::Exp, x) => self.range(*x),
            Node::Apply(Function::Power(exponent), x) => of(*x).scaled(f64::from(*exponent)),
            Node::Product([a, b]) => of(*a) + of(*b),
            Node::Quotient([a, b]) if !self.range(*b).contains(0.0) => of(*a) - of(*b),
            Node::Sum(sum) if sum.operands.len() == 1 && sum.constant.is_zero() => {
                sum.weights.get(0).enclosure().abs().ln() + of(sum.operands[0])
            }
            _ => direct,
        })
    }
}
