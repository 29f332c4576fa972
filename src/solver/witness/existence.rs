//! Proves that a small box holds a solution, where no rational point is one.
//!
//! As many variables as there are independent equations get a range, and the others keep their
//! values. The equations have a common root in the box, and the other constraints hold at every such root.

use super::implicant::{Comparison, Implicant};
use super::newton::Jacobian;
use super::repair::Repairer;
use crate::formula::{Assignment, Pivot, Relation, Term, Value};
use crate::numbers::{Interval, Number};
use crate::solver::least_squares::add_multiple;
use crate::solver::tunables;

/// A row of unit length whose pivot is below this depends on the earlier rows.
const DEPENDENT: f64 = 1e-9;

/// A witness around `point`, which satisfies the implicant's comparisons up to rounding.
pub fn prove(repairer: &Repairer, implicant: &Implicant, point: &Assignment) -> Option<Assignment> {
    // A coordinate that is plainly a short fraction may need to be exactly that, as for `x * y = 0`.
    let short = |term: Term, value: &Number| {
        repairer.bounds.simplest_near(term, value, 1e-14).filter(|simple| simple.bits() <= 32)
    };
    let is_short = |term: Term| point.values[&term].exact().is_some_and(|value| short(term, value).is_some());
    let attempt = |point: &Assignment, movable: &dyn Fn(Term) -> bool| {
        let square =
            Square::choose(repairer, implicant, &Jacobian::new(repairer, implicant, point, movable))?;
        tunables::ROOT_RADII.iter().find_map(|&radius| square.prove(repairer, point, radius))
    };
    attempt(&repairer.moved(point, short), &|term| !is_short(term)).or_else(|| attempt(point, &|_| true))
}

/// An equation, and the variable that is solved for on its account.
struct Choice {
    sides: [Term; 2],
    variable: Term,
    centre: f64,
    /// The length that radii are relative to.
    unit: f64,
}

/// As many equations as variables, so that the Jacobian is square.
struct Square(Vec<Choice>);

impl Square {
    /// Picks independent equations and their variables by Gaussian elimination.
    fn choose(repairer: &Repairer, implicant: &Implicant, jacobian: &Jacobian) -> Option<Self> {
        let may_be_tight =
            |comparison: &&Comparison| comparison.relation != Relation::Less && jacobian.is_near(comparison);
        let mut comparisons: Vec<&Comparison> = implicant.comparisons.iter().filter(may_be_tight).collect();
        comparisons.sort_by_key(|comparison| comparison.relation != Relation::Equal);
        (jacobian.work(repairer, comparisons.len()) <= tunables::MAX_ELIMINATION_WORK).then_some(())?;
        let (mut pivots, mut eliminated) = (Vec::new(), Vec::<(usize, Vec<f64>)>::new());
        for comparison in comparisons {
            let row = jacobian
                .row(comparison)
                .filter(|row| comparison.relation == Relation::Equal || row.distance > -tunables::ACTIVE);
            let Some(mut slopes) = row.map(|row| row.slopes) else { continue };
            for (column, earlier) in &eliminated {
                let factor = -slopes[*column] / earlier[*column];
                add_multiple(&mut slopes, factor, earlier);
            }
            let column = (0..slopes.len()).max_by(|&a, &b| slopes[a].abs().total_cmp(&slopes[b].abs()))?;
            if slopes[column].abs() > DEPENDENT {
                let (variable, unit) = jacobian.variables[column];
                let centre = jacobian.number(variable);
                pivots.push(Choice {
                    sides: comparison.sides,
                    variable,
                    centre,
                    unit: unit.max(centre.abs()),
                });
                eliminated.push((column, slopes));
            }
        }
        (1..=tunables::MAX_ROOT_EQUATIONS).contains(&pivots.len()).then_some(Self(pivots))
    }

    fn prove(&self, repairer: &Repairer, point: &Assignment, radius: f64) -> Option<Assignment> {
        repairer.charge((5 + self.0.len() / 2) * repairer.size);
        let mut boxed = point.clone();
        for &Choice { sides, variable, centre, unit } in &self.0 {
            let range = Interval::closed(centre - radius * unit, centre + radius * unit);
            boxed.values.insert(variable, Value::Within(range));
            boxed.pivots.push(Pivot { sides, variable });
        }
        repairer.accept(boxed)
    }
}
