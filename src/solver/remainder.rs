//! Turns the ledger of an unfinished search into cubes over the terms of its input.

use super::progress::{Job, Ledger};
use super::tunables;
use crate::proof::literal::Literal;
use crate::proof::{Cube, Test};

#[derive(Debug)]
enum Tree<T> {
    Open,
    /// It took so many conflicts.
    Closed(u64),
    /// The subtrees where this holds, and where it does not.
    Split(T, Box<[Tree<T>; 2]>),
}

/// Each cube comes with whether it is closed. `test_for` states a literal as a test and its truth value.
pub fn cubes(ledger: &Ledger, test_for: impl Fn(Literal) -> Option<(Test, bool)>) -> Vec<(Cube, bool)> {
    let mut tree = Tree::Open;
    ledger.jobs.iter().filter(|_| !ledger.has_gap).for_each(|job| tree.insert(job));
    let least_work = tree.work() as f64 * tunables::MIN_PART_WORK;
    let (mut cubes, mut open) = (Vec::new(), vec![(Vec::new(), tree.restate(&test_for, least_work))]);
    while let Some((path, tree)) = open.pop() {
        match tree {
            Tree::Split((test, holds), sides) => {
                let step = |side| [&path[..], &[(test.clone(), side)]].concat();
                open.extend([step(holds), step(!holds)].into_iter().zip(*sides));
            }
            // The search has not refuted the whole query, or there would be no remainder.
            leaf => cubes.push((Cube(path.clone()), matches!(leaf, Tree::Closed(_)) && !path.is_empty())),
        }
    }
    cubes
}

impl Tree<Literal> {
    fn insert(&mut self, job: &Job) {
        let mut node = self;
        for edge in job.path.iter().take(tunables::MAX_PART_DEPTH) {
            if let Self::Open = node {
                *node = Self::Split(edge.literal, Box::new([Self::Open, Self::Open]));
            }
            let (own, other) = match node {
                Self::Split(literal, sides) if [*literal, !*literal].contains(&edge.literal) => {
                    let [yes, no] = &mut **sides;
                    if *literal == edge.literal { (yes, no) } else { (no, yes) }
                }
                _ => return,
            };
            if edge.conflicts > 0 {
                *other = Self::Closed(edge.conflicts);
            }
            node = own;
        }
        if job.is_done && job.path.len() <= tunables::MAX_PART_DEPTH {
            *node = Self::Closed(0);
        }
    }

    fn work(&self) -> u64 {
        match self {
            Self::Open => 0,
            Self::Closed(conflicts) => *conflicts,
            Self::Split(_, sides) => sides.iter().map(Self::work).sum(),
        }
    }

    /// The same tree without the splits that cannot be stated or do not pay. It closes no further solution.
    fn restate<T>(self, test_for: &impl Fn(Literal) -> Option<T>, least_work: f64) -> Tree<T> {
        let work = self.work();
        let (literal, sides) = match self {
            Self::Open => return Tree::Open,
            Self::Closed(conflicts) => return Tree::Closed(conflicts),
            Self::Split(literal, sides) => (literal, sides),
        };
        let sides = sides.map(|side| side.restate(test_for, least_work));
        if let [Tree::Closed(_), Tree::Closed(_)] = sides {
            return Tree::Closed(work);
        }
        if work == 0 || (work as f64) < least_work {
            return Tree::Open;
        }
        match (test_for(literal), sides) {
            (Some(test), sides) => Tree::Split(test, Box::new(sides)),
            // One side has no solution, so whatever is closed on the other side is closed on both.
            (None, [Tree::Closed(_), other] | [other, Tree::Closed(_)]) => other,
            (None, _) => Tree::Open,
        }
    }
}
