//! Products of a block's weights with the rows of a [`Lanes`], in place.
//!
//! Unlike a matrix library, this reads and writes rows wherever they lie, so the weights are never
//! copied and rows that are known to be zero are simply left out.

use pulp::{Arch, Simd, WithSimd};

use super::Lanes;

/// Names a row of a [`Lanes`].
pub trait RowIndex: Copy {
    fn index(self) -> usize;
}

impl RowIndex for usize {
    fn index(self) -> usize {
        self
    }
}

#[derive(Clone, Debug, Default)]
pub struct Multiplier {
    /// A slice of the source rows, packed so that it stays in the first-level cache.
    panel: Lanes,
}

struct Product<'a, I> {
    weights: &'a [&'a [f64]],
    sources: &'a [I],
    targets: &'a [I],
    lanes: &'a mut Lanes,
    panel: &'a mut Lanes,
}

impl Multiplier {
    /// Adds `weights[i] · operands` to each `outputs[i]`.
    pub fn apply<I: RowIndex>(
        &mut self,
        weights: &[&[f64]],
        operands: &[I],
        outputs: &[I],
        lanes: &mut Lanes,
    ) {
        let product = Product { weights, sources: operands, targets: outputs, lanes, panel: &mut self.panel };
        Arch::new().dispatch(Call::<I, false>(product));
    }

    /// Adds the sum over `i` of `weights[i][j] * outputs[i]` to each `operands[j]`.
    pub fn apply_transposed<I: RowIndex>(
        &mut self,
        weights: &[&[f64]],
        operands: &[I],
        outputs: &[I],
        lanes: &mut Lanes,
    ) {
        let product = Product { weights, sources: outputs, targets: operands, lanes, panel: &mut self.panel };
        Arch::new().dispatch(Call::<I, true>(product));
    }
}

struct Call<'a, I, const TRANSPOSED: bool>(Product<'a, I>);

impl<I: RowIndex, const TRANSPOSED: bool> WithSimd for Call<'_, I, TRANSPOSED> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.0.run::<S, TRANSPOSED>(simd)
    }
}

impl<I: RowIndex> Product<'_, I> {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Small whole numbers make every sum exact, in any order and with or without fused steps.
    fn compare_with_plain_loop<S: Simd>(simd: S, (height, length): (usize, usize), width: usize) {
        let mut random = fastrand::Rng::with_seed((height * length + width) as u64);
        let mut numbers = |count| (0..count).map(|_| f64::from(random.i8(..))).collect::<Vec<_>>();
        let weights: Vec<_> = (0..height).map(|_| numbers(length)).collect();
        let weights: Vec<_> = weights.iter().map(Vec::as_slice).collect();
        // Three rows take no part, and must stay as they are.
        let mut expected: Vec<_> = (0..height + length + 3).map(|_| numbers(width)).collect();
        let mut variables: Vec<_> = (0..expected.len()).collect();
        random.shuffle(&mut variables);
        let (operands, outputs) = variables[3..].split_at(length);
        let (lanes, panel) = (&mut Lanes::default(), &mut Lanes::default());
        lanes.reshape(expected.len(), width);
        for (index, row) in expected.iter().enumerate() {
            lanes.row_mut(index)[..width].copy_from_slice(row);
        }

        for transposed in [false, true] {
            let (sources, targets) = if transposed { (outputs, operands) } else { (operands, outputs) };
            let product = Product { weights: &weights, sources, targets, lanes, panel };
            if transposed {
                product.run::<S, true>(simd)
            } else {
                product.run::<S, false>(simd)
            }
            for (t, target) in targets.iter().enumerate() {
                for (s, source) in sources.iter().enumerate() {
                    let weight = if transposed { weights[s][t] } else { weights[t][s] };
                    let [source, target] =
                        expected.get_disjoint_mut([source.index(), target.index()]).unwrap();
                    target.iter_mut().zip(source).for_each(|(sum, value)| *sum += weight * *value);
                }
            }
            for (index, row) in expected.iter().enumerate() {
                let found = &lanes.row(index)[..width];
                assert_eq!(found, row, "{simd:?}, {height} x {length}, transposed: {transposed}");
            }
        }
    }

    #[test]
    fn every_instruction_set_agrees_with_a_plain_loop() {
        // Empty, each remainder of a tile, and more sources than one panel holds.
        let small = (0..=9).flat_map(|size| [(size, 5), (5, size)]);
        for shape in small.chain([(1, 1), (17, 23), (67, 13), (11, 263)]) {
            for width in [1, 8, 13, 24, 32, 37, 56] {
                compare_with_plain_loop(pulp::Scalar::new(), shape, width);
                #[cfg(target_arch = "x86_64")]
                {
                    pulp::x86::V3::try_new().inspect(|&simd| compare_with_plain_loop(simd, shape, width));
                    pulp::x86::V4::try_new().inspect(|&simd| compare_with_plain_loop(simd, shape, width));
                }
                #[cfg(target_arch = "aarch64")]
                pulp::aarch64::Neon::try_new().inspect(|&simd| compare_with_plain_loop(simd, shape, width));
            }
        }
    }
}
