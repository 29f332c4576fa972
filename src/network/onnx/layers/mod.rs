//! Reads a model as [`Layers`], and as a circuit for its *head*: what follows the last product with a matrix and has
//! no form as layers, such as a softmax or a count of labels.
//!
//! Nodes on constants run as they do for a circuit. Nothing here reports a fault: a model that has no layers is
//! left to the circuit, which either reads it or says why not.

mod linear;
mod moving;
mod pointwise;
mod products;
mod reductions;

use rustc_hash::{FxHashMap, FxHashSet};

use super::call::Call;
use super::proto::Node;
use super::{Origin, Run, input_shape, operators, warnings};
use crate::formula::tensor::{Layer, Layers, Layout, Operator};
use crate::network::budget::{Budget, NEURON};
use crate::network::layered::Head;
use crate::network::tensor::{Tensor, count};
use crate::network::{Layered, Model, Port};

/// Several passes take time that is quadratic in this.
const MAX_LAYERS: usize = 2000;

/// A smaller network without a convolution is written as terms in less time than a pass on tensors would save.
const MIN_DENSE_INPUTS: usize = 256;
const MIN_DENSE_WEIGHTS: usize = 1 << 15;

/// A tensor that depends on the input: the neurons of a layer, in ONNX's order.
#[derive(Clone)]
struct Varying {
    layer: usize,
    shape: Vec<usize>,
}

#[derive(Default)]
struct Builder {
    layers: Vec<Layer>,
}

/// The tensors that layers compute, by name.
type Tensors<'a> = FxHashMap<&'a str, Varying>;

fn is_convolution(node: &Node) -> bool {
    matches!(&*node.op_type, "Conv" | "ConvTranspose")
}

fn has_matrix(node: &Node) -> bool {
    is_convolution(node) || matches!(&*node.op_type, "Gemm" | "MatMul")
}

/// For each node, whether it is *inner*: a product with a matrix, or a node that one depends on.
fn inner_nodes(nodes: &[&Node]) -> Vec<bool> {
    let (mut read, mut are_inner) = (FxHashSet::default(), vec![false; nodes.len()]);
    for (node, is_inner) in nodes.iter().zip(&mut are_inner).rev() {
        *is_inner = has_matrix(node) || node.output.iter().any(|name| read.contains(name));
        read.extend(node.input.iter().filter(|name| *is_inner && !name.is_empty()));
    }
    are_inner
}

impl Origin {
    /// For [`Model::layered`].
    pub fn layers(&self, model: &Model) -> Option<Layered> {
        let graph = self.graph().ok()?;
        (self.interface.runtime.is_none() && self.interface.hidden.is_empty()).then_some(())?;
        let (mut run, nodes) = Run::start(self).ok()?;
        let [input] = run.varying_inputs(graph, &self.interface)[..] else { return None };
        let wanted = self.interface.input_shapes.first().map_or(&[][..], Vec::as_slice);
        let (shape, mut builder) = (input_shape(input, wanted).ok()?, Builder::default());
        let weights =
            graph.initializer.iter().map(|own| own.raw_data.len() / 4 + own.float_data.len()).sum::<usize>();
        let is_wide = count(&shape).ok()? >= MIN_DENSE_INPUTS && weights >= MIN_DENSE_WEIGHTS;
        (is_wide || nodes.iter().copied().any(is_convolution)).then_some(())?;
        run.stored.remove(input.name.as_str());
        // A name has to mean one tensor, or the two readings could not refer to each other.
        let mut names: FxHashSet<&str> = run.stored.keys().copied().chain([input.name.as_str()]).collect();
        let mut results = nodes.iter().flat_map(|node| &node.output).filter(|name| !name.is_empty());
        (!input.name.is_empty() && results.all(|name| names.insert(name))).then_some(())?;
        run.admit_weights(&nodes).ok()?;

        let first = builder.push(Operator::Input, Vec::new(), shape.clone(), &mut run.circuit.budget)?;
        let mut varying = Tensors::from_iter([(input.name.as_str(), first)]);
        let head = builder.body(&mut run, &nodes, &mut varying)?;
        let outputs: Vec<&str> = graph.output.iter().map(|output| output.name.as_str()).collect();
        let read = head.iter().flat_map(|node| &node.input).map(String::as_str).chain(outputs.clone());
        let exits = builder.end_with(read, &varying, &mut run)?;
        head.iter().try_for_each(|node| run.node(node)).ok()?;
        let (outputs, results) = run.results(outputs).ok()?;

        let activations = nodes.iter().filter(|node| matches!(&*node.op_type, "Relu" | "Sigmoid" | "Tanh"));
        let operands = activations.filter_map(|node| {
            let (name, last) = (node.input.first()?, builder.layers.len() - 1);
            varying.get(&**name).filter(|x| x.layer < last).map(|x| (name.clone(), x.layer))
        });
        let of_reals = warnings::of_half_precision(&[input], &nodes);
        Some(Layered {
            input: Port { name: input.name.clone(), shape },
            outputs,
            warnings: of_reals.into_iter().chain(run.warning_of_saturation(&nodes)).collect(),
            operands: operands.collect(),
            head: Head { exits, circuit: run.circuit, results }.into(),
            layers: Layers::new(builder.layers).into(),
            model: model.clone(),
        })
    }
}

/// The layout that a convolution needs, if the shape is that of one image. Any other shape is flat.
fn layout_of(shape: &[usize]) -> Layout {
    let size = shape.iter().product();
    match *shape {
        [1, channels, _, ..] if size > 0 => Layout { channels, positions: size / channels },
        _ => Layout::flat(size),
    }
}

impl Builder {
    /// Builds the layers, and gives the nodes that are left for the head.
    fn body<'a>(
        &mut self,
        run: &mut Run<'a>,
        nodes: &[&'a Node],
        varying: &mut Tensors<'a>,
    ) -> Option<Vec<&'a Node>> {
        let (mut head, mut postponed) = (Vec::new(), FxHashSet::default());
        for (&node, is_inner) in nodes.iter().zip(inner_nodes(nodes)) {
            let (length, is_late) = (self.layers.len(), node.input.iter().any(|x| postponed.contains(x)));
            if is_late || self.node(run, node, is_inner, varying).is_none() {
                (!has_matrix(node)).then_some(())?;
                self.layers.truncate(length);
                postponed.extend(node.output.iter().filter(|name| !name.is_empty()));
                head.push(node);
            }
        }
        Some(head)
    }

    /// Ends with a layer that holds, one after another, those of these tensors that layers compute. They become the
    /// inputs of the run's circuit. Gives their names.
    fn end_with<'a>(
        &mut self,
        read: impl Iterator<Item = &'a str>,
        varying: &Tensors,
        run: &mut Run<'a>,
    ) -> Option<Vec<String>> {
        let mut seen = FxHashSet::default();
        let exits: Vec<&str> = read.filter(|name| varying.contains_key(name) && seen.insert(*name)).collect();
        let tensors: Vec<&Varying> = exits.iter().map(|name| &varying[name]).collect();
        let size = self.stand_in(run, exits.iter().copied().zip(tensors.iter().copied()));
        let last = match tensors[..] {
            [only] => only.clone(),
            _ => {
                self.gather(&tensors, &Vec::from_iter((0..size).map(Some)), &[size], &mut run.circuit.budget)?
            }
        };
        self.layers.truncate(last.layer + 1);
        (last.layer > 0).then(|| exits.into_iter().map(String::from).collect())
    }

    fn node<'a>(
        &mut self,
        run: &mut Run<'a>,
        node: &'a Node,
        is_inner: bool,
        varying: &mut Tensors<'a>,
    ) -> Option<()> {
        let mut operands: Vec<Option<Varying>> =
            node.input.iter().map(|name| varying.get(&**name).cloned()).collect();
        if operands.iter().all(Option::is_none) {
            run.node(node).ok()?;
            let mut is_known =
                |name| run.cases(name).is_ok_and(|own| own.plain().is_some_and(Tensor::is_known));
            match (&*node.op_type, &node.input[..], &node.output[..]) {
                // The irrational factor of an attention's scores is no constant to the circuit. So layers compute it.
                ("Sqrt", [x], [y]) if is_inner && !is_known(y) && is_known(x) => {
                    let squares = run.cases(x).ok()?.plain()?.clone();
                    operands[0] = Some(self.constant(&squares, &mut run.circuit.budget)?);
                }
                _ => return Some(()),
            }
        } else if moving::is_moving(node) {
            return self.trace(run, node, &operands).map(|results| varying.extend(results));
        }
        let mut constant = |(name, operand): (&'a String, &Option<Varying>)| {
            if name.is_empty() || operand.is_some() {
                return Some(None);
            }
            let tensor = run.cases(name).ok()?.plain()?.clone();
            (tensor.is_known() && tensor.integers.is_none()).then_some(Some(tensor))
        };
        let constants: Option<Vec<Option<Tensor>>> = match &*node.op_type {
            // Its axes are integers.
            "ReduceMean" | "ReduceSum"
                if let [_, axes] = &node.input[..]
                    && !axes.is_empty() =>
            {
                operands[1]
                    .is_none()
                    .then(|| Some(vec![None, Some(run.cases(axes).ok()?.plain()?.clone())]))?
            }
            _ => node.input.iter().zip(&operands).map(&mut constant).collect(),
        };
        let call = Call::new(node, run.opset, 1, run.folder, constants?);
        let (name, others) = node.output.split_first()?;
        (operators::is_standard(&node.domain) && others.iter().all(String::is_empty)).then_some(())?;
        let (length, budget) = (self.layers.len(), &mut run.circuit.budget);
        let result = self.operator(&call, &operands, budget).or_else(|| {
            self.layers.truncate(length);
            is_inner.then(|| self.inner_operator(&call, &operands, budget))?
        })?;
        call.refuse_unread_attributes().ok()?;
        varying.insert(name, result);
        Some(())
    }

    fn operator(
        &mut self,
        call: &Call,
        operands: &[Option<Varying>],
        budget: &mut Budget,
    ) -> Option<Varying> {
        let name = &*call.node.op_type;
        if let ("Add" | "Sum" | "Sub" | "Mul" | "Div", [a, b]) = (name, operands) {
            return self.binary(call, [a.as_ref(), b.as_ref()], budget);
        }
        let (x, others) = operands.split_first()?;
        let x = x.as_ref().filter(|_| others.iter().all(Option::is_none))?;
        match name {
            "Conv" | "ConvTranspose" => self.convolution(call, x, budget),
            "Gemm" => self.gemm(call, x, budget),
            "MatMul" => self.matmul(call, x, budget),
            "AveragePool" | "MaxPool" => self.pool(call, x, budget),
            "GlobalAveragePool" | "ReduceMean" => self.spatial_mean(call, x, budget),
            _ => self.pointwise(call, x, budget),
        }
    }

    /// These stay terms in the head, where conditions can see through a softmax.
    fn inner_operator(
        &mut self,
        call: &Call,
        operands: &[Option<Varying>],
        budget: &mut Budget,
    ) -> Option<Varying> {
        match (&*call.node.op_type, operands) {
            ("MatMul", [Some(a), Some(b)]) => self.matrix_product(a, b, budget),
            (name, [Some(a), Some(b)]) => self.combine(name, a, b, budget),
            ("Div", [None, Some(divisor)]) => self.divide_constant(call.optional(0)?, divisor, budget),
            (_, [Some(x), others @ ..]) if others.iter().all(Option::is_none) => {
                self.function(call, x, budget).or_else(|| self.reduction(call, x, budget))
            }
            _ => None,
        }
    }

    /// Adds a layer whose layout follows from its shape.
    fn push(
        &mut self,
        operator: Operator,
        operands: Vec<usize>,
        shape: Vec<usize>,
        budget: &mut Budget,
    ) -> Option<Varying> {
        count(&shape).ok()?;
        self.push_layer(Layer { operator, operands, layout: layout_of(&shape) }, shape, budget)
    }

    fn push_layer(&mut self, layer: Layer, shape: Vec<usize>, budget: &mut Budget) -> Option<Varying> {
        (layer.layout.size() > 0 && self.layers.len() < MAX_LAYERS).then_some(())?;
        budget.afford(NEURON * layer.layout.size()).ok()?;
        self.layers.push(layer);
        Some(Varying { layer: self.layers.len() - 1, shape })
    }

    fn layout(&self, x: &Varying) -> Layout {
        self.layers[x.layer].layout
    }

    /// The same tensor in this layout.
    fn arranged(&mut self, x: &Varying, layout: Layout, budget: &mut Budget) -> Option<Varying> {
        let before = self.layout(x);
        if before == layout {
            return Some(x.clone());
        }
        let sources = (0..layout.size()).map(|at| Some(before.neuron(layout.offset(at)) as u32)).collect();
        let layer = Layer { operator: Operator::Gather(sources), operands: vec![x.layer], layout };
        self.push_layer(layer, x.shape.clone(), budget)
    }
}
