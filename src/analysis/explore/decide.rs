//! Asks the solver about a group of conditions that shares no input with the rest of its path.
//!
//! Each query has a new solver: one that lived on would carry every other path's terms through
//! each search. A group that recurs on many paths is decided once.

use std::time::Instant;

use rustc_hash::FxHashMap;

use super::Status;
use super::inputs::Inputs;
use super::model_search::ModelSearch;
use crate::formula::{Formula, Term, Value};
use crate::solver::{Options, Statistics};

/// Values for the group's inputs, or why there are none.
pub type Decision = Result<Vec<(usize, Value)>, Status>;

pub struct Decider {
    options: Options,
    known: FxHashMap<Vec<Term>, Decision>,
    pub statistics: Statistics,
}

impl Decider {
    pub fn new(options: Options) -> Self {
        Self { options, known: FxHashMap::default(), statistics: Statistics::default() }
    }

    /// The decision is kept only if the group `is_part` of a path: a whole path does not recur.
    pub fn decide(
        &mut self,
        formula: &mut Formula,
        inputs: &Inputs,
        group: Vec<Term>,
        is_part: bool,
        deadline: Option<Instant>,
    ) -> Decision {
        if let Some(decision) = self.known.get(&group) {
            return decision.clone();
        }
        let (mentioned, mut constraints) = (inputs.below(&group), group.clone());
        for input in mentioned.iter().map(|&input| &inputs.list[input]) {
            if let Some(distribution) = &input.distribution {
                let [low, high] = distribution.support().ends().map(|end| formula.constant(end));
                constraints
                    .extend([formula.less_equal(low, input.term), formula.less_equal(input.term, high)]);
            }
        }
        let variables = mentioned.iter().map(|&input| inputs.list[input].term).collect();
        let (options, statistics) = (&self.options, &mut self.statistics);
        let search = ModelSearch { formula, constraints, variables, options, statistics, deadline };
        let decision = search.run().map(|point| mentioned.into_iter().zip(point).collect());
        if is_part {
            self.known.insert(group, decision.clone());
        }
        decision
    }
}
