//! A matrix with a row for each variable and a column, or lane, for each of several objectives
//! or sample points. Work on one variable then runs across the lanes in SIMD registers.

use pulp::Simd;

/// Widths are multiples of this many lanes: one cache line, and the widest register.
pub const GROUP: usize = 8;

#[derive(Debug, Default)]
pub struct Lanes {
    data: Vec<f64>,
    /// Where the first cache line begins.
    start: usize,
    width: usize,
}

/// Lanes are scratch space, so a copy starts empty.
impl Clone for Lanes {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Lanes {
    /// Makes room for `rows` rows of at least `lanes` lanes. Their content is arbitrary.
    pub fn reshape(&mut self, rows: usize, lanes: usize) {
        self.width = lanes.next_multiple_of(GROUP);
        if self.data.len() < rows * self.width + GROUP {
            self.data = vec![0.0; rows * self.width + GROUP];
            self.start = self.data.as_ptr().align_offset(GROUP * size_of::<f64>()) % GROUP;
        }
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &[f64] {
        &self.data[self.start + index * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, index: usize) -> &mut [f64] {
        &mut self.data[self.start + index * self.width..][..self.width]
    }

    pub fn clear(&mut self, rows: usize) {
        self.data[self.start..][..rows * self.width].fill(0.0);
    }

    #[inline(always)]
    pub fn add_multiple(&mut self, source: usize, factor: f64, target: usize) {
        let (source, target) = self.pair(source, target);
        target.iter_mut().zip(source).for_each(|(sum, value)| *sum += factor * value);
    }

    /// Two different rows: one to read, one to write.
    #[inline(always)]
    pub fn pair(&mut self, source: usize, target: usize) -> (&[f64], &mut [f64]) {
        let ranges = [source, target]
            .map(|index| self.start + index * self.width..self.start + (index + 1) * self.width);
        let [source, target] = self.data.get_disjoint_mut(ranges).expect("no variable is its own operand");
        (source, target)
    }

    #[inline(always)]
    pub fn vector_pair<S: Simd>(&mut self, source: usize, target: usize) -> (&[S::f64s], &mut [S::f64s]) {
        let (source, target) = self.pair(source, target);
        (S::as_simd_f64s(source).0, S::as_mut_simd_f64s(target).0)
    }

    #[inline(always)]
    pub fn vectors<S: Simd>(&self, index: usize) -> &[S::f64s] {
        S::as_simd_f64s(self.row(index)).0
    }

    #[inline(always)]
    pub fn vectors_mut<S: Simd>(&mut self, index: usize) -> &mut [S::f64s] {
        S::as_mut_simd_f64s(self.row_mut(index)).0
    }
}
