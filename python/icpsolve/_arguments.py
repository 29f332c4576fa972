"""Checks the arguments that the functions share, and turns them into what the extension takes."""

import math
import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
StrPath: TypeAlias = str | os.PathLike[str]
Onnx: TypeAlias = StrPath | bytes
Verdict: TypeAlias = Literal["sat", "unsat", "unknown", "timeout"]
Norm: TypeAlias = Literal["inf", 2, 1]
Engine: TypeAlias = Literal["full", "icp"]
Encoding: TypeAlias = Literal["dedicated", "compositional", "approximate"]
Sums: TypeAlias = Literal["flat", "balanced", "chain"]


@dataclass(frozen=True)
class Settings:
    timeout: float | None = None
    threads: int | None = None
    seed: int = 0
    engine: Engine = "full"
    encoding: Encoding | None = None
    sums: Sums | None = None
    proof: StrPath | None = None
    norm: str = "inf"

    def __post_init__(self) -> None:
        if self.timeout is not None and not self.timeout >= 0:
            raise ValueError(f"timeout: expected 0 seconds or more, not {self.timeout}")
        if self.threads is not None:
            natural("threads", self.threads)
        natural("seed", self.seed)


def natural(name: str, value: int) -> int:
    if not 0 <= operator.index(value) < 2**64:
        raise ValueError(f"{name}: {value} is negative or too large")
    return value


def existing(path: StrPath) -> str:
    """The path of a file, or the OSError that Python has for a missing one."""
    name = os.fsdecode(path)
    os.stat(name)
    # The library takes a bare `-` for standard input.
    return os.path.abspath(name) if name == "-" else name


def onnx(network: Onnx) -> bytes | str:
    if isinstance(network, bytes):
        return network
    if isinstance(network, str | os.PathLike):
        return existing(network)
    raise TypeError(f"network: expected the path or the bytes of an ONNX model, not {type(network).__name__}")


def models(network: Onnx | Mapping[str, Onnx]) -> list[tuple[str | None, bytes | str]]:
    """Each model, with its name in a VNN-LIB 2.0 query if it has one."""
    named = network.items() if isinstance(network, Mapping) else [(None, network)]
    return [(name, onnx(each)) for name, each in named]


def doubles(name: str, values: ArrayLike) -> Array:
    """The same numbers as doubles; none is rounded."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name}: expected an array of floats or integers, not of {array.dtype}")
    if np.isnan(array).any():
        raise ValueError(f"{name}: a value is NaN")
    with np.errstate(all="ignore"):
        result = np.require(array, np.float64, ["C_CONTIGUOUS", "ALIGNED"])
        if (result.astype(array.dtype, copy=False) != array).any():
            raise ValueError(f"{name}: a value is not exactly a float64")
    return result


def fits(shape: Sequence[int], wanted: Sequence[int]) -> bool:
    """Whether one is the other, or the other flattened. Axes of length 1 move no element."""
    axes, wanted_axes = ([length for length in each if length != 1] for each in (shape, wanted))
    is_flat = min(len(axes), len(wanted_axes)) <= 1
    return axes == wanted_axes or (is_flat and math.prod(axes) == math.prod(wanted_axes))


def from_bytes(data: bytes, shape: Sequence[int] = (-1,)) -> Array:
    return np.frombuffer(data, np.float64).reshape(shape).copy()
