"""Judges one equality. It is false only if it is false under every reading that its writer may have meant."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from assay.checks.arithmetic import cues
from assay.checks.arithmetic.bases import holds_in_base, slip_in_base
from assay.checks.arithmetic.clock import judge_clock
from assay.checks.arithmetic.doubts import is_doubtful
from assay.checks.arithmetic.links import Link
from assay.checks.arithmetic.readings import readings, with_percent_changes
from assay.checks.arithmetic.remainders import judge_congruence, judge_remainder
from assay.checks.arithmetic.rounding import agrees
from assay.checks.arithmetic.setting import Setting
from assay.checks.arithmetic.sides import MODS, Side, bare, scaled
from assay.checks.arithmetic.slips import Slip, slip_in
from assay.checks.arithmetic.tokens import Kind

_MAX_HEAD_TOKENS = 12


def _heads(side: Side) -> Iterator[Side]:
    """What a running chain may have meant by its right side: the 12 of "4 × 3 = 12 + 5 = 17", or of "= 12!"."""
    depth = 0
    for index, token in enumerate(side.tokens[:_MAX_HEAD_TOKENS]):
        goes_on = token.text == "!" or (token.kind in (Kind.OPERATOR, Kind.OPEN) and token.text not in ("^", "{"))
        if index and not depth and goes_on and side.tokens[index - 1].kind in (Kind.NUMBER, Kind.CLOSE):
            yield Side(side.tokens[:index])
            return
        depth += (token.kind is Kind.OPEN) - (token.kind is Kind.CLOSE)


def _holds(link: Link, setting: Setting, *, cut: bool) -> bool:
    for left_reading, right_reading in readings(link, setting):
        left, right = link.left.value(left_reading), link.right.value(right_reading)
        if left is not None and right is not None and agrees(link, left, right, right_reading, cut=cut):
            if link.right.lone and right.real and left.real != right.real:
                setting.rounded[bare(link.right.lone)] = abs(bare(link.right.lone) * left.real / right.real)
            return True
    left, right = with_percent_changes(link.left), link.right.value()
    return left is not None and right is not None and agrees(link, left, right, scaled, cut=cut)


def _is_other_notation(link: Link, lead: str, left: Fraction, right: Fraction) -> bool:
    """A score, as in "won 3-1 = 3 points"; a map's scale; or cents that come to dollars."""
    tokens, result = link.left.tokens, link.right.lone
    if len(tokens) == 3 and tokens[1].text in ("-", "–") and tokens[0].end + 1 == tokens[2].start:
        return bool(cues.pattern("scores").search(lead))
    if link.left.lone:
        return bool(cues.pattern("scales").search(lead))
    in_cents = result is not None and result.unit is not None and bool(result.unit.currencies) and left == 100 * right
    return in_cents and link.left.has("+", "-") and all(token.text.isdecimal() for token in link.left.numbers)


def _holds_in_setting(link: Link, setting: Setting, offset: int, left: Fraction, right: Fraction) -> bool:
    start, end = offset + link.left.span[0], offset + link.right.span[1]
    if setting.mentions("rounds", start, end) and _holds(link, setting, cut=True):
        return True
    if _is_other_notation(link, setting.lead(start), left, right):
        return True
    if link.left.has(*MODS) and not link.right.has(*MODS):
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
    if not link.left.readable:
        return False
    if (verdict := judge_remainder(link, setting.text, offset)) is not None:
        return verdict
    if not link.right.readable:
        return False
    if any(token.time for side in (link.left, link.right) for token in side.numbers):
        return judge_clock(link)
    if link.modulus or link.relation.text == "≡":
        return judge_congruence(link)
    return _judge_values(link, setting, offset)


def _judge_values(link: Link, setting: Setting, offset: int) -> Slip | bool:
    left_reading, right_reading = next(readings(link, setting))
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
    if link.right.has(*MODS) and judge_congruence(link) is True:
        return True
    exact = (with_percent_changes(link.left) or left).real
    return slip_in_base(link, setting.lead(offset + link.left.span[0])) or slip_in(link, heads, exact, right_reading)
