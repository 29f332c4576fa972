//! Checks a quadratic bound. `docs/relaxation.md` has the derivation.
//!
//! Let Δ be the sources' deviations, and let row i give operand i's deviation as `uᵢ = Aᵢ·Δ`, up to a known
//! error. If the rows, scaled by the pulls and the weights, are a contraction, then
//! `Σ (pullᵢ·uᵢ)² <= Σ (weightⱼ·Δⱼ)²`. With that slack and the equations added, the goal is a sum of terms
//! in one input or one neuron each. Those are maximised in intervals.

use rustc_hash::FxHashMap;

use super::backward::LANES;
use super::contraction::is_contraction;
use super::lines::Graph;
use super::{LinearBound, Plane, Relaxation, Substitution};
use crate::check::bounds::Bounds;
use crate::check::variables::Variables;
use crate::check::{Checked, require};
use crate::formula::composite::{Cells, Polygon};
use crate::numbers::{Interval, round};
use crate::proof::literal::{Side, Var};
use crate::proof::{Coupled, Deviation, Lane, QuadraticBound};

/// The rows and their factor take the square of these in memory.
const MAX_NEURONS: usize = 5_000;
const MAX_ENTRIES: usize = 100_000_000;

struct Sources<'a> {
    list: Vec<Deviation>,
    ranges: Vec<Interval>,
    positions: FxHashMap<Var, usize>,
    bounds: &'a Bounds,
}

/// A value lies in `slopes · Δ + rest`.
struct Affine {
    slopes: Vec<f64>,
    rest: Interval,
}

impl Relaxation {
    pub fn bound_quadratically(
        &mut self,
        variables: &Variables,
        bounds: &mut Bounds,
        step: &QuadraticBound,
    ) -> Checked {
        self.substitutions.open();
        let bound = self.quadratic_bound(variables, bounds, step);
        self.substitutions.close();
        bounds.assert(step.goal.at_most(bound?));
        Ok(())
    }

    fn quadratic_bound(
        &mut self,
        variables: &Variables,
        bounds: &Bounds,
        step: &QuadraticBound,
    ) -> Checked<f64> {
        let QuadraticBound { goal, inputs, neurons } = step;
        let list: Vec<Deviation> =
            inputs.iter().copied().chain(neurons.iter().map(|own| own.residual)).collect();
        require(
            neurons.len() <= MAX_NEURONS && neurons.len() * list.len() <= MAX_ENTRIES,
            "there are too many neurons",
        )?;
        let positions: FxHashMap<Var, usize> =
            list.iter().enumerate().map(|(position, own)| (own.var, position)).collect();
        require(positions.len() == list.len(), "a source repeats")?;
        require(
            list.iter().all(|own| (1e-50..1e50).contains(&own.weight)),
            "a weight is not positive, or is extreme",
        )?;
        let mut ranges = Vec::new();
        for input in inputs {
            bounds.magnitude(input.var)?;
            ranges.push(bounds.range(input.var));
        }
        let graphs =
            neurons.iter().map(|own| self.separate_residual(bounds, own)).collect::<Checked<Vec<_>>>()?;
        let residual = |(own, (_, polygon)): (&Coupled, &(Var, Polygon))| {
            Interval::closed(-polygon.offset(-1.0, -own.slope), polygon.offset(1.0, own.slope))
        };
        ranges.extend(neurons.iter().zip(&graphs).map(residual));
        let sources = Sources { list, ranges, positions, bounds };

        let mut rows = Vec::new();
        let vars: Vec<Var> = graphs.iter().map(|&(operand, _)| operand).collect();
        let lane = |goal: Side| Lane { goal: Some(goal), ..Lane::default() };
        for group in vars.chunks(LANES / 2) {
            let lanes: Vec<Lane> = group.iter().flat_map(|var| var.sides()).map(lane).collect();
            rows.extend(
                self.run(variables, bounds, &lanes, |all| all)?
                    .as_chunks()
                    .0
                    .iter()
                    .map(|pair| sources.between(pair)),
            );
        }
        let scaled = |(row, own): (&Affine, &Coupled)| {
            row.slopes
                .iter()
                .zip(&sources.list)
                .map(|(slope, source)| slope * own.pull / source.weight)
                .collect()
        };
        require(
            is_contraction(rows.iter().zip(neurons).map(scaled).collect()),
            "the spectral norm may exceed 1",
        )?;

        let objective = self.run(variables, bounds, &[lane(*goal)], |all| all)?.remove(0);
        let slopes = sources.slopes_of(&objective);
        let mut total = Interval::closed(f64::NEG_INFINITY, sources.rest_of(&objective, &slopes, 1.0));
        let mut sums: Vec<(f64, f64)> = slopes.iter().map(|&slope| (slope, slope.abs())).collect();
        for (row, own) in rows.iter().zip(neurons) {
            for ((sum, size), slope) in sums.iter_mut().zip(&row.slopes) {
                (*sum, *size) = (*sum + own.equation * slope, *size + (own.equation * slope).abs());
            }
        }
        for (position, (source, (sum, size))) in sources.list.iter().zip(sums).enumerate() {
            let slope =
                Interval::closed(-round::above(-sum, size, rows.len()), round::above(sum, size, rows.len()));
            let own = |value: Interval| {
                let deviation = value - Interval::point(source.centre);
                slope * deviation + deviation.scaled(source.weight).power(2)
            };
            let range = sources.ranges[position];
            let maximum = match position.checked_sub(inputs.len()) {
                Some(index) => neuron_maximum(&neurons[index], &graphs[index].1, rows[index].rest, own),
                None => own(Interval::point(range.lo)).hi.max(own(Interval::point(range.hi)).hi),
            };
            total = total + Interval::closed(f64::NEG_INFINITY, maximum);
        }
        Ok(total.hi)
    }

    /// Makes a pass leave a term for the neuron's residual. Gives its operand, and the polygon around its function.
    fn separate_residual(&mut self, bounds: &Bounds, neuron: &Coupled) -> Checked<(Var, Polygon)> {
        let y = neuron.residual.var;
        let Substitution::Planes { operands, planes, curve: Some(graph) } = &self.substitutions[y.index()]
        else {
            return Err("a neuron has not been drawn");
        };
        let x = bounds.range(operands[0]);
        let polygon = match *graph {
            Graph::Polygon(ref polygon) => polygon.over(x),
            Graph::Function(function) => {
                let cells = self.functions.entry(function).or_insert_with(|| Cells::of(function));
                cells.polygon(x, neuron.exponent).ok_or("a function has no polygon on this grid")?.0
            }
        };
        let (operands, plane) =
            (*operands, Plane { slopes: [neuron.slope, planes[0].slopes[1]], offset: 0.0 });
        self.substitutions.set(y.index(), Substitution::Residual { operands, plane });
        Ok((operands[0], polygon))
    }
}

impl Sources<'_> {
    fn slopes_of(&self, bound: &LinearBound) -> Vec<f64> {
        let mut slopes = vec![0.0; self.list.len()];
        bound
            .terms
            .iter()
            .filter_map(|(x, weight)| Some((self.positions.get(x)?, weight)))
            .for_each(|(&at, &weight)| slopes[at] = weight);
        slopes
    }

    /// An upper bound on `bound - sign * slopes · Δ`. Where a slope is not zero, the bound has a term.
    fn rest_of(&self, bound: &LinearBound, slopes: &[f64], sign: f64) -> f64 {
        let (mut total, mut size) = (bound.offset, bound.size);
        for &(x, weight) in &bound.terms {
            let (slope, centre, range) = match self.positions.get(&x) {
                Some(&at) => (sign * slopes[at], self.list[at].centre, self.ranges[at]),
                None => (0.0, 0.0, self.bounds.range(x)),
            };
            total += ((weight - slope) * range.lo).max((weight - slope) * range.hi) + slope * centre;
            size += (weight.abs() + slope.abs()) * range.magnitude() + (slope * centre).abs();
        }
        round::above(total, size, bound.roundings + 2 * bound.terms.len())
    }

    /// From bounds on a variable and on its negation, which come from one pass and so list the same leaves.
    fn between(&self, [upper, negated]: &[LinearBound; 2]) -> Affine {
        let mut slopes: Vec<f64> =
            self.slopes_of(upper).iter().zip(self.slopes_of(negated)).map(|(a, b)| 0.5 * (a - b)).collect();
        let rest = Interval::closed(-self.rest_of(negated, &slopes, -1.0), self.rest_of(upper, &slopes, 1.0));
        slopes.truncate(slopes.iter().rposition(|&slope| slope != 0.0).map_or(0, |last| last + 1));
        Affine { slopes, rest }
    }
}

/// Bounds `own(residual) - equation * u - (pull * u)²`, where `u` is the operand less some value in `rest`.
///
/// Along a side of the polygon the first term is convex. The last is concave, and rises above its chord
/// by a quarter of the side's squared width, times the squared pull.
fn neuron_maximum(
    neuron: &Coupled,
    polygon: &Polygon,
    rest: Interval,
    own: impl Fn(Interval) -> Interval,
) -> f64 {
    let (mut maximum, mut widest, mut previous) = (f64::MIN, 0.0f64, Interval::point(polygon.0[0].x));
    for vertex in &polygon.0 {
        let z = Interval::point(vertex.x);
        let [above, below] =
            [vertex.above, vertex.below].map(|y| own(Interval::point(y) - z.scaled(neuron.slope)));
        let value =
            above.hull(below) - (z - rest).scaled(neuron.equation) - (z - rest).scaled(neuron.pull).power(2);
        maximum = maximum.max(if value.is_empty() { f64::INFINITY } else { value.hi });
        widest = widest.max((z - std::mem::replace(&mut previous, z)).hi);
    }
    (Interval::closed(f64::NEG_INFINITY, maximum)
        + Interval::point(widest).scaled(neuron.pull).power(2).scaled(0.25))
    .hi
}
