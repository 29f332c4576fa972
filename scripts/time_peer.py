#!/usr/bin/env python3
"""Time an installed verifier beside icpsolve on the networks of a suite, one thread each.

The peer is a preset or a command template. In a template, {network}, {input} and {timeout} stand
for the row's, and {result} for a file whose first word is then the verdict; without {result}, the
verdict is the first word that the peer prints. Times are those of the whole process, start-up
included. The peer's time without start-up is the one that it prints itself; icpsolve's start-up
always counts. Exits 1 if two verdicts contradict each other.

    time_peer.py SUITE nnenum --python ~/nnenum-env/bin/python
    time_peer.py SUITE abcrown --python ~/abcrown-env/bin/python --home ~/alpha-beta-CROWN --config cpu.yaml
    time_peer.py SUITE 'my-verifier {network} {input} --limit {timeout}'
"""

import argparse
import contextlib
import math
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

from campaign import DECIDED, RELEASE_BUILD, Row, bench, markdown_table, read_suite

PRESETS = {
    "nnenum": "{python} -m nnenum.nnenum {network} {input} {timeout} {result} 1 control",
    "abcrown": "{python} {home}/complete_verifier/abcrown.py --config {config} --device cpu"
    " --onnx_path {network} --vnnlib_path {input} --timeout {timeout} --results_file {result}",
}
# nnenum prints a line for each input box, in tenths of a second; its quick first pass has no clock.
CLOCKS = {
    "nnenum": r"^Runtime: .*?([\d.]+) sec|^Proven (?:un)?safe before enumerate",
    "abcrown": r"^Time: ([\d.]+)$",
}
VERDICTS = {"holds": "unsat", "violated": "sat"} | {word: word for word in (*DECIDED, "timeout", "unknown")}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Run(NamedTuple):
    verdict: str
    seconds: float
    own_clock: float | None = None


def run_limited(command: list[str], output: Path, limit: float) -> float:
    """The seconds that the command takes. It is killed at the limit, and its children in any case."""
    start = time.perf_counter()
    with output.open("w") as file:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=file, env=os.environ | ONE_THREAD, process_group=0
        )
    # A timer, because wait(timeout) polls and would add up to 50 ms.
    timer = threading.Timer(limit, process.kill)
    timer.start()
    try:
        process.wait()
        return time.perf_counter() - start
    finally:
        timer.cancel()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def run_peer(args: argparse.Namespace, row: Row, scratch: Path) -> Run:
    template = PRESETS.get(args.peer, args.peer)
    output, result, limit = scratch / "output.txt", scratch / "result.txt", float(row["timeout"])
    result.unlink(missing_ok=True)
    given = {name: value for name in ("python", "home", "config") if (value := getattr(args, name))}
    # Some peers take only whole seconds.
    fields = row | given | {"result": result, "timeout": math.ceil(limit)}
    try:
        command = [word.format_map(fields) for word in shlex.split(template)]
        seconds = run_limited(command, output, limit + args.grace)
    except KeyError as missing:
        sys.exit(f"the peer's command needs a value for {missing}; see --help")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot run the peer: {error}")
    answer = result if "{result}" in template else output
    words = answer.read_text(errors="replace").lower().split() if answer.exists() else []
    verdict = VERDICTS.get("".join(words[:1]), "timeout" if seconds >= limit else "error")
    clock = CLOCKS.get(args.peer)
    readings = re.findall(clock, output.read_text(errors="replace"), re.MULTILINE) if clock else []
    return Run(verdict, seconds, sum(float(reading or 0) for reading in readings) if readings else None)


def summary(name: str, runs: list[Run]) -> list[str]:
    decided = sum(run.verdict in DECIDED for run in runs)
    return [name, f"{decided}/{len(runs)}", f"{sum(run.seconds for run in runs):.2f}"]


def ratios(pairs: list[tuple[Run, Run]]) -> str:
    """Compares our run with the peer's on rows that the peer decides. A row that we miss costs its time."""
    if not pairs:
        return "The peer decides no row, so there is no ratio."
    ours, missed = sum(our.seconds for our, _ in pairs), sum(our.verdict not in DECIDED for our, _ in pairs)
    totals = {"with": sum(their.seconds for _, their in pairs)}
    clocks = [their.own_clock for _, their in pairs if their.own_clock is not None]
    if len(clocks) == len(pairs):
        totals["without"] = sum(clocks)
    lines = [
        f"On the {len(pairs)} rows that the peer decides, icpsolve takes {ours:.3f} s and misses {missed}."
    ]
    lines += [
        f"The peer {kind} its start-up takes {seconds:.2f} s: {seconds / ours:.1f} times as long."
        for kind, seconds in totals.items()
    ]
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("peer", help=f"{', '.join(PRESETS)}, or a command template")
    parser.add_argument("--python", default=sys.executable, help="the interpreter of the peer's environment")
    parser.add_argument("--home", help="the checkout of α,β-CROWN")
    parser.add_argument("--config", help="the settings file for α,β-CROWN")
    parser.add_argument("--timeout", help="seconds, in place of each row's own")
    parser.add_argument(
        "--grace", type=float, default=15, help="seconds past the limit until a peer is killed"
    )
    parser.add_argument("--only", default="", help="keep the rows whose paths hold this text")
    parser.add_argument("--every", type=int, default=1, help="keep every n-th row")
    parser.add_argument("--binary", type=Path, default=RELEASE_BUILD)
    args = parser.parse_args()
    if args.every < 1:
        parser.error("--every must be at least 1")
    rows = [row | {"timeout": args.timeout or row["timeout"]} for row in read_suite(args.suite)]
    rows = [row for row in rows if row["network"] and args.only in row["network"] + row["input"]]
    rows = rows[args.every - 1 :: args.every]
    if not rows:
        sys.exit(f"{args.suite} has no such row with a network")

    with tempfile.TemporaryDirectory() as scratch:
        results, passed = bench(args.binary, rows, Path(scratch) / "ours", ["--threads", "1"])
        ours, theirs = [Run(result["verdict"], float(result["seconds"])) for result in results], []
        for row, our in zip(rows, ours, strict=True):
            their = run_peer(args, row, Path(scratch))
            theirs.append(their)
            clash = {our.verdict, their.verdict, row["expected"]} >= set(DECIDED)
            passed &= not clash
            times = f"ours {our.verdict:8}{our.seconds:8.3f} s   peer {their.verdict:8}{their.seconds:8.3f} s"
            times += "" if their.own_clock is None else f" ({their.own_clock:.2f} s by its clock)"
            names = f"{Path(row['network']).name} {Path(row['input']).name}"
            print(f"{times}   {names}{'   CONTRADICTION' * clash}", flush=True)

    peer = args.peer if args.peer in PRESETS else "peer"
    header = ["Verifier", "Decided", "Seconds"]
    print("\n" + markdown_table(header, [summary("icpsolve", ours), summary(peer, theirs)]))
    print(ratios([(our, their) for our, their in zip(ours, theirs, strict=True) if their.verdict in DECIDED]))
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
