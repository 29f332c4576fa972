//! The certificate format: all that the solver and the checker have in common.
//! `docs/proof-format.md` specifies it, and the order of variants and fields is part of it.

mod algebra;
mod file;
pub mod literal;
mod step;
mod visit;
mod witness;

use serde::{Deserialize, Serialize};

pub use algebra::{Fact, Law, Monomials};
pub use file::{MAGIC, ReadError, Reader, Terms, encode, write, write_header};
pub use step::{
    Axiom, Case, Comparison, Form, Hints, Lane, Operands, Operator, Row, RowWeights, Slopes, Step, Symbol,
    Tuned,
};
pub use visit::Part;
pub use witness::{Built, Given, Root, Witness};

use crate::numbers::Number;

/// A term's place in [`Terms`].
pub type TermNumber = u32;

/// Which of the input's queries a section answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Query {
    /// The file's constraints, or those of a script's next check.
    Constraints,
    /// A run of this many steps ends in the target.
    Depth(u32),
    /// Any state is in the target.
    Target,
    /// There is a run of this many steps.
    Run(u32),
    /// A rival class wins within this distance of an image.
    Image { radius: Number },
}

/// A section is a query and this.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Claim {
    /// Steps follow, up to [`Step::End`].
    Unsat,
    Sat(Witness),
    /// Why there is nothing to check.
    Nothing(String),
}
