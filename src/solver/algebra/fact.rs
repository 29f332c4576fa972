//! Statements about the sign of a polynomial.

use super::polynomial::Polynomial;
use crate::proof::literal::Literal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    Zero,
    Nonnegative,
    Positive,
}

/// The polynomial has this sign wherever the reasons hold.
#[derive(Clone, Debug)]
pub struct Fact {
    pub polynomial: Polynomial,
    pub sign: Sign,
    pub reasons: Vec<Literal>,
}

/// The conclusion holds where its reasons do and each premise has its sign.
pub struct Implication {
    pub premises: Vec<(Polynomial, Sign)>,
    pub conclusion: Fact,
}

impl Sign {
    pub fn at_least_zero(strict: bool) -> Self {
        if strict { Self::Positive } else { Self::Nonnegative }
    }
}

impl Fact {
    pub fn new(polynomial: Polynomial, sign: Sign, reasons: &[&[Literal]]) -> Self {
        Self { polynomial, sign, reasons: joined(reasons) }
    }

    pub fn times(&self, other: &Self) -> Self {
        let sign = match (self.sign, other.sign) {
            (Sign::Zero, _) | (_, Sign::Zero) => Sign::Zero,
            (Sign::Positive, Sign::Positive) => Sign::Positive,
            _ => Sign::Nonnegative,
        };
        Self::new(&self.polynomial * &other.polynomial, sign, &[&self.reasons, &other.reasons])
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
