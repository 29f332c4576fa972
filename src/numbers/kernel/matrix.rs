//! Products of a block's weights with the rows of a [`Lanes`], in place.
//!
//! Unlike a matrix library, this reads and writes rows wherever they lie, so the weights are never
//! copied. Rows and columns that are known to be zero are simply left out.

use pulp::{Arch, Simd, WithSimd};

use super::Lanes;

/// Names a row of a [`Lanes`].
pub trait RowIndex: Copy {
    fn index(self) -> usize;

    /// As the operand at this position in its list: where its weight stands in a row of weights.
    #[inline(always)]
    fn column(self, position: usize) -> usize {
        position
    }
}

impl RowIndex for usize {
    fn index(self) -> usize {
        self
    }
}

/// An operand in a list that leaves some columns of the matrix out. The others keep their order.
#[derive(Clone, Copy, Debug)]
pub struct Column<I> {
    pub operand: I,
    pub column: u32,
}

/// The columns in which any of these rows is not zero, each with its `operand`.
pub fn nonzero_columns<'a, I>(
    rows: impl Iterator<Item = &'a [f64]>,
    operand: impl Fn(usize) -> I,
) -> Vec<Column<I>> {
    let mut is_used: Vec<bool> = Vec::new();
    for row in rows {
        is_used.resize(is_used.len().max(row.len()), false);
        is_used.iter_mut().zip(row).for_each(|(is_used, &entry)| *is_used |= entry != 0.0);
    }
    let used = (0..is_used.len()).filter(|&column| is_used[column]);
    used.map(|column| Column { operand: operand(column), column: column as u32 }).collect()
}

impl<I: RowIndex> RowIndex for Column<I> {
    #[inline(always)]
    fn index(self) -> usize {
        self.operand.index()
    }

    #[inline(always)]
    fn column(self, _: usize) -> usize {
        self.column as usize
    }
}

#[derive(Clone, Debug, Default)]
pub struct Multiplier {
    /// A slice of the source rows, packed so that it stays in the first-level cache.
    panel: Lanes,
}

struct Product<'a, I, J> {
    weights: &'a [&'a [f64]],
    sources: &'a [I],
    targets: &'a [J],
    lanes: &'a mut Lanes,
    panel: &'a mut Lanes,
}

impl Multiplier {
    /// Adds `weights[i] · operands` to each `outputs[i]`.
    pub fn apply<I: RowIndex, J: RowIndex>(
        &mut self,
        weights: &[&[f64]],
        operands: &[I],
        outputs: &[J],
        lanes: &mut Lanes,
    ) {
        let product = Product { weights, sources: operands, targets: outputs, lanes, panel: &mut self.panel };
        Arch::new().dispatch(Call::<I, J, false>(product));
    }

    /// Adds the sum over `i` of `weights[i][j] * outputs[i]` to each `operands[j]`.
    pub fn apply_transposed<I: RowIndex, J: RowIndex>(
        &mut self,
        weights: &[&[f64]],
        operands: &[I],
        outputs: &[J],
        lanes: &mut Lanes,
    ) {
        let product = Product { weights, sources: outputs, targets: operands, lanes, panel: &mut self.panel };
        Arch::new().dispatch(Call::<J, I, true>(product));
    }
}

struct Call<'a, I, J, const TRANSPOSED: bool>(Product<'a, I, J>);

impl<I: RowIndex, J: RowIndex, const TRANSPOSED: bool> WithSimd for Call<'_, I, J, TRANSPOSED> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.0.run::<S, TRANSPOSED>(simd)
    }
}

impl<I: RowIndex, J: RowIndex> Product<'_, I, J> {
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
        // Each column is clamped to the last, which changes none and spares the inner loops their bounds checks.
        if TRANSPOSED {
            let last = self.targets[target + T - 1].column(target + T - 1);
            let mut columns = [0; T];
            for (position, column) in (target..).zip(&mut columns) {
                *column = self.targets[position].column(position).min(last);
            }
            for (source, row) in panel.iter().zip(&self.weights[sources]) {
                let row = &row[..=last];
                for (sum, column) in sums.iter_mut().zip(columns) {
                    accumulate(simd, sum, row[column], source);
                }
            }
        } else {
            let last = self.sources[sources.end - 1].column(sources.end - 1);
            let mut rows: [&[f64]; T] = [&[]; T];
            for (row, weights) in rows.iter_mut().zip(&self.weights[target..target + T]) {
                *row = &weights[..=last];
            }
            for ((source, operand), position) in panel.iter().zip(&self.sources[sources.clone()]).zip(sources)
            {
                let column = operand.column(position).min(last);
                for (sum, row) in sums.iter_mut().zip(rows) {
                    accumulate(simd, sum, row[column], source);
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

        let columns = operands.iter().zip(0..).map(|(&operand, column)| Column { operand, column });
        let columns: Vec<_> = columns.filter(|_| width.is_multiple_of(2) || random.bool()).collect();

        for transposed in [false, true] {
            if transposed {
                Product { weights: &weights, sources: outputs, targets: &columns, lanes, panel }
                    .run::<S, true>(simd)
            } else {
                Product { weights: &weights, sources: &columns, targets: outputs, lanes, panel }
                    .run::<S, false>(simd)
            }
            for (&output, row) in outputs.iter().zip(&weights) {
                for &Column { operand, column } in &columns {
                    let pair = if transposed { [output, operand] } else { [operand, output] };
                    let [source, target] = expected.get_disjoint_mut(pair).unwrap();
                    target
                        .iter_mut()
                        .zip(source)
                        .for_each(|(sum, value)| *sum += row[column as usize] * *value);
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
