//! What is kept of the stars that reach the outputs.

use serde::Serialize;

use super::form::AffineForm;
use super::polytope::Polytope;
use super::projection::Polygon;
use crate::numbers::Interval;

/// A union of stars, in summary. When a pass is complete, it holds the outputs of all inputs.
#[derive(Debug)]
pub struct Stars {
    pub stars: usize,
    /// Those that could not be shown to miss the unsafe region.
    pub unsafe_stars: usize,
    /// Whether no neuron was relaxed.
    pub is_exact: bool,
    /// For each output; empty if there is no star.
    pub ranges: Vec<Interval>,
    /// The stars themselves, if they are kept.
    pub star_sets: Vec<StarSet>,
    /// The inputs of each exact star that go to an unsafe polytope.
    pub bad_inputs: Vec<StarSet>,
    /// Each star's projection for the plot, and whether the star is unsafe.
    pub projections: Vec<(Polygon, bool)>,
}

impl Stars {
    pub fn new(outputs: usize) -> Self {
        let (star_sets, bad_inputs, projections) = Default::default();
        let ranges = vec![Interval::EMPTY; outputs];
        Self { stars: 0, unsafe_stars: 0, is_exact: true, ranges, star_sets, bad_inputs, projections }
    }

    pub fn absorb(&mut self, other: Self) {
        self.stars += other.stars;
        self.unsafe_stars += other.unsafe_stars;
        self.is_exact &= other.is_exact;
        self.ranges.iter_mut().zip(other.ranges).for_each(|(range, other)| *range = range.hull(other));
        self.star_sets.extend(other.star_sets);
        self.bad_inputs.extend(other.bad_inputs);
        self.projections.extend(other.projections);
    }
}

/// The points within `radius` of `centre + basis · a`, for each `a` that meets the predicate: its
/// entries lie within `bounds`, and those of `constraints · a` within `limits`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StarSet {
    pub centre: Vec<f64>,
    pub basis: Vec<Vec<f64>>,
    pub radius: Vec<f64>,
    pub bounds: Vec<[f64; 2]>,
    pub constraints: Vec<Vec<f64>>,
    pub limits: Vec<[f64; 2]>,
    /// The number of the input star whose variables are the first ones here.
    pub input: usize,
    /// For a star of outputs, whether it could not be proved to miss the unsafe region.
    #[serde(rename = "unsafe", skip_serializing_if = "Option::is_none")]
    pub is_unsafe: Option<bool>,
}

impl StarSet {
    pub(super) fn new<'a>(
        forms: impl Iterator<Item = AffineForm<'a>>,
        polytope: &Polytope,
        input: usize,
    ) -> Self {
        let forms = Vec::from_iter(forms);
        let padded = |row: &[f64]| {
            row.iter().copied().chain(std::iter::repeat(0.0)).take(polytope.variables()).collect()
        };
        let (constraints, limits) =
            polytope.constraints().map(|(slopes, limits)| (padded(slopes), limits)).unzip();
        Self {
            centre: forms.iter().map(|form| form.centre).collect(),
            basis: forms.iter().map(|form| padded(form.basis)).collect(),
            radius: forms.iter().map(|form| form.radius).collect(),
            bounds: polytope.bounds.clone(),
            constraints,
            limits,
            input,
            is_unsafe: None,
        }
    }
}
