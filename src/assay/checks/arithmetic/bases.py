"""Equalities whose numbers are not in base ten."""

from dataclasses import replace
from fractions import Fraction

from assay.checks.arithmetic.links import Link
from assay.checks.arithmetic.setting import bases_in
from assay.checks.arithmetic.sides import Side
from assay.checks.arithmetic.slips import Slip

_MAX_DIGITS = 999


def _in_base(side: Side, base: int) -> int | None:
    """Its value if its numbers, but for powers, are written in another base."""
    tokens = []
    for index, token in enumerate(side.tokens):
        if token.number and not (index and side.tokens[index - 1].text in ("^", "_")):
            if not token.text.isdecimal() or int(max(token.text)) >= base or len(token.text) > _MAX_DIGITS:
                return None
            value = int(token.text, base)
            token = replace(token, text=str(value), number=token.number._replace(value=Fraction(value)))
        tokens.append(token)
    return Side(tokens).integer


def holds_in_base(link: Link, base: int) -> bool:
    """Whether it is true with one side or both in that base."""
    lefts, rights = ({side.integer, _in_base(side, base)} - {None} for side in (link.left, link.right))
    return not lefts.isdisjoint(rights)


def slip_in_base(link: Link, lead: str) -> Slip | None:
    """The slip, told in the one base that its sentence names."""
    bases = bases_in(lead)
    base = min(bases, default=0)
    value = _in_base(link.left, base) if len(bases) == 1 and _in_base(link.right, base) is not None else None
    if value is None or value < 0:
        return None
    digits = ""
    while value or not digits:
        value, digit = divmod(value, base)
        digits = f"{digit:X}{digits}"
    return Slip(link.right.span, digits)
