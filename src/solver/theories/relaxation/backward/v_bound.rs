//! V-shaped bounds, for networks with many inputs. `docs/relaxation.md` has the derivation.
//!
//! Where a function curves the wrong way, the best line is a chord, which allows for an operand that
//! jumps between the ends of its range. But a bound is reached near one vertex of the box, and there no
//! operand can. So each lane names an anchor `a` in the box, and bounds `f(z)` by `slope * z + offset +
//! gamma * |z - z(a)|`, which is exact at the anchor. With the affine enclosure `z ≈ g · x`, the last
//! factor is at most `|g| · |x - a|` plus the enclosure's error, and each `|x - a|` is below its own
//! chord. That is linear again, and it costs nothing on an input along which the objective falls faster.

use pulp::Simd;

use super::BackwardPass;
use crate::numbers::kernel::{Lanes, Multiplier};
use crate::proof::literal::Var;
use crate::solver::theories::relaxation::affine::AffineEnclosure;
use crate::solver::theories::relaxation::envelope::Envelope;
use crate::solver::theories::relaxation::relaxed::Relaxed;

/// Each table has rows for the inputs and rows for the operators with enclosures.
#[derive(Clone, Default)]
pub struct VBounds {
    /// For an input, the anchor. For an operator, the value of its operand's affine enclosure there.
    anchors: Lanes,
    /// What a unit of distance from the anchor adds to the objective.
    penalties: Lanes,
    /// The distances from the anchor at which the tuning expects the maximum.
    distances: Lanes,
    /// For operators only: the weight of the V-shaped bound in its convex combination with the line.
    shares: Lanes,
    /// The enclosures that the first round of tuning went through, as their group and their places in it.
    groups: Vec<(usize, Vec<usize>)>,
    /// Their inputs, and the number of their slopes.
    pub inputs: Vec<Var>,
    pub entries: usize,
    /// Those inputs and operators, and the same as a table by variable. Only their rows mean anything.
    used: Vec<Var>,
    is_used: Vec<bool>,
    generation: usize,
}

/// A bound on `sign * f`, in each lane.
struct VBound<S: Simd> {
    slope: S::f64s,
    offset: S::f64s,
    gamma: S::f64s,
}

impl VBounds {
    pub fn clear(&mut self) {
        self.used.drain(..).for_each(|var| self.is_used[var.index()] = false);
        self.groups.clear();
        self.inputs.clear();
        self.entries = 0;
    }

    #[inline]
    pub fn is_used(&self, var: Var) -> bool {
        self.is_used.get(var.index()) == Some(&true)
    }

    /// An estimate of what the V-shaped bound of `y` added to a lane's bound.
    pub fn loss(&self, y: Var, lane: usize) -> f64 {
        if self.is_used(y) { self.penalty(y, lane) * self.distances.row(y.index())[lane] } else { 0.0 }
    }

    /// The weight of the V-shaped bound of `y`, beside its line.
    pub fn share(&self, y: Var, lane: usize) -> f64 {
        if self.is_used(y) { self.shares.row(y.index())[lane] } else { 0.0 }
    }

    /// The γ of `y`, times the size of its coefficient.
    pub fn penalty(&self, y: Var, lane: usize) -> f64 {
        if self.is_used(y) { self.penalties.row(y.index())[lane] } else { 0.0 }
    }

    pub fn anchor(&self, input: Var, lane: usize) -> Option<f64> {
        self.is_used(input).then(|| self.anchors.row(input.index())[lane])
    }

    /// Whether tuning can go on from the last pass.
    pub fn fits(&self, relaxed: &Relaxed, lanes: &Lanes) -> bool {
        self.entries > 0
            && self.anchors.width() == lanes.width()
            && self.generation == relaxed.enclosures.generation
    }

    /// Clamps the anchors to the box, and evaluates the affine enclosures there. Anchors make up most
    /// of a long certificate, so they are first rounded to single precision.
    pub fn prepare(&mut self, relaxed: &Relaxed, multiplier: &mut Multiplier) {
        for &input in &self.inputs {
            let range = relaxed.bounds.range(input);
            self.anchors
                .row_mut(input.index())
                .iter_mut()
                .for_each(|anchor| *anchor = f64::from(*anchor as f32).max(range.lo).min(range.hi));
        }
        self.used.iter().for_each(|var| self.penalties.row_mut(var.index()).fill(0.0));
        for (inputs, enclosures) in members(&self.groups, relaxed) {
            enclosures.iter().for_each(|own| self.anchors.row_mut(own.y.index()).fill(own.operand.middle));
            let (rows, outputs): (Vec<_>, Vec<_>) =
                enclosures.iter().map(|own| (&own.operand.slopes[..], own.y)).unzip();
            multiplier.apply(&rows, inputs, &outputs, &mut self.anchors);
        }
    }
}

/// For each group in use: its inputs, and the enclosures in use.
fn members<'a>(
    groups: &[(usize, Vec<usize>)],
    relaxed: &'a Relaxed,
) -> impl Iterator<Item = (&'a [Var], Vec<&'a AffineEnclosure>)> {
    groups.iter().map(|(group, places)| {
        let (inputs, enclosures) = &relaxed.enclosures.groups[*group];
        (&inputs[..], places.iter().map(|&place| &enclosures[place]).collect())
    })
}

fn sizes<'a>(enclosures: &[&'a AffineEnclosure]) -> (Vec<&'a [f64]>, Vec<Var>) {
    enclosures.iter().map(|own| (&own.sizes[..], own.y)).unzip()
}

impl BackwardPass {
    /// After the first round of tuning, takes up the enclosures that it went through. It starts with plain
    /// lines, and the anchors at the centre.
    pub fn choose_v_bounds(&mut self, relaxed: &Relaxed) {
        let visited = self.visited.iter().map(|&step| relaxed.program.steps[step as usize].outputs()[0]);
        let mut places: Vec<[u32; 2]> = visited.filter_map(|y| relaxed.enclosures.place(y)).collect();
        if places.is_empty() {
            return;
        }
        places.sort_unstable();
        let (own, size) = (&mut self.v_bounds, relaxed.program.size());
        for table in [&mut own.anchors, &mut own.penalties, &mut own.distances, &mut own.shares] {
            table.reshape(size, self.offsets.width());
        }
        own.is_used.resize(size, false);
        own.generation = relaxed.enclosures.generation;
        let group =
            |run: &[[u32; 2]]| (run[0][0] as usize, run.iter().map(|&[_, place]| place as usize).collect());
        own.groups.extend(places.chunk_by(|a, b| a[0] == b[0]).map(group));
        for (inputs, enclosures) in members(&own.groups, relaxed) {
            own.entries += inputs.len() * enclosures.len();
            own.inputs
                .extend(inputs.iter().filter(|x| !std::mem::replace(&mut own.is_used[x.index()], true)));
            for y in enclosures.iter().map(|enclosure| enclosure.y) {
                own.used.push(y);
                own.is_used[y.index()] = true;
                own.shares.row_mut(y.index()).fill(0.0);
                own.distances.row_mut(y.index()).fill(f64::MAX.sqrt());
            }
        }
        own.inputs.sort_unstable();
        own.used.extend(&own.inputs);
        own.used.iter().for_each(|var| own.penalties.row_mut(var.index()).fill(0.0));
        for input in own.inputs.clone() {
            self.v_bounds.anchors.row_mut(input.index()).fill(relaxed.bounds.range(input).centre());
            self.touch(relaxed, input);
        }
    }

    /// Combines V-shaped bounds with the lines that have just been chosen for `y`. The weight first
    /// moves toward whichever of the two is lower where the tuning expects the operand.
    #[inline(always)]
    pub fn mix_in_v_bounds<S: Simd>(
        &mut self,
        simd: S,
        enclosure: &AffineEnclosure,
        envelope: &Envelope,
        learning_rate: f64,
    ) {
        let (y, v_bounds, learning_rate) = (enclosure.y.index(), &mut self.v_bounds, faster(learning_rate));
        let (zero, one) = (simd.splat_f64s(0.0), simd.splat_f64s(1.0));
        for (index, &factor) in self.coefficients.vectors::<S>(y).iter().enumerate() {
            // In a convolution, most lanes have other receptive fields. Their penalties are zero already.
            if simd.reduce_max_f64s(simd.abs_f64s(factor)) == 0.0 {
                continue;
            }
            let is_above = simd.greater_than_f64s(factor, zero);
            let sign = simd.select_f64s(is_above, one, simd.splat_f64s(-1.0));
            let VBound { slope, offset, gamma } =
                v_bound_at(simd, envelope, is_above, v_bounds.anchors.vectors::<S>(y)[index]);
            let (line_slope, line_offset) =
                (&mut self.slopes.vectors_mut::<S>(y)[index], &mut self.values.vectors_mut::<S>(y)[index]);
            let steeper = simd.sub_f64s(slope, simd.mul_f64s(sign, *line_slope));
            let higher = simd.sub_f64s(offset, simd.mul_f64s(sign, *line_offset));
            let excess = simd.mul_add_e_f64s(steeper, self.alpha.vectors::<S>(y)[index], higher);
            let excess = simd.mul_add_e_f64s(gamma, v_bounds.distances.vectors::<S>(y)[index], excess);
            let share = &mut v_bounds.shares.vectors_mut::<S>(y)[index];
            let better = simd.select_f64s(simd.less_than_f64s(excess, zero), one, zero);
            *share =
                simd.mul_add_e_f64s(simd.splat_f64s(learning_rate), simd.sub_f64s(better, *share), *share);
            *share = simd.min_f64s(simd.max_f64s(*share, zero), one);
            let signed = simd.mul_f64s(sign, *share);
            *line_slope = simd.mul_add_e_f64s(signed, steeper, *line_slope);
            *line_offset = simd.mul_add_e_f64s(signed, higher, *line_offset);
            let penalty = simd.mul_f64s(simd.mul_f64s(simd.abs_f64s(factor), *share), gamma);
            v_bounds.penalties.vectors_mut::<S>(y)[index] = penalty;
            let total = &mut self.offsets.vectors_mut::<S>(0)[index];
            *total = simd.mul_add_e_f64s(penalty, simd.splat_f64s(enclosure.operand.error), *total);
            *total = simd.mul_add_e_f64s(simd.abs_f64s(factor), simd.splat_f64s(envelope.slack), *total);
        }
    }

    /// Ends a pass with V-shaped bounds: adds the chord of each input's distance from its anchor, times
    /// its penalty.
    #[inline(always)]
    pub fn add_penalties<S: Simd>(&mut self, simd: S, relaxed: &Relaxed) {
        for (inputs, enclosures) in members(&self.v_bounds.groups, relaxed) {
            let (rows, outputs) = sizes(&enclosures);
            self.multiplier.apply_transposed(&rows, inputs, &outputs, &mut self.v_bounds.penalties);
        }
        for position in 0..self.v_bounds.inputs.len() {
            let input = self.v_bounds.inputs[position];
            self.touch(relaxed, input);
            let range = relaxed.bounds.range(input);
            let (lo, hi) = (simd.splat_f64s(range.lo), simd.splat_f64s(range.hi));
            let scale = simd.splat_f64s(1.0 / (range.width() + 1e-9 * range.magnitude() + 1e-100));
            // The chord's slope is at most 1, so its two terms are at most |x| and 3|x|. They round
            // once as they are computed and once more as they are summed, which makes 8|x|.
            let slack = simd.splat_f64s(8.0 * relaxed.error * range.magnitude());
            let lanes = self
                .v_bounds
                .anchors
                .vectors::<S>(input.index())
                .iter()
                .zip(self.v_bounds.penalties.vectors::<S>(input.index()));
            let sums = self
                .coefficients
                .vectors_mut::<S>(input.index())
                .iter_mut()
                .zip(self.offsets.vectors_mut::<S>(0));
            for ((&anchor, &penalty), (coefficient, total)) in lanes.zip(sums) {
                let (down, up) = (simd.sub_f64s(anchor, lo), simd.sub_f64s(hi, anchor));
                let slope = simd.mul_f64s(simd.sub_f64s(up, down), scale);
                let offset = simd.max_f64s(
                    simd.sub_f64s(down, simd.mul_f64s(slope, lo)),
                    simd.sub_f64s(up, simd.mul_f64s(slope, hi)),
                );
                *coefficient = simd.mul_add_e_f64s(penalty, slope, *coefficient);
                *total = simd.mul_add_e_f64s(penalty, simd.add_f64s(offset, slack), *total);
            }
        }
    }

    /// Sets each input's value to the anchor that would cancel its coefficient, or to the end
    /// nearest to that, and moves the anchor there by the share `learning_rate`.
    #[inline(always)]
    pub fn move_anchors<S: Simd>(&mut self, simd: S, relaxed: &Relaxed, learning_rate: f64) {
        let (v_bounds, learning_rate) = (&mut self.v_bounds, faster(learning_rate));
        for &input in &v_bounds.inputs {
            let (row, range) = (input.index(), relaxed.bounds.range(input));
            let (lo, hi, radius) =
                (simd.splat_f64s(range.lo), simd.splat_f64s(range.hi), simd.splat_f64s(0.5 * range.width()));
            for (index, &coefficient) in self.coefficients.vectors::<S>(row).iter().enumerate() {
                let penalty =
                    simd.add_f64s(v_bounds.penalties.vectors::<S>(row)[index], simd.splat_f64s(1e-100));
                let anchor = &mut v_bounds.anchors.vectors_mut::<S>(row)[index];
                let best = simd.mul_add_e_f64s(simd.div_f64s(coefficient, penalty), radius, *anchor);
                let best = simd.min_f64s(simd.max_f64s(best, lo), hi);
                self.values.vectors_mut::<S>(row)[index] = best;
                *anchor = simd.mul_add_e_f64s(
                    simd.splat_f64s(learning_rate),
                    simd.sub_f64s(best, *anchor),
                    *anchor,
                );
                let spread = simd.mul_f64s(simd.sub_f64s(*anchor, lo), simd.sub_f64s(hi, *anchor));
                v_bounds.distances.vectors_mut::<S>(row)[index] =
                    simd.mul_f64s(spread, simd.splat_f64s(2.0 / (range.width() + 1e-100)));
            }
        }
        for (inputs, enclosures) in members(&v_bounds.groups, relaxed) {
            enclosures
                .iter()
                .for_each(|own| v_bounds.distances.row_mut(own.y.index()).fill(own.operand.error));
            let (rows, outputs) = sizes(&enclosures);
            self.multiplier.apply(&rows, inputs, &outputs, &mut v_bounds.distances);
        }
    }
}

/// Anchors and shares settle sooner than tangent points do.
fn faster(learning_rate: f64) -> f64 {
    (1.5 * learning_rate).min(1.0)
}

/// Guesses the two arms from the secants through the polygon's point at `vertex`, and then raises the
/// offset until the bound clears every vertex of the polygon.
#[inline(always)]
fn v_bound_at<S: Simd>(simd: S, envelope: &Envelope, is_above: S::m64s, vertex: S::f64s) -> VBound<S> {
    macro_rules! height {
        ($vertex:expr) => {
            simd.select_f64s(is_above, simd.splat_f64s($vertex.above), simd.splat_f64s(-$vertex.below))
        };
    }
    let (zero, one, half) = (simd.splat_f64s(0.0), simd.splat_f64s(1.0), simd.splat_f64s(0.5));
    let (first, last) = (envelope.vertices[0], envelope.vertices[envelope.vertices.len() - 1]);
    let at = simd.min_f64s(simd.max_f64s(vertex, simd.splat_f64s(first.x)), simd.splat_f64s(last.x));
    let mut top = height!(first);
    for pair in envelope.vertices.windows(2) {
        let share = simd.mul_f64s(
            simd.sub_f64s(at, simd.splat_f64s(pair[0].x)),
            simd.splat_f64s(1.0 / (pair[1].x - pair[0].x)),
        );
        let rise = simd.sub_f64s(height!(pair[1]), height!(pair[0]));
        top = simd.mul_add_e_f64s(simd.min_f64s(simd.max_f64s(share, zero), one), rise, top);
    }
    top = simd.add_f64s(top, simd.splat_f64s(envelope.slack));
    let (least, most) = (simd.splat_f64s(-envelope.steepest), simd.splat_f64s(envelope.steepest));
    let (mut left, mut right) = (most, least);
    for vertex in &envelope.vertices {
        let run = simd.sub_f64s(simd.splat_f64s(vertex.x), at);
        let secant = simd.div_f64s(simd.sub_f64s(height!(vertex), top), run);
        right = simd.select_f64s(simd.greater_than_f64s(run, zero), simd.max_f64s(right, secant), right);
        left = simd.select_f64s(simd.less_than_f64s(run, zero), simd.min_f64s(left, secant), left);
    }
    let (left, right) = (simd.max_f64s(left, least), simd.min_f64s(right, most));
    let slope = simd.mul_f64s(half, simd.add_f64s(left, right));
    let gamma = simd.max_f64s(simd.mul_f64s(half, simd.sub_f64s(right, left)), zero);
    let mut offset = simd.sub_f64s(top, simd.mul_f64s(slope, at));
    for vertex in &envelope.vertices {
        let x = simd.splat_f64s(vertex.x);
        let rest = simd.mul_add_e_f64s(gamma, simd.abs_f64s(simd.sub_f64s(x, at)), simd.mul_f64s(slope, x));
        offset = simd.max_f64s(offset, simd.sub_f64s(height!(vertex), rest));
    }
    VBound { slope, offset, gamma }
}
