//! Checks bounds from back-substitution, as in DeepPoly and CROWN. `docs/relaxation.md` has the equations.
//!
//! The certificate gives only slopes, multipliers and anchors, for which any values are sound.
//! Offsets and bounds are worked out here.

mod backward;
mod ball;
mod composite;
mod contraction;
mod difference;
pub(super) mod lines;
mod quadratic;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::bounds::Bounds;
use super::intervals::{SHORT, image};
use super::rounded::Rounded;
use super::scoped::Scoped;
use super::variables::{Row, Variables};
use super::{Checked, require};
use crate::formula::Function;
use crate::formula::composite::Cells;
use crate::numbers::{Interval, round};
use crate::pool;
use crate::proof::literal::Var;
use crate::proof::{CompositeLines, DifferenceLines, Lane, Operator, Slopes};
use backward::{BackwardPass, LANES, Lanes};
use composite::Composites;
use difference::Differences;
use lines::Graph;

/// With fewer variables, a pass is over before a thread has started.
const MIN_SHARED_VARIABLES: usize = 1000;

/// What a backward pass replaces a variable by.
enum Substitution {
    /// Nothing: the variable is a leaf, and is bounded by its range in the end.
    None,
    /// Its row. The number is the sum of the summands' magnitudes.
    Row(Rounded, f64),
    /// The variable is at most the first plane, and at least the second. With a curve, it is that
    /// function of the first operand, plus the planes' multiple of the second.
    Planes { operands: [Var; 2], planes: [Plane; 2], curve: Option<Graph> },
    /// The variable is this plane plus a residual, which stays among the leaves under its name.
    Residual { operands: [Var; 2], plane: Plane },
}

#[derive(Clone, Copy)]
struct Plane {
    slopes: [f64; 2],
    offset: f64,
}

/// The result of a backward pass. The lane's goal, or zero if it has none, is at most
/// `terms + offset`, up to the rounding of sums whose magnitudes add up to `size`.
struct LinearBound {
    terms: Vec<(Var, f64)>,
    offset: f64,
    size: f64,
    /// No term has gone through more roundings than this.
    roundings: usize,
}

/// A variable is within `error` of `slopes · leaves + middle`, even as that is computed in doubles.
struct AffineEnclosure {
    slopes: Vec<(Var, f64)>,
    middle: f64,
    error: f64,
}

pub struct Relaxation {
    substitutions: Scoped<Substitution>,
    enclosures: Scoped<Option<Arc<AffineEnclosure>>>,
    composites: Composites,
    differences: Differences,
    functions: FxHashMap<Function, Cells>,
    cuts: Vec<LinearBound>,
    /// For each open scope, the number of cuts before it.
    marks: Vec<usize>,
    /// For each thread, a pass's coefficients, anchors and penalties. The first and the last are zero between passes.
    scratch: Vec<[Vec<Lanes>; 3]>,
}

impl Default for Relaxation {
    /// Only variable 0 exists.
    fn default() -> Self {
        let (substitutions, enclosures, composites, differences, functions, cuts, marks, scratch) =
            Default::default();
        let mut relaxation =
            Self { substitutions, enclosures, composites, differences, functions, cuts, marks, scratch };
        relaxation.add_variable();
        relaxation
    }
}

impl Relaxation {
    pub fn add_variable(&mut self) {
        self.substitutions.push(Substitution::None);
        self.enclosures.push(None);
    }

    pub fn open(&mut self) {
        self.substitutions.open();
        self.enclosures.open();
        self.marks.push(self.cuts.len());
    }

    pub fn close(&mut self) {
        self.substitutions.close();
        self.enclosures.close();
        self.cuts.truncate(self.marks.pop().unwrap_or(0));
    }

    /// Narrows `y` to its image, and puts it between lines with these slopes.
    pub fn draw(&mut self, variables: &Variables, bounds: &mut Bounds, y: Var, slopes: Slopes) -> Checked {
        if let (Some((row, radius)), Slopes::Exact) = (variables.row_on(y, |x| bounds.range(x)), slopes) {
            return self.draw_row(variables, bounds, y, row, radius);
        }
        let lines = |function: Function, x: Var, slopes: [f64; 2], second: f64| {
            planes_around(&Graph::Function(function), bounds.range(x), slopes, second)
        };
        let (operands, planes, curve) = match (variables.operator(y), slopes) {
            (&Operator::Apply(function, x), Slopes::Lines(slopes) | Slopes::UnpackedLines(slopes)) => {
                ([x, x], lines(function, x, slopes, 0.0), Some(function))
            }
            (&Operator::Max([_, b, excess]), Slopes::Lines(slopes) | Slopes::UnpackedLines(slopes)) => {
                ([excess, b], lines(Function::Relu, excess, slopes, 1.0), Some(Function::Relu))
            }
            (&Operator::Product([a, b]), Slopes::Planes(slopes)) => {
                let plane = |side: usize| {
                    Plane::of_product(
                        [a, b].map(|x| bounds.range(x)),
                        slopes.map(|pair| pair[side]),
                        side == 0,
                    )
                };
                ([a, b], [plane(0), plane(1)], None)
            }
            (&Operator::Ite([guard, a, b]), Slopes::Exact) => {
                let is_first = bounds.holds(guard.is_true());
                require(is_first || bounds.holds(!guard.is_true()), "the guard may go either way")?;
                ([if is_first { a } else { b }; 2], [Plane { slopes: [1.0, 0.0], offset: 0.0 }; 2], None)
            }
            _ => return Err("the slopes do not fit the operator"),
        };
        operands.iter().try_for_each(|&x| bounds.magnitude(x).map(drop))?;
        bounds.narrow(y, image(variables, bounds, y));
        self.set_planes(y, operands, planes, curve.map(Graph::Function));
        Ok(())
    }

    /// Narrows the result of a composite to its image, and puts it between lines in its argument.
    pub fn draw_composite(
        &mut self,
        variables: &Variables,
        bounds: &mut Bounds,
        lines: &CompositeLines,
    ) -> Checked {
        let (y, polygon) = self.composites.polygon(variables, bounds, lines)?;
        bounds.narrow(y, polygon.image());
        let graph = Graph::Polygon(polygon);
        let planes = planes_around(&graph, bounds.range(lines.argument), lines.slopes, 0.0);
        self.set_planes(y, [lines.argument; 2], planes, Some(graph));
        Ok(())
    }

    pub fn narrow_composite(
        &mut self,
        variables: &Variables,
        bounds: &mut Bounds,
        lines: &CompositeLines,
    ) -> Checked {
        let (y, polygon) = self.composites.polygon(variables, bounds, lines)?;
        bounds.narrow(lines.argument, polygon.preimage(bounds.range(y)));
        bounds.narrow(y, polygon.image());
        Ok(())
    }

    /// Narrows a row to the multiples of its change, and puts it between lines in that.
    pub fn draw_difference(
        &mut self,
        variables: &Variables,
        bounds: &mut Bounds,
        lines: &DifferenceLines,
    ) -> Checked {
        let (slopes, range) =
            (self.differences.slopes(variables, bounds, lines)?, bounds.range(lines.change));
        if lines.slopes != [0.0; 2] {
            bounds.magnitude(lines.change)?;
        }
        let plane = |side: usize| {
            let rest = (slopes - Interval::point(lines.slopes[side])) * range;
            Plane { slopes: [lines.slopes[side], 0.0], offset: [rest.hi, rest.lo][side] }
        };
        bounds.narrow(lines.var, slopes * range);
        self.set_planes(lines.var, [lines.change; 2], [plane(0), plane(1)], None);
        Ok(())
    }

    pub fn narrow_by_slopes(&self, variables: &Variables, bounds: &mut Bounds, goal: Var, leaves: &[Var]) {
        bounds.narrow(goal, self.differences.enclose(variables, bounds, goal, leaves));
    }

    fn set_planes(&mut self, y: Var, operands: [Var; 2], planes: [Plane; 2], curve: Option<Graph>) {
        let is_level = planes.iter().all(|plane| plane.slopes == [0.0; 2]);
        self.substitutions.set(
            y.index(),
            if is_level { Substitution::None } else { Substitution::Planes { operands, planes, curve } },
        );
    }

    fn draw_row(
        &mut self,
        variables: &Variables,
        bounds: &mut Bounds,
        y: Var,
        row: &Row,
        radius: f64,
    ) -> Checked {
        require(radius.is_finite(), "the sum may overflow")?;
        let (rounded, is_short) =
            (row.rounded.as_ref().ok_or("a weight is beyond doubles")?, row.operands.len() <= SHORT);
        let range = |x: Var| bounds.range(x);
        // A pass gains nothing from a leaf that is a constant, up to rounding.
        let is_fixed = |x: Var| {
            !is_short
                && range(x).width() <= 1e-13 * range(x).magnitude()
                && matches!(self.substitutions[x.index()], Substitution::None)
        };
        let mut folded = rounded.folded(range, is_fixed);
        folded.constant = folded.constant.widened(radius);
        folded.operands.iter().try_for_each(|&x| bounds.magnitude(x).map(drop))?;
        let (sum, size) = folded.sum(range);
        bounds.narrow(y, if is_short { image(variables, bounds, y) } else { sum });
        self.substitutions.set(y.index(), Substitution::Row(folded, size));
        Ok(())
    }

    /// Makes a variable a leaf.
    pub fn erase(&mut self, y: Var) {
        self.substitutions.set(y.index(), Substitution::None);
    }

    pub fn set_threads(&mut self, threads: usize) {
        self.scratch.resize_with(threads, Default::default);
    }

    /// Runs a pass for each group of lanes, and gives what `read` makes of each group's results.
    fn run<T: Send>(
        &mut self,
        variables: &Variables,
        bounds: &Bounds,
        lanes: &[Lane],
        read: impl Fn(Vec<LinearBound>) -> Vec<T> + Sync,
    ) -> Checked<Vec<T>> {
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.resize_with(scratch.len().max(1), Default::default);
        let threads = if variables.count() < MIN_SHARED_VARIABLES { 1 } else { scratch.len() };
        let results = pool::map(lanes.chunks(LANES), &mut scratch[..threads], |scratch, group| {
            Some(BackwardPass::run(self, variables, bounds, group, scratch).map(&read))
        });
        self.scratch = scratch;
        Ok(results.into_iter().collect::<Checked<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Gives whether each lane's bound is at least as tight as the one that it claims.
    pub fn bound(&mut self, variables: &Variables, bounds: &mut Bounds, lanes: &[Lane]) -> Checked<bool> {
        let (mut meets_claims, before) = (true, &*bounds);
        let maxima =
            self.run(variables, before, lanes, |all| all.iter().map(|own| own.maximum(before)).collect())?;
        for (lane, maximum) in lanes.iter().zip(maxima) {
            match (lane.goal, maximum) {
                (Some(goal), maximum) => {
                    bounds.assert(goal.at_most(maximum));
                    let holds = |claim: f64| bounds.is_refuted() || bounds.limit(goal) <= claim;
                    meets_claims &= lane.claim.is_none_or(holds);
                }
                (None, ..0.0) => bounds.refute(),
                (None, _) => return Err("the combination of constraints may be nonnegative"),
            }
        }
        Ok(meets_claims)
    }

    /// Keeps each lane's linear bound, which is nonnegative at every solution, as a cut.
    pub fn cut(&mut self, variables: &Variables, bounds: &Bounds, lanes: &[Lane]) -> Checked {
        require(lanes.iter().all(|lane| lane.goal.is_none()), "a cut has a goal")?;
        for group in lanes.chunks(LANES) {
            let cuts = self.run(variables, bounds, group, |all| all)?;
            self.cuts.extend(cuts);
        }
        Ok(())
    }

    pub fn enclose_affinely(&mut self, variables: &Variables, bounds: &Bounds, vars: &[Var]) -> Checked {
        let goals = vars.iter().flat_map(|x| x.sides());
        let lanes: Vec<Lane> = goals.map(|goal| Lane { goal: Some(goal), ..Lane::default() }).collect();
        let read = |all: Vec<LinearBound>| {
            all.as_chunks().0.iter().map(|pair| AffineEnclosure::between(pair, bounds)).collect()
        };
        for (x, enclosure) in vars.iter().zip(self.run(variables, bounds, &lanes, read)?) {
            self.enclosures.set(x.index(), Some(Arc::new(enclosure)));
        }
        Ok(())
    }
}

/// The planes above and below a graph over `x` with these slopes, and with the slope `second` in their second operand.
fn planes_around(graph: &Graph, x: Interval, [above, below]: [f64; 2], second: f64) -> [Plane; 2] {
    [(1.0, above), (-1.0, below)].map(|(sign, slope): (f64, f64)| Plane {
        slopes: [slope, second],
        offset: sign * lines::offset(graph, x, sign, sign * slope),
    })
}

impl LinearBound {
    /// An upper bound on the box. Each term goes through at most one more rounding for each leaf.
    fn maximum(&self, bounds: &Bounds) -> f64 {
        let (mut total, mut size) = (self.offset, self.size);
        for &(x, weight) in &self.terms {
            let most = weight.abs() * bounds.limit(x.side_for(weight));
            (total, size) = (total + most, size + most.abs());
        }
        round::above(total, size, self.roundings + self.terms.len())
    }
}

impl AffineEnclosure {
    /// From bounds on a variable and on its negation, which come from one pass and so list the same leaves.
    fn between([upper, negated]: &[LinearBound; 2], bounds: &Bounds) -> Self {
        let slopes: Vec<_> =
            upper.terms.iter().zip(&negated.terms).map(|(&(x, a), (_, b))| (x, 0.5 * (a - b))).collect();
        let size: f64 = slopes.iter().map(|&(x, slope)| slope.abs() * bounds.range(x).magnitude()).sum();
        let [hi, negated_lo] = [(upper, -1.0), (negated, 1.0)].map(|(own, sign)| {
            let terms =
                own.terms.iter().zip(&slopes).map(|(&(x, weight), (_, slope))| (x, weight + sign * slope));
            LinearBound { terms: terms.collect(), ..*own }.maximum(bounds)
        });
        let middle = 0.5 * (hi - negated_lo);
        // The error also covers the later sum of `slopes · anchors + middle`, and the two halvings here.
        let error =
            round::above(0.5 * (hi + negated_lo), size + hi.abs() + negated_lo.abs(), slopes.len() + 4);
        Self { slopes, middle, error: if size <= round::HUGE { error } else { f64::INFINITY } }
    }
}

impl Plane {
    /// `a * b - q * a - p * b` is `(a - p) * (b - q) - p * q`.
    fn of_product([a, b]: [Interval; 2], slopes: [f64; 2], is_above: bool) -> Self {
        let [q, p] = slopes.map(Interval::point);
        let rest = (a - p) * (b - q) - p * q;
        Self { slopes, offset: if is_above { rest.hi } else { rest.lo } }
    }
}
