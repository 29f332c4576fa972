//! A convolution of any geometry. A dense layer is one with a single position, and a sum pool one with a group
//! for each channel.

use std::ops::Range;
use std::sync::OnceLock;

use crate::numbers::Interval;
use crate::numbers::kernel::SparseVector;
use crate::pool;

/// Starting a thread pays from about this many multiplications.
const MIN_SHARED_WORK: usize = 2_000_000;

/// A kernel element, and the position that it connects to.
#[derive(Clone, Copy, Debug)]
pub struct Tap {
    pub kernel: u32,
    pub position: u32,
}

/// The taps of each position, no two of which have the same kernel element.
#[derive(Clone, Debug)]
pub struct Fields {
    starts: Vec<usize>,
    taps: Vec<Tap>,
}

impl<Field: IntoIterator<Item = Tap>> FromIterator<Field> for Fields {
    fn from_iter<I: IntoIterator<Item = Field>>(fields: I) -> Self {
        let (mut starts, mut taps) = (vec![0], Vec::new());
        for field in fields {
            taps.extend(field);
            starts.push(taps.len());
        }
        Self { starts, taps }
    }
}

impl Fields {
    pub fn positions(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn of(&self, position: usize) -> &[Tap] {
        &self.taps[self.starts[position]..self.starts[position + 1]]
    }

    pub fn longest(&self) -> usize {
        (0..self.positions()).map(|position| self.of(position).len()).max().unwrap_or(0)
    }

    /// The same taps from their other ends, of which there are so many.
    fn reversed(&self, positions: usize) -> Self {
        let mut fields = vec![Vec::new(); positions];
        for position in 0..self.positions() {
            for tap in self.of(position) {
                fields[tap.position as usize].push(Tap { position: position as u32, ..*tap });
            }
        }
        fields.into_iter().collect()
    }
}

#[derive(Debug)]
pub struct Convolution {
    pub groups: usize,
    /// In each group.
    pub channels: usize,
    pub filters: usize,
    pub kernel_size: usize,
    /// For each position of the result, and for each of the operand.
    pub fields: Fields,
    pub readers: Fields,
    /// By group, kernel element, channel and filter. All are finite.
    pub weights: Vec<f32>,
    /// For each channel of the result.
    pub biases: Vec<f32>,
    transposed: OnceLock<Box<Self>>,
}

impl Convolution {
    /// Without biases. `weight` takes a group, a kernel element, a channel and a filter.
    pub fn new(
        [groups, kernel_size, channels, filters]: [usize; 4],
        fields: Fields,
        operand_positions: usize,
        weight: impl Fn([usize; 4]) -> f32,
    ) -> Self {
        let mut weights = vec![0.0; groups * kernel_size * channels * filters];
        // Tile by tile, since the source may run along any of the axes, and both orders have to stay in the cache.
        for (group, kernels) in
            runs(kernel_size, 16).flat_map(|run| (0..groups).map(move |at| (at, run.clone())))
        {
            for (some_channels, some_filters) in
                runs(channels, 64).flat_map(|run| runs(filters, 64).map(move |other| (run.clone(), other)))
            {
                for (channel, kernel) in
                    some_channels.flat_map(|own| kernels.clone().map(move |at| (own, at)))
                {
                    let row = &mut weights[((group * kernel_size + kernel) * channels + channel) * filters..];
                    for (filter, stored) in some_filters.clone().zip(&mut row[some_filters.clone()]) {
                        *stored = weight([group, kernel, channel, filter]);
                    }
                }
            }
        }
        let (readers, biases) = (fields.reversed(operand_positions), vec![0.0; groups * filters]);
        Self {
            groups,
            channels,
            filters,
            kernel_size,
            fields,
            readers,
            weights,
            biases,
            transposed: OnceLock::new(),
        }
    }

    /// Where the weights of the filters begin.
    #[inline]
    pub fn offset(&self, group: usize, kernel: u32, channel: usize) -> usize {
        ((group * self.kernel_size + kernel as usize) * self.channels + channel) * self.filters
    }

    /// The adjoint map, which takes coefficients of the results to those of the operands.
    pub fn transposed(&self) -> &Self {
        self.transposed.get_or_init(|| {
            let sizes = [self.groups, self.kernel_size, self.filters, self.channels];
            let weight = |[group, kernel, filter, channel]: [usize; 4]| {
                self.weights[self.offset(group, kernel as u32, channel) + filter]
            };
            Box::new(Self::new(sizes, self.readers.clone(), self.fields.positions(), weight))
        })
    }

    /// The most summands of one result.
    pub fn fan_in(&self) -> usize {
        self.fields.longest() * self.channels
    }

    pub fn multiplications(&self) -> usize {
        self.fields.taps.len() * self.groups * self.channels * self.filters
    }

    /// The first neuron of the operand that a group reads through a tap.
    #[inline]
    pub fn first_operand(&self, tap: Tap, group: usize) -> usize {
        (tap.position as usize * self.groups + group) * self.channels
    }

    /// Encloses the results without the biases. One whose operands are all zero is exactly zero.
    pub fn enclose(&self, operands: &[Interval], threads: usize) -> Vec<Interval> {
        let mut results = vec![Interval::ZERO; self.fields.positions() * self.biases.len()];
        let threads = if self.multiplications() < MIN_SHARED_WORK { 1 } else { threads };
        let mut vectors: Vec<SparseVector> = (0..threads).map(|_| SparseVector::default()).collect();
        let slabs = (results.len() / self.filters).div_ceil(4 * threads);
        pool::map(
            results.chunks_mut(slabs * self.filters).zip(0..),
            &mut vectors,
            |vector, (results, part)| {
                for (results, slab) in results.chunks_mut(self.filters).zip(part * slabs..) {
                    let group = slab % self.groups;
                    for &tap in self.fields.of(slab / self.groups) {
                        let ranges = &operands[self.first_operand(tap, group)..][..self.channels];
                        for (channel, &range) in ranges.iter().enumerate() {
                            vector.push(self.offset(group, tap.kernel, channel), range);
                        }
                    }
                    vector.multiply(&self.weights, results);
                }
                Some(())
            },
        );
        results
    }
}

/// Divides `0..count` into runs of at most this length.
fn runs(count: usize, length: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(length).map(move |start| start..count.min(start + length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_beyond_one_tile_keep_their_places() {
        let sizes @ [_, kernels, channels, filters] = [2, 17, 65, 130];
        let place = |[group, kernel, channel, filter]: [usize; 4]| {
            (((group * kernels + kernel) * channels + channel) * filters + filter) as f32
        };
        let convolution = Convolution::new(sizes, Fields::from_iter([[]]), 0, place);
        assert!(convolution.weights.iter().enumerate().all(|(at, &weight)| weight == at as f32));
    }
}
