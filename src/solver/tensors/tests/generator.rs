//! Random convolutional networks as ONNX models, with every operator that has a form as layers.

use std::path::Path;

use fastrand::Rng;
use prost::Message;

use crate::network::{Interface, Model, proto};

/// A tensor's name, and its extents after the batch.
#[derive(Clone)]
struct Tensor(String, Vec<i64>);

struct Builder<'a> {
    rng: &'a mut Rng,
    scale: f32,
    is_plain: bool,
    graph: proto::Graph,
}

fn integers(name: &str, ints: &[i64]) -> proto::Attribute {
    proto::Attribute { name: name.into(), i: ints[0], ints: ints.into(), ..Default::default() }
}

/// With the usual one, a group of nearly equal elements would magnify all rounding errors.
fn wide_epsilon() -> proto::Attribute {
    proto::Attribute { name: "epsilon".into(), f: 0.25, ..Default::default() }
}

fn port(Tensor(name, shape): &Tensor) -> proto::ValueInfo {
    let dim = [1].iter().chain(shape).map(|&dim_value| proto::Dimension { dim_value }).collect();
    let tensor_type = Some(proto::TensorType { elem_type: 1, shape: Some(proto::Shape { dim }) });
    proto::ValueInfo { name: name.clone(), r#type: Some(proto::Type { tensor_type }) }
}

/// What follows the last layer.
#[derive(Clone, Copy)]
pub enum Head {
    None,
    /// The operator, on three scores.
    Normalised(&'static str),
    /// The sum of the positions of the highest channels.
    Count,
}

/// The weights of each convolution are up to `scale`.
pub fn random_model(rng: &mut Rng, scale: f32, head: Head) -> Model {
    let input = Tensor("x".into(), vec![rng.i64(1..=3), rng.i64(4..=7), rng.i64(4..=7)]);
    let mut builder = Builder {
        is_plain: rng.bool(),
        rng,
        scale,
        graph: proto::Graph { input: vec![port(&input)], ..Default::default() },
    };
    let mut x = builder.convolution(&input);
    for _ in 0..builder.rng.usize(1..=4) {
        x = if builder.is_plain { builder.activation(&x) } else { builder.with_products(&x) };
        x = builder.block(&x);
    }
    let output = match head {
        Head::None if builder.rng.u8(..4) == 0 => builder.activation(&x),
        Head::None => builder.scores(&x),
        Head::Normalised(operator) => {
            let scores = builder.scores(&x);
            builder.node(operator, &[&scores.0], Vec::new(), &scores.1)
        }
        Head::Count => {
            let labels = builder.node("ArgMax", &[&x.0], vec![integers("axis", &[1])], &[]);
            builder.node("ReduceSum", &[&labels.0], Vec::new(), &[1, 1, 1])
        }
    };
    builder.graph.output.push(port(&output));
    let opset_import = vec![proto::OperatorSet { domain: String::new(), version: 24 }];
    let bytes = proto::Model { graph: Some(builder.graph), opset_import }.encode_to_vec();
    Model::decode(Path::new("random"), &bytes, &Interface::default()).unwrap()
}

impl Builder<'_> {
    fn node(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attribute: Vec<proto::Attribute>,
        shape: &[i64],
    ) -> Tensor {
        let (name, input) =
            (format!("t{}", self.graph.node.len()), inputs.iter().map(|&name| name.into()).collect());
        let node = proto::Node {
            input,
            output: vec![name.clone()],
            op_type: operator.into(),
            attribute,
            ..Default::default()
        };
        self.graph.node.push(node);
        Tensor(name, shape.into())
    }

    fn store(&mut self, tensor: proto::Tensor) -> String {
        let name = format!("w{}", self.graph.initializer.len());
        self.graph.initializer.push(proto::Tensor { name: name.clone(), ..tensor });
        name
    }

    fn floats(&mut self, dims: &[i64], [low, high]: [f32; 2]) -> String {
        let float_data =
            (0..dims.iter().product()).map(|_: i64| low + (high - low) * self.rng.f32()).collect();
        self.store(proto::Tensor { dims: dims.into(), data_type: 1, float_data, ..Default::default() })
    }

    fn list(&mut self, values: &[i64]) -> String {
        self.store(proto::Tensor {
            dims: vec![values.len() as i64],
            data_type: 7,
            int64_data: values.into(),
            ..Default::default()
        })
    }

    /// A kernel that fits, its attributes, and the spatial extents of the result.
    fn window(&mut self, x: &Tensor, is_transposed: bool) -> (i64, Vec<proto::Attribute>, [i64; 2]) {
        let (kernel, stride) = (self.rng.i64(1..=x.1[1].min(x.1[2]).min(3)), self.rng.i64(1..=2));
        let [before, after] = [(); 2].map(|()| self.rng.i64(0..=kernel / 2));
        let [before, after] = if is_transposed { [before.min(kernel - 1), 0] } else { [before, after] };
        let extent = |own: i64| match is_transposed {
            true => (own - 1) * stride + kernel - before,
            false => (own + before + after - kernel) / stride + 1,
        };
        let attributes = [
            ("kernel_shape", &[kernel; 2][..]),
            ("strides", &[stride; 2]),
            ("pads", &[before, before, after, after]),
        ];
        (kernel, attributes.map(|(name, ints)| integers(name, ints)).into(), [extent(x.1[1]), extent(x.1[2])])
    }

    fn convolution(&mut self, x: &Tensor) -> Tensor {
        let is_transposed = x.1[1].max(x.1[2]) < 5 && self.rng.bool();
        let (kernel, mut attributes, [height, width]) = self.window(x, is_transposed);
        let groups = if self.rng.u8(..4) == 0 { x.1[0] } else { 1 };
        let filters = groups * self.rng.i64(1..=6 / groups.min(6));
        attributes.push(integers("group", &[groups]));
        let outer = if is_transposed { [x.1[0], filters / groups] } else { [filters, x.1[0] / groups] };
        let (weights, biases) = (
            self.floats(&[outer[0], outer[1], kernel, kernel], [-self.scale, self.scale]),
            self.floats(&[filters], [-0.3, 0.3]),
        );
        let operator = if is_transposed { "ConvTranspose" } else { "Conv" };
        self.node(operator, &[&x.0, &weights, &biases], attributes, &[filters, height, width])
    }

    fn activation(&mut self, x: &Tensor) -> Tensor {
        let operator = ["Relu", "Relu", "Relu", "Sigmoid", "Tanh", "LeakyRelu", "Clip"][self.rng.usize(..7)];
        let limits = [[-0.5, 0.0], [0.1, 0.8]].map(|range| self.floats(&[], range));
        let inputs = [&*x.0, &limits[0], &limits[1]];
        self.node(operator, &inputs[..if operator == "Clip" { 3 } else { 1 }], Vec::new(), &x.1)
    }

    /// Gates, normalisations and attention.
    fn with_products(&mut self, x: &Tensor) -> Tensor {
        let (&[channels, height, width], none) = (&x.1[..], Vec::new) else { unreachable!("it is an image") };
        let axis = self.rng.i64(1..=3);
        match self.rng.u8(..8) {
            0 => {
                let operator = ["Erf", "Gelu", "HardSigmoid", "HardSwish", "Swish"][self.rng.usize(..5)];
                self.node(operator, &[&x.0], none(), &x.1)
            }
            1 => {
                let (axes, operator) = (self.list(&[axis]), ["ReduceMean", "ReduceSum"][self.rng.usize(..2)]);
                let total = self.node(operator, &[&x.0, &axes], none(), &[]);
                let gate = self.node("Sigmoid", &[&total.0], none(), &[]);
                let operator = ["Add", "Sub", "Mul"][self.rng.usize(..3)];
                self.node(operator, &[&gate.0, &x.0], none(), &x.1)
            }
            2 => self.node("Softmax", &[&x.0], vec![integers("axis", &[axis])], &x.1),
            3 => {
                let [scale, bias] = [(); 2].map(|()| self.floats(&x.1[axis as usize - 1..], [-1.0, 1.0]));
                let (operator, count) =
                    [("LayerNormalization", 3), ("RMSNormalization", 2)][self.rng.usize(..2)];
                let inputs = &[&*x.0, &scale, &bias][..count];
                self.node(operator, inputs, vec![integers("axis", &[axis]), wide_epsilon()], &x.1)
            }
            4 => {
                let [scale, bias] = [(); 2].map(|()| self.floats(&[channels], [-1.0, 1.0]));
                let groups = integers("num_groups", &[if channels % 2 == 0 { 2 } else { 1 }]);
                match self.rng.bool() {
                    true => self.node(
                        "GroupNormalization",
                        &[&x.0, &scale, &bias],
                        vec![groups, wide_epsilon()],
                        &x.1,
                    ),
                    false => {
                        self.node("InstanceNormalization", &[&x.0, &scale, &bias], vec![wide_epsilon()], &x.1)
                    }
                }
            }
            5 => {
                let (two, shift) = (self.floats(&[], [2.0, 2.0]), self.floats(&[], [0.5, 2.0]));
                let square = self.node("Pow", &[&x.0, &two], none(), &x.1);
                let padded = self.node("Add", &[&square.0, &shift], none(), &x.1);
                let operator = ["Sqrt", "Reciprocal"][self.rng.usize(..2)];
                let divisor = self.node(operator, &[&padded.0], none(), &x.1);
                let dividend = if self.rng.bool() { &x.0 } else { &shift };
                self.node("Div", &[dividend, &divisor.0], none(), &x.1)
            }
            _ => {
                let token = self.floats(&[1, channels, 1, width], [-1.0, 1.0]);
                let tokens = self.node("Concat", &[&token, &x.0], vec![integers("axis", &[2])], &[]);
                let [queries, keys] = [x, &tokens].map(|own| {
                    let weights = self.floats(&[width, 2], [-0.7, 0.7]);
                    self.node("MatMul", &[&own.0, &weights], none(), &[])
                });
                let keys = self.node("Transpose", &[&keys.0], vec![integers("perm", &[0, 1, 3, 2])], &[]);
                let (scores, size) =
                    (self.node("MatMul", &[&queries.0, &keys.0], none(), &[]), self.floats(&[], [2.0, 2.0]));
                let root = self.node("Sqrt", &[&size], none(), &[]);
                let scaled = self.node("Div", &[&scores.0, &root.0], none(), &[]);
                let shares = self.node("Softmax", &[&scaled.0], none(), &[]);
                self.node("MatMul", &[&shares.0, &tokens.0], none(), &[channels, height, width])
            }
        }
    }

    fn block(&mut self, x: &Tensor) -> Tensor {
        let (&[channels, height, width], none) = (&x.1[..], Vec::new) else { unreachable!("it is an image") };
        let x = match self.rng.u8(..9) {
            kind @ (0 | 1) => {
                let (_, mut attributes, [height, width]) = self.window(x, false);
                attributes.extend((kind == 1).then(|| integers("count_include_pad", &[self.rng.i64(0..=1)])));
                self.node(
                    ["MaxPool", "AveragePool"][kind as usize],
                    &[&x.0],
                    attributes,
                    &[channels, height, width],
                )
            }
            2 => {
                let parts = [[-1.5, 1.5], [-1.0, 1.0], [-1.0, 1.0], [0.3, 2.0]]
                    .map(|range| self.floats(&[channels], range));
                self.node(
                    "BatchNormalization",
                    &[&x.0, &parts[0], &parts[1], &parts[2], &parts[3]],
                    none(),
                    &x.1,
                )
            }
            3 => {
                let shape = &[vec![], vec![channels, 1, 1], vec![width], x.1.clone()][self.rng.usize(..4)];
                let (constant, operator) =
                    (self.floats(shape, [0.5, 1.5]), ["Add", "Sub", "Mul", "Div"][self.rng.usize(..4)]);
                let is_first = operator == "Div" || self.rng.bool();
                self.node(
                    operator,
                    &if is_first { [&*x.0, &constant] } else { [&*constant, &x.0] },
                    none(),
                    &x.1,
                )
            }
            4 => {
                let (branch, operator) = (self.activation(x), ["Add", "Sub"][self.rng.usize(..2)]);
                self.node(operator, &[&x.0, &branch.0], none(), &x.1)
            }
            5 => {
                let branch = self.activation(x);
                self.node(
                    "Concat",
                    &[&branch.0, &x.0],
                    vec![integers("axis", &[1])],
                    &[2 * channels, height, width],
                )
            }
            6 => {
                let pads = self.list(&[0, 0, 1, 0, 0, 0, 0, 1]);
                let mode = proto::Attribute {
                    name: "mode".into(),
                    s: ["constant", "edge"][self.rng.usize(..2)].into(),
                    ..Default::default()
                };
                self.node("Pad", &[&x.0, &pads], vec![mode], &[channels, height + 1, width + 1])
            }
            7 => self.node(
                "Transpose",
                &[&x.0],
                vec![integers("perm", &[0, 3, 1, 2])],
                &[width, channels, height],
            ),
            _ => x.clone(),
        };
        self.convolution(&x)
    }

    fn scores(&mut self, x: &Tensor) -> Tensor {
        let (x, channels) = (self.activation(x), x.1[0]);
        let x = match self.rng.u8(..3) {
            1 => self.node("GlobalAveragePool", &[&x.0], Vec::new(), &[channels, 1, 1]),
            2 => {
                let axes = self.list(&[-1, 2]);
                self.node("ReduceMean", &[&x.0, &axes], vec![integers("keepdims", &[0])], &[channels])
            }
            _ => x,
        };
        let (length, by_rows) = (x.1.iter().product(), self.rng.bool());
        let flat = self.node("Flatten", &[&x.0], Vec::new(), &[length]);
        let (weights, biases) = (
            self.floats(&if by_rows { [3, length] } else { [length, 3] }, [-0.5, 0.5]),
            self.floats(&[3], [-0.5, 0.5]),
        );
        match by_rows {
            true => self.node("Gemm", &[&flat.0, &weights, &biases], vec![integers("transB", &[1])], &[3]),
            false => self.node("MatMul", &[&flat.0, &weights], Vec::new(), &[3]),
        }
    }
}
