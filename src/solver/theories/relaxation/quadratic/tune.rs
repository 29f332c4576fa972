//! Tunes the multipliers of a quadratic bound, by Adam (Kingma and Ba, 2015) on a smoothed bound.
//!
//! Each maximum becomes a soft one, whose weights are a distribution of that input or neuron. The bound is
//! least when the distributions' means fit the linear system, and their variances fit its leading
//! singular vectors. A few lanes of power iteration follow those vectors as the weights move.
//! All of it is in units in which each range is [-1, 1], and none of it has to be accurate.

use std::array::from_fn;

use fastrand::Rng;

use super::system::{Neuron, Objective, System};
use crate::numbers::Interval;
use crate::numbers::kernel::{GROUP, Lanes, Multiplier, dot, vectorised};
use crate::solver::theories::relaxation::affine::Affine;
use crate::solver::tunables::{self, COUPLED_POINTS};

/// The last lane of each product carries one more vector, and the others do the power iteration.
const RIDER: usize = GROUP - 1;

/// In the units of the program.
pub struct Multipliers {
    /// For each source: where its deviation is measured from, and the weight of the squared deviation.
    pub centres: Vec<f64>,
    pub weights: Vec<f64>,
    /// For each neuron: the multiplier of its operand's equation, and the weight of the squared deviation.
    pub equations: Vec<f64>,
    pub pulls: Vec<f64>,
}

/// A parameter of the descent, with Adam's two moments.
#[derive(Clone, Copy, Default)]
struct Parameter {
    value: f64,
    mean: f64,
    square: f64,
}

struct Source {
    range: Interval,
    /// The objective's coefficient, and a typical size for this source's terms.
    slope: f64,
    scale: f64,
    centre: Parameter,
    log_weight: Parameter,
    weight: f64,
}

struct Row {
    radius: f64,
    /// Points of the graph: the operand's deviation from its value at the centre of the box, and the residual.
    points: [[f64; COUPLED_POINTS]; 2],
    equation: Parameter,
    log_pull: Parameter,
    pull: f64,
    /// Its entries of the left singular vectors.
    singular: [f64; RIDER],
}

/// A soft maximum: the hard one, and the means and mean squares of the deviations under its weights.
#[derive(Clone, Copy, Default)]
struct Moments {
    maximum: f64,
    source: [f64; 2],
    operand: [f64; 2],
}

pub struct Tuner<'a> {
    system: &'a System,
    sources: Vec<Source>,
    rows: Vec<Row>,
    offset: f64,
    /// The squared spectral norm, as far as the power iteration has got, and each source's share of it.
    norm: f64,
    shares: Vec<f64>,
    /// A table for each thread. The first holds the operands and the results of each product.
    workers: Vec<(Lanes, Multiplier)>,
    rng: Rng,
}

fn radius(range: Interval) -> f64 {
    0.5 * range.width() + 1e-100
}

impl<'a> Tuner<'a> {
    pub fn new(system: &'a System, objective: &Objective, threads: usize) -> Self {
        let slopes: Vec<f64> = objective
            .slopes
            .iter()
            .zip(&system.ranges)
            .map(|(slope, &range)| slope * radius(range))
            .collect();
        let (inputs, mut rng) = (system.inputs.len(), Rng::with_seed(0));
        let mean = |slopes: &[f64]| {
            slopes.iter().map(|slope| slope.abs()).sum::<f64>() / slopes.len() as f64 + 1e-100
        };
        let typical = [mean(&slopes), mean(&slopes[inputs..])];
        let source = |(index, (&slope, &range)): (usize, (&f64, &Interval))| {
            let scale = slope.abs() + typical[usize::from(index >= inputs)];
            Source {
                range,
                slope,
                scale,
                centre: Parameter::default(),
                log_weight: Parameter::default(),
                weight: scale,
            }
        };
        let sources: Vec<Source> = slopes.iter().zip(&system.ranges).enumerate().map(source).collect();
        let middles: Vec<f64> = system.ranges.iter().map(|range| range.centre()).collect();
        let row = |((neuron, row), source): ((&Neuron, &Affine), &Source)| {
            let vertices = &neuron.polygon.0;
            let (middle, own) = (
                row.middle + dot(&row.slopes, &middles),
                0.5 * (vertices[vertices.len() - 1].x - vertices[0].x) + 1e-100,
            );
            let graph = sample(neuron);
            let points = [
                graph.map(|(z, _)| (z - middle) / own),
                graph.map(|(z, y)| (y - neuron.slope * z - source.range.centre()) / radius(source.range)),
            ];
            let log_pull = Parameter { value: tunables::FIRST_LOG_PULL, ..Parameter::default() };
            let (pull, singular) = (source.scale * log_pull.value.exp(), from_fn(|_| rng.f64() - 0.5));
            Row { radius: own, points, equation: Parameter::default(), log_pull, pull, singular }
        };
        let rows: Vec<Row> =
            system.neurons.iter().zip(&system.rows).zip(&sources[inputs..]).map(row).collect();
        let (offset, shares) =
            (objective.offset + dot(&objective.slopes, &middles), vec![0.0; sources.len()]);
        let mut workers = vec![<(Lanes, Multiplier)>::default(); threads];
        workers[0].0.reshape(sources.len() + rows.len(), GROUP);
        let mut tuner = Self { system, sources, rows, offset, norm: 1.0, shares, workers, rng };
        tuner.iterate(&vec![0.0; tuner.rows.len()], &vec![0.0; tuner.sources.len()]);
        tuner
    }

    /// One step of the power iteration. Also gives the transposed product with `on_rows`, and the product with `on_sources`.
    fn iterate(&mut self, on_rows: &[f64], on_sources: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let count = self.sources.len();
        let length: f64 =
            self.rows.iter().map(|row| dot(&row.singular, &row.singular)).sum::<f64>().sqrt() + 1e-100;
        for (index, (row, rider)) in self.rows.iter().zip(on_rows).enumerate() {
            let (lanes, factor) =
                (self.workers[0].0.row_mut(count + index), row.pull.sqrt() / (row.radius * length));
            lanes[..RIDER].copy_from_slice(&row.singular.map(|entry| entry * factor));
            lanes[RIDER] = rider / row.radius;
        }
        self.system.multiply(&mut self.workers, true);
        let mut back = Vec::with_capacity(count);
        for (index, (source, rider)) in self.sources.iter().zip(on_sources).enumerate() {
            let (lanes, own) = (self.workers[0].0.row_mut(index), radius(source.range));
            let factor = own * own / source.weight;
            self.shares[index] = factor * dot(&lanes[..RIDER], &lanes[..RIDER]);
            back.push(own * lanes[RIDER]);
            lanes.iter_mut().for_each(|entry| *entry *= factor);
            lanes[RIDER] = own * rider;
        }
        self.norm = self.shares.iter().sum::<f64>() + 1e-100;
        self.system.multiply(&mut self.workers, false);
        let forth = self.rows.iter_mut().enumerate().map(|(index, row)| {
            let (lanes, factor) =
                (self.workers[0].0.row(count + index), row.pull.sqrt() / (row.radius * self.norm));
            row.singular = from_fn(|lane| lanes[lane] * factor);
            lanes[RIDER] / row.radius
        });
        (back, forth.collect())
    }

    /// Moves all parameters once. Gives an estimate of the bound before that, and the part of it that grows with the norm.
    pub fn step(&mut self, round: usize) -> (f64, f64) {
        let (inputs, age) = (self.system.inputs.len(), round as f64);
        let temperature = (tunables::FIRST_TEMPERATURE / (1.0 + age / tunables::COOLING_ROUNDS))
            .max(tunables::LAST_TEMPERATURE);
        let scales = || self.sources[inputs..].iter().map(|source| source.scale);
        let equations: Vec<f64> =
            self.rows.iter().zip(scales()).map(|(row, scale)| row.equation.value * scale).collect();
        let centres: Vec<f64> = self.sources.iter().map(|source| source.centre.value).collect();
        let (added, at_centres) = self.iterate(&equations, &centres);
        let moments = maximise(self, &added, &at_centres, temperature);
        let norm = self.norm;
        let spread: f64 =
            self.sources.iter().zip(&moments).map(|(source, own)| norm * source.weight * own.source[1]).sum();
        let at_centre: f64 = self.sources.iter().map(|source| source.slope * source.centre.value).sum();
        let estimate = self.offset + at_centre + moments.iter().map(|own| own.maximum).sum::<f64>();

        let pulls: Vec<f64> = self
            .rows
            .iter()
            .zip(&moments[inputs..])
            .map(|(row, own)| 2.0 * row.pull * own.operand[0])
            .collect();
        let (pulled, moved) =
            self.iterate(&pulls, &moments.iter().map(|own| own.source[0]).collect::<Vec<_>>());
        let adam = Adam::new(round);
        for (((source, own), pulled), share) in
            self.sources.iter_mut().zip(&moments).zip(pulled).zip(&self.shares)
        {
            let weight = norm * source.weight;
            adam.descend(&mut source.centre, pulled - 2.0 * weight * own.source[0], adam.rates[0]);
            adam.descend(
                &mut source.log_weight,
                weight * own.source[1] - spread * share / self.norm,
                adam.rates[1],
            );
            source.weight = source.scale * source.log_weight.value.exp();
        }
        let total: f64 = self.rows.iter().map(|row| dot(&row.singular, &row.singular)).sum::<f64>() + 1e-100;
        for (((row, own), moved), source) in
            self.rows.iter_mut().zip(&moments[inputs..]).zip(moved).zip(&self.sources[inputs..])
        {
            let square = dot(&row.singular, &row.singular);
            adam.descend(&mut row.equation, source.scale * (moved - own.operand[0]), adam.rates[2]);
            adam.descend(
                &mut row.log_pull,
                spread * square / total - row.pull * own.operand[1],
                adam.rates[1],
            );
            row.pull = source.scale * row.log_pull.value.exp();
            // Without noise the lanes would fall onto one vector, and miss a singular value that rises.
            let noise = adam.noise * square.sqrt();
            row.singular.iter_mut().for_each(|entry| *entry += noise * (self.rng.f64() - 0.5));
        }
        (estimate + (tunables::NORM_ALLOWANCE + 1.0 / age) * spread, spread)
    }

    /// With these, the spectral norm is about 1.
    pub fn multipliers(&self) -> Multipliers {
        let rows = || self.rows.iter().zip(&self.sources[self.system.inputs.len()..]);
        Multipliers {
            centres: self
                .sources
                .iter()
                .map(|own| own.range.centre() + own.centre.value * radius(own.range))
                .collect(),
            weights: self
                .sources
                .iter()
                .map(|own| self.norm * own.weight / radius(own.range).powi(2))
                .collect(),
            equations: rows().map(|(row, source)| row.equation.value * source.scale / row.radius).collect(),
            pulls: rows().map(|(row, _)| row.pull / row.radius.powi(2)).collect(),
        }
    }
}

/// What all parameters' steps share in one round.
struct Adam {
    /// For the centres, the logarithms and the equations.
    rates: [f64; 3],
    noise: f64,
    /// The shares that the newest gradient has in the two moments.
    shares: [f64; 2],
}

impl Adam {
    fn new(round: usize) -> Self {
        let decay = 1.0 / (1.0 + round as f64 / tunables::QUADRATIC_DECAY_ROUNDS);
        let shares =
            tunables::QUADRATIC_MEMORIES.map(|memory| (1.0 - memory) / (1.0 - memory.powi(round as i32)));
        Self {
            rates: tunables::QUADRATIC_RATES.map(|rate| rate * decay),
            noise: tunables::QUADRATIC_NOISE * decay,
            shares,
        }
    }

    #[inline]
    fn descend(&self, own: &mut Parameter, gradient: f64, rate: f64) {
        own.mean += self.shares[0] * (gradient - own.mean);
        own.square += self.shares[1] * (gradient * gradient - own.square);
        own.value -= rate * own.mean / (own.square.sqrt() + 1e-100);
    }
}

/// Points of a neuron's graph. Half are spread evenly, and half lie where it bends.
fn sample(neuron: &Neuron) -> [(f64, f64); COUPLED_POINTS] {
    let points: Vec<(f64, f64)> =
        neuron.polygon.0.iter().map(|own| (own.x, own.above.midpoint(own.below))).collect();
    let slope = |index: usize| {
        (points[index + 1].1 - points[index].1) / (points[index + 1].0 - points[index].0 + 1e-100)
    };
    let last = points.len() - 1;
    let turns: Vec<f64> = (0..=last)
        .map(|at| if at < 2 || at + 1 >= last { 0.0 } else { (slope(at) - slope(at - 1)).abs() })
        .collect();
    let all_turns = turns.iter().sum::<f64>() + 1e-100;
    let (mut at, mut reached) = (0, 0.0);
    from_fn(|index| {
        while at < last
            && (index + 1 == COUPLED_POINTS || reached < 2.0 * index as f64 / (COUPLED_POINTS - 1) as f64)
        {
            at += 1;
            reached += 1.0 / last as f64 + turns[at] / all_turns;
        }
        points[at]
    })
}

/// Close to `exp(x)` for `x <= 0`, and much cheaper.
#[inline(always)]
fn softly(x: f64) -> f64 {
    (0..4).fold((1.0 + x / 16.0).max(0.0), |power, _| power * power)
}

/// A sum in the order that SIMD registers can take.
#[inline(always)]
fn fold(values: [f64; COUPLED_POINTS], join: impl Fn(f64, f64) -> f64) -> f64 {
    let (groups, _) = values.as_chunks::<GROUP>();
    let lanes =
        groups[1..].iter().fold(groups[0], |lanes, group| from_fn(|lane| join(lanes[lane], group[lane])));
    let halves: [f64; 4] = from_fn(|lane| join(lanes[lane], lanes[lane + 4]));
    join(join(halves[0], halves[2]), join(halves[1], halves[3]))
}

vectorised! {
    /// Solves each source's own problem. `added` is what the equations add to its coefficient, and
    /// `at_centres` are the operands there.
    fn maximise<'a>(_simd, tuner: &'a Tuner<'a>, added: &'a [f64], at_centres: &'a [f64], temperature: f64) -> Vec<Moments> {
        let (inputs, mut moments) = (tuner.system.inputs.len(), Vec::with_capacity(added.len()));
        for (index, (source, added)) in tuner.sources.iter().zip(added).enumerate() {
            let (slope, weight, centre) = (source.slope + added, tuner.norm * source.weight, source.centre.value);
            let coldness = 1.0 / (temperature * source.scale);
            let Some(row) = index.checked_sub(inputs).map(|row| &tuner.rows[row]) else {
                let [low, high] = [-1.0 - centre, 1.0 - centre];
                let [at_low, at_high] = [low, high].map(|x| x * (slope + weight * x));
                let maximum = at_low.max(at_high);
                let [p, q] = [at_low, at_high].map(|value| softly((value - maximum) * coldness));
                let source = [(p * low + q * high) / (p + q), (p * low * low + q * high * high) / (p + q)];
                moments.push(Moments { maximum, source, ..Moments::default() });
                continue;
            };
            let (equation, at_centre) = (row.equation.value * source.scale, at_centres[index - inputs]);
            let (mut z, mut r, mut values) = (row.points[0], row.points[1], [0.0; COUPLED_POINTS]);
            for point in 0..COUPLED_POINTS {
                (z[point], r[point]) = (z[point] - at_centre, r[point] - centre);
                values[point] = r[point] * (slope + weight * r[point]) - z[point] * (equation + row.pull * z[point]);
            }
            let maximum = fold(values, |a, b| if a > b { a } else { b });
            let mut sums = [[0.0; COUPLED_POINTS]; 5];
            for point in 0..COUPLED_POINTS {
                let share = softly((values[point] - maximum) * coldness);
                (sums[0][point], sums[1][point], sums[3][point]) = (share, share * r[point], share * z[point]);
                (sums[2][point], sums[4][point]) = (sums[1][point] * r[point], sums[3][point] * z[point]);
            }
            let total = fold(sums[0], |a, b| a + b);
            let mean = |which: usize| fold(sums[which], |a, b| a + b) / total;
            moments.push(Moments { maximum, source: [mean(1), mean(2)], operand: [mean(3), mean(4)] });
        }
        moments
    }
}
