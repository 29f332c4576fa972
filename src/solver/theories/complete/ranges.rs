//! Constraints in a normal form: each polynomial once, between two ends.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::work::{Costly, Work};
use crate::numbers::Number;
use crate::proof::literal::{Literal, Var};
use crate::solver::proof_log::Derivation;
use crate::solver::theories::algebra::{Fact, Polynomial, Sign, joined};

#[derive(Clone)]
pub struct End {
    pub value: Number,
    pub strict: bool,
    pub reasons: Vec<Literal>,
}

/// The lower end, then the upper one.
pub type Ends = [Option<End>; 2];

#[derive(Default)]
pub struct Ranges {
    /// A polynomial has no constant, and coprime integer weights of which the first is positive. If it is
    /// whole, so are its ends, and neither is strict.
    pub rows: IndexMap<Polynomial, Ends, FxBuildHasher>,
    /// The reasons of a contradiction that has come to light.
    pub absurdity: Option<Vec<Literal>>,
}

pub fn width([lower, upper]: &Ends) -> Option<Number> {
    Some(&upper.as_ref()?.value - &lower.as_ref()?.value)
}

pub fn reasons(ends: &Ends) -> Vec<Literal> {
    joined(&ends.iter().flatten().map(|end| &end.reasons[..]).collect::<Vec<_>>())
}

impl Ranges {
    pub fn new(facts: Vec<Fact>, is_whole: &dyn Fn(Var) -> bool, work: &Work) -> Costly<Self> {
        let mut ranges = Self::default();
        for Fact { polynomial, sign, reasons, .. } in facts {
            let end = End { value: Number::ZERO, strict: sign == Sign::Positive, reasons };
            ranges.add(
                &polynomial,
                [Some(end.clone()), (sign == Sign::Zero).then_some(end)],
                is_whole,
                work,
            )?;
        }
        Ok(ranges)
    }

    /// Rounding the ends of a whole polynomial is the GCD test, and Chvátal's cut.
    pub fn add(
        &mut self,
        polynomial: &Polynomial,
        ends: Ends,
        is_whole: &dyn Fn(Var) -> bool,
        work: &Work,
    ) -> Costly<()> {
        work.spend(
            10 + polynomial.terms().iter().map(|(_, weight)| 6 + weight.heap_bits() / 16).sum::<usize>(),
        )?;
        let (constant, varying) = polynomial.split_constant();
        let factor = varying.terms().first().map_or(Number::ONE, |(_, first)| {
            let size = Number::coprime_factor(varying.terms().iter().map(|(_, weight)| weight));
            if first.is_negative() { -&size } else { size }
        });
        let (key, mut own) = (varying.scaled(&factor), Ends::default());
        let rounds = key.monomials().flatten().all(|&var| is_whole(var));
        for (end, upper) in ends.into_iter().zip([false, true]) {
            let Some(mut end) = end else { continue };
            let upper = upper != factor.is_negative();
            end.value = &(&end.value - &constant) * &factor;
            if rounds {
                end.value = match (upper, std::mem::take(&mut end.strict)) {
                    (true, true) => &end.value.ceil() - &Number::ONE,
                    (true, false) => end.value.floor(),
                    (false, true) => &end.value.floor() + &Number::ONE,
                    (false, false) => end.value.ceil(),
                };
            }
            own[usize::from(upper)] = Some(end);
        }
        let zero = Some(End { value: Number::ZERO, strict: false, reasons: Vec::new() });
        let mut constant = [zero.clone(), zero];
        let known = if key.terms().is_empty() { &mut constant } else { self.rows.entry(key).or_default() };
        for ((known, new), upper) in known.iter_mut().zip(own).zip([false, true]) {
            let looseness = |end: &End| (if upper { end.value.clone() } else { -&end.value }, !end.strict);
            *known = known.take().into_iter().chain(new).min_by_key(looseness);
        }
        if let [Some(lower), Some(upper)] = &*known
            && (lower.value > upper.value || (lower.value == upper.value && (lower.strict || upper.strict)))
        {
            self.absurdity.get_or_insert(reasons(known));
        }
        Ok(())
    }

    pub fn is_linear(&self) -> bool {
        self.rows.keys().all(|polynomial| polynomial.degree() == 1)
    }

    pub fn facts(&self) -> Vec<Fact> {
        let mut facts = Vec::new();
        for (polynomial, ends @ [lower, upper]) in &self.rows {
            let above = |end: &End| polynomial - &Polynomial::constant(end.value.clone());
            let mut note = |polynomial, sign, reasons: &[Literal]| {
                facts.push(Fact::new(polynomial, sign, &[reasons], Derivation::default()))
            };
            if let Some(end) = lower.as_ref().filter(|_| width(ends) == Some(Number::ZERO)) {
                note(above(end), Sign::Zero, &reasons(ends));
                continue;
            }
            lower.iter().for_each(|end| note(above(end), Sign::at_least_zero(end.strict), &end.reasons));
            upper.iter().for_each(|end| note(-&above(end), Sign::at_least_zero(end.strict), &end.reasons));
        }
        facts
    }
}
