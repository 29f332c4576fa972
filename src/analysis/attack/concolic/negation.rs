//! A path condition with its last branch negated: linear conditions on the free inputs.
//!
//! The solver's floating-point simplex answers nearly all of them, far sooner than its exact
//! one. That is enough, since the next run shows where the point really leads.

use super::trace::Branch;
use crate::analysis::attack::subproblem::{Solution, Subproblem};
use crate::formula::Linear;
use crate::numbers::Number;
use crate::numbers::lp::{self, Plane};

/// A point must pass the negated branch by this share of the inputs' magnitude, or rounding would undo it.
const OVERSHOOT: f64 = 1e-4;

/// A condition counts as met within this much, which is less than rounding to float32 loses.
const SLACK: f64 = 1e-7;

/// Slopes become whole numbers up to this, which keeps the solver's exact arithmetic short.
const STEEPEST: f64 = (1 << 20) as f64;

pub struct Negation {
    /// The centre and the radius of each input's range.
    ranges: Vec<(f64, f64)>,
    margin: f64,
    /// The conditions, each as a plane whose height must not be negative.
    /// Their coordinates run from -1 to 1 over the ranges.
    planes: Vec<Plane>,
}

impl Negation {
    pub fn new(ends: &[[f32; 2]]) -> Self {
        let range = |[low, high]: [f64; 2]| (0.5 * (low + high), 0.5 * (high - low));
        let ranges: Vec<_> = ends.iter().map(|ends| range(ends.map(f64::from))).collect();
        let magnitude = ranges.iter().map(|(centre, radius)| centre.abs() + radius).fold(0.0, f64::max);
        Self { ranges, margin: OVERSHOOT * magnitude, planes: Vec::new() }
    }

    /// Asks for the side of the branch that its run took, or for the other one if it `is_negated`.
    pub fn require(&mut self, branch: &Branch, is_negated: bool) {
        let margin = if is_negated { self.margin } else { 0.0 };
        match (branch.is_equation, branch.holds != is_negated) {
            (true, true) => [-1.0, 1.0].into_iter().for_each(|sign| self.add(branch, sign, -self.margin)),
            // Almost every point meets a disequation, and the run shows whether this one does.
            (true, false) if !is_negated => {}
            (_, true) => self.add(branch, -1.0, margin),
            (_, false) => self.add(branch, 1.0, margin),
        }
    }

    /// Asks that `sign` times the branch's number is positive, even if an input moves by `margin`.
    fn add(&mut self, branch: &Branch, sign: f64, margin: f64) {
        let steepest = branch.slopes.iter().fold(0.0, |steepest, slope| slope.abs().max(steepest));
        let factor = sign / steepest;
        let terms = || branch.slopes.iter().zip(&self.ranges);
        let at_centre = branch.offset + terms().map(|(slope, (centre, _))| slope * centre).sum::<f64>();
        let slopes = terms().map(|(slope, (_, radius))| factor * slope * radius).collect();
        self.planes.push(Plane { slopes, offset: factor * at_centre - margin });
    }

    /// Inputs that meet the conditions. `solve` gets the query if floating point leaves it open.
    pub fn point(&self, solve: impl FnOnce(Subproblem) -> Solution) -> Option<Vec<Number>> {
        let lp::Deepest { mut point, depth, .. } = lp::deepest_point(&self.planes);
        if depth < -SLACK {
            return None;
        }
        if !self.planes.iter().all(|plane| plane.at(&point) >= -2.0 * SLACK) {
            let Solution::Point(exact) = solve(self.subproblem()?) else { return None };
            point = exact.iter().map(Number::nearest).collect();
        }
        let input = |(place, (centre, radius)): (f64, &(f64, f64))| Number::from_f64(centre + place * radius);
        point.into_iter().zip(&self.ranges).map(input).collect()
    }

    fn subproblem(&self) -> Option<Subproblem> {
        let mut problem = Subproblem::new(&vec![(Number::MINUS_ONE, Number::ONE); self.ranges.len()]);
        let scale = STEEPEST / self.ranges.iter().map(|range| range.1).fold(0.0, f64::max);
        let whole = |value: f64| Number::from_f64((value * scale).round());
        let zero = problem.formula.constant(Number::ZERO);
        for Plane { slopes, offset } in &self.planes {
            let summands = slopes.iter().zip(&problem.variables).map(|(&slope, &x)| Some((whole(slope)?, x)));
            let height = Linear { summands: summands.collect::<Option<_>>()?, constant: whole(*offset)? };
            let height = problem.formula.sum(height);
            problem.constraints.push(problem.formula.less_equal(zero, height));
        }
        Some(problem)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::solver::{Options, Statistics};

    /// `x + y < 1` held, and then `x < limit`, with both inputs in [0, 2].
    fn negated_at(limit: f64) -> Negation {
        let mut negation = Negation::new(&[[0.0, 2.0]; 2]);
        for (slopes, offset, is_negated) in [([1.0, 1.0], -1.0, false), ([1.0, 0.0], -limit, true)] {
            let branch =
                Branch { site: (0, 0), slopes: slopes.into(), offset, is_equation: false, holds: true };
            negation.require(&branch, is_negated);
        }
        negation
    }

    #[test]
    fn a_point_keeps_the_path_and_negates_its_last_branch() {
        let point = negated_at(0.5).point(|_| unreachable!("there is room to spare")).unwrap();
        let (x, y) = (point[0].nearest(), point[1].nearest());
        assert!(x > 0.5 && y >= 0.0 && x + y < 1.0);
        assert_eq!(negated_at(1.5).point(|_| unreachable!("there is no room")), None);
    }

    #[test]
    fn the_exact_query_asks_the_same() {
        let ask = |limit| {
            negated_at(limit).subproblem().unwrap().solve(
                &Options::default(),
                None,
                &mut Statistics::default(),
            )
        };
        assert!(matches!(ask(0.5), Solution::Point(_)));
        assert!(matches!(ask(1.5), Solution::Impossible));
    }
}
