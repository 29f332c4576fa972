//! What the exploration reports.

use crate::formula::Value;

/// A path from the program's start to its end, or to a branch that is dead.
pub struct ExploredPath<'a> {
    pub status: Status,
    /// An expression of the language over the inputs.
    pub condition: String,
    pub route: Vec<Branch>,
    pub ending: Ending,
    /// All inputs of a feasible path. Where there are ranges, some point in them takes the path.
    pub model: Vec<(&'a str, Value)>,
    /// The returned value at the model.
    pub returns: Option<Value>,
    /// Only a program with random inputs has one.
    pub probability: Option<PathProbability<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Feasible,
    Dead,
    Unknown,
    TimedOut,
}

/// The side that a path takes at an `if`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Branch {
    pub line: usize,
    /// Whether the condition is true on this side.
    pub taken: bool,
}

/// How a path ends.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// It returns the value of this expression over the inputs.
    Return {
        line: usize,
        expression: String,
    },
    DivisionByZero {
        line: usize,
    },
    /// It runs past the last statement.
    End,
    /// No input takes this branch.
    DeadBranch(Branch),
}

/// The probability of a path over the random inputs, while the ordinary inputs have the model's values.
#[derive(Default)]
pub struct PathProbability<'a> {
    /// Missing if it needs a model and there is none.
    pub value: Option<Value>,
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
