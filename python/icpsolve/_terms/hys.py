"""Terms in the .hys language."""

from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, TypeAlias

from .node import Call, Constant, Element, Node, Output, Variable, claim_name, is_infinite, postorder

if TYPE_CHECKING:
    from .._network import Network

# A text, and how tightly its outermost operator binds.
Written: TypeAlias = tuple[str, int]

RANKS = {"or": 1, "xor": 1, "and": 1, "<": 2, "<=": 2, "=": 2, "!=": 2, "+": 3, "-": 3, "*": 4, "/": 4}
ATOM = 5

# The language has no `let`, so a longer term that is used twice gets a variable. Otherwise a text could
# grow exponentially. A very long one gets a variable too, which keeps the time for a deep chain linear.
LONGEST_REPEATED = 80
LONGEST = 100_000


def numeral(value: Constant) -> str:
    """The exact value. Decimal prints an integer of any length."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Fraction) and value.denominator != 1:
        return f"({Decimal(value.numerator)} / {Decimal(value.denominator)})"
    text = str(Decimal(value.numerator if isinstance(value, Fraction) else value))
    return f"({text})" if text.startswith("-") else text


def _write(node: Node, operands: list[Written]) -> Written:
    rank = RANKS.get(node.operator)
    if node.operator == "not":
        return f"!({operands[0][0]})", 1
    if rank is None:
        return f"{node.operator}({', '.join(text for text, _ in operands)})", ATOM
    # Only arithmetic chains to the left without brackets.
    least = [rank + (rank < RANKS["+"])] + [rank + 1] * (len(operands) - 1)
    texts = (text if own >= need else f"({text})" for (text, own), need in zip(operands, least, strict=True))
    return f" {node.operator} ".join(texts), rank


class Writer:
    """Writes one formula. `path` gives the file by which it refers to a network, from a name for that."""

    def __init__(self, path: Callable[["Network", str], str]) -> None:
        self._path = path
        self._variables: dict[str, Variable] = {}
        self._networks: dict[Network, str] = {}
        self._written: dict[Node, Written] = {}
        self._declarations: list[str] = []
        self._definitions: list[str] = []

    def formula(self, conditions: Sequence[Element], terms: Sequence[Element] = ()) -> tuple[str, list[str]]:
        """The formula that states the conditions, and the text of each of the further terms over it."""
        nodes = postorder([*conditions, *terms])
        uses = Counter(operand for node in nodes for operand in node.operands if isinstance(operand, Node))
        for node in nodes:
            self._written[node] = self._node(node, uses[node])
        stated = [self._operand(condition)[0] for condition in conditions] or ["true"]
        sections = ["DECL", *_lines(self._declarations), "EXPR", *_lines(self._definitions + stated)]
        return "\n".join(sections) + "\n", [self._operand(term)[0] for term in terms]

    def _operand(self, element: Element) -> Written:
        return self._written[element] if isinstance(element, Node) else (numeral(element), ATOM)

    def _node(self, node: Node, uses: int) -> Written:
        if isinstance(node, Variable):
            self._declare(node)
            return node.name, ATOM
        operands = [self._operand(operand) for operand in node.operands]
        if isinstance(node, Call):
            return f"{self._network(node.network)}({', '.join(text for text, _ in operands)})", ATOM
        text, rank = (
            (f"{operands[0][0]}[{node.index}]", ATOM) if isinstance(node, Output) else _write(node, operands)
        )
        is_repeated = uses > 1 or isinstance(node, Output)
        if len(text) <= (LONGEST_REPEATED if is_repeated else LONGEST):
            return text, rank
        name = f"_{'y' if isinstance(node, Output) else 't'}{len(self._definitions)}"
        self._declarations.append(f"{'bool' if node.is_boolean else 'real'} {name}")
        self._definitions.append(f"{name} <-> ({text})" if node.is_boolean else f"{name} = {text}")
        return name, ATOM

    def _declare(self, variable: Variable) -> None:
        claim_name(self._variables, variable)
        name, sort, low, high = variable.name, variable.sort, variable.low, variable.high
        if is_infinite(low) or is_infinite(high):
            self._declarations.append(f"{sort} {name}")
            ends = (">=", low), ("<=", high)
            self._definitions += [
                f"{name} {side} {numeral(end)}" for side, end in ends if not is_infinite(end)
            ]
        else:
            self._declarations.append(f"{sort} [{numeral(low)}, {numeral(high)}] {name}")

    def _network(self, network: "Network") -> str:
        if network not in self._networks:
            name = self._networks[network] = f"_f{len(self._networks)}"
            self._declarations.append(f'network {name} = "{self._path(network, name)}"')
        return self._networks[network]


def _lines(statements: list[str]) -> list[str]:
    return [f"    {statement};" for statement in statements]


def sketch(element: Element, depth: int = 4) -> str:
    """A short text for people, which leaves out what is deep or long."""
    return _sketch(element, depth)[0]


def _sketch(element: Element, depth: int) -> Written:
    if not isinstance(element, Node):
        return str(element), ATOM if isinstance(element, int | float) else RANKS["/"]
    if isinstance(element, Variable):
        return element.name, ATOM
    if depth == 0:
        return "...", ATOM
    shown = (element.call if isinstance(element, Output) else element).operands
    operands = [_sketch(operand, depth - 1) for operand in shown[:3]] + [("...", ATOM)] * (len(shown) > 3)
    if isinstance(element, Output):
        return (
            f"{element.call.network.name}({', '.join(text for text, _ in operands)})[{element.index}]",
            ATOM,
        )
    return _write(element, operands)
