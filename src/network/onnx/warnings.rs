//! The signs in a model that a common runtime computes something else than what is verified.

use super::stored::ElementType;
use super::{Cases, Run, proto};

/// Two products of a byte and a weight up to this size fit into 16 bits.
const MAX_SAFE_WEIGHT: f64 = 64.0;

/// They multiply bytes, or an optimiser fuses them into an operator that does.
const ON_BYTES: [&str; 6] =
    ["ConvInteger", "DequantizeLinear", "MatMulInteger", "QGemm", "QLinearConv", "QLinearMatMul"];

pub fn of_half_precision(inputs: &[&proto::ValueInfo], nodes: &[&proto::Node]) -> Option<String> {
    half_precision(inputs, nodes).map(|name| {
        format!(
            "the model computes in {name}, but is read over the real numbers; \
             its rounding errors can break a property that is proved here, unless the arithmetic is `float`"
        )
    })
}

/// The 16-bit floating-point type in which the model computes, if any.
///
/// Every tensor that depends on the inputs has its type from an input or from a cast. So weights that
/// are stored in 16 bits and widened before their use do not count, and indeed they lose nothing.
fn half_precision(inputs: &[&proto::ValueInfo], nodes: &[&proto::Node]) -> Option<&'static str> {
    let declared = inputs.iter().filter_map(|input| input.r#type.as_ref()?.tensor_type.as_ref());
    let casts = nodes.iter().filter(|node| node.op_type == "Cast").flat_map(|node| &node.attribute);
    let targets = casts.filter(|attribute| attribute.name == "to").map(|attribute| attribute.i);
    let mut codes = declared.map(|tensor| i64::from(tensor.elem_type)).chain(targets);
    codes.find_map(|code| ElementType::new(code).ok()?.half_precision())
}

impl Run<'_> {
    /// Without VNNI, x86 multiplies unsigned by signed bytes with VPMADDUBSW, which saturates each pair's sum.
    pub(super) fn warning_of_saturation(&self, nodes: &[&proto::Node]) -> Option<String> {
        let quantises =
            |node: &&proto::Node| matches!(&*node.op_type, "QuantizeLinear" | "DynamicQuantizeLinear");
        let may_saturate = |name: &&String| {
            self.tensors.get(name.as_str()).and_then(Cases::plain).is_some_and(|weights| {
                let mut sizes = weights.elements().filter_map(|x| Some(x.known()?.nearest().abs()));
                weights.rank() > 1
                    && weights.integers.is_some_and(|integers| integers.signed && integers.bits == 8)
                    && sizes.any(|size| size > MAX_SAFE_WEIGHT)
            })
        };
        let products = nodes.iter().filter(|node| ON_BYTES.contains(&&*node.op_type));
        let name = products.flat_map(|node| &node.input).find(may_saturate)?;
        nodes.iter().any(quantises).then(|| {
            format!(
                "on x86 without VNNI, onnxruntime may saturate sums with the int8 weights {name:?}, which no verdict \
                 covers; quantise to uint8 weights or with `reduce_range` to rule that out"
            )
        })
    }
}
