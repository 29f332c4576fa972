//! Maximises the least of some affine functions on the cube, by the dual simplex method with the
//! bound-flipping ratio test.
//!
//! The program is to maximise t, where each plane has the slack `plane(x) - t >= 0`. It starts at the
//! highest corner of one plane. Every basis from there on bounds the optimum from above, so the search
//! can end as soon as that bound is negative.

use super::{Entry, Tableau, Unknown};
use crate::numbers::kernel::dot;

/// A smaller violation is not repaired, and a smaller entry is no pivot.
const TOLERANCE: f64 = 1e-9;

/// A bound below this is negative by more than rounding, so the caller's check of it should pass.
const CLEARLY_NEGATIVE: f64 = -1e-6;

/// An affine function on the cube.
#[derive(Clone, Debug)]
pub struct Plane {
    pub slopes: Vec<f64>,
    pub offset: f64,
}

impl Plane {
    pub fn at(&self, point: &[f64]) -> f64 {
        self.offset + dot(&self.slopes, point)
    }

    fn maximum(&self) -> f64 {
        self.offset + self.slopes.iter().map(|slope| slope.abs()).sum::<f64>()
    }
}

pub struct Deepest {
    /// A weight for each plane. On the whole cube, the weighted sum of the planes is at most `depth`.
    pub multipliers: Vec<f64>,
    pub point: Vec<f64>,
    /// The least plane at the point, or more than that if the search ended early. It ends once
    /// this is negative.
    pub depth: f64,
}

/// The point at which the least of the planes is highest. There is at least one plane.
pub fn deepest_point(planes: &[Plane]) -> Deepest {
    let maxima = planes.iter().map(Plane::maximum).enumerate();
    let (first, mut depth) = maxima.min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a plane");
    let slopes = &planes[first].slopes;
    let corner: Vec<f64> = slopes.iter().map(|slope| slope.signum()).collect();
    let axis = |(axis, &value)| Entry { unknown: Unknown::Variable(axis), value, lo: -1.0, hi: 1.0 };
    let slack = |plane: usize, value: f64| Entry {
        unknown: Unknown::Constraint(plane as u32),
        value,
        lo: 0.0,
        hi: f64::INFINITY,
    };
    // The objective t is the first plane minus its slack, and each other slack is its plane minus t.
    let columns = (0..).zip(&corner).map(axis).chain([slack(first, 0.0)]).collect();
    let mut tableau = Tableau::new(columns, [slopes, &[-1.0][..]].concat(), planes.len() - 1);
    for (index, plane) in planes.iter().enumerate().filter(|&(index, _)| index != first) {
        let rate = |column: usize, cost: f64| plane.slopes.get(column).unwrap_or(&0.0) - cost;
        tableau.push_row(slack(index, plane.at(&corner) - depth), rate);
    }
    let mut candidates = Vec::new();
    for _ in 0..3 * planes.len() + 8 {
        if depth < CLEARLY_NEGATIVE || !tableau.repair(&mut depth, &mut candidates) {
            break;
        }
    }
    let mut multipliers = vec![0.0; planes.len()];
    for (column, cost) in tableau.columns.iter().zip(&tableau.costs) {
        if let Unknown::Constraint(plane) = column.unknown {
            multipliers[plane as usize] = (-cost).max(0.0);
        }
    }
    let point = tableau.point(slopes.len()).into_iter().map(|value| value.clamp(-1.0, 1.0)).collect();
    Deepest { multipliers, point, depth }
}

impl Tableau {
    /// Brings the row that breaks its bound by most to that bound, and says whether it could.
    /// `candidates` is scratch space.
    fn repair(&mut self, objective: &mut f64, candidates: &mut Vec<(f64, usize)>) -> bool {
        let (mut leaving, mut worst) = (None, TOLERANCE);
        for (row, entry) in self.rows.iter().enumerate() {
            let violation = (entry.lo - entry.value).max(entry.value - entry.hi);
            if violation > worst {
                (leaving, worst) = (Some(row), violation);
            }
        }
        let Some(row) = leaving else { return false };
        let Entry { value, lo, hi, .. } = self.rows[row];
        let (bound, direction) = if value < lo { (lo, 1.0) } else { (hi, -1.0) };
        // The columns that can move the row that way, by what a unit of its movement costs the objective.
        candidates.clear();
        for (column, (entry, cost)) in self.columns.iter().zip(&self.costs).enumerate() {
            let rate = direction * self.rates(column)[row];
            if (if entry.value == entry.hi { -rate } else { rate }) > TOLERANCE {
                candidates.push(((cost / rate).abs(), column));
            }
        }
        candidates.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        for &(_, column) in &*candidates {
            let Entry { value, lo, hi, .. } = self.columns[column];
            let change = (bound - self.rows[row].value) / self.rates(column)[row];
            if change.abs() <= hi - lo {
                *objective += self.move_to(column, value + change);
                self.pivot(row, column, bound);
                return true;
            }
            // The column's whole range is not enough, so it flips to its other bound.
            *objective += self.move_to(column, if value == hi { lo } else { hi });
        }
        false
    }
}
