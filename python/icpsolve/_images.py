"""Images and the rows of tables, as the extension takes them."""

import builtins
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import Array, Number, StrPath, doubles, exact, existing, fits, natural
from ._network import Model, native

# One radius, one for each of some named columns, or one for each input.
Epsilon: TypeAlias = Number | Mapping[str, Number] | Sequence[Number] | Array


class Reading(TypedDict, total=False):
    """The keyword arguments that say how images or a table are read."""

    labels: StrPath | ArrayLike | None
    label_column: str | int | None
    classes: Sequence[str] | None
    tolerance: Number | None
    scale: Number | None
    range: tuple[Number, Number] | None
    rows: builtins.range | None


@dataclass(frozen=True)
class Images:
    pixels: Array | str
    labels: list[int] | list[str] | str | None
    label_column: str | None
    scale: str | None
    range: tuple[str, str] | None
    rows: tuple[int, int] | None
    columns: list[str]
    classes: list[str]
    tolerance: str | None


def batch(
    network: Model,
    images: StrPath | ArrayLike,
    *,
    labels: StrPath | ArrayLike | None = None,
    label_column: str | int | None = None,
    classes: Sequence[str] | None = None,
    tolerance: Number | None = None,
    scale: Number | None = None,
    range: tuple[Number, Number] | None = None,
    rows: builtins.range | None = None,
) -> tuple[_native.Network, Images, tuple[int, ...]]:
    """The network, the images as the extension takes them, and the shape of one."""
    model, frame = native(network), _frame(images)
    if frame is not None and label_column is not None:
        if label_column not in frame.columns:
            raise ValueError(f"label_column: no column is named {label_column!r}")
        labels = frame[label_column] if labels is None and tolerance is None else labels
        images, label_column = (frame := frame.drop(columns=label_column)), None
    fitted = getattr(network, "feature_names_in_", None)
    if frame is not None and fitted is not None and list(frame.columns) != list(fitted):
        raise ValueError(f"the columns are {list(frame.columns)}, but the model was fitted on {list(fitted)}")
    pixels, shape = _pixels(images, tuple(model.input_shape))
    if isinstance(classes, str):
        raise TypeError("classes: expected a list of names, not one text")
    read = Images(
        pixels,
        None if labels is None else _labels(labels),
        None if label_column is None else str(label_column),
        None if scale is None else exact("scale", scale),
        None if range is None else _range(range),
        None if rows is None else _rows(rows),
        [] if frame is None else [str(name) for name in frame.columns],
        [] if classes is None else [str(name) for name in classes],
        None if tolerance is None else exact("tolerance", tolerance),
    )
    return model, read, shape


def radii(epsilon: Epsilon | None, network: _native.Network) -> str | None:
    """As `--epsilon` spells it."""
    if epsilon is None:
        return None
    # A pandas Series has names too.
    named: Any = epsilon
    if not hasattr(named, "items"):
        if np.ndim(named) == 0:
            return exact("epsilon", named)
        if not fits(np.shape(named), network.input_shape):
            raise ValueError(f"epsilon: expected one number or one for each input, not {np.shape(named)}")
        named = {f"X_{at}": radius for at, radius in enumerate(np.ravel(np.array(named, object)))}
    if len(named) == 0:
        raise ValueError("epsilon: no column is named")
    return ",".join(f"{name}={exact('epsilon', radius)}" for name, radius in named.items())


def _frame(images: object) -> Any:
    """The table itself if it is a data frame."""
    return images if hasattr(images, "columns") else None


def _pixels(images: StrPath | ArrayLike, input_shape: tuple[int, ...]) -> tuple[Array | str, tuple[int, ...]]:
    """The file or the flattened array, and the shape of one image."""
    if isinstance(images, str | os.PathLike):
        return existing(images), input_shape
    array = doubles("images", images)
    for shape in (array.shape[1:], array.shape):
        if fits(shape, input_shape):
            return array.ravel(), shape
    raise ValueError(f"images: the array has the shape {array.shape}, but the network takes {input_shape}")


def _labels(labels: StrPath | ArrayLike) -> list[int] | list[str] | str:
    if isinstance(labels, str | os.PathLike):
        return existing(labels)
    texts = np.asarray(labels).ravel().tolist()
    if texts and all(isinstance(label, str) for label in texts):
        return list(texts)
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
