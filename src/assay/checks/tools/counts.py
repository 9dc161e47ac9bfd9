"""Tracing a count, a measure or any other number that is not money."""

import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise, permutations

from assay.checks.tools.ambiguity import FREE, absent, doubt, settle, untraced
from assay.checks.tools.arguments import Argument, unit_of_key
from assay.checks.tools.calls import CallFinding
from assay.checks.tools.conversation import Conversation, GivenFact
from assay.checks.tools.rules import number_of
from assay.checks.tools.words import ends_as, normal, pattern, pieces, says
from assay.text.facts import Date, Identifier, Quantity, Time
from assay.text.facts.match import rounds_to
from assay.text.facts.numbers import decimal_places
from assay.text.facts.relative import full_date
from assay.text.facts.units import convert
from assay.text.words import senses_of

_SHORT_YEAR = re.compile(r"(?<!\w)['’](\d\d)\b")
_MAX_OPERANDS = 12
_MAX_IMPLIED = 7  # "my family" or "the week" may stand for a small count
_ROUNDING = Fraction(1, 50)


def _is_count(arg: Argument) -> bool:
    return says(arg.key, "count") and not arg.unit


def _readings(mention: GivenFact, arg: Argument) -> Iterator[Fraction]:
    """The values that a mention may have as this argument."""
    fact, part = mention.fact, "".join(pieces(arg.key)[-1:])
    if isinstance(fact, Date) and part in ("year", "month", "day") and getattr(fact, part):
        yield Fraction(getattr(fact, part))
    if isinstance(fact, Time) and part in ("hour", "minute"):
        yield from (Fraction(seconds // 3600 if part == "hour" else seconds // 60 % 60) for seconds in fact.readings)
    if isinstance(fact, Identifier) and not _is_count(arg) and (digits := number_of(fact.text)) is not None:
        yield digits
    if not isinstance(fact, Quantity):
        return
    if _is_count(arg) and (fact.kind in ("money", "percent", "ordinal") or not _counts(mention, arg)):
        return
    if fact.ordinal and part in ("index", "idx") and fact.value >= 1:  # the third item is at index 2
        yield fact.value - 1
    unit = fact.unit or unit_of_key(mention.key)
    for value in (fact.value, *([] if fact.high is None else [fact.high])):
        if unit and arg.unit:
            yield from (to for one in (unit, *unit.others) if (to := convert(value, one, arg.unit)) is not None)
        else:
            yield value
            yield from [value / 100] if fact.kind == "percent" else []


def _counts(mention: GivenFact, arg: Argument) -> bool:
    """Of a record's numbers, only a count is one."""
    if not mention.key or mention.fragment.passage.form != "field":
        return not mention.follows("at") or bool(mention.noun)
    return says(mention.key, "count") or normal(mention.key) == normal(arg.key)


def _agrees(given: Fraction, value: Fraction, mention: GivenFact) -> bool:
    """A converted figure may be rounded; one that was copied may not."""
    if given == value or not isinstance(mention.fact, Quantity) or given == mention.fact.value:
        return given == value
    step = Fraction(1, 10 ** (decimal_places(value) or 0))
    return rounds_to(given, value, step) and abs(given - value) <= _ROUNDING * abs(given)


def trace_number(arg: Argument, talk: Conversation) -> CallFinding:
    """A setting is the model's to choose, unless the user spoke of it."""
    is_object = set(pieces(arg.key)) <= set(pieces(arg.call.name)[1:])  # the `limit` of `set_limit`
    if (says(arg.key, "tuning") and not is_object) or arg.value in arg.shape.choices:
        return _trace_setting(arg, talk)
    note = trace_given_number(arg, talk)
    is_optional = not (arg.required or is_object or _is_count(arg) or says(arg.key, "vital"))
    unspoken = note.status == "undecided" and not _matches(arg, talk) and not _rivals(arg, talk)
    return FREE if is_optional and unspoken else note


def _trace_setting(arg: Argument, talk: Conversation) -> CallFinding:
    numbers = [one for one in talk.spare if one.fact.kind == "number" and (one.follows("ranked") or one.counts_things)]
    asked = numbers + [one for one in talk.spare if one.fact.kind == "money" and len(arg.group.values) == 1]
    if asked and (says(arg.key, "cap") or arg.shape.choices) and not any(m.by_user for m in _matches(arg, talk)):
        return doubt(arg, f"but the user gave {asked[0].fact.text}")
    return FREE


def trace_given_number(arg: Argument, talk: Conversation) -> CallFinding:
    value, matches = arg.number or Fraction(0), _matches(arg, talk)
    if not matches and value in _implied(arg, talk):
        return FREE
    if note := _counts_another(arg, matches, talk):
        return note
    if not matches:
        return _not_given(arg, value, talk, _rivals(arg, talk))
    kinds = {match.fact.kind for match in matches}
    return settle(arg, matches, talk, lambda other: other.fact.kind in kinds and _could_be(other, arg))


def _matches(arg: Argument, talk: Conversation) -> list[GivenFact]:
    value = arg.number or Fraction(0)
    return [one for one in talk.mentions if any(_agrees(given, value, one) for given in _readings(one, arg))]


def _rivals(arg: Argument, talk: Conversation) -> list[GivenFact]:
    """What the user gave that this could have been. A measure counts even if taken: 2 hours are not 2 minutes."""
    measures = [one for one in talk.mentions if one.by_user and one.fact.kind == "measure"] if arg.unit else []
    return [mention for mention in (*talk.spare, *measures) if _could_be(mention, arg)]


def _could_be(mention: GivenFact, arg: Argument) -> bool:
    return (
        mention.fact.kind not in ("money", "code") and mention.may_count and any(True for _ in _readings(mention, arg))
    )


def _counts_another(arg: Argument, matches: list[GivenFact], talk: Conversation) -> CallFinding | None:
    """The 3 of "2 adults and 3 children" is no count of adults, nor that of "3 mugs" a count of teapots."""
    nouns = [frozenset(word.sense for word in match.noun) for match in matches[:_MAX_OPERANDS]]
    if not all(nouns):
        return None
    is_line = arg.group.parent is not None
    items = [one for one in talk.mentions if not one.by_user] if is_line or _is_count(arg) else []
    own = [one.record.senses for one in items if arg.group.names({normal(one.fact.text)})]
    own += [arg.group.senses] if is_line else []
    key = senses_of(" ".join(pieces(arg.key)))

    def is_own(noun: frozenset[str]) -> bool:
        if own and noun - key:
            return any(noun - key <= senses for senses in own)
        return bool(noun & key)

    if any(map(is_own, nouns)):
        return None
    if asked := [count for count, noun in talk.counts if is_own(noun)]:
        return CallFinding("fail", "wrong_count", f"{arg.label}, but the user asked for {asked[0]}.")
    if own and nouns and all(any(noun - key <= one.record.senses for one in items) for noun in nouns):
        return doubt(arg, "which the user said of another item")
    return None


def _not_given(arg: Argument, value: Fraction, talk: Conversation, rivals: list[GivenFact]) -> CallFinding:
    if _is_count(arg) and value in (0, 1) and not rivals:
        return FREE
    facts = [mention.fact for mention in talk.mentions if isinstance(mention.fact, Quantity)][-_MAX_OPERANDS:]
    results = {result for a, b in permutations([fact.value for fact in facts], 2) for result in (a + b, a - b, a * b)}
    # With no unit named, a duration may be in seconds or minutes, and a weight in grams.
    results |= {
        fact.base * scale for fact in facts if fact.unit and not arg.unit for scale in (1, Fraction(1, 60), 1000)
    }
    is_invented = _is_count(arg) and arg.required and value > _MAX_IMPLIED
    if (rivals or is_invented) and value not in results:
        return untraced(arg, "number", rivals)
    return absent(arg)


def _implied(arg: Argument, talk: Conversation) -> set[Fraction]:
    """A party is the sum of its members, with the speaker; a stay or a meeting lasts from start to end."""
    counts = [count for count, _ in talk.counts]
    found = {*counts} if _is_count(arg) else set()
    if ends_as(arg.key, "year"):
        found |= {Fraction(century + int(year)) for year in _SHORT_YEAR.findall(talk.said) for century in (1900, 2000)}
    if says(arg.key, "party") or (says(arg.key, "adults") and len(counts) == 1):
        total = sum(counts, Fraction(0))
        found |= {total, total + 1 if counts else Fraction(2)} if pattern("company").search(talk.said) else {total}
    for cue, keyword in (("most", "maximum"), ("least", "minimum")):
        found |= {bound for bound in map(number_of, arg.shape.all(keyword)) if bound is not None and talk.hints(cue)}
    if arg.unit and arg.unit.dimension == (("time", 1),):
        times = [one.fact.seconds for one in talk.mentions if one.by_user and isinstance(one.fact, Time)]
        found |= {(end - start) / arg.unit.factor for start, end in pairwise(times)}
    if ends_as(arg.key, "stay"):
        dates = (full_date(m.fact, 2000) for m in talk.mentions if m.by_user and isinstance(m.fact, Date))
        days = [day for day in dates if day][-_MAX_OPERANDS:]
        found |= {Fraction((b.replace(year=2000) - a.replace(year=2000)).days % 366) for a, b in pairwise(days)}
    return found
