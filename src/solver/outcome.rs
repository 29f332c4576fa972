//! What a query gives back.

use crate::formula::Assignment;

#[derive(Clone, Debug)]
pub enum Outcome {
    /// A checked witness. Evaluating terms under it gives their values.
    Sat(Assignment),
    Unsat,
    /// A small box in which no conflict was found. It need not hold a solution.
    Candidate(Assignment),
    /// A point that is a solution or not, depending on how a runtime rounds. No witness was found beside it.
    Borderline(Assignment),
    Unknown,
    Timeout,
}
