//! Intervals as the slopes of the reverse pass: they enclose the gradient on a box.

use super::graph::{Extreme, Op, Slot, Step};
use super::reverse::{Adjoints, Slopes, reverse};
use super::{Evaluation, Plan};
use crate::formula::{Function, Node, Term};
use crate::numbers::Interval;

/// What is known of a plan's slots on a box.
pub trait Region {
    fn enclosure(&self, slot: Slot) -> Interval;

    /// The value that a Boolean has all over the box.
    fn truth(&self, slot: Slot) -> Option<bool>;

    fn is_constant(&self, slot: Slot) -> bool;
}

impl Region for Evaluation<'_> {
    fn enclosure(&self, slot: Slot) -> Interval {
        self.at(slot).enclosure()
    }

    fn truth(&self, slot: Slot) -> Option<bool> {
        self.at(slot).truth()
    }

    fn is_constant(&self, slot: Slot) -> bool {
        self.at(slot).exact().is_some()
    }
}

/// Encloses the slopes of `a - b` on the region, for each free variable that it depends on.
/// `None` unless the difference is continuous there, which a rounded sum is not.
pub fn gradient(plan: &Plan, region: &impl Region, [a, b]: [Term; 2]) -> Option<Vec<(Term, Interval)>> {
    let gradient = Gradient::new(plan, region, &[(plan.slot(a), 1.0), (plan.slot(b), -1.0)])?;
    gradient.of_errors.is_empty().then_some(gradient.of_variables)
}

/// Encloses the slopes of a weighted sum of slots, for the error of each rounded sum that it depends on.
/// `None` unless it is continuous in those errors.
pub(super) fn error_gradient(
    plan: &Plan,
    region: &impl Region,
    summands: &[(Slot, f64)],
) -> Option<Vec<(Slot, Interval)>> {
    Gradient::new(plan, region, summands).map(|gradient| gradient.of_errors)
}

struct Gradient<'a, R> {
    plan: &'a Plan<'a>,
    region: &'a R,
    adjoints: Vec<Option<Interval>>,
    of_variables: Vec<(Term, Interval)>,
    of_errors: Vec<(Slot, Interval)>,
    /// Whether every step that the difference depends on is continuous on the region.
    is_continuous: bool,
}

impl<'a, R: Region> Gradient<'a, R> {
    fn new(plan: &'a Plan, region: &'a R, summands: &[(Slot, f64)]) -> Option<Self> {
        let (last, (of_variables, of_errors)) = (summands.iter().map(|&(x, _)| x).max()?, Default::default());
        let adjoints = vec![None; last.index() + 1];
        let mut gradient = Self { plan, region, adjoints, of_variables, of_errors, is_continuous: true };
        summands
            .iter()
            .for_each(|&(x, weight)| gradient.accumulate(x, Interval::ONE, Interval::point(weight)));
        let steps = &plan.graph.steps;
        reverse(&steps[..steps.partition_point(|step| step.result <= last)], &mut gradient);
        gradient.is_continuous.then_some(gradient)
    }

    fn of(&self, slot: Slot) -> Option<Interval> {
        self.adjoints.get(slot.index())?.filter(|_| !self.region.is_constant(slot))
    }
}

impl<R: Region> Slopes for Gradient<'_, R> {
    type Slope = Interval;

    fn one(&self) -> Interval {
        Interval::ONE
    }

    fn factor(&self, x: Slot) -> Interval {
        self.region.enclosure(x)
    }

    fn reciprocal(&self, x: Slot) -> [Interval; 2] {
        let reciprocal = Interval::ONE / self.factor(x);
        [reciprocal, -reciprocal.power(2)]
    }

    fn function(&self, function: Function, x: Slot, y: Slot) -> Interval {
        match function {
            // It is constant here, or else it was not continuous.
            _ if function.is_step() => Interval::ZERO,
            _ => function.with(|rules| rules.derivative(self.factor(x), self.factor(y))),
        }
    }

    fn extreme(&self, extreme: Extreme, [a, b]: [Slot; 2], _: Slot) -> [Interval; 2] {
        let excess = self.factor(a) - self.factor(b);
        let lead = if extreme == Extreme::Max { excess } else { -excess };
        [lead, -lead].map(|lead| Interval::closed(f64::from(lead.lo > 0.0), f64::from(lead.hi >= 0.0)))
    }

    fn branches(&self, [condition, ..]: [Slot; 3]) -> [Interval; 2] {
        [true, false].map(|truth| Interval::point(f64::from(self.region.truth(condition) == Some(truth))))
    }
}

impl<R: Region> Adjoints for Gradient<'_, R> {
    fn adjoint(&mut self, Step { result, op }: Step) -> Option<Interval> {
        let (adjoint, term) = (self.of(result)?, self.plan.order[result]);
        let may_jump = match op {
            Op::Apply(function, _) if function.is_step() => !self.factor(result).is_point(),
            Op::Apply(Function::Residual, _) => true,
            // Only enclosures of a flow are known, and no slopes.
            Op::Flow => true,
            Op::Ite([condition, ..]) => self.region.truth(condition).is_none(),
            _ => !self.plan.formula.is_specified(term, |operand| self.factor(self.plan.slot(operand))),
        };
        self.is_continuous &= !may_jump;
        if matches!(op, Op::Input) {
            self.of_variables.push((term, adjoint));
        }
        self.is_continuous.then_some(adjoint)
    }

    /// With a slope of exactly zero, nothing that happens to `x` on the region matters, not even a jump.
    fn accumulate(&mut self, x: Slot, adjoint: Interval, slope: Interval) {
        if slope != Interval::ZERO {
            let (total, share) = (&mut self.adjoints[x], adjoint * slope);
            *total = Some(total.map_or(share, |total| total + share));
        }
    }

    fn transposed_block(&mut self, number: usize) {
        let block = self.plan.block(number);
        for (result, sum) in block.rows() {
            let Some(adjoint) = self.of(result) else { continue };
            if let Node::Rounded(_) = self.plan.formula.node(self.plan.order[result]) {
                self.of_errors.push((result, adjoint));
            }
            for (&x, weight) in block.operands.iter().zip(sum.weights.iter()) {
                self.accumulate(x, adjoint, weight.enclosure());
            }
        }
    }
}
