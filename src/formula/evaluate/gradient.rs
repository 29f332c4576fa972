//! Interval gradients, by reverse accumulation.

use crate::formula::{Evaluation, Function, Node, Plan, Term};
use crate::numbers::Interval;

/// What is known of the terms on a box.
pub trait Region {
    fn range(&self, term: Term) -> Interval;

    /// The operand that an `ite` equals all over the box.
    fn branch(&self, ite: [Term; 3]) -> Option<Term>;

    fn is_constant(&self, term: Term) -> bool;
}

impl Region for Evaluation<'_> {
    fn range(&self, term: Term) -> Interval {
        self.value(term).enclosure()
    }

    fn branch(&self, [condition, then, otherwise]: [Term; 3]) -> Option<Term> {
        self.value(condition).truth().map(|first| if first { then } else { otherwise })
    }

    fn is_constant(&self, term: Term) -> bool {
        self.value(term).exact().is_some()
    }
}

/// Encloses the slopes of `a - b` on the region, for each free variable that it depends on.
/// `None` unless the difference is continuous there.
pub fn gradient(plan: &Plan, region: &impl Region, [a, b]: [Term; 2]) -> Option<Vec<(Term, Interval)>> {
    let mut adjoints: Vec<Option<Interval>> = vec![None; plan.slot(a).max(plan.slot(b)) + 1];
    let add = |adjoints: &mut [Option<Interval>], term: Term, share: Interval| {
        let total = &mut adjoints[plan.slot(term)];
        *total = Some(total.map_or(share, |total| total + share));
    };
    add(&mut adjoints, a, Interval::ONE);
    add(&mut adjoints, b, -Interval::ONE);
    let mut slopes = Vec::new();
    while let Some(adjoint) = adjoints.pop() {
        let term = plan.order[adjoints.len()];
        let Some(adjoint) = adjoint.filter(|_| !region.is_constant(term)) else { continue };
        if plan.is_free_variable(term) {
            slopes.push((term, adjoint));
        } else {
            partials(plan, region, term, |input, slope| add(&mut adjoints, input, adjoint * slope))?;
        }
    }
    Some(slopes)
}

/// Gives `visit` each input of `term` with the slope in it, if `term` is continuous in them.
fn partials(
    plan: &Plan,
    region: &impl Region,
    term: Term,
    mut visit: impl FnMut(Term, Interval),
) -> Option<()> {
    let range = |term: Term| region.range(term);
    plan.formula.is_specified(term, range).then_some(())?;
    match *plan.formula.node(term) {
        Node::Variable(_) => visit(*plan.definitions.get(&term)?, Interval::ONE),
        Node::Sum(ref sum) => sum.summands().for_each(|(weight, x)| visit(x, weight.enclosure())),
        Node::Product([a, b]) => {
            visit(a, range(b));
            visit(b, range(a));
        }
        Node::Quotient([a, b]) => {
            visit(a, Interval::ONE / range(b));
            visit(b, -range(term) / range(b));
        }
        Node::Apply(Function::Floor, _) => range(term).is_point().then_some(())?,
        Node::Apply(function, x) => visit(x, function.with(|rules| rules.derivative(range(x), range(term)))),
        ref node @ (Node::Min([a, b]) | Node::Max([a, b])) => {
            let lead = if matches!(node, Node::Max(_)) { range(a) - range(b) } else { range(b) - range(a) };
            for (operand, lead) in [(a, lead), (b, -lead)] {
                if lead.hi >= 0.0 {
                    visit(operand, Interval::closed(f64::from(lead.lo > 0.0), 1.0));
                }
            }
        }
        Node::Ite(triple) => visit(region.branch(triple)?, Interval::ONE),
        Node::Constant(_) => {}
        _ => return None,
    }
    Some(())
}
