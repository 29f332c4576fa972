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
