//! Projections of stars on a plane, for plots. Nothing here is rounded outward, and no verdict rests on it.

use fastrand::Rng;

use super::Reach;
use super::affine::Scratch;
use super::form::AffineForm;
use super::input_star::box_star;
use super::polytope::Polytope;
use crate::numbers::Interval;
use crate::solver::Deadline;

pub type Polygon = Vec<[f64; 2]>;

/// A corner that adds less than this share of a projection's size is left out.
const DETAIL: f64 = 1e-3;

const MAX_CORNERS: usize = 128;

/// The unsafe region may be unbounded. To project it, an output outside the plane is confined to this
/// multiple of the range that it reaches.
const FAR: f64 = 1e4;

/// The corners of a star's projection on two of its coordinates, anticlockwise.
pub fn project(polytope: &mut Polytope, axes: [AffineForm; 2]) -> Polygon {
    let mut maximiser = |direction: [f64; 2]| {
        let mut slopes = vec![0.0; polytope.variables()];
        for (axis, by) in axes.iter().zip(direction) {
            slopes.iter_mut().zip(axis.basis).for_each(|(sum, slope)| *sum += by * slope);
        }
        let point = polytope.maximiser(&slopes, 1.0);
        axes.map(|axis| axis.at(&point))
    };
    let mut corners = [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]].map(&mut maximiser).to_vec();
    let size = [corners[0][0] - corners[2][0], corners[1][1] - corners[3][1]];
    // An edge is final once nothing lies beyond it.
    let mut edge = 0;
    while edge < corners.len() && corners.len() < MAX_CORNERS {
        let (from, to) = (corners[edge], corners[(edge + 1) % corners.len()]);
        let normal = [to[1] - from[1], from[0] - to[0]];
        let corner = maximiser(normal);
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

impl Reach {
    /// The range of an input, or after those of an output, given the outputs' `ranges`.
    pub fn extent(&self, place: usize, ranges: &[Interval]) -> Interval {
        let of_input = || {
            self.input_stars
                .iter()
                .map(|input_star| input_star.ranges[place])
                .fold(Interval::EMPTY, Interval::hull)
        };
        place.checked_sub(self.specification.inputs.len()).map_or_else(of_input, |output| ranges[output])
    }

    /// Whether a coordinate outside this plane has a part in what is unsafe.
    pub fn is_projected(&self, plane: [usize; 2]) -> bool {
        let conditions = self.input_stars.iter().flat_map(|input_star| &input_star.case.conditions);
        let is_apart = |place: &usize| *place < self.specification.names().count() && !plane.contains(place);
        conditions.flat_map(|condition| &condition.summands).any(|(place, _)| is_apart(place))
    }

    /// The projections of the unsafe polytopes on a `plane`, within a `view` of it.
    pub fn unsafe_projections(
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
        for input_star in &self.input_stars {
            let mut sides: Vec<Interval> =
                input_star.ranges.iter().copied().chain(ranges.iter().map(far)).collect();
            for (place, view) in plane.into_iter().zip(view) {
                sides[place] = if place < input_star.ranges.len() { sides[place] } else { view };
            }
            // The logits of a softmax follow the outputs. Here they are free, and so restrict nothing.
            sides.resize(input_star.ranges.len() + self.layers.outputs(), Interval::closed(-1.0, 1.0));
            let (forms, whole) = box_star(&sides);
            let scratch = &mut Scratch::default();
            let Ok(sides) = input_star.left_sides.apply(
                |place| forms.get(place),
                whole.variables(),
                scratch,
                &Deadline::default(),
            ) else {
                continue;
            };
            for conjunction in &input_star.case.unsafe_polytopes {
                let mut part = whole.clone();
                if conjunction.iter().all(|&number| part.restrict(sides.get(number), -Interval::NONNEGATIVE))
                {
                    polygons.push(project(&mut part, plane.map(|place| forms.get(place))));
                }
            }
        }
        polygons.dedup();
        polygons
    }

    /// Inputs of the input set, each followed by its outputs. A walk toward random vertices spreads
    /// over a polytope however thin it is.
    pub fn samples(&self, count: usize) -> Vec<Vec<f64>> {
        let (mut rng, mut samples) = (Rng::with_seed(self.parameters.seed), Vec::new());
        for input_star in self.input_stars.iter().take(count) {
            let mut polytope = input_star.polytope.clone();
            let mut point = polytope.inner_point();
            for _ in 0..count.div_ceil(self.input_stars.len()) {
                let direction: Vec<f64> = point.iter().map(|_| rng.f64() - 0.5).collect();
                let (vertex, share) = (polytope.maximiser(&direction, 1.0), rng.f64());
                point.iter_mut().zip(vertex).for_each(|(value, end)| *value += share * (end - *value));
                let values = self.layers.values(&input_star.input_at(&point));
                samples.push([&values[0][..], &values[values.len() - 1]].concat());
            }
        }
        samples
    }
}
