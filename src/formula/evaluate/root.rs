//! Proves that equations have a common root in a box: by a sign change for one, and by Krawczyk's
//! test for several.

use super::{Assignment, Effort, Evaluation, Plan, Value, gradient};
use crate::formula::Term;
use crate::numbers::{Interval, Number};

/// An equation, and the free real variable that is solved for on its account.
#[derive(Clone, Copy, Debug)]
pub struct Pivot {
    pub sides: [Term; 2],
    pub variable: Term,
}

impl<'a> Plan<'a> {
    /// The values at the roots of the assignment's equations, if its box is proved to hold one.
    /// The pivots' variables differ, and any other variable with a range is a surd.
    pub fn at_root(&'a self, boxed: &'a Assignment) -> Option<Evaluation<'a>> {
        let range = |pivot: &Pivot| boxed.values[&pivot.variable].enclosure();
        let at = |place: fn(Interval) -> f64| {
            let mut point = boxed.clone();
            for pivot in &boxed.pivots {
                point.values.insert(pivot.variable, Value::Exact(Number::from_f64(place(range(pivot)))?));
            }
            Some(point)
        };
        let (pivots, on_box) = (&boxed.pivots[..], self.evaluate(boxed, Effort::ShortRows));
        // Having gradients also shows that the equations are continuous on the box.
        let gradients: Vec<_> =
            pivots.iter().map(|p| gradient(self, &on_box, p.sides)).collect::<Option<_>>()?;
        let has_root = if let [Pivot { sides: [a, b], .. }] = *pivots {
            let sign_at = |end: Assignment| self.evaluate(&end, Effort::ShortRows).sign(a, b);
            (sign_at(at(|range| range.lo)?) * sign_at(at(|range| range.hi)?)).hi <= 0.0
        } else {
            let centre = at(Interval::centre)?;
            let at_centre = self.evaluate(&centre, Effort::ShortRows);
            let residuals = pivots.iter().map(|p| at_centre.range(p.sides[0]) - at_centre.range(p.sides[1]));
            let slope = |gradient: &[(Term, Interval)], pivot: &Pivot| {
                gradient
                    .iter()
                    .find(|(x, _)| *x == pivot.variable)
                    .map_or(Interval::ZERO, |(_, slope)| *slope)
            };
            let jacobian = gradients.iter().map(|row| pivots.iter().map(|pivot| slope(row, pivot)).collect());
            let ranges: Vec<_> = pivots.iter().map(|pivot| (range(pivot).centre(), range(pivot))).collect();
            passes_krawczyk(&residuals.collect::<Vec<_>>(), &jacobian.collect::<Vec<_>>(), &ranges)
        };
        has_root.then(|| on_box.assuming(&pivots.iter().map(|pivot| pivot.sides).collect::<Vec<_>>()))
    }
}

/// Whether `c - Y f(c) + (I - Y J)(X - c)` lies strictly inside the box `X` with centre `c`, for
/// an approximate inverse `Y`. Then `Y` is regular, and `x - Y f(x)` has a fixed point in `X`.
fn passes_krawczyk(residuals: &[Interval], jacobian: &[Vec<Interval>], ranges: &[(f64, Interval)]) -> bool {
    let middle = jacobian.iter().map(|row| row.iter().map(|slope| slope.centre()).collect());
    let Some(inverse) = invert(middle.collect()) else { return false };
    inverse.iter().zip(ranges).enumerate().all(|(i, (weights, &(centre, range)))| {
        let mut shift = Interval::ZERO;
        let mut contraction = vec![Interval::ZERO; ranges.len()];
        contraction[i] = Interval::ONE;
        for ((&weight, residual), slopes) in weights.iter().zip(residuals).zip(jacobian) {
            shift = shift - residual.scaled(weight);
            for (total, slope) in contraction.iter_mut().zip(slopes).filter(|(_, x)| **x != Interval::ZERO) {
                *total = *total - slope.scaled(weight);
            }
        }
        for (&factor, &(centre, range)) in contraction.iter().zip(ranges) {
            shift = shift + factor * (range - Interval::point(centre));
        }
        let image = Interval::point(centre) + shift;
        !image.is_empty() && range.lo < image.lo && image.hi < range.hi
    })
}

/// Gauss-Jordan elimination. `None` unless every entry of the result is finite.
fn invert(mut rows: Vec<Vec<f64>>) -> Option<Vec<Vec<f64>>> {
    let size = rows.len();
    for (i, row) in rows.iter_mut().enumerate() {
        row.extend((0..size).map(|j| f64::from(i == j)));
    }
    for i in 0..size {
        let best = (i..size).max_by(|&a, &b| rows[a][i].abs().total_cmp(&rows[b][i].abs()))?;
        rows.swap(i, best);
        let pivot: Vec<f64> = rows[i].iter().map(|entry| entry / rows[i][i]).collect();
        for row in &mut rows {
            let factor = -row[i];
            row.iter_mut().zip(&pivot).for_each(|(entry, other)| *entry += factor * other);
        }
        rows[i] = pivot;
    }
    let inverse: Vec<Vec<f64>> = rows.iter().map(|row| row[size..].to_vec()).collect();
    inverse.iter().flatten().all(|entry| entry.is_finite()).then_some(inverse)
}
