//! The planes between which a product lies.

use super::{LinearBounds, Relaxed};
use crate::formula::Function;
use crate::numbers::{Interval, round};
use crate::proof::literal::Var;
use crate::solver::program::Op;
use crate::solver::theories::relaxation::lines::Line;

/// McCormick's planes, between which a tuned pass interpolates.
#[derive(Clone, Debug)]
pub struct Corners {
    pub factors: [Var; 2],
    /// Above and below, at the first factor's lower and upper end: the two slopes, and the offset.
    pub planes: [[[f64; 3]; 2]; 2],
    /// Above and below, the share of the second plane at which tuning starts.
    pub start: [f64; 2],
    /// The product of the factors' widths.
    pub area: f64,
}

/// `a * b` is its tangent plane at any point, plus the product of the two deviations from there. The ranges are bounded.
fn plane([x, y]: [Interval; 2], point: [f64; 2], sign: f64) -> [f64; 3] {
    let ([p, q], mut most, mut size) = (point, f64::MIN, 0.0f64);
    for (a, b) in [(x.lo, y.lo), (x.lo, y.hi), (x.hi, y.lo), (x.hi, y.hi)] {
        let rest = sign * (a - p) * (b - q);
        (most, size) = (most.max(rest), size.max(rest.abs()));
    }
    // A corner's term rounds in two differences, their product and the sum.
    [q, p, sign * round::above(most - sign * p * q, size + (p * q).abs(), 4)]
}

impl Relaxed<'_> {
    pub(super) fn planes(&self, a: Var, b: Var) -> LinearBounds {
        let ranges = [a, b].map(|x| self.bounds.range(x));
        let [above, below] = [1.0, -1.0].map(|sign| plane(ranges, self.touching_point(a, b, sign), sign));
        let line = |[slope, _, offset]: [f64; 3]| Line { slope, offset };
        LinearBounds {
            operand: Some(a),
            second: Some((b, [above[1], below[1]])),
            above: line(above),
            below: line(below),
        }
    }

    /// Each offset has room for the rounding of a pass, and of an interpolation between the planes.
    pub(super) fn corners_of(&self, factors @ [a, b]: [Var; 2]) -> Option<Corners> {
        let [x, y] = factors.map(|x| self.bounds.range(x));
        let (area, slack) = (x.width() * y.width(), 3.0 * self.error * x.magnitude() * y.magnitude());
        let side = |sign: f64, ends: [f64; 2]| {
            let planes = [[x.lo, ends[0]], [x.hi, ends[1]]].map(|corner| plane([x, y], corner, sign));
            planes.map(|[first, second, offset]| [first, second, offset + sign * slack])
        };
        let start = [1.0, -1.0].map(|sign| (self.touching_point(a, b, sign)[0] - x.lo) / x.width());
        let planes = [side(1.0, [y.hi, y.lo]), side(-1.0, [y.lo, y.hi])];
        (area > 1e-100 && a != b).then_some(Corners { factors, planes, start, area })
    }

    /// Where the plane above touches, if `sign` is positive, or else the plane below. The centre loses
    /// as much at worst as McCormick's corners do. But if one factor is a sigmoid gate, the corner at
    /// its lower end gives the other factor the smallest coefficient, so less of that factor's looseness
    /// passes on along a recurrence.
    fn touching_point(&self, a: Var, b: Var, sign: f64) -> [f64; 2] {
        let (x, y) = (self.bounds.range(a), self.bounds.range(b));
        let is_gate = |var: Var| matches!(self.program.op(var), Op::Apply(Function::Sigmoid, _));
        let end = |range: Interval| if sign > 0.0 { range.hi } else { range.lo };
        match (is_gate(a), is_gate(b)) {
            _ if self.bounds.is_fixed(a) || self.bounds.is_fixed(b) => [x.centre(), y.centre()],
            (true, _) => [x.lo, end(y)],
            (_, true) => [end(x), y.lo],
            _ => [x.centre(), y.centre()],
        }
    }
}
