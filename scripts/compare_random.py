#!/usr/bin/env python3
"""Compare icpsolve's verdicts with z3's on small random formulas, under both engines.

The status is 1 if any verdict is the opposite of z3's, if icpsolve fails, or if the full engine decides
less than --least. Formula number N depends only on N and --seed; --show N prints it.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import argparse
import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import z3

ENGINES = ("full", "icp")
BATCH = 200


class Generator:
    """One random formula over Booleans, integers and reals."""

    def __init__(self, seed: int, number: int) -> None:
        self.random = random.Random(f"{seed}/{number}")
        sorts = self.random.choice([["Real"], ["Real"], ["Int"], ["Int", "Real"]])
        self.numbers = {f"x{i}": self.random.choice(sorts) for i in range(self.random.randint(1, 4))}
        self.booleans = [f"b{i}" for i in range(self.random.randint(0, 2))]
        self.linear = self.random.random() < 0.3

    def script(self) -> str:
        lines = [f"(declare-const {name} {sort})" for name, sort in self.numbers.items()]
        lines += [f"(declare-const {name} Bool)" for name in self.booleans]
        bounded = self.random.choice([0.0, 0.5, 1.0, 1.0])
        for name, sort in self.numbers.items():
            low = self.random.randint(-6, 2)
            for relation, end in ((">", low), ("<", low + self.random.randint(1, 9))):
                if self.random.random() < bounded:
                    weak = self.random.choice(["", "="])
                    lines.append(f"(assert ({relation}{weak} {name} {numeral(end, sort)}))")
        lines += [f"(assert {self.boolean(2)})" for _ in range(self.random.randint(1, 4))]
        return "\n".join(lines) + "\n"

    def boolean(self, depth: int) -> str:
        if self.booleans and self.random.random() < 0.1:
            return self.random.choice(self.booleans)
        if depth == 0 or self.random.random() < 0.55:
            relation = self.random.choice(["<", "<=", ">", ">=", "<", "<=", ">", ">=", "=", "=", "distinct"])
            sort = self.random.choice(list(self.numbers.values()))
            return f"({relation} {self.number(sort, 2)} {self.number(sort, 1)})"
        connective, count = self.random.choice(
            [("and", 2), ("or", 2), ("or", 3), ("not", 1), ("=>", 2), ("xor", 2), ("=", 2), ("ite", 3)]
        )
        return f"({connective} {' '.join(self.boolean(depth - 1) for _ in range(count))})"

    def constant(self, sort: str) -> str:
        whole = numeral(self.random.randint(-5, 5), sort)
        if sort == "Real" and self.random.random() < 0.4:
            return f"(/ {whole} {self.random.choice([2, 3, 10])}.0)"
        return whole

    def variable(self, sort: str) -> str:
        name = self.random.choice([name for name, own in self.numbers.items() if own in (sort, "Int")])
        return name if self.numbers[name] == sort else f"(to_real {name})"

    def number(self, sort: str, depth: int) -> str:
        if depth == 0 or self.random.random() < 0.2:
            return self.variable(sort) if self.random.random() < 0.7 else self.constant(sort)
        a, b = self.number(sort, depth - 1), self.number(sort, depth - 1)
        forms = [f"(+ {a} {b})", f"(- {a} {b})", f"(+ (* {self.constant(sort)} {a}) {b})"]
        if not self.linear:
            forms += [f"(* {a} {b})", f"(* {a} {b})", f"(* {a} {a})"]
        if self.random.random() < 0.12:
            divisor = self.constant(sort) if self.linear or self.random.random() < 0.7 else b
            divisions = ["div", "mod"] if sort == "Int" else ["/"]
            forms = [f"({division} {a} {divisor})" for division in divisions]
            forms += [f"(abs {a})", f"(ite {self.boolean(0)} {a} {b})"]
        return self.random.choice(forms)


def numeral(value: int, sort: str) -> str:
    digits = f"{abs(value)}{'.0' if sort == 'Real' else ''}"
    return f"(- {digits})" if value < 0 else digits


def ask_z3(script: str, milliseconds: int) -> str:
    solver = z3.Solver()
    solver.set("timeout", milliseconds)
    solver.from_string(script)
    return str(solver.check())


def ask_icpsolve(binary: Path, engine: str, scripts: list[str], milliseconds: int) -> list[str]:
    """One process answers many formulas. One that ends or hangs it is `failed`, and the rest start anew."""
    verdicts: list[str] = []
    while rest := scripts[len(verdicts) :]:
        text = "".join(f"(set-option :timeout {milliseconds})\n{one}(check-sat)\n(reset)\n" for one in rest)
        limit = 10 + 2 * len(rest) * milliseconds / 1000
        command = [str(binary), "-", "--json", "--threads", "1", "--engine", engine]
        try:
            output = subprocess.run(command, input=text.encode(), capture_output=True, timeout=limit).stdout
        except subprocess.TimeoutExpired as hang:
            output = hang.stdout or b""
        verdicts += [json.loads(line)["verdict"] for line in output.splitlines()]
        if len(verdicts) < len(scripts):
            verdicts.append("failed")
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/icpsolve"))
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--milliseconds", type=int, default=200, help="each solver's limit on each formula")
    parser.add_argument("--least", type=float, default=0.9, help="the share that the full engine must decide")
    parser.add_argument("--show", type=int, metavar="N", help="print this formula and stop")
    parser.add_argument("--undecided", action="store_true", help="list what the full engine leaves open")
    args = parser.parse_args()
    if args.show is not None:
        print(Generator(args.seed, args.show).script() + "(check-sat)")
        return 0
    if not args.binary.is_file():
        parser.error(f"{args.binary} does not exist; run `cargo build --release` or give --binary")

    tallies: dict[str, Counter[str]] = {name: Counter() for name in ("z3", *ENGINES)}
    faults = 0
    for start in range(0, args.count, BATCH):
        numbers = range(start, min(start + BATCH, args.count))
        scripts = [Generator(args.seed, number).script() for number in numbers]
        references = [ask_z3(script, args.milliseconds) for script in scripts]
        tallies["z3"].update(references)
        for engine in ENGINES:
            verdicts = ask_icpsolve(args.binary, engine, scripts, args.milliseconds)
            tallies[engine].update(verdicts)
            for number, verdict, reference in zip(numbers, verdicts, references, strict=True):
                is_fault = verdict == "failed" or {verdict, reference} == {"sat", "unsat"}
                faults += is_fault
                if is_fault or (args.undecided and engine == "full" and verdict not in ("sat", "unsat")):
                    print(
                        f"{'FAULT ' * is_fault}formula {number}: {engine} {verdict}, z3 {reference}",
                        flush=True,
                    )

    decided = {name: (tally["sat"] + tally["unsat"]) / max(args.count, 1) for name, tally in tallies.items()}
    for name, tally in tallies.items():
        print(f"{name:5} decides {decided[name]:6.1%}  {dict(sorted(tally.items()))}")
    print(f"{faults} opposite verdicts or failures in {args.count} formulas")
    return int(faults > 0 or decided["full"] < args.least)


if __name__ == "__main__":
    sys.exit(main())
