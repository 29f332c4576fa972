//! The steps of a refutation.

use serde::{Deserialize, Serialize};

use super::literal::{Literal, Side, Var};
use super::{Fact, TermNumber};
use crate::formula::{Function, Sort};
use crate::numbers::Number;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// The bounds contradict each other, and nothing is assumed.
    End,
    /// The next variable.
    Define(Box<Operator>),
    /// The numeric term equals the form.
    Equal {
        term: TermNumber,
        form: Form,
        hints: Hints,
    },
    /// The Boolean term holds exactly where the literal does.
    Means {
        term: TermNumber,
        comparison: Comparison,
    },
    /// By an asserted equation, the variable equals the form; without one, the other side.
    Solve {
        variable: TermNumber,
        equation: TermNumber,
        form: Option<Form>,
    },
    /// The variable equals the form, which chooses by `guard` between the cases' values.
    /// Without a second case, it chooses between the first and the variable's earlier form.
    Cases {
        variable: TermNumber,
        guard: Literal,
        then: Case,
        otherwise: Option<Case>,
        form: Form,
    },
    Open,
    /// Takes back all since the matching `Open`, except for the clauses.
    Close,
    Assume(Literal),
    /// The assumptions contradict each other. Their negations become the clause with this name.
    Learn(u32),
    /// All literals of this clause but one are false.
    Use(u32),
    /// The operator that defines `by` cannot hold unless the literal does.
    Narrow {
        by: Var,
        literal: Literal,
    },
    /// Bounds a variable by its operands, and makes passes stop at it.
    Enclose(Var),
    Axiom(Box<Axiom>),
    /// Bounds a variable by its operands, and lets passes through it.
    Draw(Var, Slopes),
    /// Each lane bounds its goal, or without one shows a contradiction.
    Bound(Vec<Lane>),
    /// Each lane's linear bound becomes the next cut.
    Cut(Vec<Lane>),
    /// Encloses each of these around one linear function, which lets lanes bend there.
    Shadow(Vec<Var>),
    /// Facts about polynomials, one of which is absurd.
    Algebra(Vec<Fact>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Operator {
    /// Any value of the sort.
    Free(Sort),
    /// The value of a term.
    Input(TermNumber),
    /// The value that a partial operation takes for these arguments outside its domain.
    Outside(Symbol, Vec<Form>, Sort),
    Row(Row),
    Apply(Function, Var),
    Product([Var; 2]),
    /// The larger of the first two; the third is the first minus the second.
    Max([Var; 3]),
    /// The second if the first is positive, and the third if not.
    Ite([Var; 3]),
    /// The Boolean for `var <= limit`, or `var < limit` if strict.
    Atom {
        var: Var,
        limit: Number,
        strict: bool,
    },
    /// The Boolean for a conjunction of [`Side::boolean`]s.
    All(Vec<Side>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Symbol {
    /// Its argument is the dividend.
    OverZero,
    Function(Function),
    Named(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    pub operands: Operands,
    pub weights: RowWeights,
    pub constant: Number,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Operands {
    Listed(Vec<Var>),
    /// Those of this earlier row.
    Like(Var),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum RowWeights {
    Listed(Vec<Number>),
    /// Those of this sum.
    Like(TermNumber),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Form {
    pub summands: Vec<(Var, Number)>,
    pub constant: Number,
}

/// The variables on the way from a term's operands to its form.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Hints {
    /// Two multiples of the factors, and their product.
    pub factors: Option<[Var; 3]>,
    /// The reciprocal of a divisor.
    pub reciprocal: Option<Var>,
    /// The subject of the test whether that divisor is zero.
    pub subject: Option<Var>,
}

/// A literal, and the variable that its comparison comes down to a bound on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub literal: Literal,
    pub subject: Var,
}

/// An asserted disjunction, and an equation among the conjuncts of its last part.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Case {
    pub disjunction: TermNumber,
    pub equation: TermNumber,
}

/// Literals that hold, but cannot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Axiom {
    /// The bound, and a comparison that means its negation.
    Opposites(Literal, Comparison),
    /// It says that this floor is above its argument.
    FloorAbove(Var, Comparison),
    /// It says that this floor is at least 1 below its argument.
    FloorBelow(Var, Comparison),
    /// Two values of one symbol have equal arguments, but differ.
    Congruence { values: [Var; 2], equal: Vec<Comparison>, different: Comparison },
    /// Each part of this asserted disjunction is false, or for the last one, a conjunct.
    Disjunction(TermNumber),
}

/// Each pair holds the slope for the upper bound, then that for the lower one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Slopes {
    /// For a row, or an `Ite` whose guard is known.
    Exact,
    Lines([f64; 2]),
    /// For a product: in its first factor, and in its second.
    Planes([[f64; 2]; 2]),
}

/// One objective of a backward pass. All multipliers are at least zero.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lane {
    pub goal: Option<Side>,
    /// Multiples of the room that these sides have below their bounds.
    pub constraints: Vec<(Side, f64)>,
    pub cuts: Vec<(u32, f64)>,
    /// This lane's own lines, for falling variables.
    pub tuned: Vec<Tuned>,
    /// The point at which its bends have their corners.
    pub anchors: Vec<(Var, f64)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tuned {
    pub var: Var,
    pub slope: f64,
    pub bend: Option<f64>,
}
