//! Gauss-Newton steps in doubles, onto the equations and inside the inequalities.

use super::Checker;
use super::sketch::{Literal, Sketch};
use crate::formula::{Assignment, Region, Relation, Sort, Term, TermMap, Value, gradient};
use crate::numbers::kernel::dot;
use crate::numbers::{Interval, Number};

const MAX_STEPS: usize = 30;

/// About how many operations on doubles one polish may take.
const MAX_WORK: usize = 50_000_000;

/// An inequality is watched once its relative slack is below this.
const NEAR: f64 = 1e-5;

/// A row of unit length with less than this outside the span of others depends on them.
pub const DEPENDENT: f64 = 1e-9;

/// The literals to first order at one point.
pub struct Tangents<'a> {
    sketch: &'a Sketch<'a>,
    numbers: Vec<f64>,
    /// The real variables that can move, each with the length that counts as 1 for it.
    pub variables: Vec<(Term, f64)>,
    columns: TermMap<usize>,
}

/// A literal's sides are equal after a step `s` with `slopes · s + distance = 0`.
pub struct Row {
    /// Of unit length.
    pub slopes: Vec<f64>,
    pub distance: f64,
}

impl Region for Tangents<'_> {
    fn range(&self, term: Term) -> Interval {
        Interval::point(self.number(term))
    }

    fn branch(&self, ite: [Term; 3]) -> Option<Term> {
        Some(self.sketch.branch(ite))
    }

    fn is_constant(&self, term: Term) -> bool {
        !self.sketch.plan.formula.is_specified(term, |operand| self.range(operand))
    }
}

impl<'a> Tangents<'a> {
    pub fn new(
        checker: &Checker,
        sketch: &'a Sketch,
        point: &Assignment,
        movable: impl Fn(Term) -> bool,
    ) -> Self {
        let (plan, numbers) = (sketch.plan, sketch.numbers_at(point));
        let is_real =
            |&x: &Term| plan.is_free_variable(x) && plan.formula.sort(x) == Sort::Real && movable(x);
        let unit = |x: Term| (x, numbers[plan.slot(x)].abs().max(1.0).min(checker.bounds.width(x)));
        let variables: Vec<_> = checker
            .unknowns
            .iter()
            .copied()
            .filter(is_real)
            .map(unit)
            .filter(|(_, unit)| *unit > 0.0)
            .collect();
        let columns = variables.iter().map(|(x, _)| *x).zip(0..).collect();
        Self { sketch, numbers, variables, columns }
    }

    pub fn number(&self, term: Term) -> f64 {
        self.numbers[self.sketch.plan.slot(term)]
    }

    /// Whether the literal is an equation, is broken, or nearly so.
    pub fn is_near(&self, literal: &Literal) -> bool {
        let [a, b] = literal.sides.map(|side| self.number(side));
        literal.relation == Relation::Equal || a - b > -NEAR * (1.0 + a.abs() + b.abs())
    }

    /// `None` if no variable moves the literal.
    pub fn row(&self, &Literal { sides, .. }: &Literal) -> Option<Row> {
        let mut slopes = vec![0.0; self.variables.len()];
        for (variable, slope) in gradient(self.sketch.plan, self, sides)? {
            if let Some(&column) = self.columns.get(&variable) {
                slopes[column] = slope.centre() * self.variables[column].1;
            }
        }
        let length = dot(&slopes, &slopes).sqrt();
        let distance = (self.number(sides[0]) - self.number(sides[1])) / length;
        slopes.iter_mut().for_each(|slope| *slope /= length);
        (length.is_finite() && distance.is_finite()).then_some(Row { slopes, distance })
    }

    /// What it costs to make and solve this many rows.
    pub fn work(&self, checker: &Checker, rows: usize) -> usize {
        (rows + 1) * (20 * checker.size + rows * self.variables.len())
    }
}

/// A nearby point where the equations hold to rounding, and the inequalities by `margin`.
pub fn polish(checker: &Checker, sketch: &Sketch, start: &Assignment, margin: f64) -> Option<Assignment> {
    let (mut point, mut work) = (start.clone(), 0);
    let mut is_active = vec![false; sketch.literals.len()];
    let mut length = f64::INFINITY;
    for _ in 0..MAX_STEPS {
        let tangents = Tangents::new(checker, sketch, &point, |_| true);
        let near: Vec<_> = sketch.literals.iter().enumerate().filter(|(_, x)| tangents.is_near(x)).collect();
        work += tangents.work(checker, near.len());
        checker.charge(checker.size + tangents.work(checker, near.len()) / 60);
        if work > MAX_WORK {
            break;
        }
        // Rows that depend on earlier ones are ignored, so the most pressing come first.
        let mut rows = Vec::new();
        for (index, literal) in near {
            let Some(mut row) = tangents.row(literal) else { continue };
            if literal.relation == Relation::Equal {
                rows.push((f64::INFINITY, row));
                continue;
            }
            row.distance += if literal.relation == Relation::Less { margin.max(1e-9) } else { margin };
            is_active[index] |= row.distance > 0.0;
            if is_active[index] {
                rows.push((row.distance, row));
            }
        }
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let step = shortest_step(rows.into_iter().map(|(_, row)| row), tangents.variables.len());
        length = dot(&step, &step).sqrt();
        for (&(variable, unit), step) in tangents.variables.iter().zip(step).filter(|(_, step)| *step != 0.0)
        {
            let value = tangents.number(variable) + unit * step / length.max(1.0);
            point.values.insert(variable, Value::Exact(Number::from_f64(value)?));
        }
        if length < 1e-14 {
            break;
        }
    }
    (length < 1e-6).then_some(point)
}

/// Solves the rows by making them orthogonal.
fn shortest_step(rows: impl Iterator<Item = Row>, columns: usize) -> Vec<f64> {
    let mut step = vec![0.0; columns];
    let mut basis: Vec<Vec<f64>> = Vec::new();
    for Row { mut slopes, distance } in rows {
        let remaining = distance + dot(&slopes, &step);
        for earlier in &basis {
            let share = dot(&slopes, earlier);
            add_multiple(&mut slopes, -share, earlier);
        }
        let length = dot(&slopes, &slopes).sqrt();
        if length > DEPENDENT {
            slopes.iter_mut().for_each(|slope| *slope /= length);
            add_multiple(&mut step, -remaining / length, &slopes);
            basis.push(slopes);
        }
    }
    step
}

pub fn add_multiple(total: &mut [f64], factor: f64, other: &[f64]) {
    if factor != 0.0 {
        total.iter_mut().zip(other).for_each(|(total, other)| *total += factor * other);
    }
}
