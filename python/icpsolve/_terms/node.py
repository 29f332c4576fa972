"""The graph of a term. A constant is a plain Python number, and is read exactly."""

import math
from collections.abc import Container, Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from .._network import Network

Constant: TypeAlias = bool | int | float | Fraction
Element: TypeAlias = "Node | Constant"
Sort: TypeAlias = Literal["real", "int", "bool"]

COMPARISONS = frozenset({"<", "<=", "=", "!="})
CONNECTIVES = frozenset({"and", "or", "not", "xor"})


class Node:
    """An operator on its operands. Two nodes are equal only if they are one object."""

    __slots__ = ("is_boolean", "operands", "operator")

    def __init__(self, operator: str, operands: tuple[Element, ...]) -> None:
        self.operator, self.operands = operator, operands
        self.is_boolean = operator in COMPARISONS or operator in CONNECTIVES


class Variable(Node):
    __slots__ = ("high", "low", "name", "sort")

    def __init__(self, name: str, sort: Sort, low: Constant = -math.inf, high: Constant = math.inf) -> None:
        super().__init__("variable", ())
        self.name, self.sort, self.low, self.high, self.is_boolean = name, sort, low, high, sort == "bool"

    def limits(self) -> list[Element]:
        """The conditions that its range states."""
        if self.low == self.high:
            return [Node("=", (self, self.low))]
        both = compare("<=", self.low, self), compare("<=", self, self.high)
        return [limit for limit in both if limit is not True]

    def default(self) -> Constant:
        """Its value where no constraint mentions it."""
        return False if self.is_boolean else min(max(0, self.low), self.high)


class Call(Node):
    """A network on its inputs. Only an `Output` has this as an operand."""

    __slots__ = ("network",)

    def __init__(self, network: "Network", inputs: tuple[Element, ...]) -> None:
        super().__init__("call", inputs)
        self.network = network


class Output(Node):
    __slots__ = ("call", "index")

    def __init__(self, call: Call, index: int) -> None:
        super().__init__("output", (call,))
        self.call, self.index = call, index


def is_boolean(element: Element) -> bool:
    return element.is_boolean if isinstance(element, Node) else isinstance(element, bool)


def is_infinite(element: Element) -> bool:
    return isinstance(element, float) and math.isinf(element)


def number(element: Element) -> Element:
    """As in NumPy, a Boolean counts as 0 or 1."""
    if isinstance(element, Node):
        return Node("ite", (element, 1, 0)) if element.is_boolean else element
    if is_infinite(element):
        raise ValueError("infinity can be compared with a term, but is no number to compute with")
    return int(element) if isinstance(element, bool) else element


def condition(element: Element) -> Element:
    if not is_boolean(element):
        raise TypeError("expected a condition, not a number; put comparisons in brackets: (a < b) & (b < c)")
    return element


def apply(operator: str, *operands: Element) -> Element:
    return Node(operator, tuple(map(number, operands)))


def compare(relation: str, a: Element, b: Element) -> Element:
    if is_infinite(a) or is_infinite(b):
        # Every term is finite, so zero compares as it does.
        a, b = (0 if isinstance(each, Node) else each for each in (a, b))
    if not isinstance(a, Node) and not isinstance(b, Node):
        return {"<": a < b, "<=": a <= b, "=": a == b, "!=": a != b}[relation]
    if relation in ("=", "!=") and is_boolean(a) and is_boolean(b):
        return differ(a, b) if relation == "!=" else negate(differ(a, b))
    return apply(relation, a, b)


def join(connective: Literal["and", "or"], conditions: Iterable[Element]) -> Element:
    neutral = connective == "and"
    parts = tuple(part for part in map(condition, conditions) if part is not neutral)
    if any(isinstance(part, bool) for part in parts):
        return not neutral
    return Node(connective, parts) if len(parts) > 1 else parts[0] if parts else neutral


def negate(element: Element) -> Element:
    return Node("not", (element,)) if isinstance(condition(element), Node) else not element


def differ(a: Element, b: Element) -> Element:
    return Node("xor", (condition(a), condition(b)))


def choose(test: Element, then: Element, otherwise: Element) -> Element:
    if not isinstance(condition(test), Node):
        return then if test else otherwise
    if is_boolean(then) and is_boolean(otherwise):
        return join("or", (join("and", (test, then)), join("and", (negate(test), otherwise))))
    return Node("ite", (test, number(then), number(otherwise)))


def total(summands: Iterable[Element]) -> Element:
    parts = tuple(map(number, summands))
    return Node("+", parts) if len(parts) > 1 else parts[0] if parts else 0


def power(base: Element, exponent: Element) -> Element:
    if isinstance(exponent, Node):
        if isinstance(base, Node) or not base > 0:
            raise TypeError("a term as an exponent needs a positive constant as the base")
        return apply("exp", apply("*", apply("log", base), exponent))
    if exponent < 0:
        return apply("/", 1, power(base, -exponent))
    if exponent == 0.5:
        return apply("sqrt", base)
    if exponent % 1 != 0:
        raise ValueError(f"an exponent is whole or 1/2, not {exponent}; for x > 0, write exp(p * log(x))")
    return apply("pow", base, int(exponent))


def postorder(roots: Iterable[Element], known: Container[Node] = ()) -> list[Node]:
    """The nodes below the roots, each once and after its operands, apart from the `known` ones."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack: list[tuple[Node | None, Iterable[Element]]] = [(None, iter(roots))]
    while stack:
        parent, operands = stack[-1]
        for operand in operands:
            if isinstance(operand, Node) and operand not in seen and operand not in known:
                seen.add(operand)
                stack.append((operand, iter(operand.operands)))
                break
        else:
            stack.pop()
            if parent is not None:
                order.append(parent)
    return order


def claim_name(names: dict[str, Variable], variable: Variable) -> None:
    """Refuses a second variable of one name, which a user would take for the first."""
    if names.setdefault(variable.name, variable) is not variable:
        raise ValueError(
            f"two different variables are named {variable.name}; "
            "give each its own name, or build the older terms again from the new one"
        )
