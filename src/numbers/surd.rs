//! Exact sums of square roots, such as `(1 + √5) / 2`.

use std::collections::BTreeMap;

use dashu_base::Gcd;

use super::{Interval, Number};

/// Each product may square the number of terms.
const MAX_TERMS: usize = 64;

/// Trial division finds the square factors of a number below this at once.
const MAX_RADICAND: u32 = 1 << 24;

/// A weight other than zero for the root of each of some positive integers. The roots of distinct square-free
/// integers are linearly independent, so the only sum that is zero is the empty one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surd(BTreeMap<u32, Number>);

impl From<Number> for Surd {
    fn from(value: Number) -> Self {
        Self((!value.is_zero()).then_some((1, value)).into_iter().collect())
    }
}

impl Surd {
    /// The square root of a short rational that is not negative.
    pub fn root(square: &Number) -> Option<Self> {
        if let Some(root) = (!square.is_negative()).then(|| square.exact_root(2))? {
            return Some(root.into());
        }
        // The root of p/q is that of pq, over q.
        let (numerator, denominator) = square.to_ratio().into_parts();
        let (p, q) = (u32::try_from(numerator).ok()?, u32::try_from(denominator).ok()?);
        let (mut radicand, mut whole) = (p.checked_mul(q).filter(|&own| own < MAX_RADICAND)?, 1);
        for factor in 2..=radicand.isqrt() {
            while radicand.is_multiple_of(factor * factor) {
                (radicand, whole) = (radicand / (factor * factor), whole * factor);
            }
        }
        Some(Self([(radicand, &number(whole) / &number(q))].into()))
    }

    /// Each radicand with its weight. The radicand of the rational part is 1.
    pub fn terms(&self) -> impl Iterator<Item = (u32, &Number)> {
        self.0.iter().map(|(&radicand, weight)| (radicand, weight))
    }

    /// A weighted sum of the roots of these integers.
    pub fn of_terms(terms: &[(u32, Number)]) -> Option<Self> {
        terms.iter().try_fold(Self::default(), |sum, (radicand, weight)| {
            sum.plus(weight, &Self::root(&number(*radicand))?)
        })
    }

    pub fn rational(&self) -> Option<Number> {
        self.0.keys().all(|&radicand| radicand == 1).then(|| self.0.get(&1).cloned().unwrap_or_default())
    }

    pub fn enclosure(&self) -> Interval {
        let term = |(radicand, weight): (u32, &Number)| {
            weight.enclosure() * Interval::point(radicand.into()).root(2)
        };
        self.terms().map(term).fold(Interval::ZERO, |sum, own| sum + own)
    }

    /// `self + weight * other`
    pub fn plus(self, weight: &Number, other: &Self) -> Option<Self> {
        other.terms().try_fold(self, |sum, (radicand, own)| sum.with(radicand, &(weight * own)))
    }

    fn with(mut self, radicand: u32, weight: &Number) -> Option<Self> {
        let total = &self.0.remove(&radicand).unwrap_or_default() + weight;
        self.0.extend((!total.is_zero()).then_some((radicand, total)));
        (self.0.len() <= MAX_TERMS).then_some(self)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut pairs = self.terms().flat_map(|first| other.terms().map(move |second| (first, second)));
        pairs.try_fold(Self::default(), |sum, ((a, x), (b, y))| {
            let common = a.gcd(b);
            sum.with((a / common).checked_mul(b / common)?, &(&(x * y) * &number(common)))
        })
    }

    /// Multiplies by a conjugate, which removes some prime from all radicands, until a rational is left.
    pub fn reciprocal(&self) -> Option<Self> {
        if let Some(value) = self.rational() {
            return Number::ONE.checked_div(&value).map(Self::from);
        }
        // Each radicand is a multiple of this factor or has nothing in common with it.
        let radicands = self.0.keys().copied().filter(|&radicand| radicand > 1);
        let factor = radicands
            .reduce(|factor, own| Some(factor.gcd(own)).filter(|&both| both > 1).unwrap_or(factor))?;
        let flip = |(radicand, weight): (u32, &Number)| {
            (radicand, if radicand.is_multiple_of(factor) { -weight } else { weight.clone() })
        };
        let conjugate = Self(self.terms().map(flip).collect());
        conjugate.times(&self.times(&conjugate)?.reciprocal()?)
    }
}

fn number(value: u32) -> Number {
    Number::from_f64(value.into()).expect("it is finite")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_products_and_reciprocals_agree_with_intervals() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut draw = || Surd::of_terms(&[(); 3].map(|()| (rng.u32(0..20), rng.i32(-4..5).into()))).unwrap();
        for (a, b) in std::iter::repeat_with(|| (draw(), draw())).take(300) {
            let (product, sum) = (a.times(&b).unwrap(), a.clone().plus(&3.into(), &b).unwrap());
            assert!(!product.enclosure().intersect(a.enclosure() * b.enclosure()).is_empty());
            assert!(!sum.enclosure().intersect(a.enclosure() + b.enclosure().scaled(3.0)).is_empty());
            match b.reciprocal() {
                Some(inverse) => assert_eq!(product.times(&inverse), Some(a)),
                None => assert_eq!(b, Surd::default()),
            }
        }
    }

    #[test]
    fn a_root_has_one_form() {
        let root = Surd::root(&(&Number::from(8) / &Number::from(9))).unwrap();
        assert_eq!(Some(root), Surd::of_terms(&[(2, &Number::from(2) / &Number::from(3))]));
        assert_eq!([Surd::root(&Number::MINUS_ONE), Surd::root(&number(u32::MAX))], [None, None]);
    }
}
