//! Random formulas that are built around a planted solution.

use fastrand::Rng;

use crate::formula::{Assignment, FUNCTIONS, Formula, Function, Linear, Sort, Term, Value};
use crate::numbers::tests::{exact, rational};
use crate::numbers::{Interval, Number};

pub struct Generator<'a> {
    pub formula: &'a mut Formula,
    pub instance: &'a mut Instance,
    pub rng: &'a mut Rng,
}

/// A planted solution and the terms built around it, which stay from one query to the next.
#[derive(Default)]
pub struct Instance {
    /// Outside its domain, a partial operation gives its first operand.
    pub planted: Assignment,
    /// Whether numbers have any magnitude at all.
    pub has_extreme_numbers: bool,
    /// Constraints that hold at the planted point, and have not been asserted yet.
    pub constraints: Vec<Term>,
    numbers: Vec<Term>,
    booleans: Vec<Term>,
    outputs: Vec<Term>,
}

impl Generator<'_> {
    /// Adds variables, definitions and constraints with every kind of operator.
    pub fn add_formula(&mut self) {
        for _ in 0..self.rng.usize(1..4) {
            let sort = if self.rng.u8(..4) == 0 { Sort::Int } else { Sort::Real };
            let value = if sort == Sort::Int { self.constant().floor() } else { self.constant() };
            let x = self.variable(sort, Value::Exact(value));
            for is_upper in [false, true] {
                if self.rng.u8(..8) > 0 {
                    let room = self.constant().abs();
                    let bound = self.bound(x, is_upper, &room);
                    self.instance.constraints.push(bound);
                }
            }
            self.instance.numbers.push(x);
        }
        let truth = Value::Truth(self.rng.bool());
        let flag = self.variable(Sort::Bool, truth);
        self.instance.booleans.push(flag);
        for _ in 0..self.rng.usize(..3) {
            let term = self.number(2);
            let x = if self.rng.bool() { self.define(term) } else { self.define_by_cases(term) };
            self.instance.numbers.push(x);
        }
        for _ in 0..self.rng.usize(1..5) {
            let constraint = self.constraint(true);
            self.instance.constraints.push(constraint);
        }
    }

    /// Adds a network on a box, with constraints on its outputs. Unless it is dense, it is
    /// narrow and has any operator as a neuron.
    pub fn add_network(&mut self, inputs: usize, is_dense: bool) {
        let (radius, fixes_most) = (10f64.powi(self.rng.i32(-3..1)), self.rng.u8(..6) == 0);
        let mut layer = Vec::new();
        for index in 0..inputs {
            let value = Value::Exact(exact(f64::from(self.rng.f32() - 0.5)));
            let x = self.variable(Sort::Real, value);
            for is_upper in [false, true] {
                let is_tight = (fixes_most && index % 3 > 0) || self.rng.u8(..5) == 0;
                let room = exact(if is_tight { 0.0 } else { 3.0 * radius * self.rng.f64() });
                let bound = self.bound(x, is_upper, &room);
                self.instance.constraints.push(bound);
            }
            layer.push(x);
        }
        self.instance.numbers.extend(&layer);
        if self.rng.u8(..4) == 0 {
            self.add_ball(&layer, radius);
        }
        let is_named = self.rng.bool();
        for _ in 0..self.rng.usize(1..4) {
            // The neurons of a layer build their activations from one seed, and so share a function.
            let (function, seed) =
                (FUNCTIONS[self.rng.usize(..3)], self.rng.bool().then(|| self.rng.u64(..)));
            let width = if is_dense { 32usize.div_ceil(layer.len()).max(8) } else { 3 };
            let neuron = |_| {
                let sum = self.row(&layer);
                let output = match seed {
                    Some(seed) if is_dense || self.rng.bool() => {
                        self.composite(sum, &mut Rng::with_seed(seed))
                    }
                    _ if is_dense => self.formula.apply(function, sum),
                    _ => self.neuron(sum, &layer),
                };
                if is_named { self.define(output) } else { output }
            };
            layer = (0..width).map(neuron).collect();
        }
        self.instance.outputs = (0..3).map(|_| self.row(&layer)).collect();
        for _ in 0..self.rng.usize(1..5) {
            let constraint = self.constraint(true);
            self.instance.constraints.push(constraint);
        }
    }

    /// Adds two copies of a network, with constraints on the differences of their outputs. The copies
    /// have slightly different weights, or inputs that are tied to each other, or both.
    pub fn add_copies(&mut self, inputs: usize) {
        let (noise, radius) =
            (self.rng.choice([0.0, 0.0, 1e-3, 0.1]).unwrap(), 10f64.powi(self.rng.i32(-2..1)));
        let mut copies = [Vec::new(), Vec::new()];
        for index in 0..inputs {
            let value = f64::from(self.rng.f32() - 0.5);
            let x = self.boxed_variable(value, radius);
            let mut other = x;
            if (index == 0 && noise == 0.0) || self.rng.u8(..3) == 0 {
                let step = 0.1 * radius * self.rng.f64() * f64::from(self.rng.bool());
                other = self.boxed_variable(value + step, radius);
                let tie = self.formula.subtract(other, x);
                self.add_bounds(tie, step);
            }
            copies[0].push(x);
            copies[1].push(other);
        }
        self.instance.numbers.extend(copies.iter().flatten());
        let depth = self.rng.usize(1..4);
        for layer in 0..=depth {
            let (seed, width) = (self.rng.u64(..), if layer == depth { 3 } else { self.rng.usize(2..9) });
            copies =
                [0, 1].map(|copy| self.layer(&copies[copy], width, seed, noise * copy as f32, layer < depth));
        }
        self.instance.outputs = (0..3).map(|i| self.formula.subtract(copies[1][i], copies[0][i])).collect();
        for _ in 0..self.rng.usize(1..3) {
            let constraint = self.constraint(true);
            self.instance.constraints.push(constraint);
        }
    }

    /// The same seed gives the same layer, but for the `noise` in its weights.
    fn layer(
        &mut self,
        operands: &[Term],
        width: usize,
        seed: u64,
        noise: f32,
        is_hidden: bool,
    ) -> Vec<Term> {
        let mut rng = Rng::with_seed(seed);
        let (is_positive, shape) = (rng.bool(), rng.u8(..4));
        let (function, shape_seed) =
            (FUNCTIONS[rng.usize(..if shape == 0 { FUNCTIONS.len() } else { 4 })], rng.u64(..));
        let mut neuron = |_| {
            let mut weight = || {
                let weight = rng.f32() - if is_positive { 0.0 } else { 0.5 };
                exact(f64::from(weight * (2.0 + noise * self.rng.f32())))
            };
            let (summands, constant) = (operands.iter().map(|&x| (weight(), x)).collect(), weight());
            let sum = self.formula.sum(Linear { summands, constant });
            match shape {
                _ if !is_hidden => sum,
                1 => self.composite(sum, &mut Rng::with_seed(shape_seed)),
                _ => self.formula.apply(function, sum),
            }
        };
        (0..width).map(&mut neuron).collect()
    }

    fn boxed_variable(&mut self, value: f64, radius: f64) -> Term {
        let x = self.variable(Sort::Real, Value::Exact(exact(value)));
        self.add_bounds(x, radius);
        x
    }

    /// Bounds `term` on both sides, at most `room` from its planted value and often just that far.
    fn add_bounds(&mut self, term: Term, room: f64) {
        for is_upper in [false, true] {
            let room = exact(room * (1.5 * self.rng.f64()).min(1.0));
            let bound = self.bound(term, is_upper, &room);
            self.instance.constraints.push(bound);
        }
    }

    /// A constraint that is sure to hold at the planted point if it is `kept`, and otherwise a
    /// constraint that misses it.
    pub fn constraint(&mut self, kept: bool) -> Term {
        let term = self.subject();
        let room = match self.rng.u8(..4) {
            0 => exact(self.rng.f64() * 10f64.powi(self.rng.i32(-12..1))),
            1 | 2 if !kept => exact(self.rng.f64() * 10f64.powi(self.rng.i32(-2..1))),
            _ => Number::ZERO,
        };
        let is_upper = self.rng.bool();
        let bound = self.bound(term, is_upper, &room);
        let constraint = match self.rng.u8(..6) {
            0 => {
                let other = self.bound(term, !is_upper, &room);
                self.formula.and([bound, other])
            }
            1 => {
                let alternatives = [self.constraint(false), bound, self.constraint(false)];
                self.formula.or(alternatives)
            }
            2 if self.instance.outputs.is_empty() => {
                let condition = self.condition(2);
                self.oriented(condition).unwrap_or(bound)
            }
            _ => bound,
        };
        if kept { constraint } else { self.formula.not(constraint) }
    }

    /// What a constraint speaks of: a network's outputs and inputs, or else any term.
    fn subject(&mut self) -> Term {
        let [a, b, _] = self.instance.outputs[..] else { return self.number(3) };
        match self.rng.u8(..6) {
            0 => self.formula.subtract(a, b),
            1 => self.row(&self.instance.numbers.clone()),
            2 => self.number(1),
            _ => self.instance.outputs[self.rng.usize(..3)],
        }
    }

    fn value(&mut self, term: Term) -> Value {
        for partial in self.formula.below(&[term]) {
            if self.formula.is_partial(partial) && !self.instance.planted.values.contains_key(&partial) {
                let first = &self.formula.node(partial).operands()[..1];
                let value = self.formula.evaluate(first, &self.instance.planted).remove(0);
                self.instance.planted.values.insert(partial, value);
            }
        }
        self.formula.evaluate(&[term], &self.instance.planted).remove(0)
    }

    fn variable(&mut self, sort: Sort, value: Value) -> Term {
        let variable = self.formula.variable("planted", sort);
        self.instance.planted.values.insert(variable, value);
        variable
    }

    fn constant(&mut self) -> Number {
        if self.instance.has_extreme_numbers && self.rng.bool() {
            return rational(self.rng);
        }
        let denominator = self.rng.choice([1, 1, 2, 4, 3, 10]).unwrap();
        Number::from(self.rng.i32(-8..9)).checked_div(&denominator.into()).unwrap()
    }

    /// A bound on `term` that leaves `room` beyond its planted value.
    fn bound(&mut self, term: Term, is_upper: bool, room: &Number) -> Term {
        let value = self.value(term);
        let Interval { lo, hi, lo_open, hi_open } = value.enclosure();
        let (end, is_open) = match value.exact() {
            Some(value) => (Some(value.clone()), false),
            None if is_upper => (Number::from_f64(hi), hi_open),
            None => (Number::from_f64(lo), lo_open),
        };
        let Some(end) = end else { return Term::TRUE };
        let limit = self.formula.constant(if is_upper { &end + room } else { &end - room });
        let (a, b) = if is_upper { (term, limit) } else { (limit, term) };
        let is_strict = (is_open || !room.is_zero()) && self.rng.bool();
        if is_strict { self.formula.less(a, b) } else { self.formula.less_equal(a, b) }
    }

    /// The condition or its negation, whichever is known to hold.
    fn oriented(&mut self, condition: Term) -> Option<Term> {
        Some(if self.value(condition).truth()? { condition } else { self.formula.not(condition) })
    }

    fn define(&mut self, term: Term) -> Term {
        let value = self.value(term);
        let x = self.variable(self.formula.sort(term), value);
        let factor = if self.rng.bool() { Number::ONE } else { self.constant() };
        let [left, right] = [x, term].map(|side| self.formula.affine(factor.clone(), side, Number::ZERO));
        self.instance.constraints.push(self.formula.equal(left, right));
        x
    }

    /// A variable with guarded equations. Those whose guards hold give `term`.
    fn define_by_cases(&mut self, term: Term) -> Term {
        let value = self.value(term);
        let x = self.variable(Sort::Real, value);
        let mut guard = self.condition(1);
        for _ in 0..self.rng.usize(2..4) {
            let case = if self.value(guard).truth() == Some(false) { self.number(1) } else { term };
            let equation = self.formula.equal(x, case);
            self.instance.constraints.push(self.formula.implies(guard, equation));
            guard = if self.rng.bool() { self.formula.not(guard) } else { self.condition(1) };
        }
        x
    }

    fn row(&mut self, operands: &[Term]) -> Term {
        let scale = 6.0 / (operands.len() as f32).sqrt();
        let mut weight = || exact(f64::from((self.rng.f32() - 0.5) * scale));
        let summands = operands.iter().map(|&x| (weight(), x)).collect();
        self.formula.sum(Linear { summands, constant: weight() })
    }

    /// An L1 or L2 ball with any centre and weights, which has the planted inputs on or just inside its sphere.
    fn add_ball(&mut self, inputs: &[Term], radius: f64) {
        let function = if self.rng.bool() { Function::Abs } else { Function::Power(2) };
        let mut summand = |&x: &Term| {
            let centre = exact(
                self.value(x).enclosure().lo + radius * (self.rng.f64() - 0.5) * f64::from(self.rng.bool()),
            );
            let scale = Number::from(self.rng.choice([1, 1, -1, 3]).unwrap());
            let deviation = self.formula.affine(scale.clone(), x, -&(&scale * &centre));
            (Number::from(self.rng.i32(1..4)), self.formula.apply(function, deviation))
        };
        let summands = inputs.iter().map(&mut summand).collect();
        let (sum, room) = (
            self.formula.sum(Linear { summands, constant: Number::ZERO }),
            exact(1e-3 * radius * f64::from(self.rng.bool())),
        );
        let bound = self.bound(sum, true, &room);
        self.instance.constraints.push(bound);
    }

    /// A function of `z` alone, which may have kinks, jumps, poles and holes.
    fn composite(&mut self, z: Term, rng: &mut Rng) -> Term {
        let mut parts = vec![z];
        for _ in 0..rng.usize(2..5) {
            let (a, b) = (parts[parts.len() - 1], parts[rng.usize(..parts.len())]);
            let [factor, shift] = [(); 2].map(|()| exact(f64::from(rng.i8(1..9)) / 4.0 - 1.125));
            let line = self.formula.affine(factor, b, shift);
            parts.push(match rng.u8(..12) {
                0..3 => self.formula.multiply(a, line),
                3 => self.formula.max(a, line),
                4 => self.formula.divide(a, line),
                5 => {
                    let condition = self.formula.less(line, z);
                    self.formula.ite(condition, a, line)
                }
                6 => self.formula.add(a, line),
                7..9 => self.formula.apply(FUNCTIONS[rng.usize(..FUNCTIONS.len())], a),
                _ => self.formula.apply(FUNCTIONS[rng.usize(..4)], a),
            });
        }
        parts[parts.len() - 1]
    }

    fn neuron(&mut self, sum: Term, layer: &[Term]) -> Term {
        let other = self.row(layer);
        match self.rng.u8(..8) {
            0 | 1 => self.formula.multiply(sum, other),
            2 => self.formula.max(sum, other),
            3 => {
                let condition = self.formula.less(layer[0], other);
                self.formula.ite(condition, sum, other)
            }
            _ => self.formula.apply(FUNCTIONS[self.rng.usize(..FUNCTIONS.len())], sum),
        }
    }

    fn number(&mut self, depth: u32) -> Term {
        if depth == 0 || self.rng.u8(..6) == 0 {
            return self.instance.numbers[self.rng.usize(..self.instance.numbers.len())];
        }
        let (a, b) = (self.number(depth - 1), self.number(depth - 1));
        match self.rng.u8(..16) {
            0..4 => {
                let more: Vec<Term> = (0..self.rng.usize(..3)).map(|_| self.number(0)).collect();
                let summands = [a, b].into_iter().chain(more).map(|x| (self.constant(), x)).collect();
                let constant = self.constant();
                self.formula.sum(Linear { summands, constant })
            }
            4 | 5 => self.formula.multiply(a, b),
            6 => self.formula.divide(a, b),
            7 if self.rng.bool() => self.formula.min(a, b),
            7 => self.formula.max(a, b),
            8 => {
                let condition = self.condition(depth - 1);
                self.formula.ite(condition, a, b)
            }
            9 => self.formula.unspecified("any", &[a], Sort::Real),
            10 => {
                let function = FUNCTIONS[self.rng.usize(..FUNCTIONS.len())];
                let [a, b] = [a, b].map(|x| self.formula.apply(function, x));
                self.formula.subtract(a, b)
            }
            _ => self.formula.apply(FUNCTIONS[self.rng.usize(..FUNCTIONS.len())], a),
        }
    }

    fn condition(&mut self, depth: u32) -> Term {
        let kind = self.rng.u8(..if depth == 0 { 4 } else { 7 });
        if kind >= 4 {
            let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
            return match kind {
                4 => self.formula.and([a, b]),
                5 => self.formula.implies(a, b),
                _ => self.formula.equal(a, b),
            };
        }
        let (a, b) = (self.number(depth), self.number(depth));
        match kind {
            0 if !self.instance.booleans.is_empty() => {
                self.instance.booleans[self.rng.usize(..self.instance.booleans.len())]
            }
            1 => self.formula.equal(a, b),
            2 => self.formula.less_equal(a, b),
            _ => self.formula.less(a, b),
        }
    }
}
