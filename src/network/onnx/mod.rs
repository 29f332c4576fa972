//! Reads an ONNX model by running its graph on tensors of wires.

mod call;
mod cases;
mod labels;
mod layers;
mod operators;
mod part_count;
mod precision;
pub mod proto;
mod schedule;
mod stored;
#[cfg(test)]
mod tests;
mod warnings;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use prost::Message;
use prost::bytes::Bytes;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arithmetic::{Format, Runtime};
use super::circuit::{Circuit, Wire};
use super::error::Fault;
use super::tensor::{Tensor, count};
use super::{Interface, Network, Port};
use crate::input;
use call::Call;
use cases::Cases;
pub use operators::names as operator_names;
use stored::ElementType;

/// The versions of the operator set that the operators follow. Another is read like the nearest.
pub const OPSETS: [i64; 2] = [7, 29];

/// What a network was read from, so that it can be read again in another arithmetic.
#[derive(Clone, Debug)]
pub struct Origin {
    model: Arc<proto::Model>,
    /// It holds the model's external data.
    folder: Option<PathBuf>,
    interface: Interface,
}

impl Origin {
    pub fn read(path: &Path, interface: &Interface) -> Result<Self, Fault> {
        let bytes = input::read(path)?;
        part_count::check(&bytes)?;
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let model = proto::Model::decode(Bytes::from(bytes))?.into();
        Ok(Self { model, folder: Some(folder.into()), interface: interface.clone() })
    }

    /// A model in memory has no folder, and so no external data.
    pub fn decode(bytes: &[u8], interface: &Interface) -> Result<Self, Fault> {
        part_count::check(bytes)?;
        Ok(Self { model: proto::Model::decode(bytes)?.into(), folder: None, interface: interface.clone() })
    }

    pub fn showing(&self, hidden: Vec<String>) -> Self {
        Self { interface: Interface { hidden, ..self.interface.clone() }, ..self.clone() }
    }

    pub fn compile_for(&self, runtime: Runtime) -> Result<Network, Fault> {
        Self { interface: Interface { runtime: Some(runtime), ..self.interface.clone() }, ..self.clone() }
            .compile()
    }

    pub fn compile(&self) -> Result<Network, Fault> {
        let (run, nodes) = Run::start(self)?;
        run.graph(self.graph()?, &nodes, self)
    }

    fn graph(&self) -> Result<&proto::Graph, Fault> {
        self.model.graph.as_ref().ok_or(Fault::Incomplete("graph"))
    }
}

struct Run<'a> {
    opset: i64,
    folder: Option<&'a Path>,
    /// The names of the outputs, and of the tensors that nodes read.
    used: FxHashSet<&'a str>,
    /// The initializers. Only those that a node or an output needs are decoded.
    stored: FxHashMap<&'a str, &'a proto::Tensor>,
    tensors: FxHashMap<&'a str, Cases>,
    /// In floating point, the type of each tensor so far.
    formats: FxHashMap<&'a str, Format>,
    /// Under the name of a linear classifier's label, the scores that decide it.
    raw_scores: FxHashMap<&'a str, Tensor>,
    circuit: Circuit,
}

impl<'a> Run<'a> {
    /// Also gives the nodes to run, in their order.
    fn start(
        origin @ Origin { model, folder, interface }: &'a Origin,
    ) -> Result<(Self, Vec<&'a proto::Node>), Fault> {
        let graph = origin.graph()?;
        let opset = model.opset_import.iter().find(|set| operators::is_standard(&set.domain));
        let outputs = graph.output.iter().map(|output| &output.name).chain(&interface.hidden);
        let nodes = schedule::needed(graph, outputs.clone())?;
        let used = nodes.iter().flat_map(|node| &node.input).chain(outputs);
        let mut run = Run {
            used: used.map(String::as_str).filter(|name| !name.is_empty()).collect(),
            // A graph of another domain's operators alone need not import the standard one.
            opset: opset
                .or(model
                    .opset_import
                    .first()
                    .filter(|_| nodes.iter().all(|node| !operators::is_standard(&node.domain))))
                .ok_or(Fault::Incomplete("operator set"))?
                .version,
            folder: folder.as_deref(),
            formats: FxHashMap::default(),
            stored: graph.initializer.iter().map(|tensor| (tensor.name.as_str(), tensor)).collect(),
            tensors: FxHashMap::default(),
            raw_scores: FxHashMap::default(),
            circuit: Circuit::default(),
        };
        run.circuit.rounding.runtime = interface.runtime;
        Ok((run, nodes))
    }

    /// An input may have a stored default. Old exporters list all weights so, and hence such an input
    /// varies only in a query that declares every input, as VNN-LIB 2.0 prescribes.
    fn varying_inputs(&self, graph: &'a proto::Graph, interface: &Interface) -> Vec<&'a proto::ValueInfo> {
        let declares_all = interface.input_shapes.len() == graph.input.len();
        graph
            .input
            .iter()
            .filter(|input| declares_all || !self.stored.contains_key(input.name.as_str()))
            .collect()
    }

    /// The budget grows with the weights. The first layers of a convolutional network have the fewest
    /// weights and the most neurons, so all weights are admitted first.
    fn admit_weights(&mut self, nodes: &[&'a proto::Node]) -> Result<(), Fault> {
        for node in nodes {
            for name in node.input.iter().filter(|name| !name.is_empty()) {
                if self.stored.contains_key(name.as_str()) {
                    self.cases(name).map_err(|fault| in_node(node, fault))?;
                }
            }
        }
        Ok(())
    }

    fn graph(
        mut self,
        graph: &'a proto::Graph,
        nodes: &[&'a proto::Node],
        origin @ Origin { interface, .. }: &'a Origin,
    ) -> Result<Network, Fault> {
        let (mut inputs, mut first) = (Vec::new(), 0);
        let varying = self.varying_inputs(graph, interface);
        for input in &varying {
            let wanted = interface.input_shapes.get(inputs.len()).map_or(&[][..], Vec::as_slice);
            let shape = input_shape(input, wanted).map_err(|fault| fault.in_tensor(&input.name))?;
            let port = Port { name: input.name.clone(), shape: shape.clone() };
            let elements = (first..first + port.size()).map(|index| self.circuit.input(index));
            let mut tensor = Tensor::new(shape, elements);
            if let (Some(_), Some(declared)) =
                (interface.runtime, input.r#type.as_ref().and_then(|own| own.tensor_type.as_ref()))
            {
                tensor = self.converted_input(&input.name, declared.elem_type.into(), tensor);
            }
            self.tensors.insert(&input.name, tensor.into());
            self.circuit.budget.check().map_err(|fault| fault.in_tensor(&input.name))?;
            first += port.size();
            inputs.push(port);
        }
        self.admit_weights(nodes)?;
        for node in nodes {
            self.node(node).map_err(|fault| in_node(node, fault))?;
        }
        if graph.output.is_empty() {
            return Err(Fault::Incomplete("output"));
        }
        let names = graph.output.iter().map(|output| &output.name).chain(&interface.hidden);
        let (outputs, mut results) = self.results(names.map(String::as_str))?;
        let mut classes = self.classes(nodes, &graph.output, &results)?;
        if interface.runtime.is_some() {
            self.circuit.guard(&mut Vec::from_iter(results.iter_mut().chain(&mut classes.scores)));
            self.circuit.check()?;
        }
        let of_reals = warnings::of_half_precision(&varying, nodes).filter(|_| interface.runtime.is_none());
        let of_runtimes = self.warning_of_saturation(nodes);
        Ok(Network {
            inputs,
            outputs,
            circuit: self.circuit,
            results,
            classes,
            real_warnings: usize::from(of_reals.is_some()),
            warnings: of_reals.into_iter().chain(of_runtimes).collect(),
            origin: origin.clone(),
        })
    }

    /// These tensors as outputs, and the wires of all their elements.
    fn results(&mut self, names: impl IntoIterator<Item = &'a str>) -> Result<(Vec<Port>, Vec<Wire>), Fault> {
        let (mut outputs, mut results) = (Vec::new(), Vec::new());
        for name in names {
            let tensor = self.tensor(name)?;
            let tensor = self.settled(name, &tensor, false);
            results.extend(tensor.elements().map(|element| self.circuit.wire(element)));
            self.circuit.budget.spend(tensor.cost());
            self.circuit.check().map_err(|fault| fault.in_tensor(name))?;
            outputs.push(Port { name: name.into(), shape: tensor.shape });
        }
        Ok((outputs, results))
    }

    fn node(&mut self, node: &'a proto::Node) -> Result<(), Fault> {
        let inputs = node.input.iter().map(|name| (!name.is_empty()).then(|| self.cases(name)).transpose());
        let mut inputs: Vec<Option<Cases>> = inputs.collect::<Result<_, _>>()?;
        Cases::split_positions(&mut self.circuit, node, &mut inputs)?;
        let needed =
            node.output.iter().rposition(|name| self.used.contains(name.as_str())).map_or(0, |at| at + 1);
        let results = self.with_rounding(node, inputs, |own, inputs| {
            Cases::run(&mut own.circuit, &inputs, |circuit, inputs| {
                run(&Call::new(node, own.opset, needed, own.folder, inputs), circuit)
            })
        })?;
        if let ("LinearClassifier", Some(scores)) =
            (node.op_type.as_str(), results.get(2).and_then(Cases::plain))
        {
            self.raw_scores.insert(&node.output[0], scores.clone());
        }
        // An output without a name is absent.
        let named = node.output.iter().map(String::as_str).zip(results);
        self.tensors.extend(named.filter(|(name, _)| !name.is_empty()));
        Ok(())
    }

    fn tensor(&mut self, name: &'a str) -> Result<Tensor, Fault> {
        self.cases(name)?.merge(&mut self.circuit).map_err(|fault| fault.in_tensor(name))
    }

    fn cases(&mut self, name: &'a str) -> Result<Cases, Fault> {
        if let Some(cases) = self.tensors.get(name) {
            return Ok(cases.clone());
        }
        let stored = self.stored.get(name).ok_or_else(|| Fault::Undefined(name.into()))?;
        let tensor = stored::decode(stored, self.folder, &mut self.circuit.budget)
            .map_err(|fault| fault.in_tensor(name))?;
        Ok(self.tensors.entry(name).or_insert(tensor.into()).clone())
    }
}

fn in_node(node: &proto::Node, fault: Fault) -> Fault {
    let name = [&node.name].into_iter().chain(&node.output).find(|name| !name.is_empty());
    Fault::InNode {
        name: name.cloned().unwrap_or_default(),
        operator: node.op_type.clone(),
        fault: fault.into(),
    }
}

/// Runs an operator, within the budget.
fn run(call: &Call, circuit: &mut Circuit) -> Result<Vec<Tensor>, Fault> {
    let node = call.node;
    for (name, input) in
        node.input.iter().enumerate().filter_map(|(index, name)| Some((name, call.optional(index)?)))
    {
        circuit.budget.afford(input.cost())?;
        if let Some(infinity) =
            operators::needs_finite_inputs(&node.op_type).then(|| input.infinity()).flatten()
        {
            return Err(Fault::NotFinite(infinity).in_tensor(name));
        }
    }
    let results = operators::run(call, circuit);
    let results = circuit.check().and(results)?;
    if results.len() < call.needed_results {
        return Err(Fault::Unsupported(format!("output {:?}", node.output[call.needed_results - 1])));
    }
    results.iter().try_for_each(|result| circuit.budget.afford(result.cost()))?;
    call.refuse_unread_attributes().map(|()| results)
}

/// The declared shape. A dynamic dimension takes its size from `wanted`, or else is 1.
fn input_shape(input: &proto::ValueInfo, wanted: &[usize]) -> Result<Vec<usize>, Fault> {
    let declared = input.r#type.as_ref().and_then(|declared| declared.tensor_type.as_ref());
    let declared = declared.ok_or_else(|| Fault::Missing("its tensor type".into()))?;
    if ElementType::new(declared.elem_type.into())?.integers().is_some() {
        return Err(Fault::Unsupported("input of an integer or Boolean type".into()));
    }
    let dimensions = &declared.shape.as_ref().ok_or_else(|| Fault::Missing("its shape".into()))?.dim;
    let extent = |(axis, dimension): (usize, &proto::Dimension)| {
        let fixed = usize::try_from(dimension.dim_value).ok().filter(|&extent| extent > 0);
        fixed.or(wanted.get(axis).copied()).unwrap_or(1)
    };
    let shape: Vec<usize> = dimensions.iter().enumerate().map(extent).collect();
    count(&shape).map(|_| shape)
}
