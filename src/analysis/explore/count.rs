//! The exact mean of a product of terms over random inputs. A condition counts as 0 or 1.
//!
//! A box of values is halved until the evaluation settles every factor on it, so a range of a
//! billion values can take thirty steps. Boxes that leave the same question open share their
//! answer, so a sum of dice takes steps for each partial sum rather than for each throw.

use std::time::Instant;

use rustc_hash::FxHashMap;

use super::distribution::{Distribution, Run};
use crate::formula::{Assignment, Effort, Evaluation, Formula, Node, Plan, Term, TermMap, Value};
use crate::numbers::{Interval, Number};

/// The most answers that one count remembers.
const MAX_KNOWN: usize = 1 << 18;

pub const ZERO: Value = Value::Exact(Number::ZERO);
pub const ONE: Value = Value::Exact(Number::ONE);

/// A part of the description of what is still open on a box.
#[derive(PartialEq, Eq, Hash)]
enum Residue {
    Factor(Term),
    Open(Term),
    Settled(Number),
    Ranging(Run),
}

struct Count<'a> {
    plan: &'a Plan<'a>,
    /// Each random input, with its side of the present box.
    sides: TermMap<(&'a Distribution, Run)>,
    assignment: Assignment,
    known: FxHashMap<Vec<Residue>, Value>,
    deadline: Option<Instant>,
    is_cut_short: bool,
}

/// Gives the mean, and whether the deadline made it a range. `assignment` has the ordinary inputs.
pub fn mean<'a>(
    formula: &Formula,
    factors: &[Term],
    random: impl Iterator<Item = (Term, &'a Distribution)>,
    assignment: Assignment,
    deadline: Option<Instant>,
) -> (Value, bool) {
    let plan = &Plan::new(formula, assignment.definitions.clone(), factors, |_| Vec::new());
    let (sides, known) = Default::default();
    let mut count = Count { plan, sides, assignment, known, deadline, is_cut_short: false };
    random.for_each(|(input, distribution)| count.set(input, distribution, distribution.support()));
    (count.mean(factors), count.is_cut_short)
}

impl<'a> Count<'a> {
    fn set(&mut self, input: Term, distribution: &'a Distribution, run: Run) {
        let value = match run.ends() {
            [only, _] if run.size() == 1 => Value::Exact(only),
            _ => Value::Within(Interval::closed(run.low as f64, run.high as f64)),
        };
        self.assignment.values.insert(input, value);
        self.sides.insert(input, (distribution, run));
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
            && let Some((distribution, run)) = self.sides.get(&only)
        {
            return multiply(&known, &Value::Exact(distribution.mean(*run)));
        }
        if open.is_empty() {
            return known;
        }
        let (residue, narrowest) = self.residue(&evaluation, &open);
        self.is_cut_short |= self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let rest = match narrowest.filter(|_| !self.is_cut_short) {
            Some(input) => self.split(input, &open, residue),
            None => {
                let values = self.plan.formula.evaluate(&open, &self.assignment);
                let number =
                    |value: Value| settled(&value).map_or(Value::Within(value.enclosure()), Value::Exact);
                values.into_iter().map(number).fold(ONE, |product, factor| multiply(&product, &factor))
            }
        };
        multiply(&known, &rest)
    }

    fn split(&mut self, input: Term, factors: &[Term], residue: Vec<Residue>) -> Value {
        if let Some(mean) = self.known.get(&residue) {
            return mean.clone();
        }
        let (distribution, run) = self.sides[&input];
        let mut mean = ZERO;
        for half in run.halves() {
            self.set(input, distribution, half);
            mean = add(&mean, &multiply(&Value::Exact(distribution.share(half, run)), &self.mean(factors)));
        }
        self.set(input, distribution, run);
        if run == distribution.support() && self.known.len() < MAX_KNOWN {
            self.known.insert(residue, mean.clone());
        }
        mean
    }

    /// Describes the `open` factors as functions of the inputs that still range, and names the
    /// narrowest of those. The widest comes last, when halving settles the most.
    fn residue(&self, evaluation: &Evaluation, open: &[Term]) -> (Vec<Residue>, Option<Term>) {
        let known = |term: Term| settled(evaluation.value(term));
        let operands = |term| if known(term).is_some() { &[][..] } else { self.plan.inputs(term) };
        let mut residue: Vec<Residue> = open.iter().copied().map(Residue::Factor).collect();
        let mut narrowest = None;
        for term in Formula::postorder(open, operands).into_iter().filter(|&term| known(term).is_none()) {
            residue.push(Residue::Open(term));
            if let Some(&(_, run)) = self.sides.get(&term) {
                residue.push(Residue::Ranging(run));
                narrowest = narrowest.into_iter().chain([(run.size(), term)]).min();
            } else if let Node::Sum(sum) = self.plan.formula.node(term) {
                let parts = sum.summands().filter_map(|(weight, operand)| Some(&weight * &known(operand)?));
                residue.push(Residue::Settled(parts.fold(Number::ZERO, |total, part| &total + &part)));
            } else {
                residue.extend(
                    operands(term).iter().filter_map(|&operand| known(operand)).map(Residue::Settled),
                );
            }
        }
        (residue, narrowest.map(|(_, input)| input))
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
