//! The primal simplex method, with steepest-edge pricing. Each objective starts where the last one
//! ended, which suits a star set: it asks hundreds of small questions of one polytope, and hands
//! its vertex down to its parts.

use super::{Entry, Tableau, Unknown};

/// By how much a step may overshoot a bound, which lets ties in the ratio test go to the largest pivot.
const OVERSHOOT: f64 = 1e-12;

const MIN_PIVOT: f64 = 1e-9;

/// The share of an objective's size that is not worth another pivot.
const PRECISION: f64 = 1e-13;

/// When maximising may end before the optimum.
#[derive(Clone, Copy, Debug)]
pub struct Cutoff {
    /// It ends once the reduced costs show that the objective stays at or below this.
    pub below: f64,
    /// It ends at a point where the objective exceeds this.
    pub above: f64,
}

impl Cutoff {
    pub const NONE: Self = Self::below(f64::NEG_INFINITY);

    pub const fn below(level: f64) -> Self {
        Self { below: level, above: f64::INFINITY }
    }
}

impl Tableau {
    /// Raises the objective from `value`, and gives the value that it reaches. `size` is about the
    /// sum of the absolute values of its slopes.
    pub fn maximise(&mut self, mut value: f64, size: f64, cutoff: Cutoff) -> f64 {
        // This limit also ends cycling. To stop early is harmless, since any multipliers give a valid bound.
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
                Some(column) if value <= cutoff.above && value + total > cutoff.below => {
                    value += self.step(column)
                }
                _ => break,
            }
        }
        value
    }

    /// Adds the constraint `lo <= factor * slopes · variables <= hi`, and moves to a point that
    /// satisfies it. If it finds none, it gives the direction in which it fell short, 1 or -1, and
    /// leaves the costs of that attempt, which are the multipliers that may prove the constraint
    /// infeasible. The constraint's range is then widened to hold the present point.
    pub fn add_constraint(
        &mut self,
        number: usize,
        slopes: &[f64],
        factor: f64,
        [lo, hi]: [f64; 2],
    ) -> Option<f64> {
        let (unknown, value) = (Unknown::Constraint(number as u32), self.set_objective(slopes, factor));
        self.push_row(Entry { unknown, value, lo, hi }, |_, cost| cost);
        if lo <= value && value <= hi {
            return None;
        }
        // The new row is the objective, and its bounds let it move as far as the near end of its range.
        let (direction, near) = if value < lo { (1.0, lo) } else { (-1.0, hi) };
        let last = self.rows.len() - 1;
        (self.rows[last].lo, self.rows[last].hi) = (value.min(near), value.max(near));
        self.costs.iter_mut().for_each(|cost| *cost *= direction);
        let reached = self.maximise(direction * value, 1.0, Cutoff::NONE);
        let mut entries = self.rows.iter_mut().chain(&mut self.columns);
        if let Some(entry) = entries.rfind(|entry| entry.unknown == unknown) {
            (entry.lo, entry.hi) = (lo.min(entry.value), hi.max(entry.value));
        }
        (reached < direction * near).then_some(direction)
    }

    /// Moves a column's unknown uphill until it or a row meets a bound, and gives the objective's gain.
    fn step(&mut self, entering: usize) -> f64 {
        let entry = self.columns[entering];
        let (direction, end) = if self.costs[entering] > 0.0 { (1.0, entry.hi) } else { (-1.0, entry.lo) };
        // The longest step so far is `room / speed`. Comparing products saves a division for each row.
        let (mut room, mut speed, mut leaving) = ((end - entry.value).abs(), 1.0, None);
        for (row, (basic, &rate)) in self.rows.iter().zip(self.rates(entering)).enumerate() {
            let own = if direction * rate > 0.0 { basic.hi - basic.value } else { basic.value - basic.lo };
            let own = if own > 0.0 { own } else { 0.0 } + OVERSHOOT;
            if own * speed < room * rate.abs() && rate.abs() > MIN_PIVOT {
                (room, speed, leaving) = (own, rate.abs(), Some(row));
            }
        }
        let Some(row) = leaving else { return self.move_to(entering, end) };
        let rises = direction * self.rates(entering)[row] > 0.0;
        let gain = self.move_to(entering, entry.value + direction * (room - OVERSHOOT) / speed);
        self.pivot(row, entering, if rises { self.rows[row].hi } else { self.rows[row].lo });
        gain
    }
}
