#!/usr/bin/env python3
"""Compare the three sigmoid encodings and the three shapes of sums, on the bundled networks.

Each part is a campaign of `icpsolve bench` in a folder of its own, and resumes when run again.
The tables go to study.md and the plots to plots/. Exits 1 if a campaign fails.
"""

import argparse
import math
import re
import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

from campaign import DECIDED, RELEASE_BUILD, ROOT, Row, bench, markdown_table, read_suite
from write_properties import write_robustness

BENCHMARKS = ROOT / "benchmarks"
ENGINES = ["icp", "full"]
ENCODINGS = ["dedicated", "compositional", "approximate"]
SHAPES = {"flat": "#0072b2", "balanced": "#d55e00", "chain": "#009e73"}
EPSILON = Decimal("0.01")

# What the iSAT paper finished in 4 h a query, on its own networks, for each encoding.
PAPER = {
    "ETCS a to d": ["36/64", "32/64", "26/64"],
    "ETCS severe": ["8/16", "4/16", ""],
    "MNIST": ["119/360", "118/360"],
}

Section = tuple[str, bool]


def paper_rows(family: str) -> list[Row]:
    rows = read_suite(BENCHMARKS / "paper.csv")
    return [row for row in rows if Path(row["network"]).parent.name == family]


def etcs(args: argparse.Namespace) -> Section:
    def group(result: Row) -> str:
        return "ETCS severe" if Path(result["input"]).stem == "etcs_severe" else "ETCS a to d"

    return compare_encodings(args, "etcs", paper_rows("etcs"), ENCODINGS, group)


def mnist(args: argparse.Namespace) -> Section:
    """Splits each query over all nine rival classes into one for each."""
    folder = args.out / "inputs"
    images = (BENCHMARKS / "images.csv").read_text().split()
    rows = []
    for whole in paper_rows("mnist"):
        index = int(Path(whole["input"]).stem.split("_")[1])
        label = int(images[index].split(",")[0])
        for rival in sorted(set(range(10)) - {label}):
            path = folder / f"mnist_{index}_rival{rival}.vnnlib"
            write_robustness(path, images[index], EPSILON, [rival])
            # Where some rival wins, the suite does not say which.
            rows.append(whole | {"input": str(path), "expected": "unsat" * (whole["expected"] == "unsat")})
    return compare_encodings(args, "mnist", rows, ENCODINGS[:2], lambda _: "MNIST")


def compare_encodings(
    args: argparse.Namespace, part: str, rows: list[Row], encodings: list[str], group: Callable[[Row], str]
) -> Section:
    timeout = args.mnist_timeout if part == "mnist" else args.timeout
    options = [f"--engine={','.join(ENGINES)}", f"--encoding={','.join(encodings)}", "--no-rewrite"]
    options += [f"--timeout={timeout}", *limits(args), "--", "--sums", "flat"]
    results, passed = bench(args.binary, rows[:: args.every], args.out / part, options)

    def cell(name: str, configuration: str) -> str:
        runs = [run for run in results if group(run) == name and run["configuration"] == configuration]
        sat, unsat = (sum(run["verdict"] == verdict for run in runs) for verdict in DECIDED)
        seconds = sum(float(run["seconds"]) for run in runs)
        return f"{sat + unsat}/{len(runs)} ({sat} sat, {unsat} unsat), {seconds:.1f} s"

    lines = []
    for name in sorted(set(map(group, results))):
        for engine in ENGINES:
            lines.append([name, f"`{engine}`", *(cell(name, f"{engine}-{each}") for each in encodings)])
        lines.append([name, "the paper's iSAT, 4 h a query", *PAPER[name]])
    text = f"## {part.upper()}\n\nQueries decided at {timeout:g} s each, and the time for all.\n\n"
    text += markdown_table(["Queries", "Engine", *encodings], lines) + "\n"
    scatters = [f"{engine}-dedicated_vs_{engine}-{other}" for engine in ENGINES for other in encodings[1:]]
    for plot in ["solved", *scatters]:
        # An image in a page shows no tooltips.
        picture = re.sub(r"<title>[^<]*</title>", "", (args.out / part / f"{plot}.svg").read_text())
        (args.out / f"plots/{part}_{plot}.svg").write_text(picture)
        text += f"![{part}: {plot.replace('_', ' ')}](plots/{part}_{plot}.svg)\n"
    return text, passed


def sums(args: argparse.Namespace) -> Section:
    rows = []
    for n in args.sizes:
        path = args.out / f"inputs/sum_{n}.hys"
        names = [f"x{i}" for i in range(n + 1)]
        total = " + ".join(f"{name}/{n}" for name in names)
        path.write_text(f"DECL\nfloat [0, 1] y, {', '.join(names)};\nEXPR\ny = {total};\n")
        rows.append({"input": str(path), "expected": "sat"})
    options = [f"--sums={','.join(SHAPES)}", f"--timeout={args.sum_timeout}", *limits(args)]
    results, passed = bench(args.binary, rows, args.out / "sums", options)

    lines = []
    curves: dict[str, list[tuple[int, float]]] = {shape: [] for shape in SHAPES}
    for run in results:
        n, shape = args.sizes[int(run["row"])], run["configuration"]
        times = (run[key] for key in ("read_seconds", "lower_seconds", "solve_seconds", "seconds"))
        shown = [time and f"{float(time):.3f}" for time in times]
        lines.append([f"{n:,}", f"`{shape}`", run["verdict"], *shown, run["peak_megabytes"]])
        if run["verdict"] in DECIDED:
            curves[shape].append((n, float(run["seconds"])))
    header = ["n", "Sums", "Verdict", "Reading (s)", "Lowering (s)", "Solving (s)", "Process (s)", "Peak MB"]
    text = "## sum_n\n\ny = x0/n + ... + xn/n over [0, 1]. The paper's iSAT exceeds 16 GB above n = 4096.\n\n"
    text += markdown_table(header, lines)
    if any(curves.values()):
        (args.out / "plots/sums.svg").write_text(growth_plot(curves))
        text += "\n![sum_n: time against n](plots/sums.svg)\n"
    return text, passed


def growth_plot(curves: dict[str, list[tuple[int, float]]]) -> str:
    """Seconds against n, both logarithmic, as SVG."""

    def axis(values: list[float], start: int, end: int) -> tuple[list[float], Callable[[float], float]]:
        low = math.floor(math.log10(min(values)))
        high = max(math.ceil(math.log10(max(values))), low + 1)
        ticks = [10.0**power for power in range(low, high + 1)]
        return ticks, lambda value: round(start + (end - start) * (math.log10(value) - low) / (high - low), 1)

    def label(x: float, y: float, anchor: str, text: str) -> str:
        return f'<text x="{x}" y="{y}" dy="4" text-anchor="{anchor}">{text}</text>'

    points = [point for curve in curves.values() for point in curve]
    sizes, across = axis([n for n, _ in points], 70, 570)
    times, up = axis([seconds for _, seconds in points], 320, 20)
    grid = [f"M{across(n)} 20V320" for n in sizes] + [f"M70 {up(seconds)}H570" for seconds in times]
    parts = [f'<path d="{"".join(grid)}" stroke="#d3d8de"/>', label(320, 356, "middle", "n")]
    parts += [label(across(n), 334, "middle", f"{n:,.0f}") for n in sizes]
    parts += [label(63, up(seconds), "end", f"{seconds:g} s") for seconds in times]
    for place, (shape, curve) in enumerate(curves.items()):
        colour, level = SHAPES[shape], 28 + 20 * place
        line = " ".join(f"{across(n)},{up(seconds)}" for n, seconds in sorted(curve))
        parts.append(f'<g stroke="{colour}" stroke-width="2" fill="{colour}"><path d="M586 {level}h22"/>')
        parts += [f'<circle cx="{across(n)}" cy="{up(seconds)}" r="2.5"/>' for n, seconds in curve]
        parts += [f'<polyline points="{line}" fill="none"/></g>', label(614, level, "start", shape)]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 690 370" width="690" font-size="12"'
        ' font-family="system-ui, sans-serif" fill="#39424c"><rect width="100%" height="100%" fill="#fff"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def limits(args: argparse.Namespace) -> list[str]:
    return [f"--jobs={args.jobs}", f"--memory={args.memory}"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> int:
    parts = {"etcs": etcs, "mnist": mnist, "sums": sums}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=lambda text: Path(text).resolve(), help="the folder for everything")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--timeout", type=float, default=2, help="seconds for an ETCS query (default 2)")
    parser.add_argument("--mnist-timeout", type=float, default=0.5, help="for an MNIST query (default 0.5)")
    parser.add_argument("--sum-timeout", type=float, default=120, help="seconds for a sum (default 120)")
    parser.add_argument("--sizes", type=positive, nargs="+", default=[10**power for power in range(2, 7)])
    parser.add_argument("--every", type=positive, default=1, help="keep every n-th network query")
    parser.add_argument("--jobs", type=positive, default=1, help="queries at once")
    parser.add_argument("--memory", type=positive, default=8192, help="megabytes for a query")
    parser.add_argument("--binary", type=Path, default=RELEASE_BUILD)
    args = parser.parse_args()
    for folder in ("inputs", "plots"):
        (args.out / folder).mkdir(parents=True, exist_ok=True)
    sections = [parts[part](args) for part in args.parts]
    page = "\n".join(text for text, _ in sections)
    (args.out / "study.md").write_text(page)
    print(page, end="")
    return int(not all(passed for _, passed in sections))


if __name__ == "__main__":
    sys.exit(main())
