"""Variables and arrays of them."""

import math
import re
from typing import TypeAlias

import numpy as np

from .array import Operand, Term, elements
from .node import Node, Sort, Variable, is_infinite

Shape: TypeAlias = int | tuple[int, ...] | None


def real(name: str, low: Operand = -math.inf, high: Operand = math.inf, *, shape: Shape = None) -> Term:
    """A real variable from `low` to `high`, both included. Arrays as bounds, or a `shape`, give an array
    of variables, which are named `x_0`, `x_1` and so on."""
    return _declare(name, "real", low, high, shape)


def integer(name: str, low: Operand = -math.inf, high: Operand = math.inf, *, shape: Shape = None) -> Term:
    """Like `real`, for whole numbers."""
    return _declare(name, "int", low, high, shape)


def boolean(name: str, *, shape: Shape = None) -> Term:
    """A variable that is true or false, or an array of them."""
    return _declare(name, "bool", -math.inf, math.inf, shape)


def _declare(name: str, sort: Sort, low: Operand, high: Operand, shape: Shape) -> Term:
    # Names with an underscore in front are left to the terms that a formula defines.
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"a name is a letter and then letters, digits or underscores, not {name!r}")
    ends = elements(low), elements(high)
    variables = np.empty(np.broadcast_shapes(*map(np.shape, ends)) if shape is None else shape, object)
    lows, highs = (np.broadcast_to(end, variables.shape).flat for end in ends)
    for index, least, most in zip(np.ndindex(variables.shape), lows, highs, strict=True):
        own = "_".join([name, *map(str, index)])
        if isinstance(least, Node) or isinstance(most, Node):
            raise TypeError(f"{own}: a bound is a constant; state any other as a condition")
        if sort == "int":
            least = least if is_infinite(least) else math.ceil(least)
            most = most if is_infinite(most) else math.floor(most)
        if least > most or least == math.inf or most == -math.inf:
            raise ValueError(f"{own}: its range, from {least} to {most}, is empty")
        # Adding zero turns a Boolean into a number.
        variables[index] = Variable(own, sort, least + 0, most + 0)
    return Term(variables)
