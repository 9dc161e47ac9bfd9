"""Whether two single values are the same: numbers with their units, formulas, dates, times and codes."""

from dataclasses import replace
from fractions import Fraction

from assay.core.comparison import EQUAL
from assay.grading.question import Question
from assay.grading.scanner import WrittenValue
from assay.grading.words import plain_tokens, root, table, tagged
from assay.maths import Equivalence, MathsError, Node, equivalent, evaluate, parse
from assay.maths.tree import Apply, Chain, Number, bare, is_apply, is_chain, times
from assay.text.facts import Date, Fact, Quantity, Time, Unit
from assay.text.facts.match import follows, may_be_same, rounds_to, same
from assay.text.facts.reader import read_fact
from assay.text.facts.units import convertible, read_unit, unit_at

_DIFFERENT = Equivalence(False)
_OTHER_UNIT = Equivalence(False, "the units differ", "unit_mismatch")
_NO_UNIT = Equivalence(None, "it gives no unit, or one that is not known", "unit_missing")
_ROUNDED = Equivalence(None, "one may be the other rounded", "rounded")
_VAGUE = Equivalence(None, "it can be read in more than one way", "ambiguous_answer")
_IN_PART = Equivalence(None, "it gives only a part of the date or the range", "incomplete")
_STRICT = ("more_than", "less_than")
_FLOAT_DIGITS = 15
_NOON = 43_200
_YEARS = range(1000, 3000)


def compare_values(given: WrittenValue, wanted: WrittenValue, question: Question, context: str) -> Equivalence:
    """`context` is the text around the given value. Raises a `MathsError` if a formula cannot be read."""
    if _is_ratio(wanted, question):
        return equivalent(parse(given.text.replace(" to ", ":")), parse(wanted.text.replace(" to ", ":")))
    if _is_algebra(given, wanted, question) or _is_algebra(wanted, given, question):
        return equivalent(*(parse(side.text) if side.letter else side.number() for side in (given, wanted)))
    if any(side.fact and not side.quantity for side in (given, wanted)):
        return _compare_facts(given.fact, wanted.fact, question)
    if given.quantity and wanted.quantity and (given.quantity.high or wanted.quantity.high):
        return _compare_ranges(given.quantity, wanted.quantity)
    outcome = _compare_amounts(given, wanted, question, context)
    if outcome.equal is False and _is_in_scale(given, wanted, question):
        return EQUAL
    if outcome.equal:
        return _compare_bounds(given, wanted, question) or _compare_nouns(given, wanted, question, context) or EQUAL
    if outcome.equal is False and given.quantity and wanted.quantity and may_be_same(given.quantity, wanted.quantity):
        return _VAGUE
    return outcome


def _is_in_scale(given: WrittenValue, wanted: WrittenValue, question: Question) -> bool:
    """8.5 million is 8.5 where the question asks "in millions"."""
    words = given.text.lower().split()[1:]
    if not words or not given.quantity or not wanted.quantity or wanted.unit:
        return False
    scale = read_fact(f"1 {words[0]}") if root(words[0]) in question.measures else None
    return isinstance(scale, Quantity) and given.quantity.value == wanted.quantity.value * scale.value


def _is_ratio(value: WrittenValue, question: Question) -> bool:
    if isinstance(value.fact, Time) or " to " in value.text:
        return question.asks("ratio") and not isinstance(value.fact, Date)
    return value.fact is None and ":" in value.text and value.formula is not None and is_chain(value.formula, "ratio")


def _is_algebra(value: WrittenValue, other: WrittenValue, question: Question) -> bool:
    """2m is twice m beside other algebra, and two metres beside another measure."""
    if not value.letter or not value.fact:
        return False
    if other.has_variables:
        return True
    measured = other.unit is not None and not other.in_formula and other.letter != value.letter
    return not measured and (value.letter in question.variables or (value.in_formula and other.unit is None))


def _compare_facts(given: Fact | None, wanted: Fact | None, question: Question) -> Equivalence:
    if given is None or wanted is None:
        return Equivalence(None, "they are different kinds of thing")
    if isinstance(given, Time) and isinstance(wanted, Time):
        return _compare_times(given, wanted, question)
    if isinstance(given, Date) and isinstance(wanted, Date):
        if not follows(wanted, given):
            return _IN_PART if follows(given, wanted) else _DIFFERENT
        return _VAGUE if given.swappable != wanted.swappable and given.day != given.month else EQUAL
    if isinstance(given, Date) and isinstance(wanted, Quantity) and given.year and wanted.value in _YEARS:
        return Equivalence(given.year == wanted.value and wanted.unit is None)
    if isinstance(given, Time) and isinstance(wanted, Quantity) and not wanted.unit and ":" not in given.text:
        return Equivalence(wanted.value * 3600 in (given.seconds, given.seconds % _NOON))
    if isinstance(given, Quantity) and isinstance(wanted, Date | Time):
        return _DIFFERENT if isinstance(wanted, Date) and wanted.year and wanted.year != given.value else _IN_PART
    return Equivalence(same(given, wanted))


def _compare_times(given: Time, wanted: Time, question: Question) -> Equivalence:
    if given.zone and wanted.zone and given.zone != wanted.zone:
        return Equivalence(None, "the time zones differ", "unit_mismatch")
    if given.seconds == wanted.seconds or not same(given, wanted):
        return Equivalence(given.seconds == wanted.seconds)
    # One of them leaves out "pm", as it may when the question's own times are all after noon.
    known = [fact for fact in question.facts if isinstance(fact, Time) and not fact.either_half]
    return EQUAL if known and all(time.seconds >= _NOON for time in known) else _VAGUE


def _compare_ranges(given: Quantity, wanted: Quantity) -> Equivalence:
    if wanted.high is None:
        return Equivalence(False, "it gives a range", "hedged")
    if given.high is None and wanted.value <= given.value <= wanted.high:
        return _IN_PART
    return Equivalence(same(given, wanted if wanted.unit else replace(wanted, unit=given.unit)))


def in_base_units(number: Node, unit: Unit) -> Node:
    if unit.name == "°":
        return Apply("degree", (number,))
    if isinstance(number, Number):
        return Number(number.value * unit.factor + unit.offset)
    scaled = times(number, Number(unit.factor)) if unit.factor != 1 else number
    return Chain("sum", (scaled, Number(unit.offset)), ("+",)) if unit.offset else scaled


def _is_percent(unit: Unit | None) -> bool:
    return unit is not None and unit.name == "%"


def _compare_amounts(given: WrittenValue, wanted: WrittenValue, question: Question, context: str) -> Equivalence:
    if given.unit and wanted.unit:
        return _compare_measures(given, given.unit, wanted, wanted.unit)
    plain = _compare_numbers(given, given.number(), wanted, wanted.number())
    unit = given.unit or wanted.unit
    if unit is None:
        return plain
    if _is_percent(unit) or unit.name == "°":
        numbers = [in_base_units(side.number(), unit) if side.unit else side.number() for side in (given, wanted)]
        converted = _compare_numbers(given, numbers[0], wanted, numbers[1])
        if plain.equal and _is_percent(unit):
            return plain if converted.equal or _may_drop_percent(wanted, question) else _OTHER_UNIT
        return plain if plain.equal or converted.equal is False else converted
    asked = question.unit
    if asked and asked.name != unit.name and convertible(asked, unit):
        return _compare_measures(given, given.unit or asked, wanted, wanted.unit or asked)
    if plain.equal and wanted.unit and not _is_understood(wanted.unit, given, question, context):
        return _NO_UNIT
    return plain


def _compare_measures(given: WrittenValue, unit: Unit, wanted: WrittenValue, wanted_unit: Unit) -> Equivalence:
    if not convertible(unit, wanted_unit) and bool(unit.amount) != bool(wanted_unit.amount):
        unit, wanted_unit = unit.amount or unit, wanted_unit.amount or wanted_unit  # "$18 a day" for "$18"
    names = {unit.name, wanted_unit.name}
    if not convertible(unit, wanted_unit) and names != {"°", "rad"}:
        if "°" in names and (unit.offset or wanted_unit.offset):
            return equivalent(given.number(), wanted.number())
        meanings = ((one, other) for one in (unit, *unit.others) for other in (wanted_unit, *wanted_unit.others))
        unit, wanted_unit = next((pair for pair in meanings if convertible(*pair)), (unit, wanted_unit))
        if not convertible(unit, wanted_unit):
            return _compare_periods(given, unit, wanted, wanted_unit)
    if len(names) == 1:
        return _compare_numbers(given, given.number(), wanted, wanted.number())
    outcome = equivalent(in_base_units(given.number(), unit), in_base_units(wanted.number(), wanted_unit))
    if outcome.equal is not False:
        return outcome
    if equivalent(given.number(), wanted.number()).equal:
        return _OTHER_UNIT
    ours, theirs = given.quantity, wanted.quantity
    if ours and theirs:
        exact = (theirs.value * wanted_unit.factor + wanted_unit.offset - unit.offset) / unit.factor
        uneven = (exact * 1000).denominator > 1
        return _ROUNDED if uneven and rounds_to(exact, ours.value, min(ours.step, abs(exact) / 50)) else outcome
    return outcome


def _compare_periods(given: WrittenValue, unit: Unit, wanted: WrittenValue, wanted_unit: Unit) -> Equivalence:
    """A month has no fixed number of days, but may be meant for about thirty."""
    days = {"month": Fraction(30), "time": Fraction(1, 86_400)}
    sizes = [
        value.quantity.value * own.factor * days[own.dimension[0][0]]
        for value, own in ((given, unit), (wanted, wanted_unit))
        if value.quantity and own.dimension in ((("month", 1),), (("time", 1),))
    ]
    return _VAGUE if len(sizes) == 2 and abs(sizes[0] - sizes[1]) * 14 <= sizes[1] else _OTHER_UNIT


def _compare_numbers(given: WrittenValue, number: Node, wanted: WrittenValue, wanted_number: Node) -> Equivalence:
    """A rounding is never equal. It is not called wrong if it says that it is one, or if the reference may be one."""
    if isinstance(number, Number) and isinstance(wanted_number, Number):
        outcome = Equivalence(number.value == wanted_number.value)
    elif is_apply(wanted_number, "base") and given.text == wanted.text.partition("_")[0]:
        return EQUAL  # the question names the base
    else:
        outcome = equivalent(number, wanted_number)
    if outcome.equal is False:
        if _is_printed_float(given, number, wanted_number) or _is_printed_float(wanted, wanted_number, number):
            return EQUAL
        hedged = given.approximate or (given.quantity is not None and given.quantity.bound == "about")
        is_whole = (
            given.quantity
            and wanted.quantity
            and rounds_to(wanted.quantity.value, given.quantity.value, given.quantity.step)
        )
        if (hedged and (is_whole or is_rounding(given, number, wanted_number))) or is_rounding(
            wanted, wanted_number, number
        ):
            return _ROUNDED
    return outcome


def _is_printed_float(written: WrittenValue, number: Node, exact: Node) -> bool:
    """Whether a decimal is a fraction or an irrational number to all the digits that a program would print."""
    quantity = written.quantity
    if not quantity or "." not in written.text or abs(quantity.value) < quantity.step * 10 ** (_FLOAT_DIGITS - 1):
        return False
    slack = max(quantity.step, abs(quantity.value) / 10**_FLOAT_DIGITS)
    return is_rounding(replace(written, fact=replace(quantity, step=2 * slack)), number, exact)


def is_rounding(written: WrittenValue, number: Node, exact: Node) -> bool:
    """Whether a decimal, which comes to `number` in the units of `exact`, is that value to the places it shows."""
    quantity = written.quantity
    if not quantity or not quantity.value or not 0 < quantity.step < 1 or not isinstance(bare(number), Number):
        return False
    try:
        value, shown = evaluate(exact), evaluate(number).real
    except MathsError:
        return False
    endless = not value.exact or (value.real * 10**20).denominator > 1
    step = quantity.step * shown / quantity.value
    return not value.imag and (endless or written.approximate) and rounds_to(value.real, shown, step)


def _may_drop_percent(wanted: WrittenValue, question: Question) -> bool:
    """Whether 35 and 35% are one answer here. Below 1, the bare number is more likely a fraction."""
    if question.asks("percent"):
        return True
    return not question.asks("count") and wanted.quantity is not None and abs(wanted.quantity.value) > 1


def _is_understood(unit: Unit, given: WrittenValue, question: Question, context: str) -> bool:
    """Whether a bare number can be taken to be in this unit: it is the only one of its kind that is spoken of."""
    words = list(tagged(plain_tokens(" ".join(given.nouns[:1]))))
    if words and not words[0].tags and root(words[0].text) not in question.counted | {"unit", "squar", "cubic"}:
        return False
    if unit.currencies or (question.unit and question.unit.name == unit.name):
        return True
    plain = read_unit(unit.name.rstrip("²³")) or unit
    text = f"{question.text[-2000:]} {context}"
    names = [word for word in plain_tokens(text) if word.text != "in" and (word.text[1:] or word.text == plain.name)]
    units = (found[0] for token in names if (found := unit_at(text, token.start)))
    spoken = {other.name for other in units if other.dimension in (unit.dimension, plain.dimension)}
    return bool(spoken) and spoken <= {unit.name, plain.name}


def _compare_bounds(given: WrittenValue, wanted: WrittenValue, question: Question) -> Equivalence | None:
    bounds = (side.quantity.bound if side.quantity else "exactly" for side in (given, wanted))
    bound, wanted_bound = ("exactly" if one == "about" else one for one in bounds)
    is_understood = (given.fills_box and wanted_bound == "exactly") or (
        bound == "exactly" and wanted_bound not in _STRICT
    )
    if bound == wanted_bound or is_understood:
        return None
    if wanted_bound == "exactly" and bound not in _STRICT:
        return None if question.asks(bound) else Equivalence(None, "it gives only a bound", "hedged")
    return Equivalence(None if bound == "exactly" else False, "the bounds differ", "bound_mismatch")


def _compare_nouns(given: WrittenValue, wanted: WrittenValue, question: Question, context: str) -> Equivalence | None:
    """5 apples are not 5 pears, nor is 5 km east 5 km west."""
    if not wanted.nouns:
        return None
    said = {root(token.text) for token in plain_tokens(context)}
    missing = {root(noun) for noun in wanted.nouns} - said
    for pair in table("words")["opposites"]:
        one, other = ({root(word) for word in side.split()} for side in pair)
        for own, opposite in ((one, other), (other, one)):
            if missing & own and not said & own:
                return Equivalence(False if said & opposite else None, "the direction differs or is missing")
    counts = given.nouns and not next(tagged(plain_tokens(given.nouns[0]))).tags
    if (given.unit and not wanted.unit) or (missing and counts) or (wanted.unit and missing - question.roots):
        return Equivalence(None, "it may count something else", "unit_mismatch")
    return None
