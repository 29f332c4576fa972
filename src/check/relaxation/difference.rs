//! The mean value theorem: `f(a) - f(b)` is `a - b` times a slope of `f` between `a` and `b`.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::check::bounds::Bounds;
use crate::check::polynomial::Polynomial;
use crate::check::variables::Variables;
use crate::check::{Checked, require};
use crate::formula::Function;
use crate::numbers::Interval;
use crate::proof::literal::Var;
use crate::proof::{DifferenceLines, Operator};

/// A variable is `change` times a slope of the function between its arguments, or without one, is `change`.
#[derive(Clone, Copy)]
struct Multiple {
    change: Var,
    curve: Option<(Function, [Var; 2])>,
}

/// What has been confirmed so far. It holds in every scope, since it rests on definitions alone.
#[derive(Default)]
pub struct Differences(FxHashMap<Var, Multiple>);

impl Multiple {
    fn slopes(self, bounds: &Bounds) -> Interval {
        self.curve.map_or(Interval::ONE, |(function, [a, b])| {
            function.slopes(bounds.range(a).hull(bounds.range(b)))
        })
    }
}

impl Differences {
    /// Encloses the factor by which the row is a multiple of its change.
    pub fn slopes(
        &mut self,
        variables: &Variables,
        bounds: &Bounds,
        lines: &DifferenceLines,
    ) -> Checked<Interval> {
        if self.0.get(&lines.var).is_none_or(|known| known.change != lines.change) {
            require(lines.change < lines.var, "a difference is older than its change")?;
            let multiple = confirm(variables, lines).ok_or("the row is no multiple of this change")?;
            self.0.insert(lines.var, multiple);
        }
        Ok(self.0[&lines.var].slopes(bounds))
    }

    /// Writes the goal as a sum of ever older variables with interval coefficients, and encloses that.
    pub fn enclose(&self, variables: &Variables, bounds: &Bounds, goal: Var, leaves: &[Var]) -> Interval {
        let (mut factors, mut total) = (BTreeMap::from([(goal, Interval::ONE)]), Interval::ZERO);
        let mut of_leaves = BTreeMap::new();
        while let Some((var, factor)) = factors.pop_last() {
            let mut add = |x: Var, part: Interval| {
                let sum = factors.entry(x).or_insert(Interval::ZERO);
                *sum = *sum + factor * part;
            };
            match (self.0.get(&var), variables.row(var), variables.operator(var)) {
                _ if leaves.contains(&var) => {
                    let sum = of_leaves.entry(var).or_insert(Interval::ZERO);
                    *sum = *sum + factor;
                }
                (Some(multiple), ..) => add(multiple.change, multiple.slopes(bounds)),
                (_, Some(row), _) => {
                    row.summands().for_each(|(x, weight)| add(x, weight.enclosure()));
                    total = total + factor * row.constant.enclosure();
                }
                (.., &Operator::Product([a, b])) => add(b, bounds.range(a)),
                _ => total = total + factor * bounds.range(var),
            }
        }
        for &norm in leaves {
            for (x, ratios) in ratios_to(variables, norm) {
                if let Some(factor) = of_leaves.remove(&x) {
                    let sum = of_leaves.entry(norm).or_insert(Interval::ZERO);
                    *sum = *sum + factor * ratios;
                }
            }
        }
        of_leaves.into_iter().fold(total, |total, (leaf, factor)| total + factor * bounds.range(leaf))
    }
}

/// Variables that are `norm` times a number in an interval, since `norm` is at least a share of their magnitude.
fn ratios_to(variables: &Variables, norm: Var) -> Vec<(Var, Interval)> {
    // Each of these is at most `norm` times its positive number.
    let (mut below, mut found) = (BTreeMap::from([(norm, 1.0)]), Vec::new());
    while let Some((var, most)) = below.pop_last() {
        match (variables.operator(var), variables.row(var)) {
            (&Operator::Apply(Function::Abs, x), _) => found.push((x, Interval::closed(-most, most))),
            (&Operator::Max([a, b, _]), _) => below.extend([(a, most), (b, most)]),
            (_, Some(row)) if row.constant.is_zero() && row.operands.len() == 1 => {
                let scaled = row.summands().map(|(x, weight)| (x, weight.enclosure()));
                let positive = scaled.filter(|(_, weight)| weight.lo > 0.0);
                let limits = positive.map(|(x, weight)| (x, (Interval::point(most) / weight).hi));
                below.extend(limits.filter(|(_, most)| most.is_finite()));
            }
            _ => {}
        }
    }
    found
}

fn confirm(
    variables: &Variables,
    &DifferenceLines { var, change, via, .. }: &DifferenceLines,
) -> Option<Multiple> {
    let less = |a: Var, b: Var| Polynomial::from(a).minus(&b.into());
    let is = |value: &Polynomial, other: Var| variables.same(value, &other.into());
    let pair =
        variables.row(var)?.operands[..].try_into().ok().filter(|&[u, v]: &[Var; 2]| is(&less(u, v), var));
    let operators = |pair: Option<[Var; 2]>| pair.map(|pair| pair.map(|own| variables.operator(own)));
    let value = match (operators(pair), operators(via)) {
        (Some([&Operator::Apply(f, a), &Operator::Apply(g, b)]), None)
            if f == g && is(&less(a, b), change) =>
        {
            return Some(Multiple { change, curve: Some((f, [a, b])) });
        }
        (
            Some([&Operator::Product([p, q]), &Operator::Product([r, s])]),
            Some([&Operator::Product([first, x]), &Operator::Product([second, y])]),
        ) if first == p && second == s && is(&less(q, s), x) && is(&less(p, r), y) => {
            Polynomial::from(via?[0]).and(&via?[1].into())
        }
        (
            Some([&Operator::Max([_, p, x]), &Operator::Max([_, q, y])]),
            Some([&Operator::Apply(Function::Relu, first), &Operator::Apply(Function::Relu, second)]),
        ) if first == x && second == y => less(p, q).and(&less(via?[0], via?[1])),
        _ => var.into(),
    };
    is(&value, change).then_some(Multiple { change, curve: None })
}
