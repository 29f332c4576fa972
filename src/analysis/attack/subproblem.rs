//! Asks the solver for values of the free inputs.

use std::time::Instant;

use crate::analysis::classifier::{self, is_other_class};
use crate::analysis::model::values;
use crate::formula::{Formula, Sort, Term, Value};
use crate::network::Network;
use crate::network::properties::in_box;
use crate::numbers::Number;
use crate::solver::{Options, Outcome, Solver, Statistics};

pub enum Solution {
    /// A value for each free input. It has yet to be confirmed.
    Point(Vec<Number>),
    Impossible,
    Undecided,
}

/// A variable for each free input, within its exact ends.
pub struct Subproblem {
    pub formula: Formula,
    pub variables: Vec<Term>,
    pub constraints: Vec<Term>,
}

impl Subproblem {
    pub fn new(ends: &[(Number, Number)]) -> Self {
        let mut formula = Formula::default();
        let variables: Vec<Term> = ends.iter().map(|_| formula.variable("free", Sort::Real)).collect();
        let constraints = in_box(&mut formula, &variables, ends);
        Self { formula, variables, constraints }
    }

    /// Asks for another class than `label`, with all but the `free` inputs at their exact values.
    pub fn require_other_class(
        &mut self,
        network: &Network,
        pixels: &[Number],
        free: &[usize],
        label: usize,
    ) {
        let formula = &mut self.formula;
        let mut inputs: Vec<Term> = pixels.iter().map(|pixel| formula.constant(pixel.clone())).collect();
        free.iter().zip(&self.variables).for_each(|(&input, &variable)| inputs[input] = variable);
        let (_, scores) = classifier::apply(formula, network, &inputs);
        self.constraints.push(is_other_class(formula, &scores, label));
    }

    pub fn solve(
        self,
        options: &Options,
        deadline: Option<Instant>,
        statistics: &mut Statistics,
    ) -> Solution {
        let mut solver = Solver::new(self.formula, options.clone());
        solver.assert(&self.constraints);
        let outcome = solver.solve(&[], deadline);
        *statistics += solver.statistics();
        let number =
            |value: Value| value.exact().cloned().or_else(|| Number::from_f64(value.enclosure().centre()));
        match outcome {
            Outcome::Sat(point) | Outcome::Candidate(point) | Outcome::Borderline(point) => {
                let numbers = values(solver.formula(), &self.variables, &point).into_iter().map(number);
                numbers.collect::<Option<_>>().map_or(Solution::Undecided, Solution::Point)
            }
            Outcome::Unsat => Solution::Impossible,
            Outcome::Unknown | Outcome::Timeout => Solution::Undecided,
        }
    }
}
