//! Bounded model checking: one solver, which gains a step of the system at each depth.

use std::time::{Duration, Instant};

use super::certificate::Certificate;
use crate::formula::{Formula, Term};
use crate::proof::QueryKind;
use crate::solver::{Options, Outcome, Solver};
use crate::syntax::hys::{TransitionSystem, Unrolling};

/// The least time that a test for the end of all runs may take. It may also take a tenth of the
/// time spent so far.
const PROBE_TIME: Duration = Duration::from_millis(200);

/// Such a test only looks for a refutation, so it stops at the first box this narrow.
const PROBE_WIDTH: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
pub struct Depths {
    pub start: usize,
    pub max: Option<usize>,
}

pub struct Report {
    /// `Unsat` says that no run is in the target at any depth from the start to `depth`.
    pub outcome: Outcome,
    /// For `Unknown`, the first depth that stayed undecided. Otherwise the last one tried.
    pub depth: usize,
    /// With `Unsat`: no greater depth can reach the target either.
    pub is_final: bool,
}

pub struct ModelChecker {
    solver: Solver,
    unrolling: Unrolling,
}

impl ModelChecker {
    pub fn new(formula: Formula, system: TransitionSystem, options: Options) -> Self {
        let (mut solver, unrolling) = (Solver::new(formula, options), Unrolling::new(system));
        solver.assert(&unrolling.run);
        Self { solver, unrolling }
    }

    pub fn solver(&mut self) -> &mut Solver {
        &mut self.solver
    }

    /// The copies of terms over the declared variables at a step that has been reached.
    pub fn at(&mut self, terms: &[Term], step: usize) -> Vec<Term> {
        self.unrolling.at(self.solver.formula_mut(), terms, step)
    }

    pub fn target_at(&mut self, step: usize) -> Vec<Term> {
        self.unrolling.target_at(self.solver.formula_mut(), step)
    }

    /// Tries each depth in turn, and tells `on_depth` of it first. An undecided depth does not end
    /// the search, since a later one may still reach the target.
    pub fn check(
        &mut self,
        depths: Depths,
        deadline: Option<Instant>,
        certificate: &mut Certificate,
        mut on_depth: impl FnMut(usize),
    ) -> Report {
        let began = Instant::now();
        let (mut depth, mut undecided) = (depths.start, None);
        loop {
            on_depth(depth);
            let outcome = self.solve_at(depth, deadline);
            certificate.add(QueryKind::Depth(depth as u32), &self.solver, &outcome);
            log::info!("depth {depth} is done after {:.3} s", began.elapsed().as_secs_f64());
            match outcome {
                Outcome::Unsat => {}
                Outcome::Unknown if self.solver.options().stop.is_requested() => {
                    return Report {
                        outcome,
                        depth: undecided.map_or(depth, |(depth, _)| depth),
                        is_final: false,
                    };
                }
                Outcome::Unknown | Outcome::Borderline(_) => undecided = undecided.or(Some((depth, outcome))),
                outcome => return Report { outcome, depth, is_final: false },
            }
            let is_last = depths.max.is_some_and(|max| depth >= max);
            let is_probed = is_last || (depths.max.is_none() && (depth - depths.start + 1).is_power_of_two());
            let patience = Instant::now() + PROBE_TIME.max(began.elapsed() / 10);
            let is_final = is_probed
                && self.is_exhausted(deadline.map_or(patience, |end| end.min(patience)), certificate);
            if is_last || is_final {
                return match undecided {
                    Some((depth, outcome)) => Report { outcome, depth, is_final: false },
                    None => Report { outcome: Outcome::Unsat, depth, is_final },
                };
            }
            depth += 1;
        }
    }

    fn solve_at(&mut self, depth: usize, deadline: Option<Instant>) -> Outcome {
        while self.unrolling.depth() < depth {
            if self.solver.options().stop.is_requested() {
                return Outcome::Unknown;
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Outcome::Timeout;
            }
            // The new variables' ranges and their transition go in together, so that the solver can
            // find their definitions.
            let step = self.unrolling.add_step(self.solver.formula_mut());
            self.solver.assert(step);
        }
        let target = self.target_at(depth);
        self.solver.solve(&target, deadline)
    }

    /// Whether it is proved that no state is in the target, or that no run is this long.
    /// Other solvers take these questions, so the clock cannot change the course of the main one.
    fn is_exhausted(&self, deadline: Instant, certificate: &mut Certificate) -> bool {
        let (target, run) = (self.unrolling.any_target(), QueryKind::Run(self.unrolling.depth() as u32));
        [(QueryKind::Target, &target), (run, &self.unrolling.run)].into_iter().any(|(query, constraints)| {
            let options = Options { min_width: Some(PROBE_WIDTH), ..self.solver.options().clone() };
            let mut solver = Solver::new(self.solver.formula().clone(), options);
            solver.assert(constraints);
            let is_refuted = matches!(solver.solve(&[], Some(deadline)), Outcome::Unsat);
            if is_refuted {
                certificate.add(query, &solver, &Outcome::Unsat);
            }
            is_refuted
        })
    }
}
