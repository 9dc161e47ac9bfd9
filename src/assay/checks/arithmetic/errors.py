"""A false equality or a false step in solving an equation: the place to blame, and what would be right there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from itertools import pairwise

from assay.checks.arithmetic.equalities import SIGNS, Equality, Reading, Side, bare
from assay.checks.arithmetic.tokens import cue_pattern, cue_words
from assay.core.verdict import Span
from assay.maths import MathsError, evaluate, parse
from assay.text.facts import Unit
from assay.text.facts.numbers import decimal_places, write_number

_MAX_FRACTION_BITS = 64
_SIGNIFICANT_DIGITS = 6
_FINER = 100  # the right value may have two more decimals than the wrong one, if that makes it exact
_POWER_OF_TEN = re.compile(r"(?<=\d)(?P<base>[eE]|[^\d.,]+10(?:\^|\*\*|(?=(?P<raised>[⁻⁰¹²³⁴-⁹]))))(?P<brace>\{)?")
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_PARTS = re.compile("[a-df-z'′]")  # as in "2 h 15 min"


@dataclass(frozen=True, slots=True)
class Mistake:
    span: Span
    expected: str
    """Text to stand in the span."""
    value: Fraction | None = None
    """Its number, by which a later correction is known."""
    fits: bool = True
    """False where `expected` only says what the span comes to: nothing shows how "72 = 4 × 9" should be repaired."""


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


def _ran_on(equality: Equality) -> bool:
    """Whether the left side itself ran on from the result before it."""
    earlier = equality.earlier and equality.earlier.value()
    return bool(earlier and earlier != equality.left.value() and earlier.real == bare(equality.left.tokens[0]))


def mistake_in(equality: Equality, heads: list[Equality], exact: Fraction, reading: Reading) -> Mistake:
    """Blames the right side, or only its first number if the chain seems to run on from that."""

    def distance(side: Side) -> tuple[bool, Fraction]:
        value = side.value(reading)
        return value is None, abs(value.real - exact) if value is not None else Fraction(0)

    runs_on = equality.right.tokens[-1].text == "!" or (bool(equality.after) and equality.after[0].text == "=")
    candidates = [head.right for head in heads if runs_on and head.right.lone]
    side = candidates[0] if candidates and _ran_on(equality) else min([equality.right, *candidates], key=distance)
    if equality.left.lone and not side.lone and (worth := side.value(reading)) is not None:
        return Mistake(side.span, write_number(worth.real), exact, fits=False)
    rough, result = equality.relation.text == "≈", side.lone
    if not result or not result.number:
        return Mistake(side.span, _written(exact, side, "", rough=rough), exact)
    value = exact * bare(result) / reading(result) if reading(result) else exact
    digits = result.text[result.number_start - result.start : result.number.end - result.start]
    if power := _POWER_OF_TEN.search(digits):
        return Mistake((side.span[0], result.number.end), _scientific(value, power), value)
    if result.unit and _PARTS.search(digits):
        return Mistake(side.span, with_unit(value, result.unit), value)
    sign = side.tokens[0] if side.tokens[0].text in SIGNS else None
    minus = "−" if equality.left.has("−") or side.has("−") else "-"
    number = _written(abs(value), side, digits, rough=rough)
    if not sign and value >= 0:
        return Mistake((result.number_start, result.number.end), number, value)
    currency = result.text[: result.number_start - result.start]
    return Mistake((side.span[0], result.number.end), minus * (value < 0) + currency + number, value)


_MAX_GAP = 100
_TERM_PART = r"(?:[-−+*/×·÷(){}\d ]|[.,](?=\d)|\\(?:d?frac|times|cdot|div)|(?<![A-Za-z'’])[a-z](?![A-Za-z'’]))"
_EQUATION = re.compile(
    rf"(?:^|(?<=[a-z,:⇒→>]) )(?P<left>{_TERM_PART}{{1,60}}+)=(?P<right>{_TERM_PART}{{1,60}}+)"
    r"(?=[.,;\n⇒→]|\Z|(?<= )(?:[a-z]{2}|\\(?:impl|Right)|=>))",
    re.MULTILINE,
)
_UNKNOWN = re.compile(r"(?<![A-Za-z\\])[a-z](?![A-Za-z])")
_RESULT = re.compile(r" *(?P<number>[-−]?(?:\d{1,18}(?:\.(?P<decimals>\d{1,18})|/\d+)?|\\d?frac\{\d+\}\{\d+\})) *")
_SOME_RESULT = re.compile(r"[a-z] ?= ?[-−\d\\]")


def _values(expression: str, name: str, points: tuple[Fraction, ...]) -> list[Fraction]:
    tree = parse(expression)
    return [evaluate(tree, {name: point}).real for point in points]


def _solution(equation: re.Match[str], name: str) -> Fraction | None:
    """The one solution of an equation that is linear."""
    points = (Fraction(0), Fraction(1), Fraction(7))
    sides = (_values(equation[side], name, points) for side in ("left", "right"))
    at_zero, at_one, at_seven = (left - right for left, right in zip(*sides, strict=True))
    slope = at_one - at_zero
    return -at_zero / slope if slope and at_seven == at_zero + 7 * slope else None


def _follows_on(first: re.Match[str], second: re.Match[str]) -> str | None:
    """The unknown, if the words between two equations say that the second is drawn from the first alone."""
    between = first.string[first.end() : second.start("left")]
    if len(between) > _MAX_GAP or "=" in between.replace("=>", "") or not _RESULT.fullmatch(second["right"]):
        return None
    names = {name for side in (*first.groups(), *second.groups()) for name in _UNKNOWN.findall(side)}
    if (
        len(names) != 1
        or _UNKNOWN.fullmatch(first["left"].strip())
        or not re.fullmatch(r" *\d*[a-z] *", second["left"])
    ):
        return None
    drawn = cue_pattern("concludes").search(between) and not cue_pattern("changes_subject").search(between)
    return names.pop() if drawn else None


def _is_whole(equation: re.Match[str]) -> bool:
    """Whether nothing before it on its line belongs to its left side."""
    before = equation.string[max(0, equation.start() - 24) : equation.start()].rpartition("\n")[2].split()
    if equation["left"].lstrip().startswith(("+", "- ", "*", "/", "×", "{")):
        return False
    return not before or not (before[-1].startswith("\\") or before[-1].lower() in cue_words("acts_on") | {"of"})


def _mistake(first: re.Match[str], second: re.Match[str], result: re.Match[str], name: str) -> Mistake | None:
    try:
        solution = _solution(first, name)
        if solution is None:
            return None
        [exact], [written] = (_values(second[side], name, (solution,)) for side in ("left", "right"))
    except MathsError:
        return None
    step = Fraction(1, 10 ** len(result["decimals"])) if result["decimals"] else 0
    if exact == written or abs(exact - written) < step:
        return None
    endless = decimal_places(exact) is None and not step
    expected = as_fraction(exact, latex="frac" in result[0]) if endless else write_number(exact, result[0])
    return Mistake(result.span("number"), expected, exact)


def false_steps(earlier: str, text: str) -> Iterator[tuple[int, Mistake]]:
    """The start and mistake of each equation that does not follow from the one before, which may be in `earlier`."""
    whole, shift = earlier + text, len(earlier)
    for first, second in pairwise(_EQUATION.finditer(whole) if _SOME_RESULT.search(text) else ()):
        name, result = _follows_on(first, second), _RESULT.fullmatch(whole, *second.span("right"))
        if (
            name
            and result
            and second.start() >= shift
            and _is_whole(first)
            and (mistake := _mistake(first, second, result, name))
        ):
            start = (first if first.start() >= shift else second).start("left")
            yield start - shift, replace(mistake, span=(mistake.span[0] - shift, mistake.span[1] - shift))
