"""Exact numbers as text that the grammar reads back."""

from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction


def integer_text(number: int) -> str:
    """`str` refuses an integer of more than 4,300 digits."""
    return str(Decimal(number))


def fraction_text(number: Fraction) -> str:
    top = integer_text(number.numerator)
    return top if number.denominator == 1 else f"{top}/{integer_text(number.denominator)}"


def list_text(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"
