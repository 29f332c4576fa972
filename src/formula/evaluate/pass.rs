//! One pass over a plan, which gives each term its value.

use std::cell::Cell;

use super::partial::Application;
use super::plan::SHORT_ROW;
use super::sign::Equation;
use super::{Assignment, Plan, Value};
use crate::formula::function::MAX_EXACT_BITS;
use crate::formula::{Function, Node, Relation, Sort, Sum, Term, Weights};
use crate::numbers::{Interval, Number, round};

/// How much is computed in rationals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    Intervals,
    ShortRows,
    AllRows,
}

/// The exact work that a pass may do, in operations on small rationals, before it carries on in
/// intervals: this much, and a little more for each term.
const FUEL: usize = 400_000;

/// The values of a plan's terms. Each holds at every point that the assignment admits.
pub struct Evaluation<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) assignment: &'a Assignment,
    pub(super) equations: Vec<Equation>,
    /// The operations so far that may lie outside their domains.
    pub(super) applications: Vec<Application<'a>>,
    pub(super) fuel: Cell<usize>,
    /// How many more pairs of terms the present search for a sign may compare.
    pub(super) comparisons: Cell<usize>,
    effort: Effort,
    values: Vec<Value>,
    /// The enclosures of the long operand list used last, which the next row probably shares.
    list: (&'a [Term], Vec<Interval>),
}

impl<'a> Plan<'a> {
    pub fn evaluate(&'a self, assignment: &'a Assignment, effort: Effort) -> Evaluation<'a> {
        Evaluation::run(self, assignment, effort, Vec::new())
    }
}

impl<'a> Evaluation<'a> {
    fn run(plan: &'a Plan<'a>, assignment: &'a Assignment, effort: Effort, equations: Vec<Equation>) -> Self {
        let fuel = Cell::new(if effort == Effort::Intervals { 0 } else { FUEL + 16 * plan.order.len() });
        let (applications, values) = (Vec::new(), Vec::with_capacity(plan.order.len()));
        let list = (&[][..], Vec::new());
        let mut evaluation = Self {
            plan,
            assignment,
            equations,
            applications,
            fuel,
            comparisons: Cell::new(0),
            effort,
            values,
            list,
        };
        for &term in &plan.order {
            let value = evaluation.compute(term);
            evaluation.values.push(value);
        }
        evaluation
    }

    /// The values at those points only where the two terms of each pair are equal.
    pub fn assuming(&self, pairs: &[[Term; 2]]) -> Self {
        let equations = pairs.iter().map(|&pair| self.equation(pair)).collect();
        Self::run(self.plan, self.assignment, self.effort, equations)
    }

    pub fn value(&self, term: Term) -> &Value {
        &self.values[self.plan.slot(term)]
    }

    pub fn range(&self, term: Term) -> Interval {
        self.value(term).enclosure()
    }

    /// What the assignment says of a free variable, or of an operation outside its domain.
    pub(super) fn given(&self, term: Term) -> Value {
        match (self.assignment.values.get(&term), self.plan.formula.sort(term), self.assignment.total) {
            (Some(value), ..) => value.clone(),
            (None, Sort::Bool, true) => Value::Truth(false),
            (None, Sort::Bool, false) => Value::Undecided,
            (None, _, true) => Value::Exact(Number::ZERO),
            (None, _, false) => Value::Within(Interval::ENTIRE),
        }
    }

    /// Pays for having computed `number`, and passes it on if that could be afforded.
    pub(super) fn charge(&self, number: Number) -> Option<Number> {
        let bits = number.ratio_bits();
        let left = self.fuel.get().checked_sub(1 + bits / 128 + (bits / 512).pow(2));
        self.fuel.set(left.unwrap_or(0));
        (left.is_some() && bits <= MAX_EXACT_BITS).then_some(number)
    }

    /// The value of `term`, if it is exact and there is fuel left to compute with it.
    fn operand(&self, term: Term) -> Option<&Number> {
        if self.fuel.get() > 0 { self.value(term).exact() } else { None }
    }

    fn compute(&mut self, term: Term) -> Value {
        if let Some(value) = self.outside_domain(term) {
            return value;
        }
        let truth = |operand: &Term| self.value(*operand).truth();
        match self.plan.formula.node(term) {
            Node::Truth(value) => Value::Truth(*value),
            Node::Constant(value) => Value::Exact(value.clone()),
            Node::Variable(_) | Node::Unspecified(..) => match self.plan.definitions.get(&term) {
                Some(&definition) => self.value(definition).clone(),
                None => self.given(term),
            },
            Node::Sum(sum) => self.sum(sum),
            Node::Product(pair) => self.binary(*pair, |a, b| Some(a * b), |a, b| a * b),
            Node::Quotient(pair) => self.binary(*pair, Number::checked_div, |a, b| a / b),
            Node::Apply(function, x) => self.apply(*function, *x),
            Node::Min([a, b]) => self.extreme([*a, *b], self.sign(*a, *b), Interval::min),
            Node::Max([a, b]) => self.extreme([*a, *b], self.sign(*b, *a), Interval::max),
            Node::Ite([condition, a, b]) => match truth(condition) {
                Some(first) => self.value(if first { *a } else { *b }).clone(),
                None => self.value(*a).hull(self.value(*b)),
            },
            Node::Compare(relation, [a, b]) => boolean(holds(*relation, self.sign(*a, *b))),
            Node::Not(a) => boolean(truth(a).map(|value| !value)),
            Node::And(list) => boolean(connect(true, list.iter().map(truth))),
            Node::Or(list) => boolean(connect(false, list.iter().map(truth))),
            Node::Iff([a, b]) => boolean(truth(a).zip(truth(b)).map(|(a, b)| a == b)),
        }
    }

    fn sum(&mut self, sum: &'a Sum) -> Value {
        let is_long = sum.operands.len() > SHORT_ROW;
        if (!is_long || self.effort == Effort::AllRows) && self.fuel.get() > 0 {
            let add = |total: Number, (weight, operand): (Number, Term)| {
                self.charge(&total + &(&weight * self.operand(operand)?))
            };
            if let Some(total) = sum.summands().try_fold(sum.constant.clone(), add) {
                return Value::Exact(total);
            }
        }
        if let (Weights::Doubles(weights), true) = (&sum.weights, is_long) {
            if !std::ptr::eq(self.list.0, &*sum.operands) {
                self.list = (&sum.operands, sum.operands.iter().map(|&x| self.range(x)).collect());
            }
            let total = dot(weights, &self.list.1);
            if total.is_bounded() {
                return Value::Within(total + sum.constant.enclosure());
            }
        }
        let scaled = |(weight, operand): (Number, Term)| match weight.as_f64() {
            Some(weight) => self.range(operand).scaled(weight),
            None => weight.enclosure() * self.range(operand),
        };
        Value::enclosed(sum.summands().map(scaled).fold(sum.constant.enclosure(), |a, b| a + b))
    }

    fn binary(
        &self,
        [a, b]: [Term; 2],
        exact: impl Fn(&Number, &Number) -> Option<Number>,
        enclose: impl Fn(Interval, Interval) -> Interval,
    ) -> Value {
        let result = self.operand(a).zip(self.operand(b)).and_then(|(a, b)| self.charge(exact(a, b)?));
        result.map_or_else(|| Value::enclosed(enclose(self.range(a), self.range(b))), Value::Exact)
    }

    fn apply(&self, function: Function, x: Term) -> Value {
        let exact = self.operand(x).and_then(|x| self.charge(function.exact(&self.charge(x.clone())?)?));
        exact.map_or_else(|| Value::enclosed(function.enclose(self.range(x))), Value::Exact)
    }

    /// The first of the pair where `sign` is negative, and the second where it is positive.
    fn extreme(
        &self,
        [a, b]: [Term; 2],
        sign: Interval,
        enclose: fn(Interval, Interval) -> Interval,
    ) -> Value {
        if sign.hi <= 0.0 || sign.lo >= 0.0 {
            self.value(if sign.hi <= 0.0 { a } else { b }).clone()
        } else {
            Value::enclosed(enclose(self.range(a), self.range(b)))
        }
    }
}

/// Sums in round-to-nearest, then widens by the a-priori error bound.
fn dot(weights: &[f64], ranges: &[Interval]) -> Interval {
    let (mut low, mut high, mut magnitude) = (0.0, 0.0, 0.0);
    for (weight, range) in weights.iter().zip(ranges) {
        let (a, b) = (weight * range.lo, weight * range.hi);
        low += if a < b { a } else { b };
        high += if a < b { b } else { a };
        magnitude += a.abs() + b.abs();
    }
    let above = |computed: f64| round::above(computed, magnitude, weights.len());
    Interval::closed(-above(-low), above(high))
}

/// Whether a number with this sign stands in `relation` to zero.
fn holds(relation: Relation, sign: Interval) -> Option<bool> {
    let allowed = match relation {
        Relation::Less => -Interval::POSITIVE,
        Relation::LessEqual => -Interval::NONNEGATIVE,
        Relation::Equal => Interval::ZERO,
    };
    if sign.intersect(allowed).is_empty() { Some(false) } else { sign.is_subset(allowed).then_some(true) }
}

fn boolean(value: Option<bool>) -> Value {
    value.map_or(Value::Undecided, Value::Truth)
}

fn connect(neutral: bool, operands: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(neutral);
    for operand in operands {
        match operand {
            Some(value) if value != neutral => return operand,
            Some(_) => {}
            None => result = None,
        }
    }
    result
}
