//! Products of single-precision weights with a few of their operands, as a convolution needs them where most
//! neurons are off or out of reach.

use pulp::{Arch, Simd, WithSimd};

use super::vectorised;
use crate::numbers::packet::{Float, Packet};
use crate::numbers::{Interval, round};

/// So many products are summed before they are added to their target. Their operands fit the first-level cache.
const DEPTH: usize = 96;

/// A row of lanes, and its part of the place of a weight. The weight between two rows lies at the sum of their parts.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub row: u32,
    pub offset: u32,
}

/// A type of float, with its SIMD vectors.
pub trait Lane: Float + Send + Sync {
    type Vector<S: Simd>: Copy;

    fn vectors<S: Simd>(lanes: &[Self]) -> &[Self::Vector<S>];
    fn vectors_mut<S: Simd>(lanes: &mut [Self]) -> &mut [Self::Vector<S>];
    fn splat<S: Simd>(simd: S, value: f32) -> Self::Vector<S>;
    fn add_vectors<S: Simd>(simd: S, operands: [Self::Vector<S>; 2]) -> Self::Vector<S>;
    fn mul_add_vectors<S: Simd>(simd: S, operands: [Self::Vector<S>; 3]) -> Self::Vector<S>;
}

macro_rules! lane {
    ($float:ty, $vector:ident, $view:ident, $view_mut:ident, $splat:ident, $add:ident, $mul_add:ident) => {
        impl Lane for $float {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn vectors<S: Simd>(lanes: &[Self]) -> &[S::$vector] {
                S::$view(lanes).0
            }

            #[inline(always)]
            fn vectors_mut<S: Simd>(lanes: &mut [Self]) -> &mut [S::$vector] {
                S::$view_mut(lanes).0
            }

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: f32) -> S::$vector {
                simd.$splat(value.into())
            }

            #[inline(always)]
            fn add_vectors<S: Simd>(simd: S, [a, b]: [S::$vector; 2]) -> S::$vector {
                simd.$add(a, b)
            }

            #[inline(always)]
            fn mul_add_vectors<S: Simd>(simd: S, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                simd.$mul_add(a, b, c)
            }
        }
    };
}

lane!(f32, f32s, as_simd_f32s, as_mut_simd_f32s, splat_f32s, add_f32s, mul_add_e_f32s);
lane!(f64, f64s, as_simd_f64s, as_mut_simd_f64s, splat_f64s, add_f64s, mul_add_e_f64s);

/// Adds the weighted sum of the sources to each target. A packet fills two cache lines.
pub struct SparseProduct<'a, T, const N: usize> {
    pub weights: &'a [f32],
    pub sources: (&'a [Entry], &'a [Packet<T, N>]),
    pub targets: (&'a [Entry], &'a mut [Packet<T, N>]),
}

/// The most roundings that one term of a [`SparseProduct`] with so many sources goes through.
pub fn sparse_roundings(sources: usize) -> usize {
    sources.min(DEPTH) + sources.div_ceil(DEPTH) + 1
}

impl<T: Lane, const N: usize> WithSimd for SparseProduct<'_, T, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let is_wide = size_of::<Packet<T, N>>() == 2 * size_of::<T::Vector<S>>();
        for sources in self.sources.0.chunks(DEPTH) {
            let mut targets = self.targets.0;
            while !targets.is_empty() {
                targets = match (is_wide, targets.len()) {
                    (true, 8..) => self.tile::<S, 2, 8>(simd, sources, targets),
                    (true, 4..) => self.tile::<S, 2, 4>(simd, sources, targets),
                    (true, 2..) => self.tile::<S, 2, 2>(simd, sources, targets),
                    (true, _) => self.tile::<S, 2, 1>(simd, sources, targets),
                    (false, 2 | 4) => self.tile::<S, 4, 2>(simd, sources, targets),
                    (false, 3..) => self.tile::<S, 4, 3>(simd, sources, targets),
                    (false, _) => self.tile::<S, 4, 1>(simd, sources, targets),
                };
            }
        }
    }
}

impl<T: Lane, const N: usize> SparseProduct<'_, T, N> {
    pub fn run(self) {
        Arch::new().dispatch(self);
    }

    /// Keeps `V` vectors of the first `R` targets in registers while the sources go by. Gives the other targets.
    #[inline(always)]
    fn tile<'a, S: Simd, const V: usize, const R: usize>(
        &mut self,
        simd: S,
        sources: &[Entry],
        targets: &'a [Entry],
    ) -> &'a [Entry] {
        let (targets, others) =
            targets.split_first_chunk::<R>().expect("the tile is no larger than what is left");
        let columns = targets.map(|target| target.offset as usize);
        // With the last column known, the inner loop has one bounds check for all weights.
        let last = columns.into_iter().fold(0, usize::max);
        for first in (0..size_of::<Packet<T, N>>() / size_of::<T::Vector<S>>()).step_by(V) {
            let mut sums = [[T::splat(simd, 0.0); V]; R];
            for source in sources {
                let weights = &self.weights[source.offset as usize..=source.offset as usize + last];
                let row = &T::vectors::<S>(&self.sources.1[source.row as usize].0)[first..first + V];
                let weights = columns.map(|column| T::splat(simd, weights[column.min(last)]));
                for vector in 0..V {
                    for target in 0..R {
                        let sum = &mut sums[target][vector];
                        *sum = T::mul_add_vectors(simd, [weights[target], row[vector], *sum]);
                    }
                }
            }
            for (target, sums) in targets.iter().zip(sums) {
                let row = T::vectors_mut::<S>(&mut self.targets.1[target.row as usize].0);
                for (stored, sum) in row[first..first + V].iter_mut().zip(sums) {
                    *stored = T::add_vectors(simd, [*stored, sum]);
                }
            }
        }
        others
    }
}

/// Rigorous products of a matrix with a sparse vector of intervals, in midpoint and radius form.
#[derive(Default)]
pub struct SparseVector {
    /// For each operand: where its weights begin, its midpoint and its radius.
    operands: Vec<(usize, f64, f64)>,
}

impl SparseVector {
    /// The weights of this operand, one for each result, begin at `offset`.
    #[inline]
    pub fn push(&mut self, offset: usize, range: Interval) {
        if range.lo != 0.0 || range.hi != 0.0 {
            let centre = 0.5 * (range.lo + range.hi);
            self.operands.push((offset, centre, (range.hi - centre).max(centre - range.lo)));
        }
    }

    /// Encloses each result, and removes the operands. Without any, the results are exactly zero.
    pub fn multiply(&mut self, weights: &[f32], results: &mut [Interval]) {
        if self.operands.is_empty() {
            return results.fill(Interval::ZERO);
        }
        // This share covers both sums, the rounding of the radii, and that of the results' ends.
        let error = round::relative_error(self.operands.len());
        for (_, centre, radius) in &mut self.operands {
            *radius += error * (centre.abs() + *radius);
        }
        enclose(weights, &self.operands, results);
        self.operands.clear();
    }
}

vectorised! {
    fn enclose<'a>(_simd, weights: &'a [f32], operands: &'a [(usize, f64, f64)], results: &'a mut [Interval]) -> () {
        let mut first = 0;
        while first < results.len() {
            first += match results.len() - first {
                16.. => enclose_some::<16>(&weights[first..], operands, &mut results[first..]),
                8.. => enclose_some::<8>(&weights[first..], operands, &mut results[first..]),
                _ => enclose_some::<1>(&weights[first..], operands, &mut results[first..]),
            };
        }
    }
}

/// Fills the first `W` results, and returns `W`.
#[inline(always)]
fn enclose_some<const W: usize>(
    weights: &[f32],
    operands: &[(usize, f64, f64)],
    results: &mut [Interval],
) -> usize {
    let [mut centres, mut radii] = [[0.0; W]; 2];
    for &(offset, centre, radius) in operands {
        let weights = &weights[offset..offset + W];
        for at in 0..W {
            centres[at] += f64::from(weights[at]) * centre;
            radii[at] += f64::from(weights[at]).abs() * radius;
        }
    }
    for at in 0..W {
        let radius = radii[at] + round::UNDERFLOW;
        let range = Interval::closed(centres[at] - radius, centres[at] + radius);
        results[at] = if range.lo.is_finite() && range.hi.is_finite() { range } else { Interval::ENTIRE };
    }
    W
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numbers::tests::exact;

    /// Small whole numbers make every sum exact, in any order and with or without fused steps.
    fn compare_with_plain_loop<T: Lane, const N: usize>(run: impl Fn(SparseProduct<T, N>)) {
        let mut random = fastrand::Rng::with_seed(N as u64);
        for (height, width) in (0..=17).map(|width| (5, width)).chain([(0, 3), (2 * DEPTH + 7, 11)]) {
            let weights: Vec<f32> = (0..height * width).map(|_| random.i8(..).into()).collect();
            let mut rows = |count| {
                Vec::from_iter(
                    (0..count).map(|_| Packet::<T, N>::from_fn(|_| T::narrow(random.i8(..).into()))),
                )
            };
            let (sources, before) = (rows(height), rows(width));
            let entries = |count: usize, step: usize| {
                Vec::from_iter(
                    (0..count).rev().map(|row| Entry { row: row as u32, offset: (row * step) as u32 }),
                )
            };
            let mut after = before.clone();
            let targets = (&entries(width, 1)[..], &mut after[..]);
            run(SparseProduct { weights: &weights, sources: (&entries(height, width), &sources), targets });
            for (target, lane) in (0..width).flat_map(|target| (0..N).map(move |lane| (target, lane))) {
                let product =
                    |row: usize| f64::from(weights[row * width + target]) * sources[row].0[lane].into();
                let expected = before[target].0[lane].into() + (0..height).map(product).sum::<f64>();
                assert_eq!(after[target].0[lane].into(), expected, "{height} x {width}");
            }
        }
    }

    fn compare_both_types(simd: impl Simd) {
        compare_with_plain_loop::<f32, 32>(|product| product.with_simd(simd));
        compare_with_plain_loop::<f64, 16>(|product| product.with_simd(simd));
    }

    #[test]
    fn every_instruction_set_agrees_with_a_plain_loop() {
        compare_both_types(pulp::Scalar::new());
        #[cfg(target_arch = "x86_64")]
        {
            pulp::x86::V3::try_new().into_iter().for_each(compare_both_types);
            pulp::x86::V4::try_new().into_iter().for_each(compare_both_types);
        }
        #[cfg(target_arch = "aarch64")]
        pulp::aarch64::Neon::try_new().into_iter().for_each(compare_both_types);
    }

    #[test]
    fn a_sparse_vector_encloses_the_exact_sums() {
        let (mut random, mut vector) = (fastrand::Rng::with_seed(1), SparseVector::default());
        for (length, width) in (0..40).zip((1..30).cycle()) {
            let mut draw = || (random.f64() - 0.5) * 2f64.powi(random.i32(-9..9));
            let weights: Vec<f32> = (0..length * width).map(|_| draw() as f32).collect();
            let values: Vec<f64> = (0..length).map(|_| draw()).collect();
            values
                .iter()
                .enumerate()
                .for_each(|(at, &value)| vector.push(at * width, Interval::point(value)));
            let mut results = vec![Interval::EMPTY; width];
            vector.multiply(&weights, &mut results);
            for (column, range) in results.into_iter().enumerate() {
                let product = |at: usize| &exact(weights[at * width + column].into()) * &exact(values[at]);
                let sum = (0..length).map(product).fold(exact(0.0), |sum, product| &sum + &product);
                assert!(
                    sum.enclosure().is_subset(range) && range.width() < 1e-7,
                    "{range} for {length} terms"
                );
            }
        }
    }
}
