//! What the constraints ask of the outputs: linear goals under conjunctions and disjunctions.
//!
//! Whatever has another form counts as true. So every solution meets the conditions, and not the other way round.

use crate::formula::{Formula, Function, Node, Relation, Sum, Term, TermMap, TermSet, Value};
use crate::numbers::{Interval, Number};

/// Nested sums could multiply out to any length.
const MAX_SUMMANDS: usize = 1 << 16;

/// `weights · outputs + constant`. As a goal, it has to be at least zero.
#[derive(Clone)]
pub struct Goal {
    /// By neuron. One may come several times.
    pub weights: Vec<(u32, Interval)>,
    pub constant: Interval,
}

impl Goal {
    fn sum<'a>(
        summands: impl IntoIterator<Item = (Interval, Option<&'a Self>)>,
        constant: Interval,
    ) -> Option<Self> {
        summands.into_iter().try_fold(Self { weights: Vec::new(), constant }, |mut sum, (factor, summand)| {
            sum.weights.extend(summand?.weights.iter().map(|&(neuron, weight)| (neuron, factor * weight)));
            sum.constant = sum.constant + factor * summand?.constant;
            (sum.weights.len() <= MAX_SUMMANDS).then_some(sum)
        })
    }

    /// In plain floating point.
    pub fn estimate(&self, output: impl Fn(u32) -> f64) -> f64 {
        self.weights.iter().fold(self.constant.lo, |sum, &(neuron, weight)| sum + weight.lo * output(neuron))
    }

    pub fn at(&self, output: impl Fn(usize) -> Interval) -> Interval {
        self.weights
            .iter()
            .fold(self.constant, |sum, &(neuron, weight)| sum + weight * output(neuron as usize))
    }
}

/// Its parts are earlier conditions.
enum Condition {
    Goal(usize),
    All(Vec<usize>),
    Any(Vec<usize>),
}

const TRUE: Condition = Condition::All(Vec::new());

#[derive(Default)]
pub struct Conditions {
    pub goals: Vec<Goal>,
    /// For each goal: a comparison or a sign, and the value that it has wherever the goal fails.
    sources: Vec<(Term, Value)>,
    /// The last is the whole.
    tree: Vec<Condition>,
    /// The goals of the signs, and of the comparisons that choose between numbers, as in an arg max.
    pub switches: Vec<usize>,
}

impl Conditions {
    /// `outputs` are variables, by neuron.
    pub fn read(formula: &Formula, constraints: &[Term], outputs: &[Term]) -> Self {
        let plain = |neuron: u32| Goal { weights: vec![(neuron, Interval::ONE)], constant: Interval::ZERO };
        let neurons: TermMap<u32> = outputs.iter().copied().zip(0..).collect();
        // For each Boolean, the conditions for it to be true and to be false.
        let (mut own, mut forms, mut needs) =
            (Self::default(), TermMap::default(), TermMap::<[usize; 2]>::default());
        let terms = formula.below(constraints);
        for &term in &terms {
            let node = formula.node(term);
            let parts = |truth: usize| node.operands().iter().map(|part| needs[part][truth]).collect();
            // A side that is absent is zero.
            let mut at_most = |sides: [Option<Term>; 2], otherwise: Value| {
                let [a, b] =
                    if let [Some(a), Some(b)] = sides { peeled(formula, [a, b]).map(Some) } else { sides };
                let summands = [(Interval::ONE, b), (-Interval::ONE, a)].into_iter();
                let summands = summands.filter_map(|(factor, side)| Some((factor, forms.get(&side?))));
                Goal::sum(summands, Interval::ZERO).map_or(TRUE, |goal| {
                    own.goals.push(goal);
                    own.sources.push((term, otherwise));
                    Condition::Goal(own.goals.len() - 1)
                })
            };
            let pair = match *node {
                Node::Truth(true) => [TRUE, Condition::Any(Vec::new())],
                Node::Truth(false) => [Condition::Any(Vec::new()), TRUE],
                Node::Not(_) => [Condition::All(parts(1)), Condition::All(parts(0))],
                Node::And(_) => [Condition::All(parts(0)), Condition::Any(parts(1))],
                Node::Or(_) => [Condition::Any(parts(0)), Condition::All(parts(1))],
                Node::Compare(Relation::Equal, [a, b]) => {
                    let sides = [[a, b], [b, a]].map(|sides| at_most(sides.map(Some), Value::Truth(false)));
                    [Condition::All(sides.map(|side| own.push(side)).into()), TRUE]
                }
                Node::Compare(_, [a, b]) => [
                    at_most([Some(a), Some(b)], Value::Truth(false)),
                    at_most([Some(b), Some(a)], Value::Truth(true)),
                ],
                Node::Apply(Function::Sign, x) => [
                    at_most([None, Some(x)], Value::Exact(Number::MINUS_ONE)),
                    at_most([Some(x), None], Value::Exact(Number::ONE)),
                ],
                _ => [TRUE, TRUE],
            };
            needs.insert(term, pair.map(|condition| own.push(condition)));
            let form = match node {
                Node::Variable(_) => neurons.get(&term).copied().map(plain),
                Node::Constant(value) => Goal::sum([], value.enclosure()),
                Node::Sum(sum) => {
                    let summands = sum.summands().map(|(weight, x)| (weight.enclosure(), forms.get(&x)));
                    Goal::sum(summands, sum.constant.enclosure())
                }
                _ => None,
            };
            forms.extend(form.map(|form| (term, form)));
        }
        own.push(Condition::All(constraints.iter().map(|term| needs[term][0]).collect()));
        let guard =
            |&term: &Term| if let Node::Ite([guard, ..]) = *formula.node(term) { Some(guard) } else { None };
        let guards = TermSet::from_iter(formula.below(&Vec::from_iter(terms.iter().filter_map(guard))));
        let is_switch = |(term, value): &(Term, Value)| value.truth().is_none() || guards.contains(term);
        own.switches = (0..own.goals.len()).filter(|&goal| is_switch(&own.sources[goal])).collect();
        own
    }

    fn push(&mut self, condition: Condition) -> usize {
        self.tree.push(condition);
        self.tree.len() - 1
    }

    /// The margin of each condition, if the goals have these. A condition fails where its margin is negative.
    fn margins(&self, of_goals: &[f64]) -> Vec<f64> {
        let mut margins: Vec<f64> = Vec::with_capacity(self.tree.len());
        for condition in &self.tree {
            margins.push(match condition {
                Condition::Goal(goal) if of_goals[*goal].is_nan() => f64::INFINITY,
                Condition::Goal(goal) => of_goals[*goal],
                Condition::All(parts) => {
                    parts.iter().map(|&part| margins[part]).fold(f64::INFINITY, f64::min)
                }
                Condition::Any(parts) => {
                    parts.iter().map(|&part| margins[part]).fold(f64::NEG_INFINITY, f64::max)
                }
            });
        }
        margins
    }

    pub fn margin(&self, of_goals: &[f64]) -> f64 {
        self.margins(of_goals)[self.tree.len() - 1]
    }

    /// The comparisons and signs that these upper bounds on the goals settle.
    pub fn settled(&self, bounds: &[f64]) -> Settled {
        let refuted = self.sources.iter().zip(bounds).filter(|&(_, &bound)| bound < 0.0);
        Settled(refuted.map(|(source, _)| source.clone()).collect())
    }

    /// Goals whose refutation would refute the whole, given upper `bounds` on all. Of a conjunction it takes the
    /// part that fails most clearly at a point where the goals have these `values`.
    pub fn to_refute(&self, bounds: &[f64], values: &[f64]) -> Vec<usize> {
        let (bounds, values) = (self.margins(bounds), self.margins(values));
        let (mut is_needed, mut goals) = (vec![false; self.tree.len()], Vec::new());
        is_needed[self.tree.len() - 1] = true;
        // The share of the way from its value to its bound that lies below zero.
        let promise = |&part: &usize| -values[part] / (bounds[part].min(1e30) - values[part]);
        for (index, condition) in self.tree.iter().enumerate().rev() {
            match condition {
                _ if !is_needed[index] || bounds[index] < 0.0 => {}
                Condition::Goal(goal) => goals.push(*goal),
                Condition::Any(parts) => parts.iter().for_each(|&part| is_needed[part] = true),
                Condition::All(parts) => {
                    let failing = parts.iter().copied().filter(|&part| values[part] < 0.0);
                    let best = failing.max_by(|a, b| promise(a).total_cmp(&promise(b)));
                    best.into_iter().for_each(|part| is_needed[part] = true);
                }
            }
        }
        goals
    }

    /// The goal that a descent works on at a point with these `values`: of a conjunction the part that fails most, and
    /// of a disjunction the one of this `rank` by its `prospects`, as far as those are not refuted.
    pub fn to_meet(&self, values: &[f64], prospects: &Prospects, rank: usize) -> Option<usize> {
        let (values, mut index) = (self.margins(values), self.tree.len() - 1);
        loop {
            index = match (&self.tree[index], &prospects.0[index][..]) {
                (&Condition::Goal(goal), _) => return Some(goal),
                (Condition::All(parts), _) => {
                    *parts.iter().min_by(|&&a, &&b| values[a].total_cmp(&values[b]))?
                }
                (Condition::Any(_), ranked) => ranked[rank.checked_rem(ranked.len())?],
            };
        }
    }

    /// Ranks the parts of each disjunction by the goals' `values` at some point, without those that `bounds` refute.
    pub fn prospects(&self, bounds: &[f64], values: &[f64]) -> Prospects {
        let (bounds, values) = (self.margins(bounds), self.margins(values));
        let rank = |condition: &Condition| {
            let parts = if let Condition::Any(parts) = condition { &parts[..] } else { &[] };
            let mut open: Vec<usize> = parts.iter().copied().filter(|&part| bounds[part] >= 0.0).collect();
            open.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
            open
        };
        Prospects(self.tree.iter().map(rank).collect())
    }
}

pub struct Prospects(Vec<Vec<usize>>);

/// Terms that have one value in the whole box.
#[derive(Default)]
pub struct Settled(Vec<(Term, Value)>);

impl Settled {
    /// Their constants, as replacements.
    pub fn constants(self, formula: &mut Formula) -> TermMap<Term> {
        let constant = |(term, value): (Term, Value)| match value {
            Value::Exact(number) => (term, formula.constant(number)),
            _ => (term, Formula::truth(value == Value::Truth(true))),
        };
        self.0.into_iter().map(constant).collect()
    }
}

/// Two terms that compare as these do: the logits, if these are two results of a softmax or of its logarithm.
fn peeled(formula: &Formula, sides: [Term; 2]) -> [Term; 2] {
    let is_positive = |term: Term| match formula.node(term) {
        Node::Sum(sum) if !sum.constant.is_negative() => sum.summands().all(|(weight, x)| {
            weight.is_positive() && matches!(formula.node(x), Node::Apply(Function::Exp, _))
        }),
        _ => false,
    };
    let inner = |sides: &[Term; 2]| match sides.map(|side| formula.node(side)) {
        [&Node::Quotient([a, total]), &Node::Quotient([b, same])] => {
            (total == same && is_positive(total)).then_some([a, b])
        }
        [&Node::Apply(Function::Exp, a), &Node::Apply(Function::Exp, b)] => Some([a, b]),
        [Node::Sum(left), Node::Sum(right)] if left.constant == right.constant => {
            let ([a, shift], [b, same]) = (as_difference(left)?, as_difference(right)?);
            (shift == same).then_some([a, b])
        }
        _ => None,
    };
    std::iter::successors(Some(sides), inner).last().unwrap_or(sides)
}

/// The `a` and the `b` of a sum `a - b` and a constant.
fn as_difference(sum: &Sum) -> Option<[Term; 2]> {
    let with = |wanted: Number| sum.summands().find(|(weight, _)| *weight == wanted).map(|(_, x)| x);
    (sum.operands.len() == 2).then_some([with(Number::ONE)?, with(Number::MINUS_ONE)?])
}
