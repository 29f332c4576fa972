//! What is kept of the stars that reach the outputs.

use serde::Serialize;

use super::form::Forms;
use super::polytope::Polytope;
use super::shadow::Polygon;
use crate::numbers::Interval;

/// A summary of stars. When a pass has ended, they hold the outputs of all inputs.
#[derive(Debug)]
pub struct Cover {
    pub stars: usize,
    /// Those that could not be shown to miss the unsafe region.
    pub unsafe_stars: usize,
    /// Whether no neuron was relaxed.
    pub is_exact: bool,
    /// For each output; empty if there is no star.
    pub ranges: Vec<Interval>,
    pub records: Vec<Record>,
    /// The inputs of each exact star that go to an unsafe polytope.
    pub bad_inputs: Vec<Record>,
    /// Each star's shadow, and whether the star is unsafe.
    pub shadows: Vec<(Polygon, bool)>,
}

impl Cover {
    pub fn new(outputs: usize) -> Self {
        let (records, bad_inputs, shadows) = Default::default();
        let ranges = vec![Interval::EMPTY; outputs];
        Self { stars: 0, unsafe_stars: 0, is_exact: true, ranges, records, bad_inputs, shadows }
    }

    pub fn absorb(&mut self, other: Self) {
        self.stars += other.stars;
        self.unsafe_stars += other.unsafe_stars;
        self.is_exact &= other.is_exact;
        self.ranges.iter_mut().zip(other.ranges).for_each(|(range, other)| *range = range.hull(other));
        self.records.extend(other.records);
        self.bad_inputs.extend(other.bad_inputs);
        self.shadows.extend(other.shadows);
    }
}

/// The points within `radius` of `centre + basis · a`, where `a` is within `bounds`, and
/// `constraints · a` is within `limits`.
#[derive(Debug, Serialize)]
pub struct Record {
    pub centre: Vec<f64>,
    pub basis: Vec<Vec<f64>>,
    pub radius: Vec<f64>,
    pub bounds: Vec<[f64; 2]>,
    pub constraints: Vec<Vec<f64>>,
    pub limits: Vec<[f64; 2]>,
    /// The input star that gives the first variables their meaning.
    pub input: usize,
    #[serde(rename = "unsafe", skip_serializing_if = "Option::is_none")]
    pub is_unsafe: Option<bool>,
}

impl Record {
    pub fn new(forms: &Forms, polytope: &Polytope, input: usize) -> Self {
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
