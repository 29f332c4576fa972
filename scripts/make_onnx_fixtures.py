#!/usr/bin/env python3
"""Write the operator fixtures in tests/fixtures/onnx, with onnxruntime's values for them.

Each model holds the cases of one operator family at one opset, and each case is an output.
Tiny classifiers go to tests/fixtures/classifiers, and networks that need tensors to tests/fixtures/large.
The JSON file beside a model has the inputs, and the shape and values of each output. Needs onnxruntime.
Operators that are too new for it get their values from ONNX's reference implementation.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-not-found, import-untyped, unused-ignore]
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

FIXTURES = Path(__file__).resolve().parent.parent / "tests" / "fixtures"
LAST = 2**63 - 1
ML: Any = {"domain": "ai.onnx.ml"}
MICROSOFT: Any = {"domain": "com.microsoft"}
TEXTS = ["high", "low", "very low"]


class Model:
    """A graph in the making. Tensors go by their names."""

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.random = np.random.default_rng(opset)
        self.inputs: dict[str, Any] = {}
        self.nodes: list[onnx.NodeProto] = []
        self.stored: list[TensorProto] = []
        self.cases: list[str] = []

    def input(self, *shape: int) -> str:
        name = f"x{len(self.inputs)}"
        self.inputs[name] = (self.random.integers(-128, 129, shape) / 64).astype(np.float32)
        return name

    def store(self, tensor: TensorProto) -> str:
        tensor.name = f"w{len(self.stored)}"
        self.stored.append(tensor)
        return tensor.name

    def floats(self, values: Any, kind: type = np.float32) -> str:
        return self.store(numpy_helper.from_array(np.array(values, kind)))

    def ints(self, values: Any) -> str:
        return self.floats(values, np.int64)

    def weights(self, *shape: int, low: float = -1, kind: type = np.float32) -> str:
        return self.floats(self.random.uniform(low, 1, shape), kind)

    def node(self, operator: str, *inputs: str, results: int = 1, **attributes: Any) -> list[str]:
        names = [f"{operator}{len(self.nodes)}_{index}" for index in range(results)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names

    def op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.node(operator, *inputs, **attributes)[0]

    def case(self, operator: str, *inputs: str, **attributes: Any) -> None:
        self.cases += self.node(operator, *inputs, **attributes)

    def case_with(self, since: int, operator: str, x: str, lists: dict[str, Any], **attributes: Any) -> None:
        """A case whose lists are attributes before the opset `since`, and inputs from there on."""
        if self.opset < since:
            self.case(operator, x, **lists, **attributes)
        else:
            self.case(operator, x, *map(self.ints, lists.values()), **attributes)

    def save(self, folder: Path, name: str) -> None:
        ports = [helper.make_tensor_value_info(x, TensorProto.FLOAT, v.shape) for x, v in self.inputs.items()]
        outputs = [helper.make_empty_tensor_value_info(case) for case in self.cases]
        graph = helper.make_graph(self.nodes, name, ports, outputs, self.stored)
        versions = {"": self.opset} | {node.domain: 1 for node in self.nodes if node.domain}
        imports = [helper.make_opsetid(*entry) for entry in versions.items()]
        model = helper.make_model(graph, opset_imports=imports, ir_version=10)
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{name}_{self.opset}.onnx"
        data = path.with_suffix(".data")
        data.unlink(missing_ok=True)
        onnx.save(model, path, save_as_external_data=name == "external", location=data.name, size_threshold=0)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        runnable = steps_first(model) if name == "batch_first" else path
        is_too_new = name == "newest"
        session: Any = (
            ReferenceEvaluator(model) if is_too_new else onnxruntime.InferenceSession(runnable, options)
        )
        results = [as_numbers(result) for result in session.run(None, self.inputs)]
        point = [float(x) for values in self.inputs.values() for x in values.ravel()]
        tensors = [{"shape": y.shape, "values": [float(f"{v:.7g}") for v in y.ravel()]} for y in results]
        expected = {"inputs": point, "outputs": tensors}
        path.with_suffix(".json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


def as_numbers(result: Any) -> Any:
    """ZipMap's dictionaries as a tensor, and each of the TEXTS as its position."""
    if isinstance(result, list):
        return np.array([list(scores.values()) for scores in result])
    return np.vectorize(TEXTS.index)(result) if result.dtype == object else result


def steps_first(model: onnx.ModelProto) -> bytes:
    """onnxruntime refuses layout = 1, so it gets layout = 0 between the transpositions that define it."""
    nodes = []
    for node in model.graph.node:
        next(attribute for attribute in node.attribute if attribute.name == "layout").i = 0
        for index in [0, *range(5, len(node.input))]:
            outer, node.input[index] = node.input[index], f"{node.output[0]}_in{index}"
            nodes.append(helper.make_node("Transpose", [outer], [node.input[index]], perm=[1, 0, 2]))
        nodes.append(node)
        for index, outer in enumerate(list(node.output)):
            node.output[index] = f"{outer}_out"
            order = [1, 0, 2] if index else [2, 0, 1, 3]
            nodes.append(helper.make_node("Transpose", [node.output[index]], [outer], perm=order))
    graph = helper.make_graph(nodes, "", model.graph.input, model.graph.output, model.graph.initializer)
    twin = helper.make_model(graph, opset_imports=model.opset_import, ir_version=10)
    return bytes(twin.SerializeToString())


def activation(m: Model) -> None:
    x = m.input(2, 3)
    total = "Abs Atan Cos Elu Erf Exp Floor LeakyRelu Neg Relu Sigmoid Sin Softplus Tanh"
    for operator in total.split():
        m.case(operator, x)
    for operator in ("Log", "Sqrt", "Reciprocal"):
        m.case(operator, m.op("Exp", x))
    m.case("LeakyRelu", x, alpha=0.3)
    m.case("Elu", x, alpha=0.7)
    m.case("PRelu", x, m.weights(3))
    m.case("Mul", x, m.op("Sigmoid", x))
    m.case("Clip", x)
    if m.opset < 11:
        m.case("Clip", x, min=-0.5, max=0.75)
    else:
        m.case("Clip", x, m.floats(-0.5), m.floats(0.75))
        m.case("Clip", x, "", m.floats(0.25))
        m.case("Clip", x, m.floats(1), m.floats(-1))
    if m.opset >= 24:
        m.case("Gelu", x)
        m.case("Gelu", x, approximate="tanh")
        m.case("Swish", x, alpha=1.5)
        m.case("Softsign", x)
        m.case("HardSigmoid", x)
        m.case("HardSigmoid", x, alpha=0.7, beta=0.4)


def arithmetic(m: Model) -> None:
    x, y = m.input(2, 1, 3), m.input(2, 1)
    positive = m.op("Exp", y)
    for operator in ("Add", "Sub", "Mul", "Div", "Min", "Max"):
        m.case(operator, x, positive)
        m.case(operator, x, m.weights(3))
        m.case(operator, m.weights(), positive)
        m.case(operator, m.weights(2), m.weights(2))
    for operator in ("Sum", "Min", "Max"):
        m.case(operator, x, y, m.weights(3))
    m.case("Mul", x, x)
    m.case("Pow", y, m.floats([0, 1, 2, 3]))
    m.case("Pow", positive, m.floats([-2, -0.5, 0.5, 1.5, 0.3]))
    m.case("Pow", positive, y)
    m.case("Div", m.ints([7, -7, 7, -6]), m.ints([2, 2, -2, 3]))
    zero = m.op("Relu", m.op("Neg", positive))
    m.case("Pow", zero, m.floats(2.2))
    m.case("Pow", zero, m.op("Sum", zero, m.floats([0, 0.3])))
    m.case("Pow", m.op("Neg", positive), m.op("Add", zero, m.floats([-3, -2, 0, 1, 2])))
    m.case("Pow", m.op("Sub", zero, m.floats(1)), m.floats(2**31))


def integers(m: Model) -> None:
    x = m.op("Mul", m.input(2, 3), m.floats(1000))
    wide = m.op("Cast", x, to=TensorProto.INT64)
    for kind in (TensorProto.UINT8, TensorProto.INT8, TensorProto.UINT16, TensorProto.INT32):
        m.case("Cast", wide, to=kind)
    small = m.op("Cast", wide, to=TensorProto.INT8)
    m.case("Cast", small, to=TensorProto.UINT16)
    m.case("Neg", m.floats([-128, 5], np.int8))
    m.case("Abs", m.floats([-128, -5], np.int8))
    large = m.op("Mul", m.op("Cast", wide, to=TensorProto.INT32), m.floats(1 << 20, np.int32))
    for operator in ("Add", "Sub"):
        m.case(operator, large, m.floats([3 << 29, -(3 << 29), 1 << 30], np.int32))
    m.case("Mul", large, m.floats([2, -3, 5], np.int32))
    m.case("MatMul", large, m.floats([7, 5, 3], np.int32))


def logic(m: Model) -> None:
    x, y = m.input(2, 3), m.input(3)
    for operator in ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"):
        m.case(operator, x, m.op("Max", x, y))
    below, small = m.op("Less", x, y), m.op("Less", x, m.floats(0))
    m.case("And", below, small)
    m.case("Or", below, m.op("Not", small))
    m.case("Where", below, x, m.weights(2, 1))
    m.case("Where", m.op("Equal", m.ints([1, 2, 3]), m.ints(2)), x, y)
    for kind in (TensorProto.INT32, TensorProto.BOOL, TensorProto.DOUBLE):
        m.case("Cast", m.op("Relu", x) if kind == TensorProto.BOOL else x, to=kind)
    m.case("Div", m.op("Cast", m.ints([1, 3]), to=TensorProto.FLOAT), m.floats(2))


def constants(m: Model) -> None:
    x = m.input(2, 1, 3)
    m.case("Constant", value=numpy_helper.from_array(np.array([[1.5], [-2]], np.float32)))
    values: dict[str, Any] = {"float": 0.1, "floats": [0.5, 2.0], "int": -3, "ints": [4, 5]}
    for kind, value in values.items():
        m.case("Constant", **{f"value_{kind}": value})
    m.case("Shape", x)
    m.case("Shape", x, start=-2, end=9)
    m.case("ConstantOfShape", m.op("Shape", x))
    m.case("ConstantOfShape", m.ints([2]), value=numpy_helper.from_array(np.array([7], np.int64)))
    samples: dict[str, list[float]] = {
        "FLOAT": [0.1, -3], "DOUBLE": [0.1, -3], "FLOAT16": [0.1, -65504, 6e-8, 1e-5], "BFLOAT16": [0.1, -3],
        "INT8": [-128, 5], "UINT8": [255], "INT16": [-300], "INT32": [-70000], "INT64": [-(2**40)],
        "BOOL": [1, 0],
    }  # fmt: skip
    for name, numbers in samples.items():
        typed = helper.make_tensor("", getattr(TensorProto, name), [len(numbers)], numbers)
        raw = numpy_helper.from_array(numpy_helper.to_array(typed))
        for tensor in (typed, raw):
            m.case("Cast", m.store(tensor), to=TensorProto.DOUBLE)


def dense(m: Model) -> None:
    x, stack, vector = m.input(2, 3), m.input(2, 1, 3, 2), m.input(3)
    m.case("Gemm", x, m.weights(3, 4), m.weights(4))
    m.case("Gemm", x, m.weights(4, 3), m.weights(2, 1), transB=1, alpha=0.3, beta=-1.7)
    m.case("Gemm", x, m.weights(2, 4), transA=1)
    m.case("Gemm", m.weights(2, 2), x, x)
    m.case("Gemm", x, x, transB=1)
    m.case("Add", m.op("MatMul", x, m.weights(3, 2)), m.weights(2))
    m.case("MatMul", stack, m.weights(3, 2, 1))
    m.case("MatMul", m.weights(1, 3), stack)
    m.case("MatMul", x, stack)
    m.case("MatMul", vector, stack)
    m.case("MatMul", x, m.weights(3))
    m.case("MatMul", vector, vector)
    m.case("MatMul", m.weights(2, 2), m.weights(2, 2))
    m.case("MatMul", vector, m.op("Transpose", m.weights(2, 3)))
    m.case("MatMul", m.input(40), m.floats(np.eye(40, 2, -5)))
    m.case("MatMul", m.op("Cast", x, to=TensorProto.DOUBLE), m.weights(3, 2, kind=np.float64))


def recurrent(m: Model) -> None:
    steps, batch, inputs, hidden = 3, 2, 3, 2
    x = m.input(steps, batch, inputs)

    def parameters(operator: str, directions: int) -> list[str]:
        rows = {"RNN": 1, "GRU": 3, "LSTM": 4}[operator] * hidden
        return [m.weights(directions, *shape) for shape in [(rows, inputs), (rows, hidden), (2 * rows,)]]

    def case(operator: str, *operands: str, **attributes: Any) -> None:
        m.case(operator, *operands, results=3 if operator == "LSTM" else 2, hidden_size=hidden, **attributes)

    for operator, parts in {"RNN": 1, "GRU": 1, "LSTM": 2}.items():
        one, two = parameters(operator, 1), parameters(operator, 2)
        states = [m.input(2, batch, hidden) for _ in range(parts)]
        case(operator, x, *one[:2])
        case(operator, x, *one, direction="reverse", clip=0.6)
        case(operator, x, *one, "", *(m.weights(1, batch, hidden) for _ in range(parts)))
        case(operator, x, *two, m.floats([2, 3], np.int32), *states, direction="bidirectional")
        case(operator, m.weights(steps, batch, inputs), *one)
        # The first output is absent.
        m.nodes.append(helper.make_node(operator, [x, *one], ["", f"{operator}_last"], hidden_size=hidden))
        m.cases.append(f"{operator}_last")

    both: Any = {"direction": "bidirectional"}
    rnn, gru, lstm = (parameters(operator, 2) for operator in ("RNN", "GRU", "LSTM"))
    case("RNN", x, *rnn, activations=["Relu", "Sigmoid"], **both)
    case("RNN", x, *parameters("RNN", 1), activations=["Relu", "Tanh"])
    case("GRU", x, *gru, linear_before_reset=1, **both)
    case("GRU", x, *gru, linear_before_reset=1, clip=0.6, **both)
    case("GRU", x, *gru, activations=["HardSigmoid", "Elu", "Sigmoid", "LeakyRelu"], **both)
    case("LSTM", x, *lstm, "", "", "", m.weights(2, 3 * hidden), **both)
    case("LSTM", x, *lstm, input_forget=1, **both)
    names = ["HardSigmoid", "Softsign", "ScaledTanh", "Softplus", "ThresholdedRelu", "Affine"]
    values: Any = {"activation_alpha": [0.3, 1.5, 0.1, 0.7], "activation_beta": [0.4, 0.8, -0.2]}
    case("LSTM", x, *lstm, activations=names, **values, **both)


def batch_first(m: Model) -> None:
    x = m.input(2, 4, 1)
    for operator, gates in {"RNN": 1, "GRU": 3, "LSTM": 4}.items():
        states = [m.input(2, 2, 3) for _ in range(2 if operator == "LSTM" else 1)]
        parameters = [m.weights(2, 3 * gates, 1), m.weights(2, 3 * gates, 3), m.weights(2, 6 * gates)]
        attributes: Any = {"hidden_size": 3, "direction": "bidirectional", "layout": 1}
        m.case(operator, x, *parameters, "", *states, results=1 + len(states), **attributes)


def halves(m: Model) -> None:
    """The scores are x0 + x1 and x2 + x3."""
    m.case("MatMul", m.input(1, 4), m.floats([[1, 0], [1, 0], [0, 1], [0, 1]]))


def cnn(m: Model) -> None:
    features = m.op("Relu", m.op("Conv", m.input(1, 1, 6, 6), m.weights(2, 1, 3, 3), m.weights(2)))
    pooled = m.op("Flatten", m.op("MaxPool", features, kernel_shape=[2, 2], strides=[2, 2]))
    m.case("Softmax", m.op("Gemm", pooled, m.weights(8, 3)))


def vast(m: Model) -> None:
    """Too many multiplications for terms, though their operands are zero. The class is the mean's sign."""
    x, zero = m.input(1, 1, 32, 32), m.floats(np.full(256, -100))
    features = m.op("Relu", m.op("Conv", x, m.weights(256, 1, 1, 1), zero))
    kernels = m.op("Expand", m.floats(1), m.ints([256, 256, 3, 3]))
    nothing = m.op("Conv", m.op("Conv", features, kernels, pads=[1] * 4), m.weights(1, 256, 1, 1))
    mean = m.op("Flatten", m.op("GlobalAveragePool", m.op("Add", x, nothing)))
    m.case("MatMul", mean, m.floats([[-1, 1]]))


def transformer(m: Model) -> None:
    """Its two matrix products have two million summands."""
    channels = m.op("Conv", m.input(1, 1, 16, 8), m.floats(m.random.uniform(-0.2, 0.2, (64, 1, 1, 1))))
    keys = m.op("Reshape", channels, m.ints([1, 64, 128]))
    tokens = m.op("Transpose", keys, perm=[0, 2, 1])
    mixed = m.op("MatMul", m.op("Softmax", m.op("MatMul", tokens, keys)), tokens)
    m.case("MatMul", m.op("ReduceMean", mixed, axes=[1], keepdims=0), m.weights(64, 2))


def lstm(m: Model) -> None:
    parameters = [m.weights(1, 12, 4), m.weights(1, 12, 3), m.weights(1, 24)]
    _, last = m.node("LSTM", m.input(5, 1, 4), *parameters, results=2, hidden_size=3)
    m.case("Sigmoid", m.op("MatMul", last, m.floats([[3], [-2], [1]])))


def rnn(m: Model) -> None:
    """The state turns and shrinks, so its errors die out, while an enclosure of it grows at each step."""
    turn = 0.95 * np.linalg.qr(m.random.normal(size=(8, 8)))[0]
    parameters = [m.floats(m.random.uniform(-0.1, 0.1, (1, 8, 1))), m.floats([turn])]
    _, last = m.node("RNN", m.input(120, 1, 1), *parameters, results=2, hidden_size=8)
    m.case("MatMul", last, m.weights(8, 3))


def external(m: Model) -> None:
    m.case("Gemm", m.input(1, 3), m.weights(3, 2), m.weights(2))


def convolution(m: Model) -> None:
    x = m.input(1, 2, 4, 3)
    shared: list[dict[str, Any]] = [
        {},
        {"pads": [1, 0, 2, 1], "strides": [2, 1]},
        {"dilations": [1, 2], "pads": [0, 1, 0, 1]},
        {"auto_pad": "SAME_UPPER", "strides": [2, 1]},
        {"auto_pad": "SAME_LOWER", "strides": [2, 1]},
        {"auto_pad": "VALID", "kernel_shape": [3, 2]},
    ]
    for operator in ("Conv", "ConvTranspose"):
        for attributes in shared:
            m.case(operator, x, m.weights(2, 2, 3, 2), m.weights(2), **attributes)
        m.case(operator, m.input(2, 4, 3), m.weights(4, 2, 2), group=2)
        m.case(operator, m.input(1, 1, 2, 2, 3), m.weights(1, 1, 2, 1, 2))
    m.case("Conv", x, m.weights(3, 2, 1, 1), m.weights(3), pads=[0, 2, 0, 0])
    m.case("ConvTranspose", x, m.weights(2, 1, 2, 2), m.weights(1), strides=[3, 2], output_padding=[1, 0])
    m.case("ConvTranspose", x, m.weights(2, 1, 3, 3), strides=[2, 2], output_shape=[8, 6])


def pooling(m: Model) -> None:
    x = m.input(1, 2, 5, 4)
    shared: list[dict[str, Any]] = [
        {"kernel_shape": [2, 2], "strides": [2, 2]},
        {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 2, 1]},
        {"kernel_shape": [2, 3], "strides": [2, 2], "auto_pad": "SAME_UPPER"},
        {"kernel_shape": [2, 3], "strides": [2, 2], "auto_pad": "SAME_LOWER"},
        {"kernel_shape": [2, 3], "strides": [2, 2], "ceil_mode": 1},
        {"kernel_shape": [2, 3], "strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1},
        {"kernel_shape": [2, 2], "dilations": [3, 2]},
    ]
    for attributes in shared:
        m.case("MaxPool", x, **attributes)
        m.case("AveragePool", x, **attributes)
        m.case("AveragePool", x, count_include_pad=1, **attributes)
    m.case("GlobalAveragePool", x)
    m.case("GlobalMaxPool", x)


def reduction(m: Model) -> None:
    x = m.input(2, 3, 2)
    for operator, since in {"ReduceSum": 13, "ReduceMean": 18, "ReduceMin": 18, "ReduceMax": 18}.items():
        m.case(operator, x)
        m.case_with(since, operator, x, {"axes": [1]})
        m.case_with(since, operator, x, {"axes": [-1, 0]}, keepdims=0)
    if m.opset >= 13:
        m.case("ReduceSum", x, noop_with_empty_axes=1)


def normalisation(m: Model) -> None:
    x = m.input(2, 3, 2)
    for operator in ("Softmax", "LogSoftmax"):
        m.case(operator, x)
        for axis in (0, 1, -1):
            m.case(operator, x, axis=axis)
    m.case("MatMul", m.op("Softmax", x), m.weights(2, 1))
    statistics = [m.weights(3), m.weights(3), m.weights(3), m.weights(3, low=0)]
    m.case("BatchNormalization", x, *statistics)
    m.case("BatchNormalization", m.input(2, 3), *statistics, epsilon=0.1, momentum=0.5)


def layout(m: Model) -> None:
    x = m.input(2, 1, 3, 1)
    for operator in ("Identity", "Dropout", "Flatten", "Squeeze", "Transpose"):
        m.case(operator, x)
    for axis in (0, -2, 4):
        m.case("Flatten", x, axis=axis)
    m.case("Reshape", x, m.ints([0, -1]))
    m.case("Reshape", x, m.op("Concat", m.ints([-1]), m.op("Shape", m.input(2)), axis=0))
    m.case("Transpose", x, perm=[2, 0, 3, 1])
    m.case("Expand", x, m.ints([2, 1, 2]))
    m.case_with(13, "Squeeze", x, {"axes": [-1]})
    m.case_with(13, "Unsqueeze", x, {"axes": [5, 0]})


def indexing(m: Model) -> None:
    x = m.input(3, 4)
    m.case("Concat", x, m.weights(3, 1), x, axis=1)
    m.case("Concat", m.weights(1, 4), x, axis=0)
    m.case("Gather", x, m.ints(1))
    m.case("Gather", x, m.ints([[0, -1], [2, 0]]), axis=1)
    m.case_with(13, "Split", x, {"split": [1, 3]}, axis=1, results=2)
    m.case_with(10, "Slice", x, {"starts": [1, -3], "ends": [LAST, -1]})
    m.case_with(10, "Slice", x, {"starts": [3], "ends": [2], "axes": [1]})
    for mode in ("constant", "edge", "reflect"):
        m.case_with(11, "Pad", x, {"pads": [1, 2, 2, 0]}, mode=mode)
    m.case_with(11, "Pad", x, {"pads": [-1, 1, 1, -2]})
    if m.opset < 19:
        m.case("Split", x, results=3)
        m.case("Pad", x, pads=[0, 1, 0, 0], value=1.5)
        return
    m.case("Split", m.input(5), num_outputs=3, results=3)
    m.case("Pad", x, m.ints([1, 0]), m.floats(1.5), m.ints([-1]))
    m.case("Pad", x, m.ints([1, 0, 0, 2]), mode="wrap")
    for start, end, step in [(-1, -LAST - 1, -1), (9, 0, -2), (0, 9, 3), (-9, -9, -1)]:
        m.case("Slice", x, *(m.ints([value]) for value in (start, end, -1, step)))


def resize(m: Model) -> None:
    x = m.input(1, 1, 2, 4)
    if m.opset == 7:
        m.case("Upsample", x, scales=[1.0, 1.0, 2.0, 1.5])
    elif m.opset < 11:
        m.case("Upsample" if m.opset == 9 else "Resize", x, m.floats([1, 1, 2.5, 2]), mode="nearest")
    else:
        for transform in ("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"):
            for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"):
                modes: Any = {"coordinate_transformation_mode": transform, "nearest_mode": rounding}
                m.case("Resize", x, "", m.floats([1, 1, 1.5, 0.5]), **modes)
                m.case("Resize", x, "", "", m.ints([1, 7]), axes=[2, 3], **modes)


def infinities(m: Model) -> None:
    x, inf = m.input(1, 1, 3), float("inf")
    if m.opset < 11:
        m.case("Clip", x, min=0.0, max=inf)
        m.case("MaxPool", m.op("Pad", x, pads=[0, 0, 1, 0, 0, 1], value=-inf), kernel_shape=[2])
        return
    m.case("Clip", x, m.floats(-inf), m.floats(0.25))
    m.case("Clip", x, m.op("Neg", m.op("Constant", value_float=inf)), m.floats(inf))
    m.case("MaxPool", m.op("Pad", x, m.ints([0, 0, 1, 0, 0, 1]), m.floats(-inf)), kernel_shape=[2])
    m.case("Max", x, m.floats([-inf, 0, -inf]))
    m.case("Min", m.op("Cast", m.floats([inf, 0, inf], np.float16), to=TensorProto.FLOAT), x)
    m.case("Less", x, m.floats([inf, -inf, 0]))
    masked = m.op("Add", x, m.floats([0, -inf, 0]))
    for operator in ("Softmax", "Exp", "Relu", "Sigmoid", "Tanh", "Softplus", "ReduceMax"):
        m.case(operator, masked)
    filled = m.op("Where", m.floats([True, False, False], np.bool_), m.floats(-inf), x)
    m.case("Softmax", m.op("Div", filled, m.floats(2)))


def borders(m: Model) -> None:
    """Windows and crops that reach past the input, and the second results of operators."""
    x, image = m.input(1, 1, 2), m.input(2, 2, 3, 4)
    for pads in ([4, -3], [-3, 4], [-2, 1]):
        m.case("Pad", x, m.ints([0, 0, pads[0], 0, 0, pads[1]]), m.floats(0.5))
    for kernel, stride in ((3, 2), (4, 3)):
        window: Any = {"kernel_shape": [kernel], "strides": [stride], "ceil_mode": 1}
        m.case("MaxPool", x, **window)
        m.case("AveragePool", x, **window)
        m.case("AveragePool", x, count_include_pad=1, **window)
    m.case("AveragePool", m.input(1, 1, 3), kernel_shape=[2], strides=[2], ceil_mode=1, count_include_pad=1)
    for order in (0, 1):
        for source in (image, m.op("Relu", image), m.op("Sigmoid", image)):
            m.case("MaxPool", source, results=2, kernel_shape=[2, 2], pads=[1, 0, 0, 1], storage_order=order)
    m.case("Dropout", x, results=2)


def elementary(m: Model) -> None:
    x = m.input(2, 4)
    small, ties = (
        m.op("Div", x, m.floats(3)),
        m.op("Div", m.op("Floor", m.op("Mul", x, m.floats(4))), m.floats(2)),
    )
    for operator in ("Acos", "Asin", "Asinh", "Atanh", "Cosh", "Sinh", "Tan"):
        m.case(operator, small)
    m.case("Acosh", m.op("Add", x, m.floats(4)))
    for operator in ("Ceil", "Round", "Sign", "HardSwish", "Mish", "Selu", "IsNaN", "IsInf"):
        m.case(operator, ties)
    for operator in ("Celu", "ThresholdedRelu"):
        m.case(operator, ties, alpha=0.5)
    m.case("Shrink", ties, lambd=1.0, bias=0.25)
    m.case("PRelu", x, small)
    m.case("Mean", x, small, ties)
    m.case("Mod", x, m.floats(0.75), fmod=1)
    whole = m.op("CastLike", m.op("Mul", x, m.floats(5)), m.ints(0))
    m.case("Mod", whole, m.ints([3, -3, 2, 5]))
    for direction in ("LEFT", "RIGHT"):
        byte = m.op("Cast", m.op("Abs", whole), to=TensorProto.UINT8)
        m.case("BitShift", byte, m.floats([0, 1, 2, 6], np.uint8), direction=direction)
    m.case("Xor", m.op("Less", x, m.floats(0)), m.op("Less", m.op("Abs", x), m.floats(1)))


def newest(m: Model) -> None:
    x, y = m.input(2, 3), m.input(2, 3)
    m.case("Expm1", x)
    m.case("Log1p", m.op("Abs", x))
    m.case("GeGLU", x, y)
    m.case("SwiGLU", x, y)
    m.case("CumProd", x, m.ints(1), exclusive=1)


def statistics(m: Model) -> None:
    x = m.input(2, 4, 3, 2)
    m.case("LayerNormalization", x, m.weights(3, 2), m.weights(2), axis=-2, results=3)
    m.case("RMSNormalization", x, m.weights(2))
    m.case("InstanceNormalization", x, m.weights(4), m.weights(4), epsilon=0.01)
    m.case("GroupNormalization", x, m.weights(4), m.weights(4), num_groups=2)
    m.case("MeanVarianceNormalization", x)
    m.case("LRN", x, size=3, alpha=0.5)
    for p in (1, 2):
        m.case("LpNormalization", m.op("Relu", x), p=p)
        m.case("LpPool", x, kernel_shape=[2, 2], p=p + 1)
    for operator in ("ReduceL1", "ReduceL2", "ReduceLogSumExp", "ReduceProd", "ReduceSumSquare"):
        m.case(operator, x, m.ints([1, 3]))
    m.case("ReduceLogSum", m.op("Abs", x), m.ints([1]), keepdims=0)
    m.case("CumSum", x, m.ints(1), reverse=1, exclusive=1)


def ranking(m: Model) -> None:
    x = m.input(3, 5)
    for source in (x, m.op("Floor", x), m.op("Softmax", x)):
        m.case("Hardmax", source)
        for flag in (0, 1):
            m.case("ArgMax", source, axis=1, select_last_index=flag)
            m.case("ArgMin", source, keepdims=0, select_last_index=flag)
            m.case("TopK", source, m.ints([3]), largest=flag, results=2)
    m.case("GlobalLpPool", m.input(1, 2, 3), p=3)


def gathering(m: Model) -> None:
    x = m.input(3, 4)
    computed = m.op("Sub", m.op("ArgMax", m.input(2, 2, 3), axis=2, keepdims=0), m.ints(1))
    for indices in (m.ints([[0, -1], [2, 1]]), computed):
        m.case("Gather", x, indices, axis=1)
        m.case("GatherElements", x, indices)
        m.case("GatherND", x, indices)
        m.case("OneHot", indices, m.ints(3), m.floats([-1, 2]), axis=1)
        m.case("ScatterElements", x, indices, m.weights(2, 2), axis=1, reduction="add")
        m.case("ScatterND", x, indices, m.weights(2), reduction="max")
    m.case("GatherND", m.input(2, 3, 2), m.ints([[1], [2]]), batch_dims=1)
    # The first slice has the same length wherever it lies. The second has not, but its sum is one number.
    start = m.op("ArgMax", m.input(3))
    m.case("Slice", x, start, m.op("Add", start, m.ints(2)), m.ints([1]))
    start = m.op("Cast", m.op("Mul", m.input(1), m.floats(2)), to=TensorProto.INT64)
    m.case("ReduceSum", m.op("Slice", x, start, m.op("Add", start, m.ints(3)), m.ints([1])))
    m.case("Conv", m.input(1, 2, 3), m.input(2, 2, 2), m.weights(2), pads=[1, 0])


def rearranging(m: Model) -> None:
    x, image = m.input(3, 4), m.input(1, 4, 2, 2)
    m.case("Tile", x, m.ints([2, 1]))
    m.case("Trilu", x, m.ints(1))
    m.case("Trilu", x, upper=0)
    m.case("Compress", x, m.floats([0, 1, 1], np.bool_), axis=1)
    m.case("EyeLike", x, k=1)
    m.case("Range", m.op("Size", x), m.ints(2), m.ints(-4))
    m.case("NonZero", m.floats([[0, 2], [3, 0]]))
    m.case("SpaceToDepth", image, blocksize=2)
    for mode in ("DCR", "CRD"):
        m.case("DepthToSpace", m.input(1, 8, 1, 2), blocksize=2, mode=mode)
    for mode in ("linear", "cubic"):
        for transform in ("half_pixel", "align_corners", "asymmetric"):
            sizes = m.ints([1, 1, 2, 7])
            m.case(
                "Resize",
                m.input(1, 1, 3, 4),
                "",
                "",
                sizes,
                mode=mode,
                coordinate_transformation_mode=transform,
            )
    m.case("Einsum", x, m.weights(2, 4), equation="bi,oi->bo")
    m.case("Einsum", image, equation="...ii->...i")
    m.case("Einsum", image, x, m.weights(2), equation="abcd, eb, c")


def attention(m: Model) -> None:
    queries, keys, values = m.input(1, 3, 8), m.input(1, 3, 4), m.input(1, 3, 2)
    heads: Any = {"q_num_heads": 4, "kv_num_heads": 2}
    m.case("Attention", queries, keys, values, is_causal=1, **heads)
    m.case("Attention", queries, keys, values, m.weights(3, 3), scale=0.5, **heads)


def quantisation(m: Model) -> None:
    def grid(scale: Any, zero: Any, kind: type = np.uint8) -> list[str]:
        return [m.floats(scale), m.floats(zero, kind)]

    def levels(*shape: int, kind: type = np.uint8) -> str:
        return m.floats(m.random.integers(0, 100, shape), kind)

    x, own, result = m.input(2, 4), grid(1 / 32, 40), grid(0.071, 100)
    q = [m.op("QuantizeLinear", x, *own), *own]
    image = [m.op("Reshape", q[0], m.ints([1, 2, 2, 2])), *own]
    m.case("DequantizeLinear", *q)
    m.case("QuantizeLinear", x, *grid([0.011, 0.31], [0, -5], np.int8), axis=0)
    m.case("DequantizeLinear", levels(2, 4), m.weights(2, 2), block_size=2)
    m.case("DynamicQuantizeLinear", x, results=3)
    m.case("MatMulInteger", q[0], levels(4, 3), own[1], levels(3))
    m.case("ConvInteger", image[0], levels(2, 2, 2, 2), own[1], pads=[1, 0, 0, 1])
    columns = grid([0.011, 0.023, 0.007], [50] * 3)
    m.case("QLinearMatMul", *q, levels(4, 3), *columns, *result)
    m.case("QLinearConv", *image, levels(3, 2, 1, 2), *columns, *result, levels(3, kind=np.int32))
    m.case("QGemm", *q, levels(3, 4), *columns, levels(3, kind=np.int32), *result, transB=1, **MICROSOFT)
    other = [levels(2, 4), *grid(0.013, 7)]
    for operator in ("QLinearAdd", "QLinearMul"):
        m.case(operator, *q, *other, *result, **MICROSOFT)
    m.case("QLinearConcat", *result, *q, *other, axis=0, **MICROSOFT)
    m.case("QLinearSigmoid", *q, *result, **MICROSOFT)
    m.case("QLinearLeakyRelu", *q, *result, alpha=0.25, **MICROSOFT)
    m.case("QLinearSoftmax", *q, *grid(1 / 256, 0), axis=-1, opset=13, **MICROSOFT)
    m.case("QLinearGlobalAveragePool", *image, *result, channels_last=0, **MICROSOFT)
    m.case("QLinearAveragePool", *image, *result, kernel_shape=[1, 2], **MICROSOFT)


def classical(m: Model) -> None:
    x = m.input(3, 2)
    m.case("Scaler", x, offset=[1.0, -2.0], scale=[0.5, 3.0], **ML)
    m.case("Binarizer", x, threshold=0.25, **ML)
    m.case("Imputer", m.op("Relu", x), imputed_value_floats=[5.0, 6.0], replaced_value_float=0.0, **ML)
    m.case("ArrayFeatureExtractor", x, m.ints([1, 1, 0]), **ML)
    m.case("FeatureVectorizer", x, x, inputdimensions=[2, 2], **ML)
    for norm in ("MAX", "L1", "L2"):
        m.case("Normalizer", x, norm=norm, **ML)
    linear: Any = {"coefficients": [1.0, 0.5, -1.0, 0.25, 0.0, -1.0], "intercepts": [0.0, 0.5, 0.25], **ML}
    m.case("LinearRegressor", x, targets=3, **linear)
    for transform in ("NONE", "LOGISTIC", "SOFTMAX"):
        m.case(
            "LinearClassifier", x, classlabels_ints=[2, 3, 7], post_transform=transform, results=2, **linear
        )
    m.case("ZipMap", m.cases[-1], classlabels_int64s=[2, 3, 7], **ML)
    m.cases.append(m.node("LinearClassifier", x, classlabels_strings=TEXTS, results=2, **linear)[0])


def logit(m: Model) -> None:
    """The one output is x0 - x1."""
    m.case("MatMul", m.input(1, 2), m.floats([[1], [-1]]))


def softmax(m: Model) -> None:
    """The logits are x0, x1 and 0.5."""
    m.case("Softmax", m.op("Gemm", m.input(1, 2), m.floats(np.eye(2, 3)), m.floats([0, 0, 0.5])))


def labelled(m: Model) -> None:
    """As skl2onnx writes an MLP: a label, and the probabilities of `softmax`."""
    softmax(m)
    probabilities = m.cases.pop()
    label = m.op(
        "ArrayFeatureExtractor", m.floats(TEXTS, object), m.op("ArgMax", probabilities, axis=1), **ML
    )
    m.case("Reshape", label, m.ints([-1]))
    m.case("ZipMap", probabilities, classlabels_strings=TEXTS, **ML)


# Each family, at the opsets between which its operators changed.
FAMILIES: dict[Callable[[Model], None], Sequence[int]] = {
    activation: [9, 24],
    arithmetic: [14],
    attention: [23],
    batch_first: [14],
    borders: [22],
    classical: [13],
    constants: [15],
    convolution: [11],
    dense: [13],
    elementary: [22],
    external: [13],
    gathering: [18],
    indexing: [9, 19],
    infinities: [9, 19],
    integers: [14],
    layout: [11, 13],
    logic: [16],
    newest: [29],
    normalisation: [11, 15],
    pooling: [22],
    quantisation: [21],
    ranking: [13],
    rearranging: [19],
    recurrent: [14],
    reduction: [11, 18],
    resize: [7, 9, 10, 19],
    statistics: [23],
}


def main() -> None:
    onnxruntime.set_default_logger_severity(3)
    for family, opsets in FAMILIES.items():
        for opset in opsets:
            model = Model(opset)
            family(model)
            model.save(FIXTURES / "onnx", family.__name__)
    for classifier in (halves, logit, softmax, labelled, cnn, lstm, rnn):
        model = Model(14)
        classifier(model)
        model.save(FIXTURES / "classifiers", classifier.__name__)
    for network in (vast, transformer):
        model = Model(14)
        network(model)
        model.save(FIXTURES / "large", network.__name__)


if __name__ == "__main__":
    main()
