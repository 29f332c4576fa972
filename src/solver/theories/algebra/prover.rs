//! Multiplies facts with each other and with monomials, until their linearisation has no solution.
//!
//! This is a bounded search for a Positivstellensatz certificate, in the manner of Sherali and Adams's
//! reformulation-linearisation technique. Only products that meet a known monomial are formed.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::fact::{Contradiction, Fact, Sign};
use super::group::Group;
use super::polynomial::{Monomial, Polynomial, quotient};
use super::system::{Halt, System};
use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::solver::limit::Deadline;
use crate::solver::proof_log::Derivation;
use crate::solver::tunables::{MAX_QUADRATIC_TERMS, PRODUCT_ROUNDS};

pub struct Prover {
    system: System,
    /// The nonlinear monomials of all facts so far.
    monomials: BTreeSet<Monomial>,
    seen: FxHashSet<(Polynomial, Sign)>,
    /// For each variable of known sign, the fact that it or its negation is nonnegative.
    signs: FxHashMap<Var, Fact>,
}

impl Prover {
    /// Looks for a contradiction for about `budget` ticks. Also gives the ticks that it took.
    pub fn refute(group: Group, budget: u64, deadline: &Deadline) -> (Option<Contradiction>, u64) {
        let Group { mut facts, hints, implications } = group;
        let mut system = System::new(budget, deadline);
        system.implications = implications;
        facts.sort_by_key(|fact| (fact.polynomial.terms().len(), fact.sign == Sign::Nonnegative));
        let mut prover =
            Self { system, monomials: BTreeSet::new(), seen: FxHashSet::default(), signs: signs(&facts) };
        let contradiction = match prover.run(facts, hints) {
            Err(Halt::Refuted(contradiction)) => Some(contradiction),
            _ => None,
        };
        (contradiction, prover.system.work())
    }

    fn run(&mut self, mut facts: Vec<Fact>, hints: Vec<Fact>) -> Result<(), Halt> {
        facts.retain(|fact| self.offer(fact.clone()));
        hints.into_iter().for_each(|hint| _ = self.offer(hint));
        self.system.saturate()?;
        facts.retain(|fact| fact.polynomial.degree() > 0);
        self.offer_squares(&facts)?;
        for round in 0..PRODUCT_ROUNDS {
            let known = self.monomials.clone();
            self.offer_multiples(&facts, &known, round > 0)?;
            self.system.saturate()?;
            if round + 1 < PRODUCT_ROUNDS {
                self.offer_products(&facts, &known)?;
            }
            self.offer_signs()?;
            self.system.saturate()?;
        }
        Ok(())
    }

    /// Makes a fact available to the simplex, and says whether it is new.
    fn offer(&mut self, fact: Fact) -> bool {
        let is_new = self.seen.insert((fact.polynomial.clone(), fact.sign));
        if is_new {
            self.monomials.extend(fact.polynomial.monomials().filter(|monomial| monomial.len() > 1).cloned());
            self.system.waiting.push(fact);
        }
        is_new
    }

    fn offer_signs(&mut self) -> Result<(), Halt> {
        self.system.charge(10 * self.monomials.len())?;
        let signs: Vec<Fact> = self.monomials.iter().filter_map(|monomial| self.sign_of(monomial)).collect();
        signs.into_iter().for_each(|sign| _ = self.offer(sign));
        Ok(())
    }

    /// Offers the squares that completing each quadratic gives, and `(x ± y)^2` for each product `x*y`.
    fn offer_squares(&mut self, facts: &[Fact]) -> Result<(), Halt> {
        let quadratics = facts
            .iter()
            .map(|fact| &fact.polynomial)
            .filter(|p| p.degree() == 2 && p.terms().len() <= MAX_QUADRATIC_TERMS);
        let mut roots = Vec::new();
        for quadratic in quadratics {
            self.system.charge(0)?;
            roots.extend(quadratic.completing_roots());
        }
        for pair in self.monomials.iter().filter(|monomial| monomial.len() == 2 && monomial[0] != monomial[1])
        {
            if pair.iter().all(|&x| self.monomials.contains(&vec![x, x])) {
                let [x, y] = [&pair[..1], &pair[1..]].map(Polynomial::monomial);
                roots.extend([&x + &y, &x - &y]);
            }
        }
        for square in roots.iter().map(Fact::square) {
            self.system.charge(10 * square.polynomial.terms().len())?;
            self.offer(square);
        }
        Ok(())
    }

    /// Multiplies each fact by the monomials that turn one of its own into a `known` one. If `widely`,
    /// each equation is also multiplied by each variable.
    fn offer_multiples(
        &mut self,
        facts: &[Fact],
        known: &BTreeSet<Monomial>,
        widely: bool,
    ) -> Result<(), Halt> {
        for fact in facts.iter().filter(|fact| fact.sign == Sign::Zero || fact.polynomial.terms().len() > 1) {
            self.system.charge(fact.polynomial.terms().len() * known.len() / 8)?;
            let own = fact.polynomial.monomials().filter(|own| !own.is_empty());
            let mut factors: BTreeSet<Monomial> =
                own.flat_map(|own| known.iter().filter_map(|monomial| quotient(monomial, own))).collect();
            if widely && fact.sign == Sign::Zero {
                factors.extend(known.iter().flatten().map(|&x| vec![x]));
            }
            for factor in factors.iter().filter(|factor| !factor.is_empty()) {
                self.system.charge(8 * fact.polynomial.terms().len())?;
                if fact.sign == Sign::Zero {
                    let derivation =
                        Derivation::sum([(fact.derivation.clone(), vec![(factor.clone(), Number::ONE)])]);
                    let polynomial = &fact.polynomial * &Polynomial::monomial(factor);
                    self.offer(Fact {
                        polynomial,
                        sign: Sign::Zero,
                        reasons: fact.reasons.clone(),
                        derivation,
                    });
                } else if let Some(sign) = self.sign_of(factor) {
                    self.offer(fact.times(&sign));
                }
            }
        }
        Ok(())
    }

    /// Offers the product of two inequalities if it has a `known` monomial that the first one lacks.
    fn offer_products(&mut self, facts: &[Fact], known: &BTreeSet<Monomial>) -> Result<(), Halt> {
        let inequalities: Vec<&Fact> = facts.iter().filter(|fact| fact.sign != Sign::Zero).collect();
        let degree = known.iter().map(Vec::len).max().unwrap_or(0);
        for (index, a) in inequalities.iter().enumerate() {
            self.system.charge(0)?;
            for b in inequalities[..=index]
                .iter()
                .filter(|b| a.polynomial.degree() + b.polynomial.degree() <= degree + 1)
            {
                self.system.charge(3 * a.polynomial.terms().len() * b.polynomial.terms().len())?;
                let product = a.times(b);
                let is_fresh = |monomial: &Monomial| {
                    known.contains(monomial) && !a.polynomial.monomials().any(|own| own == monomial)
                };
                if product.polynomial.monomials().any(is_fresh) {
                    self.offer(product);
                }
            }
        }
        Ok(())
    }

    /// The fact that the monomial or its negation is nonnegative, if the signs of its factors show it.
    fn sign_of(&self, monomial: &[Var]) -> Option<Fact> {
        monomial.chunk_by(|a, b| a == b).try_fold(Fact::one(), |product, power| {
            match self.signs.get(&power[0]) {
                Some(sign) if sign.sign == Sign::Positive || power.len() % 2 == 1 => {
                    Some(power.iter().fold(product, |product, _| product.times(sign)))
                }
                _ => (power.len() % 2 == 0)
                    .then(|| product.times(&Fact::square(&Polynomial::monomial(&power[power.len() / 2..])))),
            }
        })
    }
}

/// For each variable with a bound that shows its sign, the fact that a multiple of it is nonnegative.
fn signs(facts: &[Fact]) -> FxHashMap<Var, Fact> {
    let mut signs = FxHashMap::<Var, Fact>::default();
    for fact in facts.iter().filter(|fact| fact.sign != Sign::Zero) {
        let (term, sign, derivation) = match fact.polynomial.terms() {
            [term] => (term, fact.sign, fact.derivation.clone()),
            [(constant, offset), term] if constant.is_empty() && !offset.is_positive() => (
                term,
                Sign::Positive,
                Derivation::combination([
                    (fact.derivation.clone(), Number::ONE),
                    (Fact::one().derivation, -offset),
                ]),
            ),
            _ => continue,
        };
        if let [var] = term.0[..]
            && signs.get(&var).is_none_or(|old| old.sign != Sign::Positive)
        {
            signs.insert(
                var,
                Fact::new(Polynomial::new(vec![term.clone()]), sign, &[&fact.reasons], derivation),
            );
        }
    }
    signs
}
