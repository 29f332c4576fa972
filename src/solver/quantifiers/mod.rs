//! Decides formulas with quantifiers, by refinement from counterexamples.
//!
//! An outer solver sees a Boolean, the proxy, in place of each universal claim, and some instances that
//! follow from it. If that has no solution, the formula has none. Otherwise an inner solver looks for a
//! counterexample to each claim that the solution relies on. So `sat` rests on one witness and on a
//! refutation for each claim, and never on samples.

mod abstraction;
mod counterexample;
mod instance;
mod matching;

use std::mem::take;

use super::{Deadline, Options, Outcome, Solver, Statistics, tunables, witness};
use crate::formula::{Assignment, Formula, Term, TermMap, Value};
use abstraction::Abstraction;
use counterexample::Verdict;

/// What a solver keeps from one query to the next.
#[derive(Default)]
pub struct Quantifiers {
    /// For each quantifier, the instances that counterexamples have given.
    instances: TermMap<Vec<Term>>,
    /// How many solvers this one works for.
    depth: usize,
}

struct Refinement<'a> {
    kept: &'a mut Quantifiers,
    outer: Solver,
    abstraction: Abstraction,
    /// The pairs of a proxy and an instance that the outer solver has.
    lemmas: rustc_hash::FxHashSet<(Term, Term)>,
    deadline: &'a Deadline,
    statistics: &'a mut Statistics,
}

impl Quantifiers {
    /// The witness is one of `formula`, which gains the terms that the search builds.
    pub fn solve(
        &mut self,
        formula: &mut Formula,
        constraints: &[Term],
        options: &Options,
        deadline: &Deadline,
        statistics: &mut Statistics,
    ) -> Outcome {
        if self.depth > tunables::MAX_ALTERNATIONS {
            return Outcome::Unknown;
        }
        let outer = Solver::new(take(formula), Options { certify: false, ..options.clone() });
        let (abstraction, lemmas) = Default::default();
        let mut refinement = Refinement { kept: self, outer, abstraction, lemmas, deadline, statistics };
        let outcome = refinement.run(constraints);
        *refinement.statistics += refinement.outer.statistics();
        *formula = take(refinement.outer.formula_mut());
        outcome.unwrap_or(if options.stop.is_requested() { Outcome::Unknown } else { Outcome::Timeout })
    }
}

impl Refinement<'_> {
    /// Gives `None` once the deadline has passed.
    fn run(&mut self, constraints: &[Term]) -> Option<Outcome> {
        self.require(constraints.to_vec())?;
        let calls = matching::Calls::new(self.outer.formula(), &self.outer.assertions);
        for (claim, proxy) in self.abstraction.claims.clone() {
            let mut instances = calls.instances(self.outer.formula_mut(), claim);
            instances.extend(self.kept.instances.get(&claim).into_iter().flatten());
            self.instantiate(proxy, instances)?;
        }
        loop {
            let mut model = match self.outer.solve(&[], self.deadline.at) {
                Outcome::Sat(model) => model,
                Outcome::Candidate(_) => return Some(Outcome::Unknown),
                outcome => return Some(outcome),
            };
            let (mut failures, known) = (Vec::new(), self.lemmas.len());
            let mut claims = self.abstraction.claims.clone();
            claims.retain(|&(_, proxy)| self.relies_on(&mut model, proxy));
            for (claim, proxy) in claims {
                failures.extend(self.challenge(claim, &model).map(|instances| (proxy, instances)));
            }
            if failures.is_empty() {
                return Some(Outcome::Sat(model));
            }
            failures.into_iter().try_for_each(|(proxy, instances)| self.instantiate(proxy, instances))?;
            if self.lemmas.len() == known {
                return Some(Outcome::Unknown);
            }
        }
    }

    fn require(&mut self, constraints: Vec<Term>) -> Option<()> {
        let plain = self.abstraction.of(self.outer.formula_mut(), constraints, self.deadline)?;
        self.outer.assert(&plain);
        Some(())
    }

    fn instantiate(&mut self, proxy: Term, mut instances: Vec<Term>) -> Option<()> {
        instances.retain(|&instance| self.lemmas.insert((proxy, instance)));
        let formula = self.outer.formula_mut();
        let lemmas = instances.into_iter().map(|instance| formula.implies(proxy, instance)).collect();
        self.require(lemmas)
    }

    /// Whether the proxy has to be true in the model. If it need not, it becomes false.
    fn relies_on(&self, model: &mut Assignment, proxy: Term) -> bool {
        let formula = self.outer.formula();
        let is_false = |point: &Assignment| formula.evaluate(&[proxy], point)[0] == Value::Truth(false);
        if proxy != Term::TRUE && !is_false(model) && !model.definitions.contains_key(&proxy) {
            let mut without = model.clone();
            without.values.insert(proxy, Value::Truth(false));
            let without = witness::checked(formula, &self.outer.assertions, without, self.deadline);
            // Another proxy could be defined by this one, and must not become true unnoticed.
            let is_read = |definition: &Term| formula.below(&[*definition]).contains(&proxy);
            if let Some(without) = without.filter(|_| !model.definitions.values().any(is_read)) {
                *model = without;
            }
        }
        !is_false(model)
    }

    /// Gives `None` if the claim is proved for the model, and otherwise the instances that it has led to.
    fn challenge(&mut self, claim: Term, model: &Assignment) -> Option<Vec<Term>> {
        let (options, formula) = (self.outer.options().clone(), self.outer.formula_mut());
        let (mut inner, variables) = counterexample::solver(formula, claim, model, options);
        inner.quantifiers.depth = self.kept.depth + 1;
        let verdict = counterexample::search(&mut inner, &variables, self.deadline);
        *self.statistics += inner.statistics();
        let instances = match verdict {
            Verdict::Holds => return None,
            Verdict::FailsAt(values) => instance::excluding(formula, claim, model, &values),
            Verdict::Open => Vec::new(),
        };
        self.kept.instances.entry(claim).or_default().extend(&instances);
        Some(instances)
    }
}
