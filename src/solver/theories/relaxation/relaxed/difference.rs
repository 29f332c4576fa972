//! Relaxes a difference of two copies in terms of the change of their operands.
//!
//! Bounded apart, `f(a)` and `f(b)` each lose as much as their lines allow, however close `a` and `b` are.
//! But their difference is `s * (a - b)` for a slope `s` of `f`, and lines in `a - b` lose in proportion to that.

use super::{LinearBounds, Relaxed};
use crate::formula::Function;
use crate::numbers::{Interval, round};
use crate::proof::literal::Var;
use crate::proof::{DifferenceLines, Step};
use crate::solver::program::{Difference, Op};
use crate::solver::theories::relaxation::bounds::Empty;
use crate::solver::theories::relaxation::lines::{Curve, Line, flushed};
use crate::solver::tunables;

impl Relaxed<'_> {
    /// Encloses the slopes of a function between any values of its two arguments.
    pub fn slopes_between(&self, function: Function, [a, b]: [Var; 2]) -> Interval {
        function.slopes(self.bounds.range(a).hull(self.bounds.range(b)))
    }

    /// Narrows the row `y`. Says whether it has lines in its change, or else has to be relaxed as usual.
    pub(super) fn update_difference(
        &mut self,
        index: usize,
        y: Var,
        difference: Difference,
    ) -> Result<bool, Empty> {
        let (change, range) = (difference.change(), self.bounds.range(difference.change()));
        let (slopes, via) = match difference {
            Difference::Values { function, arguments, .. } => {
                (self.slopes_between(function, arguments), None)
            }
            Difference::Equal { via, .. } => (Interval::ONE, via),
            Difference::Inputs(_) => return self.update_tied_inputs(index, y, change),
        };
        let image = slopes * range;
        let is_bounded =
            self.bounds.is_bounded(change) && slopes.magnitude().max(image.magnitude()) <= round::HUGE;
        let lines = is_bounded.then(|| lines_around(slopes, range, change));
        let drawn = lines.map_or([0.0; 2], |lines| [lines.above.slope, lines.below.slope]);
        self.record_drawn(
            index,
            Step::DrawDifference(Box::new(DifferenceLines { var: y, change, via, slopes: drawn })),
        );
        // The checker's slopes may differ from these in their last bits.
        let slack = self.error * image.magnitude();
        self.bounds.narrow(y, Interval::closed(image.lo - slack, image.hi + slack))?;
        self.ticks += tunables::TICKS_PER_LINE_PAIR;
        let Some(lines) = lines.filter(|lines| self.prefers(y, difference, lines)) else { return Ok(false) };
        self.drop_matrix(index);
        self.set_lines(y, Some(lines), None::<&Curve>);
        Ok(true)
    }

    /// Whether these lines promise more than the row's own operands do.
    fn prefers(&self, y: Var, difference: Difference, lines: &LinearBounds) -> bool {
        let (copies, range) =
            (self.program.op(y).operands().iter().copied(), self.bounds.range(difference.change()));
        let (own, other) = match difference {
            _ if self.composites.candidate(y).is_some() => return false,
            Difference::Values { .. } => {
                let gap = lines.above.at(range.centre()) - lines.below.at(range.centre());
                (gap, tunables::BONUS_FOR_CHANGES * copies.map(|copy| self.gap(copy)).sum::<f64>())
            }
            Difference::Equal { via: Some(_), .. } => {
                (range.width(), copies.map(|copy| self.bounds.range(copy).width()).sum())
            }
            // If no difference below it uses its change, this is the row itself in another order.
            _ => return true,
        };
        own <= other || other.is_nan()
    }

    /// Back-substitution would replace `x - y` by two whole ranges, and so forget that it is narrow.
    fn update_tied_inputs(&mut self, index: usize, y: Var, tie: Var) -> Result<bool, Empty> {
        let widths: f64 = self.program.op(tie).operands().iter().map(|&x| self.bounds.range(x).width()).sum();
        let is_tied =
            self.bounds.is_bounded(tie) && self.bounds.range(tie).width() < tunables::MAX_TIED_SHARE * widths;
        if is_tied {
            self.record_drawn(index, Step::Enclose(y));
            self.bounds.narrow(y, self.bounds.range(tie))?;
            self.drop_matrix(index);
            self.set_lines(y, None, None::<&Curve>);
        }
        Ok(is_tied)
    }

    /// The first argument of `y`, if that is `f(a) - f(b)` and `f` is not straight between the two.
    pub fn bent_difference(&self, y: Var) -> Option<Var> {
        let Difference::Values { function, arguments, .. } = self.program.difference(y)? else { return None };
        let Op::Row(row) = self.program.op(y) else { return None };
        let is_bent = match function {
            Function::Relu | Function::Abs => !self.slopes_between(function, arguments).is_point(),
            _ => row.operands.iter().any(|&copy| self.bounds.range(copy).width() > 0.0),
        };
        is_bent.then_some(arguments[0])
    }
}

/// The chords of the largest and the least value of `slopes * change`, which are convex and concave in the change.
fn lines_around(slopes: Interval, range: Interval, change: Var) -> LinearBounds {
    let [above, below] = [(slopes, 1.0), (-slopes, -1.0)].map(|(slopes, sign)| {
        let slope = match (range.lo >= 0.0, range.hi <= 0.0) {
            (true, _) => slopes.hi,
            (_, true) => slopes.lo,
            _ => (slopes.hi * range.hi - slopes.lo * range.lo) / range.width(),
        };
        let slope = flushed(slope);
        Line { slope, offset: ((slopes - Interval::point(slope)) * range).hi }.times(sign)
    });
    LinearBounds {
        operand: (above.slope != 0.0 || below.slope != 0.0).then_some(change),
        second: None,
        above,
        below,
    }
}
