"""Holds each typed fact of a claim against those of its passages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from assay.checks.grounding.derive import Derivation
from assay.checks.grounding.index import Entry
from assay.checks.grounding.likeness import (
    are_parallel,
    competes,
    is_far,
    is_opposite_bound,
    is_spanned,
    loosely_follows,
    resemblance,
)
from assay.checks.grounding.mentions import WEEK, Mention, days_in, mentions
from assay.checks.grounding.query import Query
from assay.checks.grounding.sums import Terms
from assay.text.facts import Date, Quantity, Time
from assay.text.facts.match import follows, may_be_same, same
from assay.text.words import senses_of

Standing = Literal["stated", "loose", "derived", "unsure", "misplaced", "mismatch", "missing"]
"""`loose`: the number is there, with another bound or no unit. `unsure`: it is there under an unlikely reading, or
is some sum that the claim does not say it is. `misplaced`: it is there, as the figure of another thing."""

_ASKED, _ASKED_TERSELY, _EARLIER = 0.5, 1.0, 0.3
_CLEAR_LEAD = 0.65
_MAX_GIVEN = 120
_SHORT_CLAIM = 6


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
        is_bare = isinstance(fact, Quantity) and fact.worded and fact.unit is None
        is_bare = is_bare and not (isinstance(fact, Quantity) and fact.value < 1 and fact.bound != "exactly")
        return is_bare and self.rival is None and (self.standing != "unsure" or self.derivation is not None)


def figures(query: Query, near: Sequence[Entry], pool: Sequence[Entry]) -> list[Figure]:
    """`near` are the passages chosen for the claim, and `pool` all that may bear on it, with `near` first."""
    context = dict.fromkeys(query.talk.earlier, _EARLIER)
    context |= dict.fromkeys(
        query.talk.asked, _ASKED_TERSELY if query.is_terse or len(query.plain_words) <= 2 else _ASKED
    )
    context |= dict.fromkeys(senses_of(query.claim.label), 1.0 if query.claim.role == "cell" else 0.8)
    given = [mention for entry in pool for mention in entry.mentions]
    written = {fact.text for fact in query.facts}
    given = given[:_MAX_GIVEN] + [one for one in given[_MAX_GIVEN:] if one.fact.text in written][:_MAX_GIVEN]
    found = [_compare(said, given) for said in mentions(query.claim.text, query.words, query.facts, context)]
    found = [_unless_chance(one, found, query) if one.standing == "misplaced" else one for one in found]
    found = [_on_each_day(one, given) if one.is_borne else _by_name(one, query, pool) for one in found]
    found = [one if one.is_borne else _derive(one, found, query, near, given) for one in found]
    found = [one if one.is_borne else _as_echo(one, found, query) for one in found]
    return [one for one in found if one.is_borne or not _is_idiom(one)]


def _unless_chance(figure: Figure, claimed: Sequence[Figure], query: Query) -> Figure:
    """Shared words show a figure to be another thing's only where the two stand in parallel and the claim is plain.

    Elsewhere the rival's lead is one more piece of evidence for the estimate.
    """
    said, source, rival = figure.said, figure.source or figure.said, figure.rival or figure.said
    partner = next(
        (one for one in claimed if one is not figure and one.source and same(one.source.fact, rival.fact)), None
    )
    if partner is not None:
        is_plain = partner.standing == "misplaced" and partner.rival is source
    else:
        senses = {word.sense for word in query.plain_words}
        is_plain = len(senses) <= _SHORT_CLAIM or len(senses - rival.about.keys()) * 4 <= len(senses)
    if is_plain and are_parallel(source, rival):
        return figure
    return replace(figure, standing="stated" if follows(said.fact, source.fact) else "loose")


def _as_echo(figure: Figure, claimed: Sequence[Figure], query: Query) -> Figure:
    """The user's figure may be repeated as a term of a sum, and any figure may be named in order to deny it."""
    fact = figure.said.fact
    is_users = any(same(fact, asked) or loosely_follows(fact, asked) for asked in query.talk.facts)
    terms = (term for one in claimed if one.derivation and one.is_borne for term in one.derivation.operands)
    if any(same(fact, term.fact) or loosely_follows(fact, term.fact) for term in terms):
        return Figure(figure.said, "loose" if is_users else "unsure")
    before = [word for word in query.words if word.span[0] <= fact.span[0]]
    if before and before[-1].negated and (is_users or before[-2].stem == "not"):
        return Figure(figure.said, "loose")
    answers = any(one.is_borne and not any(same(one.said.fact, asked) for asked in query.talk.facts) for one in claimed)
    return Figure(figure.said, "unsure") if is_users and answers and not figure.is_sole_rival else figure


def _is_idiom(figure: Figure) -> bool:
    return figure.is_small_word and isinstance(figure.said.fact, Quantity) and figure.said.fact.value == 1


def _compare(said: Mention, given: Sequence[Mention]) -> Figure:
    agreeing = [one for one in given if not is_far(said, one) and not is_opposite_bound(said, one)]
    stated = [one for one in agreeing if follows(said.fact, one.fact)]
    bearing = stated + [one for one in agreeing if one not in stated and loosely_follows(said.fact, one.fact)]
    rivals = [one for one in given if one not in bearing and competes(said, one)]
    ties = {one: said.affinity(one) + resemblance(said.fact, one.fact) for one in rivals}
    source, rival = max(bearing, key=said.affinity, default=None), max(ties, key=ties.__getitem__, default=None)
    close = [one for one in ties if rival and ties[one] > ties[rival] - 0.3 and not same(one.fact, rival.fact)]
    is_sole = rival is not None and ties[rival] >= 0.3 and not close
    if source is not None:
        standing: Standing = "stated" if source in stated else "loose"
        if rival and _is_misplaced(said, source, rival):
            standing = "misplaced"
        return Figure(said, standing, source, rival, is_sole_rival=is_sole)
    if unsure := next(
        (one for one in given if may_be_same(said.fact, one.fact) and not same(said.fact, one.fact)), None
    ):
        return Figure(said, "unsure", unsure)
    if is_spanned(said.fact, [one.fact for one in given]):
        return Figure(said, "loose")
    return Figure(said, "mismatch" if rival else "missing", None, rival, is_sole_rival=is_sole)


def _is_misplaced(said: Mention, source: Mention, rival: Mention) -> bool:
    """Whether the claim's words point to the rival, and next to none of them to the figure that it gives."""
    if source.is_past and not (said.is_past or rival.is_past) and said.affinity(rival) >= said.affinity(source) > 0:
        return True
    leads = [tie * (rival.about.get(sense, 0.0) - source.about.get(sense, 0.0)) for sense, tie in said.about.items()]
    return sum(leads) >= _CLEAR_LEAD and -sum(lead for lead in leads if lead < 0) <= sum(leads) / 2


def _on_each_day(figure: Figure, given: Sequence[Mention]) -> Figure:
    """A time given for several days must hold on each one that the sources give times for."""
    said = figure.said
    for day in (day for day in WEEK if isinstance(said.fact, Time) and said.about.get(day) == 1):
        times = [one for one in given if isinstance(one.fact, Time) and one.about.get(day) == 1]
        if times and not any(follows(said.fact, one.fact) for one in times):
            return replace(figure, standing="misplaced", rival=max(times, key=said.affinity), is_sole_rival=False)
    return figure


def _by_name(figure: Figure, query: Query, pool: Sequence[Entry]) -> Figure:
    """A day, a month or a size may be a key of a record, and a day may lie inside a range of days."""
    fact = figure.said.fact
    if isinstance(fact, Quantity) and fact.unit is None and _counts_items(fact, query, pool):
        return Figure(figure.said, "loose")
    if figure.source is not None:
        return figure
    words = senses_of(fact.text)
    is_named = any(words <= senses_of(f"{entry.passage.label} {entry.passage.key}") for entry in pool)
    is_weekday = isinstance(fact, Date) and fact.month is None
    days = (days_in(entry.passage.key) | days_in(entry.passage.text) for entry in pool if is_weekday)
    is_every_day = len(days_in(fact.text)) == len(WEEK) and len(_days(pool)) == len(WEEK)
    return Figure(figure.said, "loose") if is_named or is_every_day or any(words <= held for held in days) else figure


def _counts_items(number: Quantity, query: Query, pool: Sequence[Entry]) -> bool:
    """Whether a number is the length of the list that it counts, or the top of a scale of stars."""
    text = query.claim.text
    is_rating = "rate" in query.senses or any("rate" in entry.key for entry in pool[:3])
    if number.value in (5, 10) and text[: number.span[0]].endswith(("out of ", "/")) and is_rating:
        return True
    counted = senses_of(" ".join(text[number.span[1] :].split()[:2]))
    lists = (entry.passage for entry in pool if entry.passage.list_length == number.value)
    return any(counted & senses_of(passage.label or passage.key) for passage in lists)


def _days(pool: Sequence[Entry]) -> frozenset[str]:
    return frozenset().union(*(days_in(one.passage.key or one.passage.text) for one in pool if one.mentions))


def _derive(
    figure: Figure, claimed: Sequence[Figure], query: Query, near: Sequence[Entry], pool: Sequence[Mention]
) -> Figure:
    said, others = figure.said, [other for other in claimed if other is not figure]
    if figure.rival and is_opposite_bound(said, figure.rival):
        return figure
    shown = [other.source for other in others if other.source]
    terms = Terms(said, shown, [mention for entry in near for mention in entry.mentions], pool)
    counts = [Mention(fact, {}) for fact in query.talk.facts if not same(fact, said.fact)]
    counts += [other.said for other in others if other.source is None and other.said.fact.kind == "number"]
    if (found := terms.find(query, counts, is_stated=figure.source is not None)) is None:
        return figure
    derivation, is_announced = found
    return Figure(said, "derived" if is_announced else "unsure", derivation=derivation)
