//! A convolution of any geometry. A dense layer is one with a single position, and a sum pool one with a group
//! for each channel.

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
        // A band of filters at a time, since they lie far apart in the source and side by side here.
        const BAND: usize = 16;
        let mut weights = vec![0.0; groups * kernel_size * channels * filters];
        for (group, first) in
            (0..groups).flat_map(|group| (0..filters).step_by(BAND).map(move |at| (group, at)))
        {
            for (channel, kernel) in (0..channels).flat_map(|own| (0..kernel_size).map(move |at| (own, at))) {
                let row = &mut weights[((group * kernel_size + kernel) * channels + channel) * filters..];
                for (filter, stored) in (first..filters.min(first + BAND)).zip(&mut row[first..]) {
                    *stored = weight([group, kernel, channel, filter]);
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
