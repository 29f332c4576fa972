//! What the exploration reports.

use crate::formula::Value;

/// A path from the program's start to its end, or to a branch that is dead.
pub struct Finding<'a> {
    pub status: Status,
    /// An expression of the language over the inputs.
    pub condition: String,
    pub route: Vec<Turn>,
    pub ending: Ending,
    /// All inputs of a feasible path. Where there are ranges, some point in them takes the path.
    pub model: Vec<(&'a str, Value)>,
    /// The returned value at the model.
    pub returns: Option<Value>,
    pub chance: Option<Chance<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Feasible,
    Dead,
    Unknown,
    TimedOut,
}

/// The side taken at an `if`.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Turn {
    pub line: usize,
    pub taken: bool,
}

pub enum Ending {
    Return {
        line: usize,
        expression: String,
    },
    DivisionByZero {
        line: usize,
    },
    /// The last statement is done.
    End,
    /// The dead branch.
    Branch(Turn),
}

/// What the random inputs make of a path, while the ordinary inputs have the model's values.
#[derive(Default)]
pub struct Chance<'a> {
    /// Missing if it needs a model and there is none.
    pub probability: Option<Value>,
    /// The path's summand in the expected return value.
    pub contribution: Option<Value>,
    /// The ordinary inputs in the condition.
    pub given: Vec<&'a str>,
    /// The ordinary inputs in the returned value.
    pub returned_inputs: Vec<&'a str>,
    /// Whether the path returns one exact number for all inputs.
    pub returns_constant: bool,
    /// Whether the time ran out, which leaves ranges in place of exact values.
    pub is_cut_short: bool,
}
