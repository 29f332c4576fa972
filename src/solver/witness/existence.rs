//! Proves that a small box holds a solution, where no rational point is one.
//!
//! As many variables as there are independent equations get a range, and the others keep their
//! values. The equations have a common root in the box, and all else holds wherever they do.

use super::Checker;
use super::newton::{DEPENDENT, Tangents, add_multiple};
use super::sketch::{Literal, Sketch};
use crate::formula::{Assignment, Pivot, Relation, Term, Value};
use crate::numbers::{Interval, Number};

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
struct Choice {
    sides: [Term; 2],
    variable: Term,
    centre: f64,
    /// The length that radii are relative to.
    unit: f64,
}

struct Square(Vec<Choice>);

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
            let column = (0..slopes.len()).max_by(|&a, &b| slopes[a].abs().total_cmp(&slopes[b].abs()))?;
            if slopes[column].abs() > DEPENDENT {
                let (variable, unit) = tangents.variables[column];
                let centre = tangents.number(variable);
                pivots.push(Choice { sides: literal.sides, variable, centre, unit: unit.max(centre.abs()) });
                eliminated.push((column, slopes));
            }
        }
        (1..=MAX_EQUATIONS).contains(&pivots.len()).then_some(Self(pivots))
    }

    fn prove(&self, checker: &Checker, point: &Assignment, radius: f64) -> Option<Assignment> {
        checker.charge((8 + self.0.len() / 2) * checker.size);
        let mut boxed = point.clone();
        for &Choice { sides, variable, centre, unit } in &self.0 {
            let range = Interval::closed(centre - radius * unit, centre + radius * unit);
            boxed.values.insert(variable, Value::Within(range));
            boxed.pivots.push(Pivot { sides, variable });
        }
        checker.verdict(&checker.plan.at_root(&boxed)?)?.then_some(boxed)
    }
}
