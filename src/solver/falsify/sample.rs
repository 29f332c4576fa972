//! The program in doubles at several points, one in each lane, with the gradients there.
//!
//! This is a table for the evaluator, in which a variable's number is its slot. A Boolean's value is a
//! margin.

use crate::formula::evaluate::{
    self, Adjoints, Connective, Extreme, Floats, Graph, Slopes, Slot, Table, derivative, margin, partials,
    reverse,
};
use crate::formula::{Function, Relation, Sort, Term, Value};
use crate::numbers::Number;
use crate::numbers::kernel::{Lanes, Multiplier};
use crate::numbers::packet::Packet;
use crate::proof::literal::{Literal, Var};
use crate::solver::program::{Block, Op, Program, Step};

/// The lanes of one packet, where there are enough of them: one cache line.
const WIDE: usize = 8;

/// Values for the free variables, which may or may not be a solution.
pub type Guess = Vec<(Term, Value)>;

#[derive(Clone)]
pub struct Sample<'a> {
    program: &'a Program,
    /// The steps that the goals depend on.
    graph: Graph,
    /// For each variable, whether it is computed by those steps.
    is_needed: Vec<bool>,
    /// The other steps, such as those of lemmas, once they have been asked for.
    rest: Option<Graph>,
    pub lanes: usize,
    pub values: Lanes,
    pub gradients: Lanes,
    /// For the argument of a sign, the width of its [stand-in](super::steps), if that has been measured.
    pub widths: Vec<f64>,
    multiplier: Multiplier,
    /// Scratch space for the rows of a block.
    weights: Vec<&'a [f64]>,
}

impl<'a> Sample<'a> {
    pub fn new(program: &'a Program, goals: &[Literal]) -> Self {
        let is_needed = below(program, goals);
        let (values, gradients, widths, multiplier, weights) = Default::default();
        let graph = graph(program, |step| step.outputs().iter().any(|var| is_needed[var.index()]));
        Self {
            program,
            graph,
            is_needed,
            rest: None,
            lanes: 0,
            values,
            gradients,
            widths,
            multiplier,
            weights,
        }
    }

    /// The free variables need values afterwards.
    pub fn reshape(&mut self, lanes: usize) {
        self.lanes = lanes;
        self.values.reshape(self.program.size(), lanes);
    }

    #[inline]
    pub fn value(&self, var: Var, lane: usize) -> f64 {
        self.values.row(var.index())[lane]
    }

    /// Positive where the literal holds, and negative where not.
    #[inline]
    pub fn margin(&self, literal: Literal, lane: usize) -> f64 {
        let value = self.value(literal.var(), lane);
        if self.program.sort(literal.var()) == Sort::Bool {
            return -literal.side.sign() * value;
        }
        margin(literal.margin(value), literal.strict)
    }

    /// The free variables' values in one lane.
    pub fn guess(&self, lane: usize) -> Guess {
        let value = |var: Var| match (self.program.sort(var), self.value(var, lane)) {
            (Sort::Bool, margin) => Value::Truth(margin > 0.0),
            (_, value) => Value::Exact(Number::from_f64(value).unwrap_or(Number::ZERO)),
        };
        self.program.inputs.iter().map(|&(term, var)| (term, value(var))).collect()
    }

    /// Computes all that the goals depend on.
    pub fn evaluate(&mut self) {
        let graph = std::mem::take(&mut self.graph);
        if self.lanes.is_multiple_of(WIDE) {
            graph.forward(&mut self.packets::<WIDE>());
        } else {
            graph.forward(&mut self.packets::<1>());
        }
        self.graph = graph;
    }

    /// After that, computes all other variables.
    pub fn evaluate_the_rest(&mut self) {
        let is_other = |step: &Step| !step.outputs().iter().any(|var| self.is_needed[var.index()]);
        let rest = self.rest.take().unwrap_or_else(|| graph(self.program, is_other));
        rest.forward(&mut self.packets::<1>());
        self.rest = Some(rest);
    }

    pub fn clear_gradients(&mut self) {
        self.gradients.reshape(self.program.size(), self.lanes);
        self.gradients.clear(self.program.size());
    }

    /// Carries the gradients that have been set down to the free variables.
    pub fn differentiate(&mut self) {
        let graph = std::mem::take(&mut self.graph);
        if self.lanes.is_multiple_of(WIDE) {
            reverse(&graph.steps, &mut self.packets::<WIDE>());
        } else {
            reverse(&graph.steps, &mut self.packets::<1>());
        }
        self.graph = graph;
    }

    /// Forward-mode differentiation at the first lane's point. `tangents` has a lane for each direction,
    /// and comes with the free variables' rows set and all others zero.
    pub fn push_tangents(&mut self, tangents: &mut Lanes) {
        let graph = std::mem::take(&mut self.graph);
        let mut add = |x: usize, slope: f64, y: usize| {
            if slope.is_normal() {
                tangents.add_multiple(x, slope, y);
            }
        };
        for &step in &graph.steps {
            if let evaluate::Op::Block(number) = step.op {
                let block = self.load_weights(number as usize);
                for (y, weights) in block.outputs.iter().zip(&self.weights) {
                    block.operands.iter().zip(*weights).for_each(|(x, &by)| add(x.index(), by, y.index()));
                }
            }
            partials(step, &mut self.packets::<1>(), |_, x, slope| {
                add(x.index(), slope.0[0], step.result.index())
            });
        }
        self.graph = graph;
    }

    fn packets<const N: usize>(&mut self) -> Packets<'_, 'a, N> {
        Packets { sample: self, first: 0 }
    }

    /// The block that is this step of the program. Its rows' weights are then in the scratch space.
    #[inline]
    fn load_weights(&mut self, number: usize) -> &'a Block {
        let Step::Block(block) = &self.program.steps[number] else {
            unreachable!("blocks go by their steps")
        };
        self.weights.clear();
        self.weights.extend(block.rows.iter().map(|row| &row.weights[..]));
        block
    }
}

/// For each variable, whether one of the goals depends on it.
pub fn below<'a>(program: &Program, goals: impl IntoIterator<Item = &'a Literal>) -> Vec<bool> {
    let mut is_needed = vec![false; program.size()];
    goals.into_iter().for_each(|goal| is_needed[goal.var().index()] = true);
    for step in program.steps.iter().rev() {
        if step.outputs().iter().any(|output| is_needed[output.index()]) {
            program.op(step.outputs()[0]).dependencies().for_each(|var| is_needed[var.index()] = true);
        }
    }
    is_needed
}

/// The wanted steps of the program, as the evaluator runs them.
fn graph(program: &Program, is_wanted: impl Fn(&Step) -> bool) -> Graph {
    let (mut graph, slot) = (Graph::default(), |var: Var| Slot(var.0));
    for (number, step) in (0..).zip(&program.steps).filter(|(_, step)| is_wanted(step)) {
        let result = slot(step.outputs()[0]);
        let op = match *program.op(step.outputs()[0]) {
            Op::Free => continue,
            Op::Row(_) | Op::Rounded(_) => evaluate::Op::Block(number),
            Op::Flow(_) => evaluate::Op::Flow,
            Op::Apply(function, x) => evaluate::Op::Apply(function, slot(x)),
            Op::Approximated(x) => evaluate::Op::Apply(Function::Sigmoid, slot(x)),
            Op::Product(pair) => evaluate::Op::Product(pair.map(slot)),
            Op::Max([a, b, _]) => evaluate::Op::Extreme(Extreme::Max, [a, b].map(slot)),
            Op::Ite(triple) => evaluate::Op::Ite(triple.map(slot)),
            Op::Atom(ref atom) => {
                // The limit is no variable, so it waits in the atom's own slot.
                let limit = graph.constant(&atom.limit);
                graph.push(result, limit);
                let relation = if atom.strict { Relation::Less } else { Relation::LessEqual };
                evaluate::Op::Compare(relation, [slot(atom.var), result])
            }
            Op::All(ref sides) => {
                graph.connect(Connective::And, sides.iter().map(|side| (slot(side.var()), !side.is_upper())))
            }
        };
        graph.push(result, op);
    }
    graph
}

/// A sample, seen `N` lanes at a time.
struct Packets<'s, 'a, const N: usize> {
    sample: &'s mut Sample<'a>,
    /// The first of the selected lanes.
    first: usize,
}

impl<const N: usize> Packets<'_, '_, N> {
    #[inline(always)]
    fn read(&self, lanes: &Lanes, slot: Slot) -> Packet<f64, N> {
        Packet(*lanes.row(slot.index())[self.first..].first_chunk().expect("the lanes are whole packets"))
    }

    /// A flow's operands, and in each lane its value and its slopes in those.
    fn estimates(&self, y: Slot) -> (&[Var], [(f64, Vec<f64>); N]) {
        let Op::Flow(call) = self.sample.program.op(Var(y.0)) else { unreachable!("the step is a flow") };
        let point = |lane: usize| call.operands.iter().map(move |&x| self.sample.value(x, self.first + lane));
        (&call.operands, std::array::from_fn(|lane| call.flow.estimate(point(lane))))
    }
}

impl<const N: usize> Floats for Packets<'_, '_, N> {
    type Packet = Packet<f64, N>;

    #[inline(always)]
    fn load(&self, slot: Slot) -> Self::Packet {
        self.read(&self.sample.values, slot)
    }

    fn estimate(&self, y: Slot) -> Self::Packet {
        Packet(self.estimates(y).1.map(|(value, _)| value))
    }
}

impl<const N: usize> Table<Packet<f64, N>> for Packets<'_, '_, N> {
    #[inline(always)]
    fn store(&mut self, step: evaluate::Step, value: Packet<f64, N>) {
        self.sample.values.row_mut(step.result.index())[self.first..][..N].copy_from_slice(&value.0);
    }

    fn block(&mut self, number: usize) {
        let block = self.sample.load_weights(number);
        let Sample { values, multiplier, weights, .. } = self.sample;
        for (y, row) in block.outputs.iter().zip(&block.rows) {
            values.row_mut(y.index()).fill(row.constant.nearest());
        }
        if let ([y], [row]) = (&block.outputs[..], &weights[..]) {
            block
                .operands
                .iter()
                .zip(*row)
                .for_each(|(x, &by)| values.add_multiple(x.index(), by, y.index()));
        } else {
            multiplier.apply(weights, &block.operands, &block.outputs, values);
        }
    }

    #[inline(always)]
    fn columns(&self) -> usize {
        self.sample.lanes / N
    }

    #[inline(always)]
    fn select_column(&mut self, column: usize) {
        self.first = column * N;
    }
}

impl<const N: usize> Slopes for Packets<'_, '_, N> {
    type Slope = Packet<f64, N>;

    #[inline(always)]
    fn one(&self) -> Self::Slope {
        Packet::splat(1.0)
    }

    #[inline(always)]
    fn factor(&self, x: Slot) -> Self::Slope {
        self.load(x)
    }

    #[inline(always)]
    fn reciprocal(&self, x: Slot) -> [Self::Slope; 2] {
        let reciprocal = self.one() / self.load(x);
        [reciprocal, -reciprocal * reciprocal]
    }

    #[inline(always)]
    fn function(&self, function: Function, x: Slot, y: Slot) -> Self::Slope {
        match self.sample.widths.get(x.index()) {
            Some(&width) if function == Function::Sign && width > 0.0 => {
                self.load(x).map(|x| width / (width + x.abs()).powi(2))
            }
            _ => derivative(function, self.load(x), self.load(y)),
        }
    }

    #[inline(always)]
    fn extreme(&self, _: Extreme, [_, b]: [Slot; 2], y: Slot) -> [Self::Slope; 2] {
        let second = self.load(b).zip(self.load(y), |b, y| f64::from(b == y));
        [self.one() - second, second]
    }

    #[inline(always)]
    fn branches(&self, [condition, ..]: [Slot; 3]) -> [Self::Slope; 2] {
        let first = self.load(condition).indicator();
        [first, self.one() - first]
    }

    #[cold]
    fn flow(&self, y: Slot) -> Vec<(Slot, Self::Slope)> {
        let (operands, lanes) = self.estimates(y);
        let slope =
            |index: usize| Packet(lanes.each_ref().map(|(_, own)| own.get(index).copied().unwrap_or(0.0)));
        operands.iter().enumerate().map(|(index, x)| (Slot(x.0), slope(index))).collect()
    }
}

impl<const N: usize> Adjoints for Packets<'_, '_, N> {
    #[inline(always)]
    fn adjoint(&mut self, step: evaluate::Step) -> Option<Self::Slope> {
        Some(self.read(&self.sample.gradients, step.result)).filter(|adjoint| adjoint.0 != [0.0; N])
    }

    /// A share that is NaN counts as zero, as does one so small that arithmetic on it would be slow.
    #[inline(always)]
    fn accumulate(&mut self, x: Slot, adjoint: Self::Slope, slope: Self::Slope) {
        let share = (adjoint * slope).map(|share| if share.abs() > 1e-100 { share } else { 0.0 });
        let total = self.read(&self.sample.gradients, x) + share;
        self.sample.gradients.row_mut(x.index())[self.first..][..N].copy_from_slice(&total.0);
    }

    fn transposed_block(&mut self, number: usize) {
        let block = self.sample.load_weights(number);
        let Sample { gradients, multiplier, weights, .. } = self.sample;
        if block.outputs.iter().all(|y| gradients.row(y.index()).iter().all(|&slope| slope == 0.0)) {
            return;
        }
        if let ([y], [row]) = (&block.outputs[..], &weights[..]) {
            block
                .operands
                .iter()
                .zip(*row)
                .for_each(|(x, &by)| gradients.add_multiple(y.index(), by, x.index()));
        } else {
            multiplier.apply_transposed(weights, &block.operands, &block.outputs, gradients);
        }
    }

    #[inline(always)]
    fn columns(&self) -> usize {
        self.sample.lanes / N
    }

    #[inline(always)]
    fn select_column(&mut self, column: usize) {
        self.first = column * N;
    }
}
