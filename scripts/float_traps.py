#!/usr/bin/env python3
"""Small models on which onnxruntime strays further from the real numbers than a plain error analysis expects.

Each is held against `--arithmetic float` as in `check_float.py`. `--store DIR` writes them as fixtures.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from check_float import examine

# Each has its input, and the nodes from `x` to `y` in ONNX's text format.
TRAPS: dict[str, tuple[str, list[float], str]] = {
    "cast_after_dropout": (
        "double",
        [0.1],
        "r = Constant<value=float{0}>() d = Dropout(x, r) f = Floor(d) c = Constant<value=double{0.1}>()"
        "s = Max(f, c) y = Cast<to=1>(s)",
    ),
    "cast_of_tiny_constant": (
        "float",
        [1],
        "c = Constant<value=double{1e-60}>() s = Cast<to=1>(c) g = Sign(s) y = Mul(x, g)",
    ),
    "cast_beyond_int32": ("float", [3e9], "n = Cast<to=6>(x) y = Cast<to=11>(n)"),
    "divisor_that_underflows": (
        "float16",
        [2**-14],
        "c = Constant<value=float{1e-8}>() d = Cast<to=10>(c) y = Div(x, d)",
    ),
    "whole_power_above_doubles": (
        "float",
        [3.5],
        "n = Cast<to=7>(x) e = Constant<value=int64{35}>() p = Pow(n, e)"
        "c = Constant<value=int64{50031545098999707}>() d = Sub(p, c) y = Cast<to=11>(d)",
    ),
    "whole_power_that_overflows": (
        "float",
        [3.5],
        "n = Cast<to=6>(x) e = Constant<value=int32{21}>() p = Pow(n, e) y = Cast<to=11>(p)",
    ),
    "whole_sum_above_doubles": (
        "float",
        [1.5, 0.5],
        "n = Cast<to=7>(x) c = Constant<value=int64[2]{0, 9007199254740992}>() s = Add(n, c) t = ReduceSum(s)"
        "d = Sub(t, c) y = Cast<to=11>(d)",
    ),
    "whole_sum_that_overflows": (
        "float",
        [2e9, 2e9],
        "n = Cast<to=6>(x) t = ReduceSum(n) y = Cast<to=11>(t)",
    ),
    "mean_whose_sum_overflows": ("float", [3e38, 3e38], "y = ReduceMean(x)"),
    "pool_whose_sum_overflows": (
        "float",
        [3e38, 3e38],
        "s = Constant<value=int64[3]{1, 1, 2}>() i = Reshape(x, s) y = GlobalAveragePool(i)",
    ),
    "batch_normalisation_that_overflows": (
        "float",
        [1e15, 1e15],
        "s = Constant<value=int64[2]{1, 2}>() i = Reshape(x, s) w = Constant<value=float[2,1]{5e14, 5e14}>()"
        "z = MatMul(i, w) g = Constant<value=float[1]{1e9}>() m = Constant<value=float[1]{1e30}>()"
        "v = Constant<value=float[1]{1}>() y = BatchNormalization(z, g, v, m, v)",
    ),
    "response_with_running_sum": (
        "float",
        [3e3, 0, 0, 0, 1],
        "s = Constant<value=int64[4]{1, 5, 1, 1}>() i = Reshape(x, s)y = LRN<size=3, alpha=3.0, bias=0.3>(i)",
    ),
    "normaliser_whose_square_underflows": (
        "float",
        [1e-23, 1e-15],
        'y = ai.onnx.ml.Normalizer<norm="L2">(x)',
    ),
    "pool_with_rounded_exponent": (
        "float",
        [6.5e12],
        "f = Floor(x) s = Constant<value=int64[3]{1, 1, 1}>() i = Reshape(f, s)"
        "y = LpPool<p=3, kernel_shape=[1]>(i)",
    ),
    "features_become_singles": ("double", [0.1], "y = ai.onnx.ml.FeatureVectorizer<inputdimensions=[1]>(x)"),
    "scaler_that_only_converts": ("double", [0.1], "y = ai.onnx.ml.Scaler<offset=[0.0], scale=[1.0]>(x)"),
    "dequantising_that_only_converts": (
        "float",
        [1.5],
        "n = Cast<to=6>(x) c = Constant<value=int32{16777216}>() q = Add(n, c) s = Constant<value=float{1}>()"
        "y = DequantizeLinear(q, s)",
    ),
    "recurrent_softplus": (
        "float",
        [100],
        "s = Constant<value=int64[3]{1, 1, 1}>() i = Reshape(x, s) w = Constant<value=float[1,1,1]{1}>()"
        'y = RNN<hidden_size=1, activations=["Softplus"]>(i, w, w)',
    ),
    "deviation_without_epsilon": ("float", [1e-6, 3e-6], "y = MeanVarianceNormalization<axes=[0]>(x)"),
    "outside_a_domain": ("float", [2], "a = Asin(x) y = Sigmoid(a)"),
    "zero_over_zero": ("float", [0], "z = Constant<value=float{0}>() q = Div(z, x) y = Tanh(q)"),
    "test_for_infinity": ("float", [100], "e = Exp(x) t = IsInf(e) y = Cast<to=1>(t)"),
    "test_for_nan": ("float", [-1], "r = Sqrt(x) t = IsNaN(r) y = Cast<to=1>(t)"),
    "comparison_with_infinity": (
        "float",
        [100],
        "i = Constant<value=float{inf}>() e = Exp(x) t = Less(e, i) y = Cast<to=1>(t)",
    ),
    "mask_over_an_overflow": (
        "float",
        [100, 0],
        "m = Constant<value=float[2]{-inf, 0}>() e = Exp(x) z = Add(e, m) y = Softmax(z)",
    ),
    # On these two, the tests also ask for what another runtime may compute.
    "sum_of_three": (
        "float",
        [1],
        "a = Constant<value=float{1e8}>() b = Constant<value=float{-1e8}>() y = Sum(a, b, x)",
    ),
    "subnormal_limit": ("float", [-1], "c = Constant<value=float{1e-40}>() m = Max(x, c) y = Sign(m)"),
}

# Floating point has no bounds for these, so it has to refuse them.
REFUSED = {
    "product": "y = ReduceProd(x)",
    "running_product": "a = Constant<value=int64{0}>() y = CumProd(x, a)",
    "fractional_range": "a = Constant<value=float{0.1}>() b = Constant<value=float{9}>() r = Range(a, b, a)"
    "y = Mul(x, r)",
}


def parse(kind: str, size: int, nodes: str) -> onnx.ModelProto:
    header = '<ir_version: 9, opset_import: ["": 20, "ai.onnx.ml": 3]>'
    return onnx.parser.parse_model(f"{header} trap ({kind}[{size}] x) => (y) {{ {nodes} }}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", default="target/release/icpsolve")
    parser.add_argument("--store", type=Path)
    arguments = parser.parse_args()
    is_sound = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.store or Path(scratch)
        for name, (kind, point, nodes) in TRAPS.items():
            x = np.array(point, np.float32 if kind == "float" else kind)
            result = examine(arguments.binary, parse(kind, len(x), nodes), folder / f"{name}.onnx", x, 0)
            print(name, result)
            is_sound &= ":" not in result
        (folder / "refused").mkdir(exist_ok=True)
        for name, nodes in REFUSED.items():
            onnx.save(parse("float", 1, nodes), folder / "refused" / f"{name}.onnx")
    return int(not is_sound)


if __name__ == "__main__":
    sys.exit(main())
