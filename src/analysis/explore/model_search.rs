//! Asks the solver for a model of some conditions, and then looks for one with rounder numbers.
//!
//! People copy inputs into other programs. Those read 3.5 exactly, but not 67/18, and a range is
//! of no use to them.

use std::time::{Duration, Instant};

use super::Status;
use crate::analysis::model;
use crate::formula::{Assignment, Formula, Sort, Term, Value};
use crate::numbers::Number;
use crate::solver::{Options, Outcome, Solver, Statistics};

/// A round value is a multiple of 1/n for one of these n. The coarsest grid comes first.
const GRIDS: [f64; 4] = [1.0, 4.0, 64.0, 4096.0];

/// How many further queries may look for rounder values, and how long they may take together.
const MAX_PINS: usize = 8;
const PIN_TIME: Duration = Duration::from_millis(200);

pub struct ModelSearch<'a> {
    pub formula: &'a mut Formula,
    pub constraints: Vec<Term>,
    /// All that the constraints mention.
    pub variables: Vec<Term>,
    pub options: &'a Options,
    pub statistics: &'a mut Statistics,
    pub deadline: Option<Instant>,
}

impl ModelSearch<'_> {
    /// Values for the variables, or why there are none.
    pub fn run(mut self) -> Result<Vec<Value>, Status> {
        let mut point = self.solve()?;
        self.deadline = self.deadline.into_iter().chain([Instant::now() + PIN_TIME]).min();
        // Rounding all values breaks an equation, so one is pinned and the solver finds the others.
        let mut pins = 0..MAX_PINS;
        for position in 0..point.len() {
            for grid in GRIDS {
                if is_single(&point[position]) || pins.next().is_none() {
                    break;
                }
                let Some(value) = rounded(&point[position], grid) else { break };
                let value = self.formula.constant(value);
                self.constraints.push(self.formula.equal(self.variables[position], value));
                match self.solve() {
                    Ok(rounder) if ranges(&rounder) <= ranges(&point) => point = rounder,
                    _ => drop(self.constraints.pop()),
                }
            }
        }
        Ok(point)
    }

    fn solve(&mut self) -> Result<Vec<Value>, Status> {
        // The solver borrows the formula, which is too large to copy for each query.
        let mut solver = Solver::new(std::mem::take(self.formula), self.options.clone());
        solver.assert(&self.constraints);
        let outcome = solver.solve(&[], self.deadline);
        *self.formula = std::mem::take(solver.formula_mut());
        self.count(solver.statistics());
        match outcome {
            Outcome::Sat(witness) => {
                let point = model::values(self.formula, &self.variables, &witness);
                Ok(self.on_grid(&point).unwrap_or(point))
            }
            Outcome::Unsat => Err(Status::Dead),
            Outcome::Candidate(_) | Outcome::Borderline(_) | Outcome::Unknown => Err(Status::Unknown),
            Outcome::Timeout => Err(Status::TimedOut),
        }
    }

    /// Adds a query's counts to the totals. The sizes are those of the largest query.
    fn count(&mut self, query: &Statistics) {
        *self.statistics += query;
        self.statistics.lower_seconds += query.lower_seconds;
        self.statistics.variables = self.statistics.variables.max(query.variables);
        self.statistics.free_variables = self.statistics.free_variables.max(query.free_variables);
    }

    /// The nearest point of the coarsest grid on which that is a solution too.
    fn on_grid(&self, point: &[Value]) -> Option<Vec<Value>> {
        GRIDS.into_iter().find_map(|grid| {
            let onto_grid = |(&variable, value)| match self.formula.sort(variable) {
                Sort::Int => rounded(value, 1.0).map(Value::Exact),
                _ => rounded(value, grid).map(Value::Exact),
            };
            let moved: Vec<Value> = self.variables.iter().zip(point).map(onto_grid).collect::<Option<_>>()?;
            (moved == point || self.holds_at(&moved)).then_some(moved)
        })
    }

    fn holds_at(&self, point: &[Value]) -> bool {
        let values = self.variables.iter().copied().zip(point.iter().cloned()).collect();
        let truths =
            self.formula.evaluate(&self.constraints, &Assignment { values, ..Assignment::default() });
        truths.iter().all(|truth| truth.truth() == Some(true))
    }
}

fn rounded(value: &Value, grid: f64) -> Option<Number> {
    match value {
        Value::Exact(number) if number.is_integer() => Some(number.clone()),
        _ => Number::from_f64((value.enclosure().centre() * grid).round() / grid),
    }
}

/// Whether it is a whole number or a float32.
fn is_single(value: &Value) -> bool {
    let fits = |double: f64| f64::from(double as f32) == double;
    value.exact().is_some_and(|number| number.is_integer() || number.as_f64().is_some_and(fits))
}

/// The number of values that are not exact.
fn ranges(point: &[Value]) -> usize {
    point.iter().filter(|value| value.exact().is_none()).count()
}
