"""A question as a formula that the command line can solve and check too."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ._arguments import StrPath
from ._network import Network
from ._terms import hys, node
from ._terms.array import elements
from ._terms.node import Element, Node


def conditions(value: object) -> list[Element]:
    """All the conditions in a term, or in lists of terms of any shapes."""
    if isinstance(value, list | tuple):
        return [each for part in value for each in conditions(part)]
    return [node.condition(element) for element in elements(value).flat]


class Question:
    """Whether some values of the variables meet all of its conditions. It prints as a .hys formula."""

    def __init__(self, conditions: Sequence[Element]) -> None:
        self._conditions: list[Element] = []
        # Sentences for whoever reads the file.
        self._remarks: list[str] = []
        self._is_vacuous = False
        rest = list(reversed(conditions))
        while rest:
            part = rest.pop()
            if isinstance(part, Node) and part.operator == "and":
                rest += reversed(part.operands)
            else:
                self._conditions.append(part)

    def save(self, path: StrPath) -> None:
        """Write the .hys file. It refers to a network's own file; any other is saved beside it."""
        self._save(Path(path))

    def _save(self, path: Path, terms: Sequence[Element] = (), copies_networks: bool = False) -> list[str]:
        def file(network: Network, name: str) -> str:
            source = network._file_or_bytes()
            if isinstance(source, str):
                relative = os.path.relpath(source, path.parent.resolve())
                if _is_quotable(relative) and not copies_networks:
                    return relative
                source = Path(source).read_bytes()
            own = f"{path.stem if _is_quotable(path.stem) else 'question'}{name}.onnx"
            path.with_name(own).write_bytes(source)
            return own

        text, written = hys.Writer(file).formula(self._conditions, terms)
        path.write_text("".join(f"-- {remark}\n" for remark in self._remarks) + text, "utf-8")
        return written

    @contextlib.contextmanager
    def _as_file(self, terms: Sequence[Element] = ()) -> Iterator[tuple[str, list[str]]]:
        """A temporary file with the formula, and the text of each further term."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "question.hys")
            yield str(path), self._save(path, terms)

    def __str__(self) -> str:
        return hys.Writer(lambda network, _: f"{network.name}.onnx").formula(self._conditions)[0]

    def __repr__(self) -> str:
        return f"<Question with {len(self._conditions)} conditions>"


def _is_quotable(path: str) -> bool:
    return path.isprintable() and '"' not in path
