//! Encloses an optimum by bisection. Each step asks whether the cost can fall below a threshold:
//! a witness lowers the upper bound, and a refutation raises the lower one.

mod bracket;

use std::time::{Duration, Instant};

use super::model;
use crate::formula::{Assignment, Relation, Sort, Term};
use crate::numbers::{Interval, Number};
use crate::solver::{Deadline, Outcome, Solver};
use crate::syntax::objective::{Direction, Objective};
use bracket::{Bracket, Undecided};

/// A step that takes longer gives way to other thresholds, and is tried again with more time.
const FIRST_PATIENCE: Duration = Duration::from_millis(250);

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
    let oriented = |bracket: &Bracket| {
        let bounds = Interval::closed(bracket.lower, bracket.upper);
        if direction == Direction::Minimise { bounds } else { -bounds }
    };
    let cost = if direction == Direction::Minimise { term } else { solver.formula_mut().negate(term) };
    let bracket = Bracket::new(solver.formula().sort(cost) == Sort::Int);
    let started = Instant::now();
    let outcome = solver.solve(assumptions, deadline);
    let patience = FIRST_PATIENCE.max(4 * started.elapsed());
    let mut search = Search { solver, assumptions, cost, deadline, patience, bracket, outcome };
    if let Outcome::Sat(witness) = &search.outcome {
        search.bracket.reach(search.cost_at(witness));
    }
    if !matches!(search.outcome, Outcome::Unsat | Outcome::Timeout) {
        progress(oriented(&search.bracket));
        while search.step() {
            progress(oriented(&search.bracket));
        }
        search.try_round_optimum();
    }
    let Search { bracket, outcome, .. } = search;
    Optimum { outcome, bounds: oriented(&bracket), converged: bracket.is_closed() }
}

struct Search<'a> {
    solver: &'a mut Solver,
    assumptions: &'a [Term],
    cost: Term,
    deadline: Option<Instant>,
    patience: Duration,
    bracket: Bracket,
    outcome: Outcome,
}

impl Search<'_> {
    /// Returns whether another step is worth taking.
    fn step(&mut self) -> bool {
        if self.bracket.is_closed() || Deadline::new(self.deadline, &self.solver.options().stop).is_past() {
            return false;
        }
        match self.bracket.next_threshold() {
            Some(threshold) => self.probe(Relation::Less, threshold),
            None if self.bracket.forget_slow_steps() => self.patience = self.patience.saturating_mul(4),
            None => return false,
        }
        true
    }

    /// Many optima are round numbers, and two more steps then make the bounds meet.
    fn try_round_optimum(&mut self) {
        let Bracket { lower, upper, .. } = self.bracket;
        if !self.bracket.is_closed() {
            return;
        }
        self.patience = FIRST_PATIENCE;
        let round = (upper * 1024.0).floor() / 1024.0;
        if lower < round && round <= upper {
            self.probe(Relation::Less, round);
        }
        if self.bracket.lower == round && round < self.bracket.upper {
            self.probe(Relation::LessEqual, round);
        }
    }

    fn probe(&mut self, relation: Relation, threshold: f64) {
        let formula = self.solver.formula_mut();
        let limit = formula.constant(Number::from_f64(threshold).expect("thresholds are finite"));
        let assumptions = [self.assumptions, &[formula.compare(relation, self.cost, limit)]].concat();
        let deadline = Instant::now().checked_add(self.patience).into_iter().chain(self.deadline).min();
        match self.solver.solve(&assumptions, deadline) {
            Outcome::Sat(witness) => {
                let asked = Interval::new(f64::NEG_INFINITY, true, threshold, relation == Relation::Less);
                self.bracket.reach(self.cost_at(&witness).intersect(asked));
                self.outcome = Outcome::Sat(witness);
            }
            Outcome::Unsat => self.bracket.lower = threshold,
            Outcome::Timeout => self.bracket.undecided.push((threshold, Undecided::Slow)),
            Outcome::Candidate(_) | Outcome::Unknown => {
                self.bracket.undecided.push((threshold, Undecided::Stuck))
            }
        }
        log::info!("the least cost is in [{}, {}]", self.bracket.lower, self.bracket.upper);
    }

    fn cost_at(&self, witness: &Assignment) -> Interval {
        model::values(self.solver.formula(), &[self.cost], witness)[0].enclosure()
    }
}
