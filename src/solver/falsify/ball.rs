//! Descent within a norm ball, by the method of Frank and Wolfe: each step moves toward the point of
//! the ball that the gradient favours most. So no point ever leaves the ball, whatever its norm.

use super::Sample;
use crate::numbers::Interval;
use crate::numbers::kernel::GROUP;
use crate::proof::literal::Var;
use crate::solver::cdcl::Trail;
use crate::solver::norm_ball::{Group, NormBall};
use crate::solver::tunables;

/// The next points, for each group of lanes and each of the ball's coordinates.
pub struct Steps(Vec<Vec<Group>>);

fn inner_room(ball: &NormBall, trail: &Trail) -> f64 {
    tunables::INNER_BALL * ball.room(trail.range(ball.sum).hi)
}

/// Moves each lane's point toward the centre until it lies in the ball.
pub fn pull_inside(ball: &NormBall, trail: &Trail, sample: &mut Sample) {
    for lane in 0..sample.lanes {
        let deviations =
            ball.coordinates.iter().map(|own| (own, own.scale * sample.value(own.input, lane) + own.shift));
        let used: f64 = deviations.map(|(own, deviation)| own.weight * ball.phi(deviation)).sum();
        let share = (inner_room(ball, trail) / used).min(1.0).powf(if ball.is_squared { 0.5 } else { 1.0 });
        for own in ball.coordinates.iter().filter(|_| share < 1.0) {
            let range = trail.range(own.input);
            let centre = (-own.shift / own.scale).max(range.lo).min(range.hi);
            let value = &mut sample.values.row_mut(own.input.index())[lane];
            *value = centre + share * (*value - centre);
        }
    }
}

impl Steps {
    /// From the sample's gradients. Each lane goes this `share` of the way.
    pub fn new(ball: &NormBall, trail: &Trail, sample: &Sample, share: f64) -> Self {
        let range = |input: Var| -> Interval { trail.range(input) };
        let step = |group: usize| {
            let rows = || ball.coordinates.iter().map(|own| own.input.index());
            let mut points: Vec<Group> =
                rows().map(|row| sample.gradients.row(row).as_chunks().0[group]).collect();
            ball.maximise(inner_room(ball, trail), range, &mut points);
            for (point, row) in points.iter_mut().zip(rows()) {
                let values: Group = sample.values.row(row).as_chunks().0[group];
                *point = std::array::from_fn(|i| values[i] + share * (point[i] - values[i]));
            }
            points
        };
        Self((0..sample.lanes.div_ceil(GROUP)).map(step).collect())
    }

    pub fn take(self, ball: &NormBall, sample: &mut Sample) {
        for (group, points) in self.0.into_iter().enumerate() {
            for (own, point) in ball.coordinates.iter().zip(points) {
                sample.values.row_mut(own.input.index()).as_chunks_mut().0[group] = point;
            }
        }
    }
}
