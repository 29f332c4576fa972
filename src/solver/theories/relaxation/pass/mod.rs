//! The backward pass. Each lane holds a linear objective, and each variable in it is replaced by
//! the line on the side that its coefficient asks for, until only free variables are left.

mod bend;
mod choices;
mod finish;
mod tune;

use bitvec::vec::BitVec;
use pulp::Simd;

use super::lines::{BLADES, Fan, Line};
use super::outline::{Fans, Link, Outline};
use crate::numbers::Interval;
use crate::numbers::kernel::{Lanes, Multiplier, vectorised};
use crate::proof::literal::{Side, Var};
use crate::solver::program::Step;
use bend::Bends;

/// `weight * side` is a summand of the objective in `lane`.
#[derive(Clone, Copy, Debug)]
pub struct Seed {
    pub lane: usize,
    pub side: Side,
    pub weight: f64,
}

#[derive(Clone, Default)]
pub struct Pass {
    /// After a pass, each objective is at most its offset plus its coefficients times the axes.
    pub coefficients: Lanes,
    pub offsets: Lanes,
    /// The steps that the pass went through, last first, and the free variables that it reached.
    pub visited: Vec<u32>,
    pub leaves: Vec<Var>,
    /// For tuning, for each operator: the operand value to be tight at, and the line chosen.
    pub wanted: Lanes,
    pub slopes: Lanes,
    pub values: Lanes,
    pub bends: Bends,
    /// For each cut that ended the pass, its multipliers.
    pub clips: Lanes,
    pub multiplier: Multiplier,
    /// A variable's coefficients are zero, whatever is stored, unless its stamp is the current one.
    stamps: Vec<u64>,
    stamp: u64,
    pending: BitVec,
}

/// Where each lane's lines come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    /// One line on each side, for all lanes.
    Shared,
    /// From the fans, in this round of tuning. Round 0 starts afresh.
    Tuned(usize),
}

impl Choice {
    /// For one of the passes that `rounds` of tuning take.
    pub fn of(round: usize, rounds: usize) -> Self {
        if rounds == 0 { Self::Shared } else { Self::Tuned(round) }
    }
}

/// By what share tuning moves its points after a round.
pub fn pace(round: usize) -> f64 {
    3.0 / (round + 5) as f64
}

impl Pass {
    /// Runs the objectives that `seeds` make up. Their variables are tame.
    pub fn run(&mut self, outline: &Outline, seeds: &[Seed], lanes: usize, choice: Choice) {
        let size = outline.program.size();
        self.coefficients.reshape(size, lanes);
        if choice != Choice::Shared {
            [&mut self.wanted, &mut self.slopes, &mut self.values]
                .into_iter()
                .for_each(|table| table.reshape(size, lanes));
        }
        self.offsets.reshape(1, lanes);
        self.offsets.row_mut(0).fill(0.0);
        self.stamps.resize(size, 0);
        self.pending.resize(outline.program.steps.len(), false);
        self.stamp += 1;
        self.visited.clear();
        self.leaves.clear();
        for &Seed { lane, side, weight } in seeds {
            self.touch(outline, side.var());
            self.coefficients.row_mut(side.var().index())[lane] += weight * side.sign();
            self.offsets.row_mut(0)[lane] +=
                weight * outline.error * outline.bounds.range(side.var()).magnitude();
        }
        let top = seeds.iter().map(|seed| outline.steps[seed.side.var().index()]).max().flatten();
        let below = outline.shadows.partition_point(|shadow| outline.steps[shadow.y.index()] <= top);
        self.bends.count = if choice == Choice::Shared { 0 } else { below };
        if self.bends.count > 0 {
            if choice == Choice::Tuned(0) || !self.bends.fits(&self.offsets) {
                self.bends.reset(outline, lanes);
            }
            self.bends.prepare(outline, &mut self.multiplier);
        }
        backward(self, outline, choice);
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
    pub fn touch(&mut self, outline: &Outline, var: Var) {
        if self.enter(outline, var) {
            self.coefficients.row_mut(var.index()).fill(0.0);
        }
    }

    /// Puts a variable on the agenda, and says whether it is new there.
    #[inline(always)]
    fn enter(&mut self, outline: &Outline, var: Var) -> bool {
        let is_new = std::mem::replace(&mut self.stamps[var.index()], self.stamp) != self.stamp;
        match outline.steps[var.index()] {
            _ if !is_new => {}
            Some(step) => {
                self.pending.as_raw_mut_slice()[step as usize / WORD] |= 1 << (step as usize % WORD)
            }
            None => self.leaves.push(var),
        }
        is_new
    }

    /// Adds each lane's largest multiple of a value in `range`.
    #[inline(always)]
    pub fn absorb<S: Simd>(&mut self, simd: S, var: Var, range: Interval) {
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
    fn hand_down<S: Simd>(&mut self, simd: S, outline: &Outline, y: Var, x: Var, above: f64, below: f64) {
        let is_new = self.enter(outline, x);
        let (source, target) = self.coefficients.vector_pair::<S>(y.index(), x.index());
        for (sum, &factor) in target.iter_mut().zip(source) {
            let before = if is_new { simd.splat_f64s(0.0) } else { *sum };
            *sum = simd.mul_add_e_f64s(factor, by_sign(simd, factor, above, below), before);
        }
    }

    #[inline(always)]
    fn through_link<S: Simd>(&mut self, simd: S, outline: &Outline, y: Var, choice: Choice) {
        let Link { operand, second, above, below } = outline.links[y.index()];
        if let (Some(fans), Some(x), true) = (&outline.fans[y.index()], operand, choice != Choice::Shared) {
            if choice == Choice::Tuned(0) {
                self.wanted.row_mut(y.index()).fill(outline.bounds.range(x).centre());
            }
            self.touch(outline, x);
            self.choose_lines(simd, y, fans);
            if let (Some(profile), Some(shadow), Choice::Tuned(round @ 1..)) =
                (&fans.profile, outline.shadow_of[y.index()], choice)
            {
                self.bend_lines(simd, &outline.shadows[shadow as usize], profile, pace(round - 1));
            }
            self.through_lines(simd, y, x);
        } else if operand.is_none() && second.is_none() {
            self.absorb(simd, y, outline.padded(y));
        } else {
            self.add_offsets(simd, y, above.offset, below.offset);
            if let Some(x) = operand {
                self.hand_down(simd, outline, y, x, above.slope, below.slope);
            }
        }
        if let Some((x, [above, below])) = second {
            self.hand_down(simd, outline, y, x, above, below);
        }
    }

    #[inline(always)]
    fn choose_lines<S: Simd>(&mut self, simd: S, y: Var, fans: &Fans) {
        let lanes = self.coefficients.vectors::<S>(y.index()).iter().zip(self.wanted.vectors::<S>(y.index()));
        let lines =
            self.slopes.vectors_mut::<S>(y.index()).iter_mut().zip(self.values.vectors_mut::<S>(y.index()));
        for ((&factor, &wanted), (slope, offset)) in lanes.zip(lines) {
            let is_above = simd.greater_than_f64s(factor, simd.splat_f64s(0.0));
            let (above, below) = (mix(simd, &fans.above, wanted), mix(simd, &fans.below, wanted));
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
    fn backward<'a>(simd, pass: &'a mut Pass, outline: &'a Outline<'a>, choice: Choice) -> () {
        let (mut weights, mut outputs) = (Vec::new(), Vec::new());
        for word in (0..pass.pending.as_raw_slice().len()).rev() {
            while let Some(bit) = pass.pending.as_raw_slice()[word].checked_ilog2() {
                pass.pending.as_raw_mut_slice()[word] ^= 1 << bit;
                let index = word * WORD + bit as usize;
                pass.visited.push(index as u32);
                let (block, matrix) = match (&outline.program.steps[index], &outline.matrices[index]) {
                    (Step::Block(block), Some(matrix)) => (block, matrix),
                    (step, _) => {
                        pass.through_link(simd, outline, step.outputs()[0], choice);
                        continue;
                    }
                };
                weights.clear();
                outputs.clear();
                for (&y, row) in block.outputs.iter().zip(&matrix.weights) {
                    if pass.is_live(y) && matrix.is_open {
                        let link = &outline.links[y.index()];
                        pass.add_offsets(simd, y, link.above.offset, link.below.offset);
                        weights.push(&row[..]);
                        outputs.push(y);
                    } else if pass.is_live(y) {
                        pass.absorb(simd, y, outline.padded(y));
                    }
                }
                if let ([y], [row], ..=4) = (&outputs[..], &weights[..], matrix.operands.len()) {
                    for (&x, &weight) in matrix.operands.iter().zip(*row) {
                        pass.hand_down(simd, outline, *y, x, weight, weight);
                    }
                } else if matrix.is_open {
                    for &x in matrix.operands.iter() {
                        if pass.enter(outline, x) {
                            pass.coefficients.vectors_mut::<S>(x.index()).fill(simd.splat_f64s(0.0));
                        }
                    }
                    pass.multiplier.apply_transposed(&weights, &matrix.operands, &outputs, &mut pass.coefficients);
                }
            }
        }
        if pass.bends.count > 0 {
            pass.add_pulls(simd, outline);
        }
    }
}

#[inline(always)]
pub fn by_sign<S: Simd>(simd: S, factor: S::f64s, positive: f64, otherwise: f64) -> S::f64s {
    let is_positive = simd.greater_than_f64s(factor, simd.splat_f64s(0.0));
    simd.select_f64s(is_positive, simd.splat_f64s(positive), simd.splat_f64s(otherwise))
}

/// The slopes and offsets of the mixes of a fan's lines that are best at `wanted`.
#[inline(always)]
fn mix<S: Simd>(simd: S, fan: &Fan, wanted: S::f64s) -> (S::f64s, S::f64s) {
    let (zero, one) = (simd.splat_f64s(0.0), simd.splat_f64s(1.0));
    let (mut slope, mut offset) = (simd.splat_f64s(fan.lines[0].slope), simd.splat_f64s(fan.lines[0].offset));
    if fan.density == 0.0 {
        return (slope, offset);
    }
    let mut place =
        simd.mul_f64s(simd.sub_f64s(wanted, simd.splat_f64s(fan.start)), simd.splat_f64s(fan.density));
    for blade in 0..BLADES {
        let (from, to): (Line, Line) = (fan.lines[blade], fan.lines[blade + 1]);
        let share = simd.min_f64s(simd.max_f64s(place, zero), one);
        slope = simd.mul_add_e_f64s(share, simd.splat_f64s(to.slope - from.slope), slope);
        offset = simd.mul_add_e_f64s(share, simd.splat_f64s(to.offset - from.offset), offset);
        place = simd.sub_f64s(place, one);
    }
    (slope, offset)
}
