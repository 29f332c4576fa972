"""A network and a property as one formula."""

from collections.abc import Mapping

from . import _native
from ._arguments import Encoding, StrPath, existing
from ._network import Model, models


def export(
    network: Model | Mapping[str, Model],
    property: StrPath,
    path: StrPath,
    *,
    encoding: Encoding = "dedicated",
) -> None:
    """Write a VNN-LIB property with its networks spelled out as a .hys file, as `icpsolve export` does."""
    _native.export(existing(property), models(network), path, encoding)
