//! Affine arithmetic as a number type of the evaluator, with one box in each lane.
//!
//! A number is within `error` of `centre + slopes · e`, for a few symbols `e` in [-1, 1] (Messine's AF1,
//! 2002). Each stored error also has room for the rounding of any sum that the number enters, so the
//! operations themselves round to nearest. A number that may be anything has an infinite error. A Boolean
//! is 1, -1, or 0 if it may be either.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::formula::evaluate::{Arithmetic, Connective, Extreme, Op, Signed, Slot, Step, Table};
use crate::formula::{Function, Plan, Relation, Weights};
use crate::numbers::kernel::{Column, GROUP, Lanes, Multiplier, vectorise};
use crate::numbers::packet::Packet;
use crate::numbers::{Interval, Number, round};
use crate::solver::{Curve, Graph, Line};

type Doubles = Packet<f64, GROUP>;

/// A plan's blocks in doubles.
pub struct Matrices {
    blocks: Vec<Matrix>,
    /// The relative error of any sum.
    rounding: f64,
}

struct Matrix {
    weights: Vec<Arc<[f64]>>,
    sizes: Vec<Arc<[f64]>>,
    /// Each row's constant, as a centre and an error.
    constants: Vec<[f64; 2]>,
}

/// The value of each slot of a plan that has no rounded sums.
pub struct Forms<'a> {
    plan: &'a Plan<'a>,
    matrices: &'a Matrices,
    centres: Lanes,
    errors: Lanes,
    /// A packet for each symbol. Most numbers depend on none, and their rows here mean nothing.
    slopes: Lanes,
    has_slopes: Vec<bool>,
    radii: Vec<Doubles>,
    changed: Vec<bool>,
    multiplier: Multiplier,
}

/// A result is within `error` of `constant` plus multiples of up to two operands. Each of these numbers may be
/// a few roundings off.
pub struct Linearised {
    summands: [Option<(Slot, Doubles)>; 2],
    constant: Doubles,
    error: Doubles,
}

/// The middle of a range, and a distance from there that reaches both ends but for one rounding.
fn middle_and_radius(range: Interval) -> [f64; 2] {
    let middle = range.centre();
    [middle, (range.hi - middle).max(middle - range.lo)]
}

fn abs(x: Doubles) -> Doubles {
    x.map(f64::abs)
}

impl Matrices {
    pub fn new(plan: &Plan) -> Self {
        let absolute = |weights: &[f64]| weights.iter().map(|weight| weight.abs()).collect::<Arc<[f64]>>();
        // The positions of a convolution share their weights, and so their absolute values.
        let mut known: FxHashMap<*const f64, Arc<[f64]>> = FxHashMap::default();
        let mut blocks = Vec::new();
        for block in plan.blocks() {
            let sums = || block.rows().map(|(_, sum)| sum);
            let sizes = sums().map(|sum| match &sum.weights {
                Weights::Doubles(own) => known.entry(own.as_ptr()).or_insert_with(|| absolute(own)).clone(),
                exact => absolute(&exact.nearest()),
            });
            blocks.push(Matrix {
                sizes: sizes.collect(),
                weights: sums().map(|sum| sum.weights.nearest()).collect(),
                constants: sums().map(|sum| middle_and_radius(sum.constant.enclosure())).collect(),
            });
        }
        let longest = plan.blocks().map(|block| block.operands.len()).max().unwrap_or(0);
        // The 32 are for the roundings within one operator, and for the sum over the symbols.
        Self { blocks, rounding: round::relative_error(longest + 32) }
    }
}

impl<'a> Forms<'a> {
    /// At first, each input may be anything.
    pub fn new(plan: &'a Plan<'a>, matrices: &'a Matrices, symbols: usize) -> Self {
        let (size, (mut centres, mut errors, mut slopes, multiplier)) =
            (plan.order.len(), <(Lanes, Lanes, Lanes, _)>::default());
        centres.reshape(size, GROUP);
        errors.reshape(size, GROUP);
        slopes.reshape(size, GROUP * symbols);
        (0..size).for_each(|slot| errors.row_mut(slot).fill(f64::INFINITY));
        let (radii, changed) = (vec![Packet::splat(f64::INFINITY); size], vec![true; size]);
        Self {
            plan,
            matrices,
            centres,
            errors,
            slopes,
            has_slopes: vec![false; size],
            radii,
            changed,
            multiplier,
        }
    }

    /// Gives an input its range in each lane, and there perhaps a symbol that no other input has.
    pub fn set(&mut self, slot: Slot, lanes: [(Interval, Option<usize>); GROUP]) {
        let (slopes, mut error) = (self.slopes.row_mut(slot.index()), Doubles::ZERO);
        slopes.fill(0.0);
        for (lane, (range, symbol)) in lanes.into_iter().enumerate() {
            let [middle, radius] = middle_and_radius(range);
            self.centres.row_mut(slot.index())[lane] = middle;
            symbol.into_iter().for_each(|symbol| slopes[GROUP * symbol + lane] = radius);
            error.0[lane] = if symbol.is_some() { self.matrices.rounding * radius } else { radius };
        }
        self.has_slopes[slot] = lanes.iter().any(|(_, symbol)| symbol.is_some());
        self.finish(slot, error, Doubles::from_fn(|lane| lanes[lane].0.magnitude()));
        self.changed[slot] = true;
    }

    /// Computes anew all that depends on the inputs that have been set.
    pub fn update(&mut self) {
        let (plan, mut changed) = (self.plan, std::mem::take(&mut self.changed));
        vectorise(
            #[inline(always)]
            || plan.update(self, &mut changed),
        );
        changed.fill(false);
        self.changed = changed;
    }

    pub fn range(&self, slot: Slot, lane: usize) -> Interval {
        let (centre, radius) = (self.centre(slot).0[lane], self.radii[slot].0[lane]);
        Interval::closed(centre - radius, centre + radius)
    }

    #[inline(always)]
    pub fn centre(&self, slot: Slot) -> Doubles {
        Packet(self.centres.row(slot.index()).as_chunks().0[0])
    }

    #[inline(always)]
    fn slopes(&self, slot: Slot) -> &[[f64; GROUP]] {
        if self.has_slopes[slot] { self.slopes.row(slot.index()).as_chunks().0 } else { &[] }
    }

    #[inline(always)]
    fn error(&self, slot: Slot) -> Doubles {
        Packet(self.errors.row(slot.index()).as_chunks().0[0])
    }

    /// Completes a number whose centre and slopes are in place. It is exactly 0 in the lanes where `presence` is.
    #[inline(always)]
    fn finish(&mut self, slot: Slot, error: Doubles, presence: Doubles) {
        let mut spread = Doubles::ZERO;
        for &slopes in self.slopes(slot) {
            spread = spread + abs(Packet(slopes));
        }
        let size = abs(self.centre(slot)) + spread + error;
        let mut error = error + size * self.matrices.rounding + presence.indicator() * round::UNDERFLOW;
        let mut radius = spread + error;
        if !size.0.iter().fold(true, |all, &size| all & (size <= round::HUGE)) {
            for lane in (0..GROUP).filter(|&lane| size.0[lane] > round::HUGE || size.0[lane].is_nan()) {
                self.centres.row_mut(slot.index())[lane] = 0.0;
                self.slopes
                    .row_mut(slot.index())
                    .iter_mut()
                    .skip(lane)
                    .step_by(GROUP)
                    .for_each(|own| *own = 0.0);
                (error.0[lane], radius.0[lane]) = (f64::INFINITY, f64::INFINITY);
            }
        }
        self.errors.row_mut(slot.index()).copy_from_slice(&error.0);
        self.radii[slot] = radius;
    }

    /// The lower and the upper end of `a - b`.
    #[inline(always)]
    fn difference(&self, [a, b]: [Slot; 2]) -> [Doubles; 2] {
        let slope =
            |x: Slot, symbol: usize| self.slopes(x).get(symbol).copied().map_or(Doubles::ZERO, Packet);
        let radius = (0..self.slopes.width() / GROUP).fold(self.error(a) + self.error(b), |sum, symbol| {
            sum + abs(slope(a, symbol) - slope(b, symbol))
        });
        let centre = self.centre(a) - self.centre(b);
        [centre - radius, centre + radius]
    }

    /// Any function, from the relaxation's two lines around it.
    fn between_lines(&self, function: Function, x: Slot) -> Linearised {
        let lanes: [[f64; 3]; GROUP] = std::array::from_fn(|lane| {
            let range = self.range(x, lane);
            let (slope, rest) = if range.is_bounded() && function.is_defined_on(range) {
                let curve = Curve::new(function, range);
                let [above, below] = [1.0, -1.0].map(|sign| curve.line(sign));
                let slope = above.slope.midpoint(below.slope);
                let rest = |line: Line| (Interval::point(line.slope) - Interval::point(slope)) * range;
                let ends =
                    [round::sum(rest(below).lo, below.offset).0, round::sum(rest(above).hi, above.offset).1];
                (slope, Interval::closed(ends[0], ends[1]))
            } else {
                (0.0, Interval::ENTIRE)
            };
            let [middle, radius] = middle_and_radius(rest);
            [slope, middle, radius]
        });
        let [slope, constant, error] = [0, 1, 2].map(|part| Doubles::from_fn(|lane| lanes[lane][part]));
        Linearised { summands: [Some((x, slope)), None], constant, error }
    }
}

/// On this range, `relu(x) - slope * x` lies between 0 and twice the second result. That holds for any
/// slope from 0 to 1, and the chord's is best.
#[inline(always)]
fn chord([low, high]: [Doubles; 2]) -> [Doubles; 2] {
    let one = Doubles::splat(1.0);
    let slope = high.select((-low).select(high / (high - low), one), Doubles::ZERO);
    [slope, (-low * slope).max((one - slope) * high) * 0.5]
}

impl Linearised {
    fn truth(constant: Doubles) -> Self {
        Self { summands: [None; 2], constant, error: Doubles::ZERO }
    }
}

impl Arithmetic for Forms<'_> {
    type Value = Linearised;

    /// An input keeps what it has been set to.
    fn input(&self, slot: Slot) -> Linearised {
        self.copy(slot)
    }

    fn constant(&self, value: &Number) -> Linearised {
        let [constant, error] = middle_and_radius(value.enclosure()).map(Doubles::splat);
        Linearised { summands: [None; 2], constant, error }
    }

    fn copy(&self, x: Slot) -> Linearised {
        Linearised { summands: [Some((x, Doubles::splat(1.0))), None], ..Linearised::truth(Doubles::ZERO) }
    }

    #[inline(always)]
    fn apply(&self, function: Function, x: Slot) -> Linearised {
        if function != Function::Relu {
            return self.between_lines(function, x);
        }
        let [slope, half] = chord([self.centre(x) - self.radii[x], self.centre(x) + self.radii[x]]);
        Linearised { summands: [Some((x, slope)), None], constant: half, error: half }
    }

    /// The tangent plane at the centres leaves the product of the two deviations.
    #[inline(always)]
    fn product(&self, [a, b]: [Slot; 2]) -> Linearised {
        let ([p, q], [r, s]) = ([self.centre(a), self.centre(b)], [self.radii[a], self.radii[b]]);
        let error = r * s + r.min(s).indicator() * round::UNDERFLOW;
        Linearised { summands: [Some((a, q)), Some((b, p))], constant: -(p * q), error }
    }

    /// If the tangent plane at the centres rises by L, then the quotient is off it by L·(b - q)/b.
    #[inline(always)]
    fn quotient(&self, [a, b]: [Slot; 2]) -> Linearised {
        let ([p, q], [r, s]) = ([self.centre(a), self.centre(b)], [self.radii[a], self.radii[b]]);
        let (first, second) = (Doubles::splat(1.0) / q, -(p / q) / q);
        let rest = (abs(first) * r + abs(second) * s) * (s / (abs(q) - s));
        // Away from zero, nothing that has underflowed is multiplied by much.
        let room = (abs(q) - s * 1.001).min(abs(q) - Doubles::splat(1e-50));
        let error = room.select(rest, Doubles::splat(f64::INFINITY));
        Linearised { summands: [Some((a, first)), Some((b, second))], constant: p / q, error }
    }

    /// The maximum is `b + relu(a - b)`, and the minimum `a - relu(a - b)`.
    #[inline(always)]
    fn extreme(&self, extreme: Extreme, [a, b]: [Slot; 2]) -> Linearised {
        let [slope, half] = chord(self.difference([a, b]));
        let ([a, b], constant) = if extreme == Extreme::Max { ([a, b], half) } else { ([b, a], -half) };
        Linearised {
            summands: [Some((a, slope)), Some((b, Doubles::splat(1.0) - slope))],
            constant,
            error: half,
        }
    }

    /// Under an open condition it is the mean of the branches, give or take half their difference.
    fn ite(&self, [condition, a, b]: [Slot; 3]) -> Linearised {
        let (one, truth, [low, high]) =
            (Doubles::splat(1.0), self.centre(condition), self.difference([a, b]));
        let summands = [Some((a, (one + truth) * 0.5)), Some((b, (one - truth) * 0.5))];
        Linearised { summands, constant: Doubles::ZERO, error: (one - abs(truth)) * (-low).max(high) * 0.5 }
    }

    /// It leaves a tie open.
    fn compare(&self, relation: Relation, operands: [Slot; 2]) -> Linearised {
        let [low, high] = self.difference(operands);
        let (is_less, is_greater) = ((-high).indicator(), low.indicator());
        Linearised::truth(if relation == Relation::Equal { -is_less } else { is_less } - is_greater)
    }

    fn connect(&self, connective: Connective, operands: &[Signed]) -> Linearised {
        let truths = operands.iter().map(|&(x, sign)| if sign { self.centre(x) } else { -self.centre(x) });
        Linearised::truth(match connective {
            Connective::And => truths.fold(Doubles::splat(1.0), Doubles::min),
            Connective::Or => truths.fold(Doubles::splat(-1.0), Doubles::max),
        })
    }

    fn iff(&self, [a, b]: [Slot; 2]) -> Linearised {
        Linearised::truth(self.centre(a) * self.centre(b))
    }

    fn flow(&self, _: Slot) -> Linearised {
        Linearised { error: Doubles::splat(f64::INFINITY), ..Linearised::truth(Doubles::ZERO) }
    }
}

impl Table<Linearised> for Forms<'_> {
    #[inline(always)]
    fn store(&mut self, Step { result, op }: Step, Linearised { summands, constant, mut error }: Linearised) {
        if matches!(op, Op::Input) {
            return;
        }
        let mut presence = abs(constant) + error;
        error = error + abs(constant) * self.matrices.rounding;
        let (mut centre, mut has_slopes) = (constant, false);
        for summand in &summands {
            let &Some((x, factor)) = summand else { continue };
            let own = self.error(x);
            (error, presence) = (error + abs(factor) * own, presence + abs(factor).min(own));
            centre = centre + factor * self.centre(x);
            if self.has_slopes[x] && factor.0 != [0.0; GROUP] {
                let (source, target) = self.slopes.pair(x.index(), result.index());
                for (sum, &part) in target.as_chunks_mut().0.iter_mut().zip(source.as_chunks().0) {
                    *sum = (if has_slopes { Packet(*sum) } else { Doubles::ZERO } + factor * Packet(part)).0;
                }
                has_slopes = true;
            }
        }
        self.centres.row_mut(result.index()).copy_from_slice(&centre.0);
        self.has_slopes[result] = has_slopes;
        self.finish(result, error, presence);
    }

    #[inline(always)]
    fn block(&mut self, number: usize) {
        let (block, matrix) = (self.plan.block(number), &self.matrices.blocks[number]);
        let (mut columns, mut varying) = (Vec::with_capacity(block.operands.len()), Vec::new());
        for (&x, column) in block.operands.iter().zip(0..) {
            if self.error(x).0 != [0.0; GROUP] {
                columns.push(Column { operand: x.index(), column });
                varying.extend(columns.last().filter(|_| self.has_slopes[x]).copied());
            }
        }
        let outputs: Vec<usize> = (block.first.index()..).take(block.terms.len()).collect();
        for (&y, &[centre, error]) in outputs.iter().zip(&matrix.constants) {
            self.centres.row_mut(y).copy_from_slice(&[centre; GROUP]);
            self.errors.row_mut(y).copy_from_slice(&[error + self.matrices.rounding * centre.abs(); GROUP]);
            self.has_slopes[y] = !varying.is_empty();
            if self.has_slopes[y] {
                self.slopes.row_mut(y).fill(0.0);
            }
        }
        let [weights, sizes] =
            [&matrix.weights, &matrix.sizes].map(|rows| Vec::from_iter(rows.iter().map(|row| &row[..])));
        self.multiplier.apply(&weights, &columns, &outputs, &mut self.centres);
        self.multiplier.apply(&sizes, &columns, &outputs, &mut self.errors);
        self.multiplier.apply(&weights, &varying, &outputs, &mut self.slopes);
        for (y, [centre, error]) in (block.first.0..).map(Slot).zip(&matrix.constants) {
            self.finish(y, self.error(y), Doubles::splat(columns.len() as f64 + centre.abs() + error));
        }
    }
}
