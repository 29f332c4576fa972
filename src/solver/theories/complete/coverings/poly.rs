//! Polynomials over the integers, nested by variable, so that the last variable's coefficients are at hand.

use std::mem::take;

use dashu_base::{BitTest, DivRem, Gcd, UnsignedAbs};
use dashu_int::{IBig, UBig};

use crate::solver::theories::complete::work::{Costly, Work};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Poly {
    Constant(IBig),
    /// A variable's level, and the coefficients of its powers from the zeroth up. Those hold only lower
    /// levels, there are at least two, and the last is not zero.
    Dense(usize, Vec<Poly>),
}

impl Default for Poly {
    fn default() -> Self {
        Self::ZERO
    }
}

/// About the ticks of multiplying or dividing two integers.
pub fn product_ticks(a: &IBig, b: &IBig) -> usize {
    1 + (a.bit_len() / 64 + 1) * (b.bit_len() / 64 + 1) / 40
}

impl Poly {
    pub const ZERO: Self = Self::Constant(IBig::ZERO);
    pub const ONE: Self = Self::Constant(IBig::ONE);

    pub fn new(level: usize, mut coefficients: Vec<Self>) -> Self {
        while coefficients.pop_if(|last| last.is_zero()).is_some() {}
        if coefficients.len() > 1 {
            Self::Dense(level, coefficients)
        } else {
            coefficients.pop().unwrap_or_default()
        }
    }

    pub fn variable(level: usize) -> Self {
        Self::Dense(level, vec![Self::ZERO, Self::ONE])
    }

    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Constant(value) if value.is_zero())
    }

    /// That of the last variable. A constant has none.
    pub fn level(&self) -> Option<usize> {
        if let Self::Dense(level, _) = self { Some(*level) } else { None }
    }

    /// By the powers of this variable, which is the last one or a later one.
    pub fn coefficients(&self, level: usize) -> &[Self] {
        match self {
            Self::Dense(own, coefficients) if *own == level => coefficients,
            _ if self.is_zero() => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// In any variable.
    pub fn degree(&self, level: usize) -> usize {
        match self {
            Self::Dense(own, parts) if *own == level => parts.len() - 1,
            Self::Dense(own, parts) if *own > level => {
                parts.iter().map(|part| part.degree(level)).fold(0, usize::max)
            }
            _ => 0,
        }
    }

    pub fn leading(&self, level: usize) -> &Self {
        self.coefficients(level).last().unwrap_or(self)
    }

    pub fn for_each_integer(&self, visit: &mut impl FnMut(&IBig)) {
        match self {
            Self::Constant(value) if value.is_zero() => {}
            Self::Constant(value) => visit(value),
            Self::Dense(_, parts) => parts.iter().for_each(|part| part.for_each_integer(visit)),
        }
    }

    /// In words.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.for_each_integer(&mut |value| size += 1 + value.bit_len() / 64);
        size
    }

    pub fn map(&self, change: &impl Fn(&IBig) -> IBig) -> Self {
        match self {
            Self::Constant(value) => Self::Constant(change(value)),
            Self::Dense(level, parts) => {
                Self::new(*level, parts.iter().map(|part| part.map(change)).collect())
            }
        }
    }

    pub fn negated(&self) -> Self {
        self.map(&|value| -value)
    }

    /// The greatest common divisor of all integers in it.
    pub fn integer_content(&self, work: &Work) -> Costly<UBig> {
        let (mut content, mut paid) = (UBig::ZERO, Ok(()));
        self.for_each_integer(&mut |value| {
            if !content.is_one() && paid.is_ok() {
                paid = work.spend(2 * product_ticks(value, value));
                content = if paid.is_ok() { take(&mut content).gcd(value.unsigned_abs()) } else { UBig::ONE };
            }
        });
        paid.map(|()| content)
    }

    /// The positive multiple whose integers have no common divisor.
    pub fn reduced(self, work: &Work) -> Costly<Self> {
        let content = IBig::from(self.integer_content(work)?);
        Ok(if content > IBig::ONE { self.map(&|value| value / &content) } else { self })
    }

    /// Adds `a * b`.
    pub fn add_product(&mut self, a: &Self, b: &Self, work: &Work) -> Costly<()> {
        match (&mut *self, a, b, a.level().max(b.level())) {
            _ if a.is_zero() || b.is_zero() => {}
            (Self::Constant(total), Self::Constant(a), Self::Constant(b), _) => {
                work.spend(product_ticks(a, b))?;
                *total += a * b;
            }
            (Self::Dense(own, parts), _, _, top) if Some(*own) > top => parts[0].add_product(a, b, work)?,
            (.., top) => {
                let level = top.expect("a factor is not constant");
                let (a, b) = (a.coefficients(level), b.coefficients(level));
                let mut parts = match take(self) {
                    Self::Dense(own, parts) if own == level => parts,
                    lower => vec![lower],
                };
                parts.resize(parts.len().max(a.len() + b.len() - 1), Self::ZERO);
                for (i, a) in a.iter().enumerate() {
                    parts[i..].iter_mut().zip(b).try_for_each(|(part, b)| part.add_product(a, b, work))?;
                }
                *self = Self::new(level, parts);
            }
        }
        Ok(())
    }

    pub fn times(&self, other: &Self, work: &Work) -> Costly<Self> {
        let mut product = Self::ZERO;
        product.add_product(self, other, work).map(|()| product)
    }

    pub fn power(&self, exponent: usize, work: &Work) -> Costly<Self> {
        (0..exponent).try_fold(Self::ONE, |power, _| power.times(self, work))
    }

    /// The quotient, if there is no remainder. The divisor is not zero.
    pub fn divided(&self, divisor: &Self, work: &Work) -> Costly<Option<Self>> {
        let (level, mut rest) = match (self, divisor) {
            _ if self.is_zero() => return Ok(Some(Self::ZERO)),
            (Self::Constant(a), Self::Constant(b)) => {
                work.spend(product_ticks(a, b))?;
                let (quotient, remainder) = a.div_rem(b);
                return Ok(remainder.is_zero().then_some(Self::Constant(quotient)));
            }
            (Self::Dense(level, parts), _) if Some(*level) >= divisor.level() => (*level, parts.clone()),
            _ => return Ok(None),
        };
        let (leading, lower) = divisor.coefficients(level).split_last().expect("it is not zero");
        let mut quotient = Vec::new();
        while rest.len() > lower.len() {
            let Some(factor) = rest.pop().unwrap_or_default().divided(leading, work)? else {
                return Ok(None);
            };
            if !lower.is_empty() {
                let negated = factor.negated();
                rest.iter_mut()
                    .rev()
                    .zip(lower.iter().rev())
                    .try_for_each(|(part, own)| part.add_product(&negated, own, work))?;
            }
            quotient.push(factor);
        }
        quotient.reverse();
        Ok(rest.iter().all(Self::is_zero).then(|| Self::new(level, quotient)))
    }

    /// Divides in this variable, after multiplying by the divisor's leading coefficient once for each of the
    /// quotient's. Gives the remainder. Only if asked does it work out the quotient.
    pub fn pseudo_divide(
        &self,
        divisor: &Self,
        level: usize,
        mut quotient: Option<&mut Vec<Self>>,
        work: &Work,
    ) -> Costly<Self> {
        let (leading, lower) = divisor.coefficients(level).split_last().expect("it is not zero");
        let mut rest = self.coefficients(level).to_vec();
        while rest.len() > lower.len() {
            let factor = rest.pop().unwrap_or_default();
            for part in rest.iter_mut().chain(quotient.iter_mut().flat_map(|parts| parts.iter_mut())) {
                *part = part.times(leading, work)?;
            }
            let negated = factor.negated();
            rest.iter_mut()
                .rev()
                .zip(lower.iter().rev())
                .try_for_each(|(part, own)| part.add_product(&negated, own, work))?;
            if let Some(parts) = &mut quotient {
                parts.insert(0, factor);
            }
        }
        Ok(Self::new(level, rest))
    }

    pub fn derivative(&self, level: usize) -> Self {
        match self {
            Self::Dense(own, parts) if *own == level => {
                let scaled =
                    parts.iter().enumerate().skip(1).map(|(power, part)| part.map(&|value| value * power));
                Self::new(level, scaled.collect())
            }
            Self::Dense(own, parts) if *own > level => {
                Self::new(*own, parts.iter().map(|part| part.derivative(level)).collect())
            }
            _ => Self::ZERO,
        }
    }

    /// Puts a fraction for a variable, and clears its denominator.
    pub fn substituted(
        &self,
        level: usize,
        numerator: &IBig,
        denominator: &UBig,
        work: &Work,
    ) -> Costly<Self> {
        let degree = self.degree(level);
        work.spend((degree + 1) * degree * product_ticks(numerator, &denominator.clone().into()) / 2)?;
        let power =
            |exponent: usize| Self::Constant(numerator.pow(exponent) * denominator.pow(degree - exponent));
        self.with_powers(level, &(0..=degree).map(power).collect::<Vec<_>>(), work)
    }

    fn with_powers(&self, level: usize, powers: &[Self], work: &Work) -> Costly<Self> {
        if let Self::Dense(own, parts) = self
            && *own > level
        {
            let parts = parts.iter().map(|part| part.with_powers(level, powers, work));
            return Ok(Self::new(*own, parts.collect::<Costly<_>>()?));
        }
        let mut total = Self::ZERO;
        self.coefficients(level)
            .iter()
            .zip(powers)
            .try_for_each(|(part, power)| total.add_product(part, power, work))?;
        Ok(total)
    }
}
