from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import icpsolve as icp

WEIGHTS = np.array([[1, -2, 0.5], [0.25, 3, -1]])
POINT = np.array([0.5, -1.25, 2.0])

EXPRESSIONS = [
    lambda x: 1 - x - (x - 2) * -x / 3,
    lambda x: x[0] / (x[1] / x[2]) - (x[0] - x[1] - x[2]),
    lambda x: -(x**2) + (-x) ** 3 + x**-2 + abs(x) ** 0.5 + 2**x,
    lambda x: WEIGHTS @ x,
    lambda x: x @ WEIGHTS.T @ WEIGHTS + np.dot(x, x),
    lambda x: (WEIGHTS * x) @ (WEIGHTS + x).T,
    lambda x: (WEIGHTS * x).sum(axis=0) + (WEIGHTS + x).mean(axis=-1)[1] + sum(x),
    lambda x: np.maximum(x, 0) + np.min(WEIGHTS * x, axis=0) + x.max() + np.clip(x, -1, 1),
    lambda x: np.exp(x) + np.log(abs(x)) + np.tanh(x) + np.sin(x) * np.cos(x) + np.floor(x),
    lambda x: np.tan(x) + np.sinh(x) - np.cosh(x) + np.arctan(x) + np.arcsin(x / 4) + np.square(x),
    lambda x: np.where(x > 0, x, 7) + (x >= 0.5).sum() + np.where([True, False, True], x, 0),
    lambda x: np.stack([np.linalg.norm(x, ord) for ord in (None, 0, 1, 2, np.inf)]),
    lambda x: np.concatenate([x[::-1], [4], np.delete(x, 0)]).reshape(2, 3).T,
    lambda x: x.argmax() * 10 + np.argmin(x) + np.minimum(x, 0.5).argmax(),
    lambda x: (x > 0) & ~(x > 1) | (x < -1) ^ (x != 2),
    lambda x: np.stack([(x > 0).all(), (x > 0).any(), (x[0] > 0) == (x[1] > 0), (x < np.inf).all()]),
    lambda x: np.where(x > 0, x > 1, x < -1),
    lambda x: np.stack([x.argmax() == 2, x.argmax() != (-x).argmin(), np.int64(1) == x.argmin()]),
    lambda x: np.linalg.norm(x) <= np.array([-3, 2.4, 2.5]),
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_both_translations_mean_what_numpy_means(expression):
    x, expected = icp.real("x", POINT, POINT), expression(POINT)
    term = expression(x)
    assert term.shape == np.shape(expected)
    assert np.allclose(icp.solve(x == POINT)[term], expected)
    claim = term == expected if expected.dtype == bool else abs(term - expected) <= 1e-9
    assert icp.prove(claim) and icp.Solver().prove(claim)


def test_constants_are_exact():
    x = icp.real("x")
    for number in (0.1, Fraction(-1, 3), 10**5000, 5e-324, np.float32(0.1), Decimal("-1e-7"), 2**63 + 1):
        exact = Fraction(number.item() if isinstance(number, np.generic) else number)
        for found in (icp.solve(x == [number, number]), icp.Solver().solve(x == number)):
            assert found.point.exact(x) == exact
    assert icp.solve(x == [2**63 + 1, 0.5][0], x * 0 == 0).point.exact(x) == 2**63 + 1
    assert icp.prove(10 * x != 1, given=x == 0.1)


def test_shared_and_deep_terms_stay_small():
    doubled = chain = icp.real("x", 1, 2)
    for _ in range(200):
        doubled = np.maximum(doubled, doubled)
    for _ in range(3000):
        chain = chain + 1
    result = icp.prove([doubled <= 2, chain <= 3002])
    assert result and len(str(result.question)) < 50_000 and len(repr(doubled)) < 1000


def test_slips_are_refused():
    x = icp.real("x", shape=3)
    slips = {
        "no truth value": lambda: 0 <= x[0] <= 1,
        "brackets": lambda: x > 0 & x,
        "not a number": lambda: icp.prove(x),
        "NaN": lambda: x + [1, np.nan, 2],
        "infinity": lambda: x + np.inf,
        "not str": lambda: x + "1",
        "empty": lambda: icp.integer("n", 0.2, 0.8),
        "nothing to prove": lambda: icp.prove(x[:0] > 0),
        "no position 3": lambda: x.argmax() != 3,
        "a name is": lambda: icp.real("x; real y"),
        "two different variables": lambda: icp.solve(icp.real("y") < icp.real("y")),
        "cannot be an index": lambda: x[x > 0],
        "whole or 1/2": lambda: x**0.3,
        "operator norm": lambda: np.linalg.norm(x.reshape(3, 1), 1),
        "broadcast": lambda: x + [1, 2],
    }
    for message, slip in slips.items():
        with pytest.raises((TypeError, ValueError), match=message):
            slip()
