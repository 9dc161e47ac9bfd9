"""Tracing a count, a measure or any other number that is not money."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise, permutations

from assay.checks.tools.calls import Note
from assay.checks.tools.conversation import Conversation, Mention
from assay.checks.tools.doubts import FREE, doubt, settle, untraced
from assay.checks.tools.moments import full_date
from assay.checks.tools.rules import number_of
from assay.checks.tools.slots import Slot, unit_of_key
from assay.checks.tools.words import ends_as, normal, pattern, pieces, says
from assay.text.facts import Date, Identifier, Quantity, Time
from assay.text.facts.match import rounds_to
from assay.text.facts.numbers import decimal_places
from assay.text.facts.units import convert
from assay.text.words import senses_of

_MAX_OPERANDS = 12
_MAX_IMPLIED = 7  # "my family" or "the week" may stand for a small count
_ROUNDING = Fraction(1, 50)


def _is_count(slot: Slot) -> bool:
    return says(slot.key, "count") and not slot.unit


def _readings(mention: Mention, slot: Slot) -> Iterator[Fraction]:
    """The values that a mention may have as this argument."""
    fact, part = mention.fact, "".join(pieces(slot.key)[-1:])
    if isinstance(fact, Date) and part in ("year", "month", "day") and getattr(fact, part):
        yield Fraction(getattr(fact, part))
    if isinstance(fact, Time) and part in ("hour", "minute"):
        yield from (Fraction(seconds // 3600 if part == "hour" else seconds // 60 % 60) for seconds in fact.readings)
    if isinstance(fact, Identifier) and not _is_count(slot) and (digits := number_of(fact.text)) is not None:
        yield digits
    if not isinstance(fact, Quantity):
        return
    if _is_count(slot) and (fact.kind in ("money", "percent", "ordinal") or not _counts(mention, slot)):
        return
    unit = fact.unit or unit_of_key(mention.key)
    for value in (fact.value, *([] if fact.high is None else [fact.high])):
        if unit and slot.unit:
            yield from (to for one in (unit, *unit.others) if (to := convert(value, one, slot.unit)) is not None)
        else:
            yield value
            yield from [value / 100] if fact.kind == "percent" else []


def _counts(mention: Mention, slot: Slot) -> bool:
    """Of a record's numbers, only a count is one."""
    if not mention.key or mention.piece.passage.form != "field":
        return not mention.follows("at") or bool(mention.noun)
    return says(mention.key, "count") or normal(mention.key) == normal(slot.key)


def _agrees(given: Fraction, value: Fraction, mention: Mention) -> bool:
    """A converted figure may be rounded; one that was copied may not."""
    if given == value or not isinstance(mention.fact, Quantity) or given == mention.fact.value:
        return given == value
    step = Fraction(1, 10 ** (decimal_places(value) or 0))
    return rounds_to(given, value, step) and abs(given - value) <= _ROUNDING * abs(given)


def trace_number(slot: Slot, talk: Conversation) -> Note:
    """A setting is the model's to choose, unless the user spoke of it."""
    is_object = set(pieces(slot.key)) <= set(pieces(slot.call.name)[1:])  # the `limit` of `set_limit`
    if (says(slot.key, "tuning") and not is_object) or slot.value in slot.shape.choices:
        return _trace_setting(slot, talk)
    note = trace_given_number(slot, talk)
    is_optional = not (slot.required or is_object or _is_count(slot) or says(slot.key, "vital"))
    unspoken = note.status == "undecided" and not _matches(slot, talk) and not _rivals(slot, talk)
    return FREE if is_optional and unspoken else note


def _trace_setting(slot: Slot, talk: Conversation) -> Note:
    numbers = [one for one in talk.spare if one.fact.kind == "number" and (one.follows("ranked") or one.counts_things)]
    asked = numbers + [one for one in talk.spare if one.fact.kind == "money" and len(slot.group.values) == 1]
    if asked and (says(slot.key, "cap") or slot.shape.choices) and not any(m.by_user for m in _matches(slot, talk)):
        return doubt(slot, f"but the user gave {asked[0].fact.text}")
    return FREE


def trace_given_number(slot: Slot, talk: Conversation) -> Note:
    value, matches = slot.number or Fraction(0), _matches(slot, talk)
    if not matches and value in _implied(slot, talk):
        return FREE
    if note := _counts_another(slot, matches, talk):
        return note
    if not matches:
        return _not_given(slot, value, talk, _rivals(slot, talk))
    kinds = {match.fact.kind for match in matches}
    return settle(slot, matches, talk, lambda other: other.fact.kind in kinds and _could_be(other, slot))


def _matches(slot: Slot, talk: Conversation) -> list[Mention]:
    value = slot.number or Fraction(0)
    return [one for one in talk.mentions if any(_agrees(given, value, one) for given in _readings(one, slot))]


def _rivals(slot: Slot, talk: Conversation) -> list[Mention]:
    """What the user gave that this could have been. A measure counts even if taken: 2 hours are not 2 minutes."""
    measures = [one for one in talk.mentions if one.by_user and one.fact.kind == "measure"] if slot.unit else []
    return [mention for mention in (*talk.spare, *measures) if _could_be(mention, slot)]


def _could_be(mention: Mention, slot: Slot) -> bool:
    return (
        mention.fact.kind not in ("money", "code") and mention.may_count and any(True for _ in _readings(mention, slot))
    )


def _counts_another(slot: Slot, matches: list[Mention], talk: Conversation) -> Note | None:
    """The 3 of "2 adults and 3 children" is no count of adults, nor that of "3 mugs" a count of teapots."""
    nouns = [frozenset(word.sense for word in match.noun) for match in matches[:_MAX_OPERANDS]]
    if not all(nouns):
        return None
    is_line = slot.group.parent is not None
    items = [one for one in talk.mentions if not one.by_user] if is_line or _is_count(slot) else []
    own = [one.record.senses for one in items if slot.group.names({normal(one.fact.text)})]
    own += [slot.group.senses] if is_line else []
    key = senses_of(" ".join(pieces(slot.key)))

    def is_own(noun: frozenset[str]) -> bool:
        if own and noun - key:
            return any(noun - key <= senses for senses in own)
        return bool(noun & key)

    if any(map(is_own, nouns)):
        return None
    if asked := [count for count, noun in talk.counts if is_own(noun)]:
        return Note("fail", "wrong_count", f"{slot.label}, but the user asked for {asked[0]}.")
    if own and nouns and all(any(noun - key <= one.record.senses for one in items) for noun in nouns):
        return doubt(slot, "which the user said of another item")
    return None


def _not_given(slot: Slot, value: Fraction, talk: Conversation, rivals: list[Mention]) -> Note:
    if _is_count(slot) and value in (0, 1) and not rivals:
        return FREE
    facts = [mention.fact for mention in talk.mentions if isinstance(mention.fact, Quantity)][-_MAX_OPERANDS:]
    results = {result for a, b in permutations([fact.value for fact in facts], 2) for result in (a + b, a - b, a * b)}
    # With no unit named, a duration may be in seconds or minutes, and a weight in grams.
    results |= {
        fact.base * scale for fact in facts if fact.unit and not slot.unit for scale in (1, Fraction(1, 60), 1000)
    }
    is_invented = _is_count(slot) and slot.required and value > _MAX_IMPLIED
    if (rivals or is_invented) and value not in results:
        return untraced(slot, "number", rivals)
    return doubt(slot, "which nobody gave")


def _implied(slot: Slot, talk: Conversation) -> set[Fraction]:
    """A party is the sum of its members, with the speaker; a stay or a meeting lasts from start to end."""
    counts = [count for count, _ in talk.counts]
    found = {*counts} if _is_count(slot) else set()
    if says(slot.key, "party"):
        total = sum(counts, Fraction(0))
        found |= {total, total + 1 if counts else Fraction(2)} if pattern("company").search(talk.said) else {total}
    for cue, keyword in (("most", "maximum"), ("least", "minimum")):
        found |= {bound for bound in map(number_of, slot.shape.all(keyword)) if bound is not None and talk.hints(cue)}
    if slot.unit and slot.unit.dimension == (("time", 1),):
        times = [one.fact.seconds for one in talk.mentions if one.by_user and isinstance(one.fact, Time)]
        found |= {(end - start) / slot.unit.factor for start, end in pairwise(times)}
    if ends_as(slot.key, "stay"):
        dates = (full_date(m.fact, 2000) for m in talk.mentions if m.by_user and isinstance(m.fact, Date))
        days = [day for day in dates if day][-_MAX_OPERANDS:]
        found |= {Fraction((b.replace(year=2000) - a.replace(year=2000)).days % 366) for a, b in pairwise(days)}
    return found
