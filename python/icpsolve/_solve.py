"""Formulas in the .hys language and in SMT-LIB."""

import os
import time
from dataclasses import dataclass
from typing import Unpack, overload

from . import _native
from ._arguments import Options, Settings, StrPath, Verdict, depths, existing
from ._ask import Conditions, Solution, satisfy
from ._display import Displayed, Table
from ._notes import Notes
from ._progress import Progress, progress
from ._question import Question, conditions
from ._values import Value, named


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
    progress: Progress | None = None
    """Without a verdict, how far the search came."""
    point_to_try: dict[str, Value] | None = None
    """In floating point, values at which the answer depends on how a runtime rounds."""
    induction_failure: dict[str, Value] | None = None
    """Without a verdict, a step from `x@0` into the target that keeps induction from proving `safe`."""


@overload
def solve(  # type: ignore[overload-overlap]
    path: StrPath | None = None,
    *,
    text: str | None = None,
    max_depth: int | None = None,
    start_depth: int = 0,
    plot: StrPath | None = None,
    axes: tuple[str, str] | None = None,
    **options: Unpack[Options],
) -> Answer: ...
@overload
def solve(path: Conditions, /, *more: Conditions, **options: Unpack[Options]) -> Solution: ...
def solve(
    path: "StrPath | Conditions | None" = None,
    *more: Conditions,
    text: str | None = None,
    max_depth: int | None = None,
    start_depth: int = 0,
    plot: StrPath | None = None,
    axes: tuple[str, str] | None = None,
    **options: Unpack[Options],
) -> Answer | Solution:
    """Find values that meet conditions which are built from terms, or prove that there are none.

    Or decide a .hys formula, or an SMT-LIB script with one check, from a file or from `text`.
    A transition system is checked from `start_depth` up to `max_depth`, or without one until there
    is an answer. `plot` is a file for an SVG picture of its runs, on the two `axes`.
    """
    start, settings = time.perf_counter(), Settings(**options)
    is_file = isinstance(path, str | bytes | os.PathLike)
    is_system = (max_depth, start_depth, plot, axes) != (None, 0, None, None)
    if path is not None and not is_file and text is None and not is_system:
        return satisfy(Question(conditions([path, *more])), settings)
    if more or (not is_file if text is None else path is not None):
        raise TypeError("give either conditions, a path or a text")
    if axes is not None and (isinstance(axes, str) or len(axes) != 2 or plot is None):
        raise TypeError("axes: give the names of two variables, and a plot")
    file = existing(path) if isinstance(path, str | bytes | os.PathLike) else None
    found = _native.solve(file, text or "", depths(start_depth, max_depth), (plot, axes), settings)
    return answer(found, time.perf_counter() - start)


def answer(found: "_native._Answer", seconds: float) -> Answer:
    model = named(found["model"].values()) if found["verdict"] == "sat" else None
    to_try = named(found["model"].values()) if found["runtime_dependent"] else None
    details = found["optimum"], found["depth"], found["safe"], seconds, progress(found["progress"]), to_try
    return Answer(
        found["verdict"], model, *details, named(found["induction_failure"]) or None, **found["notes"]
    )


@dataclass(frozen=True)
class Transcript(Displayed):
    text: str
    """The responses as SMT-LIB words them."""
    answers: list[Answer]
    """One for each check."""


def run_script(
    path: StrPath | None = None, *, text: str | None = None, **options: Unpack[Options]
) -> Transcript:
    """Run an SMT-LIB script with any number of checks, from a file or from `text`."""
    if (path is None) == (text is None):
        raise TypeError("give either a path or a text")
    lines, found = _native.run_script(
        None if path is None else existing(path), text or "", Settings(**options)
    )
    answers = Table(answer(each, each["notes"]["statistics"]["solve_seconds"]) for each in found)
    return Transcript("".join(line + "\n" for line in lines), answers)
