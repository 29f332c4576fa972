//! The input star of a case: a box around the inputs, cut by the conditions that couple several of them.

use super::affine::{Affine, Scratch};
use super::cases::{Case, Condition, left_sides};
use super::form::{AffineForm, AffineForms, Noise};
use super::polytope::Polytope;
use super::{Halt, MAX_CELLS, Specification, Unsupported, check_time};
use crate::formula::{Formula, Linear, Relation, Sort, Term};
use crate::numbers::{Interval, Number, round};
use crate::solver::{self, Deadline, Outcome, Solver};

const NOTHING: AffineForm = AffineForm { centre: 0.0, basis: &[], radius: 0.0 };

pub struct InputStar {
    pub case: Case,
    /// The map from the inputs and outputs to the left sides of the case's conditions.
    pub left_sides: Affine,
    pub ranges: Vec<Interval>,
    pub inputs: AffineForms,
    pub polytope: Polytope,
}

impl InputStar {
    /// None if the case has no input. `widest` is the most neurons in a layer.
    pub fn new(
        case: Case,
        specification: &Specification,
        widest: usize,
        deadline: &Deadline,
    ) -> Result<Option<Self>, Unsupported> {
        let mut ranges = vec![Interval::ENTIRE; specification.inputs.len()];
        let mut couplings = Vec::new();
        for condition in &case.inputs {
            match &condition.summands[..] {
                [(input, weight)] => ranges[*input] = ranges[*input].intersect(solved(condition, weight)),
                [] if !condition.may_hold(|_| Interval::ENTIRE) => return Ok(None),
                _ => couplings.push(condition),
            }
        }
        if ranges.iter().any(|range| range.is_empty()) {
            return Ok(None);
        }
        // A star is closed, so only the solver sees that `x < y < x` is empty. It also finds missing bounds.
        let needs_solver = couplings.iter().any(|coupling| coupling.strict)
            || ranges.iter().any(|range| range.magnitude() > round::HUGE);
        let couplings = left_sides(couplings)?;
        if needs_solver {
            if !find_bounds(&case.inputs, &mut ranges, specification, deadline)? {
                return Ok(None);
            }
            // That box may be far too wide, and rounding errors grow with its size.
            let Some((inputs, mut polytope)) = star(&ranges, &couplings, widest, deadline)? else {
                return Ok(None);
            };
            for (range, input) in ranges.iter_mut().zip(inputs.iter()) {
                check_time(deadline).or(Err(Unsupported::Timeout))?;
                *range = range.intersect(polytope.range(input));
            }
        }
        let Some((inputs, polytope)) = star(&ranges, &couplings, widest, deadline)? else { return Ok(None) };
        Ok(Some(Self { left_sides: left_sides(&case.conditions)?, case, ranges, inputs, polytope }))
    }

    /// An input, or after those one of the `outputs`.
    pub fn coordinate<'a>(&'a self, place: usize, outputs: &'a AffineForms) -> AffineForm<'a> {
        place
            .checked_sub(self.ranges.len())
            .map_or_else(|| self.inputs.get(place), |output| outputs.get(output))
    }

    /// The inputs at a point of a star that comes from this one.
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

/// A box as a star. A side that is only a few roundings wide goes into the radius, and needs no variable.
pub fn box_star(ranges: &[Interval]) -> (AffineForms, Polytope) {
    let mut polytope = Polytope::default();
    let mut noise = |range: &Interval| Noise {
        variable: varies(range).then(|| polytope.add_variable()),
        ..Noise::covering(range.lo, range.hi)
    };
    let noises: Vec<Noise> = ranges.iter().map(&mut noise).collect();
    let mut forms = AffineForms::zeros(ranges.len(), polytope.variables());
    noises.into_iter().enumerate().for_each(|(index, noise)| forms.set_line(index, 0.0, NOTHING, noise));
    (forms, polytope)
}

fn varies(range: &Interval) -> bool {
    range.width() > 4.0 * f64::EPSILON * range.magnitude()
}

/// The part of a box where no row of `couplings` is positive, unless there is none.
fn star(
    ranges: &[Interval],
    couplings: &Affine,
    widest: usize,
    deadline: &Deadline,
) -> Result<Option<(AffineForms, Polytope)>, Unsupported> {
    let (variables, neurons) =
        (ranges.iter().filter(|range| varies(range)).count(), widest.max(ranges.len()));
    if variables * neurons > MAX_CELLS {
        return Err(Unsupported::TooLarge { variables, neurons });
    }
    if ranges.iter().any(|range| range.is_empty()) {
        return Ok(None);
    }
    let (inputs, mut polytope) = box_star(ranges);
    let refusal = |halt| if halt == Halt::Timeout { Unsupported::Timeout } else { Unsupported::Huge };
    let sides = couplings.apply(|input| inputs.get(input), variables, &mut Scratch::default(), deadline);
    for side in sides.map_err(refusal)?.iter() {
        check_time(deadline).map_err(refusal)?;
        if !polytope.restrict(side, -Interval::NONNEGATIVE) {
            return Ok(None);
        }
    }
    Ok(Some((inputs, polytope)))
}

/// Closes each open side of the box with a bound that the solver proves from the conditions. False
/// if it proves that they have no solution.
fn find_bounds(
    conditions: &[Condition],
    ranges: &mut [Interval],
    specification: &Specification,
    deadline: &Deadline,
) -> Result<bool, Unsupported> {
    let mut formula = Formula::default();
    let inputs: Vec<Term> =
        specification.inputs.iter().map(|(name, _)| formula.variable(name, Sort::Real)).collect();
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
    for ((range, &input), (name, _)) in ranges.iter_mut().zip(&inputs).zip(&specification.inputs) {
        for (sign, end, side) in [(-1, range.lo, "lower"), (1, range.hi, "upper")] {
            if end.abs() <= round::HUGE {
                continue;
            }
            let mut limits = (0..).map(|step| 256f64.powi(step)).take_while(|&limit| limit <= round::HUGE);
            let limit = loop {
                let limit = limits.next().ok_or_else(|| {
                    if end.is_finite() {
                        Unsupported::Huge
                    } else {
                        Unsupported::Unbounded { name: name.clone(), side }
                    }
                })?;
                let formula = solver.formula_mut();
                let excess =
                    formula.affine(sign.into(), input, Number::from_f64(-limit).expect("it is finite"));
                let beyond = formula.less(zero, excess);
                match solver.solve(&[beyond], deadline.at) {
                    Outcome::Unsat => break limit,
                    _ if deadline.is_past() => return Err(Unsupported::Timeout),
                    _ => {}
                }
            };
            *range = range.intersect(Interval::point(limit).and_below().scaled(sign.into()));
        }
    }
    Ok(true)
}
