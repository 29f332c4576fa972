//! The exact bounds that constraints put on single variables, and convenient values inside them.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::formula::{Node, Plan, Relation, Sort, Term, TermMap};
use crate::numbers::Number;

/// How many definitions and scalings may stand between a bound and its variable.
const MAX_CHAIN: usize = 8;

/// How far inside a strict bound a value is put, relative to the bound's size.
const CLEARANCE: f64 = 1.0 / (1u64 << 30) as f64;

#[derive(Clone, PartialEq, Eq, Hash)]
struct End {
    value: Number,
    strict: bool,
}

/// The lower end, then the upper one.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Range([Option<End>; 2]);

impl Range {
    /// The end that excludes `value`, and whether that is the upper one.
    fn excluder(&self, value: &Number) -> Option<(&End, bool)> {
        [false, true].into_iter().find_map(|upper| Some((self.excluding(upper, value)?, upper)))
    }

    fn excluding(&self, upper: bool, value: &Number) -> Option<&End> {
        self.0[usize::from(upper)].as_ref().filter(|end| {
            let order = value.cmp(&end.value);
            if order.is_eq() { end.strict } else { order.is_gt() == upper }
        })
    }

    fn tighten(&mut self, upper: bool, end: End) {
        if self.excluding(upper, &end.value).is_none() {
            self.0[usize::from(upper)] = Some(end);
        }
    }
}

#[derive(Default)]
pub struct Bounds {
    /// The distinct ranges. Variables that are declared together share one, which saves memory.
    ranges: IndexSet<Range, FxBuildHasher>,
    places: TermMap<u32>,
}

impl Bounds {
    pub fn new(plan: &Plan, constraints: &[Term]) -> Self {
        let (mut bounds, mut seen) = (Self::default(), FxHashSet::default());
        let mut pending: Vec<(Term, bool)> = constraints.iter().map(|&term| (term, true)).collect();
        while let Some((term, holds)) = pending.pop() {
            match (plan.formula.node(term), holds) {
                (Node::Not(inner), _) => pending.push((*inner, !holds)),
                (Node::And(list), true) | (Node::Or(list), false) if seen.insert(term) => {
                    pending.extend(list.iter().map(|&operand| (operand, holds)));
                }
                (&Node::Compare(Relation::Equal, [a, b]), true) => {
                    bounds.add(plan, a, b, false);
                    bounds.add(plan, b, a, false);
                }
                (Node::Compare(Relation::Equal, _), false) => {}
                (&Node::Compare(relation, [a, b]), true) => {
                    bounds.add(plan, a, b, relation == Relation::Less)
                }
                (&Node::Compare(relation, [a, b]), false) => {
                    bounds.add(plan, b, a, relation != Relation::Less)
                }
                _ => {}
            }
        }
        bounds
    }

    /// Notes that `low` is below `high`, if that bounds a free variable.
    fn add(&mut self, plan: &Plan, low: Term, high: Term, strict: bool) {
        let (mut term, mut value, mut upper) =
            match (plan.formula.as_constant(low), plan.formula.as_constant(high)) {
                (_, Some(value)) => (low, value.clone(), true),
                (Some(value), _) => (high, value.clone(), false),
                _ => return,
            };
        for _ in 0..MAX_CHAIN {
            match (plan.formula.node(term), plan.inputs(term)) {
                (Node::Variable(_), []) => {
                    let end = End { value, strict };
                    let end = if plan.formula.sort(term) == Sort::Int { whole_end(end, upper) } else { end };
                    let mut range = self.range(term).cloned().unwrap_or_default();
                    range.tighten(upper, end);
                    self.places.insert(term, self.ranges.insert_full(range).0 as u32);
                    return;
                }
                (Node::Variable(_), &[definition]) => term = definition,
                (Node::Sum(sum), &[operand]) => {
                    let weight = sum.weights.get(0);
                    let Some(solved) = (&value - &sum.constant).checked_div(&weight) else { return };
                    (term, value, upper) = (operand, solved, upper != weight.is_negative());
                }
                _ => return,
            }
        }
    }

    fn admits(&self, term: Term, value: &Number) -> bool {
        self.range(term).is_none_or(|range| range.excluder(value).is_none())
    }

    fn range(&self, term: Term) -> Option<&Range> {
        self.places.get(&term).map(|&place| &self.ranges[place as usize])
    }

    /// About how far apart the bounds are.
    pub fn width(&self, term: Term) -> f64 {
        match self.range(term) {
            Some(Range([Some(lo), Some(hi)])) => (&hi.value - &lo.value).nearest(),
            _ => f64::INFINITY,
        }
    }

    pub fn clamp(&self, term: Term, value: Number) -> Number {
        let Some(range) = self.range(term) else { return value };
        let Some((end, upper)) = range.excluder(&value) else { return value };
        if !end.strict {
            return end.value.clone();
        }
        let step = end.value.nearest().abs().max(1.0) * if upper { -CLEARANCE } else { CLEARANCE };
        let inside = &end.value + &Number::from_f64(step).unwrap_or(Number::ZERO);
        range.excluding(!upper, &inside).map_or(inside.clone(), |other| half(&(&end.value + &other.value)))
    }

    /// A float32 next to `value` and inside the bounds.
    pub fn single_near(&self, term: Term, value: &Number) -> Option<Number> {
        let single = value.nearest() as f32;
        let neighbours = [single, single.next_up(), single.next_down()];
        neighbours.into_iter().filter_map(|x| Number::from_f64(x.into())).find(|x| self.admits(term, x))
    }

    /// A weak bound or else a short fraction, inside the bounds and within `tolerance` of `value`,
    /// relative to its size if that is above 1.
    pub fn simplest_near(&self, term: Term, value: &Number, tolerance: f64) -> Option<Number> {
        let x = value.nearest();
        let reach = tolerance * x.abs().max(1.0);
        let ends = self.range(term).into_iter().flat_map(|range| range.0.iter().flatten());
        let ends = ends.filter(|end| (end.value.nearest() - x).abs() < reach).map(|end| end.value.clone());
        let fractions = convergents(x)
            .filter(|(numerator, denominator)| (numerator / denominator - x).abs() < reach)
            .filter_map(|(p, q)| Number::from_f64(p)?.checked_div(&Number::from_f64(q)?));
        ends.chain(fractions).find(|candidate| self.admits(term, candidate))
    }
}

/// The best approximations of `x` by fractions with moderate denominators, simplest first.
fn convergents(x: f64) -> impl Iterator<Item = (f64, f64)> {
    let first = (x - x.round(), (x.round(), 1.0), (1.0, 0.0));
    let next = |&(rest, (p, q), (old_p, old_q)): &(f64, (f64, f64), (f64, f64))| {
        let whole = rest.recip().round();
        let fraction = (whole * p + old_p, whole * q + old_q);
        (fraction.1.abs() < 1e9).then_some((rest.recip() - whole, fraction, (p, q)))
    };
    std::iter::successors(Some(first), next).map(|(_, fraction, _)| fraction)
}

fn whole_end(End { value, strict }: End, upper: bool) -> End {
    let below =
        |value: &Number| if strict && value.is_integer() { value - &Number::ONE } else { value.floor() };
    End { value: if upper { below(&value) } else { -&below(&-&value) }, strict: false }
}

fn half(value: &Number) -> Number {
    value.checked_div(&2.into()).expect("two is not zero")
}

/// The nearest integer.
pub fn round(value: &Number) -> Number {
    if value.is_integer() { value.clone() } else { (value + &half(&Number::ONE)).floor() }
}
