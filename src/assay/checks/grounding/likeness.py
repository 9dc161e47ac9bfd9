"""How a claim's fact stands to a source's, where the one does not strictly follow from the other."""

from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz.fuzz import ratio

from assay.checks.grounding.mentions import Mention
from assay.text.facts import Date, Fact, Identifier, Quantity, Time
from assay.text.facts.match import comparable, follows

_SIDES = {"at_least": 1, "more_than": 1, "at_most": -1, "less_than": -1}
_SIDE_SENSES = {"minimum": 1, "maximum": -1}


def is_far(said: Mention, given: Mention) -> bool:
    """A quick test that rules out most pairs before any exact arithmetic: plain figures of quite different size."""
    one, other = said.fact, given.fact
    if not (isinstance(one, Quantity) and isinstance(other, Quantity)) or one.high or other.high or not one.step:
        return False
    is_unconverted = one.unit is None or other.unit is None or one.unit.name == other.unit.name
    return is_unconverted and abs(int(one.value) - int(other.value)) > abs(int(one.value)) // 2 + 1


def same_number(one: Fact, other: Fact) -> bool:
    return isinstance(one, Quantity) and isinstance(other, Quantity) and one.value == other.value


def resemblance(one: Fact, other: Fact) -> float:
    """A slip keeps the number and changes its unit, or keeps the unit and most of a code."""
    if isinstance(one, Quantity) and isinstance(other, Quantity):
        return 0.5 * (one.value == other.value) + 0.3 * (one.unit is not None and one.unit == other.unit)
    return 0.7 * ratio(one.text, other.text) / 100 if isinstance(one, Identifier) else 0.0


def is_year(fact: Fact) -> bool:
    return isinstance(fact, Quantity) and fact.unit is None and len(fact.text) == 4 and 1000 < fact.value < 2200


def _side(mention: Mention) -> int:
    """1 for a least amount and -1 for a greatest, by its bound or by a word such as "minimum"."""
    if not isinstance(mention.fact, Quantity):
        return 0
    named = sum(side for sense, side in _SIDE_SENSES.items() if mention.about.get(sense) == 1)
    return _SIDES.get(mention.fact.bound, named)


def is_opposite_bound(said: Mention, given: Mention) -> bool:
    """ "At least 5" against "at most 5". With a negation on one side they may agree, and are left to the model."""
    return same_number(said.fact, given.fact) and _side(said) * _side(given) < 0 and said.negated == given.negated


def loosely_follows(claim: Fact, source: Fact) -> bool:
    """Whether the source has the claim's figure, once bounds, ranges and a missing unit or year are set aside."""
    if isinstance(claim, Date) and isinstance(source, Date):
        return source.year is None and source.month is not None and follows(replace(claim, year=None), source)
    for time, number in ((claim, source), (source, claim)):
        if isinstance(time, Time) and isinstance(number, Quantity):
            return number.unit is None and time.seconds % 43_200 == number.value % 12 * 3_600 and 0 < number.value <= 24
    if not isinstance(claim, Quantity) or not isinstance(source, Quantity):
        return _is_part(claim, source) or _is_part(source, claim)
    if claim.unit is None or source.unit is None:
        claim, source = _bare(claim), _bare(source)
    elif claim.unit.amount and not source.unit.amount:  # what a rate is a rate of may be said in other words
        claim = replace(claim, unit=claim.unit.amount)
    ends = [source] if claim.high is not None else _ends(source)
    claims = [claim] if claim.bound in ("about", "exactly") else [_unbounded(claim), claim]
    return any(follows(one, _unbounded(end)) for end in ends for one in claims)


def _bare(quantity: Quantity) -> Quantity:
    return replace(quantity, unit=None, ordinal=False) if quantity.unit or quantity.ordinal else quantity


def _unbounded(quantity: Quantity) -> Quantity:
    return quantity if quantity.bound == "exactly" else replace(quantity, bound="exactly")


def _is_part(fact: Fact, code: Fact) -> bool:
    """Whether a code spells the fact: "Q3" the third quarter, "1990s" the year 1996, "COVID-19" its 19."""
    if not isinstance(code, Identifier):
        return False
    if isinstance(fact, Identifier):
        return code.key == f"{fact.key}S"  # a plural
    year = fact.year if isinstance(fact, Date) else fact.text if is_year(fact) else None
    if code.key == f"{str(year)[:3]}0S":
        return True
    if not isinstance(fact, Quantity):
        return False
    return (fact.ordinal and code.key in (f"Q{fact.value}", f"H{fact.value}")) or fact.text in code.text.split("-")


def _ends(quantity: Quantity) -> list[Quantity]:
    if quantity.high is None:
        return [quantity]
    return [replace(quantity, value=end, high=None) for end in (quantity.value, quantity.high)]


def is_spanned(claim: Fact, given: Sequence[Fact]) -> bool:
    """Whether the claim is a range, and the sources give each of its ends."""
    if not isinstance(claim, Quantity) or claim.high is None:
        return False
    return all(any(loosely_follows(end, fact) for fact in given) for end in _ends(claim))


def competes(said: Mention, given: Mention) -> bool:
    """Whether the source's fact could be the right version of the claim's."""
    claim, source = said.fact, given.fact
    if not (isinstance(claim, Quantity) and isinstance(source, Quantity)):
        return comparable(claim, source)
    if claim.unit and source.unit:
        if "money" in (claim.kind, source.kind) and claim.kind != source.kind:
            return False
        return comparable(claim, source) or claim.value == source.value
    if source.kind == "percent" and claim.unit is None and claim.value < 1 and not claim.step:  # "half"
        return claim.bound != "exactly" and said.affinity(given) >= 1
    if given.passage is not None and given.passage.form == "field" and source.unit is None:
        if claim.worded and claim.unit is None:
            return claim.value > 1 and not claim.ordinal and said.noun == given.noun != ""
        return said.affinity(given) >= 0.5 and not is_year(claim)
    if claim.unit or source.unit or claim.ordinal != source.ordinal or is_year(claim) != is_year(source):
        return False
    if said.noun and given.noun and not is_year(claim):
        return said.noun == given.noun or (not claim.worded and not source.worded and said.affinity(given) >= 2)
    return not (claim.worded or source.worded) or (min(claim.value, source.value) > 2 and said.affinity(given) >= 1)


def are_parallel(one: Mention, other: Mention) -> bool:
    """Whether two of the sources' figures are written alike, so that a writer could take one for the other."""
    first, second = one.fact, other.fact
    if not (isinstance(first, Quantity) and isinstance(second, Quantity)):
        return True
    if first.ordinal or (first.high is None) != (second.high is None):
        return False
    is_field = one.passage is not None and one.passage.form == "field"
    return first.unit is not None or is_field or one.passage is other.passage or one.noun == other.noun != ""
