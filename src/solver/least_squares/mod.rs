//! Levenberg-Marquardt steps on all broken comparisons at once. It only proposes points.
//!
//! The falsifier follows one comparison at a time, and so rarely meets several equations.

mod linear;

use rustc_hash::FxHashSet;

pub use linear::{Linearised, Residual, add_multiple};

use crate::formula::Sort;
use crate::numbers::Interval;
use crate::numbers::kernel::{Lanes, dot};
use crate::proof::literal::{Literal, Var};
use crate::solver::falsify::{Guess, Sample};
use crate::solver::limit::Limit;
use crate::solver::program::{Op, Program};
use crate::solver::tunables;

/// A free real that can move.
struct Unknown {
    var: Var,
    range: Interval,
    /// Its scale: steps and slopes are measured in multiples of this length.
    unit: f64,
}

pub struct LeastSquares<'a> {
    program: &'a Program,
    goals: Vec<Literal>,
    unknowns: Vec<Unknown>,
    sample: Sample<'a>,
    /// For each variable, its slope along each unknown.
    slopes: Lanes,
    /// In ticks.
    pub work: u64,
}

impl<'a> LeastSquares<'a> {
    /// Starts at one lane of `start`, and stays in `region`.
    pub fn new(
        program: &'a Program,
        assumptions: &[Literal],
        region: &[Interval],
        start: &Sample,
        lane: usize,
    ) -> Self {
        let goals = [&program.facts, assumptions].concat();
        let mut sample = Sample::new(program, &goals);
        sample.reshape(1);
        for &var in program.free.iter().chain(&program.booleans) {
            // No step changes a free Boolean, so its margin is made too large for any alternative to seem
            // nearer.
            let scale = if program.sort(var) == Sort::Bool { 1e100 } else { 1.0 };
            sample.values.row_mut(var.index())[0] = scale * start.value(var, lane);
        }
        let free = program.free.iter().zip(region);
        let movable = free.filter(|&(&var, range)| program.sort(var) == Sort::Real && range.width() > 0.0);
        let unknowns = movable.map(|(&var, &range)| Unknown { var, range, unit: 0.0 }).collect();
        Self { program, goals, unknowns, sample, slopes: Lanes::default(), work: 0 }
    }

    /// A point at which all comparisons hold or nearly hold.
    pub fn run(&mut self, limit: &Limit) -> Option<Guess> {
        let (count, size) = (self.unknowns.len(), self.program.size());
        (count > 0 && count <= tunables::MAX_FIT_UNKNOWNS && count * size <= tunables::MAX_FIT_DERIVATIVES)
            .then_some(())?;
        let (mut damping, mut stalls) = (0.1, 0);
        self.sample.evaluate();
        for _ in (0..tunables::MAX_FIT_STEPS).take_while(|_| !limit.is_reached()) {
            self.differentiate();
            let before = self.cost();
            if before < tunables::FIT_TOLERANCE * tunables::FIT_TOLERANCE {
                return Some(self.sample.guess(0));
            }
            let origin: Vec<f64> = self.unknowns.iter().map(|x| self.sample.value(x.var, 0)).collect();
            let system = self.linearise();
            let after = loop {
                self.work += (size / 2 + count.pow(3) / 1000 + count * count / 50 + 10) as u64;
                self.place(&origin, &system.step(damping));
                let after = self.cost();
                damping = if after < before { (damping / 5.0).max(1e-12) } else { damping * 8.0 };
                if after < before || damping > 1e6 {
                    break after;
                }
            };
            stalls += usize::from(after > 0.97 * before);
            if stalls > 8 || damping > 1e6 {
                // Strict comparisons may leave less room than they were asked for.
                return (after < 10.0 * tunables::FIT_CLEARANCE * tunables::FIT_CLEARANCE)
                    .then(|| self.sample.guess(0));
            }
        }
        None
    }

    fn place(&mut self, origin: &[f64], step: &[f64]) {
        for ((Unknown { var, range, unit }, origin), step) in self.unknowns.iter().zip(origin).zip(step) {
            self.sample.values.row_mut(var.index())[0] = (origin + unit * step).max(range.lo).min(range.hi);
        }
        self.sample.evaluate();
    }

    fn differentiate(&mut self) {
        let Self { program, sample, slopes, .. } = self;
        self.work += (program.size() * (4 + self.unknowns.len() / 8) / 8) as u64;
        slopes.reshape(program.size(), self.unknowns.len());
        slopes.clear(program.size());
        for (lane, x) in self.unknowns.iter_mut().enumerate() {
            x.unit = sample.value(x.var, 0).abs().max(1.0).min(x.range.width());
            slopes.row_mut(x.var.index())[lane] = x.unit;
        }
        sample.push_tangents(slopes);
    }

    /// The bounds that the goals ask for, where each disjunction takes its most nearly true alternative.
    fn bounds(&self) -> Vec<Literal> {
        let (mut open, mut bounds, mut seen) = (self.goals.clone(), Vec::new(), FxHashSet::default());
        let margin = |literal: &Literal| self.sample.margin(*literal, 0);
        while let Some(goal) = open.pop() {
            let truth = !goal.side.is_upper();
            match self.program.op(goal.var()) {
                Op::Atom(atom) => bounds.push(atom.consequence(truth)),
                Op::All(_) if !seen.insert(goal.side) => {}
                Op::All(sides) if truth => open.extend(sides.iter().map(|&side| side.boolean())),
                Op::All(sides) => open.extend(
                    sides
                        .iter()
                        .map(|&side| (!side).boolean())
                        .max_by(|a, b| margin(a).total_cmp(&margin(b))),
                ),
                _ if self.program.sort(goal.var()) == Sort::Bool => {}
                _ => bounds.push(goal),
            }
        }
        bounds
    }

    /// Each bound that is broken or lacks its clearance, with the length of its gradient and with how far
    /// the point has to move to satisfy it. Both are estimated from the last derivatives.
    fn residuals(&self) -> impl Iterator<Item = (Literal, f64, f64)> {
        self.bounds().into_iter().filter_map(|bound| {
            let margin = self.sample.margin(bound, 0);
            if margin > f64::MIN_POSITIVE && !bound.strict {
                return None;
            }
            let slopes = &self.slopes.row(bound.var().index())[..self.unknowns.len()];
            let length = dot(slopes, slopes).sqrt();
            let (length, clearance) =
                if length.is_normal() { (length, tunables::FIT_CLEARANCE) } else { (1.0, 0.0) };
            let distance = f64::from(bound.strict) * clearance - margin / length;
            (distance > 0.0).then_some((bound, length, distance.min(1e100)))
        })
    }

    fn cost(&self) -> f64 {
        self.residuals().map(|(_, _, distance)| distance * distance).sum()
    }

    /// The residuals to first order. An unknown that the descent would push out of its range stays put.
    fn linearise(&self) -> Linearised {
        let count = self.unknowns.len();
        let row = |(bound, length, distance): (Literal, f64, f64)| {
            let scaled =
                |slope: &f64| if slope.is_normal() { bound.side.sign() * slope / length } else { 0.0 };
            Residual {
                slopes: self.slopes.row(bound.var().index())[..count].iter().map(scaled).collect(),
                distance,
            }
        };
        let (mut rows, mut descent): (Vec<Residual>, _) =
            (self.residuals().map(row).collect(), vec![0.0; count]);
        rows.iter().for_each(|row| add_multiple(&mut descent, -row.distance, &row.slopes));
        for (i, Unknown { var, range, .. }) in self.unknowns.iter().enumerate() {
            if self.sample.value(*var, 0) == if descent[i] > 0.0 { range.hi } else { range.lo } {
                rows.iter_mut().for_each(|row| row.slopes[i] = 0.0);
            }
        }
        Linearised::new(rows, count)
    }
}
