"""Judges one equality. It is false only if it is false under every reading that its writer may have meant."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from assay.checks.arithmetic import cues
from assay.checks.arithmetic.doubts import is_doubtful
from assay.checks.arithmetic.links import Link
from assay.checks.arithmetic.rounding import agrees
from assay.checks.arithmetic.setting import Setting
from assay.checks.arithmetic.sides import Reading, Side, bare, in_base_units, is_percent, scaled
from assay.checks.arithmetic.slips import Slip, slip_in
from assay.checks.arithmetic.special import judge_clock, judge_congruence, judge_remainder, holds_in_base, slip_in_base
from assay.checks.arithmetic.tokens import Kind, Token
from assay.maths import Value

_MAX_REPEATING_DENOMINATOR = 12
_MAX_HEAD_TOKENS = 12


def _mixes_units(link: Link) -> bool:
    """Whether it adds or restates like quantities in several units, so that the digits alone prove nothing."""
    terms = [term.lone for side in (link.left, link.right) for _, term in side.terms()]
    units = [term.unit for term in terms if term and term.unit and not is_percent(term)]
    return len(units) == len(terms) and len({u.dimension for u in units}) == 1 and len({u.factor for u in units}) > 1


def _in_unit_of(result: Token) -> Reading:
    def reading(token: Token) -> Fraction:
        unit, to = token.unit, result.unit
        if not unit or not to or unit.dimension != to.dimension or is_percent(token):
            return scaled(token)
        return (in_base_units(token) + unit.offset - to.offset) / to.factor

    return reading


def _other_meaning(token: Token) -> Fraction:
    others = token.unit.others if token.unit else ()
    same_sort = [other for other in others if token.unit and other.dimension == token.unit.dimension]
    return bare(token) * token.scale * same_sort[0].factor if same_sort else in_base_units(token)


def _other_grouping(token: Token) -> Fraction:
    other = token.number and token.number.other
    return scaled(token) * other / bare(token) if other else scaled(token)


def _without_scale(token: Token) -> Fraction:
    return scaled(token) / token.scale


def _unrounded(setting: Setting) -> Reading:
    """Takes 33.33 for the third of 100 that it came from, or that it looks like."""

    def reading(token: Token) -> Fraction:
        if not token.number or not 0 < token.number.step < 1 or not (value := bare(token)):
            return scaled(token)
        near = value.limit_denominator(_MAX_REPEATING_DENOMINATOR if token.number.step < Fraction(1, 100) else 3)
        looks = token.number.step < Fraction(1, 10) and abs(near - value) < token.number.step
        return scaled(token) / value * setting.rounded.get(value, near if looks else value)

    return reading


def _readings(link: Link, setting: Setting) -> Iterator[tuple[Reading, Reading]]:
    """How the numbers on the left and on the right may be meant. The first is the one that a slip is told in."""
    numbers = [*link.left.numbers, *link.right.numbers]
    result = link.right.numbers[-1] if link.right.numbers else None
    converted = _in_unit_of(result) if result and result.unit else scaled
    mixed = _mixes_units(link)
    yield (converted, converted) if mixed else (scaled, scaled)
    if any(token.unit and not is_percent(token) for token in numbers):
        yield from ((reading, reading) for reading in (converted, in_base_units, _other_meaning))
    if mixed:
        return
    if result and result.unit and result.unit.name == "h":
        yield scaled, lambda token: scaled(token) * 60
    if any(token.scale > 1 for token in numbers):
        yield from ((_without_scale, _without_scale), (scaled, _without_scale), (_without_scale, scaled))
    if any(map(is_percent, numbers)):
        yield bare, bare
        yield from [(scaled, bare)] if any(bare(token) == 100 for token in link.left.numbers) else []
        yield from [(bare, scaled)] if any(bare(token) == 100 for token in link.left.numbers) else []
    if any(token.number and token.number.other for token in numbers):
        yield from ((_other_grouping, _other_grouping), (scaled, _other_grouping), (_other_grouping, scaled))
    if any(token.number and 0 < token.number.step < 1 for token in link.left.numbers):
        yield _unrounded(setting), scaled


def _with_percent_changes(side: Side) -> Value | None:
    """The everyday reading of "$60 - 25%", in which the percentage is of what stands before it."""
    total, changed = Fraction(0), False
    for index, (sign, term) in enumerate(side.terms()):
        value = term.value()
        if value is None or (index == 0 and term.lone and is_percent(term.lone)):
            return None
        change = term.lone is not None and is_percent(term.lone)
        total += sign * value.real * (total if change else 1)
        changed |= change
    return Value(total) if changed else None


def _heads(side: Side) -> Iterator[Side]:
    """What a running chain may have meant by its right side: the 12 of "4 × 3 = 12 + 5 = 17"."""
    depth = 0
    for index, token in enumerate(side.tokens[:_MAX_HEAD_TOKENS]):
        goes_on = token.kind in (Kind.OPERATOR, Kind.OPEN) and token.text not in ("^", "{")
        if index and not depth and goes_on and side.tokens[index - 1].kind in (Kind.NUMBER, Kind.CLOSE):
            yield Side(side.tokens[:index])
            return
        depth += (token.kind is Kind.OPEN) - (token.kind is Kind.CLOSE)


def _holds(link: Link, setting: Setting, *, cut: bool) -> bool:
    for left_reading, right_reading in _readings(link, setting):
        left, right = link.left.value(left_reading), link.right.value(right_reading)
        if left is not None and right is not None and agrees(link, left, right, right_reading, cut=cut):
            if link.right.lone and right.real and left.real != right.real:
                setting.rounded[bare(link.right.lone)] = abs(bare(link.right.lone) * left.real / right.real)
            return True
    left, right = _with_percent_changes(link.left), link.right.value()
    return left is not None and right is not None and agrees(link, left, right, scaled, cut=cut)


def _holds_in_setting(link: Link, setting: Setting, offset: int, left: Fraction, right: Fraction) -> bool:
    start, end = offset + link.left.span[0], offset + link.right.span[1]
    if setting.mentions("rounds", start, end) and _holds(link, setting, cut=True):
        return True
    if link.left.has("mod", r"\mod", r"\bmod") and not link.right.has("mod", r"\mod", r"\bmod"):
        divisor = bare(link.left.numbers[-1])
        return link.right.lone is None or (right < 0 and left - right == divisor)
    reduces = left.denominator == right.denominator == 1
    if reduces and any(
        (left - right) % modulus == 0 and (abs(right) < modulus or not link.right.lone) for modulus in setting.moduli
    ):
        return True
    return any(holds_in_base(link, base) for base in setting.bases)


def judge(link: Link, setting: Setting, offset: int) -> Slip | bool:
    """True if it holds, False if it cannot be read, or the slip. Its text starts at `offset` in the setting's."""
    if not link.left.readable or not link.right.readable:
        return False
    if any(token.time for side in (link.left, link.right) for token in side.numbers):
        return judge_clock(link)
    if link.modulus or link.relation.text == "≡":
        return judge_congruence(link)
    if (verdict := judge_remainder(link, setting.text, offset)) is not None:
        return verdict
    left_reading, right_reading = next(_readings(link, setting))
    left, right = link.left.value(left_reading), link.right.value(right_reading)
    if left is None or right is None:
        return False
    if left.real == right.real or _holds(link, setting, cut=False):
        return True
    heads = [replace(link, right=head) for head in _heads(link.right)]
    if any(_holds(head, setting, cut=False) for head in heads):
        return True
    if is_doubtful(link, left.real, right.real) or _holds_in_setting(link, setting, offset, left.real, right.real):
        return False
    if link.right.has("mod", r"\mod", r"\bmod") and judge_congruence(link) is True:
        return True
    exact = (_with_percent_changes(link.left) or left).real
    return slip_in_base(link, setting.lead(offset + link.left.span[0])) or slip_in(link, heads, exact, right_reading)
