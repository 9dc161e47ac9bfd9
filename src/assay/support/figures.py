"""Where a figure of an answer could come from. A model cannot compute, so it is told; nothing here refuses."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, permutations

from assay.text.facts import Date, Fact, Quantity, Time
from assay.text.facts.match import follows, may_be_same
from assay.text.facts.units import convert, read_unit

MAX_OPERANDS = 9
"""With many figures to draw on, almost any number is some sum of them."""
_SCALES = (1, 1_000, 1_000_000, 1_000_000_000)
_DAY = 86_400
_COMMON_YEAR = 2001


def is_stated(claimed: Fact, given: Sequence[Fact]) -> bool:
    """Whether one of the given figures is this one, after conversion and honest rounding."""
    if any(one.text == claimed.text for one in given):
        return True
    if isinstance(claimed, Quantity) and claimed.high is not None:
        ends = [replace(claimed, value=end, high=None, text="") for end in (claimed.value, claimed.high)]
        if all(is_stated(end, given) for end in ends):
            return True
    return any(follows(claimed, one) or may_be_same(claimed, one) or _has_value(claimed, one) for one in given)


def _has_value(claimed: Fact, given: Fact) -> bool:
    """A field or a cell leaves its unit and scale ("$ millions") to a key or a header, and a range has two ends."""
    if not (isinstance(claimed, Quantity) and isinstance(given, Quantity)):
        return False
    if claimed.unit and given.unit and _in_unit(given, claimed) != given.value:
        return False
    scales = _SCALES if given.unit is None or given.kind == "money" else _SCALES[:1]
    values = [end * scale for end in (given.value, given.high) if end is not None for scale in scales]
    return claimed.high is None and any(_is_near(claimed, value) for value in values)


def _is_near(claimed: Quantity, value: Fraction) -> bool:
    if value == claimed.value:
        return True
    if not (value > 0 and claimed.value * 2 >= value >= claimed.value / 2):
        return False
    return follows(claimed, replace(claimed, value=value, bound="exactly", other=None, high=None))


def is_derived(claimed: Fact, given: Sequence[Fact]) -> bool:
    """Whether a short calculation gives the figure. The likeliest operands come first in `given`."""
    operands = list({one.text: one for one in given}.values())[:MAX_OPERANDS]
    if isinstance(claimed, Date | Time):
        return _is_moment_reached(claimed, operands)
    if not isinstance(claimed, Quantity) or claimed.high is not None or claimed.ordinal:
        return False
    numbers = [one for one in operands if isinstance(one, Quantity) and one.high is None and one.value > 0]
    if claimed.value in _exact_results(claimed, numbers):
        return True
    rounded = (*_shares(claimed, numbers), *_durations(claimed, operands))
    return any(_is_near(claimed, value) for value in rounded)


def _in_unit(one: Quantity, like: Quantity) -> Fraction | None:
    if one.unit and like.unit:
        return convert(one.value, one.unit.amount or one.unit, like.unit.amount or like.unit)
    return one.value if one.unit is None else None


def _exact_results(claimed: Quantity, numbers: Sequence[Quantity]) -> Iterator[Fraction]:
    amounts = [(value, one) for one in numbers if (value := _in_unit(one, claimed)) is not None]
    values = [value for value, _ in amounts]
    yield from (result for first, second in combinations(values, 2) for result in (first + second, abs(first - second)))
    products = [(value * by.value, one) for value, one in amounts for by in numbers if by is not one and by.value != 1]
    yield from (product for product, _ in products)
    yield from (value * 12 for value in values if claimed.kind == "money")
    if claimed.value > 30 or claimed.value.denominator > 1:  # three terms reach every small number by chance
        yield from (sum(terms, Fraction()) for size in (3, len(values)) for terms in combinations(values, size))
        yield from (product + value for product, one in products for value, other in amounts if other is not one)


def _shares(claimed: Quantity, numbers: Sequence[Quantity]) -> Iterator[Fraction]:
    for first, second in permutations(numbers, 2):
        if claimed.kind == "percent" and (top := _in_unit(first, second)) is not None:
            yield from (100 * top / second.value, 100 * abs(top / second.value - 1))
        elif (value := _in_unit(first, claimed)) is not None and second.kind == "percent":
            yield from (value * second.base, value * (1 - second.base), value * (1 + second.base))
        elif value is not None and second.value != 1:
            yield value / second.value
    yield from (100 - one.value for one in numbers if one.kind == claimed.kind == "percent")


def _seconds(fact: Fact, beside: Fact) -> int | None:
    """A date with no year is in that of the date beside it."""
    if isinstance(fact, Time):
        return fact.seconds
    if not (isinstance(fact, Date) and fact.month and fact.day):
        return None
    year = fact.year or (beside.year if isinstance(beside, Date) else None) or _COMMON_YEAR
    return (datetime.date(year, fact.month, 1).toordinal() + fact.day - 1) * _DAY


def _gap(first: Fact, last: Fact) -> int | None:
    start, end = _seconds(first, last), _seconds(last, first)
    return None if start is None or end is None or first.kind != last.kind else end - start


def _durations(claimed: Quantity, given: Sequence[Fact]) -> Iterator[Fraction]:
    second, unit = read_unit("second"), claimed.unit or read_unit("day")
    for first, last in combinations(given, 2):
        if second and unit and (gap := _gap(first, last)) and (length := convert(Fraction(abs(gap)), second, unit)):
            yield length


def _is_moment_reached(claimed: Date | Time, given: Sequence[Fact]) -> bool:
    """Whether it lies a given length of time from a given date or time."""
    second = read_unit("second")
    lengths = {
        convert(one.value, one.unit, second) for one in given if isinstance(one, Quantity) and one.unit and second
    }
    return any((gap := _gap(one, claimed)) and abs(gap) in lengths for one in given)


def compared(users: Fact, limit: Fact) -> int:
    """1 if the user's figure is above a source's figure of the same sort, -1 if it is below, and otherwise 0."""
    if not (isinstance(users, Quantity) and isinstance(limit, Quantity)):
        gap = _gap(limit, users) or 0
        return (gap > 0) - (gap < 0)
    if users.unit and limit.unit:
        value = _in_unit(users, limit) or _in_days(users, limit)
    else:
        value = users.value if "money" not in (users.kind, limit.kind) and users.ordinal == limit.ordinal else None
    return 0 if value is None else (value > (limit.high or limit.value)) - (value < limit.value)


def _in_days(one: Quantity, like: Quantity) -> Fraction | None:
    """Months and days do not convert exactly, but they can be told apart."""
    days = {"month": Fraction(61, 2), "time": Fraction(1, _DAY)}
    if not (one.unit and like.unit and len(one.unit.dimension) == len(like.unit.dimension) == 1):
        return None
    ours, theirs = (days.get(unit.dimension[0][0]) for unit in (one.unit, like.unit))
    return one.base * ours / (like.unit.factor * theirs) if ours and theirs else None
