//! Back-substitution through whole layers in single precision, and the tuning of each lane's lines.
//!
//! The method is that of `theories/relaxation/backward`. All arithmetic rounds to nearest, and the offsets of the
//! lines have room for that.

use std::mem::take;

use super::lines::{Choices, Lines, Tunable};
use super::relaxed::{OFFSETS_PER_SUM, Relaxed, UNDERFLOW};
use super::sheet::{LANES, Row, Sheet};
use super::v_bound::VBounds;
use crate::formula::tensor::{Layer, Operator};
use crate::numbers::kernel::{Lane, vectorise};
use crate::solver::theories::relaxation::backward::learning_rate;

pub type Totals = [f64; LANES];

/// One tunable neuron in a pass.
pub struct Tuned {
    /// The deviation of its operand at which each lane's line is best.
    pub alpha: Row,
    pub slope: Row,
    pub offset: Row,
    /// Its place among the neurons with V-shaped bounds.
    pub corner: Option<usize>,
}

/// The passes for one batch of objectives.
pub struct Pass<'a> {
    relaxed: &'a Relaxed<'a>,
    threads: usize,
    /// After a substitution, each objective is at most its total plus its coefficients times the inputs' deviations.
    pub totals: Totals,
    pub inputs: Sheet,
    /// For each layer: the neurons that tuning has reached, and the tunable ones among them. All rounds reach the same.
    reached: Vec<Vec<u32>>,
    tuned: Vec<Vec<Tuned>>,
    v_bounds: VBounds<'a>,
}

impl<'a> Pass<'a> {
    pub fn new(relaxed: &'a Relaxed<'a>, threads: usize) -> Self {
        let (totals, inputs, reached, tuned, v_bounds) = Default::default();
        Self { relaxed, threads, totals, inputs, reached, tuned, v_bounds }
    }

    /// Upper bounds on objectives over the deviations of one layer, after up to so many rounds of tuning. It ends
    /// once `is_done` holds for the number of a round and the bounds so far.
    pub fn maximise(
        &mut self,
        (layer, objectives): (usize, &Sheet),
        rounds: usize,
        mut is_done: impl FnMut(usize, &Totals) -> bool,
    ) -> Totals {
        let mut best = [f64::INFINITY; LANES];
        for round in 0..=rounds {
            self.substitute(layer, objectives.clone(), (rounds > 0).then_some(round), &mut |_, _| ());
            best.iter_mut().zip(self.maxima()).for_each(|(best, maximum)| *best = best.min(maximum));
            if round == rounds || is_done(round, &best) || self.relaxed.deadline.is_past() {
                break;
            }
            self.follow(layer, learning_rate(round) as f32);
        }
        best
    }

    /// Ends a substitution at the ends of the box.
    pub fn maxima(&mut self) -> Totals {
        let (lines, mut totals) = (&self.relaxed.bounds[0].lines, self.totals);
        sum_rows(
            &mut totals,
            &mut self.inputs,
            #[inline(always)]
            |neuron, row| *row * by_sign(row, lines[neuron].offsets),
        );
        totals.map(|total| if total.is_finite() { total + UNDERFLOW } else { f64::INFINITY })
    }

    /// Goes back to the inputs, with shared lines or with those of a `round` of tuning. `visit` sees the
    /// coefficients of each layer.
    pub fn substitute(
        &mut self,
        last: usize,
        objectives: Sheet,
        round: Option<usize>,
        visit: &mut dyn FnMut(usize, &Sheet),
    ) {
        let relaxed = self.relaxed;
        let mut sheets: Vec<Sheet> = (0..last).map(|_| Sheet::default()).chain([objectives]).collect();
        self.totals = [0.0; LANES];
        self.reached.resize_with(last + 1, Vec::new);
        self.tuned.resize_with(last + 1, Vec::new);
        for layer in (1..=last).rev() {
            let (mut sheet, Layer { operator, operands, .. }) =
                (take(&mut sheets[layer]), &relaxed.layers[layer]);
            if sheet.is_empty() {
                continue;
            }
            visit(layer, &sheet);
            if round == Some(0) {
                self.reached[layer] = sheet.neurons.clone();
            }
            self.through_lines(layer, &mut sheet, round);
            let varies = |x: usize| move |neuron: usize| relaxed.bounds[x].varies[neuron];
            let mut sheet = match operator {
                Operator::Convolve(by) => sheet.convolved(
                    by.transposed(),
                    sheet.reach(by.transposed(), varies(operands[0])),
                    self.threads,
                ),
                Operator::MaxPool(_) | Operator::Gather(_) => {
                    sheet.scattered(|neuron| relaxed.source(layer, neuron))
                }
                &Operator::Multiply(product) => {
                    let both = sheet.through_product(
                        product,
                        self.threads,
                        #[inline(always)]
                        |side, at| Row::splat(relaxed.factor(operands[side], at)),
                    );
                    for (mut own, &x) in both.into_iter().zip(operands) {
                        own.retain(varies(x));
                        sheets[x].add(own);
                    }
                    continue;
                }
                _ => sheet,
            };
            for (position, &x) in operands.iter().enumerate() {
                let mut own = if position + 1 == operands.len() { take(&mut sheet) } else { sheet.clone() };
                own.retain(varies(x));
                sheets[x].add(own);
            }
        }
        self.inputs = take(&mut sheets[0]);
        match round {
            Some(0) => self.v_bounds.start(relaxed, &mut self.inputs, self.threads),
            Some(_) => self.v_bounds.add_penalties(relaxed, &mut self.inputs, &mut self.totals),
            None => {}
        }
    }

    /// Replaces each neuron of a layer by the line for the sign of its coefficient.
    fn through_lines(&mut self, layer: usize, sheet: &mut Sheet, round: Option<usize>) {
        let (bounds, tuned, v_bounds) =
            (&self.relaxed.bounds[layer], &mut self.tuned[layer], &mut self.v_bounds);
        if matches!(self.relaxed.layers[layer].operator, Operator::Convolve(_) | Operator::Add) {
            return sum_rows(
                &mut self.totals,
                sheet,
                #[inline(always)]
                |neuron, row| row.abs() * bounds.lines[neuron].offsets[0],
            );
        }
        let (tables, mut count) = (if round.is_some() { &bounds.tunable[..] } else { &[] }, 0);
        let rate = round.and_then(|round| round.checked_sub(1)).map(|round| learning_rate(round) as f32);
        sum_rows(
            &mut self.totals,
            sheet,
            #[inline(always)]
            |neuron, row| {
                let Some(Some(table)) = tables.get(neuron) else {
                    let Lines { slopes, offsets } = bounds.lines[neuron];
                    let offset = *row * by_sign(row, offsets);
                    *row = *row * by_sign(row, slopes);
                    return offset;
                };
                if round == Some(0) {
                    let corner = table.polygon.as_deref().map(|polygon| v_bounds.enter(polygon));
                    tuned.push(Tuned {
                        alpha: Row::splat(table.middle),
                        slope: Row::ZERO,
                        offset: Row::ZERO,
                        corner,
                    });
                }
                let own = &mut tuned[count];
                count += 1;
                let [above, below] =
                    [interpolate(&table.sides[0], own.alpha), interpolate(&table.sides[1], own.alpha)];
                (own.slope, own.offset) = (row.select(above[0], below[0]), row.select(above[1], below[1]));
                let room = match own.corner.zip(rate) {
                    Some((corner, rate)) => v_bounds.mix_in(corner, *row, own, rate),
                    None => Row::ZERO,
                };
                let offset = *row * own.offset + room;
                *row = *row * own.slope;
                offset
            },
        );
    }

    /// Pushes each lane's maximiser through its lines, and moves each α toward its operand's value.
    fn follow(&mut self, last: usize, rate: f32) {
        let relaxed = self.relaxed;
        let mut values = vec![self.v_bounds.maximisers(relaxed, &self.inputs, rate)];
        for layer in 1..last {
            let (neurons, own) = (self.reached[layer].clone(), &relaxed.layers[layer]);
            let mut sheet = relaxed.linear_part(layer, &mut values, neurons, self.threads);
            if !matches!(own.operator, Operator::Convolve(_) | Operator::Add | Operator::Gather(_)) {
                self.follow_lines(layer, &mut sheet, rate);
            }
            values.push(sheet);
        }
        // The objectives may be about an activation's results.
        if !self.tuned[last].is_empty() {
            let mut sheet = relaxed.linear_part(last, &mut values, self.reached[last].clone(), self.threads);
            self.follow_lines(last, &mut sheet, rate);
        }
    }

    fn follow_lines(&mut self, layer: usize, sheet: &mut Sheet, rate: f32) {
        let (bounds, mut tuned) = (&self.relaxed.bounds[layer], self.tuned[layer].iter_mut());
        vectorise(
            #[inline(always)]
            || {
                for (neuron, value) in sheet.iter_mut() {
                    let Some(Some(table)) = bounds.tunable.get(neuron) else {
                        let Lines { slopes, offsets } = bounds.lines[neuron];
                        *value = *value * slopes[0].midpoint(slopes[1])
                            + Row::splat(offsets[0].midpoint(offsets[1]));
                        continue;
                    };
                    let own = tuned.next().expect("each tunable neuron that was reached has its state");
                    own.alpha = moved(table, own.alpha, *value, rate);
                    *value = *value * own.slope + own.offset;
                }
            },
        );
    }
}

impl Relaxed<'_> {
    /// These neurons of a layer before their lines, from the sheets of the earlier layers. It may take a sheet that no
    /// later layer reads.
    pub fn linear_part<T: Lane, const N: usize>(
        &self,
        layer: usize,
        sheets: &mut [Sheet<T, N>],
        neurons: Vec<u32>,
        threads: usize,
    ) -> Sheet<T, N> {
        let Layer { operator, operands, .. } = &self.layers[layer];
        let spent: Vec<usize> = self.layers.spent_by(layer).collect();
        let sheet = match operator {
            _ if neurons.is_empty() => Sheet::default(),
            Operator::Convolve(by) => sheets[operands[0]].convolved(by, neurons, threads),
            &Operator::Multiply(product) => {
                let [a, b] = [0, 1].map(|side| sheets[operands[side]].indexed());
                let factor = |side: usize, at: usize| T::narrow(self.factor(operands[side], at).into());
                Sheet::of_product(
                    product,
                    neurons,
                    threads,
                    #[inline(always)]
                    |[s, t]| a.row(s) * factor(1, t) + b.row(t) * factor(0, s),
                )
            }
            Operator::Scale(_) | Operator::Apply(_)
                if !spent.is_empty() && sheets[spent[0]].neurons == neurons =>
            {
                take(&mut sheets[spent[0]])
            }
            _ => operands.iter().fold(Sheet::default(), |mut sum, &x| {
                sum.add(sheets[x].pick(neurons.clone(), |neuron| self.source(layer, neuron)));
                sum
            }),
        };
        spent.into_iter().for_each(|x| sheets[x] = Sheet::default());
        sheet
    }
}

/// Adds what `term` gives for each row to the totals.
#[inline(always)]
pub fn sum_rows(totals: &mut Totals, sheet: &mut Sheet, mut term: impl FnMut(usize, &mut Row) -> Row) {
    vectorise(
        #[inline(always)]
        || {
            for (neurons, rows) in
                sheet.neurons.chunks(OFFSETS_PER_SUM).zip(sheet.rows.chunks_mut(OFFSETS_PER_SUM))
            {
                let mut sum = Row::ZERO;
                for (&neuron, row) in neurons.iter().zip(rows) {
                    sum = sum + term(neuron as usize, row);
                }
                for (total, part) in totals.iter_mut().zip(sum.0) {
                    *total += f64::from(part);
                }
            }
        },
    );
}

#[inline(always)]
pub fn by_sign(factor: &Row, [positive, otherwise]: [f32; 2]) -> Row {
    factor.select(Row::splat(positive), Row::splat(otherwise))
}

/// For each lane, the slope and the offset of the line that is best at `alpha`.
#[inline(always)]
fn interpolate(choices: &Choices, alpha: Row) -> [Row; 2] {
    let [mut slope, mut offset] = [Row::splat(choices.first[0]), Row::splat(choices.first[1])];
    let place = (alpha - Row::splat(choices.start)) * choices.density;
    for (change, gap) in choices.changes[..choices.gaps].iter().zip(0u8..) {
        let share = (place - Row::splat(gap.into())).clamp(0.0, 1.0);
        (slope, offset) = (slope + share * change[0], offset + share * change[1]);
    }
    [slope, offset]
}

/// At a kink, the best slope makes the operand's values on the two sides balance. So α sums those values there,
/// and elsewhere it averages them.
#[inline(always)]
fn moved(table: &Tunable, alpha: Row, value: Row, rate: f32) -> Row {
    match table.kink {
        Some(kink) => {
            let start = table.sides[1].start;
            (alpha + (value - Row::splat(kink)) * rate).clamp(start, 2.0 * kink - start)
        }
        None => alpha + (value - alpha) * rate,
    }
}
