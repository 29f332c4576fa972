//! The rigorous number type: a value is exact where that is affordable, and an interval otherwise.
//! At the highest efforts, a ball beside each value narrows it.

mod angles;
mod balls;
mod centred;
mod partial;
mod rows;
mod sign;
mod surds;

use std::cell::{Cell, RefCell};

use partial::Application;
pub use rows::SHORT_ROW;
use sign::Equation;

use super::forward::{Arithmetic, Table};
use super::graph::{Connective, Extreme, Op, Signed, Slot, Step};
use super::{Assignment, Effort, Plan, Value};
use crate::formula::function::MAX_EXACT_BITS;
use crate::formula::{Function, Relation, Sort, Term};
use crate::numbers::ball::Ball;
use crate::numbers::kernel::Ends;
use crate::numbers::{Interval, Number};

/// The exact work that a pass may do before it carries on in intervals, in operations on small
/// rationals: a fixed amount, and a little more for each term.
const BASE_BUDGET: usize = 400_000;
const BUDGET_PER_TERM: usize = 16;

/// A pass in doubles over fewer terms than this takes milliseconds.
const SHORT_PLAN: usize = 20_000;

struct Budget(Cell<usize>);

impl Budget {
    /// Pays for having computed `number`, and passes it on if that could be afforded. The cost has
    /// a linear part for the arithmetic, and a quadratic one for reducing the fraction.
    fn charge(&self, number: Number) -> Option<Number> {
        let bits = number.ratio_bits();
        let left = self.0.get().checked_sub(1 + bits / 128 + (bits / 512).pow(2));
        self.0.set(left.unwrap_or(0));
        (left.is_some() && bits <= MAX_EXACT_BITS).then_some(number)
    }

    fn is_spent(&self) -> bool {
        self.0.get() == 0
    }
}

/// The values of a plan's terms. Each holds at every point that the assignment admits.
pub struct Evaluation<'a> {
    plan: &'a Plan<'a>,
    assignment: &'a Assignment,
    effort: Effort,
    values: Vec<Value>,
    /// By slot at [`Effort::Bits`], and otherwise empty. A Boolean has none, nor has a number that is too
    /// uncertain.
    balls: Vec<Option<Ball>>,
    surds: RefCell<surds::Surds>,
    /// What is taken to hold at the points of interest.
    equations: Vec<Equation>,
    cell: Vec<(Slot, Interval)>,
    /// The operations so far that may lie outside their domains.
    applications: Vec<Application<'a>>,
    /// For exact values, for cancelling terms in comparisons, and for surds. They are apart so that a long
    /// exact computation cannot keep an evident equation from being seen.
    value_budget: Budget,
    sign_budget: Budget,
    surd_budget: Budget,
    /// How many more pairs of terms the present search for a sign may compare.
    comparisons: Cell<usize>,
    /// The most summands that one difference is expanded into.
    max_summands: usize,
    /// Scratch space for the enclosures of a block's operands.
    ranges: Vec<Interval>,
    ends: Ends,
    errors: centred::Errors,
}

impl<'a> Plan<'a> {
    pub fn evaluate(&'a self, assignment: &'a Assignment, effort: Effort) -> Evaluation<'a> {
        Evaluation::new(self, assignment, effort).completed()
    }

    /// The values at those points only where each of these terms lies in its range.
    pub(super) fn evaluate_within(
        &'a self,
        assignment: &'a Assignment,
        cell: &[(Term, Interval)],
        effort: Effort,
    ) -> Evaluation<'a> {
        let cell = cell.iter().map(|&(term, range)| (self.slot(term), range)).collect();
        Evaluation { cell, ..Evaluation::new(self, assignment, effort) }.completed()
    }

    /// `None` if `is_late` ends the pass. A short pass in doubles is always completed.
    pub fn evaluate_until(
        &'a self,
        assignment: &'a Assignment,
        effort: Effort,
        is_late: &dyn Fn() -> bool,
    ) -> Option<Evaluation<'a>> {
        let mut evaluation = Evaluation::new(self, assignment, effort);
        let is_short =
            matches!(effort, Effort::Intervals | Effort::ShortRows) && self.order.len() < SHORT_PLAN;
        self.graph.forward_until(&mut evaluation, &|| !is_short && is_late()).then_some(evaluation)
    }
}

impl<'a> Evaluation<'a> {
    fn new(plan: &'a Plan<'a>, assignment: &'a Assignment, effort: Effort) -> Self {
        let lengths = || plan.blocks().map(|block| block.operands.len());
        let budget = |terms: usize| {
            Budget(Cell::new(if effort == Effort::Intervals {
                0
            } else {
                BASE_BUDGET + BUDGET_PER_TERM * terms
            }))
        };
        Self {
            plan,
            assignment,
            effort,
            values: Vec::with_capacity(plan.order.len()),
            balls: Vec::new(),
            surds: RefCell::default(),
            equations: Vec::new(),
            cell: Vec::new(),
            applications: Vec::new(),
            value_budget: budget(plan.order.len()),
            sign_budget: budget(plan.order.len() + lengths().sum::<usize>()),
            surd_budget: budget(0),
            comparisons: Cell::new(0),
            // An equation that was solved for one variable expands into its own sum and the solution.
            max_summands: sign::MAX_SUMMANDS + 2 * lengths().max().unwrap_or(0),
            ranges: Vec::new(),
            ends: Ends::default(),
            errors: centred::Errors::default(),
        }
    }

    fn completed(mut self) -> Self {
        self.plan.graph.forward_until(&mut self, &|| false);
        self
    }

    /// The values at those points only where the two terms of each pair are equal.
    pub fn assuming(&self, pairs: &[[Term; 2]]) -> Self {
        let equations = pairs.iter().map(|&pair| self.equation(pair)).collect();
        Self { equations, ..Self::new(self.plan, self.assignment, self.effort) }.completed()
    }

    pub fn value(&self, term: Term) -> &Value {
        self.at(self.plan.slot(term))
    }

    pub fn range(&self, term: Term) -> Interval {
        self.value(term).enclosure()
    }

    pub(super) fn at(&self, slot: Slot) -> &Value {
        &self.values[slot]
    }

    /// Whether one of the two is a variable that is defined as the other.
    fn is_definition(&self, a: Term, b: Term) -> bool {
        self.plan.definitions.get(&a) == Some(&b) || self.plan.definitions.get(&b) == Some(&a)
    }

    /// What the assignment says of a free variable, or of an operation outside its domain.
    fn given(&self, term: Term) -> Value {
        match (self.assignment.values.get(&term), self.plan.formula.sort(term), self.assignment.total) {
            // No evaluation at one point settles a quantifier.
            (_, Sort::Bool, _) if self.plan.formula.as_forall(term).is_some() => Value::Undecided,
            (Some(value), ..) => value.clone(),
            (None, Sort::Bool, true) => Value::Truth(false),
            (None, Sort::Bool, false) => Value::Undecided,
            (None, _, true) => Value::Exact(Number::ZERO),
            (None, _, false) => Value::Within(Interval::ENTIRE),
        }
    }

    /// The value in a slot, if it is exact and there is a budget left to compute with it.
    fn exact(&self, slot: Slot) -> Option<&Number> {
        if self.value_budget.is_spent() { None } else { self.at(slot).exact() }
    }

    fn binary(
        &self,
        [a, b]: [Slot; 2],
        exact: impl Fn(&Number, &Number) -> Option<Number>,
        enclose: impl Fn(Interval, Interval) -> Interval,
    ) -> Value {
        let result =
            self.exact(a).zip(self.exact(b)).and_then(|(a, b)| self.value_budget.charge(exact(a, b)?));
        let enclosed = || Value::enclosed(enclose(self.at(a).enclosure(), self.at(b).enclosure()));
        result.map_or_else(enclosed, Value::Exact)
    }
}

impl Arithmetic for Evaluation<'_> {
    type Value = Value;

    fn input(&self, slot: Slot) -> Value {
        self.given(self.plan.order[slot])
    }

    fn flow(&self, y: Slot) -> Value {
        let flow = self.plan.flow(y);
        Value::enclosed(flow.enclose(flow.operands.iter().map(|&x| self.range(x))))
    }

    fn constant(&self, value: &Number) -> Value {
        Value::Exact(value.clone())
    }

    fn copy(&self, x: Slot) -> Value {
        self.at(x).clone()
    }

    #[inline]
    fn apply(&self, function: Function, x: Slot) -> Value {
        let charge = |number| self.value_budget.charge(number);
        let exact = self.exact(x).and_then(|x| charge(function.exact(&charge(x.clone())?)?));
        exact.map_or_else(|| Value::enclosed(function.enclose(self.at(x).enclosure())), Value::Exact)
    }

    fn product(&self, pair: [Slot; 2]) -> Value {
        self.binary(pair, |a, b| Some(a * b), |a, b| a * b)
    }

    fn quotient(&self, pair: [Slot; 2]) -> Value {
        self.binary(pair, Number::checked_div, |a, b| a / b)
    }

    #[inline]
    fn extreme(&self, extreme: Extreme, [a, b]: [Slot; 2]) -> Value {
        let lead = if extreme == Extreme::Max { self.sign_at(a, b) } else { self.sign_at(b, a) };
        match extreme {
            _ if lead.lo >= 0.0 => self.copy(a),
            _ if lead.hi <= 0.0 => self.copy(b),
            Extreme::Min => Value::enclosed(self.at(a).enclosure().min(self.at(b).enclosure())),
            Extreme::Max => Value::enclosed(self.at(a).enclosure().max(self.at(b).enclosure())),
        }
    }

    fn ite(&self, [condition, a, b]: [Slot; 3]) -> Value {
        match self.at(condition).truth() {
            Some(first) => self.copy(if first { a } else { b }),
            None => self.at(a).hull(self.at(b)),
        }
    }

    fn compare(&self, relation: Relation, [a, b]: [Slot; 2]) -> Value {
        let sign = self.sign_at(a, b);
        let allowed = match relation {
            Relation::Less => -Interval::POSITIVE,
            Relation::LessEqual => -Interval::NONNEGATIVE,
            Relation::Equal => Interval::ZERO,
        };
        let truth = |sign: Interval| match sign.intersect(allowed).is_empty() {
            true => Some(false),
            false => sign.is_subset(allowed).then_some(true),
        };
        boolean(truth(sign).or_else(|| truth(self.centred(&[(a, 1.0), (b, -1.0)])?)))
    }

    fn connect(&self, connective: Connective, operands: &[Signed]) -> Value {
        let neutral = connective == Connective::And;
        let mut result = Some(neutral);
        for &(slot, sign) in operands {
            match self.at(slot).truth().map(|truth| truth == sign) {
                Some(truth) if truth != neutral => return Value::Truth(truth),
                Some(_) => {}
                None => result = None,
            }
        }
        boolean(result)
    }

    fn iff(&self, [a, b]: [Slot; 2]) -> Value {
        let is_definition = || self.is_definition(self.plan.order[a], self.plan.order[b]).then_some(true);
        boolean(self.at(a).truth().zip(self.at(b).truth()).map(|(a, b)| a == b).or_else(is_definition))
    }
}

/// A plan's steps fill the slots in their order.
impl Table<Value> for Evaluation<'_> {
    #[inline(always)]
    fn store(&mut self, step: Step, value: Value) {
        let value = match step.op {
            Op::Apply(..)
                if let Some(&(_, range)) = self.cell.iter().find(|(slot, _)| *slot == step.result) =>
            {
                // Where the two do not meet, there is no such point, and any value will do.
                let both = range.intersect(value.enclosure());
                if both.is_empty() { value } else { Value::enclosed(both) }
            }
            _ => value,
        };
        let may_be_partial = match step.op {
            Op::Apply(function, _) => function.domain() != [Interval::ENTIRE],
            op => matches!(op, Op::Input | Op::Quotient(_)),
        };
        let outside = may_be_partial.then(|| self.outside_domain(self.plan.order[step.result])).flatten();
        match self.effort {
            Effort::Bits(precision) => {
                let ball = outside.is_none().then(|| self.ball_of_step(step, precision)).flatten();
                self.push_narrowed(outside.unwrap_or(value), ball, precision);
            }
            _ => self.values.push(outside.unwrap_or(value)),
        }
    }

    fn block(&mut self, number: usize) {
        self.sum_rows(self.plan.block(number));
    }
}

fn boolean(value: Option<bool>) -> Value {
    value.map_or(Value::Undecided, Value::Truth)
}
