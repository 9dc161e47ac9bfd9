"""All that can be learned about a claim without a model."""

from dataclasses import replace
from functools import cached_property
from heapq import nlargest

from rapidfuzz.fuzz import ratio

from assay.checks.grounding.figures import Figure, figures
from assay.checks.grounding.flags import flag_clashes, spelling_clashes, status_clashes
from assay.checks.grounding.index import MAX_PREMISE_WORDS, Entry, Index, premise, weigh
from assay.checks.grounding.query import Query
from assay.checks.grounding.records import record_clashes
from assay.checks.grounding.wording import Clash, names, polarity_clashes, swaps
from assay.text.facts import Quantity
from assay.text.markup import squeeze
from assay.text.words import Word, language_of

_ROOM_FOR_MORE = 45
_SHORT_CLAIM = 8
_SMALL_SOURCES = 12
_MAX_HOLDERS = 8
_MAX_LOOKED_AT = 200
_MAX_CONTRASTS = 3
_PHRASE = 3


class Dossier:
    """A claim with its passages, and how the two compare."""

    def __init__(self, query: Query, index: Index) -> None:
        self.query, self.index = query, index
        self.related = index.related(query.sought, query.context) or index.related([], query.talk.asked)
        self.chosen = index.cover(query.senses, self.related)

    @property
    def nearest(self) -> list[Entry]:
        """The passages to show beside the claim: those chosen, or else the one that looks most like it."""
        text = self.query.claim.text
        return self.chosen or nlargest(
            1, self.index.entries[:_MAX_LOOKED_AT], lambda one: ratio(text, one.passage.text)
        )

    @cached_property
    def covered(self) -> frozenset[str]:
        """The senses that the chosen passages hold."""
        return frozenset().union(*(entry.senses for entry in self.chosen))

    @cached_property
    def nearby(self) -> list[Entry]:
        """The chosen passages, those beside them, and others that share more with the claim than chance would."""
        beside = [other for entry in self.chosen for other in self.index.beside(entry, 8 if entry.passage.key else 2)]
        sources = {entry.passage.source for entry in self.chosen}
        wanted = self.query.senses | self.query.context
        alike = [one for one in self.related if one.passage.source in sources or len(one.senses & wanted) > 1]
        return list(dict.fromkeys([*self.chosen, *alike[:3], *beside, *alike]))

    @cached_property
    def known(self) -> frozenset[str]:
        """The claim's senses that occur anywhere in a source that bears on it."""
        sources = {entry.passage.source for entry in self.nearby}
        return frozenset(sense for sense in self.query.senses if not sources.isdisjoint(self.index.sources_of(sense)))

    @property
    def is_on_topic(self) -> bool:
        """Whether the passages speak of what the claim does, so that they can contradict it."""
        return bool(self.chosen) and 2 * weigh(self.query.senses & self.covered) >= weigh(self.query.senses)

    @cached_property
    def is_foreign(self) -> bool:
        """Whether the claim or its best passage is in a language that the model does not know."""
        ours = language_of(self.query.claim.text) or language_of(self.query.talk.question)
        best = (self.chosen or self.index.entries)[0]
        theirs = language_of(" ".join(entry.passage.text for entry in [best, *self.index.beside(best, 1)]))
        return bool({ours, theirs} - {"en", None})

    @cached_property
    def names(self) -> list[Word]:
        return names(self.query)

    @cached_property
    def figures(self) -> list[Figure]:
        if not self.query.facts:
            return []
        if all(
            isinstance(fact, Quantity) and fact.worded and fact.value == 1 and not fact.unit
            for fact in self.query.facts
        ):
            return figures(self.query, self.chosen, self.chosen)  # "one" is seldom a count, and not worth a search
        sources = {entry.passage.source for entry in self.nearby}
        numbers = [word.sense for word in self.query.words if word.counts and word not in self.query.plain_words]
        holders = [one for sense in numbers for one in self.index.holding(sense)[:_MAX_HOLDERS]]
        around = self.index.beside(self.chosen[0], 24 if self.chosen[0].passage.key else 8) if self.chosen else []
        pool = [*self.nearby, *around, *(one for one in holders if one.passage.source in sources)]
        # A claim in another language, or in quite other words, may share none with its source.
        pool += self.index.entries[:_SMALL_SOURCES] if not self.chosen else []
        return figures(self.query, self.chosen, list(dict.fromkeys(pool)))

    @cached_property
    def flags(self) -> list[Clash | None]:
        """For each exact value that the claim speaks of: how they clash, or None if they agree."""
        prose = frozenset().union(*(entry.own for entry in self.nearby if entry.passage.form in ("prose", "field")))
        query, nearby = self.query, self.nearby
        others = [*status_clashes(query, nearby), *spelling_clashes(query, nearby)] if nearby else []
        others += record_clashes(query, self.index, self.related, self.figures)
        return [*flag_clashes(query, self.related, prose), *others]

    @cached_property
    def clashes(self) -> list[Clash]:
        """Strongest first."""
        if not self.chosen:
            return []
        found = [
            *(clash for clash in self.flags if clash),
            *polarity_clashes(self.query, self.chosen),
            *swaps(self.query, self.chosen, self.covered),
        ]
        return sorted(found, key=lambda clash: -clash.strength)

    @cached_property
    def hypothesis(self) -> str:
        """The claim with each converted or rounded figure as the source writes it: the model cannot do sums."""
        text = self.query.claim.text
        for figure in reversed(self.figures):
            if written := _as_written(figure):
                text = text[: figure.said.fact.span[0]] + written + text[figure.said.fact.span[1] :]
        return self.query.hypothesis(replace(self.query.claim, text=text))

    @cached_property
    def premises(self) -> list[str]:
        """The chosen passages; then, for a short claim that few words could mislead, the same with more around them."""
        borne = [one for figure in self.figures for one in (figure.derivation.operands if figure.derivation else ())]
        terms = [entry for entry in self.nearby if any(one.passage is entry.passage for one in borne)]
        chosen = list(dict.fromkeys([*self.chosen, *terms]))
        sums = "".join(_as_sum(figure) for figure in self.figures if figure.standing == "derived")
        wider, length = list(chosen), sum(entry.length for entry in chosen)
        for entry in self._further() if length < _ROOM_FOR_MORE and len(self.query.senses) <= _SHORT_CLAIM else ():
            if entry not in wider and length + entry.length <= MAX_PREMISE_WORDS - 15:
                wider.append(entry)
                length += entry.length
        found = [premise(chosen, self.query.senses), premise(wider, self.query.senses | self.query.context)]
        return [text + sums for text in dict.fromkeys(found[: 1 + (wider != chosen)]) if text]

    def _further(self) -> list[Entry]:
        asked = self.index.related(self.query.sought, self.query.talk.asked)[:3] if self.query.talk.asked else []
        on_topic = [entry for entry in asked if len(entry.senses & (self.query.senses | self.query.talk.asked)) > 1]
        return [*on_topic, *self.nearby]

    @cached_property
    def contrasts(self) -> list[tuple[str, str]]:
        """For each word that stands where the passage has another: a phrase with the source's word, and the claim's."""
        text, words = self.query.claim.text, self.query.words
        found = []
        for clash in [clash for clash in self.clashes if clash.instead][:_MAX_CONTRASTS]:
            place = next(place for place, word in enumerate(words) if word.span == clash.span)
            start, end = words[max(place - _PHRASE, 0)].span[0], words[: place + _PHRASE + 1][-1].span[1]
            changed = f"{text[start : clash.span[0]]}{clash.instead}{text[clash.span[1] : end]}"
            found.append((squeeze(changed), squeeze(text[start:end])))
        return list(dict.fromkeys(found))


def _as_written(figure: Figure) -> str | None:
    if figure.standing != "stated" or figure.source is None:
        return None
    said, given = figure.said.fact, figure.source.fact
    if isinstance(said, Quantity):
        is_plain = isinstance(given, Quantity) and (said.bound in ("exactly", "about") or said.base == given.base)
        differs = isinstance(given, Quantity) and (said.value != given.value or said.worded != given.worded)
        return given.text if is_plain and differs else None
    return given.text if said.kind in ("time", "date") and said.text.lower() not in given.text.lower() else None


def _as_sum(figure: Figure) -> str:
    operation = figure.derivation.operation if figure.derivation else "sum"
    opening = {"difference": "That is a difference of", "sum": "Together that comes to"}.get(operation, "That comes to")
    return f" {opening} {figure.said.fact.text}."
