//! Lines above and below a polygon, from its convex hull.

use super::lines::{Graph, Line, Tangents, flushed};
use crate::formula::composite::Polygon;
use crate::numbers::{Interval, round};
use crate::solver::tunables::{TANGENT_GAPS, TANGENT_TAIL};

/// A side of the hull above `sign` times the polygon: where it begins, and its slope.
#[derive(Clone, Copy)]
struct Edge {
    start: f64,
    slope: f64,
}

/// Andrew's monotone chain. It rounds to nearest, since it only proposes slopes.
fn edges(polygon: &Polygon, sign: f64) -> Vec<Edge> {
    let mut hull: Vec<(f64, f64)> = Vec::with_capacity(polygon.0.len());
    for (x, y) in polygon.0.iter().map(|vertex| (vertex.x, vertex.height(sign))) {
        while let [.., (x0, y0), (x1, y1)] = hull[..]
            && (y1 - y0) * (x - x0) <= (y - y0) * (x1 - x0)
        {
            hull.pop();
        }
        hull.push((x, y));
    }
    hull.array_windows()
        .map(|&[(x0, y0), (x1, y1)]| Edge { start: x0, slope: flushed((y1 - y0) / (x1 - x0)) })
        .collect()
}

/// The line along the edge over `x`, with a proved offset.
fn line_over(polygon: &Polygon, edges: &[Edge], sign: f64, x: f64) -> Line {
    let slope = edges[edges.partition_point(|edge| edge.start <= x).max(1) - 1].slope;
    let proved = |slope: f64| Line { slope, offset: polygon.offset(sign, slope) };
    let line = proved(slope);
    if line.slope.abs().max(line.offset.abs()) <= round::HUGE { line } else { proved(0.0) }.times(sign)
}

impl Graph for Polygon {
    fn domain(&self) -> Interval {
        Interval::closed(self.0[0].x, self.0[self.0.len() - 1].x)
    }

    fn piece(&self, x: Interval) -> Self {
        self.over(x)
    }

    fn line(&self, sign: f64) -> Line {
        line_over(self, &edges(self, sign), sign, self.domain().centre())
    }

    /// The table is spread over the part where the hull turns, since the tails of most activation
    /// functions are nearly straight. Its first and last lines are those of the very ends.
    fn tangents(&self, sign: f64) -> Tangents {
        let edges = edges(self, sign);
        let (first, last) = (edges[0], edges[edges.len() - 1]);
        let turned = |share: f64| {
            let slope = first.slope + share * (last.slope - first.slope);
            edges.iter().find(|edge| edge.slope < slope).unwrap_or(&last).start
        };
        let (lo, hi) = (turned(TANGENT_TAIL), turned(1.0 - TANGENT_TAIL));
        // A hull with a single corner gets a range around it, in which to turn from one edge to the other.
        let reach = (0.5 * (hi - lo)).max(self.domain().width() / 16.0);
        let (start, width) = (lo.midpoint(hi) - reach, 2.0 * reach);
        let line = |index: usize| match index {
            0 => line_over(self, &edges, sign, first.start),
            TANGENT_GAPS => line_over(self, &edges, sign, last.start),
            _ => line_over(self, &edges, sign, start + width * index as f64 / TANGENT_GAPS as f64),
        };
        if edges.len() == 1 || !width.is_normal() {
            return Tangents { start: 0.0, density: 0.0, lines: [line(0); TANGENT_GAPS + 1] };
        }
        Tangents { start, density: TANGENT_GAPS as f64 / width, lines: std::array::from_fn(line) }
    }
}
