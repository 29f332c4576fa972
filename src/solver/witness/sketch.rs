//! A rough evaluation in doubles, which picks the branches that are most nearly true and so
//! leaves a plain conjunction to repair.

use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::Checker;
use crate::formula::{Assignment, Node, Plan, Relation, Sort, Term};
use crate::numbers::Interval;

/// Branches whose relative errors differ by less than this are tied.
const TIE: f64 = 1e-6;

/// The error of a Boolean that no small move can change.
const FAR: f64 = 1e3;

/// `sides[0] relation sides[1]`
#[derive(Clone, Copy)]
pub struct Literal {
    pub relation: Relation,
    pub sides: [Term; 2],
}

pub struct Sketch<'a> {
    pub plan: &'a Plan<'a>,
    /// If these hold, so do the constraints, and each `ite` in them takes the chosen branch.
    pub literals: Vec<Literal>,
    /// By slot: the values at the first point. A Boolean is 1 where it is taken to be true.
    numbers: Vec<f64>,
}

impl<'a> Sketch<'a> {
    /// With `rng`, ties are broken at random.
    pub fn new(checker: &'a Checker, point: &Assignment, mut rng: Option<&mut Rng>) -> Self {
        let plan = &checker.plan;
        let mut sketch = Self { plan, literals: Vec::new(), numbers: Vec::new() };
        let mut errors: Vec<[f64; 2]> = Vec::new();
        for &term in &plan.order {
            let (mut error, number);
            if plan.formula.sort(term) == Sort::Bool {
                error = sketch.errors_of(term, point, &errors);
                if let (Some(rng), Node::Compare(..)) = (&mut rng, plan.formula.node(term)) {
                    error = error.map(|error| error + TIE * rng.f64());
                }
                number = f64::from(error[1] <= error[0]);
            } else {
                (error, number) = ([0.0; 2], sketch.number_of(term, point, &sketch.numbers));
            }
            errors.push(error);
            sketch.numbers.push(number);
        }
        sketch.select(&checker.constraints, &checker.whole, &errors);
        sketch
    }

    pub fn number(&self, term: Term) -> f64 {
        self.numbers[self.plan.slot(term)]
    }

    /// The operand that an `ite` is taken to equal.
    pub fn branch(&self, [condition, then, otherwise]: [Term; 3]) -> Term {
        if self.number(condition) == 1.0 { then } else { otherwise }
    }

    /// By slot: the values at another point, along the same branches.
    pub fn numbers_at(&self, point: &Assignment) -> Vec<f64> {
        let mut numbers = Vec::with_capacity(self.numbers.len());
        for &term in &self.plan.order {
            numbers.push(self.number_of(term, point, &numbers));
        }
        numbers
    }

    fn number_of(&self, term: Term, point: &Assignment, numbers: &[f64]) -> f64 {
        let of = |operand: &Term| numbers[self.plan.slot(*operand)];
        let given = || point.values[&term].enclosure().centre();
        match self.plan.formula.node(term) {
            _ if !self.plan.formula.is_specified(term, |x| Interval::point(of(&x))) => given(),
            Node::Constant(value) => value.nearest(),
            Node::Variable(_) => self.plan.definitions.get(&term).map_or_else(given, of),
            Node::Sum(sum) => {
                let products = sum.summands().map(|(weight, x)| weight.nearest() * of(&x));
                products.sum::<f64>() + sum.constant.nearest()
            }
            Node::Product([a, b]) => of(a) * of(b),
            Node::Quotient([a, b]) => of(a) / of(b),
            Node::Apply(function, x) => function.with(|rules| rules.value(of(x))),
            Node::Min([a, b]) => of(a).min(of(b)),
            Node::Max([a, b]) => of(a).max(of(b)),
            Node::Ite(triple) => of(&self.branch(*triple)),
            _ => 0.0,
        }
    }

    /// How far a Boolean is from being false, and from being true.
    fn errors_of(&self, term: Term, point: &Assignment, errors: &[[f64; 2]]) -> [f64; 2] {
        let of = |operand: &Term| errors[self.plan.slot(*operand)];
        let fixed = |value: bool| if value { [FAR, 0.0] } else { [0.0, FAR] };
        let all = |list: &[Term], side: usize| list.iter().map(|x| of(x)[side]).fold(0.0, f64::max);
        let any = |list: &[Term], side: usize| list.iter().map(|x| of(x)[side]).fold(FAR, f64::min);
        match self.plan.formula.node(term) {
            Node::Compare(relation, [a, b]) => {
                let (a, b) = (self.number(*a), self.number(*b));
                let excess = (a - b) / (1.0 + a.abs() + b.abs());
                let on_edge = if excess == 0.0 { f64::EPSILON } else { 0.0 };
                match relation {
                    Relation::Less => [(-excess).max(0.0), excess.max(on_edge)],
                    Relation::LessEqual => [(-excess).max(on_edge), excess.max(0.0)],
                    Relation::Equal => [on_edge, excess.abs().min(FAR)],
                }
            }
            Node::Not(inner) => [of(inner)[1], of(inner)[0]],
            Node::And(list) => [any(list, 0), all(list, 1)],
            Node::Or(list) => [all(list, 0), any(list, 1)],
            Node::Iff([a, b]) => {
                let ([a0, a1], [b0, b1]) = (of(a), of(b));
                [a0.max(b1).min(a1.max(b0)), a0.max(b0).min(a1.max(b1))]
            }
            Node::Variable(_) => self
                .plan
                .definitions
                .get(&term)
                .map_or_else(|| fixed(point.values[&term].truth() == Some(true)), of),
            _ => fixed(term == Term::TRUE),
        }
    }

    /// Walks down from the roots, each Boolean with the value that it needs.
    fn select(&mut self, constraints: &[Term], numbers: &[Term], errors: &[[f64; 2]]) {
        let plan = self.plan;
        let error = |term: Term, value: bool| errors[plan.slot(term)][usize::from(value)];
        let mut pending: Vec<(Term, bool)> = constraints.iter().chain(numbers).map(|&x| (x, true)).collect();
        let mut seen = FxHashSet::default();
        while let Some((term, value)) = pending.pop() {
            if !seen.insert((term, value)) {
                continue;
            }
            match (plan.formula.node(term), value) {
                (Node::Not(inner), _) => pending.push((*inner, !value)),
                (Node::And(list), false) | (Node::Or(list), true) => {
                    let best = list.iter().min_by(|&&a, &&b| error(a, value).total_cmp(&error(b, value)));
                    pending.extend(best.map(|&best| (best, value)));
                }
                (&Node::Iff([a, b]), _) => {
                    let cost = |first: bool| error(a, first).max(error(b, first == value));
                    let first = cost(true) <= cost(false);
                    pending.extend([(a, first), (b, first == value)]);
                }
                (&Node::Ite(triple), _) => {
                    pending.extend([(triple[0], self.number(triple[0]) == 1.0), (self.branch(triple), true)]);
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
                    self.literals.push(Literal { relation, sides });
                    pending.extend([(a, true), (b, true)]);
                }
                _ => pending.extend(plan.inputs(term).iter().map(|&input| (input, value))),
            }
        }
        self.join_opposites();
    }

    /// Makes equations of `a <= b` and `b <= a`.
    fn join_opposites(&mut self) {
        let weak = self.literals.iter().filter(|literal| literal.relation == Relation::LessEqual);
        let weak: FxHashSet<[Term; 2]> = weak.map(|literal| literal.sides).collect();
        for Literal { relation, sides: [a, b] } in &mut self.literals {
            if *relation == Relation::LessEqual && weak.contains(&[*b, *a]) {
                *relation = Relation::Equal;
            }
        }
    }
}
