//! Projected gradient descent (PGD; Madry et al., 2018) through whole layers in single precision, from one start
//! in each lane. It only proposes points.

use std::mem::take;
use std::ops::RangeInclusive;

use fastrand::Rng;

use super::region::Region;
use super::sheet::{LANES, Row, Sheet, distinct};
use super::turns::Query;
use crate::formula::Function;
use crate::formula::evaluate::{activate, derivative};
use crate::formula::tensor::{Layer, Layers, Operator, Scaling, is_activation};
use crate::numbers::Interval;
use crate::numbers::kernel::vectorise;
use crate::solver::tunables;

/// The point that has come closest to a solution, by neuron, and its margin.
#[derive(Clone)]
pub struct Record {
    pub margin: f64,
    pub point: Vec<f32>,
}

pub struct Descent<'a> {
    pub region: &'a Region,
    /// Upper bounds on the goals. No lane works on one that is refuted.
    pub bounds: &'a [f64],
    /// A lane starts at the corner that its coefficients favour, or without any at a random point.
    pub corners: Option<&'a Sheet>,
    /// Beyond the lower limit, it goes on only while its current pace would reach a solution by the upper one.
    pub steps: RangeInclusive<usize>,
    pub threads: usize,
}

impl Query<'_> {
    /// Gives the best point, and ends early at one that has room to replay in single precision.
    pub fn descend(&self, attempt: &Descent, rng: &mut Rng) -> Option<Record> {
        let (layers, conditions) = (&*self.application.layers, &self.conditions);
        let ranges: Vec<Interval> = (0..layers.input().size()).map(|at| attempt.region.range(at)).collect();
        let (mut points, mut best, mut prospects) = (starts(attempt, &ranges, rng), None::<Record>, None);
        let varies = varying(layers, &ranges);
        let (&fewest, &most) = (attempt.steps.start(), attempt.steps.end());
        let margin_of = |best: &Option<Record>| best.as_ref().map_or(f64::NEG_INFINITY, |best| best.margin);
        for step in 0..=most {
            let before = margin_of(&best);
            let values = evaluate(layers, points.clone(), attempt.threads, &|| self.deadline.is_past())?;
            let outputs =
                values[layers.output_layer()].pick((0..layers.output().size() as u32).collect(), Some);
            let mut seeds = Vec::new();
            for lane in 0..LANES {
                let output = |neuron: u32| f64::from(outputs.rows[neuron as usize].0[lane]);
                let goals: Vec<f64> = conditions.goals.iter().map(|goal| goal.estimate(output)).collect();
                let margin = conditions.margin(&goals);
                if goals.iter().all(|own| own.is_finite())
                    && best.as_ref().is_none_or(|best| margin > best.margin)
                {
                    best =
                        Some(Record { margin, point: points.rows.iter().map(|row| row.0[lane]).collect() });
                }
                let prospects = prospects.get_or_insert_with(|| conditions.prospects(attempt.bounds, &goals));
                let weights =
                    conditions.to_meet(&goals, prospects, lane).map(|goal| &conditions.goals[goal].weights);
                seeds.extend(
                    weights.into_iter().flatten().map(|&(at, weight)| (at, lane, weight.centre() as f32)),
                );
            }
            let margin = margin_of(&best);
            let is_promising = step < most && margin + (margin - before) * (most - step) as f64 >= 0.0;
            if (step >= fewest && !is_promising) || margin >= tunables::REPLAY_MARGIN {
                break;
            }
            let gradients =
                differentiate(layers, values, Sheet::of(seeds.into_iter()), &varies, attempt.threads);
            let trust = tunables::FINAL_TRUST.powf(step as f64 / most.max(tunables::MIN_DECAY_STEPS) as f64);
            for (neuron, gradient) in gradients.iter() {
                let (range, point) = (ranges[neuron], &mut points.rows[neuron]);
                let signs = gradient.indicator() - (-*gradient).indicator();
                *point = (*point + signs * (0.5 * trust * range.width()) as f32)
                    .clamp(range.lo as f32, range.hi as f32);
            }
        }
        best
    }
}

/// The first lane starts at the centre.
fn starts(attempt: &Descent, ranges: &[Interval], rng: &mut Rng) -> Sheet {
    let mut points = Sheet::zeros((0..ranges.len() as u32).collect());
    let corners = attempt.corners.unwrap_or(&Sheet::default()).pick(points.neurons.clone(), Some);
    for ((neuron, point), corner) in points.iter_mut().zip(corners.rows) {
        let (low, width) = (ranges[neuron].lo as f32, ranges[neuron].width() as f32);
        *point = Row::from_fn(|lane| match corner.0[lane] {
            0.0 if lane == 0 || width == 0.0 => low + 0.5 * width,
            0.0 => low + rng.f32() * width,
            coefficient => low + f32::from(coefficient > 0.0) * width,
        });
    }
    points
}

/// For each layer, whether a varying input reaches each position.
fn varying(layers: &Layers, ranges: &[Interval]) -> Vec<Vec<bool>> {
    let is_wide = |ranges: &[Interval]| ranges.iter().any(|range| range.lo as f32 != range.hi as f32);
    let mut all: Vec<Vec<bool>> = vec![ranges.chunks(layers.input().channels).map(is_wide).collect()];
    for Layer { operator, operands, layout } in &layers[1..] {
        let is_reached = |position: usize| match operator {
            // A sum along another axis, or a product with each row of a matrix, ignores the layouts' positions.
            Operator::Convolve(by)
                if [by.readers.positions(), by.fields.positions()]
                    == [all[operands[0]].len(), layout.positions] =>
            {
                by.fields.of(position).iter().any(|tap| all[operands[0]][tap.position as usize])
            }
            Operator::MaxPool(fields) if layers[operands[0]].layout.channels == layout.channels => {
                fields.of(position).iter().any(|tap| all[operands[0]][tap.position as usize])
            }
            Operator::Convolve(_) | Operator::MaxPool(_) | Operator::Gather(_) | Operator::Multiply(_) => {
                true
            }
            _ => operands.iter().any(|&x| all[x][position]),
        };
        all.push((0..layout.positions).map(is_reached).collect());
    }
    all
}

/// A scaling's slope and its value at zero.
fn line(scaling: &Scaling) -> [f32; 2] {
    let slope = scaling.slope().centre();
    [slope, scaling.shift.nearest() - slope * scaling.mean.nearest()].map(|part| part as f32)
}

/// The values of each layer that the reverse pass needs, and of the last. Gives `None` once it is late.
fn evaluate(
    layers: &Layers,
    points: Sheet,
    threads: usize,
    is_late: &dyn Fn() -> bool,
) -> Option<Vec<Sheet>> {
    let is_needed = |index: usize| {
        let needs_it = |own: &Layer| {
            own.is_bent()
                && !matches!(own.operator, Operator::Apply(function) if is_activation(function))
                && own.operands.contains(&index)
        };
        matches!(layers[index].operator, Operator::Apply(_) | Operator::MaxPool(_))
            || layers.iter().any(needs_it)
    };
    let mut values = vec![points];
    for (index, Layer { operator, operands, layout }) in layers.iter().enumerate().skip(1) {
        let (all, channels) = (Vec::from_iter(0..layout.size() as u32), layout.channels);
        let spent: Vec<usize> = layers.spent_by(index).filter(|&x| !is_needed(x)).collect();
        let x = &mut values[operands[0]];
        let mut sheet = match operator {
            _ if is_late() => return None,
            Operator::Convolve(by) => x.convolved(by, all, threads),
            &Operator::Multiply(product) => {
                let [a, b] = [0, 1].map(|side| values[operands[side]].indexed());
                Sheet::of_product(
                    product,
                    all,
                    threads,
                    #[inline(always)]
                    |[s, t]| a.row(s) * b.row(t),
                )
            }
            Operator::Gather(sources) => x.pick(all, |neuron| sources[neuron].map(|source| source as usize)),
            Operator::MaxPool(fields) => {
                let tap = |number: usize| {
                    let taps = |neuron: usize| fields.of(neuron / channels);
                    x.pick(all.clone(), |at| {
                        Some(
                            taps(at)[number.min(taps(at).len() - 1)].position as usize * channels
                                + at % channels,
                        )
                    })
                };
                (1..fields.longest()).fold(tap(0), |mut most, number| {
                    most.rows
                        .iter_mut()
                        .zip(tap(number).rows)
                        .for_each(|(most, other)| *most = most.max(other));
                    most
                })
            }
            _ if x.neurons.len() == all.len()
                && spent.contains(&operands[0])
                && operands.get(1) != Some(&operands[0]) =>
            {
                take(x)
            }
            _ => x.pick(all, Some),
        };
        match operator {
            Operator::Convolve(by) => update(
                &mut sheet,
                #[inline(always)]
                |at, row| row + Row::splat(by.biases[at % by.biases.len()]),
            ),
            Operator::Scale(scalings) => {
                let lines: Vec<[f32; 2]> = scalings.iter().map(line).collect();
                update(
                    &mut sheet,
                    #[inline(always)]
                    |at, row| row * lines[at % lines.len()][0] + Row::splat(lines[at % lines.len()][1]),
                );
            }
            Operator::Add => sheet.add_rows(values[operands[1]].iter()),
            &Operator::Apply(function) => update(
                &mut sheet,
                #[inline(always)]
                |_, row| activate(function, row),
            ),
            _ => {}
        }
        if let Operator::Apply(Function::Relu) = operator {
            let is_on: Vec<bool> = sheet
                .rows
                .iter()
                .map(|row| row.0.iter().fold(0, |bits, y| bits | y.to_bits()) != 0)
                .collect();
            sheet.retain(|neuron| is_on[neuron]);
            sheet.rows.shrink_to_fit();
        }
        values.push(sheet);
        spent.into_iter().for_each(|x| values[x] = Sheet::default());
    }
    Some(values)
}

fn update(sheet: &mut Sheet, new: impl Fn(usize, Row) -> Row) {
    vectorise(
        #[inline(always)]
        || {
            for (neuron, row) in sheet.iter_mut() {
                *row = new(neuron, *row);
            }
        },
    );
}

/// The gradients in the inputs, from those in the outputs.
fn differentiate(
    layers: &Layers,
    mut values: Vec<Sheet>,
    seeds: Sheet,
    varies: &[Vec<bool>],
    threads: usize,
) -> Sheet {
    let mut gradients: Vec<Sheet> =
        (0..layers.output_layer()).map(|_| Sheet::default()).chain([seeds]).collect();
    for (index, Layer { operator, operands, layout }) in layers.iter().enumerate().skip(1).rev() {
        let (mut sheet, own, x) = (take(&mut gradients[index]), take(&mut values[index]), operands[0]);
        let sheet = match operator {
            Operator::Convolve(by) => {
                let before = &layers[x];
                let mut is_on = vec![!matches!(before.operator, Operator::Apply(_)); before.layout.size()];
                values[x].neurons.iter().for_each(|&neuron| is_on[neuron as usize] = true);
                let neurons =
                    sheet.reach(by.transposed(), |at| is_on[at] & varies[x][at / before.layout.channels]);
                sheet.convolved(by.transposed(), neurons, threads)
            }
            Operator::Scale(scalings) => {
                let slopes: Vec<f32> = scalings.iter().map(|own| line(own)[0]).collect();
                update(
                    &mut sheet,
                    #[inline(always)]
                    |at, row| row * slopes[at % slopes.len()],
                );
                sheet
            }
            &Operator::Apply(function) => {
                // An activation's slope shows in its result.
                let (results, operand) =
                    (own.indexed(), (!is_activation(function)).then(|| values[x].indexed()));
                let arguments = operand.as_ref().unwrap_or(&results);
                update(
                    &mut sheet,
                    #[inline(always)]
                    |at, row| row * derivative(function, arguments.row(at), results.row(at)),
                );
                sheet
            }
            &Operator::Multiply(product) => {
                let factors = [0, 1].map(|side| values[operands[side]].indexed());
                let mut both = sheet.through_product(
                    product,
                    threads,
                    #[inline(always)]
                    |side, at| factors[side].row(at),
                );
                gradients[operands[1]].add(both.swap_remove(1));
                both.swap_remove(0)
            }
            Operator::Gather(sources) => {
                sheet.scattered(|neuron| sources[neuron].map(|source| source as usize))
            }
            Operator::MaxPool(fields) => {
                let (channels, maxima) = (layout.channels, own.pick(sheet.neurons.clone(), Some));
                let source = |at: usize, number: usize| {
                    Some(fields.of(at / channels).get(number)?.position as usize * channels + at % channels)
                };
                let sources = sheet.neurons.iter().flat_map(|&at| {
                    (0..fields.longest()).filter_map(move |number| source(at as usize, number))
                });
                let mut sum = Sheet::zeros(distinct(sources.map(|at| at as u32).collect()));
                for number in 0..fields.longest() {
                    let mut part = values[x].pick(sheet.neurons.clone(), |at| source(at, number));
                    for ((row, &maximum), &gradient) in
                        part.rows.iter_mut().zip(&maxima.rows).zip(&sheet.rows)
                    {
                        *row = (maximum - *row).select(Row::ZERO, gradient);
                    }
                    sum.add_rows(part.iter().filter_map(|(at, row)| Some((source(at, number)?, row))));
                }
                sum
            }
            Operator::Add => {
                gradients[operands[1]].add(sheet.clone());
                sheet
            }
            Operator::Input => sheet,
        };
        gradients[x].add(sheet);
    }
    take(&mut gradients[0])
}
