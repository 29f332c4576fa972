//! The layers on one box, with every neuron replaced by linear bounds.
//!
//! All of it is about *deviations* from the exact values at the centre of the box. Biases then vanish, a neuron that
//! no varying input reaches is exactly zero, and rounding errors are small against the width of the box.

use super::lines::{Centre, Linearised, Lines, Tunable};
use super::region::Region;
use super::v_bound::Enclosures;
use crate::formula::Function;
use crate::formula::tensor::{Fields, Layer, Layers, Operator, Scaling};
use crate::numbers::Interval;
use crate::numbers::kernel::sparse_roundings;
use crate::pool;
use crate::solver::{Deadline, tunables};

/// A wider deviation counts as unbounded, so that [`UNDERFLOW`] holds.
const MAX_DEVIATION: f64 = 1e15;

/// Covers 10^15 products that underflow in single precision, each later scaled by a deviation.
pub const UNDERFLOW: f64 = 2e-15;

/// So many offsets are summed in single precision before they join a total in double precision.
pub const OFFSETS_PER_SUM: usize = 64;

/// What is known of one layer, by neuron.
#[derive(Default)]
pub struct Bounds {
    /// Only where lines need them.
    pub centres: Vec<Interval>,
    /// Each holds zero.
    pub deviations: Vec<Interval>,
    /// Whether the deviation can be other than zero.
    pub varies: Vec<bool>,
    pub lines: Vec<Lines>,
    /// For a max pool, the operand that the lines are about.
    leaders: Vec<u32>,
    /// For the loose neurons of an activation, once tuning has asked for them.
    pub tunable: Vec<Option<Box<Tunable>>>,
    /// For a `Scale`, its factors.
    factors: Vec<Interval>,
    /// The number of the last change of each deviation, of any, and of the last update of the layer.
    changed: Vec<u32>,
    last_change: u32,
    last_update: u32,
}

impl Bounds {
    pub fn ranges(&self) -> impl Iterator<Item = Interval> {
        self.centres.iter().zip(&self.deviations).map(|(&centre, &rest)| centre + rest)
    }
}

pub struct Relaxed<'a> {
    pub layers: &'a Layers,
    pub bounds: Vec<Bounds>,
    pub enclosures: Enclosures,
    /// The relative error of any sum in a backward pass.
    pub error: f64,
    pub threads: usize,
    pub deadline: &'a Deadline,
    clock: u32,
}

impl<'a> Relaxed<'a> {
    /// Nothing is known of the inner layers yet. Gives `None` at the deadline.
    pub fn new(layers: &'a Layers, region: &Region, threads: usize, deadline: &'a Deadline) -> Option<Self> {
        let wanted = |index: usize| {
            layers[index].is_bent() || layers.iter().any(|own| own.is_bent() && own.operands.contains(&index))
        };
        let is_tight =
            |range: Interval| range.width() <= tunables::MAX_CENTRE_WIDTH * (1.0 + range.centre().abs());
        let point = region.centre();
        let centres = layers.enclose(&point, (&wanted, &is_tight), threads, &|| deadline.is_past())?;
        let bounds = layers.iter().zip(centres).map(|(Layer { operator, layout, .. }, centres)| Bounds {
            centres,
            deviations: vec![Interval::ENTIRE; layout.size()],
            varies: vec![true; layout.size()],
            changed: vec![1; layout.size()],
            last_change: 1,
            factors: if let Operator::Scale(all) = operator {
                all.iter().map(Scaling::slope).collect()
            } else {
                Vec::new()
            },
            ..Bounds::default()
        });
        let (bounds, enclosures, error) = (bounds.collect(), Enclosures::default(), relative_error(layers)?);
        let mut relaxed = Self { layers, bounds, enclosures, error, threads, deadline, clock: 1 };
        region
            .deviations(&point)
            .into_iter()
            .enumerate()
            .for_each(|(at, range)| relaxed.narrow(0, at, range));
        let ends = |&range: &Interval| Lines::new(Linearised::within(range), range.magnitude(), error);
        relaxed.bounds[0].lines = relaxed.bounds[0].deviations.iter().map(ends).collect();
        Some(relaxed)
    }

    /// For each layer that has centres, the ranges of its values.
    pub fn ranges(&self) -> Vec<Vec<Interval>> {
        self.bounds.iter().map(|own| own.ranges().collect()).collect()
    }

    /// Takes over the [`Self::ranges`] of a box around this one.
    pub fn inherit(&mut self, ranges: &[Vec<Interval>]) {
        for (layer, ranges) in ranges.iter().enumerate().skip(1) {
            for (neuron, &range) in ranges.iter().enumerate() {
                self.narrow(layer, neuron, range - self.bounds[layer].centres[neuron]);
            }
        }
    }

    /// `range` holds the neuron's deviation, and so it holds zero.
    #[inline]
    pub fn narrow(&mut self, layer: usize, neuron: usize, range: Interval) {
        let bounds = &mut self.bounds[layer];
        let old = bounds.deviations[neuron];
        let new = Interval::closed(old.lo.max(range.lo).min(0.0), old.hi.min(range.hi).max(0.0));
        if new.magnitude() <= MAX_DEVIATION
            && new.width() < (1.0 - tunables::MIN_DEVIATION_GAIN) * old.width()
        {
            (bounds.deviations[neuron], bounds.varies[neuron]) = (new, new.width() > 0.0);
            (bounds.changed[neuron], bounds.last_change) = (self.clock, self.clock);
        }
    }

    pub fn operand(&self, layer: usize) -> &Bounds {
        &self.bounds[self.layers[layer].operands[0]]
    }

    /// The neuron of its operands that one neuron's lines are about. A convolution has no such neuron.
    #[inline]
    pub fn source(&self, layer: usize, neuron: usize) -> Option<usize> {
        match &self.layers[layer].operator {
            Operator::Gather(sources) => sources[neuron].map(|source| source as usize),
            Operator::MaxPool(_) => Some(self.bounds[layer].leaders[neuron] as usize),
            _ => Some(neuron),
        }
    }

    pub fn centre(&self, layer: usize, neuron: usize, source: usize) -> Centre {
        Centre { x: self.operand(layer).centres[source], y: self.bounds[layer].centres[neuron] }
    }

    /// Whether the lines of an activation's neuron would come closer on a narrower range.
    #[inline]
    pub fn is_loose(&self, layer: usize, neuron: usize) -> bool {
        let Operator::Apply(function) = self.layers[layer].operator else { return false };
        let (centre, deviation) =
            (self.operand(layer).centres[neuron], self.operand(layer).deviations[neuron]);
        match function {
            Function::Relu => {
                centre.lo + deviation.lo < 0.0 && centre.hi + deviation.hi > 0.0 && deviation.width() > 0.0
            }
            _ => {
                self.bounds[layer].deviations[neuron].width().min(deviation.width())
                    > tunables::MIN_LOOSE_WIDTH
            }
        }
    }

    /// The distance between a neuron's lines, in the middle of its operand's range.
    pub fn gap(&self, layer: usize, neuron: usize) -> f32 {
        let Lines { slopes, offsets } = self.bounds[layer].lines[neuron];
        offsets[0] - offsets[1]
            + (slopes[0] - slopes[1]) * self.operand(layer).deviations[neuron].centre() as f32
    }

    /// For a neuron with one operand: that operand, and exact lines in it.
    pub fn linearise(&self, layer: usize, neuron: usize, is_parallel: bool) -> (Option<usize>, Linearised) {
        let (x, own) = (self.operand(layer), &self.bounds[layer]);
        match &self.layers[layer].operator {
            Operator::MaxPool(fields) => self.linearise_maximum(layer, neuron, fields, is_parallel),
            &Operator::Apply(function) => (
                Some(neuron),
                self.centre(layer, neuron, neuron).activation(function, x.deviations[neuron], is_parallel),
            ),
            _ => {
                let factor =
                    own.factors.get(neuron % own.factors.len().max(1)).copied().unwrap_or(Interval::ONE);
                let source = self.source(layer, neuron);
                (source, Linearised::multiple(factor, source.map_or(Interval::ZERO, |at| x.deviations[at])))
            }
        }
    }

    /// The lines are about the operand that can be largest.
    fn linearise_maximum(
        &self,
        layer: usize,
        neuron: usize,
        fields: &Fields,
        is_parallel: bool,
    ) -> (Option<usize>, Linearised) {
        let (Layer { operands, layout, .. }, x) = (&self.layers[layer], self.operand(layer));
        let (position, channel) = (neuron / layout.channels, neuron % layout.channels);
        let field =
            || fields.of(position).iter().map(|tap| tap.position as usize * layout.channels + channel);
        if !field().any(|at| x.varies[at]) {
            return (field().next(), Linearised::within(Interval::ZERO));
        }
        let value = |at: usize| x.centres[at] + x.deviations[at];
        let leader = field().max_by(|&a, &b| value(a).hi.total_cmp(&value(b).hi)).expect("no field is empty");
        let others = field().filter(|&at| at != leader).map(value).reduce(Interval::max);
        // Without this, rounding would let a ReLU seem to fall below its neighbours that are off.
        let is_rectified = matches!(self.layers[operands[0]].operator, Operator::Apply(Function::Relu));
        let (image, deviation) =
            (if is_rectified { Interval::NONNEGATIVE } else { Interval::ENTIRE }, x.deviations[leader]);
        let lines = match others {
            Some(others) if deviation.is_bounded() => {
                self.centre(layer, neuron, leader).maximum(deviation, image, others, is_parallel)
            }
            Some(_) => Linearised::within(Interval::ENTIRE),
            None => Linearised::multiple(Interval::ONE, deviation),
        };
        (Some(leader), lines)
    }

    /// Brings a layer's deviations and lines up to date with those of its operands.
    pub fn update(&mut self, layer: usize) {
        let (Layer { operator, operands, layout }, since) =
            (&self.layers[layer], self.bounds[layer].last_update);
        if operands.iter().all(|&x| self.bounds[x].last_change <= since) {
            return;
        }
        let (x, error) = (self.operand(layer), self.error);
        let sums: Vec<Interval> = match operator {
            Operator::Convolve(convolution) => convolution.enclose(&x.deviations, self.threads),
            Operator::Add => {
                x.deviations.iter().zip(&self.bounds[operands[1]].deviations).map(|(&a, &b)| a + b).collect()
            }
            _ => Vec::new(),
        };
        let is_stale = |&neuron: &usize| match operator {
            Operator::Apply(_) | Operator::Scale(_) => x.changed[neuron] > since,
            _ => sums.is_empty(),
        };
        let drawn = self.map((0..layout.size()).filter(is_stale).collect(), |neuron| {
            if let &Operator::Multiply(product) = operator {
                let (exact, reach) = self.linearise_product(layer, product, neuron);
                return (None, Lines::new(exact, reach, error), exact.range);
            }
            let (source, exact) = self.linearise(layer, neuron, false);
            let reach = source.map_or(0.0, |source| x.deviations[source].magnitude());
            (source, Lines::new(exact, reach, error), exact.range)
        });
        // Each summand's deviation holds zero, so its magnitude is at most its width.
        self.bounds[layer].lines.resize(layout.size(), Lines::default());
        for (neuron, range) in sums.into_iter().enumerate() {
            self.bounds[layer].lines[neuron] = Lines::of_sum(range.width(), error);
            self.narrow(layer, neuron, range);
        }
        for (neuron, (source, lines, range)) in drawn {
            let own = &mut self.bounds[layer];
            if let (Operator::MaxPool(_), Some(source)) = (operator, source) {
                own.leaders.resize(layout.size(), 0);
                own.leaders[neuron] = source as u32;
            }
            own.lines[neuron] = lines;
            own.tunable.get_mut(neuron).map(Option::take);
            self.narrow(layer, neuron, range);
        }
        self.bounds[layer].last_update = self.clock;
        self.clock += 1;
    }

    /// Lets tuning choose the lines of these loose neurons of an activation.
    pub fn make_tunable(&mut self, layer: usize, mut neurons: Vec<usize>) {
        let (Operator::Apply(function), size) =
            (&self.layers[layer].operator, self.layers[layer].layout.size())
        else {
            return;
        };
        self.bounds[layer].tunable.resize_with(size, || None);
        let deviations = &self.operand(layer).deviations;
        neurons.retain(|&at| self.bounds[layer].tunable[at].is_none() && self.is_loose(layer, at));
        let tables = self.map(neurons, |at| {
            Tunable::new(*function, self.centre(layer, at, at), deviations[at], self.error)
        });
        tables
            .into_iter()
            .for_each(|(neuron, table)| self.bounds[layer].tunable[neuron] = table.map(Box::new));
    }

    /// Pairs each neuron with its result, on all threads if there are many.
    pub fn map<T: Send>(&self, neurons: Vec<usize>, work: impl Fn(usize) -> T + Sync) -> Vec<(usize, T)> {
        let parts =
            pool::map(neurons.chunks(tunables::LINES_PER_JOB), &mut vec![(); self.threads], |(), some| {
                Some(some.iter().map(|&neuron| work(neuron)).collect::<Vec<T>>())
            });
        neurons.into_iter().zip(parts.into_iter().flatten()).collect()
    }
}

/// Bounds the relative error of a sum in single precision, as `round::relative_error` does in doubles.
/// `None` if some sum is so long that the bound would be useless.
fn relative_error(layers: &Layers) -> Option<f64> {
    // A coefficient gains its terms from one reader after another.
    let mut roundings = vec![0; layers.len()];
    for Layer { operator, operands, .. } in layers.iter() {
        let own = match operator {
            Operator::Convolve(by) => sparse_roundings(by.readers.longest() * by.filters),
            Operator::MaxPool(fields) => {
                most_repeats((0..fields.positions()).flat_map(|at| fields.of(at)).map(|tap| tap.position))
            }
            Operator::Gather(sources) => most_repeats(sources.iter().flatten().copied()),
            Operator::Multiply(product) => product.rows.max(product.columns) + 1,
            _ => 1,
        };
        operands.iter().for_each(|&x| roundings[x] += own + 1);
    }
    // The 32 are for the roundings of a line and its choice, and for the second order.
    let most = roundings.into_iter().fold(OFFSETS_PER_SUM, usize::max) + 32;
    (most <= 4096).then_some(most as f64 * f64::from(f32::EPSILON) / 2.0)
}

fn most_repeats(items: impl Iterator<Item = u32>) -> usize {
    let mut items: Vec<u32> = items.collect();
    items.sort_unstable();
    items.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap_or(0)
}
