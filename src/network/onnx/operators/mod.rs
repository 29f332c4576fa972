//! The ONNX operators, one family to a file.

mod activation;
mod arithmetic;
mod attention;
mod classical;
mod constants;
pub mod convolution;
mod dense;
mod einsum;
mod elementary;
mod gathering;
mod indexing;
mod integers;
mod layout;
mod logic;
mod normalisation;
mod pooling;
mod quantisation;
mod ranking;
mod recurrent;
mod reduction;
mod resize;
pub mod softmax;
mod table;
pub mod window;

use super::call::Call;
use super::proto::Node;
use crate::network::circuit::Circuit;
use crate::network::error::Fault;
use crate::network::tensor::Tensor;
use table::{WITH_ONE_RESULT, WITH_SEVERAL_RESULTS};

type Operator<Results = Tensor> = fn(&Call, &mut Circuit) -> Result<Results, Fault>;

/// The operators whose result may not fit its integer type.
const OVERFLOWING: &[&str] = &[
    "Abs",
    "Add",
    "BitShift",
    "CumProd",
    "CumSum",
    "Div",
    "Einsum",
    "Gemm",
    "MatMul",
    "Mul",
    "Neg",
    "PRelu",
    "Pow",
    "ReduceL1",
    "ReduceProd",
    "ReduceSum",
    "ReduceSumSquare",
    "Sub",
];

/// The operators that hand on the elements of their first input, and so can take a tensor of texts.
pub const RESHAPING: &[&str] = &["Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"];

/// The operators that look elements of their first input up by their second.
pub const LOOKUPS: &[&str] = &["ArrayFeatureExtractor", "Gather"];

/// Whether the operator takes its weights as they are stored, so that it cannot fold an infinity away.
pub fn needs_finite_inputs(name: &str) -> bool {
    matches!(
        name,
        "BatchNormalization"
            | "Conv"
            | "ConvTranspose"
            | "GRU"
            | "Gemm"
            | "LSTM"
            | "MatMul"
            | "PRelu"
            | "RNN"
    )
}

/// The names that nodes have for the operators, without their domains.
pub fn names() -> Vec<&'static str> {
    let full = WITH_ONE_RESULT
        .iter()
        .map(|&(name, _)| name)
        .chain(WITH_SEVERAL_RESULTS.iter().map(|&(name, _)| name));
    let mut names: Vec<&str> = full.filter_map(|name| name.rsplit('.').next()).collect();
    names.sort_unstable();
    names
}

pub fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

pub fn full_name(node: &Node) -> String {
    if is_standard(&node.domain) { node.op_type.clone() } else { format!("{}.{}", node.domain, node.op_type) }
}

pub enum Found {
    One(Operator),
    Several(Operator<Vec<Tensor>>),
}

pub fn find(node: &Node) -> Option<Found> {
    fn look_up<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
        table.binary_search_by_key(&name, |&(name, _)| name).ok().map(|index| table[index].1)
    }
    let name = Some(full_name(node)).filter(|_| !node.op_type.contains('.'))?;
    look_up(WITH_ONE_RESULT, &name)
        .map(Found::One)
        .or(look_up(WITH_SEVERAL_RESULTS, &name).map(Found::Several))
}

pub fn run(call: &Call, circuit: &mut Circuit) -> Result<Vec<Tensor>, Fault> {
    let name = call.node.op_type.as_str();
    let first_number = usize::from(RESHAPING.contains(&name) || LOOKUPS.contains(&name));
    if (first_number..call.input_count()).any(|index| call.optional(index).is_some_and(Tensor::is_text)) {
        return Err(Fault::Unsupported("operand of texts".into()));
    }
    match find(call.node).expect("the schedule has only operators that can be read") {
        Found::One(operator) => {
            let result = operator(call, circuit)?;
            integers::watch_doubles(call, circuit, &result)?;
            Ok(vec![if OVERFLOWING.contains(&name) { integers::wrapped(circuit, result) } else { result }])
        }
        Found::Several(operator) => operator(call, circuit),
    }
}
