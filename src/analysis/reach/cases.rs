//! Brings a property into disjunctive normal form, and groups the conjunctions by their input polytope.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::Unsupported;
use super::affine::Affine;
use crate::formula::{Formula, Node, Relation, Term, TermMap};
use crate::numbers::{Interval, Number};

/// The most comparisons in all cases together.
const MAX_SIZE: usize = 10_000_000;

/// `summands + constant <= 0`, or `< 0` if strict. The inputs are numbered first, and then the outputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub summands: Vec<(usize, Number)>,
    pub constant: Number,
    pub strict: bool,
}

/// The violations that share one input polytope.
#[derive(Debug)]
pub struct Case {
    pub inputs: Vec<Condition>,
    pub conditions: Vec<Condition>,
    /// Each lists the places of some `conditions`, which together make a violation.
    pub unsafe_polytopes: Vec<Vec<usize>>,
}

impl Case {
    /// Joins each comparison of two probabilities by that of their logits, which are numbered after them.
    pub fn compare_logits(&mut self, inputs: usize, outputs: usize) {
        let mut twins = Vec::new();
        for number in 0..self.conditions.len() {
            let mut twin = self.conditions[number].clone();
            let is_comparison = matches!(&twin.summands[..], [(a, left), (b, right)] if *a.min(b) >= inputs && *left == -right);
            twins.push((is_comparison && twin.constant.is_zero()).then(|| {
                twin.summands.iter_mut().for_each(|(place, _)| *place += outputs);
                self.conditions.push(twin);
                self.conditions.len() - 1
            }));
        }
        for polytope in &mut self.unsafe_polytopes {
            polytope.splice(..0, Vec::from_iter(polytope.iter().filter_map(|&number| twins[number])));
        }
    }
}

impl Condition {
    /// The values of the left side that satisfy it.
    pub fn range(&self) -> Interval {
        Interval::new(f64::NEG_INFINITY, true, 0.0, self.strict)
    }

    /// Whether it can hold when each input and output lies in the range given for its place.
    pub fn may_hold(&self, mut range: impl FnMut(usize) -> Interval) -> bool {
        let summands = self.summands.iter().map(|(place, weight)| weight.enclosure() * range(*place));
        !summands.fold(self.constant.enclosure(), |a, b| a + b).intersect(self.range()).is_empty()
    }
}

/// The map to the left sides of these conditions.
pub fn left_sides<'a>(conditions: impl IntoIterator<Item = &'a Condition>) -> Result<Affine, Unsupported> {
    let mut affine = Affine::default();
    for Condition { summands, constant, .. } in conditions {
        let (places, weights): (Vec<_>, Vec<_>) =
            summands.iter().map(|(place, by)| (*place, by.nearest())).unzip();
        affine.push_row(&places, &weights, constant.nearest())?;
    }
    Ok(affine)
}

/// The cases whose union the `constraints` describe.
pub fn cases(
    formula: &Formula,
    constraints: &[Term],
    inputs: &[Term],
    outputs: &[Term],
) -> Result<Vec<Case>, Unsupported> {
    let named: Vec<Term> = [inputs, outputs].concat();
    let places = named.into_iter().enumerate().rev().map(|(place, term)| (term, place)).collect();
    let mut reader = Reader { formula, places, conditions: IndexSet::new() };
    let mut groups: IndexMap<Vec<usize>, Vec<Vec<usize>>> = IndexMap::new();
    for mut conjunction in reader.all(constraints, true)? {
        conjunction.sort_unstable();
        conjunction.dedup();
        let is_on_inputs = |&number: &usize| {
            reader.conditions[number].summands.iter().all(|&(place, _)| place < inputs.len())
        };
        let (on_inputs, others) = conjunction.into_iter().partition(is_on_inputs);
        groups.entry(on_inputs).or_default().push(others);
    }
    let condition = |number: usize| reader.conditions[number].clone();
    let case = |(inputs, mut unsafe_polytopes): (Vec<usize>, Vec<Vec<usize>>)| {
        let mut used = IndexSet::new();
        unsafe_polytopes.iter_mut().flatten().for_each(|number| *number = used.insert_full(*number).0);
        let conditions = used.into_iter().map(condition).collect();
        Case { inputs: inputs.into_iter().map(condition).collect(), conditions, unsafe_polytopes }
    };
    Ok(groups.into_iter().map(case).collect())
}

/// A disjunction of conjunctions of numbered conditions.
type Alternatives = Vec<Vec<usize>>;

struct Reader<'a> {
    formula: &'a Formula,
    places: TermMap<usize>,
    conditions: IndexSet<Condition>,
}

impl Reader<'_> {
    /// The ways in which `term` can have this truth value.
    fn alternatives(&mut self, term: Term, truth: bool) -> Result<Alternatives, Unsupported> {
        match *self.formula.node(term) {
            Node::Truth(value) => Ok(vec![Vec::new(); usize::from(value == truth)]),
            Node::Not(operand) => self.alternatives(operand, !truth),
            Node::And(ref parts) if truth => self.all(parts, truth),
            Node::Or(ref parts) if !truth => self.all(parts, truth),
            Node::And(ref parts) | Node::Or(ref parts) => {
                let (mut any, mut total) = (Vec::new(), 0);
                for &part in parts.iter() {
                    let more = self.alternatives(part, truth)?;
                    total = within_limit(total + size(&more))?;
                    any.extend(more);
                }
                Ok(any)
            }
            Node::Compare(Relation::Equal, [a, b]) => {
                let halves = vec![self.at_most(a, b, !truth)?, self.at_most(b, a, !truth)?];
                Ok(if truth { vec![halves] } else { halves.into_iter().map(|half| vec![half]).collect() })
            }
            Node::Compare(relation, [a, b]) => {
                let strict = (relation == Relation::Less) == truth;
                Ok(vec![vec![if truth { self.at_most(a, b, strict) } else { self.at_most(b, a, strict) }?]])
            }
            _ => Err(Unsupported::Property),
        }
    }

    fn all(&mut self, parts: &[Term], truth: bool) -> Result<Alternatives, Unsupported> {
        let (mut common, mut product) = (Vec::new(), vec![Vec::new()]);
        for &part in parts {
            match &self.alternatives(part, truth)?[..] {
                [only] => common.extend(only),
                several => product = multiplied(&product, several)?,
            }
        }
        multiplied(&product, &[common])
    }

    /// The number of the condition `a <= b`, or `a < b`.
    fn at_most(&mut self, a: Term, b: Term, strict: bool) -> Result<usize, Unsupported> {
        let mut condition = Condition { summands: Vec::new(), constant: Number::ZERO, strict };
        let add = |open: &mut BTreeMap<Term, Number>, term, weight: Number| {
            let total = open.entry(term).or_insert(Number::ZERO);
            *total = &*total + &weight;
        };
        let mut open = BTreeMap::from([(a, Number::ONE)]);
        add(&mut open, b, Number::MINUS_ONE);
        // The newest term comes first, so each one's weight is complete when it is taken.
        while let Some((term, factor)) = open.pop_last() {
            match (self.formula.node(term), self.places.get(&term)) {
                _ if factor.is_zero() => {}
                (Node::Constant(value), _) => condition.constant = &condition.constant + &(&factor * value),
                (_, Some(&place)) => condition.summands.push((place, factor)),
                (Node::Sum(sum), None) => {
                    condition.constant = &condition.constant + &(&factor * &sum.constant);
                    sum.summands().for_each(|(weight, operand)| add(&mut open, operand, &factor * &weight));
                }
                _ => return Err(Unsupported::Property),
            }
        }
        Ok(self.conditions.insert_full(condition).0)
    }
}

fn multiplied(left: &[Vec<usize>], right: &[Vec<usize>]) -> Result<Alternatives, Unsupported> {
    within_limit(
        size(left).saturating_mul(right.len()).saturating_add(size(right).saturating_mul(left.len())),
    )?;
    Ok(left.iter().flat_map(|a| right.iter().map(move |b| [&a[..], b].concat())).collect())
}

fn size(alternatives: &[Vec<usize>]) -> usize {
    alternatives.iter().map(|conjunction| conjunction.len() + 1).sum()
}

fn within_limit(size: usize) -> Result<usize, Unsupported> {
    if size > MAX_SIZE { Err(Unsupported::TooManyCases) } else { Ok(size) }
}
