#!/usr/bin/env python3
"""Time an installed verifier beside icpsolve on the networks of a suite, one thread each.

The peer is a preset or a command template. In a template, {network}, {input} and {timeout} stand
for the row's, and {result} for a file whose first word is then the verdict; without {result}, the
verdict is the first word that the peer prints. Times are those of the whole process, start-up
included. Exits 1 if two verdicts contradict each other.

    time_peer.py SUITE nnenum --python ~/nnenum-env/bin/python
    time_peer.py SUITE abcrown --python ~/abcrown-env/bin/python --home ~/alpha-beta-CROWN --config cpu.yaml
    time_peer.py SUITE 'my-verifier {network} {input} --limit {timeout}'
"""

import argparse
import contextlib
import math
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from campaign import DECIDED, RELEASE_BUILD, Row, bench, markdown_table, read_suite

PRESETS = {
    "nnenum": "{python} -m nnenum.nnenum {network} {input} {timeout} {result} 1 control",
    "abcrown": "{python} {home}/complete_verifier/abcrown.py --config {config} --device cpu"
    " --onnx_path {network} --vnnlib_path {input} --timeout {timeout} --results_file {result}",
}
VERDICTS = {"holds": "unsat", "violated": "sat"} | {word: word for word in (*DECIDED, "timeout", "unknown")}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

Run = tuple[str, float]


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
    # nnenum takes only whole seconds.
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
    return VERDICTS.get("".join(words[:1]), "timeout" if seconds >= limit else "error"), seconds


def summary(name: str, runs: list[Run], common: list[int]) -> list[str]:
    decided = sum(verdict in DECIDED for verdict, _ in runs)
    total, shared = sum(seconds for _, seconds in runs), sum(runs[index][1] for index in common)
    return [name, f"{decided}/{len(runs)}", f"{total:.2f}", f"{shared:.2f}"]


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
    rows = [row | {"timeout": args.timeout or row["timeout"]} for row in read_suite(args.suite)]
    rows = [row for row in rows if row["network"] and args.only in row["network"] + row["input"]]
    rows = rows[:: args.every]

    with tempfile.TemporaryDirectory() as scratch:
        results, passed = bench(args.binary, rows, Path(scratch) / "ours", [])
        ours, theirs = [(result["verdict"], float(result["seconds"])) for result in results], []
        for row, (our_verdict, our_seconds) in zip(rows, ours, strict=True):
            verdict, seconds = run_peer(args, row, Path(scratch))
            theirs.append((verdict, seconds))
            clash = {our_verdict, verdict, row["expected"]} >= set(DECIDED)
            passed &= not clash
            times = f"ours {our_verdict:8}{our_seconds:8.3f} s   peer {verdict:8}{seconds:8.3f} s"
            names = f"{Path(row['network']).name} {Path(row['input']).name}"
            print(f"{times}   {names}{'   CONTRADICTION' * clash}", flush=True)

    common = [
        index for index in range(len(rows)) if ours[index][0] in DECIDED and theirs[index][0] in DECIDED
    ]
    header = ["Verifier", "Decided", "Seconds in all", f"Seconds on the {len(common)} that both decide"]
    peer = args.peer if args.peer in PRESETS else "peer"
    print("\n" + markdown_table(header, [summary("icpsolve", ours, common), summary(peer, theirs, common)]))
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
