//! The Taylor coefficients of a solution, by Moore's recurrences, in affine arithmetic.

use super::field::{Field, Operation};
use crate::numbers::{Affine, Interval};

/// For each power of time so far, the coefficient of each operation. One is unbounded where it may not exist.
pub(super) struct Series<'a> {
    field: &'a Field,
    rows: Vec<Vec<Affine>>,
}

impl<'a> Series<'a> {
    /// Far enough for the moving variables' coefficients up to `order`, which is at least 1.
    pub fn new(field: &'a Field, operands: &[Affine], order: usize) -> Self {
        let mut series = Self { field, rows: Vec::with_capacity(order) };
        for power in 0..order {
            series.rows.push(Vec::with_capacity(field.operations.len()));
            for operation in &field.operations {
                let coefficient = series.compute(operation, operands, power);
                series.rows[power].push(coefficient);
            }
        }
        series
    }

    pub fn of(&self, operation: usize, power: usize) -> &Affine {
        &self.rows[power][operation]
    }

    /// A moving variable's coefficient of a positive power is this form divided by the power.
    pub fn rate(&self, variable: usize, power: usize) -> &Affine {
        self.of(self.field.rates[variable], power - 1)
    }

    fn compute(&self, operation: &Operation, operands: &[Affine], power: usize) -> Affine {
        let share = (power as f64).recip();
        match *operation {
            Operation::Operand(index) if power == 0 => operands[index].clone(),
            Operation::Operand(index) if index < self.field.rates.len() => {
                Affine::sum([(share, self.rate(index, power))], Interval::ZERO)
            }
            Operation::Operand(_) => Affine::default(),
            Operation::Sum(ref summands, constant) => {
                let summands = summands.iter().map(|&(weight, x)| (weight, self.of(x, power)));
                Affine::sum(summands, if power == 0 { constant } else { Interval::ZERO })
            }
            Operation::Product([a, b]) => {
                Affine::products((0..=power).map(|own| (1.0, self.of(a, own), self.of(b, power - own))))
            }
            // A bounded function of an unspecified value need not be continuous, and so it proves nothing.
            Operation::Apply { x, .. } if !self.of(x, 0).is_bounded() => Affine::ANYTHING,
            Operation::Apply { function, x, .. } if power == 0 => {
                function.of_affine(self.of(x, 0), self.of(x, 0).range()).0
            }
            Operation::Apply { x, slope, .. } => {
                let summand =
                    |own: usize| (own as f64 / power as f64, self.of(x, own), self.of(slope, power - own));
                Affine::products((1..=power).map(summand))
            }
            Operation::Kink(function, x) if power == 0 => function.slopes(self.of(x, 0).range()).into(),
            Operation::Kink(_, x) if self.of(x, 0).range().contains(0.0) => Affine::ANYTHING,
            Operation::Kink(..) => Affine::default(),
            Operation::Choose([condition, a, b]) => match self.of(condition, 0).range() {
                range if range.lo > 0.25 => self.of(a, power).clone(),
                range if range.hi < 0.75 => self.of(b, power).clone(),
                _ => self.of(a, power).range().hull(self.of(b, power).range()).into(),
            },
        }
    }
}
