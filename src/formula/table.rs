//! Hash tables of terms. Passes go through terms roughly in order, so neighbours stay together:
//! with a million variables, scattering them costs a cache miss for each.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, Hasher};

use rustc_hash::FxBuildHasher;

use super::{Node, Term};

pub type TermMap<V> = HashMap<Term, V, BuildHasherDefault<Neighbourly>>;
pub type TermSet = HashSet<Term, BuildHasherDefault<Neighbourly>>;
pub type NodeTable = HashMap<u32, Term, BuildHasherDefault<Neighbourly>>;

/// A hash under which the same bound on neighbouring variables gives neighbouring keys.
pub fn key(node: &Node) -> u32 {
    match *node {
        Node::Compare(relation, [a, b]) => {
            (FxBuildHasher.hash_one((relation, a < b, a.min(b))) as u32).wrapping_add(a.max(b).0)
        }
        _ => FxBuildHasher.hash_one(node) as u32,
    }
}

/// This many consecutive terms get consecutive buckets.
const RUN: u64 = 256;

#[derive(Default)]
pub struct Neighbourly(u64);

impl Hasher for Neighbourly {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a term is hashed as one word");
    }

    fn write_u32(&mut self, index: u32) {
        self.0 = index.into();
    }

    /// The low bits choose the bucket, and the high ones tell the keys near it apart.
    fn finish(&self) -> u64 {
        let scatter = |value: u64| value.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (scatter(self.0) & !0 << 40) | ((scatter(self.0 / RUN) >> 32) + self.0 % RUN)
    }
}
