//! What a certificate says about the tubes of a transition system. The checker follows them itself.

use serde::{Deserialize, Serialize};

/// No run is in the target at the depths from `first` to `last`, as the tubes of these boxes show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cover {
    pub first: u32,
    pub last: u32,
    /// A tree in preorder. Each node halves an input of the first state, or is a box.
    pub splits: Vec<Option<u32>>,
}

/// One run, which is in the target at this depth. Each input is given as a share of its range.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub depth: u32,
    pub start: Vec<f64>,
    /// The same in every step.
    pub inputs: Vec<f64>,
}
