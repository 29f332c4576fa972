"""Campaigns of queries, each in a process of its own."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from . import _native
from ._arguments import Encoding, Engine, Settings, StrPath, Sums, existing, natural
from ._display import Displayed, Table


@dataclass(frozen=True)
class Measurement(Displayed):
    row: int
    configuration: str
    verdict: str
    """The solver's verdict, or `memout` or `error`."""
    seconds: float


@dataclass(frozen=True)
class Campaign(Displayed):
    measurements: list[Measurement]
    pending: int
    """How many queries have no result yet. The same call runs or collects them."""
    faults: list[str]
    """A sentence for each error, refused certificate and contradiction."""


@dataclass(frozen=True)
class Plan:
    program: StrPath
    jobs: int | None
    memory: int
    check: bool
    engines: list[str]
    encodings: list[str]
    sums: list[str]
    flags: list[str]
    sbatch: str | None
    report: StrPath | None


def bench(
    suite: StrPath,
    out: StrPath,
    *,
    timeout: float | None = None,
    jobs: int | None = None,
    memory: int = 8192,
    check: bool = False,
    engines: Sequence[Engine] = (),
    encodings: Sequence[Encoding] = (),
    sums: Sequence[Sums] = (),
    flags: Sequence[str] = (),
    slurm: bool = False,
    sbatch: str = "",
    report: StrPath | None = None,
    program: StrPath | None = None,
    progress: bool | None = None,
) -> Campaign:
    """Run a suite into the folder `out`, as `icpsolve bench` does. Either can resume the other's folder.

    `report` is a folder for a dossier, which is written once no query is pending.
    The queries need the `icpsolve` executable: the `program`, or else the one on the PATH.
    """
    found = shutil.which("icpsolve") if program is None else existing(program)
    if found is None:
        raise FileNotFoundError(
            "a campaign needs the icpsolve executable; put it on the PATH, or give `program`"
        )
    plan = Plan(
        os.fspath(found),
        None if jobs is None else natural("jobs", jobs),
        natural("memory", memory),
        check,
        list(engines),
        list(encodings),
        list(sums),
        list(flags),
        sbatch if slurm else None,
        report,
    )
    rows, pending, faults = _native.bench(existing(suite), out, plan, Settings(timeout, progress=progress))
    return Campaign(Table(Measurement(*row) for row in rows), pending, faults)
