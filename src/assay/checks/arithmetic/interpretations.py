"""The ways in which the numbers of an equality may be meant: with their units or without, rounded or not."""

from collections.abc import Iterator
from fractions import Fraction

from assay.checks.arithmetic.equalities import Equality, Reading, Side, bare, in_base_units, is_percent, scaled
from assay.checks.arithmetic.exemptions import Surroundings
from assay.checks.arithmetic.tokens import CUES, Lexeme
from assay.maths import Value
from assay.text.facts.match import round_step
from assay.text.facts.numbers import decimal_places

_MAX_REPEATING_DENOMINATOR = 12


def _mixes_units(equality: Equality) -> bool:
    """Whether it adds or restates like quantities in several units, so that the digits alone prove nothing."""
    terms = [term.lone for side in (equality.left, equality.right) for _, term in side.terms()]
    units = [term.unit for term in terms if term and term.unit and not is_percent(term)]
    return len(units) == len(terms) and len({u.dimension for u in units}) == 1 and len({u.factor for u in units}) > 1


def _in_unit_of(result: Lexeme) -> Reading:
    def reading(token: Lexeme) -> Fraction:
        unit, to = token.unit, result.unit
        if not unit or not to or unit.dimension != to.dimension or is_percent(token):
            return scaled(token)
        return (in_base_units(token) + unit.offset - to.offset) / to.factor

    return reading


def _other_meaning(token: Lexeme) -> Fraction:
    others = token.unit.others if token.unit else ()
    same_sort = [other for other in others if token.unit and other.dimension == token.unit.dimension]
    return bare(token) * token.scale * same_sort[0].factor if same_sort else in_base_units(token)


def _other_grouping(token: Lexeme) -> Fraction:
    other = token.number and token.number.other
    return scaled(token) * other / bare(token) if other else scaled(token)


def _without_scale(token: Lexeme) -> Fraction:
    return scaled(token) / token.scale


def _times(size: int) -> Reading:
    return lambda token: scaled(token) * size


def _unrounded(around: Surroundings) -> Reading:
    """Takes 33.33 for the third of 100 that it came from, or that it looks like."""

    def reading(token: Lexeme) -> Fraction:
        if not token.number or not 0 < token.number.step < 1 or not (value := bare(token)):
            return scaled(token)
        near = value.limit_denominator(_MAX_REPEATING_DENOMINATOR if token.number.step < Fraction(1, 100) else 3)
        looks = token.number.step < Fraction(1, 10) and abs(near - value) < token.number.step
        return scaled(token) / value * around.rounded.get(value, near if looks else value)

    return reading


def _percent_readings(equality: Equality) -> Iterator[tuple[Reading, Reading]]:
    """People write both "3/4 = 75%" and "3/4 × 100 = 75%". The likelier reading comes first."""
    hundred = any(bare(token) == 100 for token in equality.left.numbers)
    on_left = [is_percent(token) for token in equality.left.numbers]
    on_right = any(map(is_percent, equality.right.numbers))
    if hundred and on_right and not any(on_left) and bare(equality.left.numbers[-1]) == 100 and not equality.left.lone:
        yield scaled, scaled if equality.left.tokens[-2].text in ("/", "÷") else bare
    yield scaled, scaled
    if hundred:
        yield from ((scaled, bare), (bare, scaled))
    if hundred or all(on_left) or (on_right and not equality.left.divides) or (on_right and any(on_left)):
        yield bare, bare


def readings(equality: Equality, around: Surroundings) -> Iterator[tuple[Reading, Reading]]:
    """How the numbers on the left and on the right may be meant. The first is the one that a mistake is told in."""
    numbers = [*equality.left.numbers, *equality.right.numbers]
    result = equality.right.numbers[-1] if equality.right.numbers else None
    measured = any(token.unit and not is_percent(token) for token in numbers)
    converted = _in_unit_of(result) if result and result.unit else scaled
    by_digits = not (measured and _mixes_units(equality))
    if by_digits:
        yield from _percent_readings(equality) if any(map(is_percent, numbers)) else [(scaled, scaled)]
    if measured:
        yield from ((reading, reading) for reading in (converted, in_base_units, _other_meaning))
    if result and result.unit and not any(token.unit for token in equality.left.numbers):
        sizes = CUES["smaller_units"].items()
        yield from ((scaled, _times(int(size))) for size, names in sizes if result.unit.name in names.split())
    if by_digits and any(token.scale > 1 for token in numbers):
        yield from ((_without_scale, _without_scale), (scaled, _without_scale), (_without_scale, scaled))
    if any(token.number and token.number.other for token in numbers):
        yield from ((_other_grouping, _other_grouping), (scaled, _other_grouping), (_other_grouping, scaled))
    if by_digits and any(token.number and 0 < token.number.step < 1 for token in equality.left.numbers):
        yield _unrounded(around), scaled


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


_FLOAT_NOISE = Fraction(1, 10**13)
# Roots, powers and π are worked out from rounded parts, such as 3.14.
_WORKING_ERROR = Fraction(1, 1000)
# Everyday factors between systems of units are rough: 2.2 lb, 1.6 km, 250 ml to the cup.
_ROUGH_FACTOR = Fraction(6, 100)
_ESTIMATE = Fraction(15, 100)
# How far a plain equals sign may move a result to make it whole: more for a quotient, which is seldom even.
_WHOLE, _WHOLE_QUOTIENT = Fraction(1, 200), Fraction(1, 8)
_MAX_DECIMALS_VARIED = 8


def _last_digit(token: Lexeme, reading: Reading) -> Fraction:
    """What the last digit of a number is worth under a reading."""
    if not token.number or not bare(token):
        return token.number.step if token.number else Fraction(0)
    return abs(token.number.step * reading(token) / bare(token))


def _play(side: Side, reading: Reading, value: Fraction) -> Fraction:
    """How far a side moves if each of its decimals is off by one in the last place."""
    play = Fraction(0)
    decimals = [token for token in side.numbers if token.number and 0 < token.number.step < 1]
    for moved in decimals[:_MAX_DECIMALS_VARIED]:

        def nudged(token: Lexeme, moved: Lexeme = moved) -> Fraction:
            return reading(token) + (_last_digit(token, reading) if token is moved else 0)

        if (other := side.value(nudged)) is not None:
            play += abs(other.real - value)
    return play


def _is_endless(value: Value) -> bool:
    return not value.exact or decimal_places(value.real) is None


def _crosses_systems(equality: Equality) -> bool:
    units = [token.unit for side in (equality.left, equality.right) for token in side.numbers if token.unit]
    ratios = (unit.factor / units[-1].factor for unit in units if unit.dimension == units[-1].dimension)
    return any(min(ratio.numerator, ratio.denominator) > 1 for ratio in ratios)


def _lone_agrees(
    equality: Equality, result: Lexeme, left: Value, written: Fraction, reading: Reading, *, cut: bool
) -> bool:
    step, gap = _last_digit(result, reading), abs(left.real - written)
    rough = equality.relation.text == "≈"
    if rough and gap <= abs(left.real) / 4 and step >= 1 and 2 * gap <= round_step(written, step):
        return True
    if gap >= step:
        return False
    whole = result.number is not None and result.number.step == 1
    if cut or (rough and whole):
        return True
    if whole:
        nearest = 2 * gap < step or abs(written) - abs(left.real) == step / 2
        return nearest and gap <= abs(left.real) * (
            _WHOLE_QUOTIENT if equality.left.divides or not left.exact else _WHOLE
        )
    return 2 * gap <= step or rough or (abs(written) < abs(left.real) and _is_endless(left))


def agrees(equality: Equality, left: Value, right: Value, reading: Reading, *, cut: bool) -> bool:
    """Whether the right side is the left one, rounded. With `cut` it may have been rounded either way."""
    gap, size = abs(left.real - right.real), abs(left.real)
    rough = equality.relation.text == "≈"
    if not gap or (
        (not left.exact or not right.exact or right.real.denominator > 10**9) and gap <= size * _FLOAT_NOISE
    ):
        return True
    if _crosses_systems(equality) and gap <= size * _ROUGH_FACTOR:
        return True
    worked = rough or not left.exact or (left.real.denominator > 10**4 and equality.left.applies("pow"))
    if result := equality.right.lone:
        if worked and result.number and result.number.step and gap <= size * _WORKING_ERROR:
            return True
        if _lone_agrees(equality, result, left, right.real, reading, cut=cut):
            return True
    elif rough:
        return gap <= size * _ESTIMATE
    elif (worked or _is_endless(left)) and gap <= _play(equality.right, reading, right.real):
        return True
    return _is_endless(right) and gap < _play(equality.left, reading, left.real)
