"""Formulas in the .hys language and in SMT-LIB."""

import time
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

from . import _native
from ._arguments import Encoding, Engine, Settings, StrPath, Sums, Verdict, existing, natural
from ._notes import Notes

Value: TypeAlias = bool | int | Fraction | tuple[float, float]


@dataclass(frozen=True)
class Answer(Notes):
    verdict: Verdict
    """For a transition system, `sat` says that a run reaches the target."""
    model: dict[str, Value] | None
    """For `sat`, each variable's exact value, or else two floats that enclose it."""
    optimum: tuple[float, float] | None
    """Bounds on the objective of a script that has one."""
    depth: int | None
    """The depth at which the check of a transition system ended."""
    safe: bool
    """Whether no run of a transition system reaches the target, even beyond that depth."""
    seconds: float


def solve(
    path: StrPath | None = None,
    *,
    text: str | None = None,
    max_depth: int | None = None,
    timeout: float | None = None,
    threads: int | None = None,
    seed: int = 0,
    engine: Engine = "full",
    encoding: Encoding | None = None,
    sums: Sums | None = None,
    proof: StrPath | None = None,
) -> Answer:
    """Decide a .hys formula, or an SMT-LIB script with one check, from a file or from `text`.

    A transition system is checked up to `max_depth`, or without one until there is an answer.
    `proof` is a file for a certificate, which `check` confirms.
    """
    start, settings = time.perf_counter(), Settings(timeout, threads, seed, engine, encoding, sums, proof)
    if (path is None) == (text is None):
        raise TypeError("give either a path or a text")
    if max_depth is not None:
        natural("max_depth", max_depth)
    found = _native.solve(None if path is None else existing(path), text or "", max_depth, settings)
    model = {name: _value(*value) for name, value in found["model"]} if found["verdict"] == "sat" else None
    seconds = time.perf_counter() - start
    return Answer(
        found["verdict"], model, found["optimum"], found["depth"], found["safe"], seconds, **found["notes"]
    )


def _value(truth: bool | None, exact: str | None, bounds: tuple[float, float]) -> Value:
    if truth is not None:
        return truth
    if exact is None:
        return bounds
    # Fraction refuses a text of more than 4,300 digits, and Decimal does not.
    numerator, _, denominator = exact.partition("/")
    number = Fraction(Decimal(numerator)) / Fraction(Decimal(denominator or 1))
    return number.numerator if number.denominator == 1 else number
