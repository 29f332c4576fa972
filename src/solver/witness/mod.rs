//! Turns an approximate point into a checked witness.
//!
//! Most of this folder only proposes points. A verdict rests on [`Checker::verdict`], and for
//! irrational solutions also on [`Plan::at_root`].

mod bounds;
mod existence;
mod linear;
mod newton;
mod sketch;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use fastrand::Rng;

use crate::formula::{
    Assignment, Effort, Evaluation, Formula, Function, Node, Plan, Sort, Term, TermMap, Value, Weights,
};
use crate::numbers::Number;
use bounds::Bounds;
use sketch::Sketch;

/// Formulas with more operands than this get no repairs, and no search for a simpler witness.
const MAX_REPAIR_SIZE: usize = 100_000;

/// Formulas with more operands than this get one round of repairs.
const SMALL_SIZE: usize = 2000;

/// What a witness must satisfy in one query.
pub struct Requirements<'a> {
    formula: &'a Formula,
    constraints: Arc<[Term]>,
    definitions: Arc<TermMap<Term>>,
    /// Built on first use, since many queries never see a guess.
    checker: OnceLock<Checker<'a>>,
}

impl<'a> Requirements<'a> {
    pub fn new(formula: &'a Formula, constraints: Vec<Term>, definitions: Arc<TermMap<Term>>) -> Self {
        Self { formula, constraints: constraints.into(), definitions, checker: OnceLock::new() }
    }

    /// The work of all checks and repairs so far, in the search's units.
    pub fn work(&self) -> u64 {
        self.checker.get().map_or(0, |checker| checker.work.load(Ordering::Relaxed))
    }

    /// A checked witness at or near `guess`, which has values for free variables and for partial
    /// operations outside their domains. Only a `thorough` attempt may move the point to repair
    /// equations. Where the witness gives ranges, some point in them is a solution.
    pub fn confirm(&self, guess: &[(Term, Value)], thorough: bool) -> Option<Assignment> {
        let checker = self.checker.get_or_init(|| Checker::new(self));
        let point = checker.start(guess);
        let mut witness = match checker.quick(&point) {
            Some(Cow::Borrowed(_)) => point,
            Some(Cow::Owned(nearby)) => nearby,
            None => thorough.then(|| checker.repair(&point))??,
        };
        for (term, value) in guess.iter().filter(|(term, _)| checker.plan.is_free_variable(*term)) {
            witness.values.entry(*term).or_insert_with(|| checker.admissible(*term, Some(value)));
        }
        Some(witness)
    }
}

struct Checker<'a> {
    plan: Plan<'a>,
    constraints: Arc<[Term]>,
    /// The integer variables whose definitions need not be whole.
    whole: Vec<Term>,
    /// What a point gives values to: the free variables and the partial operations.
    unknowns: Vec<Term>,
    bounds: Bounds,
    /// The number of operands, which is what one evaluation costs.
    size: usize,
    has_network: bool,
    has_long_row: bool,
    work: AtomicU64,
}

impl<'a> Checker<'a> {
    fn new(Requirements { formula, constraints, definitions, .. }: &Requirements<'a>) -> Self {
        let is_int = |term: &Term| formula.sort(*term) == Sort::Int;
        let whole: Vec<Term> =
            definitions.iter().filter(|(x, value)| is_int(x) && !is_int(value)).map(|(&x, _)| x).collect();
        let plan =
            Plan::new(formula, definitions.clone(), &[&constraints[..], &whole].concat(), <[_]>::to_vec);
        let terms = || plan.order.iter().copied();
        Self {
            constraints: constraints.clone(),
            whole,
            unknowns: terms().filter(|&x| plan.is_free_variable(x) || formula.is_partial(x)).collect(),
            bounds: Bounds::new(&plan, constraints),
            size: terms().map(|term| plan.inputs(term).len()).sum(),
            has_network: terms().any(|term| suggests_network(formula.node(term))),
            has_long_row: plan.has_long_row(),
            work: AtomicU64::new(0),
            plan,
        }
    }

    fn charge(&self, work: usize) {
        self.work.fetch_add(work as u64, Ordering::Relaxed);
    }

    /// Whether all is satisfied at every point of the evaluation, at none, or neither for certain.
    fn verdict(&self, evaluation: &Evaluation) -> Option<bool> {
        let is_whole = |&term: &Term| match evaluation.value(term) {
            Value::Exact(value) => Some(value.is_integer()),
            value => value.enclosure().integers().is_empty().then_some(false),
        };
        let truths = self.constraints.iter().map(|&term| evaluation.value(term).truth());
        let mut verdict = Some(true);
        for truth in truths.chain(self.whole.iter().map(is_whole)) {
            if truth == Some(false) {
                return truth;
            }
            verdict = verdict.and(truth);
        }
        verdict
    }

    fn check(&self, point: Assignment) -> Option<Assignment> {
        self.holds_at(&point).then_some(point)
    }

    fn holds_at(&self, point: &Assignment) -> bool {
        self.charge(3 * self.size);
        let efforts = [Effort::Intervals, Effort::ShortRows, Effort::AllRows];
        let mut efforts =
            efforts.into_iter().filter(|&effort| effort != Effort::AllRows || self.has_long_row);
        efforts.find_map(|effort| self.verdict(&self.plan.evaluate(point, effort))) == Some(true)
    }

    /// One value of the term's sort and within its bounds, near the one given.
    fn admissible(&self, term: Term, value: Option<&Value>) -> Value {
        let sort = self.plan.formula.sort(term);
        if sort == Sort::Bool {
            return Value::Truth(value == Some(&Value::Truth(true)));
        }
        let centre = || value.and_then(|value| Number::from_f64(value.enclosure().centre()));
        let number = value.and_then(Value::exact).cloned().or_else(centre).unwrap_or(Number::ZERO);
        Value::Exact(self.bounds.clamp(term, if sort == Sort::Int { bounds::round(&number) } else { number }))
    }

    fn start(&self, guess: &[(Term, Value)]) -> Assignment {
        let mut values: TermMap<Value> =
            self.unknowns.iter().map(|&x| (x, self.admissible(x, None))).collect();
        for (term, value) in guess {
            values.entry(*term).and_modify(|known| *known = self.admissible(*term, Some(value)));
        }
        Assignment { values, definitions: self.plan.definitions.clone(), total: true, pivots: Vec::new() }
    }

    /// The point with `change` applied to its real coordinates.
    fn moved(&self, point: &Assignment, change: impl Fn(Term, &Number) -> Option<Number>) -> Assignment {
        let mut point = point.clone();
        for (&term, value) in
            point.values.iter_mut().filter(|(x, _)| self.plan.formula.sort(**x) == Sort::Real)
        {
            if let Some(new) = value.exact().and_then(|old| change(term, old)) {
                *value = Value::Exact(new);
            }
        }
        point
    }

    fn simplified(&self, point: &Assignment, tolerance: f64) -> Assignment {
        self.moved(point, |term, value| self.bounds.simplest_near(term, value, tolerance))
    }

    /// The point itself, or a rounder one near it.
    fn quick<'p>(&self, point: &'p Assignment) -> Option<Cow<'p, Assignment>> {
        let itself = || self.holds_at(point).then_some(Cow::Borrowed(point));
        let other =
            |other: Assignment| (other.values != point.values).then(|| self.check(other))?.map(Cow::Owned);
        if self.has_network {
            let singles = self.moved(point, |term, value| self.bounds.single_near(term, value));
            return other(singles).or_else(itself);
        }
        let witness = itself();
        let tolerances: &[f64] = match (&witness, self.size) {
            (_, MAX_REPAIR_SIZE..) | (None, SMALL_SIZE..) => &[],
            (Some(_), _) => &[1e-3, 1e-9],
            (None, _) => &[1e-9],
        };
        tolerances.iter().find_map(|&tolerance| other(self.simplified(point, tolerance))).or(witness)
    }

    /// Rational witnesses come first. Later rounds break near ties between branches at random.
    fn repair(&self, point: &Assignment) -> Option<Assignment> {
        let rounds = match self.size {
            ..SMALL_SIZE => 3,
            SMALL_SIZE..MAX_REPAIR_SIZE => 1,
            _ => 0,
        };
        (0..rounds).find_map(|round| {
            self.charge(10 * self.size);
            let rng = &mut Rng::with_seed(round);
            let sketch = Sketch::new(self, point, (round > 0).then_some(rng));
            let mut rational = |point: &Assignment, tolerance: f64| {
                let point = self.simplified(point, tolerance);
                linear::solve(self, &sketch, &point, rng)
                    .and_then(|x| self.check(x))
                    .or_else(|| self.check(point))
            };
            let (tolerance, margin) = [(1e-5, 1e-7), (1e-2, 0.0), (0.0, 1e-12)][round as usize];
            rational(point, tolerance).or_else(|| {
                let polished = newton::polish(self, &sketch, point, margin)?;
                rational(&polished, 1e-11).or_else(|| existence::prove(self, &sketch, &polished))
            })
        })
    }
}

/// Whether this is an activation, or a row with weights that only training would give.
fn suggests_network(node: &Node) -> bool {
    let is_long_fraction = |weight: &f64| weight.fract() != 0.0 && weight.to_bits().trailing_zeros() < 36;
    match node {
        Node::Apply(function, _) => matches!(function, Function::Sigmoid | Function::Tanh | Function::Relu),
        Node::Sum(sum) => matches!(&sum.weights, Weights::Doubles(row) if row.iter().any(is_long_fraction)),
        _ => false,
    }
}
