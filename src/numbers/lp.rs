//! Finds the point of a cube at which the least of some planes is highest, by a dense dual simplex
//! with bound flipping, in floating point. Nothing here is trusted: its points and multipliers are
//! checked before they count.

use super::kernel::dot;

const TOLERANCE: f64 = 1e-9;

/// A linear function on the cube, whose axes run from -1 to 1.
#[derive(Clone, Debug)]
pub struct Plane {
    pub slopes: Vec<f64>,
    pub offset: f64,
}

impl Plane {
    pub fn at(&self, point: &[f64]) -> f64 {
        self.offset + dot(&self.slopes, point)
    }

    fn peak(&self) -> f64 {
        self.offset + self.slopes.iter().map(|slope| slope.abs()).sum::<f64>()
    }
}

pub struct Deepest {
    /// For each plane. At best, their mix is largest at the point.
    pub multipliers: Vec<f64>,
    pub point: Vec<f64>,
    /// The least plane at the point, or more than that if the search ended early. It ends once
    /// this is negative.
    pub depth: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Unknown {
    Axis(usize),
    /// By how much this plane exceeds the least of them.
    Slack(usize),
    One,
}

/// Each row gives a basic unknown in terms of the columns. Row 0 is the least plane, to be maximised.
struct Tableau {
    rows: Vec<(Unknown, Vec<f64>)>,
    columns: Vec<Unknown>,
    values: Vec<f64>,
}

/// There is at least one plane.
pub fn deepest_point(planes: &[Plane]) -> Deepest {
    let peaks = planes.iter().map(Plane::peak).enumerate();
    let (first, _) = peaks.min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a plane");
    let axes = planes[first].slopes.len();
    let least = [&planes[first].slopes[..], &[-1.0, planes[first].offset]].concat();
    let slack = |(index, plane): (usize, &Plane)| {
        let own = plane.slopes.iter().copied().chain([0.0, plane.offset]);
        (Unknown::Slack(index), own.zip(&least).map(|(own, least)| own - least).collect())
    };
    let rows = [(Unknown::One, least.clone())]
        .into_iter()
        .chain(planes.iter().enumerate().filter(|&(index, _)| index != first).map(slack));
    let mut tableau = Tableau {
        rows: rows.collect(),
        columns: (0..axes).map(Unknown::Axis).chain([Unknown::Slack(first), Unknown::One]).collect(),
        values: least[..axes].iter().map(|slope| slope.signum()).chain([0.0, 1.0]).collect(),
    };
    for _ in 0..3 * planes.len() + 8 {
        if tableau.value(0) < -1e-6 || !tableau.repair() {
            break;
        }
    }
    let mut solution =
        Deepest { multipliers: vec![0.0; planes.len()], point: vec![0.0; axes], depth: tableau.value(0) };
    for ((&unknown, &value), cost) in tableau.columns.iter().zip(&tableau.values).zip(&tableau.rows[0].1) {
        match unknown {
            Unknown::Axis(axis) => solution.point[axis] = value,
            Unknown::Slack(plane) => solution.multipliers[plane] = (-cost).max(0.0),
            Unknown::One => {}
        }
    }
    for (row, (unknown, _)) in tableau.rows.iter().enumerate() {
        if let Unknown::Axis(axis) = *unknown {
            solution.point[axis] = tableau.value(row).clamp(-1.0, 1.0);
        }
    }
    solution
}

impl Tableau {
    fn value(&self, row: usize) -> f64 {
        dot(&self.rows[row].1, &self.values)
    }

    /// Pivots on the row that breaks its bound by most, and says whether there was one.
    fn repair(&mut self) -> bool {
        let shortfall = |row: usize| {
            let value = self.value(row);
            let bound = if matches!(self.rows[row].0, Unknown::Axis(_)) {
                value.clamp(-1.0, 1.0)
            } else {
                value.max(0.0)
            };
            (row, bound, bound - value)
        };
        let worst = (1..self.rows.len()).map(shortfall).max_by(|a, b| a.2.abs().total_cmp(&b.2.abs()));
        let Some((row, bound, shortfall)) = worst.filter(|worst| worst.2.abs() > TOLERANCE) else {
            return false;
        };
        let (costs, entries) = (&self.rows[0].1, &self.rows[row].1);
        let helps = |&column: &usize| {
            let direction = if self.values[column] > 0.0 { -1.0 } else { 1.0 };
            entries[column] * direction * shortfall.signum() > TOLERANCE
        };
        let price = |column: usize| ((costs[column] / entries[column]).abs(), column);
        let mut candidates: Vec<(f64, usize)> =
            (0..self.columns.len() - 1).filter(helps).map(price).collect();
        candidates.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut left = shortfall.abs();
        for (_, column) in candidates {
            left -= 2.0 * self.rows[row].1[column].abs();
            if left <= 0.0 || matches!(self.columns[column], Unknown::Slack(_)) {
                self.pivot(row, column, bound);
                return true;
            }
            self.values[column] = -self.values[column];
        }
        false
    }

    fn pivot(&mut self, row: usize, column: usize, bound: f64) {
        let mut solved = std::mem::take(&mut self.rows[row].1);
        let inverse = 1.0 / std::mem::replace(&mut solved[column], -1.0);
        solved.iter_mut().for_each(|entry| *entry *= -inverse);
        for (_, entries) in self.rows.iter_mut().filter(|(_, entries)| !entries.is_empty()) {
            let factor = std::mem::take(&mut entries[column]);
            if factor != 0.0 {
                entries.iter_mut().zip(&solved).for_each(|(entry, solved)| *entry += factor * solved);
            }
        }
        self.rows[row].1 = solved;
        std::mem::swap(&mut self.rows[row].0, &mut self.columns[column]);
        self.values[column] = bound;
    }
}
