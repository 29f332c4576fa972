//! The ONNX operators, one family to a file.

mod activation;
mod arithmetic;
mod constants;
mod convolution;
mod dense;
mod indexing;
mod integers;
mod layout;
mod logic;
mod normalisation;
mod pooling;
mod recurrent;
mod reduction;
mod resize;
mod window;

use super::call::Call;
use crate::formula::{Function, Relation};
use crate::network::circuit::{Binary, Circuit};
use crate::network::error::Fault;
use crate::network::tensor::Tensor;
use recurrent::Kind;

type Operator<Results = Tensor> = fn(&Call, &mut Circuit) -> Result<Results, Fault>;

/// The operators with one result.
const OPERATORS: &[(&str, Operator)] = &[
    ("Abs", |call, circuit| activation::plain(call, circuit, Function::Abs)),
    ("Add", arithmetic::sum),
    ("And", |call, circuit| arithmetic::fold(call, circuit, Binary::Min)),
    ("Atan", |call, circuit| activation::plain(call, circuit, Function::Atan)),
    ("AveragePool", pooling::average),
    ("BatchNormalization", normalisation::batch),
    ("Cast", logic::cast),
    ("Clip", activation::clip),
    ("Concat", indexing::concat),
    ("Constant", constants::constant),
    ("ConstantOfShape", constants::of_shape),
    ("Conv", convolution::forward),
    ("ConvTranspose", convolution::transposed),
    ("Cos", |call, circuit| activation::plain(call, circuit, Function::Cos)),
    ("Div", arithmetic::divide),
    ("Elu", activation::elu),
    ("Equal", |call, circuit| logic::compare(call, circuit, Relation::Equal, [0, 1])),
    ("Erf", |call, circuit| activation::plain(call, circuit, Function::Erf)),
    ("Exp", |call, circuit| activation::plain(call, circuit, Function::Exp)),
    ("Expand", layout::expand),
    ("Flatten", layout::flatten),
    ("Floor", |call, circuit| activation::plain(call, circuit, Function::Floor)),
    ("Gather", indexing::gather),
    ("Gelu", activation::gelu),
    ("Gemm", dense::gemm),
    ("GlobalAveragePool", |call, circuit| reduction::global(call, circuit, reduction::mean)),
    ("GlobalMaxPool", |call, circuit| reduction::global(call, circuit, reduction::max)),
    ("Greater", |call, circuit| logic::compare(call, circuit, Relation::Less, [1, 0])),
    ("GreaterOrEqual", |call, circuit| logic::compare(call, circuit, Relation::LessEqual, [1, 0])),
    ("HardSigmoid", activation::hard_sigmoid),
    ("Identity", |call, _| call.input(0).cloned()),
    ("LeakyRelu", activation::leaky_relu),
    ("Less", |call, circuit| logic::compare(call, circuit, Relation::Less, [0, 1])),
    ("LessOrEqual", |call, circuit| logic::compare(call, circuit, Relation::LessEqual, [0, 1])),
    ("Log", |call, circuit| activation::plain(call, circuit, Function::Log)),
    ("LogSoftmax", normalisation::log_softmax),
    ("MatMul", dense::matmul),
    ("Max", |call, circuit| arithmetic::fold(call, circuit, Binary::Max)),
    ("Min", |call, circuit| arithmetic::fold(call, circuit, Binary::Min)),
    ("Mul", |call, circuit| arithmetic::fold(call, circuit, Binary::Product)),
    ("Neg", arithmetic::negate),
    ("Not", logic::not),
    ("Or", |call, circuit| arithmetic::fold(call, circuit, Binary::Max)),
    ("PRelu", activation::parametric_relu),
    ("Pad", indexing::pad),
    ("Pow", arithmetic::power),
    ("Reciprocal", |call, circuit| activation::plain(call, circuit, Function::Reciprocal)),
    ("ReduceMax", |call, circuit| reduction::along_axes(call, circuit, reduction::max)),
    ("ReduceMean", |call, circuit| reduction::along_axes(call, circuit, reduction::mean)),
    ("ReduceMin", |call, circuit| reduction::along_axes(call, circuit, reduction::min)),
    ("ReduceSum", |call, circuit| reduction::along_axes(call, circuit, reduction::sum)),
    ("Relu", |call, circuit| activation::plain(call, circuit, Function::Relu)),
    ("Reshape", layout::reshape),
    ("Resize", resize::resize),
    ("Shape", constants::shape),
    ("Sigmoid", |call, circuit| activation::plain(call, circuit, Function::Sigmoid)),
    ("Sin", |call, circuit| activation::plain(call, circuit, Function::Sin)),
    ("Slice", indexing::slice),
    ("Softmax", normalisation::softmax),
    ("Softplus", |call, circuit| Ok(call.input(0)?.map(|x| activation::softplus(circuit, x)))),
    ("Softsign", |call, circuit| Ok(call.input(0)?.map(|x| activation::softsign(circuit, x)))),
    ("Sqrt", |call, circuit| activation::plain(call, circuit, Function::Root(2))),
    ("Squeeze", layout::squeeze),
    ("Sub", arithmetic::subtract),
    ("Sum", arithmetic::sum),
    ("Swish", activation::swish),
    ("Tanh", |call, circuit| activation::plain(call, circuit, Function::Tanh)),
    ("Transpose", layout::transpose),
    ("Unsqueeze", layout::unsqueeze),
    ("Upsample", resize::upsample),
    ("Where", logic::choose),
];

const WITH_SEVERAL_RESULTS: &[(&str, Operator<Vec<Tensor>>)] = &[
    ("Dropout", layout::dropout),
    ("GRU", |call, circuit| recurrent::unroll(call, circuit, Kind::Gru)),
    ("LSTM", |call, circuit| recurrent::unroll(call, circuit, Kind::Lstm)),
    ("MaxPool", pooling::max),
    ("RNN", |call, circuit| recurrent::unroll(call, circuit, Kind::Rnn)),
    ("Split", |call, _| indexing::split(call)),
];

/// The operators whose result may not fit its integer type.
const OVERFLOWING: &[&str] =
    &["Abs", "Add", "Div", "Gemm", "MatMul", "Mul", "Neg", "PRelu", "Pow", "ReduceSum", "Sub"];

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

pub fn names() -> Vec<&'static str> {
    let mut names: Vec<&str> = OPERATORS.iter().map(|&(name, _)| name).collect();
    names.extend(WITH_SEVERAL_RESULTS.iter().map(|&(name, _)| name));
    names.sort_unstable();
    names
}

pub fn run(call: &Call, circuit: &mut Circuit) -> Result<Vec<Tensor>, Fault> {
    if let Some((name, operator)) = OPERATORS.iter().find(|(name, _)| *name == call.node.op_type) {
        let result = operator(call, circuit)?;
        return Ok(vec![if OVERFLOWING.contains(name) {
            integers::wrapped(circuit, result)
        } else {
            result
        }]);
    }
    match WITH_SEVERAL_RESULTS.iter().find(|(name, _)| *name == call.node.op_type) {
        Some((_, operator)) => operator(call, circuit),
        None => Err(Fault::Unsupported("operator".into())),
    }
}
