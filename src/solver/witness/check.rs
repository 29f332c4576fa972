//! Whether constraints hold under an assignment. Every `sat` rests on this, and on nothing else in the
//! solver.

use std::sync::Arc;

use crate::formula::{Assignment, Effort, Evaluation, Formula, Node, Plan, Sort, Term, TermMap, Value};
use crate::numbers::Number;
use crate::solver::{Deadline, tunables};

/// The ranges that are kept out of a plan are evaluated in so many batches.
const BATCHES: usize = 16;

/// Constraints, ready to be evaluated at many points.
pub struct Check<'a> {
    pub plan: Plan<'a>,
    pub constraints: Vec<Term>,
    /// Further constraints, each between a free variable and a constant. In a formula too large for
    /// repairs, such ranges would take most of the plan's memory, so only their variables are in it.
    pub ranges: Vec<Term>,
    /// The integer variables whose definitions need not be whole.
    pub whole: Vec<Term>,
}

impl<'a> Check<'a> {
    /// `others` are evaluated too, but need not hold.
    pub fn new(
        formula: &'a Formula,
        constraints: &[Term],
        definitions: &Arc<TermMap<Term>>,
        others: &[Term],
    ) -> Self {
        let is_int = |term: &Term| formula.sort(*term) == Sort::Int;
        let whole: Vec<Term> =
            definitions.iter().filter(|(x, value)| is_int(x) && !is_int(value)).map(|(&x, _)| x).collect();
        let ranged_variable = |constraint: &Term| {
            let Node::Compare(_, [a, b]) = *formula.node(*constraint) else { return None };
            let side = formula.as_constant(a).map(|_| b).or(formula.as_constant(b).map(|_| a))?;
            (formula.is_variable(side) && !definitions.contains_key(&side)).then_some(side)
        };
        // The ranges of a root's unknowns have to be evaluated together with its equations, which are in `others`.
        let splits = others.is_empty()
            && constraints.iter().filter_map(ranged_variable).nth(tunables::MAX_REPAIR_SIZE).is_some();
        let (ranges, constraints): (Vec<Term>, Vec<Term>) =
            constraints.iter().partition(|constraint| splits && ranged_variable(constraint).is_some());
        let mut roots = [&constraints, &whole, others].concat();
        roots.extend(ranges.iter().filter_map(ranged_variable));
        Self {
            plan: Plan::new(formula, definitions.clone(), &roots, <[_]>::to_vec),
            constraints,
            ranges,
            whole,
        }
    }

    /// Tries ever greater efforts until one decides or the deadline passes, and tells `spend` of each.
    pub fn holds_at(&self, point: &Assignment, deadline: &Deadline, spend: impl FnMut(Effort)) -> bool {
        let batch_holds = |batch: &[Term]| {
            let plan = Plan::new(self.plan.formula, Arc::default(), batch, <[_]>::to_vec);
            let check = Self { plan, constraints: batch.into(), ranges: Vec::new(), whole: Vec::new() };
            check.plan_holds_at(point, deadline, |_| ())
        };
        self.plan_holds_at(point, deadline, spend)
            && self.ranges.chunks(self.ranges.len().div_ceil(BATCHES).max(1)).all(batch_holds)
    }

    fn plan_holds_at(&self, point: &Assignment, deadline: &Deadline, mut spend: impl FnMut(Effort)) -> bool {
        if !point.pivots.is_empty() {
            return self.plan.at_root(point).and_then(|evaluation| self.verdict(&evaluation)) == Some(true);
        }
        let mut evaluations = self.plan.efforts(point).map_while(|effort| {
            spend(effort);
            self.plan.evaluate_until(point, effort, &|| deadline.is_past())
        });
        evaluations.find_map(|evaluation| self.verdict(&evaluation)) == Some(true)
    }

    /// Whether all is satisfied at every point of the evaluation, at none, or neither for certain.
    pub fn verdict(&self, evaluation: &Evaluation) -> Option<bool> {
        let is_whole = |&term: &Term| match evaluation.value(term) {
            Value::Exact(value) => Some(value.is_integer()),
            value => value.enclosure().integers().is_empty().then_some(false),
        };
        let truths = self.constraints.iter().map(|&term| evaluation.value(term).truth());
        let mut verdict = Some(true);
        for truth in truths.chain(self.whole.iter().map(is_whole)) {
            if truth == Some(false) {
                return truth;
            }
            verdict = verdict.and(truth);
        }
        verdict
    }
}

/// The point, if it satisfies the assertions. Its definitions only say what the defined variables'
/// values are: an equation from which one came is evaluated like any other assertion.
pub fn checked(
    formula: &Formula,
    assertions: &[Term],
    mut point: Assignment,
    deadline: &Deadline,
) -> Option<Assignment> {
    let sides: Vec<Term> = point.pivots.iter().flat_map(|pivot| pivot.sides).collect();
    let check = Check::new(formula, assertions, &point.definitions, &sides);
    complete_partial_functions(&check.plan, &mut point);
    check.holds_at(&point, deadline, |_| ()).then_some(point)
}

/// Gives each partial operation that has no value the one that the point implies for it. Otherwise
/// its default of zero could overrule the value of a later operation with the same arguments.
fn complete_partial_functions(plan: &Plan, point: &mut Assignment) {
    let (formula, zero) = (plan.formula, Value::Exact(Number::ZERO));
    if point.values.iter().all(|(&term, value)| !formula.is_partial(term) || *value == zero) {
        return;
    }
    let is_open = |term: &Term| formula.is_partial(*term) && !point.values.contains_key(term);
    let open: Vec<Term> = plan.order.iter().copied().filter(is_open).collect();
    let implied = formula.evaluate(&open, point).into_iter();
    point.values.extend(
        open.into_iter().zip(implied.map(|value| if value.exact().is_some() { value } else { zero.clone() })),
    );
}
