"""How far a search came."""

from dataclasses import dataclass

from . import _native
from ._display import Displayed
from ._values import Value, named


@dataclass(frozen=True)
class Progress(Displayed):
    proved: float
    """The share of the search tree that is closed."""
    margin: tuple[float, float]
    """Around the greatest margin by which any point meets the constraints. Above zero there is a solution."""
    closest: dict[str, Value]
    """The best point, if one was found."""


def progress(found: "_native._Progress") -> Progress | None:
    return None if found is None else Progress(found[0], found[1], named(found[2]))
