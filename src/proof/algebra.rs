//! Derivations of the signs of polynomials. Facts refer to earlier ones by their position.

use serde::{Deserialize, Serialize};

use super::literal::{Literal, Side, Var};
use crate::formula::Function;
use crate::numbers::Number;

/// A polynomial, as the factors and the coefficient of each monomial.
pub type Monomials = Vec<(Vec<Var>, Number)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fact {
    /// 1 is positive.
    One,
    /// The slack of a bound that holds.
    Bound(Literal),
    /// The slack of the comparison of an atom whose [`Side::boolean`] holds.
    Atom(Side),
    Square(Monomials),
    Product([u32; 2]),
    /// A sum of multiples. A multiplier is a positive constant, or any polynomial if its fact says "zero".
    Sum(Vec<(u32, Monomials)>),
    /// The first polynomial is zero, since the second is its negation and neither is negative.
    Squeeze([u32; 2]),
    /// From here on, the variable stands for itself minus this polynomial, which is zero.
    Expand(Var, u32),
    /// A law about the operators that define these variables, and the facts that give its premises.
    Law(Law, Vec<Var>, Vec<u32>),
    /// A fact in one variable fails between these linear bounds on it, so -1 is positive.
    Sturm {
        fact: u32,
        lower: Option<u32>,
        upper: Option<u32>,
    },
    /// A variable minus one of its operator's two pieces is zero if `equal`, and else not negative.
    Piece {
        var: Var,
        second: bool,
        equal: bool,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Law {
    /// The equation of a row, a product, a power, a root or a reciprocal.
    Definition,
    /// `relu` and `abs` equal one of their two pieces.
    Corner,
    /// A function stays on one side of its tangent: right of where they touch, or else `left`.
    Tangent {
        left: bool,
        strict: bool,
    },
    Increasing {
        strict: bool,
    },
    /// Equal arguments give equal results.
    Congruent,
    /// The values at opposite arguments, as for an odd or an even function.
    Symmetry,
    /// The first function undoes the second.
    Inverse,
    /// `sin^2 + cos^2 = 1`
    Pythagoras,
    /// `exp(a) * exp(b) = exp(a + b)`
    Exponents,
    /// The result is no larger in magnitude than the argument.
    Shrinks,
    /// From the second argument up to the first, a function rises or else falls no faster than it can.
    Slope {
        falling: bool,
    },
    /// An inverse sine or tangent is at most pi/2, which is twice `atan(1)`, or else at least its negative.
    QuarterTurn {
        negative: bool,
    },
}

impl Law {
    /// One over the steepest slope of a function, if that is a law.
    pub fn inverse_slope(function: Function) -> Option<Number> {
        match function {
            Function::Sin | Function::Cos | Function::Tanh | Function::Atan => Some(Number::ONE),
            Function::Sigmoid => Some(4.into()),
            _ => None,
        }
    }
}
