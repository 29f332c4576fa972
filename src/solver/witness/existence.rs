//! Proves that a small box holds a solution, where no rational point is one.
//!
//! As many variables as there are independent equations get a range, and the others keep their
//! values. The equations have a common root in the box, and all else holds wherever they do.

use super::Checker;
use super::gradient::gradient;
use super::newton::{DEPENDENT, Tangents, add_multiple};
use super::sketch::{Literal, Sketch};
use crate::formula::{Assignment, Effort, Relation, Term, Value};
use crate::interval::{Interval, Number};

const MAX_EQUATIONS: usize = 200;

/// About how many operations on doubles the choice of a square system may take.
const MAX_WORK: usize = 20_000_000;

/// The relative radii of the boxes that are tried.
const RADII: [f64; 4] = [2e-15, 1e-13, 1e-11, 1e-8];

/// A weak inequality with less room than this is proved as an equation.
const TIGHT: f64 = 1e-13;

/// A witness around `point`, which satisfies the sketch's literals up to rounding.
pub fn prove(checker: &Checker, sketch: &Sketch, point: &Assignment) -> Option<Assignment> {
    // A coordinate that is plainly a short fraction may need to be exactly that, as for `x * y = 0`.
    let short = |term: Term, value: &Number| {
        checker.bounds.simplest_near(term, value, 1e-14).filter(|simple| simple.bits() <= 32)
    };
    let is_short = |term: Term| point.values[&term].exact().is_some_and(|value| short(term, value).is_some());
    let attempt = |point: &Assignment, movable: &dyn Fn(Term) -> bool| {
        let square = Square::choose(checker, sketch, &Tangents::new(checker, sketch, point, movable))?;
        RADII.iter().find_map(|&radius| square.prove(checker, point, radius))
    };
    attempt(&checker.moved(point, short), &|term| !is_short(term)).or_else(|| attempt(point, &|_| true))
}

/// An equation, and the variable that is solved for on its account.
struct Pivot {
    sides: [Term; 2],
    variable: Term,
    centre: f64,
    /// The length that radii are relative to.
    unit: f64,
}

struct Square(Vec<Pivot>);

impl Square {
    /// Picks independent equations and their variables by Gaussian elimination.
    fn choose(checker: &Checker, sketch: &Sketch, tangents: &Tangents) -> Option<Self> {
        let may_be_tight =
            |literal: &&Literal| literal.relation != Relation::Less && tangents.is_near(literal);
        let mut literals: Vec<&Literal> = sketch.literals.iter().filter(may_be_tight).collect();
        literals.sort_by_key(|literal| literal.relation != Relation::Equal);
        (tangents.work(checker, literals.len()) <= MAX_WORK).then_some(())?;
        let (mut pivots, mut eliminated) = (Vec::new(), Vec::<(usize, Vec<f64>)>::new());
        for literal in literals {
            let row = tangents
                .row(literal)
                .filter(|row| literal.relation == Relation::Equal || row.distance > -TIGHT);
            let Some(mut slopes) = row.map(|row| row.slopes) else { continue };
            for (column, earlier) in &eliminated {
                let factor = -slopes[*column] / earlier[*column];
                add_multiple(&mut slopes, factor, earlier);
            }
            let column = largest(slopes.iter().copied())?;
            if slopes[column].abs() > DEPENDENT {
                let (variable, unit) = tangents.variables[column];
                let centre = tangents.number(variable);
                pivots.push(Pivot { sides: literal.sides, variable, centre, unit: unit.max(centre.abs()) });
                eliminated.push((column, slopes));
            }
        }
        (1..=MAX_EQUATIONS).contains(&pivots.len()).then_some(Self(pivots))
    }

    /// The point, with other values for this system's variables.
    fn place(&self, point: &Assignment, value: impl Fn(&Pivot) -> Option<Value>) -> Option<Assignment> {
        let mut point = point.clone();
        for pivot in &self.0 {
            point.values.insert(pivot.variable, value(pivot)?);
        }
        Some(point)
    }

    fn prove(&self, checker: &Checker, point: &Assignment, radius: f64) -> Option<Assignment> {
        let plan = &checker.plan;
        checker.charge((8 + self.0.len() / 2) * checker.size);
        let range = |p: &Pivot| Interval::closed(p.centre - radius * p.unit, p.centre + radius * p.unit);
        let at =
            |end: &dyn Fn(&Pivot) -> f64| self.place(point, |p| Number::from_f64(end(p)).map(Value::Exact));
        let boxed = self.place(point, |pivot| Some(Value::Within(range(pivot))))?;
        let on_box = plan.evaluate(&boxed, Effort::ShortRows);
        // Having gradients also shows that the equations are continuous on the box.
        let gradients: Vec<_> =
            self.0.iter().map(|p| gradient(plan, &on_box, p.sides)).collect::<Option<_>>()?;
        let has_root = if let [Pivot { sides: [a, b], .. }] = self.0[..] {
            let sign_at = |end: Assignment| plan.evaluate(&end, Effort::ShortRows).sign(a, b);
            (sign_at(at(&|p| range(p).lo)?) * sign_at(at(&|p| range(p).hi)?)).hi <= 0.0
        } else {
            let centre = at(&|pivot| pivot.centre)?;
            let at_centre = plan.evaluate(&centre, Effort::ShortRows);
            let residuals = self.0.iter().map(|p| at_centre.range(p.sides[0]) - at_centre.range(p.sides[1]));
            let slope = |gradient: &[(Term, Interval)], pivot: &Pivot| {
                gradient
                    .iter()
                    .find(|(x, _)| *x == pivot.variable)
                    .map_or(Interval::ZERO, |(_, slope)| *slope)
            };
            let jacobian = gradients.iter().map(|row| self.0.iter().map(|pivot| slope(row, pivot)).collect());
            let ranges: Vec<_> = self.0.iter().map(|pivot| (pivot.centre, range(pivot))).collect();
            passes_krawczyk(&residuals.collect::<Vec<_>>(), &jacobian.collect::<Vec<_>>(), &ranges)
        };
        let equations: Vec<[Term; 2]> = self.0.iter().map(|pivot| pivot.sides).collect();
        (has_root && checker.verdict(&on_box.assuming(&equations))?).then(|| boxed.clone())
    }
}

/// Whether `c - Y f(c) + (I - Y J)(X - c)` lies strictly inside the box `X` with centre `c`, for
/// an approximate inverse `Y`. Then `Y` is regular, and `x - Y f(x)` has a fixed point in `X`.
fn passes_krawczyk(residuals: &[Interval], jacobian: &[Vec<Interval>], ranges: &[(f64, Interval)]) -> bool {
    let middle = jacobian.iter().map(|row| row.iter().map(|slope| slope.centre()).collect());
    let Some(inverse) = invert(middle.collect()) else { return false };
    inverse.iter().zip(ranges).enumerate().all(|(i, (weights, &(centre, range)))| {
        let mut shift = Interval::ZERO;
        let mut contraction = vec![Interval::ZERO; ranges.len()];
        contraction[i] = Interval::ONE;
        for ((&weight, residual), slopes) in weights.iter().zip(residuals).zip(jacobian) {
            shift = shift - residual.scaled(weight);
            for (total, slope) in contraction.iter_mut().zip(slopes).filter(|(_, x)| **x != Interval::ZERO) {
                *total = *total - slope.scaled(weight);
            }
        }
        for (&factor, &(centre, range)) in contraction.iter().zip(ranges) {
            shift = shift + factor * (range - Interval::point(centre));
        }
        let image = Interval::point(centre) + shift;
        !image.is_empty() && range.lo < image.lo && image.hi < range.hi
    })
}

/// Gauss-Jordan elimination. `None` unless every entry of the result is finite.
fn invert(mut rows: Vec<Vec<f64>>) -> Option<Vec<Vec<f64>>> {
    let size = rows.len();
    for (i, row) in rows.iter_mut().enumerate() {
        row.extend((0..size).map(|j| f64::from(i == j)));
    }
    for i in 0..size {
        let best = i + largest(rows[i..].iter().map(|row| row[i]))?;
        rows.swap(i, best);
        let pivot: Vec<f64> = rows[i].iter().map(|entry| entry / rows[i][i]).collect();
        for row in &mut rows {
            let factor = -row[i];
            add_multiple(row, factor, &pivot);
        }
        rows[i] = pivot;
    }
    let inverse: Vec<Vec<f64>> = rows.iter().map(|row| row[size..].to_vec()).collect();
    inverse.iter().flatten().all(|entry| entry.is_finite()).then_some(inverse)
}

/// The position of the entry of largest magnitude.
fn largest(entries: impl Iterator<Item = f64>) -> Option<usize> {
    entries.enumerate().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).map(|(index, _)| index)
}
