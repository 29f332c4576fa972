//! The steps of a refutation.

use serde::{Deserialize, Serialize};

use super::literal::{Literal, Side, Var};
use super::{Fact, TermNumber, packed};
use crate::formula::{Function, Sort};
use crate::numbers::Number;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// Ends a refutation: the bounds contradict each other, and nothing is assumed.
    End,
    /// Adds the next variable.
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
    /// By an asserted equation, the variable equals the form. Without a form, the equation is an
    /// equivalence, and the variable means what its other side does.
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
    /// Begins a scope.
    Open,
    /// Takes back everything since the matching `Open`, except for the learned clauses.
    Close,
    Assume(Literal),
    /// The assumptions contradict each other. Their negations become the clause with this name.
    Learn(u32),
    /// Unit propagation: all literals of this clause but one are false, so that one holds.
    Use(u32),
    /// The operator that defines `by` cannot hold unless the literal does.
    Narrow {
        by: Var,
        literal: Literal,
    },
    /// Narrows a variable to its operator's image. Back-substitution then stops at it.
    Enclose(Var),
    Axiom(Box<Axiom>),
    /// Narrows a variable to its operator's image, and puts it between lines with these slopes.
    Draw(Var, Slopes),
    /// `Bound` as format 1 encodes it.
    UnpackedBound(Vec<Lane>),
    /// Each lane's linear bound becomes the next cut.
    Cut(Vec<Lane>),
    /// Gives each of these an affine enclosure, which a V-shaped bound on a function of it needs.
    Affine(Vec<Var>),
    /// Facts about the signs of polynomials, one of which is a constant with the wrong sign.
    Algebra(Vec<Fact>),
    /// Each lane bounds its goal, or without one shows a contradiction.
    Bound(#[serde(with = "packed::lanes")] Vec<Lane>),
    /// Ends a refutation: under the query's assumptions, all literals of this clause are false.
    Conclude(u32),
    /// Like `Draw`, for a variable that is a function of one other by way of several operators.
    DrawComposite(Box<CompositeLines>),
    /// Like `Draw`, for a row that is a multiple of an older variable by the mean value theorem.
    DrawDifference(Box<DifferenceLines>),
    /// Narrows the goal by back-substitution with interval coefficients, which stops at the leaves.
    Slopes {
        goal: Var,
        leaves: Vec<Var>,
    },
    /// Bounds the goal with the help of a bound on a spectral norm.
    Quadratic(Box<QuadraticBound>),
    /// Narrows a composite's result to its image and its argument to its preimage. The slopes are not used.
    NarrowComposite(Box<CompositeLines>),
}

/// The sources are the inputs and the neurons' residuals. Each neuron's operand is an affine function
/// of those, and its deviation is measured from its value at their centres.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QuadraticBound {
    pub goal: Side,
    pub inputs: Vec<Deviation>,
    pub neurons: Vec<Coupled>,
}

/// `weight * (source - centre)`
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Deviation {
    pub var: Var,
    pub centre: f64,
    pub weight: f64,
}

/// A variable that has been drawn as `f(z)`. Its residual is `f(z) - slope * z`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Coupled {
    pub residual: Deviation,
    pub slope: f64,
    /// Unless it is a composite, `f` is enclosed on a grid with the spacing `2^exponent`.
    pub exponent: i16,
    /// The multiplier of the equation between `z` and the sources.
    pub equation: f64,
    /// The weight of the deviation of `z`.
    pub pull: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DifferenceLines {
    pub var: Var,
    /// It is `a - b` if the row is `f(a) - f(b)`, and otherwise equals the row.
    pub change: Var,
    /// For `p * q - r * s`, the products `p * (q - s)` and `s * (p - r)`. For a difference of two maxima,
    /// the `relu` of each one's third operand.
    pub via: Option<[Var; 2]>,
    /// Of the upper line, and of the lower one.
    pub slopes: [f64; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompositeLines {
    pub argument: Var,
    /// The variables between the argument and the result that are not linear in the argument, operands
    /// first. The last is the result.
    pub inner: Vec<Var>,
    /// The function is enclosed on the cells of a grid with the spacing `2^exponent`.
    pub exponent: i16,
    /// Of the upper line, and of the lower one.
    pub slopes: [f64; 2],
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
    /// What the runtime makes of these operands, in the place of this rounded sum.
    Rounded(TermNumber, Operands),
    /// The output of this term's flow, from these operands.
    Flow(TermNumber, Vec<Var>),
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
    /// Those of this sum, in the order in which the reader lists them. Only format 1 uses this.
    AsRead(TermNumber),
    /// Those of this sum. Listed operands go with its summands in the order of the summands' names.
    Like(TermNumber),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Form {
    pub summands: Vec<(Var, Number)>,
    pub constant: Number,
}

/// The intermediate variables between a term's operands and its form, which spare the checker a search.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Hints {
    /// Two variables of which the factors are multiples, and the variable for their product.
    pub factors: Option<[Var; 3]>,
    /// The reciprocal of a divisor.
    pub reciprocal: Option<Var>,
    /// The subject of the test whether that divisor is zero.
    pub subject: Option<Var>,
}

/// A literal that stands for a comparison. That comparison is equivalent to bounds on `subject`.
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

/// Literals that all hold, and that contradict each other by their meaning.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Axiom {
    /// The bound, and a comparison that means its negation.
    Opposites(Literal, Comparison),
    /// The comparison says that this floor is above its argument.
    FloorAbove(Var, Comparison),
    /// The comparison says that this floor is at least 1 below its argument.
    FloorBelow(Var, Comparison),
    /// Two values of one symbol have equal arguments, but differ.
    Congruence { values: [Var; 2], equal: Vec<Comparison>, different: Comparison },
    /// Each part of this asserted disjunction is false. For the last part, a false conjunct is enough.
    Disjunction(TermNumber),
}

/// Each pair holds the slope for the upper bound, then that for the lower one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Slopes {
    /// For a row, or an `Ite` whose guard is known.
    Exact,
    /// `Lines` as format 1 encodes it.
    UnpackedLines([f64; 2]),
    /// For a product: in its first factor, and in its second.
    Planes([[f64; 2]; 2]),
    Lines(#[serde(with = "packed::slopes")] [f64; 2]),
}

/// One objective of a backward pass, with the choices that bound it. All multipliers are at least zero.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lane {
    pub goal: Option<Side>,
    /// The bound on the goal that the solver went on with. Format 1 has none.
    #[serde(skip)]
    pub claim: Option<f64>,
    /// The Lagrange multipliers (β) for the slacks of the bounds on these sides.
    pub constraints: Vec<(Side, f64)>,
    /// The multipliers for these cuts.
    pub cuts: Vec<(u32, f64)>,
    /// This lane's own slopes (α), sorted by falling variables.
    pub tuned: Vec<Tuned>,
    /// The point at which its V-shaped bounds have their corners.
    pub anchors: Vec<(Var, f64)>,
    /// A row of squares or absolute values, and the multiplier for its upper bound. Format 1 has none.
    #[serde(skip)]
    pub ball: Option<(Var, f64)>,
}

impl Lane {
    /// The slack of the bound on this side, with no choices of its own.
    pub fn of_constraint(side: Side) -> Self {
        Self { constraints: vec![(side, 1.0)], ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tuned {
    pub var: Var,
    pub slope: f64,
    /// For a V-shaped bound, the factor of the distance from its corner.
    pub gamma: Option<f64>,
}
