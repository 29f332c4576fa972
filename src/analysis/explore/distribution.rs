//! Distributions over whole numbers, with exact weights.

use std::sync::Arc;

use dashu_base::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use crate::analysis::batch::number;
use crate::numbers::Number;
use crate::solver::Deadline;

/// Whole numbers up to this size are doubles, and so are their differences.
const MAX_END: f64 = 1e15;

/// The most bits in all weights of a binomial distribution together.
const MAX_TABLE_BITS: f64 = 1e9;

/// The whole numbers from one to another, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub low: i64,
    pub high: i64,
}

impl Span {
    pub fn size(self) -> i64 {
        self.high - self.low + 1
    }

    pub fn ends(self) -> [Number; 2] {
        [self.low, self.high].map(|end| Number::from_f64(end as f64).expect("an end is finite"))
    }

    pub fn halves(self) -> [Self; 2] {
        let middle = self.low + self.size() / 2;
        [Self { high: middle - 1, ..self }, Self { low: middle, ..self }]
    }
}

/// A family of distributions, with parameters that are known to be valid.
#[derive(Clone, Debug, PartialEq)]
pub enum Family {
    Uniform(Span),
    /// The probability lies strictly between 0 and 1.
    Binomial {
        trials: usize,
        probability: Number,
    },
}

impl Family {
    /// Reads `uniform(LOW,HIGH)`, `bernoulli(P)` or `binomial(N,P)`.
    pub fn parse(text: &str) -> Result<Self, String> {
        const FAMILIES: &str = "expected uniform(LOW,HIGH), bernoulli(P) or binomial(N,P)";
        let call = text.trim().strip_suffix(')').and_then(|call| call.split_once('('));
        let (family, arguments) = call.ok_or(FAMILIES)?;
        let parameter = |text: &str| {
            number(text)
                .ok_or_else(|| format!("`{}` is not a number like 6, 0.25 or 1/3, below 1e308", text.trim()))
        };
        let arguments: Vec<Number> = arguments.split(',').map(parameter).collect::<Result<_, _>>()?;
        Ok(match (family.trim().to_lowercase().as_str(), &arguments[..]) {
            ("uniform", [low, high]) => Self::uniform(low, high),
            ("bernoulli", [probability]) => Self::binomial(&Number::ONE, probability),
            ("binomial", [trials, probability]) => Self::binomial(trials, probability),
            _ => Err(FAMILIES),
        }?)
    }

    fn uniform(low: &Number, high: &Number) -> Result<Self, &'static str> {
        let span = whole(low).zip(whole(high)).map(|(low, high)| Span { low, high });
        let span = span.ok_or("the ends must be whole numbers from -1e15 to 1e15")?;
        if span.low <= span.high { Ok(Self::Uniform(span)) } else { Err("the first end is above the second") }
    }

    fn binomial(trials: &Number, probability: &Number) -> Result<Self, &'static str> {
        let trials = whole(trials).filter(|&trials| trials >= 0);
        let trials = trials.ok_or("the number of trials must be a whole number from 0 to 1e15")?;
        if probability.is_negative() || *probability > Number::ONE {
            return Err("a probability must lie from 0 to 1");
        }
        if probability.is_integer() {
            let certain = if probability.is_zero() { 0 } else { trials };
            return Ok(Self::Uniform(Span { low: certain, high: certain }));
        }
        if (trials as f64).powi(2) * probability.to_ratio().denominator().bit_len() as f64 > MAX_TABLE_BITS {
            return Err(
                "the exact weights are too large; take fewer trials, or a probability with fewer digits",
            );
        }
        Ok(Self::Binomial { trials: trials as usize, probability: probability.clone() })
    }

    /// Works out the weights, unless the deadline comes first.
    pub fn weights(&self, deadline: &Deadline) -> Option<WeightTable> {
        let (trials, (success, denominator)) = match self {
            Self::Uniform(span) => return Some(WeightTable::Uniform(*span)),
            Self::Binomial { trials, probability } => (*trials, probability.to_ratio().into_parts()),
        };
        // The weight of k hits is C(n, k) · success^k · failure^(n - k), and each follows from the last.
        let success = success.unsigned_abs();
        let failure = denominator - &success;
        let (mut weight, mut totals) = (failure.pow(trials), vec![UBig::ZERO]);
        for hits in 0..=trials {
            if deadline.is_past() {
                return None;
            }
            totals.push(&totals[hits] + &weight);
            weight = weight * (&success * (trials - hits)) / (&failure * (hits + 1));
        }
        Some(WeightTable::Cumulative(totals.into()))
    }
}

/// A distribution as whole weights, of which each value of the support has a positive one.
#[derive(Clone)]
pub enum WeightTable {
    Uniform(Span),
    /// For each value from 0 to one past the last, the total weight of those below it.
    Cumulative(Arc<[UBig]>),
}

impl WeightTable {
    pub fn support(&self) -> Span {
        match self {
            Self::Uniform(span) => *span,
            Self::Cumulative(totals) => Span { low: 0, high: totals.len() as i64 - 2 },
        }
    }

    /// The probability of `part`, given that the value lies in `whole`.
    pub fn share(&self, part: Span, whole: Span) -> Number {
        RBig::from_parts(self.weight(part).into(), self.weight(whole)).into()
    }

    /// The expected value, given that it lies in `span`.
    pub fn mean(&self, span: Span) -> Number {
        match self {
            Self::Uniform(_) => RBig::from_parts((span.low + span.high).into(), 2u8.into()).into(),
            Self::Cumulative(_) => {
                let moment = |value| IBig::from(value) * self.weight(Span { low: value, high: value });
                RBig::from_parts((span.low..=span.high).map(moment).sum(), self.weight(span)).into()
            }
        }
    }

    fn weight(&self, span: Span) -> UBig {
        match self {
            Self::Uniform(_) => span.size().unsigned_abs().into(),
            Self::Cumulative(totals) => &totals[span.high as usize + 1] - &totals[span.low as usize],
        }
    }
}

fn whole(number: &Number) -> Option<i64> {
    number.as_f64().filter(|value| value.fract() == 0.0 && value.abs() <= MAX_END).map(|value| value as i64)
}
