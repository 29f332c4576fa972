"""Adversarial examples that change only a few inputs."""

import builtins
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Unpack

from numpy.typing import ArrayLike

from ._arguments import Number, Options, Settings, StrPath, exact, natural
from ._display import Table
from ._images import Reading, batch
from ._network import Model
from ._notes import Notes
from ._values import Value, value


@dataclass(frozen=True, eq=False)
class Attack(Notes):
    row: int
    status: Literal["attacked", "chosen pixels safe", "none found", "out of time", "class unclear"]
    label: int | None
    """The network's own class for the image."""
    rival: int | None
    """The class of the changed image."""
    changes: dict[int, Value] | None
    """The flat position of each changed input, with its exact new value in the network's units."""
    safe_pixels: list[int] | None
    """Inputs of which it is proved that no values of them change the class."""
    seconds: float


def attack(
    network: Model,
    images: StrPath | ArrayLike,
    pixels: Sequence[int] = (1, 4, 8, 16, 32),
    *,
    relative: Number | None = None,
    select: Literal["gradient", "shap", "random"] = "gradient",
    search: Literal["greedy", "concolic", "solve"] = "greedy",
    order: Literal["queue", "stack"] = "queue",
    background: StrPath | ArrayLike | None = None,
    label_column: str | int | None = None,
    scale: Number | None = None,
    range: tuple[Number, Number] | None = None,
    rows: builtins.range | None = None,
    out: StrPath | None = None,
    **options: Unpack[Options],
) -> list[Attack]:
    """Change the class of each image by freeing each number of `pixels` in turn, as `icpsolve attack` does.

    The images are read as by `robust`. `out` is a folder for pictures of the attacks.
    """
    reading = Reading(label_column=label_column, scale=scale, range=range)
    model, read, _ = batch(network, images, **(reading | Reading(rows=rows)))
    others = None if background is None else batch(network, background, **reading)[1]
    share = None if relative is None else exact("relative", relative)
    method = [natural("pixels", count) for count in pixels], share, select, search, order, others
    return Table(
        Attack(
            found["row"],
            found["status"],
            found["label"],
            found["rival"],
            None if found["changes"] is None else {at: value(new) for at, new in found["changes"]},
            found["safe_pixels"],
            found["notes"]["statistics"]["solve_seconds"],
            **found["notes"],
        )
        for found in model.attack(read, method, out, Settings(**options))
    )
