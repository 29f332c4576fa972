//! Which interval to split where intervals do the work: of the free variables that a broken
//! constraint depends on, the one that the relaxation advises, or else the widest.

use crate::formula::Sort;
use crate::numbers::Interval;
use crate::proof::literal::{Literal, Var};
use crate::solver::cdcl::Trail;
use crate::solver::falsify::Sample;
use crate::solver::program::{Op, Program, Step};

/// The staircase around a sigmoid has no finer steps than this.
const STAIR_RESOLUTION: f64 = 1e-3;

#[derive(Clone, Debug)]
pub struct Splitter {
    /// For each free number: its first width, and what a unit of width counts for.
    scales: Vec<(f64, f64)>,
}

/// When a range is too narrow to split.
#[derive(Clone, Copy)]
pub enum Floor {
    Absolute(f64),
    /// A share of the first width, or of the magnitude if that is smaller.
    Relative(f64),
}

impl Splitter {
    pub fn new(program: &Program, trail: &Trail, is_network: bool) -> Self {
        let influence = is_network.then(|| first_layer_weights(program));
        let scale = |&var: &Var| {
            let width = trail.range(var).width();
            (
                width,
                influence
                    .as_ref()
                    .map_or(1.0 / width.clamp(1e-300, 1e3), |weights| weights[var.index()] + 1e-9),
            )
        };
        Self { scales: program.free.iter().map(scale).collect() }
    }

    /// `sample` holds the centre of `region` in its first lane. `advised` goes first if it can.
    pub fn choose(
        &self,
        program: &Program,
        trail: &Trail,
        region: &[Interval],
        sample: &Sample,
        floor: Floor,
        advised: Option<Var>,
    ) -> Option<Literal> {
        let mut suspect = vec![false; program.size()];
        for &var in
            program.steps.iter().flat_map(Step::outputs).filter(|&&var| program.sort(var) != Sort::Bool)
        {
            suspect[var.index()] = !trail.range(var).contains(sample.value(var, 0));
        }
        let is_any_broken = suspect.contains(&true);
        program.mark_operands(&mut suspect, |step| match (step, program.operands(step)) {
            (&Step::Single(y), operands) if let Op::Ite([guard, ..]) = *program.op(y) => {
                if trail.truth(guard) == Some(true) { &operands[1..2] } else { &operands[2..] }
            }
            (_, operands) => operands,
        });
        let candidates = program.free.iter().zip(region).zip(&self.scales);
        let scored = candidates.filter(|((var, _), _)| suspect[var.index()] || !is_any_broken).filter_map(
            |((&var, &range), &(first, weight))| {
                let least = match (floor, program.op(var), program.sort(var)) {
                    (_, _, Sort::Int) => 0.0,
                    (_, Op::Approximated(_), _) => STAIR_RESOLUTION,
                    (Floor::Absolute(width), ..) => width,
                    (Floor::Relative(share), ..) => share * first.min(1.0 + range.magnitude()).min(f64::MAX),
                };
                let literal = halve(var, range, trail).filter(|_| range.width() > least)?;
                Some((
                    literal,
                    (range.width() * weight).min(f64::MAX)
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

/// How much the nonlinear operators' operands move with each variable, along linear paths.
pub fn first_layer_weights(program: &Program) -> Vec<f64> {
    let mut weights = vec![0.0; program.size()];
    for step in program.steps.iter().rev() {
        let Step::Block(block) = step else {
            program.operands(step).iter().for_each(|operand| weights[operand.index()] += 1.0);
            continue;
        };
        let mut totals = vec![0.0; block.operands.len()];
        for (y, row) in block.outputs.iter().zip(&block.rows) {
            let outer = weights[y.index()];
            totals
                .iter_mut()
                .zip(row.weights.iter())
                .for_each(|(total, weight)| *total += outer * weight.abs());
        }
        block.operands.iter().zip(totals).for_each(|(x, total)| weights[x.index()] += total);
    }
    weights
}
