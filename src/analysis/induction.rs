//! k-induction beside the bounded search: if no k states outside the target lead into it, and no run is in it at the
//! first k depths, then none ever is.

use std::time::Instant;

use super::certificate::Certificate;
use super::model;
use crate::formula::{Formula, Term, Value};
use crate::proof::QueryKind;
use crate::solver::{Options, Outcome, Solver};
use crate::syntax::hys::{TransitionSystem, Unrolling};

/// Longer steps seldom succeed where all shorter ones have failed.
const MAX_STEPS: usize = 32;

#[derive(Default)]
pub struct Induction {
    /// Steps of up to this length are known to fail, or cannot be decided.
    failed: usize,
    /// The shown variables at a state outside the target, and at its successor inside.
    pub failure: Option<[Vec<Value>; 2]>,
}

/// One turn of the induction.
pub struct Attempt<'a> {
    pub formula: &'a Formula,
    pub system: &'a TransitionSystem,
    pub shown: &'a [Term],
    pub options: &'a Options,
    /// How many depths in a row are refuted.
    pub base: usize,
    pub until: Instant,
}

impl Induction {
    pub fn is_exhausted(&self) -> bool {
        self.failed >= MAX_STEPS
    }

    /// Tries ever longer steps. If the time runs out, the next turn takes up the same one.
    pub fn proves(&mut self, attempt: &Attempt, certificate: &mut Certificate) -> bool {
        for steps in self.failed + 1..=attempt.base.min(MAX_STEPS) {
            let mut formula = attempt.formula.clone();
            let unrolling = Unrolling::induction_step(&mut formula, attempt.system, steps);
            let mut solver = Solver::new(formula, attempt.options.clone());
            solver.assert(&unrolling.run);
            match solver.solve(&[], Some(attempt.until)) {
                Outcome::Unsat => {
                    certificate.add(QueryKind::Induction(steps as u32), &solver, &Outcome::Unsat);
                    return true;
                }
                Outcome::Sat(point) if steps == 1 => {
                    let states = [0, 1].map(|step| unrolling.at(solver.formula_mut(), attempt.shown, step));
                    self.failure = Some(states.map(|terms| model::values(solver.formula(), &terms, &point)));
                }
                Outcome::Timeout => break,
                _ => {}
            }
            log::info!("induction over {steps} steps fails");
            self.failed = steps;
        }
        false
    }
}
