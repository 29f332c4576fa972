//! The linearisation of polynomial facts: each monomial is a column of an exact simplex.
//!
//! Rows are generated lazily. A fact joins the tableau only once the present values violate it.

use rustc_hash::FxHashMap;

use super::fact::{Contradiction, Fact, Implication, Sign, joined};
use super::polynomial::{Monomial, Polynomial};
use crate::numbers::Number;
use crate::proof::literal::Literal;
use crate::solver::limit::Deadline;
use crate::solver::proof_log::Derivation;
use crate::solver::theories::simplex::{FarkasTerm, Feasibility, Simplex};
use crate::solver::tunables::{FACTS_PER_CHECK, FIRST_PIVOTS};

/// Why the search for a contradiction ends early.
pub enum Halt {
    Refuted(Contradiction),
    /// The budget or the time has run out.
    Spent,
}

/// A fact in the simplex.
struct Added {
    reasons: Vec<Literal>,
    derivation: Derivation,
    /// Its polynomial equals `scale * (column - limit)`, where the limit is the column's bound.
    scale: Number,
}

#[derive(Default)]
pub struct System {
    simplex: Simplex,
    columns: FxHashMap<Monomial, usize>,
    /// The columns' values after the last check. A monomial without a column counts as zero.
    values: Vec<Number>,
    added: Vec<Added>,
    /// Facts wait here until the values violate them, which keeps the tableau small.
    pub waiting: Vec<Fact>,
    pub implications: Vec<Implication>,
    budget: u64,
    deadline: Deadline,
}

impl System {
    pub fn new(budget: u64, deadline: &Deadline) -> Self {
        Self { budget, deadline: deadline.clone(), ..Self::default() }
    }

    pub fn work(&self) -> u64 {
        self.simplex.work
    }

    /// Counts these ticks, and halts if the budget or the time has run out.
    pub fn charge(&mut self, work: usize) -> Result<(), Halt> {
        self.simplex.work += work as u64;
        if self.work() > self.budget || self.deadline.is_past() { Err(Halt::Spent) } else { Ok(()) }
    }

    /// Adds violated facts and conclusions to the simplex, until its values satisfy all that are known.
    pub fn saturate(&mut self) -> Result<(), Halt> {
        loop {
            let mut waiting = std::mem::take(&mut self.waiting);
            let mut read = 0;
            let is_violated = |fact: &mut Fact| {
                read += fact.polynomial.terms().len();
                !self.holds(&fact.polynomial, fact.sign)
            };
            let mut violated: Vec<Fact> = waiting.extract_if(.., is_violated).take(FACTS_PER_CHECK).collect();
            self.waiting = waiting;
            self.charge(read)?;
            if violated.is_empty() {
                violated.extend(self.follow_implication()?);
            }
            if violated.is_empty() {
                return Ok(());
            }
            violated.into_iter().for_each(|fact| self.add(fact));
            if let Some(reasons) = self.contradiction()? {
                return Err(Halt::Refuted((reasons, self.derivation(None))));
            }
            self.values = self.simplex.values();
            self.charge(self.values.len())?;
        }
    }

    fn holds(&self, polynomial: &Polynomial, sign: Sign) -> bool {
        let value = |monomial: &Monomial| match self.columns.get(monomial) {
            None if monomial.is_empty() => Some(&Number::ONE),
            column => self.values.get(*column?),
        };
        let parts =
            polynomial.terms().iter().filter_map(|(monomial, weight)| Some(weight * value(monomial)?));
        let total = parts.fold(Number::ZERO, |total, part| &total + &part);
        if total.is_zero() { sign != Sign::Positive } else { total.is_positive() && sign != Sign::Zero }
    }

    /// A conclusion that the values violate, and whose premises the simplex proves by refuting their negations.
    fn follow_implication(&mut self) -> Result<Option<Fact>, Halt> {
        'implications: loop {
            self.charge(2 * self.implications.len())?;
            let is_violated = |Implication { premises, conclusion }: &Implication| {
                premises.iter().all(|(polynomial, sign)| self.holds(polynomial, *sign))
                    && !self.holds(&conclusion.polynomial, conclusion.sign)
            };
            let Some(index) = self.implications.iter().position(is_violated) else { return Ok(None) };
            let Implication { premises, mut conclusion } = self.implications.remove(index);
            // Proving a premise may need linear facts that are still waiting, because the values satisfy
            // them with equality.
            let mut waiting = std::mem::take(&mut self.waiting);
            let is_tight =
                |fact: &mut Fact| fact.polynomial.degree() == 1 && self.holds(&fact.polynomial, Sign::Zero);
            let tight: Vec<Fact> = waiting.extract_if(.., is_tight).collect();
            self.waiting = waiting;
            tight.into_iter().for_each(|fact| self.add(fact));
            for (polynomial, sign) in premises {
                let mark = self.simplex.mark();
                let denial = self.added.len() as u32;
                self.add(Fact::new(
                    -&polynomial,
                    Sign::at_least_zero(sign != Sign::Positive),
                    &[],
                    Derivation::default(),
                ));
                let proof = self.contradiction()?.map(|reasons| (reasons, self.derivation(Some(denial))));
                self.simplex.retract(mark);
                let Some((reasons, premise)) = proof else { continue 'implications };
                conclusion.derivation = conclusion.derivation.given(premise);
                conclusion.reasons = joined(&[&conclusion.reasons, &reasons]);
            }
            return Ok(Some(conclusion));
        }
    }

    fn add(&mut self, Fact { polynomial, sign, reasons, derivation }: Fact) {
        let (mut summands, mut limit) = (Vec::new(), Number::ZERO);
        for (monomial, weight) in polynomial.terms() {
            if monomial.is_empty() {
                limit = -weight;
            } else {
                let column =
                    self.columns.entry(monomial.clone()).or_insert_with(|| self.simplex.add_column());
                summands.push((*column, weight.clone()));
            }
        }
        let (column, scale) = match &summands[..] {
            [(column, weight)] => (*column, weight.clone()),
            _ => (self.simplex.add_row(&summands, &Number::ZERO), Number::ONE),
        };
        let (upper, limit, tag) = (!scale.is_positive(), &limit / &scale, self.added.len() as u32);
        self.simplex.bound(column, upper, &limit, sign == Sign::Positive, tag);
        if sign == Sign::Zero {
            self.simplex.bound(column, !upper, &limit, false, tag);
        }
        self.added.push(Added { reasons, derivation, scale });
        self.simplex.work += 10 * polynomial.terms().len() as u64;
    }

    /// The Farkas combination behind the last contradiction. If `denial` is the negation of a premise,
    /// it is left out, and the rest is scaled so that it derives that premise.
    fn derivation(&self, denial: Option<u32>) -> Derivation {
        let multiple = |FarkasTerm { upper, tag, multiple, .. }: FarkasTerm| {
            (tag, &if upper { -&multiple } else { multiple } / &self.added[tag as usize].scale)
        };
        let (denied, others): (Vec<_>, Vec<_>) =
            self.simplex.contradiction().into_iter().map(multiple).partition(|&(tag, _)| Some(tag) == denial);
        let unit = denied.first().map_or(Number::ONE, |(_, multiple)| multiple.clone());
        Derivation::combination(
            others.iter().map(|(tag, own)| (self.added[*tag as usize].derivation.clone(), own / &unit)),
        )
    }

    fn contradiction(&mut self) -> Result<Option<Vec<Literal>>, Halt> {
        for pivots in (0..).map(|round| FIRST_PIVOTS << round) {
            let before = self.work();
            match self.simplex.check(pivots, &self.deadline) {
                Feasibility::Feasible => return Ok(None),
                Feasibility::Infeasible(tags) => {
                    let lists: Vec<_> =
                        tags.into_iter().map(|tag| &self.added[tag as usize].reasons[..]).collect();
                    return Ok(Some(joined(&lists)));
                }
                Feasibility::GaveUp if self.work() == before || pivots > 1 << 16 => break,
                Feasibility::GaveUp => self.charge(0)?,
            }
        }
        Err(Halt::Spent)
    }
}
