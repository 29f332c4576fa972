//! Products of a block's weights with the rows of a [`Lanes`], in place.
//!
//! Unlike a matrix library, this reads and writes rows wherever they lie, so the weights are never
//! copied and rows that are known to be zero are simply left out.

use pulp::Simd;

use super::{Lanes, vectorised};
use crate::solver::literal::Var;

#[derive(Clone, Debug, Default)]
pub struct Multiplier {
    /// A slice of the source rows, packed so that it stays in the first-level cache.
    panel: Lanes,
}

struct Product<'a> {
    weights: &'a [&'a [f64]],
    sources: &'a [Var],
    targets: &'a [Var],
    lanes: &'a mut Lanes,
    panel: &'a mut Lanes,
}

impl Multiplier {
    /// Adds `weights[i] · operands` to each `outputs[i]`.
    pub fn apply(&mut self, weights: &[&[f64]], operands: &[Var], outputs: &[Var], lanes: &mut Lanes) {
        forward(Product { weights, sources: operands, targets: outputs, lanes, panel: &mut self.panel });
    }

    /// Adds the sum over `i` of `weights[i][j] * outputs[i]` to each `operands[j]`.
    pub fn apply_transposed(
        &mut self,
        weights: &[&[f64]],
        operands: &[Var],
        outputs: &[Var],
        lanes: &mut Lanes,
    ) {
        backward(Product { weights, sources: outputs, targets: operands, lanes, panel: &mut self.panel });
    }
}

vectorised! { fn forward<'a>(simd, product: Product<'a>) -> () { product.run::<S, false>(simd) } }
vectorised! { fn backward<'a>(simd, product: Product<'a>) -> () { product.run::<S, true>(simd) } }

impl Product<'_> {
    #[inline(always)]
    fn run<S: Simd, const TRANSPOSED: bool>(mut self, simd: S) {
        let vectors = self.lanes.width() / S::F64_LANES;
        // Transposed, each source is a stream of weights, and the prefetcher follows only so many.
        let depth = match (TRANSPOSED, self.lanes.width()) {
            (true, ..=16) => 24,
            (true, _) => 64,
            (false, ..=16) => 256,
            (false, _) => 96,
        };
        let depth = self.sources.len().div_ceil(self.sources.len().div_ceil(depth).max(1)).max(1);
        for start in (0..self.sources.len()).step_by(depth) {
            let sources = start..self.sources.len().min(start + depth);
            let mut first = 0;
            while first < vectors {
                first += match vectors - first {
                    4.. if S::REGISTER_COUNT >= 32 => {
                        self.strip::<S, TRANSPOSED, 4, 6>(simd, sources.clone(), first)
                    }
                    3 if S::REGISTER_COUNT >= 32 => {
                        self.strip::<S, TRANSPOSED, 3, 8>(simd, sources.clone(), first)
                    }
                    2.. => self.strip::<S, TRANSPOSED, 2, 6>(simd, sources.clone(), first),
                    _ => self.strip::<S, TRANSPOSED, 1, 8>(simd, sources.clone(), first),
                };
            }
        }
    }

    /// Handles `V` vectors of lanes from `first` on, `T` targets at a time, and returns `V`.
    #[inline(always)]
    fn strip<S: Simd, const TRANSPOSED: bool, const V: usize, const T: usize>(
        &mut self,
        simd: S,
        sources: std::ops::Range<usize>,
        first: usize,
    ) -> usize {
        self.panel.reshape(1, sources.len() * V * S::F64_LANES);
        let panel = self.panel.vectors_mut::<S>(0).as_chunks_mut::<V>().0;
        for (packed, source) in panel.iter_mut().zip(&self.sources[sources.clone()]) {
            packed.copy_from_slice(&self.lanes.vectors::<S>(source.index())[first..first + V]);
        }
        let mut target = 0;
        while target < self.targets.len() {
            target += match self.targets.len() - target {
                left if left >= T => self.tile::<S, TRANSPOSED, V, T>(simd, sources.clone(), first, target),
                2.. => self.tile::<S, TRANSPOSED, V, 2>(simd, sources.clone(), first, target),
                _ => self.tile::<S, TRANSPOSED, V, 1>(simd, sources.clone(), first, target),
            };
        }
        V
    }

    /// Keeps `T` targets of `V` vectors in registers while the sources go by, and returns `T`.
    #[inline(always)]
    fn tile<S: Simd, const TRANSPOSED: bool, const V: usize, const T: usize>(
        &mut self,
        simd: S,
        sources: std::ops::Range<usize>,
        first: usize,
        target: usize,
    ) -> usize {
        let panel = &self.panel.vectors::<S>(0).as_chunks::<V>().0[..sources.len()];
        let mut sums = [[simd.splat_f64s(0.0); V]; T];
        if TRANSPOSED {
            for (source, row) in panel.iter().zip(&self.weights[sources]) {
                for (sum, &weight) in sums.iter_mut().zip(&row[target..target + T]) {
                    accumulate(simd, sum, weight, source);
                }
            }
        } else {
            let mut rows: [&[f64]; T] = [&[]; T];
            for (row, weights) in rows.iter_mut().zip(&self.weights[target..target + T]) {
                *row = &weights[sources.start..][..panel.len()];
            }
            for (index, source) in panel.iter().enumerate() {
                for (sum, row) in sums.iter_mut().zip(rows) {
                    accumulate(simd, sum, row[index], source);
                }
            }
        }
        for (sum, target) in sums.iter().zip(&self.targets[target..target + T]) {
            for (stored, &sum) in
                self.lanes.vectors_mut::<S>(target.index())[first..first + V].iter_mut().zip(sum)
            {
                *stored = simd.add_f64s(*stored, sum);
            }
        }
        T
    }
}

#[inline(always)]
fn accumulate<S: Simd, const V: usize>(simd: S, sums: &mut [S::f64s; V], weight: f64, source: &[S::f64s; V]) {
    let weight = simd.splat_f64s(weight);
    for (sum, &source) in sums.iter_mut().zip(source) {
        *sum = simd.mul_add_e_f64s(weight, source, *sum);
    }
}
