//! Proves each piece of a flow again, from the equations as read.
//!
//! The solver's integrator only proposes a piece: its length, its order, a region, and where the solutions end. Here
//! the region is tested, and the Taylor polynomial and its remainder are worked out anew. A claim that holds this
//! result stays as it is, so that the checker follows the very tubes that the solver did. Any other is widened.

mod model;
mod taylor;

use crate::formula::Formula;
use crate::formula::flow::{Auditor, Field, Piece};
use crate::numbers::{Affine, Interval};
use model::Model;
use taylor::Circuit;

/// From now on, the field's flows count only for what the checker proves. It was made in this formula.
pub fn audit_flows(formula: &mut Formula, field: &Field) {
    field.auditor.get_or_init(|| Box::new(Circuit::new(formula, &field.equations)));
}

impl Auditor for Circuit {
    fn audit(&self, start: &[[f64; 2]], mut piece: Piece) -> Option<Piece> {
        let (count, order, length) = (self.rates.len(), piece.order, Interval::point(piece.length));
        let is_complete =
            [piece.region.len(), piece.ends.len()] == [count; 2] && piece.floors.len() == self.watched.len();
        (is_complete && order > 0 && piece.length > 0.0).then_some(())?;
        let operands = Model::of_box(start);
        let with_held = |moving: &[Interval]| {
            let held = operands[count..].iter().map(Model::range);
            Vec::from_iter(moving.iter().copied().chain(held).map(Model::from))
        };

        // The rates are bounded and continuous on the region, so solutions exist (Peano). While one is inside,
        // it stays in the image, which keeps it from the border.
        let on_region = self.expand(&with_held(&piece.region), 1);
        let reach = |x: usize| {
            operands[x].range() + length.hull(Interval::ZERO) * on_region[0][self.rates[x]].range()
        };
        let image: Vec<Interval> = (0..count).map(reach).collect();
        let is_inside = |(inner, outer): (&Interval, &Interval)| {
            !inner.is_empty() && outer.lo < inner.lo && inner.hi < outer.hi
        };
        image.iter().zip(&piece.region).all(is_inside).then_some(())?;

        // By Taylor's theorem, the last coefficient is that of some point of the image.
        let first = self.expand(&operands, order - 1);
        let anywhere =
            self.expand(&with_held(&image), if self.watched.is_empty() { order } else { order.max(3) });
        for (x, end) in piece.ends.iter_mut().enumerate() {
            let rate = self.rates[x];
            anywhere[..order].iter().all(|row| row[rate].range().is_bounded()).then_some(())?;
            let mut proved = operands[x].clone();
            for (power, row) in (1..).zip(first.iter().chain([&anywhere[order - 1]])) {
                proved.add(length.power(power) / Interval::point(power.into()), &row[rate]);
            }
            let needed = proved.distance(end.centre(), end.slopes());
            if needed > end.error() {
                log::debug!("a piece's error is {needed:e}, and not {:e}", end.error());
                *end = Affine::new(end.centre(), end.slopes().into(), needed);
            }
        }
        for (floor, &term) in piece.floors.iter_mut().zip(&self.watched) {
            let [value, slope, bend] = [0, 1, 2].map(|power| anywhere[power][term].range());
            let has_no_minimum = slope.lo > 0.0 || slope.hi < 0.0 || bend.hi < 0.0;
            *floor = if has_no_minimum { *floor } else { floor.min(value.lo) };
        }
        Some(piece)
    }

    fn watched(&self, start: &[[f64; 2]]) -> Vec<Interval> {
        let values = self.expand(&Model::of_box(start), 1);
        self.watched.iter().map(|&term| values[0][term].range()).collect()
    }
}
