//! The public interface. It is frozen once released, so its types show nothing of their insides.

pub mod campaign;
mod error;
mod network;
mod problem;
mod read;
mod robust;
mod settings;
mod solve;
mod verify;

pub use error::{Error, ErrorKind};
pub use network::{Network, Onnx};
pub use problem::Problem;
pub use robust::{Images, Robustness, Status, robust};
pub use settings::Settings;
pub use solve::{Answer, Input, solve};
pub use verify::{Halfspace, Verification, verify, verify_box};

use crate::formula;
use crate::solver::Outcome;
pub use crate::solver::Stop;

/// A Boolean or a number within one [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    problem: u64,
    inner: formula::Term,
}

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
}

impl Verdict {
    fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Sat(_) => Self::Sat,
            Outcome::Unsat => Self::Unsat,
            Outcome::Candidate(_) | Outcome::Unknown => Self::Unknown,
            Outcome::Timeout => Self::Timeout,
        }
    }
}

/// What is known for certain about a term's value in a solution.
#[derive(Clone, Debug, PartialEq)]
pub struct Value(formula::Value);

impl Value {
    /// The value of a Boolean, unless the enclosures of the solution's numbers leave it open.
    pub fn as_bool(&self) -> Option<bool> {
        if let formula::Value::Truth(value) = self.0 { Some(value) } else { None }
    }

    /// Two doubles between which the value lies; they are equal if it is a double. A Boolean counts
    /// as 0 or 1.
    pub fn bounds(&self) -> (f64, f64) {
        let range = self.0.enclosure();
        (range.lo, range.hi)
    }

    /// A number that is known exactly, as a decimal such as `-0.25` or a fraction such as `1/3`.
    pub fn exact(&self) -> Option<String> {
        if let formula::Value::Exact(value) = &self.0 { Some(value.to_string()) } else { None }
    }
}
