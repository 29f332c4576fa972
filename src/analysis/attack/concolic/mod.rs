//! Concolic testing as in PyCT (Yu, Chi and Chen, arXiv 2406.01219): run the network, note its
//! branches, and have the solver find an input that follows them up to one, which it negates.
//! No query asks for another class, and a search that fails proves nothing.

mod negation;
mod trace;

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::probe::{Change, Probe};
use super::subproblem::{Solution, Subproblem};
use negation::Negation;
use trace::{Branch, Site};

/// Which open branch a concolic search negates next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// The oldest.
    #[default]
    Queue,
    /// The newest.
    Stack,
}

/// The tree of the paths so far. A node is a branch as some run took it.
#[derive(Default)]
struct Paths {
    /// Each branch, with the node before it on its path.
    nodes: Vec<(Option<usize>, Branch)>,
    children: FxHashMap<Edge, usize>,
    /// The nodes whose other side no run had taken when they were met.
    open: VecDeque<usize>,
}

type Edge = (Option<usize>, Site, bool);

/// Explores until a rival leads, no branch is open or the time is up.
pub fn explore(
    probe: &mut Probe,
    free: &[usize],
    order: Order,
    mut solve: impl FnMut(Subproblem) -> Solution,
) -> Option<Vec<Change>> {
    let ends: Vec<[f32; 2]> = free.iter().filter_map(|&input| probe.ends[input]).collect();
    let (mut paths, mut tried) = (Paths::default(), FxHashSet::default());
    probe.margin(&[]);
    paths.add(trace::branches(probe, free));
    while let Some(node) = paths.next(order).filter(|_| !probe.is_late()) {
        let Some(point) = paths.negate(node, &ends).point(&mut solve) else { continue };
        let changes = probe.rounded(free, &point);
        if !tried.insert(changes.iter().map(|change| change.1.to_bits()).collect::<Vec<_>>()) {
            continue;
        }
        if probe.margin(&changes) > 0.0 {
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

    /// The conditions for the path to this node, and for its other side.
    fn negate(&self, node: usize, ends: &[[f32; 2]]) -> Negation {
        let mut negation = Negation::new(ends);
        for earlier in std::iter::successors(Some(node), |&node| self.nodes[node].0) {
            negation.require(&self.nodes[earlier].1, earlier == node);
        }
        negation
    }
}
