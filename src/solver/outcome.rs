//! What a query gives back.

use crate::formula::Assignment;

#[derive(Clone, Debug)]
pub enum Outcome {
    /// A checked witness. Evaluating terms under it gives their values.
    Sat(Assignment),
    Unsat,
    /// A small box in which no conflict was found. It need not hold a solution.
    Candidate(Assignment),
    Unknown,
    Timeout,
}

/// Counts over all of a solver's queries and threads.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Statistics {
    /// Time spent finding definitions, rewriting and building rows.
    pub lower_seconds: f64,
    pub variables: u64,
    pub free_variables: u64,
    pub decisions: u64,
    pub conflicts: u64,
    pub propagations: u64,
    pub learned_clauses: u64,
    pub restarts: u64,
    pub relaxations: u64,
    pub relaxation_conflicts: u64,
    pub witness_checks: u64,
}

/// Adds the counts of the search. The figures of lowering stay.
impl std::ops::AddAssign<&Self> for Statistics {
    fn add_assign(&mut self, other: &Self) {
        self.decisions += other.decisions;
        self.conflicts += other.conflicts;
        self.propagations += other.propagations;
        self.learned_clauses += other.learned_clauses;
        self.restarts += other.restarts;
        self.relaxations += other.relaxations;
        self.relaxation_conflicts += other.relaxation_conflicts;
        self.witness_checks += other.witness_checks;
    }
}
