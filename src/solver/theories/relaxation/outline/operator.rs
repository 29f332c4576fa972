//! Draws the lines, or the planes, between which a nonlinear operator lies.

use super::{Fans, Link, Outline};
use crate::formula::Function;
use crate::numbers::{Interval, round};
use crate::proof::literal::Var;
use crate::solver::cdcl::Trail;
use crate::solver::program::Op;
use crate::solver::theories::relaxation::bounds::Empty;
use crate::solver::theories::relaxation::lines::{Curve, Line};
use crate::solver::theories::relaxation::shadow::Profile;

impl Outline<'_> {
    pub(super) fn update_operator(&mut self, y: Var, trail: &Trail, with_fans: bool) -> Result<(), Empty> {
        let range = |var: Var| self.bounds.range(var);
        let is_tame = |var: Var| self.bounds.is_tame(var);
        let lines_of = |curve: &Curve, x: Var| {
            let (above, below) = (curve.line(1.0), curve.line(-1.0));
            Link {
                operand: (above.slope != 0.0 || below.slope != 0.0).then_some(x),
                second: None,
                above,
                below,
            }
        };
        let mut curve = None;
        let (image, link) = match *self.program.op(y) {
            Op::Apply(function, x) if is_tame(x) && function.is_defined_on(range(x)) => {
                let curve = curve.insert(Curve::new(function, range(x)));
                (curve.image, (curve.image.magnitude() <= round::HUGE).then(|| lines_of(curve, x)))
            }
            Op::Apply(function, x) => (function.enclose(range(x)), None),
            Op::Max([a, b, excess]) => {
                let curve = (is_tame(b) && is_tame(excess))
                    .then(|| &*curve.insert(Curve::new(Function::Relu, range(excess))));
                (
                    range(a).max(range(b)),
                    curve.map(|curve| Link { second: Some((b, [1.0; 2])), ..lines_of(curve, excess) }),
                )
            }
            Op::Product([a, b]) => {
                (range(a) * range(b), (is_tame(a) && is_tame(b)).then(|| self.planes(a, b)))
            }
            Op::Ite([guard, a, b]) if range(guard).is_point() => {
                let chosen = if range(guard).lo > 0.0 { a } else { b };
                (
                    range(chosen),
                    is_tame(chosen).then(|| Link { second: Some((chosen, [1.0; 2])), ..Link::default() }),
                )
            }
            Op::Ite([_, a, b]) => (range(a).hull(range(b)), None),
            _ => (Interval::ENTIRE, None),
        };
        self.bounds.narrow(y, image)?;
        self.bounds.import(y, false, trail)?;
        let own = self.bounds.range(y);
        let mut link = link.unwrap_or(Link {
            above: Line::level(own.hi),
            below: Line::level(own.lo),
            ..Link::default()
        });
        let magnitude = |var: Var| self.bounds.range(var).magnitude();
        let (reach, rest) = (
            link.operand.map_or(0.0, magnitude),
            link.second.map_or(0.0, |(x, [above, below])| above.abs().max(below.abs()) * magnitude(x)),
        );
        let slack = |lines: &[Line]| {
            let largest =
                lines.iter().map(|line| line.slope.abs() * reach + line.offset.abs()).fold(0.0, f64::max);
            self.error * (largest + rest)
        };
        let fans = curve.filter(|_| with_fans && link.operand.is_some() && self.is_loose(y)).map(|curve| {
            let [above, below] = [1.0, -1.0].map(|sign| {
                let mut fan = curve.fan(sign);
                let slack = sign * slack(&fan.lines);
                fan.lines.iter_mut().for_each(|line| line.offset += slack);
                fan
            });
            let profile = self.shadow_of[y.index()]
                .map(|_| Profile::new(curve.function, curve.x, curve.is_kink(), self.error));
            Box::new(Fans { above, below, is_kink: curve.is_kink(), profile })
        });
        link.above.offset += slack(&[link.above]);
        link.below.offset -= slack(&[link.below]);
        (self.links[y.index()], self.fans[y.index()]) = (link, fans);
        Ok(())
    }

    /// `a * b` is its tangent plane at any point, plus the product of the two deviations from there.
    fn planes(&self, a: Var, b: Var) -> Link {
        let (x, y) = (self.bounds.range(a), self.bounds.range(b));
        let [(above, first), (below, second)] = [1.0, -1.0].map(|sign: f64| {
            let [p, q] = self.touching_point(a, b, sign).map(Interval::point);
            let rest = (x - p) * (y - q) - p * q;
            (Line { slope: q.lo, offset: if sign > 0.0 { rest.hi } else { rest.lo } }, p.lo)
        });
        Link { operand: Some(a), second: Some((b, [first, second])), above, below }
    }

    /// For the plane above, if `sign` is positive, or below. The centre loses as much as McCormick's
    /// corners do. But the corner at a gate's lower end passes on least of what the other factor's
    /// bounds lose, which adds up along a recurrence.
    fn touching_point(&self, a: Var, b: Var, sign: f64) -> [f64; 2] {
        let (x, y) = (self.bounds.range(a), self.bounds.range(b));
        let is_gate = |var: Var| {
            self.program.is_network() && matches!(self.program.op(var), Op::Apply(Function::Sigmoid, _))
        };
        let end = |range: Interval| if sign > 0.0 { range.hi } else { range.lo };
        match (is_gate(a), is_gate(b)) {
            (true, _) => [x.lo, end(y)],
            (_, true) => [end(x), y.lo],
            _ => [x.centre(), y.centre()],
        }
    }
}
