//! The exact mean of a product of terms over random inputs. A condition counts as 0 or 1.
//!
//! A box of values is halved until interval evaluation gives every factor one value on it, so a
//! range of a billion values can take thirty steps. Boxes that leave the same residual formula share
//! their answer, as in the component caching of model counters. So a sum of dice takes steps for
//! each partial sum rather than for each throw.

use rustc_hash::FxHashMap;

use super::distribution::{Span, WeightTable};
use crate::formula::{Assignment, Effort, Evaluation, Formula, Node, Plan, Term, TermMap, Value};
use crate::numbers::{Interval, Number};
use crate::solver::Deadline;

/// The most answers in the cache of one count.
const MAX_KNOWN: usize = 1 << 18;

pub const ZERO: Value = Value::Exact(Number::ZERO);
pub const ONE: Value = Value::Exact(Number::ONE);

/// One token of the residual formula, which is what remains of the factors on a box. The list of
/// tokens is the key of the cache.
#[derive(PartialEq, Eq, Hash)]
enum Residual {
    Factor(Term),
    Open(Term),
    Settled(Number),
    Ranging(Span),
}

struct Count<'a> {
    plan: &'a Plan<'a>,
    /// Each random input, with its side of the present box.
    sides: TermMap<(&'a WeightTable, Span)>,
    assignment: Assignment,
    known: FxHashMap<Vec<Residual>, Value>,
    deadline: &'a Deadline,
    is_cut_short: bool,
}

/// Gives the mean, and whether the deadline made it a range. `assignment` has the ordinary inputs.
pub fn mean<'a>(
    formula: &Formula,
    factors: &[Term],
    random: impl Iterator<Item = (Term, &'a WeightTable)>,
    assignment: Assignment,
    deadline: &Deadline,
) -> (Value, bool) {
    let plan = &Plan::new(formula, assignment.definitions.clone(), factors, |_| Vec::new());
    let (sides, known) = Default::default();
    let mut count = Count { plan, sides, assignment, known, deadline, is_cut_short: false };
    random.for_each(|(input, distribution)| count.set(input, distribution, distribution.support()));
    (count.mean(factors), count.is_cut_short)
}

impl<'a> Count<'a> {
    fn set(&mut self, input: Term, distribution: &'a WeightTable, span: Span) {
        let value = match span.ends() {
            [only, _] if span.size() == 1 => Value::Exact(only),
            _ => Value::Within(Interval::closed(span.low as f64, span.high as f64)),
        };
        self.assignment.values.insert(input, value);
        self.sides.insert(input, (distribution, span));
    }

    /// The mean, given that the inputs lie in the present box.
    fn mean(&mut self, factors: &[Term]) -> Value {
        let evaluation = self.plan.evaluate(&self.assignment, Effort::ShortRows);
        let (mut known, mut open) = (ONE, Vec::new());
        for &factor in factors {
            match settled(evaluation.value(factor)) {
                Some(value) if value.is_zero() => return ZERO,
                Some(value) => known = multiply(&known, &Value::Exact(value)),
                None => open.push(factor),
            }
        }
        if let [only] = open[..]
            && let Some((distribution, span)) = self.sides.get(&only)
        {
            return multiply(&known, &Value::Exact(distribution.mean(*span)));
        }
        if open.is_empty() {
            return known;
        }
        let (residual, narrowest) = self.residual(&evaluation, &open);
        self.is_cut_short |= self.deadline.is_past();
        let rest = match narrowest.filter(|_| !self.is_cut_short) {
            Some(input) => self.split(input, &open, residual),
            None => {
                let values = self.plan.formula.evaluate(&open, &self.assignment);
                let number =
                    |value: Value| settled(&value).map_or(Value::Within(value.enclosure()), Value::Exact);
                values.into_iter().map(number).fold(ONE, |product, factor| multiply(&product, &factor))
            }
        };
        multiply(&known, &rest)
    }

    fn split(&mut self, input: Term, factors: &[Term], residual: Vec<Residual>) -> Value {
        if let Some(mean) = self.known.get(&residual) {
            return mean.clone();
        }
        let (distribution, span) = self.sides[&input];
        let mut mean = ZERO;
        for half in span.halves() {
            self.set(input, distribution, half);
            mean = add(&mean, &multiply(&Value::Exact(distribution.share(half, span)), &self.mean(factors)));
        }
        self.set(input, distribution, span);
        if span == distribution.support() && self.known.len() < MAX_KNOWN {
            self.known.insert(residual, mean.clone());
        }
        mean
    }

    /// Describes the `open` factors as functions of the inputs that still range, and names the
    /// narrowest of those. The widest comes last, when halving settles the most.
    fn residual(&self, evaluation: &Evaluation, open: &[Term]) -> (Vec<Residual>, Option<Term>) {
        let known = |term: Term| settled(evaluation.value(term));
        let operands = |term| if known(term).is_some() { &[][..] } else { self.plan.inputs(term) };
        let mut residual: Vec<Residual> = open.iter().copied().map(Residual::Factor).collect();
        let mut narrowest = None;
        for term in Formula::postorder(open, operands).into_iter().filter(|&term| known(term).is_none()) {
            residual.push(Residual::Open(term));
            if let Some(&(_, span)) = self.sides.get(&term) {
                residual.push(Residual::Ranging(span));
                narrowest = narrowest.into_iter().chain([(span.size(), term)]).min();
            } else if let Node::Sum(sum) = self.plan.formula.node(term) {
                let parts = sum.summands().filter_map(|(weight, operand)| Some(&weight * &known(operand)?));
                residual.push(Residual::Settled(parts.fold(Number::ZERO, |total, part| &total + &part)));
            } else {
                residual.extend(
                    operands(term).iter().filter_map(|&operand| known(operand)).map(Residual::Settled),
                );
            }
        }
        (residual, narrowest.map(|(_, input)| input))
    }
}

/// The value as a number, if it is the same on the whole box.
fn settled(value: &Value) -> Option<Number> {
    value.truth().map(|truth| i32::from(truth).into()).or_else(|| value.exact().cloned())
}

pub fn add(a: &Value, b: &Value) -> Value {
    match (a, b) {
        (Value::Exact(a), Value::Exact(b)) => Value::Exact(a + b),
        _ => Value::Within(a.enclosure() + b.enclosure()),
    }
}

pub fn multiply(a: &Value, b: &Value) -> Value {
    match (a, b) {
        (Value::Exact(a), Value::Exact(b)) => Value::Exact(a * b),
        _ if *a == ZERO || *b == ZERO => ZERO,
        _ => Value::Within(a.enclosure() * b.enclosure()),
    }
}
