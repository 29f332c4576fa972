//! Refutes boxes by affine arithmetic and bisection alone, one in each SIMD lane.
//!
//! In a property with thousands of boxes, each usually lets only one or two inputs vary. A search spends
//! far more on entering such a box than a few forward passes cost. The sieve has no certificates.

use std::sync::Arc;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::forms::{Forms, Matrices};
use crate::formula::evaluate::Slot;
use crate::formula::{Formula, Node, Plan, Relation, Sort, Term};
use crate::numbers::Interval;
use crate::numbers::kernel::GROUP;
use crate::pool;
use crate::solver::statistics::Effort;
use crate::solver::{Deadline, tunables};

pub struct Sieve<'a> {
    plan: Plan<'a>,
    matrices: Matrices,
    /// The conjuncts that hold in every box.
    common: Vec<Term>,
    /// The slots of the variables, and each variable's position among those.
    inputs: Vec<Slot>,
    positions: FxHashMap<Term, usize>,
}

/// A box, and what it asks of the other terms. Neighbours with the same ranges, such as one for each side of an output,
/// are one case.
struct Case {
    ranges: Vec<Interval>,
    /// The positions of the widest inputs, which have symbols and are bisected.
    varying: Vec<usize>,
    /// Each of those conjunctions, and its tests.
    members: Vec<(Term, Vec<(Slot, Interval)>)>,
    /// How many of its parts have had a pass in this round, and how many are not refuted.
    tried: usize,
    open: usize,
    /// Between rounds, the parts that are not refuted.
    parts: Vec<Part>,
}

/// A box, and the parts that earlier rounds have left of it, if one has begun on it.
type Remnant = (Term, Option<Vec<Part>>);

/// A part of a box, as the ranges of its varying inputs.
#[derive(Clone, PartialEq)]
struct Part {
    ranges: Vec<Interval>,
    depth: usize,
}

/// A term and a range that it lies in where `conjunct` holds. A Boolean holds where it is positive.
fn test(formula: &Formula, conjunct: Term) -> (Term, Interval) {
    let Node::Compare(relation, [a, b]) = *formula.node(conjunct) else {
        return (conjunct, Interval::NONNEGATIVE);
    };
    match (relation, formula.as_constant(a), formula.as_constant(b)) {
        (Relation::Equal, Some(value), _) => (b, value.enclosure()),
        (Relation::Equal, _, Some(value)) => (a, value.enclosure()),
        (_, Some(value), _) => (b, value.enclosure().and_above()),
        (_, _, Some(value)) => (a, value.enclosure().and_below()),
        _ => (conjunct, Interval::NONNEGATIVE),
    }
}

impl<'a> Sieve<'a> {
    /// Gives `None` if the boxes test so many different terms that one pass would be long, or if sums round.
    pub fn new(formula: &'a Formula, common: Vec<Term>, boxes: &[Term]) -> Option<Self> {
        let mut is_tested = vec![false; formula.size()];
        let conjuncts = boxes.iter().flat_map(|&own| formula.node(own).operands());
        let mut subjects = |conjunct: &Term| {
            Some(test(formula, *conjunct).0)
                .filter(|term| !std::mem::replace(&mut is_tested[term.index()], true))
        };
        let mut roots: Vec<Term> = conjuncts.filter_map(&mut subjects).collect();
        if roots.iter().filter(|&&term| !formula.is_variable(term)).count() > tunables::MAX_SIEVED_TERMS {
            return None;
        }
        roots.extend(common.iter().filter_map(subjects));
        let plan = Plan::new(formula, Arc::default(), &roots, |_| Vec::new());
        if plan.order.iter().any(|&term| matches!(formula.node(term), Node::Rounded(_))) {
            return None;
        }
        let is_input = |&term: &Term| formula.is_variable(term) && formula.sort(term) != Sort::Bool;
        let variables = || plan.order.iter().copied().filter(is_input);
        let (inputs, positions) =
            (variables().map(|x| plan.slot(x)).collect(), variables().zip(0..).collect());
        Some(Self { matrices: Matrices::new(&plan), plan, common, inputs, positions })
    }

    /// Gives the boxes that it has not refuted, and adds its work to `effort`.
    ///
    /// Each round goes on with more parts for one box. All rounds draw on one credit, which each refuted box adds
    /// to. So little time goes to boxes of a kind that needs a search.
    pub fn sift(
        &self,
        boxes: &[Term],
        threads: usize,
        deadline: &Deadline,
        effort: &mut Effort,
    ) -> Vec<Term> {
        let first = tunables::PARTS_PER_BOX[0] * boxes.len() + tunables::CREDIT_PER_BOX;
        let (credit, mut passes) = (AtomicIsize::new(first as isize), vec![0; threads]);
        let mut left: Vec<Remnant> = boxes.iter().map(|&own| (own, None)).collect();
        for most_parts in tunables::PARTS_PER_BOX {
            let size = (left.len() / (4 * threads)).clamp(1, tunables::BOXES_PER_SIFTING);
            let kept = pool::map(left.chunks(size), &mut passes, |passes, some| {
                if credit.load(Relaxed) <= 0 || deadline.is_past() {
                    return Some(some.to_vec());
                }
                let mut cases: Vec<Case> = some.iter().map(|own| self.case(own)).collect();
                cases.dedup_by(|next, kept| {
                    let is_same = next.ranges == kept.ranges && next.parts == kept.parts;
                    is_same.then(|| kept.members.append(&mut next.members)).is_some()
                });
                *passes += self.bisect(&mut cases, most_parts, &credit, deadline);
                let remnants = |Case { members, parts, .. }| {
                    members.into_iter().map(move |(own, _)| (own, Some(Vec::clone(&parts))))
                };
                Some(cases.into_iter().filter(|case| case.open > 0).flat_map(remnants).collect())
            });
            left = kept.concat();
        }
        effort.ticks += (passes.iter().sum::<usize>() * self.plan.cost()) as u64 / tunables::WEIGHTS_PER_TICK;
        effort.conflicts += (boxes.len() - left.len()) as u64;
        left.into_iter().map(|(own, _)| own).collect()
    }

    fn case(&self, &(conjunction, ref parts): &Remnant) -> Case {
        let (mut ranges, mut tests) = (vec![Interval::ENTIRE; self.inputs.len()], Vec::new());
        for &conjunct in self.plan.formula.node(conjunction).operands().iter().chain(&self.common) {
            let (term, range) = test(self.plan.formula, conjunct);
            match self.positions.get(&term) {
                Some(&position) => ranges[position] = ranges[position].intersect(range),
                None => tests.push((self.plan.slot(term), range)),
            }
        }
        let is_wide = |range: Interval| {
            range.is_bounded() && range.width() > tunables::MAX_FIXED_WIDTH * range.magnitude()
        };
        let mut varying: Vec<usize> =
            (0..ranges.len()).filter(|&position| is_wide(ranges[position])).collect();
        varying.sort_by(|&a, &b| ranges[b].width().total_cmp(&ranges[a].width()));
        varying.truncate(tunables::MAX_SIEVE_SYMBOLS);
        let parts = parts.clone().unwrap_or_else(|| {
            let whole = Part { ranges: varying.iter().map(|&position| ranges[position]).collect(), depth: 0 };
            if ranges.iter().any(|range| range.is_empty()) { Vec::new() } else { vec![whole] }
        });
        Case { ranges, varying, members: vec![(conjunction, tests)], tried: 0, open: parts.len(), parts }
    }

    /// Refutes the cases that it can, and counts the passes.
    fn bisect(
        &self,
        cases: &mut [Case],
        most_parts: usize,
        credit: &AtomicIsize,
        deadline: &Deadline,
    ) -> usize {
        let symbols = cases.iter().map(|case| case.varying.len()).max().unwrap_or(0);
        let (mut forms, mut passes) = (Forms::new(&self.plan, &self.matrices, symbols), 0);
        let mut set = vec![[(Interval::ENTIRE, None); GROUP]; self.inputs.len()];
        let mut open: Vec<(usize, Part)> = Vec::new();
        for (index, case) in cases.iter_mut().enumerate().rev() {
            open.extend(case.parts.drain(..).map(|part| (index, part)));
        }
        while !open.is_empty() && credit.load(Relaxed) > 0 && !deadline.is_past() {
            let parts = take_parts(&mut open, cases);
            credit.fetch_sub(parts.len() as isize, Relaxed);
            for (position, (&slot, old)) in self.inputs.iter().zip(&mut set).enumerate() {
                let new = std::array::from_fn(|lane| {
                    let (case, Part { ranges, .. }) = &parts[lane % parts.len()];
                    let symbol = cases[*case].varying.iter().position(|&own| own == position);
                    (symbol.map_or(cases[*case].ranges[position], |symbol| ranges[symbol]), symbol)
                });
                if std::mem::replace(old, new) != new {
                    forms.set(slot, new);
                }
            }
            forms.update();
            passes += 1;
            for (lane, (index, part)) in parts.into_iter().enumerate() {
                let case = &mut cases[index];
                let fails =
                    |&(slot, wanted): &(Slot, Interval)| forms.range(slot, lane).intersect(wanted).is_empty();
                case.tried += 1;
                if case.members.iter().all(|(_, tests)| tests.iter().any(fails)) {
                    case.open -= 1;
                    credit.fetch_add(
                        if case.open == 0 { tunables::CREDIT_PER_BOX as isize } else { 0 },
                        Relaxed,
                    );
                } else if !part.ranges.is_empty() && part.depth < tunables::MAX_SIEVE_DEPTH {
                    case.open += 1;
                    let halves = part.halves();
                    if case.tried + GROUP <= most_parts {
                        open.extend(halves.map(|half| (index, half)));
                    } else {
                        case.parts.extend(halves);
                    }
                } else {
                    case.parts.push(part);
                }
            }
            // Once a part of a box has to wait for the next round, so do the others.
            let waiting = Vec::from_iter(open.extract_if(.., |(index, _)| !cases[*index].parts.is_empty()));
            waiting.into_iter().rev().for_each(|(index, part)| cases[index].parts.insert(0, part));
        }
        open.into_iter().for_each(|(index, part)| cases[index].parts.push(part));
        passes
    }
}

/// The parts for one pass. A box that has needed bisection gets all lanes, since then only what depends on
/// its varying inputs changes from pass to pass.
fn take_parts(open: &mut Vec<(usize, Part)>, cases: &mut [Case]) -> Vec<(usize, Part)> {
    let (case, Part { depth, .. }) = open[open.len() - 1];
    let count = open.iter().rev().take(GROUP).take_while(|(own, _)| depth == 0 || *own == case).count();
    let mut parts = open.split_off(open.len() - count);
    while depth > 0 && parts.len() < GROUP {
        let largest = (0..parts.len()).min_by_key(|&index| parts[index].1.depth).unwrap_or(0);
        let halves = parts.remove(largest).1.halves();
        parts.extend(halves.map(|half| (case, half)));
        cases[case].open += 1;
    }
    parts
}

impl Part {
    /// The varying inputs take turns.
    fn halves(self) -> [Self; 2] {
        let symbol = self.depth % self.ranges.len();
        let Interval { lo, hi, .. } = self.ranges[symbol];
        let middle = self.ranges[symbol].centre().clamp(lo, hi);
        [Interval::closed(lo, middle), Interval::closed(middle, hi)].map(|half| {
            let mut part = Self { depth: self.depth + 1, ..self.clone() };
            part.ranges[symbol] = half;
            part
        })
    }
}
