"""Certificates, held against the input that they are about."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Unpack

from numpy.typing import ArrayLike

from . import _native
from ._arguments import Arithmetic, Norm, Settings, StrPath, depths, existing
from ._display import Displayed, Table
from ._images import Epsilon, Reading, batch, radii
from ._network import Model, models
from ._question import Question
from ._verify import Property, box


@dataclass(frozen=True)
class Confirmation(Displayed):
    verdict: Literal["sat", "unsat", "unknown"]
    """`sat` or `unsat` is confirmed, and `unknown` confirms neither."""
    uncertified: str | None
    """Why the certificate does not cover the query, if it does not."""
    vacuous: bool
    """Whether a property is `unsat` because no input meets the constraints on the inputs."""
    depths: tuple[int, int] | None
    """The first and the last depth of a transition system that the verdict is about."""
    safe: bool
    """Whether no run reaches the target at any greater depth either."""
    row: int | None
    label: int | None
    safe_radius: float | None
    """The largest radius around the image that is confirmed safe."""
    broken_radius: float | None
    """The smallest radius with a confirmed counterexample."""
    scale: float | None
    label_column: str | int | None
    warnings: list[str]
    arithmetic: Arithmetic
    """What the certificate is about."""


def check(
    proof: StrPath,
    subject: StrPath | Question | Property | ArrayLike | None = None,
    *,
    network: Model | Mapping[str, Model] | None = None,
    text: str | None = None,
    max_depth: int | None = None,
    start_depth: int = 0,
    epsilon: Epsilon | None = None,
    norm: Norm = "inf",
    arithmetic: Arithmetic | None = None,
    library_error: float | None = None,
    **reading: Unpack[Reading],
) -> list[Confirmation]:
    """Check what `proof=` wrote, and give a confirmation for each query or image.

    The `subject` is a result's `question`, the formula's path, the property or the images. The other
    arguments are those that the job had. A certificate with a wrong step raises ValueError.
    """
    proof, settings = existing(proof), Settings(arithmetic=arithmetic, library_error=library_error)
    if isinstance(subject, Question):
        if network is not None or text is not None:
            raise TypeError("a question holds its networks and its formula")
        with subject._as_file() as (file, _):
            return check(proof, file, arithmetic=arithmetic, library_error=library_error)
    is_path = isinstance(subject, str | os.PathLike)
    if os.path.isdir(proof):
        if (
            network is None
            or isinstance(network, Mapping)
            or subject is None
            or isinstance(subject, Property)
        ):
            raise TypeError("a folder of certificates is checked against images and one network")
        model, images, _ = batch(network, subject, **reading)
        found = model.check_images(proof, images, radii(epsilon, model), str(norm), settings)
    elif norm != "inf" or any(each is not None for each in (epsilon, *reading.values())):
        raise TypeError("for images, give the folder that `robust` filled")
    elif network is not None and isinstance(subject, Property):
        model, ends, polytopes = box(network, subject)
        found = [model.check_box(proof, ends, polytopes, settings)]
    elif network is not None and isinstance(subject, str | os.PathLike):
        found = [_native.check_property(proof, existing(subject), models(network), settings)]
    elif network is None and (is_path if text is None else subject is None):
        path = existing(subject) if isinstance(subject, str | os.PathLike) else None
        found = _native.check_formula(proof, path, text or "", depths(start_depth, max_depth), settings)
    else:
        raise TypeError("give a formula's path or text, or a property and its network")
    return Table(Confirmation(**fields) for fields in found)
