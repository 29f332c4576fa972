"""A folder for an assessor."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

from . import _native
from ._arguments import Arithmetic, Norm, Settings, StrPath, existing, natural
from ._images import Epsilon, Reading, batch, radii
from ._network import Model, models
from ._question import Question


class Dossier:
    """A page that says what was proved and under which assumptions, beside the files that check it again.

    It is what `--report` writes. Nothing in the folder changes until `save`.
    """

    def __init__(self, folder: StrPath) -> None:
        self._native = _native.Dossier(os.path.abspath(folder))

    def add(
        self,
        proof: StrPath,
        subject: StrPath | Question,
        *,
        name: str = "question",
        network: Model | Mapping[str, Model] | None = None,
        max_depth: int | None = None,
        epsilon: Epsilon | None = None,
        norm: Norm = "inf",
        arithmetic: Arithmetic | None = None,
        library_error: float | None = None,
        **reading: Unpack[Reading],
    ) -> "Dossier":
        """Check a certificate as `check` does, and keep a copy of it.

        The `subject` is a file, or a result's `question`. That is written into the dossier under the `name`,
        and so is each network that has no file.
        """
        proof, settings = existing(proof), Settings(arithmetic=arithmetic, library_error=library_error)
        if isinstance(subject, Question):
            if network is not None:
                raise TypeError("a question holds its networks")
            if subject._is_vacuous:
                raise ValueError("no values meet the premises, so there is nothing to sign off")
            if not name or os.path.basename(name) != name:
                raise ValueError(f"name: expected a name for a file, without a folder, not {name!r}")
            question, subject = subject, Path(self._native.next_inputs(settings), f"{name}.hys")
            question._save(subject, copies_networks=True)
        if not isinstance(subject, str | os.PathLike):
            raise TypeError("an assessor needs files, so give a path or a result's `question`")
        files = [] if network is None else self._files(network)
        if os.path.isdir(proof):
            if len(files) != 1:
                raise TypeError("a folder of certificates is checked against images and one network")
            model, images, _ = batch(files[0][1], subject, **reading)
            self._native.add_images(proof, model, images, (radii(epsilon, model), str(norm)), settings)
        elif norm != "inf" or any(each is not None for each in (epsilon, *reading.values())):
            raise TypeError("for images, give the folder that `robust` filled")
        elif files:
            self._native.add_property(proof, existing(subject), files, settings)
        else:
            depth = None if max_depth is None else natural("max_depth", max_depth)
            self._native.add_formula(proof, existing(subject), depth, settings)
        return self

    def save(self) -> Path:
        """Write the dossier, and give the page's path. If a certificate was refused, the page says so, and
        this then raises ValueError."""
        page, faults = self._native.save(_native.__file__)
        if faults:
            raise ValueError("\n".join(faults))
        return Path(page)

    def _files(self, network: Model | Mapping[str, Model]) -> list[tuple[str | None, bytes | str]]:
        files = models(network)
        for at, (name, source) in enumerate(files):
            if isinstance(source, bytes):
                path = Path(self._native.next_inputs(Settings()), f"network_{at}.onnx")
                path.write_bytes(source)
                files[at] = name, str(path)
        return files
