//! Sorts a formula's terms into layers: an affine map, then an activation for each neuron.
//!
//! A value that skips a layer passes through it as a neuron without an activation.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Unfit;
use super::affine::Affine;
use crate::formula::{Formula, Function, Linear, Node, Term, TermMap};
use crate::interval::{Interval, Number};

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
        let depths = depths(formula, &neurons)?;
        let count = neurons.iter().map(|term| depths[term.index()]).fold(1, usize::max);
        let mut layers = Vec::new();
        for depth in (1..=count).rev() {
            let mut below: Places =
                if depth == 1 { inputs.iter().copied().collect() } else { Places::default() };
            layers.push(Layer::new(formula, &neurons, |term| depths[term.index()] == depth, &mut below)?);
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

impl Layer {
    /// Computes the `neurons` that are due and passes the others on. Their operands join `below`.
    fn new(
        formula: &Formula,
        neurons: &[Term],
        is_due: impl Fn(Term) -> bool,
        below: &mut Places,
    ) -> Result<Self, Unfit> {
        let (mut layer, mut lists) = (Self::default(), FxHashMap::default());
        for &neuron in neurons {
            let (activation, argument) = match *formula.node(neuron) {
                Node::Apply(function, argument) if is_due(neuron) => (Some(function), argument),
                _ => (None, neuron),
            };
            match formula.node(argument) {
                Node::Sum(sum) if is_due(argument) => {
                    let places = || sum.operands.iter().map(|&term| below.insert_full(term).0).collect();
                    let operands: &Vec<usize> = lists.entry(sum.operands.as_ptr()).or_insert_with(places);
                    layer.affine.push_row(operands, &sum.weights.nearest(), sum.constant.nearest())
                }
                Node::Constant(value) if is_due(argument) => layer.affine.push_row(&[], &[], value.nearest()),
                _ => layer.affine.push_row(&[below.insert_full(argument).0], &[1.0], 0.0),
            }?;
            layer.activations.push(activation);
        }
        Ok(layer)
    }
}

/// The layer in which each term below `roots` is computed. The inputs are at 0.
fn depths(formula: &Formula, roots: &[Term]) -> Result<Vec<usize>, Unfit> {
    let mut depths = vec![0; formula.size()];
    for term in formula.below(roots) {
        let node = formula.node(term);
        let deepest = node.operands().iter().map(|operand| depths[operand.index()]).fold(0, usize::max);
        depths[term.index()] = match node {
            Node::Variable(_) => 0,
            Node::Sum(_) | Node::Constant(_) => deepest + 1,
            Node::Apply(Function::Relu | Function::Sigmoid | Function::Tanh, argument) => {
                deepest + usize::from(!matches!(formula.node(*argument), Node::Sum(_)))
            }
            Node::Apply(function, _) => return Err(Unfit::Operator(format!("the function {function:?}"))),
            Node::Product(_) => return Err(Unfit::Operator("a product of two variables".into())),
            Node::Quotient(_) => return Err(Unfit::Operator("a division by a variable".into())),
            _ => return Err(Unfit::Operator("a comparison".into())),
        };
    }
    Ok(depths)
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
