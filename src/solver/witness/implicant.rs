//! An implicant of the constraints: a plain conjunction of comparisons that implies them, and that
//! is all that a repair has to satisfy. An evaluation in doubles picks the most nearly true branches.

use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::repair::Repairer;
use crate::formula::evaluate::{Floats, Op, Slot, Step, Table};
use crate::formula::{Assignment, Node, Plan, Relation, Sort, Term, Value};
use crate::numbers::Interval;
use crate::numbers::packet::Packet;
use crate::solver::tunables;

/// The margin of a Boolean that no small move can change.
const FAR: f64 = 1e3;

/// `sides[0] relation sides[1]`
#[derive(Clone, Copy)]
pub struct Comparison {
    pub relation: Relation,
    pub sides: [Term; 2],
}

pub struct Implicant<'a> {
    pub plan: &'a Plan<'a>,
    /// If these hold, so do the constraints, and each `ite` in them takes the chosen branch.
    pub comparisons: Vec<Comparison>,
    /// By slot: the values at the first point. A Boolean is taken to be true where its margin is positive.
    numbers: Vec<f64>,
}

impl<'a> Implicant<'a> {
    /// With `rng`, ties are broken at random.
    pub fn new(repairer: &'a Repairer, point: &Assignment, mut rng: Option<&mut Rng>) -> Self {
        let plan = &repairer.check.plan;
        let numbers = vec![0.0; plan.order.len()];
        let mut doubles = Doubles { plan, point, numbers, keeps_booleans: false, rng: rng.as_deref_mut() };
        plan.graph.forward(&mut doubles);
        let mut implicant = Self { plan, comparisons: Vec::new(), numbers: doubles.numbers };
        implicant.select(&repairer.check.constraints, &repairer.check.whole, rng);
        implicant
    }

    fn number(&self, term: Term) -> f64 {
        self.numbers[self.plan.slot(term)]
    }

    /// The operand that an `ite` is taken to equal.
    pub fn branch(&self, [condition, then, otherwise]: [Term; 3]) -> Term {
        if self.number(condition) > 0.0 { then } else { otherwise }
    }

    /// By slot: the values at another point, along the same branches.
    pub fn numbers_at(&self, point: &Assignment) -> Vec<f64> {
        let (plan, numbers) = (self.plan, self.numbers.clone());
        let mut doubles = Doubles { plan, point, numbers, keeps_booleans: true, rng: None };
        plan.graph.forward(&mut doubles);
        doubles.numbers
    }

    /// Walks down from the roots, and asks of each Boolean the value that its parent needs.
    fn select(&mut self, constraints: &[Term], numbers: &[Term], mut rng: Option<&mut Rng>) {
        let (plan, margins) = (self.plan, &self.numbers);
        let mut error = |term: Term, value: bool| {
            let margin = margins[plan.slot(term)];
            (if value { -margin } else { margin }).max(0.0)
                + rng.as_mut().map_or(0.0, |rng| tunables::BRANCH_TIE * rng.f64())
        };
        let mut pending: Vec<(Term, bool)> = constraints.iter().chain(numbers).map(|&x| (x, true)).collect();
        let mut seen = FxHashSet::default();
        while let Some((term, value)) = pending.pop() {
            if !seen.insert((term, value)) {
                continue;
            }
            match (plan.formula.node(term), value) {
                (Node::Not(inner), _) => pending.push((*inner, !value)),
                (Node::And(list), false) | (Node::Or(list), true) => {
                    let best = list.iter().map(|&x| (error(x, value), x)).min_by(|a, b| a.0.total_cmp(&b.0));
                    pending.extend(best.map(|(_, best)| (best, value)));
                }
                (&Node::Iff([a, b]), _) => {
                    let mut cost = |first: bool| error(a, first).max(error(b, first == value));
                    let first = cost(true) <= cost(false);
                    pending.extend([(a, first), (b, first == value)]);
                }
                (&Node::Ite(triple), _) => {
                    pending.extend([(triple[0], self.number(triple[0]) > 0.0), (self.branch(triple), true)]);
                }
                (&Node::Compare(relation, [a, b]), _) => {
                    let (relation, sides) = match (relation, value) {
                        (_, true) => (relation, [a, b]),
                        (Relation::Less, false) => (Relation::LessEqual, [b, a]),
                        (Relation::Equal, false) if self.number(a) < self.number(b) => {
                            (Relation::Less, [a, b])
                        }
                        (_, false) => (Relation::Less, [b, a]),
                    };
                    self.comparisons.push(Comparison { relation, sides });
                    pending.extend([(a, true), (b, true)]);
                }
                _ => pending.extend(plan.inputs(term).iter().map(|&input| (input, value))),
            }
        }
        self.join_opposites();
    }

    /// Makes equations of `a <= b` and `b <= a`.
    fn join_opposites(&mut self) {
        let weak = self.comparisons.iter().filter(|comparison| comparison.relation == Relation::LessEqual);
        let weak: FxHashSet<[Term; 2]> = weak.map(|comparison| comparison.sides).collect();
        for Comparison { relation, sides: [a, b] } in &mut self.comparisons {
            if *relation == Relation::LessEqual && weak.contains(&[*b, *a]) {
                *relation = Relation::Equal;
            }
        }
    }
}

/// The plan's values at one point. A comparison's margin is relative to the size of its sides.
struct Doubles<'a> {
    plan: &'a Plan<'a>,
    point: &'a Assignment,
    numbers: Vec<f64>,
    keeps_booleans: bool,
    rng: Option<&'a mut Rng>,
}

impl Floats for Doubles<'_> {
    type Packet = Packet<f64, 1>;

    fn load(&self, slot: Slot) -> Self::Packet {
        Packet([self.numbers[slot]])
    }

    fn estimate(&self, y: Slot) -> Self::Packet {
        let flow = self.plan.flow(y);
        Packet([flow.estimate(flow.operands.iter().map(|&x| self.numbers[self.plan.slot(x)])).0])
    }
}

impl Table<Packet<f64, 1>> for Doubles<'_> {
    fn store(&mut self, Step { result, op }: Step, Packet([value]): Packet<f64, 1>) {
        let (formula, term) = (self.plan.formula, self.plan.order[result]);
        let range = |operand: Term| Interval::point(self.numbers[self.plan.slot(operand)]);
        self.numbers[result] = match op {
            _ if self.keeps_booleans && formula.sort(term) == Sort::Bool => return,
            _ if matches!(op, Op::Input) || !formula.is_specified(term, range) => {
                match &self.point.values[&term] {
                    Value::Truth(truth) => {
                        if *truth {
                            FAR
                        } else {
                            -FAR
                        }
                    }
                    given => given.enclosure().centre(),
                }
            }
            Op::Compare(_, [a, b]) => {
                let relative = value.abs() / (1.0 + self.numbers[a].abs() + self.numbers[b].abs());
                let noise =
                    self.rng.as_mut().map_or(0.0, |rng| tunables::BRANCH_TIE * (rng.f64() - rng.f64()));
                (if relative.is_nan() { FAR } else { relative.clamp(f64::EPSILON, FAR) }).copysign(value)
                    + noise
            }
            _ => value,
        };
    }

    fn block(&mut self, number: usize) {
        let block = self.plan.block(number);
        for (result, sum) in block.rows() {
            let products =
                sum.weights.iter().zip(block.operands).map(|(weight, &x)| weight.nearest() * self.numbers[x]);
            self.numbers[result] = products.sum::<f64>() + sum.constant.nearest();
        }
    }
}
