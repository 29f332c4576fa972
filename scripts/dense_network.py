"""A chain of dense ONNX layers in NumPy, with gradients. It shares nothing with the solver."""

# mypy: disable-error-code="import-untyped, import-not-found"

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
import onnxruntime

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
# Takes gradients by a layer's outputs to gradients by its inputs.
Pullback: TypeAlias = Callable[[Array], Array]
# Takes a batch of flat rows.
Layer: TypeAlias = Callable[[Array], tuple[Array, Pullback]]

RESHAPES = ("Flatten", "Reshape", "Squeeze", "Unsqueeze", "Identity")


class Unsupported(Exception):
    """The network or property is of a kind that this attack does not read."""


def relu(x: Array) -> tuple[Array, Pullback]:
    return np.maximum(x, 0), lambda gradient: gradient * (x > 0)


def sigmoid(x: Array) -> tuple[Array, Pullback]:
    # Unlike y(1 - y), this slope keeps a direction where the neuron is saturated.
    tail = np.exp(-np.minimum(np.abs(x), 25))
    return np.where(x > 0, 1, tail) / (1 + tail), lambda gradient: gradient * tail / (1 + tail) ** 2


def tanh(x: Array) -> tuple[Array, Pullback]:
    y, pullback = sigmoid(2 * x)
    return 2 * y - 1, lambda gradient: 4 * pullback(gradient)


def dense(weights: Array, bias: Array | float) -> Layer:
    return lambda x: (x @ weights + bias, lambda gradient: gradient @ weights.T)


def scaled(factor: Array | float, offset: Array | float) -> Layer:
    return lambda x: (x * factor + offset, lambda gradient: gradient * factor)


def layer(node: onnx.NodeProto, current: str, values: dict[str, Array]) -> Layer:
    """The node as a function of the tensor `current`. Its other operands are constants."""
    options = {option.name: onnx.helper.get_attribute_value(option) for option in node.attribute}
    constants = [values[name] for name in node.input if name and name != current]
    shape, is_first = values[node.output[0]].shape, node.input[0] == current
    is_row = values[current].shape[-1:] == (values[current].size,) and not options.get("transA")
    keeps_size = values[current].size == values[node.output[0]].size

    def flat(constant: Array) -> Array:
        return np.broadcast_to(constant, shape).ravel()

    match node.op_type, constants:
        case "Relu" | "Sigmoid" | "Tanh", []:
            return {"Relu": relu, "Sigmoid": sigmoid, "Tanh": tanh}[node.op_type]
        case "Gemm" | "MatMul", [weights, *bias] if is_first and is_row and weights.ndim == 2:
            weights = options.get("alpha", 1) * (weights.T if options.get("transB") else weights)
            return dense(weights, options.get("beta", 1) * flat(bias[0]) if bias else 0)
        case "Add", [constant] if keeps_size:
            return scaled(1, flat(constant))
        case "Sub", [constant] if keeps_size:
            return scaled(1, -flat(constant)) if is_first else scaled(-1, flat(constant))
        case "Mul", [constant] if keeps_size:
            return scaled(flat(constant), 0)
        case "Div", [constant] if keeps_size and is_first:
            return scaled(1 / flat(constant), 0)
    raise Unsupported(f"this use of {node.op_type}")


class Network:
    def __init__(self, path: Path) -> None:
        model = onnx.load(path)
        graph, self.output = model.graph, model.graph.output[0].name
        # One run that gives every tensor yields all shapes and all computed constants.
        inner = [name for node in graph.node for name in node.output if name != self.output]
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self.runtime = onnxruntime.InferenceSession(model.SerializeToString(), options)
        port, *others = self.runtime.get_inputs()
        if others or port.type != "tensor(float)":
            raise Unsupported("inputs other than one float32 tensor")
        shape = [size if isinstance(size, int) and size > 0 else 1 for size in port.shape]
        self.input, self.blank = port.name, np.zeros(shape, np.float32)
        values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        values[self.input] = self.blank
        names = [*inner, self.output]
        values |= zip(names, self.runtime.run(names, {self.input: self.blank}), strict=True)
        self.inputs, self.outputs = self.blank.size, values[self.output].size

        self.layers: list[Layer] = []
        chain = [self.input]
        for node in graph.node:
            varying = [name for name in node.input if name in chain]
            if not varying or node.op_type == "Shape":
                continue
            if varying != chain[-1:]:
                raise Unsupported("a network that branches")
            if node.op_type not in RESHAPES:
                self.layers.append(layer(node, chain[-1], values))
            chain.append(node.output[0])
        if chain[-1] != self.output:
            raise Unsupported("an output that is not the last layer")

    def __call__(self, x: Array) -> tuple[Array, Pullback]:
        pullbacks = []
        for step in self.layers:
            x, pullback = step(x)
            pullbacks.append(pullback)

        def pull_back(gradient: Array) -> Array:
            for pullback in reversed(pullbacks):
                gradient = pullback(gradient)
            return gradient

        return x, pull_back

    def replay(self, point: Array) -> Array:
        """The outputs at one point, by onnxruntime."""
        return np.ravel(self.runtime.run([self.output], {self.input: point.reshape(self.blank.shape)})[0])
