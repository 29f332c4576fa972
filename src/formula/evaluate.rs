//! Rigorous evaluation: exact where the terms are rational, in intervals otherwise.

use rustc_hash::FxHashMap;

use super::{Formula, Function, Node, Relation, Sort, Sum, Term, Weights};
use crate::interval::{Interval, Number, round};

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

    fn enclosed(range: Interval) -> Self {
        let exact = Number::from_f64(range.lo).filter(|_| range.is_point());
        exact.map_or(Self::Within(range), Self::Exact)
    }

    fn exact(&self) -> Option<&Number> {
        if let Self::Exact(value) = self { Some(value) } else { None }
    }

    fn truth(&self) -> Option<bool> {
        if let Self::Truth(value) = self { Some(*value) } else { None }
    }
}

/// Values for variables. One that has neither a value nor a definition may be anything.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    pub values: FxHashMap<Term, Value>,
    /// Variables that equal a term. These form no cycle.
    pub definitions: std::sync::Arc<FxHashMap<Term, Term>>,
}

/// Rows longer than this are enclosed first, since exact sums over a whole network are slow.
const SHORT_ROW: usize = 16;

/// Exact values that outgrow this many bits give way to their enclosures.
const MAX_BITS: usize = super::function::MAX_EXACT_BITS;

impl Formula {
    /// The values of `roots`. Long rows are summed exactly only if a Boolean root needs that.
    pub fn evaluate(&self, roots: &[Term], assignment: &Assignment) -> Vec<Value> {
        let order = Self::postorder(roots, |term| match assignment.definitions.get(&term) {
            Some(definition) => std::slice::from_ref(definition),
            None => self.node(term).operands(),
        });
        let run = |longest_exact: usize| {
            let mut evaluation =
                Evaluation { formula: self, values: FxHashMap::default(), longest_exact, list: None };
            for &term in &order {
                let value = match (assignment.definitions.get(&term), assignment.values.get(&term)) {
                    (Some(definition), _) => evaluation.values[definition].clone(),
                    (None, Some(value)) if self.is_variable(term) => value.clone(),
                    _ => evaluation.value_of(term),
                };
                evaluation.values.insert(term, value);
            }
            roots.iter().map(|root| evaluation.values[root].clone()).collect::<Vec<_>>()
        };
        let quick = run(SHORT_ROW);
        let has_long_row = || order.iter().any(|&term| self.node(term).operands().len() > SHORT_ROW);
        if quick.contains(&Value::Undecided) && has_long_row() { run(usize::MAX) } else { quick }
    }
}

struct Evaluation<'a> {
    formula: &'a Formula,
    values: FxHashMap<Term, Value>,
    longest_exact: usize,
    /// The enclosures of the operand list used last, which the next row probably shares.
    list: Option<(&'a [Term], Vec<Interval>)>,
}

impl<'a> Evaluation<'a> {
    fn value_of(&mut self, term: Term) -> Value {
        let formula = self.formula;
        let of = |operand: &Term| &self.values[operand];
        match formula.node(term) {
            Node::Truth(value) => Value::Truth(*value),
            Node::Constant(value) => Value::Exact(value.clone()),
            Node::Variable(_) if formula.sort(term) == Sort::Bool => Value::Undecided,
            Node::Variable(_) | Node::Unspecified(..) => Value::Within(Interval::ENTIRE),
            Node::Sum(sum) => self.sum(sum),
            Node::Product([a, b]) => binary(of(a), of(b), |a, b| Some(a * b), |a, b| a * b),
            Node::Quotient([_, b]) if of(b).enclosure().contains(0.0) => Value::Within(Interval::ENTIRE),
            Node::Quotient([a, b]) => binary(of(a), of(b), Number::checked_div, |a, b| a / b),
            Node::Apply(function, x) => apply(*function, of(x)),
            Node::Min([a, b]) => binary(of(a), of(b), |a, b| Some(a.min(b).clone()), Interval::min),
            Node::Max([a, b]) => binary(of(a), of(b), |a, b| Some(a.max(b).clone()), Interval::max),
            Node::Ite([condition, a, b]) => match of(condition).truth() {
                Some(first) => of(if first { a } else { b }).clone(),
                None => Value::enclosed(of(a).enclosure().hull(of(b).enclosure())),
            },
            Node::Compare(relation, [a, b]) => boolean(compare(*relation, of(a), of(b))),
            Node::Not(a) => boolean(of(a).truth().map(|value| !value)),
            Node::And(list) => connect(true, list.iter().map(of)),
            Node::Or(list) => connect(false, list.iter().map(of)),
            Node::Iff([a, b]) => boolean(of(a).truth().zip(of(b).truth()).map(|(a, b)| a == b)),
        }
    }

    fn sum(&mut self, sum: &'a Sum) -> Value {
        let of = |operand: Term| &self.values[&operand];
        if sum.operands.len() <= self.longest_exact {
            let add = |total: Number, (weight, operand)| Some(&total + &(&weight * of(operand).exact()?));
            if let Some(total) = sum.summands().try_fold(sum.constant.clone(), add) {
                return bounded_size(total);
            }
        }
        if let (Weights::Doubles(weights), true) = (&sum.weights, sum.operands.len() > SHORT_ROW) {
            if !self.list.as_ref().is_some_and(|(list, _)| std::ptr::eq(*list, &*sum.operands)) {
                self.list = Some((&sum.operands, sum.operands.iter().map(|&x| of(x).enclosure()).collect()));
            }
            let ranges = self.list.as_ref().map_or(&[][..], |(_, ranges)| ranges);
            let total = dot(weights, ranges);
            if total.is_bounded() {
                return Value::Within(total + sum.constant.enclosure());
            }
        }
        let scaled = |(weight, operand): (Number, Term)| weight.enclosure() * of(operand).enclosure();
        Value::enclosed(sum.summands().map(scaled).fold(sum.constant.enclosure(), |a, b| a + b))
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

fn bounded_size(value: Number) -> Value {
    let fits = value.as_f64().is_some() || value.bits() <= MAX_BITS;
    if fits { Value::Exact(value) } else { Value::Within(value.enclosure()) }
}

fn binary(
    a: &Value,
    b: &Value,
    exact: impl Fn(&Number, &Number) -> Option<Number>,
    enclose: impl Fn(Interval, Interval) -> Interval,
) -> Value {
    let result = a.exact().zip(b.exact()).and_then(|(a, b)| exact(a, b));
    result.map_or_else(|| Value::enclosed(enclose(a.enclosure(), b.enclosure())), bounded_size)
}

fn apply(function: Function, x: &Value) -> Value {
    let exact = x.exact().and_then(|x| function.exact(x));
    exact.map_or_else(|| Value::enclosed(function.enclose(x.enclosure())), Value::Exact)
}

fn compare(relation: Relation, a: &Value, b: &Value) -> Option<bool> {
    if let Some((a, b)) = a.exact().zip(b.exact()) {
        return Some(relation.holds(a.cmp(b)));
    }
    let difference = a.enclosure() - b.enclosure();
    let allowed = match relation {
        Relation::Less => -Interval::POSITIVE,
        Relation::LessEqual => -Interval::NONNEGATIVE,
        Relation::Equal => Interval::ZERO,
    };
    if difference.intersect(allowed).is_empty() {
        Some(false)
    } else {
        difference.is_subset(allowed).then_some(true)
    }
}

fn boolean(value: Option<bool>) -> Value {
    value.map_or(Value::Undecided, Value::Truth)
}

fn connect<'a>(neutral: bool, operands: impl Iterator<Item = &'a Value>) -> Value {
    let mut result = Value::Truth(neutral);
    for operand in operands {
        match operand.truth() {
            Some(value) if value != neutral => return Value::Truth(value),
            Some(_) => {}
            None => result = Value::Undecided,
        }
    }
    result
}
