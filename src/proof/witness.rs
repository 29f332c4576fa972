//! A solution, in a form that evaluation can confirm.

use serde::{Deserialize, Serialize};

use super::TermNumber;
use crate::formula::Sort;
use crate::numbers::Number;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Witness {
    /// Further terms, which take the next numbers.
    pub terms: Vec<Built>,
    /// For variables, and for partial operations outside their domains. All others are zero or false.
    pub values: Vec<(TermNumber, Given)>,
    /// Variables that equal a term, whose value may be irrational.
    pub definitions: Vec<[TermNumber; 2]>,
    pub roots: Vec<Root>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Built {
    Variable(Sort),
    Sum(Vec<(Number, TermNumber)>, Number),
    Not(TermNumber),
    Or(Vec<TermNumber>),
    Ite([TermNumber; 3]),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Given {
    Truth(bool),
    Number(Number),
    /// A sum of square roots: each radicand with its weight.
    Surd(Vec<(u32, Number)>),
}

/// All these equations together have a solution with each one's variable in its range.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Root {
    pub sides: [TermNumber; 2],
    pub variable: TermNumber,
    pub range: [f64; 2],
}
