//! A coarse polygonal line above a function's graph and one below it. A V-shaped bound that clears their
//! vertices clears the graph, so a pass needs to evaluate no function.

use super::lines::Graph;
use crate::formula::composite::Vertex;
use crate::numbers::Interval;

/// The graph lies between the polygons through these vertices.
#[derive(Clone, Debug)]
pub struct Envelope {
    pub vertices: Vec<Vertex>,
    /// The steepest side of either polygon, which also limits each arm of a V-shaped bound.
    pub steepest: f64,
    /// What a pass can lose to rounding when it applies a V-shaped bound, for a coefficient of 1.
    pub slack: f64,
}

impl Envelope {
    pub fn new(graph: &impl Graph, segments: usize, error: f64) -> Self {
        let x = graph.domain();
        let place = |index: usize| (x.lo + x.width() * index as f64 / segments as f64).min(x.hi);
        let mut places = if graph.is_kink() { vec![x.lo, 0.0] } else { (0..segments).map(place).collect() };
        places.push(x.hi);
        places.dedup();
        assert!(places.len() > 1, "a polygon needs a range to span");
        let mut vertices: Vec<Vertex> =
            places.iter().map(|&x| Vertex { x, above: f64::MIN, below: f64::MAX }).collect();
        let (mut steepest, mut height) = (0.0f64, 0.0f64);
        for index in 1..vertices.len() {
            let curve = graph.piece(Interval::closed(places[index - 1], places[index]));
            let (above, below) = (curve.line(1.0), curve.line(-1.0));
            for vertex in &mut vertices[index - 1..=index] {
                vertex.above = vertex.above.max(above.at(vertex.x));
                vertex.below = vertex.below.min(below.at(vertex.x));
            }
            steepest = steepest.max(above.slope.abs()).max(below.slope.abs());
            height = height.max(above.offset.abs()).max(below.offset.abs());
        }
        // With m = steepest * |x|, the terms of `slope * z + offset + gamma * |z - z(a)|` are at most m,
        // height + 4m and 2m. Each is computed to within the share `error`, and 8 covers those 7.
        Self { vertices, steepest, slack: 8.0 * error * (height + steepest * x.magnitude()) }
    }
}
