//! Shrinks a set of constraints that has no solution, by deleting ever smaller runs of its members.

use std::time::{Duration, Instant};

use crate::formula::{Formula, Term, TermMap};
use crate::solver::{Deadline, Options, Outcome, Solver};

/// A trial may take so many times as long as the refutation of the whole set, or else the least time. All
/// trials together may take as long as `TRIALS` of those.
const PATIENCE: u32 = 4;
const LEAST_TIME: Duration = Duration::from_millis(250);
const TRIALS: u32 = 20;

/// The places of some `candidates` that contradict the `fixed` constraints, given that refuting all of them
/// has taken `first_time`. A member goes only once the rest is refuted, so the result is always a core. It is
/// minimal if every trial is decided.
pub fn shrink(
    formula: &Formula,
    fixed: &[Term],
    candidates: &[Term],
    options: &Options,
    first_time: Duration,
    deadline: Option<Instant>,
) -> Vec<usize> {
    let trial_time = LEAST_TIME.max(PATIENCE * first_time);
    let within =
        |time: Duration, end: Option<Instant>| Instant::now().checked_add(time).into_iter().chain(end).min();
    let deadline = Deadline::new(within(TRIALS * trial_time, deadline), &options.stop);
    // Each trial has a solver of its own, since only an assertion can define a variable.
    let is_refuted = |places: &[usize]| {
        let constraints: Vec<Term> = places.iter().map(|&place| candidates[place]).collect();
        let mut own = Formula::default();
        let constraints = own.copy_from(formula, &[fixed, &constraints].concat(), &mut TermMap::default());
        let mut solver = Solver::new(own, Options { certify: false, ..options.clone() });
        solver.assert(&constraints);
        matches!(solver.solve(&[], within(trial_time, deadline.at)), Outcome::Unsat)
    };
    let (mut core, mut run): (Vec<usize>, _) = ((0..candidates.len()).collect(), candidates.len().max(2));
    while run > 1 {
        run = run.div_ceil(2);
        let mut end = core.len();
        while end > 0 && !deadline.is_past() {
            let start = end.saturating_sub(run);
            let rest = [&core[..start], &core[end..]].concat();
            if is_refuted(&rest) {
                core = rest;
            }
            end = start;
        }
    }
    core
}
