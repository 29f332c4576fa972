use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use super::*;
use crate::formula::{Assignment, Formula, Node, Sum, Term, Value, Weights};
use crate::numbers::Number;

/// What `scripts/make_onnx_fixtures.py` got from onnxruntime.
#[derive(serde::Deserialize)]
struct Expected {
    inputs: Vec<f64>,
    outputs: Vec<ExpectedTensor>,
}

#[derive(serde::Deserialize)]
struct ExpectedTensor {
    shape: Vec<usize>,
    values: Vec<f64>,
}

fn fixtures() -> Vec<PathBuf> {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/onnx")).unwrap();
    let paths = folder.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().unwrap() == "onnx").collect::<BTreeSet<_>>().into_iter().collect()
}

fn decode(path: &Path) -> proto::Model {
    proto::Model::decode(&fs::read(path).unwrap()[..]).unwrap()
}

fn values_at(network: &Network, point: &[f64]) -> Vec<Value> {
    let mut formula = Formula::default();
    let (inputs, outputs) = network.declare(&mut formula);
    let point = point.iter().map(|&x| Value::Exact(Number::from_f64(x).unwrap()));
    let values = inputs.into_iter().zip(point).collect();
    formula.evaluate(&outputs, &Assignment { values, ..Assignment::default() })
}

#[test]
fn operators_agree_with_onnxruntime() {
    let mut wrong = Vec::new();
    for path in fixtures() {
        let expected: Expected =
            serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
        let network = Network::read(&path).unwrap();
        assert_eq!(network.outputs().len(), expected.outputs.len());
        let mut values = values_at(&network, &expected.inputs).into_iter();
        for (port, tensor) in network.outputs().iter().zip(expected.outputs) {
            let ours: Vec<_> = values.by_ref().take(port.size()).map(|value| value.enclosure()).collect();
            let is_near = |a: f64, b: f64| (a - b).abs() <= 1e-5 * b.abs().max(0.1);
            let agree = ours.iter().zip(&tensor.values).all(|(a, &b)| is_near(a.lo, b) && is_near(a.hi, b));
            if port.shape != tensor.shape || !agree {
                wrong.push(format!("{} of {}", port.name, path.display()));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_operator_has_a_fixture() {
    let nodes = fixtures().into_iter().flat_map(|path| decode(&path).graph.unwrap().node);
    let tested: BTreeSet<String> = nodes.map(|node| node.op_type).collect();
    assert_eq!(tested.into_iter().collect::<Vec<_>>(), operator_names());
}

fn fixture(name: &str) -> PathBuf {
    fixtures().into_iter().find(|path| path.file_stem().unwrap() == name).unwrap()
}

fn sums<'a>(formula: &'a Formula, terms: &[Term]) -> Vec<&'a Sum> {
    let sum = |&term| if let Node::Sum(sum) = formula.node(term) { &**sum } else { panic!("not a sum") };
    terms.iter().map(sum).collect()
}

fn share_weights(a: &Sum, b: &Sum) -> bool {
    matches!((&a.weights, &b.weights), (Weights::Doubles(a), Weights::Doubles(b)) if Arc::ptr_eq(a, b))
}

#[test]
fn a_dense_layer_is_one_row_for_each_neuron() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/benchmarks/etcs/etcs_2x12.onnx");
    let (network, mut formula) = (Network::read(Path::new(path)).unwrap(), Formula::default());
    let [(inputs, first), (_, second)] = [(); 2].map(|()| network.declare(&mut formula));
    // The inputs and their scaled copies, two layers of rows and sigmoids, and the outputs.
    assert_eq!(formula.size() - Formula::default().size(), 2 * (3 + 3 + 2 * (12 + 12) + 2));
    let (first, second) = (sums(&formula, &first), sums(&formula, &second));
    assert!(Arc::ptr_eq(&first[0].operands, &first[1].operands) && !first[0].constant.is_zero());
    assert!(share_weights(first[0], second[0]) && first[0].operands != second[0].operands);
    let error = network.apply(&mut formula, &inputs[1..]).unwrap_err();
    assert_eq!(error.to_string(), "the network takes 3 inputs, not 2");
}

#[test]
fn a_convolution_stays_sparse() {
    let mut formula = Formula::default();
    let (_, outputs) = Network::read(&fixture("convolution_11")).unwrap().declare(&mut formula);
    // The first case has two filters of 2 x 3 x 2 weights at four positions.
    let rows = sums(&formula, &outputs[..8]);
    assert!(rows.iter().all(|row| row.operands.len() == 12 && !row.constant.is_zero()));
    assert!(Arc::ptr_eq(&rows[0].operands, &rows[4].operands) && share_weights(rows[0], rows[3]));
}

#[test]
fn the_steps_of_a_recurrent_layer_share_their_weights() {
    let mut formula = Formula::default();
    let (_, outputs) = Network::read(&fixture("recurrent_14")).unwrap().declare(&mut formula);
    // The first case is an RNN of three inputs and two units, on three steps of two samples.
    let arguments: Vec<Term> = outputs[..12].iter().map(|&unit| formula.node(unit).operands()[0]).collect();
    let rows = sums(&formula, &arguments);
    assert_eq!([0, 4, 8].map(|row| rows[row].operands.len()), [3, 5, 5]);
    assert!(Arc::ptr_eq(&rows[4].operands, &rows[5].operands) && share_weights(rows[4], rows[8]));
}

#[test]
fn faults_of_recurrent_layers_name_their_cause() {
    fn set(node: &mut proto::Node, name: &str, i: i64, words: &[&str]) {
        let strings: Vec<String> = words.iter().map(|&word| word.into()).collect();
        let attribute =
            proto::Attribute { name: name.into(), i, s: words.concat(), strings, ..Default::default() };
        node.attribute.insert(0, attribute);
    }
    type Change = fn(&mut proto::Node);
    let cases: [(Change, &str); 10] = [
        (|node| set(node, "direction", 0, &["up"]), "unsupported direction \"up\""),
        (|node| set(node, "direction", 0, &["bidirectional"]), "[1, 2, 3] of `W`, in place of [2, 2, 3]"),
        (|node| set(node, "hidden_size", 5, &[]), "hidden_size = 5, for the shape [1, 2, 2]"),
        (|node| set(node, "activations", 0, &["Gelu"]), "unsupported activation \"Gelu\""),
        (|node| set(node, "activations", 0, &["Tanh"; 3]), "where 1 are needed"),
        (|node| set(node, "activations", 0, &["ScaledTanh"]), "a value of `activation_alpha` is missing"),
        (|node| set(node, "input_forget", 1, &[]), "unsupported attribute \"input_forget\""),
        (|node| set(node, "clip", 0, &[]), "clip = 0 is not valid"),
        (|node| node.input[1] = "x0".into(), "the input `W` must be constant"),
        (|node| node.input.extend([String::new(), "w2".into()]), "sequence_lens = "),
    ];
    for (change, expected) in cases {
        let message = altered("recurrent_14", |graph| change(&mut graph.node[0])).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

/// The one-layer fixture after a change, or the fault in it.
fn changed(change: impl FnOnce(&mut proto::Graph)) -> Result<Network, String> {
    altered("external_13", change)
}

fn altered(name: &str, change: impl FnOnce(&mut proto::Graph)) -> Result<Network, String> {
    let path = fixture(name);
    let mut model = decode(&path);
    change(model.graph.as_mut().unwrap());
    let (model, folder) = (model.into(), path.parent().map(Into::into));
    super::Origin { model, folder, interface: Interface::default() }
        .compile()
        .map_err(|fault| fault.to_string())
}

fn floats(name: &str, dims: &[i64], values: &[f32]) -> proto::Tensor {
    proto::Tensor {
        name: name.into(),
        dims: dims.into(),
        data_type: 1,
        float_data: values.into(),
        ..Default::default()
    }
}

fn node(operator: &str, inputs: &[&str], output: &str) -> proto::Node {
    let input = inputs.iter().map(|&name| name.into()).collect();
    proto::Node { op_type: operator.into(), input, output: vec![output.into()], ..Default::default() }
}

#[test]
fn division_by_a_constant_is_exact() {
    let network = changed(|graph| {
        graph.initializer = vec![floats("three", &[], &[3.0])];
        graph.node = vec![node("Div", &["x0", "three"], &graph.output[0].name)];
    });
    let third = Number::ONE.checked_div(&3.into()).unwrap();
    assert_eq!(
        values_at(&network.unwrap(), &[1.0, 3.0, 0.0]),
        [third, Number::ONE, Number::ZERO].map(Value::Exact)
    );
}

#[test]
fn a_normalisation_without_an_epsilon_is_unspecified_at_zero() {
    for operator in ["LayerNormalization", "RMSNormalization"] {
        let network = changed(|graph| {
            graph.initializer = vec![floats("scale", &[3], &[1.0; 3])];
            graph.node = vec![node(operator, &["x0", "scale"], &graph.output[0].name)];
            graph.node[0].attribute.push(proto::Attribute { name: "epsilon".into(), ..Default::default() });
        });
        let first_at = |point: [f64; 3]| values_at(network.as_ref().unwrap(), &point)[0].enclosure();
        assert!(!first_at([0.0; 3]).is_bounded(), "{operator}");
        assert!((first_at([2.0, -1.0, -1.0]).centre() - 2f64.sqrt()).abs() < 1e-12, "{operator}");
    }
}

#[test]
fn constants_that_only_the_formula_finds_stop_growing() {
    let network = changed(|graph| {
        graph.initializer = vec![floats("two", &[], &[2.0]), floats("three", &[], &[3.0])];
        graph.node =
            vec![node("Equal", &["x0", "x0"], "always"), node("Where", &["always", "three", "two"], "a0")];
        let name = |index: usize| format!("a{index}");
        graph.node.extend((0..60).map(|index| node("Mul", &[&name(index), &name(index)], &name(index + 1))));
        graph.output[0].name = name(60);
    });
    assert_eq!(values_at(&network.unwrap(), &[0.0; 3])[0].enclosure().lo, f64::MAX);
}

#[test]
fn faults_name_their_cause() {
    fn locate(graph: &mut proto::Graph, location: &str) {
        graph.initializer[0].external_data[0].value = location.into();
    }
    type Change = fn(&mut proto::Graph);
    let cases: [(Change, &str); 11] = [
        (|graph| graph.node[0].input[0] = "Gemm0_0".into(), "the tensor \"Gemm0_0\" depends on itself"),
        (|graph| graph.node[0].domain = "com.example".into(), "unsupported operator: com.example.Gemm"),
        (|graph| graph.node[0].attribute.push(Default::default()), "unsupported attribute \"\""),
        (|graph| graph.node[0].input[1] = "lost".into(), "gives the tensor \"lost\""),
        (|graph| graph.initializer[0].dims = vec![2, 3], "the shapes [1, 3] and [2, 3] do not fit"),
        (
            |graph| graph.initializer[1] = floats("w1", &[], &[f32::INFINITY]),
            "tensor \"w1\": a weight is inf",
        ),
        (|graph| graph.initializer[1] = floats("w1", &[1 << 20], &[1.0]), "but it holds 4 bytes"),
        (|graph| graph.initializer[1].dims = vec![1 << 50; 2], "is too large"),
        (|graph| graph.initializer[0].dims = vec![2, 2], "the length of its external data, in place of 16,"),
        (|graph| locate(graph, "lost.data"), "cannot read external data \"lost.data\""),
        (
            |graph| drop(graph.node.splice(..0, vec![node("Mul", &["w1", "w1"], "w1"); 60])),
            "value of a constant is too large",
        ),
    ];
    for (change, expected) in cases {
        let message = changed(change).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn only_the_needed_nodes_count_and_their_order_does_not() {
    let values = |change: fn(&mut proto::Graph)| values_at(&changed(change).unwrap(), &[1.0, 2.0, 3.0]);
    let shuffled = values(|graph| {
        graph.node[0].input[0] = "late".into();
        graph.node.extend([node("Det", &["late"], "unused"), node("Identity", &["x0"], "late")]);
    });
    assert_eq!(shuffled, values(|_| {}));
}

#[test]
fn a_refusal_lists_every_unsupported_operator() {
    let refusal = changed(|graph| {
        graph.node[0].input[0] = "c".into();
        graph.node.extend([node("Loop", &["x0"], "a"), node("Det", &["a"], "b"), node("Loop", &["b"], "c")]);
    });
    assert_eq!(refusal.unwrap_err(), "unsupported operators: Det, Loop");
}

#[test]
fn a_slice_at_a_computed_position_is_right_wherever_that_lies() {
    let network = Network::read(&fixture("gathering_18")).unwrap();
    let sum =
        network.outputs().iter().take_while(|port| !port.name.starts_with("ReduceSum")).map(Port::size).sum();
    // The input x4 is half the position, and the sliced tensor has three rows 1, 10, 100, 1000.
    let before: usize = network.inputs()[..4].iter().map(Port::size).sum();
    let cases =
        [(-9, 0), (-6, 1), (-4, 111), (-3, 0), (0, 111), (1, 1110), (2, 1100), (3, 1000), (4, 0), (50, 0)];
    for (start, row) in cases {
        let mut point = [1.0, 10.0, 100.0, 1000.0].repeat(3);
        point.resize(network.input_size(), 0.0);
        point[before] = f64::from(start) / 2.0;
        assert_eq!(values_at(&network, &point).swap_remove(sum), Value::Exact((3 * row).into()), "{start}");
    }
}

#[test]
fn an_infinity_that_does_not_fold_away_is_refused() {
    for (operator, operands) in [("Add", ["x0", "inf"]), ("Mul", ["x0", "inf"]), ("Sub", ["inf", "inf"])] {
        let fault = changed(|graph| {
            graph.initializer = vec![floats("inf", &[], &[f32::INFINITY])];
            graph.node = vec![node(operator, &operands, &graph.output[0].name)];
        });
        assert!(fault.unwrap_err().contains("makes a result infinite or NaN"), "{operator}");
    }
}

#[test]
fn half_precision_is_noted_where_a_runtime_would_round_to_it() {
    let cast = |input: &str, output: &str, i: i64| {
        let attribute = vec![proto::Attribute { name: "to".into(), i, ..Default::default() }];
        proto::Node { attribute, ..node("Cast", &[input], output) }
    };
    let noted = |change: &dyn Fn(&mut proto::Graph)| changed(change).unwrap().warnings().concat();
    assert_eq!(noted(&|_| {}), "");
    assert!(noted(&|graph| graph.node.insert(0, cast("x0", "x0", 16))).contains("in bfloat16"));
    let half_input = |graph: &mut proto::Graph| {
        graph.input[0].r#type.as_mut().unwrap().tensor_type.as_mut().unwrap().elem_type = 10;
    };
    assert!(noted(&half_input).contains("in float16"));
    let widened_weight = |graph: &mut proto::Graph| {
        let one = proto::Tensor { data_type: 10, int32_data: vec![0x3c00], ..floats("half", &[], &[]) };
        graph.initializer[1] = one;
        graph.node.insert(0, cast("half", "w1", 1));
    };
    assert_eq!(noted(&widened_weight), "");
}

#[test]
fn int8_weights_that_a_runtime_may_saturate_get_a_warning() {
    // The types are int8 and uint8. Weights that only widen never meet an integer kernel.
    for (data_type, weight, quantises, is_warned) in
        [(3, -65, true, true), (3, 64, true, false), (2, 255, true, false), (3, 127, false, false)]
    {
        let network = changed(|graph| {
            let weights = proto::Tensor { data_type, int32_data: vec![weight], ..floats("w", &[1, 1], &[]) };
            graph.initializer = vec![floats("s", &[], &[0.5]), weights];
            graph.node = vec![
                node("QuantizeLinear", &["x0", "s"], "q"),
                node("DequantizeLinear", &["q", "s"], "x"),
                node("DequantizeLinear", &["w", "s"], "v"),
                node("Mul", &[if quantises { "x" } else { "x0" }, "v"], &graph.output[0].name),
            ];
        });
        assert_eq!(
            network.unwrap().warnings_of_runtimes().concat().contains("saturate"),
            is_warned,
            "{weight}"
        );
    }
}

#[test]
fn an_input_with_a_default_varies_if_the_query_declares_every_input() {
    let mut model = decode(&fixture("external_13"));
    let graph = model.graph.as_mut().unwrap();
    graph.input.push(proto::ValueInfo { name: "b".into(), ..graph.input[0].clone() });
    graph.initializer = vec![floats("b", &[1, 3], &[1.0; 3])];
    graph.node = vec![node("Add", &["x0", "b"], &graph.output[0].name)];
    for (declared, point, sum) in [(1, &[2.0; 3][..], 3), (2, &[2.0; 6], 4)] {
        let interface = Interface { input_shapes: vec![vec![1, 3]; declared], ..Interface::default() };
        let network = Origin::decode(&model.encode_to_vec(), &interface).unwrap().compile().unwrap();
        assert_eq!(
            (network.input_size(), &values_at(&network, point)[0]),
            (point.len(), &Value::Exact(sum.into()))
        );
    }
}

#[test]
fn external_data_is_read_from_the_models_folder_and_no_other() {
    let (path, outer) = (fixture("external_13"), tempfile::tempdir().unwrap());
    let folder = outer.path().join("model");
    fs::create_dir_all(folder.join("weights")).unwrap();
    for place in ["outside.data", "model/own.data", "model/weights/below.data"] {
        fs::copy(path.with_extension("data"), outer.path().join(place)).unwrap();
    }
    let values_with = |location: &str| {
        let mut model = decode(&path);
        let entries =
            model.graph.as_mut().unwrap().initializer.iter_mut().flat_map(|tensor| &mut tensor.external_data);
        entries.filter(|entry| entry.key == "location").for_each(|entry| entry.value = location.into());
        fs::write(folder.join("net.onnx"), model.encode_to_vec()).unwrap();
        let network = Network::read(&folder.join("net.onnx")).map_err(|error| error.to_string());
        network.map(|network| values_at(&network, &[1.0, 2.0, 3.0]))
    };
    let absolute = outer.path().join("outside.data");
    let mut inside = vec!["own.data", "./own.data", "weights/below.data"];
    let mut outside = vec!["../outside.data", "weights/../../outside.data", absolute.to_str().unwrap()];
    #[cfg(unix)]
    {
        for (link, target) in [("near", "own.data"), ("far", "../outside.data"), ("up", "..")] {
            std::os::unix::fs::symlink(target, folder.join(link)).unwrap();
        }
        inside.push("near");
        outside.extend(["far", "up/outside.data"]);
    }
    let expected = values_at(&Network::read(&path).unwrap(), &[1.0, 2.0, 3.0]);
    for location in inside {
        assert_eq!(values_with(location).as_ref(), Ok(&expected), "{location}");
    }
    for location in outside {
        assert!(values_with(location).unwrap_err().ends_with("outside the model's folder"), "{location}");
    }
    assert!(values_with("weights").unwrap_err().ends_with("no regular file"));
}

fn integers(name: &str, values: &[i64]) -> proto::Tensor {
    proto::Tensor { data_type: 7, int64_data: values.into(), ..floats(name, &[values.len() as i64], &[]) }
}

/// Replaces the nodes by one on the input of shape [1, 3] and on these sizes.
fn sized(graph: &mut proto::Graph, operator: &str, inputs: &[&str], sizes: &[i64]) {
    graph.initializer.push(integers("sizes", sizes));
    graph.node = vec![node(operator, inputs, &graph.output[0].name)];
}

#[test]
fn sizes_past_the_limits_are_refused() {
    const MILLION: i64 = 1_000_000;
    const ELEMENTS: &str = "is too large: the limit is 16777216 elements";
    const NETWORK: &str = "the network is too large: the limit is";
    fn declare(graph: &mut proto::Graph, extents: &[i64]) {
        let dim = extents.iter().map(|&dim_value| proto::Dimension { dim_value }).collect();
        graph.input[0].r#type.as_mut().unwrap().tensor_type.as_mut().unwrap().shape =
            Some(proto::Shape { dim });
    }
    fn convolve(graph: &mut proto::Graph, pad: i64) {
        declare(graph, &[1; 4]);
        graph.node = vec![node("Conv", &["x0", "kernel"], &graph.output[0].name)];
        graph.node[0].attribute.push(proto::Attribute {
            name: "pads".into(),
            ints: vec![pad; 4],
            ..Default::default()
        });
        graph.initializer.push(floats("kernel", &[1; 4], &[1.0]));
    }
    type Change = fn(&mut proto::Graph);
    let cases: [(Change, &str); 14] = [
        (|graph| graph.initializer[0].dims = vec![MILLION; 2], "the limit is 268435456 weights"),
        (|graph| declare(graph, &[MILLION; 2]), ELEMENTS),
        (|graph| declare(graph, &[1; 33]), "the limit is 32 axes"),
        (|graph| sized(graph, "Reshape", &["x0", "sizes"], &[1; 33]), "the limit is 32 axes"),
        (
            |graph| sized(graph, "Unsqueeze", &["x0", "sizes"], &Vec::from_iter(0..MILLION)),
            "the limit is 32 axes",
        ),
        (|graph| sized(graph, "Expand", &["x0", "sizes"], &[MILLION, MILLION, 3]), ELEMENTS),
        (|graph| sized(graph, "ConstantOfShape", &["sizes"], &[MILLION; 2]), ELEMENTS),
        (|graph| sized(graph, "Resize", &["x0", "", "", "sizes"], &[MILLION / 10; 2]), ELEMENTS),
        (|graph| sized(graph, "Pad", &["x0", "sizes"], &[MILLION / 10; 4]), ELEMENTS),
        (|graph| convolve(graph, MILLION), ELEMENTS),
        (|graph| convolve(graph, 2000), NETWORK),
        // Each of these is small enough, but not all together.
        (
            |graph| {
                sized(graph, "Expand", &["x0", "sizes"], &[10_000, 3]);
                let name = &graph.output[0].name;
                graph.node.extend(vec![node("Identity", &[name], name); 2000]);
            },
            NETWORK,
        ),
        // 2^16 rows share their 2^16 operands and weights.
        (
            |graph| {
                declare(graph, &[1, 1 << 16]);
                graph.initializer = vec![
                    floats("w", &[1 << 16, 1], &vec![0.5; 1 << 16]),
                    floats("b", &[1 << 16], &vec![0.5; 1 << 16]),
                ];
                graph.node = vec![node("Gemm", &["x0", "w", "b"], &graph.output[0].name)];
            },
            NETWORK,
        ),
        // One node makes 8 kB of digits for each element.
        (
            |graph| {
                sized(graph, "Expand", &["base", "sizes"], &[MILLION]);
                graph.initializer.extend([floats("base", &[], &[0.1]), floats("exponent", &[], &[1000.0])]);
                graph.node.push(node("Pow", &[&graph.output[0].name, "exponent"], "power"));
                graph.output[0].name = "power".into();
            },
            NETWORK,
        ),
    ];
    for (index, (change, expected)) in cases.into_iter().enumerate() {
        let message = changed(change).unwrap_err();
        assert!(message.contains(expected), "{index}: {message}");
    }
}

#[test]
fn a_graph_of_too_many_parts_is_refused_before_it_is_decoded() {
    let field = |number: u8, content: &[u8]| {
        let mut field = vec![number << 3 | 2];
        prost::encode_length_delimiter(content.len(), &mut field).unwrap();
        [&field, content].concat()
    };
    let attributes = field(5, &[]).repeat(2_000_000);
    let fault = Origin::decode(&field(7, &field(1, &attributes)), &Interface::default()).unwrap_err();
    assert!(fault.to_string().starts_with("the graph is too large: the limit is 2000000"), "{fault}");
}
