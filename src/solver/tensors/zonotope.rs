//! Forward bounds for few inputs: a zonotope, as in DeepZ (Singh et al., 2018).
//!
//! Each deviation is a sum of multiples of symbols in [-1, 1], plus an interval. There is a symbol for each varying
//! input, and for what the line of each loose neuron leaves. So one pass bounds all neurons. It runs in double
//! precision, since every layer widens the intervals, and with them all rounding errors, about tenfold.

use super::relaxed::Relaxed;
use super::sheet::{Sheet, distinct, find};
use crate::formula::tensor::{Layer, Operator};
use crate::numbers::kernel::{sparse_roundings, vectorise};
use crate::numbers::packet::Packet;
use crate::numbers::{Interval, round};
use crate::pool;
use crate::solver::tunables;

const SYMBOLS: usize = 16;

/// The multiples of some symbols in each layer so far. A layer that no later one reads is empty.
type Batch = Vec<Sheet<f64, SYMBOLS>>;

pub struct Zonotope {
    batches: Vec<Batch>,
    /// By layer and neuron: the interval, and an upper bound on the sum of the multiples' magnitudes.
    rests: Vec<Vec<Interval>>,
    spreads: Vec<Vec<f64>>,
    /// For each varying input, how much of the loose neurons' gaps it causes.
    pub smears: Vec<f64>,
}

impl Zonotope {
    pub fn new(relaxed: &Relaxed, varying: &[usize]) -> Self {
        let mut rests = relaxed.bounds[0].deviations.clone();
        let (spreads, smears) = (vec![vec![0.0; rests.len()]], vec![0.0; varying.len()]);
        let mut zonotope = Self { batches: Vec::new(), rests: Vec::new(), spreads, smears };
        zonotope.add_symbols(varying, &mut rests, |_, rest| rest);
        zonotope.rests.push(rests);
        zonotope
    }

    /// Goes through the next layer, whose lines are up to date, and narrows its deviations. It ends at the last
    /// activation, at a product of two tensors, or once it has outgrown its memory.
    pub fn narrow(&mut self, relaxed: &mut Relaxed, layer: usize) {
        if self.rests.len() != layer {
            return;
        }
        self.add_smears(relaxed, layer);
        if self.rows() > tunables::MAX_ZONOTOPE_ROWS
            || matches!(relaxed.layers[layer].operator, Operator::Multiply(_))
            || !relaxed.layers[layer + 1..].iter().any(Layer::is_bent)
        {
            return self.batches.clear();
        }
        self.advance(relaxed, layer);
        let (rests, spreads) = (&self.rests[layer], &self.spreads[layer]);
        (0..rests.len()).for_each(|at| relaxed.narrow(layer, at, rests[at].widened(spreads[at])));
    }

    /// Moves a `part` of these neurons' intervals, in the latest layer, into new symbols.
    fn add_symbols(
        &mut self,
        neurons: &[usize],
        rests: &mut [Interval],
        part: impl Fn(usize, Interval) -> Interval,
    ) {
        let layer = self.spreads.len() - 1;
        for some in neurons.chunks(SYMBOLS) {
            let mut sheet = Sheet::zeros(some.iter().map(|&neuron| neuron as u32).collect());
            for (lane, (neuron, row)) in sheet.iter_mut().enumerate() {
                let (centre, radius) = part(neuron, rests[neuron]).ball();
                row.0[lane] = radius;
                self.spreads[layer][neuron] = round::sum(self.spreads[layer][neuron], radius).1;
                rests[neuron] = if layer == 0 {
                    Interval::point(centre)
                } else {
                    rests[neuron] + Interval::point(centre)
                };
            }
            self.batches.push((0..layer).map(|_| Sheet::default()).chain([sheet]).collect());
        }
    }

    /// An operand's interval, with room for so many roundings of each multiple that is computed from its own.
    fn padded(&self, layer: usize, neuron: usize, roundings: usize) -> Interval {
        let spread = self.spreads[layer][neuron];
        let room =
            if spread == 0.0 { 0.0 } else { spread * round::relative_error(roundings) + round::UNDERFLOW };
        self.rests[layer][neuron].widened(room)
    }

    fn advance(&mut self, relaxed: &Relaxed, layer: usize) {
        let Layer { operator, operands, layout } = &relaxed.layers[layer];
        let (x, all) = (operands[0], 0..layout.size());
        // For an operator with lines: each slope, and what it leaves.
        let (mut slopes, mut left) = (Vec::new(), Vec::new());
        let mut rests: Vec<Interval> = match operator {
            Operator::Convolve(by) => {
                let roundings = sparse_roundings(by.fan_in());
                let padded: Vec<Interval> =
                    (0..self.rests[x].len()).map(|at| self.padded(x, at, roundings)).collect();
                by.enclose(&padded, relaxed.threads)
            }
            Operator::Add => all.map(|at| self.padded(x, at, 1) + self.padded(operands[1], at, 1)).collect(),
            _ => {
                let parts = relaxed.map(all.collect(), |neuron| {
                    let (Some(source), lines) = relaxed.linearise(layer, neuron, true) else {
                        return (0.0, Interval::ZERO, Interval::ZERO);
                    };
                    let (slope, left) = lines.parallel(relaxed.bounds[x].deviations[source]);
                    // The multiples can underflow as they are scaled, so that room comes after the slope.
                    let room =
                        if slope == 0.0 || self.spreads[x][source] == 0.0 { 0.0 } else { round::UNDERFLOW };
                    (slope, left, self.padded(x, source, 1).scaled(slope).widened(room))
                });
                let keep = |(_, (slope, own, rest))| {
                    slopes.push(slope);
                    left.push(own);
                    rest
                };
                parts.into_iter().map(keep).collect()
            }
        };
        self.push_batches(relaxed, layer, &slopes);
        let is_bent = relaxed.layers[layer].is_bent();
        let is_loose = |&at: &usize| is_bent && left[at].width() > 0.0 && left[at].is_bounded();
        let chosen: Vec<usize> = (0..left.len()).filter(is_loose).collect();
        self.add_symbols(&chosen, &mut rests, |neuron, _| left[neuron]);
        chosen.into_iter().for_each(|neuron| left[neuron] = Interval::ZERO);
        rests.iter_mut().zip(left).for_each(|(rest, left)| *rest = *rest + left);
        self.rests.push(rests);
        relaxed.layers.spent_by(layer).for_each(|x| (self.rests[x], self.spreads[x]) = Default::default());
    }

    /// Takes each batch through a layer, and finds the spreads.
    fn push_batches(&mut self, relaxed: &Relaxed, layer: usize, slopes: &[f64]) {
        let Layer { operator, operands, layout } = &relaxed.layers[layer];
        let (workers, threads) =
            if self.batches.len() == 1 { (1, relaxed.threads) } else { (relaxed.threads, 1) };
        let is_kept = |neuron: usize| slopes.get(neuron).is_none_or(|&slope| slope != 0.0);
        let (mut sums, count) = (vec![vec![0.0; layout.size()]; workers], SYMBOLS * self.batches.len());
        pool::map(&mut self.batches, &mut sums, |sums, batch| {
            let first = &batch[operands[0]];
            let mut neurons = match operator {
                Operator::Convolve(by) => first.reach(by, |_| true),
                Operator::MaxPool(_) | Operator::Gather(_) => {
                    let is_read = |source| find(&first.neurons, source, 0).is_some();
                    let all = (0..layout.size())
                        .filter(|&at| is_kept(at) && relaxed.source(layer, at).is_some_and(is_read));
                    all.map(|neuron| neuron as u32).collect()
                }
                _ => distinct(operands.iter().flat_map(|&x| &batch[x].neurons).copied().collect()),
            };
            neurons.retain(|&neuron| is_kept(neuron as usize));
            let mut sheet = relaxed.linear_part(layer, batch, neurons, threads);
            vectorise(
                #[inline(always)]
                || {
                    for (neuron, row) in sheet.iter_mut() {
                        *row = *row * slopes.get(neuron).copied().unwrap_or(1.0);
                        sums[neuron] += sum_of_magnitudes(row);
                    }
                },
            );
            batch.push(sheet);
            Some(())
        });
        let total = |neuron: usize| sums.iter().map(|own| own[neuron]).sum::<f64>();
        self.spreads
            .push((0..layout.size()).map(|at| total(at) * (1.0 + round::relative_error(count))).collect());
    }

    fn rows(&self) -> usize {
        self.batches.iter().flatten().map(|sheet| sheet.rows.len()).sum()
    }

    /// The inputs have the first symbols. A loose neuron's gap is shared among them by their multiples in its operand.
    fn add_smears(&mut self, relaxed: &Relaxed, layer: usize) {
        let (x, mut own) = (relaxed.layers[layer].operands[0], vec![0.0; self.smears.len()]);
        for (batch, smears) in self.batches.iter().zip(own.chunks_mut(SYMBOLS)) {
            for (neuron, row) in batch[x].iter().filter(|&(neuron, _)| relaxed.is_loose(layer, neuron)) {
                let share =
                    f64::from(relaxed.gap(layer, neuron)) / relaxed.bounds[x].deviations[neuron].width();
                smears.iter_mut().zip(row.0).for_each(|(smear, multiple)| *smear += share * multiple.abs());
            }
        }
        let total: f64 = own.iter().sum();
        self.smears
            .iter_mut()
            .zip(own)
            .filter(|_| total.is_normal())
            .for_each(|(smear, own)| *smear += own / total);
    }
}

#[inline(always)]
fn sum_of_magnitudes(row: &Packet<f64, SYMBOLS>) -> f64 {
    let sizes = row.abs().0;
    let quarters: [f64; 4] =
        std::array::from_fn(|at| (sizes[at] + sizes[at + 4]) + (sizes[at + 8] + sizes[at + 12]));
    (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
}
