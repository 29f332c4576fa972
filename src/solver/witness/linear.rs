//! Exact repair: fixes enough variables to make the comparisons linear in the others, and gives
//! those to the simplex.

use fastrand::Rng;

use super::bounds;
use super::implicant::Implicant;
use super::repair::Repairer;
use crate::formula::{
    Assignment, Effort, Evaluation, Formula, Function, Node, Plan, Relation, Sort, Term, Value,
};
use crate::numbers::{Interval, Number};
use crate::solver::limit::Deadline;
use crate::solver::theories::simplex::{Feasibility, Simplex};
use crate::solver::tunables;

/// A term's value: `column + offset + error`, where the error stands for irrational constants.
#[derive(Clone)]
struct Affine {
    column: Option<usize>,
    offset: Number,
    error: Interval,
}

impl Affine {
    fn constant(value: &Value) -> Self {
        match value.exact() {
            Some(value) => Self { column: None, offset: value.clone(), error: Interval::ZERO },
            None => Self { column: None, offset: Number::ZERO, error: value.enclosure() },
        }
    }
}

/// A point at which the implicant's comparisons should hold, and which agrees with `point` on the fixed
/// variables. The caller still has to check it.
pub fn solve(
    repairer: &Repairer,
    implicant: &Implicant,
    point: &Assignment,
    rng: &mut Rng,
) -> Option<Assignment> {
    let plan = (repairer.size <= tunables::MAX_LINEAR_REPAIR_SIZE).then_some(&repairer.check.plan)?;
    let sides = implicant.comparisons.iter().flat_map(|comparison| comparison.sides);
    let terms = below(implicant, &sides.chain(repairer.check.whole.iter().copied()).collect::<Vec<_>>());
    let mut system = System {
        plan,
        implicant,
        evaluation: plan.evaluate(point, Effort::ShortRows),
        fixed: vec![false; plan.order.len()],
        affines: vec![None; plan.order.len()],
        simplex: Simplex::default(),
        unknowns: Vec::new(),
    };
    system.fix_nonlinear(repairer, &terms);
    system.fix_factors(&terms, rng);
    for &term in &terms {
        system.affines[plan.slot(term)] = Some(system.affine(term, rng)?);
    }
    for comparison in &implicant.comparisons {
        system.require(comparison.relation, &difference(comparison.sides), Number::ZERO)?;
    }
    for &term in &repairer.check.whole {
        let nearest = bounds::round(&Number::from_f64(system.evaluation.range(term).centre())?);
        system.require(Relation::Equal, &[(Number::ONE, term)], -&nearest)?;
    }
    let feasibility =
        system.simplex.check(tunables::MAX_LINEAR_REPAIR_WORK / repairer.size.max(1), &Deadline::default());
    repairer.charge(10 * repairer.size + system.simplex.work as usize);
    (feasibility == Feasibility::Feasible).then(|| {
        let (values, mut point) = (system.simplex.values(), point.clone());
        point
            .values
            .extend(system.unknowns.iter().map(|&(x, column)| (x, Value::Exact(values[column].clone()))));
        point
    })
}

/// The numbers below `roots`, along the chosen branches.
fn below(implicant: &Implicant, roots: &[Term]) -> Vec<Term> {
    Formula::postorder(roots, |term| match implicant.plan.formula.node(term) {
        Node::Ite(triple) if implicant.branch(*triple) == triple[1] => &triple[1..2],
        Node::Ite(triple) => &triple[2..],
        _ => implicant.plan.inputs(term),
    })
}

fn difference([a, b]: [Term; 2]) -> [(Number, Term); 2] {
    [(Number::ONE, a), (Number::MINUS_ONE, b)]
}

struct System<'a> {
    plan: &'a Plan<'a>,
    implicant: &'a Implicant<'a>,
    evaluation: Evaluation<'a>,
    /// By slot: whether the term keeps its value. If it does, so do all terms below it.
    fixed: Vec<bool>,
    /// By slot.
    affines: Vec<Option<Affine>>,
    simplex: Simplex,
    unknowns: Vec<(Term, usize)>,
}

impl System<'_> {
    fn is_fixed(&self, term: Term) -> bool {
        self.fixed[self.plan.slot(term)]
    }

    fn is_specified(&self, term: Term) -> bool {
        self.plan.formula.is_specified(term, |operand| self.evaluation.range(operand))
    }

    fn fix(&mut self, terms: &[Term]) {
        let mut pending = terms.to_vec();
        while let Some(term) = pending.pop() {
            if !std::mem::replace(&mut self.fixed[self.plan.slot(term)], true) {
                pending.extend(self.plan.inputs(term));
            }
        }
    }

    fn fix_nonlinear(&mut self, repairer: &Repairer, terms: &[Term]) {
        let plan = self.plan;
        for &term in terms {
            let is_unknown = plan.is_free_variable(term) || !self.is_specified(term);
            match plan.formula.node(term) {
                _ if is_unknown
                    && (plan.formula.sort(term) == Sort::Int || repairer.bounds.width(term) == 0.0) =>
                {
                    self.fix(&[term]);
                }
                _ if is_unknown => self.fix(plan.inputs(term)),
                Node::Apply(Function::Abs | Function::Relu, _) => {}
                Node::Quotient([_, divisor]) if self.evaluation.value(*divisor).exact().is_some() => {
                    self.fix(&[*divisor]);
                }
                Node::Constant(_) | Node::Apply(..) | Node::Quotient(_) => self.fix(&[term]),
                _ => {}
            }
        }
    }

    /// Fixes one factor of each product. Variables that occur in equations are the last to be fixed,
    /// since the equations need them to move, and chance ranks the rest.
    fn fix_factors(&mut self, terms: &[Term], rng: &mut Rng) {
        let plan = self.plan;
        let mut rank = vec![0.0; plan.order.len()];
        let equations =
            self.implicant.comparisons.iter().filter(|comparison| comparison.relation == Relation::Equal);
        for term in
            below(self.implicant, &equations.flat_map(|comparison| comparison.sides).collect::<Vec<_>>())
        {
            rank[plan.slot(term)] = 1.0;
        }
        for &term in terms {
            let of = |input: Term| if self.is_fixed(input) { 0.0 } else { rank[plan.slot(input)] };
            let highest = plan.inputs(term).iter().map(|&input| of(input)).reduce(f64::max);
            if let Node::Product([a, b]) = *plan.formula.node(term) {
                let lesser = if of(a) < of(b) { a } else { b };
                let is_rational = self.evaluation.value(lesser).exact().is_some();
                self.fix(&[if is_rational && a != b { lesser } else { term }]);
            }
            rank[plan.slot(term)] = highest.unwrap_or_else(|| rank[plan.slot(term)] + rng.f64());
        }
    }

    fn affine(&mut self, term: Term, rng: &mut Rng) -> Option<Affine> {
        if self.is_fixed(term) {
            return Some(Affine::constant(self.evaluation.value(term)));
        }
        if self.plan.is_free_variable(term) || !self.is_specified(term) {
            let column = self.simplex.add_column();
            self.unknowns.push((term, column));
            return Some(Affine { column: Some(column), offset: Number::ZERO, error: Interval::ZERO });
        }
        let exact = |operand: Term| self.evaluation.value(operand).exact().cloned();
        let roughly = |operand: Term| self.evaluation.range(operand).centre();
        let mut is_below = |a: f64, b: f64| a < b || (a == b && rng.bool());
        let multiple = match *self.plan.formula.node(term) {
            Node::Sum(ref sum) => {
                return self.combine(&sum.summands().collect::<Vec<_>>(), sum.constant.clone());
            }
            Node::Product([a, b]) => match exact(a).filter(|_| self.is_fixed(a)) {
                Some(factor) => (factor, b),
                None => (exact(b)?, a),
            },
            Node::Quotient([a, b]) => (Number::ONE.checked_div(&exact(b)?)?, a),
            Node::Ite(triple) => (Number::ONE, self.implicant.branch(triple)),
            Node::Apply(kink, x) => {
                let side = if is_below(roughly(x), 0.0) { Number::MINUS_ONE } else { Number::ONE };
                self.require(Relation::LessEqual, &[(-&side, x)], Number::ZERO)?;
                (if kink == Function::Relu { side.max(Number::ZERO) } else { side }, x)
            }
            ref node @ (Node::Min([a, b]) | Node::Max([a, b])) => {
                let ordered = if is_below(roughly(a), roughly(b)) { [a, b] } else { [b, a] };
                self.require(Relation::LessEqual, &difference(ordered), Number::ZERO)?;
                (Number::ONE, ordered[usize::from(matches!(node, Node::Max(_)))])
            }
            _ => (Number::ONE, *self.plan.definitions.get(&term)?),
        };
        self.combine(&[multiple], Number::ZERO)
    }

    fn combine(&mut self, summands: &[(Number, Term)], mut offset: Number) -> Option<Affine> {
        let (mut row, mut error) = (Vec::new(), Interval::ZERO);
        for (weight, term) in summands {
            let affine = self.affines[self.plan.slot(*term)].as_ref()?;
            row.extend(affine.column.filter(|_| !weight.is_zero()).map(|column| (column, weight.clone())));
            offset = &offset + &(weight * &affine.offset);
            error = error + weight.enclosure() * affine.error;
        }
        let column = match &row[..] {
            [] => None,
            [(column, weight)] if *weight == Number::ONE => Some(*column),
            _ => Some(self.simplex.add_row(&row, &Number::ZERO)),
        };
        (column < Some(tunables::MAX_LINEAR_REPAIR_COLUMNS)).then_some(Affine { column, offset, error })
    }

    /// Puts `summands + constant` in `relation` to zero, whatever its error is.
    fn require(&mut self, relation: Relation, summands: &[(Number, Term)], constant: Number) -> Option<()> {
        let Affine { column, offset, error } = self.combine(summands, constant)?;
        let Some(column) = column else {
            let range = offset.enclosure() + error;
            return (range.lo <= 0.0 && (relation != Relation::Equal || range.hi >= 0.0)).then_some(());
        };
        let limit = |error: f64| Some(-&(&offset + &Number::from_f64(error)?));
        // The margin leaves the final check room for its own rounding.
        self.simplex.bound(
            column,
            true,
            &limit(error.hi + 4.0 * error.width())?,
            relation == Relation::Less,
            0,
        );
        if relation == Relation::Equal {
            self.simplex.bound(column, false, &limit(error.lo)?, false, 0);
        }
        Some(())
    }
}
