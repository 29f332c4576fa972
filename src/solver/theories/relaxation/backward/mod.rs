//! Back-substitution. Each SIMD lane holds one linear objective. From the last step to the first, each
//! variable in it is replaced by its upper line if its coefficient is positive and by its lower line if
//! not, until only free variables are left.
//!
//! All arithmetic here rounds to nearest. The offsets of the lines have room for that, as `relaxed`
//! explains.

mod alpha;
mod ball;
mod choices;
mod finish;
mod product;
mod v_bound;

use bitvec::vec::BitVec;
use pulp::Simd;

use super::lines::{Line, Tangents};
use super::relaxed::{LinearBounds, Relaxed, ShortRow, Tunable};
use crate::numbers::Interval;
use crate::numbers::kernel::{GROUP, Lanes, Multiplier, vectorised};
use crate::proof::literal::{Side, Var};
use crate::solver::program::Step;
use crate::solver::tunables::{self, TANGENT_GAPS};
use v_bound::VBounds;

/// `weight * side` is a summand of the objective in `lane`.
#[derive(Clone, Copy, Debug)]
pub struct Summand {
    pub lane: usize,
    pub side: Side,
    pub weight: f64,
}

#[derive(Clone, Default)]
pub struct BackwardPass {
    /// After a pass, each objective is at most its offset plus its coefficients times the inputs.
    pub coefficients: Lanes,
    pub offsets: Lanes,
    /// The steps that the pass went through, last first, and the free variables that it reached.
    pub visited: Vec<u32>,
    pub leaves: Vec<Var>,
    /// In a tuned pass, for each operator and lane: the tangent point, and the chosen line's slope.
    /// `values` holds that line's offset, and after the forward pass the variable's value.
    pub alpha: Lanes,
    pub slopes: Lanes,
    pub values: Lanes,
    pub v_bounds: VBounds,
    /// For each cut that ended the pass, its multipliers.
    pub cut_multipliers: Lanes,
    /// If it ended on a ball: each lane's multiplier, and for each input, each lane's maximiser.
    pub ball_multipliers: Vec<f64>,
    pub ball_points: Lanes,
    pub multiplier: Multiplier,
    /// Whether tuning keeps to plain lines.
    pub shuns_v_bounds: bool,
    /// A variable's coefficients are zero, whatever is stored, unless its stamp is the current one.
    stamps: Vec<u16>,
    stamp: u16,
    pending: BitVec,
    /// Whether nobody will ask for the coefficients of inner variables.
    wants_only_bounds: bool,
    /// The products of a weight with a group of lanes, or the like, since the ticks were last taken.
    work: usize,
}

/// Where each lane's lines come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    /// One line on each side, for all lanes.
    Shared,
    /// Each lane's own, from the tables of tangents, in this round of tuning. Round 0 starts afresh.
    Tuned(usize),
}

impl Choice {
    /// For one of the passes that `rounds` of tuning take.
    pub fn of(round: usize, rounds: usize) -> Self {
        if rounds == 0 { Self::Shared } else { Self::Tuned(round) }
    }
}

/// The share of the way by which tuning moves its points after a round.
pub fn learning_rate(round: usize) -> f64 {
    tunables::FIRST_LEARNING_RATE / (1.0 + round as f64 / tunables::LEARNING_RATE_ROUNDS)
}

impl BackwardPass {
    /// Substitutes back through the program. The variables in `objective` are bounded.
    pub fn run(&mut self, relaxed: &Relaxed, objective: &[Summand], lanes: usize, choice: Choice) {
        let size = relaxed.program.size();
        self.coefficients.reshape(size, lanes);
        if choice != Choice::Shared {
            [&mut self.alpha, &mut self.slopes, &mut self.values]
                .into_iter()
                .for_each(|table| table.reshape(size, lanes));
        }
        self.offsets.reshape(1, lanes);
        self.offsets.row_mut(0).fill(0.0);
        self.stamps.resize(size, 0);
        self.pending.resize(relaxed.program.steps.len(), false);
        if self.stamp == u16::MAX {
            self.stamp = 0;
            self.stamps.fill(0);
        }
        self.stamp += 1;
        self.visited.clear();
        self.leaves.clear();
        for &Summand { lane, side, weight } in objective {
            self.touch(relaxed, side.var());
            self.coefficients.row_mut(side.var().index())[lane] += weight * side.sign();
            self.offsets.row_mut(0)[lane] +=
                weight * relaxed.error * relaxed.bounds.range(side.var()).magnitude();
        }
        let resumes = matches!(choice, Choice::Tuned(1..)) && self.v_bounds.fits(relaxed, &self.offsets);
        if resumes {
            self.v_bounds.prepare(relaxed, &mut self.multiplier);
        } else {
            self.v_bounds.clear();
        }
        let weights = backward(self, relaxed, choice) + 2 * self.v_bounds.entries;
        if !resumes && choice != Choice::Shared && !self.shuns_v_bounds {
            self.choose_v_bounds(relaxed);
        }
        let operators = tunables::WORK_PER_OPERATOR * (self.visited.len() + self.leaves.len());
        // A tuned pass chooses lines, and a forward pass follows it.
        let work = if choice == Choice::Shared { weights + operators } else { 2 * weights + 4 * operators };
        self.work += work * lanes.div_ceil(GROUP);
    }

    /// The same for a caller that reads only the inputs' coefficients, or the maxima.
    pub fn run_for_bounds(&mut self, relaxed: &Relaxed, objective: &[Summand], lanes: usize, choice: Choice) {
        self.wants_only_bounds = choice == Choice::Shared;
        self.run(relaxed, objective, lanes, choice);
        self.wants_only_bounds = false;
    }

    pub fn take_ticks(&mut self) -> u64 {
        std::mem::take(&mut self.work) as u64 / tunables::WEIGHTS_PER_TICK
    }

    #[inline(always)]
    pub fn is_live(&self, var: Var) -> bool {
        self.stamps[var.index()] == self.stamp
    }

    pub fn coefficient(&self, var: Var, lane: usize) -> f64 {
        if self.is_live(var) { self.coefficients.row(var.index())[lane] } else { 0.0 }
    }

    /// Gives a variable coefficients, zero at first.
    #[inline(always)]
    pub fn touch(&mut self, relaxed: &Relaxed, var: Var) {
        if self.enter(relaxed, var) {
            self.coefficients.row_mut(var.index()).fill(0.0);
        }
    }

    /// Puts a variable on the agenda, and says whether it is new there.
    #[inline(always)]
    fn enter(&mut self, relaxed: &Relaxed, var: Var) -> bool {
        let is_new = std::mem::replace(&mut self.stamps[var.index()], self.stamp) != self.stamp;
        if !is_new {
            return false;
        }
        match relaxed.steps[var.index()] {
            Some(step) => {
                self.pending.as_raw_mut_slice()[step as usize / WORD] |= 1 << (step as usize % WORD)
            }
            None => self.leaves.push(var),
        }
        true
    }

    /// Replaces a variable by the end of `range` that each lane's coefficient favours.
    #[inline(always)]
    pub fn concretise<S: Simd>(&mut self, simd: S, var: Var, range: Interval) {
        self.add_offsets(simd, var, range.hi, range.lo);
    }

    #[inline(always)]
    fn add_offsets<S: Simd>(&mut self, simd: S, var: Var, above: f64, below: f64) {
        for (offset, &factor) in
            self.offsets.vectors_mut::<S>(0).iter_mut().zip(self.coefficients.vectors::<S>(var.index()))
        {
            *offset = simd.mul_add_e_f64s(factor, by_sign(simd, factor, above, below), *offset);
        }
    }

    /// Adds the coefficients of `y` to those of `x`, times the slope for their sign.
    #[inline(always)]
    fn substitute<S: Simd>(&mut self, simd: S, relaxed: &Relaxed, y: Var, x: Var, above: f64, below: f64) {
        let is_new = self.enter(relaxed, x);
        let (source, target) = self.coefficients.vector_pair::<S>(y.index(), x.index());
        if above == below && !is_new {
            return add_scaled(simd, target, source, above);
        }
        for (sum, &factor) in target.iter_mut().zip(source) {
            let before = if is_new { simd.splat_f64s(0.0) } else { *sum };
            *sum = simd.mul_add_e_f64s(factor, by_sign(simd, factor, above, below), before);
        }
    }

    /// Goes through the summands of `y` and through their shared lines at once, so that they get no
    /// coefficients of their own. Each term still goes through the same two products.
    #[inline(always)]
    fn through_summands<S: Simd>(
        &mut self,
        simd: S,
        relaxed: &Relaxed,
        y: Var,
        summands: impl Iterator<Item = (Var, f64)>,
    ) {
        let mut offsets = [0.0; 2];
        for (summand, weight) in summands {
            let LinearBounds { operand, second, above, below } = relaxed.lines[summand.index()];
            let weighted = |[above, below]: [f64; 2]| {
                if weight > 0.0 { [weight * above, weight * below] } else { [weight * below, weight * above] }
            };
            let own = if operand.is_none() && second.is_none() {
                let range = relaxed.padded(summand);
                weighted([range.hi, range.lo])
            } else {
                weighted([above.offset, below.offset])
            };
            offsets = [offsets[0] + own[0], offsets[1] + own[1]];
            if let Some(x) = operand {
                let [above, below] = weighted([above.slope, below.slope]);
                self.substitute(simd, relaxed, y, x, above, below);
            }
            if let Some((x, slopes)) = second {
                let [above, below] = weighted(slopes);
                self.substitute(simd, relaxed, y, x, above, below);
            }
        }
        self.add_offsets(simd, y, offsets[0], offsets[1]);
    }

    #[inline(always)]
    fn through_operator<S: Simd>(&mut self, simd: S, relaxed: &Relaxed, y: Var, choice: Choice) {
        if choice != Choice::Shared
            && let Some(corners) = &relaxed.corners[y.index()]
        {
            return self.through_product(simd, relaxed, y, corners, choice);
        }
        let LinearBounds { operand, second, above, below } = relaxed.lines[y.index()];
        if let (Some(tunable), Some(x), true) =
            (&relaxed.tunable[y.index()], operand, choice != Choice::Shared)
        {
            if choice == Choice::Tuned(0) {
                self.alpha.row_mut(y.index()).fill(relaxed.bounds.range(x).centre());
            }
            self.touch(relaxed, x);
            self.choose_lines(simd, y, tunable);
            if let (Some(envelope), Choice::Tuned(round @ 1..)) = (&tunable.envelope, choice)
                && let Some(enclosure) = relaxed.enclosures.of(y).filter(|_| self.v_bounds.is_used(y))
            {
                self.mix_in_v_bounds(simd, enclosure, envelope, learning_rate(round - 1));
            }
            self.through_lines(simd, y, x);
        } else if operand.is_none() && second.is_none() {
            self.concretise(simd, y, relaxed.padded(y));
        } else {
            self.add_offsets(simd, y, above.offset, below.offset);
            if let Some(x) = operand {
                self.substitute(simd, relaxed, y, x, above.slope, below.slope);
            }
        }
        if let Some((x, [above, below])) = second {
            self.substitute(simd, relaxed, y, x, above, below);
        }
    }

    #[inline(always)]
    fn choose_lines<S: Simd>(&mut self, simd: S, y: Var, tunable: &Tunable) {
        let lanes = self.coefficients.vectors::<S>(y.index()).iter().zip(self.alpha.vectors::<S>(y.index()));
        let lines =
            self.slopes.vectors_mut::<S>(y.index()).iter_mut().zip(self.values.vectors_mut::<S>(y.index()));
        for ((&factor, &alpha), (slope, offset)) in lanes.zip(lines) {
            let is_above = simd.greater_than_f64s(factor, simd.splat_f64s(0.0));
            let (above, below) =
                (interpolate(simd, &tunable.above, alpha), interpolate(simd, &tunable.below, alpha));
            *slope = simd.select_f64s(is_above, above.0, below.0);
            *offset = simd.select_f64s(is_above, above.1, below.1);
        }
    }

    #[inline(always)]
    fn through_lines<S: Simd>(&mut self, simd: S, y: Var, x: Var) {
        let (source, target) = self.coefficients.vector_pair::<S>(y.index(), x.index());
        let lines = self.slopes.vectors::<S>(y.index()).iter().zip(self.values.vectors::<S>(y.index()));
        let sums = target.iter_mut().zip(self.offsets.vectors_mut::<S>(0));
        for ((&factor, (&slope, &offset)), (sum, total)) in source.iter().zip(lines).zip(sums) {
            *sum = simd.mul_add_e_f64s(factor, slope, *sum);
            *total = simd.mul_add_e_f64s(factor, offset, *total);
        }
    }
}

const WORD: usize = usize::BITS as usize;

vectorised! {
    /// Gives the number of weights that it went through.
    fn backward<'a>(simd, pass: &'a mut BackwardPass, relaxed: &'a Relaxed<'a>, choice: Choice) -> usize {
        let (mut weights, mut outputs, mut count) = (Vec::new(), Vec::new(), 0);
        for word in (0..pass.pending.as_raw_slice().len()).rev() {
            while let Some(bit) = pass.pending.as_raw_slice()[word].checked_ilog2() {
                pass.pending.as_raw_mut_slice()[word] ^= 1 << bit;
                let index = word * WORD + bit as usize;
                pass.visited.push(index as u32);
                if let Some(ShortRow { y, operands, weights }) = relaxed.short_rows[index] {
                    let LinearBounds { above, below, .. } = &relaxed.lines[y.index()];
                    pass.add_offsets(simd, y, above.offset, below.offset);
                    for (x, weight) in operands.into_iter().flatten().zip(weights) {
                        pass.substitute(simd, relaxed, y, x, weight, weight);
                    }
                    continue;
                }
                let (block, matrix) = match (&relaxed.program.steps[index], &relaxed.matrices[index]) {
                    (Step::Block(block), Some(matrix)) => (block, matrix),
                    (step, _) => {
                        pass.through_operator(simd, relaxed, step.outputs()[0], choice);
                        continue;
                    }
                };
                weights.clear();
                outputs.clear();
                for (&y, row) in block.outputs.iter().zip(&matrix.weights) {
                    if pass.is_live(y) && matrix.is_substitutable {
                        let linear = &relaxed.lines[y.index()];
                        pass.add_offsets(simd, y, linear.above.offset, linear.below.offset);
                        weights.push(&row[..]);
                        outputs.push(y);
                    } else if pass.is_live(y) {
                        pass.concretise(simd, y, relaxed.padded(y));
                    }
                }
                count += outputs.len() * matrix.columns.len();
                if let ([y], [row]) = (&outputs[..], &weights[..]) {
                    let summands = matrix.columns.iter().map(|own| (own.operand, row[own.column as usize]));
                    if pass.wants_only_bounds && matrix.owns_operands {
                        count += tunables::WORK_PER_OPERATOR / 4 * matrix.columns.len();
                        pass.through_summands(simd, relaxed, *y, summands);
                        continue;
                    }
                    for (x, weight) in summands {
                        pass.substitute(simd, relaxed, *y, x, weight, weight);
                    }
                } else if matrix.is_substitutable {
                    for x in matrix.columns.iter().map(|own| own.operand) {
                        if pass.enter(relaxed, x) {
                            pass.coefficients.vectors_mut::<S>(x.index()).fill(simd.splat_f64s(0.0));
                        }
                    }
                    pass.multiplier.apply_transposed(&weights, &matrix.columns, &outputs, &mut pass.coefficients);
                }
            }
        }
        if pass.v_bounds.entries > 0 {
            pass.add_penalties(simd, relaxed);
        }
        count
    }
}

#[inline(always)]
fn add_scaled<S: Simd>(simd: S, sums: &mut [S::f64s], values: &[S::f64s], factor: f64) {
    for (sum, &value) in sums.iter_mut().zip(values) {
        *sum = simd.mul_add_e_f64s(value, simd.splat_f64s(factor), *sum);
    }
}

#[inline(always)]
pub fn by_sign<S: Simd>(simd: S, factor: S::f64s, positive: f64, otherwise: f64) -> S::f64s {
    let is_positive = simd.greater_than_f64s(factor, simd.splat_f64s(0.0));
    simd.select_f64s(is_positive, simd.splat_f64s(positive), simd.splat_f64s(otherwise))
}

/// For each lane, the slope and offset of the line that is best at `alpha`, interpolated between two of
/// the table's.
#[inline(always)]
fn interpolate<S: Simd>(simd: S, tangents: &Tangents, alpha: S::f64s) -> (S::f64s, S::f64s) {
    let (zero, one) = (simd.splat_f64s(0.0), simd.splat_f64s(1.0));
    let (mut slope, mut offset) =
        (simd.splat_f64s(tangents.lines[0].slope), simd.splat_f64s(tangents.lines[0].offset));
    if tangents.density == 0.0 {
        return (slope, offset);
    }
    let mut place = simd
        .mul_f64s(simd.sub_f64s(alpha, simd.splat_f64s(tangents.start)), simd.splat_f64s(tangents.density));
    for gap in 0..TANGENT_GAPS {
        let (from, to): (Line, Line) = (tangents.lines[gap], tangents.lines[gap + 1]);
        let share = simd.min_f64s(simd.max_f64s(place, zero), one);
        slope = simd.mul_add_e_f64s(share, simd.splat_f64s(to.slope - from.slope), slope);
        offset = simd.mul_add_e_f64s(share, simd.splat_f64s(to.offset - from.offset), offset);
        place = simd.sub_f64s(place, one);
    }
    (slope, offset)
}
