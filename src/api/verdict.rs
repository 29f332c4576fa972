//! The answer to a query, in one word.

use crate::solver::Outcome;

/// The answer to a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// There is a checked solution.
    Sat,
    /// It is proved that there is no solution.
    Unsat,
    /// The search ended with neither, or was stopped.
    Unknown,
    /// The time ran out.
    Timeout,
    /// The search ended in a small box without a conflict, which need not hold a solution. This is
    /// reported as `Unknown` unless [`Settings::candidates`](crate::Settings::candidates) asks for it.
    Candidate,
}

impl Verdict {
    /// As JSON and Python spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sat => "sat",
            Self::Unsat => "unsat",
            Self::Unknown => "unknown",
            Self::Timeout => "timeout",
            Self::Candidate => "candidate",
        }
    }

    pub(super) fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Sat(_) => Self::Sat,
            Outcome::Unsat => Self::Unsat,
            Outcome::Candidate(_) => Self::Candidate,
            Outcome::Borderline(_) | Outcome::Unknown => Self::Unknown,
            Outcome::Timeout => Self::Timeout,
        }
    }

    pub(super) fn without_candidate(self) -> Self {
        if self == Self::Candidate { Self::Unknown } else { self }
    }
}
