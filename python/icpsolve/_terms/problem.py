"""Terms in the library's `Problem`, which keeps what it learns and evaluates rigorously."""

from collections.abc import Container, Sequence
from decimal import Decimal
from fractions import Fraction

from .. import _native
from .node import Call, Constant, Element, Node, Output, Variable, claim_name, postorder

# The operators whose name in SMT-LIB is another.
SMTLIB_NAMES = {"floor": "to_int"}


class Problem:
    """With `known`, each variable of another name stands for its default value."""

    def __init__(self, known: Container[str] | None = None) -> None:
        self.native = _native.Problem()
        self.variables: dict[str, Variable] = {}
        self._known = known
        self._terms: dict[Node, list[int]] = {}

    def add(self, elements: Sequence[Element]) -> list[int]:
        """The library's terms for these. A variable's range is asserted when it first occurs."""
        for node in postorder(elements, self._terms):
            if isinstance(node, Variable):
                self._declare(node)
            elif isinstance(node, Output):
                self._terms[node] = [self._terms[node.call][node.index]]
            elif isinstance(node, Call):
                self._terms[node] = self.native.apply_network(node.network._native, self._all(node.operands))
            else:
                operator = SMTLIB_NAMES.get(node.operator, node.operator)
                self._terms[node] = [self.native.apply(operator, self._all(node.operands))]
        return self._all(elements)

    def _all(self, elements: Sequence[Element]) -> list[int]:
        return [self._terms[each][0] if isinstance(each, Node) else self._constant(each) for each in elements]

    def _declare(self, variable: Variable) -> None:
        claim_name(self.variables, variable)
        if self._known is not None and variable.name not in self._known:
            self._terms[variable] = [self._constant(variable.default())]
            return
        self._terms[variable] = [self.native.declare(variable.name, variable.sort)]
        if self._known is None:
            self.native.require(self.add(variable.limits()))

    def _constant(self, value: Constant) -> int:
        if isinstance(value, float):
            return self.native.constant(value)
        if isinstance(value, bool):
            return self.native.parse(str(value).lower())
        exact = Fraction(value)
        magnitude = f"(/ {Decimal(abs(exact.numerator))} {Decimal(exact.denominator)})"
        return self.native.parse(f"(- {magnitude})" if exact < 0 else magnitude)
