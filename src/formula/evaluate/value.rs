//! What a rigorous evaluation starts from, and what it finds.

use std::sync::Arc;

use super::Pivot;
use crate::formula::{Formula, Term, TermMap};
use crate::numbers::{Interval, Number, Surd};

/// The unit roundoff of single precision, 2^-24.
const TIGHT: f64 = f32::EPSILON as f64 / 2.0;

/// Near the end of the range of doubles, where no enclosure can have a small relative width.
const NEGLIGIBLE: f64 = 1e-300;

/// What is known for certain about the value of a term.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Truth(bool),
    /// A Boolean that the evaluation could not settle.
    Undecided,
    Exact(Number),
    Within(Interval),
}

impl Value {
    /// For a Boolean, its range as the number 0 or 1.
    #[inline(always)]
    pub fn enclosure(&self) -> Interval {
        match self {
            Self::Truth(value) => Interval::point(f64::from(*value)),
            Self::Undecided => Interval::closed(0.0, 1.0),
            Self::Exact(value) => value.enclosure(),
            Self::Within(range) => *range,
        }
    }

    pub fn exact(&self) -> Option<&Number> {
        if let Self::Exact(value) = self { Some(value) } else { None }
    }

    pub fn truth(&self) -> Option<bool> {
        if let Self::Truth(value) = self { Some(*value) } else { None }
    }

    /// Whether it can be shown as one value: a settled Boolean, or a number that is known at least
    /// as well as single precision would give it. All that is vanishingly small counts as known.
    pub fn is_tight(&self) -> bool {
        match self {
            Self::Truth(_) | Self::Exact(_) => true,
            Self::Undecided => false,
            Self::Within(range) => {
                range.is_bounded() && range.width() <= (TIGHT * range.magnitude()).max(NEGLIGIBLE)
            }
        }
    }

    /// Exact if the range is a point.
    #[inline(always)]
    pub fn enclosed(range: Interval) -> Self {
        let exact = range.is_point().then(|| Number::from_f64(range.lo)).flatten();
        exact.map_or(Self::Within(range), Self::Exact)
    }

    pub(super) fn hull(&self, other: &Self) -> Self {
        if self == other { self.clone() } else { Self::enclosed(self.enclosure().hull(other.enclosure())) }
    }

    /// What two evaluations of one term show together.
    pub fn meet(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Within(a), Self::Within(b)) => Self::enclosed(a.intersect(*b)),
            (Self::Within(_) | Self::Undecided, _) => other.clone(),
            _ => self.clone(),
        }
    }
}

/// Values for variables, and for partial operations outside their domains.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    /// A key is a variable, or a partial operation with the value that it takes outside its
    /// domain. Where several of those have equal arguments, one value stands for them all.
    pub values: TermMap<Value>,
    /// Variables that equal a term. These form no cycle.
    pub definitions: Arc<TermMap<Term>>,
    /// Whether all that has neither a value nor a definition is zero or false. Otherwise it may
    /// be anything.
    pub total: bool,
    /// Where variables have ranges: the equations whose common root in those is the solution.
    pub pivots: Vec<Pivot>,
    /// Exact irrational values. Each counts only while its variable has its enclosure for a value.
    pub surds: TermMap<Surd>,
}

impl Assignment {
    /// Gives a real variable an exact value, which may be irrational.
    pub fn set_surd(&mut self, variable: Term, surd: Surd) {
        self.values
            .insert(variable, surd.rational().map_or_else(|| Value::Within(surd.enclosure()), Value::Exact));
        self.surds.insert(variable, surd);
    }

    /// A variable's exact value, if that is irrational and known.
    pub fn surd(&self, variable: Term) -> Option<&Surd> {
        self.surds
            .get(&variable)
            .filter(|surd| self.values.get(&variable) == Some(&Value::Within(surd.enclosure())))
    }

    /// The partial operations to which it gives a value.
    pub fn partial_keys(&self, formula: &Formula) -> Vec<Term> {
        self.values.keys().copied().filter(|&term| formula.is_partial(term)).collect()
    }
}
