"""Whether two facts agree: exactly, under some reading, after honest rounding, or by implication."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from assay.text.facts import Date, Fact, Identifier, Quantity, Time, Unit
from assay.text.facts.units import convert

# How far a rounding may move a figure: "1 hour" is no honest rounding of 40 minutes.
_PLAIN_TOLERANCE = Fraction(1, 20)
_HEDGED_TOLERANCE = Fraction(1, 8)
_MIN_PHONE_DIGITS = 7
_LOWER, _UPPER = ("at_least", "more_than"), ("at_most", "less_than")


def _meanings(unit: Unit | None) -> tuple[Unit, ...]:
    return (unit, *unit.others) if unit else ()


def comparable(one: Fact, other: Fact) -> bool:
    """Whether both are the same sort of thing, so that one could be a wrong version of the other."""
    if not (isinstance(one, Quantity) and isinstance(other, Quantity)):
        if isinstance(one, Date) and isinstance(other, Date) and None not in (one.weekday, other.weekday):
            return True
        return one.kind == other.kind
    if one.unit is None or other.unit is None:
        return one.kind == other.kind
    periods = {"time": "time", "month": "time", "business_day": "time"}
    sorts = [
        {tuple((periods.get(base, base), power) for base, power in (u.amount or u).dimension) for u in _meanings(unit)}
        for unit in (one.unit, other.unit)
    ]
    return bool(sorts[0] & sorts[1])


def _converted(quantity: Quantity, like: Quantity) -> Iterator[tuple[Fraction, Fraction | None]]:
    """The ends of a quantity in the unit of another, under each meaning of their units; the usual one first."""
    if quantity.unit is None and like.unit is None and quantity.ordinal == like.ordinal:
        yield quantity.value, quantity.high
    for unit in _meanings(quantity.unit):
        for to in _meanings(like.unit):
            if quantity.unit and like.unit and quantity.unit.name == like.unit.name and unit.name != to.name:
                continue  # one word has one meaning at a time
            if (value := convert(quantity.value, unit, to)) is not None:
                yield value, None if quantity.high is None else convert(quantity.high, unit, to)


def _same_name(name: Identifier, other: Fact) -> bool:
    if not isinstance(other, Identifier):
        return isinstance(other, Quantity) and other.text.replace("-", "") == name.key
    if name.kind == other.kind == "phone":  # either may leave out the country or area code
        short, long = sorted((name.key.lstrip("0"), other.key.lstrip("0")), key=len)
        return short == long or (len(short) >= _MIN_PHONE_DIGITS and long.endswith(short))
    return name.key == other.key


def _date_follows(claim: Date, source: Date) -> bool:
    if claim.weekday is not None and claim.weekday != source.day_of_week:
        return False
    both = claim.swappable and source.swappable
    return any(
        all(part is None or part == known for part, known in zip(said, given, strict=True))
        for said in claim.readings[: 1 if both else 2]
        for given in source.readings[: 1 if both else 2]
    )


def same(one: Fact, other: Fact) -> bool:
    """Whether both say the same, after conversion. Bounds are not compared.

    A number or unit has its likelier meaning. A date or time that is ambiguous has no likelier one, so either will do.
    """
    if isinstance(one, Identifier):
        return _same_name(one, other)
    if isinstance(other, Identifier):
        return _same_name(other, one)
    if isinstance(one, Date) and isinstance(other, Date):
        return _date_follows(one, other) and _date_follows(other, one)
    if isinstance(one, Time) and isinstance(other, Time):
        zones = {one.zone, other.zone} - {None}
        return len(zones) < 2 and not set(one.readings).isdisjoint(other.readings)
    if isinstance(one, Quantity) and isinstance(other, Quantity):
        return next(_converted(one, other), None) == (other.value, other.high)
    return False


def may_be_same(one: Fact, other: Fact) -> bool:
    """Whether some reading makes them the same: "1.234" as 1234, "room 2 150" as two numbers, 1 KB as 1,024 bytes."""
    if not (isinstance(one, Quantity) and isinstance(other, Quantity)):
        return same(one, other)
    if any(may_be_same(part, rival) for whole, rival in ((one, other), (other, one)) for part in whole.parts):
        return True
    return any(
        (theirs, other.high) in _converted(replace(one, value=ours), other)
        for ours in (one.value, one.other)
        for theirs in (other.value, other.other)
        if ours is not None and theirs is not None
    )


def rounds_to(exact: Fraction, written: Fraction, step: Fraction) -> bool:
    """Whether `written` is a nearest multiple of `step`. A tie may go either way."""
    return 2 * abs(exact - written) <= step


def round_step(value: Fraction, step: Fraction) -> Fraction:
    """The coarsest step that a figure may have been rounded to: 100 for 2,300, and 50 for 250."""
    if not value or not step:
        return step
    for _ in range(30):
        if value % (step * 10):
            break
        step *= 10
    return step if value % (step * 5) or abs(value) == step * 5 else step * 5


def _is_near(exact: Fraction, written: Fraction, claim: Quantity, *, converted: bool) -> bool:
    hedged = claim.bound == "about"
    step = round_step(written, claim.step) if hedged or converted else claim.step
    if hedged and not step:  # "about a third"
        step = abs(written) / 5
    tolerance = _HEDGED_TOLERANCE if hedged else _PLAIN_TOLERANCE
    return rounds_to(exact, written, step) and abs(exact - written) <= tolerance * abs(exact)


def is_rounding(claim: Quantity, source: Quantity) -> bool:
    """Whether the claim is the source's figure, converted and rounded to the digits that the claim shows.

    Trailing zeros count as digits, unless the claim says "about" or the conversion does not come out even.
    """
    for value, high in _converted(source, claim):
        converted = claim.step > 0 and (value / source.value if source.value else value).denominator > 1000
        ends = [(value, claim.value)] + ([(high, claim.high)] if high is not None and claim.high is not None else [])
        if (high is None) == (claim.high is None) and all(_is_near(*end, claim, converted=converted) for end in ends):
            return True
    return False


def _aligned(claim: Quantity, source: Quantity) -> tuple[Quantity, Quantity]:
    """Either may leave the period of a payment to the words around it, and a share may be a fraction."""
    if claim.unit and source.unit and bool(claim.unit.amount) != bool(source.unit.amount):
        if claim.unit.dimension != source.unit.dimension:
            return replace(claim, unit=claim.unit.amount or claim.unit), replace(
                source, unit=source.unit.amount or source.unit
            )
    elif claim.kind == "number" and not claim.step and source.kind == "percent" and source.high is None:
        return claim, replace(source, value=source.base, unit=None)
    return claim, source


def _quantity_follows(claim: Quantity, source: Quantity) -> bool:
    claim, source = _aligned(claim, source)
    side = next((side for side in (_LOWER, _UPPER) if claim.bound in side), None)
    if side is None or source.bound in side:
        return (side is not None or source.bound in ("exactly", "about")) and is_rounding(claim, source)
    if source.bound not in ("exactly", "about"):
        return False
    # "Over 3,100" is a fair account of 3,140. "Over 10" is true of it too, but is not what the source says.
    for low, high in _converted(source, claim):
        gap = low - claim.value if side == _LOWER else (claim.high or claim.value) - (low if high is None else high)
        if gap == 0 and claim.bound in ("at_least", "at_most"):
            return True
        if 0 < gap < min(round_step(claim.value, claim.step) or abs(claim.value), abs(claim.value) / 2):
            return True
    return False


def follows(claim: Fact, source: Fact) -> bool:
    """Whether the source supports the claim, allowing for conversion, rounding, bounds and parts left out."""
    if isinstance(claim, Quantity) and isinstance(source, Quantity):
        return _quantity_follows(claim, source)
    if isinstance(claim, Date) and isinstance(source, Date):
        return _date_follows(claim, source)
    if isinstance(claim, Quantity) and isinstance(source, Date):
        return (
            claim.unit is None and claim.high is None and claim.value == (source.day if claim.ordinal else source.year)
        )
    return same(claim, source)
