//! The public interface. It is frozen once released, so its types show nothing of their insides.

mod error;
mod problem;
mod read;

use std::path::Path;

pub use error::{Error, ErrorKind};
pub use problem::Problem;

use crate::{formula, network};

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
    /// There is a checked solution, which [`Problem::value`] reads.
    Sat,
    /// It is proved that there is no solution.
    Unsat,
    /// The search ended with neither.
    Unknown,
    /// The time ran out.
    Timeout,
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

/// A neural network, for [`Problem::apply_network`]. Any number of problems can share one.
#[derive(Clone, Debug)]
pub struct Network(network::Network);

impl Network {
    /// Reads an ONNX file; a `.gz` file is unpacked.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self(network::Network::read(path.as_ref()).map_err(ErrorKind::Network.because())?))
    }

    /// How many numbers go in, over all input tensors.
    pub fn input_count(&self) -> usize {
        self.0.input_size()
    }
}
