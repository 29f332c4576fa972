"""Properties of networks."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import (
    Arithmetic,
    Array,
    Options,
    Settings,
    StrPath,
    Verdict,
    doubles,
    existing,
    fits,
    from_bytes,
)
from ._network import Model, models, native
from ._notes import Notes
from ._progress import Progress, progress


@dataclass(frozen=True, eq=False)
class Polytope:
    """The flattened outputs `y` with `a @ y <= b` in every row. One row may be a vector and a number."""

    a: ArrayLike
    b: ArrayLike


@dataclass(frozen=True, eq=False)
class Property:
    """No input from `lower` to `upper` has outputs in the `unsafe` polytope, or in any of several."""

    lower: ArrayLike
    upper: ArrayLike
    unsafe: Polytope | Sequence[Polytope]


@dataclass(frozen=True, eq=False)
class Verification(Notes):
    verdict: Verdict
    """`unsat` proves the property, and `sat` refutes it."""
    counterexample: Array | None
    """For `sat`, the inputs: in the shape of `lower`, or flat for a VNN-LIB file."""
    outputs: Array | None
    """For `sat`, the flattened outputs there. One that is only loosely enclosed is NaN."""
    seconds: float
    vacuous: bool = False
    """Whether it is `unsat` because no input meets the constraints on the inputs."""
    bounds: dict[str, tuple[float, float]] = field(default_factory=dict, repr=False)
    """For `sat`, two floats that enclose each input and output, under the property's name for it."""
    progress: Progress | None = None
    """Without a verdict, how far the search came."""
    point_to_try: Array | None = None
    """In floating point, values at which the answer depends on how a runtime rounds."""
    arithmetic: Arithmetic = "real"
    """What the verdict is about. A VNN-LIB 2.0 query may declare that."""


def verify(
    network: Model | Mapping[str, Model],
    property: StrPath | Property,
    **options: Unpack[Options],
) -> Verification:
    """Prove or refute a property of an ONNX network, given as a VNN-LIB file or in arrays.

    A VNN-LIB 2.0 query about several networks takes a mapping from their names.
    `proof` is a file for a certificate, which `check` confirms.
    """
    start, settings = time.perf_counter(), Settings(**options)
    shape: Sequence[int] = (-1,)
    if isinstance(property, Property):
        (model, ends, polytopes), shape = box(network, property), np.shape(property.lower)
        found = model.verify(ends, polytopes, settings)
    else:
        found = _native.verify(existing(property), models(network), settings)
    is_sat = found["verdict"] == "sat"
    return Verification(
        found["verdict"],
        from_bytes(found["inputs"], shape) if is_sat else None,
        from_bytes(found["outputs"]) if is_sat else None,
        time.perf_counter() - start,
        found["vacuous"],
        dict(found["bounds"]),
        progress(found["progress"]),
        from_bytes(found["inputs"], shape) if found["runtime_dependent"] else None,
        found["arithmetic"],
        **found["notes"],
    )


def box(
    network: Model | Mapping[str, Model], property: Property
) -> tuple[_native.Network, list[tuple[float, float]], list[list[tuple[list[float], float]]]]:
    """The network, the ends of each input, and the sides of each unsafe polytope."""
    if isinstance(network, Mapping):
        raise TypeError("network: only a VNN-LIB 2.0 file takes networks by name")
    model = native(network)
    unsafe = [property.unsafe] if isinstance(property.unsafe, Polytope) else property.unsafe
    polytopes = [_halfspaces(polytope) for polytope in unsafe]
    return model, _ends(property, model.input_shape), polytopes


def _ends(property: Property, input_shape: list[int]) -> list[tuple[float, float]]:
    lower, upper = doubles("lower", property.lower), doubles("upper", property.upper)
    if lower.shape != upper.shape:
        raise ValueError(f"lower has the shape {lower.shape}, but upper has {upper.shape}")
    if not fits(lower.shape, input_shape):
        raise ValueError(f"the box has the shape {lower.shape}, but the network takes {tuple(input_shape)}")
    return list(zip(lower.ravel().tolist(), upper.ravel().tolist(), strict=True))


def _halfspaces(polytope: Polytope) -> list[tuple[list[float], float]]:
    if not isinstance(polytope, Polytope):
        raise TypeError(f"unsafe: expected a Polytope, not {type(polytope).__name__}")
    a, b = np.atleast_2d(doubles("a", polytope.a)), np.atleast_1d(doubles("b", polytope.b))
    if a.ndim != 2 or b.shape != a.shape[:1]:
        raise ValueError(f"a has the shape {a.shape} and b {b.shape}, not (rows, outputs) and (rows,)")
    return list(zip(a.tolist(), b.tolist(), strict=True))
