"""Properties of networks."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import Array, Onnx, Settings, StrPath, Verdict, doubles, existing, fits, from_bytes, onnx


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
class Verification:
    verdict: Verdict
    """`unsat` proves the property, and `sat` refutes it."""
    counterexample: Array | None
    """For `sat`, the inputs: in the shape of `lower`, or flat for a VNN-LIB file."""
    outputs: Array | None
    """For `sat`, the flattened outputs there."""
    seconds: float


def verify(
    network: Onnx | Mapping[str, Onnx],
    property: StrPath | Property,
    *,
    timeout: float | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Verification:
    """Prove or refute a property of an ONNX network, given as a VNN-LIB file or in arrays.

    A VNN-LIB 2.0 query about several networks takes a mapping from their names.
    """
    start, settings = time.perf_counter(), Settings(timeout, threads, seed)
    shape: Sequence[int] = (-1,)
    if isinstance(property, Property):
        if isinstance(network, Mapping):
            raise TypeError("network: only a VNN-LIB 2.0 file takes networks by name")
        model, shape = _native.Network(onnx(network)), np.shape(property.lower)
        unsafe = [property.unsafe] if isinstance(property.unsafe, Polytope) else property.unsafe
        regions = [_halfspaces(polytope) for polytope in unsafe]
        verdict, inputs, outputs = model.verify(_ends(property, model.input_shape), regions, settings)
    else:
        named = network.items() if isinstance(network, Mapping) else [(None, network)]
        models = [(name, onnx(each)) for name, each in named]
        verdict, inputs, outputs = _native.verify(existing(property), models, settings)
    seconds = time.perf_counter() - start
    if verdict != "sat":
        return Verification(verdict, None, None, seconds)
    return Verification(verdict, from_bytes(inputs, shape), from_bytes(outputs), seconds)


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
