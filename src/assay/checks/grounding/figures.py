"""Holds each typed fact of a claim against those of its passages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from assay.checks.grounding.derive import Derivation, derivations
from assay.checks.grounding.index import Entry
from assay.checks.grounding.mentions import Mention, mentions, names_weekday
from assay.checks.grounding.query import Query
from assay.text.compare import comparable, follows, may_be_same, same
from assay.text.facts import Date, Fact, Identifier, Quantity, Time
from assay.text.words import senses_of, stem_list

Standing = Literal["stated", "loose", "derived", "unsure", "misplaced", "mismatch", "missing"]
"""`loose`: the number is there, with another bound or no unit. `unsure`: it is there under an unlikely reading, or
is some sum that the claim does not say it is. `misplaced`: it is there, as the figure of another thing."""

_ASKED, _ASKED_TERSELY, _EARLIER = 0.4, 1.0, 0.3
_CLEAR_LEAD = 0.65
_SIDES = {"at_least": 1, "more_than": 1, "at_most": -1, "less_than": -1}


@dataclass(frozen=True)
class Figure:
    """One typed fact of a claim, and what the sources make of it."""

    said: Mention
    standing: Standing
    source: Mention | None = None
    """The fact that bears it out."""
    rival: Mention | None = None
    """The fact that the sources give in its place."""
    derivation: Derivation | None = None
    is_sole_rival: bool = False
    """Whether the rival is tied to the claim's words, and more closely than any other figure."""

    @property
    def lead(self) -> float:
        """How much more closely the rival is tied to the claim's words than the fact that bears it out."""
        ties = [self.said.affinity(one) if one else 0.0 for one in (self.rival, self.source)]
        return ties[0] - ties[1]

    @property
    def is_borne(self) -> bool:
        return self.standing in ("stated", "loose", "derived")

    @property
    def is_contradicted(self) -> bool:
        return self.standing == "misplaced" or (self.standing == "mismatch" and (self.lead > 0 or self.is_sole_rival))

    @property
    def is_small_word(self) -> bool:
        """A bare number in words, such as "the two firms", which is as often a manner of speaking as a figure."""
        fact = self.said.fact
        return isinstance(fact, Quantity) and fact.worded and fact.unit is None


def figures(query: Query, near: Sequence[Entry], pool: Sequence[Entry]) -> list[Figure]:
    """`near` are the passages chosen for the claim, and `pool` all that may bear on it, with `near` first."""
    context = dict.fromkeys(query.talk.earlier, _EARLIER)
    context |= dict.fromkeys(query.talk.asked, _ASKED_TERSELY if query.is_terse else _ASKED)
    context |= dict.fromkeys(senses_of(query.claim.label), 1.0 if query.claim.role == "cell" else 0.8)
    said = mentions(query.claim.text, query.words, query.facts, context)
    given = [mention for entry in pool for mention in entry.mentions] if said else []
    named = frozenset(sense for entry in pool for sense in entry.senses) | {s for one in given for s in one.about}
    found = [_compare(one, given) for one in said]
    found = [replace(one, standing="loose") if _is_named_day(one, named) else one for one in found]
    found = [one if one.is_borne else _derive(one, found, query, near, pool) for one in found]
    return [one for one in found if one.is_borne or not _is_idiom(one)]


def _is_named_day(figure: Figure, senses: frozenset[str]) -> bool:
    """A weekday may be a key of a record, or lie inside a range of days."""
    return figure.source is None and names_weekday(figure.said.fact, senses)


def _is_idiom(figure: Figure) -> bool:
    fact = figure.said.fact
    return figure.is_small_word and isinstance(fact, Quantity) and fact.value == 1 and figure.standing != "mismatch"


def _compare(said: Mention, given: Sequence[Mention]) -> Figure:
    stated = [one for one in given if follows(said.fact, one.fact)]
    loose = [one for one in given if one not in stated and _loosely(said, one)]
    rivals = [one for one in given if one not in stated and one not in loose and _competes(said, one)]
    source = max([*stated, *loose], key=said.affinity, default=None)
    ties = {one: said.affinity(one) + 0.5 * _same_number(said.fact, one.fact) for one in rivals}
    rival = max(ties, key=ties.__getitem__, default=None)
    is_sole = rival is not None and ties[rival] >= _ASKED
    is_sole = is_sole and all(same(one.fact, rival.fact) or ties[one] <= ties[rival] - 0.3 for one in ties if rival)
    figure = Figure(said, "stated" if source in stated else "loose", source, rival, is_sole_rival=is_sole)
    if source is not None:
        return replace(figure, standing="misplaced") if rival and _is_misplaced(said, source, rival) else figure
    if unsure := next(
        (one for one in given if may_be_same(said.fact, one.fact) and not same(said.fact, one.fact)), None
    ):
        return Figure(said, "unsure", unsure)
    if _is_spanned(said.fact, given):
        return Figure(said, "loose")
    return replace(figure, standing="mismatch" if rival else "missing")


def _is_misplaced(said: Mention, source: Mention, rival: Mention) -> bool:
    """Whether the claim's words point to the rival, and next to none of them to the figure that it gives."""
    leads = [tie * (rival.about.get(sense, 0.0) - source.about.get(sense, 0.0)) for sense, tie in said.about.items()]
    return sum(leads) >= _CLEAR_LEAD and -sum(lead for lead in leads if lead < 0) <= sum(leads) / 2


def _same_number(one: Fact, other: Fact) -> bool:
    return isinstance(one, Quantity) and isinstance(other, Quantity) and one.value == other.value


def _loosely(said: Mention, given: Mention) -> bool:
    claim, source = said.fact, given.fact
    if isinstance(claim, Date) and isinstance(source, Date):  # the year is often given once, elsewhere
        return source.year is None and source.month is not None and follows(replace(claim, year=None), source)
    if isinstance(claim, Time) and isinstance(source, Quantity):
        return source.unit is None and claim.seconds % 43_200 == source.value * 3_600
    if not isinstance(claim, Quantity) or not isinstance(source, Quantity):
        return isinstance(claim, Quantity) and isinstance(source, Identifier) and claim.text in source.text.split("-")
    if _SIDES.get(claim.bound, 0) * _SIDES.get(source.bound, 0) < 0:
        return False
    if claim.unit is None or source.unit is None:
        claim, source = replace(claim, unit=None, ordinal=False), replace(source, unit=None, ordinal=False)
    ends = [source] if claim.high is not None else _ends(source)
    plain = replace(claim, bound="about" if claim.bound == "about" else "exactly")
    return any(follows(plain, replace(end, bound="exactly")) for end in ends)


def _ends(quantity: Quantity) -> list[Quantity]:
    return [replace(quantity, value=end, high=None) for end in (quantity.value, quantity.high) if end is not None]


def _is_spanned(claim: Fact, given: Sequence[Mention]) -> bool:
    """Whether the claim is a range, and the sources give each of its ends."""
    if not isinstance(claim, Quantity) or claim.high is None:
        return False
    return all(any(_loosely(Mention(end, {}), one) for one in given) for end in _ends(claim))


def _competes(said: Mention, given: Mention) -> bool:
    """Whether the source's fact could be the right version of the claim's."""
    claim, source = said.fact, given.fact
    if not (isinstance(claim, Quantity) and isinstance(source, Quantity)):
        return comparable(claim, source)
    if claim.unit and source.unit:
        return comparable(claim, source) or claim.value == source.value
    if given.passage is not None and given.passage.form == "field" and source.unit is None:
        return said.affinity(given) >= 0.4
    if claim.unit or source.unit or claim.ordinal != source.ordinal or _is_year(claim) != _is_year(source):
        return False
    return (bool(said.noun) and said.noun == given.noun) or not (claim.worded or source.worded)


def _is_year(number: Quantity) -> bool:
    return len(number.text) == 4 and 1000 < number.value < 2200


def _derive(
    figure: Figure, all_said: Sequence[Figure], query: Query, near: Sequence[Entry], pool: Sequence[Entry]
) -> Figure:
    others = [other for other in all_said if other is not figure]
    shown = [other.source for other in others if other.source]
    close = [mention for entry in near for mention in entry.mentions]
    alike = [mention for entry in pool[:12] for mention in entry.mentions if comparable(mention.fact, figure.said.fact)]
    given = list(dict.fromkeys([*shown, *close, *alike, *(one for entry in pool[:6] for one in entry.mentions)]))
    counts = [Mention(fact, {}) for fact in query.talk.facts if not same(fact, figure.said.fact)]
    counts += [other.said for other in others if other.is_small_word or other.said.fact.kind == "number"]
    words = {word.stem for word in query.words} | query.talk.asked
    result = figure
    for found in derivations(figure.said.fact, given, counts):
        if _is_announced(found, words, shown) and (figure.standing != "misplaced" or found.operation == "difference"):
            return Figure(figure.said, "derived", derivation=found)
        is_simple = len(found.operands) == 2 and all(one in close for one in found.operands)
        if is_simple and found.operation in ("sum", "difference") and figure.standing != "misplaced":
            result = replace(figure, standing="unsure", derivation=found)
    return result


def _is_announced(found: Derivation, words: set[str], shown: Sequence[Mention]) -> bool:
    """Whether the claim says that it is this sum, by a word such as "total" or by giving its terms."""
    if len(found.operands) > 1 and all(one in shown or one.passage is None for one in found.operands):
        return True
    if found.operation == "product":
        return (
            len(found.operands) == 1
            or any(one.passage is None for one in found.operands)
            or bool(words & stem_list("sum"))
        )
    if found.operation in ("percentage", "duration"):
        return True
    return bool(words & stem_list(found.operation))
