"""The library's exact values as Python's."""

from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

from . import _native

Value: TypeAlias = bool | int | Fraction | tuple[float, float]


def value(plain: "_native._Value") -> Value:
    truth, exact, bounds, _ = plain
    if truth is not None:
        return truth
    if exact is None:
        return bounds
    # Fraction refuses a text of more than 4,300 digits, and Decimal does not.
    numerator, _slash, denominator = exact.partition("/")
    number = Fraction(Decimal(numerator)) / Fraction(Decimal(denominator or 1))
    return number.numerator if number.denominator == 1 else number


def named(model: list[tuple[str, "_native._Value"]]) -> dict[str, Value]:
    return {name: value(plain) for name, plain in model}
