//! The sign of a difference of two copies, from the signs of its slopes. This proves monotonicity.
//!
//! Lines cannot: where the two inputs meet, the difference is exactly 0, and every offset has room for
//! rounding. But if the copies have the same weights, the difference is `Σ Jᵢ·δᵢ` over the differences δ
//! of their inputs. One backward pass in intervals encloses each J, as ReluVal's interval gradient does
//! (Wang et al., 2018), and a product with an exact 0 stays 0.
//!
//! A Lipschitz constant is proved alike. In `f(x) - f(y) - K·‖δ‖`, each δ is a bounded multiple of the norm.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Relaxation;
use super::relaxed::Relaxed;
use crate::formula::Function;
use crate::numbers::Interval;
use crate::proof::Step;
use crate::proof::literal::Var;
use crate::solver::cdcl::Conflict;
use crate::solver::program::{Difference, Op, Program};
use crate::solver::theories::Context;

/// A difference without constants, in which the two copies themselves occur only as factors.
#[derive(Clone)]
pub struct Homogeneous {
    /// That difference, and the variables between it and the leaves, each before its operands.
    inner: Vec<Var>,
    /// The differences of the inputs, and the norms of those.
    leaves: Vec<Var>,
    /// For each norm: the variables whose magnitudes are at most a multiple of it, with those multiples.
    norms: Vec<(Var, Vec<(Var, f64)>)>,
}

impl Homogeneous {
    /// Those that no other difference is made from.
    pub fn find(program: &Program) -> Vec<Self> {
        let (mut found, mut is_inner) = (Vec::new(), Vec::new());
        let steps = program.steps.iter().rev().take_while(|_| !program.differences.is_empty());
        for y in steps.map(|step| step.outputs()[0]).filter(|&y| program.difference(y).is_some()) {
            is_inner.resize(program.size(), false);
            if !is_inner[y.index()] {
                found.extend(Self::below(program, y, &mut is_inner));
            }
        }
        found
    }

    fn below(program: &Program, goal: Var, is_inner: &mut [bool]) -> Option<Self> {
        let (mut open, mut inner, mut leaves) = (vec![goal], Vec::new(), Vec::new());
        let (mut is_seen, mut is_homogeneous, mut norms) = (vec![false; program.size()], true, Vec::new());
        while let Some(var) = open.pop() {
            if std::mem::replace(&mut is_seen[var.index()], true) {
                continue;
            }
            is_inner[var.index()] = true;
            inner.push(var);
            match (program.difference(var), program.op(var)) {
                (Some(Difference::Inputs(tie)), _) => leaves.push(tie),
                (Some(difference), _) => open.push(difference.change()),
                (_, Op::Free) => leaves.extend(inner.pop()),
                (_, &Op::Product([_, change])) => open.push(change),
                (_, Op::Row(row)) => {
                    is_homogeneous &= row.constant.is_zero();
                    open.extend(row.operands.iter());
                }
                _ => {
                    let bounded = bounded_by(program, var);
                    is_homogeneous &= !bounded.is_empty();
                    leaves.push(var);
                    norms.push((var, bounded));
                }
            }
        }
        inner.retain(|var| !leaves.contains(var));
        inner.sort_unstable_by_key(|&var| std::cmp::Reverse(program.steps_through(var)));
        (is_homogeneous && inner.first() == Some(&goal)).then_some(Self { inner, leaves, norms })
    }

    /// Encloses each leaf's factor.
    fn slopes(&self, relaxed: &Relaxed) -> FxHashMap<Var, Interval> {
        let mut factors = FxHashMap::from_iter([(self.inner[0], Interval::ONE)]);
        for &var in &self.inner {
            let Some(factor) = factors.remove(&var).filter(|&factor| factor != Interval::ZERO) else {
                continue;
            };
            let mut add = |x: Var, part: Interval| {
                let total = factors.entry(x).or_insert(Interval::ZERO);
                *total = *total + part;
            };
            match (relaxed.program.difference(var), relaxed.program.op(var)) {
                (Some(Difference::Values { function, arguments, change }), _) => {
                    add(change, factor * relaxed.slopes_between(function, arguments))
                }
                (Some(difference), _) => add(difference.change(), factor),
                (_, &Op::Product([copy, change])) => add(change, factor * relaxed.bounds.range(copy)),
                (_, Op::Row(row)) => row
                    .operands
                    .iter()
                    .enumerate()
                    .for_each(|(index, &x)| add(x, row.weighted(index, factor))),
                _ => unreachable!("any other operator is not homogeneous"),
            }
        }
        for (norm, bounded) in &self.norms {
            for &(leaf, multiple) in bounded {
                let Some(factor) = factors.remove(&leaf) else { continue };
                let total = factors.entry(*norm).or_insert(Interval::ZERO);
                *total = *total + factor * Interval::closed(-multiple, multiple);
            }
        }
        factors
    }
}

/// Each x with a multiple c such that `|x| <= c * norm`, if the norm is made of magnitudes, weights and maxima.
fn bounded_by(program: &Program, norm: Var) -> Vec<(Var, f64)> {
    let (mut open, mut bounded) = (BTreeMap::from([(norm, 1.0)]), Vec::new());
    while let Some((var, multiple)) = open.pop_last() {
        match program.op(var) {
            &Op::Apply(Function::Abs, x) => bounded.push((x, multiple)),
            &Op::Max([a, b, _]) => open.extend([(a, multiple), (b, multiple)]),
            Op::Row(row) if row.constant.is_zero() && matches!(row.weights[..], [weight] if weight > 0.0) => {
                let larger = (Interval::point(multiple) / row.weighted(0, Interval::ONE)).hi;
                open.extend(larger.is_finite().then_some((row.operands[0], larger)));
            }
            _ => {}
        }
    }
    bounded
}

impl Relaxation<'_> {
    /// Puts the sign of each homogeneous difference on the trail, if its slopes settle that.
    pub(super) fn deduce_signs(&mut self, context: &mut Context) -> Result<(), Conflict> {
        for own in self.homogeneous.clone().iter() {
            let (goal, trail) = (own.inner[0], &*context.trail);
            let has_sign = |&leaf: &Var| trail.range(leaf).lo >= 0.0 || trail.range(leaf).hi <= 0.0;
            if own.norms.is_empty() && !own.leaves.iter().all(has_sign)
                || !Interval::closed(trail.range(goal).lo, trail.range(goal).hi).contains(0.0)
            {
                continue;
            }
            let factors = own.slopes(&self.relaxed);
            context.ticks += (self.relaxed.program.weights / 16 + own.inner.len()) as u64;
            let part = |(&leaf, &factor): (&Var, &Interval)| factor * trail.range(leaf);
            let range = factors.iter().map(part).fold(Interval::ZERO, |sum, part| sum + part);
            let signs =
                [-Interval::POSITIVE, Interval::POSITIVE, -Interval::NONNEGATIVE, Interval::NONNEGATIVE];
            let sign = signs
                .into_iter()
                .find(|&sign| range.is_subset(sign))
                .into_iter()
                .flat_map(|sign| goal.within(sign));
            if let Some(literal) =
                sign.into_iter().find(|&literal| literal.value == 0.0 && !trail.holds(literal))
            {
                // The leaves' ranges came straight from the trail, with their strictness, so they join the reasons.
                let bounds = own.leaves.iter().flat_map(|leaf| leaf.sides()).map(|side| trail.bound(side));
                self.relaxed.bounds.imports.extend(bounds.filter(|bound| bound.value.is_finite()));
                self.relaxed.record(|| Step::Slopes { goal, leaves: own.leaves.clone() });
                self.deduce(literal, context)?;
            }
        }
        Ok(())
    }
}
