//! The dense tableau on which both simplex methods pivot.

/// Columns are stored in groups of this many rows, for the vector units.
const GROUP: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unknown {
    Variable(u32),
    /// The left side of the constraint with this number.
    Constraint(u32),
}

/// An unknown, with its present value and its bounds.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub unknown: Unknown,
    pub value: f64,
    pub lo: f64,
    pub hi: f64,
}

/// Says how each basic unknown, a row, moves with the nonbasic ones, the columns. The entries hold
/// the present values, so constant terms need no place.
#[derive(Clone, Debug, Default)]
pub struct Tableau {
    pub rows: Vec<Entry>,
    pub columns: Vec<Entry>,
    /// The reduced costs: the objective in terms of the columns. At an optimum they are the multipliers.
    pub costs: Vec<f64>,
    /// For each column, about 1 plus its sum of squares: the squared length of its edge.
    pub(super) lengths: Vec<f64>,
    /// Column after column, `height` apart, and padded with zeros.
    cells: Vec<f64>,
    height: usize,
}

impl Tableau {
    /// A tableau without rows, which has room for `rows` of them.
    pub(super) fn new(columns: Vec<Entry>, costs: Vec<f64>, rows: usize) -> Self {
        let height = rows.next_multiple_of(GROUP);
        let (lengths, cells) = (vec![1.0; columns.len()], vec![0.0; columns.len() * height]);
        Self { rows: Vec::with_capacity(rows), columns, costs, lengths, cells, height }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.rows.iter().chain(&self.columns)
    }

    /// The value of each of the `count` variables.
    pub fn point(&self, count: usize) -> Vec<f64> {
        let mut point = vec![0.0; count];
        for entry in self.entries() {
            if let Unknown::Variable(variable) = entry.unknown {
                point[variable as usize] = entry.value;
            }
        }
        point
    }

    /// How fast each row moves with this column.
    pub(super) fn rates(&self, column: usize) -> &[f64] {
        &self.cells[column * self.height..][..self.height]
    }

    /// Adds a variable in [-1, 1].
    pub fn add_variable(&mut self) {
        let unknown = Unknown::Variable(self.columns.len() as u32);
        self.columns.push(Entry { unknown, value: 1.0, lo: -1.0, hi: 1.0 });
        self.costs.push(0.0);
        self.lengths.push(1.0);
        self.cells.resize(self.columns.len() * self.height, 0.0);
    }

    /// Narrows a variable's range to one that still holds every feasible point.
    pub fn narrow(&mut self, variable: usize, [lo, hi]: [f64; 2]) {
        let mut entries = self.rows.iter_mut().chain(&mut self.columns);
        if let Some(entry) = entries.find(|entry| entry.unknown == Unknown::Variable(variable as u32)) {
            (entry.lo, entry.hi) = (lo.min(entry.value), hi.max(entry.value));
        }
    }

    /// Makes `factor * slopes · variables` the objective, and gives its present value.
    pub fn set_objective(&mut self, slopes: &[f64], factor: f64) -> f64 {
        let slope = |entry: &Entry| match entry.unknown {
            Unknown::Variable(variable) => slopes.get(variable as usize).map_or(0.0, |slope| factor * slope),
            Unknown::Constraint(_) => 0.0,
        };
        let mut value = 0.0;
        for (cost, column) in self.costs.iter_mut().zip(&self.columns) {
            *cost = slope(column);
            value += *cost * column.value;
        }
        for (row, entry) in self.rows.iter().enumerate() {
            let slope = slope(entry);
            if slope != 0.0 {
                value += slope * entry.value;
                let cells = self.cells.chunks_exact(self.height);
                self.costs.iter_mut().zip(cells).for_each(|(cost, column)| *cost += slope * column[row]);
            }
        }
        value
    }

    /// Appends a row. `rate` gives its entry for a column, from that column's index and cost.
    pub(super) fn push_row(&mut self, entry: Entry, rate: impl Fn(usize, f64) -> f64) {
        if self.rows.len() == self.height {
            let height = (self.height + self.height / 8 + GROUP).next_multiple_of(GROUP);
            let mut cells = vec![0.0; self.columns.len() * height];
            for (new, old) in cells.chunks_exact_mut(height).zip(self.cells.chunks(self.height.max(1))) {
                new[..old.len()].copy_from_slice(old);
            }
            (self.cells, self.height) = (cells, height);
        }
        for (column, (&cost, length)) in self.costs.iter().zip(&mut self.lengths).enumerate() {
            let rate = rate(column, cost);
            self.cells[column * self.height + self.rows.len()] = rate;
            *length += rate * rate;
        }
        self.rows.push(entry);
    }

    /// Forgets the constraints that are basic and that `is_redundant` names.
    pub fn drop_constraints(&mut self, is_redundant: impl Fn(usize) -> bool) {
        for row in (0..self.rows.len()).rev() {
            if matches!(self.rows[row].unknown, Unknown::Constraint(number) if is_redundant(number as usize))
            {
                self.rows.swap_remove(row);
                for column in self.cells.chunks_exact_mut(self.height) {
                    column[row] = column[self.rows.len()];
                    column[self.rows.len()] = 0.0;
                }
            }
        }
    }

    /// Gives a column's unknown a new value, and moves the rows with it. Returns the objective's gain.
    pub(super) fn move_to(&mut self, column: usize, value: f64) -> f64 {
        let change = value - std::mem::replace(&mut self.columns[column].value, value);
        let rates = &self.cells[column * self.height..][..self.height];
        self.rows.iter_mut().zip(rates).for_each(|(basic, rate)| basic.value += change * rate);
        self.costs[column] * change
    }

    /// Exchanges a row, which has just reached `bound` but for rounding, with the `entering` column.
    pub(super) fn pivot(&mut self, row: usize, entering: usize, bound: f64) {
        self.rows[row].value = bound;
        std::mem::swap(&mut self.rows[row], &mut self.columns[entering]);
        let (height, used) = (self.height, self.rows.len().next_multiple_of(GROUP));
        let (before, rest) = self.cells.split_at_mut(entering * height);
        let (pivots, after) = rest.split_at_mut(height);
        let (inverse, pivots) = (1.0 / pivots[row], &mut pivots[..used]);
        // With this in the pivot's place, the subtraction leaves the right size in the pivot's row too,
        // so the new length is right.
        pivots[row] += 1.0;
        let cost = self.costs[entering] * inverse;
        let others = (0..).zip(before.chunks_exact_mut(height));
        for (index, column) in others.chain((entering + 1..).zip(after.chunks_exact_mut(height))) {
            let factor = column[row];
            if factor != 0.0 {
                self.lengths[index] = subtract(column, factor * inverse, pivots);
                column[row] = -factor * inverse;
                self.costs[index] -= factor * cost;
            }
        }
        pivots[row] = 1.0;
        pivots.iter_mut().for_each(|cell| *cell *= inverse);
        (self.costs[entering], self.lengths[entering]) = (cost, self.lengths[entering] * inverse * inverse);
    }
}

/// Takes `factor * pivots` from a column, and gives its new squared length.
#[inline(always)]
fn subtract(column: &mut [f64], factor: f64, pivots: &[f64]) -> f64 {
    let mut squares = [0.0; GROUP];
    for (cells, pivots) in column.as_chunks_mut::<GROUP>().0.iter_mut().zip(pivots.as_chunks::<GROUP>().0) {
        *cells = std::array::from_fn(|lane| cells[lane] - factor * pivots[lane]);
        squares = std::array::from_fn(|lane| squares[lane] + cells[lane] * cells[lane]);
    }
    1.0 + squares.iter().sum::<f64>()
}
