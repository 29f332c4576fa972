//! Statements about the sign of a polynomial.

use super::polynomial::Polynomial;
use crate::proof::{self, literal::Literal};
use crate::solver::proof_log::Derivation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    Zero,
    Nonnegative,
    Positive,
}

/// The polynomial has this sign wherever the reasons hold.
#[derive(Clone)]
pub struct Fact {
    pub polynomial: Polynomial,
    pub sign: Sign,
    pub reasons: Vec<Literal>,
    pub derivation: Derivation,
}

/// Literals that cannot all hold, and the derivation of an absurd fact from them.
pub type Contradiction = (Vec<Literal>, Derivation);

/// The conclusion holds where its reasons do and each premise has its sign.
pub struct Implication {
    pub premises: Vec<(Polynomial, Sign)>,
    pub conclusion: Fact,
}

impl Implication {
    pub fn polynomials(&self) -> impl Iterator<Item = &Polynomial> {
        self.premises.iter().map(|(polynomial, _)| polynomial).chain([&self.conclusion.polynomial])
    }
}

impl Sign {
    pub fn at_least_zero(strict: bool) -> Self {
        if strict { Self::Positive } else { Self::Nonnegative }
    }
}

impl Fact {
    pub fn new(polynomial: Polynomial, sign: Sign, reasons: &[&[Literal]], derivation: Derivation) -> Self {
        Self { polynomial, sign, reasons: joined(reasons), derivation }
    }

    pub fn one() -> Self {
        Self::new(Polynomial::constant(1), Sign::Positive, &[], Derivation::new(proof::Fact::One, &[]))
    }

    pub fn square(root: &Polynomial) -> Self {
        Self::new(root * root, Sign::Nonnegative, &[], Derivation::new(proof::Fact::Square(root.into()), &[]))
    }

    pub fn times(&self, other: &Self) -> Self {
        let sign = match (self.sign, other.sign) {
            (Sign::Zero, _) | (_, Sign::Zero) => Sign::Zero,
            (Sign::Positive, Sign::Positive) => Sign::Positive,
            _ => Sign::Nonnegative,
        };
        let derivation =
            Derivation::new(proof::Fact::Product([0, 1]), &[&self.derivation, &other.derivation]);
        Self::new(&self.polynomial * &other.polynomial, sign, &[&self.reasons, &other.reasons], derivation)
    }
}

/// The literals of all lists. They are all true, so the tightest on each side stands for the others.
pub fn joined(lists: &[&[Literal]]) -> Vec<Literal> {
    let mut all = lists.concat();
    all.sort_by(|a, b| {
        a.side.cmp(&b.side).then((a.value + 0.0).total_cmp(&(b.value + 0.0))).then(b.strict.cmp(&a.strict))
    });
    all.dedup_by_key(|literal| literal.side);
    all
}
