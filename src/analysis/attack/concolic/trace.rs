//! The comparisons of one run that depend on the free inputs.
//!
//! Beside each number goes its slope by each free input, for as long as the number is piecewise
//! linear in them. A smooth function ends that, after the tests that PyCT's code for it makes.

use std::rc::Rc;

use crate::analysis::attack::probe::Probe;
use crate::formula::Function;
use crate::formula::evaluate::{Extreme, Op, Slot, Step};

/// `None` for a number that counts as constant.
type Slopes = Option<Rc<[f64]>>;

/// Equal for the same test in different runs: a number for the operation and the kind of test, and the
/// threshold's bits.
pub type Site = (usize, u64);

/// The condition `slopes · inputs + offset < 0`, or `= 0`, and whether the run met it.
pub struct Branch {
    pub site: Site,
    pub slopes: Rc<[f64]>,
    pub offset: f64,
    pub is_equation: bool,
    pub holds: bool,
}

struct Trace<'a> {
    probe: &'a Probe<'a>,
    free: &'a [usize],
    slopes: Vec<Slopes>,
    branches: Vec<Branch>,
}

/// Follows the probe's last run. Tests that have one outcome within the inputs' ends are left out.
pub fn branches(probe: &Probe, free: &[usize]) -> Vec<Branch> {
    let plan = probe.surrogate.plan;
    let mut trace = Trace { probe, free, slopes: vec![None; plan.order.len()], branches: Vec::new() };
    for (position, &input) in free.iter().enumerate() {
        trace.slopes[input] = Some((0..free.len()).map(|other| f64::from(other == position)).collect());
    }
    plan.graph.steps.iter().for_each(|&step| trace.step(step));
    // The search for the highest score has sites of its own, beyond all slots.
    let site = |score: Slot| Slot(plan.order.len() as u32 + score.0);
    let scores = probe.surrogate.scores.iter().copied();
    scores.reduce(|best, next| if trace.is_less(site(next), best, next) { next } else { best });
    trace.branches
}

impl Trace<'_> {
    fn value(&self, slot: Slot) -> f64 {
        self.probe.values[slot].0[0].into()
    }

    fn step(&mut self, Step { result, op }: Step) {
        self.slopes[result] = match op {
            Op::Input | Op::Flow => return,
            Op::Block(number) => return self.block(number as usize),
            Op::Constant(_) | Op::Connect(..) | Op::Iff(_) => None,
            Op::Copy(x) => self.slopes[x].clone(),
            Op::Apply(function, x) => self.apply(result, function, x),
            // A product of two varying numbers takes the second as constant, so that every query is linear.
            Op::Product([a, b]) => {
                self.combine([(self.value(b), a)]).or_else(|| self.combine([(self.value(a), b)]))
            }
            Op::Quotient([a, b]) => self.combine([(self.value(b).recip(), a)]),
            Op::Extreme(extreme, [a, b]) => {
                let winner = if self.is_less(result, a, b) == (extreme == Extreme::Max) { b } else { a };
                self.slopes[winner].clone()
            }
            Op::Compare(_, [a, b]) => {
                self.is_less(result, a, b);
                None
            }
            Op::Ite([condition, a, b]) => {
                self.slopes[if self.value(condition) > 0.0 { a } else { b }].clone()
            }
        };
    }

    fn block(&mut self, number: usize) {
        let (block, matrix) =
            (self.probe.surrogate.plan.block(number), &self.probe.surrogate.matrices[number]);
        let operands = block.operands.iter().copied().enumerate();
        let varying: Vec<_> = operands.filter(|&(_, operand)| self.slopes[operand].is_some()).collect();
        for row in 0..block.terms.len() {
            let summands = varying.iter().map(|&(at, operand)| (matrix.weight(row, at).into(), operand));
            self.slopes[block.first.index() + row] = self.combine(summands);
        }
    }

    fn apply(&mut self, site: Slot, function: Function, x: Slot) -> Slopes {
        let (slopes, value) = (self.slopes[x].clone()?, self.value(x));
        let mut test = |threshold: f64, is_equation| self.test(site, &slopes, value, threshold, is_equation);
        let saturation = match function {
            Function::Relu => return (!test(0.0, false)).then_some(slopes),
            Function::Abs => {
                let sign = if test(0.0, false) { -1.0 } else { 1.0 };
                return self.combine([(sign, x)]);
            }
            Function::Tanh => 3.0,
            Function::Sigmoid => 5.0,
            Function::Exp => f64::MAX,
            _ => return None,
        };
        if test(0.0, true) || !test(saturation, false) || test(-saturation, false) {
            return None;
        }
        // The exponential's argument is made positive and halved to at most 1, where 1 + x <= e^x <= 1 + 2x.
        let mut unit = if test(0.0, false) { -1.0 } else { 1.0 };
        while test(unit, false) == (unit < 0.0) && unit.is_finite() {
            unit *= 2.0;
        }
        let growth = (value / unit).exp_m1() * unit;
        test(growth, false);
        test(growth / 2.0, false);
        None
    }

    fn combine(&self, summands: impl IntoIterator<Item = (f64, Slot)>) -> Slopes {
        let mut total = Vec::new();
        for (weight, operand) in summands {
            let Some(slopes) = &self.slopes[operand] else { continue };
            total.resize(slopes.len(), 0.0);
            total.iter_mut().zip(slopes.iter()).for_each(|(sum, slope)| *sum += weight * slope);
        }
        total.iter().any(|&slope| slope != 0.0).then(|| total.into())
    }

    fn is_less(&mut self, site: Slot, a: Slot, b: Slot) -> bool {
        let difference = self.value(a) - self.value(b);
        let slopes = self.combine([(1.0, a), (-1.0, b)]);
        slopes.map_or(difference < 0.0, |slopes| self.test(site, &slopes, difference, 0.0, false))
    }

    /// Notes and answers whether a number is below the threshold, or equal to it.
    fn test(
        &mut self,
        site: Slot,
        slopes: &Rc<[f64]>,
        value: f64,
        threshold: f64,
        is_equation: bool,
    ) -> bool {
        let excess = value - threshold;
        let holds = if is_equation { excess == 0.0 } else { excess < 0.0 };
        let (mut offset, mut least, mut most) = (excess, 0.0, 0.0);
        for (slope, &input) in slopes.iter().zip(self.free) {
            let [low, high] = self.probe.ends[input].unwrap_or_default().map(|end| slope * f64::from(end));
            (offset, least, most) = (
                offset - slope * self.value(Slot(input as u32)),
                least + low.min(high),
                most + low.max(high),
            );
        }
        if offset.is_finite() && least + offset < 0.0 && most + offset > 0.0 {
            let site = (2 * site.index() + usize::from(is_equation), threshold.to_bits());
            self.branches.push(Branch { site, slopes: slopes.clone(), offset, is_equation, holds });
        }
        holds
    }
}
