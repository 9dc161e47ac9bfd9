"""Typed facts, with exact values and spans in code points. `reader` finds them, and `match` compares them."""

from dataclasses import dataclass, replace
from datetime import date
from fractions import Fraction
from typing import Literal, TypeAlias, cast

from assay.core.verdict import Span

__all__ = ["Bound", "Date", "Dimension", "Fact", "Identifier", "Quantity", "Time", "Unit", "moved"]


Bound = Literal["exactly", "about", "at_least", "at_most", "more_than", "less_than"]
Dimension: TypeAlias = tuple[tuple[str, int], ...]
"""Base dimensions and their powers: a speed is `(("length", 1), ("time", -1))`. Those of mg/kg do not cancel."""


@dataclass(frozen=True, slots=True)
class Unit:
    """`value * factor + offset` is in the base units of `dimension`."""

    name: str
    """The same for every spelling: "km", "mg/kg", "USD/month", "%"."""
    dimension: Dimension
    factor: Fraction
    offset: Fraction = Fraction(0)
    currencies: frozenset[str] = frozenset()
    """For money, the ISO codes that it may stand for: one for "€", several for "$"."""
    others: tuple["Unit", ...] = ()
    """What else the spelling may mean: 1,024 bytes for "KB", sterling for "pounds"."""
    amount: "Unit | None" = None
    """For so much a period, the unit without the period: "$" for "$/month"."""


@dataclass(frozen=True, slots=True)
class Quantity:
    """A number, percentage, measure or sum of money; or a range of them, from `value` to `high`."""

    span: Span
    """The number with its currency and unit, without the words of its bound."""
    text: str
    value: Fraction
    """In `unit`, with scale words applied: 15 for "15%", 2400000000 for "$2.4bn", 5/2 for "2 hours 30 minutes"."""
    step: Fraction
    """What the last written digit is worth: 1/100 for "3.14", 100000 for "2.4 million", 0 for a fraction."""
    number_span: Span
    """The number alone, with its scale word."""
    unit: Unit | None = None
    other: Fraction | None = None
    """The less likely reading of an ambiguous spelling: 1234 for "1.234", 1.234 for "1,234"."""
    parts: tuple["Quantity", ...] = ()
    """The two numbers that it may be instead, with a space between them: 2 and 150 for "room 2 150 people"."""
    high: Fraction | None = None
    bound: Bound = "exactly"
    ordinal: bool = False
    worded: bool = False
    """Written with no digit. A bare "one" or "second" is often no count at all."""

    @property
    def kind(self) -> Literal["number", "ordinal", "percent", "money", "measure"]:
        if self.unit is None:
            return "ordinal" if self.ordinal else "number"
        if self.unit.currencies:
            return "money"
        return "percent" if self.unit.dimension[0] == ("percent", 1) else "measure"

    @property
    def base(self) -> Fraction:
        """The value in base units, in which quantities of one dimension compare."""
        return self.value if self.unit is None else self.value * self.unit.factor + self.unit.offset


@dataclass(frozen=True, slots=True)
class Date:
    """A date, of which only the written parts are known. A lone year is a `Quantity`."""

    span: Span
    text: str
    year: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None
    """Monday is 0. A lone weekday is a date with no other part."""
    swappable: bool = False
    """Day and month may be the other way round, as in "03/04/2024"."""

    @property
    def kind(self) -> Literal["date", "weekday"]:
        return "date" if self.month else "weekday"

    @property
    def readings(self) -> list[tuple[int | None, int | None, int | None]]:
        """Each (year, month, day) that it may mean."""
        written = (self.year, self.month, self.day)
        return [written, (self.year, self.day, self.month)] if self.swappable else [written]

    @property
    def day_of_week(self) -> int | None:
        """The weekday as written, or else as the calendar has it."""
        if self.weekday is not None or self.swappable or not (self.year and self.month and self.day):
            return self.weekday
        return (date(self.year, self.month, 1).weekday() + self.day - 1) % 7


@dataclass(frozen=True, slots=True)
class Time:
    """A time of day."""

    span: Span
    text: str
    seconds: int
    """Since midnight."""
    either_half: bool = False
    """Nothing says am or pm, so "5:30" may also be twelve hours later."""
    zone: str | None = None
    """As written, in capitals: "UTC", "EST"."""

    @property
    def kind(self) -> Literal["time"]:
        return "time"

    @property
    def readings(self) -> list[int]:
        return [self.seconds, (self.seconds + 43_200) % 86_400] if self.either_half else [self.seconds]


@dataclass(frozen=True, slots=True)
class Identifier:
    """Characters that name something and have no size."""

    span: Span
    text: str
    kind: Literal["code", "version", "phone", "email", "url"]
    key: str
    """What is left when case and punctuation that make no difference are taken away."""


Fact: TypeAlias = Quantity | Date | Time | Identifier


def moved(fact: Fact, offset: int) -> Fact:
    """The fact of a part of a text, as a fact of the whole in which that part starts at `offset`."""
    span = (fact.span[0] + offset, fact.span[1] + offset)
    if isinstance(fact, Quantity):
        parts = tuple(cast(Quantity, moved(part, offset)) for part in fact.parts)
        return replace(
            fact, span=span, number_span=(fact.number_span[0] + offset, fact.number_span[1] + offset), parts=parts
        )
    return replace(fact, span=span)
