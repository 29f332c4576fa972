"""The outputs that a network can reach, as star sets."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Unpack

from . import _native
from ._arguments import Options, Settings, StrPath, Verdict, existing, natural
from ._network import Model, models
from ._notes import Notes
from ._values import Value, named


@dataclass(frozen=True, eq=False)
class Reachability(Notes):
    verdict: Verdict
    """`unsat` proves that no output is unsafe."""
    vacuous: bool
    ranges: dict[str, tuple[float, float]]
    """A proved range for each output. They are missing only if the time ran out in the first pass."""
    stars: int
    is_exact: bool
    """Whether the stars hold nothing but outputs, up to rounding."""
    model: dict[str, Value] | None
    """For `sat`, every input and output of the counterexample."""
    seconds: float


def reach(
    network: Model | Mapping[str, Model],
    property: StrPath,
    refine: Literal["none", "mixed", "cegar-ps", "cegar-mr", "complete"] = "mixed",
    *,
    rounds: int | None = None,
    splits: int | None = None,
    axes: tuple[str | int, str | int] | None = None,
    plot: StrPath | None = None,
    stars: StrPath | None = None,
    **options: Unpack[Options],
) -> Reachability:
    """Enclose the outputs over the inputs of a VNN-LIB file, as `icpsolve reach` does.

    `plot` is a file for an SVG picture on the two `axes`, and `stars` one for the stars as JSON.
    """
    start = time.perf_counter()
    method = (
        refine,
        None if rounds is None else natural("rounds", rounds),
        None if splits is None else natural("splits", splits),
        None if axes is None else [str(axis) for axis in axes],
    )
    found = _native.reach(existing(property), models(network), method, plot, stars, Settings(**options))
    return Reachability(
        found["verdict"],
        found["vacuous"],
        dict(found["ranges"]),
        found["stars"],
        found["is_exact"],
        named(found["model"]) if found["verdict"] == "sat" else None,
        time.perf_counter() - start,
        **found["notes"],
    )
