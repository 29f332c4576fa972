//! Turns tuned multipliers into a proved bound.

use super::system::{Objective, System};
use super::tune::Multipliers;
use crate::numbers::kernel::{dot, is_contraction};
use crate::numbers::round;
use crate::pool;
use crate::proof::{Coupled, Deviation, QuadraticBound};
use crate::solver::limit::Limit;

/// Rounding is bounded relative to sums of magnitudes, which holds while no factor is beyond this or its inverse.
const MODERATE: f64 = 1e40;

/// The sources' weights are raised by at most this share.
const MAX_RAISE: f64 = 0.5;

/// The power iteration underestimates the spectral norm. So the sources' weights are raised by as much as
/// the bound can afford, and one factorisation then shows whether that is enough.
pub fn prove(
    system: &System,
    objective: &Objective,
    tuned: &Multipliers,
    limit: &Limit,
    threads: usize,
) -> Option<(QuadraticBound, f64)> {
    let terms = Terms::new(system, objective, tuned, threads);
    let roots = |raise: f64| tuned.weights.iter().map(|weight| (raise * weight).sqrt()).collect::<Vec<_>>();
    let (low, high) = (terms.bound(&roots(1.0)), terms.bound(&roots(1.0 + MAX_RAISE)));
    // The bound is convex in the factor, so it stays below this chord.
    let weights = roots(1.0 + MAX_RAISE * (0.9 * (objective.enough - low) / (high - low)).min(1.0));
    let is_moderate = weights.iter().all(|weight| (1.0 / MODERATE..MODERATE).contains(weight));
    let bound = Some(terms.bound(&weights))
        .filter(|&bound| is_moderate && low < bound && bound < objective.enough)?;

    let matrix: Vec<Vec<f64>> =
        pool::map(system.rows.iter().zip(&terms.pulls), &mut vec![(); threads], |(), (row, pull)| {
            Some(row.slopes.iter().zip(&weights).map(|(slope, weight)| slope * pull / weight).collect())
        });
    if !is_contraction(&matrix, threads, || limit.is_reached()) {
        log::debug!("the spectral norm is too large");
        return None;
    }
    let vars = system.inputs.iter().copied().chain(system.neurons.iter().map(|own| own.var));
    let mut sources = vars.zip(&tuned.centres).zip(weights).map(|((var, &centre), weight)| Deviation {
        var,
        centre,
        weight,
    });
    let inputs = sources.by_ref().take(system.inputs.len()).collect();
    let neurons = sources.zip(&system.neurons).zip(tuned.equations.iter().zip(terms.pulls));
    let neurons = neurons.map(|((residual, own), (&equation, pull))| Coupled {
        residual,
        slope: own.slope,
        exponent: own.exponent,
        equation,
        pull,
    });
    Some((QuadraticBound { goal: objective.side, inputs, neurons: neurons.collect() }, bound))
}

/// The parts of the bound that do not depend on the sources' weights.
struct Terms<'a> {
    system: &'a System,
    tuned: &'a Multipliers,
    /// The square roots of the operands' weights.
    pulls: Vec<f64>,
    /// For each source: its coefficient with the equations added, and the magnitudes in that sum.
    slopes: Vec<(f64, f64)>,
    /// For each neuron: its operand's value at the centres, and how far its row may be off.
    operands: Vec<(f64, f64)>,
    /// The objective at the centres, and the magnitudes in that sum.
    start: (f64, f64),
}

impl<'a> Terms<'a> {
    fn new(system: &'a System, objective: &Objective, tuned: &'a Multipliers, threads: usize) -> Self {
        let size = |slopes: &[f64]| {
            slopes.iter().zip(&tuned.centres).map(|(slope, centre)| (slope * centre).abs()).sum::<f64>()
        };
        let mut slopes: Vec<(f64, f64)> =
            objective.slopes.iter().map(|&slope| (slope, slope.abs())).collect();
        for (row, equation) in system.rows.iter().zip(&tuned.equations) {
            for ((sum, magnitude), slope) in slopes.iter_mut().zip(&row.slopes) {
                (*sum, *magnitude) = (*sum + equation * slope, *magnitude + (equation * slope).abs());
            }
        }
        let operands = pool::map(&system.rows, &mut vec![(); threads], |(), row| {
            let error = round::above(
                row.error,
                size(&row.slopes) + row.middle.abs() + row.error,
                4 * row.slopes.len(),
            );
            Some((row.middle + dot(&row.slopes, &tuned.centres), error))
        });
        let start = (
            objective.offset + dot(&objective.slopes, &tuned.centres),
            objective.offset.abs() + size(&objective.slopes),
        );
        Self {
            system,
            tuned,
            pulls: tuned.pulls.iter().map(|pull| pull.sqrt()).collect(),
            slopes,
            operands,
            start,
        }
    }

    /// For the square roots of the sources' weights. It holds if the scaled rows are a contraction.
    fn bound(&self, weights: &[f64]) -> f64 {
        let (system, (mut total, mut size)) = (self.system, self.start);
        for (index, (&range, &(slope, slope_size))) in system.ranges.iter().zip(&self.slopes).enumerate() {
            let (centre, weight) = (self.tuned.centres[index], weights[index] * weights[index]);
            let own = |value: f64| (value - centre) * (slope + weight * (value - centre));
            // A deviation is rounded relative to the two numbers that it is the difference of.
            let (mut reach, far) =
                (range.magnitude() + centre.abs(), (range.hi - centre).max(centre - range.lo));
            let mut maximum = own(range.lo).max(own(range.hi));
            if let Some(row) = index.checked_sub(system.inputs.len()) {
                let (neuron, (at_centres, error)) = (&system.neurons[row], self.operands[row]);
                let (vertices, equation, pull) =
                    (&neuron.polygon.0, self.tuned.equations[row], self.pulls[row].powi(2));
                let (mut widest, mut previous) = (0.0f64, vertices[0].x);
                maximum = f64::MIN;
                for vertex in vertices {
                    let (z, line) = (vertex.x - at_centres, neuron.slope * vertex.x);
                    maximum = maximum.max(
                        own(vertex.above - line).max(own(vertex.below - line)) - z * (equation + pull * z),
                    );
                    reach = reach.max(vertex.above.abs().max(vertex.below.abs()) + line.abs() + centre.abs());
                    widest = widest.max(vertex.x - std::mem::replace(&mut previous, vertex.x));
                }
                // Between two vertices, the residual's term is convex, and the operand's rises above its chord by this.
                let stray = (previous - at_centres).max(at_centres - vertices[0].x);
                let rest = 0.25 * pull * widest * widest + error * (equation.abs() + 2.0 * pull * stray);
                (maximum, size) = (maximum + rest, size + rest + stray * (equation.abs() + pull * stray));
            }
            (total, size) =
                (total + maximum, size + reach * (slope_size + 2.0 * weight * (far + reach * f64::EPSILON)));
        }
        // A NaN, which `max` would drop, has reached the size. The 16 are slack for the checker.
        round::above(total, size, 16 * (system.ranges.len() + system.rows.len()))
    }
}
