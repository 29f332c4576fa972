#!/usr/bin/env python3
"""Attack the rows of a suite that a campaign calls unsat and whose answer is not known.

A projected gradient ascent from many starts, on dense sigmoid, tanh and ReLU networks. It reads
VNN-LIB 1.0 properties made of `and`, `or`, bounds on the inputs and comparisons of the outputs.
The margin is how far the best point goes into the unsafe region, in onnxruntime: at 0 or above,
it is a counterexample. Exits 1 if one is found or a row cannot be attacked. With --control, it
attacks the rows known to be sat instead, and exits 1 if it misses one.
Needs numpy, onnx, onnxruntime and mpmath.

    attack_unsat.py SUITE campaign/results.csv --seconds 60
    attack_unsat.py SUITE --control --seconds 5
"""

import argparse
import csv
import itertools
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from campaign import Row, read_suite
from dense_network import Array, Network, Unsupported
from smtlib_terms import Sexpr, parse, show

STARTS = 32
STEPS = 150
# The first steps of half the starts follow a random output direction, which spreads them further
# than random inputs do (Tashiro, Song and Ermon's output diversified initialisation).
SPREADING_STEPS = 5

Operand = str | float
AtLeast = tuple[Operand, Operand]


@dataclass
class Case:
    """Unsafe where low <= x <= high and every entry of rows @ y + offsets is at least 0."""

    low: Array
    high: Array
    rows: Array
    offsets: Array
    best_margin: float = -np.inf


def operand(term: Sexpr) -> Operand:
    match term:
        case str() if re.fullmatch(r"[XY]_\d+", term):
            return term
        case str() if re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", term):
            return float(term)
        case ["-", negated] if isinstance(value := operand(negated), float):
            return -value
    raise Unsupported(f"the term {show(term)[:40]}")


def disjuncts(term: Sexpr) -> list[list[AtLeast]]:
    match term:
        case ["or", *parts]:
            return [disjunct for part in parts for disjunct in disjuncts(part)]
        case ["and", *parts]:
            return [list(itertools.chain(*choice)) for choice in itertools.product(*map(disjuncts, parts))]
        case [">=" | ">", larger, smaller] | ["<=" | "<", smaller, larger]:
            return [[(operand(larger), operand(smaller))]]
    raise Unsupported(f"the assertion {show(term)[:40]}")


def case_of(comparisons: list[AtLeast], network: Network) -> Case:
    low, high = np.full(network.inputs, -np.inf), np.full(network.inputs, np.inf)
    rows, offsets = [], []
    for comparison in comparisons:
        match comparison:
            case str(name), float(bound) if name[0] == "X":
                low[int(name[2:])] = max(low[int(name[2:])], bound)
            case float(bound), str(name) if name[0] == "X":
                high[int(name[2:])] = min(high[int(name[2:])], bound)
            case _:
                row, offset = np.zeros(network.outputs, np.float32), 0.0
                for sign, side in zip((1, -1), comparison, strict=True):
                    if isinstance(side, float):
                        offset += sign * side
                    elif side[0] == "Y":
                        row[int(side[2:])] += sign
                    else:
                        raise Unsupported("inputs that are not a box")
                rows.append(row)
                offsets.append(offset)
    if not rows or not np.isfinite([low, high]).all() or (low > high).any():
        raise Unsupported("a case without a bounded, nonempty box or without a condition on the outputs")
    low, high = inner_box(low, high)
    return Case(low, high, np.array(rows), np.array(offsets))


def inner_box(low: Array, high: Array) -> tuple[Array, Array]:
    """The float32 points of a box. A side too thin to hold one keeps a neighbour."""
    near_low, near_high = low.astype(np.float32), high.astype(np.float32)
    inner_low = np.where(near_low < low, np.nextafter(near_low, np.float32(np.inf)), near_low)
    inner_high = np.where(near_high > high, np.nextafter(near_high, np.float32(-np.inf)), near_high)
    return np.minimum(inner_low, inner_high), inner_high


def read_cases(path: Path, network: Network) -> list[Case]:
    commands = parse(path.read_text(encoding="utf-8-sig"))
    assertions = [command[1] for command in commands if command[:1] == ["assert"]]
    return [case_of(comparisons, network) for comparisons in disjuncts(["and", *assertions])]


def ascend(network: Network, case: Case, random: np.random.Generator) -> float:
    """The replayed margin of the best point that a batch of starts meets."""
    width = case.high - case.low
    shares = random.random((STARTS, network.inputs), np.float32)
    shares[::4] = shares[::4].round()
    x = np.clip(case.low + shares * width, case.low, case.high)
    first_steps = np.exp(random.uniform(np.log(0.01), np.log(0.5), (STARTS, 1))).astype(np.float32) * width
    aims = random.uniform(-1, 1, (STARTS // 2, network.outputs))
    momentum, best, best_point = np.zeros_like(x), -np.inf, x[0]
    for step in range(STEPS):
        y, pull_back = network(x)
        slacks = y @ case.rows.T + case.offsets
        margins = slacks.min(axis=1)
        if margins.max() > best:
            best, best_point = margins.max(), x[margins.argmax()]
        directions = case.rows[slacks.argmin(axis=1)]
        if step < SPREADING_STEPS:
            directions[: len(aims)] = aims
        gradient = pull_back(directions) * width
        momentum = 0.7 * momentum + gradient / (np.abs(gradient).max(axis=1, keepdims=True) + 1e-30)
        x = np.clip(x + (1 - step / STEPS) ** 2 * first_steps * np.sign(momentum), case.low, case.high)
    return float(np.min(case.rows @ network.replay(best_point) + case.offsets))


def attack(row: Row, seconds: float, seed: int) -> tuple[float, int]:
    """The best margin, and the number of starts. Each case gets a batch, however short the time."""
    network, random = Network(Path(row["network"])), np.random.default_rng(seed)
    cases = read_cases(Path(row["input"]), network)
    centre = (cases[0].low + cases[0].high) / 2
    if not np.allclose(network(centre[None])[0], network.replay(centre), rtol=1e-3, atol=1e-3):
        raise Unsupported("a network on which this script and onnxruntime disagree")
    deadline, batches = time.monotonic() + seconds, 0
    while batches < len(cases) or time.monotonic() < deadline:
        # After the first round, every other batch goes to the case that came closest.
        if batches < len(cases):
            case = cases[batches]
        elif batches % 2:
            case = cases[batches // 2 % len(cases)]
        else:
            case = max(cases, key=lambda case: case.best_margin)
        case.best_margin = max(case.best_margin, ascend(network, case, random))
        batches += 1
        if case.best_margin >= 0:
            break
    return max(case.best_margin for case in cases), batches * STARTS


def newly_unsat(suite: Path, results: Path) -> list[Row]:
    with results.open(newline="", encoding="utf-8-sig") as file:
        reader = csv.DictReader(file, restval="")
        if not {"network", "input", "verdict"} <= set(reader.fieldnames or []):
            sys.exit(f"{results} lacks one of the columns network, input and verdict")
        verdicts = [
            ([str((suite.parent / result[key]).resolve()) for key in ("network", "input")], result["verdict"])
            for result in reader
        ]
    rows = read_suite(suite)
    if not any([row["network"], row["input"]] == files for row in rows for files, _ in verdicts):
        sys.exit(f"{results} has no result for a network of {suite}")
    return [
        row for row in rows if not row["expected"] and ([row["network"], row["input"]], "unsat") in verdicts
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("results", nargs="?", type=Path, help="the results.csv of a campaign on the suite")
    source.add_argument("--control", action="store_true", help="attack the rows known to be sat")
    parser.add_argument("--seconds", type=float, default=60, help="for each row")
    parser.add_argument("--every", type=int, default=1, help="keep every n-th of the rows to attack")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.every < 1 or args.seed < 0:
        parser.error("--every must be at least 1, and --seed at least 0")
    try:
        if args.control:
            rows = [row for row in read_suite(args.suite) if row["expected"] == "sat" and row["network"]]
        else:
            rows = newly_unsat(args.suite, args.results)
    except (OSError, UnicodeError) as error:
        sys.exit(f"cannot read the rows: {error}")

    rows, margins = rows[args.every - 1 :: args.every], []
    for row in rows:
        try:
            margin, starts = attack(row, args.seconds, args.seed)
            margins.append(margin)
            outcome = f"margin {margin:+10.4g} after {starts:6} starts{'   COUNTEREXAMPLE' * (margin >= 0)}"
        except Unsupported as kind:
            outcome = f"not attacked: cannot handle {kind}"
        except Exception as error:  # onnx and onnxruntime have no common kind of error.
            outcome = f"not attacked: {error}"
        print(f"{Path(row['network']).name} {Path(row['input']).name}   {outcome}", flush=True)
    found = sum(margin >= 0 for margin in margins)
    print(f"Attacked {len(margins)} of {len(rows)} rows, and found a counterexample on {found}.")
    return int(len(margins) < len(rows) or found != (len(rows) if args.control else 0))


if __name__ == "__main__":
    sys.exit(main())
