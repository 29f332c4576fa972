//! Polynomials with exact coefficients. Most are linear.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};

use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::proof::{Form, Monomials};

/// Sorted, with repeats.
type Monomial = SmallVec<[Var; 4]>;

/// No coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Polynomial(BTreeMap<Monomial, Number>);

impl Polynomial {
    pub fn linear(summands: impl Iterator<Item = (Var, Number)>, constant: &Number) -> Self {
        let mut sum = Self::from(constant.clone());
        summands.for_each(|(var, weight)| sum.add_term(smallvec![var], weight));
        sum
    }

    fn add_term(&mut self, mut monomial: Monomial, weight: Number) {
        monomial.sort_unstable();
        let total = self.0.remove(&monomial).map_or_else(|| weight.clone(), |old| &old + &weight);
        if !total.is_zero() {
            self.0.insert(monomial, total);
        }
    }

    /// This plus `factor * other`.
    pub fn plus(mut self, factor: &Number, other: &Self) -> Self {
        other.0.iter().for_each(|(monomial, weight)| self.add_term(monomial.clone(), factor * weight));
        self
    }

    pub fn and(&self, other: &Self) -> Self {
        self.clone().plus(&Number::ONE, other)
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.clone().plus(&Number::MINUS_ONE, other)
    }

    pub fn scaled(&self, factor: &Number) -> Self {
        Self::default().plus(factor, self)
    }

    pub fn negated(&self) -> Self {
        self.scaled(&Number::MINUS_ONE)
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut product = Self::default();
        for ((left, a), (right, b)) in self.terms().flat_map(|own| other.terms().map(move |term| (own, term)))
        {
            product.add_term(left.iter().chain(right).copied().collect(), a * b);
        }
        product
    }

    pub fn terms(&self) -> impl Iterator<Item = (&[Var], &Number)> {
        self.0.iter().map(|(monomial, weight)| (&monomial[..], weight))
    }

    pub fn as_constant(&self) -> Option<Number> {
        match self.0.last_key_value() {
            None => Some(Number::ZERO),
            Some((monomial, value)) => monomial.is_empty().then(|| value.clone()),
        }
    }

    /// The newest variable of a linear polynomial, and its weight.
    pub fn newest(&self) -> Option<(Var, Number)> {
        let (monomial, weight) = self.0.last_key_value()?;
        (monomial.len() == 1).then(|| (monomial[0], weight.clone()))
    }

    pub fn as_variable(&self) -> Option<Var> {
        self.newest().filter(|(_, weight)| *weight == Number::ONE && self.0.len() == 1).map(|(var, _)| var)
    }
}

impl From<Number> for Polynomial {
    fn from(constant: Number) -> Self {
        Self((!constant.is_zero()).then(|| (Monomial::new(), constant)).into_iter().collect())
    }
}

impl From<Var> for Polynomial {
    fn from(var: Var) -> Self {
        Self([(smallvec![var], Number::ONE)].into())
    }
}

impl From<&Form> for Polynomial {
    fn from(form: &Form) -> Self {
        Self::linear(form.summands.iter().cloned(), &form.constant)
    }
}

impl From<&Monomials> for Polynomial {
    fn from(monomials: &Monomials) -> Self {
        let mut sum = Self::default();
        monomials.iter().for_each(|(factors, weight)| sum.add_term(factors[..].into(), weight.clone()));
        sum
    }
}
