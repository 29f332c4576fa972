#!/usr/bin/env python3
"""Attack images with each network and method, check every answer in onnxruntime, and print a table.

IMAGES is a CSV file without a header. Options that are not listed here go to `icpsolve attack`,
which runs on one thread. Exits 1 if an attack does not replay. Needs onnxruntime.

    measure_attacks.py images.csv a.onnx b.onnx --methods shap+queue random+queue --timeout=10
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime  # type: ignore[import-not-found, import-untyped, unused-ignore]
from campaign import RELEASE_BUILD, markdown_table
from numpy.typing import NDArray

Answer = dict[str, Any]
Array = NDArray[np.float64]

HEADER = [
    "Network", "Method", "Images", "Attacked, by k", "Median pixels", "ms a success", "CPU ms an image",
    "Proved, by k", "Not replayed", "Output error", "SHAP error",
]  # fmt: skip

# As in `icpsolve attack`.
MAX_BACKGROUND = 128


class Runtime:
    def __init__(self, network: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(network, options)

    def outputs(self, image: Array) -> Array:
        port = self.session.get_inputs()[0]
        shape = [extent if isinstance(extent, int) else 1 for extent in port.shape]
        results = self.session.run(None, {port.name: image.reshape(shape).astype(np.float32)})
        return np.array(results[0], np.float64).ravel()

    def classify(self, image: Array) -> int:
        outputs = self.outputs(image)
        return int(outputs[0] > 0.5) if len(outputs) == 1 else int(outputs.argmax())

    def replays(self, image: Array, answer: Answer) -> bool:
        changed = image.copy()
        for name, value in answer["model"].items():
            changed[int(name.removeprefix("X_"))] = value
        return bool(self.classify(image) == answer["label"] != self.classify(changed))


def method_options(method: str) -> list[str]:
    """A method is a selection and a search, as in shap+solve. A concolic search goes by its order."""
    select, _, search = method.partition("+")
    order = ["concolic", "--order"] if search in ("queue", "stack") else []
    return ["--select", select, "--search", *order, search]


def attack(command: list[str]) -> tuple[list[Answer], float]:
    """The answers, and the CPU seconds of the whole process."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    try:
        lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
    return list(map(json.loads, lines)), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def errors(runtime: Runtime, images: Array, answers: list[Answer]) -> list[str]:
    """The largest error of an output, and of a sum of SHAP values. The second takes outputs for logits."""
    stride = -(-len(images) // MAX_BACKGROUND)
    mean = np.mean([runtime.outputs(image) for image in images[::stride]], axis=0)
    of_outputs, of_sums = [], []
    for answer in answers:
        outputs = runtime.outputs(images[answer["row"]])
        of_outputs.append(np.abs(outputs - np.array(answer["outputs"], np.float64)).max())
        if "shap" in answer and len(outputs) > 1:
            of_sums.append(abs(sum(answer["shap"]) - (outputs - mean)[answer["label"]]))
    return [f"{np.max(found):.1e}" if found else "" for found in (of_outputs, of_sums)]


def rates(answers: list[Answer], cpu_seconds: float, counts: list[int]) -> list[str]:
    attacks = [answer for answer in answers if answer["verdict"] == "sat"]
    proofs = [len(answer["safe_pixels"]) for answer in answers if "safe_pixels" in answer]
    return [
        str(len(answers)),
        ", ".join(str(sum(found["k"] <= count for found in attacks)) for count in counts),
        f"{statistics.median(len(found['pixels']) for found in attacks):g}" if attacks else "",
        f"{1e3 * statistics.mean(found['seconds'] for found in attacks):.1f}" if attacks else "",
        f"{1e3 * cpu_seconds / len(answers):.1f}",
        ", ".join(str(sum(safe >= count for safe in proofs)) for count in counts) if proofs else "",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("images", type=Path)
    parser.add_argument("networks", type=Path, nargs="+")
    parser.add_argument("--methods", nargs="+", default=["gradient+greedy"], metavar="SELECT+SEARCH")
    parser.add_argument("--pixels", default="1,4,8,16,32")
    parser.add_argument("--scale", default="255", help="what the images' numbers are divided by")
    parser.add_argument("--binary", type=Path, default=RELEASE_BUILD)
    args, options = parser.parse_known_args()
    images = np.loadtxt(args.images, delimiter=",", ndmin=2)[:, 1:] / float(args.scale)
    counts = sorted(map(int, args.pixels.split(",")))
    options += ["--pixels", args.pixels, "--scale", args.scale, "--threads", "1", "--json"]

    print(markdown_table(HEADER, []), end="", flush=True)
    all_replay = True
    for network in args.networks:
        runtime = Runtime(network)
        for method in args.methods:
            call = [args.binary, "attack", args.images, "--network", network, *method_options(method)]
            answers, cpu_seconds = attack([*map(str, call), *options])
            attacks = (answer for answer in answers if answer["verdict"] == "sat")
            failed = sum(not runtime.replays(images[answer["row"]], answer) for answer in attacks)
            all_replay &= failed == 0
            figures = [*rates(answers, cpu_seconds, counts), str(failed), *errors(runtime, images, answers)]
            print(f"| `{network.stem}` | {method} | {' | '.join(figures)} |", flush=True)
    return int(not all_replay)


if __name__ == "__main__":
    sys.exit(main())
