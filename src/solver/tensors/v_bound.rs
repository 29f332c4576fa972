//! V-shaped bounds on whole layers. `theories/relaxation/backward/v_bound.rs` explains them, and
//! `docs/relaxation.md` has the derivation.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::backward::{Pass, Totals, Tuned, by_sign, sum_rows};
use super::lines;
use super::relaxed::Relaxed;
use super::sheet::{LANES, Row, Sheet, distinct};
use crate::formula::tensor::Operator;
use crate::numbers::kernel::{Entry, SparseProduct, sparse_roundings, vectorise};
use crate::pool;
use crate::solver::tunables::{MAX_ENCLOSURE_ENTRIES, MAX_ENCLOSURE_ERROR, MIN_SHARED_ROW_WORK};

/// The operands that one pass encloses, with a lane for each side.
const GROUP: usize = LANES / 2;

/// The slopes of some operands' affine enclosures, and their absolute values, input by input.
pub struct Group {
    inputs: Vec<u32>,
    slopes: Vec<[f32; GROUP]>,
    sizes: Vec<[f32; GROUP]>,
    /// For each input, the operands whose slopes are not zero, as bits.
    readers: Vec<u16>,
}

#[derive(Default)]
pub struct Enclosures {
    groups: Vec<Group>,
    entries: usize,
}

/// What the V-shaped bounds of one neuron need.
pub struct Polygon {
    /// The operand's deviation is within `error` of `middle` plus the slopes in this column times the inputs'.
    group: usize,
    column: usize,
    middle: f32,
    error: f32,
    /// As [`lines::polygon`] gives them.
    vertices: Vec<[f32; 3]>,
    steepest: f32,
    room: f32,
}

impl Relaxed<'_> {
    pub fn forget_enclosures(&mut self) {
        self.enclosures = Enclosures::default();
        self.bounds
            .iter_mut()
            .flat_map(|own| own.tunable.iter_mut().flatten())
            .for_each(|own| own.polygon = None);
    }

    /// Gives V-shaped bounds to these tunable neurons of an activation, unless an operand's enclosure is too vague.
    pub fn enclose_operands(&mut self, layer: usize, neurons: &[usize]) {
        let room = MAX_ENCLOSURE_ENTRIES.saturating_sub(self.enclosures.entries);
        let taken = AtomicUsize::new(0);
        let found = pool::map(neurons.chunks(GROUP), &mut vec![(); self.threads], |(), neurons| {
            let (group, polygons) = self.enclose(layer, neurons);
            let before = taken.fetch_add(group.inputs.len() * GROUP, Ordering::Relaxed);
            (before < room && !self.deadline.is_past()).then_some((group, polygons))
        });
        for (group, polygons) in found.into_iter().filter(|(_, polygons)| !polygons.is_empty()) {
            for (neuron, polygon) in polygons {
                let polygon = Polygon { group: self.enclosures.groups.len(), ..polygon };
                self.bounds[layer].tunable[neuron].iter_mut().next().expect("it is tunable").polygon =
                    Some(polygon.into());
            }
            self.enclosures.entries += group.inputs.len() * GROUP;
            self.enclosures.groups.push(group);
        }
    }

    /// Takes the mean of the slopes of an upper and a lower bound, and maximises what each has beyond that.
    fn enclose(&self, layer: usize, neurons: &[usize]) -> (Group, Vec<(usize, Polygon)>) {
        let sides = neurons
            .iter()
            .zip(0..)
            .flat_map(|(&at, lane)| [(at as u32, lane, 1.0), (at as u32, GROUP + lane, -1.0)]);
        let mut pass = Pass::new(self, 1);
        pass.substitute(self.layers[layer].operands[0], Sheet::of(sides), None, &mut |_, _| ());
        let (mut slopes, mut magnitudes, deviations) = (Vec::new(), [0.0; LANES], &self.bounds[0].deviations);
        sum_rows(
            &mut magnitudes,
            &mut pass.inputs,
            #[inline(always)]
            |input, row| {
                let means: [f32; GROUP] =
                    std::array::from_fn(|lane| 0.5 * (row.0[lane] - row.0[GROUP + lane]));
                let signed =
                    Row::from_fn(|lane| if lane < GROUP { means[lane] } else { -means[lane - GROUP] });
                slopes.push(means);
                *row = *row - signed;
                signed.abs() * deviations[input].magnitude() as f32
            },
        );
        let rests = pass.maxima();
        let polygon = |(column, &neuron): (usize, &usize)| {
            let Operator::Apply(function) = self.layers[layer].operator else { return None };
            let (high, negated_low, deviation) =
                (rests[column], rests[GROUP + column], self.operand(layer).deviations[neuron]);
            // This covers a pass's evaluation of the enclosure at its anchor, whose sum is as long as the inputs are many.
            let share = self.error + f64::from(f32::EPSILON) * sparse_roundings(slopes.len()) as f64;
            let error =
                0.5 * (high + negated_low) + share * (magnitudes[column] + high.abs() + negated_low.abs());
            (error < MAX_ENCLOSURE_ERROR * deviation.width()).then_some(())?;
            let (vertices, steepest, room) =
                lines::polygon(function, self.centre(layer, neuron, neuron), deviation, self.error);
            let (middle, error) = ((0.5 * (high - negated_low)) as f32, error as f32);
            let is_spread = vertices.windows(2).all(|pair| pair[1][0] - pair[0][0] > 1e-20);
            is_spread
                .then_some((neuron, Polygon { group: 0, column, middle, error, vertices, steepest, room }))
        };
        let polygons = neurons.iter().enumerate().filter_map(polygon).collect();
        let sizes = slopes.iter().map(|own| own.map(f32::abs)).collect();
        let readers =
            |own: &[f32; GROUP]| own.iter().rev().fold(0, |bits, &slope| bits << 1 | u16::from(slope != 0.0));
        (
            Group {
                inputs: pass.inputs.neurons,
                readers: slopes.iter().map(readers).collect(),
                slopes,
                sizes,
            },
            polygons,
        )
    }
}

/// A table with a row for each input of a pass, and one with a row for each of its polygons.
#[derive(Default)]
struct Tables {
    inputs: Vec<Row>,
    operands: Vec<Row>,
}

/// The part of a group that a pass uses.
struct Part<'a> {
    group: &'a Group,
    inputs: Vec<Entry>,
    operands: Vec<Entry>,
}

/// The state of one batch's V-shaped bounds.
#[derive(Default)]
pub struct VBounds<'a> {
    polygons: Vec<&'a Polygon>,
    parts: Vec<Part<'a>>,
    /// The inputs of the pass, among which are those of all parts.
    inputs: Vec<u32>,
    /// For an input, the anchor. For an operand, the value of its enclosure there.
    anchors: Tables,
    /// What a unit of distance from the anchor adds to the objective.
    penalties: Tables,
    /// The distances from the anchor at which the tuning expects the maximum.
    distances: Tables,
    /// The weight of each V-shaped bound in its convex combination with the line.
    shares: Vec<Row>,
    /// How many threads share the sparse products of the parts.
    threads: usize,
}

impl<'a> VBounds<'a> {
    /// The first round of tuning has reached this neuron. Gives its place.
    pub fn enter(&mut self, polygon: &'a Polygon) -> usize {
        self.polygons.push(polygon);
        self.polygons.len() - 1
    }

    /// After the first round, which had plain lines. The anchors start at the centre.
    pub fn start(&mut self, relaxed: &'a Relaxed, inputs: &mut Sheet, threads: usize) {
        let mut first = 0;
        for run in self.polygons.chunk_by(|a, b| a.group == b.group) {
            let group = &relaxed.enclosures.groups[run[0].group];
            let used = run.iter().fold(0, |bits, own| bits | 1 << own.column);
            let read = (0..group.inputs.len()).filter(|&at| group.readers[at] & used != 0);
            let inputs =
                read.map(|at| Entry { row: group.inputs[at], offset: (at * GROUP) as u32 }).collect();
            let operands =
                run.iter().zip(first..).map(|(own, row)| Entry { row, offset: own.column as u32 }).collect();
            self.parts.push(Part { group, inputs, operands });
            first += run.len() as u32;
        }
        let absent = |input: &u32| inputs.neurons.binary_search(input).is_err();
        let mut places = vec![u32::MAX; if first > 0 { relaxed.layers.input().size() } else { 0 }];
        self.parts.iter().flat_map(|part| &part.inputs).for_each(|input| places[input.row as usize] = 0);
        let missing = (0..places.len() as u32).filter(|&input| places[input as usize] == 0).filter(absent);
        inputs.add(Sheet::zeros(distinct(missing.collect())));
        if first > 0 {
            inputs.neurons.iter().zip(0..).for_each(|(&input, place)| places[input as usize] = place);
            self.parts
                .iter_mut()
                .flat_map(|part| &mut part.inputs)
                .for_each(|input| input.row = places[input.row as usize]);
            self.inputs = inputs.neurons.clone();
        }
        for tables in [&mut self.anchors, &mut self.penalties, &mut self.distances] {
            *tables = Tables {
                inputs: vec![Row::ZERO; self.inputs.len()],
                operands: vec![Row::ZERO; first as usize],
            };
        }
        self.shares = vec![Row::ZERO; first as usize];
        let work: usize = self.parts.iter().map(|part| part.inputs.len() * part.operands.len()).sum();
        self.threads = if work >= MIN_SHARED_ROW_WORK { threads } else { 1 };
    }

    /// Combines V-shaped bounds with the lines that have just been chosen for a neuron with these coefficients. The
    /// weight first moves toward whichever of the two is lower where the tuning expects the operand. Gives what
    /// the objective gains besides the line and the penalty on the inputs.
    #[inline(always)]
    pub fn mix_in(&mut self, place: usize, factor: Row, line: &mut Tuned, rate: f32) -> Row {
        let (polygon, sign) = (self.polygons[place], by_sign(&factor, [1.0, -1.0]));
        let [slope, offset, gamma] = polygon.bound_at(&factor, self.anchors.operands[place]);
        let (steeper, higher) = (slope - sign * line.slope, offset - sign * line.offset);
        let excess = steeper * line.alpha + higher + gamma * self.distances.operands[place];
        let share = &mut self.shares[place];
        *share = (*share + ((-excess).indicator() - *share) * faster(rate)).clamp(0.0, 1.0);
        let signed = sign * *share;
        (line.slope, line.offset) = (line.slope + signed * steeper, line.offset + signed * higher);
        let penalty = factor.abs() * *share * gamma;
        self.penalties.operands[place] = penalty;
        penalty * polygon.error + factor.abs() * polygon.room
    }

    /// Ends a substitution: adds the chord of each input's distance from its anchor, times its penalty.
    pub fn add_penalties(&mut self, relaxed: &Relaxed, inputs: &mut Sheet, totals: &mut Totals) {
        if self.parts.is_empty() {
            return;
        }
        if inputs.neurons != self.inputs {
            *inputs = inputs.pick(self.inputs.clone(), Some);
        }
        let Tables { inputs: penalties, operands } = &mut self.penalties;
        let mut sums = vec![vec![Row::ZERO; penalties.len()]; self.threads];
        pool::map(&self.parts, &mut sums, |sums, Part { group, inputs, operands: sources }| {
            let weights = group.sizes.as_flattened();
            SparseProduct { weights, sources: (sources, operands), targets: (inputs, sums) }.run();
            Some(())
        });
        let add = |a: Vec<Row>, b: Vec<Row>| a.into_iter().zip(b).map(|(a, b)| a + b).collect();
        *penalties = sums.into_iter().reduce(add).expect("there is a thread");
        // A penalty has a nonnegative term from each part, and has to be rounded up.
        let growth = 1.0 + (self.parts.len() + 2 * GROUP) as f32 * f32::EPSILON;
        let mut rows = penalties.iter_mut().zip(&self.anchors.inputs);
        sum_rows(
            totals,
            inputs,
            #[inline(always)]
            |input, coefficient| {
                let ((penalty, &anchor), [hi, lo]) =
                    (rows.next().expect("each input has one"), relaxed.bounds[0].lines[input].offsets);
                *penalty = *penalty * growth;
                let (down, up) = (anchor - Row::splat(lo), Row::splat(hi) - anchor);
                let slope = (up - down) * (1.0 / (hi - lo));
                // The chord's slope is at most 1, so no term here is larger than twice the width.
                let room = Row::splat(4.0 * relaxed.error as f32 * (hi - lo));
                *coefficient = *coefficient + *penalty * slope;
                *penalty * ((down - slope * lo).max(up - slope * hi) + room)
            },
        );
    }

    /// Gives each input the value that the tuning expects at the maximum. With an anchor, that is the one that would
    /// cancel its coefficient, or the end nearest to that, and the anchor moves toward it.
    pub fn maximisers(&mut self, relaxed: &Relaxed, coefficients: &Sheet, rate: f32) -> Sheet {
        let (mut values, Self { anchors, penalties, distances, polygons, parts, threads, .. }) =
            (coefficients.clone(), self);
        vectorise(
            #[inline(always)]
            || {
                for (place, (input, row)) in values.iter_mut().enumerate() {
                    let [hi, lo] = relaxed.bounds[0].lines[input].offsets;
                    let Some(anchor) = anchors.inputs.get_mut(place) else {
                        *row = by_sign(row, [hi, lo]);
                        continue;
                    };
                    let step = *row / (penalties.inputs[place] + Row::splat(1e-20)) * (0.5 * (hi - lo));
                    *row = (*anchor + step).clamp(lo, hi);
                    *anchor = (*anchor + (*row - *anchor) * faster(rate)).clamp(lo, hi);
                    distances.inputs[place] =
                        (*anchor - Row::splat(lo)) * (Row::splat(hi) - *anchor) * (2.0 / (hi - lo));
                }
            },
        );
        for (place, polygon) in polygons.iter().enumerate() {
            (anchors.operands[place], distances.operands[place]) =
                (Row::splat(polygon.middle), Row::splat(polygon.error));
        }
        let products = [(anchors, true), (distances, false)];
        pool::map(products, &mut vec![(); *threads], |(), (tables, is_signed)| {
            for Part { group, inputs, operands } in parts.iter() {
                let weights = if is_signed { &group.slopes } else { &group.sizes }.as_flattened();
                let (sources, targets) =
                    ((&inputs[..], &tables.inputs[..]), (&operands[..], &mut tables.operands[..]));
                SparseProduct { weights, sources, targets }.run();
            }
            Some(())
        });
        values
    }
}

/// Anchors and shares settle sooner than tangent points do.
fn faster(rate: f32) -> f32 {
    (1.5 * rate).min(1.0)
}

impl Polygon {
    /// The slope, the offset and the γ of a bound on the function times the sign of `factor`. It guesses the two arms
    /// from the secants through the polygon's point at `corner`, and then raises the offset to clear every vertex.
    #[inline(always)]
    fn bound_at(&self, factor: &Row, corner: Row) -> [Row; 3] {
        let height = |&[_, above, below]: &[f32; 3]| by_sign(factor, [above, -below]);
        let at = corner.clamp(self.vertices[0][0], self.vertices[self.vertices.len() - 1][0]);
        let mut top = height(&self.vertices[0]) + Row::splat(self.room);
        for pair in self.vertices.windows(2) {
            let share = (at - Row::splat(pair[0][0])) * (1.0 / (pair[1][0] - pair[0][0]));
            top = top + share.clamp(0.0, 1.0) * (height(&pair[1]) - height(&pair[0]));
        }
        let (mut left, mut right) = (Row::splat(self.steepest), Row::splat(-self.steepest));
        for vertex in &self.vertices {
            let run = Row::splat(vertex[0]) - at;
            let secant = (height(vertex) - top) / run;
            (left, right) = ((-run).select(left.min(secant), left), run.select(right.max(secant), right));
        }
        let (left, right) =
            (left.clamp(-self.steepest, self.steepest), right.clamp(-self.steepest, self.steepest));
        let (slope, gamma) = ((left + right) * 0.5, ((right - left) * 0.5).max(Row::ZERO));
        let mut offset = top - slope * at;
        for vertex in &self.vertices {
            offset =
                offset.max(height(vertex) - (slope * vertex[0] + gamma * (Row::splat(vertex[0]) - at).abs()));
        }
        [slope, offset, gamma]
    }
}
