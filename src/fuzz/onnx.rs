//! ONNX models. An input is a length byte, so many bytes of edits, and a model.
//!
//! Changed bytes alone seldom give a valid graph, so the edits work on the decoded one.

use std::hint::black_box;
use std::path::Path;

use prost::Message;

use super::files;
use crate::formula::{Assignment, Formula, Value};
use crate::network::{Interface, Model, Network, Runtime, operator_names, proto};
use crate::numbers::Number;

const ATTRIBUTES: &str = "activation_alpha activation_beta activations allowzero alpha approximate auto_pad axes \
    axis beta ceil_mode clip coordinate_transformation_mode count_include_pad dilations direction end ends epsilon \
    group hidden_size input_forget keepdims kernel_shape layout linear_before_reset max min mode nearest_mode \
    noop_with_empty_axes num_outputs output_padding output_shape pads perm scales shape sizes split start starts \
    steps strides to transA transB value_float value_floats value_int value_ints";
const WORDS: &str = "SAME_UPPER SAME_LOWER VALID edge wrap reflect reverse bidirectional tanh Relu Affine Softplus \
    align_corners asymmetric floor ceil";
const INTEGERS: [i64; 12] = [0, 1, 2, 3, 4, 7, -1, -2, -5, 1 << 40, i64::MAX, i64::MIN];
const FLOATS: [f32; 10] = [0.0, 1.0, -1.0, 0.5, 2.0, 0.1, 1000.0, 1e-45, f32::MAX, f32::NAN];

/// Evaluation has limits of its own, which are not under test here.
const MAX_EVALUATED: usize = 2000;

pub fn run(bytes: &[u8]) -> bool {
    let Some((edits, model)) =
        bytes.split_first().and_then(|(&length, rest)| rest.split_at_checked(length.into()))
    else {
        return false;
    };
    let edited = proto::Model::decode(model).ok().filter(|_| !edits.is_empty()).map(|mut model| {
        let mut editor = Editor(edits);
        while !editor.0.is_empty() {
            editor.edit(&mut model);
        }
        model.encode_to_vec()
    });
    let model = Model::decode(Path::new("input"), edited.as_deref().unwrap_or(model), &Interface::default());
    if let Some(layers) = model.as_ref().ok().and_then(Model::layered).map(|own| own.layers) {
        let (point, is_small) =
            (vec![Number::ONE; layers.input().size()], layers.multiplications() <= MAX_EVALUATED);
        black_box(is_small.then(|| layers.enclose(&point, (&|_| false, &|_| true), 1, &|| false)));
    }
    let network = model.and_then(|model| model.network());
    let Ok(network) = network.map_err(|error| black_box(error.to_string())) else { return false };
    let runtime = Runtime { library_error: Runtime::LIBRARY_ERROR };
    network.rounded(Path::new("input"), runtime).iter().chain([&network]).for_each(evaluate);
    true
}

fn evaluate(network: &Network) {
    let mut formula = Formula::default();
    let (inputs, outputs) = network.declare(&mut formula);
    assert_eq!(outputs.len(), network.outputs().iter().map(|port| port.size()).sum::<usize>());
    if formula.size() <= MAX_EVALUATED {
        let values = inputs.into_iter().map(|input| (input, Value::Exact(Number::ONE))).collect();
        black_box(formula.evaluate(&outputs, &Assignment { values, ..Assignment::default() }));
    }
}

/// Each case of the fixtures as a model of its own, with no edits. An inner node is no case, and
/// need not be a valid output: it may be infinite.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for file in files(&["tests/fixtures/onnx"], "onnx") {
        let model = proto::Model::decode(&file[..]).expect("a model");
        let graph = model.graph.as_ref().expect("a graph");
        if graph.initializer.iter().all(|tensor| tensor.external_data.is_empty()) {
            let part = |last| proto::Model {
                graph: Some(up_to(graph, last)),
                opset_import: model.opset_import.clone(),
            };
            let is_case =
                |&last: &usize| graph.output.iter().any(|own| graph.node[last].output.contains(&own.name));
            let cases = (0..graph.node.len()).filter(is_case);
            seeds.extend(cases.map(|last| [vec![0], part(last).encode_to_vec()].concat()));
        }
    }
    seeds
}

/// One node, and all that it needs.
fn up_to(graph: &proto::Graph, last: usize) -> proto::Graph {
    let output = graph.node[last].output.iter().find(|name| !name.is_empty()).expect("an output");
    let (mut part, mut needed) = (graph.clone(), vec![output]);
    part.node.clear();
    for node in graph.node[..=last].iter().rev() {
        if node.output.iter().any(|name| needed.contains(&name)) {
            needed.extend(node.input.iter().filter(|name| !name.is_empty()));
            part.node.insert(0, node.clone());
        }
    }
    part.input.retain(|input| needed.contains(&&input.name));
    part.initializer.retain(|tensor| needed.contains(&&tensor.name));
    part.output = vec![proto::ValueInfo { name: output.clone(), r#type: None }];
    part
}

/// Makes each choice by the next of these bytes, or by zero after the last.
struct Editor<'a>(&'a [u8]);

impl Editor<'_> {
    fn below(&mut self, count: usize) -> usize {
        usize::from(*self.0.split_off_first().unwrap_or(&0)) % count.max(1)
    }

    fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        (!items.is_empty()).then(|| items.swap_remove(self.below(items.len())))
    }

    fn list<T: Copy>(&mut self, values: &[T]) -> Vec<T> {
        (0..self.below(7)).map(|_| values[self.below(values.len())]).collect()
    }

    /// Gives nothing if the model lacks the part to be changed.
    fn edit(&mut self, model: &mut proto::Model) -> Option<()> {
        let (kind, graph) = (self.below(10), model.graph.as_mut()?);
        let results = graph.node.iter().flat_map(|node| &node.output);
        let given = graph
            .input
            .iter()
            .map(|input| &input.name)
            .chain(graph.initializer.iter().map(|tensor| &tensor.name));
        let names: Vec<String> = results.chain(given).cloned().chain([String::new()]).collect();
        let node = self.pick(graph.node.iter_mut().rev())?;
        match kind {
            0 => node.op_type = self.pick(operator_names())?.into(),
            1 => node.attribute.clear(),
            2 => node.attribute.insert(0, self.attribute()?),
            3 => {
                *self.pick(
                    node.attribute
                        .iter_mut()
                        .flat_map(|attribute| attribute.ints.iter_mut().chain([&mut attribute.i])),
                )? = self.pick(INTEGERS)?
            }
            4 => *self.pick(&mut node.input)? = self.pick(names)?,
            5 => node.input.push(self.pick(names)?),
            6 => self.pick(&mut graph.initializer).map(|tensor| self.refill(tensor))?,
            7 => {
                let dim = self
                    .list(&INTEGERS)
                    .into_iter()
                    .map(|dim_value| proto::Dimension { dim_value })
                    .collect();
                self.pick(&mut graph.input)?.r#type.as_mut()?.tensor_type.as_mut()?.shape =
                    Some(proto::Shape { dim });
            }
            8 => {
                let (op_type, output) =
                    (self.pick(operator_names())?.into(), vec![graph.output.first()?.name.clone()]);
                let input = vec![output[0].clone(), self.pick(names)?];
                graph.node.push(proto::Node { op_type, input, output, ..Default::default() });
            }
            _ => model.opset_import.first_mut()?.version = self.below(26) as i64,
        }
        Some(())
    }

    fn attribute(&mut self) -> Option<proto::Attribute> {
        let (name, word) = (self.pick(ATTRIBUTES.split(' '))?.into(), self.pick(WORDS.split(' '))?);
        let (ints, floats, strings) =
            (self.list(&INTEGERS), self.list(&FLOATS), vec![word.into(); self.below(7)]);
        let (i, f) = (*ints.first().unwrap_or(&0), *floats.first().unwrap_or(&0.0));
        Some(proto::Attribute { name, i, f, s: word.into(), t: None, floats, ints, strings })
    }

    /// Gives the tensor a small shape, and as many values.
    fn refill(&mut self, tensor: &mut proto::Tensor) {
        let dims = self.list(&[1, 2, 3, 4, 0]);
        let size = dims.iter().product::<i64>() as usize;
        *tensor = proto::Tensor { name: tensor.name.clone(), dims, ..Default::default() };
        if self.below(2) == 0 {
            (tensor.data_type, tensor.float_data) =
                (1, self.list(&FLOATS).into_iter().cycle().take(size).collect());
        } else {
            (tensor.data_type, tensor.int64_data) =
                (7, self.list(&INTEGERS).into_iter().cycle().take(size).collect());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edited_graphs_are_read_or_refused() {
        let (seeds, mut random) = (seeds(), fastrand::Rng::with_seed(1));
        let is_accepted = |seed: &&Vec<u8>| {
            let length = random.u8(1..16);
            let edits: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
            run(&[&[length], &edits[..], &seed[1..]].concat())
        };
        let accepted = seeds.iter().cycle().take(8000).filter(is_accepted).count();
        assert!((1000..7000).contains(&accepted), "{accepted} of 8000 are accepted");
    }
}
