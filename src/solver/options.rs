//! What a caller can choose about the search.

use super::limit::Stop;
use crate::formula::Encoding;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// All theories and all searches for a witness, on a rewritten formula.
    #[default]
    Full,
    /// iSAT's algorithm: clauses, intervals and conflict learning. It tests the centres of boxes for witnesses.
    Icp,
}

/// The shape that a sum takes inside the solver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sums {
    /// One linear row.
    Flat,
    /// A balanced tree of additions, with a variable for each node.
    Balanced,
    /// A left-deep chain of additions.
    Chain,
}

/// Which runtimes a search thinks of, where a formula has rounded sums. A witness holds in all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtimes {
    /// All, and the search also ends at a point where they may differ.
    All,
    /// All, but it looks only for a refutation or a witness.
    AllAlike,
    /// One that makes no errors, so `Unsat` only says that there is no witness.
    Exact,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub engine: Engine,
    /// Without one, sigmoids are dedicated and the full engine folds compositional ones.
    pub encoding: Option<Encoding>,
    /// Without one, `Flat` under the full engine and `Balanced` under the plain one.
    pub sums: Option<Sums>,
    pub rewrite: bool,
    pub falsify: bool,
    /// Whether a learned clause outlives the backjump that it serves.
    pub learning: bool,
    pub threads: usize,
    pub seed: u64,
    /// Split no interval narrower than this, and stop at the first candidate, as iSAT does.
    pub min_width: Option<f64>,
    /// Drop a deduced bound that gains no more than this, as iSAT does.
    pub min_progress: Option<f64>,
    /// Keep what a certificate needs. Each query then starts with no learned clauses.
    pub certify: bool,
    pub runtimes: Runtimes,
    /// Once it is requested, every query ends as `Unknown`.
    pub stop: Stop,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            engine: Engine::Full,
            encoding: None,
            sums: None,
            rewrite: true,
            falsify: true,
            learning: true,
            threads: 1,
            seed: 0,
            min_width: None,
            min_progress: None,
            certify: false,
            runtimes: Runtimes::All,
            stop: Stop::default(),
        }
    }
}
