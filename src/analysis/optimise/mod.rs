//! Encloses an optimum by bisection. Each step asks whether the cost can fall below a threshold:
//! a witness lowers the upper bound, and a refutation raises the lower one.

mod bounds;
mod ray;

use std::time::{Duration, Instant};

use super::model;
use crate::formula::{Assignment, Relation, Sort, Term, Value};
use crate::numbers::{Interval, Number};
use crate::solver::{Deadline, Outcome, Solver};
use crate::syntax::objective::{Direction, Objective};
use bounds::{CostBounds, Undecided};

/// The time limit of a step at first. After a timeout the other thresholds are tried, and then this one
/// again with four times as long.
const FIRST_STEP_TIME: Duration = Duration::from_millis(250);

/// What is proved about the infimum or supremum over all solutions, if there are any.
#[derive(Clone, Debug)]
pub struct Optimum {
    pub bounds: Interval,
    /// Whether the bounds are as close as the tolerance asks.
    pub converged: bool,
    /// Its value, if the witness reaches it.
    pub exact: Option<Number>,
    pub is_unbounded: bool,
}

/// Optimises over the solver's assertions and `assumptions`, and gives the best witness or why there is none.
///
/// Each objective is taken over the solutions that are as good as that witness in the earlier ones. The list
/// of optima ends at the first that has not converged. `progress` gets each new pair of bounds on the first.
pub fn optimise(
    solver: &mut Solver,
    assumptions: &[Term],
    objectives: &[Objective],
    deadline: Option<Instant>,
    mut progress: impl FnMut(Interval),
) -> (Outcome, Vec<Optimum>) {
    let (started, mut assumptions, mut optima) = (Instant::now(), assumptions.to_vec(), Vec::new());
    let mut outcome = solver.solve(&assumptions, deadline);
    let step_time = FIRST_STEP_TIME.max(4 * started.elapsed());
    for &Objective { direction, term } in objectives {
        let is_minimum = direction == Direction::Minimise;
        let oriented = |costs: &CostBounds| {
            let bounds = Interval::closed(costs.lower, costs.upper);
            if is_minimum { bounds } else { -bounds }
        };
        let cost = if is_minimum { term } else { solver.formula_mut().negate(term) };
        let costs = CostBounds::new(solver.formula().sort(cost) == Sort::Int);
        let mut search =
            Bisection { solver, assumptions: &assumptions, cost, deadline, step_time, costs, outcome };
        let is_unbounded = search.run(|costs| {
            if optima.is_empty() {
                progress(oriented(costs))
            }
        });
        let least = search.exact_optimum();
        let exact = least.clone().map(|least| if is_minimum { least } else { -&least });
        let reached = least.or_else(|| search.reached()).or_else(|| Number::from_f64(search.costs.upper));
        let (bounds, converged) = (oriented(&search.costs), search.costs.is_closed());
        outcome = search.outcome;
        optima.push(Optimum { bounds, converged, exact, is_unbounded });
        let Some(reached) = reached.filter(|_| converged) else { break };
        let limit = solver.formula_mut().constant(reached);
        assumptions.push(solver.formula_mut().less_equal(cost, limit));
    }
    (outcome, optima)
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
    /// Returns whether the cost is proved to have no lower bound.
    fn run(&mut self, mut progress: impl FnMut(&CostBounds)) -> bool {
        match &self.outcome {
            Outcome::Unsat | Outcome::Timeout => return false,
            Outcome::Sat(witness) => self.costs.note_solution(self.cost_at(witness).enclosure()),
            _ => {}
        }
        loop {
            progress(&self.costs);
            if self.costs.seems_unbounded() && self.has_ray() {
                return true;
            }
            if !self.step() {
                return false;
            }
        }
    }

    fn has_ray(&self) -> bool {
        let Outcome::Sat(witness) = &self.outcome else { return false };
        let constraints = [self.solver.assertions(), self.assumptions].concat();
        ray::exists(self.solver, &constraints, self.cost, witness, self.step_deadline())
    }

    fn step_deadline(&self) -> Option<Instant> {
        Instant::now().checked_add(self.step_time).into_iter().chain(self.deadline).min()
    }

    /// The cost of the best witness, if that is rational.
    fn reached(&self) -> Option<Number> {
        let Outcome::Sat(witness) = &self.outcome else { return None };
        self.cost_at(witness).exact().cloned()
    }

    /// Returns whether another step is worth taking.
    fn step(&mut self) -> bool {
        if self.costs.is_closed() || Deadline::new(self.deadline, &self.solver.options().stop).is_past() {
            return false;
        }
        match self.costs.next_threshold() {
            Some(threshold) => {
                self.probe(Relation::Less, &Number::from_f64(threshold).expect("thresholds are finite"));
            }
            None if self.costs.forget_timeouts() => self.step_time = self.step_time.saturating_mul(4),
            None => return false,
        }
        true
    }

    /// Many optima are short fractions, and two more steps then prove that.
    fn exact_optimum(&mut self) -> Option<Number> {
        let ends = [self.costs.lower, self.costs.upper].map(Number::from_f64);
        let ([Some(lower), Some(upper)], true) = (ends, self.costs.is_closed()) else { return None };
        if lower == upper {
            return Some(lower);
        }
        self.step_time = FIRST_STEP_TIME;
        for guess in [Some(Number::simplest_between(&lower, &upper)), None] {
            let guess = guess.or_else(|| self.reached())?;
            let is_least = guess == lower || !self.probe(Relation::Less, &guess)?;
            if is_least
                && (self.reached().as_ref() == Some(&guess) || self.probe(Relation::LessEqual, &guess)?)
            {
                return Some(guess);
            }
        }
        None
    }

    /// Asks whether the cost can stand in this relation to the threshold, and notes the answer.
    fn probe(&mut self, relation: Relation, threshold: &Number) -> Option<bool> {
        let (deadline, around) = (self.step_deadline(), threshold.enclosure());
        let formula = self.solver.formula_mut();
        let limit = formula.constant(threshold.clone());
        let assumptions = [self.assumptions, &[formula.compare(relation, self.cost, limit)]].concat();
        let mut answer = None;
        match self.solver.solve(&assumptions, deadline) {
            Outcome::Sat(witness) => {
                let asked = Interval::new(f64::NEG_INFINITY, true, around.hi, relation == Relation::Less);
                self.costs.note_solution(self.cost_at(&witness).enclosure().intersect(asked));
                (self.outcome, answer) = (Outcome::Sat(witness), Some(true));
            }
            Outcome::Unsat => (self.costs.lower, answer) = (self.costs.lower.max(around.lo), Some(false)),
            Outcome::Timeout => self.costs.undecided.push((around.lo, Undecided::TimedOut)),
            Outcome::Candidate(_) | Outcome::Borderline(_) | Outcome::Unknown => {
                self.costs.undecided.push((around.lo, Undecided::GaveUp))
            }
        }
        log::info!("the least cost is in [{}, {}]", self.costs.lower, self.costs.upper);
        answer
    }

    fn cost_at(&self, witness: &Assignment) -> Value {
        model::values(self.solver.formula(), &[self.cost], witness).remove(0)
    }
}
