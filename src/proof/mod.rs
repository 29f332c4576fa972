//! The certificate format: all that the solver and the checker have in common.
//! `docs/proof-format.md` specifies it, and the order of variants and fields is part of it.

mod algebra;
mod cube;
mod file;
pub mod literal;
mod names;
mod packed;
mod step;
mod tube;
mod visit;
mod witness;

use serde::{Deserialize, Serialize};

pub use algebra::{Fact, Law, Monomials};
pub use cube::{Cube, Test};
pub use file::{MAGIC, ReadError, Reader, Version, encode, write, write_header};
pub use names::{Name, Names, Terms};
pub use step::{
    Axiom, Case, Comparison, CompositeLines, Coupled, Deviation, DifferenceLines, Form, Hints, Lane,
    Operands, Operator, QuadraticBound, Row, RowWeights, Slopes, Step, Symbol, Tuned,
};
pub use tube::{Cover, Trial};
pub use visit::Part;
pub use witness::{Built, Given, Root, Witness};

use crate::formula::Term;
use crate::network::properties::Norm;
use crate::numbers::{Interval, Number};

/// A term's place in [`Terms`].
pub type TermNumber = u32;

/// Which of the input's queries a section answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum QueryKind {
    /// The file's constraints, or those of a script's next check.
    Constraints,
    /// A run of this many steps ends in the target.
    Depth(u32),
    /// Any state is in the target.
    Target,
    /// There is a run of this many steps.
    Run(u32),
    /// A rival class wins within this distance of an image.
    Image {
        radius: Number,
    },
    /// The same, where that distance is in another norm than the largest change of a pixel.
    Ball {
        radius: Number,
        norm: Norm,
    },
    /// The constraints, within one part of the query.
    Cube(Cube),
    /// No query, and so no claim follows. The sections after it read their networks in floating point.
    Float {
        library_error: f64,
    },
    /// So many steps through states outside the target, which need not be reachable, end in the target.
    Induction(u32),
    /// These two are their own claims.
    Cover(Cover),
    Trial(Trial),
    /// No query either. The sections after it have variables for the outputs of their network.
    Tensors,
}

/// What a section says about its query. In format 2, a [`Context`] follows each claim but `Nothing`, `Cases` and `Cells`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Claim {
    /// The steps of a refutation end the section.
    Unsat,
    Sat(Witness),
    /// Why there is nothing to check. Such a section has no effect on later ones.
    Nothing(String),
    /// There is no answer, but later sections may refer to the terms of this query.
    Undecided,
    /// The constraint at this position is a disjunction, and each batch of so many parts is refuted in
    /// its place. In any order, each batch's number follows, and then its claim as if it began a file.
    Cases {
        disjunction: u32,
        batch: u32,
    },
    /// Interval arithmetic refutes each leaf of a tree, which is listed in preorder. An inner node cuts the
    /// range of one of the `integers`, and its first part is the lower one.
    Cells {
        integers: Vec<Name>,
        tree: Vec<Option<Cut>>,
    },
}

/// The integer at this position is at most `last`, or else at least one more.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cut {
    pub position: u32,
    pub last: i32,
}

impl Cut {
    /// The two parts of a cell, which has a range at that position.
    pub fn parts(self, cell: &[(Term, Interval)]) -> [Vec<(Term, Interval)>; 2] {
        let last = f64::from(self.last);
        [Interval::point(last).and_below(), Interval::point(last + 1.0).and_above()].map(|side| {
            let mut part = cell.to_vec();
            let (_, range) = &mut part[self.position as usize];
            *range = range.intersect(side);
            part
        })
    }
}

/// How a section relates to the ones before it, and which terms it refers to.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Context {
    /// Whether all that the earlier sections have defined and proved is still in force.
    pub continues: bool,
    /// So many of the query's first constraints hold in every section that continues this one.
    /// The others are assumptions, which only [`Step::Conclude`] uses.
    pub asserted: u32,
    /// So many [`Name`]s follow. Their terms take the next numbers, or for a witness the first ones.
    pub names: u32,
}
