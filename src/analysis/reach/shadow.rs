//! Stars as a picture shows them. Nothing here is rounded outward, and no verdict rests on it.

use fastrand::Rng;

use super::Reach;
use super::affine::Scratch;
use super::form::Form;
use super::polytope::Polytope;
use super::region::box_star;
use crate::numbers::Interval;

pub type Polygon = Vec<[f64; 2]>;

/// A corner that adds less than this share of a shadow's size is left out.
const DETAIL: f64 = 1e-3;

const MAX_CORNERS: usize = 128;

/// How many times its reached range a coordinate outside the plane may take in the unsafe region.
const FAR: f64 = 1e4;

/// The corners of a star's projection on two of its coordinates, anticlockwise.
pub fn shadow(polytope: &mut Polytope, axes: [Form; 2]) -> Polygon {
    let mut farthest = |direction: [f64; 2]| {
        let mut slopes = vec![0.0; polytope.variables()];
        for (axis, by) in axes.iter().zip(direction) {
            slopes.iter_mut().zip(axis.basis).for_each(|(sum, slope)| *sum += by * slope);
        }
        let point = polytope.farthest(&slopes, 1.0);
        axes.map(|axis| axis.at(&point))
    };
    let mut corners = [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]].map(&mut farthest).to_vec();
    let size = [corners[0][0] - corners[2][0], corners[1][1] - corners[3][1]];
    // An edge is final once nothing lies beyond it.
    let mut edge = 0;
    while edge < corners.len() && corners.len() < MAX_CORNERS {
        let (from, to) = (corners[edge], corners[(edge + 1) % corners.len()]);
        let normal = [to[1] - from[1], from[0] - to[0]];
        let corner = farthest(normal);
        let beyond = normal[0] * (corner[0] - from[0]) + normal[1] * (corner[1] - from[1]);
        if beyond > DETAIL * (normal[0] * size[0]).hypot(normal[1] * size[1]) {
            corners.insert(edge + 1, corner);
        } else {
            edge += 1;
        }
    }
    corners.dedup();
    corners
}

impl Reach<'_> {
    /// The range of an input, or after those of an output, given the outputs' `ranges`.
    pub fn extent(&self, place: usize, ranges: &[Interval]) -> Interval {
        let of_input =
            || self.regions.iter().map(|region| region.ranges[place]).fold(Interval::EMPTY, Interval::hull);
        place.checked_sub(self.question.inputs.len()).map_or_else(of_input, |output| ranges[output])
    }

    /// Whether a coordinate outside this plane has a part in what is unsafe.
    pub fn is_projected(&self, plane: [usize; 2]) -> bool {
        let conditions = self.regions.iter().flat_map(|region| &region.case.conditions);
        conditions.flat_map(|condition| &condition.summands).any(|(place, _)| !plane.contains(place))
    }

    /// The projections of the unsafe polytopes on a `plane`, within a `view` of it.
    pub fn unsafe_shadows(
        &self,
        plane: [usize; 2],
        view: [Interval; 2],
        ranges: &[Interval],
    ) -> Vec<Polygon> {
        let far = |range: &Interval| {
            let reach = FAR * (range.width() + range.magnitude()).max(1e-3);
            Interval::closed(-reach, reach)
        };
        let mut polygons = Vec::new();
        for region in &self.regions {
            let mut sides: Vec<Interval> =
                region.ranges.iter().copied().chain(ranges.iter().map(far)).collect();
            for (place, view) in plane.into_iter().zip(view) {
                sides[place] = if place < region.ranges.len() { sides[place] } else { view };
            }
            let (forms, whole) = box_star(&sides);
            let scratch = &mut Scratch::default();
            let Ok(sides) = region.left_sides.apply(|place| forms.get(place), whole.variables(), scratch)
            else {
                continue;
            };
            for hazard in &region.case.hazards {
                let mut part = whole.clone();
                if hazard.iter().all(|&number| part.restrict(sides.get(number), -Interval::NONNEGATIVE)) {
                    polygons.push(shadow(&mut part, plane.map(|place| forms.get(place))));
                }
            }
        }
        polygons.dedup();
        polygons
    }

    /// Inputs of the input set, each followed by its outputs. A walk toward random vertices spreads
    /// over a polytope however thin it is.
    pub fn samples(&self, count: usize) -> Vec<Vec<f64>> {
        let (mut rng, mut samples) = (Rng::with_seed(self.settings.seed), Vec::new());
        for region in self.regions.iter().take(count) {
            let mut polytope = region.polytope.clone();
            let mut point = polytope.inner_point();
            for _ in 0..count.div_ceil(self.regions.len()) {
                let direction: Vec<f64> = point.iter().map(|_| rng.f64() - 0.5).collect();
                let (vertex, share) = (polytope.farthest(&direction, 1.0), rng.f64());
                point.iter_mut().zip(vertex).for_each(|(value, end)| *value += share * (end - *value));
                let values = self.layers.values(&region.input_at(&point));
                samples.push([&values[0][..], &values[values.len() - 1]].concat());
            }
        }
        samples
    }
}
