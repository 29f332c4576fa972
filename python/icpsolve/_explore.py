"""Symbolic execution of programs."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Unpack

from . import _native
from ._arguments import Number, Options, Settings, StrPath, Verdict, exact, existing
from ._display import Displayed, Table
from ._notes import Notes
from ._values import Value, named, value


@dataclass(frozen=True)
class ProgramPath(Displayed):
    verdict: Verdict
    """`sat` for a feasible path, and `unsat` for a dead branch."""
    condition: str
    model: dict[str, Value] | None
    """For `sat`, inputs that take the path."""
    returns: Value | None
    """The returned value at those."""
    probability: Value | None
    """With random inputs, the path's probability."""


@dataclass(frozen=True, eq=False)
class Exploration(Notes):
    paths: list[ProgramPath]
    is_complete: bool
    """False if the time limit has left paths unexplored."""
    mean: Value | None
    """With random inputs, the expected return value."""
    seconds: float


def explore(
    path: StrPath | None = None,
    *,
    text: str | None = None,
    integers: bool = False,
    random: Mapping[str, str] | None = None,
    fixed: Mapping[str, Number] | None = None,
    **options: Unpack[Options],
) -> Exploration:
    """Find the paths of a program in a file or in `text`, as `icpsolve explore` does.

    `random` gives inputs a distribution, as in `{"coin": "bernoulli(0.25)"}`, and `fixed` gives them a value.
    """
    if (path is None) == (text is None):
        raise TypeError("give either a path or a text")
    start, file = time.perf_counter(), None if path is None else existing(path)
    values = [(name, exact(name, number)) for name, number in (fixed or {}).items()]
    found = _native.explore(
        file, text or "", integers, list((random or {}).items()), values, Settings(**options)
    )
    paths = Table(
        ProgramPath(
            verdict,
            condition,
            named(model) if verdict == "sat" else None,
            _optional(returns),
            _optional(probability),
        )
        for verdict, condition, model, returns, probability in found["paths"]
    )
    seconds = time.perf_counter() - start
    return Exploration(paths, found["is_complete"], _optional(found["mean"]), seconds, **found["notes"])


def _optional(plain: "_native._Value | None") -> Value | None:
    return None if plain is None else value(plain)
