#!/usr/bin/env python3
"""Confirm each model that icpsolve gives for SMT-LIB files, or for the .smt2 rows of a suite's CSV file.

z3 decides whether polynomial assertions hold at the model; where a value is only enclosed, it has to find
a solution inside the enclosure. Other assertions are evaluated to 1,000 digits, after Newton's method has
moved the enclosed values onto the equations. That is strong evidence, but no proof.
The status is 1 if a model is refuted or icpsolve fails.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import argparse
import csv
import gzip
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import z3
from smtlib_terms import Model, Sexpr, holds_precisely, number, parse, show

POLYNOMIAL = """assert declare-const declare-fun let ! and or not => xor = distinct ite < <= > >= + - * / ^
    div mod abs to_real to_int is_int"""
DEFINITION = re.compile(
    r"\(define-fun (\|[^|]*\||\S+) \(\) \w+ ([^;\n]*)(?:; (?:.* in [\[(](\S+), (\S+)[\])]|.*)\n)?\)\n"
)


def queries(commands: list[Sexpr]) -> Iterator[list[Sexpr]]:
    """The declarations and assertions that are in force at each check."""
    stack: list[list[Sexpr]] = [[]]
    for command in commands:
        match command:
            case ["push", *count]:
                stack += [[] for _ in range(int(show(count[0]) if count else 1))]
            case ["pop", *count]:
                del stack[len(stack) - int(show(count[0]) if count else 1) :]
            case ["reset" | "reset-assertions"]:
                stack = [[]]
            case ["declare-const" | "declare-fun", name, *rest, str(bounds)] if bounds.startswith("["):
                low, high = bounds.strip("[]").replace(" ", "").split(",")
                stack[-1] += [[command[0], name, *rest], ["assert", ["<=", low, name, high]]]
            case ["assert" | "declare-const" | "declare-fun" | "define-fun", *_]:
                stack[-1].append(command)
            case ["check-sat" | "check-sat-assuming", *lists]:
                assumed: list[Sexpr] = [["assert", term] for terms in lists for term in terms]
                yield [entry for level in stack for entry in level] + assumed


def answers(binary: Path, commands: list[Sexpr], seconds: float) -> Iterator[tuple[str, Model]]:
    """The verdict and the model of each check."""
    kept = [command for command in commands if not re.match("get-|echo|eval|set-", str(command[0]))]
    script = "\n".join(show(one) + "(get-model)" * str(one[0]).startswith("check-sat") for one in kept)
    call = [str(binary), "-", "--timeout", str(seconds)]
    output = subprocess.run(call, input=script, capture_output=True, text=True, check=True).stdout
    parts = re.split(r"^(sat|unsat|unknown)\n", output, flags=re.MULTILINE)
    for verdict, text in zip(parts[1::2], parts[2::2], strict=True):
        model = Model({}, {})
        for name, value, low, high in DEFINITION.findall(text):
            model.values[name.strip("|")] = parse(value)[0]
            if low:
                model.enclosures[name.strip("|")] = (float(low), float(high))
        yield verdict, model


def is_polynomial(term: Sexpr, functions: set[str]) -> bool:
    match term:
        case str():
            return term not in ("real.pi", "real.e")
        case ["^", _, exponent] if not re.fullmatch(r"[1-9]\d*(\.0*)?", show(exponent)):
            return False
        case ["let", list(bindings), body]:
            return all(is_polynomial(part, functions) for part in [body, *(pair[1] for pair in bindings)])
        case ["define-fun", _, _, _, body]:
            return is_polynomial(body, functions)
        case _:
            known = not term or show(term[0]) in functions
            return known and all(is_polynomial(part, functions) for part in term[1:])


def standard(term: Sexpr) -> Sexpr:
    """With numerals such as -1e-3, which SMT-LIB lacks, as fractions."""
    if isinstance(term, list):
        return [standard(part) for part in term]
    value = number(term)
    if value is None or re.fullmatch(r"\d+(\.\d+)?", term):
        return term
    whole = re.fullmatch(r"[-+]\d+", term)
    magnitude: Sexpr = term[1:] if whole else ["/", f"{abs(value.numerator)}.0", f"{value.denominator}.0"]
    return ["-", magnitude] if value < 0 else magnitude


def holds_for_z3(query: list[Sexpr], model: Model, seconds: float) -> bool | None:
    facts: list[Sexpr] = []
    for name, value in model.values.items():
        if name not in model.enclosures:
            facts.append(["assert", ["=", f"|{name}|", value]])
        for relation, end in zip((">=", "<="), model.enclosures.get(name, ()), strict=False):
            if abs(end) != float("inf"):
                facts.append(
                    ["assert", [relation, f"|{name}|", ["/", *map(str, Fraction(end).as_integer_ratio())]]]
                )
    solver = z3.Solver()
    solver.set("timeout", int(1000 * seconds))
    solver.from_string("\n".join(show(standard(command)) for command in query + facts))
    return {"sat": True, "unsat": False}.get(str(solver.check()))


def judge(query: list[Sexpr], model: Model, seconds: float) -> str:
    functions = {*POLYNOMIAL.split(), *(str(command[1]) for command in query if command[0] == "define-fun")}
    if all(is_polynomial(command, functions) for command in query):
        holds = holds_for_z3(query, model, seconds)
        if holds is not None:
            return "confirmed by z3" if holds else "REFUTED"
    holds = holds_precisely(query, model)
    return "not confirmed" if holds is None else "confirmed at high precision" if holds else "REFUTED"


def jobs(paths: list[Path]) -> Iterator[tuple[Path, float]]:
    for path in paths:
        if path.suffix.lower() != ".csv":
            yield path, 10.0
            continue
        with path.open(newline="", encoding="utf-8-sig") as table:
            rows = [row for row in csv.DictReader(table) if ".smt2" in row["input"].lower()]
        yield from ((path.parent / row["input"], float(row["timeout"])) for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path, nargs="+", metavar="FILE.smt2|SUITE.csv")
    parser.add_argument("--binary", type=Path, default=Path("target/release/icpsolve"))
    parser.add_argument("--timeout", type=float, help="seconds for each file [default: the row's, or 10]")
    args = parser.parse_args()
    for path in (args.binary, *args.inputs):
        if not path.is_file():
            parser.error(f"{path} does not exist")
    sys.setrecursionlimit(1_000_000)
    sys.set_int_max_str_digits(0)

    tally: Counter[str] = Counter()
    for path, seconds in jobs(args.inputs):
        content = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
        commands = parse(content.decode("utf-8-sig"))
        try:
            replies = list(answers(args.binary, commands, args.timeout or seconds))
        except subprocess.CalledProcessError as failure:
            tally["FAILED"] += 1
            print(f"{path}: FAILED: {failure.stderr}")
            continue
        for query, (verdict, model) in zip(queries(commands), replies, strict=False):
            result = judge(query, model, seconds) if verdict == "sat" else verdict
            tally[result] += 1
            if result in ("REFUTED", "not confirmed"):
                print(f"{path}: {result}", flush=True)
    print(", ".join(f"{count} {result}" for result, count in sorted(tally.items())))
    return int(tally["REFUTED"] + tally["FAILED"] > 0)


if __name__ == "__main__":
    sys.exit(main())
