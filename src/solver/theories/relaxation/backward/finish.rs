//! The end of a backward pass: each lane becomes a cut, or is maximised over the box.

use pulp::Simd;

use super::{BackwardPass, add_scaled};
use crate::numbers::kernel::{GROUP, vectorised};
use crate::numbers::round;
use crate::proof::literal::{Side, Var};
use crate::solver::theories::relaxation::cuts::Cut;
use crate::solver::theories::relaxation::relaxed::Relaxed;
use crate::solver::tunables::{CUT_BISECTIONS, LAGRANGIAN_STEPS, MAX_DIRECTIONS, MAX_KEPT_CUTS};

impl BackwardPass {
    /// Reads the cut for the bound on `source` off a lane whose objective was the opposite side.
    /// With a `limit` of zero, this is just the lane's bound on that objective.
    pub fn cut(&self, lane: usize, relaxed: &Relaxed, source: Side, limit: f64) -> Option<Cut> {
        self.cut_over(&relaxed.inputs, lane, relaxed, source, limit)
    }

    /// The same with slopes for these inputs only, among which are all that the pass has reached.
    pub fn cut_over(
        &self,
        inputs: &[Var],
        lane: usize,
        relaxed: &Relaxed,
        source: Side,
        limit: f64,
    ) -> Option<Cut> {
        let slopes: Vec<f64> = inputs.iter().map(|&input| self.coefficient(input, lane)).collect();
        let start = self.offsets.row(0)[lane];
        let (mut offset, mut magnitude) = (start + limit, start.abs() + limit.abs());
        for &leaf in &self.leaves {
            let (slope, range) = (self.coefficient(leaf, lane), relaxed.bounds.range(leaf));
            magnitude += slope.abs() * range.magnitude();
            if !relaxed.is_input[leaf.index()] {
                offset += (slope * range.lo).max(slope * range.hi);
            }
        }
        // One share covers the sum above, and one any later sum that a multiple of this cut is added to.
        let offset = offset + 2.0 * relaxed.error * magnitude + round::UNDERFLOW;
        (magnitude <= round::HUGE).then_some(Cut { slopes, offset, loss: 0.0, source })
    }

    /// The operators that the pass went through and whose lines lie apart.
    pub fn loose_operators(&self, relaxed: &Relaxed) -> impl Iterator<Item = Var> {
        let operators =
            self.visited.iter().filter_map(|&step| relaxed.operator(&relaxed.program.steps[step as usize]));
        operators.filter(|&y| relaxed.is_loose(y))
    }

    /// For each lane, an estimate of what its lines lose: their gaps, times their coefficients.
    pub fn losses(&self, relaxed: &Relaxed) -> Vec<f64> {
        let mut losses = vec![0.0; self.offsets.width()];
        for y in self.loose_operators(relaxed) {
            let gap = relaxed.gap(y);
            losses
                .iter_mut()
                .zip(self.coefficients.row(y.index()))
                .for_each(|(loss, factor)| *loss += factor.abs() * gap);
        }
        losses
    }

    /// Ends a pass: an upper bound for each lane, on the part of the box that satisfies `cuts` and lies in the ball.
    pub fn maxima(&mut self, relaxed: &Relaxed, cuts: &[Cut]) -> impl Iterator<Item = f64> {
        finish(self, relaxed, cuts);
        self.offsets
            .row(0)
            .iter()
            .map(|&total| if total.is_finite() { total + round::UNDERFLOW } else { f64::INFINITY })
    }

    /// Coordinate descent on the Lagrangian dual: adds to each lane the multiple of a cut that lowers its
    /// maximum most, a few times over. That maximum is piecewise linear in the multiplier, so the best
    /// one cancels the coefficient of some input. Any nonnegative multipliers give a sound bound.
    #[inline(always)]
    fn lagrangian_steps<S: Simd>(&mut self, simd: S, relaxed: &Relaxed, cuts: &[Cut]) {
        let (zero, count) = (simd.splat_f64s(0.0), relaxed.directions.len());
        let (mut radii, mut slopes) = ([0.0; MAX_DIRECTIONS], [zero; MAX_DIRECTIONS]);
        for (radius, input) in radii.iter_mut().zip(relaxed.direction_vars()) {
            if relaxed.bounds.is_bounded(input) {
                *radius = 0.5 * relaxed.bounds.range(input).width();
            }
        }
        // Each cut's value at the centre of the box, and its slopes along the directions.
        let mut views = [(0.0, [0.0; MAX_DIRECTIONS]); MAX_KEPT_CUTS];
        for ((centre, along), cut) in views.iter_mut().zip(cuts) {
            *centre = cut.reach(relaxed).0;
            along.iter_mut().zip(&relaxed.directions).for_each(|(slope, &index)| *slope = cut.slopes[index]);
        }
        let (views, slopes) = (&views[..cuts.len()], &mut slopes[..count]);
        self.cut_multipliers.reshape(cuts.len(), self.offsets.width());
        self.cut_multipliers.clear(cuts.len());
        for vector in 0..self.offsets.vectors::<S>(0).len() {
            for (slope, input) in slopes.iter_mut().zip(relaxed.direction_vars()) {
                *slope = if self.is_live(input) {
                    self.coefficients.vectors::<S>(input.index())[vector]
                } else {
                    zero
                };
            }
            for _ in 0..cuts.len().min(LAGRANGIAN_STEPS) {
                let (mut best, mut chosen, mut least) =
                    (zero, zero, rise(simd, slopes, &views[0].1, zero, &radii));
                for (number, (centre, along)) in views.iter().enumerate() {
                    for (&own, &pivot) in slopes.iter().zip(along).filter(|(_, pivot)| **pivot != 0.0) {
                        let multiplier = simd.mul_f64s(own, simd.splat_f64s(-1.0 / pivot));
                        let value = simd.mul_add_e_f64s(
                            multiplier,
                            simd.splat_f64s(*centre),
                            rise(simd, slopes, along, multiplier, &radii),
                        );
                        let better = simd.and_m64s(
                            simd.greater_than_f64s(multiplier, zero),
                            simd.less_than_f64s(value, least),
                        );
                        best = simd.select_f64s(better, multiplier, best);
                        chosen = simd.select_f64s(better, simd.splat_f64s(number as f64), chosen);
                        least = simd.select_f64s(better, value, least);
                    }
                }
                for (number, (_, along)) in views.iter().enumerate() {
                    let multiplier =
                        simd.select_f64s(simd.equal_f64s(chosen, simd.splat_f64s(number as f64)), best, zero);
                    for (slope, &added) in slopes.iter_mut().zip(along) {
                        *slope = simd.mul_add_e_f64s(multiplier, simd.splat_f64s(added), *slope);
                    }
                    let total = &mut self.cut_multipliers.vectors_mut::<S>(number)[vector];
                    *total = simd.add_f64s(*total, multiplier);
                }
            }
        }
        for (number, cut) in cuts.iter().enumerate() {
            self.add_cut(simd, relaxed, number, cut);
        }
        self.work += count * count * cuts.len() * self.offsets.width() / 2;
    }

    /// The same among many inputs. The maximum is convex in a cut's multiplier, so bisection finds where its
    /// slope changes sign.
    #[inline(always)]
    fn bisect_multipliers<S: Simd>(&mut self, simd: S, relaxed: &Relaxed, cuts: &[Cut]) {
        let zero = simd.splat_f64s(0.0);
        self.cut_multipliers.reshape(cuts.len(), self.offsets.width());
        let mut terms: Vec<(Var, f64, f64)> = Vec::new();
        for (number, cut) in cuts.iter().enumerate() {
            // The slope for large multipliers is the cut's maximum. Each input that a lane holds at its other end lowers that.
            let (centre, reach) = cut.reach(relaxed);
            let reached = relaxed
                .inputs
                .iter()
                .zip(&cut.slopes)
                .filter(|&(&x, &slope)| slope != 0.0 && self.is_live(x));
            terms.clear();
            terms.extend(
                reached.map(|(&x, &slope)| (x, slope.recip(), slope.abs() * relaxed.bounds.range(x).width())),
            );
            self.work += terms.len() * CUT_BISECTIONS * self.offsets.width().div_ceil(GROUP);
            for vector in 0..self.offsets.vectors::<S>(0).len() {
                // An input changes ends at the multiplier -coefficient / slope.
                let turn = |&(x, reciprocal, _): &(Var, f64, f64)| {
                    simd.mul_f64s(
                        self.coefficients.vectors::<S>(x.index())[vector],
                        simd.splat_f64s(-reciprocal),
                    )
                };
                let (mut mean, mut low) = (zero, zero);
                for term in &terms {
                    mean =
                        simd.mul_add_e_f64s(simd.max_f64s(turn(term), zero), simd.splat_f64s(term.2), mean);
                }
                // By Markov's inequality, the slope is positive from here on.
                let mut step = simd
                    .mul_f64s(mean, simd.splat_f64s(1.0 / (centre + reach).max(1e-3 * reach).max(1e-100)));
                for _ in 0..CUT_BISECTIONS {
                    step = simd.mul_f64s(step, simd.splat_f64s(0.5));
                    let (middle, mut held) = (simd.add_f64s(low, step), zero);
                    for term in &terms {
                        let is_held = simd.greater_than_f64s(turn(term), middle);
                        held = simd.add_f64s(held, simd.select_f64s(is_held, simd.splat_f64s(term.2), zero));
                    }
                    low = simd.select_f64s(
                        simd.greater_than_f64s(held, simd.splat_f64s(centre + reach)),
                        middle,
                        low,
                    );
                }
                self.cut_multipliers.vectors_mut::<S>(number)[vector] = low;
            }
            if self.cut_multipliers.row(number).iter().any(|&multiplier| multiplier != 0.0) {
                self.add_cut(simd, relaxed, number, cut);
            }
        }
    }

    /// Adds a cut, times its multiplier, to each lane.
    #[inline(always)]
    fn add_cut<S: Simd>(&mut self, simd: S, relaxed: &Relaxed, number: usize, cut: &Cut) {
        add_scaled(
            simd,
            self.offsets.vectors_mut::<S>(0),
            self.cut_multipliers.vectors::<S>(number),
            cut.offset,
        );
        for (&input, &slope) in relaxed.inputs.iter().zip(&cut.slopes).filter(|(_, slope)| **slope != 0.0) {
            self.touch(relaxed, input);
            let sums = self.coefficients.vectors_mut::<S>(input.index());
            add_scaled(simd, sums, self.cut_multipliers.vectors::<S>(number), slope);
        }
    }
}

/// How far `slopes` plus a multiple of a cut's slopes can rise from the centre of the box.
#[inline(always)]
fn rise<S: Simd>(simd: S, slopes: &[S::f64s], cut: &[f64], multiplier: S::f64s, radii: &[f64]) -> S::f64s {
    let mut total = simd.splat_f64s(0.0);
    for ((&slope, &added), &radius) in slopes.iter().zip(cut).zip(radii) {
        let sum = simd.mul_add_e_f64s(multiplier, simd.splat_f64s(added), slope);
        total = simd.mul_add_e_f64s(simd.abs_f64s(sum), simd.splat_f64s(radius), total);
    }
    total
}

vectorised! {
    fn finish<'a>(simd, pass: &'a mut BackwardPass, relaxed: &'a Relaxed<'a>, cuts: &'a [Cut]) -> () {
        if !relaxed.splits_inputs {
            pass.bisect_multipliers(simd, relaxed, cuts);
        } else if !cuts.is_empty() {
            pass.lagrangian_steps(simd, relaxed, cuts);
        }
        if let Some(ball) = &relaxed.ball {
            pass.add_ball(relaxed, ball);
        }
        for index in 0..pass.leaves.len() {
            pass.concretise(simd, pass.leaves[index], relaxed.padded(pass.leaves[index]));
        }
    }
}
