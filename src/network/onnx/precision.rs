//! Which floating-point type each node computes in, and whether it rounds at all.

use super::proto::Node;
use super::stored::ElementType;
use super::{Cases, Run};
use crate::network::arithmetic::Format;
use crate::network::circuit::{Element, Precision};
use crate::network::error::Fault;
use crate::network::tensor::Tensor;

/// What a gate of a compound operator, such as a normalisation, is charged beyond its own roundings.
const SPARE_ROUNDINGS: f64 = 3.0;

/// They hand on elements unchanged.
const MOVING: &str = "ArrayFeatureExtractor Compress Concat Constant ConstantOfShape DepthToSpace Dropout Expand \
    FeatureVectorizer Flatten Gather GatherElements GatherND Identity Pad Reshape Shape Size Slice SpaceToDepth \
    Split Squeeze Tile Transpose Trilu Unsqueeze ZipMap";

/// Their results are numbers of their type. A conversion is charged apart.
const EXACT: &str = "Abs And ArgMax ArgMin Binarizer Cast CastLike Ceil Clip Equal EyeLike Floor GlobalMaxPool \
    Greater GreaterOrEqual Hardmax Imputer IsInf IsNaN Less LessOrEqual Max MaxPool Min Neg NonZero Not OneHot Or \
    ReduceMax ReduceMin Relu Round Sign ThresholdedRelu TopK Where Xor";

/// Each of their gates is an operation of the runtime, whose bound allows for a constant's own rounding.
const PLAIN: &str = "Add Conv ConvTranspose Div Gemm MatMul Mul Sub Sum";

/// They convert their first input, even where their arithmetic does nothing.
const CONVERTING: &str = "Cast CastLike DequantizeLinear FeatureVectorizer LinearRegressor Normalizer Scaler";

/// They may name a type to compute in, or to convert to.
const TYPE_ATTRIBUTES: [&str; 6] =
    ["dtype", "output_dtype", "precision", "softmax_precision", "stash_type", "to"];

fn is_among(names: &str, node: &Node) -> bool {
    names.split_whitespace().any(|name| name == node.op_type)
}

pub fn format(code: i64) -> Option<Format> {
    match ElementType::new(code).ok()? {
        ElementType::Float16 => Some(Format::FLOAT16),
        ElementType::BrainFloat16 => Some(Format::BFLOAT16),
        ElementType::Float32 => Some(Format::FLOAT32),
        ElementType::Float64 => Some(Format::FLOAT64),
        _ => None,
    }
}

impl<'a> Run<'a> {
    fn format_of(&self, name: &str) -> Option<Format> {
        let stored = || format(self.stored.get(name)?.data_type.into());
        self.formats.get(name).copied().or_else(stored)
    }

    /// The coarsest type that a node has to do with.
    fn format_at(&self, node: &Node) -> Option<Format> {
        let of_attribute = |attribute: &super::proto::Attribute| match attribute.name.as_str() {
            "value" => format(attribute.t.as_ref()?.data_type.into()),
            "value_float" | "value_floats" => Some(Format::FLOAT32),
            name => format(attribute.i).filter(|_| TYPE_ATTRIBUTES.contains(&name)),
        };
        let is_single = node.domain == "ai.onnx.ml"
            || node.op_type.ends_with("Normalization") && node.op_type != "BatchNormalization";
        let inputs = node.input.iter().filter_map(|name| self.format_of(name));
        match node.op_type.as_str() {
            "Cast" => node.attribute.iter().find_map(of_attribute),
            "CastLike" => self.format_of(node.input.get(1)?),
            _ => inputs
                .chain(node.attribute.iter().filter_map(of_attribute))
                .chain(
                    (is_single && (!is_among(MOVING, node) || is_among(CONVERTING, node)))
                        .then_some(Format::FLOAT32),
                )
                .reduce(Format::coarser),
        }
    }

    fn round_in(&mut self, format: Option<Format>, spare_roundings: f64) {
        let format = format.filter(|_| self.circuit.rounding.runtime.is_some());
        self.circuit.rounding.precision = format.map(|format| Precision { format, spare_roundings });
    }

    /// A real number as an input of this type.
    pub(super) fn converted_input(&mut self, name: &'a str, code: i64, tensor: Tensor) -> Tensor {
        self.formats.extend(format(code).map(|format| (name, format)));
        self.round_in(format(code), 0.0);
        let tensor = tensor.map(|x| self.circuit.blur(x, 1.0, 0.0));
        self.round_in(None, 0.0);
        tensor
    }

    /// The tensor, with room for the rounding of any constants that a node has folded. A subnormal
    /// constant is as the file gives it, unless the runtime `may_flush` it.
    pub(super) fn settled(&mut self, name: &str, tensor: &Tensor, may_flush: bool) -> Tensor {
        let may_change = tensor.integers.is_none() && (may_flush || !self.stored.contains_key(name));
        self.round_in(self.format_of(name).filter(|_| may_change), 0.0);
        let is_stated = |x: &Element| {
            x.known().is_some_and(|value| {
                value.as_f64().is_some_and(|value| value.abs() < f32::MIN_POSITIVE.into())
            })
        };
        let needs_room = self.circuit.is_rounding()
            && tensor.elements().any(|x| self.circuit.is_unsettled(&x) && (may_flush || !is_stated(&x)));
        let settled = if needs_room { tensor.map(|x| self.circuit.settled(x)) } else { tensor.clone() };
        self.round_in(None, 0.0);
        settled
    }

    /// Runs a node's operator as the runtime would.
    pub(super) fn with_rounding(
        &mut self,
        node: &'a Node,
        mut inputs: Vec<Option<Cases>>,
        run: impl FnOnce(&mut Self, Vec<Option<Cases>>) -> Result<Vec<Cases>, Fault>,
    ) -> Result<Vec<Cases>, Fault> {
        if self.circuit.rounding.runtime.is_none() {
            return run(self, inputs);
        }
        let format = self.format_at(node);
        for name in &node.input {
            self.formats.extend(self.format_of(name).map(|format| (name.as_str(), format)));
        }
        if is_among("CumProd ReduceProd", node) && format.is_some() {
            return Err(Fault::Unsupported(
                "product in floating point, whose order decides whether it underflows".into(),
            ));
        }
        if !is_among(MOVING, node) && !is_among(PLAIN, node) {
            // No gate of an exact node allows for the flushing of a constant, such as the lower limit of a Clip.
            let varies = |cases: &Cases| cases.plain().is_none_or(|tensor| !tensor.is_known());
            let may_flush =
                is_among(EXACT, node) && !is_among(CONVERTING, node) && inputs.iter().flatten().any(varies);
            for (name, input) in node.input.iter().zip(&mut inputs) {
                *input = input.take().map(|cases| cases.map(|tensor| self.settled(name, tensor, may_flush)));
            }
        }
        let is_exact = is_among(MOVING, node) || is_among(EXACT, node);
        let spare_roundings = if is_among(PLAIN, node) { 0.0 } else { SPARE_ROUNDINGS };
        self.round_in(format.filter(|_| !is_exact), spare_roundings);
        let mut results = run(self, inputs)?;
        if let Some(target) = format.filter(|_| is_among(CONVERTING, node)) {
            let source = self.format_of(&node.input[0]);
            self.round_in(format, 0.0);
            results = results
                .iter()
                .map(|cases| cases.map(|tensor| self.converted(tensor, source, target)))
                .collect();
        }
        self.round_in(None, 0.0);
        for (name, result) in node.output.iter().zip(&results) {
            if result.is_floating() {
                self.formats.insert(name, format.unwrap_or(Format::FLOAT32));
            }
        }
        Ok(results)
    }

    /// Without a `source`, the elements are integers. A constant stays one, and is settled where it is used.
    fn converted(&mut self, tensor: &Tensor, source: Option<Format>, target: Format) -> Tensor {
        // A result is filed under the coarsest type that its node meets, so it may be of any finer one in the graph.
        let fits = |format: Format| format.coarser(target) == format;
        if source.is_some_and(fits) && self.formats.values().copied().all(fits) {
            return tensor.clone();
        }
        tensor.map(|x| {
            let size = self.circuit.range(&x).magnitude();
            let is_kept = x.known().map_or(source.is_none() && size <= target.max_integer(), |_| {
                size == 0.0 || (f32::MIN_POSITIVE.into()..=target.max).contains(&size)
            });
            if is_kept { x } else { self.circuit.blur(x, 1.0, 0.0) }
        })
    }
}
