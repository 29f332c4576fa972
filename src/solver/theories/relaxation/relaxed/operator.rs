//! Finds the lines between which a nonlinear operator lies.

use super::{LinearBounds, Relaxed, Tunable};
use crate::formula::Function;
use crate::numbers::{Interval, round};
use crate::proof::literal::Var;
use crate::solver::cdcl::Trail;
use crate::solver::program::Op;
use crate::solver::theories::relaxation::bounds::Empty;
use crate::solver::theories::relaxation::envelope::Envelope;
use crate::solver::theories::relaxation::lines::{Curve, Graph, Line};
use crate::solver::tunables;

pub(super) fn lines_of(graph: &impl Graph, x: Var) -> LinearBounds {
    let (above, below) = (graph.line(1.0), graph.line(-1.0));
    LinearBounds {
        operand: (above.slope != 0.0 || below.slope != 0.0).then_some(x),
        second: None,
        above,
        below,
    }
}

impl Relaxed<'_> {
    pub(super) fn update_operator(
        &mut self,
        y: Var,
        trail: &Trail,
        with_tangents: bool,
    ) -> Result<(), Empty> {
        let range = |var: Var| self.bounds.range(var);
        let is_bounded = |var: Var| self.bounds.is_bounded(var);
        let mut curve = None;
        let is_fixed = |var: Var| self.bounds.is_fixed(var);
        let (image, linear) = match *self.program.op(y) {
            // A constant needs no lines, and a pass can stop at it.
            Op::Apply(function, x) if is_fixed(x) => (function.enclose(range(x)), None),
            Op::Product([a, b]) if is_fixed(a) && is_fixed(b) => (range(a) * range(b), None),
            Op::Apply(function, x) if is_bounded(x) && function.is_defined_on(range(x)) => {
                let curve = curve.insert(Curve::new(function, range(x)));
                (curve.image, (curve.image.magnitude() <= round::HUGE).then(|| lines_of(curve, x)))
            }
            Op::Apply(function, x) => (function.enclose(range(x)), None),
            Op::Max([a, b, excess]) => {
                let curve = (is_bounded(b) && is_bounded(excess))
                    .then(|| &*curve.insert(Curve::new(Function::Relu, range(excess))));
                (
                    range(a).max(range(b)),
                    curve
                        .map(|curve| LinearBounds { second: Some((b, [1.0; 2])), ..lines_of(curve, excess) }),
                )
            }
            Op::Product([a, b]) => {
                (range(a) * range(b), (is_bounded(a) && is_bounded(b)).then(|| self.planes(a, b)))
            }
            Op::Ite([guard, a, b]) if range(guard).is_point() => {
                let chosen = if range(guard).lo > 0.0 { a } else { b };
                (
                    range(chosen),
                    is_bounded(chosen).then(|| LinearBounds {
                        second: Some((chosen, [1.0; 2])),
                        ..LinearBounds::default()
                    }),
                )
            }
            Op::Ite([_, a, b]) => (range(a).hull(range(b)), None),
            _ => (Interval::ENTIRE, None),
        };
        self.bounds.narrow(y, image)?;
        self.bounds.import(y, false, trail)?;
        self.set_lines(y, linear, curve.as_ref().filter(|_| with_tangents));
        if let (&Op::Product(factors), true) =
            (self.program.op(y), with_tangents && linear.is_some() && self.is_loose(y))
        {
            self.corners[y.index()] = self.corners_of(factors).map(Box::new);
        }
        Ok(())
    }

    /// Stores an operator's lines, and the tangents of `graph` if there is one, with room for rounding.
    pub(super) fn set_lines(&mut self, y: Var, linear: Option<LinearBounds>, graph: Option<&impl Graph>) {
        let own = self.bounds.range(y);
        let mut linear = linear.unwrap_or(LinearBounds {
            above: Line::level(own.hi),
            below: Line::level(own.lo),
            ..LinearBounds::default()
        });
        let magnitude = |var: Var| self.bounds.range(var).magnitude();
        let (reach, rest) = (
            linear.operand.map_or(0.0, magnitude),
            linear.second.map_or(0.0, |(x, [above, below])| above.abs().max(below.abs()) * magnitude(x)),
        );
        let slack = |lines: &[Line]| {
            let largest =
                lines.iter().map(|line| line.slope.abs() * reach + line.offset.abs()).fold(0.0, f64::max);
            self.error * (largest + rest)
        };
        let tunable = graph.filter(|_| linear.operand.is_some() && self.is_loose(y)).map(|curve| {
            let [above, below] = [1.0, -1.0].map(|sign| {
                let mut tangents = curve.tangents(sign);
                let slack = sign * slack(&tangents.lines);
                tangents.lines.iter_mut().for_each(|line| line.offset += slack);
                tangents
            });
            let enclosure = self.enclosures.of(y).filter(|own| Some(own.argument) == linear.operand);
            let segments = tunables::POLYGON_SEGMENTS
                [usize::from(self.program.size() > tunables::MAX_SIZE_FOR_FINE_POLYGONS)];
            let envelope = enclosure.map(|_| Envelope::new(curve, segments, self.error));
            Box::new(Tunable { above, below, is_kink: curve.is_kink(), envelope })
        });
        linear.above.offset += slack(&[linear.above]);
        linear.below.offset -= slack(&[linear.below]);
        (self.lines[y.index()], self.tunable[y.index()], self.corners[y.index()]) = (linear, tunable, None);
    }
}
