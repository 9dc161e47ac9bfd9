"""A false equality: the place to blame, and what would be right there."""

import re
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from fractions import Fraction

from assay.checks.arithmetic.links import Link
from assay.checks.arithmetic.sides import SIGNS, Reading, Side, bare
from assay.core.verdict import Span
from assay.text.facts import Unit
from assay.text.facts.numbers import decimal_places, write_number

_MAX_FRACTION_BITS = 64
_SIGNIFICANT_DIGITS = 6
_FINER = 100  # the right value may have two more decimals than the wrong one, if that makes it exact
_POWER_OF_TEN = re.compile(r"(?<=\d)(?P<base>[eE]|[^\d.,]+10(?:\^|\*\*|(?=(?P<raised>[⁻⁰¹²³⁴-⁹]))))(?P<brace>\{)?")
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_PARTS = re.compile("[a-df-z'′]")  # as in "2 h 15 min"


@dataclass(frozen=True, slots=True)
class Slip:
    span: Span
    expected: str
    """Text to stand in the span."""
    value: Fraction | None = None
    """Its number, by which a later correction is known."""
    fits: bool = True
    """False where `expected` only says what the span comes to: nothing shows how "72 = 4 × 9" should be mended."""


def as_fraction(value: Fraction, *, latex: bool) -> str:
    if latex:
        return rf"{'-' * (value < 0)}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"
    return f"{value.numerator}/{value.denominator}"


def _written(value: Fraction, side: Side, like: str, *, rough: bool) -> str:
    latex = side.has(r"\frac", r"\dfrac", r"\tfrac")
    small = value.denominator > 1 and value.denominator.bit_length() <= _MAX_FRACTION_BITS
    if small and (latex or any(token.number and not token.number.step for token in side.numbers)):
        return as_fraction(value, latex=latex)
    step = side.lone.number.step if side.lone and side.lone.number else 0
    if 0 < step < 1 and (rough or (value / step * _FINER).denominator > 1):
        return write_number(value, like, places=decimal_places(Fraction(step)))
    if not 0 < step < 1 and abs(value) < 1 and (value * 10**_SIGNIFICANT_DIGITS).denominator > 1:
        zeros = Decimal(value.denominator // abs(value.numerator)).adjusted()
        return write_number(value, like, places=zeros + 3)
    return write_number(value, like)


def _scientific(value: Fraction, like: re.Match[str]) -> str:
    with localcontext(Context(prec=_SIGNIFICANT_DIGITS)):
        number = (Decimal(value.numerator) / value.denominator).normalize()
        mantissa, exponent = number.scaleb(-number.adjusted()), str(number.adjusted())
    if like["raised"]:
        exponent = exponent.translate(_RAISED)
    return f"{mantissa:f}{like['base']}{'{' + exponent + '}' if like['brace'] else exponent}"


def with_unit(value: Fraction, unit: Unit) -> str:
    minutes = value * 60
    if unit.name == "h" and minutes.denominator == 1 and minutes > 60 and minutes % 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{write_number(value)} {unit.name}"


def _ran_on(link: Link) -> bool:
    """Whether the left side itself ran on from the result before it."""
    earlier = link.earlier and link.earlier.value()
    return bool(earlier and earlier != link.left.value() and earlier.real == bare(link.left.tokens[0]))


def slip_in(link: Link, heads: list[Link], exact: Fraction, reading: Reading) -> Slip:
    """Blames the right side, or only its first number if the chain seems to run on from that."""

    def distance(side: Side) -> tuple[bool, Fraction]:
        value = side.value(reading)
        return value is None, abs(value.real - exact) if value is not None else Fraction(0)

    runs_on = link.right.tokens[-1].text == "!" or (bool(link.after) and link.after[0].text == "=")
    candidates = [head.right for head in heads if runs_on and head.right.lone]
    side = candidates[0] if candidates and _ran_on(link) else min([link.right, *candidates], key=distance)
    if link.left.lone and not side.lone and (worth := side.value(reading)) is not None:
        return Slip(side.span, write_number(worth.real), exact, fits=False)
    rough, result = link.relation.text == "≈", side.lone
    if not result or not result.number:
        return Slip(side.span, _written(exact, side, "", rough=rough), exact)
    value = exact * bare(result) / reading(result) if reading(result) else exact
    digits = result.text[result.number_start - result.start : result.number.end - result.start]
    if power := _POWER_OF_TEN.search(digits):
        return Slip((side.span[0], result.number.end), _scientific(value, power), value)
    if result.unit and _PARTS.search(digits):
        return Slip(side.span, with_unit(value, result.unit), value)
    sign = side.tokens[0] if side.tokens[0].text in SIGNS else None
    minus = "−" if link.left.has("−") or side.has("−") else "-"
    number = _written(abs(value), side, digits, rough=rough)
    if not sign and value >= 0:
        return Slip((result.number_start, result.number.end), number, value)
    currency = result.text[: result.number_start - result.start]
    return Slip((side.span[0], result.number.end), minus * (value < 0) + currency + number, value)
