#!/usr/bin/env python3
"""Run the suites of a folder and print a Markdown table of their scores.

Each suite is a campaign of `icpsolve bench` in its own folder under --out, and resumes there.
Times are those of whole processes. A row is wrong if it contradicts its known answer, and new if
it is decided without one. Exits 1 on a wrong verdict or an error.

    score_table.py benchmarks paper law --out scores --threads 1
"""

import argparse
import os
import sys
from pathlib import Path

from campaign import DECIDED, RELEASE_BUILD, Row, bench, markdown_table, read_suite

HEADER = ["Suite", "Decided", "sat", "unsat", "New", "Wrong", "Errors", "Seconds", "Peak MB"]


def is_suite(path: Path) -> bool:
    """Tells suites from the other CSV files of a folder, such as images, by their header."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return "input" in (cell.strip().strip('"') for cell in file.readline().split(","))


def score(name: str, results: list[Row]) -> list[str]:
    verdicts = [result["verdict"] for result in results]
    decided = [result for result in results if result["verdict"] in DECIDED]
    counts = [
        verdicts.count("sat"),
        verdicts.count("unsat"),
        sum(not result["expected"] for result in decided),
        sum(bool(result["contradicts"]) for result in results),
        verdicts.count("error"),
    ]
    seconds = sum(float(result["seconds"]) for result in results)
    megabytes = max(float(result["peak_megabytes"]) for result in results)
    title = "`" + name.replace("|", r"\|") + "`"
    return [
        title,
        f"{len(decided)} of {len(results)}",
        *map(str, counts),
        f"{seconds:.1f}",
        f"{megabytes:.0f}",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds the suites, each a NAME.csv")
    parser.add_argument("names", nargs="*", metavar="NAME", help="the suites to run; by default all")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the campaigns")
    parser.add_argument("--threads", default=str(os.cpu_count() or 1), help="for each query; by default all")
    parser.add_argument("--timeout", help="seconds, in place of each row's own")
    parser.add_argument("--every", type=int, default=1, help="keep every n-th row")
    parser.add_argument("--binary", type=Path, default=RELEASE_BUILD)
    args = parser.parse_intermixed_args()
    if args.every < 1:
        parser.error("--every must be at least 1")
    try:
        named = [args.folder / f"{name}.csv" for name in args.names]
        paths = named or sorted(filter(is_suite, args.folder.glob("*.csv")))
        suites = {path.stem: read_suite(path)[args.every - 1 :: args.every] for path in paths}
    except (OSError, UnicodeError) as error:
        sys.exit(f"cannot read a suite: {error}")
    if not any(suites.values()):
        sys.exit(f"{args.folder} holds no suite with rows to run")

    options = ["--threads", args.threads, *(["--timeout", args.timeout] if args.timeout else [])]
    runs = {name: bench(args.binary, rows, args.out / name, options) for name, rows in suites.items() if rows}
    print(markdown_table(HEADER, (score(name, results) for name, (results, _) in runs.items())), end="")
    return int(not all(passed for _, passed in runs.values()))


if __name__ == "__main__":
    sys.exit(main())
