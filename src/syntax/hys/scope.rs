//! The names that a file has declared.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Dialect;
use crate::formula::Term;
use crate::network::{Network, Runtime};

/// What a declared name stands for.
#[derive(Clone, Copy)]
pub enum Symbol {
    Constant(Term),
    Variable(Term),
    /// A position in [`Scope::networks`].
    Network(usize),
}

/// What a later term needs to know of the file.
pub struct Scope {
    pub dialect: Dialect,
    /// How the networks compute. All else is about real numbers.
    pub runtime: Option<Runtime>,
    /// They are kept in the order of declaration. Long sums tend to follow that order, which spares cache misses.
    pub names: IndexMap<Arc<str>, Symbol, FxBuildHasher>,
    pub networks: Vec<DeclaredNetwork>,
}

impl Scope {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, runtime: None, names: IndexMap::default(), networks: Vec::new() }
    }
}

pub struct DeclaredNetwork {
    pub network: Network,
    /// The outputs for each list of arguments so far.
    pub calls: FxHashMap<Vec<Term>, Vec<Term>>,
}
