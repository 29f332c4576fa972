//! The falsifier and the witness check without the search, for a job that proves in its own way.

use super::{Attempt, Falsifier, Guess};
use crate::formula::{Assignment, Formula, Term, TermMap};
use crate::numbers::Interval;
use crate::proof::literal::Var;
use crate::solver::Options;
use crate::solver::cdcl::Trail;
use crate::solver::limit::{Deadline, Limit};
use crate::solver::lower::Lowering;
use crate::solver::tunables;
use crate::solver::witness::Requirements;

/// Looks for real inputs that satisfy some constraints. Threads can share it.
pub struct StandaloneFalsifier {
    lowering: Lowering,
    assertions: Vec<Term>,
    /// For each free variable, its place among the inputs.
    places: Vec<Option<usize>>,
    /// An empty trail, since there is no search.
    trail: Trail,
}

/// How many points PGD starts from, and how many steps it takes from each.
#[derive(Clone, Copy)]
pub struct Restarts<'a> {
    /// The inputs at which the first lane starts, if not empty.
    pub start: &'a [f64],
    pub lanes: usize,
    pub steps: usize,
    pub seed: u64,
}

impl StandaloneFalsifier {
    /// Gives nothing if the deadline passes first.
    pub fn new(formula: Formula, constraints: &[Term], inputs: &[Term], deadline: &Deadline) -> Option<Self> {
        let mut lowering = Lowering::new(formula, &Options::default());
        lowering.assert(constraints);
        lowering.assume_before(&[], deadline)?;
        let program = &lowering.program;
        let by_term: TermMap<usize> = inputs.iter().copied().zip(0..).collect();
        let mut by_var = vec![None; program.size()];
        program.inputs.iter().for_each(|(term, var)| by_var[var.index()] = by_term.get(term).copied());
        let places = program.free.iter().map(|var| by_var[var.index()]).collect();
        let mut trail = Trail::default();
        trail.grow(&program.sorts);
        Some(Self { lowering, assertions: constraints.into(), places, trail })
    }

    /// The formula to which a witness's definitions refer.
    pub fn formula(&self) -> &Formula {
        &self.lowering.formula
    }

    /// A checked witness, from gradient steps within a range for each input.
    pub fn search(&self, ranges: &[Interval], restarts: Restarts, deadline: &Deadline) -> Option<Assignment> {
        let region: Vec<_> =
            self.places.iter().map(|place| place.map_or(Interval::ENTIRE, |place| ranges[place])).collect();
        let attempt = Attempt {
            region: &region,
            hint: &self.hint(restarts.start),
            lanes: restarts.lanes,
            steps: restarts.steps,
        };
        let mut falsifier = Falsifier::new(&self.lowering.program, &[], restarts.seed);
        self.check(&falsifier.search(&attempt, &self.trail, &Limit::new(deadline))?, deadline)
    }

    /// A checked witness at or next to these inputs.
    pub fn confirm(&self, inputs: &[f64], deadline: &Deadline) -> Option<Assignment> {
        let mut falsifier = Falsifier::new(&self.lowering.program, &[], 0);
        let region = vec![Interval::ENTIRE; self.places.len()];
        let attempt = Attempt { region: &region, hint: &self.hint(inputs), lanes: 1, steps: 0 };
        falsifier.search(&attempt, &self.trail, &Limit::default());
        let is_close =
            falsifier.goals.iter().all(|&goal| falsifier.sample.margin(goal, 0) > -tunables::HOPELESS_MISS);
        self.check(&is_close.then(|| falsifier.sample.guess(0))?, deadline)
    }

    fn hint(&self, inputs: &[f64]) -> Vec<(Var, f64)> {
        let free = self.lowering.program.free.iter().zip(&self.places);
        free.filter_map(|(&var, &place)| Some((var, *inputs.get(place?)?))).collect()
    }

    fn check(&self, guess: &Guess, deadline: &Deadline) -> Option<Assignment> {
        let Lowering { formula, constraints, definitions, .. } = &self.lowering;
        Requirements::new(
            formula,
            self.assertions.clone(),
            constraints.clone(),
            definitions.clone(),
            deadline.clone(),
        )
        .confirm(guess, true)
    }
}
