//! Exact linear forms over the solver's variables.

use std::borrow::Borrow;

use smallvec::{SmallVec, smallvec};

use crate::numbers::Number;
use crate::proof::literal::Var;

/// The summands are sorted by variable, with no repeats and no zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    /// Most forms are a single variable.
    pub summands: SmallVec<[(Var, Number); 1]>,
    pub constant: Number,
}

impl From<Var> for Form {
    fn from(var: Var) -> Self {
        Self { summands: smallvec![(var, Number::ONE)], constant: Number::ZERO }
    }
}

impl From<Number> for Form {
    fn from(constant: Number) -> Self {
        Self { summands: SmallVec::new(), constant }
    }
}

impl Form {
    pub fn new(mut summands: Vec<(Var, Number)>, constant: Number) -> Self {
        summands.sort_by_key(|&(var, _)| var);
        summands.dedup_by(|(var, weight), (kept, total)| {
            if var == kept {
                *total = &*total + weight;
            }
            var == kept
        });
        summands.retain(|(_, weight)| !weight.is_zero());
        Self { summands: summands.into(), constant }
    }

    /// The sum of `factor * form` over `parts`, plus `constant`.
    pub fn combine(
        parts: impl IntoIterator<Item = (Number, impl Borrow<Self>)>,
        mut constant: Number,
    ) -> Self {
        let mut summands = Vec::new();
        for (factor, form) in parts {
            let form = form.borrow();
            summands.extend(form.summands.iter().map(|(var, weight)| (*var, &factor * weight)));
            constant = &constant + &(&factor * &form.constant);
        }
        Self::new(summands, constant)
    }

    pub fn minus(&self, other: &Self) -> Self {
        Self::combine([(Number::ONE, self), (Number::MINUS_ONE, other)], Number::ZERO)
    }

    pub fn scaled(&self, factor: &Number) -> Self {
        Self::combine([(factor.clone(), self)], Number::ZERO)
    }

    pub fn negated(&self) -> Self {
        self.scaled(&Number::MINUS_ONE)
    }

    pub fn as_constant(&self) -> Option<&Number> {
        self.summands.is_empty().then_some(&self.constant)
    }

    /// The size of the longest number that is no double.
    pub fn longest_bits(&self) -> usize {
        self.summands
            .iter()
            .map(|(_, weight)| weight.ratio_bits())
            .fold(self.constant.ratio_bits(), usize::max)
    }

    /// The variable and its weight, if there is nothing else.
    pub fn as_multiple(&self) -> Option<(Var, &Number)> {
        match &self.summands[..] {
            [(var, weight)] if self.constant.is_zero() => Some((*var, weight)),
            _ => None,
        }
    }

    /// The variables `p` and `q`, if this is a positive multiple of `p - q`.
    pub fn as_difference(&self) -> Option<(Var, Var)> {
        match &self.summands[..] {
            [(p, a), (q, b)] if self.constant.is_zero() && *a == -b => {
                Some(if b.is_negative() { (*p, *q) } else { (*q, *p) })
            }
            _ => None,
        }
    }

    /// The factor that scales this form to a normal form, so that all its multiples share one variable.
    /// The first weight becomes positive, and where possible the weights become
    /// small coprime integers, since those are exact as doubles and show that a sum is an integer.
    pub fn normalising_factor(&self) -> Number {
        let first = &self.summands[0].1;
        if self.summands.len() == 1 {
            return Number::ONE.checked_div(first).expect("weights are not zero");
        }
        let small = |factor: &Number| {
            self.summands.iter().all(|(_, weight)| (weight * factor).nearest().abs() <= 1e6)
        };
        let size = (self.summands.len() <= 16)
            .then(|| Number::coprime_factor(self.summands.iter().map(|(_, weight)| weight)))
            .filter(small)
            .unwrap_or(Number::ONE);
        if first.is_negative() { -&size } else { size }
    }
}
