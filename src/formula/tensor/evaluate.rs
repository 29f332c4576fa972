//! The rigorous values of all layers at one point: in intervals of doubles, or else in balls.
//!
//! Each dense layer widens an enclosure about tenfold, so the seventeen of a ResNet-18 use up all bits of a double.

use super::{Application, Convolution, Layers, Operator, Product, Scaling};
use crate::formula::evaluate::PRECISIONS;
use crate::formula::{Assignment, Function, Value};
use crate::numbers::ball::{Ball, Rows, Vector};
use crate::numbers::{Interval, Number};
use crate::pool;

/// A thread takes so many neurons at a time.
const NEURONS_PER_JOB: usize = 8192;

/// Intervals have lost about so many bits when one reaches this share of its size. The rate of that loss tells
/// how many bits balls need for all layers, and they get some to spare.
const USEFUL_BITS: usize = 44;
const MAX_USEFUL_WIDTH: f64 = 1.0 / 256.0;
const SPARE_BITS: usize = 40;

/// A number type. An operation gives `None` where it has no enclosure.
trait Enclosures: Sync {
    type Value: Clone + Send + Sync;

    fn number(&self, value: &Number) -> Self::Value;
    fn add(&self, a: &Self::Value, b: &Self::Value) -> Self::Value;
    fn multiply(&self, a: &Self::Value, b: &Self::Value) -> Self::Value;
    fn max(&self, a: &Self::Value, b: &Self::Value) -> Self::Value;
    fn apply(&self, function: Function, x: &Self::Value) -> Option<Self::Value>;
    /// Without the biases.
    fn convolve(&self, by: &Convolution, x: &[Self::Value], threads: usize) -> Option<Vec<Self::Value>>;
    fn range(&self, x: &Self::Value) -> Interval;

    /// `None` leaves it to single multiplications.
    fn multiply_matrices(
        &self,
        _: Product,
        _: [&[Self::Value]; 2],
        _threads: usize,
    ) -> Option<Vec<Self::Value>> {
        None
    }

    fn factor(&self, scaling: &Scaling) -> Option<Self::Value> {
        let root = self.apply(Function::Root(2), &self.number(&scaling.variance))?;
        let reciprocal = Some(root).filter(|_| scaling.variance != Number::ONE);
        let factor = self.number(&scaling.factor);
        reciprocal.map_or(Some(factor.clone()), |root| {
            Some(self.multiply(&factor, &self.apply(Function::Reciprocal, &root)?))
        })
    }
}

struct Intervals;

impl Enclosures for Intervals {
    type Value = Interval;

    fn number(&self, value: &Number) -> Interval {
        value.enclosure()
    }

    fn add(&self, a: &Interval, b: &Interval) -> Interval {
        *a + *b
    }

    fn multiply(&self, a: &Interval, b: &Interval) -> Interval {
        // Zero times an unspecified reciprocal stands for a quotient, which is unspecified too.
        if a.is_bounded() && b.is_bounded() { *a * *b } else { Interval::ENTIRE }
    }

    fn max(&self, a: &Interval, b: &Interval) -> Interval {
        a.max(*b)
    }

    fn apply(&self, function: Function, x: &Interval) -> Option<Interval> {
        Some(if function == Function::Relu { x.max(Interval::ZERO) } else { function.enclose(*x) })
    }

    fn convolve(&self, by: &Convolution, x: &[Interval], threads: usize) -> Option<Vec<Interval>> {
        Some(by.enclose(x, threads))
    }

    fn range(&self, x: &Interval) -> Interval {
        *x
    }
}

struct Balls<'a> {
    precision: usize,
    is_late: &'a (dyn Fn() -> bool + Sync),
}

impl Enclosures for Balls<'_> {
    type Value = Ball;

    fn number(&self, value: &Number) -> Ball {
        Ball::new(value, self.precision)
    }

    fn add(&self, a: &Ball, b: &Ball) -> Ball {
        a + b
    }

    fn multiply(&self, a: &Ball, b: &Ball) -> Ball {
        a * b
    }

    fn max(&self, a: &Ball, b: &Ball) -> Ball {
        a.max(b)
    }

    fn apply(&self, function: Function, x: &Ball) -> Option<Ball> {
        function.with(|rules| rules.precise_image(x))
    }

    fn convolve(&self, by: &Convolution, x: &[Ball], threads: usize) -> Option<Vec<Ball>> {
        let (zero, length) = (self.number(&Number::ZERO), by.kernel_size * by.channels);
        let rows_of = |group: usize| {
            let weights = &by.weights[by.offset(group, 0, 0)..];
            Rows::new(by.filters, length, |filter, at| weights[at * by.filters + filter].into())
        };
        let (rows, count) = (Vec::from_iter((0..by.groups).map(rows_of)), by.fields.positions() * by.groups);
        let slabs = pool::map(0..count, &mut vec![(); threads], |(), slab| {
            let (group, mut field) = (slab % by.groups, vec![&zero; length]);
            for &tap in by.fields.of(slab / by.groups) {
                let operands = &x[by.first_operand(tap, group)..][..by.channels];
                field[tap.kernel as usize * by.channels..]
                    .iter_mut()
                    .zip(operands)
                    .for_each(|(own, x)| *own = x);
            }
            match field.iter().all(|x| x.is_zero()) {
                _ if (self.is_late)() => None,
                true => Some(vec![zero.clone(); by.filters]),
                false => Some(Vector::new(&field)?.dot_each(&rows[group]).collect()),
            }
        });
        (slabs.len() == count).then(|| slabs.into_iter().flatten().collect())
    }

    fn multiply_matrices(&self, product: Product, [a, b]: [&[Ball]; 2], threads: usize) -> Option<Vec<Ball>> {
        let Product { rows, length, columns } = Some(product).filter(|own| own.length > 1)?;
        let mut results = Vec::new();
        for (a, b) in a.chunks(rows * length).zip(b.chunks(length * columns)) {
            let column = |first: usize| Vector::new(&Vec::from_iter(b[first..].iter().step_by(columns)));
            let vectors: Vec<Vector> = (0..columns).map(column).collect::<Option<_>>()?;
            let found = pool::map(a.chunks(length), &mut vec![(); threads], |(), row| {
                let row =
                    Vector::new(&Vec::from_iter(row)).filter(|_| !(self.is_late)())?.into_row(length)?;
                Some(Vec::from_iter(vectors.iter().map(|vector| vector.dot_inexact(&row))))
            });
            (found.len() == rows).then(|| results.extend(found.into_iter().flatten()))?;
        }
        Some(results)
    }

    fn range(&self, x: &Ball) -> Interval {
        x.enclosure()
    }
}

impl Scaling {
    /// Encloses `factor / sqrt(variance)`.
    pub fn slope(&self) -> Interval {
        Intervals.factor(self).unwrap_or(Interval::ENTIRE)
    }
}

impl Layers {
    /// Encloses the values at `point`, layer by layer, with as many bits as it takes until each output is `tight`.
    /// Only the layers that are `wanted` keep their values, and the last. Gives `None` once it is late.
    pub fn enclose(
        &self,
        point: &[Number],
        (wanted, is_tight): (&dyn Fn(usize) -> bool, &dyn Fn(Interval) -> bool),
        threads: usize,
        is_late: &(dyn Fn() -> bool + Sync),
    ) -> Option<Vec<Vec<Interval>>> {
        // The convolutions so far, and those after which the intervals were still of use.
        let (mut depth, mut useful) = (0, 0);
        let mut count = |values: &[Interval]| {
            let is_useful = |range: &Interval| range.width() <= MAX_USEFUL_WIDTH * (1.0 + range.lo.abs());
            useful += usize::from(useful == depth && values.iter().all(is_useful));
            depth += 1;
        };
        let mut values = self.run(&Intervals, point, (wanted, &mut count), threads, is_late)?;
        let first = (USEFUL_BITS * depth / useful.max(1) + SPARE_BITS).clamp(PRECISIONS[0], PRECISIONS[1]);
        for precision in [first].into_iter().chain(PRECISIONS.into_iter().filter(|&bits| bits > first)) {
            if values[self.output_layer()].iter().all(|&range| is_tight(range)) || is_late() {
                break;
            }
            let balls = Balls { precision, is_late };
            values = self.run(&balls, point, (wanted, &mut |_| ()), threads, is_late).unwrap_or(values);
        }
        (!is_late()).then_some(values)
    }

    /// `watch` sees the results of each convolution.
    fn run<E: Enclosures>(
        &self,
        numbers: &E,
        point: &[Number],
        (wanted, watch): (&dyn Fn(usize) -> bool, &mut impl FnMut(&[E::Value])),
        threads: usize,
        is_late: &(dyn Fn() -> bool + Sync),
    ) -> Option<Vec<Vec<Interval>>> {
        let (mut values, mut ranges): (Vec<Vec<E::Value>>, _) = (Vec::new(), Vec::new());
        for (index, layer) in self.iter().enumerate() {
            let (size, channels) = (layer.layout.size(), layer.layout.channels);
            let each = |value: &(dyn Fn(usize) -> Option<E::Value> + Sync)| {
                in_parallel(size, threads, is_late, value)
            };
            let x = layer.operands.first().map_or(&[][..], |&operand| &values[operand]);
            let own = match &layer.operator {
                Operator::Input => point.iter().map(|value| numbers.number(value)).collect(),
                Operator::Convolve(convolution) => {
                    let bias = |&bias: &f32| Some(numbers.number(&Number::from_f64(bias.into())?));
                    let biases: Vec<E::Value> = convolution.biases.iter().map(bias).collect::<Option<_>>()?;
                    let sums = numbers.convolve(convolution, x, threads)?;
                    each(&|at| Some(numbers.add(&sums[at], &biases[at % biases.len()])))?
                }
                Operator::Scale(scalings) => {
                    let parts = |own: &Scaling| {
                        Some([numbers.number(&-&own.mean), numbers.factor(own)?, numbers.number(&own.shift)])
                    };
                    let parts: Vec<[E::Value; 3]> = scalings.iter().map(parts).collect::<Option<_>>()?;
                    each(&|at| {
                        let [before, factor, after] = &parts[at % parts.len()];
                        Some(numbers.add(&numbers.multiply(&numbers.add(&x[at], before), factor), after))
                    })?
                }
                Operator::Add => each(&|at| Some(numbers.add(&x[at], &values[layer.operands[1]][at])))?,
                &Operator::Multiply(product) => {
                    let y = &values[layer.operands[1]];
                    let one_by_one = |at: usize| {
                        let summands = product.pairs(at).map(|[a, b]| numbers.multiply(&x[a], &y[b]));
                        summands.reduce(|sum, summand| numbers.add(&sum, &summand))
                    };
                    numbers.multiply_matrices(product, [x, y], threads).or_else(|| each(&one_by_one))?
                }
                &Operator::Apply(function) => each(&|at| numbers.apply(function, &x[at]))?,
                Operator::MaxPool(fields) => each(&|at| {
                    let taps = fields.of(at / channels).iter();
                    let mut field = taps.map(|tap| &x[tap.position as usize * channels + at % channels]);
                    let first = field.next()?.clone();
                    Some(field.fold(first, |most, x| numbers.max(&most, x)))
                })?,
                Operator::Gather(sources) => each(&|at| {
                    Some(
                        sources[at]
                            .map_or_else(|| numbers.number(&Number::ZERO), |at| x[at as usize].clone()),
                    )
                })?,
            };
            if let Operator::Convolve(_) = layer.operator {
                watch(&own);
            }
            let kept = if wanted(index) || index == self.output_layer() { size } else { 0 };
            ranges.push(in_parallel(kept, threads, is_late, &|at| Some(numbers.range(&own[at])))?);
            values.push(own);
            self.spent_by(index).for_each(|spent| values[spent] = Vec::new());
        }
        Some(ranges)
    }
}

fn in_parallel<T: Send>(
    count: usize,
    threads: usize,
    is_late: &(dyn Fn() -> bool + Sync),
    value: &(dyn Fn(usize) -> Option<T> + Sync),
) -> Option<Vec<T>> {
    let parts = pool::map((0..count).step_by(NEURONS_PER_JOB), &mut vec![(); threads], |(), first| {
        (!is_late())
            .then(|| (first..count.min(first + NEURONS_PER_JOB)).map(value).collect::<Option<Vec<T>>>())?
    });
    let mut all = Vec::with_capacity(count);
    parts.into_iter().for_each(|mut part| all.append(&mut part));
    (all.len() == count).then_some(all)
}

impl Application {
    /// Gives the outputs their values under an assignment, in which an input without a value is zero.
    /// It fails if an input has no exact value, or once it is late.
    pub fn complete(
        &self,
        assignment: &mut Assignment,
        threads: usize,
        is_late: &(dyn Fn() -> bool + Sync),
    ) -> Option<()> {
        let value = |x| match assignment.values.get(x) {
            _ if assignment.definitions.contains_key(x) => None,
            Some(value) => value.exact().cloned(),
            None => assignment.total.then_some(Number::ZERO),
        };
        let point: Vec<Number> = self.inputs.iter().map(value).collect::<Option<_>>()?;
        let is_plain = assignment.pivots.is_empty() && assignment.surds.is_empty();
        (is_plain && self.outputs.iter().all(|y| !assignment.definitions.contains_key(y))).then_some(())?;
        let is_tight = |range| Value::Within(range).is_tight();
        let values = self.layers.enclose(&point, (&|_| false, &is_tight), threads, is_late)?.pop()?;
        assignment.values.extend(self.outputs.iter().copied().zip(values.into_iter().map(Value::enclosed)));
        Some(())
    }
}
