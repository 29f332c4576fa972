//! Finds the ranges and the signs of a layer's neurons, with as few pivots as it can.

use super::{Pending, Star};
use crate::analysis::reach::form::Form;
use crate::analysis::reach::{Clock, Halt};
use crate::formula::Function;
use crate::numbers::Interval;
use crate::numbers::lp::Cutoff;

/// An overlap with zero of up to this many radii may be all down to rounding.
const NOISE: f64 = 8.0;

/// With this many variables for each constraint, LPs are slow and gain little on the box.
const VARIABLES_PER_CONSTRAINT: usize = 100;

/// Choosing the next LP pays from this many constraints on. It is chosen among `BATCH`.
const MANY_CONSTRAINTS: usize = 32;
const BATCH: usize = 200;

impl Star {
    /// Applies a ReLU whose sign is known, and says whether it was one. Rounding alone is no reason
    /// for a split: an overlap of that size goes into the radius.
    pub(super) fn settle(&mut self, Pending { index, function, range, .. }: Pending) -> bool {
        let overlap = range.hi.min(-range.lo).max(0.0);
        if function != Function::Relu || overlap > NOISE * self.forms.get(index).radius {
            return false;
        }
        if range.hi <= -range.lo {
            self.forms.clear(index);
        }
        if overlap > 0.0 {
            self.forms.blur(index, overlap);
        }
        true
    }

    /// Narrows a neuron's range from above, or for a negative `sign` from below.
    fn bound(&mut self, place: usize, sign: f64, cutoff: Cutoff) {
        let Pending { index, function, range, .. } = &mut self.pending[place];
        if *function != Function::Relu || (range.lo < 0.0 && 0.0 < range.hi) {
            let below = Interval::closed(
                f64::NEG_INFINITY,
                self.polytope.highest(self.forms.get(*index), sign, cutoff),
            );
            *range = range.intersect(if sign > 0.0 { below } else { -below });
        }
    }

    /// Settles ReLUs until one turns out to have both signs, and gives its place in `pending`.
    pub(super) fn next_kink(&mut self, clock: &Clock) -> Result<Option<usize>, Halt> {
        while let Some(place) = self.pending.iter().rposition(|neuron| neuron.function == Function::Relu) {
            clock.check()?;
            // The sign that the present point lacks is the one that may not occur.
            let form = self.forms.get(self.pending[place].index);
            let first = if self.polytope.present(form) > 0.0 { -1.0 } else { 1.0 };
            let cutoff = Cutoff { below: 0.0, above: NOISE * form.radius };
            [first, -first].into_iter().for_each(|sign| self.bound(place, sign, cutoff));
            if !self.settle(self.pending[place]) {
                return Ok(Some(place));
            }
            self.pending.remove(place);
        }
        Ok(None)
    }

    /// Finds the range of each pending neuron, and settles those that it can. The next LP is always
    /// the one that the last point suits best, as it is likely to need few pivots.
    pub(super) fn bound_all(&mut self, clock: &Clock) -> Result<(), Halt> {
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
                clock.check()?;
                let point = self.polytope.point();
                let fit = |(position, &(place, sign)): (usize, &(usize, f64))| {
                    let form = Form { centre: 0.0, ..self.forms.get(self.pending[place].index) };
                    (position, sign * form.at(&point) / form.magnitude())
                };
                let best = batch.iter().enumerate().map(fit).max_by(|a, b| a.1.total_cmp(&b.1));
                let (place, sign) = batch.swap_remove(best.map_or(0, |(position, _)| position));
                let is_kink = self.pending[place].function == Function::Relu;
                self.bound(place, sign, if is_kink { Cutoff::below(0.0) } else { Cutoff::NONE });
            }
        }
        let mut pending = std::mem::take(&mut self.pending);
        pending.retain(|&neuron| !self.settle(neuron));
        self.pending = pending;
        Ok(())
    }
}
