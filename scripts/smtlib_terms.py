"""Reads SMT-LIB text and evaluates it at high precision, sharing nothing with the solver."""

# mypy: disable-error-code="import-untyped, import-not-found"

import functools
import itertools
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from mpmath import mp

Sexpr: TypeAlias = "str | list[Sexpr]"
# A Boolean, a Fraction, an mpmath number, or None for a value that SMT-LIB leaves unspecified.
Value: TypeAlias = Any

mp.dps = 1000
NOISE = mp.mpf(10) ** -900
TOKEN = re.compile(r';[^\n]*|[()]|\|[^|]*\||(?:"[^"]*")+|\[[^\]]*\]|[^\s()";|\[]+')


@dataclass
class Model:
    values: dict[str, Sexpr]
    enclosures: dict[str, tuple[float, float]]


def parse(text: str) -> list[Sexpr]:
    stack: list[list[Sexpr]] = [[]]
    for token in TOKEN.findall(text):
        if token == "(":
            stack.append([])
        elif token == ")":
            stack[-2].append(stack.pop())
        elif not token.startswith(";"):
            stack[-1].append(token)
    return stack[0]


def show(term: Sexpr) -> str:
    return term if isinstance(term, str) else f"({' '.join([show(part) for part in term])})"


def number(atom: str) -> Fraction | None:
    if parts := re.fullmatch(r"([-+]?)0x([\da-f]*)\.?([\da-f]*)(?:p([-+]?\d+))?", atom.lower()):
        sign, whole, fraction, exponent = parts.groups("0")
        return int(sign + whole + fraction, 16) * Fraction(2) ** (int(exponent) - 4 * len(fraction))
    return Fraction(atom) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", atom) else None


def inexact(value: Value) -> Value:
    return mp.mpf(value.numerator) / value.denominator if isinstance(value, Fraction) else value


def power(base: Value, exponent: Value) -> Value:
    is_whole = isinstance(exponent, Fraction) and exponent.denominator == 1 and abs(exponent) < 10_000
    return base ** int(exponent) if is_whole else mp.power(inexact(base), inexact(exponent))


def divide_whole(a: Value, b: Value) -> Value:
    return Fraction(int(a) // int(b) if b > 0 else -(int(a) // -int(b)))


def floor(value: Value) -> Fraction:
    return Fraction(math.floor(value) if isinstance(value, Fraction) else int(mp.floor(value)))


FOLDED: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "xor": operator.ne,
    "min": min, "max": max, "div": divide_whole, "mod": lambda a, b: a - b * divide_whole(a, b),
    "^": power, "**": power, "pow": power,
}  # fmt: skip
EXACT: dict[str, Callable[[Value], Value]] = {
    "not": operator.not_, "abs": abs, "to_real": lambda x: x, "to_int": floor,
    "is_int": lambda x: inexact(floor(x)) == inexact(x), "relu": lambda x: x if x > 0 else Fraction(0),
}  # fmt: skip
ORDERS = {"<": (-1,), "<=": (-1, 0), "=": (0,), ">=": (0, 1), ">": (1,), "distinct": (-1, 1)}


def conjunction(values: list[Value]) -> Value:
    return False if False in values else None if None in values else True


def negation(value: Value) -> Value:
    return None if value is None else not value


class Evaluation:
    """The truth of a query at one point, and the differences of the sides of its comparisons."""

    def __init__(self, query: list[Sexpr], point: dict[str, Value]) -> None:
        self.names: dict[str, Value] = {"true": True, "false": False, "pi": +mp.pi, "real.pi": +mp.pi}
        self.names |= {"real.e": +mp.e} | point
        self.functions: dict[str, tuple[list[str], Sexpr]] = {}
        self.differences: list[tuple[str, Value]] = []
        truths = []
        for command in query:
            match command:
                case ["define-fun", str(name), [], _, body]:
                    self.names[name.strip("|")] = self.value(body, {})
                case ["define-fun", str(name), parameters, _, body]:
                    self.functions[name] = ([str(pair[0]).strip("|") for pair in parameters], body)
                case ["assert", term]:
                    truths.append(self.value(term, {}))
        self.truth = conjunction(truths)

    def value(self, term: Sexpr, scope: dict[str, Value]) -> Value:
        match term:
            case str():
                name = term.strip("|")
                return scope[name] if name in scope else self.names.get(name, number(term))
            case ["let", bindings, body]:
                bound = {str(pair[0]).strip("|"): self.value(pair[1], scope) for pair in bindings}
                return self.value(body, scope | bound)
            case ["!", body, *_]:
                return self.value(body, scope)
        name, operands = show(term[0]), [self.value(part, scope) for part in term[1:]]
        if name in self.functions:
            parameters, body = self.functions[name]
            return self.value(body, dict(zip(parameters, operands, strict=True)))
        match name:
            case "and":
                return conjunction(operands)
            case "or":
                return negation(conjunction([negation(operand) for operand in operands]))
            case "=>":
                return negation(conjunction([*operands[:-1], negation(operands[-1])]))
            case "ite":
                return None if operands[0] is None else operands[1 if operands[0] else 2]
            case _ if name in ORDERS:
                pairs = (
                    itertools.combinations(operands, 2)
                    if name == "distinct"
                    else itertools.pairwise(operands)
                )
                return conjunction([self.compare(name, a, b) for a, b in pairs])
        try:
            result = None if any(operand is None for operand in operands) else apply(name, operands)
        except ZeroDivisionError:
            return None
        is_real = not isinstance(result, mp.mpc) and not (
            isinstance(result, mp.mpf) and not mp.isfinite(result)
        )
        return result if is_real else None

    def compare(self, relation: str, a: Value, b: Value) -> Value:
        difference = None if a is None or b is None else apply("-", [a, b])
        self.differences.append((relation, inexact(difference)))
        if difference is None:
            return None
        if isinstance(difference, mp.mpf) and abs(difference) <= NOISE * (1 + abs(inexact(a))):
            difference = 0
        return (difference > 0) - (difference < 0) in ORDERS[relation]


def apply(name: str, operands: list[Value]) -> Value:
    if name in EXACT:
        return EXACT[name](*operands)
    if name == "-" and len(operands) == 1:
        return -operands[0]
    rounded = [inexact(operand) for operand in operands]
    if name in FOLDED:
        is_mixed = FOLDED[name] is not power and any(isinstance(operand, mp.mpf) for operand in operands)
        return functools.reduce(FOLDED[name], rounded if is_mixed else operands)
    function = getattr(mp, name.replace("arc", "a"), None)
    return function(*rounded) if function else None


def settle(
    query: list[Sexpr], point: dict[str, Value], model: Model, relations: set[str]
) -> dict[str, Value]:
    """Moves the enclosed values by Newton's method until the comparisons that they can make tight are."""
    widths = {name: mp.mpf(high) - low for name, (low, high) in model.enclosures.items()}
    names = [name for name, width in widths.items() if mp.isfinite(width)]
    point, rows, nudge = dict(point), None, mp.mpf(10) ** -400
    for _ in range(12):
        here = Evaluation(query, point).differences
        nudged = [Evaluation(query, point | {name: point[name] + nudge * widths[name]}) for name in names]
        # The columns are scaled by the widths, so that a row's sum is how far its difference can move.
        slopes = {
            row: [(other.differences[row][1] - difference) / nudge for other in nudged]
            for row, (relation, difference) in enumerate(here)
            if relation in relations and all(one.differences[row][1] is not None for one in nudged)
            if difference is not None
        }
        if rows is None:
            rows = [row for row, slope in slopes.items() if abs(here[row][1]) < 2 * sum(map(abs, slope))]
        if not set(rows) <= set(slopes) or all(abs(here[row][1]) < NOISE**1.05 for row in rows):
            break
        jacobian, residuals = (
            mp.matrix([slopes[row] for row in rows]),
            mp.matrix([here[row][1] for row in rows]),
        )
        damped = jacobian.T * jacobian + mp.eye(len(names)) * mp.mnorm(jacobian, 1) ** 2 * nudge
        for name, step in zip(names, mp.lu_solve(damped, jacobian.T * residuals), strict=True):
            point[name] -= step * widths[name]
    return point


def holds_precisely(query: list[Sexpr], model: Model) -> bool | None:
    """None if that depends on an unspecified value, or if no solution is found in the enclosures."""
    point = {name: Evaluation([], {}).value(value, {}) for name, value in model.values.items()}
    if not model.enclosures:
        truth: bool | None = Evaluation(query, point).truth
        return truth
    point |= {name: inexact(point[name]) for name in model.enclosures}
    for relations in ({"="}, {"=", "distinct"}, set(ORDERS)):
        moved = settle(query, point, model, relations)
        inside = all(low <= moved[name] <= high for name, (low, high) in model.enclosures.items())
        if inside and Evaluation(query, moved).truth:
            return True
    return None
