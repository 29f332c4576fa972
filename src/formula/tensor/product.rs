//! The product of two tensors that both vary.

/// The extents of a stack of matrix products. All matrices lie row by row, one after another.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub rows: usize,
    /// The number of summands in each result.
    pub length: usize,
    pub columns: usize,
}

impl Product {
    pub const BY_ELEMENT: Self = Self { rows: 1, length: 1, columns: 1 };

    /// For each summand of a result, the neurons of its two factors.
    #[inline(always)]
    pub fn pairs(self, neuron: usize) -> impl Iterator<Item = [usize; 2]> {
        let Self { rows, length, columns } = self;
        let (row, column) = (neuron / columns, neuron % columns);
        let first = [row * length, row / rows * length * columns + column];
        (0..length).map(move |step| [first[0] + step, first[1] + step * columns])
    }

    /// For one of the two operands: each run of so many results reads a run of so many of its neurons.
    pub fn runs(self, side: usize) -> [usize; 2] {
        let Self { rows, length, columns } = self;
        [[columns, length], [rows * columns, length * columns]][side]
    }
}
