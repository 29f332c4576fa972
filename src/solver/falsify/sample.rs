//! Approximate values and gradients of a program at several points at once, one in each lane.
//!
//! The value of a Boolean is a margin: positive where it is true, and larger the more clearly so.

use crate::formula::{Function, Sort, Term, Value};
use crate::numbers::Number;
use crate::numbers::kernel::{Lanes, Multiplier};
use crate::proof::literal::{Literal, Var};
use crate::solver::program::{Block, Op, Program, Step};

/// Values for the free variables, which may or may not be a solution.
pub type Guess = Vec<(Term, Value)>;

#[derive(Clone)]
pub struct Sample<'a> {
    program: &'a Program,
    steps: Vec<&'a Step>,
    pub lanes: usize,
    pub values: Lanes,
    pub gradients: Lanes,
    multiplier: Multiplier,
    weights: Vec<&'a [f64]>,
}

impl<'a> Sample<'a> {
    pub fn new(program: &'a Program, steps: Vec<&'a Step>) -> Self {
        let (values, gradients, multiplier, weights) = Default::default();
        Self { program, steps, lanes: 0, values, gradients, multiplier, weights }
    }

    /// The free variables need values afterwards.
    pub fn reshape(&mut self, lanes: usize) {
        self.lanes = lanes;
        self.values.reshape(self.program.size(), lanes);
    }

    #[inline]
    pub fn value(&self, var: Var, lane: usize) -> f64 {
        self.values.row(var.index())[lane]
    }

    /// Positive where the literal holds, and negative where not.
    #[inline]
    pub fn margin(&self, literal: Literal, lane: usize) -> f64 {
        let value = self.value(literal.var(), lane);
        if self.program.sort(literal.var()) == Sort::Bool {
            return -literal.side.sign() * value;
        }
        untied(literal.margin(value), literal.strict)
    }

    /// The free variables' values in one lane.
    pub fn guess(&self, lane: usize) -> Guess {
        let value = |var: Var| match (self.program.sort(var), self.value(var, lane)) {
            (Sort::Bool, margin) => Value::Truth(margin > 0.0),
            (_, value) => Value::Exact(Number::from_f64(value).unwrap_or(Number::ZERO)),
        };
        self.program.inputs.iter().map(|&(term, var)| (term, value(var))).collect()
    }

    pub fn evaluate(&mut self) {
        for index in 0..self.steps.len() {
            match self.steps[index] {
                Step::Block(block) => self.evaluate_block(block),
                Step::Single(y) => self.evaluate_operator(*y),
            }
        }
    }

    fn evaluate_block(&mut self, block: &'a Block) {
        for (y, row) in block.outputs.iter().zip(&block.rows) {
            self.values.row_mut(y.index()).fill(row.constant.nearest());
        }
        if let ([y], [row]) = (&block.outputs[..], &block.rows[..]) {
            return row
                .operands
                .iter()
                .zip(row.weights.iter())
                .for_each(|(&x, &by)| self.values.add_multiple(x.index(), by, y.index()));
        }
        self.collect_weights(block);
        self.multiplier.apply(&self.weights, &block.operands, &block.outputs, &mut self.values);
    }

    fn collect_weights(&mut self, block: &'a Block) {
        self.weights.clear();
        self.weights.extend(block.rows.iter().map(|row| &row.weights[..]));
    }

    fn evaluate_operator(&mut self, y: Var) {
        let op = self.program.op(y);
        if let Some((function, x)) = application(op) {
            let (source, target) = self.values.pair(x.index(), y.index());
            let lanes = target[..self.lanes].iter_mut().zip(source);
            return function.with(|rules| lanes.for_each(|(y, &x)| *y = rules.value(x)));
        }
        for lane in 0..self.lanes {
            let of = |var: Var| self.value(var, lane);
            self.values.row_mut(y.index())[lane] = match *op {
                Op::Product([a, b]) => of(a) * of(b),
                Op::Max([a, b, _]) => of(a).max(of(b)),
                Op::Ite([guard, a, b]) => of(if of(guard) > 0.0 { a } else { b }),
                Op::Atom(ref atom) => untied(atom.limit.nearest() - of(atom.var), atom.strict),
                Op::All(ref sides) => {
                    sides.iter().map(|side| -side.sign() * of(side.var())).fold(f64::MAX, f64::min)
                }
                _ => of(y),
            };
        }
    }

    pub fn clear_gradients(&mut self) {
        self.gradients.reshape(self.program.size(), self.lanes);
        self.gradients.clear(self.program.size());
    }

    /// Carries the gradients that have been set down to the free variables.
    pub fn differentiate(&mut self) {
        for index in (0..self.steps.len()).rev() {
            let step = self.steps[index];
            match step {
                _ if step
                    .outputs()
                    .iter()
                    .all(|y| self.gradients.row(y.index()).iter().all(|&slope| slope == 0.0)) => {}
                Step::Block(block) if block.rows.len() == 1 => {
                    for (x, &by) in block.operands.iter().zip(block.rows[0].weights.iter()) {
                        self.gradients.add_multiple(block.outputs[0].index(), by, x.index());
                    }
                }
                Step::Block(block) => {
                    self.collect_weights(block);
                    self.multiplier.apply_transposed(
                        &self.weights,
                        &block.operands,
                        &block.outputs,
                        &mut self.gradients,
                    );
                }
                &Step::Single(y) if let Some((function, x)) = application(self.program.op(y)) => {
                    let (outer, inner) = self.gradients.pair(y.index(), x.index());
                    let points = self.values.row(x.index()).iter().zip(self.values.row(y.index()));
                    let lanes = inner[..self.lanes].iter_mut().zip(outer).zip(points);
                    function.with(|rules| {
                        lanes.for_each(|((sum, outer), (&x, &y))| *sum += flushed(outer * rules.slope(x, y)))
                    });
                }
                Step::Single(y) => (0..self.lanes).for_each(|lane| self.differentiate_operator(*y, lane)),
            }
        }
    }

    #[inline]
    fn differentiate_operator(&mut self, y: Var, lane: usize) {
        let of = |var: Var| self.value(var, lane);
        let slopes = match *self.program.op(y) {
            Op::Product([a, b]) => [(a, of(b)), (b, of(a))],
            Op::Max([a, b, chooser]) | Op::Ite([chooser, a, b]) => {
                [(if of(chooser) > 0.0 { a } else { b }, 1.0), (a, 0.0)]
            }
            _ => return,
        };
        let outer = self.gradients.row(y.index())[lane];
        for (x, slope) in slopes {
            self.gradients.row_mut(x.index())[lane] += flushed(slope * outer);
        }
    }
}

/// Zero in place of a slope that is NaN, or so small that arithmetic on it would be slow.
#[inline(always)]
fn flushed(slope: f64) -> f64 {
    if slope.abs() > 1e-100 { slope } else { 0.0 }
}

fn application(op: &Op) -> Option<(Function, Var)> {
    match *op {
        Op::Apply(function, x) => Some((function, x)),
        Op::Approximated(x) => Some((Function::Sigmoid, x)),
        _ => None,
    }
}

/// Gives a margin of zero the sign of the comparison's truth, and counts NaN as far from true.
fn untied(margin: f64, strict: bool) -> f64 {
    match margin {
        0.0 if strict => -f64::MIN_POSITIVE,
        0.0 => f64::MIN_POSITIVE,
        _ if margin.is_nan() => f64::MIN,
        _ => margin,
    }
}
