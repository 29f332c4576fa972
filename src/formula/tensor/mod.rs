//! A network as layers of whole tensors, in which a neuron has no term of its own. `docs/tensors.md` describes it.
//!
//! It says the same as the network's terms do, over the real numbers.

mod convolution;
mod evaluate;
mod product;

pub use convolution::{Convolution, Fields, Tap};
pub use product::Product;

use std::ops::Deref;
use std::sync::Arc;

use super::{Function, Term};
use crate::numbers::Number;

/// The neurons of a tensor are numbered position by position, so that the channels of one are neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub channels: usize,
    pub positions: usize,
}

impl Layout {
    /// The layout that keeps ONNX's order.
    pub fn flat(size: usize) -> Self {
        Self { channels: size, positions: 1 }
    }

    pub fn size(self) -> usize {
        self.channels * self.positions
    }

    /// The neuron at this offset in ONNX's order, which goes channel by channel.
    pub fn neuron(self, offset: usize) -> usize {
        offset % self.positions * self.channels + offset / self.positions
    }

    pub fn offset(self, neuron: usize) -> usize {
        neuron % self.channels * self.positions + neuron / self.channels
    }
}

/// `(x - mean) * factor / sqrt(variance) + shift`, with a positive variance.
#[derive(Clone, Debug)]
pub struct Scaling {
    pub mean: Number,
    pub factor: Number,
    pub variance: Number,
    pub shift: Number,
}

impl Scaling {
    pub fn line(factor: Number, shift: Number) -> Self {
        Self { mean: Number::ZERO, factor, variance: Number::ONE, shift }
    }
}

#[derive(Debug)]
pub enum Operator {
    Input,
    Convolve(Box<Convolution>),
    /// The list is repeated along the neurons, so it may have one entry, or one for each channel.
    Scale(Vec<Scaling>),
    /// Of two operands.
    Add,
    /// Of two operands. With a factor whose value is unspecified, so is the result, even if the other is zero.
    Multiply(Product),
    /// A function that is continuous on its domain.
    Apply(Function),
    /// No field is empty.
    MaxPool(Fields),
    /// For each neuron, the one that it copies. The others are zero.
    Gather(Vec<Option<u32>>),
}

#[derive(Debug)]
pub struct Layer {
    pub operator: Operator,
    /// Earlier layers. Those of `Scale`, `Add` and `Apply` have the layout of the result.
    pub operands: Vec<usize>,
    pub layout: Layout,
}

impl Layer {
    /// Whether it is not affine.
    pub fn is_bent(&self) -> bool {
        matches!(self.operator, Operator::Apply(_) | Operator::MaxPool(_) | Operator::Multiply(_))
    }

    fn multiplications(&self) -> usize {
        match &self.operator {
            Operator::Convolve(by) => by.multiplications(),
            Operator::Multiply(product) => product.length * self.layout.size(),
            _ => 0,
        }
    }
}

/// Whether it is ReLU, the sigmoid or tanh. Each rises, with a slope of at most 1.
pub fn is_activation(function: Function) -> bool {
    matches!(function, Function::Relu | Function::Sigmoid | Function::Tanh)
}

/// The first layer is the input, and the last the output.
#[derive(Debug)]
pub struct Layers {
    list: Vec<Layer>,
    /// For each layer, the last one that reads it.
    last_readers: Vec<usize>,
}

impl Deref for Layers {
    type Target = [Layer];

    fn deref(&self) -> &[Layer] {
        &self.list
    }
}

impl Layers {
    pub fn new(list: Vec<Layer>) -> Self {
        let mut last_readers = vec![0; list.len()];
        list.iter()
            .enumerate()
            .for_each(|(index, own)| own.operands.iter().for_each(|&x| last_readers[x] = index));
        Self { list, last_readers }
    }

    pub fn input(&self) -> Layout {
        self[0].layout
    }

    pub fn output(&self) -> Layout {
        self[self.output_layer()].layout
    }

    pub fn output_layer(&self) -> usize {
        self.len() - 1
    }

    /// Whether no layer has several positions.
    pub fn is_dense(&self) -> bool {
        self.iter().all(|own| !matches!(&own.operator, Operator::Convolve(by) if by.fields.positions() > 1))
    }

    /// Whether only activations and max pools are not affine.
    pub fn is_plain(&self) -> bool {
        self.iter().all(|own| match own.operator {
            Operator::Apply(function) => is_activation(function),
            Operator::Multiply(_) => false,
            _ => true,
        })
    }

    pub fn multiplications(&self) -> usize {
        self.iter().map(Layer::multiplications).sum()
    }

    /// About how many of its terms would be nonlinear.
    pub fn nonlinear_terms(&self) -> usize {
        self.iter().filter(|own| own.is_bent()).map(|own| own.layout.size().max(own.multiplications())).sum()
    }

    /// The operands of a layer that no later one reads.
    pub fn spent_by(&self, layer: usize) -> impl Iterator<Item = usize> {
        self[layer].operands.iter().copied().filter(move |&x| self.last_readers[x] == layer)
    }
}

/// Layers beside a formula, in which plain variables stand for their outputs. The formula alone leaves those free.
#[derive(Debug)]
pub struct Application {
    pub layers: Arc<Layers>,
    /// The variables, by neuron.
    pub inputs: Vec<Term>,
    pub outputs: Vec<Term>,
}

impl Application {
    /// The variables come in ONNX's order.
    pub fn new(layers: Arc<Layers>, inputs: &[Term], outputs: &[Term]) -> Self {
        let by_neuron =
            |layout: Layout, terms: &[Term]| (0..layout.size()).map(|at| terms[layout.offset(at)]).collect();
        Self {
            inputs: by_neuron(layers.input(), inputs),
            outputs: by_neuron(layers.output(), outputs),
            layers,
        }
    }
}
