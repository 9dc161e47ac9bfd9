"""Holding a judge to the figures: its sums are computed again, and each figure that it passes must have an origin."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from assay.maths import MathsError, evaluate, parse
from assay.support.figures import is_derived, is_stated
from assay.text.facts import Date, Fact, Quantity, Time
from assay.text.facts.match import comparable, follows

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_DATE_OR_TIME = re.compile(r"\d:\d\d|\d{4}-\d\d-\d\d")
_MOST_COUNTED = 12
_DIGITS_OF_AN_ID = 3


class WrongSumError(Exception):
    """One of the judge's sums is false."""


def results_of(sums: Sequence[str], given: Sequence[Fact]) -> list[Fraction]:
    """What each sum comes to, if it starts from a given figure or an earlier result. One that is no sum is ignored."""
    known, results = set(_numbers_of(given)), []
    for written in sums:
        working, _, said = written.replace("≈", "=").rpartition("=")
        if _DATE_OR_TIME.search(written):
            continue
        try:
            exact, stated = (evaluate(parse(side)).real for side in (working.partition("=")[0], said))
        except MathsError:
            continue
        # The result may be rounded either way, and a share may be written as a percentage with no sign.
        step = Fraction(1, 10 ** len(said.strip().partition(".")[2]))
        if abs(exact - stated) >= step and not ("/" in working and abs(100 * exact - stated) < step):
            raise WrongSumError
        operands = [Fraction(number) for number in _NUMBER.findall(working.replace(",", ""))]
        if len(operands) > 1 and not known.isdisjoint(operands):
            results += [abs(exact), abs(stated)]
            known.add(abs(stated))
    return results


def _numbers_of(facts: Sequence[Fact]) -> Iterator[Fraction]:
    for fact in facts:
        yield from map(Fraction, _NUMBER.findall(fact.text.replace(",", "")))
        yield from (fact.value, fact.base) if isinstance(fact, Quantity) else ()


def has_origin(
    figure: Fact, *, quoted: Sequence[Fact], users: Sequence[Fact], results: Sequence[Fraction], said: Sequence[Fact]
) -> bool | None:
    """True if it is quoted, the user's or computed from those. False if the quotations give another in its place.

    `said` are all the figures of the answer.
    """
    if is_stated(figure, [*quoted, *users]) or _is_result(figure, results) or is_derived(figure, [*users, *quoted]):
        return True
    rivals = (other for other in quoted if comparable(figure, other))
    is_replaced = any(not any(is_stated(one, [rival]) for one in said) for rival in rivals)
    return False if is_replaced and needs_origin(figure) else None


def needs_origin(figure: Fact) -> bool:
    """A count of the sources' own items is stated nowhere, and no sum can be written for a date or a time."""
    if not isinstance(figure, Quantity):
        is_short_name = figure.kind == "code" and sum(map(str.isdigit, figure.text)) < _DIGITS_OF_AN_ID  # Q3, SHA1
        return not (isinstance(figure, Date | Time) or is_short_name)
    return not (_is_worded(figure) or (figure.unit is None and figure.value <= _MOST_COUNTED))


def _is_worded(figure: Fact) -> bool:
    """A bare "one", "second" or "half" is often no figure at all."""
    return isinstance(figure, Quantity) and figure.worded and (figure.unit is None or figure.value <= 1)


def _is_result(figure: Fact, results: Sequence[Fraction]) -> bool:
    if not isinstance(figure, Quantity):
        return False
    if figure.high is not None:
        return figure.value in results and figure.high in results
    size = replace(figure, value=abs(figure.value))
    scales = (1, 100) if figure.kind == "percent" else (1, 10**3, 10**6, 10**9)
    values = (result * scale for result in results for scale in scales)
    return any(value == size.value or follows(size, replace(size, value=value, bound="exactly")) for value in values)
