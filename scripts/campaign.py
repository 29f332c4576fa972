"""Suites and `icpsolve bench`, for the scripts that measure."""

import csv
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

Row = dict[str, str]

ROOT = Path(__file__).resolve().parent.parent
RELEASE_BUILD = ROOT / "target/release/icpsolve"
COLUMNS = ["network", "input", "timeout", "expected", "flags"]
DECIDED = ("sat", "unsat")


def read_suite(path: Path) -> list[Row]:
    """The rows of a suite or of VNN-COMP's instances.csv, with absolute paths."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        lines = [[cell.strip() for cell in line] for line in csv.reader(file) if any(line)]
    header = lines.pop(0) if lines and "input" in lines[0] else COLUMNS
    rows = [dict.fromkeys(COLUMNS, "") | dict(zip(header, line, strict=False)) for line in lines]
    for row in rows:
        row |= {key: str((path.parent / row[key]).resolve()) for key in ("network", "input") if row[key]}
    return rows


def bench(binary: Path, rows: list[Row], folder: Path, options: list[str]) -> tuple[list[Row], bool]:
    """Runs or resumes a campaign in `folder`. Gives its results, and whether it passed."""
    folder.mkdir(parents=True, exist_ok=True)
    suite, report = folder / f"{folder.name}.csv", folder / "report.html"
    with suite.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(rows)
    # Only a campaign that ran to its end writes the report anew.
    before = report.exists() and report.stat().st_mtime_ns
    try:
        done = subprocess.run([binary, "bench", suite, "--out", folder, *options], stdout=sys.stderr)
    except OSError as error:
        sys.exit(f"{error}; run `cargo build --release`, or give --binary")
    if not report.exists() or report.stat().st_mtime_ns == before:
        sys.exit(f"the campaign in {folder} did not finish")
    with (folder / "results.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file)), done.returncode == 0


def markdown_table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, ["---"] * len(header), *rows])
