//! Comparisons that hold throughout a step.

use super::solution::Solution;
use crate::formula::flow::Output;
use crate::formula::{Formula, Node, Relation, Term, TermMap, TermSet};
use crate::numbers::Number;

/// A comparison that mentions an `x(time)`. An equation makes two of these.
pub struct Invariant {
    pub comparison: Term,
    /// What it keeps from falling below zero, in terms of the moving variables.
    excess: Term,
    course: Course,
}

/// How the excess moves between the ends of the step.
enum Course {
    /// As a polynomial in time of at most the second degree, with these derivatives at the start.
    Parabola([Term; 2]),
    /// As the watched term with this index.
    Watched(usize),
}

/// The invariants in the constraints, and the terms that the integrator has to watch for them. `reading` turns each of
/// the `courses` into its moving variable, and a plain variable into its first value.
pub fn find(
    formula: &mut Formula,
    constraints: &[Term],
    mut courses: TermSet,
    reading: &TermMap<Term>,
    rates: &TermMap<Term>,
) -> (Vec<Invariant>, Vec<Term>) {
    let (mut invariants, mut watched) = (Vec::new(), Vec::new());
    for comparison in if courses.is_empty() { Vec::new() } else { formula.below(constraints) } {
        match *formula.node(comparison) {
            ref node if !node.operands().iter().any(|x| courses.contains(x)) => {}
            Node::Compare(relation, [low, high]) => {
                let sides = [(low, high), (high, low)];
                for (low, high) in sides.into_iter().take(1 + usize::from(relation == Relation::Equal)) {
                    let excess = formula.subtract(high, low);
                    let excess = formula.substitute(&[excess], reading.clone())[0];
                    let course = parabola(formula, excess, rates).unwrap_or_else(|| {
                        watched.push(excess);
                        Course::Watched(watched.len() - 1)
                    });
                    invariants.push(Invariant { comparison, excess, course });
                }
            }
            _ => _ = courses.insert(comparison),
        }
    }
    (invariants, watched)
}

fn parabola(formula: &mut Formula, excess: Term, rates: &TermMap<Term>) -> Option<Course> {
    let slope = formula.rate(excess, rates, true).ok()?;
    let bend = formula.rate(slope, rates, true).ok()?;
    let third = formula.rate(bend, rates, true).ok()?;
    formula.as_constant(third)?.is_zero().then_some(Course::Parabola([slope, bend]))
}

impl Invariant {
    /// Says that it holds at both ends of a step of this `length`, and at each minimum between them. `first` and `last`
    /// turn a term over the moving variables into its values at those ends.
    pub fn throughout(
        &self,
        formula: &mut Formula,
        solution: &Solution,
        length: Term,
        [first, last]: [&TermMap<Term>; 2],
    ) -> Term {
        let is_strict = matches!(formula.node(self.comparison), Node::Compare(Relation::Less, _));
        let relation = if is_strict { Relation::Less } else { Relation::LessEqual };
        let zero = formula.constant(Number::ZERO);
        let [start, end] = [first, last].map(|values| formula.substitute(&[self.excess], values.clone())[0]);
        let inside = match self.course {
            Course::Watched(index) => {
                let dip = solution.output(formula, Output::Dip(index), length);
                formula.compare(relation, zero, dip)
            }
            Course::Parabola([_, bend])
                if formula.as_constant(bend).is_some_and(|own| !own.is_positive()) =>
            {
                Term::TRUE
            }
            // If it turns from falling to rising, its least value is start - slope² / (2 bend).
            Course::Parabola(derivatives) => {
                let [slope, bend] = derivatives.map(|term| formula.substitute(&[term], first.clone())[0]);
                let [gain, room, square] =
                    [(bend, length), (bend, start), (slope, slope)].map(|(a, b)| formula.multiply(a, b));
                let (fall, room) = (formula.negate(slope), formula.affine(2.into(), room, Number::ZERO));
                let ways = [
                    formula.less_equal(bend, zero),
                    formula.less_equal(zero, slope),
                    formula.less_equal(gain, fall),
                    formula.compare(relation, square, room),
                ];
                formula.or(ways)
            }
        };
        let [start, end] = [start, end].map(|value| formula.compare(relation, zero, value));
        formula.and([start, end, inside])
    }
}
