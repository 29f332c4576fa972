"""Runs each recipe of the manual, and holds its answer against sampling in onnxruntime."""

import itertools
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text("utf-8")
RECIPES = dict(re.findall(r"^## ([^\n]*)\n.*?```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
LOW = np.array([19, 1, 18, 62, 97, 41, 22, 2, 3.2, 58])
HIGH = np.array([79, 2, 43, 133, 301, 243, 99, 9.1, 6.2, 124])


def runtime(name, rows):
    session = onnxruntime.InferenceSession(f"benchmarks/tables/{name}.onnx")
    [port] = session.get_inputs()
    rows = np.atleast_2d(rows).astype(np.float64 if "double" in port.type else np.float32)
    return np.array([session.run(None, {port.name: row[None]})[0].ravel() for row in rows], float)


def samples(low, high, count=2000):
    """Half of them are corners, where the extremes tend to lie."""
    shares = np.random.default_rng(0).random((count, len(low)))
    shares[::2] = shares[::2].round()
    return low + shares * (high - low)


def with_column(rows, column, values):
    rows = np.array(rows, ndmin=2)
    rows[:, column] = values
    return rows


def radius_for_each_feature(row, radius, **_):
    assert set(runtime("wine", samples(row - radius, row + radius)).argmax(1)) == {0}


def norm_ball(row, table, **_):
    steps = np.random.default_rng(0).normal(size=(2000, 13))
    sphere = row + steps / np.linalg.norm(steps, axis=1, keepdims=True) * table.std(axis=0)
    assert set(runtime("wine", sphere).argmax(1)) == {0}


def monotonicity(fails, x, heavier, **_):
    rows = samples(LOW, HIGH)
    before, after = (runtime("regressor_nonnegative", with_column(rows, 2, rows[:, 2] + d)) for d in (0, 1))
    assert (after >= before).all()
    assert runtime("regressor", fails[heavier]) < runtime("regressor", fails[x])


def fairness(fails, x, **_):
    def gap(rows):
        return abs(
            runtime("regressor", with_column(rows, 1, 1)) - runtime("regressor", with_column(rows, 1, 2))
        )

    assert gap(samples(LOW, HIGH)).max() <= 200 and gap(fails[x]) > 100


def equivalence_of_two_models(**_):
    rows = samples(LOW, HIGH)
    assert 0 < abs(runtime("regressor", rows) - runtime("regressor_rounded", rows)).max() <= 1


def outputs_range(row, low, high, **_):
    corners = itertools.product(*zip(0.99 * row, 1.01 * row, strict=True))
    values = runtime("regressor", [*corners, *samples(0.99 * row, 1.01 * row)])
    assert low - 1e-3 <= values.min() < low + 0.5 and high - 0.5 < values.max() <= high + 1e-3


def local_lipschitz_constant(row, unit, L, **_):
    moved = runtime("cancer", row + 0.01 * np.diag(unit))[:, 1]
    uphill = 0.01 * unit * np.sign(moved - runtime("cancer", row)[0, 1])
    low, high = runtime("cancer", [row - uphill, row + uphill])[:, 1]
    assert L / 2 < (high - low) / 0.02 <= L


def fewest_features_that_settle_a_decision(table, row, kept, **_):
    rows = samples(table.min(0), table.max(0), 300)
    assert set(runtime("patients", with_column(rows, kept, row[kept])).argmax(1)) == {0}
    for fewer in map(list, itertools.combinations(range(5), len(kept) - 1)):
        assert runtime("patients", with_column(rows, fewer, row[fewer])).argmax(1).any()


def fewest_pixels_that_change_a_decision(image, result, x, **_):
    label = runtime("torch_mlp", image).argmax()
    singles = [with_column(image, at, shade)[0] for at in range(64) for shade in np.linspace(0, 1, 9)]
    assert set(runtime("torch_mlp", singles).argmax(1)) == {label}
    assert (result[x] != image).sum() == 2 and runtime("torch_mlp", result[x]).argmax() != label


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_is_short_and_agrees_with_onnxruntime(title):
    assert len(RECIPES[title].splitlines()) <= 10
    names = {}
    exec(RECIPES[title], names)
    judge = re.sub(r"^(an?|the) |'", "", title.lower()).replace(" ", "_")
    globals()[judge](**names)
