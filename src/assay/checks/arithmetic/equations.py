"""Simple steps in solving for one unknown: after "3x = 15", "so x = 6" is false."""

import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from assay.checks.arithmetic import cues
from assay.checks.arithmetic.slips import Slip, as_fraction
from assay.maths import MathsError, evaluate, parse
from assay.text.facts.numbers import decimal_places, write_number

_MAX_GAP = 100
_PART = r"(?:[-−+*/×·÷(){}\d ]|[.,](?=\d)|\\(?:d?frac|times|cdot|div)|(?<![A-Za-z'’])[a-z](?![A-Za-z'’]))"
_EQUATION = re.compile(
    rf"(?:^|(?<=[a-z,:⇒→>]) )(?P<left>{_PART}{{1,60}}+)=(?P<right>{_PART}{{1,60}}+)"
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
    drawn = cues.pattern("concludes").search(between) and not cues.pattern("changes_subject").search(between)
    return names.pop() if drawn else None


def _is_whole(equation: re.Match[str]) -> bool:
    """Whether nothing before it on its line belongs to its left side."""
    before = equation.string[max(0, equation.start() - 24) : equation.start()].rpartition("\n")[2].split()
    if equation["left"].lstrip().startswith(("+", "- ", "*", "/", "×", "{")):
        return False
    return not before or not (before[-1].startswith("\\") or before[-1].lower() in cues.words("acts_on") | {"of"})


def _slip(first: re.Match[str], second: re.Match[str], result: re.Match[str], name: str) -> Slip | None:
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
    return Slip(result.span("number"), expected, exact)


def false_steps(earlier: str, text: str) -> Iterator[tuple[int, Slip]]:
    """The start and slip of each equation that does not follow from the one before, which may be in `earlier`."""
    whole, shift = earlier + text, len(earlier)
    for first, second in pairwise(_EQUATION.finditer(whole) if _SOME_RESULT.search(text) else ()):
        name, result = _follows_on(first, second), _RESULT.fullmatch(whole, *second.span("right"))
        if (
            name
            and result
            and second.start() >= shift
            and _is_whole(first)
            and (slip := _slip(first, second, result, name))
        ):
            start = (first if first.start() >= shift else second).start("left")
            yield start - shift, replace(slip, span=(slip.span[0] - shift, slip.span[1] - shift))
