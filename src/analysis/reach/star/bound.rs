//! Finds the ranges and the signs of a layer's neurons, with as few pivots as it can.

use super::{Pending, Star};
use crate::analysis::reach::form::AffineForm;
use crate::analysis::reach::{Halt, check_time};
use crate::formula::Function;
use crate::numbers::Interval;
use crate::numbers::lp::Cutoff;
use crate::solver::Deadline;

/// An overlap with zero of up to this many radii may be due to rounding alone.
const ROUNDING_RADII: f64 = 8.0;

/// With this many variables for each constraint, LPs are slow and gain little on the box.
const VARIABLES_PER_CONSTRAINT: usize = 100;

/// From this many constraints on, it pays to put the LPs in a good order, `BATCH` of them at a time.
const MANY_CONSTRAINTS: usize = 32;
const BATCH: usize = 200;

impl Star {
    /// Applies a ReLU whose sign is known, and says whether it was one. Rounding alone is no reason
    /// for a split: an overlap of that size goes into the radius.
    pub(super) fn apply_if_stable(&mut self, Pending { index, function, range, .. }: Pending) -> bool {
        let overlap = range.hi.min(-range.lo).max(0.0);
        if function != Function::Relu || overlap > ROUNDING_RADII * self.forms.get(index).radius {
            return false;
        }
        if range.hi <= -range.lo {
            self.forms.clear(index);
        }
        if overlap > 0.0 {
            self.forms.widen(index, overlap);
        }
        true
    }

    /// Narrows a neuron's range from above, or for a negative `sign` from below.
    fn bound(&mut self, place: usize, sign: f64, cutoff: Cutoff) {
        let Pending { index, function, range, .. } = &mut self.pending[place];
        if *function != Function::Relu || (range.lo < 0.0 && 0.0 < range.hi) {
            let below = Interval::closed(
                f64::NEG_INFINITY,
                self.polytope.upper_bound(self.forms.get(*index), sign, cutoff),
            );
            *range = range.intersect(if sign > 0.0 { below } else { -below });
        }
    }

    /// Applies stable ReLUs until one turns out to have both signs, and gives its place in `pending`.
    pub(super) fn next_unstable_relu(&mut self, deadline: &Deadline) -> Result<Option<usize>, Halt> {
        while let Some(place) = self.pending.iter().rposition(|neuron| neuron.function == Function::Relu) {
            check_time(deadline)?;
            // The simplex's vertex shows one sign, so an LP for the other sign may be the only one needed.
            let form = self.forms.get(self.pending[place].index);
            let first = if self.polytope.present(form) > 0.0 { -1.0 } else { 1.0 };
            let cutoff = Cutoff { below: 0.0, above: ROUNDING_RADII * form.radius };
            [first, -first].into_iter().for_each(|sign| self.bound(place, sign, cutoff));
            if !self.apply_if_stable(self.pending[place]) {
                return Ok(Some(place));
            }
            self.pending.remove(place);
        }
        Ok(None)
    }

    /// Finds the range of each pending neuron, and applies the stable ReLUs. The next LP is always the
    /// one whose objective is highest at the present vertex, as it is likely to need few pivots.
    pub(super) fn bound_all(&mut self, deadline: &Deadline) -> Result<(), Halt> {
        let height = self.polytope.height();
        let count = if height * VARIABLES_PER_CONSTRAINT > self.polytope.variables() {
            self.pending.len()
        } else {
            0
        };
        let ends: Vec<(usize, f64)> = (0..count).flat_map(|place| [(place, 1.0), (place, -1.0)]).collect();
        for batch in ends.chunks(if height >= MANY_CONSTRAINTS { BATCH } else { 1 }) {
            let mut batch = batch.to_vec();
            while !batch.is_empty() {
                check_time(deadline)?;
                let point = self.polytope.point();
                let fit = |(position, &(place, sign)): (usize, &(usize, f64))| {
                    let form = AffineForm { centre: 0.0, ..self.forms.get(self.pending[place].index) };
                    (position, sign * form.at(&point) / form.magnitude())
                };
                let best = batch.iter().enumerate().map(fit).max_by(|a, b| a.1.total_cmp(&b.1));
                let (place, sign) = batch.swap_remove(best.map_or(0, |(position, _)| position));
                let is_relu = self.pending[place].function == Function::Relu;
                self.bound(place, sign, if is_relu { Cutoff::below(0.0) } else { Cutoff::NONE });
            }
        }
        let mut pending = std::mem::take(&mut self.pending);
        pending.retain(|&neuron| !self.apply_if_stable(neuron));
        self.pending = pending;
        Ok(())
    }
}
