#!/usr/bin/env python3
"""Count the SMT-LIB files of some suites that icpsolve, z3 and cvc5 each decide on one thread.

The limit is on processor time, so other load matters little. Results are kept in --results, and a solver's
are measured again only if --again names it. The status is 1 if two verdicts on a file are opposite.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import argparse
import csv
import json
import resource
import subprocess
import sys
from collections import Counter
from pathlib import Path

# cvc5's package has no program of its own.
CVC5 = """
import sys, cvc5
solver = cvc5.Solver(cvc5.TermManager())
solver.setOption("force-logic", "ALL")
parser = cvc5.InputParser(solver)
parser.setFileInput(cvc5.InputLanguage.SMT_LIB_2_6, sys.argv[1])
while not (command := parser.nextCommand()).isNull():
    print(command.invoke(solver, parser.getSymbolManager()), flush=True)
"""


def verdict(command: list[str], seconds: int) -> str:
    """The first verdict. It is `error` if an error comes before that."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    run = subprocess.run(command, capture_output=True, text=True, errors="replace", preexec_fn=limit)
    for line in run.stdout.splitlines():
        if line in ("sat", "unsat", "unknown"):
            return line
        if line.startswith("(error"):
            return "error"
    return "unknown" if run.returncode < 0 else "error"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", type=Path, nargs="+", help="CSV files with the columns input and expected")
    parser.add_argument("--binary", default="target/release/icpsolve")
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--results", type=Path, default=Path("target/solvers.json"))
    parser.add_argument("--solvers", nargs="+", default=["icpsolve", "z3", "cvc5"])
    parser.add_argument("--again", nargs="*", default=[])
    args = parser.parse_args()
    commands = {
        "icpsolve": [args.binary, "--threads", "1"],
        "z3": [str(Path(sys.executable).with_name("z3"))],
        "cvc5": [sys.executable, "-c", CVC5],
    }
    results: dict[str, dict[str, str]] = json.loads(args.results.read_text()) if args.results.exists() else {}
    status = 0
    for suite in args.suites:
        counts: Counter[str] = Counter()
        for row in csv.DictReader(suite.read_text().splitlines()):
            path = str((suite.parent / row["input"]).resolve())
            own = results.setdefault(path, {})
            for name in args.solvers:
                if name not in own or name in args.again:
                    own[name] = verdict([*commands[name], path], args.seconds)
                    args.results.write_text(json.dumps(results))
            if {"sat", "unsat"} <= {row["expected"], *own.values()}:
                print(f"opposite verdicts on {path}: {own}, expected {row['expected'] or 'nothing'}")
                status = 1
            for scope in ["all files"] + ["read by z3"] * (own.get("z3", "error") != "error"):
                decided = [name for name, answer in own.items() if answer in ("sat", "unsat")]
                counts.update([scope, *(f"{scope}, {name}" for name in decided)])
        print(suite.stem, dict(sorted(counts.items())))
    return status


if __name__ == "__main__":
    sys.exit(main())
