//! The input star of a case: a box around the inputs, cut by the conditions that tie them together.

use super::affine::{Affine, Scratch};
use super::cases::{Case, Condition, left_sides};
use super::form::{Form, Forms, Span};
use super::polytope::Polytope;
use super::{MAX_CELLS, Question, Unfit};
use crate::formula::{Formula, Linear, Relation, Sort, Term};
use crate::numbers::{Interval, Number, round};
use crate::solver::{self, Deadline, Outcome, Solver};

const NOTHING: Form = Form { centre: 0.0, basis: &[], radius: 0.0 };

pub struct Region {
    pub case: Case,
    /// The map from the inputs and outputs to the left sides of the case's conditions.
    pub left_sides: Affine,
    pub ranges: Vec<Interval>,
    pub inputs: Forms,
    pub polytope: Polytope,
}

impl Region {
    /// None if the case has no input. `widest` is the most neurons in a layer.
    pub fn new(
        case: Case,
        question: &Question,
        widest: usize,
        deadline: &Deadline,
    ) -> Result<Option<Self>, Unfit> {
        let mut ranges = vec![Interval::ENTIRE; question.inputs.len()];
        let mut ties = Vec::new();
        for condition in &case.inputs {
            match &condition.summands[..] {
                [(input, weight)] => ranges[*input] = ranges[*input].intersect(solved(condition, weight)),
                [] if !condition.may_hold(|_| Interval::ENTIRE) => return Ok(None),
                _ => ties.push(condition),
            }
        }
        if ranges.iter().any(|range| range.is_empty()) {
            return Ok(None);
        }
        // A star is closed, so only the solver sees that `x < y < x` is empty.
        let needs_solver =
            ties.iter().any(|tie| tie.strict) || ranges.iter().any(|range| range.magnitude() > round::HUGE);
        let ties = left_sides(ties)?;
        if needs_solver {
            if !find_bounds(&case.inputs, &mut ranges, question, deadline)? {
                return Ok(None);
            }
            // That box may be far too wide, and rounding errors grow with its size.
            let Some((inputs, mut polytope)) = star(&ranges, &ties, widest)? else { return Ok(None) };
            for (range, input) in ranges.iter_mut().zip(inputs.iter()) {
                *range = range.intersect(polytope.range(input));
            }
        }
        let Some((inputs, polytope)) = star(&ranges, &ties, widest)? else { return Ok(None) };
        Ok(Some(Self { left_sides: left_sides(&case.conditions)?, case, ranges, inputs, polytope }))
    }

    /// An input, or after those one of the `outputs`.
    pub fn coordinate<'a>(&'a self, place: usize, outputs: &'a Forms) -> Form<'a> {
        place
            .checked_sub(self.ranges.len())
            .map_or_else(|| self.inputs.get(place), |output| outputs.get(output))
    }

    /// The inputs at a point of a star that comes from this region.
    pub fn input_at(&self, variables: &[f64]) -> Vec<f64> {
        self.inputs.iter().map(|input| input.at(variables)).collect()
    }
}

/// The range that a condition with one summand leaves to its variable.
fn solved(condition: &Condition, weight: &Number) -> Interval {
    let limit = (-&condition.constant).checked_div(weight).expect("weights are not zero").enclosure();
    let (lo_open, hi_open) = (limit.lo_open || condition.strict, limit.hi_open || condition.strict);
    let limit = Interval { lo_open, hi_open, ..limit };
    if weight.is_negative() { limit.and_above() } else { limit.and_below() }
}

/// A box as a star. A side of just a rounding error's width needs no variable.
pub fn box_star(ranges: &[Interval]) -> (Forms, Polytope) {
    let mut polytope = Polytope::default();
    let mut span = |range: &Interval| Span {
        variable: varies(range).then(|| polytope.add_variable()),
        ..Span::covering(range.lo, range.hi)
    };
    let spans: Vec<Span> = ranges.iter().map(&mut span).collect();
    let mut forms = Forms::zeros(ranges.len(), polytope.variables());
    spans.into_iter().enumerate().for_each(|(index, span)| forms.set_line(index, 0.0, NOTHING, span));
    (forms, polytope)
}

fn varies(range: &Interval) -> bool {
    range.width() > 4.0 * f64::EPSILON * range.magnitude()
}

/// The part of a box where no row of `ties` is positive, unless there is none.
fn star(ranges: &[Interval], ties: &Affine, widest: usize) -> Result<Option<(Forms, Polytope)>, Unfit> {
    let (variables, neurons) =
        (ranges.iter().filter(|range| varies(range)).count(), widest.max(ranges.len()));
    if variables * neurons > MAX_CELLS {
        return Err(Unfit::TooLarge { variables, neurons });
    }
    if ranges.iter().any(|range| range.is_empty()) {
        return Ok(None);
    }
    let (inputs, mut polytope) = box_star(ranges);
    let sides =
        ties.apply(|input| inputs.get(input), variables, &mut Scratch::default()).or(Err(Unfit::Huge))?;
    let remains = sides.iter().all(|side| polytope.restrict(side, -Interval::NONNEGATIVE));
    Ok(remains.then_some((inputs, polytope)))
}

/// Closes each open side of the box with a bound that the solver proves from the conditions. False
/// if it proves that they have no solution.
fn find_bounds(
    conditions: &[Condition],
    ranges: &mut [Interval],
    question: &Question,
    deadline: &Deadline,
) -> Result<bool, Unfit> {
    let mut formula = Formula::default();
    let inputs: Vec<Term> =
        question.inputs.iter().map(|(name, _)| formula.variable(name, Sort::Real)).collect();
    let zero = formula.constant(Number::ZERO);
    let mut constraint = |Condition { summands, constant, strict }: &Condition| {
        let summands = summands.iter().map(|(input, weight)| (weight.clone(), inputs[*input])).collect();
        let side = formula.sum(Linear { summands, constant: constant.clone() });
        formula.compare(if *strict { Relation::Less } else { Relation::LessEqual }, side, zero)
    };
    let constraints: Vec<Term> = conditions.iter().map(&mut constraint).collect();
    let mut solver =
        Solver::new(formula, solver::Options { stop: deadline.stop.clone(), ..Default::default() });
    solver.assert(&constraints);
    if matches!(solver.solve(&[], deadline.at), Outcome::Unsat) {
        return Ok(false);
    }
    for ((range, &input), (name, _)) in ranges.iter_mut().zip(&inputs).zip(&question.inputs) {
        for (sign, end, side) in [(-1, range.lo, "lower"), (1, range.hi, "upper")] {
            if end.abs() <= round::HUGE {
                continue;
            }
            let mut limits = (0..).map(|step| 256f64.powi(step)).take_while(|&limit| limit <= round::HUGE);
            let limit = loop {
                let limit = limits.next().ok_or_else(|| {
                    if end.is_finite() { Unfit::Huge } else { Unfit::Unbounded { name: name.clone(), side } }
                })?;
                let formula = solver.formula_mut();
                let excess =
                    formula.affine(sign.into(), input, Number::from_f64(-limit).expect("it is finite"));
                let beyond = formula.less(zero, excess);
                match solver.solve(&[beyond], deadline.at) {
                    Outcome::Unsat => break limit,
                    _ if deadline.is_past() => return Err(Unfit::Timeout),
                    _ => {}
                }
            };
            *range = range.intersect(Interval::point(limit).and_below().scaled(sign.into()));
        }
    }
    Ok(true)
}
