//! Linear bounds on one neuron's deviation from its value at the centre of the box, and their forms in single
//! precision.

use crate::formula::Function;
use crate::formula::composite::Vertex;
use crate::formula::tensor::is_activation;
use crate::numbers::{Interval, round};
use crate::solver::theories::relaxation::envelope::Envelope;
use crate::solver::theories::relaxation::lines::{Curve, Graph, Line, Tangents};
use crate::solver::tunables::{POLYGON_SEGMENTS, TANGENT_GAPS};

/// Covers a slope or an offset that underflows in single precision, as a share of one plus its operand's magnitude.
const UNDERFLOW: f64 = 1e-25;

/// A neuron's deviation lies between two lines in that of its operand, and in `range`.
#[derive(Clone, Copy)]
pub struct Linearised {
    pub above: Line,
    pub below: Line,
    pub range: Interval,
}

impl Linearised {
    /// `factor` times a deviation.
    pub fn multiple(factor: Interval, deviation: Interval) -> Self {
        let slope = factor.centre();
        let rest =
            if factor.is_point() { Interval::ZERO } else { (factor - Interval::point(slope)) * deviation };
        let range = if factor == Interval::ONE { deviation } else { factor * deviation };
        Self { above: Line { slope, offset: rest.hi }, below: Line { slope, offset: rest.lo }, range }
    }

    pub fn within(range: Interval) -> Self {
        Self { above: Line::level(range.hi), below: Line::level(range.lo), range }
    }

    /// One slope, and an enclosure of all that it leaves on the operand's `deviation`.
    pub fn parallel(&self, deviation: Interval) -> (f64, Interval) {
        let slope = self.above.slope.midpoint(self.below.slope);
        let rest = |line: Line| match line.slope == slope {
            true => Interval::ZERO,
            false => (Interval::point(line.slope) - Interval::point(slope)) * deviation,
        };
        let low = round::sum(rest(self.below).lo, self.below.offset).0;
        (slope, Interval::closed(low, round::sum(rest(self.above).hi, self.above.offset).1))
    }
}

/// Enclosures of an operand and of its result at the centre of the box.
#[derive(Clone, Copy)]
pub struct Centre {
    pub x: Interval,
    pub y: Interval,
}

/// `None` if the function may be undefined on this range, or if lines could overflow.
pub fn moderate_curve(function: Function, x: Interval) -> Option<Curve> {
    let curve = (x.magnitude() <= round::HUGE && function.is_defined_on(x)).then(|| Curve::new(function, x));
    curve.filter(|curve| curve.image.magnitude() <= round::HUGE)
}

impl Centre {
    /// A line above the values, for a positive `sign`, or below them, as one for the deviations.
    fn shift(self, Line { slope, offset }: Line, sign: f64) -> Line {
        let (run, height) = (slope * self.x.lo, self.y.lo);
        let doubt = slope.abs() * self.x.width() + self.y.width();
        let size = run.abs() + offset.abs() + height.abs() + doubt;
        Line { slope, offset: sign * round::above(sign * (run + offset - height) + doubt, size, 4) }
    }

    /// For an operand with this deviation. With `is_parallel`, a ReLU's two lines have one slope.
    pub fn activation(self, function: Function, deviation: Interval, is_parallel: bool) -> Linearised {
        let x = self.x + deviation;
        if deviation == Interval::ZERO || (function == Function::Relu && x.hi <= 0.0) {
            return Linearised::within(Interval::ZERO);
        } else if function == Function::Relu && x.lo >= 0.0 {
            return Linearised::multiple(Interval::ONE, deviation);
        }
        let Some(curve) = moderate_curve(function, x) else {
            return Linearised::within(function.enclose(x) - self.y);
        };
        let above = curve.line(1.0);
        let below = match curve.is_kink() && is_parallel && (0.0..=1.0).contains(&above.slope) {
            true => Line { offset: 0.0, ..above },
            false => curve.line(-1.0),
        };
        // An activation rises, and no faster than its operand.
        let range = (curve.image - self.y).intersect(if is_activation(function) {
            deviation
        } else {
            Interval::ENTIRE
        });
        Linearised { above: self.shift(above, 1.0), below: self.shift(below, -1.0), range }
    }

    /// For the maximum of an operand with this deviation and of others. The largest of those lies in `others`,
    /// whose upper end is not above the operand's, and the operand itself lies in `image`.
    pub fn maximum(
        self,
        deviation: Interval,
        image: Interval,
        others: Interval,
        is_parallel: bool,
    ) -> Linearised {
        let x = (self.x + deviation).intersect(image);
        if x.lo >= others.hi && x.lo.is_finite() {
            return Linearised::multiple(Interval::ONE, deviation);
        }
        let range = x.max(others) - self.y;
        if x.magnitude().max(others.magnitude()) > round::HUGE {
            return Linearised::within(range);
        }
        // Above is a chord of max(x, others.hi), which is convex. Below, the result is at least each of x and others.lo.
        let slope = if x.hi > others.hi { ((x.hi - others.hi) / x.width()).min(1.0) } else { 0.0 };
        let rest = |y: f64, x: f64, slope: f64| Interval::point(y) - Interval::point(x).scaled(slope);
        let offset = rest(others.hi, x.lo, slope).hi.max(rest(x.hi.max(others.hi), x.hi, slope).hi);
        let (least, lower) = (x.lo.max(others.lo), if is_parallel { slope } else { 1.0 });
        let below = Line { slope: lower, offset: rest(least, least, lower).lo };
        Linearised { above: self.shift(Line { slope, offset }, 1.0), below: self.shift(below, -1.0), range }
    }
}

/// Two lines in single precision, above and below, with room for all that a pass can lose at this neuron.
#[derive(Clone, Copy, Default)]
pub struct Lines {
    pub slopes: [f32; 2],
    pub offsets: [f32; 2],
}

impl Lines {
    /// `error` is the relative error of any sum in a pass, and `reach` the magnitude of the operand's deviation.
    pub fn new(Linearised { above, below, .. }: Linearised, reach: f64, error: f64) -> Self {
        let room = |line: Line| room(line.slope.abs(), line.offset.abs(), reach, error);
        let offsets = [above.offset + room(above), below.offset - room(below)];
        Self {
            slopes: [above.slope as f32, below.slope as f32],
            offsets: offsets.map(|offset| offset as f32),
        }
    }

    /// For a sum whose summands' magnitudes add up to `reach`.
    pub fn of_sum(reach: f64, error: f64) -> Self {
        Self::new(Linearised::multiple(Interval::ONE, Interval::ZERO), reach, error)
    }
}

fn room(slope: f64, offset: f64, reach: f64, error: f64) -> f64 {
    error * (slope * reach + offset) + UNDERFLOW * (1.0 + reach)
}

/// The lines on one side among which each lane chooses.
pub struct Choices {
    /// Line `i` is the best where `(deviation - start) * density` is `i`.
    pub start: f32,
    pub density: f32,
    /// A slope and an offset, and then the change of both from each line to the next.
    pub first: [f32; 2],
    pub changes: [[f32; 2]; TANGENT_GAPS],
    pub gaps: usize,
}

/// All that tuning needs of one neuron.
pub struct Tunable {
    /// Above and below.
    pub sides: [Choices; 2],
    /// Where tuning starts: the middle of the operand's range.
    pub middle: f32,
    /// For a ReLU, the operand's deviation at the kink.
    pub kink: Option<f32>,
    pub polygon: Option<Box<super::v_bound::Polygon>>,
}

impl Tunable {
    pub fn new(function: Function, centre: Centre, deviation: Interval, error: f64) -> Option<Self> {
        let curve = moderate_curve(function, centre.x + deviation)?;
        let side = |sign: f64| {
            let Tangents { start, density, lines } = curve.tangents(sign);
            // The lines below a kink differ evenly, so the two outer ones give all others.
            let gaps = if density == 0.0 {
                0
            } else if curve.is_kink() {
                1
            } else {
                TANGENT_GAPS
            };
            let line = |index: usize| centre.shift(lines[index * TANGENT_GAPS / gaps.max(1)], sign);
            let (first, mut changes) = (line(0), [[0.0; 2]; TANGENT_GAPS]);
            // A chosen line is a sum of the first and of parts of the changes.
            let (mut last, mut sizes) = (first, [first.slope.abs(), first.offset.abs()]);
            for (change, next) in changes.iter_mut().zip((1..=gaps).map(line)) {
                let exact = [next.slope - last.slope, next.offset - last.offset];
                (last, sizes) = (next, [sizes[0] + exact[0].abs(), sizes[1] + exact[1].abs()]);
                *change = exact.map(|part| part as f32);
            }
            let offset = first.offset + sign * room(sizes[0], sizes[1], deviation.magnitude(), error);
            let density = (density * gaps as f64 / TANGENT_GAPS as f64) as f32;
            let first = [first.slope as f32, offset as f32];
            Choices { start: (start - centre.x.lo) as f32, density, first, changes, gaps }
        };
        let kink = curve.is_kink().then_some(-centre.x.lo as f32);
        Some(Self { sides: [1.0, -1.0].map(side), middle: deviation.centre() as f32, kink, polygon: None })
    }
}

/// A polygon above the graph of the deviations and one below it, as each vertex's place and its two heights. Also gives
/// the steepest side, and the room that a V-shaped bound needs on them. The operand's range is bounded.
pub fn polygon(
    function: Function,
    centre: Centre,
    deviation: Interval,
    error: f64,
) -> (Vec<[f32; 3]>, f32, f32) {
    let x = centre.x + deviation;
    let Envelope { vertices, steepest, slack } =
        Envelope::new(&Curve::new(function, x), POLYGON_SEGMENTS[1], round::relative_error(8));
    let shifted = |&Vertex { x, above, below }| [x - centre.x.lo, above - centre.y.lo, below - centre.y.lo];
    let vertices: Vec<[f64; 3]> = vertices.iter().map(shifted).collect();
    let height = vertices.iter().map(|&[_, above, below]| above.abs().max(below.abs())).fold(0.0, f64::max);
    let reach = vertices[0][0].abs().max(vertices[vertices.len() - 1][0].abs());
    // As for an envelope in doubles, seven terms of this size round. A V-shaped bound is no steeper than the polygon.
    let room =
        8.0 * room(steepest, height, reach, error) + 2.0 * (steepest * centre.x.width() + centre.y.width());
    (
        vertices.into_iter().map(|own| own.map(|part| part as f32)).collect(),
        steepest as f32,
        (slack + room) as f32,
    )
}
