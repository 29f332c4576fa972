//! Ends a backward pass on a norm ball.
//!
//! For any λ >= 0, the objective is at most itself plus λ times the slack of the ball's constraint.
//! Each φ in that slack is then replaced by a tangent from below: |t| >= σt for any |σ| <= 1, and
//! t² >= σt - σ²/4 for any σ. What is left is linear, and is maximised over the box as usual.

use std::array::from_fn;

use super::BackwardPass;
use crate::numbers::kernel::GROUP;
use crate::numbers::round;
use crate::solver::norm_ball::{Group, NormBall};
use crate::solver::theories::relaxation::relaxed::Relaxed;
use crate::solver::tunables;

impl BackwardPass {
    #[inline(always)]
    pub(super) fn add_ball(&mut self, relaxed: &Relaxed, ball: &NormBall) {
        let (width, limit) = (self.offsets.width(), relaxed.bounds.limit(ball.sum.upper()));
        ball.coordinates.iter().for_each(|own| self.touch(relaxed, own.input));
        self.ball_multipliers.clear();
        self.ball_points.reshape(relaxed.program.size(), width);
        self.work += ball.coordinates.len() * tunables::BALL_BISECTIONS * width;
        for group in 0..width / GROUP {
            let coefficients = |row: usize| -> Group { self.coefficients.row(row).as_chunks().0[group] };
            let mut points: Vec<Group> =
                ball.coordinates.iter().map(|own| coefficients(own.input.index())).collect();
            let multipliers =
                ball.maximise(ball.room(limit), |input| relaxed.bounds.range(input), &mut points);
            // The sum that is added to the offset, and the magnitudes of all that it and the coefficients gain.
            let mut slack = [limit - ball.constant; GROUP];
            let mut size = [limit.abs() + ball.constant.abs() + round::UNDERFLOW / relaxed.error; GROUP];
            for (own, point) in ball.coordinates.iter().zip(points) {
                let range = relaxed.bounds.range(own.input);
                let (lo, hi) = own.deviations(range);
                let (least, most) =
                    if ball.is_squared { (2.0 * lo, 2.0 * hi) } else { (sign(lo > 0.0), sign(hi >= 0.0)) };
                let coefficients: &mut Group =
                    &mut self.coefficients.row_mut(own.input.index()).as_chunks_mut().0[group];
                let factors = multipliers.map(|multiplier| multiplier * own.weight * own.scale);
                // This slope cancels the coefficient, unless the maximum lies at an end of the range.
                let slopes: Group = from_fn(|i| (coefficients[i] / factors[i]).max(least).min(most));
                let drops = slopes.map(|slope| if ball.is_squared { 0.25 * slope * slope } else { 0.0 });
                let reach = own.scale.abs() * range.magnitude() + own.shift.abs();
                *coefficients = from_fn(|i| coefficients[i] - factors[i] * slopes[i]);
                slack = from_fn(|i| slack[i] + own.weight * (drops[i] - slopes[i] * own.shift));
                size = from_fn(|i| size[i] + own.weight * (drops[i] + slopes[i].abs() * reach));
                self.ball_points.row_mut(own.input.index()).as_chunks_mut().0[group] = point;
            }
            // One share of the size covers the sums above, and one the sums that their results go into.
            let offsets: &mut Group = &mut self.offsets.row_mut(0).as_chunks_mut().0[group];
            *offsets = from_fn(|i| offsets[i] + multipliers[i] * (slack[i] + 2.0 * relaxed.error * size[i]));
            self.ball_multipliers.extend(multipliers);
        }
    }
}

fn sign(is_positive: bool) -> f64 {
    if is_positive { 1.0 } else { -1.0 }
}
