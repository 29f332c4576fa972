//! Encloses an optimum by bisection. Each step asks whether the cost can fall below a threshold:
//! a witness lowers the upper bound, and a refutation raises the lower one.

use std::time::{Duration, Instant};

use super::model;
use crate::formula::{Assignment, Relation, Sort, Term};
use crate::interval::{Interval, Number};
use crate::solver::{Deadline, Outcome, Solver};
use crate::syntax::objective::{Direction, Objective};

/// The width at which the bounds are good enough, unless doubles are too coarse for it.
const TOLERANCE: f64 = 5e-7;
const RELATIVE_TOLERANCE: f64 = 16.0 * f64::EPSILON;

/// A step that takes longer gives way to other thresholds, and is tried again with more time.
const FIRST_PATIENCE: Duration = Duration::from_millis(250);

/// From here on doubles skip integers, and a cost with no lower bound is taken to have none.
const FAR: f64 = (1u64 << 53) as f64;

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

#[derive(Clone, Copy, Debug, PartialEq)]
enum Undecided {
    Slow,
    Stuck,
}

/// What is known about the least cost, and where to ask next.
#[derive(Debug)]
struct Bracket {
    lower: f64,
    upper: f64,
    whole: bool,
    /// Thresholds without an answer. They gather around the optimum, where both answers are hard.
    undecided: Vec<(f64, Undecided)>,
}

impl Bracket {
    fn new(whole: bool) -> Self {
        Self { lower: f64::NEG_INFINITY, upper: f64::INFINITY, whole, undecided: Vec::new() }
    }

    /// Notes that some solution has a cost in `range`.
    fn reach(&mut self, range: Interval) {
        self.upper = self.upper.min(if self.whole { range.integers().hi } else { range.hi });
    }

    fn tolerance(&self) -> f64 {
        let size = self.lower.abs().min(self.upper.abs()).min(f64::MAX);
        TOLERANCE.max(if self.whole && size < FAR { 0.0 } else { RELATIVE_TOLERANCE * size })
    }

    fn is_closed(&self) -> bool {
        self.upper - self.lower <= self.tolerance()
    }

    /// A threshold in the wider of the gaps below and above the undecided ones.
    fn next_threshold(&mut self) -> Option<f64> {
        self.undecided.retain(|&(threshold, _)| self.lower < threshold && threshold <= self.upper);
        let thresholds = || self.undecided.iter().map(|&(threshold, _)| threshold);
        // "Below the upper bound" is the question that settles a whole cost.
        let top = if self.whole { self.upper + 1.0 } else { self.upper };
        let Some((first, last)) = thresholds().reduce(f64::min).zip(thresholds().reduce(f64::max)) else {
            return self.between(self.lower, top);
        };
        let least_gap = self.tolerance().max(last - first) / 4.0;
        let mut gaps = [(self.lower, first), (last, top)];
        gaps.sort_by(|a, b| (b.1 - b.0).total_cmp(&(a.1 - a.0)));
        gaps.into_iter().filter(|(lo, hi)| hi - lo >= least_gap).find_map(|(lo, hi)| self.between(lo, hi))
    }

    /// A round number strictly inside the gap: near its middle, or ever further towards an infinite end.
    fn between(&self, lo: f64, hi: f64) -> Option<f64> {
        let beyond = |end: f64| (end + 1.0 + end.abs() * end.abs().sqrt().max(1.0)).ceil().min(f64::MAX);
        let point = match (lo.is_finite(), hi.is_finite()) {
            (false, false) => 0.0,
            (true, false) => beyond(lo),
            (false, true) => -beyond(-hi),
            (true, true) => {
                let grid = (hi / 4.0 - lo / 4.0).log2().floor().exp2().max(f64::from(self.whole));
                (lo.midpoint(hi) / grid).round() * grid
            }
        };
        (lo < point && point < hi).then_some(point)
    }

    /// Returns whether more time could help.
    fn forget_slow_steps(&mut self) -> bool {
        let count = self.undecided.len();
        self.undecided.retain(|&(_, why)| why == Undecided::Stuck);
        self.undecided.len() < count && (self.lower.is_finite() || self.upper > -FAR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Bisects against an oracle that gives up within `murk` of the `least` cost.
    fn bisect(whole: bool, least: f64, murk: f64) -> Bracket {
        let mut bracket = Bracket::new(whole);
        for _ in 0..1000 {
            let Some(threshold) = bracket.next_threshold().filter(|_| !bracket.is_closed()) else {
                assert!(bracket.lower <= least && least <= bracket.upper, "{bracket:?}");
                return bracket;
            };
            if (threshold - least).abs() < murk {
                bracket.undecided.push((threshold, Undecided::Stuck));
            } else if least < threshold {
                bracket.reach(Interval::open(f64::NEG_INFINITY, threshold));
            } else {
                bracket.lower = threshold;
            }
        }
        panic!("no end at {bracket:?}");
    }

    #[test]
    fn bounds_close_at_any_scale() {
        for least in [0.0, 0.1, -0.3, 12345.678, -1e12, 3e200, -1e308] {
            assert!(bisect(false, least, 0.0).is_closed(), "{least}");
        }
    }

    #[test]
    fn whole_bounds_meet() {
        for least in [0.0, 1.0, -7.0, 1e15 + 1.0] {
            let bracket = bisect(true, least, 0.0);
            assert_eq!((bracket.lower, bracket.upper), (least, least));
        }
    }

    #[test]
    fn undecided_thresholds_are_approached_from_both_sides() {
        assert!(bisect(false, 0.0, 1e-9).is_closed());
        let bracket = bisect(false, 0.3, 0.01);
        assert!(!bracket.is_closed() && bracket.upper - bracket.lower < 0.04, "{bracket:?}");
    }

    #[test]
    fn an_unbounded_cost_ends_at_the_last_double() {
        assert_eq!(bisect(false, f64::NEG_INFINITY, 0.0).upper, f64::MIN);
    }
}
