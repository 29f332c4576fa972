//! A star's predicate: a box within [-1, 1]ⁿ, cut by linear constraints.
//!
//! The simplex only suggests multipliers. Whatever they are, [`Polytope::dual_bound`] turns them into a
//! bound that holds over the real numbers, so a poor pivot costs tightness and never a point.

use std::ops::Range;

use super::form::{AffineForm, norm};
use crate::numbers::lp::{Cutoff, Tableau, Unknown};
use crate::numbers::{Interval, round};

/// The share of its width by which a contracted box stays clear of the polytope. A side that touched
/// would make its vertex degenerate.
const CLEARANCE: f64 = 1e-4;

/// The search for an inner point moves away from at most this many constraints.
const MAX_RETREATS: usize = 16;

/// `limits[0] <= slopes · variables <= limits[1]`, with both limits finite.
#[derive(Clone, Debug)]
struct Constraint {
    slopes: Range<usize>,
    limits: [f64; 2],
    /// The sum of the slopes' absolute values. The simplex sees the constraint divided by this.
    norm: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Polytope {
    pub bounds: Vec<[f64; 2]>,
    constraints: Vec<Constraint>,
    slopes: Vec<f64>,
    tableau: Tableau,
    /// Scratch space for `dual_bound`.
    residual: Vec<f64>,
}

impl Polytope {
    pub fn variables(&self) -> usize {
        self.bounds.len()
    }

    /// The number of constraints in the tableau.
    pub fn height(&self) -> usize {
        self.tableau.rows.len()
    }

    pub fn add_variable(&mut self) -> usize {
        self.bounds.push([-1.0, 1.0]);
        self.tableau.add_variable();
        self.bounds.len() - 1
    }

    /// The slopes and limits of the constraints that the box does not imply, in their order.
    pub fn constraints(&self) -> impl Iterator<Item = (&[f64], [f64; 2])> {
        let number = |unknown| if let Unknown::Constraint(number) = unknown { Some(number) } else { None };
        let mut numbers: Vec<u32> =
            self.tableau.entries().filter_map(|entry| number(entry.unknown)).collect();
        numbers.sort_unstable();
        let constraints = numbers.into_iter().map(|number| &self.constraints[number as usize]);
        constraints.map(|constraint| (&self.slopes[constraint.slopes.clone()], constraint.limits))
    }

    /// Encloses a form on the box alone.
    #[inline]
    pub fn box_range(&self, form: AffineForm) -> Interval {
        let ([lo, hi], size) = on_box(form.basis, &self.bounds);
        let AffineForm { centre, radius, .. } = form;
        if size == 0.0 {
            return Interval::closed(round::sum(centre, -radius).0, round::sum(centre, radius).1);
        }
        // The sum has one product for each slope, and then the centre and the radius.
        let above = |top: f64| round::above(top + radius, size + centre.abs() + radius, form.basis.len() + 2);
        Interval::closed(-above(-lo - centre), above(hi + centre))
    }

    /// An upper bound on `sign` times a form. It is the least one, unless the `cutoff` ends the LP early.
    pub fn upper_bound(&mut self, form: AffineForm, sign: f64, cutoff: Cutoff) -> f64 {
        let box_range = self.box_range(form);
        let box_range = if sign > 0.0 { box_range.hi } else { -box_range.lo };
        if box_range <= cutoff.below || self.tableau.rows.is_empty() {
            return box_range;
        }
        let start = self.tableau.set_objective(form.basis, sign) + sign * form.centre + form.radius;
        if self.tableau.maximise(start, norm(form.basis), cutoff) > cutoff.above {
            return box_range;
        }
        self.dual_bound(form, sign, 1.0).min(box_range)
    }

    pub fn range(&mut self, form: AffineForm) -> Interval {
        Interval::closed(
            -self.upper_bound(form, -1.0, Cutoff::NONE),
            self.upper_bound(form, 1.0, Cutoff::NONE),
        )
    }

    /// The form's value at the simplex's present point, roughly.
    pub fn present(&mut self, form: AffineForm) -> f64 {
        form.centre + self.tableau.set_objective(form.basis, 1.0)
    }

    /// The bound on `sign` times a form that follows from the simplex's costs times `scale`.
    ///
    /// For any multipliers y, the form is y · (the constraints' left sides) plus a residual. The limits
    /// bound the first part and the box the second (Neumaier and Shcherbina's safe bound). As no variable
    /// exceeds 1, the norms bound the size of all terms. With n variables, at most n constraints have a
    /// multiplier, so a term goes through at most n + 1 roundings in the residual, n more in the sum over
    /// the box, and one at the end. The 3n + 2 below covers that.
    fn dual_bound(&mut self, form: AffineForm, sign: f64, scale: f64) -> f64 {
        let residual = &mut self.residual;
        residual.clear();
        residual.extend(form.basis.iter().map(|slope| sign * slope));
        residual.resize(self.bounds.len(), 0.0);
        let (mut top, mut magnitude) = (sign * form.centre + form.radius, form.magnitude() + form.radius);
        for (column, &cost) in self.tableau.columns.iter().zip(&self.tableau.costs) {
            let Unknown::Constraint(number) = column.unknown else { continue };
            let Constraint { ref slopes, limits, norm } = self.constraints[number as usize];
            let multiplier = scale * cost / norm;
            let limit = if multiplier > 0.0 { limits[1] } else { limits[0] };
            top += multiplier * limit;
            magnitude += multiplier.abs() * (limit.abs() + norm);
            residual
                .iter_mut()
                .zip(&self.slopes[slopes.clone()])
                .for_each(|(rest, slope)| *rest -= multiplier * slope);
        }
        round::above(top + on_box(residual, &self.bounds).0[1], magnitude, 3 * self.bounds.len() + 2)
    }

    /// Keeps the points where the form's value may lie in `range`. False proves that there is none.
    #[must_use]
    pub fn restrict(&mut self, form: AffineForm, range: Interval) -> bool {
        let linear = AffineForm { centre: 0.0, radius: 0.0, ..form };
        let wanted = range - Interval::point(form.centre) + Interval::closed(-form.radius, form.radius);
        let (reach, norm) = (self.box_range(linear), norm(form.basis));
        let limits = [wanted.lo.max(reach.lo), wanted.hi.min(reach.hi)];
        if limits[0] > limits[1] || limits == [reach.lo, reach.hi] || !norm.is_normal() {
            return limits[0] <= limits[1];
        }
        let (number, start) = (self.constraints.len(), self.slopes.len());
        self.slopes.extend(form.basis);
        self.constraints.push(Constraint { slopes: start..self.slopes.len(), limits, norm });
        match self.tableau.add_constraint(number, form.basis, 1.0 / norm, limits.map(|limit| limit / norm)) {
            None => true,
            Some(sign) => {
                self.dual_bound(linear, sign, norm) >= if sign > 0.0 { limits[0] } else { -limits[1] }
            }
        }
    }

    /// Shrinks the box around the polytope by LPs, and forgets the constraints that it then implies. This
    /// is the domain contraction of Bak et al.'s nnenum: a tight box decides most signs without an LP.
    pub fn contract(&mut self) {
        let mut axis = vec![0.0; self.variables()];
        for sign in [1.0, -1.0] {
            for variable in 0..axis.len() {
                axis[variable] = sign;
                let top = self.upper_bound(
                    AffineForm { centre: 0.0, basis: &axis, radius: 0.0 },
                    1.0,
                    Cutoff::NONE,
                );
                axis[variable] = 0.0;
                let [lo, hi] = &mut self.bounds[variable];
                let top = top + CLEARANCE * (*hi - *lo);
                // An empty polytope can give any bound, and the box has to stay one.
                if sign > 0.0 {
                    *hi = top.clamp(*lo, *hi)
                } else {
                    *lo = (-top).clamp(*lo, *hi)
                }
                self.tableau.narrow(variable, self.bounds[variable]);
            }
        }
        self.tableau.drop_constraints(|number| {
            let Constraint { ref slopes, limits, .. } = self.constraints[number];
            let [lo, hi] = on_box(&self.slopes[slopes.clone()], &self.bounds).0;
            limits[0] <= lo && hi <= limits[1]
        });
    }

    /// A point where `sign * slopes · variables` is about largest.
    pub fn maximiser(&mut self, slopes: &[f64], sign: f64) -> Vec<f64> {
        let start = self.tableau.set_objective(slopes, sign);
        self.tableau.maximise(start, norm(slopes), Cutoff::NONE);
        self.point()
    }

    /// The vertex at which the simplex stands.
    pub fn point(&self) -> Vec<f64> {
        self.tableau.point(self.variables())
    }

    /// A point well inside: a mean of vertices, each as far as can be from a constraint that the mean so
    /// far lies close to. The latest constraints, which are those of the unsafe region, come first.
    pub fn inner_point(&mut self) -> Vec<f64> {
        let (mut mean, mut count) = (self.point(), 1);
        let constraints: Vec<_> =
            self.constraints().map(|(slopes, limits)| (slopes.to_vec(), limits)).collect();
        for (slopes, [lo, hi]) in constraints.into_iter().rev() {
            let share = (AffineForm { centre: -lo, basis: &slopes, radius: 0.0 }).at(&mean) / (hi - lo);
            if count <= MAX_RETREATS && !(0.05..=0.95).contains(&share) {
                count += 1;
                let vertex = self.maximiser(&slopes, if share < 0.5 { 1.0 } else { -1.0 });
                mean.iter_mut().zip(vertex).for_each(|(mean, value)| *mean += (value - *mean) / count as f64);
            }
        }
        mean
    }
}

/// The least and greatest `slopes · variables` on a box, rounded to nearest, and the slopes' norm.
#[inline]
fn on_box(slopes: &[f64], bounds: &[[f64; 2]]) -> ([f64; 2], f64) {
    let (mut lo, mut hi, mut norm) = (0.0, 0.0, 0.0);
    for (slope, bounds) in slopes.iter().zip(bounds) {
        let (a, b) = (slope * bounds[0], slope * bounds[1]);
        lo += if a < b { a } else { b };
        hi += if a > b { a } else { b };
        norm += slope.abs();
    }
    ([lo, hi], norm)
}
