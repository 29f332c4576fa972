"""Checks the arguments that the functions share, and turns them into what the extension takes."""

import math
import operator
import os
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._display import Bar

Array: TypeAlias = NDArray[np.float64]
StrPath: TypeAlias = str | os.PathLike[str]
Number: TypeAlias = float | np.floating[Any] | np.integer[Any] | Fraction | Decimal | str
Verdict: TypeAlias = Literal["sat", "unsat", "unknown", "timeout"]
Norm: TypeAlias = Literal["inf", 2, 1]
Arithmetic: TypeAlias = Literal["real", "float"]
Engine: TypeAlias = Literal["full", "icp"]
Encoding: TypeAlias = Literal["dedicated", "compositional", "approximate"]
Sums: TypeAlias = Literal["flat", "balanced", "chain"]


class Options(TypedDict, total=False):
    """The keyword arguments that the jobs share."""

    timeout: float | None
    """In seconds, and for a batch of images for each image."""
    threads: int | None
    """One for each core by default."""
    seed: int
    arithmetic: Arithmetic | None
    """With `float`, a verdict covers every rounding error of the networks' element types."""
    library_error: float | None
    """In floating point, how far a function such as tanh may err, in units in the last place."""
    engine: Engine
    encoding: Encoding | None
    sums: Sums | None
    proof: StrPath | None
    """Where to write a certificate, which `check` confirms."""
    remainder: StrPath | None
    """A folder for the parts that a timeout leaves open, as a `suite.csv` that `bench` runs."""
    progress: bool | None
    """Whether long work shows a bar. By default it does on a terminal and in a notebook."""


@dataclass(frozen=True)
class Settings:
    timeout: float | None = None
    threads: int | None = None
    seed: int = 0
    engine: Engine = "full"
    encoding: Encoding | None = None
    sums: Sums | None = None
    proof: StrPath | None = None
    progress: bool | None = None
    remainder: StrPath | None = None
    arithmetic: Arithmetic | None = None
    library_error: float | None = None

    @property
    def bar(self) -> Bar | None:
        return Bar() if (Bar.is_watched() if self.progress is None else self.progress) else None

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


def existing(path: StrPath | bytes) -> str:
    """The path of a file, or the OSError that Python has for a missing one."""
    name = os.fsdecode(path)
    os.stat(name)
    # The library takes a bare `-` for standard input.
    return os.path.abspath(name) if name == "-" else name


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


def exact(name: str, number: Number) -> str:
    if isinstance(number, str | Decimal):
        return str(number)
    try:
        return str(Fraction(number.item() if isinstance(number, np.generic) else number))
    except (ValueError, OverflowError):
        raise ValueError(f"{name}: expected a finite number, not {number}") from None
    except TypeError:
        raise TypeError(f"{name}: expected a number, not {type(number).__name__}") from None


def depths(start: int, last: int | None) -> tuple[int, int | None]:
    return natural("start_depth", start), None if last is None else natural("max_depth", last)
