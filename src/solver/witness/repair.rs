//! Moves an approximate point until it satisfies some constraints, by the steps in docs/witnesses.md.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;

use super::bounds::{self, Bounds};
use super::check::Check;
use super::implicant::Implicant;
use super::{existence, linear, newton, surds};
use crate::formula::evaluate::SHORT_ROW;
use crate::formula::{Assignment, Effort, Function, Node, Sort, Term, TermMap, Value, Weights};
use crate::numbers::Number;
use crate::solver::Deadline;
use crate::solver::tunables;

pub struct Repairer<'a> {
    pub check: Check<'a>,
    /// What a point gives values to: the free variables and the partial operations.
    pub unknowns: Vec<Term>,
    pub bounds: Bounds,
    /// The number of operands.
    pub size: usize,
    /// What a check in intervals and short rationals costs.
    check_ticks: usize,
    has_network: bool,
    deadline: Deadline,
    work: AtomicU64,
}

impl<'a> Repairer<'a> {
    pub fn new(check: Check<'a>, deadline: Deadline) -> Self {
        let (plan, formula) = (&check.plan, check.plan.formula);
        let (terms, range_operands) = (|| plan.order.iter().copied(), 2 * check.ranges.len());
        Self {
            unknowns: terms().filter(|&x| plan.is_free_variable(x) || formula.is_partial(x)).collect(),
            bounds: Bounds::new(plan, &[&check.constraints[..], &check.ranges].concat()),
            size: terms().map(|term| plan.inputs(term).len()).sum::<usize>() + range_operands,
            check_ticks: terms().map(|term| check_ticks(formula.node(term))).sum::<usize>()
                + 3 * range_operands,
            has_network: terms().any(|term| suggests_network(formula.node(term))),
            deadline,
            work: AtomicU64::new(0),
            check,
        }
    }

    /// A point at or near `guess` that satisfies the constraints. Unless `thorough`, it is only rounded.
    pub fn witness_near(&self, guess: &[(Term, Value)], thorough: bool) -> Option<Assignment> {
        let point = self.start(guess);
        let mut witness = match self.rounded(&point) {
            Some(Cow::Borrowed(_)) => point,
            Some(Cow::Owned(nearby)) => nearby,
            None => thorough.then(|| self.repair(&point))??,
        };
        self.complete(&mut witness, guess);
        Some(witness)
    }

    /// The point at `guess`, in single precision where its bounds allow, if it may satisfy the constraints or not.
    pub fn undecided_at(&self, guess: &[(Term, Value)]) -> Option<Assignment> {
        let mut point = self.moved(&self.start(guess), |term, value| self.bounds.single_near(term, value));
        self.complete(&mut point, guess);
        self.charge(self.check_ticks);
        let is_undecided = self.check.verdict(&self.check.plan.evaluate(&point, Effort::ShortRows)).is_none();
        is_undecided.then_some(point)
    }

    /// The variables that no constraint reads keep their guesses.
    fn complete(&self, witness: &mut Assignment, guess: &[(Term, Value)]) {
        for (term, value) in guess.iter().filter(|(term, _)| self.check.plan.is_free_variable(*term)) {
            witness.values.entry(*term).or_insert_with(|| self.admissible(*term, Some(value)));
        }
    }

    pub fn work(&self) -> u64 {
        self.work.load(Ordering::Relaxed)
    }

    pub fn charge(&self, work: usize) {
        self.work.fetch_add(work as u64, Ordering::Relaxed);
    }

    /// The point, if it satisfies the constraints.
    pub fn accept(&self, point: Assignment) -> Option<Assignment> {
        self.holds_at(&point).then_some(point)
    }

    fn holds_at(&self, point: &Assignment) -> bool {
        self.charge(self.check_ticks);
        self.check.holds_at(point, &self.deadline, |effort| match effort {
            Effort::Intervals | Effort::ShortRows | Effort::Nominal => {}
            Effort::AllRows => self.charge(2 * self.size),
            // Balls cost about a tick for each 8 bits of a term, and for each 1,000 bits of a weight.
            Effort::Bits(precision) => {
                self.charge(precision * (self.check.plan.order.len() / 8 + self.size / 1000 + 1))
            }
        })
    }

    /// One value of the term's sort and within its bounds, near the one given.
    fn admissible(&self, term: Term, value: Option<&Value>) -> Value {
        let sort = self.check.plan.formula.sort(term);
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
        Assignment {
            values,
            definitions: self.check.plan.definitions.clone(),
            total: true,
            ..Assignment::default()
        }
    }

    /// The point with `change` applied to its real coordinates.
    pub fn moved(&self, point: &Assignment, change: impl Fn(Term, &Number) -> Option<Number>) -> Assignment {
        let mut point = point.clone();
        for (&term, value) in
            point.values.iter_mut().filter(|(x, _)| self.check.plan.formula.sort(**x) == Sort::Real)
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

    /// The point itself or a rounder one near it, if either satisfies the constraints. A network's
    /// counterexample should replay in single precision, and other models read best in short fractions.
    fn rounded<'p>(&self, point: &'p Assignment) -> Option<Cow<'p, Assignment>> {
        let itself = || self.holds_at(point).then_some(Cow::Borrowed(point));
        let other =
            |other: Assignment| (other.values != point.values).then(|| self.accept(other))?.map(Cow::Owned);
        if self.has_network {
            let singles = self.moved(point, |term, value| self.bounds.single_near(term, value));
            return other(singles).or_else(itself);
        }
        let witness = itself();
        let tolerances: &[f64] = match (&witness, self.size) {
            (_, tunables::MAX_REPAIR_SIZE..) | (None, tunables::SMALL_REPAIR_SIZE..) => &[],
            (Some(_), _) => &[1e-3, 1e-9],
            (None, _) => &[1e-9],
        };
        tolerances.iter().find_map(|&tolerance| other(self.simplified(point, tolerance))).or(witness)
    }

    /// Rational witnesses come first. Later rounds break near ties between branches at random.
    fn repair(&self, point: &Assignment) -> Option<Assignment> {
        let rounds = match self.size {
            ..tunables::SMALL_REPAIR_SIZE => 3,
            tunables::SMALL_REPAIR_SIZE..tunables::MAX_REPAIR_SIZE => 1,
            _ => 0,
        };
        (0..rounds).take_while(|_| !self.deadline.is_past()).find_map(|round| {
            self.charge(10 * self.size);
            let rng = &mut Rng::with_seed(round);
            let implicant = Implicant::new(self, point, (round > 0).then_some(rng));
            let mut rational = |point: &Assignment, tolerance: f64| {
                let point = self.simplified(point, tolerance);
                linear::solve(self, &implicant, &point, rng)
                    .and_then(|x| self.accept(x))
                    .or_else(|| self.accept(point))
            };
            // How far a coordinate may move to become a short fraction, and the room that inequalities get.
            let (tolerance, margin) = [(1e-5, 1e-7), (1e-2, 0.0), (0.0, 1e-12)][round as usize];
            rational(point, tolerance).or_else(|| {
                let polished = newton::polish(self, &implicant, point, margin, &|_| true)?;
                rational(&polished, 1e-11)
                    .or_else(|| existence::prove(self, &implicant, &polished))
                    .or_else(|| (margin == 0.0).then(|| surds::guess(self, &implicant, &polished))?)
            })
        })
    }
}

/// An operand costs about three ticks in rationals. A long row of doubles is only enclosed, at 2 ns a weight.
fn check_ticks(node: &Node) -> usize {
    match node.nominal_sum() {
        Some(sum) if sum.operands.len() > SHORT_ROW && matches!(sum.weights, Weights::Doubles(_)) => {
            1 + sum.operands.len() / 50
        }
        _ => 3 * node.operands().len(),
    }
}

/// Whether this is an activation, or a row with weights that only training would give.
fn suggests_network(node: &Node) -> bool {
    let is_long_fraction = |weight: &f64| weight.fract() != 0.0 && weight.to_bits().trailing_zeros() < 36;
    match node {
        Node::Apply(function, _) => matches!(function, Function::Sigmoid | Function::Tanh | Function::Relu),
        Node::Rounded(_) => true,
        Node::Sum(sum) => matches!(&sum.weights, Weights::Doubles(row) if row.iter().any(is_long_fraction)),
        _ => false,
    }
}
