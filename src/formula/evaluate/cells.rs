//! Constraints in interval arithmetic on a *cell*: a range for each of a few integer terms.
//!
//! The solver enumerates cells, and the checker confirms them, by this one evaluation.

use std::sync::Arc;

use super::effort::PRECISIONS;
use super::{Assignment, Effort, Evaluation, Plan, Value};
use crate::formula::{Formula, Node, Relation, Term};
use crate::numbers::Interval;

pub struct Cells<'a> {
    pub plan: Plan<'a>,
    /// The constraints other than the bounds, which are in `ranges`.
    pub constraints: Vec<Term>,
    /// Each bound, after its variable.
    pub bounds: Vec<(Term, Term)>,
    ranges: Assignment,
}

impl<'a> Cells<'a> {
    pub fn new(formula: &'a Formula, all: &[Term]) -> Self {
        let (mut ranges, mut constraints, mut bounds) = (Assignment::default(), Vec::new(), Vec::new());
        let parts = |term| if let Node::And(parts) = formula.node(term) { &parts[..] } else { &[] };
        for constraint in Formula::postorder(all, parts).into_iter().filter(|&term| parts(term).is_empty()) {
            let narrowed = as_bound(formula, constraint).map(|(variable, bound)| {
                let known = ranges.values.get(&variable).map_or(Interval::ENTIRE, Value::enclosure);
                (variable, known.intersect(bound))
            });
            match narrowed.filter(|(_, range)| !range.is_empty()) {
                Some((variable, range)) => {
                    ranges.values.insert(variable, Value::enclosed(range));
                    bounds.push((variable, constraint));
                }
                None => constraints.push(constraint),
            }
        }
        Self {
            plan: Plan::new(formula, Arc::default(), &constraints, |_| Vec::new()),
            constraints,
            bounds,
            ranges,
        }
    }

    /// Whether the bounds leave a variable no more room than the doubles on either side of one number.
    pub fn is_fixed(&self, variable: Term) -> bool {
        let range = self.ranges.values.get(&variable).map_or(Interval::ENTIRE, Value::enclosure);
        range.is_bounded() && range.hi <= range.lo.next_up()
    }

    /// The values within the bounds.
    pub fn evaluate(&self) -> Evaluation<'_> {
        self.plan.evaluate_within(&self.ranges, &[], Effort::Intervals)
    }

    /// Whether some constraint fails wherever the bounds hold and these functions' results lie in these ranges.
    pub fn is_refuted(&self, cell: &[(Term, Interval)]) -> bool {
        let has_truth = |evaluation: &Evaluation, truth: Option<bool>| {
            self.constraints.iter().any(|&term| evaluation.value(term).truth() == truth)
        };
        let rough = self.plan.evaluate_within(&self.ranges, cell, Effort::Intervals);
        // Through many layers, the rounding of doubles alone can leave a single combination undecided.
        let needs_bits =
            || has_truth(&rough, None) && cell.iter().all(|&(term, _)| rough.range(term).is_point());
        has_truth(&rough, Some(false))
            || needs_bits()
                && has_truth(
                    &self.plan.evaluate_within(&self.ranges, cell, Effort::Bits(PRECISIONS[0])),
                    Some(false),
                )
    }
}

/// The variable that a constraint compares with a constant, and a range that holds all its solutions.
fn as_bound(formula: &Formula, constraint: Term) -> Option<(Term, Interval)> {
    let Node::Compare(relation, [a, b]) = *formula.node(constraint) else { return None };
    let is_upper = formula.is_variable(a);
    let (variable, limit) = if is_upper { (a, b) } else { (b, a) };
    let limit = formula.as_constant(limit).filter(|_| formula.is_variable(variable))?.enclosure();
    let is_strict = relation == Relation::Less;
    let range = match relation {
        Relation::Equal => limit,
        _ if is_upper => Interval::new(f64::NEG_INFINITY, true, limit.hi, is_strict),
        _ => Interval::new(limit.lo, is_strict, f64::INFINITY, true),
    };
    Some((variable, range))
}
