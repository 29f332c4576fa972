//! Which free variable to halve where no theory leads. Among those that a broken constraint depends
//! on, it is the one that a theory advises, or else the one that has narrowed least.

use super::State;
use crate::formula::Sort;
use crate::numbers::Interval;
use crate::proof::literal::{Literal, Var};
use crate::solver::cdcl::Trail;
use crate::solver::falsify::Sample;
use crate::solver::influence::influences;
use crate::solver::program::{Op, Program, Step};
use crate::solver::tunables;

#[derive(Clone, Debug)]
pub struct Bisector {
    /// For each free number: its first width, and what a unit of its width counts for.
    scales: Vec<(f64, f64)>,
}

/// When a range is too narrow to split.
#[derive(Clone, Copy)]
pub enum Floor {
    Absolute(f64),
    /// A share of the first width, or of the magnitude if that is smaller.
    Relative(f64),
}

impl Bisector {
    /// `region` holds the free numbers' first ranges. Each variable counts by the share of that range
    /// that is left. Those that feed a layer are also weighed against each other, by their influence.
    pub fn new(program: &Program, region: &[Interval]) -> Self {
        let influences = influences(program);
        let widths = || region.iter().map(|range| range.width());
        let feeding =
            || program.free.iter().map(|var| Some(influences[var.index()]).filter(|own| own.feeds_layer()));
        let effects =
            feeding().zip(widths()).filter_map(|(influence, width)| Some(influence?.weight * width));
        let largest = effects.filter(|effect| effect.is_finite()).fold(f64::MIN_POSITIVE, f64::max);
        let scales = feeding().zip(widths()).map(|(influence, width)| match influence {
            Some(influence) if width.is_finite() => (width, influence.weight / largest),
            _ => (width, 1.0 / width.clamp(1e-300, tunables::MAX_FIRST_WIDTH)),
        });
        Self { scales: scales.collect() }
    }

    /// `sample` holds the centre of `region` in its first lane. `advised` goes first if it can.
    pub fn choose(
        &self,
        program: &Program,
        State { trail, activities, .. }: &State,
        region: &[Interval],
        sample: &Sample,
        floor: Floor,
        advised: Option<Var>,
    ) -> Option<Literal> {
        let suspects = suspects(program, trail, sample);
        let is_suspect = |var: &Var| suspects.as_ref().is_none_or(|suspects| suspects[var.index()]);
        let candidates = program.free.iter().zip(region).zip(&self.scales);
        let scored = candidates.filter(|((var, _), _)| is_suspect(var)).filter_map(
            |((&var, &range), &(first, weight))| {
                let least = match (floor, program.op(var), program.sort(var)) {
                    (_, _, Sort::Int) => 0.0,
                    (_, Op::Approximated(_), _) => tunables::STAIR_RESOLUTION,
                    (Floor::Absolute(width), ..) => width,
                    (Floor::Relative(share), ..) => share * first.min(1.0 + range.magnitude()).min(f64::MAX),
                };
                let literal = halve(var, range, trail).filter(|_| range.width() > least)?;
                Some((
                    literal,
                    (range.width()
                        * weight
                        * (1.0 + tunables::ACTIVITY_IN_BISECTION * activities.recent(var)))
                    .min(f64::MAX)
                        / (1.0 + if range.is_bounded() { 0.0 } else { range.centre().abs() }),
                ))
            },
        );
        let is_advised = |literal: Literal| Some(literal.var()) == advised;
        scored
            .rev()
            .max_by(|a, b| is_advised(a.0).cmp(&is_advised(b.0)).then(a.1.total_cmp(&b.1)))
            .map(|(literal, _)| literal)
    }
}

/// Marks the variables whose bounds the first lane of `sample` breaks, and all that those are computed
/// from. Gives `None` if it breaks none.
pub fn suspects(program: &Program, trail: &Trail, sample: &Sample) -> Option<Vec<bool>> {
    let mut suspects = vec![false; program.size()];
    for &var in program.steps.iter().flat_map(Step::outputs).filter(|&&var| program.sort(var) != Sort::Bool) {
        suspects[var.index()] = !trail.range(var).contains(sample.value(var, 0));
    }
    if !suspects.contains(&true) {
        return None;
    }
    program.mark_operands(&mut suspects, |step| match (step, program.operands(step)) {
        (&Step::Single(y), operands) if let Op::Ite([guard, ..]) = *program.op(y) => {
            if trail.truth(guard) == Some(true) { &operands[1..2] } else { &operands[2..] }
        }
        (_, operands) => operands,
    });
    Some(suspects)
}

/// The half of `range` that is nearer to zero, if both halves are smaller than it.
pub fn halve(var: Var, range: Interval, trail: &Trail) -> Option<Literal> {
    // A factor that is zero, or that is known not to be, settles much.
    if range.lo == 0.0 && !range.lo_open && !range.is_bounded() && trail.is_open(var.upper().at_most(0.0)) {
        return Some(var.upper().at_most(0.0));
    }
    let mut point = range.centre();
    // In a vast range, halve the exponent.
    if range.is_bounded() && range.width() > 1e9 * (1.0 + range.abs().lo) {
        point = if range.lo < 0.0 && range.hi > 0.0 {
            0.0
        } else {
            (range.magnitude() * (1.0 + range.abs().lo)).sqrt().min(1e150).copysign(point)
        };
    } else if !range.is_bounded() && point.abs() > 1e6 {
        point = (point * point.abs().sqrt()).clamp(f64::MIN, f64::MAX);
    }
    let literal = if point > 0.0 { var.upper().at_most(point) } else { var.lower().at_most(-point) };
    [literal, Literal { strict: true, ..literal }].into_iter().find(|&literal| trail.is_open(literal))
}
