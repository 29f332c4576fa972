//! Products of two tensors: their bounds, and the passes through them.
//!
//! If a and b deviate from their centres a₀ and b₀ by s and t, then their product deviates by b₀·s + a₀·t + s·t.
//! The first two terms are the tangent plane, and intervals enclose the last.

use super::lines::Linearised;
use super::relaxed::Relaxed;
use super::sheet::Sheet;
use crate::formula::tensor::Product;
use crate::numbers::Interval;
use crate::numbers::kernel::{Lane, vectorise};
use crate::numbers::packet::Packet;
use crate::pool;
use crate::solver::theories::relaxation::lines::Line;
use crate::solver::tunables::MIN_SHARED_ROW_WORK;

/// A larger centre is no coefficient in single precision.
const MAX_CENTRE: f64 = 1e30;

impl Relaxed<'_> {
    /// The tangent plane's coefficient for whatever multiplies this neuron of an operand.
    #[inline(always)]
    pub fn factor(&self, operand: usize, neuron: usize) -> f32 {
        self.bounds[operand].centres[neuron].centre() as f32
    }

    /// Lines in the value of the tangent plane, and the sum of the magnitudes of that plane's terms.
    pub fn linearise_product(&self, layer: usize, product: Product, neuron: usize) -> (Linearised, f64) {
        let (mut plane, mut rest, mut reach) = (Interval::ZERO, Interval::ZERO, 0.0);
        for pair in product.pairs(neuron) {
            let [a, b] = [0, 1].map(|side| {
                let (x, at) = (self.layers[layer].operands[side], pair[side]);
                let (centre, deviation) = (self.bounds[x].centres[at], self.bounds[x].deviations[at]);
                (centre.magnitude() <= MAX_CENTRE && deviation.is_bounded()).then(|| {
                    let factor = f64::from(self.factor(x, at));
                    (factor, centre - Interval::point(factor), deviation)
                })
            });
            let (Some((a, a_error, s)), Some((b, b_error, t))) = (a, b) else {
                return (Linearised::within(Interval::ENTIRE), f64::INFINITY);
            };
            let terms = [s.scaled(b), t.scaled(a)];
            plane = plane + terms[0] + terms[1];
            rest = rest + a_error * t + (b_error + t) * s;
            reach += terms[0].magnitude() + terms[1].magnitude();
        }
        let [above, below] = [rest.hi, rest.lo].map(|offset| Line { slope: 1.0, offset });
        (Linearised { above, below, range: plane + rest }, reach)
    }
}

impl<T: Lane, const N: usize> Sheet<T, N> {
    /// These results of a product, where `summand` gives the term for each pair of factors.
    pub fn of_product(
        product: Product,
        neurons: Vec<u32>,
        threads: usize,
        summand: impl Fn([usize; 2]) -> Packet<T, N> + Sync,
    ) -> Self {
        let mut result = Self::zeros(neurons);
        let size = MIN_SHARED_ROW_WORK.div_ceil(2 * product.length);
        let parts = result.neurons.chunks(size).zip(result.rows.chunks_mut(size));
        pool::map(parts, &mut vec![(); threads], |(), (neurons, rows)| {
            vectorise(
                #[inline(always)]
                || {
                    for (&neuron, row) in neurons.iter().zip(rows) {
                        let mut sum = Packet::ZERO;
                        for pair in product.pairs(neuron as usize) {
                            sum = sum + summand(pair);
                        }
                        *row = sum;
                    }
                },
            );
            Some(())
        });
        result
    }

    /// From the coefficients of a product's results, those of its two operands. `factor` gives an operand's value at a neuron.
    pub fn through_product(
        &self,
        product: Product,
        threads: usize,
        factor: impl Fn(usize, usize) -> Packet<T, N> + Sync,
    ) -> Vec<Self> {
        let threads = if self.neurons.len() * product.length < MIN_SHARED_ROW_WORK / 2 { 1 } else { threads };
        pool::map(0..2, &mut vec![(); threads], |(), side| {
            let ([results, width], mut own) = (product.runs(side), Self::default());
            vectorise(
                #[inline(always)]
                || {
                    let mut run = 0..0;
                    for (neuron, &row) in self.iter() {
                        let first = neuron / results * width;
                        if !run.contains(&first) {
                            run = first..first + width;
                            own.neurons.extend(run.clone().map(|at| at as u32));
                            own.rows.resize(own.neurons.len(), Packet::ZERO);
                        }
                        let rows = &mut own.rows[own.neurons.len() - width..];
                        for pair in product.pairs(neuron) {
                            let sum = &mut rows[pair[side] - first];
                            *sum = *sum + row * factor(1 - side, pair[1 - side]);
                        }
                    }
                },
            );
            Some(own)
        })
    }
}
