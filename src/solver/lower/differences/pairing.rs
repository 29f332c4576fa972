//! Guesses which summands of a sum are copies of each other. Pairs are given by their positions.

use std::mem::discriminant;

use rustc_hash::FxHashMap;

use crate::formula::Function;
use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::solver::program::{Op, Program};
use crate::solver::tunables::{MAX_DEPTH_OF_NORM, MAX_DISTANCE_OF_COPIES, MAX_UNCANCELLED_SHARE};

pub type Summand = (Var, Number);

/// The sum of the absolute weights.
pub fn mass(summands: &[Summand]) -> f64 {
    summands.iter().map(|(_, weight)| weight.nearest().abs()).sum()
}

/// The summands of `first - second`: those that both sums have, and then the others, in their order.
/// A shared operand with a zero weight is among the others, since one matrix may hold two networks.
pub fn cancel_shared(first: Vec<Summand>, second: Vec<Summand>) -> (Vec<Summand>, Vec<Summand>) {
    let mut unmatched: FxHashMap<Var, &Number> = second.iter().map(|(var, weight)| (*var, weight)).collect();
    let (mut shared, mut others) = (Vec::new(), Vec::new());
    for (var, weight) in first {
        match unmatched.remove(&var) {
            Some(other) if other.is_zero() == weight.is_zero() => shared.push((var, &weight - other)),
            Some(other) if weight.is_zero() => drop(unmatched.insert(var, other)),
            _ => others.push((var, weight)),
        }
    }
    others.extend(
        second.iter().filter(|(var, _)| unmatched.contains_key(var)).map(|(var, weight)| (*var, -weight)),
    );
    (shared, others)
}

/// Whether a variable looks like a part of the L1 or L∞ distance of two inputs: `|x - y|`, or sums and maxima of such.
pub fn is_distance(program: &Program, var: Var) -> bool {
    let part = |&var: &Var| match program.op(var) {
        &Op::Max([_, last, _]) => Some(last),
        Op::Row(row) => row.operands.last().copied(),
        _ => None,
    };
    let leaf = std::iter::successors(Some(var), part).take(MAX_DEPTH_OF_NORM).last().unwrap_or(var);
    let &Op::Apply(Function::Abs, step) = program.op(leaf) else { return false };
    let is_input = |&x: &Var| *program.op(x) == Op::Free;
    matches!(program.op(step), Op::Row(row) if row.operands.len() == 2 && row.operands.iter().all(is_input))
}

/// Pairs the first half with the second, if their weights then cancel.
pub fn by_position(summands: &[Summand]) -> Option<Vec<[usize; 2]>> {
    let (first, second) = summands.split_at(summands.len() / 2);
    let left: f64 = first.iter().zip(second).map(|((_, a), (_, b))| (a.nearest() + b.nearest()).abs()).sum();
    (first.len() == second.len() && left <= MAX_UNCANCELLED_SHARE * mass(summands))
        .then(|| (0..first.len()).map(|index| [index, first.len() + index]).collect())
}

/// Pairs greedily, the most alike first: operators of one kind, with opposite weights and similar operands.
pub fn by_likeness(program: &Program, summands: &[Summand]) -> Vec<[usize; 2]> {
    let described =
        |(var, weight): &Summand| (program.op(*var), weight.nearest(), fingerprint(program, *var));
    let described: Vec<_> = summands.iter().map(described).collect();
    let mut candidates = Vec::new();
    for (i, (op, weight, own)) in described.iter().enumerate() {
        for (j, (other_op, other_weight, other)) in described.iter().enumerate().skip(i + 1) {
            let is_alike = discriminant(*op) == discriminant(*other_op)
                || [op, other_op].iter().any(|op| matches!(op, Op::Row(_)));
            let apart = distance(*weight, -other_weight);
            if is_alike && apart <= MAX_DISTANCE_OF_COPIES {
                candidates.push((
                    apart + own.iter().zip(other).map(|(a, b)| distance(*a, *b)).sum::<f64>(),
                    [i, j],
                ));
            }
        }
    }
    candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut is_taken = vec![false; summands.len()];
    let take = |&[i, j]: &[usize; 2]| {
        let is_free = !is_taken[i] && !is_taken[j];
        (is_taken[i], is_taken[j]) = (is_taken[i] || is_free, is_taken[j] || is_free);
        is_free
    };
    candidates.into_iter().map(|(_, pair)| pair).filter(take).collect()
}

/// From 0 for equal numbers to 1 for opposite signs.
fn distance(a: f64, b: f64) -> f64 {
    (a - b).abs() / (a.abs() + b.abs() + f64::MIN_POSITIVE)
}

/// The constant of the nearest row below a variable, and the sums of its positive and of its negative weights.
fn fingerprint(program: &Program, var: Var) -> [f64; 3] {
    let mut below =
        std::iter::successors(Some(var), |&var| program.op(var).operands().first().copied()).take(4);
    let row = below.find_map(|var| if let Op::Row(row) = program.op(var) { Some(row) } else { None });
    row.map_or([0.0, 1.0, 0.0], |row| {
        let part = |sign: f64| row.weights.iter().map(|weight| (sign * weight).max(0.0)).sum();
        [row.constant.nearest(), part(1.0), part(-1.0)]
    })
}
