#!/usr/bin/env python3
"""Measure how CPU time and peak memory grow with a network's weights, and memory with the images.

A dense network with ten times the weights of mnist_784_392 may take twelve times as much, as ONNX
and as .hys. 10,000 images may take no more memory than 100, apart from the images themselves.
Exits 1 if either fails. Needs GNU time, and 250 MB in the temporary folder.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import argparse
import resource
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from campaign import RELEASE_BUILD, markdown_table

BENCHMARKS = Path(__file__).resolve().parent.parent / "benchmarks"
LARGE, SMALL = (BENCHMARKS / "mnist" / f"mnist_{widths}.onnx" for widths in ("784_392", "392_196"))
# These give 9,261,044 weights, against 925,904.
WIDER = {784: 3586, 392: 1793}
# So small that the first bound proves each query, and loading is most of the work.
EPSILON = "0.0000001"
MEGABYTE = 1 << 20
# The allocator otherwise keeps freed memory in pages of 2 MB, and their number varies from run to run.
THRIFTY: list[str | Path] = ["env", "MIMALLOC_PURGE_DELAY=0", "MIMALLOC_ALLOW_THP=0"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(command: list[str | Path]) -> Cost:
    """CPU time and peak memory. Without `time` in between, the peak would start at Python's own."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, timed = spent(), ["/usr/bin/time", "--format=%M", *command, "--threads", "1"]
    process = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return Cost(spent() - before, int(process.stderr.split()[-1]) / 1024)


def write_tenfold(path: Path) -> None:
    """The large network with wider layers and random weights."""
    model, random = onnx.load(LARGE), np.random.default_rng(0)
    for index, tensor in enumerate(model.graph.initializer):
        shape = [WIDER.get(extent, extent) for extent in tensor.dims]
        if index == 0:
            shape[0] = tensor.dims[0]
        values = random.normal(0, shape[0] ** -0.5, shape).astype(np.float32)
        tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    onnx.save(model, path)


def write_images(path: Path, count: int) -> None:
    """An IDX file of the bundled images, each shifted and dimmed so that no two are the same."""
    originals = np.loadtxt(BENCHMARKS / "images.csv", delimiter=",")[:, 1:].reshape(-1, 28, 28)
    shifted = [np.roll(originals, (x, y), (1, 2)) for x in range(-2, 3) for y in range(-2, 3)]
    images = np.concatenate([np.concatenate(shifted) * (1 - step / 100) for step in range(20)])[:count]
    path.write_bytes(struct.pack(">4I", 0x803, len(images), 28, 28) + images.astype(np.uint8).tobytes())


def weights_scale(binary: Path, folder: Path, runs: int) -> bool:
    tenfold, image = folder / "tenfold.onnx", folder / "image.idx"
    write_tenfold(tenfold)
    write_images(image, 1)
    commands: dict[str, list[list[str | Path]]] = {"ONNX": [], "`.hys`": []}
    for network in (LARGE, tenfold):
        question: list[str | Path] = ["--network", network, "--epsilon", EPSILON]
        formula = folder / f"{network.stem}.hys"
        subprocess.run([binary, "export", "--image", image, *question, "-o", formula], check=True)
        commands["ONNX"].append([binary, "robust", image, *question])
        commands["`.hys`"].append([binary, formula])
    rows, ratios = [], []
    for form, pair in commands.items():
        # The two take turns, so that other work on the machine slows both alike.
        rounds = [[cost(command) for command in pair] for _ in range(runs)]
        for unit, (one, ten) in zip(("CPU seconds", "peak MB"), np.median(rounds, axis=0).T, strict=True):
            ratios.append(ten / one)
            rows.append([f"{form}, {unit}", f"{one:.3g}", f"{ten:.3g}", f"{ten / one:.1f}"])
    print(markdown_table(["", "`mnist_784_392`", "Ten times the weights", "Ratio"], rows))
    print(f"The larger .hys file has {formula.stat().st_size / MEGABYTE:.0f} MB.\n")
    return bool(max(ratios) <= 12)


def images_scale(binary: Path, folder: Path) -> bool:
    rows, rests = [], []
    for count in (100, 10_000):
        path = folder / f"{count}.idx"
        write_images(path, count)
        command: list[str | Path] = [binary, "robust", path, "--network", SMALL, "--epsilon", EPSILON]
        size = path.stat().st_size / MEGABYTE
        usual, needed = (cost(prefix + command).megabytes - size for prefix in ([], THRIFTY))
        rests.append(needed)
        rows.append([f"{count:,}", f"{size:.1f}", f"{needed:.1f}", f"{usual:.1f}"])
    print(markdown_table(["Images", "Their MB", "Further MB needed", "With what the allocator keeps"], rows))
    # One MB is for the list of the images and the tally of their answers.
    return rests[1] <= rests[0] + 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--binary", type=Path, default=RELEASE_BUILD)
    parser.add_argument("--runs", type=int, default=9, help="how often to load each network")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        are_weights_fine = weights_scale(args.binary, Path(folder), args.runs)
        are_images_fine = images_scale(args.binary, Path(folder))
    sys.exit(0 if are_weights_fine and are_images_fine else 1)


if __name__ == "__main__":
    main()
