"""Figures that a claim works out from the source's own: sums, differences, products, ratios and lengths of time."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations, permutations, product
from typing import Literal

from assay.checks.grounding.likeness import is_year
from assay.checks.grounding.mentions import Mention
from assay.checks.grounding.totals import totals
from assay.text.facts import Date, Fact, Quantity, Time, Unit
from assay.text.facts.match import comparable, follows
from assay.text.facts.units import convert, read_unit

Operation = Literal["sum", "total", "difference", "product", "ratio", "percentage", "duration"]

MAX_OPERANDS = 8
"""With many figures to draw on, almost any number is some sum of them."""


@dataclass(frozen=True)
class Derivation:
    operation: Operation
    operands: tuple[Mention, ...]


_Result = tuple[Fraction, Unit | None, Operation, tuple[Mention, ...]]
_Amount = tuple[Fraction, Mention]


def derivations(claimed: Fact, given: Sequence[Mention], counts: Sequence[Mention]) -> Iterator[Derivation]:
    """The ways to reach a figure from those `given` by the sources. `counts`, the user's figures, only scale them."""
    if isinstance(claimed, Date | Time):
        yield from _moments(claimed, given[:MAX_OPERANDS], counts)
    if not isinstance(claimed, Quantity) or claimed.high is not None or claimed.ordinal:
        return
    yield from (
        Derivation("total", terms)
        for value, terms in totals(given)
        if value == claimed.value and _fits(claimed, terms[0])
    )
    if claimed.unit and claimed.unit.name == "pp":  # the difference of two percentages
        claimed = replace(claimed, unit=read_unit("%"))
    given, counts = given[:MAX_OPERANDS], counts[:MAX_OPERANDS]
    results = [_sums(claimed, given, counts), _products(claimed, given, counts), _proportions(claimed, given, counts)]
    results += [_ratios(given)] if claimed.kind in ("number", "percent") else []
    results += [_durations(given)] if claimed.kind in ("number", "measure") else []
    for value, unit, operation, operands in (result for group in results for result in group):
        if operation in ("sum", "difference", "product") and claimed.bound == "exactly" and value != claimed.value:
            continue  # whoever adds up gives the result in full, or says "about"
        if value <= 0 or (unit is claimed.unit and not claimed.value / 2 <= value <= claimed.value * 2):
            continue
        exact = replace(claimed, value=value, unit=unit, bound="exactly", other=None)
        if any(operand.passage for operand in operands) and follows(claimed, exact):
            yield Derivation(operation, operands)


def _fits(claimed: Quantity, term: Mention) -> bool:
    return not isinstance(term.fact, Quantity) or term.fact.unit is None or comparable(claimed, term.fact)


def _amounts(like: Quantity, given: Sequence[Mention], *, bare: bool = True) -> list[_Amount]:
    """The figures that can be put in the claim's unit. A field's bare number may be in any."""
    found = []
    for mention in given:
        fact = mention.fact
        if not isinstance(fact, Quantity) or fact.high is not None or fact.ordinal:
            continue
        if fact.unit and like.unit:
            value = convert(fact.value, fact.unit.amount or fact.unit, like.unit.amount or like.unit)
        else:
            is_field = mention.passage is not None and mention.passage.form == "field"
            is_beside_unit = like.unit is not None and any(_has_unit(one, mention, like) for one in given)
            value = (
                fact.value if bare and not is_year(fact) and (like.unit is None or is_field or is_beside_unit) else None
            )
        if value is not None:
            found.append((value, mention))
    return found


def _has_unit(one: Mention, beside: Mention, like: Quantity) -> bool:
    """Whether a figure in the same sentence has the unit that a bare number leaves out: "23 km, up from 21"."""
    return one.passage is beside.passage and isinstance(one.fact, Quantity) and one.fact.unit == like.unit


def _numbers(given: Sequence[Mention]) -> list[tuple[Quantity, Mention]]:
    return [(one.fact, one) for one in given if isinstance(one.fact, Quantity) and one.fact.high is None]


def _sums(claimed: Quantity, given: Sequence[Mention], counts: Sequence[Mention]) -> Iterator[_Result]:
    amounts = _amounts(claimed, given)
    for size in sorted({2, 3, 4, max(len(amounts), 2)}):
        for terms in combinations(amounts, size):
            yield sum((value for value, _ in terms), Fraction()), claimed.unit, "sum", tuple(one for _, one in terms)
    for (first, one), (second, other) in combinations([*amounts, *_amounts(claimed, counts)], 2):
        yield abs(first - second), claimed.unit, "difference", (one, other)


def _products(claimed: Quantity, given: Sequence[Mention], counts: Sequence[Mention]) -> Iterator[_Result]:
    amounts = _amounts(claimed, given)
    for value, one in [*amounts, *_amounts(claimed, counts, bare=False)]:
        for factor, other in _numbers([*given, *counts]):
            if other is one or factor.value in (0, 1):
                continue
            if factor.kind == "percent":
                for share in (factor.base, 1 - factor.base, 1 + factor.base):
                    yield value * share, claimed.unit, "percentage", (one, other)
            elif _scales(factor, one, other):
                yield value * factor.value, claimed.unit, "product", (one, other)
                yield value / factor.value, claimed.unit, "ratio", (one, other)
                for extra, third in amounts:
                    if third not in (one, other):
                        yield value * factor.value + extra, claimed.unit, "sum", (one, other, third)
        for multiple in (Fraction(1, 2), Fraction(2)):
            yield value * multiple, claimed.unit, "ratio", (one,)
        if (rate := _as_rate(one.fact, claimed)) is not None:
            yield rate, claimed.unit, "product", (one,)


def _proportions(claimed: Quantity, given: Sequence[Mention], counts: Sequence[Mention]) -> Iterator[_Result]:
    """An amount for the user's count, where the source gives it for another: a recipe for 8, made for 4."""
    for (wanted, count), (base, other) in product(_numbers(counts), _numbers(given)):
        if base.value > 1 and base.unit == wanted.unit and not is_year(base):
            for value, one in _amounts(claimed, given, bare=False):
                yield value * wanted.value / base.value, claimed.unit, "product", (one, count, other)


def _scales(factor: Quantity, amount: Mention, by: Mention) -> bool:
    """A rate is scaled by what it is a rate of; anything else, by a count. A sum of money counts nothing."""
    if factor.kind == "money":
        return by.passage is None and amount.fact.kind == "number"
    is_rate = isinstance(amount.fact, Quantity) and amount.fact.unit is not None and amount.fact.unit.amount is not None
    is_period = (
        amount.fact.kind == "money" and factor.unit is not None and factor.unit.name in ("day", "week", "month", "year")
    )
    return factor.unit is None or is_rate or is_period or by.passage is None or by.passage.form == "field"


def _as_rate(fact: Fact, claimed: Quantity) -> Fraction | None:
    """A monthly price as a yearly one."""
    if isinstance(fact, Quantity) and fact.unit and claimed.unit and fact.unit.amount:
        return convert(fact.value, fact.unit, claimed.unit)
    return None


def _ratios(given: Sequence[Mention]) -> Iterator[_Result]:
    percent = read_unit("%")
    for (first, one), (second, other) in permutations(_numbers(given), 2):
        if (ratio := _ratio(first, second, together=one.passage is other.passage)) is not None:
            yield ratio, None, "ratio", (one, other)
            if first.kind != "percent":
                yield abs(ratio - 1) * 100, percent, "percentage", (one, other)
                yield 100 * ratio, percent, "percentage", (one, other)


def _ratio(first: Quantity, second: Quantity, *, together: bool) -> Fraction | None:
    if is_year(first) or is_year(second) or first.ordinal or second.ordinal:
        return None
    if first.unit and second.unit:
        value = convert(first.value, first.unit.amount or first.unit, second.unit.amount or second.unit)
        return None if value is None or not second.value else value / second.value
    return first.value / second.value if second.value and (together or first.unit == second.unit) else None


def _seconds(fact: Fact, year: int) -> int | None:
    if isinstance(fact, Time):
        return fact.seconds
    if isinstance(fact, Date) and fact.month and fact.day:
        try:
            return datetime.date(fact.year or year, fact.month, fact.day).toordinal() * 86_400
        except ValueError:
            return None
    return None


def _year(*facts: Fact) -> int:
    """The year of a date that gives none is that of the date beside it, or else any common year."""
    return next((fact.year for fact in facts if isinstance(fact, Date) and fact.year), 2001)


def _durations(given: Sequence[Mention]) -> Iterator[_Result]:
    for one, other in permutations(given, 2):
        first, last = one.fact, other.fact
        start, end = _seconds(first, _year(last)), _seconds(last, _year(first))
        if start is not None and end is not None and first.kind == last.kind:
            yield Fraction(end - start), read_unit("second"), "duration", (one, other)
            if isinstance(first, Date):  # nights are a bare count, and a count of days may take in both ends
                yield Fraction(end - start, 86_400), None, "duration", (one, other)
                yield Fraction(end - start, 86_400) + 1, read_unit("day"), "duration", (one, other)
        if (begun := _month(first)) and (ended := _month(last)):
            yield Fraction(ended - begun), read_unit("month"), "duration", (one, other)


def _month(fact: Fact) -> int | None:
    if isinstance(fact, Date) and fact.year and fact.month:
        return fact.year * 12 + fact.month
    return int(fact.value) * 12 if isinstance(fact, Quantity) and is_year(fact) else None


def _moments(claimed: Date | Time, given: Sequence[Mention], counts: Sequence[Mention]) -> Iterator[Derivation]:
    """A date or time that lies a stated length of time from another."""
    second = read_unit("second")
    for one in (*given, *counts):
        year = _year(claimed, one.fact)
        start, end = _seconds(one.fact, year), _seconds(claimed, year)
        if start is None or end is None or one.fact.kind != claimed.kind:
            continue
        for length, other in _numbers(given):
            if length.unit and second and convert(length.value, length.unit, second) == abs(end - start):
                yield Derivation("duration", (one, other))
