//! Model checking: one solver, which gains a step of the system at each depth. [Tubes](super::tube) take turns with
//! it, and without a last depth so does [induction](super::induction).

use std::time::{Duration, Instant};

use super::certificate::Certificate;
use super::induction::{Attempt, Induction};
use super::tube::{Found, Machine, Search};
use crate::formula::{Formula, Term, Value};
use crate::proof::{Cover, QueryKind};
use crate::solver::{Deadline, Engine, Options, Outcome, Solver};
use crate::syntax::hys::{TransitionSystem, Unrolling};

/// The least time that a test for the end of all runs may take. It may also take a tenth of the
/// time spent so far.
const PROBE_TIME: Duration = Duration::from_millis(200);

/// Such a test only looks for a refutation, so it stops at the first box this narrow.
const PROBE_WIDTH: f64 = 0.1;

/// The solver's first turn, in which most systems are decided, and how its turns grow.
const FIRST_TURN: Duration = Duration::from_secs(1);
const TURN_GROWTH: u32 = 8;
const LONGEST_TURN: Duration = Duration::from_secs(1 << 24);

/// Toward a last depth, tubes get so many times the solver's turn. With flows they go first and get more, since the
/// solver wraps each step of those in a box.
const TUBE_TURNS: [u32; 2] = [8, 64];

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
    /// A run that a tube has found, as the shown variables at each step. The outcome is then an empty `Sat`.
    pub run: Option<Vec<Vec<Value>>>,
}

impl Report {
    fn new(outcome: Outcome, depth: usize) -> Self {
        Self { outcome, depth, is_final: false, run: None }
    }
}

pub struct ModelChecker {
    solver: Solver,
    unrolling: Unrolling,
    /// The formula as it was read, and the variables that an answer shows.
    original: Formula,
    shown: Vec<Term>,
    pub induction: Induction,
    /// The boxes whose tubes have gone furthest.
    pub cover: Option<Cover>,
}

impl ModelChecker {
    pub fn new(formula: Formula, system: TransitionSystem, shown: Vec<Term>, options: Options) -> Self {
        let (mut solver, unrolling) = (Solver::new(formula.clone(), options), Unrolling::new(system));
        solver.assert(&unrolling.run);
        Self { solver, unrolling, original: formula, shown, induction: Induction::default(), cover: None }
    }

    pub fn machine(&self) -> Machine {
        Machine::new(&self.original, self.unrolling.system())
    }

    pub fn solver(&mut self) -> &mut Solver {
        &mut self.solver
    }

    /// The copies of terms over the declared variables at a step. Tubes may have reached it without the solver.
    pub fn at(&mut self, terms: &[Term], step: usize) -> Vec<Term> {
        while self.unrolling.depth() < step {
            self.add_step();
        }
        self.unrolling.at(self.solver.formula_mut(), terms, step)
    }

    pub fn target_at(&mut self, step: usize) -> Vec<Term> {
        self.at(&self.unrolling.system().target.clone(), step)
    }

    /// The new variables' ranges and their transition go in together, so that the solver can find their definitions.
    fn add_step(&mut self) {
        let step = self.unrolling.add_step(self.solver.formula_mut());
        self.solver.assert(step);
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
        let (began, has_flows) = (Instant::now(), self.unrolling.system().field.is_some());
        let within =
            |time: Duration| deadline.into_iter().chain([Instant::now() + time]).min().expect("there is one");
        let is_late = || deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let (mut depth, mut undecided, mut search) = (depths.start, None, None);
        // iSAT's own algorithm gets no help.
        let is_full = self.solver.options().engine == Engine::Full;
        let (mut turn, mut turn_start, mut has_tubes, mut are_tubes_due) =
            (FIRST_TURN, began, is_full, has_flows);
        loop {
            on_depth(depth);
            let mut is_by_tubes = false;
            if has_tubes && std::mem::take(&mut are_tubes_due) {
                let time = depths.max.map_or(turn, |_| turn * TUBE_TURNS[usize::from(has_flows)]);
                let (found, run) = self.follow_tubes(
                    &mut search,
                    [depth, depths.max.unwrap_or(4 * depth + 4)],
                    deadline,
                    within(time),
                    certificate,
                );
                if let Some(run) = run {
                    return Report {
                        depth: run.len() - 1,
                        run: Some(run),
                        ..Report::new(Outcome::Sat(Default::default()), depth)
                    };
                }
                (has_tubes, turn_start) = (!found.is_finished, Instant::now());
                if let Some(cover) = found.cover {
                    (depth, is_by_tubes, self.cover) = (cover.last as usize, true, Some(cover));
                }
            }
            let has_induction =
                is_full && depths.max.is_none() && undecided.is_none() && !self.induction.is_exhausted();
            // A depth may run into a second turn, so that it is seldom interrupted.
            let end = if has_tubes || has_induction {
                Some(within((2 * turn).saturating_sub(turn_start.elapsed())))
            } else {
                deadline
            };
            let outcome =
                if is_by_tubes { Outcome::Unsat } else { self.solve_at(depth, deadline, end, certificate) };
            log::info!("depth {depth} is done after {:.3} s", began.elapsed().as_secs_f64());
            let is_interrupted = matches!(outcome, Outcome::Timeout) && !is_late();
            match outcome {
                Outcome::Unsat => {}
                Outcome::Timeout if is_interrupted => {}
                Outcome::Unknown if self.solver.options().stop.is_requested() => {
                    return Report::new(outcome, undecided.map_or(depth, |(depth, _)| depth));
                }
                Outcome::Unknown | Outcome::Borderline(_) => undecided = undecided.or(Some((depth, outcome))),
                outcome => return Report::new(outcome, depth),
            }
            let is_turn_over = turn_start.elapsed() > turn;
            let (base, is_last) = (
                depth - depths.start + usize::from(!is_interrupted),
                !is_interrupted && depths.max.is_some_and(|max| depth >= max),
            );
            let is_probed = is_last || (depths.max.is_none() && !is_interrupted && base.is_power_of_two());
            let probe_time = PROBE_TIME.max(began.elapsed() / 10);
            let mut is_final =
                is_probed && !is_by_tubes && self.is_exhausted(within(probe_time), certificate);
            if has_induction && !is_final && undecided.is_none() && (is_probed || is_turn_over || is_by_tubes)
            {
                let (formula, system, options) =
                    (&self.original, self.unrolling.system(), self.solver.options());
                let until = within(if is_turn_over { 4 * turn } else { probe_time });
                is_final = self.induction.proves(
                    &Attempt { formula, system, shown: &self.shown, options, base, until },
                    certificate,
                );
            }
            if is_last || is_final {
                return match undecided {
                    Some((depth, outcome)) => Report::new(outcome, depth),
                    None => Report { is_final, ..Report::new(Outcome::Unsat, depths.start + base - 1) },
                };
            }
            if is_turn_over {
                (turn, turn_start) = (turn.saturating_mul(TURN_GROWTH).min(LONGEST_TURN), Instant::now());
            }
            are_tubes_due = is_turn_over || (is_by_tubes && depths.max.is_none());
            depth += usize::from(!is_interrupted);
        }
    }

    /// Also gives the shown variables along a run into the target, if one is found.
    fn follow_tubes(
        &self,
        search: &mut Option<Search>,
        [first, last]: [usize; 2],
        deadline: Option<Instant>,
        until: Instant,
        certificate: &mut Certificate,
    ) -> (Found, Option<Vec<Vec<Value>>>) {
        let (machine, options) = (self.machine(), self.solver.options());
        let deadline = Deadline::new(deadline, &options.stop);
        let tubes = machine.tubes(&deadline);
        search.take_if(|search| search.last != last);
        let found =
            search.get_or_insert_with(|| Search::new(&tubes, last)).resume(&tubes, first, options, until);
        let run = found
            .trial
            .as_ref()
            .and_then(|trial| machine.tubes(&Deadline::default()).replay(trial, &self.shown));
        let claim = found
            .trial
            .clone()
            .filter(|_| run.is_some())
            .map(QueryKind::Trial)
            .or(found.cover.clone().map(QueryKind::Cover));
        claim.into_iter().for_each(|claim| certificate.add_claim(claim, &self.original));
        (found, run)
    }

    /// Unrolls before the `deadline`, and solves until the `end` of the turn.
    fn solve_at(
        &mut self,
        depth: usize,
        deadline: Option<Instant>,
        end: Option<Instant>,
        certificate: &mut Certificate,
    ) -> Outcome {
        while self.unrolling.depth() < depth {
            if self.solver.options().stop.is_requested() {
                return Outcome::Unknown;
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Outcome::Timeout;
            }
            self.add_step();
        }
        let target = self.target_at(depth);
        let outcome = self.solver.solve(&target, end);
        certificate.add(QueryKind::Depth(depth as u32), &self.solver, &outcome);
        outcome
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
