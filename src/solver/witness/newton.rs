//! Gauss-Newton steps in doubles, onto the equations and inside the inequalities.

use super::implicant::{Comparison, Implicant};
use super::repair::Repairer;
use crate::formula::evaluate::{Region, Slot, gradient};
use crate::formula::{Assignment, Relation, Sort, Term, TermMap, Value};
use crate::numbers::kernel::dot;
use crate::numbers::{Interval, Number};
use crate::solver::least_squares::{Linearised, Residual};
use crate::solver::tunables;

/// The values and the gradients of an implicant's comparisons at one point.
pub struct Jacobian<'a> {
    implicant: &'a Implicant<'a>,
    numbers: Vec<f64>,
    /// The real variables that can move, each with its scale, in which steps and slopes are measured.
    pub variables: Vec<(Term, f64)>,
    columns: TermMap<usize>,
}

impl Region for Jacobian<'_> {
    fn enclosure(&self, slot: Slot) -> Interval {
        Interval::point(self.numbers[slot])
    }

    fn truth(&self, slot: Slot) -> Option<bool> {
        Some(self.numbers[slot] > 0.0)
    }

    /// An operation outside its domain keeps the value that the point gives it.
    fn is_constant(&self, slot: Slot) -> bool {
        let plan = self.implicant.plan;
        !plan.formula.is_specified(plan.order[slot], |operand| Interval::point(self.number(operand)))
    }
}

impl<'a> Jacobian<'a> {
    pub fn new(
        repairer: &Repairer,
        implicant: &'a Implicant,
        point: &Assignment,
        movable: impl Fn(Term) -> bool,
    ) -> Self {
        let (plan, numbers) = (implicant.plan, implicant.numbers_at(point));
        let is_real =
            |&x: &Term| plan.is_free_variable(x) && plan.formula.sort(x) == Sort::Real && movable(x);
        let unit = |x: Term| (x, numbers[plan.slot(x)].abs().max(1.0).min(repairer.bounds.width(x)));
        let variables: Vec<_> = repairer
            .unknowns
            .iter()
            .copied()
            .filter(is_real)
            .map(unit)
            .filter(|(_, unit)| *unit > 0.0)
            .collect();
        let columns = variables.iter().map(|(x, _)| *x).zip(0..).collect();
        Self { implicant, numbers, variables, columns }
    }

    pub fn number(&self, term: Term) -> f64 {
        self.numbers[self.implicant.plan.slot(term)]
    }

    /// Whether the comparison is an equation, is broken, or nearly so.
    pub fn is_near(&self, comparison: &Comparison) -> bool {
        let [a, b] = comparison.sides.map(|side| self.number(side));
        comparison.relation == Relation::Equal || a - b > -tunables::NEARLY_ACTIVE * (1.0 + a.abs() + b.abs())
    }

    /// The difference of the comparison's sides. `None` if no variable moves it.
    pub fn row(&self, &Comparison { sides, .. }: &Comparison) -> Option<Residual> {
        let mut slopes = vec![0.0; self.variables.len()];
        for (variable, slope) in gradient(self.implicant.plan, self, sides)? {
            if let Some(&column) = self.columns.get(&variable) {
                slopes[column] = slope.centre() * self.variables[column].1;
            }
        }
        let length = dot(&slopes, &slopes).sqrt();
        let distance = (self.number(sides[0]) - self.number(sides[1])) / length;
        slopes.iter_mut().for_each(|slope| *slope /= length);
        (length.is_finite() && distance.is_finite()).then_some(Residual { slopes, distance })
    }

    /// What it costs to make and solve this many rows.
    pub fn work(&self, repairer: &Repairer, rows: usize) -> usize {
        (rows + 1) * (20 * repairer.size + rows * self.variables.len())
    }
}

/// A nearby point where the equations hold to rounding, and the inequalities by `margin`.
pub fn polish(
    repairer: &Repairer,
    implicant: &Implicant,
    start: &Assignment,
    margin: f64,
    movable: &dyn Fn(Term) -> bool,
) -> Option<Assignment> {
    let (mut point, mut work) = (start.clone(), 0);
    let mut is_active = vec![false; implicant.comparisons.len()];
    let mut length = f64::INFINITY;
    for _ in 0..tunables::MAX_NEWTON_STEPS {
        let jacobian = Jacobian::new(repairer, implicant, &point, movable);
        let near: Vec<_> =
            implicant.comparisons.iter().enumerate().filter(|(_, x)| jacobian.is_near(x)).collect();
        work += jacobian.work(repairer, near.len());
        repairer.charge(repairer.size + jacobian.work(repairer, near.len()) / 60);
        if work > tunables::MAX_NEWTON_WORK {
            break;
        }
        // Rows that depend on earlier ones are ignored, so the most pressing come first.
        let mut rows = Vec::new();
        for (index, comparison) in near {
            let Some(mut row) = jacobian.row(comparison) else { continue };
            if comparison.relation == Relation::Equal {
                rows.push((f64::INFINITY, row));
                continue;
            }
            row.distance += if comparison.relation == Relation::Less { margin.max(1e-9) } else { margin };
            is_active[index] |= row.distance > 0.0;
            if is_active[index] {
                rows.push((row.distance, row));
            }
        }
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let step = Linearised::new(rows.into_iter().map(|(_, row)| row).collect(), jacobian.variables.len())
            .step(0.0);
        length = dot(&step, &step).sqrt();
        for (&(variable, unit), step) in jacobian.variables.iter().zip(step).filter(|(_, step)| *step != 0.0)
        {
            let value = jacobian.number(variable) + unit * step / length.max(1.0);
            point.values.insert(variable, Value::Exact(Number::from_f64(value)?));
        }
        if length < 1e-14 {
            break;
        }
    }
    (length < 1e-6).then_some(point)
}
