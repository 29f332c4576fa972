//! Terms as a graph, worked out once for many points. Each term becomes one operation, with no rewriting.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::forward::{Arithmetic, Table};
use super::graph::{Connective, Extreme, Graph, Op, Slot, Step};
use crate::formula::flow::Flow;
use crate::formula::{Formula, Node, Sum, Term, TermMap};

/// The terms below some roots, through definitions, each after its inputs.
pub struct Plan<'a> {
    pub formula: &'a Formula,
    pub definitions: Arc<TermMap<Term>>,
    /// The term in each slot.
    pub order: Vec<Term>,
    pub graph: Graph,
    /// By [`Term::index`], up to the last term in the order.
    slots: Vec<Slot>,
    /// The operands of all blocks, one block after another.
    operands: Vec<Slot>,
    /// For each block, where its operands and its results lie.
    blocks: Vec<[Range<u32>; 2]>,
}

/// All of a plan's sums over one list of operands: a matrix. Their results fill consecutive slots.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub operands: &'a [Slot],
    pub first: Slot,
    pub terms: &'a [Term],
    formula: &'a Formula,
}

impl<'a> Block<'a> {
    pub fn rows(self) -> impl Iterator<Item = (Slot, &'a Sum)> {
        let sum = move |&term: &Term| self.formula.node(term).nominal_sum().expect("a block holds only sums");
        (self.first.0..).map(Slot).zip(self.terms.iter().map(sum))
    }
}

impl<'a> Plan<'a> {
    /// Given the partial operations below `roots`, if any, `chosen` names those that have a value
    /// in the assignment. They come first, so that their precedence does not depend on the roots.
    pub fn new(
        formula: &'a Formula,
        definitions: Arc<TermMap<Term>>,
        roots: &[Term],
        chosen: impl FnOnce(&[Term]) -> Vec<Term>,
    ) -> Self {
        let below = |roots: &[Term]| Formula::postorder(roots, |term| inputs(formula, &definitions, term));
        let mut order = below(roots);
        let partial: Vec<Term> = order.iter().copied().filter(|&term| formula.is_partial(term)).collect();
        let mut first = if partial.is_empty() { partial } else { chosen(&partial) };
        if !first.is_empty() {
            first.sort_unstable();
            order = below(&[&first, roots].concat());
        }
        Self::in_order(formula, definitions, order)
    }

    /// All terms of the formula but the two truth values, in the order in which they were made.
    pub fn whole(formula: &'a Formula) -> Self {
        let terms = (Term::TRUE.0 + 1..formula.size() as u32).map(Term);
        Self::in_order(formula, Arc::default(), terms.collect())
    }

    fn in_order(formula: &'a Formula, definitions: Arc<TermMap<Term>>, order: Vec<Term>) -> Self {
        let order = gather_rows(formula, order);
        let mut slots = vec![Slot(0); order.iter().max().map_or(0, |last| last.index() + 1)];
        order.iter().zip(0..).for_each(|(term, slot)| slots[term.index()] = Slot(slot));
        let (mut graph, operands, blocks) = <(Graph, _, _)>::default();
        graph.steps.reserve(order.len());
        let mut plan = Self { formula, definitions, order, graph, slots, operands, blocks };
        let mut last_list = None;
        for slot in (0..plan.order.len() as u32).map(Slot) {
            let list = operand_list(formula, plan.order[slot]);
            match plan.blocks.last_mut() {
                Some([_, results]) if list.is_some() && list == last_list => results.end += 1,
                _ => plan.add_step(slot),
            }
            last_list = list;
        }
        plan
    }

    fn add_step(&mut self, result: Slot) {
        let Self { formula, definitions, order, graph, slots, operands, blocks } = self;
        let slot = |term: Term| slots[term.index()];
        let plain = |term: &Term| (slot(*term), true);
        let op = match *formula.node(order[result]) {
            Node::Truth(value) => graph.connect(if value { Connective::And } else { Connective::Or }, []),
            Node::Constant(ref value) => graph.constant(value),
            Node::Variable(_) => definitions.get(&order[result]).map_or(Op::Input, |&x| Op::Copy(slot(x))),
            Node::Unspecified(_) | Node::Forall(_) => Op::Input,
            Node::Flow(_) => Op::Flow,
            ref sum @ (Node::Sum(_) | Node::Rounded(_)) => {
                let start = operands.len() as u32;
                operands.extend(sum.operands().iter().copied().map(slot));
                blocks.push([start..operands.len() as u32, result.0..result.0 + 1]);
                Op::Block(blocks.len() as u32 - 1)
            }
            Node::Product(pair) => Op::Product(pair.map(slot)),
            Node::Quotient(pair) => Op::Quotient(pair.map(slot)),
            Node::Apply(function, x) => Op::Apply(function, slot(x)),
            Node::Min(pair) => Op::Extreme(Extreme::Min, pair.map(slot)),
            Node::Max(pair) => Op::Extreme(Extreme::Max, pair.map(slot)),
            Node::Ite(triple) => Op::Ite(triple.map(slot)),
            Node::Compare(relation, pair) => Op::Compare(relation, pair.map(slot)),
            Node::Not(x) => graph.connect(Connective::And, [(slot(x), false)]),
            Node::And(ref list) => graph.connect(Connective::And, list.iter().map(plain)),
            Node::Or(ref list) => graph.connect(Connective::Or, list.iter().map(plain)),
            Node::Iff(pair) => Op::Iff(pair.map(slot)),
        };
        graph.push(result, op);
    }

    pub fn contains(&self, term: Term) -> bool {
        self.slots.get(term.index()).is_some_and(|&slot| self.order[slot] == term)
    }

    pub fn slot(&self, term: Term) -> Slot {
        let slot = self.slots[term.index()];
        assert_eq!(self.order[slot], term, "the term is in the plan");
        slot
    }

    #[inline(always)]
    pub fn block(&self, number: usize) -> Block<'_> {
        let [operands, results] = &self.blocks[number];
        Block {
            operands: &self.operands[operands.start as usize..operands.end as usize],
            first: Slot(results.start),
            terms: &self.order[results.start as usize..results.end as usize],
            formula: self.formula,
        }
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        (0..self.blocks.len()).map(|number| self.block(number))
    }

    /// For the result of an [`Op::Flow`].
    pub fn flow(&self, y: Slot) -> &'a Flow {
        let Node::Flow(flow) = self.formula.node(self.order[y]) else { unreachable!("the step is a flow") };
        flow
    }

    /// A forward pass over only those steps that depend on a slot which has `changed`. It marks their results too.
    #[inline(always)]
    pub fn update<A: Arithmetic + Table<A::Value>>(&self, table: &mut A, changed: &mut [bool]) {
        for step in &self.graph.steps {
            let first = step.result.index();
            if changed[first] || self.reads(step, |x| changed[x.index()]) {
                let count =
                    if let Op::Block(number) = step.op { self.blocks[number as usize][1].len() } else { 1 };
                changed[first..first + count].fill(true);
                self.graph.run(std::slice::from_ref(step), table);
            }
        }
    }

    /// Whether a step has an operand that passes the test.
    #[inline(always)]
    fn reads(&self, step: &Step, test: impl Fn(Slot) -> bool) -> bool {
        // The steps of a network's layers need no look at the formula, which would miss the cache.
        match step.op {
            Op::Apply(_, x) => test(x),
            Op::Product([a, b]) | Op::Quotient([a, b]) => test(a) || test(b),
            Op::Block(number) => self.block(number as usize).operands.iter().any(|&x| test(x)),
            _ => self.inputs(self.order[step.result]).iter().any(|x| test(self.slots[x.index()])),
        }
    }

    /// The operations of one pass, where each weight counts as one.
    pub fn cost(&self) -> usize {
        self.order.len() + self.blocks().map(|block| block.operands.len() * block.terms.len()).sum::<usize>()
    }

    /// A term's operands, or a variable's definition.
    pub fn inputs(&self, term: Term) -> &[Term] {
        inputs(self.formula, &self.definitions, term)
    }

    pub fn is_free_variable(&self, term: Term) -> bool {
        self.formula.is_variable(term) && !self.definitions.contains_key(&term)
    }
}

fn inputs<'a>(formula: &'a Formula, definitions: &'a TermMap<Term>, term: Term) -> &'a [Term] {
    match formula.node(term).operands() {
        [] => definitions.get(&term).map_or(&[], std::slice::from_ref),
        _ if formula.as_forall(term).is_some() => &[],
        operands => operands,
    }
}

/// The address of a sum's operands, which the rows of a layer share.
fn operand_list(formula: &Formula, term: Term) -> Option<*const Term> {
    formula.node(term).nominal_sum().map(|sum| sum.operands.as_ptr())
}

/// Makes sums with the same operands neighbours, by moving each forward to the first of them. The order
/// stays topological, since those operands all precede that first sum.
fn gather_rows(formula: &Formula, order: Vec<Term>) -> Vec<Term> {
    let mut leaders = FxHashMap::default();
    let mut leader = |(place, &term): (usize, &Term)| {
        operand_list(formula, term).map_or(place, |list| *leaders.entry(list).or_insert(place))
    };
    // A counting sort by leader: first the size of each group, and then its next free place.
    let places: Vec<u32> = order.iter().enumerate().map(|entry| leader(entry) as u32).collect();
    if places.is_sorted() {
        return order;
    }
    let mut next = vec![0u32; order.len()];
    places.iter().for_each(|&place| next[place as usize] += 1);
    next.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
    let mut gathered = order.clone();
    for (term, place) in order.into_iter().zip(places) {
        gathered[next[place as usize] as usize] = term;
        next[place as usize] += 1;
    }
    gathered
}
