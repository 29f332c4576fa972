//! Reads an ONNX model by running its graph on tensors of wires.

mod call;
mod census;
mod operators;
pub mod proto;
mod stored;
#[cfg(test)]
mod tests;

use std::path::Path;

use prost::Message;
use prost::bytes::Bytes;
use rustc_hash::FxHashMap;

use super::circuit::Circuit;
use super::error::Fault;
use super::tensor::{Tensor, count};
use super::{Interface, Network, Port};
use crate::input;
use call::Call;
pub use operators::names as operator_names;
use stored::ElementType;

/// The versions of the operator set that the operators follow. Another is read like the nearest.
pub const OPSETS: [i64; 2] = [7, 24];

pub fn read(path: &Path, interface: &Interface) -> Result<Network, Fault> {
    let bytes = input::read(path)?;
    census::check(&bytes)?;
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    compile(&proto::Model::decode(Bytes::from(bytes))?, Some(folder), interface)
}

/// A model in memory has no folder, and so no external data.
pub fn decode(bytes: &[u8], interface: &Interface) -> Result<Network, Fault> {
    census::check(bytes)?;
    compile(&proto::Model::decode(bytes)?, None, interface)
}

/// `folder` holds the model's external data.
fn compile(model: &proto::Model, folder: Option<&Path>, interface: &Interface) -> Result<Network, Fault> {
    let graph = model.graph.as_ref().ok_or(Fault::Incomplete("graph"))?;
    let opset = model.opset_import.iter().find(|set| is_standard(&set.domain));
    let run = Run {
        opset: opset.ok_or(Fault::Incomplete("operator set"))?.version,
        folder,
        stored: graph.initializer.iter().map(|tensor| (tensor.name.as_str(), tensor)).collect(),
        tensors: FxHashMap::default(),
        circuit: Circuit::default(),
    };
    run.graph(graph, interface)
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

struct Run<'a> {
    opset: i64,
    folder: Option<&'a Path>,
    /// Each is decoded at its first use.
    stored: FxHashMap<&'a str, &'a proto::Tensor>,
    tensors: FxHashMap<&'a str, Tensor>,
    circuit: Circuit,
}

impl<'a> Run<'a> {
    fn graph(mut self, graph: &'a proto::Graph, interface: &'a Interface) -> Result<Network, Fault> {
        let (mut inputs, mut outputs, mut results) = (Vec::new(), Vec::new(), Vec::new());
        let mut first = 0;
        // Old exporters list the weights among the inputs.
        for input in graph.input.iter().filter(|input| !self.stored.contains_key(input.name.as_str())) {
            let wanted = interface.input_shapes.get(inputs.len()).map_or(&[][..], Vec::as_slice);
            let shape = input_shape(input, wanted).map_err(|fault| fault.in_tensor(&input.name))?;
            let port = Port { name: input.name.clone(), shape: shape.clone() };
            let elements = (first..first + port.size()).map(|index| self.circuit.input(index));
            self.tensors.insert(&input.name, Tensor::new(shape, elements));
            self.circuit.budget.check().map_err(|fault| fault.in_tensor(&input.name))?;
            first += port.size();
            inputs.push(port);
        }
        for node in &graph.node {
            self.node(node).map_err(|fault| {
                let name = [&node.name].into_iter().chain(&node.output).find(|name| !name.is_empty());
                let name = name.cloned().unwrap_or_default();
                Fault::InNode { name, operator: node.op_type.clone(), fault: fault.into() }
            })?;
        }
        if graph.output.is_empty() {
            return Err(Fault::Incomplete("output"));
        }
        for name in graph.output.iter().map(|output| &output.name).chain(&interface.hidden) {
            let tensor = self.tensor(name)?;
            results.extend(tensor.elements().map(|element| self.circuit.wire(element)));
            self.circuit.budget.afford(tensor.cost()).map_err(|fault| fault.in_tensor(name))?;
            outputs.push(Port { name: name.clone(), shape: tensor.shape });
        }
        Ok(Network { inputs, outputs, circuit: self.circuit, results })
    }

    fn node(&mut self, node: &'a proto::Node) -> Result<(), Fault> {
        if !is_standard(&node.domain) {
            return Err(Fault::Unsupported(format!("operator from the domain {:?}", node.domain)));
        }
        let inputs = node.input.iter().map(|name| (!name.is_empty()).then(|| self.tensor(name)).transpose());
        let inputs: Vec<Option<Tensor>> = inputs.collect::<Result<_, _>>()?;
        inputs.iter().flatten().try_for_each(|input| self.circuit.budget.afford(input.cost()))?;
        let call = Call::new(node, self.opset, self.folder, inputs);
        let results = operators::run(&call, &mut self.circuit);
        let results = self.circuit.budget.check().and(results)?;
        results.iter().try_for_each(|result| self.circuit.budget.afford(result.cost()))?;
        call.refuse_unread_attributes()?;
        // An output without a name is absent.
        let named = node.output.iter().map(String::as_str).zip(results);
        self.tensors.extend(named.filter(|(name, _)| !name.is_empty()));
        Ok(())
    }

    fn tensor(&mut self, name: &'a str) -> Result<Tensor, Fault> {
        if let Some(tensor) = self.tensors.get(name) {
            return Ok(tensor.clone());
        }
        let stored = self.stored.get(name).ok_or_else(|| Fault::Undefined(name.into()))?;
        let tensor = stored::decode(stored, self.folder, &mut self.circuit.budget)
            .map_err(|fault| fault.in_tensor(name))?;
        self.tensors.insert(name, tensor.clone());
        Ok(tensor)
    }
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
