//! Distributions over runs of whole numbers, with exact weights.

use std::sync::Arc;

use dashu_base::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use crate::numbers::Number;

/// Whole numbers up to this size are doubles, and so are their differences.
const MAX_END: f64 = 1e15;

/// The most bits in all weights of a binomial distribution together.
const MAX_TABLE_BITS: f64 = 1e9;

/// The whole numbers from one to another, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    pub low: i64,
    pub high: i64,
}

impl Run {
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

/// Every value of the support has a positive probability.
#[derive(Clone)]
pub enum Distribution {
    Uniform(Run),
    /// For each value from 0 to one past the last, the total weight of those below it.
    Weighted(Arc<[UBig]>),
}

impl Distribution {
    pub fn uniform(low: &Number, high: &Number) -> Result<Self, &'static str> {
        let run = whole(low).zip(whole(high)).map(|(low, high)| Run { low, high });
        let run = run.ok_or("the ends must be whole numbers from -1e15 to 1e15")?;
        if run.low <= run.high { Ok(Self::Uniform(run)) } else { Err("the first end is above the second") }
    }

    pub fn binomial(trials: &Number, chance: &Number) -> Result<Self, &'static str> {
        let trials = whole(trials).filter(|&trials| trials >= 0);
        let trials = trials.ok_or("the number of trials must be a whole number from 0 to 1e15")?;
        if chance.is_negative() || *chance > Number::ONE {
            return Err("a probability must lie from 0 to 1");
        }
        if chance.is_integer() {
            let certain = if chance.is_zero() { 0 } else { trials };
            return Ok(Self::Uniform(Run { low: certain, high: certain }));
        }
        let (success, denominator) = chance.to_ratio().into_parts();
        if (trials as f64).powi(2) * denominator.bit_len() as f64 > MAX_TABLE_BITS {
            return Err(
                "the exact weights are too large; take fewer trials, or a probability with fewer digits",
            );
        }
        let success = success.unsigned_abs();
        let (failure, trials) = (denominator - &success, trials as usize);
        let (mut weight, mut totals) = (failure.pow(trials), vec![UBig::ZERO]);
        for hits in 0..=trials {
            totals.push(&totals[hits] + &weight);
            weight = weight * (&success * (trials - hits)) / (&failure * (hits + 1));
        }
        Ok(Self::Weighted(totals.into()))
    }

    pub fn support(&self) -> Run {
        match self {
            Self::Uniform(run) => *run,
            Self::Weighted(totals) => Run { low: 0, high: totals.len() as i64 - 2 },
        }
    }

    /// The probability of `part`, given that the value lies in `whole`.
    pub fn share(&self, part: Run, whole: Run) -> Number {
        RBig::from_parts(self.weight(part).into(), self.weight(whole)).into()
    }

    /// The expected value, given that it lies in `run`.
    pub fn mean(&self, run: Run) -> Number {
        match self {
            Self::Uniform(_) => RBig::from_parts((run.low + run.high).into(), 2u8.into()).into(),
            Self::Weighted(_) => {
                let moment = |value| IBig::from(value) * self.weight(Run { low: value, high: value });
                RBig::from_parts((run.low..=run.high).map(moment).sum(), self.weight(run)).into()
            }
        }
    }

    fn weight(&self, run: Run) -> UBig {
        match self {
            Self::Uniform(_) => run.size().unsigned_abs().into(),
            Self::Weighted(totals) => &totals[run.high as usize + 1] - &totals[run.low as usize],
        }
    }
}

fn whole(number: &Number) -> Option<i64> {
    number.as_f64().filter(|value| value.fract() == 0.0 && value.abs() <= MAX_END).map(|value| value as i64)
}
