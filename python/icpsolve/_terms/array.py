"""Arrays of terms, which broadcast and index as NumPy's do."""

import functools
import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import hys, node
from .node import Element, Node, apply, compare, join

Elements: TypeAlias = NDArray[Any]
Operand: TypeAlias = "Term | ArrayLike | Fraction | Decimal"
Axis: TypeAlias = int | tuple[int, ...] | None


def elements(value: object) -> Elements:
    """Anything that can stand in a term, as an array of nodes and exact constants."""
    if isinstance(value, Term):
        return value._elements
    if isinstance(value, list | tuple) and value:
        # Each item is converted alone, since NumPy would round a large integer beside a float.
        return np.stack([elements(item) for item in value])
    array = np.asarray(value)
    if array.dtype.kind in "biu" or (array.dtype.kind == "f" and not np.isnan(array).any()):
        return array.astype(object) if array.itemsize <= 8 else each(_constant, array)
    return each(_constant, array)


def _constant(value: object) -> Element:
    if isinstance(value, Term) and value.ndim == 0:
        return value._flat()[0]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float | Decimal) and math.isnan(value):
        raise ValueError("a value is NaN")
    if isinstance(value, Decimal):
        return Fraction(value) if value.is_finite() else float(value)
    if not isinstance(value, bool | int | float | Fraction):
        raise TypeError(f"expected a number or a term, not {type(value).__name__}")
    return value


def each(function: Callable[..., Any], *arrays: NDArray[Any]) -> Elements:
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def lift(function: Callable[..., Element], *operands: object) -> "Term":
    """Applies a function element by element, with broadcasting."""
    return Term(each(function, *map(elements, operands)))


def _method(ufunc: np.ufunc, is_reflected: bool = False) -> Callable[["Term", Operand], "Term"]:
    def method(self: "Term", other: Operand) -> "Term":
        return UFUNCS[ufunc](other, self) if is_reflected else UFUNCS[ufunc](self, other)

    return method


class Term:
    """A number or a condition over variables, or an array of them.

    Arithmetic, comparisons, `&`, `|`, `~` and NumPy's functions build further terms.
    """

    __slots__ = ("_elements",)

    def __init__(self, elements: Elements) -> None:
        self._elements = elements

    @property
    def shape(self) -> tuple[int, ...]:
        return self._elements.shape

    @property
    def ndim(self) -> int:
        return self._elements.ndim

    @property
    def size(self) -> int:
        return self._elements.size

    @property
    def T(self) -> "Term":
        return Term(self._elements.T)

    def __len__(self) -> int:
        return len(self._elements)

    def __getitem__(self, index: Any) -> "Term":
        if any(isinstance(part, Term) for part in (index if isinstance(index, tuple) else (index,))):
            raise TypeError("a term cannot be an index; numpy.where chooses by a condition")
        return Term(np.asarray(self._elements[index], object))

    def __iter__(self) -> Iterator["Term"]:
        return (self[index] for index in range(len(self)))

    def replace(self, index: Any, value: Operand) -> "Term":
        """A copy with other elements at this index. A term itself never changes."""
        changed = self._elements.copy()
        changed[index] = elements(value)[()]
        return Term(changed)

    def reshape(self, *shape: Any) -> "Term":
        return Term(self._elements.reshape(*shape))

    def ravel(self) -> "Term":
        return Term(self._elements.ravel())

    flatten = ravel

    __add__, __radd__ = _method(np.add), _method(np.add, True)
    __sub__, __rsub__ = _method(np.subtract), _method(np.subtract, True)
    __mul__, __rmul__ = _method(np.multiply), _method(np.multiply, True)
    __truediv__, __rtruediv__ = _method(np.divide), _method(np.divide, True)
    __pow__, __rpow__ = _method(np.power), _method(np.power, True)
    __matmul__, __rmatmul__ = _method(np.matmul), _method(np.matmul, True)
    __and__, __rand__ = _method(np.logical_and), _method(np.logical_and, True)
    __or__, __ror__ = _method(np.logical_or), _method(np.logical_or, True)
    __xor__, __rxor__ = _method(np.logical_xor), _method(np.logical_xor, True)
    __lt__, __le__ = _method(np.less), _method(np.less_equal)
    __gt__, __ge__ = _method(np.greater), _method(np.greater_equal)

    def __eq__(self, other: Operand) -> "Term":  # type: ignore[override]
        return UFUNCS[np.equal](self, other)

    def __ne__(self, other: Operand) -> "Term":  # type: ignore[override]
        return UFUNCS[np.not_equal](self, other)

    def __neg__(self) -> "Term":
        return UFUNCS[np.negative](self)

    def __pos__(self) -> "Term":
        return self

    def __abs__(self) -> "Term":
        return UFUNCS[np.absolute](self)

    def __invert__(self) -> "Term":
        return lift(node.negate, self)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a term has no truth value until it is solved. Write &, | and ~ for and, or and not, "
            "(a <= x) & (x <= b) for a chain, and numpy.maximum or .max() for max"
        )

    def sum(self, axis: Axis = None) -> "Term":
        """Conditions count as 0 or 1."""
        return self._reduce(node.total, axis)

    def mean(self, axis: Axis = None) -> "Term":
        return self._reduce(lambda row: apply("/", node.total(_some(row)), len(row)), axis)

    def max(self, axis: Axis = None) -> "Term":
        return self._reduce(functools.partial(_tree, "max"), axis)

    def min(self, axis: Axis = None) -> "Term":
        return self._reduce(functools.partial(_tree, "min"), axis)

    def all(self, axis: Axis = None) -> "Term":
        return self._reduce(functools.partial(join, "and"), axis)

    def any(self, axis: Axis = None) -> "Term":
        return self._reduce(functools.partial(join, "or"), axis)

    def argmax(self) -> "Term":
        """The flat position of the greatest element, and after a tie the first, as in NumPy."""
        return Position(self._rivals(), lambda relation, a, b: compare(relation, b, a))

    def argmin(self) -> "Term":
        return Position(self._rivals(), compare)

    def clip(self, low: "Operand | None" = None, high: "Operand | None" = None) -> "Term":
        raised = self if low is None else UFUNCS[np.maximum](self, low)
        return raised if high is None else UFUNCS[np.minimum](raised, high)

    def _rivals(self) -> list[Element]:
        if self.size == 1:
            # For a classifier with one output, any claim about the class would hold trivially.
            raise ValueError("a single value is always at position 0; compare it with a threshold instead")
        return _some(self._flat())

    def _flat(self) -> list[Element]:
        return list(self._elements.flat)

    def _reduce(self, function: Callable[[list[Element]], Element], axis: Axis) -> "Term":
        axes = tuple(range(self.ndim)) if axis is None else axis if isinstance(axis, tuple) else (axis,)
        moved = np.moveaxis(self._elements, axes, range(self.ndim - len(axes), self.ndim))
        result = np.empty(moved.shape[: self.ndim - len(axes)], object)
        for index in np.ndindex(result.shape):
            result[index] = function(list(moved[(*index, ...)].flat))
        return Term(result)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: object, **options: object) -> Any:
        is_known = ufunc in UFUNCS and method == "__call__" and not options
        return UFUNCS[ufunc](*operands) if is_known else NotImplemented

    def __array_function__(self, function: Any, _: object, arguments: Any, options: Any) -> Any:
        if function in REARRANGEMENTS:
            first, *rest = arguments
            is_list = function in JOINS
            arrays = [elements(part) for part in first] if is_list else elements(first)
            return Term(np.asarray(function(arrays, *rest, **options), object))
        if function in FUNCTIONS:
            return FUNCTIONS[function](Term(elements(arguments[0])), *arguments[1:], **options)
        return NotImplemented

    # This makes pandas leave an operator to the term.
    __pandas_priority__ = 5000

    def __repr__(self) -> str:
        formatter: Any = {"all": hys.sketch}
        return np.array2string(self._elements, separator=", ", threshold=20, formatter=formatter)


class Position(Term):
    """Where the first best element is. Equality with it is stated by comparing the elements, which the
    solver bounds far better than a chain of choices."""

    __slots__ = ("_cases",)

    def __init__(self, row: list[Element], beats: Callable[[str, Element, Element], Element]) -> None:
        def is_at(position: int) -> Element:
            rivals = (other for other in range(len(row)) if other != position)
            return join(
                "and", (beats("<" if at < position else "<=", row[position], row[at]) for at in rivals)
            )

        self._cases = [is_at(position) for position in range(len(row))]
        summands = (node.choose(case, position, 0) for position, case in enumerate(self._cases))
        super().__init__(np.asarray(node.total(summands), object))

    def __eq__(self, other: Operand) -> Term:  # type: ignore[override]
        if isinstance(other, Position) and len(other._cases) == len(self._cases):
            pairs = zip(self._cases, other._cases, strict=True)
            agreement = join("and", (join("or", (node.negate(own), theirs)) for own, theirs in pairs))
            return Term(np.asarray(agreement, object))
        return lift(self._equals, other)

    def __ne__(self, other: Operand) -> Term:  # type: ignore[override]
        return ~(self == other)

    def _equals(self, value: Element) -> Element:
        if isinstance(value, Node):
            return compare("=", self._flat()[0], value)
        if value not in range(len(self._cases)):
            # Otherwise `!=` with a label that is counted from 1 would be proved.
            raise ValueError(f"there is no position {value}: they are 0 to {len(self._cases) - 1}")
        return self._cases[int(value)]


def _some(row: list[Element]) -> list[Element]:
    if not row:
        raise ValueError("the array is empty")
    return row


def _tree(operator: str, row: list[Element]) -> Element:
    if len(_some(row)) == 1:
        return node.number(row[0])
    half = len(row) // 2
    return apply(operator, _tree(operator, row[:half]), _tree(operator, row[half:]))


def _matmul(left: object, right: object) -> Term:
    a, b = Term(elements(left)), Term(elements(right))
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"the shapes {a.shape} and {b.shape} have no matrix product")
    if b.ndim == 1:
        return (a * b).sum(-1)
    return (a[..., None] * (b if a.ndim == 1 else b[..., None, :, :])).sum(-2)


def _norm(x: Term, ord: float | None = None, axis: int | None = None) -> Term:
    if ord is not None and axis is None and x.ndim > 1:
        raise ValueError("NumPy means an operator norm for a matrix; ravel it first, or give an axis")
    if ord in (None, 2):
        return lift(_distance, (x**2).sum(axis))
    if ord not in (0, 1, math.inf):
        raise ValueError(f"ord: expected 0, 1, 2 or inf, not {ord}")
    return (x != 0).sum(axis) if ord == 0 else abs(x).sum(axis) if ord == 1 else abs(x).max(axis)


class Distance(Node):
    """The root of a sum of squares."""

    __slots__ = ()


def _distance(squares: Element) -> Element:
    return Distance("sqrt", (squares,))


def _below(relation: str, a: Element, b: Element) -> Element:
    # The solver knows a Euclidean ball by its sum of squares.
    if isinstance(a, Distance) and not isinstance(b, Node) and 0 <= b < math.inf:
        return compare(relation, a.operands[0], Fraction(b) ** 2)
    return compare(relation, a, b)


def _dot(a: Term, b: object) -> Term:
    if max(a.ndim, elements(b).ndim) > 2:
        raise ValueError("dot takes vectors and matrices; @ takes stacks of them")
    return _matmul(a, b)


def _elementwise(function: Callable[..., Element], *leading: object) -> Callable[..., Term]:
    return functools.partial(lift, functools.partial(function, *leading))


def _hyperbolic(operator: str, x: Element) -> Element:
    return apply("/", apply(operator, apply("exp", x), apply("exp", apply("-", 0, x))), 2)


_OPERATORS: dict[np.ufunc, str] = {
    np.add: "+",
    np.subtract: "-",
    np.multiply: "*",
    np.divide: "/",
    np.maximum: "max",
    np.minimum: "min",
    np.absolute: "abs",
    np.fabs: "abs",
    np.sqrt: "sqrt",
    np.exp: "exp",
    np.log: "log",
    np.sin: "sin",
    np.cos: "cos",
    np.arcsin: "asin",
    np.arctan: "atan",
    np.tanh: "tanh",
    np.floor: "floor",
}
UFUNCS: dict[np.ufunc, Callable[..., Term]] = {
    **{ufunc: _elementwise(apply, operator) for ufunc, operator in _OPERATORS.items()},
    np.negative: _elementwise(apply, "*", -1),
    np.square: _elementwise(lambda x: node.power(x, 2)),
    np.power: _elementwise(node.power),
    np.tan: _elementwise(lambda x: apply("/", apply("sin", x), apply("cos", x))),
    np.sinh: _elementwise(_hyperbolic, "-"),
    np.cosh: _elementwise(_hyperbolic, "+"),
    np.matmul: _matmul,
    np.less: _elementwise(_below, "<"),
    np.less_equal: _elementwise(_below, "<="),
    np.greater: _elementwise(lambda a, b: _below("<", b, a)),
    np.greater_equal: _elementwise(lambda a, b: _below("<=", b, a)),
    np.equal: lambda a, b: b == a if isinstance(b, Position) else lift(functools.partial(compare, "="), a, b),
    np.not_equal: lambda a, b: (
        b != a if isinstance(b, Position) else lift(functools.partial(compare, "!="), a, b)
    ),
    **dict.fromkeys((np.logical_and, np.bitwise_and), _elementwise(lambda *both: join("and", both))),
    **dict.fromkeys((np.logical_or, np.bitwise_or), _elementwise(lambda *both: join("or", both))),
    **dict.fromkeys((np.logical_xor, np.bitwise_xor), _elementwise(node.differ)),
    **dict.fromkeys((np.logical_not, np.invert), _elementwise(node.negate)),
}
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.sum: Term.sum,
    np.mean: Term.mean,
    **dict.fromkeys((np.max, np.amax), Term.max),
    **dict.fromkeys((np.min, np.amin), Term.min),
    np.all: Term.all,
    np.any: Term.any,
    np.argmax: Term.argmax,
    np.argmin: Term.argmin,
    np.clip: Term.clip,
    np.where: _elementwise(node.choose),
    np.dot: _dot,
    np.linalg.norm: _norm,
    np.shape: lambda term: term.shape,
}
# These only move elements, so NumPy's own code serves.
JOINS = {np.concatenate, np.stack, np.hstack, np.vstack}
REARRANGEMENTS = JOINS | {np.reshape, np.ravel, np.transpose, np.squeeze, np.expand_dims, np.delete, np.flip}


def sigmoid(x: Operand) -> Term:
    """1 / (1 + exp(-x)), element by element."""
    return lift(functools.partial(apply, "sigmoid"), x)


def relu(x: Operand) -> Term:
    """max(x, 0), element by element."""
    return lift(functools.partial(apply, "relu"), x)


def implies(premise: Operand, conclusion: Operand) -> Term:
    """Element by element. For a premise of several conditions together, give its `.all()`."""
    return lift(node.negate, premise) | conclusion
