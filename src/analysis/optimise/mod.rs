//! Encloses an optimum by bisection. Each step asks whether the cost can fall below a threshold:
//! a witness lowers the upper bound, and a refutation raises the lower one.

mod bounds;

use std::time::{Duration, Instant};

use super::model;
use crate::formula::{Assignment, Relation, Sort, Term};
use crate::numbers::{Interval, Number};
use crate::solver::{Deadline, Outcome, Solver};
use crate::syntax::objective::{Direction, Objective};
use bounds::{CostBounds, Undecided};

/// The time limit of a step at first. After a timeout the other thresholds are tried, and then this one
/// again with four times as long.
const FIRST_STEP_TIME: Duration = Duration::from_millis(250);

#[derive(Clone, Debug)]
pub struct Optimum {
    /// The best witness, or why there is none.
    pub outcome: Outcome,
    /// Proved to hold the infimum or supremum over all solutions, if there are any.
    pub bounds: Interval,
    /// Whether the bounds are as close as the tolerance asks.
    pub converged: bool,
}

/// Optimises over the solver's assertions and `assumptions`. `progress` gets each new pair of bounds.
pub fn optimise(
    solver: &mut Solver,
    assumptions: &[Term],
    Objective { direction, term }: Objective,
    deadline: Option<Instant>,
    mut progress: impl FnMut(Interval),
) -> Optimum {
    let oriented = |costs: &CostBounds| {
        let bounds = Interval::closed(costs.lower, costs.upper);
        if direction == Direction::Minimise { bounds } else { -bounds }
    };
    let cost = if direction == Direction::Minimise { term } else { solver.formula_mut().negate(term) };
    let costs = CostBounds::new(solver.formula().sort(cost) == Sort::Int);
    let started = Instant::now();
    let outcome = solver.solve(assumptions, deadline);
    let step_time = FIRST_STEP_TIME.max(4 * started.elapsed());
    let mut search = Bisection { solver, assumptions, cost, deadline, step_time, costs, outcome };
    if let Outcome::Sat(witness) = &search.outcome {
        search.costs.note_solution(search.cost_at(witness));
    }
    if !matches!(search.outcome, Outcome::Unsat | Outcome::Timeout) {
        progress(oriented(&search.costs));
        while search.step() {
            progress(oriented(&search.costs));
        }
        search.try_round_optimum();
    }
    let Bisection { costs, outcome, .. } = search;
    Optimum { outcome, bounds: oriented(&costs), converged: costs.is_closed() }
}

/// Minimises the cost, which is the objective or its negation.
struct Bisection<'a> {
    solver: &'a mut Solver,
    assumptions: &'a [Term],
    cost: Term,
    deadline: Option<Instant>,
    step_time: Duration,
    costs: CostBounds,
    outcome: Outcome,
}

impl Bisection<'_> {
    /// Returns whether another step is worth taking.
    fn step(&mut self) -> bool {
        if self.costs.is_closed() || Deadline::new(self.deadline, &self.solver.options().stop).is_past() {
            return false;
        }
        match self.costs.next_threshold() {
            Some(threshold) => self.probe(Relation::Less, threshold),
            None if self.costs.forget_timeouts() => self.step_time = self.step_time.saturating_mul(4),
            None => return false,
        }
        true
    }

    /// Many optima are round numbers, and two more steps then make the bounds meet.
    fn try_round_optimum(&mut self) {
        let CostBounds { lower, upper, .. } = self.costs;
        if !self.costs.is_closed() {
            return;
        }
        self.step_time = FIRST_STEP_TIME;
        let round = (upper * 1024.0).floor() / 1024.0;
        if lower < round && round <= upper {
            self.probe(Relation::Less, round);
        }
        if self.costs.lower == round && round < self.costs.upper {
            self.probe(Relation::LessEqual, round);
        }
    }

    /// Asks whether the cost can stand in this relation to the threshold, and notes the answer.
    fn probe(&mut self, relation: Relation, threshold: f64) {
        let formula = self.solver.formula_mut();
        let limit = formula.constant(Number::from_f64(threshold).expect("thresholds are finite"));
        let assumptions = [self.assumptions, &[formula.compare(relation, self.cost, limit)]].concat();
        let deadline = Instant::now().checked_add(self.step_time).into_iter().chain(self.deadline).min();
        match self.solver.solve(&assumptions, deadline) {
            Outcome::Sat(witness) => {
                let asked = Interval::new(f64::NEG_INFINITY, true, threshold, relation == Relation::Less);
                self.costs.note_solution(self.cost_at(&witness).intersect(asked));
                self.outcome = Outcome::Sat(witness);
            }
            Outcome::Unsat => self.costs.lower = threshold,
            Outcome::Timeout => self.costs.undecided.push((threshold, Undecided::TimedOut)),
            Outcome::Candidate(_) | Outcome::Unknown => {
                self.costs.undecided.push((threshold, Undecided::GaveUp))
            }
        }
        log::info!("the least cost is in [{}, {}]", self.costs.lower, self.costs.upper);
    }

    fn cost_at(&self, witness: &Assignment) -> Interval {
        model::values(self.solver.formula(), &[self.cost], witness)[0].enclosure()
    }
}
