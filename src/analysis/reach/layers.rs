//! Sorts a formula's terms into layers: an affine map, then an activation for each neuron.
//!
//! A value that skips a layer passes through it as a neuron without an activation.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Unfit;
use super::affine::Affine;
use crate::formula::{Assignment, Formula, Function, Linear, Node, Term, TermMap, Value};
use crate::numbers::{Interval, Number};

type Places = IndexSet<Term, FxBuildHasher>;

#[derive(Debug, Default)]
pub struct Layer {
    pub affine: Affine,
    pub activations: Vec<Option<Function>>,
    /// Neurons are numbered through the whole network. This is the first one here.
    pub first: usize,
}

/// There is at least one layer, and the last one gives the outputs.
#[derive(Debug)]
pub struct Layers(pub Vec<Layer>);

impl Layers {
    pub fn new(formula: &mut Formula, inputs: &[Term], outputs: &[Term]) -> Result<Self, Unfit> {
        let mut neurons = rectified(formula, outputs);
        let graph = Graph::new(formula, &neurons)?;
        let count = neurons.iter().map(|term| graph.depths[term.index()]).fold(1, usize::max);
        let mut layers = Vec::new();
        for depth in (1..=count).rev() {
            let mut below: Places =
                if depth == 1 { inputs.iter().copied().collect() } else { Places::default() };
            layers.push(graph.layer(depth, &neurons, &mut below)?);
            neurons = below.into_iter().collect();
        }
        layers.reverse();
        let mut first = 0;
        for layer in &mut layers {
            layer.first = first;
            first += layer.activations.len();
        }
        Ok(Self(layers))
    }

    pub fn widest(&self) -> usize {
        self.0.iter().map(|layer| layer.activations.len()).fold(1, usize::max)
    }

    pub fn neurons(&self) -> usize {
        self.0.iter().map(|layer| layer.activations.len()).sum()
    }

    /// What the activation alone says about an output.
    pub fn evident_range(&self, output: usize) -> Interval {
        let activation = self.0[self.0.len() - 1].activations[output];
        activation.map_or(Interval::ENTIRE, |function| function.enclose(Interval::ENTIRE))
    }

    /// The point itself and then each layer's values, unrounded.
    pub fn values(&self, point: &[f64]) -> Vec<Vec<f64>> {
        let mut values = vec![point.to_vec()];
        for Layer { affine, activations, .. } in &self.0 {
            let sums = affine.linear_part(&values[values.len() - 1]);
            let sums = sums.iter().zip(affine.constants()).map(|(sum, constant)| sum + constant);
            let activate = |(x, f): (f64, &Option<Function>)| f.map_or(x, |f| f.with(|rules| rules.value(x)));
            values.push(sums.zip(activations).map(activate).collect());
        }
        values
    }
}

/// The terms below the outputs.
struct Graph<'a> {
    formula: &'a Formula,
    /// The layer in which each term is computed. The inputs are at 0.
    depths: Vec<usize>,
    /// Irrational constants, such as the roots in a batch normalisation, each with the term that it scales.
    multiples: TermMap<(Interval, Option<Term>)>,
}

impl<'a> Graph<'a> {
    fn new(formula: &'a Formula, roots: &[Term]) -> Result<Self, Unfit> {
        let (terms, mut varies) = (formula.below(roots), vec![false; formula.size()]);
        for &term in &terms {
            varies[term.index()] = formula.is_variable(term)
                || formula.node(term).operands().iter().any(|operand| varies[operand.index()]);
        }
        let closed: Vec<Term> = terms.iter().copied().filter(|term| !varies[term.index()]).collect();
        let values = formula.evaluate(&closed, &Assignment::default());
        let known: TermMap<Interval> = closed.into_iter().zip(values.iter().map(Value::enclosure)).collect();
        let (mut depths, mut multiples) = (vec![0; formula.size()], TermMap::default());
        for term in terms {
            let node = formula.node(term);
            let deepest = node.operands().iter().map(|operand| depths[operand.index()]).fold(0, usize::max);
            let mut multiple = |factor: Interval, operand: Option<Term>| {
                multiples.insert(term, (factor, operand));
                operand.map_or(0, |operand| depths[operand.index()]) + 1
            };
            depths[term.index()] = match *node {
                Node::Variable(_) => 0,
                Node::Sum(_) | Node::Constant(_) => deepest + 1,
                Node::Apply(Function::Relu | Function::Sigmoid | Function::Tanh, argument) => {
                    deepest + usize::from(!matches!(formula.node(argument), Node::Sum(_)))
                }
                _ if let Some(&value) = known.get(&term) => multiple(value, None),
                Node::Product([a, x] | [x, a]) if known.contains_key(&a) => multiple(known[&a], Some(x)),
                Node::Quotient([x, a]) if known.get(&a).is_some_and(|divisor| !divisor.contains(0.0)) => {
                    multiple(Interval::ONE / known[&a], Some(x))
                }
                Node::Apply(Function::Exp, _) => {
                    return Err(Unfit::Operator("an exponential, as in a softmax".into()));
                }
                Node::Apply(function, _) => {
                    return Err(Unfit::Operator(format!("the function {function:?}")));
                }
                Node::Product(_) => return Err(Unfit::Operator("a product of two variables".into())),
                Node::Quotient(_) => {
                    return Err(Unfit::Operator("a division by a variable or by zero".into()));
                }
                _ => return Err(Unfit::Operator("a comparison".into())),
            };
        }
        Ok(Self { formula, depths, multiples })
    }

    /// Computes the `neurons` that are due at this depth and passes the others on. Their operands join `below`.
    fn layer(&self, depth: usize, neurons: &[Term], below: &mut Places) -> Result<Layer, Unfit> {
        let is_due = |term: Term| self.depths[term.index()] == depth;
        let mut place = |term: Term| below.insert_full(term).0;
        let (mut layer, mut lists) = (Layer::default(), FxHashMap::default());
        for &neuron in neurons {
            let (activation, argument) = match *self.formula.node(neuron) {
                Node::Apply(function, argument)
                    if is_due(neuron) && !self.multiples.contains_key(&neuron) =>
                {
                    (Some(function), argument)
                }
                _ => (None, neuron),
            };
            match self.formula.node(argument) {
                _ if !is_due(argument) => layer.affine.push_row(&[place(argument)], &[1.0], 0.0),
                Node::Sum(sum) => {
                    let places = || sum.operands.iter().map(|&term| place(term)).collect();
                    let operands: &Vec<usize> = lists.entry(sum.operands.as_ptr()).or_insert_with(places);
                    layer.affine.push_row(operands, &sum.weights.nearest(), sum.constant.nearest())
                }
                Node::Constant(value) => layer.affine.push_row(&[], &[], value.nearest()),
                _ => {
                    let (factor, operand) = self.multiples[&argument];
                    layer.affine.push_multiple(factor, operand.map(&mut place))
                }
            }?;
            layer.activations.push(activation);
        }
        Ok(layer)
    }
}

/// Copies of `roots` in which ReLUs state each maximum, minimum and absolute value.
fn rectified(formula: &mut Formula, roots: &[Term]) -> Vec<Term> {
    let is_kink = |node: &Node| matches!(node, Node::Max(_) | Node::Min(_) | Node::Apply(Function::Abs, _));
    let terms = formula.below(roots);
    if !terms.iter().any(|&term| is_kink(formula.node(term))) {
        return roots.into();
    }
    let mut copies = TermMap::default();
    for term in terms {
        let mut operands: Vec<Term> = formula.node(term).operands().iter().map(|old| copies[old]).collect();
        if is_kink(formula.node(term)) {
            operands.sort_by_key(|&operand| formula.as_constant(operand).is_some());
        }
        // The copy is `base + weight * relu(excess)`.
        let (base, weight, excess) = match (formula.node(term), &operands[..]) {
            (Node::Max(_), &[a, b]) => (b, 1, formula.subtract(a, b)),
            (Node::Min(_), &[a, b]) => (b, -1, formula.subtract(b, a)),
            (Node::Apply(Function::Abs, _), &[x]) => (x, 2, formula.negate(x)),
            _ => {
                copies.insert(term, formula.rebuild(term, &operands));
                continue;
            }
        };
        let summands = vec![(Number::ONE, base), (weight.into(), formula.apply(Function::Relu, excess))];
        copies.insert(term, formula.sum(Linear { summands, constant: Number::ZERO }));
    }
    roots.iter().map(|root| copies[root]).collect()
}
