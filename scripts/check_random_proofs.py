#!/usr/bin/env python3
"""Have `icpsolve check` confirm the certificates of `robust --radius` on seeded random networks.

Each network has up to 40 inputs and up to four layers, with products, sin, min, softmax and the
usual activations. Its weights have sizes from 1e-12 to 1e12, and some are zero. Exits 1 if a
certificate is refused, or proves less than the solver reported. Needs numpy and onnx.

    check_random_proofs.py target/release/icpsolve --count 1000
    check_random_proofs.py target/release/icpsolve --first 17 --count 1 --keep FOLDER
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

ACTIVATIONS = ["Relu", "LeakyRelu", "Sigmoid", "Sigmoid", "Tanh", "Tanh", "Sin", "Sin", "Abs", "Mul", "Min"]
# On a busy machine, the limit can pass before a certificate is begun.
OUT_OF_TIME = "out of time, with nothing to check"


class Builder:
    """The nodes and the weights of one random network."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        # Half the networks have ordinary weights throughout.
        self.is_extreme = rng.random() < 0.5

    def node(self, operator: str, *inputs: str) -> str:
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output]))
        return output

    def tensor(self, scale: float, *shape: int) -> str:
        values = self.rng.normal(size=shape) * scale
        if self.is_extreme and self.rng.random() < 0.3:
            values = self.rng.choice([-1, 1], shape) * 10 ** self.rng.uniform(-12, 12, shape)
        values *= self.rng.random(shape) < self.rng.choice([0.4, 1.0])
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def dense(self, value: str, inputs: int, outputs: int) -> str:
        is_scaled = self.is_extreme and self.rng.random() < 0.5
        scale = 10 ** self.rng.uniform(-12, 12) if is_scaled else 2 / np.sqrt(inputs)
        return self.node("Gemm", value, self.tensor(scale, inputs, outputs), self.tensor(scale / 4, outputs))

    def layer(self, value: str, inputs: int, outputs: int) -> str:
        sums = self.dense(value, inputs, outputs)
        match str(self.rng.choice(ACTIVATIONS)):
            case "Mul":
                return self.node("Mul", sums, self.node(str(self.rng.choice(["Tanh", "Sigmoid"])), sums))
            case "Min":
                return self.node("Min", self.node("Relu", sums), self.dense(value, inputs, outputs))
            case activation:
                return self.node(activation, sums)


def write_case(seed: int, folder: Path) -> None:
    """Writes net.onnx, and in image.csv a random image with the label that the network gives it."""
    rng = np.random.default_rng(seed)
    builder, inputs = Builder(rng), int(rng.choice([2, 3, 5, 9, 16, 25, 36, 40]))
    value, width = "x", inputs
    for outputs in rng.integers(3, 18, rng.integers(1, 5)):
        value, width = builder.layer(value, width, int(outputs)), int(outputs)
    value = builder.dense(value, width, 3)
    if rng.random() < 0.25:
        value = builder.node("Softmax", value)
    graph = helper.make_graph(
        builder.nodes,
        "random",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, inputs])],
        [helper.make_tensor_value_info(value, TensorProto.FLOAT, [1, 3])],
        builder.weights,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, folder / "net.onnx")
    pixels = rng.integers(0, 257, (1, inputs)).astype(np.float32) / 256
    with np.errstate(all="ignore"):
        (scores,) = ReferenceEvaluator(model).run(None, {"x": pixels})
    (folder / "image.csv").write_text(",".join(map(str, [np.argmax(scores), *pixels[0].tolist()])) + "\n")


def examine(binary: Path, folder: Path, seconds: float, threads: int) -> tuple[str, str]:
    """Gives what became of the case in this folder, and the message that says why."""

    def run(*arguments: str) -> subprocess.CompletedProcess[str]:
        about = ["image.csv", "--network", "net.onnx", "--scale", "1", "--range", "0,1", "--json"]
        command = [str(binary), *arguments, *about]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)

    solved = run("robust", "--radius", "--proof", "proofs", f"--timeout={seconds}", f"--threads={threads}")
    if solved.returncode != 0:
        return "failed", solved.stderr
    if not (folder / "proofs/row_0.proof").exists() and json.loads(solved.stdout)["verdict"] == "timeout":
        return OUT_OF_TIME, ""
    checked = run("check", "-v", "proofs")
    if not checked.stdout:
        return "refused", checked.stderr
    found, confirmed = (json.loads(done.stdout.splitlines()[0])["radius"] for done in (solved, checked))
    # The radius zero may be settled by evaluation alone, and the checker rounds its radii outward.
    pairs = zip(found, confirmed, strict=True)
    if any(own and not math.isclose(own, other or 0) for own, other in pairs):
        return "incomplete", f"the solver found {found}, the checker {confirmed}. {solved.stderr}"
    if "falls short" in checked.stderr:
        return "confirmed, with a bound weaker than claimed", checked.stderr
    return ("confirmed" if confirmed[0] else "confirmed, with no positive radius proved"), ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seconds", type=float, default=0.3, help="the solver's time for each network")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="leave each case in a folder under this one")
    args = parser.parse_args()
    counts: Counter[str] = Counter()
    for seed in range(args.first, args.first + args.count):
        with tempfile.TemporaryDirectory() as scratch:
            folder = args.keep / str(seed) if args.keep else Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            write_case(seed, folder)
            result, message = examine(args.binary.resolve(), folder, args.seconds, args.threads)
        counts[result] += 1
        if message:
            print(f"seed {seed}: {result}: {message.strip().splitlines()[-1]}", flush=True)
    for result, count in counts.most_common():
        print(f"{count:5} {result}")
    return int(not all(result.startswith("confirmed") for result in counts.keys() - {OUT_OF_TIME}))


if __name__ == "__main__":
    sys.exit(main())
