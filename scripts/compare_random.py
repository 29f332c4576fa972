#!/usr/bin/env python3
"""Compare icpsolve's verdicts with z3's on small random formulas, under both engines.

The formulas have quantifiers, functions, div and mod, cores and objectives. The status is 1 if any verdict
is the opposite of z3's, if z3 satisfies a core or refutes the bounds on an optimum, if icpsolve fails, or if
the full engine decides less than --least. Formula number N depends only on N and --seed; --show N prints it.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import argparse
import random
import re
import subprocess
import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path

import z3

ENGINES = ("full", "icp")
BATCH = 200
KINDS = ["quantifiers", "functions", "remainders", "core", "objective"]


class Generator:
    """One random formula over Booleans, integers and reals."""

    def __init__(self, seed: int, number: int) -> None:
        self.random = random.Random(f"{seed}/{number}")
        sorts = self.random.choice([["Real"], ["Real"], ["Int"], ["Int", "Real"]])
        self.numbers = {f"x{i}": self.random.choice(sorts) for i in range(self.random.randint(1, 4))}
        self.booleans = [f"b{i}" for i in range(self.random.randint(0, 2))]
        self.linear = self.random.random() < 0.3
        self.kind = self.random.choice(["plain"] * 4 + KINDS)
        if self.kind == "remainders":
            self.numbers = dict.fromkeys(self.numbers, "Int")
        self.linear |= self.kind in ("quantifiers", "objective") and self.random.random() < 0.7
        self.size = self.random.choice([5, 5, 40]) if self.linear else 5
        self.bound = 0
        self.declarations = self.declare()
        self.assertions = self.constrain()
        self.objective = self.number(self.numbers["x0"], 1) if self.kind == "objective" else None

    def script(self) -> str:
        """The commands for icpsolve."""
        named = (f"(assert (! {term} :named a{i}))" for i, term in enumerate(self.assertions))
        goal = [f"(minimize {self.objective})"] if self.objective else []
        questions = {"core": ["(get-unsat-core)"], "objective": ["(get-objectives)"]}.get(self.kind, [])
        return "\n".join([*self.declarations, *named, *goal, "(check-sat)", *questions]) + "\n"

    def declare(self) -> list[str]:
        lines = [f"(declare-const {name} {sort})" for name, sort in self.numbers.items()]
        if self.kind == "functions":
            for sort in ("Int", "Real"):
                lines += [
                    f"(declare-fun f{sort} ({sort}) {sort})",
                    f"(declare-fun p{sort} ({sort} Bool) Bool)",
                ]
        return lines + [f"(declare-const {name} Bool)" for name in self.booleans]

    def constrain(self) -> list[str]:
        terms = []
        bounded = self.random.choice([0.0, 0.5, 1.0, 1.0])
        for name, sort in self.numbers.items():
            low = self.random.randint(-6, 2)
            for relation, end in ((">", low), ("<", low + self.random.randint(1, 9))):
                if self.random.random() < bounded:
                    weak = self.random.choice(["", "="])
                    terms.append(f"({relation}{weak} {name} {numeral(end, sort)})")
        return terms + [
            self.boolean(2) for _ in range(self.random.randint(1, 7 if self.kind == "core" else 4))
        ]

    def quantifier(self, depth: int) -> str:
        name, sort = f"y{self.bound}", self.random.choice(list(self.numbers.values()))
        self.bound += 1
        self.numbers[name] = sort
        body = self.boolean(depth)
        del self.numbers[name]
        word, connective = self.random.choice([("forall", "=>"), ("forall", "=>"), ("exists", "and")])
        if self.random.random() < 0.7:
            body = f"({connective} (<= {self.number(sort, 0)} {name} {self.number(sort, 0)}) {body})"
        return f"({word} (({name} {sort})) {body})"

    def boolean(self, depth: int) -> str:
        if self.kind == "quantifiers" and depth > 0 and self.bound < 3 and self.random.random() < 0.5:
            return self.quantifier(depth - 1)
        if self.kind == "functions" and depth > 0 and self.random.random() < 0.2:
            sort = self.random.choice(list(self.numbers.values()))
            return f"(p{sort} {self.number(sort, 0)} {self.boolean(0)})"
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
        whole = numeral(self.random.randint(-self.size, self.size), sort)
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
        if self.kind == "functions" and self.random.random() < 0.4:
            return f"(f{sort} {a})"
        forms = [f"(+ {a} {b})", f"(- {a} {b})", f"(+ (* {self.constant(sort)} {a}) {b})"]
        if not self.linear:
            forms += [f"(* {a} {b})", f"(* {a} {b})", f"(* {a} {a})"]
        is_remainder = self.kind == "remainders" and self.random.random() < 0.4
        if is_remainder or self.random.random() < 0.12:
            divisor = self.constant(sort) if self.linear or self.random.random() < 0.7 else b
            divisions = ["div", "mod"] if sort == "Int" else ["/"]
            forms = [f"({division} {a} {divisor})" for division in divisions]
            forms += [] if is_remainder else [f"(abs {a})", f"(ite {self.boolean(0)} {a} {b})"]
        return self.random.choice(forms)


def numeral(value: int, sort: str) -> str:
    digits = f"{abs(value)}{'.0' if sort == 'Real' else ''}"
    return f"(- {digits})" if value < 0 else digits


def ask_z3(formula: Generator, terms: list[str], milliseconds: int) -> str:
    """The plain solver starts faster, and the one with tactics decides more."""
    for make in (z3.SimpleSolver, z3.Solver):
        solver = make()
        solver.set("timeout", milliseconds)
        solver.from_string("".join([*formula.declarations, *(f"(assert {term})" for term in terms)]))
        if (verdict := str(solver.check())) != "unknown":
            break
    return verdict


def ask_icpsolve(binary: Path, engine: str, formulas: list[Generator], milliseconds: int) -> list[str]:
    """One process answers many formulas. One that ends or hangs it is `failed`, and the rest start anew."""
    replies: list[str] = []
    while rest := formulas[len(replies) :]:
        text = "".join(
            f'(set-option :timeout {milliseconds}){one.script()}(echo "end")(reset)' for one in rest
        )
        limit = 30 + 2 * len(rest) * milliseconds / 1000
        command = [str(binary.absolute()), "-", "--threads", "1", "--engine", engine]
        try:
            output = subprocess.run(command, input=text.encode(), capture_output=True, timeout=limit).stdout
        except subprocess.TimeoutExpired as hang:
            output = hang.stdout or b""
        replies += output.decode().split('"end"\n')[:-1]
        if len(replies) < len(formulas):
            replies.append("failed")
    return replies


def objection(formula: Generator, reply: str, reference: str, milliseconds: int) -> str | None:
    """What z3 finds wrong with a reply."""
    verdict, objective = reply.split()[0], formula.objective

    def verdict_with(term: str) -> str:
        return ask_z3(formula, [*formula.assertions, term], milliseconds)

    if verdict == "failed" or {verdict, reference} == {"sat", "unsat"}:
        return "the verdict"
    if (formula.kind, verdict) == ("core", "unsat"):
        core = [formula.assertions[int(index)] for index in re.findall(r"a(\d+)", reply)]
        return "the core" if ask_z3(formula, core, milliseconds) == "sat" else None
    if not objective or verdict != "sat":
        return None
    low, high = (float(end) for end in re.findall(r"minimum in .(\S+), (\S+)[\])]", reply)[0])
    value = reply.splitlines()[-2].removeprefix(f" ({objective} ")[:-1]
    if "oo" in value and "interval" not in value:
        high = -1e300
    elif "interval" not in value:
        is_wrong = verdict_with(f"(< {objective} {value})") == "sat"
        return "the optimum" if is_wrong or verdict_with(f"(= {objective} {value})") == "unsat" else None
    for relation, end, wrong in (("<", low, "sat"), ("<=", high, "unsat")):
        if abs(end) < float("inf"):
            above, below = Fraction(end).as_integer_ratio()
            if verdict_with(f"({relation} {objective} (/ {numeral(above, 'Real')} {below}.0))") == wrong:
                return "the bounds"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/icpsolve"))
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--milliseconds", type=int, default=200, help="each solver's limit on each formula")
    parser.add_argument("--least", type=float, default=0.9, help="the share that the full engine must decide")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument("--show", type=int, metavar="N", help="print this formula and stop")
    parser.add_argument("--undecided", action="store_true", help="list what the full engine leaves open")
    args = parser.parse_args()
    if args.show is not None:
        print(Generator(args.seed, args.show).script(), end="")
        return 0
    if not args.binary.is_file():
        parser.error(f"{args.binary} does not exist; run `cargo build --release` or give --binary")

    tallies: dict[str, Counter[str]] = {name: Counter() for name in ("z3", *args.engines)}
    faults = 0
    for start in range(0, args.count, BATCH):
        numbers = range(start, min(start + BATCH, args.count))
        formulas = [Generator(args.seed, number) for number in numbers]
        references = [ask_z3(one, one.assertions, args.milliseconds) for one in formulas]
        tallies["z3"].update(references)
        for engine in args.engines:
            replies = ask_icpsolve(args.binary, engine, formulas, args.milliseconds)
            for number, formula, reply, reference in zip(numbers, formulas, replies, references, strict=True):
                verdict, fault = reply.split()[0], objection(formula, reply, reference, args.milliseconds)
                tallies[engine][verdict] += 1
                faults += fault is not None
                if fault or (args.undecided and engine == "full" and verdict not in ("sat", "unsat")):
                    heading = f"FAULT in {fault} of " if fault else ""
                    print(
                        f"{heading}formula {number} ({formula.kind}): {engine} {verdict}, z3 {reference}",
                        flush=True,
                    )

    decided = {name: (tally["sat"] + tally["unsat"]) / max(args.count, 1) for name, tally in tallies.items()}
    for name, tally in tallies.items():
        print(f"{name:5} decides {decided[name]:6.1%}  {dict(sorted(tally.items()))}")
    print(f"{faults} faults in {args.count} formulas")
    return int(faults > 0 or decided.get("full", 1) < args.least)


if __name__ == "__main__":
    sys.exit(main())
