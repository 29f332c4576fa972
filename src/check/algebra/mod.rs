//! Derives the signs of polynomials, until one is a constant with the wrong sign.
//! Such a derivation is a Positivstellensatz certificate, extended by laws about functions.

mod laws;
mod sturm;

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::bounds::Bounds;
use super::polynomial::Polynomial;
use super::variables::Variables;
use super::{Checked, require};
use crate::numbers::Number;
use crate::proof::literal::{Side, Var};
use crate::proof::{Fact, Operator};

/// What one step may compute, as the sizes of its facts and of all pairs of terms that it multiplies.
const BUDGET: usize = 4_000_000;

/// In this order, a product has its factors' least sign and a sum its summands' greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Zero,
    Nonnegative,
    Positive,
}

impl Sign {
    fn at_least_zero(strict: bool) -> Self {
        if strict { Self::Positive } else { Self::Nonnegative }
    }

    fn admits(self, value: &Number) -> bool {
        if value.is_zero() { self != Self::Positive } else { self != Self::Zero && !value.is_negative() }
    }
}

/// A polynomial and its sign.
type Signed = (Polynomial, Sign);

struct Algebra<'a> {
    variables: &'a Variables,
    bounds: &'a Bounds,
    facts: Vec<Signed>,
    /// Polynomials that equal a variable, and stand for it in bounds and laws.
    expansions: FxHashMap<Var, Polynomial>,
    budget: Cell<usize>,
}

pub fn refute(variables: &Variables, bounds: &Bounds, facts: &[Fact]) -> Checked {
    let mut algebra = Algebra {
        variables,
        bounds,
        facts: Vec::new(),
        expansions: FxHashMap::default(),
        budget: BUDGET.into(),
    };
    for (index, fact) in facts.iter().enumerate() {
        let (polynomial, sign) = algebra.derive(fact)?;
        algebra.charge(size(&polynomial))?;
        let is_last = index + 1 == facts.len();
        let value = if is_last { variables.constant(polynomial.clone()) } else { polynomial.as_constant() };
        if value.is_some_and(|value| !sign.admits(&value)) {
            return Ok(());
        }
        algebra.facts.push((polynomial, sign));
    }
    Err("no fact is a constant with the wrong sign")
}

/// The cost of a polynomial: one for each term, and more for many factors or a long coefficient.
fn size(polynomial: &Polynomial) -> usize {
    let bits = |weight: &Number| if weight.as_f64().is_some() { 0 } else { weight.bits() };
    polynomial.terms().map(|(factors, weight)| 1 + factors.len() / 16 + bits(weight) / 256).sum()
}

impl Algebra<'_> {
    fn charge(&self, work: usize) -> Checked {
        self.budget.set(self.budget.get().checked_sub(work).ok_or("the polynomials are too large")?);
        Ok(())
    }

    fn product(&self, a: &Polynomial, b: &Polynomial) -> Checked<Polynomial> {
        self.charge(size(a).saturating_mul(size(b))).map(|()| a.times(b))
    }

    fn fact(&self, index: u32) -> Checked<&Signed> {
        self.facts.get(index as usize).ok_or("there is no such fact")
    }

    fn of(&self, var: Var) -> Polynomial {
        self.expansions.get(&var).cloned().unwrap_or_else(|| var.into())
    }

    /// The sign of the slack, for `side <= limit`, or for `side < limit` if strict.
    fn slack(&self, side: Side, limit: Number, strict: bool) -> Signed {
        let weight = if side.is_upper() { Number::MINUS_ONE } else { Number::ONE };
        (Polynomial::from(limit).plus(&weight, &self.of(side.var())), Sign::at_least_zero(strict))
    }

    fn derive(&mut self, fact: &Fact) -> Checked<Signed> {
        Ok(match *fact {
            Fact::One => (Number::ONE.into(), Sign::Positive),
            Fact::Bound(literal) => {
                require(self.bounds.holds(literal), "a bound does not hold")?;
                self.slack(
                    literal.side,
                    Number::from_f64(literal.value).expect("it was vetted"),
                    literal.strict,
                )
            }
            Fact::Atom(side) => match self.variables.operator(side.var()) {
                _ if !self.bounds.holds(side.boolean()) => return Err("an atom lacks that truth value"),
                Operator::Atom { var, limit, strict } if side.is_upper() => {
                    self.slack(var.lower(), -limit, !strict)
                }
                Operator::Atom { var, limit, strict } => self.slack(var.upper(), limit.clone(), *strict),
                _ => return Err("the variable is no atom"),
            },
            Fact::Square(ref root) => (self.product(&root.into(), &root.into())?, Sign::Nonnegative),
            Fact::Product([a, b]) => {
                let ((a, first), (b, second)) = (self.fact(a)?, self.fact(b)?);
                (self.product(a, b)?, *first.min(second))
            }
            Fact::Sum(ref parts) => {
                let (mut total, mut greatest) = (Polynomial::default(), Sign::Zero);
                for (index, multiplier) in parts {
                    let ((polynomial, sign), multiplier) = (self.fact(*index)?, Polynomial::from(multiplier));
                    let is_positive = multiplier.as_constant().is_some_and(|value| value > Number::ZERO);
                    require(is_positive || *sign == Sign::Zero, "a multiplier is negative, or may be")?;
                    total = total.plus(&Number::ONE, &self.product(polynomial, &multiplier)?);
                    greatest = greatest.max(*sign);
                }
                (total, greatest)
            }
            Fact::Squeeze([a, b]) => {
                require(self.fact(a)?.0 == self.fact(b)?.0.negated(), "the polynomials are not opposite")?;
                (self.fact(a)?.0.clone(), Sign::Zero)
            }
            Fact::Expand(var, index) => {
                let (zero, Sign::Zero) = self.fact(index)?.clone() else {
                    return Err("the polynomial may not be zero");
                };
                self.expansions.insert(var, Polynomial::from(var).minus(&zero));
                (zero, Sign::Zero)
            }
            Fact::Law(law, ref results, ref reasons) => {
                let (premises, conclusion) = self.law(law, results)?;
                let reasons = reasons.iter().map(|&index| self.fact(index)).collect::<Checked<Vec<_>>>()?;
                let holds = |premise: &Signed| {
                    reasons
                        .iter()
                        .copied()
                        .chain([&(Polynomial::default(), Sign::Zero)])
                        .any(|reason| implies(reason, premise))
                };
                require(premises.iter().all(holds), "a law's premise does not hold")?;
                conclusion
            }
            Fact::Piece { var, second, equal } => self.piece(var, second, equal)?,
            Fact::Sturm { fact, lower, upper } => {
                let end = |index: Option<u32>| index.map(|index| self.fact(index)).transpose();
                let is_refuted = sturm::refutes(self.fact(fact)?, [end(lower)?, end(upper)?]);
                require(is_refuted == Some(true), "the polynomial may have its sign between the bounds")?;
                (Number::MINUS_ONE.into(), Sign::Positive)
            }
        })
    }
}

/// Whether the wanted polynomial is the known one plus a constant that gives it the wanted sign.
/// That sign is not zero.
fn implies((known, sign): &Signed, (polynomial, wanted): &Signed) -> bool {
    let enough = if *sign == Sign::Positive { Sign::Nonnegative } else { *wanted };
    polynomial.minus(known).as_constant().is_some_and(|extra| enough.admits(&extra))
}
