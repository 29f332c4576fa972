#!/usr/bin/env python3
"""Run each mode of `icpsolve reach` on the nine ACAS Xu instances of the NeVer2 paper, and print a table."""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from campaign import RELEASE_BUILD, markdown_table
from write_properties import Box, write

MEANS = [19791.091, 0, 0, 650, 600]
SPANS = [60261, 2 * math.pi, 2 * math.pi, 1100, 1200]
HEAD_ON = [(1500, 1800), (-0.06, 0.06), (3.1, 3.14)]
# For each property, its box before normalising, and its networks. The boxes are not VNN-COMP's.
PROPERTIES = {
    3: ([*HEAD_ON, (980, 1200), (960, 1000)], ["1_1", "1_3", "2_3", "4_3", "5_1"]),
    4: ([*HEAD_ON, (1000, 1200), (700, 800)], ["1_1", "1_3", "3_2", "4_2"]),
}
MODES = ["none", "mixed", "cegar-ps --rounds 1", "cegar-mr --rounds 1", "cegar-ps", "cegar-mr", "complete"]


class Run(NamedTuple):
    verdict: str
    stars: int
    seconds: float


def run(command: list[str | Path]) -> Run:
    """The seconds are the whole process's CPU time."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    answer = json.loads(output)
    return Run(answer["verdict"], answer.get("stars", 0), usage.ru_utime + usage.ru_stime)


def row(mode: str, runs: list[Run]) -> list[str]:
    stars, seconds = [each.stars for each in runs], [each.seconds for each in runs]
    proved = sum(each.verdict == "unsat" for each in runs)
    counts = f"{min(stars):,} to {max(stars):,}" if min(stars) < max(stars) else f"{stars[0]:,}"
    return [f"`{mode}`", f"{proved} of {len(runs)}", counts, f"{max(seconds):.2f}", f"{sum(seconds):.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", type=Path, help="the folder of VNN-COMP's ACASXU_run2a_*_batch_2000.onnx")
    parser.add_argument("--binary", type=Path, default=RELEASE_BUILD)
    parser.add_argument("--timeout", default="30", help="seconds for each run")
    parser.add_argument("--threads", default="1")
    args = parser.parse_args()
    if not args.binary.is_file():
        sys.exit(f"no program at {args.binary}; run `cargo build --release`, or give --binary")
    with tempfile.TemporaryDirectory() as folder:
        commands: list[list[str | Path]] = []
        for number, (ranges, networks) in PROPERTIES.items():
            scales = zip(ranges, MEANS, SPANS, strict=True)
            box: Box = [((low - mean) / span, (high - mean) / span) for (low, high), mean, span in scales]
            path = Path(folder) / f"property_{number}.vnnlib"
            write(path, box, 5, [f"(<= Y_0 Y_{other})" for other in range(1, 5)])
            files = [args.networks / f"ACASXU_run2a_{name}_batch_2000.onnx" for name in networks]
            commands += [[args.binary, "reach", path, "--network", file] for file in files]
        options = ["--json", "--timeout", args.timeout, "--threads", args.threads, "--refine"]
        rows = [row(mode, [run([*call, *options, *mode.split()]) for call in commands]) for mode in MODES]
    print(markdown_table(["`--refine`", "Proved", "Stars", "Slowest (s)", "All nine (s)"], rows), end="")


if __name__ == "__main__":
    main()
