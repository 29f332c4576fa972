"""A classifier's robustness, image by image."""

import builtins
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Unpack

from numpy.typing import ArrayLike

from ._arguments import Array, Norm, Number, Options, Settings, StrPath, from_bytes
from ._display import Table
from ._images import Epsilon, batch, radii
from ._network import Model
from ._notes import Notes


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
    label_name: str | None = None
    """What the model or `classes` calls the label, and below the rival."""
    rival_name: str | None = None
    changes: dict[str, tuple[float, float]] | None = None
    """For a table with a header: each column that the counterexample changes, with its old and new value."""
    point_to_try: Array | None = None
    """In floating point, pixels at which the label depends on how a runtime rounds."""


def robust(
    network: Model,
    images: StrPath | ArrayLike,
    epsilon: Epsilon | None = None,
    *,
    radius: bool = False,
    norm: Norm = "inf",
    labels: StrPath | ArrayLike | None = None,
    label_column: str | int | None = None,
    classes: Sequence[str] | None = None,
    tolerance: Number | None = None,
    scale: Number | None = None,
    range: tuple[Number, Number] | None = None,
    rows: builtins.range | None = None,
    out: StrPath | None = None,
    **options: Unpack[Options],
) -> list[Robustness]:
    """Decide for each image whether the label holds when every scaled pixel may move by `epsilon`.

    `images` is a CSV, IDX or PNG file, or an array of one image or of many. Pixels are divided by `scale`
    and stay within `range`. Whole numbers from 0 to 255 are divided by 255 where they are clearly pixels,
    and otherwise need a `scale`. `label_column` is the name or the position of a CSV file's classes. Without
    labels, the network's own answers are defended. `radius` brackets the largest safe epsilon. The `timeout`
    is for each image, and `proof` is a folder for certificates, which `check` confirms.

    With a `norm` of 2 or 1, `epsilon` limits the Euclidean distance or the sum of the changes instead.

    For a table, which may be a data frame, `epsilon` may map some columns' names to their radii, and the
    others are fixed. Labels that are texts need a model with its own labels, or the `classes` in the order
    of the outputs. With a `tolerance`, each output has to stay that close to its value at the row.
    `out` is a folder for the counterexamples and a summary.

    A float is its exact value; "0.01", "2/255" or a Fraction gives a number that no float is.
    """
    settings = Settings(**options)
    model, read, shape = batch(
        network,
        images,
        labels=labels,
        label_column=label_column,
        classes=classes,
        tolerance=tolerance,
        scale=scale,
        range=range,
        rows=rows,
    )
    findings = model.robust(read, (radii(epsilon, model), radius, str(norm)), out, settings)
    return Table(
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
            found["label_name"],
            found["rival_name"],
            {name: (old, new) for name, old, new in found["changes"]} or None,
            None if found["point_to_try"] is None else from_bytes(found["point_to_try"], shape),
            **found["notes"],
        )
        for found in findings
    )
