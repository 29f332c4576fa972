//! Decides a query on a network whose tensors have stayed whole, before any neuron has a term. `docs/tensors.md`
//! describes the method.
//!
//! It reads a box of inputs, and linear conditions on the outputs. Descents and ever stronger bounds take turns, and with
//! few inputs the box is bisected. What stays open goes to the search, with the bounds that have been found.

mod backward;
mod conditions;
mod descent;
mod goals;
mod lines;
mod product;
mod region;
mod relaxed;
mod report;
mod sheet;
mod sweep;
#[cfg(test)]
mod tests;
mod turns;
mod v_bound;
mod zonotope;

use std::sync::Arc;
use std::time::Instant;

use super::{Deadline, Outcome, Solver, tunables};
use crate::formula::tensor::Layers;
use crate::formula::{Assignment, Sort, Term, Value};
use crate::network::Applied;
use turns::{Ending, Knowledge, Query};

/// Whether the network is too large to be written as terms.
pub fn is_large(layers: &Layers) -> bool {
    layers.multiplications() > tunables::MAX_MULTIPLICATIONS_AS_TERMS
}

/// Whether it would take gigabytes as terms, which are then at best a last resort.
pub fn is_heavy(layers: &Layers) -> bool {
    is_large(layers) || layers.nonlinear_terms() > tunables::MAX_NONLINEAR_TERMS
}

impl Solver {
    /// Decides the assertions, in which variables stand for this network's outputs. It is the solver's only query.
    pub fn solve_with_network(&mut self, network: &Applied, deadline: Option<Instant>) -> Outcome {
        let (application, limit) = (&network.application, Deadline::new(deadline, &self.options.stop));
        let Self { lowering, assertions, options, listener, evidence, .. } = self;
        let formula = &lowering.formula;
        evidence.iter_mut().for_each(|evidence| _ = evidence.begin_query(formula, assertions, &[]));
        let Some((query, region)) =
            Query::read(application, (formula, assertions), options, &limit, listener.as_ref())
        else {
            return self.solve_as_terms(network, None, deadline);
        };
        let ending = query.search(region);
        let (report, knowledge) = query.finish();
        self.ledger = report.finish(&mut self.statistics, ending.as_ref().is_err_and(Ending::is_open));
        self.is_on_tensors = true;
        match ending {
            Ok(()) => {
                self.uncertified =
                    Some("the network is too large to be written as terms, and bounds on tensors have none");
                Outcome::Unsat
            }
            Err(Ending::Witness(point)) => Outcome::Sat(self.with_tight_outputs(network, point)),
            Err(_) if limit.stop.is_requested() => Outcome::Unknown,
            Err(_) if limit.is_past() => Outcome::Timeout,
            Err(_) if is_large(&application.layers) => Outcome::Unknown,
            Err(_) => self.solve_as_terms(network, knowledge, deadline),
        }
    }

    /// Enclosures of the last layer leave a tie in the head open. The network's terms can settle it, if they fit.
    fn with_tight_outputs(&mut self, network: &Applied, mut point: Assignment) -> Assignment {
        let formula = &mut self.lowering.formula;
        let is_decision = |&term: &Term| formula.sort(term) != Sort::Real;
        let decisions: Vec<Term> = formula.below(&network.outputs).into_iter().filter(is_decision).collect();
        if !is_large(&network.application.layers)
            && !formula.evaluate(&decisions, &point).iter().all(Value::is_tight)
            && let Ok(terms) = network.spell_out(formula)
        {
            point.values.retain(|term, _| !terms.outputs.contains_key(term));
            point.definitions = terms.outputs.into();
        }
        point
    }

    fn solve_as_terms(
        &mut self,
        network: &Applied,
        knowledge: Option<Knowledge>,
        deadline: Option<Instant>,
    ) -> Outcome {
        let start = Instant::now();
        let terms = match network.spell_out(&mut self.lowering.formula) {
            Ok(terms) => terms,
            Err(error) => {
                log::warn!("the query is open on whole tensors, and the search cannot go on: {error}");
                return Outcome::Unknown;
            }
        };
        let mut replacements = terms.outputs.clone();
        if let Some(Knowledge { ranges, settled }) = knowledge {
            replacements.extend(settled.constants(&mut self.lowering.formula));
            let known = terms
                .operands
                .into_iter()
                .flat_map(|(layer, terms)| terms.into_iter().zip(ranges[layer].clone()));
            self.lowering.ranges.extend(known);
        }
        let assertions =
            self.lowering.formula.substitute(&std::mem::take(&mut self.assertions), replacements);
        // A checker would read the outputs as variables.
        (self.evidence, self.options.certify, self.is_on_tensors) = (None, false, false);
        self.pending.clear();
        self.assert(&assertions);
        self.statistics.lower_seconds += start.elapsed().as_secs_f64();
        let mut outcome = self.solve(&[], deadline);
        self.uncertified = Some("the network was first read as tensors");
        Arc::make_mut(&mut self.lowering.definitions).extend(terms.outputs.clone());
        if let Outcome::Sat(point) | Outcome::Candidate(point) = &mut outcome {
            Arc::make_mut(&mut point.definitions).extend(terms.outputs);
        }
        outcome
    }
}
