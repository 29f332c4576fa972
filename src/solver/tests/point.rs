//! The values of all of a program's variables at one point, found without the solver's rules.

use fastrand::Rng;

use crate::formula::{Function, Sort, Value};
use crate::numbers::tests::{double, exact};
use crate::numbers::{Interval, Number};
use crate::proof::literal::{Literal, Var};
use crate::solver::program::{Op, Program};

/// A Boolean is 0 or 1, or between them where the enclosures cannot tell.
#[derive(Debug)]
pub struct Point(Vec<Value>);

impl Point {
    /// Exact where `free` is, and the operators are rational.
    pub fn new(program: &Program, mut free: impl FnMut(Var) -> Value) -> Self {
        let mut point = Self(vec![Value::Within(Interval::ENTIRE); program.size()]);
        let leaves =
            program.free.iter().chain(&program.booleans).filter(|&&var| *program.op(var) == Op::Free);
        for &var in leaves {
            point.0[var.index()] = free(var);
        }
        point.0[Literal::TRUE.var().index()] = Value::Truth(true);
        for &var in program.steps.iter().flat_map(|step| step.outputs()) {
            let op = program.op(var);
            point.0[var.index()] =
                point.exactly(op).map_or_else(|| Value::Within(point.enclose(op)), Value::Exact);
        }
        point
    }

    /// Each free variable is in its range or at an end of it.
    pub fn random(program: &Program, range: impl Fn(Var) -> Interval, rng: &mut Rng) -> Self {
        Self::new(program, |var| {
            let Interval { lo, hi, .. } = range(var);
            let draws = [lo, hi, lo + rng.f64() * (hi - lo), double(rng)];
            let value = draws[rng.usize(..4)..].iter().find(|value| value.is_finite()).unwrap();
            let value = value.max(lo).min(hi).clamp(f64::MIN, f64::MAX);
            match program.sort(var) {
                Sort::Bool => Value::Truth(value > 0.5),
                Sort::Int => Value::Within(Interval::point(value.round())),
                Sort::Real => Value::Within(Interval::point(value)),
            }
        })
    }

    /// A random point that heeds only these bounds, and so shows up one that they lack.
    pub fn aimed_at(program: &Program, literals: &[Literal], rng: &mut Rng) -> Self {
        let range = |var: Var| {
            let own = literals.iter().filter(|literal| literal.var() == var);
            own.fold(Interval::ENTIRE, |range, &literal| range.intersect(allowed(literal)))
        };
        Self::random(program, range, rng)
    }

    pub fn range(&self, var: Var) -> Interval {
        self.0[var.index()].enclosure()
    }

    /// Whether the literal is certain to hold.
    pub fn satisfies(&self, literal: Literal) -> bool {
        self.range(literal.var()).is_subset(allowed(literal))
    }

    fn exactly(&self, op: &Op) -> Option<Number> {
        let of = |var: Var| self.0[var.index()].exact().filter(|value| value.bits() < 4096);
        match *op {
            Op::Row(ref row) => row
                .summands()
                .try_fold(row.constant.clone(), |sum, (x, weight)| Some(&sum + &(&weight * of(x)?))),
            Op::Apply(function, x) => function.exact(of(x)?),
            Op::Product([a, b]) => Some(of(a)? * of(b)?),
            Op::Max([a, b, _]) => Some(of(a)?.max(of(b)?).clone()),
            Op::Ite([guard, a, b]) => of(if self.truth(guard.is_true())? { a } else { b }).cloned(),
            Op::Atom(ref atom) => of(atom.var)
                .map(|value| exact(f64::from(*value < atom.limit || (*value == atom.limit && !atom.strict)))),
            _ => None,
        }
    }

    fn enclose(&self, op: &Op) -> Interval {
        let of = |var: Var| self.range(var);
        let number = |truth: Option<bool>| truth.map_or(Value::Undecided, Value::Truth).enclosure();
        match *op {
            Op::Free => unreachable!("no step computes a free variable"),
            Op::Rounded(_) | Op::Flow(_) => unreachable!("the generators make no rounded sums and no flows"),
            Op::Row(ref row) => row
                .summands()
                .fold(row.constant.enclosure(), |sum, (x, weight)| sum + weight.enclosure() * of(x)),
            Op::Apply(function, x) => function.enclose(of(x)),
            Op::Approximated(x) => Function::Sigmoid.enclose(of(x)),
            Op::Product([a, b]) => of(a) * of(b),
            Op::Max([a, b, _]) => of(a).max(of(b)),
            Op::Ite([guard, a, b]) => {
                self.truth(guard.is_true()).map_or(of(a).hull(of(b)), |first| of(if first { a } else { b }))
            }
            Op::Atom(ref atom) => {
                let holding = Interval::new(f64::NEG_INFINITY, true, 0.0, atom.strict);
                let excess = of(atom.var) - atom.limit.enclosure();
                let can_hold = !excess.intersect(holding).is_empty();
                number((!can_hold || excess.is_subset(holding)).then_some(can_hold))
            }
            Op::All(ref sides) => {
                sides.iter().fold(Interval::ONE, |all, &side| all.min(number(self.truth(side.boolean()))))
            }
        }
    }

    fn truth(&self, literal: Literal) -> Option<bool> {
        if self.satisfies(literal) { Some(true) } else { self.satisfies(!literal).then_some(false) }
    }
}

fn allowed(literal: Literal) -> Interval {
    let below = Interval::new(f64::NEG_INFINITY, true, literal.value, literal.strict);
    if literal.side.is_upper() { below } else { -below }
}
