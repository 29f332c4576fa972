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
from ._arguments import (
    Array,
    Encoding,
    Engine,
    Norm,
    Onnx,
    Settings,
    StrPath,
    Sums,
    doubles,
    existing,
    fits,
    from_bytes,
    natural,
    onnx,
)
from ._notes import Notes

Number: TypeAlias = float | np.floating[Any] | np.integer[Any] | Fraction | Decimal | str


@dataclass(frozen=True, eq=False)
class Robustness(Notes):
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
    scale: float = 1.0
    """What the image's numbers were divided by."""
    label_column: str | int | None = None
    """The column of a CSV file that was taken for the labels: its name, or else its position."""


@dataclass(frozen=True)
class Images:
    pixels: Array | str
    labels: list[int] | str | None
    label_column: str | None
    scale: str | None
    range: tuple[str, str] | None
    rows: tuple[int, int] | None


def robust(
    network: Onnx,
    images: StrPath | ArrayLike,
    epsilon: Number | None = None,
    *,
    radius: bool = False,
    norm: Norm = "inf",
    labels: StrPath | ArrayLike | None = None,
    label_column: str | int | None = None,
    scale: Number | None = None,
    range: tuple[Number, Number] | None = None,
    rows: builtins.range | None = None,
    timeout: float | None = None,
    threads: int | None = None,
    seed: int = 0,
    engine: Engine = "full",
    encoding: Encoding | None = None,
    sums: Sums | None = None,
    proof: StrPath | None = None,
) -> list[Robustness]:
    """Decide for each image whether the label holds when every scaled pixel may move by `epsilon`.

    `images` is a CSV, IDX or PNG file, or an array of one image or of many. Pixels are divided by `scale`
    and stay within `range`. Whole numbers from 0 to 255 are divided by 255 where they are clearly pixels,
    and otherwise need a `scale`. `label_column` is the name or the position of a CSV file's classes. Without
    labels, the network's own answers are defended. `radius` brackets the largest safe epsilon. The `timeout`
    is for each image, and `proof` is a folder for certificates, which `check` confirms.

    With a `norm` of 2 or 1, `epsilon` limits the Euclidean distance or the sum of the changes instead.

    A float is its exact value; "0.01", "2/255" or a Fraction gives a number that no float is.
    """
    settings = Settings(timeout, threads, seed, engine, encoding, sums, proof, str(norm))
    model, read, shape = batch(network, images, labels, label_column, scale, range, rows)
    findings = model.robust(read, None if epsilon is None else exact("epsilon", epsilon), radius, settings)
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
            found["scale"],
            found["label_column"],
            **found["notes"],
        )
        for found in findings
    ]


def batch(
    network: Onnx,
    images: StrPath | ArrayLike,
    labels: StrPath | ArrayLike | None,
    label_column: str | int | None,
    scale: Number | None,
    range: tuple[Number, Number] | None,
    rows: builtins.range | None,
) -> tuple[_native.Network, Images, tuple[int, ...]]:
    """The network, the images as the extension takes them, and the shape of one."""
    model = _native.Network(onnx(network))
    pixels, shape = _pixels(images, tuple(model.input_shape))
    read = Images(
        pixels,
        None if labels is None else _labels(labels),
        None if label_column is None else str(label_column),
        None if scale is None else exact("scale", scale),
        None if range is None else _range(range),
        None if rows is None else _rows(rows),
    )
    return model, read, shape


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
    return exact("range", ends[0]), exact("range", ends[1])


def _rows(rows: range) -> tuple[int, int]:
    if not isinstance(rows, range) or rows.step != 1 or not rows:
        raise ValueError(f"rows: expected a range such as range(100), not {rows!r}")
    return natural("rows", rows[0]), natural("rows", rows[-1])


def exact(name: str, number: Number) -> str:
    if isinstance(number, str | Decimal):
        return str(number)
    try:
        return str(Fraction(number.item() if isinstance(number, np.generic) else number))
    except (ValueError, OverflowError):
        raise ValueError(f"{name}: expected a finite number, not {number}") from None
    except TypeError:
        raise TypeError(f"{name}: expected a number, not {type(number).__name__}") from None
