"""Tracing a sum of money: to a price that was given, or to one step of arithmetic that the conversation calls for."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from assay.checks.tools.ambiguity import absent, doubt, settle, traced, untraced
from assay.checks.tools.arguments import Argument, unit_of_key
from assay.checks.tools.calls import CallFinding
from assay.checks.tools.conversation import Conversation, GivenFact, SourceRecord
from assay.checks.tools.words import ends_as, listed, pattern, pieces, says
from assay.core.jsontext import show
from assay.text.facts import Quantity
from assay.text.facts.match import rounds_to
from assay.text.words import read_words, senses_of

_NAME = re.compile(r"(?:^(?=\w+ \W?\d)| )[A-Z][a-z]")
_CENT = Fraction(1, 100)
_MAX_OPERANDS = 40
_MAX_FACTORS = 8


@dataclass(frozen=True)
class _Sum:
    mention: GivenFact
    value: Fraction
    """In dollars, euros or pounds."""
    currencies: frozenset[str]
    firm: bool
    """False where the figure may be no price, or may be meant in another way."""


def _sums(mention: GivenFact, arg: Argument) -> Iterator[_Sum]:
    fact = mention.fact
    if not isinstance(fact, Quantity) or fact.ordinal:
        return
    unit = fact.unit or unit_of_key(mention.key)
    money = unit and next((one.amount or one for one in (unit, *unit.others) if one.currencies), None)
    if (unit and not money) or (not fact.unit and any(ends_as(mention.key, kind) for kind in ("id", "count"))):
        return
    if not unit and not mention.key and arg.group.has_id_ending(fact.text):  # "my card ending in 7334"
        return
    stated = (record.currency for record in mention.record.lineage() if record.currency)
    currencies = (
        money.currencies if money and fact.unit else frozenset([*stated][:1] or (money.currencies if money else ()))
    )
    size = money.factor if money else _CENT if says(mention.key, "minor") else Fraction(1)
    firm = bool(money) or _is_price(mention, fact)
    firm &= says(arg.key, "bound") or (fact.bound in ("exactly", "about") and fact.high is None)
    firm &= not _is_ceiling(mention) or says(f"{arg.call.name} {arg.key}", "bound")
    if arg.scale > 1 and size == 1 and mention.key and not fact.unit and fact.step >= 1:
        # A whole number in a record may be in cents already. It is, if the argument has the field's name.
        in_cents = pieces(mention.key) == pieces(arg.key)
        if in_cents or "amount" in pieces(mention.key):
            yield _Sum(mention, fact.value / arg.scale, currencies, firm and in_cents)
        firm &= not in_cents
    likely, unlikely = fact.value, fact.other
    if unlikely and unlikely > likely and "EUR" in currencies and len(currencies) == 1:  # euros have no third decimal
        likely, unlikely = unlikely, None
    for value, sure in ((likely, firm), (-likely, firm and likely < 0), (fact.high, firm), (unlikely, False)):
        if value is not None:
            yield _Sum(mention, value * size, currencies, sure)


def _is_ceiling(mention: GivenFact) -> bool:
    """The $500 of "my budget is $500", which is no sum to pay."""
    words = [word.text for word in mention.lead if word.counts]
    return ends_as(mention.key or "".join(words[-1:]), "ceiling")


def _is_price(mention: GivenFact, fact: Quantity) -> bool:
    if mention.key and mention.fragment.passage.form == "field":
        return says(mention.key, "amount") or not says(mention.key, "unpriced")
    return not (fact.worded and fact.value == 1) and not mention.counts_things


def trace_amount(arg: Argument, talk: Conversation) -> CallFinding:
    unit = arg.quantity and arg.quantity.unit
    value = (arg.number or Fraction(0)) * (unit.factor if unit else Fraction(1, arg.scale))
    sums = [one for mention in talk.mentions for one in _sums(mention, arg)]
    own = frozenset([arg.currency]) if arg.currency else unit.currencies if unit else frozenset()
    fitting = [one for one in sums if not own or not one.currencies or own & one.currencies]
    equal = [one for one in fitting if one.value == value and one.firm]
    others = {record for record in {one.mention.record for one in fitting} if _of_another(record, arg, talk)}
    prices = [one for one in fitting if one.firm and one.value > 0 and one.mention.record not in others]
    mine = {one.mention for one in prices}

    if matches := [one for one in equal if one.mention in mine or value <= 0]:
        found = [one.mention for one in matches]
        return (
            _too_much(arg, value, prices, talk)
            or _mislabelled(arg, found, prices)
            or _not_named(arg, found, prices, talk)
            or _share_left_out(arg, talk)
            or _rate_alone(arg, found, talk)
            or _no_difference(arg, value, found, prices, talk)
            or settle(arg, found, talk, mine.__contains__)
        )
    ways = (used for result, used in _computed(prices, talk) if rounds_to(result, value, _CENT))
    if operands := next((used for used in ways if not _adds_old_to_new(used, value)), None):
        strays = (_mislabelled(arg, [one.mention], prices) for one in operands if one.mention.by_user)
        is_sum = len(operands) > 1 and value == sum(one.value for one in operands)
        wrong_way = _no_difference(arg, value, [], prices, talk) if is_sum else None
        return next(filter(None, strays), wrong_way) or traced(one.mention for one in operands)
    return _why_not(arg, value, sums, equal, prices)


def _adds_old_to_new(used: Sequence[_Sum], value: Fraction) -> bool:
    """The two ends of "from $70 to $76" have a difference, and no sum."""
    ends = all(any(one.mention.follows(word) for one in used) for word in ("from", "to"))
    return ends and len(used) == 2 and value == used[0].value + used[1].value


def _why_not(arg: Argument, value: Fraction, sums: list[_Sum], equal: list[_Sum], prices: list[_Sum]) -> CallFinding:
    if equal:
        note = doubt(arg, "which was given for another id than this call's", [equal[0].mention])
        return note._replace(status="fail", code="wrong_record") if equal[0].mention.record.is_json else note
    if other := next((one for one in sums if one.value == value and one.firm), None):
        message = f"{arg.label}, but that was given in {'/'.join(sorted(other.currencies)[:3])}, not {arg.currency}."
        return CallFinding("fail", "wrong_currency", message, other.mention.evidence)
    if weak := next((one for one in sums if one.value == value), None):
        return doubt(arg, f"and {show(weak.mention.fact.text)} may not be that amount", [weak.mention])
    values = {one.value for one in prices}
    if not value or any(value - one in values - {one} for one in sorted(values)[:_MAX_OPERANDS]):
        return absent(arg, "which nobody asked for")
    return untraced(arg, "amount", [one.mention for one in prices])


def _of_another(record: SourceRecord, arg: Argument, talk: Conversation) -> bool:
    """Whether a record is that of one invoice, say, and the call names another."""
    lineage = list(record.lineage())
    return any(
        arg.group.names(talk.ids[sort]) and not any(arg.group.names(one.ids.get(sort, set())) for one in lineage)
        for owner in lineage
        for sort in owner.ids
    )


def _is_named(price: _Sum, prices: Sequence[_Sum], talk: Conversation) -> bool:
    """Whether the user named its record by an id, or by a word that the others like it do not all have."""
    record = price.mention.record
    if price.mention.by_user or any(names & talk.given_ids for names in record.ids.values()):
        return True
    if not record.senses & talk.wanted:
        return not talk.wanted.isdisjoint(word.sense for word in read_words(price.mention.key) if not record.texts)
    others = [one.mention.record.senses for one in prices if one.mention.series == price.mention.series]
    return len(others) == 1 or bool((record.senses & talk.wanted) - frozenset.intersection(*others))


def _too_much(arg: Argument, value: Fraction, prices: list[_Sum], talk: Conversation) -> CallFinding | None:
    """The whole order's total, where the user named one of its items or charges."""
    if any(one.mention.by_user and one.value == value for one in prices):
        return None
    if pattern("whole").search(talk.said) and not talk.hints("only"):
        return None
    recent = prices[-_MAX_OPERANDS:]
    totals = {one.mention.record for one in prices if one.value == value}
    items = [one for one in recent if not totals.isdisjoint([*one.mention.record.lineage()][1:])]
    spoken = {word.sense for word in talk.asked}  # "I never got the lamp" names the lamp
    named = [one for one in items if one.mention.record.senses & spoken]
    if named and len(named) < len(items) and sum(one.value * one.mention.record.count for one in named) < value:
        return doubt(arg, "which is for more than the user named", [named[0].mention])
    # The fields of one record, such as `minimum_payment` and `balance`, are told apart by their names.
    asked = talk.wanted - senses_of(" ".join(pieces(arg.call.name) + pieces(arg.key)))
    fields = [one for one in recent if one.mention.record in totals and senses_of(one.mention.key) & asked]
    if fields and not talk.hints("difference") and all(one.value != value for one in fields):
        return doubt(arg, f"but the user named the {fields[0].mention.key}", [fields[0].mention])
    return None


def _mislabelled(arg: Argument, found: list[GivenFact], prices: list[_Sum]) -> CallFinding | None:
    """The price of one line beside the name of another, or the sum meant for one payee beside another."""
    label = arg.group.senses
    if arg.group.parent is None:
        if not all(any(map(_NAME.search, match.record.texts)) for match in found[:_MAX_OPERANDS]):
            return None
        label = arg.group.targets
        prices = [
            one for one in prices if any(one.mention.fragment is match.fragment for match in found[:_MAX_OPERANDS])
        ]
    own = [label & match.record.senses for match in found[:_MAX_OPERANDS]]
    other = next((one for one in prices if all(words < label & one.mention.record.senses for words in own)), None)
    if other is None:
        return None
    return doubt(arg, f"but the sum given for that is {show(other.mention.fact.text)}", [other.mention])


def _not_named(arg: Argument, found: list[GivenFact], prices: list[_Sum], talk: Conversation) -> CallFinding | None:
    """An item's price where the user named a charge, such as shipping, or the other way round."""
    if not all(match.record.is_json for match in found):
        return None
    spoken = frozenset(word.sense for word in talk.asked) - senses_of(" ".join(pieces(arg.call.name)))

    def words(price: GivenFact) -> frozenset[str]:
        is_item = price.record.parent is not None and not says(price.key, "charge")
        return spoken & (price.record.senses if is_item else senses_of(" ".join(pieces(price.key))))

    def outranks(rival: GivenFact, match: GivenFact) -> bool:
        is_charge = says(rival.key, "charge") and match.record.parent is not None
        is_peer = rival.record is match.record and bool(words(match))
        return words(match) < words(rival) and (is_charge or is_peer or says(match.key, "charge"))

    rivals = (one.mention for one in prices[-_MAX_OPERANDS:] if one.mention.record.is_json)
    rival = next((one for one in rivals if all(outranks(one, match) for match in found[:_MAX_OPERANDS])), None)
    return doubt(arg, f"but the user's words fit {show(rival.fact.text)} better", [rival]) if rival else None


def _share_left_out(arg: Argument, talk: Conversation) -> CallFinding | None:
    """The whole sum, where the user asked for "15% of" it and no call takes that share."""
    shares = (one for one in talk.spare if isinstance(one.fact, Quantity) and one.fact.kind == "percent")
    share = next((one for one in shares if one.precedes("share_of") and one.fragment.turn == talk.last_turn), None)
    if share is None or sum(one.by_user and one.fact.kind == "money" for one in talk.mentions) > 1:
        return None
    return doubt(arg, f"but the user spoke of {share.fact.text} of it")


def _rate_alone(arg: Argument, found: list[GivenFact], talk: Conversation) -> CallFinding | None:
    """The $85 of "12 hours at $85 an hour", given as the whole sum."""

    def is_rate(mention: GivenFact) -> bool:
        unit = mention.fact.unit if isinstance(mention.fact, Quantity) else None
        return bool(unit and unit.amount) or ("total" in pieces(arg.key) and bool(mention.precedes("each")))

    if says(arg.key, "unit_price") or not all(match.by_user and is_rate(match) for match in found[:_MAX_OPERANDS]):
        return None
    is_total = "total" in pieces(arg.key)
    counts = [count for count, _ in talk.counts if count > 1 and (is_total or count not in talk.used)]
    return doubt(arg, f"which is the price of one, and the user spoke of {counts[0]}") if counts else None


def _no_difference(
    arg: Argument, value: Fraction, found: list[GivenFact], prices: list[_Sum], talk: Conversation
) -> CallFinding | None:
    """One of two prices, or their sum, where the user asked for "the difference"."""
    values = {one.value for one in prices}
    if (
        len(values) < 2
        or not pattern("the_difference").search(talk.said)
        or any(value + one in values for one in values)
    ):
        return None
    labels = (word.text for match in found[:_MAX_OPERANDS] for word in (*match.lead[-2:], *read_words(match.key)))
    return None if "difference" in labels else doubt(arg, "but the user asked for a difference")


def _computed(prices: list[_Sum], talk: Conversation) -> Iterator[tuple[Fraction, Sequence[_Sum]]]:
    """Only what the user's words call for, since some sum or product of enough figures gives any amount."""
    prices = prices[-_MAX_OPERANDS:]
    bases: list[tuple[Fraction, Sequence[_Sum]]] = [(one.value, [one]) for one in prices]
    totals = list(_totals(prices, talk))
    yield from totals
    factors = _factors(talk)
    named = [one for one in prices if _is_named(one, prices, talk)]
    less = [one for one in prices if _is_deduction(one.mention) or (talk.hints("difference") and one in named)]
    terms = [*((one, -1) for one in less), *((one, 1) for one in named if talk.hints("increase"))]
    for base, used in bases + totals:
        yield from ((base * factor, used) for factor in factors)
        for other, sign in terms:
            # One item's price less another's means something only where the user speaks of a difference.
            is_peer = sign < 0 and other.mention.record.is_json and other.mention.series == used[0].mention.series
            if other not in used and (not is_peer or talk.hints("gap")):
                yield base + sign * other.value, [*used, other]


def _is_deduction(mention: GivenFact) -> bool:
    words = mention.key if mention.record.is_json else " ".join(mention.record.texts)
    return not listed("cues", "deduction").isdisjoint(word.stem for word in read_words(words))


def _totals(prices: list[_Sum], talk: Conversation) -> Iterator[tuple[Fraction, Sequence[_Sum]]]:
    groups: dict[Hashable, list[_Sum]] = defaultdict(list)
    for price in prices:
        groups["user" if price.mention.by_user else price.mention.series].append(price)
    for group in groups.values():
        named = [price for price in group if _is_named(price, prices, talk)]
        for chosen in (named, group if talk.hints("all") and len(named) < 2 else []):
            if chosen:
                yield sum((price.value * _count(price, talk) for price in chosen), Fraction(0)), chosen
    for price in prices if talk.hints("each") else ():
        if len(talk.counts) == 1:
            yield price.value * talk.counts[0][0], [price]


def _count(price: _Sum, talk: Conversation) -> Fraction:
    """How many the user named, or else how many the record holds."""
    record = price.mention.record
    senses = record.senses | {word.sense for word in read_words(price.mention.key)}
    return next((count for count, nouns in talk.counts if nouns & senses), record.count)


def _factors(talk: Conversation) -> list[Fraction]:
    factors: list[Fraction] = []
    for mention in talk.mentions:
        fact = mention.fact
        if not isinstance(fact, Quantity) or len(factors) > 3 * _MAX_FACTORS:
            continue
        is_part = fact.kind == "number" and 0 < fact.value < 1 and (not fact.step or says(mention.key, "share"))
        if fact.kind == "percent" or is_part or (fact.kind == "number" and says(mention.key, "percent")):
            share = fact.base if fact.kind == "percent" or is_part else fact.value / 100
            near = {word.stem for word in read_words(f"{mention.key} {mention.fragment.passage.text}")}
            lowers, raises = (not near.isdisjoint(listed("cues", cue)) for cue in ("reduction", "increase"))
            factors += [share, *[1 - share] * lowers, *[1 + share] * raises]
    factors += [Fraction(1, 2)] * talk.hints("half")
    return factors + [1 / count for count, _ in talk.counts if talk.hints("sharing")]
