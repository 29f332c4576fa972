"""A classifier's robustness, image by image."""

import builtins
import os
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import Array, Onnx, Settings, StrPath, doubles, existing, fits, from_bytes, natural, onnx

Number: TypeAlias = float | np.floating[Any] | np.integer[Any] | Fraction | Decimal | str


@dataclass(frozen=True, eq=False)
class Robustness:
    row: int
    label: int
    status: Literal["robust", "broken", "misclassified", "undecided"] | None
    """At `epsilon`, if there was one."""
    safe_radius: float | None
    """The largest radius that was proved safe."""
    broken_radius: float | None
    """The smallest radius within which a counterexample was found."""
    counterexample: Array | None
    """Scaled pixels in the shape of one image, or for a file in that of the network's input."""
    rival: int | None
    """The class that scores at least as high there as the label."""
    seconds: float


@dataclass(frozen=True)
class Images:
    pixels: Array | str
    labels: list[int] | str | None
    scale: str | None
    range: tuple[str, str] | None
    rows: tuple[int, int] | None


def robust(
    network: Onnx,
    images: StrPath | ArrayLike,
    epsilon: Number | None = None,
    *,
    radius: bool = False,
    labels: StrPath | ArrayLike | None = None,
    scale: Number | None = None,
    range: tuple[Number, Number] | None = None,
    rows: builtins.range | None = None,
    timeout: float | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> list[Robustness]:
    """Decide for each image whether the label holds when every scaled pixel may move by `epsilon`.

    `images` is a CSV, IDX or PNG file, or an array of one image or of many. Pixels are divided by `scale`
    and stay within `range`. Without those, whole numbers from 0 to 255 are divided by 255, whatever their
    dtype, and pixels that then lie within [0, 1] stay there. Without labels, the network's own answers are
    defended. `radius` brackets the largest safe epsilon. The `timeout` is for each image.

    A float is its exact value; "0.01", "2/255" or a Fraction gives a number that no float is.
    """
    settings, model = Settings(timeout, threads, seed), _native.Network(onnx(network))
    pixels, shape = _pixels(images, tuple(model.input_shape))
    batch = Images(
        pixels,
        None if labels is None else _labels(labels),
        None if scale is None else _exact("scale", scale),
        None if range is None else _range(range),
        None if rows is None else _rows(rows),
    )
    findings = model.robust(batch, None if epsilon is None else _exact("epsilon", epsilon), radius, settings)
    return [
        Robustness(
            found["row"],
            found["label"],
            found["status"],
            found["safe_radius"],
            found["broken_radius"],
            None if found["counterexample"] is None else from_bytes(found["counterexample"], shape),
            found["rival"],
            found["seconds"],
        )
        for found in findings
    ]


def _pixels(images: StrPath | ArrayLike, input_shape: tuple[int, ...]) -> tuple[Array | str, tuple[int, ...]]:
    """The file or the flattened array, and the shape of one image."""
    if isinstance(images, str | os.PathLike):
        return existing(images), input_shape
    array = doubles("images", images)
    for shape in (array.shape[1:], array.shape):
        if fits(shape, input_shape):
            return array.ravel(), shape
    raise ValueError(f"images: the array has the shape {array.shape}, but the network takes {input_shape}")


def _labels(labels: StrPath | ArrayLike) -> list[int] | str:
    if isinstance(labels, str | os.PathLike):
        return existing(labels)
    array = doubles("labels", labels)
    classes = array.ravel().tolist()
    if array.squeeze().ndim > 1 or not all(label.is_integer() for label in classes):
        raise ValueError("labels: expected one whole number for each image")
    return [natural("labels", int(label)) for label in classes]


def _range(ends: tuple[Number, Number]) -> tuple[str, str]:
    if len(ends) != 2:
        raise ValueError(f"range: expected (low, high), not {ends!r}")
    return _exact("range", ends[0]), _exact("range", ends[1])


def _rows(rows: range) -> tuple[int, int]:
    if not isinstance(rows, range) or rows.step != 1 or not rows:
        raise ValueError(f"rows: expected a range such as range(100), not {rows!r}")
    return natural("rows", rows[0]), natural("rows", rows[-1])


def _exact(name: str, number: Number) -> str:
    if isinstance(number, str | Decimal):
        return str(number)
    try:
        return str(Fraction(number.item() if isinstance(number, np.generic) else number))
    except (ValueError, OverflowError):
        raise ValueError(f"{name}: expected a finite number, not {number}") from None
    except TypeError:
        raise TypeError(f"{name}: expected a number, not {type(number).__name__}") from None
