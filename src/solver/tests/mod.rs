//! Seeded property tests of the whole solver. `SEEDS=1000..2000 cargo test solver` tries other seeds.

mod certified;
mod cooperation;
mod discrete;
mod generator;
mod planted;
mod point;
mod refusals;
mod remainder;
mod sections;
mod sieve;
mod steps;
mod stopping;
mod structure;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;

pub use generator::{Generator, Instance};
pub use point::Point;

use super::{Engine, Options, Sums};
use crate::formula::Encoding;
use crate::proof::literal::Literal;

/// What the search is held against during one query, and how much has been checked.
#[derive(Debug)]
pub struct Audit {
    /// A solution of the assertions.
    pub planted: Point,
    /// The search stops after so many steps.
    pub budget: usize,
    pub steps: AtomicUsize,
    pub lemmas: AtomicUsize,
    pub clauses: AtomicUsize,
    pub shared_clauses: AtomicUsize,
}

impl Audit {
    fn new(planted: Point, budget: usize) -> Self {
        let (steps, lemmas, clauses, shared_clauses) = Default::default();
        Self { planted, budget, steps, lemmas, clauses, shared_clauses }
    }

    /// Neither the planted point nor any of the `others` satisfies all these literals.
    #[track_caller]
    pub fn refuse(&self, literals: &[Literal], others: &[&Point]) {
        self.lemmas.fetch_add(1, Ordering::Relaxed);
        for point in others.iter().chain([&&self.planted]) {
            let holds = literals.iter().all(|&literal| point.satisfies(literal));
            assert!(!holds, "{literals:?} all hold at {point:?}");
        }
    }
}

/// Runs `test` on `count` seeds, and names all that fail.
pub fn for_each_seed(count: u64, mut test: impl FnMut(&mut Rng)) {
    let seeds = std::env::var("SEEDS").map_or(0..count, |range| {
        let (first, end) = range.split_once("..").expect("SEEDS is a range");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let fails = |&seed: &u64| catch_unwind(AssertUnwindSafe(|| test(&mut Rng::with_seed(seed)))).is_err();
    let failed: Vec<u64> = seeds.filter(fails).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

fn random_options(rng: &mut Rng) -> Options {
    let encodings = [Encoding::Dedicated, Encoding::Compositional, Encoding::Approximate];
    Options {
        engine: if rng.u8(..4) == 0 { Engine::Icp } else { Engine::Full },
        encoding: encodings.get(rng.usize(..8)).copied(),
        sums: [Sums::Flat, Sums::Balanced, Sums::Chain].get(rng.usize(..8)).copied(),
        rewrite: rng.u8(..4) > 0,
        falsify: rng.u8(..3) == 0,
        seed: rng.u64(..),
        learning: rng.u8(..8) > 0,
        ..Options::default()
    }
}
