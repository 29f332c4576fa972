//! Contradictions among comparisons, which no single operator shows.

use super::{Known, conjuncts};
use crate::check::Checked;
use crate::check::polynomial::Polynomial;
use crate::formula::Relation::{self, Equal, Less, LessEqual};
use crate::formula::{Function, Term};
use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::proof::{Axiom, Comparison, Operator};

impl Known<'_> {
    pub(super) fn breaks(self, axiom: &Axiom) -> Checked<bool> {
        let says = |comparison: Comparison, difference: &Polynomial, relation: Relation| {
            self.bounds.holds(comparison.literal) && self.compares(comparison, difference, relation)
        };
        let excess = |floor: Var| match *self.variables.operator(floor) {
            Operator::Apply(Function::Floor, x) => Ok(Polynomial::from(x).minus(&floor.into())),
            _ => Err("the variable is no floor"),
        };
        Ok(match *axiom {
            Axiom::Opposites(bound, comparison) => {
                let limit = Number::from_f64(bound.value).expect("it was vetted");
                let weight = if bound.side.is_upper() { Number::MINUS_ONE } else { Number::ONE };
                let slack = Polynomial::from(limit).plus(&weight, &bound.var().into());
                self.bounds.holds(bound)
                    && says(comparison, &slack, if bound.strict { LessEqual } else { Less })
            }
            Axiom::FloorAbove(floor, comparison) => says(comparison, &excess(floor)?, Less),
            Axiom::FloorBelow(floor, comparison) => {
                says(comparison, &Polynomial::from(Number::ONE).minus(&excess(floor)?), LessEqual)
            }
            Axiom::Congruence { values: [a, b], ref equal, different } => {
                let [Operator::Outside(f, xs, sort), Operator::Outside(g, ys, other_sort)] =
                    [a, b].map(|var| self.variables.operator(var))
                else {
                    return Err("the variables are no values of partial operations");
                };
                let differences = xs.iter().zip(ys).map(|(x, y)| Polynomial::from(x).minus(&y.into()));
                let same = Comparison { literal: !different.literal, ..different };
                (f, sort, xs.len(), ys.len()) == (g, other_sort, equal.len(), equal.len())
                    && differences.zip(equal).all(|(difference, &equal)| says(equal, &difference, Equal))
                    && self.bounds.holds(different.literal)
                    && self.compares(same, &Polynomial::from(a).minus(&b.into()), Equal)
            }
            Axiom::Disjunction(disjunction) => {
                let (premises, last) = self.implication(disjunction)?;
                let fails = |(term, truth): (Term, bool)| {
                    self.literal(term)
                        .is_ok_and(|literal| self.bounds.holds(if truth { !literal } else { literal }))
                };
                premises.into_iter().all(|premise| self.bounds.holds(premise))
                    && conjuncts(self.formula, &[last]).into_iter().any(fails)
            }
        })
    }
}
