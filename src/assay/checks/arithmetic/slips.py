"""A false equality: the place to blame, and what would be right there."""

from dataclasses import dataclass
from fractions import Fraction

from assay.checks.arithmetic.links import Link
from assay.checks.arithmetic.sides import SIGNS, Reading, Side, bare
from assay.checks.arithmetic.tokens import Token
from assay.core.verdict import Span
from assay.text.numbers import decimal_places, write_number

_MAX_FRACTION_BITS = 64


@dataclass(frozen=True, slots=True)
class Slip:
    span: Span
    expected: str
    """Text to stand in the span."""
    value: Fraction | None = None
    """Its number, by which a later correction is known."""


def _as_fraction(value: Fraction, *, latex: bool) -> str:
    if latex:
        return rf"{'-' * (value < 0)}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"
    return f"{value.numerator}/{value.denominator}"


def _written(value: Fraction, side: Side, like: str, *, rough: bool) -> str:
    latex = side.has(r"\frac", r"\dfrac", r"\tfrac")
    small = value.denominator > 1 and value.denominator.bit_length() <= _MAX_FRACTION_BITS
    if small and (latex or any(token.number and not token.number.step for token in side.numbers)):
        return _as_fraction(value, latex=latex)
    step = side.lone.number.step if side.lone and side.lone.number else 0
    if 0 < step < 1 and (rough or decimal_places(value) is None):
        return write_number(value, like, places=decimal_places(Fraction(step)))
    return write_number(value, like)


def _in_parts(value: Fraction, result: Token) -> str | None:
    """For a result such as "2 h 15 min", the value in its first unit."""
    digits = result.text[
        result.number_start - result.start : (result.number.end if result.number else 0) - result.start
    ]
    parts = result.unit is not None and any(c.isalpha() and c not in "eE" for c in digits)
    return f"{write_number(value)} {result.unit.name}" if parts and result.unit else None


def slip_in(link: Link, heads: list[Link], exact: Fraction, reading: Reading) -> Slip:
    """Blames the right side, or only its first number if the chain seems to run on from that."""

    def distance(side: Side) -> tuple[bool, Fraction]:
        value = side.value(reading)
        return value is None, abs(value.real - exact) if value is not None else Fraction(0)

    runs_on = bool(link.after) and link.after[0].text == "="
    side = min([link.right, *(head.right for head in heads if runs_on and head.right.lone)], key=distance)
    rough, result = link.relation.text == "≈", side.lone
    if not result or not result.number:
        return Slip(side.span, _written(exact, side, "", rough=rough), exact)
    value = exact * bare(result) / reading(result) if reading(result) else exact
    if whole := _in_parts(value, result):
        return Slip(side.span, whole, value)
    digits = result.text[result.number_start - result.start : result.number.end - result.start]
    sign = side.tokens[0] if side.tokens[0].text in SIGNS else None
    minus = "−" if link.left.has("−") or side.has("−") else "-"
    number = _written(abs(value), side, digits, rough=rough)
    if not sign and value >= 0:
        return Slip((result.number_start, result.number.end), number, value)
    currency = result.text[: result.number_start - result.start]
    return Slip((side.span[0], result.number.end), minus * (value < 0) + currency + number, value)
