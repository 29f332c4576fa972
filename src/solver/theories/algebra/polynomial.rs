//! Polynomials with rational coefficients.

use std::ops::{Add, Mul, Neg, Sub};

use crate::numbers::Number;
use crate::proof::Monomials;
use crate::proof::literal::Var;

/// Its factors in order, with repeats.
pub type Monomial = Vec<Var>;

/// The terms are sorted by monomial, with no repeats and no zeros.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(Vec<(Monomial, Number)>);

impl Polynomial {
    pub fn new(mut terms: Vec<(Monomial, Number)>) -> Self {
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|(monomial, weight), (kept, total)| {
            if monomial == kept {
                *total = &*total + weight;
            }
            monomial == kept
        });
        terms.retain(|(_, weight)| !weight.is_zero());
        Self(terms)
    }

    pub fn constant(value: impl Into<Number>) -> Self {
        Self::new(vec![(Vec::new(), value.into())])
    }

    pub fn monomial(factors: &[Var]) -> Self {
        Self(vec![(factors.to_vec(), Number::ONE)])
    }

    pub fn terms(&self) -> &[(Monomial, Number)] {
        &self.0
    }

    pub fn monomials(&self) -> impl Iterator<Item = &Monomial> {
        self.0.iter().map(|(monomial, _)| monomial)
    }

    pub fn degree(&self) -> usize {
        self.monomials().map(Vec::len).max().unwrap_or(0)
    }

    pub fn degree_in(&self, var: Var) -> usize {
        self.monomials().map(|monomial| monomial.iter().filter(|&&x| x == var).count()).max().unwrap_or(0)
    }

    /// The constant, and the rest.
    pub fn split_constant(&self) -> (Number, Self) {
        match &self.0[..] {
            [(monomial, constant), rest @ ..] if monomial.is_empty() => (constant.clone(), Self(rest.into())),
            _ => (Number::ZERO, self.clone()),
        }
    }

    /// Puts a fraction for the variable and clears its denominator, unless that takes more than `most` terms.
    pub fn substituted(&self, var: Var, numerator: &Self, denominator: &Self, most: usize) -> Option<Self> {
        let mut coefficients = vec![Vec::new(); self.degree_in(var) + 1];
        for (monomial, weight) in &self.0 {
            let rest: Monomial = monomial.iter().copied().filter(|&x| x != var).collect();
            coefficients[monomial.len() - rest.len()].push((rest, weight.clone()));
        }
        let times = |a: &Self, b: &Self| {
            (a.0.len() * b.0.len() <= 8 * most).then(|| a * b).filter(|product| product.0.len() <= most)
        };
        let (mut total, mut scale) = (Self::new(coefficients.pop()?), Self::constant(1));
        for coefficient in coefficients.into_iter().rev() {
            scale = times(&scale, denominator)?;
            total = &times(&total, numerator)? + &times(&Self::new(coefficient), &scale)?;
        }
        Some(total)
    }

    pub fn scaled(&self, factor: &Number) -> Self {
        Self::new(self.0.iter().map(|(monomial, weight)| (monomial.clone(), weight * factor)).collect())
    }

    /// The linear polynomials whose squares arise from completing the square in a quadratic, one variable
    /// after another. If the quadratic never changes its sign, it is a combination of those squares and 1.
    pub fn completing_roots(&self) -> Vec<Self> {
        let (mut rest, mut roots) = (self.clone(), Vec::new());
        while let Some((leader, weight)) = rest.0.iter().find(|(m, _)| m.len() == 2 && m[0] == m[1]).cloned()
        {
            let twice = &weight + &weight;
            let part = |(monomial, own): &(Monomial, Number)| {
                let share = if *monomial == leader { Number::ONE } else { own / &twice };
                Some((quotient(monomial, &leader[..1])?, share))
            };
            let root = Self::new(rest.0.iter().filter_map(part).collect());
            rest = &rest - &(&root * &root).scaled(&weight);
            roots.push(root);
        }
        roots
    }
}

/// What is left of `monomial` without the factors of `divisor`, if it has them all.
pub fn quotient(monomial: &[Var], divisor: &[Var]) -> Option<Monomial> {
    let mut wanted = divisor.iter().peekable();
    if divisor.len() > monomial.len() || !divisor.iter().all(|factor| monomial.contains(factor)) {
        return None;
    }
    let rest = monomial.iter().filter(|factor| wanted.next_if_eq(factor).is_none()).copied().collect();
    wanted.peek().is_none().then_some(rest)
}

impl From<&Polynomial> for Monomials {
    fn from(polynomial: &Polynomial) -> Self {
        polynomial.0.clone()
    }
}

impl Neg for &Polynomial {
    type Output = Polynomial;

    fn neg(self) -> Polynomial {
        self.scaled(&Number::MINUS_ONE)
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;

    fn add(self, other: Self) -> Polynomial {
        Polynomial::new([&self.0[..], &other.0].concat())
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;

    fn sub(self, other: Self) -> Polynomial {
        self + &-other
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;

    fn mul(self, other: Self) -> Polynomial {
        let pairs = self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right)));
        let terms = pairs.map(|((m, a), (n, b))| {
            let mut factors = [&m[..], n].concat();
            factors.sort_unstable();
            (factors, a * b)
        });
        Polynomial::new(terms.collect())
    }
}
