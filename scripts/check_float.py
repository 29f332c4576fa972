#!/usr/bin/env python3
"""Holds `--arithmetic float` against onnxruntime, on seeded random networks.

The networks have cancelling sums and extreme scales. Each runs at one point, with onnxruntime's optimisations
on and off. Every value must lie within the enclosure that a counterexample there states, and no query for
exactly that value on a box around the point may be `unsat`.

`--store DIR` writes the networks and the values as fixtures, and `--library` measures library functions.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import ModelProto, helper, numpy_helper

Array = NDArray[Any]
LEVELS = [
    onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL,
    onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
]
ACTIVATIONS = [
    "Relu",
    "Sigmoid",
    "Tanh",
    "LeakyRelu",
    "Elu",
    "Softplus",
    "Softsign",
    "HardSwish",
    "Gelu",
    "Erf",
    "Mish",
]


class Builder:
    """A random network that grows layer by layer."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.dtype = np.float16 if seed % 2 else np.float32
        self.decades = 1.5 if seed % 2 else 12
        self.nodes: list[Any] = []
        self.weights: list[Any] = []
        self.width = self.inputs = int(self.rng.choice([1, 2, 3, 8, 20]))
        self.last = "x"
        self.point = self.numbers(1, self.width)

    def numbers(self, *shape: int) -> Array:
        """They have one scale or many, and may be tiny, nearly equal, or opposite in pairs."""
        values = self.rng.normal(size=shape)
        kind = self.rng.integers(10)
        if kind == 0:
            values *= 10 ** self.rng.uniform(-self.decades, self.decades, size=shape)
        elif kind == 1:
            values *= 10 ** self.rng.uniform(-self.decades, self.decades)
        elif kind == 2:
            values = (1 + values / 1000) * 10 ** self.rng.uniform(0, self.decades / 2)
        elif kind == 3:
            values = (
                np.where(self.rng.random(shape) < 0.5, 1, -1) * 10 ** self.rng.uniform(0, self.decades / 2)
                + values
            )
        elif kind == 4 and self.rng.random() < 0.5:
            values *= float(np.finfo(self.dtype).tiny) * 10 ** self.rng.uniform(-2, 2)
        return values.astype(self.dtype)

    def node(self, operator: str, *operands: str | Array, **attributes: Any) -> str:
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                self.weights.append(numpy_helper.from_array(operand, f"w{len(self.weights)}"))
            names.append(operand if isinstance(operand, str) else self.weights[-1].name)
        self.last = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [self.last], **attributes))
        return self.last

    def dense(self) -> None:
        before, self.width = self.width, int(self.rng.choice([1, 2, 5, 17]))
        weights, bias = self.numbers(before, self.width), self.numbers(self.width)
        if self.rng.random() < 0.5:
            self.node("Add", self.node("MatMul", self.last, weights), bias)
        else:
            self.node("Gemm", self.last, weights, bias, alpha=float(self.rng.choice([1, 1, 0.3])))

    def convolution(self) -> None:
        image = self.node("Reshape", self.last, np.array([1, 1, 1, self.width]))
        self.node("Conv", image, self.numbers(2, 1, 1, 3), self.numbers(2), pads=[0, 1, 0, 1])
        self.node("BatchNormalization", self.last, *(self.numbers(2) for _ in range(3)), abs(self.numbers(2)))
        self.node("Flatten", self.last)
        self.width *= 2

    def residual(self) -> None:
        skipped = self.last
        self.node("Add", self.node("MatMul", skipped, self.numbers(self.width, self.width)), skipped)

    def scaling(self) -> None:
        self.node("Sub", self.last, self.numbers(self.width))
        factors = self.numbers(self.rng.choice([1, self.width]))
        self.node(
            self.rng.choice(["Div", "Mul"]), self.last, np.where(factors == 0, 1, factors).astype(self.dtype)
        )

    def normalisation(self) -> None:
        self.node("LayerNormalization", self.last, self.numbers(self.width), self.numbers(self.width))

    def gate(self) -> None:
        self.node("Mul", self.last, self.node("Sigmoid", self.last))

    def activation(self) -> None:
        self.node(self.rng.choice(ACTIVATIONS[: 3 if self.rng.random() < 0.6 else None]), self.last)

    def build(self) -> ModelProto:
        others = [self.convolution, self.residual, self.scaling, self.normalisation, self.gate]
        for _ in range(self.rng.integers(1, 4)):
            if self.rng.random() < 0.5:
                others[self.rng.integers(len(others))]()
            self.dense()
            if self.rng.random() < 0.8:
                self.activation()
        if self.rng.random() < 0.2:
            self.node(self.rng.choice(["Softmax", "LogSoftmax"]), self.last)
        return model(self.nodes, self.weights, self.dtype, [1, self.inputs], self.last)


def model(nodes: list[Any], weights: list[Any], dtype: Any, shape: list[int], output: str) -> ModelProto:
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    ports = [
        helper.make_tensor_value_info("x", code, shape),
        helper.make_tensor_value_info(output, code, None),
    ]
    graph = helper.make_graph(nodes, "random", ports[:1], ports[1:], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)


def run(network: ModelProto, point: Array, level: Any) -> Array:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.log_severity_level, options.intra_op_num_threads = level, 4, 1
    outputs = onnxruntime.InferenceSession(network.SerializeToString(), options).run(None, {"x": point})
    return np.ravel(outputs[0])


def ask(
    binary: str, network: Path, point: Array, radius: float, outputs: int, wanted: list[float]
) -> dict[str, Any]:
    """Whether the first outputs can have the `wanted` values, where each input may move by this share."""
    ranges = {
        f"X_{i}": (x - radius * abs(x), x + radius * abs(x)) for i, x in enumerate(map(float, point.flat))
    }
    lines = [f"(declare-const {name} Real)" for name in [*ranges, *(f"Y_{i}" for i in range(outputs))]]
    ranges |= {f"Y_{i}": (y, y) for i, y in enumerate(wanted)}
    lines += [
        f"(assert (<= {Decimal(low):f} {name} {Decimal(high):f}))" for name, (low, high) in ranges.items()
    ]
    flags = ["--arithmetic=float", "--json", "--threads=1", "--timeout=0.3" if wanted else "--timeout=10"]
    command = [binary, "verify", "-", "--network", str(network), *flags]
    answer: dict[str, Any] = json.loads(subprocess.check_output(command, input="\n".join(lines), text=True))
    return answer


def judge(binary: str, network: Path, point: Array, runs: list[list[float]], radius: float) -> str:
    found = ask(binary, network, point, 0, len(runs[0]), [])["model"]
    ends = [
        found[f"Y_{i}"] if isinstance(found[f"Y_{i}"], list) else [found[f"Y_{i}"]] * 2
        for i in range(len(runs[0]))
    ]
    if all(end == [None, None] for end in ends):
        return "may overflow"
    for values in runs:
        if not all(None not in end and end[0] <= y <= end[1] for y, end in zip(values, ends, strict=True)):
            return f"OUTSIDE: {values} and {ends}"
        if ask(binary, network, point, radius, len(values), values)["verdict"] == "unsat":
            return f"REFUTED: {values}"
    return "within"


def examine(binary: str, network: ModelProto, path: Path, point: Array, radius: float) -> str:
    """Writes the network to `path` and onnxruntime's values beside it, and judges those."""
    path.write_bytes(network.SerializeToString())
    runs = [list(map(float, run(network, point, level))) for level in LEVELS]
    finite = [[y if math.isfinite(y) else None for y in values] for values in runs]
    stored = {"inputs": list(map(float, point.flat)), "outputs": finite}
    path.with_suffix(".json").write_text(json.dumps(stored) + "\n")
    return judge(binary, path, point, runs[: 1 if runs[0] == runs[1] else 2], radius)


def measure_library() -> None:
    """Prints each function's largest error in the units of `--library-error`."""
    rng = np.random.default_rng(0)
    points = np.concatenate(
        [rng.uniform(-20, 20, 200_000), rng.normal(size=100_000) * 10 ** rng.uniform(-8, 9, 100_000)]
    )
    relative: dict[str, Callable[[Array], Array]] = {
        "Exp": np.exp,
        "Sqrt": np.sqrt,
        "Reciprocal": np.reciprocal,
    }
    others: dict[str, Callable[[Array], Array]] = {
        "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
        "Softplus": lambda x: np.logaddexp(0, x),
        "Erf": np.vectorize(math.erf),
        **{
            "Tanh": np.tanh,
            "Log": np.log,
            "Sin": np.sin,
            "Cos": np.cos,
            "Atan": np.arctan,
            "Asin": np.arcsin,
        },
    }
    for dtype in np.float16, np.float32, np.float64:
        x, limits, errors = points.astype(dtype), np.finfo(dtype), {}
        for name, function in (relative | others).items():
            try:
                y = run(model([helper.make_node(name, ["x"], ["y"])], [], dtype, [len(x)], "y"), x, LEVELS[1])
            except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:
                continue
            exact = function(x.astype(np.longdouble))
            units = (abs(y - exact) - limits.tiny) / (limits.eps * (abs(exact) + (name in others)))
            errors[name] = round(
                float(np.nanmax(units[np.isfinite(x) & (abs(exact) < limits.max * 0.99)])), 2
            )
        print(dtype.__name__, errors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", default="target/release/icpsolve")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--store", type=Path)
    parser.add_argument("--library", action="store_true")
    arguments = parser.parse_args()
    np.seterr(all="ignore")
    if arguments.library:
        measure_library()
        return 0
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(arguments.first, arguments.first + arguments.count):
            builder = Builder(seed)
            network, path = builder.build(), (arguments.store or Path(scratch)) / f"{seed}.onnx"
            result = examine(arguments.binary, network, path, builder.point, [0, 1e-4][seed // 2 % 2])
            counts[result.split(":")[0]] += 1
            if ":" in result:
                print(seed, [node.op_type for node in network.graph.node], result, flush=True)
    print(dict(counts))
    return int(counts["OUTSIDE"] + counts["REFUTED"] > 0)


if __name__ == "__main__":
    sys.exit(main())
