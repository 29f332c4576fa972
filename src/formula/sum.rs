//! Sums. However long, a sum is one node with flat arrays, so no pass recurses once per summand
//! and a weight costs eight bytes. The solver gives it the shape of a row, a tree or a chain.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Formula, Node, Sort, Term};
use crate::numbers::Number;

/// `weights · operands + constant`. Operands may repeat, and weights may be zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sum {
    pub operands: Arc<[Term]>,
    pub weights: Weights,
    pub constant: Number,
}

/// Exact coefficients. Clones share their storage.
#[derive(Clone, Debug, PartialEq)]
pub enum Weights {
    /// All finite.
    Doubles(Arc<[f64]>),
    Exact(Arc<[Number]>),
}

impl Weights {
    pub fn get(&self, index: usize) -> Number {
        match self {
            Self::Doubles(values) => Number::from_f64(values[index]).expect("weights are finite"),
            Self::Exact(values) => values[index].clone(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Number> {
        let count = match self {
            Self::Doubles(values) => values.len(),
            Self::Exact(values) => values.len(),
        };
        (0..count).map(|index| self.get(index))
    }

    /// The nearest doubles.
    pub fn nearest(&self) -> Arc<[f64]> {
        match self {
            Self::Doubles(values) => values.clone(),
            Self::Exact(values) => values.iter().map(Number::nearest).collect(),
        }
    }
}

impl FromIterator<Number> for Weights {
    fn from_iter<I: IntoIterator<Item = Number>>(numbers: I) -> Self {
        let numbers: Vec<Number> = numbers.into_iter().collect();
        if numbers.iter().all(|number| number.as_f64().is_some()) {
            Self::Doubles(numbers.iter().map(Number::nearest).collect())
        } else {
            Self::Exact(numbers.into())
        }
    }
}

impl Eq for Weights {}

impl Hash for Weights {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Doubles(values) => hash_long(values, |value| (value + 0.0).to_bits(), state),
            Self::Exact(values) => values.hash(state),
        }
    }
}

impl Hash for Sum {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash_long(&self.operands, |term| term.0.into(), state);
        (&self.weights, &self.constant).hash(state);
    }
}

/// Hashes the first and the last few values that are not zero, with their positions. Those tell a layer's
/// rows apart, and reading all weights would take a tenth of a short query's time.
pub fn hash_long<T: Copy>(values: &[T], bits: impl Fn(T) -> u64, state: &mut impl Hasher) {
    const ENDS: usize = 6;
    let mut words = values.iter().map(|&value| bits(value)).enumerate().filter(|&(_, word)| word != 0);
    // Doubles differ in their high bits, and a product carries only upward.
    let mut write = |(position, word): (usize, u64)| {
        state.write_u64((word ^ word >> 32).wrapping_add((position as u64) << 20))
    };
    words.by_ref().take(ENDS).for_each(&mut write);
    words.rev().take(ENDS).for_each(write);
}

impl Sum {
    pub fn summands(&self) -> impl Iterator<Item = (Number, Term)> {
        self.weights.iter().zip(self.operands.iter().copied())
    }
}

/// A sum in the making: `0.5 * x` and `a + b` cost no node until the whole sum is known.
#[derive(Clone, Debug)]
pub struct Linear {
    pub summands: Vec<(Number, Term)>,
    pub constant: Number,
}

impl Linear {
    /// Adds `factor * other`.
    pub fn add(&mut self, factor: &Number, mut other: Self) {
        if other.summands.len() > 1 && *factor == Number::ONE {
            self.summands.append(&mut other.summands);
        }
        for (weight, term) in other.summands {
            // Equal fractions, as in a mean, share their storage.
            let weight = factor * &weight;
            let shared = self.summands.last().map(|(last, _)| last).filter(|&last| *last == weight).cloned();
            self.summands.push((shared.unwrap_or(weight), term));
        }
        self.constant = &self.constant + &(factor * &other.constant);
    }

    pub fn scale(&mut self, factor: &Number) {
        for (weight, _) in &mut self.summands {
            *weight = &*weight * factor;
        }
        self.constant = &self.constant * factor;
    }
}

impl From<Number> for Linear {
    fn from(constant: Number) -> Self {
        Self { summands: Vec::new(), constant }
    }
}

impl From<Term> for Linear {
    fn from(term: Term) -> Self {
        Self { summands: vec![(Number::ONE, term)], constant: Number::ZERO }
    }
}

impl Formula {
    pub fn sum(&mut self, Linear { mut summands, mut constant }: Linear) -> Term {
        summands.retain(|(weight, term)| {
            let value = self.as_constant(*term);
            value.inspect(|&value| constant = &constant + &(weight * value)).is_none()
        });
        match summands.as_slice() {
            [] => self.constant(constant),
            [(weight, term)] if *weight == Number::ONE && constant.is_zero() => *term,
            _ => {
                let operands = self.operand_list(&summands.iter().map(|(_, term)| *term).collect::<Vec<_>>());
                let weights = summands.into_iter().map(|(weight, _)| weight).collect();
                self.row(Sum { operands, weights, constant })
            }
        }
    }

    /// The shared copy of this list, for [`Formula::row`].
    pub fn operand_list(&mut self, terms: &[Term]) -> Arc<[Term]> {
        self.operand_lists.get(terms).cloned().unwrap_or_else(|| {
            let list: Arc<[Term]> = terms.into();
            self.operand_lists.insert(list.clone());
            list
        })
    }

    /// Takes a sum as it is, with no folding and no copy of its arrays.
    pub fn row(&mut self, sum: Sum) -> Term {
        let whole = sum.constant.is_integer() && sum.weights.iter().all(|weight| weight.is_integer());
        let sort = if whole { self.common_sort(&sum.operands) } else { Sort::Real };
        self.intern(Node::Sum(Box::new(sum)), sort)
    }

    #[cfg(test)]
    pub fn add(&mut self, a: Term, b: Term) -> Term {
        self.sum(Linear { summands: vec![(Number::ONE, a), (Number::ONE, b)], constant: Number::ZERO })
    }

    pub fn subtract(&mut self, a: Term, b: Term) -> Term {
        self.sum(Linear { summands: vec![(Number::ONE, a), (Number::MINUS_ONE, b)], constant: Number::ZERO })
    }

    /// `factor * term + constant`
    pub fn affine(&mut self, factor: Number, term: Term, constant: Number) -> Term {
        self.sum(Linear { summands: vec![(factor, term)], constant })
    }

    pub fn negate(&mut self, term: Term) -> Term {
        self.affine(Number::MINUS_ONE, term, Number::ZERO)
    }
}
