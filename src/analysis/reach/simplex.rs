//! A primal simplex in floating point, which starts each objective where the last one ended. A star
//! asks hundreds of small questions of one polytope, and hands its vertex down to its parts.
//!
//! Nothing here is trusted: `polytope` checks the multipliers before they count.

/// By how much a step may overshoot a bound, which lets ties go to the largest pivot.
const OVERSHOOT: f64 = 1e-12;

const MIN_PIVOT: f64 = 1e-9;

/// The share of an objective's size that is not worth another pivot.
const PRECISION: f64 = 1e-13;

/// Columns are stored in groups of this many rows, for the vector units.
const GROUP: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unknown {
    Variable(u32),
    /// The left side of the constraint with this number.
    Constraint(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub unknown: Unknown,
    pub value: f64,
    pub lo: f64,
    pub hi: f64,
}

/// When a climb may end before the top.
#[derive(Clone, Copy, Debug)]
pub struct Enough {
    /// The objective is seen to stay at or below this.
    pub below: f64,
    /// A point has been found where it exceeds this.
    pub above: f64,
}

impl Enough {
    pub const NEVER: Self = Self::below(f64::NEG_INFINITY);

    pub const fn below(level: f64) -> Self {
        Self { below: level, above: f64::INFINITY }
    }
}

/// Gives each basic unknown, a row, as a linear function of the others, the columns.
#[derive(Clone, Debug, Default)]
pub struct Simplex {
    pub rows: Vec<Entry>,
    pub columns: Vec<Entry>,
    /// The last objective in terms of the columns. These are the multipliers.
    pub costs: Vec<f64>,
    /// For each column, about 1 plus its sum of squares: the squared length of its edge.
    lengths: Vec<f64>,
    /// Column after column, `height` apart, and padded with zeros.
    cells: Vec<f64>,
    height: usize,
}

impl Simplex {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.rows.iter().chain(&self.columns)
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
    pub fn aim(&mut self, slopes: &[f64], factor: f64) -> f64 {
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

    /// Raises the objective from `value`, and gives the value that it reaches.
    pub fn climb(&mut self, mut value: f64, size: f64, enough: Enough) -> f64 {
        // A cycle ends here too. Any multipliers give a valid bound.
        for _ in 0..4 * (self.rows.len() + self.columns.len()) + 16 {
            let (mut total, mut steepest, mut entering) = (0.0, 0.0, None);
            for (column, ((&cost, entry), length)) in
                self.costs.iter().zip(&self.columns).zip(&self.lengths).enumerate()
            {
                let gain = cost * (if cost > 0.0 { entry.hi } else { entry.lo } - entry.value);
                total += gain;
                if gain > PRECISION * size && cost * cost > steepest * length {
                    (steepest, entering) = (cost * cost / length, Some(column));
                }
            }
            match entering {
                Some(column) if value <= enough.above && value + total > enough.below => {
                    value += self.step(column)
                }
                _ => break,
            }
        }
        value
    }

    /// Adds the constraint `lo <= factor * slopes · variables <= hi`, and moves to a point that
    /// satisfies it. If it finds none, it gives the direction in which it fell short, 1 or -1, and
    /// leaves that objective's costs. The range then stretches to the point.
    pub fn add_constraint(
        &mut self,
        number: usize,
        slopes: &[f64],
        factor: f64,
        [lo, hi]: [f64; 2],
    ) -> Option<f64> {
        let (unknown, value) = (Unknown::Constraint(number as u32), self.aim(slopes, factor));
        self.push_row(Entry { unknown, value, lo, hi });
        if lo <= value && value <= hi {
            return None;
        }
        // Until the near end is reached, it is the end of the way.
        let (direction, near) = if value < lo { (1.0, lo) } else { (-1.0, hi) };
        let last = self.rows.len() - 1;
        (self.rows[last].lo, self.rows[last].hi) = (value.min(near), value.max(near));
        self.costs.iter_mut().for_each(|cost| *cost *= direction);
        let reached = self.climb(direction * value, 1.0, Enough::NEVER);
        let mut entries = self.rows.iter_mut().chain(&mut self.columns);
        if let Some(entry) = entries.rfind(|entry| entry.unknown == unknown) {
            (entry.lo, entry.hi) = (lo.min(entry.value), hi.max(entry.value));
        }
        (reached < direction * near).then_some(direction)
    }

    /// Appends the objective as a row.
    fn push_row(&mut self, entry: Entry) {
        if self.rows.len() == self.height {
            let height = (self.height + self.height / 8 + GROUP).next_multiple_of(GROUP);
            let mut cells = vec![0.0; self.columns.len() * height];
            for (new, old) in cells.chunks_exact_mut(height).zip(self.cells.chunks(self.height.max(1))) {
                new[..old.len()].copy_from_slice(old);
            }
            (self.cells, self.height) = (cells, height);
        }
        for (column, &cost) in self.cells.chunks_exact_mut(self.height).zip(&self.costs) {
            column[self.rows.len()] = cost;
        }
        self.lengths.iter_mut().zip(&self.costs).for_each(|(length, cost)| *length += cost * cost);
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

    /// Moves a column's unknown uphill until something meets a bound, and gives the gain.
    fn step(&mut self, entering: usize) -> f64 {
        let (cost, entry) = (self.costs[entering], self.columns[entering]);
        let (direction, end) = if cost > 0.0 { (1.0, entry.hi) } else { (-1.0, entry.lo) };
        let rates = &self.cells[entering * self.height..][..self.height];
        let (mut room, mut speed, mut leaving) = ((end - entry.value).abs(), 1.0, None);
        for (row, (basic, &rate)) in self.rows.iter().zip(rates).enumerate() {
            let own = if direction * rate > 0.0 { basic.hi - basic.value } else { basic.value - basic.lo };
            let own = if own > 0.0 { own } else { 0.0 } + OVERSHOOT;
            if own * speed < room * rate.abs() && rate.abs() > MIN_PIVOT {
                (room, speed, leaving) = (own, rate.abs(), Some(row));
            }
        }
        let change =
            if leaving.is_some() { direction * (room - OVERSHOOT) / speed } else { end - entry.value };
        self.rows.iter_mut().zip(rates).for_each(|(basic, rate)| basic.value += change * rate);
        match leaving {
            None => self.columns[entering].value = end,
            Some(row) => {
                let basic = &mut self.rows[row];
                basic.value = if direction * rates[row] > 0.0 { basic.hi } else { basic.lo };
                self.columns[entering] = *basic;
                *basic = Entry { value: entry.value + change, ..entry };
                self.pivot(row, entering);
            }
        }
        cost * change
    }

    fn pivot(&mut self, row: usize, entering: usize) {
        let (height, used) = (self.height, self.rows.len().next_multiple_of(GROUP));
        let (before, rest) = self.cells.split_at_mut(entering * height);
        let (pivots, after) = rest.split_at_mut(height);
        let (inverse, pivots) = (1.0 / pivots[row], &mut pivots[..used]);
        // With this in the pivot's place, one subtraction also leaves the right value in its row.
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

/// Takes `factor * pivots` from a column, and gives its new length.
#[inline(always)]
fn subtract(column: &mut [f64], factor: f64, pivots: &[f64]) -> f64 {
    let mut squares = [0.0; GROUP];
    for (cells, pivots) in column.as_chunks_mut::<GROUP>().0.iter_mut().zip(pivots.as_chunks::<GROUP>().0) {
        *cells = std::array::from_fn(|lane| cells[lane] - factor * pivots[lane]);
        squares = std::array::from_fn(|lane| squares[lane] + cells[lane] * cells[lane]);
    }
    1.0 + squares.iter().sum::<f64>()
}
