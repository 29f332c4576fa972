"""Results as tables in a notebook, and a progress bar."""

import dataclasses
import html
import sys
import time
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

# A table leaves out the rows after this many.
MOST_ROWS = 40
# Work that ends sooner shows no bar.
QUIET_SECONDS = 1.0
BAR_WIDTH = 24


class Displayed:
    """A dataclass that a notebook shows as a table of its fields."""

    def _fields(self) -> dict[str, Any]:
        own: Any = self
        # What all results share comes last.
        shown = sorted(
            (each for each in dataclasses.fields(own) if each.repr), key=lambda each: each.kw_only is True
        )
        return {each.name: getattr(self, each.name) for each in shown}

    def _repr_html_(self) -> str:
        return _cell({name: own for name, own in self._fields().items() if _says_something(own)})


Result = TypeVar("Result", bound=Displayed)


class Table(list[Result]):
    """A list of results that a notebook shows with a row for each."""

    def _repr_html_(self) -> str:
        rows = [result._fields() for result in self]
        names = [
            name
            for name in (rows[0] if rows else ())
            if any(_says_something(row[name]) for row in rows)
            and not any(isinstance(row[name], np.ndarray | Mapping) for row in rows)
        ]
        header = "".join(f"<th>{name}</th>" for name in names)
        return _table(
            ("".join(f"<td>{_cell(row[name])}</td>" for name in names) for row in rows), len(rows), header
        )


def _says_something(value: object) -> bool:
    return value is not None and not (isinstance(value, list) and not value)


def _table(rows: Iterable[str], count: int, header: str = "") -> str:
    shown = [row for _, row in zip(range(MOST_ROWS), rows, strict=False)]
    shown += [f"<td>and {count - MOST_ROWS} more</td>"] * (count > MOST_ROWS)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in [header, *shown] if row) + "</table>"


def _cell(value: Any) -> str:
    if isinstance(value, Table | Displayed):
        return value._repr_html_()
    if isinstance(value, Mapping):
        rows = (f"<th>{html.escape(str(name))}</th><td>{_cell(own)}</td>" for name, own in value.items())
        return _table(rows, len(value))
    if isinstance(value, np.ndarray):
        return html.escape(np.array2string(value, threshold=MOST_ROWS, separator=", "))
    # A float keeps all its digits, since a rounded bound would be no bound.
    return "" if value is None else html.escape(str(value))


class Bar:
    """One line on standard error, which the extension redraws while a job runs."""

    def __init__(self) -> None:
        self._start, self._width = time.perf_counter(), 0

    @staticmethod
    def is_watched() -> bool:
        return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())

    def show(self, share: float | None, text: str) -> None:
        seconds = time.perf_counter() - self._start
        if seconds >= QUIET_SECONDS:
            bar = "" if share is None else f"[{'#' * int(share * BAR_WIDTH):<{BAR_WIDTH}}] "
            self._draw(f"{bar}{seconds:.0f} s  {text}")

    def clear(self) -> None:
        if self._width:
            self._draw("")

    def _draw(self, line: str) -> None:
        print(f"\r{line:<{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._width = len(line)
