//! Finds the rows that subtract two copies of one computation, and writes them in the copies'
//! differences, as ReluDiff (Paulsen et al., 2020) does for a pair of networks.
//!
//! Where `u` and `v` are copies, `w·u - w'·v` is `w·(u - v) + (w - w')·v`. Then `u - v` is taken apart in
//! turn, down to the inputs. All that this adds are rows and products with their usual meaning, and the
//! constraints stay as they are. So a poor match costs time and nothing else.

mod pairing;

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::rows::SHORT;
use super::{Form, Lowering};
use crate::formula::{Function, Sort};
use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::solver::limit::Deadline;
use crate::solver::program::{Difference, Op, Row};
use crate::solver::tunables;
use pairing::Summand;

/// The difference of two copies.
#[derive(Clone)]
struct Change {
    form: Form,
    /// Whether any pair of nonlinear operators went into it. If not, it says nothing new.
    is_nonlinear: bool,
}

struct Matcher<'a> {
    lowering: &'a mut Lowering,
    deadline: &'a Deadline,
    /// For two variables in rising order: the first less the second, if they are copies.
    changes: FxHashMap<[Var; 2], Option<Change>>,
    depth: usize,
    /// The summands of all rows that turned out not to be copies.
    wasted: usize,
}

/// A sum in which copies have been paired.
#[derive(Default)]
struct Paired {
    /// The pairs' differences, with their weights.
    changes: Vec<(Number, Form)>,
    /// What the weights of pairs leave over, and the summands without a partner.
    rest: Vec<(Var, Number)>,
    is_nonlinear: bool,
}

impl Lowering {
    /// Looks at the rows just below the needed variables.
    pub(super) fn find_differences(&mut self, deadline: &Deadline) {
        let mut is_seen = vec![false; self.program.size() - self.matched];
        let mut open: Vec<(Var, usize)> = Vec::new();
        let mut matcher =
            Matcher { lowering: self, deadline, changes: FxHashMap::default(), depth: 0, wasted: 0 };
        for position in 0..matcher.lowering.needed.len() {
            open.push((matcher.lowering.needed[position], 0));
            while let Some((var, depth)) = open.pop() {
                let seen = var.index().checked_sub(matcher.lowering.matched).map(|index| &mut is_seen[index]);
                if seen.is_none_or(|seen| std::mem::replace(seen, true)) || matcher.rewrite(var) {
                    continue;
                }
                let program = &matcher.lowering.program;
                let depth = depth + usize::from(program.sort(var) != Sort::Bool);
                if depth < tunables::MAX_DEPTH_OF_DIFFERENCE && program.op(var).operands().len() <= SHORT {
                    open.extend(program.op(var).dependencies().map(|operand| (operand, depth)));
                }
            }
        }
        self.matched = self.program.size();
    }
}

impl Matcher<'_> {
    fn op(&self, var: Var) -> &Op {
        self.lowering.program.op(var)
    }

    /// Says whether `var` is a row in which at least half of the computed operands pair up.
    fn rewrite(&mut self, var: Var) -> bool {
        let Op::Row(row) = self.op(var).clone() else { return false };
        let computed = row.operands.iter().filter(|&&x| *self.op(x) != Op::Free).count();
        if computed < 2 || self.lowering.program.differences.contains_key(&var) {
            return computed >= 2;
        }
        // The distance of the inputs, which a Lipschitz constant multiplies, has no partner.
        let summands = row.summands().filter(|(_, weight)| !weight.is_zero());
        let (distances, mut others): (Vec<Summand>, Vec<Summand>) =
            summands.partition(|&(x, _)| pairing::is_distance(&self.lowering.program, x));
        let mut constant = row.constant.clone();
        if let ([(only, weight)], [_, ..]) = (&others[..], &distances[..]) {
            let form = self.lowering.expand(*only).scaled(weight);
            (others, constant) = (form.summands.to_vec(), &constant + &form.constant);
        }
        let mut paired = self.pair_up(others, SHORT);
        let is_difference = paired.is_nonlinear && 4 * paired.changes.len() >= computed - distances.len();
        if is_difference {
            // Among the rest, they would make the sum keep the zeros of the cancelled copies.
            paired.changes.extend(distances.into_iter().map(|(distance, weight)| (weight, distance.into())));
            let form = self.sum(paired, constant);
            let change = self.lowering.variable(&form);
            self.note(var, Difference::Equal { change, via: None });
        }
        is_difference
    }

    /// An earlier query's variable has its place in the program and in the certificate already, so its
    /// change could not come before it.
    fn note(&mut self, var: Var, difference: Difference) {
        if var.index() >= self.lowering.matched && var != difference.change() {
            self.lowering.program.differences.entry(var).or_insert(difference);
        }
    }

    /// `u - v`, if the two are copies of each other.
    fn change(&mut self, u: Var, v: Var) -> Option<Change> {
        if u >= v {
            let zero = Change { form: Number::ZERO.into(), is_nonlinear: false };
            let reversed = if u == v { zero } else { self.change(v, u)? };
            return Some(Change { form: reversed.form.negated(), ..reversed });
        }
        if let Some(known) = self.changes.get(&[u, v]) {
            return known.clone();
        }
        if self.depth > tunables::MAX_DEPTH_OF_COPIES
            || self.wasted > tunables::MAX_WASTED_SUMMANDS
            || self.deadline.is_past()
        {
            return None;
        }
        self.depth += 1;
        let change = match (self.op(u), self.op(v)) {
            (Op::Row(_), _) | (_, Op::Row(_)) => self.of_rows(u, v),
            (Op::Free, Op::Free) => self.of_inputs(u, v),
            _ => self.of_operators(u, v),
        };
        self.depth -= 1;
        self.wasted += usize::from(change.is_none());
        self.changes.insert([u, v], change.clone());
        change
    }

    fn change_as_variable(&mut self, u: Var, v: Var) -> Option<Var> {
        self.change(u, v).map(|change| self.lowering.variable(&change.form))
    }

    /// Two inputs count as copies if the formula speaks of their difference.
    fn of_inputs(&mut self, x: Var, y: Var) -> Option<Change> {
        let (tie, sign) = [Number::ONE, Number::MINUS_ONE].into_iter().find_map(|sign| {
            let row = self.lowering.short_row(&[(x, sign.clone()), (y, -&sign)], Number::ZERO);
            Some((*self.lowering.known.get(&Op::Row(Arc::new(row)))?, sign))
        })?;
        let copy = self.lowering.short_row(&[(tie, Number::ONE)], Number::ZERO);
        let copy = self.lowering.row(copy);
        self.note(copy, Difference::Inputs(tie));
        Some(Change { form: Form::from(copy).scaled(&sign), is_nonlinear: false })
    }

    fn of_operators(&mut self, u: Var, v: Var) -> Option<Change> {
        let difference = match (self.op(u).clone(), self.op(v).clone()) {
            (Op::Apply(function, a), Op::Apply(other, b)) if function == other && !function.is_step() => {
                Difference::Values { function, arguments: [a, b], change: self.change_as_variable(a, b)? }
            }
            // pq - p'q' = p(q - q') + q'(p - p')
            (Op::Product([p, q]), Op::Product([other_p, other_q])) => {
                let factors = [
                    [p, self.change_as_variable(q, other_q)?],
                    [other_q, self.change_as_variable(p, other_p)?],
                ];
                let via = factors
                    .map(|pair| self.lowering.intern(Op::Product(pair), self.lowering.common_sort(&pair)));
                let sum = Form::new(via.map(|part| (part, Number::ONE)).into(), Number::ZERO);
                Difference::Equal { change: self.lowering.variable(&sum), via: Some(via) }
            }
            // max(p, q) = q + relu(p - q)
            (Op::Max([_, q, excess]), Op::Max([_, other_q, other_excess])) => {
                let base = self.change(q, other_q)?.form;
                self.change(excess, other_excess)?;
                let via = [excess, other_excess].map(|x| {
                    self.lowering.intern(Op::Apply(Function::Relu, x), self.lowering.program.sort(x))
                });
                let sum = base.minus(&self.change(via[1], via[0])?.form);
                Difference::Equal { change: self.lowering.variable(&sum), via: Some(via) }
            }
            _ => return None,
        };
        let var = self.lowering.variable(&Form::from(u).minus(&v.into()));
        self.note(var, difference);
        Some(Change { form: var.into(), is_nonlinear: true })
    }

    /// Two rows are copies if most of their weight cancels. Any other variable counts as a row of one summand.
    fn of_rows(&mut self, u: Var, v: Var) -> Option<Change> {
        let [(first, constant), (second, other_constant)] = [u, v].map(|var| match self.op(var) {
            Op::Row(row) => (row.summands().collect(), row.constant.clone()),
            _ => (vec![(var, Number::ONE)], Number::ZERO),
        });
        let (total, count) = (pairing::mass(&first) + pairing::mass(&second), first.len() + second.len());
        let shorter = first.len().min(second.len());
        let (cancelled, open) = pairing::cancel_shared(first, second);
        // Free variables that one row has on top of the other's are a perturbation. Only their ranges tell its size.
        let is_perturbed = shorter > 0
            && cancelled.len() == shorter
            && open.iter().all(|(var, _)| *self.op(*var) == Op::Free);
        let perturbation = if is_perturbed { pairing::mass(&open) } else { 0.0 };
        let mut paired = self.pair_up(open, tunables::MAX_GREEDY_SUMMANDS);
        paired.rest.extend(cancelled);
        if pairing::mass(&paired.rest) - perturbation
            > tunables::MAX_UNCANCELLED_SHARE * (total - perturbation)
        {
            // Matching by likeness looks at all pairs.
            self.wasted += count + if count <= tunables::MAX_GREEDY_SUMMANDS { count * count / 8 } else { 0 };
            return None;
        }
        let is_nonlinear = paired.is_nonlinear;
        let form = self.sum(paired, &constant - &other_constant);
        Some(Change { form: self.lowering.named(form), is_nonlinear })
    }

    /// Two layers of one shape match by position. Failing that, up to `most` summands match by likeness.
    fn pair_up(&mut self, summands: Vec<Summand>, most: usize) -> Paired {
        let by_position = pairing::by_position(&summands).filter(|pairs| {
            pairs.len() > 4
                && pairs[..4].iter().any(|&[i, j]| self.change(summands[i].0, summands[j].0).is_some())
        });
        let by_likeness =
            || (summands.len() <= most).then(|| pairing::by_likeness(&self.lowering.program, &summands));
        let (mut paired, mut is_paired) = (Paired::default(), vec![false; summands.len()]);
        for [i, j] in by_position.or_else(by_likeness).unwrap_or_default() {
            let ((u, weight), (v, other_weight)) = (&summands[i], &summands[j]);
            if let Some(Change { form, is_nonlinear }) = self.change(*u, *v) {
                paired.changes.push((weight.clone(), form));
                paired.rest.push((*v, weight + other_weight));
                paired.is_nonlinear |= is_nonlinear;
                (is_paired[i], is_paired[j]) = (true, true);
            }
        }
        paired.rest.extend(
            summands.into_iter().zip(is_paired).filter(|(_, is_paired)| !is_paired).map(|(own, _)| own),
        );
        paired
    }

    /// A long sum keeps its zeros, so that the rows of a layer have one list of operands and make a matrix.
    fn sum(&mut self, Paired { changes, mut rest, .. }: Paired, mut constant: Number) -> Form {
        if 8 * rest.iter().filter(|(_, weight)| !weight.is_zero()).count() < rest.len() {
            rest.retain(|(_, weight)| !weight.is_zero());
        }
        let mut weights: IndexMap<Var, Number, FxBuildHasher> = IndexMap::default();
        let mut add = |var: Var, weight: Number| {
            let total = weights.entry(var).or_insert(Number::ZERO);
            *total = &*total + &weight;
        };
        for (weight, form) in changes {
            form.summands.iter().for_each(|(var, factor)| add(*var, &weight * factor));
            constant = &constant + &(&weight * &form.constant);
        }
        rest.into_iter().for_each(|(var, weight)| add(var, weight));
        if weights.len() <= SHORT || weights.values().any(|weight| weight.as_f64().is_none()) {
            return Form::new(weights.into_iter().collect(), constant);
        }
        let operands = self.lowering.operand_list(&weights.keys().copied().collect::<Vec<_>>());
        self.lowering.row(Row::new(operands, weights.into_values().collect(), constant)).into()
    }
}
