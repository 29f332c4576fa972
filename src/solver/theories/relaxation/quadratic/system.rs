//! The program as a linear system over its sources: the inputs, and for each neuron `f(z)` the
//! residual `f(z) - slope * z`.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::formula::Function;
use crate::formula::composite::{Cells, Polygon};
use crate::numbers::Interval;
use crate::numbers::kernel::{Column, Lanes, Multiplier, nonzero_columns};
use crate::pool;
use crate::proof::literal::{Side, Var};
use crate::solver::program::Op;
use crate::solver::theories::relaxation::Relaxation;
use crate::solver::theories::relaxation::affine::Affine;
use crate::solver::theories::relaxation::backward::{BackwardPass, Choice, Summand};
use crate::solver::theories::relaxation::lines::{Line, flushed};
use crate::solver::theories::relaxation::relaxed::{LinearBounds, Relaxed};
use crate::solver::theories::relaxation::sweep::Target;
use crate::solver::tunables;

pub struct Neuron {
    pub var: Var,
    pub operand: Var,
    pub slope: f64,
    /// Around `f`, on a grid with the spacing `2^exponent`.
    pub polygon: Polygon,
    pub exponent: i16,
    /// The number of sources in earlier layers, which are all that its operand can depend on.
    depth: usize,
}

pub struct System {
    pub inputs: Vec<Var>,
    pub neurons: Vec<Neuron>,
    /// Of the inputs, and then of the residuals.
    pub ranges: Vec<Interval>,
    /// For each neuron, its operand in terms of the sources.
    pub rows: Vec<Affine>,
    /// Runs of rows that have one length, each with the sources that it reads.
    bands: Vec<(Range<usize>, Vec<Column<usize>>)>,
    /// The slots of the sources in a table of lanes, followed by those of the rows.
    slots: Vec<usize>,
}

/// The side is at most `slopes · sources + offset`, and is wanted below `enough`.
pub struct Objective {
    pub side: Side,
    pub enough: f64,
    pub slopes: Vec<f64>,
    pub offset: f64,
}

impl Relaxation<'_> {
    /// `None` if there are too few neurons below the targets to couple, or too many.
    pub(super) fn system(&mut self, targets: &[Target]) -> Option<(System, Vec<Objective>)> {
        let neurons = self.neurons(targets)?;
        let relaxed = &mut self.relaxed;
        let mut ranges: Vec<Interval> =
            relaxed.inputs.iter().map(|&input| relaxed.bounds.range(input)).collect();
        let residual = |own: &Neuron| {
            Interval::closed(-own.polygon.offset(-1.0, -own.slope), own.polygon.offset(1.0, own.slope))
        };
        ranges.extend(neurons.iter().map(residual));

        // With these lines, a pass leaves at each neuron the coefficient of its residual.
        let drawn: Vec<LinearBounds> = neurons.iter().map(|own| relaxed.draw_parallel(own)).collect();
        let (relaxed, limit) = (&self.relaxed, self.limit);
        let bounds = |pass: &mut BackwardPass, sides: &[(Side, usize)]| {
            let summand = |(lane, &(side, _))| Summand { lane, side, weight: 1.0 };
            pass.run(
                relaxed,
                &sides.iter().enumerate().map(summand).collect::<Vec<_>>(),
                sides.len(),
                Choice::Shared,
            );
            let read = |(lane, &(side, depth)): (usize, &(Side, usize))| {
                let mut cut = pass.cut(lane, relaxed, !side, 0.0)?;
                cut.slopes.extend(
                    neurons[..depth - cut.slopes.len()].iter().map(|own| pass.coefficient(own.var, lane)),
                );
                Some(cut)
            };
            sides.iter().enumerate().map(read).collect::<Option<Vec<_>>>().filter(|_| !limit.is_reached())
        };
        let sides: Vec<_> =
            neurons.iter().flat_map(|own| own.operand.sides().map(|side| (side, own.depth))).collect();
        let rows = self.batches.map(&sides, relaxed.program.weights, |pass, sides| {
            let between = |[upper, negated]: &[_; 2]| Affine::between(upper, negated, &ranges, relaxed.error);
            Some(bounds(pass, sides)?.as_chunks().0.iter().map(between).collect::<Vec<_>>())
        });
        let sides: Vec<_> = targets.iter().map(|&(side, _)| (side, ranges.len())).collect();
        let cuts = self.batches.map(&sides, relaxed.program.weights, bounds);
        neurons.iter().zip(drawn).for_each(|(own, lines)| self.relaxed.lines[own.var.index()] = lines);

        let rows: Vec<Affine> = rows.into_iter().flatten().collect();
        let cuts: Vec<_> = cuts.into_iter().flatten().collect();
        // A batch that failed leaves a gap, after which a target would get another's objective.
        let is_complete = rows.len() == neurons.len() && cuts.len() == targets.len();
        let objectives = targets.iter().zip(cuts);
        let objectives = objectives.map(|(&(side, enough), cut)| Objective {
            side,
            enough,
            slopes: cut.slopes,
            offset: cut.offset,
        });
        let mut end = 0;
        let bands = neurons
            .chunk_by(|a, b| a.depth == b.depth)
            .flat_map(|layer| layer.chunks(tunables::ROWS_PER_BAND));
        let bands = bands.filter(|_| is_complete).map(|band| {
            end += band.len();
            let own = end - band.len()..end;
            (own.clone(), nonzero_columns(rows[own].iter().map(|row| &row.slopes[..]), |source| source))
        });
        let (bands, slots) = (bands.collect(), (0..ranges.len() + rows.len()).collect());
        let system = System { inputs: self.relaxed.inputs.clone(), neurons, ranges, rows, bands, slots };
        is_complete.then(|| (system, objectives.collect()))
    }

    fn neurons(&mut self, targets: &[Target]) -> Option<Vec<Neuron>> {
        let (program, relaxed) = (self.relaxed.program, &mut self.relaxed);
        let mut is_below = vec![false; program.size()];
        targets.iter().for_each(|(side, _)| is_below[side.var().index()] = true);
        program.mark_support(&mut is_below, |y| relaxed.composites.candidate(y));
        let mut candidates = Vec::new();
        for layer in &program.layers {
            let depth = relaxed.inputs.len() + candidates.len();
            let results = program.steps[layer.clone()].iter().filter_map(|step| relaxed.operator(step));
            let mut own = Vec::new();
            for y in results.filter(|&y| is_below[y.index()] && relaxed.is_loose(y)) {
                let operand = relaxed
                    .argument(y)
                    .or(relaxed.kink(y))
                    .filter(|&x| relaxed.lines[y.index()].operand == Some(x));
                own.extend(operand.map(|operand| (operand.upper(), y)));
            }
            relaxed.sort_by_place(&mut own);
            candidates.extend(own.into_iter().map(|(operand, y)| (y, operand.var(), depth)));
        }
        let entries: usize = candidates.iter().map(|&(.., depth)| depth).sum();
        let is_bounded = relaxed.inputs.iter().all(|&input| relaxed.bounds.is_bounded(input));
        if !is_bounded
            || !tunables::COUPLED_NEURONS.contains(&candidates.len())
            || entries > tunables::MAX_COUPLING_ENTRIES
        {
            return None;
        }
        let mut cells = FxHashMap::default();
        let neuron = |(var, operand, depth): (Var, Var, usize)| {
            let (polygon, exponent) = if relaxed.composites.argument(var).is_some() {
                relaxed.polygon(var)?
            } else {
                let function =
                    if let Op::Apply(function, _) = *program.op(var) { function } else { Function::Relu };
                let x = relaxed.bounds.range(operand);
                let exponent = Cells::spacing_for(x, tunables::COUPLED_CELLS);
                (
                    cells.entry(function).or_insert_with(|| Cells::of(function)).polygon(x, exponent)?.0,
                    exponent,
                )
            };
            Some(Neuron { var, operand, slope: chord_slope(&polygon), polygon, exponent, depth })
        };
        candidates.into_iter().map(neuron).collect()
    }
}

/// Any slope is sound. The chord's makes the residual small.
fn chord_slope(polygon: &Polygon) -> f64 {
    let (first, last) = (&polygon.0[0], &polygon.0[polygon.0.len() - 1]);
    flushed((last.above - first.above) / (last.x - first.x))
}

impl Relaxed<'_> {
    /// Gives a neuron two lines of its slope through the origin, with room for rounding. Returns the old ones.
    fn draw_parallel(&mut self, &Neuron { var, operand, slope, .. }: &Neuron) -> LinearBounds {
        let (old, magnitude) = (self.lines[var.index()], |x: Var| self.bounds.range(x).magnitude());
        let slack =
            self.error * (slope.abs() * magnitude(operand) + old.second.map_or(0.0, |(x, _)| magnitude(x)));
        let [above, below] = [slack, -slack].map(|offset| Line { slope, offset });
        std::mem::replace(&mut self.lines[var.index()], LinearBounds { above, below, ..old })
    }
}

impl System {
    pub fn entries(&self) -> usize {
        self.rows.iter().map(|row| row.slopes.len()).sum()
    }

    /// In the first worker's table, which has the sources followed by the rows: computes the rows from the sources,
    /// or if `transposed`, the sources from the rows.
    pub fn multiply(&self, workers: &mut [(Lanes, Multiplier)], transposed: bool) {
        let (sources, rows) = self.slots.split_at(self.ranges.len());
        let (given, results) = if transposed { (rows, sources) } else { (sources, rows) };
        let ((first, _), others) = workers.split_first_mut().expect("there is a worker");
        results.iter().for_each(|&slot| first.row_mut(slot).fill(0.0));
        for (own, _) in others {
            own.reshape(self.slots.len(), first.width());
            given.iter().chain(results).for_each(|&slot| own.row_mut(slot).copy_from_slice(first.row(slot)));
        }
        pool::map(self.bands.iter().rev(), workers, |(lanes, multiplier), (band, operands)| {
            let weights: Vec<&[f64]> = self.rows[band.clone()].iter().map(|row| &row.slopes[..]).collect();
            match transposed {
                true => multiplier.apply_transposed(&weights, operands, &rows[band.clone()], lanes),
                false => multiplier.apply(&weights, operands, &rows[band.clone()], lanes),
            }
            Some(())
        });
        let ((first, _), others) = workers.split_first_mut().expect("there is a worker");
        for ((own, _), &slot) in others.iter().flat_map(|own| results.iter().map(move |slot| (own, slot))) {
            first.row_mut(slot).iter_mut().zip(own.row(slot)).for_each(|(sum, part)| *sum += part);
        }
    }
}
