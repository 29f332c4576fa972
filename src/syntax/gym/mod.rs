//! Programs in Gymbo's language, compiled for a stack machine. `grammar/gym.ebnf` gives the syntax.
//!
//! The code is flat and jumps only forward, so nothing that runs it recurses or loops.

mod expression;
mod inputs;
mod parser;
mod print;
mod statement;

use indexmap::{IndexMap, IndexSet};

pub use print::{Notation, Spelling};

use super::source::{Source, SyntaxError};
use crate::formula::{Function, Relation};
use crate::network::Network;
use crate::numbers::Number;

/// A number with more bits is an error. A few dozen squarings would otherwise fill the memory.
pub const MAX_NUMBER_BITS: usize = 1 << 16;

const FUNCTIONS: [(&str, Function); 5] = [
    ("sigmoid", Function::Sigmoid),
    ("tanh", Function::Tanh),
    ("relu", Function::Relu),
    ("abs", Function::Abs),
    ("exp", Function::Exp),
];

pub struct Program<'a> {
    pub source: &'a Source,
    pub code: Vec<Instruction<'a>>,
    /// The variables, in order of first appearance. Instructions refer to them by position.
    pub names: IndexSet<&'a str>,
    pub networks: IndexMap<&'a str, Network>,
    pub warnings: Vec<SyntaxError>,
}

pub struct Instruction<'a> {
    pub operation: Operation,
    /// The source text of the expression whose value the instruction makes or takes.
    pub text: &'a str,
    pub line: usize,
}

pub enum Operation {
    /// An integer is written without a point and without an exponent.
    Number {
        value: Number,
        is_integer: bool,
    },
    Truth(bool),
    Load(usize),
    /// Leaves the value on the stack.
    Store(usize),
    Negate,
    Not,
    Binary(Binary),
    Apply(Function),
    Call {
        network: usize,
        output: usize,
    },
    /// Ends a statement's expression, and moves its value from the stack to the result.
    Finish,
    /// Jumps unless the result is true.
    Branch(usize),
    Jump(usize),
    Return,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Binary {
    And,
    Or,
    /// With `false`, the relation's negation: `a > b` is not `a <= b`, which keeps the sides in order.
    Compare(Relation, bool),
    Plus,
    Minus,
    Times,
    Divide,
}

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Rank {
    Assignment,
    Logic,
    Equality,
    Order,
    Sum,
    Product,
    Prefix,
}

const OPERATORS: [(&str, Binary, Rank); 12] = [
    ("&&", Binary::And, Rank::Logic),
    ("||", Binary::Or, Rank::Logic),
    ("==", Binary::Compare(Relation::Equal, true), Rank::Equality),
    ("!=", Binary::Compare(Relation::Equal, false), Rank::Equality),
    ("<", Binary::Compare(Relation::Less, true), Rank::Order),
    (">=", Binary::Compare(Relation::Less, false), Rank::Order),
    ("<=", Binary::Compare(Relation::LessEqual, true), Rank::Order),
    (">", Binary::Compare(Relation::LessEqual, false), Rank::Order),
    ("+", Binary::Plus, Rank::Sum),
    ("-", Binary::Minus, Rank::Sum),
    ("*", Binary::Times, Rank::Product),
    ("/", Binary::Divide, Rank::Product),
];

impl Rank {
    /// The next tighter rank. A right operand needs it, since all binary operators group to the left.
    fn tighter(self) -> Self {
        match self {
            Self::Assignment => Self::Logic,
            Self::Logic => Self::Equality,
            Self::Equality => Self::Order,
            Self::Order => Self::Sum,
            Self::Sum => Self::Product,
            Self::Product | Self::Prefix => Self::Prefix,
        }
    }
}

impl<'a> Program<'a> {
    /// The paths of networks are relative to the folder in the source's name.
    pub fn read(source: &'a Source) -> Result<Self, SyntaxError> {
        parser::Parser::new(source).program().map_err(|error| *error)
    }
}
