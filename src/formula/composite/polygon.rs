//! Polygons above and below a graph, and the cells of a grid from which a composite's are made.

use rustc_hash::FxHashMap;

use super::{Composite, Enclosure, Part};
use crate::formula::Function;
use crate::numbers::{Interval, round};

/// The cells that are worked out together, and the most such runs that are kept.
const RUN: i64 = 16;
const MAX_RUNS: usize = 1 << 12;

/// The most cells in one polygon.
const MAX_CELLS: f64 = 1024.0;

/// The ends of a cell are whole multiples of its width, which are exact up to here.
const MAX_INDEX: f64 = (1u64 << 50) as f64;

#[derive(Clone, Copy, Debug)]
pub struct Vertex {
    pub x: f64,
    pub above: f64,
    pub below: f64,
}

/// The graph lies between the two polygonal lines through these vertices. There are at least two, in
/// rising order, and all their coordinates are at most [`round::HUGE`].
#[derive(Clone, Debug)]
pub struct Polygon(pub Vec<Vertex>);

/// A composite's enclosures on grids whose spacings are powers of two. All neurons with one activation
/// function share them, so each is worked out once.
#[derive(Clone, Debug)]
pub struct Cells {
    pub composite: Composite,
    /// By the exponent of the spacing and the number of the run.
    runs: FxHashMap<(i16, i64), Vec<Cell>>,
    /// How many parts have been enclosed, for whoever counts the work.
    pub evaluated: usize,
}

#[derive(Clone, Copy, Debug)]
struct Cell {
    vertices: [Vertex; 2],
    may_jump: bool,
}

impl Vertex {
    pub fn height(self, sign: f64) -> f64 {
        if sign > 0.0 { self.above } else { -self.below }
    }

    /// The point at `x` of the segments to `next`, moved outward. `x` lies between the two.
    fn toward(self, next: Self, x: f64) -> Self {
        if x <= self.x || x >= next.x {
            return Self { x, ..if x <= self.x { self } else { next } };
        }
        let share = (x - self.x) / (next.x - self.x);
        // The share has three roundings, and the difference, the product and the sum one each.
        let [above, below] = [1.0, -1.0].map(|sign| {
            let (from, to) = (self.height(sign), next.height(sign));
            sign * round::above(from + share * (to - from), from.abs() + share * (from.abs() + to.abs()), 6)
        });
        Self { x, above, below }
    }
}

impl Polygon {
    pub fn image(&self) -> Interval {
        let (lo, hi) =
            self.0.iter().fold((f64::MAX, f64::MIN), |(lo, hi), v| (lo.min(v.below), hi.max(v.above)));
        Interval::closed(lo, hi)
    }

    /// The part over `x`, which lies within its range.
    pub fn over(&self, x: Interval) -> Self {
        let vertices = &self.0;
        let first = vertices.partition_point(|vertex| vertex.x <= x.lo).clamp(1, vertices.len() - 1);
        let last = vertices.partition_point(|vertex| vertex.x < x.hi).clamp(first, vertices.len() - 1);
        let [start, end] =
            [(first, x.lo), (last, x.hi)].map(|(at, x)| vertices[at - 1].toward(vertices[at], x));
        Self([&[start], &vertices[first..last], &[end]].concat())
    }

    /// Encloses the points at which the graph may lie in `y`.
    pub fn preimage(&self, y: Interval) -> Interval {
        let mirrored = Self(self.0.iter().rev().map(|&vertex| Vertex { x: -vertex.x, ..vertex }).collect());
        self.entry(y)
            .zip(mirrored.entry(y))
            .map_or(Interval::EMPTY, |(lo, negated)| Interval::closed(lo, -negated))
    }

    /// A point up to which the graph stays out of `y`, unless it always does.
    fn entry(&self, y: Interval) -> Option<f64> {
        let clearances = |vertex: Vertex| [y.lo - vertex.above, vertex.below - y.hi];
        let is_clear =
            |a: Vertex, b: Vertex| (0..2).any(|side| clearances(a)[side].min(clearances(b)[side]) > 0.0);
        let &[from, to] = self.0.array_windows().find(|&&[from, to]| !is_clear(from, to))?;
        let side = usize::from(clearances(from)[0] <= 0.0);
        let share = clearances(from)[side] / (clearances(from)[side] - clearances(to)[side]);
        // The crossing is only a guess, so each step back from it is tested.
        let guess = |short: f64| (from.x + (share - short).clamp(0.0, 1.0) * (to.x - from.x)).min(to.x);
        let guesses = [1e-13, 1e-11, 1e-9, 1e-6, 1e-3].map(guess).into_iter().filter(|_| share.is_finite());
        Some(guesses.into_iter().find(|&x| is_clear(from, from.toward(to, x))).unwrap_or(from.x))
    }

    /// An offset that puts a line of this slope above `sign` times the graph.
    pub fn offset(&self, sign: f64, slope: f64) -> f64 {
        let needed = |vertex: &Vertex| {
            let (height, run) = (vertex.height(sign), slope * vertex.x);
            round::above(height - run, height.abs() + run.abs(), 2)
        };
        self.0.iter().map(needed).fold(f64::NEG_INFINITY, f64::max)
    }
}

impl Cells {
    pub fn new(composite: Composite) -> Self {
        Self { composite, runs: FxHashMap::default(), evaluated: 0 }
    }

    /// For a function by itself.
    pub fn of(function: Function) -> Self {
        Self::new(Composite(vec![Part::Argument, Part::Apply(function, 0)]))
    }

    /// The exponent of the widest spacing that divides a bounded range into at least `count` cells, as
    /// far as doubles can tell those apart.
    pub fn spacing_for(x: Interval, count: usize) -> i16 {
        (x.width() / count as f64).max(4.0 * x.magnitude() / MAX_INDEX).max(1e-90).log2().floor() as i16
    }

    /// The polygon over `x` from the grid with the spacing `2^exponent`. There is none if that grid does
    /// not suit `x`, or if the composite has a pole or a hole there or close by. Also says whether it may jump.
    pub fn polygon(&mut self, x: Interval, exponent: i16) -> Option<(Polygon, bool)> {
        let spacing = 2f64.powi(exponent.into());
        let fits = x.magnitude() <= round::HUGE.min(MAX_INDEX * spacing) && x.width() <= MAX_CELLS * spacing;
        if !fits || exponent.unsigned_abs() > 400 {
            return None;
        }
        // A quotient that underflows can round to zero, and so put an end in the wrong cell.
        let (first, last) = ((x.lo / spacing).floor() as i64, (x.hi / spacing).ceil() as i64);
        let first = first - i64::from(first as f64 * spacing > x.lo);
        let last = (last + i64::from((last as f64 * spacing) < x.hi)).max(first + 1);
        let mut vertices: Vec<Vertex> = Vec::with_capacity((last - first + 1) as usize);
        let mut has_jump = false;
        for run in first.div_euclid(RUN)..=(last - 1).div_euclid(RUN) {
            let wanted = (first - run * RUN).max(0) as usize..(last - run * RUN).min(RUN) as usize;
            for &Cell { vertices: [left, right], may_jump } in &self.run(exponent, run)[wanted] {
                has_jump |= may_jump;
                let is_small = |v: Vertex| v.above.abs() <= round::HUGE && v.below.abs() <= round::HUGE;
                if !is_small(left) || !is_small(right) {
                    return None;
                }
                let [start, end] = [x.lo, x.hi].map(|end| left.toward(right, end.clamp(left.x, right.x)));
                match vertices.last_mut() {
                    Some(shared) => {
                        (shared.above, shared.below) =
                            (shared.above.max(start.above), shared.below.min(start.below))
                    }
                    None => vertices.push(start),
                }
                vertices.push(end);
            }
        }
        Some((Polygon(vertices), has_jump))
    }

    fn run(&mut self, exponent: i16, run: i64) -> &[Cell] {
        if self.runs.len() >= MAX_RUNS {
            self.runs.clear();
        }
        self.runs.entry((exponent, run)).or_insert_with(|| {
            self.evaluated += (2 * RUN as usize + 1) * self.composite.size();
            let (spacing, scratch) = (2f64.powi(exponent.into()), &mut Vec::new());
            let mut enclose = |lo: f64, hi: f64| self.composite.enclose(Interval::closed(lo, hi), scratch);
            let places = (run * RUN..=(run + 1) * RUN).map(|index| index as f64 * spacing);
            let knots: Vec<(f64, Interval)> = places.map(|x| (x, enclose(x, x).value)).collect();
            let cell = |&[left, right]: &[(f64, Interval); 2]| {
                let between = enclose(left.0, right.0);
                Cell { vertices: segments(left, right, between), may_jump: !between.slope.is_bounded() }
            };
            knots.array_windows().map(cell).collect()
        })
    }
}

/// The segments around the graph on one cell, from the values at its ends and the enclosure between them.
///
/// Let the chord have the slope s, and let all slopes lie in [m, M]. From either end, the graph leaves
/// the chord no faster than M - s or s - m. So it stays within h (M - s)(s - m) / (M - m) of it, which
/// is at most h times the least of M - s, s - m and (M - m) / 4.
fn segments(
    (x0, y0): (f64, Interval),
    (x1, y1): (f64, Interval),
    Enclosure { value, slope }: Enclosure,
) -> [Vertex; 2] {
    let level = [x0, x1].map(|x| Vertex { x, above: value.hi, below: value.lo });
    if ![slope, y0, y1].iter().all(|range| range.is_bounded()) {
        return level;
    }
    let (width, rise) = (x1 - x0, y1 - y0);
    let [least, most] = [slope.lo, slope.hi].map(|end| Interval::point(end).scaled(width));
    let stray = (most - rise).hi.min((rise - least).hi).min((most - least).scaled(0.25).hi).max(0.0);
    if y0.width() + y1.width() + 4.0 * stray > 2.0 * value.width() {
        return level;
    }
    [(x0, y0), (x1, y1)].map(|(x, y)| {
        let band = y + Interval::closed(-stray, stray);
        Vertex { x, above: band.hi, below: band.lo }
    })
}
