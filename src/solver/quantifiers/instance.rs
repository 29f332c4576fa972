//! Turns a counterexample into instances of a claim.
//!
//! Its numbers alone would often exclude one model after another without end. So a variable is replaced by
//! a term where that also falsifies the body: a bound that the body compares it with, or a point between
//! two such bounds (Ferrante and Rackoff, 1975). A linear body over the reals has finitely many of those.

use super::counterexample::constant;
use crate::formula::{Assignment, Formula, Function, Linear, Node, Sort, Term, TermMap, Value};
use crate::numbers::Number;
use crate::solver::tunables::MAX_INSTANCE_OFFSET;

/// Instances of `claim` that are false in the model, if its body is false at `values`.
pub fn excluding(formula: &mut Formula, claim: Term, model: &Assignment, values: &[Value]) -> Vec<Term> {
    let (variables, body) = formula.as_forall(claim).expect("a claim is a quantifier");
    let (variables, mut point) = (variables.to_vec(), model.clone());
    point.values.extend(variables.iter().copied().zip(values.iter().cloned()));
    let numbers = values.iter().map(|value| constant(formula, value).expect("a counterexample is exact"));
    let numbers: TermMap<Term> = variables.iter().copied().zip(numbers).collect();
    let (mut general, mut is_linear) = (body, true);
    for variable in variables {
        let bounds = Bounds::new(formula, general, variable, &point);
        is_linear &= bounds.is_linear;
        let candidates = bounds.candidates(formula, variable, &point.values[&variable]);
        let chosen = candidates.into_iter().find(|(_, value)| {
            let old = point.values.insert(variable, Value::Exact(value.clone())).expect("it has a value");
            let fits =
                old.exact() == Some(value) || formula.evaluate(&[general], &point) == [Value::Truth(false)];
            point.values.extend((!fits).then_some((variable, old)));
            fits
        });
        let term = chosen.map_or(numbers[&variable], |(term, _)| term);
        general = formula.substitute(&[general], [(variable, term)].into_iter().collect())[0];
    }
    // Beyond linear arithmetic, the numbers may exclude models that the terms let through.
    let mut instances = vec![general];
    instances.extend((!is_linear).then(|| formula.substitute(&[body], numbers)[0]));
    instances
}

/// The terms at which a variable makes a comparison tight or meets a kink, on the branches that a point takes.
struct Bounds {
    /// With their values at the point.
    terms: Vec<(Term, Number)>,
    /// Whether the body keeps its truth between two neighbours among them.
    is_linear: bool,
}

/// A term as `slope * variable + rest`.
#[derive(Clone)]
struct Line {
    slope: Number,
    rest: Term,
}

impl Bounds {
    fn new(formula: &mut Formula, body: Term, variable: Term, point: &Assignment) -> Self {
        let order = formula.outside_quantifiers(&[body]);
        let values: TermMap<Value> = order.iter().copied().zip(formula.evaluate(&order, point)).collect();
        let is_below = |a: Term, b: Term| values[&a].enclosure().centre() < values[&b].enclosure().centre();
        let zero = formula.constant(Number::ZERO);
        // It holds the terms that depend on the variable.
        let mut lines = TermMap::from_iter([(variable, Some(Line { slope: Number::ONE, rest: zero }))]);
        let (mut gaps, mut is_linear) = (Vec::new(), true);
        for term in order {
            let node = formula.node(term).clone();
            is_linear &= !matches!(node, Node::Forall(_));
            if !node.operands().iter().any(|operand| lines.contains_key(operand)) {
                continue;
            }
            let mut combine = |summands: &[(Number, Term)], constant: Number| {
                let (mut slope, mut rest) = (Number::ZERO, Linear::from(constant));
                for (weight, x) in summands {
                    let line =
                        lines.get(x).cloned().unwrap_or(Some(Line { slope: Number::ZERO, rest: *x }))?;
                    slope = &slope + &(weight * &line.slope);
                    rest.summands.push((weight.clone(), line.rest));
                }
                Some(Line { slope, rest: formula.sum(rest) })
            };
            let mut scaled = |factor: i32, x: Term| combine(&[(factor.into(), x)], Number::ZERO);
            let line = match node {
                Node::Sum(ref sum) => combine(&sum.summands().collect::<Vec<_>>(), sum.constant.clone()),
                Node::Ite([guard, a, b]) => {
                    scaled(1, if values[&guard].truth() == Some(true) { a } else { b })
                }
                Node::Apply(function @ (Function::Abs | Function::Relu), x) => {
                    gaps.extend(scaled(1, x));
                    let left = if function == Function::Abs { -1 } else { 0 };
                    scaled(if values[&x].enclosure().centre() < 0.0 { left } else { 1 }, x)
                }
                Node::Min([a, b]) | Node::Max([a, b]) | Node::Compare(_, [a, b]) => {
                    let line = scaled(1, if is_below(a, b) == matches!(node, Node::Min(_)) { a } else { b });
                    gaps.extend(combine(&[(Number::ONE, a), (Number::MINUS_ONE, b)], Number::ZERO));
                    line
                }
                _ => None,
            };
            is_linear &= line.is_some() || formula.sort(term) == Sort::Bool;
            lines.insert(term, line);
        }
        let root = |Line { slope, rest }| {
            let term = formula.affine(Number::MINUS_ONE.checked_div(&slope)?, rest, Number::ZERO);
            Some(if formula.sort(variable) == Sort::Int {
                formula.apply(Function::Floor, term)
            } else {
                term
            })
        };
        let mut roots: Vec<Term> = gaps.into_iter().filter_map(root).collect();
        // A quantifier in a term may hide the variable, and would come to lie inside its own copy.
        roots.retain(|&root| !formula.is_quantified(&[root]));
        let values = formula.evaluate(&roots, point);
        let terms =
            roots.into_iter().zip(values).filter_map(|(term, value)| Some((term, value.exact()?.clone())));
        Self { terms: terms.collect(), is_linear }
    }

    /// Terms for a variable that has this value, the most telling first, each with its own value.
    fn candidates(&self, formula: &mut Formula, variable: Term, value: &Value) -> Vec<(Term, Number)> {
        let Some(value) = value.exact() else { return Vec::new() };
        let below = self.terms.iter().filter(|(_, own)| own <= value).max_by_key(|(_, own)| own);
        let above = self.terms.iter().filter(|(_, own)| own > value).min_by_key(|(_, own)| own);
        let mut found: Vec<(Term, Number)> = below.into_iter().chain(above).cloned().collect();
        let is_whole = formula.sort(variable) == Sort::Int;
        if let (Some((low, a)), Some((high, b)), true) = (below, above, self.is_linear && !is_whole) {
            let half = &Number::ONE / &2.into();
            let summands = vec![(half.clone(), *low), (half.clone(), *high)];
            found.push((formula.sum(Linear { summands, constant: Number::ZERO }), &half * &(a + b)));
        }
        let steps = [(below, Number::ONE), (above, Number::MINUS_ONE)];
        let mut offsets: Vec<_> = steps.into_iter().filter_map(|(end, step)| Some((end?, step))).collect();
        if is_whole {
            // A remainder may take further steps to come round.
            offsets.extend(below.into_iter().chain(above).map(|end| (end, value - &end.1)));
            offsets.retain(|(_, offset)| offset.abs() <= MAX_INSTANCE_OFFSET.into());
        }
        for ((term, own), offset) in offsets.into_iter().filter(|_| self.is_linear || is_whole) {
            found.push((formula.affine(Number::ONE, *term, offset.clone()), own + &offset));
        }
        found
    }
}
