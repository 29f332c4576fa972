//! Concolic testing as in PyCT (Yu, Chi and Chen, arXiv 2406.01219): run the network, note its
//! branches, and have the solver find an input that follows them and then turns at one.
//! No query asks for another class, and a search that fails proves nothing.

mod trace;

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::probe::{Change, Probe};
use super::query::{Query, Reply};
use super::tape::Slot;
use crate::formula::{Linear, Relation};
use crate::interval::Number;
use trace::Branch;

/// Slopes become whole numbers up to this, which keeps the solver's exact arithmetic short.
const STEEPEST: f64 = (1 << 20) as f64;

/// A turn must take an input this share of its magnitude further, or rounding would undo it.
const OVERSHOOT: f64 = 1e-4;

/// Which open branch is next: the oldest or the newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Queue,
    Stack,
}

/// The tree of the paths so far. A node is a branch as some run took it.
#[derive(Default)]
struct Paths {
    /// Each with the node before it.
    nodes: Vec<(Option<usize>, Branch)>,
    children: FxHashMap<Edge, usize>,
    /// The nodes whose other side no run had taken when they were met.
    open: VecDeque<usize>,
}

type Edge = (Option<usize>, (Slot, u64), bool);

/// Explores until a rival leads, no branch is open or the time is up.
pub fn explore(
    probe: &mut Probe,
    free: &[usize],
    order: Order,
    mut solve: impl FnMut(Query) -> Reply,
) -> Option<Vec<Change>> {
    let ends: Vec<[f32; 2]> = free.iter().filter_map(|&input| probe.ends[input]).collect();
    let exact_ends: Vec<_> =
        ends.iter().map(|&[low, high]| (number(low.into()), number(high.into()))).collect();
    let magnitude = ends.as_flattened().iter().fold(0.0, |most, end| end.abs().max(most)).into();
    let (mut paths, mut tried) = (Paths::default(), FxHashSet::default());
    probe.lead(&[]);
    paths.add(trace::branches(probe, free));
    while let Some(node) = paths.next(order).filter(|_| !probe.is_late()) {
        let Reply::Point(point) = solve(paths.turn_at(node, Query::new(&exact_ends), magnitude)) else {
            continue;
        };
        let changes = probe.rounded(free, &point);
        if !tried.insert(changes.iter().map(|change| change.1.to_bits()).collect::<Vec<_>>()) {
            continue;
        }
        if probe.lead(&changes) > 0.0 {
            return Some(changes);
        }
        paths.add(trace::branches(probe, free));
    }
    None
}

impl Paths {
    fn add(&mut self, path: Vec<Branch>) {
        let mut parent = None;
        for branch in path {
            let node = *self.children.entry((parent, branch.site, branch.holds)).or_insert(self.nodes.len());
            if node == self.nodes.len() {
                self.nodes.push((parent, branch));
                self.open.push_back(node);
            }
            parent = Some(node);
        }
    }

    fn next(&mut self, order: Order) -> Option<usize> {
        loop {
            let node = if order == Order::Queue { self.open.pop_front() } else { self.open.pop_back() }?;
            let (parent, branch) = &self.nodes[node];
            if !self.children.contains_key(&(*parent, branch.site, !branch.holds)) {
                return Some(node);
            }
        }
    }

    /// Asks for the path to this node, and its other side. `magnitude` bounds the free inputs.
    fn turn_at(&self, node: usize, mut query: Query, magnitude: f64) -> Query {
        for earlier in std::iter::successors(Some(node), |&node| self.nodes[node].0) {
            let (branch, turns) = (&self.nodes[earlier].1, earlier == node);
            let margin = if turns { OVERSHOOT * STEEPEST * magnitude } else { 0.0 };
            let (relation, sign, margin) = match (branch.is_equation, branch.holds != turns) {
                (true, true) => (Relation::Equal, 1.0, 0.0),
                // Almost every point meets a disequation, and the run shows whether this one does.
                (true, false) if !turns => continue,
                (_, true) => (Relation::LessEqual, 1.0, margin),
                (_, false) => (Relation::LessEqual, -1.0, margin),
            };
            let steepest = branch.slopes.iter().fold(0.0, |steepest, slope| slope.abs().max(steepest));
            let scaled = |value: f64| sign * STEEPEST * (value / steepest);
            let weights = branch.slopes.iter().map(|&slope| number(scaled(slope).round()));
            let summands =
                weights.zip(query.variables.iter().copied()).filter(|(weight, _)| !weight.is_zero());
            let sum = query.formula.sum(Linear { summands: summands.collect(), constant: Number::ZERO });
            let limit = query.formula.constant(number(-scaled(branch.offset) - margin));
            query.constraints.push(query.formula.compare(relation, sum, limit));
        }
        query
    }
}

fn number(value: f64) -> Number {
    Number::from_f64(value).expect("ends and noted branches are finite")
}
