//! The factors of all polynomials so far, and McCallum's projections of them, each worked out once.
//!
//! A factor has no repeated divisor, but need not be irreducible.

use std::rc::Rc;

use dashu_int::IBig;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::divisors::{common_divisor, resultant};
use super::poly::Poly;
use crate::solver::theories::complete::work::{Costly, Spent, Work};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Factor(usize);

#[derive(Default)]
pub struct Projection {
    /// Each with its value at one point, which rules out most trial divisions.
    factors: IndexMap<Rc<Poly>, IBig, FxBuildHasher>,
    split: FxHashMap<Poly, Vec<Factor>>,
    /// For a factor with itself, this holds the discriminant.
    resultants: FxHashMap<[Factor; 2], Vec<Factor>>,
}

impl Projection {
    pub fn poly(&self, factor: Factor) -> Rc<Poly> {
        self.factors.get_index(factor.0).expect("it was made here").0.clone()
    }

    /// The polynomial is a constant times a product of powers of these.
    pub fn factors(&mut self, poly: &Poly, work: &Work) -> Costly<Vec<Factor>> {
        let Some(level) = poly.level() else { return Ok(Vec::new()) };
        work.spend(poly.size())?;
        if let Some(known) = self.split.get(poly) {
            return Ok(known.clone());
        }
        let mut own = poly.clone().reduced(work)?;
        let mut is_negative = false;
        own.for_each_integer(&mut |value| is_negative = *value < IBig::ZERO);
        if is_negative {
            own = own.negated();
        }
        let mut found = match self.proper_divisor(&own, level, work)? {
            Some(divisor) => {
                let rest = own.divided(&divisor, work)?.expect("it is a divisor");
                [self.factors(&divisor, work)?, self.factors(&rest, work)?].concat()
            }
            None => {
                let value = sample_value(&own);
                vec![Factor(self.factors.insert_full(own.into(), value).0)]
            }
        };
        found.sort_unstable();
        found.dedup();
        self.split.insert(poly.clone(), found.clone());
        Ok(found)
    }

    fn proper_divisor(&self, poly: &Poly, level: usize, work: &Work) -> Costly<Option<Poly>> {
        let content = common_divisor(poly.coefficients(level), work)?;
        if content.level().is_some() || poly.degree(level) == 1 {
            return Ok(Some(content).filter(|content| content.level().is_some()));
        }
        if poly.coefficients(level)[0].is_zero() {
            return Ok(Some(Poly::variable(level)));
        }
        work.spend(self.factors.len() / 4)?;
        let value = sample_value(poly);
        for (known, own) in &self.factors {
            let may_divide = known.level() == Some(level)
                && known.degree(level) < poly.degree(level)
                && (own.is_zero() || (&value % own).is_zero());
            if may_divide && poly.divided(known, work)?.is_some() {
                return Ok(Some(Poly::clone(known)));
            }
        }
        Ok(Some(common_divisor([poly, &poly.derivative(level)], work)?)
            .filter(|common| common.level().is_some()))
    }

    /// Where these are order-invariant, the factor's roots keep apart.
    pub fn discriminant(&mut self, factor: Factor, work: &Work) -> Costly<Vec<Factor>> {
        self.eliminate([factor; 2], work, |poly, _, level| {
            let scaled = resultant(poly, &poly.derivative(level), level, work)?;
            Ok(scaled.divided(poly.leading(level), work)?.expect("the leading coefficient divides it"))
        })
    }

    /// Where these are order-invariant and `first` is delineable, its roots keep their order with those of `second`.
    pub fn resultant(&mut self, first: Factor, second: Factor, work: &Work) -> Costly<Vec<Factor>> {
        if first == second {
            return Ok(Vec::new());
        }
        if let Some(known) = self.resultants.get(&[second, first])
            && self.are_coprime(first, second, work)?
        {
            return Ok(known.clone());
        }
        self.eliminate([first, second], work, |first, second, level| {
            // The roots of a common divisor are among those of `first` already.
            let rest =
                second.divided(&common_divisor([first, second], work)?, work)?.expect("it is a divisor");
            resultant(first, &rest, level, work)
        })
    }

    fn are_coprime(&self, a: Factor, b: Factor, work: &Work) -> Costly<bool> {
        Ok(common_divisor([&*self.poly(a), &*self.poly(b)], work)?.level().is_none())
    }

    fn eliminate(
        &mut self,
        pair: [Factor; 2],
        work: &Work,
        project: impl FnOnce(&Poly, &Poly, usize) -> Costly<Poly>,
    ) -> Costly<Vec<Factor>> {
        if !self.resultants.contains_key(&pair) {
            let [first, second] = pair.map(|factor| self.poly(factor));
            let projected = project(&first, &second, first.level().expect("a factor is not constant"))?;
            // A common divisor has been missed, so the theorems do not apply.
            if projected.is_zero() {
                return Err(Spent);
            }
            let factors = self.factors(&projected, work)?;
            self.resultants.insert(pair, factors);
        }
        Ok(self.resultants[&pair].clone())
    }
}

fn sample_value(poly: &Poly) -> IBig {
    match poly {
        Poly::Constant(value) => value.clone(),
        Poly::Dense(level, parts) => parts
            .iter()
            .rfold(IBig::ZERO, |total, part| total * (101 + 6 * level * level) + sample_value(part)),
    }
}
