"""Images and the rows of tables, as the extension takes them."""

import builtins
import os
from dataclasses import dataclass

from numpy.typing import ArrayLike

from . import _native
from ._arguments import Array, Number, StrPath, doubles, exact, existing, fits, natural
from ._network import Model, native


@dataclass(frozen=True)
class Images:
    pixels: Array | str
    labels: list[int] | str | None
    label_column: str | None
    scale: str | None
    range: tuple[str, str] | None
    rows: tuple[int, int] | None


def batch(
    network: Model,
    images: StrPath | ArrayLike,
    labels: StrPath | ArrayLike | None,
    label_column: str | int | None,
    scale: Number | None,
    range: tuple[Number, Number] | None,
    rows: builtins.range | None,
) -> tuple[_native.Network, Images, tuple[int, ...]]:
    """The network, the images as the extension takes them, and the shape of one."""
    model = native(network)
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
