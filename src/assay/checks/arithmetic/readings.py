"""The ways in which the numbers of an equality may be meant: with their units or without, rounded or not."""

from collections.abc import Iterator
from fractions import Fraction

from assay.checks.arithmetic import cues
from assay.checks.arithmetic.links import Link
from assay.checks.arithmetic.setting import Setting
from assay.checks.arithmetic.sides import Reading, Side, bare, in_base_units, is_percent, scaled
from assay.checks.arithmetic.tokens import Token
from assay.maths import Value

_MAX_REPEATING_DENOMINATOR = 12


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


def _times(size: int) -> Reading:
    return lambda token: scaled(token) * size


def _unrounded(setting: Setting) -> Reading:
    """Takes 33.33 for the third of 100 that it came from, or that it looks like."""

    def reading(token: Token) -> Fraction:
        if not token.number or not 0 < token.number.step < 1 or not (value := bare(token)):
            return scaled(token)
        near = value.limit_denominator(_MAX_REPEATING_DENOMINATOR if token.number.step < Fraction(1, 100) else 3)
        looks = token.number.step < Fraction(1, 10) and abs(near - value) < token.number.step
        return scaled(token) / value * setting.rounded.get(value, near if looks else value)

    return reading


def _percent_readings(link: Link) -> Iterator[tuple[Reading, Reading]]:
    """People write both "3/4 = 75%" and "3/4 × 100 = 75%". The likelier reading comes first."""
    hundred = any(bare(token) == 100 for token in link.left.numbers)
    on_left = [is_percent(token) for token in link.left.numbers]
    on_right = any(map(is_percent, link.right.numbers))
    if hundred and on_right and not any(on_left) and bare(link.left.numbers[-1]) == 100 and not link.left.lone:
        yield scaled, scaled if link.left.tokens[-2].text in ("/", "÷") else bare
    yield scaled, scaled
    if hundred:
        yield from ((scaled, bare), (bare, scaled))
    if hundred or all(on_left) or (on_right and not link.left.divides) or (on_right and any(on_left)):
        yield bare, bare


def readings(link: Link, setting: Setting) -> Iterator[tuple[Reading, Reading]]:
    """How the numbers on the left and on the right may be meant. The first is the one that a slip is told in."""
    numbers = [*link.left.numbers, *link.right.numbers]
    result = link.right.numbers[-1] if link.right.numbers else None
    measured = any(token.unit and not is_percent(token) for token in numbers)
    converted = _in_unit_of(result) if result and result.unit else scaled
    by_digits = not (measured and _mixes_units(link))
    if by_digits:
        yield from _percent_readings(link) if any(map(is_percent, numbers)) else [(scaled, scaled)]
    if measured:
        yield from ((reading, reading) for reading in (converted, in_base_units, _other_meaning))
    if result and result.unit and not any(token.unit for token in link.left.numbers):
        sizes = cues.CUES["smaller_units"].items()
        yield from ((scaled, _times(int(size))) for size, names in sizes if result.unit.name in names.split())
    if by_digits and any(token.scale > 1 for token in numbers):
        yield from ((_without_scale, _without_scale), (scaled, _without_scale), (_without_scale, scaled))
    if any(token.number and token.number.other for token in numbers):
        yield from ((_other_grouping, _other_grouping), (scaled, _other_grouping), (_other_grouping, scaled))
    if by_digits and any(token.number and 0 < token.number.step < 1 for token in link.left.numbers):
        yield _unrounded(setting), scaled


def with_percent_changes(side: Side) -> Value | None:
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
