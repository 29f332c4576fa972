//! The values or coefficients of some neurons of one layer, in each of several lanes.

use std::ops::Range;

use bitvec::vec::BitVec;

use crate::formula::tensor::Convolution;
use crate::numbers::kernel::{Entry, Lane, SparseProduct, vectorise};
use crate::numbers::packet::Packet;
use crate::pool;
use crate::solver::tunables::MIN_SHARED_ROW_WORK;

/// The objectives or points of one pass.
pub const LANES: usize = 32;

pub type Row = Packet<f32, LANES>;

/// The neurons that it leaves out are zero. Those of a convolution's receptive field make a patch.
#[derive(Clone)]
pub struct Sheet<T = f32, const N: usize = LANES> {
    /// They rise strictly.
    pub neurons: Vec<u32>,
    pub rows: Vec<Packet<T, N>>,
}

impl<T, const N: usize> Default for Sheet<T, N> {
    fn default() -> Self {
        Self { neurons: Vec::new(), rows: Vec::new() }
    }
}

impl<T: Lane, const N: usize> Sheet<T, N> {
    pub fn zeros(neurons: Vec<u32>) -> Self {
        Self { rows: vec![Packet::ZERO; neurons.len()], neurons }
    }

    /// From a neuron, a lane and a value each. Values in one place are added.
    pub fn of(entries: impl Iterator<Item = (u32, usize, T)> + Clone) -> Self {
        let mut sheet = Self::zeros(distinct(entries.clone().map(|(neuron, ..)| neuron).collect()));
        for (neuron, lane, value) in entries {
            let stored = &mut sheet.rows[sheet.neurons.partition_point(|&other| other < neuron)].0[lane];
            *stored = *stored + value;
        }
        sheet
    }

    pub fn is_empty(&self) -> bool {
        self.neurons.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &Packet<T, N>)> {
        self.neurons.iter().map(|&neuron| neuron as usize).zip(&self.rows)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (usize, &mut Packet<T, N>)> {
        self.neurons.iter().map(|&neuron| neuron as usize).zip(&mut self.rows)
    }

    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        let first = self.neurons.iter().take_while(|&&neuron| keep(neuron as usize)).count();
        let mut length = first;
        for at in first..self.neurons.len() {
            if keep(self.neurons[at] as usize) {
                (self.neurons[length], self.rows[length]) = (self.neurons[at], self.rows[at]);
                length += 1;
            }
        }
        self.neurons.truncate(length);
        self.rows.truncate(length);
    }

    pub fn add(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else if !other.is_empty() {
            let (mut larger, mut smaller) = (std::mem::take(self), other);
            if larger.neurons.len() < smaller.neurons.len() {
                std::mem::swap(&mut larger, &mut smaller);
            }
            let all = distinct([&larger.neurons[..], &smaller.neurons].concat());
            *self = if all.len() == larger.neurons.len() { larger } else { larger.pick(all, Some) };
            self.add_rows(smaller.iter());
        }
    }

    /// Each of these neurons is in the sheet.
    pub fn add_rows<'a>(&mut self, rows: impl Iterator<Item = (usize, &'a Packet<T, N>)>)
    where
        T: 'a,
    {
        vectorise(
            #[inline(always)]
            || {
                let mut place = 0;
                for (neuron, &row) in rows {
                    place = find(&self.neurons, neuron, place).expect("the sheet has the neuron");
                    self.rows[place] = self.rows[place] + row;
                }
            },
        );
    }

    /// A sheet of these neurons, each with the row of its `source` here.
    pub fn pick(&self, neurons: Vec<u32>, source: impl Fn(usize) -> Option<usize>) -> Self {
        let mut last = 0;
        let row = |&neuron: &u32| {
            let place = source(neuron as usize).and_then(|source| find(&self.neurons, source, last));
            place.inspect(|&place| last = place).map_or(Packet::ZERO, |place| self.rows[place])
        };
        Self { rows: neurons.iter().map(row).collect(), neurons }
    }

    /// For reading the rows in any order.
    pub fn indexed(&self) -> Indexed<'_, T, N> {
        let first = self.neurons.first().map_or(0, |&first| first as usize);
        let mut places = vec![u32::MAX; self.neurons.last().map_or(0, |&last| last as usize + 1 - first)];
        self.neurons.iter().zip(0..).for_each(|(&neuron, place)| places[neuron as usize - first] = place);
        Indexed { rows: &self.rows, first, places }
    }

    /// The adjoint of [`Self::pick`]: each row is added to that of its `source`.
    pub fn scattered(&self, source: impl Fn(usize) -> Option<usize>) -> Self {
        let moved = || self.iter().filter_map(|(neuron, row)| Some((source(neuron)?, row)));
        let mut sheet = Self::zeros(distinct(moved().map(|(neuron, _)| neuron as u32).collect()));
        sheet.add_rows(moved());
        sheet
    }

    /// Calls `visit` for each run of neurons that share their position and their group. It gets the number of that
    /// *slab*, where each has `width` neurons, and the places of the run.
    fn for_slabs(neurons: &[u32], width: usize, mut visit: impl FnMut(usize, Range<usize>)) {
        let mut start = 0;
        while let Some(&first) = neurons.get(start) {
            let slab = first / width as u32;
            let count =
                neurons[start..].iter().take_while(|&&neuron| neuron < (slab + 1) * width as u32).count();
            visit(slab as usize, start..start + count);
            start += count;
        }
    }

    /// The convolution's results that read a neuron of this sheet, and that `keep` accepts.
    pub fn reach(&self, by: &Convolution, keep: impl Fn(usize) -> bool) -> Vec<u32> {
        let mut is_reached: BitVec = BitVec::repeat(false, by.fields.positions() * by.groups);
        Self::for_slabs(&self.neurons, by.channels, |slab, _| {
            let (position, group) = (slab / by.groups, slab % by.groups);
            by.readers
                .of(position)
                .iter()
                .for_each(|tap| is_reached.set(tap.position as usize * by.groups + group, true));
        });
        let (mut neurons, mut length) = (vec![0; is_reached.count_ones() * by.filters], 0);
        for neuron in is_reached.iter_ones().flat_map(|slab| slab * by.filters..(slab + 1) * by.filters) {
            // Without a branch, which no processor could predict.
            neurons[length] = neuron as u32;
            length += usize::from(keep(neuron));
        }
        neurons.truncate(length);
        neurons
    }

    /// These results of the convolution, without its biases.
    pub fn convolved(&self, by: &Convolution, neurons: Vec<u32>, threads: usize) -> Self {
        let mut result = Self::zeros(neurons);
        let Some(first_slab) = self.neurons.first().map(|&first| first as usize / by.channels) else {
            return result;
        };
        // For each slab from the first on, where its operands begin.
        let (mut starts, mut operands) = (Vec::new(), Vec::with_capacity(self.neurons.len()));
        Self::for_slabs(&self.neurons, by.channels, |slab, places| {
            starts.resize(slab - first_slab + 1, places.start);
            let offset = |row: usize| (self.neurons[row] as usize - slab * by.channels) * by.filters;
            operands.extend(places.map(|row| Entry { row: row as u32, offset: offset(row) as u32 }));
        });
        starts.push(operands.len());
        let compute = |(sources, targets): &mut (Vec<Entry>, Vec<Entry>),
                       (neurons, rows): (&[u32], &mut [_])| {
            Self::for_slabs(neurons, by.filters, |slab, places| {
                let (position, group) = (slab / by.groups, slab % by.groups);
                sources.clear();
                for tap in by.fields.of(position) {
                    let slab = (tap.position as usize * by.groups + group).checked_sub(first_slab);
                    if let Some(&[start, end]) = slab.and_then(|slab| starts.get(slab..slab + 2)) {
                        let base = by.offset(group, tap.kernel, 0) as u32;
                        sources.extend(
                            operands[start..end]
                                .iter()
                                .map(|own| Entry { offset: base + own.offset, ..*own }),
                        );
                    }
                }
                targets.clear();
                let first = (slab * by.filters) as u32;
                targets.extend(places.map(|row| Entry { row: row as u32, offset: neurons[row] - first }));
                SparseProduct {
                    weights: &by.weights,
                    sources: (sources, &self.rows),
                    targets: (targets, rows),
                }
                .run();
            });
            Some(())
        };
        let work = result.neurons.len() * by.fan_in().min(self.neurons.len());
        let jobs = if threads > 1 && work >= MIN_SHARED_ROW_WORK { 4 * threads } else { 1 };
        let size = result.neurons.len().div_ceil(jobs).max(1);
        let parts = result.neurons.chunks(size).zip(result.rows.chunks_mut(size));
        pool::map(parts, &mut vec![Default::default(); threads.min(jobs)], compute);
        result
    }
}

/// A sheet, with the place of each neuron from its first to its last.
pub struct Indexed<'a, T, const N: usize> {
    rows: &'a [Packet<T, N>],
    first: usize,
    places: Vec<u32>,
}

impl<T: Lane, const N: usize> Indexed<'_, T, N> {
    #[inline(always)]
    pub fn row(&self, neuron: usize) -> Packet<T, N> {
        let place = self.places.get(neuron.wrapping_sub(self.first));
        place.and_then(|&place| self.rows.get(place as usize)).copied().unwrap_or(Packet::ZERO)
    }
}

/// Sorted, and each once.
pub fn distinct(mut neurons: Vec<u32>) -> Vec<u32> {
    // This sort merges runs that are in order already.
    neurons.sort();
    neurons.dedup();
    neurons
}

/// The place of a neuron in a sorted list. It mostly lies just after the `last` one that was sought.
#[inline(always)]
pub fn find(neurons: &[u32], neuron: usize, last: usize) -> Option<usize> {
    let near = neurons.get(last..)?.iter().take(8).position(|&other| other as usize >= neuron);
    match near.map(|steps| (steps, neurons[last + steps] as usize)) {
        Some((steps, found)) if found == neuron => Some(last + steps),
        Some((1.., _)) => None,
        _ => neurons.binary_search(&(neuron as u32)).ok(),
    }
}
